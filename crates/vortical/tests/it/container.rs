//! Opening: foreign files, the size of the first read, and damage aimed at the checksums themselves.

use std::sync::Arc;

use arrow_array::{Int64Array, RecordBatch};
use vortical::buffer::Buffer;
use vortical::{ErrorKind, File, OpenOptions, WriteOptions};

use crate::exact::{assert_holds, table, write};

fn sample() -> (RecordBatch, Vec<u8>) {
    let table = table([Arc::new(Int64Array::from_iter_values((0..9000).map(|row| row * row))) as _]);
    let bytes = write(&WriteOptions::new(), std::slice::from_ref(&table));
    (table, bytes)
}

fn find(bytes: &[u8], text: &[u8]) -> usize {
    bytes.windows(text.len()).rposition(|window| window == text).unwrap()
}

#[test]
fn each_kind_of_wrong_file_has_its_own_message() {
    let (_, whole) = sample();
    let preallocated = [&whole[..1000], &[0; 1000]].concat();
    let cases: [(&[u8], &str); 10] = [
        (b"", "is empty"),
        (b"PAR1\x15\x04 PAR1", "a Parquet file"),
        (b"ARROW1\0\0 ARROW1", "an Arrow IPC file"),
        (b"\xff\xff\xff\xff\x78\0\0\0", "an Arrow IPC stream"),
        ("city,height\nSão Paulo,760\n".as_bytes(), "text, such as CSV"),
        (b"\x1f\x8b\x08\0", "compressed archive"),
        (b"\0\x01\x02\x03", "this is not a Vortex file"),
        (&whole[..whole.len() - 1], "truncated"),
        (&preallocated, "truncated"),
        (&whole[1000..], "is its start missing"),
    ];
    for (bytes, message) in cases {
        let error = File::from_bytes(bytes.to_vec()).unwrap_err();
        assert!(error.kind() == ErrorKind::Corrupt && error.message().contains(message), "{error}");
    }
}

#[test]
fn a_first_read_of_any_size_opens_the_file() {
    let (table, bytes) = sample();
    for size in [0, 9, 100, 300, 700, bytes.len() - 1, usize::MAX] {
        assert_holds(&OpenOptions::new().initial_read_size(size).open_bytes(bytes.clone()).unwrap(), &table);
    }
}

#[test]
fn losing_the_key_or_the_sums_does_not_turn_verification_off() {
    let (table, bytes) = sample();
    assert!(File::from_bytes(bytes.clone()).unwrap().footer().has_checksums());
    let (key, mark) = (find(&bytes, b"vortical.sums"), find(&bytes, b"VRTCSUM1"));
    for damaged in [key..key + 13, mark..mark + 8, mark - 16..mark + 8] {
        let mut bytes = bytes.clone();
        bytes[damaged].fill(b'x');
        assert!(File::from_bytes(bytes).unwrap_err().message().contains("checksums"));
    }
    let without = File::from_bytes(write(&WriteOptions::new().checksums(false), std::slice::from_ref(&table))).unwrap();
    assert!(!without.footer().has_checksums());
    assert_holds(&without, &table);
}

#[test]
fn a_lazy_segment_verifies_just_the_pages_that_are_used() {
    let mut bytes = write(&WriteOptions::new().cascade_depth(0), &[sample().0]);
    bytes[40_000] ^= 1;
    let (file, source) = (File::from_bytes(bytes.clone()).unwrap(), Arc::new(Buffer::from(bytes)));
    let values = file.footer().lazy_segment(0, source).unwrap().buffers.remove(0);
    assert_eq!(*values.typed::<i64>(8999..9000).unwrap(), [8999 * 8999]);
    assert_eq!(values.get(39_000..39_001).unwrap_err().message(), "checksum mismatch in page 9 of segment 0");
}

#[test]
fn a_segment_from_another_version_of_the_file_is_caught() {
    let options = WriteOptions::new().cascade_depth(0);
    let [old, new] = [1, 2].map(|value| write(&options, &[table([Arc::new(Int64Array::from(vec![value; 9])) as _])]));
    let end = File::from_bytes(new.clone()).unwrap().footer().segment_range(0).unwrap().end as usize;
    let mixed = File::from_bytes([&old[..end], &new[end..]].concat()).unwrap();
    assert!(mixed.scan().take(&[0]).unwrap_err().message().contains("checksum mismatch"));
}
