//! `vortex.list`, `vortex.listview` and `vortex.map`: each row is a range of one array of elements.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    ArrayRef, FixedSizeListArray, GenericListArray, GenericListViewArray, ListArray, MapArray, OffsetSizeTrait,
};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, FieldRef};
use vortical_buffer::PoolVec;
use vortical_dtype::{DType, Kind};
use vortical_error::{Result, ensure, unsupported};
use vortical_simd::dispatch;

use crate::assemble::{self, malformed, mismatch, value_type};
use crate::{Array, Child, Decoder, Node, NodeReader, Rows, Validity, value_width};

/// The id of lists whose rows are in order and touch.
pub const ID: &str = "vortex.list";
/// The id of lists whose rows lie anywhere.
pub const VIEW_ID: &str = "vortex.listview";
/// The id of maps.
pub const MAP_ID: &str = "vortex.map";

/// Ranges of at least this many numbers on average are decoded one range at a time.
const LONG_RANGE: usize = 32;

#[derive(prost::Message)]
struct Metadata {
    #[prost(uint64, tag = "1")]
    elements: u64,
    #[prost(int32, tag = "2")]
    offsets_ptype: i32,
    #[prost(int32, tag = "3")]
    sizes_ptype: i32,
}

/// A list node over `count` elements, with one more offset than rows.
pub fn node(elements: Node, count: usize, offsets: Child, validity: Option<Node>) -> Node {
    let metadata = Metadata { elements: count as u64, offsets_ptype: offsets.ptype as i32, sizes_ptype: 0 };
    Node::new(ID).with_metadata(&metadata).with_children([elements, offsets.node]).with_children(validity)
}

/// A list-view node over `count` elements, with an offset and a size per row.
pub fn view_node(elements: Node, count: usize, offsets: Child, sizes: Child, validity: Option<Node>) -> Node {
    let metadata =
        Metadata { elements: count as u64, offsets_ptype: offsets.ptype as i32, sizes_ptype: sizes.ptype as i32 };
    Node::new(VIEW_ID)
        .with_metadata(&metadata)
        .with_children([elements, offsets.node, sizes.node])
        .with_children(validity)
}

/// A map node over a [`view_node`] of key-value structs.
pub fn map_node(entries: Node) -> Node {
    Node::new(MAP_ID).with_children([entries])
}

/// A list array from opened parts, with one more offset than rows.
pub fn array(dtype: DType, elements: Array, offsets: Array, validity: Validity) -> Array {
    Array::new(dtype, offsets.len().saturating_sub(1), List { elements, offsets, sizes: None, validity })
}

pub(super) fn view_array(dtype: DType, elements: Array, offsets: Array, sizes: Array, validity: Validity) -> Array {
    Array::new(dtype, offsets.len(), List { elements, offsets, sizes: Some(sizes), validity })
}

fn open_elements(node: &NodeReader) -> Result<(Metadata, Array)> {
    let Kind::List(element) = &node.dtype.storage().kind else { return Err(node.wrong_dtype()) };
    let metadata: Metadata = node.metadata()?;
    let elements = node.child(0, element, metadata.elements as usize)?;
    Ok((metadata, elements))
}

pub(super) fn open(node: NodeReader) -> Result<Array> {
    let (metadata, elements) = open_elements(&node)?;
    let offsets = node.integer_child(1, metadata.offsets_ptype, node.len + 1)?;
    Ok(array(node.dtype.clone(), elements, offsets, node.validity(2)?))
}

pub(super) fn open_view(node: NodeReader) -> Result<Array> {
    let (metadata, elements) = open_elements(&node)?;
    let offsets = node.integer_child(1, metadata.offsets_ptype, node.len)?;
    let sizes = node.integer_child(2, metadata.sizes_ptype, node.len)?;
    Ok(view_array(node.dtype.clone(), elements, offsets, sizes, node.validity(3)?))
}

