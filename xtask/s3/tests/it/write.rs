use std::fs;

use vortical::file::Sink;
use vortical::io::remote::{ObjectSink, Remote};
use vortical_test_s3::{Fault, Request, Server};

use crate::URL;

/// More than one part.
const LARGE: usize = 17 << 20;

/// A sink for a path that holds `old`. Payloads go unsigned, since hashing them is slow in a test build.
fn sink(server: &Server) -> ObjectSink {
    fs::write(server.file("data/candles.vortex"), "old").unwrap();
    let options = [server.options(), vec![("unsigned_payload".into(), "true".into())]].concat();
    Remote::parse(URL, &options).unwrap().create().unwrap()
}

fn is_abort(request: &Request) -> bool {
    request.method == "DELETE" && request.target.contains("uploadId")
}

fn assert_aborted(server: &Server) {
    assert!(server.requests().last().is_some_and(is_abort));
    assert_eq!(fs::read(server.file("data/candles.vortex")).unwrap(), b"old");
}

#[test]
fn a_large_object_goes_in_parts_and_appears_at_the_end() {
    let server = Server::start().unwrap();
    let bytes = (0..=250).collect::<Vec<u8>>().repeat(LARGE / 251);
    let mut sink = sink(&server);
    bytes.chunks(1_000_003).try_for_each(|piece| sink.write(piece)).unwrap();
    assert_eq!(fs::read(server.file("data/candles.vortex")).unwrap(), b"old");
    sink.commit().unwrap();
    assert!(sink.commit().is_err());
    drop(sink);

    assert!(fs::read(server.file("data/candles.vortex")).unwrap() == bytes);
    let requests = server.requests();
    assert_eq!(requests.iter().filter(|request| request.target.contains("partNumber")).count(), 2);
    assert!(!requests.iter().any(is_abort));
}

#[test]
fn an_unfinished_upload_is_aborted() {
    let server = Server::start().unwrap();
    sink(&server).write(b"small").unwrap();
    assert!(server.requests().is_empty());

    server.set_faults(|request| request.target.contains("partNumber").then_some(Fault::Status(400)));
    sink(&server).write(&vec![1; LARGE]).unwrap();
    assert_aborted(&server);
}

#[test]
fn a_failed_part_or_completion_fails_the_write() {
    let failures: [fn(&Request) -> bool; 2] = [
        |request| request.target.contains("partNumber=2"),
        |request| request.method == "POST" && request.target.contains("uploadId"),
    ];
    for fails in failures {
        let server = Server::start().unwrap();
        server.set_faults(move |request| fails(request).then_some(Fault::Status(400)));
        let mut sink = sink(&server);
        sink.write(&vec![1; LARGE]).unwrap();
        assert_eq!(sink.commit().unwrap_err().file(), Some(URL));
        drop(sink);
        assert_aborted(&server);
    }
}
