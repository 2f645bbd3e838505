//! However a write fails, the old file is untouched and nothing is left behind.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use arrow_array::types::Int8Type;
use arrow_array::{ArrayRef, DictionaryArray, Int64Array, RecordBatch, StringArray};
use tempfile::TempDir;
use vortical::array::{ColumnCompressor, Compressed, Compressor};
use vortical::dtype::DType;
use vortical::{ErrorKind, File, Result, WriteOptions};

use crate::exact::{assert_holds, table};

const OLD: &[u8] = b"the only copy";

fn folder_with_old_file() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("table.vortex");
    fs::write(&path, OLD).unwrap();
    (folder, path)
}

#[track_caller]
fn assert_untouched(path: &Path) {
    assert_eq!(fs::read(path).unwrap(), OLD);
    assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
}

/// Enough rows that a writer has sent bytes to its sink by the time it has taken them all.
fn large() -> RecordBatch {
    table([Arc::new(Int64Array::from_iter_values(0..1_700_000)) as _])
}

fn uncompressed() -> WriteOptions {
    WriteOptions::new().cascade_depth(0)
}

fn write_to(path: &Path, options: &WriteOptions, table: &RecordBatch) -> Result<()> {
    let mut writer = options.create(path, table.schema())?;
    writer.write(table)?;
    writer.finish().map(drop)
}

#[test]
fn a_writer_dropped_midway_as_after_a_source_error_leaves_nothing() {
    let ((_folder, path), table) = (folder_with_old_file(), large());
    let mut writer = uncompressed().create(&path, table.schema()).unwrap();
    writer.write(&table).unwrap();
    assert!(writer.bytes_written() > 1 << 20);
    assert_eq!(fs::read(&path).unwrap(), OLD);
    drop(writer);
    assert_untouched(&path);
}

#[derive(Clone, Copy)]
struct Failing {
    panics: bool,
}

impl Compressor for Failing {
    fn column(&self, _: &str, _: &DType, _: bool) -> Result<Box<dyn ColumnCompressor>> {
        Ok(Box::new(*self))
    }
}

impl ColumnCompressor for Failing {
    fn compress(&mut self, _: &[ArrayRef]) -> Result<Vec<Compressed>> {
        assert!(!self.panics, "out of luck");
        Err(io::Error::other("out of luck").into())
    }
}

#[test]
fn a_worker_that_fails_or_panics_fails_the_write() {
    let ((_folder, path), large) = (folder_with_old_file(), large());
    for (panics, rows) in [(false, 3), (true, 3), (false, large.num_rows()), (true, large.num_rows())] {
        let options = WriteOptions::new().compressor(Failing { panics });
        let error = write_to(&path, &options, &large.slice(0, rows)).unwrap_err();
        assert!(error.message().ends_with("out of luck"), "{error}");
        assert_eq!((error.file(), error.column()), (path.to_str(), Some("c0")));
        assert_untouched(&path);
    }
}

#[test]
fn a_writer_that_has_failed_cannot_be_finished() {
    let ((_folder, path), table) = (folder_with_old_file(), large());
    let mut writer = WriteOptions::new().create(&path, table.schema()).unwrap();
    let text = crate::exact::table([Arc::new(StringArray::from(vec!["a"])) as _]);
    let error = writer.write(&text).unwrap_err();
    assert_eq!((error.column(), error.message()), (Some("c0"), r#"a batch has "c0" of type Utf8 in place of Int64"#));
    assert!(writer.write(&table).is_err() && writer.finish().is_err());
    assert_untouched(&path);
}

#[test]
fn a_null_that_the_schema_rules_out_is_an_error_and_not_a_value() {
    let (_folder, path) = folder_with_old_file();
    let values = Arc::new(StringArray::from(vec![Some("a"), None]));
    let column = Arc::new(DictionaryArray::<Int8Type>::new(vec![0, 1].into(), values));
    let table = RecordBatch::try_from_iter_with_nullable([("kind", column as _, false)]).unwrap();
    assert_eq!(write_to(&path, &WriteOptions::new(), &table).unwrap_err().column(), Some("kind"));
    assert_untouched(&path);
}

#[test]
fn a_sink_that_fills_up_fails_the_write_at_any_point() {
    let table = large().slice(0, 100_000);
    let size = crate::exact::write(&uncompressed(), std::slice::from_ref(&table)).len();
    for room in [0, size / 2, size - 1] {
        let mut disk = vec![0; room];
        let mut writer = uncompressed().to_sink(&mut disk[..], table.schema()).unwrap();
        let error = writer.write(&table).and_then(|()| writer.finish()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Io(io::ErrorKind::WriteZero));
    }
}

#[test]
fn a_path_that_cannot_be_a_file_is_refused_at_once() {
    let (folder, path) = folder_with_old_file();
    for bad in
        [folder.path().into(), folder.path().join("missing/a.vortex"), folder.path().join("new/"), path.join("a")]
    {
        let error = WriteOptions::new().create(&bad, large().schema()).err().unwrap();
        assert_eq!(error.file(), bad.to_str());
        assert_untouched(&path);
    }
}

#[cfg(unix)]
#[test]
fn replacing_follows_links_and_keeps_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let ((folder, path), table) = (folder_with_old_file(), large().slice(0, 10));
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o7777;
    let (usual, [link, dangling, absent]) =
        (mode(&path), ["link", "dangling", "absent"].map(|name| folder.path().join(name)));
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("table.vortex", &link).unwrap();
    symlink("absent", &dangling).unwrap();
    for (link, target, expected_mode) in [(link, path, 0o640), (dangling, absent, usual)] {
        write_to(&link, &WriteOptions::new(), &table).unwrap();
        assert!(link.is_symlink());
        assert_eq!(mode(&target), expected_mode);
        assert_holds(&File::open(&target).unwrap(), &table);
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 4);
}

/// Each case runs this test again in a child process, which a shell has prepared or which signals itself.
#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_an_interrupt_and_a_kill_leave_nothing() {
    use std::os::unix::process::ExitStatusExt;
    use std::process::{self, Command};
    if let (Ok(path), Ok(signal)) = (std::env::var("VICTIM_PATH"), std::env::var("VICTIM_SIGNAL")) {
        let table = large();
        let mut writer = uncompressed().create(path, table.schema()).unwrap();
        let outcome = writer.write(&table).map_err(|error| error.kind());
        if outcome == Err(ErrorKind::Io(io::ErrorKind::FileTooLarge)) {
            drop(writer);
            process::exit(42);
        }
        Command::new("sh").args(["-c", &format!("kill -{signal} {}", process::id())]).status().unwrap();
        // A process that was started with interrupts ignored cannot be interrupted.
        std::thread::sleep(std::time::Duration::from_secs(1));
        process::abort();
    }
    let (_folder, path) = folder_with_old_file();
    for (setup, signal) in [("trap '' XFSZ; ulimit -f 1000", "0"), ("ulimit -c 0", "INT"), ("", "KILL")] {
        let test = "write_failures::a_full_disk_an_interrupt_and_a_kill_leave_nothing";
        let mut child = Command::new("sh");
        child.args(["-c", &format!("{setup}\nexec \"$0\" --exact {test}")]).arg(std::env::current_exe().unwrap());
        let status = child.env("VICTIM_PATH", &path).env("VICTIM_SIGNAL", signal).output().unwrap().status;
        assert!(if signal == "0" { status.code() == Some(42) } else { status.signal().is_some() }, "{status}");
        assert_untouched(&path);
    }
}
