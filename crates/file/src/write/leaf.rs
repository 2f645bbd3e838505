//! One leaf of a table: a column, a field of a struct column, or the validity of a struct.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, make_array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_data::ArrayData;
use arrow_schema::DataType;
use rayon::prelude::*;
use vortical_array::{ColumnCompressor, Compressed, Compressor, Dictionary, Node};
use vortical_dtype::{DType, Edition, Kind, PType};
use vortical_error::{Result, invalid, unsupported};
use vortical_layout::ZoneColumns;

use super::storage;
use super::zones::Zones;
use crate::ColumnStatistics;

/// Where a leaf is in its table.
#[derive(Clone)]
pub(super) struct Leaf {
    /// The position and name of the top-level column.
    pub(super) column: usize,
    pub(super) name: String,
    /// For each struct on the way down, whether it is nullable and which field to take.
    pub(super) path: Vec<(bool, usize)>,
    /// Whether the leaf is the validity of the struct at the end of the path.
    pub(super) is_validity: bool,
    pub(super) dtype: DType,
}

impl Leaf {
    /// The leaf's part of some rows of its column, in storage form.
    fn extract(&self, mut array: &ArrayRef) -> Result<ArrayRef> {
        let mut masked = None;
        for &(nullable, field) in &self.path {
            storage::check_nulls(array, nullable, masked.as_ref())?;
            masked = NullBuffer::union(masked.as_ref(), array.nulls());
            array = array.as_struct().column(field);
        }
        if self.is_validity {
            let valid =
                array.nulls().map_or_else(|| BooleanBuffer::new_set(array.len()), |nulls| nulls.inner().clone());
            return Ok(Arc::new(BooleanArray::new(valid, None)));
        }
        storage::convert(array, &self.dtype, masked.as_ref())
    }
}

/// Some consecutive chunks of a top-level column, each as the slices it came in.
pub(super) struct Group {
    pub(super) chunks: Vec<Vec<ArrayRef>>,
    pub(super) is_last: bool,
}

/// A future segment.
pub(super) enum Part {
    Values(Node, usize),
    Codes(Node, usize),
    /// The values of the codes since the last dictionary, and whether those codes are nullable.
    Dictionary(Dictionary, bool),
}

/// What a group of a leaf becomes.
pub(super) struct Encoded {
    pub(super) parts: Vec<Part>,
    /// After the last group.
    pub(super) end: Option<End>,
}

pub(super) struct End {
    pub(super) dictionary: Option<Part>,
    /// The zone table and its length.
    pub(super) zones: Option<(Node, usize, ZoneColumns)>,
    pub(super) statistics: ColumnStatistics,
}

/// Encodes the groups of one leaf, in order.
pub(super) struct Encoder {
    leaf: Leaf,
    compressor: Arc<dyn Compressor>,
    edition: Edition,
    global_dict: bool,
    /// Compresses the values or, in a column of Arrow dictionaries, the keys.
    chunks: Option<Box<dyn ColumnCompressor>>,
    /// In a column of Arrow dictionaries, no rows of the last one.
    dictionary: Option<ArrayRef>,
    zones: Zones,
}

impl Encoder {
    pub(super) fn new(leaf: Leaf, compressor: Arc<dyn Compressor>, edition: Edition, global_dict: bool) -> Self {
        Self {
            zones: Zones::new(leaf.dtype.clone()),
            leaf,
            compressor,
            edition,
            global_dict,
            chunks: None,
            dictionary: None,
        }
    }

    pub(super) fn encode(&mut self, group: Group) -> Result<Encoded> {
        let chunks = self.prepare(group.chunks)?;
        if self.edition.first_reader() < 42 && chunks.iter().any(|chunk| has_null_structs(&chunk.to_data())) {
            return Err(unsupported!("edition {} cannot store a null struct or interval", self.edition));
        }
        let parts = match chunks.first().map(|chunk| chunk.as_any_dictionary_opt().is_some()) {
            None => Vec::new(),
            Some(true) => self.summarize(&chunks, &[]).and_then(|()| self.encode_dictionaries(&chunks))?,
            Some(false) => {
                // A dictionary for a single chunk is better kept in that chunk's segment.
                let shared_dictionary = self.global_dict && (chunks.len() > 1 || !group.is_last);
                let compressed = self.compress(&chunks, &self.leaf.dtype.clone(), shared_dictionary)?;
                self.summarize(&chunks, &compressed)?;
                into_parts(compressed, &chunks)
            }
        };
        Ok(Encoded { parts, end: group.is_last.then(|| self.end()).transpose()? })
    }

    /// Makes each chunk one array, or one per dictionary.
    fn prepare(&self, chunks: Vec<Vec<ArrayRef>>) -> Result<Vec<ArrayRef>> {
        let leaf = &self.leaf;
        let arrays = map_chunks(chunks, |pieces| {
            storage::join(&pieces.iter().map(|piece| leaf.extract(piece)).collect::<Result<Vec<_>>>()?)
        });
        Ok(arrays?.concat())
    }

