//! Logical types.

use std::fmt;
use std::sync::Arc;

use vortical_error::{Result, corrupt, ensure, unsupported};

use crate::{Extension, PType};

/// A logical type: what values mean, whatever their encoding. Clones are cheap.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DType {
    /// The values.
    pub kind: Kind,
    /// Whether a row may be null. Always true for [`Kind::Null`], and equal to an extension's storage.
    pub nullable: bool,
}

/// A [`DType`] without its nullability.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Only nulls.
    Null,
    /// True or false.
    Bool,
    /// An integer or a float.
    Primitive(PType),
    /// An integer times `10^-scale`.
    Decimal {
        /// The number of digits, 1 to 76.
        precision: u8,
        /// The digits after the point.
        scale: i8,
    },
    /// Text.
    Utf8,
    /// Bytes.
    Binary,
    /// This many bytes.
    FixedSizeBinary(u32),
    /// Named fields.
    Struct(Arc<[StructField]>),
    /// Any number of elements.
    List(Arc<DType>),
    /// This many elements.
    FixedSizeList(Arc<DType>, u32),
    /// Key-value pairs.
    Map(Arc<MapType>),
    /// A meaning given to another type, such as a date.
    Extension(Arc<Extension>),
    /// A Parquet variant.
    Variant,
    /// A union. No edition can store one, so a column of this kind cannot be read.
    Union,
}

/// A field of a struct.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StructField {
    /// Its name, which may be empty.
    pub name: String,
    /// Its type.
    pub dtype: DType,
}

/// The types in a map.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MapType {
    /// The type of the keys, not nullable.
    pub key: DType,
    /// The type of the values.
    pub value: DType,
    /// Whether each row's keys ascend.
    pub keys_sorted: bool,
}

impl DType {
    /// A type of this kind, nullable as asked unless it is [`Kind::Null`].
    pub fn new(mut kind: Kind, nullable: bool) -> Self {
        let nullable = match &mut kind {
            Kind::Null => true,
            Kind::Extension(extension) => {
                if extension.storage.nullable != nullable {
                    Arc::make_mut(extension).storage = extension.storage.with_nullable(nullable);
                }
                extension.storage.nullable
            }
            _ => nullable,
        };
        Self { kind, nullable }
    }

    /// A struct of these fields.
    pub fn new_struct<N: Into<String>>(fields: impl IntoIterator<Item = (N, DType)>, nullable: bool) -> Self {
        let fields = fields.into_iter().map(|(name, dtype)| StructField { name: name.into(), dtype });
        Self { kind: Kind::Struct(fields.collect()), nullable }
    }

    /// The same kind with this nullability.
    pub fn with_nullable(&self, nullable: bool) -> Self {
        Self::new(self.kind.clone(), nullable)
    }

    /// The type below any extensions.
    pub fn storage(&self) -> &Self {
        match &self.kind {
            Kind::Extension(extension) => extension.storage.storage(),
            _ => self,
        }
    }

    /// The primitive type of the storage, if it is one.
    pub fn ptype(&self) -> Option<PType> {
        match self.storage().kind {
            Kind::Primitive(ptype) => Some(ptype),
            _ => None,
        }
    }

    /// The fields, if this is a struct.
    pub fn fields(&self) -> Option<&[StructField]> {
        match &self.kind {
            Kind::Struct(fields) => Some(fields),
            _ => None,
        }
    }

    /// The type of one field of a struct or one [part](Self::variant_parts) of a variant. It is null where its
    /// parent is.
    pub fn field(&self, index: usize) -> Option<Self> {
        if self.storage().kind == Kind::Variant {
            return Self::variant_parts(self.nullable).field(index);
        }
        let field = &self.storage().fields()?.get(index)?.dtype;
        Some(field.with_nullable(field.nullable || self.nullable))
    }

