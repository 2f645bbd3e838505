//! The command line of an engine.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};

const USAGE: &str = "\
usage: ENGINE TABLE.arrow FOLDER CASE... [--check] [--file PATH] [--runs N] [--seconds S]

A case is write, open, scan, plain, load, filter or take-N; the prefix compact- picks the compact preset.
Writes go to FOLDER, and reads use what an earlier write left there.

  --check      compare every answer with the table
  --file PATH  read this file instead
  --runs N     repeat a case at most N times (15)
  --seconds S  stop repeating a case after S seconds (0.3)";

pub struct Options {
    pub table: PathBuf,
    pub name: String,
    pub folder: PathBuf,
    pub cases: Vec<String>,
    pub check: bool,
    pub file: Option<PathBuf>,
    pub runs: u64,
    pub budget: Duration,
}

impl Options {
    pub fn parse() -> Result<Self> {
        let mut words = std::env::args().skip(1);
        let table = PathBuf::from(words.next().context(USAGE)?);
        let mut options = Self {
            name: table.file_stem().context(USAGE)?.display().to_string(),
            table,
            folder: words.next().context(USAGE)?.into(),
            cases: Vec::new(),
            check: false,
            file: None,
            runs: 15,
            budget: Duration::from_millis(300),
        };
        while let Some(word) = words.next() {
            let mut value = || words.next().context(USAGE);
            match word.as_str() {
                "--check" => options.check = true,
                "--file" => options.file = Some(value()?.into()),
                "--runs" => options.runs = value()?.parse()?,
                "--seconds" => options.budget = Duration::try_from_secs_f64(value()?.parse()?)?,
                flag if flag.starts_with('-') => bail!(USAGE),
                _ => options.cases.push(word),
            }
        }
        Ok(options)
    }
}
