//! How the program behaves as a process: help, pipes, signals and terminals.

use std::io::Read;
use std::process::Stdio;

use crate::{FLIGHTS, Sandbox};

#[test]
fn every_command_has_examples_and_completions() {
    let sandbox = Sandbox::new();
    let completions = sandbox.stdout("completions bash");
    for command in ["import", "export", "select", "count", "schema", "stats", "inspect", "verify", "sql"] {
        let help = sandbox.stdout(&format!("{command} --help"));
        assert!(["Examples:", "--timing", "--threads"].iter().all(|part| help.contains(part)), "{help}");
        assert!(completions.contains(&format!("vortical,{command})")));
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let sandbox = Sandbox::new();
    sandbox.stdout(&format!(r#"import "{FLIGHTS}" f.vortex"#));
    let mut child =
        sandbox.command("select f.vortex -f jsonl").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[cfg(target_os = "linux")]
#[test]
fn an_interrupted_import_leaves_the_old_file() {
    let sandbox = Sandbox::with_people();
    // Repeated zstd frames stand for more rows than could be read before the signal arrives.
    sandbox.write("long.csv.zst", zstd::encode_all("a,b\n".repeat(1 << 16).as_bytes(), 1).unwrap().repeat(100_000));
    let before = (sandbox.names(), sandbox.read("people.vortex"));
    let mut child = sandbox.command("import long.csv.zst people.vortex").stderr(Stdio::null()).spawn().unwrap();
    // The workers start only once the handler is in place.
    while std::fs::read_dir(format!("/proc/{}/task", child.id())).unwrap().count() < 2 {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    let kill = std::process::Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status();
    assert!(kill.unwrap().success());
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert!((sandbox.names(), sandbox.read("people.vortex")) == before);
}

#[cfg(target_os = "linux")]
#[test]
fn a_terminal_gets_a_table_and_no_control_characters() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "n,text\n10,a\u{1b}[31m\n");
    sandbox.stdout("import t.csv t.vortex");
    // `script`, from util-linux, runs a command on a pseudo-terminal.
    let on_terminal = |options: &str| {
        let line = format!("'{}' select t.vortex {options}", env!("CARGO_BIN_EXE_vortical"));
        let mut script = std::process::Command::new("script");
        let output = script.args(["-qec", &line, "/dev/null"]).current_dir(sandbox.path("")).output().unwrap();
        String::from_utf8(output.stdout).unwrap().replace('\r', "")
    };
    assert_eq!(on_terminal(""), " n  text\n10  a\\u{1b}[31m\n");
    assert_eq!(on_terminal("--format csv"), "n,text\n10,\"a\\u{1b}[31m\"\n");
}
