use std::time::Duration;
use std::{fs, io};

use vortical::{ErrorKind, File, OpenOptions, col};
use vortical_test_s3::{Fault, Server};

use crate::{URL, candles, collect, reading, serve, write};

#[test]
fn opening_takes_one_request_if_the_footer_fits() {
    for minutes in [1, 10_000] {
        let table = candles(minutes, 1);
        let (server, _) = serve(&table);
        let file = reading(&server).open(URL).unwrap();
        assert_eq!((server.requests().len(), file.name()), (1, URL));
        assert_eq!(collect(file.scan()).unwrap(), table);
        assert_eq!(server.requests().is_empty(), minutes == 1, "only a small file is all in the tail");

        assert_eq!(reading(&server).initial_read_size(16).open(URL).unwrap().schema(), table.schema());
        assert!(server.requests().len() > 1);
    }
}

#[test]
fn a_narrow_query_reads_little_and_a_full_scan_overlaps_its_reads() {
    let (minutes, latency) = (200_000, Duration::from_millis(200));
    let table = candles(minutes, 2);
    let (server, _) = serve(&table);
    let file = reading(&server).open(URL).unwrap();
    let hour = col("symbol").eq("C").and(col("minute").between(150_000, 150_059));
    let found = collect(file.scan().columns(["minute", "close"]).filter(hour)).unwrap();
    assert_eq!(found, table.slice(2 * minutes as usize + 150_000, 60).project(&[1, 2]).unwrap());
    let requests = server.requests();
    assert!(requests.len() <= 8, "{requests:?}");
    assert!(requests.iter().map(|request| request.bytes).sum::<u64>() < file.size() / 10, "{requests:?}");

    server.set_faults(move |_| Some(Fault::Delay(latency)));
    assert_eq!(collect(file.scan()).unwrap(), table);
    // A request that arrives before the previous one can have been answered was in flight with it.
    let mut arrivals: Vec<_> = server.requests().iter().map(|request| request.arrival).collect();
    arrivals.sort();
    assert!(arrivals.len() == 1 || arrivals.windows(2).any(|pair| pair[1] - pair[0] < latency));
}

#[test]
fn passing_faults_are_retried() {
    let table = candles(10_000, 3);
    let (server, _) = serve(&table);
    let impatient = reading(&server).storage_options([("timeout", "2s")]);
    for fault in [Fault::Status(500), Fault::Status(503), Fault::Cut, Fault::Delay(Duration::from_secs(60))] {
        let file = impatient.open(URL).unwrap();
        let mut once = Some(fault);
        server.set_faults(move |_| once.take());
        assert_eq!(collect(file.scan()).unwrap(), table, "{fault:?}");
    }
}

#[test]
fn lasting_faults_are_errors() {
    let (server, file) = serve(&candles(10_000, 4));
    for (fault, cause) in [(Fault::Short, "bytes"), (Fault::Status(403), "403"), (Fault::Status(200), "non-partial")] {
        server.set_faults(move |_| Some(fault));
        let error = collect(file.scan()).unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::Io(_)) && error.file() == Some(URL), "{error:?}");
        assert!(error.message().contains(cause), "{error}");
        assert!(reading(&server).open(URL).is_err(), "{fault:?}");
    }
}

#[test]
fn a_replaced_object_is_an_error() {
    let (server, file) = serve(&candles(10_000, 5));
    let listed = reading(&server).open_dataset(&["s3://data"]).unwrap();
    write(&server, URL, &candles(11_000, 6)).unwrap();
    for scan in [file.scan(), listed.scan()] {
        let error = collect(scan).unwrap_err();
        assert!(error.to_string().contains("replaced"), "{error}");
    }

    let file = reading(&server).open(URL).unwrap();
    let mut same_size = vortical::io::remote::Remote::parse(URL, &server.options()).unwrap().create().unwrap();
    vortical::file::Sink::write(&mut same_size, &vec![0; file.size() as usize]).unwrap();
    vortical::file::Sink::commit(&mut same_size).unwrap();
    assert!(collect(file.scan()).unwrap_err().to_string().contains("replaced"));
}

#[test]
fn errors_tell_the_cases_apart() {
    let server = Server::start().unwrap();
    fs::write(server.file("data/empty"), "").unwrap();
    fs::write(server.file("data/text"), "a,b\n1,2\n").unwrap();
    let missing = reading(&server).open(URL).unwrap_err();
    assert_eq!((missing.kind(), missing.file()), (ErrorKind::Io(io::ErrorKind::NotFound), Some(URL)));
    assert!(reading(&server).open("s3://data/empty").unwrap_err().message().contains("empty"));
    assert!(reading(&server).open("s3://data/text").unwrap_err().message().contains("CSV"));

    let denied = reading(&server).storage_options([("secret_access_key", "wrong")]).open(URL).unwrap_err();
    assert_eq!(denied.kind(), ErrorKind::Io(io::ErrorKind::PermissionDenied));
    let misspelt = reading(&server).storage_options([("regoin", "x")]).open(URL).unwrap_err();
    assert!(misspelt.message().contains("regoin"), "{misspelt}");
    assert!(File::open("ftp://localhost/a.vortex").unwrap_err().message().contains("unknown scheme"));
}

#[test]
fn web_urls_are_read_as_they_are_and_their_secrets_stay_out_of_errors() {
    let (server, table) = (Server::start().unwrap(), candles(10_000, 7));
    write(&server, "s3://public/a b.vortex", &table).unwrap();
    let url = format!("{}/public/a%20b.vortex?token=hush", server.endpoint());
    server.requests();
    assert_eq!(collect(OpenOptions::new().open_dataset(&[&url]).unwrap().scan()).unwrap(), table);
    assert!(server.requests().iter().all(|request| request.target == "/public/a%20b.vortex?token=hush"));

    let refused = vortical::WriteOptions::new().create(&url, table.schema()).map(drop).unwrap_err();
    server.set_faults(|_| Some(Fault::Status(400)));
    for error in [refused, File::open(&url).unwrap_err()] {
        assert!(error.to_string().contains("a%20b.vortex") && !error.to_string().contains("hush"), "{error}");
    }
}

#[test]
fn google_and_azure_urls_reach_their_endpoints() {
    let (server, table) = (Server::start().unwrap(), candles(10_000, 8));
    write(&server, "s3://public/a.vortex", &table).unwrap();
    let anonymous = || OpenOptions::new().storage_options([("skip_signature", "true"), ("allow_http", "true")]);

    let account = format!(
        r#"{{"gcs_base_url": "{}", "disable_oauth": true, "client_email": "", "private_key": "", "private_key_id": ""}}"#,
        server.endpoint()
    );
    let google = anonymous().storage_options([("service_account_key", account)]);
    assert_eq!(collect(google.open("gs://public/a.vortex").unwrap().scan()).unwrap(), table);

    let account = [("endpoint", server.endpoint()), ("account_name", "test"), ("account_key", "dGVzdA==")];
    let azure = anonymous().storage_options(account);
    assert_eq!(collect(azure.open("az://public/a.vortex").unwrap().scan()).unwrap(), table);
}
