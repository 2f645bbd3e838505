//! Each failure names its cause, ends with a non-zero status, and leaves no output.

use insta::assert_snapshot;

use crate::Sandbox;

#[test]
fn files_that_are_not_vortex() {
    let sandbox = Sandbox::with_people();
    let whole = sandbox.read("people.vortex");
    sandbox.write("half.vortex", &whole[..whole.len() / 2]);
    sandbox.write("empty.vortex", "");
    sandbox.stdout("export people.vortex people.parquet");
    sandbox.stdout("export people.vortex people.arrow");
    assert_snapshot!(sandbox.transcript(&[
        "count missing.vortex",
        "select empty.vortex",
        "inspect half.vortex",
        "schema people.csv",
        "stats people.parquet",
        "verify people.arrow",
    ]));
}

#[test]
fn bad_queries() {
    assert_snapshot!(Sandbox::with_people().transcript(&[
        "select people.vortex nmae",
        r#"count people.vortex --where "scroe > 1""#,
        r#"count people.vortex --where "id = two""#,
        "select people.vortex --rows 1,4",
        "select people.vortex --rows 3..1",
        "inspect people.vortex --column bron",
        "export people.vortex out.xlsx",
        "export people.vortex out.csv --columns nmae",
        "export people.vortex missing/out.csv",
    ]));
}

#[test]
fn failed_imports_leave_the_old_file_and_nothing_else() {
    let sandbox = Sandbox::with_people();
    sandbox.write("ragged.csv", format!("a,b\n{}3\n", "1,2\n".repeat(70_000)));
    sandbox.write("latin.csv", b"a\ncaf\xe9\n");
    sandbox.write("empty.csv", "");
    sandbox.write("book.xlsx", b"PK\x03\x04....");
    sandbox.write("cut.csv.gz", b"\x1f\x8b\x08\0\0\0\0\0\0\x03\x4b");
    sandbox.write("cut.parquet", b"PAR1\x15\x04\x15\x10\x15\x14\x4c\x15\x02");
    sandbox.write("syntax.jsonl", "{\"a\": 1}\n{\"a\": 2,}\n");
    sandbox.write("mixed.jsonl", "{\"a\": 1}\n{\"a\": [2]}\n");
    sandbox.write("cut.json", "[{\"a\": 1},\n");
    let before = (sandbox.names(), sandbox.read("people.vortex"));
    assert_snapshot!(sandbox.transcript(&[
        "import ragged.csv people.vortex",
        "import ragged.csv new.vortex",
        "import missing.csv people.vortex",
        "import *.tsv people.vortex",
        "import latin.csv people.vortex",
        "import empty.csv people.vortex",
        "import book.xlsx people.vortex",
        "import cut.csv.gz people.vortex",
        "import cut.parquet people.vortex",
        "import syntax.jsonl people.vortex",
        "import mixed.jsonl people.vortex",
        "import cut.json people.vortex",
        "import people.csv mixed.jsonl people.vortex",
        "import mixed.jsonl people.vortex --no-header",
        "import ragged.csv people.csv",
        "import people.csv people.vortex --type name=int32",
        "import people.csv people.vortex --type nmae=text",
        "import people.csv missing/out.vortex",
    ]));
    assert!(!sandbox.run("import people.csv people.vortex --candidates id=magic").status.success());
    assert!((sandbox.names(), sandbox.read("people.vortex")) == before);
}

#[test]
fn damage_fails_verify_and_export() {
    let sandbox = Sandbox::with_people();
    let report: serde_json::Value = serde_json::from_str(&sandbox.stdout("inspect people.vortex --json")).unwrap();
    let mut bytes = sandbox.read("people.vortex");
    bytes[report["columns"][3]["chunks"][0]["offset"].as_u64().unwrap() as usize] ^= 1;
    sandbox.write("bad.vortex", bytes);
    sandbox.write("empty.vortex", "");
    for command in
        ["verify bad.vortex", "verify empty.vortex bad.vortex people.vortex", "verify .", "export bad.vortex out.csv"]
    {
        let output = sandbox.run(command);
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(1), "{command}");
        assert!(stderr.contains("bad.vortex: column \"score\"") && stderr.contains("checksum"), "{command}: {stderr}");
    }
    assert!(!sandbox.path("out.csv").exists());
}

#[test]
fn a_damaged_arrow_file_is_an_error_and_no_panic() {
    let sandbox = Sandbox::with_people();
    sandbox.stdout("export people.vortex people.arrow");
    let whole = sandbox.read("people.arrow");
    // Flipping the second byte of an aligned word makes offsets and lengths point past the end.
    let fails = |position: &usize| {
        let mut bytes = whole.clone();
        bytes[*position] ^= 0x40;
        sandbox.write("bad.arrow", bytes);
        let output = sandbox.run("import bad.arrow out.vortex");
        assert!(matches!(output.status.code(), Some(0 | 1)), "byte {position}: {output:?}");
        !output.status.success()
    };
    assert!((9..whole.len()).step_by(24).filter(fails).count() > 5);
}

#[cfg(not(feature = "sql"))]
#[test]
fn sql_says_how_to_get_it() {
    let output = Sandbox::new().run(r#"sql "SELECT 1""#);
    assert!(!output.status.success() && String::from_utf8(output.stderr).unwrap().contains("--features sql"));
}
