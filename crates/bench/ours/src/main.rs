//! The benchmark cases on Vortical, with default options. Run it without arguments for its usage.

use std::path::Path;

use anyhow::{Context, Result};
use arrow_array::RecordBatch;
use harness::{Engine, Literal, Operator, Request, Term};
use vortical::{Expr, File, TextForm, WriteOptions, col};

struct Ours;

impl Engine for Ours {
    const NAME: &str = "ours";
    type File = File;

    fn write(&self, table: &[RecordBatch], path: &Path, compact: bool) -> Result<()> {
        let mut writer = WriteOptions::new().compact(compact).create(path, table[0].schema())?;
        table.iter().try_for_each(|batch| writer.write(batch))?;
        writer.finish()?;
        Ok(())
    }

    fn open(&self, path: &Path) -> Result<File> {
        Ok(File::open(path)?)
    }

    fn row_count(file: &File) -> u64 {
        file.row_count()
    }

    fn read(&self, file: &File, request: Request, mut consume: impl FnMut(RecordBatch) -> Result<()>) -> Result<()> {
        let scan = file.scan().text(TextForm::View);
        let scan = match request {
            Request::All => scan,
            Request::Plain => scan.text(TextForm::Plain),
            Request::Filter(query) => {
                let filter = query.terms.iter().map(comparison).reduce(Expr::and).context("empty filter")?;
                scan.columns(&query.columns).filter(filter)
            }
            Request::Take(rows) => return consume(scan.take(rows)?),
        };
        scan.batches()?.try_for_each(|batch| consume(batch?))
    }
}

fn comparison(term: &Term) -> Expr {
    const NANOSECONDS_PER_DAY: i128 = 86_400_000_000_000;
    let literal = match &term.literal {
        Literal::Integer(value) => vortical::Literal::from(*value),
        Literal::Float(value) => vortical::Literal::Float(*value),
        Literal::Text(value) => vortical::Literal::Text(value.clone()),
        Literal::Date(days) => vortical::Literal::Timestamp(i128::from(*days) * NANOSECONDS_PER_DAY),
    };
    let column = col(&term.column);
    match term.operator {
        Operator::Equal => column.eq(literal),
        Operator::Less => column.lt(literal),
        Operator::Greater => column.gt(literal),
        Operator::GreaterOrEqual => column.gt_eq(literal),
    }
}

fn main() -> Result<()> {
    harness::run(Ours)
}
