//! The FlatBuffers form of a type, used in a file's footer.

use std::collections::HashMap;
use std::sync::Arc;

use flatbuffers::{FlatBufferBuilder, WIPOffset};
use vortical_error::{Result, unsupported};
use vortical_flatbuffers::dtype as fb;

use crate::{DType, Extension, Kind, PType};

impl DType {
    /// Parses a `DType` FlatBuffer.
    pub fn from_flatbuffer(bytes: &[u8]) -> Result<Self> {
        parse(vortical_flatbuffers::root::<fb::DType>(bytes, "schema")?)
    }

    /// Serializes to a `DType` FlatBuffer.
    pub fn to_flatbuffer(&self) -> Vec<u8> {
        let mut builder = FlatBufferBuilder::new();
        let root = build(self, &mut builder, &mut HashMap::new());
        builder.finish_minimal(root);
        builder.finished_data().to_vec()
    }
}

fn parse(table: fb::DType) -> Result<DType> {
    let (kind, nullable) = if let Some(primitive) = table.kind_as_primitive_type() {
        (Kind::Primitive(PType::from_wire(primitive.ptype().into())?), primitive.nullable())
    } else if let Some(utf8) = table.kind_as_utf_8_type() {
        (Kind::Utf8, utf8.nullable())
    } else if let Some(binary) = table.kind_as_binary_type() {
        (Kind::Binary, binary.nullable())
    } else if let Some(bool) = table.kind_as_bool_type() {
        (Kind::Bool, bool.nullable())
    } else if let Some(decimal) = table.kind_as_decimal_type() {
        (Kind::decimal(decimal.precision().into(), decimal.scale().into())?, decimal.nullable())
    } else if let Some(extension) = table.kind_as_extension_type() {
        let metadata = extension.metadata().unwrap_or_default().bytes().to_vec();
        return Ok(Extension { id: extension.id().into(), storage: parse(extension.storage())?, metadata }.into());
    } else if let Some(fields) = table.kind_as_struct_type() {
        (Kind::structure(fields.names().iter(), fields.dtypes().iter().map(parse))?, fields.nullable())
    } else if let Some(list) = table.kind_as_list_type() {
        (Kind::List(Arc::new(parse(list.element())?)), list.nullable())
    } else if let Some(list) = table.kind_as_fixed_size_list_type() {
        (Kind::FixedSizeList(Arc::new(parse(list.element())?), Kind::fixed_size(list.size())?), list.nullable())
    } else if let Some(binary) = table.kind_as_fixed_size_binary_type() {
        (Kind::FixedSizeBinary(Kind::fixed_size(binary.width())?), binary.nullable())
    } else if let Some(map) = table.kind_as_map_type() {
        (Kind::map(parse(map.key())?, parse(map.value())?, map.keys_sorted())?, map.nullable())
    } else if let Some(variant) = table.kind_as_variant_type() {
        (Kind::Variant, variant.nullable())
    } else {
        match table.kind_type() {
            fb::Kind::NullType => (Kind::Null, true),
            fb::Kind::UnionType => (Kind::Union, true),
            fb::Kind(tag) => return Err(unsupported!("the schema has a type of unknown kind {tag}")),
        }
    };
    Ok(DType { kind, nullable })
}

