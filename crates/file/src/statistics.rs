//! The statistics of whole columns.

use flatbuffers::FlatBufferBuilder;
use vortical_dtype::{DType, Scalar};
use vortical_error::Result;
use vortical_flatbuffers::footer as fb;

/// What a file says about one column. Whatever is `None` is unknown.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ColumnStatistics {
    /// A lower bound on the values that are neither null nor NaN, and whether it is the exact minimum.
    pub min: Option<(Scalar, bool)>,
    /// An upper bound on them, and whether it is the exact maximum.
    pub max: Option<(Scalar, bool)>,
    /// The number of null rows.
    pub null_count: Option<u64>,
    /// The number of NaNs.
    pub nan_count: Option<u64>,
}

/// Where the entry of each column is in a `FileStatistics` FlatBuffer.
pub(crate) fn positions(bytes: &[u8]) -> Result<Vec<usize>> {
    let columns = vortical_flatbuffers::root::<fb::FileStatistics>(bytes, "file statistics")?.columns();
    Ok(columns.into_iter().flatten().map(|column| column.position()).collect())
}

pub(crate) fn parse(bytes: &[u8], position: usize, dtype: &DType) -> Result<ColumnStatistics> {
    let table = vortical_flatbuffers::table_at::<fb::Statistics>(bytes, position, "file statistics")?;
    let dtype = dtype.with_nullable(true);
    let bound = |bytes: Option<flatbuffers::Vector<u8>>, precision: u8| -> Result<_> {
        let value = bytes.map(|bytes| Scalar::decode(bytes.bytes(), &dtype)).transpose()?;
        Ok(value.filter(|value| *value != Scalar::Null).map(|value| (value, precision == 1)))
    };
    Ok(ColumnStatistics {
        min: bound(table.min(), table.min_precision())?,
        max: bound(table.max(), table.max_precision())?,
        null_count: table.null_count(),
        nan_count: table.nan_count(),
    })
}

/// The `FileStatistics` FlatBuffer.
pub(crate) fn encode<'a>(columns: impl Iterator<Item = (ColumnStatistics, &'a DType)>) -> Vec<u8> {
    let mut builder = FlatBufferBuilder::new();
    let table = |(column, dtype): (ColumnStatistics, &DType)| {
        let [(min, min_precision), (max, max_precision)] = [column.min, column.max].map(|bound| match bound {
            Some((value, exact)) => (Some(builder.create_vector(&value.encode(dtype))), u8::from(exact)),
            None => (None, 0),
        });
        let (null_count, nan_count) = (column.null_count, column.nan_count);
        let args = fb::StatisticsArgs { min, min_precision, max, max_precision, null_count, nan_count };
        fb::Deferred::to(fb::Statistics::create(&mut builder, &args))
    };
    let tables: Vec<_> = columns.map(table).collect();
    let columns = Some(builder.create_vector(&tables));
    let table = fb::FileStatistics::create(&mut builder, &fb::FileStatisticsArgs { columns });
    builder.finish_minimal(table);
    builder.finished_data().to_vec()
}
