//! `inspect`, as text, JSON and HTML.

use std::process::Command;
use std::sync::Arc;

use arrow_array::*;
use serde_json::Value;

use crate::Sandbox;

const HOSTILE: &str = "<script>document.title='x'</script><img src=\"x\">";

/// A file with several zones and chunks, and markup in a name and in values.
fn sandbox() -> Sandbox {
    let rows = 0..150_000;
    let prices = rows.clone().map(|row| (100_000 + row * 7919 % 1000) as f64 / 100.0);
    let columns: [(&str, ArrayRef); 4] = [
        ("time", Arc::new(Int64Array::from_iter_values(rows.clone().map(|row| 1000 * row)))),
        ("price", Arc::new(Float64Array::from_iter_values(prices))),
        ("zero", Arc::new(Int64Array::from_iter_values(rows.clone().map(|_| 0)))),
        (HOSTILE, Arc::new(StringArray::from_iter_values(rows.map(|row| ["</td><b>", "<i>"][row as usize % 2])))),
    ];
    let sandbox = Sandbox::new();
    sandbox.write_vortex("t.vortex", &[RecordBatch::try_from_iter(columns).unwrap()]);
    sandbox
}

#[test]
fn the_summary_accounts_for_the_file() {
    let sandbox = sandbox();
    let text = sandbox.stdout("inspect t.vortex");
    let line = |start: &str| text.lines().find(|line| line.starts_with(start)).unwrap();
    assert!(
        text.starts_with("t.vortex: 150,000 rows, 4 columns, ") && line("layout: ").starts_with("layout: struct > ")
    );
    assert!(line("time").contains("sequence") && line("zero").contains("constant"), "{text}");

    let report: Value = serde_json::from_str(&sandbox.stdout("inspect t.vortex --json")).unwrap();
    let columns = report["columns"].as_array().unwrap().iter().map(|column| &column["bytes"]);
    let explained: u64 = columns.chain([&report["footer_bytes"]]).map(|bytes| bytes.as_u64().unwrap()).sum();
    let size = sandbox.read("t.vortex").len() as u64;
    assert_eq!(report["bytes"], size);
    assert!(explained <= size && size - explained < 1000, "{explained} of {size} bytes; the rest should be padding");
}

#[test]
fn chunks_tile_the_column_and_state_their_range() {
    let sandbox = sandbox();
    let report: Value = serde_json::from_str(&sandbox.stdout("inspect t.vortex --json --column time")).unwrap();
    let mut next = 0;
    for chunk in report["columns"][0]["chunks"].as_array().unwrap().iter().filter(|chunk| chunk["part"] == "") {
        assert_eq!((&chunk["first_row"], &chunk["min"]), (&next.into(), &(1000 * next).to_string().into()));
        next += chunk["rows"].as_u64().unwrap();
        assert_eq!(chunk["max"], (1000 * (next - 1)).to_string());
    }
    assert_eq!(next, 150_000);
    assert!(sandbox.stdout("inspect t.vortex --column time").contains("149999000"));
}

#[test]
fn files_of_other_writers() {
    let corpus = concat!(env!("CARGO_MANIFEST_DIR"), "/../../testdata/corpus");
    let sandbox = Sandbox::new();
    let files = sandbox.stdout(&format!(r#"inspect --html "{corpus}/*/*.vortex""#)).matches("<h1>").count();
    assert!(files > 10, "{files}");
    // The format is frozen in this file, so its description is too.
    let penguins = glob::glob(&format!("{corpus}/*/real_penguins.vortex")).unwrap().next().unwrap().unwrap();
    sandbox.write("penguins.vortex", std::fs::read(penguins).unwrap());
    insta::assert_snapshot!(
        sandbox.transcript(&["inspect penguins.vortex", "inspect penguins.vortex --column species"])
    );
}

#[test]
fn the_page_loads_in_chromium_with_its_text_as_text() {
    let sandbox = sandbox();
    let page = sandbox.stdout("inspect --html t.vortex");
    assert!(["<script", "<img", "<link", "url(", "://"].iter().all(|active| !page.contains(active)));
    sandbox.write("report.html", page);

    let mut chromium = Command::new("chromium");
    chromium.args(["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--dump-dom"]);
    chromium.arg("--host-resolver-rules=MAP * ~NOTFOUND");
    chromium.arg(format!("--user-data-dir={}", sandbox.path("profile").display())).arg(sandbox.path("report.html"));
    let Ok(output) = chromium.output() else {
        assert!(std::env::var_os("CI").is_none(), "CI must have chromium");
        return eprintln!("chromium is not installed, so the page was not loaded");
    };
    let dom = String::from_utf8(output.stdout).unwrap();
    assert!(dom.contains("<title>t.vortex</title>"), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(
        dom.contains(&HOSTILE.replace('<', "&lt;").replace('>', "&gt;")) && dom.contains("<td>&lt;/td&gt;&lt;b&gt;")
    );
    assert_eq!(dom.matches("<details").count(), 4);
    assert!(dom.contains("<svg class=\"zones\""));
}