pub(super) fn open_map(node: NodeReader) -> Result<Array> {
    let Kind::Map(map) = &node.dtype.storage().kind else { return Err(node.wrong_dtype()) };
    let entries = DType::new(Kind::List(Arc::new(map.entry())), node.dtype.nullable);
    Ok(node.child(0, &entries, node.len)?.with_dtype(node.dtype.clone()))
}

struct List {
    elements: Array,
    offsets: Array,
    /// Without sizes, a row ends where the next starts.
    sizes: Option<Array>,
    validity: Validity,
}

impl List {
    /// The usual case: a range of rows whose stored offsets are Arrow's already, but for the first.
    fn consecutive(&self, start: usize, end: usize, item: &FieldRef) -> Result<ArrayRef> {
        let (first, last) = (self.offsets.index(start)?, self.offsets.index(end)?);
        let mut offsets = self.offsets.integers::<i32>(Rows::Range(start, end + 1))?;
        let sound = dispatch!({
            offsets.iter_mut().for_each(|offset| *offset = offset.wrapping_sub(first as i32));
            offsets.iter().zip(&offsets[1..]).fold(offsets[0] == 0, |all, (offset, next)| all & (offset <= next))
        });
        ensure!(sound, "list offsets decrease");
        let (offsets, elements) =
            (offsets.freeze().into(), self.elements.read(Rows::Range(first, last), item.data_type())?);
        let list = ListArray::try_new(
            item.clone(),
            OffsetBuffer::new(offsets),
            elements,
            self.nulls(Rows::Range(start, end))?,
        );
        Ok(Arc::new(list.map_err(malformed)?))
    }

    /// The checked range of each row; empty for null rows.
    fn ranges(&self, rows: Rows, nulls: Option<&NullBuffer>) -> Result<PoolVec<[usize; 2]>> {
        let (starts, ends) = match &self.sizes {
            None => self.offsets.ranges(rows)?,
            Some(sizes) => {
                let (starts, mut ends) = (self.offsets.integers::<u64>(rows)?, sizes.integers::<u64>(rows)?);
                ends.iter_mut().zip(starts.iter()).for_each(|(end, start)| *end = end.saturating_add(*start));
                (starts, ends)
            }
        };
        let mut ranges = PoolVec::new(rows.len())?;
        let mut sound = true;
        for (range, (&start, &end)) in ranges.iter_mut().zip(starts.iter().zip(ends.iter())) {
            sound &= start <= end && end <= self.elements.len() as u64;
            *range = [start as usize, end as usize];
        }
        ensure!(sound, "a list lies outside its {} elements", self.elements.len());
        if let Some(nulls) = nulls {
            (!nulls.inner()).set_indices().for_each(|row| ranges[row] = [0, 0]);
        }
        Ok(ranges)
    }
}

/// The elements of checked ranges, end to end.
pub(super) fn read_ranges(elements: &Array, ranges: &[[usize; 2]], target: &DataType) -> Result<ArrayRef> {
    let filled = || ranges.iter().filter(|[start, end]| start < end).map(|&[start, end]| start..end);
    let total = filled().map(|range| range.len()).fold(0, usize::saturating_add);
    let first = filled().next().map_or(0, |range| range.start);
    if let Some(end) = filled().try_fold(first, |end, range| (range.start == end).then_some(range.end)) {
        return elements.read(Rows::Range(first, end), target);
    }
    if let Some(width) = value_width(elements.dtype()).filter(|&width| target.primitive_width() == Some(width))
        && total / LONG_RANGE >= ranges.len()
    {
        let mut values = PoolVec::<u8>::new(total.saturating_mul(width))?;
        let (mut nulls, mut done) = (arrow_buffer::NullBufferBuilder::new(total), 0);
        for range in filled() {
            elements.fill(range.clone().into(), &mut values[done * width..][..range.len() * width])?;
            match elements.nulls(range.clone().into())? {
                Some(some) => nulls.append_buffer(&some),
                None => nulls.append_n_non_nulls(range.len()),
            }
            done += range.len();
        }
        return assemble::primitive(values.freeze(), nulls.finish(), target);
    }
    let mut positions = PoolVec::new(total)?;
    positions.iter_mut().zip(filled().flatten()).for_each(|(position, element)| *position = element);
    elements.take(&positions, None, target)
}

