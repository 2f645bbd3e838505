//! The protobuf form of a type, used in the metadata of variant arrays.

use std::sync::Arc;

use prost::Message;
use vortical_error::{Result, corrupt, unsupported};

use crate::{DType, Extension, Kind, PType};

impl DType {
    /// Parses a `DType` protobuf.
    pub fn from_protobuf(bytes: &[u8]) -> Result<Self> {
        convert(Some(&Type::decode(bytes).map_err(|error| corrupt!("a type is damaged: {error}"))?))
    }
}

fn convert(message: Option<&Type>) -> Result<DType> {
    let choice = message.and_then(|message| message.choice.as_ref());
    let child = |child: &Option<Box<Type>>| convert(child.as_deref());
    let (kind, nullable) = match choice.ok_or_else(|| unsupported!("a type is missing or of an unknown kind"))? {
        Choice::Null(()) => (Kind::Null, true),
        Choice::Union(()) => (Kind::Union, true),
        Choice::Bool(leaf) => (Kind::Bool, leaf.nullable),
        Choice::Utf8(leaf) => (Kind::Utf8, leaf.nullable),
        Choice::Binary(leaf) => (Kind::Binary, leaf.nullable),
        Choice::Variant(leaf) => (Kind::Variant, leaf.nullable),
        Choice::Primitive(leaf) => (Kind::Primitive(PType::from_wire(leaf.number as i32)?), leaf.nullable),
        Choice::FixedSizeBinary(leaf) => (Kind::FixedSizeBinary(Kind::fixed_size(leaf.number)?), leaf.nullable),
        Choice::Decimal(decimal) => (Kind::decimal(decimal.precision.into(), decimal.scale.into())?, decimal.nullable),
        Choice::Struct(fields) => {
            let dtypes = fields.dtypes.iter().map(|dtype| convert(Some(dtype)));
            (Kind::structure(fields.names.iter(), dtypes)?, fields.nullable)
        }
        Choice::List(list) => (Kind::List(Arc::new(child(&list.element)?)), list.nullable),
        Choice::FixedSizeList(list) => {
            (Kind::FixedSizeList(Arc::new(child(&list.element)?), Kind::fixed_size(list.size)?), list.nullable)
        }
        Choice::Map(map) => (Kind::map(child(&map.key)?, child(&map.value)?, map.keys_sorted)?, map.nullable),
        Choice::Extension(ExtensionType { id, storage, metadata }) => {
            return Ok(Extension { id: id.clone(), storage: child(storage)?, metadata: metadata.clone() }.into());
        }
    };
    Ok(DType { kind, nullable })
}

#[derive(Message)]
struct Type {
    #[prost(oneof = "Choice", tags = "1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14")]
    choice: Option<Choice>,
}

#[derive(prost::Oneof)]
enum Choice {
    #[prost(message, tag = 1)]
    Null(()),
    #[prost(message, tag = 2)]
    Bool(Leaf),
    #[prost(message, tag = 3)]
    Primitive(NumberedLeaf),
    #[prost(message, tag = 4)]
    Decimal(Decimal),
    #[prost(message, tag = 5)]
    Utf8(Leaf),
    #[prost(message, tag = 6)]
    Binary(Leaf),
    #[prost(message, tag = 7)]
    Struct(Struct),
    #[prost(message, tag = 8)]
    List(List),
    #[prost(message, tag = 9)]
    Extension(ExtensionType),
    #[prost(message, tag = 10)]
    FixedSizeList(FixedSizeList),
    #[prost(message, tag = 11)]
    Variant(Leaf),
    #[prost(message, tag = 12)]
    Union(()),
    #[prost(message, tag = 13)]
    Map(Map),
    #[prost(message, tag = 14)]
    FixedSizeBinary(NumberedLeaf),
}

#[derive(Message)]
struct Leaf {
    #[prost(bool)]
    nullable: bool,
}

#[derive(Message)]
struct NumberedLeaf {
    #[prost(uint32)]
    number: u32,
    #[prost(bool)]
    nullable: bool,
}

#[derive(Message)]
struct Decimal {
    #[prost(uint32)]
    precision: u32,
    #[prost(int32)]
    scale: i32,
    #[prost(bool)]
    nullable: bool,
}

#[derive(Message)]
struct Struct {
    #[prost(string, repeated)]
    names: Vec<String>,
    #[prost(message, repeated)]
    dtypes: Vec<Type>,
    #[prost(bool)]
    nullable: bool,
}

#[derive(Message)]
struct List {
    #[prost(message, optional, boxed)]
    element: Option<Box<Type>>,
    #[prost(bool)]
    nullable: bool,
}

#[derive(Message)]
struct ExtensionType {
    #[prost(string)]
    id: String,
    #[prost(message, optional, boxed)]
    storage: Option<Box<Type>>,
    #[prost(bytes = "vec")]
    metadata: Vec<u8>,
}

#[derive(Message)]
struct FixedSizeList {
    #[prost(message, optional, boxed)]
    element: Option<Box<Type>>,
    #[prost(uint32)]
    size: u32,
    #[prost(bool)]
    nullable: bool,
}

#[derive(Message)]
struct Map {
    #[prost(message, optional, boxed)]
    key: Option<Box<Type>>,
    #[prost(message, optional, boxed)]
    value: Option<Box<Type>>,
    #[prost(bool)]
    keys_sorted: bool,
    #[prost(bool)]
    nullable: bool,
}