    /// The bytes, at least one, that even a null row takes in the [default Arrow type](Self::to_arrow).
    pub fn row_bytes(&self) -> u64 {
        let bytes = match &self.kind {
            Kind::Null | Kind::Bool | Kind::Union => 1,
            Kind::Primitive(ptype) => ptype.width() as u64,
            Kind::List(_) | Kind::Map(_) => 4,
            Kind::Decimal { precision: ..=38, .. } | Kind::Utf8 | Kind::Binary => 16,
            Kind::Decimal { .. } | Kind::Variant => 32,
            Kind::FixedSizeBinary(width) => u64::from(*width),
            Kind::Struct(fields) => fields.iter().map(|field| field.dtype.row_bytes()).fold(0, u64::saturating_add),
            Kind::FixedSizeList(element, size) => element.row_bytes().saturating_mul(u64::from(*size)),
            Kind::Extension(extension) => extension.storage.row_bytes(),
        };
        bytes.max(1)
    }
}

impl From<PType> for DType {
    fn from(ptype: PType) -> Self {
        Self { kind: Kind::Primitive(ptype), nullable: false }
    }
}

/// Constructors that check what a file or a caller claims.
impl Kind {
    pub(crate) fn decimal(precision: i64, scale: i64) -> Result<Self> {
        match i8::try_from(scale) {
            Ok(narrow) if (1..=76).contains(&precision) && scale <= precision => {
                Ok(Self::Decimal { precision: precision as u8, scale: narrow })
            }
            _ => Err(corrupt!("decimal({precision}, {scale}) is not a valid type")),
        }
    }

    pub(crate) fn fixed_size(size: u32) -> Result<u32> {
        i32::try_from(size).and(Ok(size)).map_err(|_| unsupported!("a fixed size of {size} is more than Arrow holds"))
    }

    pub(crate) fn map(key: DType, value: DType, keys_sorted: bool) -> Result<Self> {
        ensure!(!key.nullable, "the keys of a map are nullable");
        Ok(Self::Map(Arc::new(MapType { key, value, keys_sorted })))
    }

    pub(crate) fn structure<N: Into<String>>(
        names: impl ExactSizeIterator<Item = N>,
        dtypes: impl ExactSizeIterator<Item = Result<DType>>,
    ) -> Result<Self> {
        ensure!(names.len() == dtypes.len(), "a struct has {} names for {} types", names.len(), dtypes.len());
        let mut fields = Vec::with_capacity(names.len());
        for (name, dtype) in names.zip(dtypes) {
            fields.push(StructField { name: name.into(), dtype: dtype? });
        }
        Ok(Self::Struct(fields.into()))
    }
}

impl MapType {
    /// The struct `{key, value}` of which each row is a list.
    pub fn entry(&self) -> DType {
        DType::new_struct([("key", self.key.clone()), ("value", self.value.clone())], false)
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            Kind::Null => return f.write_str("null"),
            Kind::Bool => f.write_str("bool"),
            Kind::Primitive(ptype) => write!(f, "{ptype}"),
            Kind::Decimal { precision, scale } => write!(f, "decimal({precision}, {scale})"),
            Kind::Utf8 => f.write_str("utf8"),
            Kind::Binary => f.write_str("binary"),
            Kind::FixedSizeBinary(width) => write!(f, "binary({width})"),
            Kind::Struct(fields) => {
                let show = |field: &StructField| format!("{}: {}", field.name.escape_debug(), field.dtype);
                write!(f, "{{{}}}", fields.iter().map(show).collect::<Vec<_>>().join(", "))
            }
            Kind::List(element) => write!(f, "list({element})"),
            Kind::FixedSizeList(element, size) => write!(f, "list({element}, {size})"),
            Kind::Map(map) => write!(f, "map({}, {})", map.key, map.value),
            Kind::Extension(extension) => write!(f, "{extension}"),
            Kind::Variant => f.write_str("variant"),
            Kind::Union => f.write_str("union"),
        }?;
        f.write_str(if self.nullable { "?" } else { "" })
    }
}
