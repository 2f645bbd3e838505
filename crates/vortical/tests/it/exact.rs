//! Writing tables to memory, and checking that they come back exactly.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, downcast_run_array, make_array};
use arrow_schema::DataType;
use vortical::dtype::Scalar;
use vortical::{Edition, File, WriteOptions};

/// A table of nullable columns named `c0`, `c1` and so on.
pub fn table(columns: impl IntoIterator<Item = ArrayRef>) -> RecordBatch {
    let columns = columns.into_iter().enumerate().map(|(index, column)| (format!("c{index}"), column, true));
    RecordBatch::try_from_iter_with_nullable(columns).unwrap()
}

/// The editions that are sure to store a table. The first refuses null structs and very long decimals.
pub fn editions_for(table: &RecordBatch) -> &'static [Edition] {
    let types = table.schema().to_string();
    &Edition::ALL[usize::from(["Struct", "Interval", "Decimal256"].iter().any(|name| types.contains(name)))..]
}

pub fn write(options: &WriteOptions, batches: &[RecordBatch]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer = options.to_sink(&mut bytes, batches[0].schema()).unwrap();
    batches.iter().for_each(|batch| writer.write(batch).unwrap());
    let summary = writer.finish().unwrap();
    assert_eq!(summary.bytes, bytes.len() as u64);
    assert_eq!(summary.rows, batches.iter().map(|batch| batch.num_rows() as u64).sum::<u64>());
    bytes
}

/// Writes a table with the default options, checks that it reads back exactly, and returns the file.
#[track_caller]
pub fn round_trip(table: &RecordBatch) -> File {
    let file = File::from_bytes(write(&WriteOptions::new(), std::slice::from_ref(table))).unwrap();
    assert_holds(&file, table);
    file
}

/// Equal schema, metadata and values, and each dictionary's values in their order. Batches and runs may differ.
#[track_caller]
pub fn assert_holds(file: &File, table: &RecordBatch) {
    assert_eq!(file.schema(), table.schema());
    let mut start = 0;
    for batch in file.scan().batches().unwrap() {
        let batch = batch.unwrap();
        assert_same(&batch, &table.slice(start, batch.num_rows()));
        start += batch.num_rows();
    }
    assert_eq!((start, file.row_count()), (table.num_rows(), table.num_rows() as u64));
}

#[track_caller]
pub fn assert_same(actual: &RecordBatch, expected: &RecordBatch) {
    assert_eq!((actual.schema(), actual.num_rows()), (expected.schema(), expected.num_rows()));
    for ((actual, expected), field) in actual.columns().iter().zip(expected.columns()).zip(expected.schema().fields()) {
        actual.to_data().validate_full().unwrap();
        assert_eq!(actual.data_type(), expected.data_type());
        if let (Some(actual), Some(expected)) = (actual.as_any_dictionary_opt(), expected.as_any_dictionary_opt()) {
            assert_eq!(cells(actual.values()), cells(expected.values()), "the dictionary of {field}");
        }
        let is_plain = expected.to_data().child_data().is_empty();
        if !is_plain || actual != expected {
            for row in 0..expected.len() {
                assert_eq!(cell(actual, row), cell(expected, row), "row {row} of {field}");
            }
        }
    }
}

/// A value in a form that compares floats by their bits. Arrow's own comparison does not cover every type.
#[derive(Debug, PartialEq)]
enum Cell {
    Null,
    Bits(Vec<u8>),
    Plain(Scalar),
    Items(Vec<Cell>),
    /// A key, how many values there are to choose from, and the chosen one.
    Coded(Scalar, usize, Box<Cell>),
}

fn cells(array: &dyn Array) -> Vec<Cell> {
    (0..array.len()).map(|row| cell(array, row)).collect()
}

fn cell(array: &dyn Array, row: usize) -> Cell {
    let items = |items: ArrayRef| Cell::Items(cells(&items));
    match array.data_type() {
        _ if array.is_null(row) => Cell::Null,
        DataType::Null => Cell::Null,
        DataType::Struct(_) => Cell::Items(array.as_struct().columns().iter().map(|field| cell(field, row)).collect()),
        DataType::List(_) => items(array.as_list::<i32>().value(row)),
        DataType::LargeList(_) => items(array.as_list::<i64>().value(row)),
        DataType::ListView(_) => items(array.as_list_view::<i32>().value(row)),
        DataType::LargeListView(_) => items(array.as_list_view::<i64>().value(row)),
        DataType::FixedSizeList(..) => items(array.as_fixed_size_list().value(row)),
        DataType::Map(..) => items(make_array(array.as_map().value(row).into())),
        DataType::Dictionary(..) => {
            let (key, values) = (
                Scalar::from_array(array.as_any_dictionary().keys(), row).unwrap(),
                array.as_any_dictionary().values(),
            );
            let index = match key {
                Scalar::Int(key) => key as usize,
                Scalar::UInt(key) => key as usize,
                _ => unreachable!(),
            };
            Cell::Coded(key, values.len(), cell(values, index).into())
        }
        DataType::RunEndEncoded(..) => downcast_run_array! {
            array => cell(array.values(), array.get_physical_index(row)),
            _ => unreachable!(),
        },
        other => match other.primitive_width() {
            Some(width) => Cell::Bits(array.slice(row, 1).to_data().buffers()[0][..width].to_vec()),
            None => Cell::Plain(Scalar::from_array(array, row).unwrap()),
        },
    }
}