fn offsets<O: OffsetSizeTrait>(ranges: &[[usize; 2]]) -> Result<OffsetBuffer<O>> {
    let lengths = ranges.iter().map(|[start, end]| end - start);
    match O::from_usize(lengths.clone().fold(0, usize::saturating_add)) {
        Some(_) => Ok(OffsetBuffer::from_lengths(lengths)),
        None => Err(unsupported!("one batch holds too many list elements; read it in smaller batches")),
    }
}

fn list_view<O: OffsetSizeTrait>(
    item: &FieldRef,
    ranges: &[[usize; 2]],
    elements: ArrayRef,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let offsets = offsets::<O>(ranges)?;
    let (starts, sizes) = (offsets.inner().slice(0, ranges.len()), offsets.lengths().map(O::usize_as).collect());
    Ok(Arc::new(GenericListViewArray::try_new(item.clone(), starts, sizes, elements, nulls).map_err(malformed)?))
}

fn list<O: OffsetSizeTrait>(
    item: &FieldRef,
    ranges: &[[usize; 2]],
    elements: ArrayRef,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    Ok(Arc::new(GenericListArray::<O>::try_new(item.clone(), offsets(ranges)?, elements, nulls).map_err(malformed)?))
}

impl Decoder for List {
    fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>> {
        self.validity.nulls(rows)
    }

    fn build(&self, rows: Rows, target: &DataType) -> Result<Option<ArrayRef>> {
        if let (Rows::Range(start, end), None, DataType::List(item)) = (rows, &self.sizes, target)
            && i32::try_from(self.elements.len()).is_ok()
        {
            return self.consecutive(start, end, item).map(Some);
        }
        let nulls = self.nulls(rows)?;
        let ranges = self.ranges(rows, nulls.as_ref())?;
        let elements = |item: &FieldRef| read_ranges(&self.elements, &ranges, item.data_type());
        Ok(Some(match value_type(target) {
            DataType::List(item) => list::<i32>(item, &ranges, elements(item)?, nulls)?,
            DataType::LargeList(item) => list::<i64>(item, &ranges, elements(item)?, nulls)?,
            DataType::ListView(item) => list_view::<i32>(item, &ranges, elements(item)?, nulls)?,
            DataType::LargeListView(item) => list_view::<i64>(item, &ranges, elements(item)?, nulls)?,
            DataType::Map(entry, sorted) => {
                let entries = elements(entry)?.as_struct_opt().cloned().ok_or_else(|| mismatch("a list", target))?;
                Arc::new(
                    MapArray::try_new(entry.clone(), offsets(&ranges)?, entries, nulls, *sorted).map_err(malformed)?,
                )
            }
            // Editions without fixed-size lists store them as lists.
            &DataType::FixedSizeList(ref item, size) => {
                let elements = fixed_size_elements(elements(item)?, size as usize, rows.len(), nulls.as_ref())?;
                Arc::new(
                    FixedSizeListArray::try_new_with_length(item.clone(), size, elements, nulls, rows.len())
                        .map_err(malformed)?,
                )
            }
            _ => return Err(mismatch("a list", target)),
        }))
    }
}

/// Gives null rows their share of elements.
fn fixed_size_elements(elements: ArrayRef, size: usize, rows: usize, nulls: Option<&NullBuffer>) -> Result<ArrayRef> {
    let Some(nulls) = nulls.filter(|_| size > 0) else { return Ok(elements) };
    let mut codes = PoolVec::filled(rows.saturating_mul(size), 0u32)?;
    let slots = nulls.expand(size);
    slots.valid_indices().zip(0..).for_each(|(slot, code)| codes[slot] = code);
    let plain = assemble::conform(elements.clone(), assemble::without_runs(elements.data_type()))?;
    assemble::conform(crate::gather(&plain, &codes, Some(slots), plain.data_type())?, elements.data_type())
}
