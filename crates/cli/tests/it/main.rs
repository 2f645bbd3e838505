//! Tests that run the real binary.

mod convert;
mod errors;
mod inspect;
mod process;
mod query;
#[cfg(feature = "sql")]
mod sql;

use std::path::PathBuf;
use std::process::{Command, Output};

use arrow_array::RecordBatch;
use tempfile::TempDir;

const FLIGHTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../testdata/flights.csv");

const PEOPLE: &str = "id,name,born,score,member
1,Zoë,1990-04-01,1.5,true
2,\"Bob, Jr\",1985-12-31,,false
3,,2001-07-15,0.1,
4,李明,,-2e-7,true
";

/// A directory in which commands run.
struct Sandbox(TempDir);

impl Sandbox {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A directory with `people.csv` and `people.vortex`.
    fn with_people() -> Self {
        let sandbox = Self::new();
        sandbox.write("people.csv", PEOPLE);
        sandbox.stdout("import people.csv people.vortex");
        sandbox
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    fn write_vortex(&self, name: &str, batches: &[RecordBatch]) {
        let mut writer = vortical::WriteOptions::new().create(self.path(name), batches[0].schema()).unwrap();
        batches.iter().for_each(|batch| writer.write(batch).unwrap());
        writer.finish().unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    fn names(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// A command whose arguments are split at spaces, except between double quotes.
    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_vortical"));
        for (index, part) in line.split('"').enumerate() {
            command.args(if index % 2 == 1 { vec![part] } else { part.split_whitespace().collect() });
        }
        command.current_dir(self.0.path());
        command
    }

    fn run(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    /// The output of a command that must succeed.
    #[track_caller]
    fn stdout(&self, line: &str) -> String {
        let output = self.run(line);
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Commands with what they print and how they end, for a snapshot.
    fn transcript(&self, lines: &[&str]) -> String {
        let entry = |line: &&str| {
            let Output { status, stdout, stderr } = self.run(line);
            let stderr = String::from_utf8(stderr).unwrap();
            let messages: String =
                stderr.lines().map(|line| format!("! {line}").trim_end().to_owned() + "\n").collect();
            let end = if status.success() { String::new() } else { format!("[{}]\n", status.code().unwrap()) };
            format!("$ vortical {line}\n{}{}{end}", String::from_utf8(stdout).unwrap(), mask(&messages))
        };
        lines.iter().map(entry).collect::<Vec<_>>().join("\n")
    }
}

/// Hides sizes, ratios and times, which change with the compressor and the machine.
fn mask(text: &str) -> String {
    let mut words: Vec<_> = text.split(' ').collect();
    for index in 1..words.len() {
        let unit = words[index].split([',', '\n']).next().unwrap();
        if ["B", "kB", "MB", "s", "ms"].contains(&unit) {
            words[index - 1] = "#";
        } else if unit.starts_with('(') && unit.ends_with("x)") {
            words[index] = "(#x),";
        }
    }
    words.join(" ").replace("# kB", "# B")
}
