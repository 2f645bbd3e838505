//! A program of its own, since a fork is safe only while no other test holds a lock.
#![cfg(unix)]
#![allow(unsafe_code)]

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use vortical::{OpenOptions, Result, WriteOptions};
use vortical_test_s3::Server;

#[test]
fn a_forked_child_uses_its_parents_file() -> Result<()> {
    let server = Server::start()?;
    let values: ArrayRef = Arc::new(Int64Array::from_iter_values((0..50_000).map(|row: i64| row.pow(4))));
    let table = RecordBatch::try_from_iter([("value", values)])?;
    let write = |url| {
        let mut writer = WriteOptions::new().storage_options(server.options()).create(url, table.schema())?;
        writer.write(&table)?;
        writer.finish()
    };
    write("s3://data/parent.vortex")?;
    let file = OpenOptions::new().storage_options(server.options()).open("s3://data/parent.vortex")?;
    let reads =
        || file.scan().batches().is_ok_and(|mut batches| matches!(batches.next(), Some(Ok(all)) if all == table));
    assert!(reads());

    // SAFETY: the other threads are idle, and the child leaves by `_exit`, or by the alarm if it hangs.
    let status = unsafe {
        let (child, mut status) = (libc::fork(), -1);
        if child == 0 {
            libc::alarm(60);
            libc::_exit(i32::from(!(reads() && write("s3://data/child.vortex").is_ok())));
        }
        libc::waitpid(child, &raw mut status, 0);
        status
    };
    assert_eq!(status, 0);
    assert!(server.file("data/child.vortex").exists() && reads());
    Ok(())
}
