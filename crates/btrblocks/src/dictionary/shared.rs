//! A dictionary that serves many chunks of a column.

use arrow_array::{Array, ArrayRef, make_array};
use arrow_data::ArrayData;
use arrow_schema::DataType;
use vortical_array::{Compressed, Dictionary, match_word};
use vortical_dtype::{DType, Kind, PType};
use vortical_error::Result;

use super::{ByteTable, Limit, WordTable};
use crate::cascade::{self, Plan};
use crate::context::Context;
use crate::number::{self, NumberPlan, Numbers};
use crate::word::values_of;
use crate::{integer, price};

/// A reader loads the whole dictionary to read any row, so it is closed at this size.
const LIMIT: Limit = Limit { codes: u16::MAX as usize, bytes: 4 << 20 };

enum Table {
    Words(WordTable, PType),
    Bytes(ByteTable),
}

/// The distinct values of the chunks so far.
pub(crate) struct SharedDictionary {
    dtype: DType,
    table: Table,
}

impl SharedDictionary {
    /// An empty dictionary, if the type can have one.
    pub fn new(dtype: &DType) -> Option<Self> {
        let table = match dtype.storage().kind {
            Kind::Primitive(ptype) => Table::Words(WordTable::with_capacity(256), ptype),
            Kind::Utf8 | Kind::Binary => Table::Bytes(ByteTable::with_capacity(256)),
            _ => return None,
        };
        Some(Self { dtype: dtype.clone(), table })
    }

    /// Whether it is worth trying on `chunks` chunks like `first`, which has the price `direct` without it.
    pub fn is_promising(&self, first: &dyn Array, chunks: usize, direct: usize) -> Result<bool> {
        Ok(match self.table {
            _ if direct < 8 * price::NODE => false,
            Table::Words(_, ptype) => match_word!(ptype.width(), T => {
                number::shared_dictionary_price(Numbers::new(&values_of::<T>(first), ptype, first.nulls()), chunks) < direct
            }),
            Table::Bytes(_) => ByteTable::estimate_distinct(first)? < LIMIT.codes,
        })
    }

    pub fn len(&self) -> usize {
        match &self.table {
            Table::Words(table, _) => table.len(),
            Table::Bytes(table) => table.len(),
        }
    }

    /// The codes of as many leading chunks as fit.
    pub fn extend(&mut self, chunks: &[ArrayRef], cx: Context) -> Vec<Vec<u32>> {
        let is_new = self.len() == 0;
        let mut all: Vec<Vec<u32>> = chunks.iter().map_while(|chunk| self.encode(chunk)).collect();
        if let Some(order) = is_new.then(|| super::frequency_order(&all, self.len(), cx.child())).flatten() {
            all.iter_mut().for_each(|codes| super::renumber(codes, &order));
            self.reorder(&order);
        }
        all
    }

    fn encode(&mut self, chunk: &dyn Array) -> Option<Vec<u32>> {
        let before = self.len();
        let nulls = chunk.nulls().filter(|nulls| nulls.null_count() > 0);
        let codes = match &mut self.table {
            // The nulls of such a chunk lie beneath a null parent, and must not become a value.
            _ if nulls.is_some() && !self.dtype.nullable => None,
            Table::Words(table, ptype) if chunk.data_type().primitive_width() == Some(ptype.width()) => {
                match_word!(ptype.width(), T => table.encode(&values_of::<T>(chunk), nulls, LIMIT.codes))
            }
            Table::Words(..) => None,
            Table::Bytes(table) => table.encode(chunk, LIMIT),
        };
        if codes.is_none() {
            self.truncate(before);
        }
        codes
    }

    /// Forgets all but the first `len` values.
    pub fn truncate(&mut self, len: usize) {
        self.reorder(&(0..len as u32).collect::<Vec<_>>());
    }

    fn reorder(&mut self, order: &[u32]) {
        match &mut self.table {
            Table::Words(table, _) => table.reorder(order),
            Table::Bytes(table) => table.reorder(order),
        }
    }

    /// Compresses the codes of one chunk.
    pub fn compress_codes(codes: &[u32], plan: &mut NumberPlan, cx: Context) -> Compressed {
        let codes: Vec<u16> = integer::truncate_all(codes);
        let node =
            number::compress_chunk(Numbers::new(&codes, PType::U16, None), plan, super::codes_context(cx.child()));
        Compressed { coded: true, classes: Some(codes), ..node.into() }
    }

    /// Compresses the values, if there are any.
    pub fn finish(self, cx: Context) -> Result<Option<Dictionary>> {
        let len = self.len();
        let values = match &self.table {
            _ if len == 0 => return Ok(None),
            Table::Words(table, ptype) => {
                let values = match_word!(ptype.width(), T => table.values::<T>().into());
                let data = ArrayData::builder(ptype.to_arrow()).len(len).add_buffer(values);
                make_array(data.nulls(super::nulls(len, table.null())).build()?)
            }
            Table::Bytes(table) if self.dtype.storage().kind == Kind::Utf8 => table.values(&DataType::Utf8)?,
            Table::Bytes(table) => table.values(&DataType::Binary)?,
        };
        let node = cascade::compress(&values, &self.dtype, &mut Plan::default(), super::values_context(cx.child()))?;
        Ok(Some(Dictionary { node, len, codes: PType::U16 }))
    }
}
