//! Many files as one table.

use std::path::Path;
use std::sync::Arc;

use arrow_array::*;
use arrow_schema::{DataType, Field, Schema};
use vortical::{Dataset, ErrorKind, Expr, WriteOptions, col};

use crate::exact::write;
use crate::filters::collect;

fn put<const N: usize>(folder: &Path, name: &str, columns: [(&str, ArrayRef); N]) {
    let path = folder.join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, write(&WriteOptions::new(), &[RecordBatch::try_from_iter(columns).unwrap()])).unwrap();
}

fn ints<const N: usize>(values: [i64; N]) -> ArrayRef {
    Arc::new(Int64Array::from(values.to_vec()))
}

fn ids_where(dataset: &Dataset, filter: &str) -> ArrayRef {
    collect(dataset.scan().columns(["id"]).filter(Expr::parse(filter).unwrap()))["id"].clone()
}

#[test]
fn columns_match_by_name_and_are_null_where_missing() {
    let folder = tempfile::tempdir().unwrap();
    put(folder.path(), "a.vortex", [("id", ints([1, 2])), ("size", Arc::new(Int32Array::from(vec![10, 20])))]);
    put(
        folder.path(),
        "b.vortex",
        [("size", Arc::new(Float64Array::from(vec![0.5]))), ("id", Arc::new(Int8Array::from(vec![3])))],
    );
    put(folder.path(), "c.vortex", [("name", Arc::new(StringArray::from(vec!["x"]))), ("id", ints([4]))]);
    std::fs::write(folder.path().join("_SUCCESS"), "").unwrap();
    let dataset = Dataset::open(&[folder.path()]).unwrap();
    let table = collect(dataset.scan());
    assert_eq!(&table["id"], &ints([1, 2, 3, 4]));
    assert_eq!(*table["size"], Float64Array::from(vec![Some(10.0), Some(20.0), Some(0.5), None]));
    assert_eq!(*table["name"], StringArray::from(vec![None, None, None, Some("x")]));
    assert_eq!(&ids_where(&dataset, "size < 10.5"), &ints([1, 3]));
    assert_eq!(&ids_where(&dataset, "size IS NULL OR id < size"), &ints([1, 2, 4]));
    assert_eq!(&ids_where(&dataset, "NOT name = 'y'"), &ints([4]));
    assert_eq!(&dataset.scan().take(&[3, 0, 2, 3]).unwrap()["id"], &ints([4, 1, 3, 4]));
    assert_eq!(&collect(dataset.scan().rows(1..9).limit(2))["id"], &ints([2, 3]));

    let required = Arc::new(Schema::new(vec![Field::new("size", DataType::Float64, false)]));
    let error = dataset.scan().schema(required).batches().unwrap().find_map(Result::err).unwrap();
    assert!(error.file().unwrap().ends_with("c.vortex") && error.column() == Some("size"), "{error}");
}

#[test]
fn clashing_types_name_the_file_and_column() {
    let folder = tempfile::tempdir().unwrap();
    put(folder.path(), "a.vortex", [("id", ints([1]))]);
    put(folder.path(), "b.vortex", [("id", Arc::new(StringArray::from(vec!["x"])))]);
    let error = Dataset::open(&[folder.path().join("*.vortex")]).unwrap_err();
    assert!(error.file().unwrap().ends_with("b.vortex") && error.column() == Some("id"), "{error}");
    let error = Dataset::open(&[folder.path().join("*.vx")]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Io(std::io::ErrorKind::NotFound));
}

#[test]
fn directories_become_columns_that_prune_files() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("run=7");
    put(&root, "year=2023/code=007/p.vortex", [("id", ints([1]))]);
    put(&root, "year=2024/code=a%2Fb/p.vortex", [("id", ints([2]))]);
    put(&root, "year=__HIVE_DEFAULT_PARTITION__/code=9/p.vortex", [("id", ints([3]))]);
    for location in [root.clone(), root.join("**/*.vortex"), root.join("year=*")] {
        let dataset = Dataset::open(&[location]).unwrap();
        let table = collect(dataset.scan());
        assert_eq!(table.num_columns(), 3);
        assert_eq!(*table["year"], Int64Array::from(vec![Some(2023), Some(2024), None]));
        assert_eq!(*table["code"], StringArray::from(vec!["007", "a/b", "9"]));
        let batches = dataset.scan().filter(col("year").gt(2023)).batches().unwrap();
        let metrics = batches.metrics();
        assert_eq!((batches.count(), metrics.files_pruned()), (1, 2));
    }
}

#[test]
fn a_dataset_holds_more_files_than_it_keeps_open() {
    let folder = tempfile::tempdir().unwrap();
    (0..150).for_each(|id| put(folder.path(), &format!("{id:03}.vortex"), [("id", ints([id]))]));
    let dataset = Dataset::open(&[folder.path()]).unwrap();
    assert_eq!(*collect(dataset.scan())["id"], Int64Array::from_iter_values(0..150));
}
