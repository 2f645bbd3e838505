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
        let exact = precision == 1 && value.as_ref().is_some_and(|value| !may_be_loose(value, table.null_count()));
        Ok(value.filter(|value| *value != Scalar::Null).map(|value| (value, exact)))
    };
    Ok(ColumnStatistics {
        min: bound(table.min(), table.min_precision())?,
        max: bound(table.max(), table.max_precision())?,
        null_count: table.null_count(),
        nan_count: table.nan_count(),
    })
}

/// Whether some writer is known to call such a bound exact when it is not. DuckDB and releases up to 0.80 do so for
/// text that they cut at the last character within 64 bytes, and 0.46 counts the bits under null booleans.
fn may_be_loose(bound: &Scalar, null_count: Option<u64>) -> bool {
    match bound {
        Scalar::Bytes(bytes) => (61..=64).contains(&bytes.len()),
        Scalar::Bool(_) => null_count != Some(0),
        _ => false,
    }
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

#[cfg(test)]
mod tests {
    use vortical_dtype::Kind;

    use super::*;

    #[test]
    fn bounds_that_other_writers_mislabel_are_not_exact() {
        let is_exact = |value: Scalar, kind, nulls| {
            let stated = ColumnStatistics { min: Some((value, true)), null_count: Some(nulls), ..Default::default() };
            let dtype = DType::new(kind, true);
            let bytes = encode([(stated, &dtype)].into_iter());
            parse(&bytes, positions(&bytes).unwrap()[0], &dtype).unwrap().min.unwrap().1
        };
        let text = |len| is_exact(Scalar::Bytes(vec![b'a'; len]), Kind::Utf8, 0);
        assert_eq!([60, 61, 64, 65].map(text), [true, false, false, true]);
        assert_eq!([0, 1].map(|nulls| is_exact(Scalar::Bool(false), Kind::Bool, nulls)), [true, false]);
    }
}