    /// Adds chunks to the zones.
    fn summarize(&mut self, chunks: &[ArrayRef], compressed: &[Compressed]) -> Result<()> {
        let (zones, mut next_row) = (&self.zones, self.zones.rows());
        let locate = |(index, chunk): (usize, &ArrayRef)| {
            next_row += chunk.len() as u64;
            (index, next_row - chunk.len() as u64)
        };
        let summaries = map_chunks(chunks.iter().enumerate().map(locate).collect(), |(index, row)| {
            zones.summarize(&chunks[index], compressed.get(index).and_then(|chunk| chunk.classes.as_deref()), row)
        });
        summaries?.into_iter().flatten().for_each(|(rows, summary)| self.zones.push(rows, summary));
        Ok(())
    }

    fn compress(&mut self, chunks: &[ArrayRef], dtype: &DType, shared_dictionary: bool) -> Result<Vec<Compressed>> {
        let compressor = match &mut self.chunks {
            Some(compressor) => compressor,
            none => none.insert(self.compressor.column(&self.leaf.name, dtype, shared_dictionary)?),
        };
        let compressed = compressor.compress(chunks)?;
        if compressed.len() != chunks.len() {
            return Err(invalid!("the compressor made {} chunks of {}", compressed.len(), chunks.len()));
        }
        Ok(compressed)
    }

    /// Stores each Arrow dictionary as it is, once for each run of chunks that share it.
    fn encode_dictionaries(&mut self, chunks: &[ArrayRef]) -> Result<Vec<Part>> {
        let code_type = code_type(&chunks[0]);
        let codes = |chunk: &ArrayRef| {
            let keys = chunk.as_any_dictionary().keys().to_data().into_builder();
            Ok(make_array(keys.data_type(code_type.to_arrow()).build()?))
        };
        let codes = chunks.iter().map(codes).collect::<Result<Vec<_>>>()?;
        let codes = self.compress(&codes, &DType::new(Kind::Primitive(code_type), self.leaf.dtype.nullable), false)?;
        let mut parts = Vec::new();
        for (chunk, codes) in chunks.iter().zip(codes) {
            if self.dictionary.as_ref().is_some_and(|open| !storage::share_dictionaries(open, chunk)) {
                parts.extend(self.close_dictionary()?);
            }
            self.dictionary = Some(chunk.slice(0, 0));
            parts.push(Part::Codes(codes.node, chunk.len()));
        }
        Ok(parts)
    }

    fn close_dictionary(&mut self) -> Result<Option<Part>> {
        let Some(open) = self.dictionary.take() else {
            let shared = self.chunks.as_mut().map_or(Ok(None), |compressor| compressor.finish())?;
            return Ok(shared.map(|dictionary| Part::Dictionary(dictionary, false)));
        };
        let (values, dtype) = (open.as_any_dictionary().values(), &self.leaf.dtype);
        let node = self.compress_alone(&self.leaf.name, values, dtype)?;
        Ok(Some(Part::Dictionary(Dictionary { node, len: values.len(), codes: code_type(&open) }, dtype.nullable)))
    }

    fn compress_alone(&self, name: &str, array: &ArrayRef, dtype: &DType) -> Result<Node> {
        let mut compressed = self.compressor.column(name, dtype, false)?.compress(std::slice::from_ref(array))?;
        compressed.pop().map(|compressed| compressed.node).ok_or_else(|| invalid!("the compressor made no chunk"))
    }

    fn end(&mut self) -> Result<End> {
        let count_nulls = self.leaf.path.iter().all(|&(nullable, _)| !nullable);
        let table = if self.leaf.is_validity { None } else { self.zones.table(count_nulls, self.edition)? };
        let zones = table.map(|(table, columns)| {
            self.compress_alone("", &table, &columns.table_type()).map(|node| (node, table.len(), columns))
        });
        let zones = zones.transpose()?;
        Ok(End { dictionary: self.close_dictionary()?, zones, statistics: self.zones.statistics(self.edition) })
    }
}

/// Vortex 0.36 takes the validity of a struct for its first field.
fn has_null_structs(data: &ArrayData) -> bool {
    matches!(data.data_type(), DataType::Struct(_)) && data.null_count() > 0
        || data.child_data().iter().any(has_null_structs)
}

/// Maps in parallel, except that a tiny table is written without starting any thread.
fn map_chunks<T: Send, U: Send>(chunks: Vec<T>, map: impl Fn(T) -> Result<U> + Send + Sync) -> Result<Vec<U>> {
    // Collecting every result first makes the error that is reported the earliest.
    let results: Vec<_> = match chunks.len() {
        ..=1 => chunks.into_iter().map(map).collect(),
        _ => chunks.into_par_iter().map(map).collect(),
    };
    results.into_iter().collect()
}

fn into_parts(compressed: Vec<Compressed>, chunks: &[ArrayRef]) -> Vec<Part> {
    let mut parts = Vec::new();
    for (compressed, chunk) in compressed.into_iter().zip(chunks) {
        parts.extend(compressed.closed.map(|dictionary| Part::Dictionary(dictionary, false)));
        parts.push(if compressed.coded { Part::Codes } else { Part::Values }(compressed.node, chunk.len()));
    }
    parts
}

/// Codes are unsigned, which the oldest readers demand.
fn code_type(dictionary: &dyn Array) -> PType {
    PType::from_arrow(dictionary.as_any_dictionary().keys().data_type()).map_or(PType::U64, PType::to_unsigned)
}