/// Builds each distinct leaf type once, which makes the schema of a wide table little more than its names.
fn build<'a, 'b>(
    dtype: &'a DType,
    builder: &mut FlatBufferBuilder<'b>,
    leaves: &mut HashMap<&'a DType, WIPOffset<fb::DType<'b>>>,
) -> WIPOffset<fb::DType<'b>> {
    // A reader bounds what a buffer may unfold into, so only small types are shared.
    let is_leaf = match &dtype.kind {
        Kind::Struct(_) | Kind::List(_) | Kind::FixedSizeList(..) | Kind::Map(_) => false,
        Kind::Extension(extension) => extension.temporal_type().is_some() && extension.metadata.len() <= 64,
        _ => true,
    };
    if is_leaf && let Some(built) = leaves.get(dtype) {
        return *built;
    }
    macro_rules! table {
        ($table:ident, $args:expr) => {{
            let args = $args;
            (fb::Kind::$table, fb::$table::create(builder, &args).as_union_value())
        }};
    }
    let nullable = dtype.nullable;
    let (kind_type, kind) = match &dtype.kind {
        Kind::Null => table!(NullType, fb::NullTypeArgs {}),
        Kind::Union => table!(UnionType, fb::UnionTypeArgs {}),
        Kind::Bool => table!(BoolType, fb::BoolTypeArgs { nullable }),
        Kind::Utf8 => table!(Utf8Type, fb::Utf8TypeArgs { nullable }),
        Kind::Binary => table!(BinaryType, fb::BinaryTypeArgs { nullable }),
        Kind::Variant => table!(VariantType, fb::VariantTypeArgs { nullable }),
        &Kind::Primitive(ptype) => table!(PrimitiveType, fb::PrimitiveTypeArgs { ptype: ptype as u8, nullable }),
        &Kind::Decimal { precision, scale } => table!(DecimalType, fb::DecimalTypeArgs { precision, scale, nullable }),
        &Kind::FixedSizeBinary(width) => table!(FixedSizeBinaryType, fb::FixedSizeBinaryTypeArgs { width, nullable }),
        Kind::Struct(fields) => {
            let names: Vec<_> = fields.iter().map(|field| builder.create_string(&field.name)).collect();
            let dtypes: Vec<_> = fields.iter().map(|field| build(&field.dtype, builder, leaves)).collect();
            let (names, dtypes) = (Some(builder.create_vector(&names)), Some(builder.create_vector(&dtypes)));
            table!(StructType, fb::StructTypeArgs { names, dtypes, nullable })
        }
        Kind::List(element) => {
            table!(ListType, fb::ListTypeArgs { element: Some(build(element, builder, leaves)), nullable })
        }
        Kind::FixedSizeList(element, size) => {
            let element = Some(build(element, builder, leaves));
            table!(FixedSizeListType, fb::FixedSizeListTypeArgs { element, size: *size, nullable })
        }
        Kind::Map(map) => {
            let (key, value) = (Some(build(&map.key, builder, leaves)), Some(build(&map.value, builder, leaves)));
            table!(MapType, fb::MapTypeArgs { key, value, keys_sorted: map.keys_sorted, nullable })
        }
        Kind::Extension(extension) => {
            let id = Some(builder.create_string(&extension.id));
            let storage = Some(build(&extension.storage, builder, leaves));
            let metadata = Some(builder.create_vector(&extension.metadata));
            table!(ExtensionType, fb::ExtensionTypeArgs { id, storage, metadata })
        }
    };
    let built = fb::DType::create(builder, &fb::DTypeArgs { kind_type, kind: Some(kind) });
    if is_leaf {
        leaves.insert(dtype, built);
    }
    built
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_that_unfolds_into_billions_is_refused() {
        let mut builder = FlatBufferBuilder::new();
        let leaf = PType::U8.into();
        let mut top = build(&leaf, &mut builder, &mut HashMap::new());
        let name = builder.create_string("");
        let names = Some(builder.create_vector(&[name; 10]));
        for _ in 0..20 {
            let dtypes = Some(builder.create_vector(&[top; 10]));
            let fields = fb::StructType::create(&mut builder, &fb::StructTypeArgs { names, dtypes, nullable: false });
            let args = fb::DTypeArgs { kind_type: fb::Kind::StructType, kind: Some(fields.as_union_value()) };
            top = fb::DType::create(&mut builder, &args);
        }
        builder.finish_minimal(top);
        assert!(DType::from_flatbuffer(builder.finished_data()).is_err());
    }

    #[test]
    fn a_wide_table_that_shares_one_long_type_is_not() {
        let zoned = arrow_schema::DataType::Timestamp(arrow_schema::TimeUnit::Second, Some("x".repeat(5000).into()));
        let column = DType::from(Extension::from_temporal(&zoned).unwrap());
        let table = DType::new_struct((0..1000).map(|index| (index.to_string(), column.clone())), false);
        assert_eq!(DType::from_flatbuffer(&table.to_flatbuffer()).unwrap(), table);
    }
}
