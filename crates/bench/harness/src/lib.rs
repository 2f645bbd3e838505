//! Times the benchmark cases on one table, the same way for every [`Engine`].

mod check;
mod options;
mod query;

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use arrow_array::RecordBatch;
use arrow_ipc::reader::FileReader;

use crate::check::Expected;
use crate::options::Options;
pub use crate::query::{Literal, Operator, Query, Term};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// What to read from a file. Text comes as views, except in `Plain`.
#[derive(Clone, Copy)]
pub enum Request<'a> {
    /// Every row and column.
    All,
    /// Every row and column, with text as plain strings.
    Plain,
    /// Some columns of the rows that pass a filter.
    Filter(&'a Query),
    /// Every column of these ascending, distinct rows.
    Take(&'a [u64]),
}

/// An implementation of the format.
pub trait Engine {
    /// Tells its files from those of other engines.
    const NAME: &str;
    /// An open file.
    type File;

    /// Writes a table with the default or the compact preset.
    fn write(&self, table: &[RecordBatch], path: &Path, compact: bool) -> Result<()>;
    /// Opens a file by path.
    fn open(&self, path: &Path) -> Result<Self::File>;
    /// The rows in a file.
    fn row_count(file: &Self::File) -> u64;
    /// Hands every batch of the answer to `consume`, in file order.
    fn read(&self, file: &Self::File, request: Request, consume: impl FnMut(RecordBatch) -> Result<()>) -> Result<()>;
}

/// Runs the cases named on the command line. Each prints its name, best time in ms, and bytes written or rows read.
pub fn run(engine: impl Engine) -> Result<()> {
    let options = Options::parse()?;
    let needs_table = options.check || options.cases.iter().any(|case| case.ends_with("write"));
    let table = if needs_table { load(&options.table)? } else { Vec::new() };
    fs::create_dir_all(&options.folder)?;
    let bench = Bench { engine, options, table };
    bench.options.cases.iter().try_for_each(|case| bench.run(case).with_context(|| format!("case {case}")))
}

fn load(path: &Path) -> Result<Vec<RecordBatch>> {
    let file = fs::File::open(path).with_context(|| path.display().to_string())?;
    Ok(FileReader::try_new(file, None)?.collect::<Result<_, _>>()?)
}

struct Bench<E> {
    engine: E,
    options: Options,
    table: Vec<RecordBatch>,
}

impl<E: Engine> Bench<E> {
    fn run(&self, case: &str) -> Result<()> {
        let work = case.strip_prefix("compact-").unwrap_or(case);
        let compact = work != case;
        let own = format!("{}.{}{}.vortex", self.options.name, E::NAME, if compact { ".compact" } else { "" });
        let own = self.options.folder.join(own);
        let path = self.options.file.as_ref().unwrap_or(&own);
        match (work, work.strip_prefix("take-")) {
            ("write", _) => self.time(case, |_| {
                // Freeing the pages of the previous file is no part of writing.
                if own.exists() {
                    fs::remove_file(&own)?;
                }
                timed(|| {
                    self.engine.write(&self.table, &own, compact)?;
                    Ok(fs::metadata(&own)?.len())
                })
            }),
            ("open", _) => self.time(case, |_| timed(|| Ok(E::row_count(&self.engine.open(path)?)))),
            ("scan", _) => self.scan(case, path, Request::All),
            ("plain", _) => self.scan(case, path, Request::Plain),
            ("load", _) => self.time(case, |_| {
                let mut kept = Vec::new();
                timed(|| self.count(&self.engine.open(path)?, Request::All, |batch| kept.push(batch)))
            }),
            ("filter", _) => Query::for_table(&self.options.name)?
                .iter()
                .try_for_each(|query| self.scan(&format!("{case}: {}", query.name), path, Request::Filter(query))),
            (_, Some(count)) => self.take(case, path, count.parse()?),
            _ => bail!("unknown case"),
        }
    }

    fn scan(&self, case: &str, path: &Path, request: Request) -> Result<()> {
        self.check(&self.engine.open(path)?, request)?;
        self.time(case, |_| timed(|| self.count(&self.engine.open(path)?, request, drop)))
    }

    fn take(&self, case: &str, path: &Path, count: u64) -> Result<()> {
        let file = self.engine.open(path)?;
        let rows = |seed| random_rows(seed, count, E::row_count(&file));
        self.time(case, |run| {
            let rows = rows(run);
            timed(|| self.count(&file, Request::Take(&rows), drop))
        })?;
        self.check(&file, Request::Take(&rows(0)))
    }

    fn count(&self, file: &E::File, request: Request, mut consume: impl FnMut(RecordBatch)) -> Result<u64> {
        let mut rows = 0;
        self.engine.read(file, request, |batch| {
            rows += batch.num_rows() as u64;
            consume(batch);
            Ok(())
        })?;
        Ok(rows)
    }

    fn check(&self, file: &E::File, request: Request) -> Result<()> {
        if !self.options.check {
            return Ok(());
        }
        let mut expected = Expected::new(&self.table, request)?;
        self.engine.read(file, request, |batch| expected.next_is(&batch))?;
        expected.finish()
    }

    /// Repeats a job at least twice, until it has used its runs or its time.
    fn time(&self, case: &str, job: impl Fn(u64) -> Result<(Duration, u64)>) -> Result<()> {
        let start = Instant::now();
        let (mut best, answer) = job(0)?;
        for run in 1..self.options.runs {
            best = best.min(job(run)?.0);
            if start.elapsed() > self.options.budget {
                break;
            }
        }
        println!("{case:<28}\t{:>10.4}\t{answer}", best.as_secs_f64() * 1e3);
        Ok(())
    }
}

fn timed(job: impl FnOnce() -> Result<u64>) -> Result<(Duration, u64)> {
    let start = Instant::now();
    let answer = job()?;
    Ok((start.elapsed(), answer))
}

/// `count` draws of SplitMix64, sorted and without repeats. The Python engines draw the same rows.
fn random_rows(seed: u64, count: u64, total: u64) -> Vec<u64> {
    let draw = |index: u64| {
        let x = ((seed << 32) + index + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let x = (x ^ (x >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let x = (x ^ (x >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        (x ^ (x >> 31)) % total
    };
    let mut rows: Vec<u64> = (0..count).map(draw).collect();
    rows.sort_unstable();
    rows.dedup();
    rows
}
