//! Lists, structs, maps, variants and Arrow dictionaries keep their shape; their children are compressed.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{AnyDictionaryArray, Array, OffsetSizeTrait, new_null_array};
use arrow_schema::DataType;
use vortical_array::{Node, plain};
use vortical_dtype::{DType, Kind, PType};
use vortical_error::Result;

use crate::cascade::{self, Plan};
use crate::context::{Context, Scheme};
use crate::number::Numbers;
use crate::{boolean, integer};

/// Nothing if the array does not have the shape of `dtype`.
pub(crate) fn compress(array: &dyn Array, dtype: &DType, plan: &mut Plan, cx: Context) -> Result<Option<Node>> {
    let validity = boolean::validity(array.nulls(), cx);
    Ok(Some(match (&dtype.kind, array.data_type()) {
        (Kind::Struct(fields), DataType::Struct(columns)) if fields.len() == columns.len() => {
            let columns = array.as_struct().columns().iter().zip(fields.iter()).enumerate();
            let fields =
                columns.map(|(at, (column, field))| cascade::compress(column, &field.dtype, plan.child(at), cx));
            plain::structs::node(fields.collect::<Result<Vec<_>>>()?, validity)
        }
        (Kind::List(element), DataType::List(_)) => list::<i32>(array, element, validity, plan, cx)?,
        (Kind::List(element), DataType::LargeList(_)) => list::<i64>(array, element, validity, plan, cx)?,
        (
            Kind::List(_),
            DataType::ListView(field) | DataType::LargeListView(field) | DataType::FixedSizeList(field, _),
        ) => {
            return compress(&arrow_cast::cast(array, &DataType::LargeList(field.clone()))?, dtype, plan, cx);
        }
        (Kind::FixedSizeList(element, size), DataType::FixedSizeList(_, found)) if *size as i32 == *found => {
            let elements = array.as_fixed_size_list().values().slice(0, array.len() * *size as usize);
            plain::fixed_size_list::node(cascade::compress(&elements, element, plan.child(0), cx)?, validity)
        }
        (Kind::Map(map), DataType::Map(..)) => {
            let (offsets, range) = rebase(array.as_map().value_offsets());
            let entries = array.as_map().entries().slice(range.start, range.len());
            let entries = cascade::compress(&entries, &map.entry(), plan.child(0), cx)?;
            let sizes: Vec<u32> = offsets.windows(2).map(|pair| pair[1] - pair[0]).collect();
            let starts = integer::offsets_below(&offsets[..array.len()], range.len() as u64, cx);
            let view = plain::list::view_node(entries, range.len(), starts, integer::unsigned(&sizes, cx), validity);
            plain::list::map_node(view)
        }
        (Kind::Variant, DataType::Struct(columns)) if columns.len() == 2 => {
            let nullable = columns[1].is_nullable();
            let mut part = |at: usize, nullable| {
                cascade::compress(array.as_struct().column(at), &DType::new(Kind::Binary, nullable), plan.child(at), cx)
            };
            plain::variant::node(part(0, false)?, part(1, nullable)?, nullable, validity)
        }
        _ => return Ok(None),
    }))
}

fn list<O: OffsetSizeTrait>(
    array: &dyn Array,
    element: &DType,
    validity: Option<Node>,
    plan: &mut Plan,
    cx: Context,
) -> Result<Node> {
    let (offsets, range) = rebase(array.as_list::<O>().value_offsets());
    let elements = array.as_list::<O>().values().slice(range.start, range.len());
    let elements = cascade::compress(&elements, element, plan.child(0), cx)?;
    Ok(plain::list::node(elements, range.len(), integer::offsets(&offsets, cx), validity))
}

/// Offsets that start from zero, and the elements they cover. Compressing those fails if they are too many for this.
fn rebase<O: OffsetSizeTrait>(offsets: &[O]) -> (Vec<u32>, Range<usize>) {
    let (first, last) = (offsets[0], offsets[offsets.len() - 1]);
    (offsets.iter().map(|&offset| (offset - first).as_usize() as u32).collect(), first.as_usize()..last.as_usize())
}

/// Keeps the dictionary's values as they are, used or not, whatever the options say.
pub(crate) fn dictionary(array: &dyn AnyDictionaryArray, dtype: &DType, plan: &mut Plan, cx: Context) -> Result<Node> {
    let mut values = array.values().clone();
    let mut keys = vec![0; array.len()];
    if !values.is_empty() {
        keys = array.normalized_keys().into_iter().map(|key| key as u32).collect();
    } else if !dtype.nullable && !array.is_empty() {
        // These rows lie beneath null parents, yet each needs a value.
        values = new_null_array(values.data_type(), 1);
    }
    let nulls = array.keys().nulls().filter(|_| dtype.nullable);
    let child = cx.child().without(&[Scheme::Dict]);
    let codes = integer::narrowed(Numbers::new(&keys, PType::U32, nulls), child);
    Ok(vortical_dict::node(codes, dtype.nullable, cascade::compress(&values, dtype, plan, child)?, values.len()))
}
