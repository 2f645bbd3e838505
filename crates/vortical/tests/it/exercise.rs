//! Reads a file that may be damaged in every way there is. The fuzzer runs this too.

use arrow_array::{RecordBatch, UInt64Array};
use arrow_select::concat::concat_batches;
use arrow_select::filter::filter_record_batch;
use arrow_select::take::take_record_batch;
use vortical::layout::{Layout, LayoutKind};
use vortical::{Expr, File, Literal, OpenOptions, Scan, col};

/// Work is in proportion to the rows that a file claims, so only this many are read.
const MOST_ROWS: u64 = 20_000;
const MOST_BYTES: usize = 16 << 20;

/// Opens, scans, verifies, filters and takes. `original` is the table that the bytes held before any damage.
///
/// Each step may fail, but panics if it returns an invalid array or other rows than it should. With
/// `must_be_original`, those are the rows of `original`. Otherwise they are the rows of the scan, provided that the
/// file verifies. Returns whether it does.
pub fn exercise(bytes: &[u8], original: Option<&RecordBatch>, must_be_original: bool) -> bool {
    // A short first read keeps the segments from arriving with the footer, so that they are read page by page.
    let Ok(file) = OpenOptions::new().initial_read_size(0).open_bytes(bytes) else { return false };
    let scan = || file.scan().threads(1).batch_limit(MOST_BYTES);
    let rows = file.row_count().min(MOST_ROWS);
    let positions = [rows / 2, 0, rows.saturating_sub(1), rows / 2];
    let taken = scan().take(&positions).ok().inspect(validate);
    let scanned = read(&file, scan());
    let verified = scanned.is_some() && is_small(file.footer().layout()) && vortical::verify(&file).is_ok();

    let truth = if must_be_original { original } else { scanned.as_ref().filter(|_| verified) };
    if let Some((truth, scanned)) = truth.zip(scanned.as_ref()) {
        assert!(scanned == truth, "the scan differs");
    }
    if let Some((truth, taken)) = truth.zip(taken) {
        let expected = take_record_batch(truth, &UInt64Array::from(positions.to_vec()));
        assert!(expected.is_err() || expected.is_ok_and(|expected| taken == expected), "the take differs");
    }
    for filter in scanned.as_ref().or(original).map(filters).unwrap_or_default() {
        if let Some((filtered, truth)) = read(&file, scan().filter(filter.clone())).zip(truth) {
            let passing = filter.bind(&truth.schema()).and_then(|predicate| predicate.evaluate(truth)).unwrap();
            let expected = filter_record_batch(truth, &passing.into());
            assert!(expected.is_err() || expected.is_ok_and(|expected| filtered == expected), "{filter:?} differs");
        }
    }
    verified
}

fn validate(batch: &RecordBatch) {
    batch.columns().iter().for_each(|column| column.to_data().validate_full().unwrap());
}

fn read(file: &File, scan: Scan) -> Option<RecordBatch> {
    let (mut batches, mut bytes) = (Vec::new(), 0);
    for batch in scan.rows(0..MOST_ROWS).batches().ok()? {
        let batch = batch.ok().inspect(validate)?;
        bytes += batch.get_array_memory_size();
        batches.push((bytes <= 4 * MOST_BYTES).then_some(batch)?);
    }
    concat_batches(&file.schema(), &batches).ok()
}

/// Whether no layout claims many rows.
fn is_small(layout: &Layout) -> bool {
    layout.rows() <= MOST_ROWS
        && match layout.kind() {
            Ok(LayoutKind::Chunked { chunks: children, .. } | LayoutKind::Struct { fields: children, .. }) => {
                children.iter().all(is_small)
            }
            Ok(LayoutKind::Dict { values, codes }) => is_small(values) && is_small(codes),
            Ok(LayoutKind::Zoned { data: child, .. } | LayoutKind::List { elements: child, .. }) => is_small(child),
            Ok(LayoutKind::Flat { .. }) | Err(_) => true,
        }
}

/// Filters on the first few columns that some rows pass.
fn filters(table: &RecordBatch) -> Vec<Expr> {
    let mut filters = Vec::new();
    for (field, values) in table.schema().fields().iter().zip(table.columns()).take(4) {
        let column = || col(field.name());
        let value = (values.len() / 2..values.len()).find(|&row| values.is_valid(row));
        match value.and_then(|row| Literal::from_array(values, row).ok()) {
            Some(Literal::Text(text)) => {
                let infix: String = text.chars().skip(1).take(3).collect();
                filters.extend([column().like(format!("%{infix}%")), column().eq(text)]);
            }
            Some(value) => filters.extend([column().lt(value.clone()).or(column().is_null()), column().eq(value)]),
            None => filters.push(column().is_not_null()),
        }
    }
    filters
}
