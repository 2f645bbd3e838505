//! The benchmark cases on the reference Vortex crate. Build it with `-C target-cpu=native`.

use std::path::Path;
use std::pin::pin;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow_array::RecordBatch;
use arrow_schema::{DataType, FieldRef, Fields, Schema};
use futures::TryStreamExt;
use harness::{Engine, Literal, Operator, Request, Term};
use tokio::runtime::Runtime;
use vortex::VortexSessionDefault;
use vortex::array::IntoArray;
use vortex::array::arrays::ChunkedArray;
use vortex::arrow::ArrowSessionExt;
use vortex::buffer::Buffer;
use vortex::compressor::BtrBlocksCompressorBuilder;
use vortex::expr::{self, Expression};
use vortex::file::{OpenOptionsSessionExt, VortexFile, WriteOptionsSessionExt, WriteStrategyBuilder};
use vortex::io::session::RuntimeSessionExt;
use vortex::scalar::Scalar;
use vortex::scan::strict_sorted_buffer::StrictSortedBuffer;
use vortex::session::VortexSession;

struct Reference {
    runtime: Runtime,
    session: VortexSession,
}

impl Engine for Reference {
    const NAME: &str = "crate";
    type File = VortexFile;

    fn write(&self, table: &[RecordBatch], path: &Path, compact: bool) -> Result<()> {
        let (session, schema) = (&self.session, table[0].schema());
        let chunks = table.iter().map(|batch| session.arrow().from_arrow_record_batch(batch.clone(), &schema));
        let chunks = chunks.collect::<Result<Vec<_>, _>>()?;
        let table = ChunkedArray::try_new(chunks, session.arrow().from_arrow_schema(&schema)?)?.into_array();
        let mut options = session.write_options();
        if compact {
            let compressor = BtrBlocksCompressorBuilder::from_session(session).with_compact();
            let strategy = WriteStrategyBuilder::from_session(session).with_btrblocks_builder(compressor);
            options = options.with_strategy(strategy.build());
        }
        self.runtime.block_on(async {
            options.write(&mut tokio::fs::File::create(path).await?, table.to_array_stream()).await?;
            Ok(())
        })
    }

    fn open(&self, path: &Path) -> Result<VortexFile> {
        Ok(self.runtime.block_on(self.session.open_options().open_path(path))?)
    }

    fn row_count(file: &VortexFile) -> u64 {
        file.row_count()
    }

    fn read(
        &self,
        file: &VortexFile,
        request: Request,
        mut consume: impl FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let scan = file.scan()?;
        let scan = match request {
            Request::All | Request::Plain => scan,
            Request::Filter(query) => {
                let terms = query.terms.iter().map(|term| comparison(file, term)).collect::<Result<Vec<_>>>()?;
                let filter = terms.into_iter().reduce(expr::and).context("empty filter")?;
                let columns: Vec<&str> = query.columns.iter().map(String::as_str).collect();
                scan.with_filter(filter.bind(file.dtype())?.optimize_recursive()?)
                    .with_projection(expr::select(columns, expr::root()).bind(file.dtype())?.optimize_recursive()?)
            }
            Request::Take(rows) => scan.with_row_indices(StrictSortedBuffer::try_new(Buffer::copy_from(rows))?),
        };
        let mut schema = self.session.arrow().to_arrow_schema(&scan.dtype()?)?;
        if matches!(request, Request::Plain) {
            schema = Schema::new(schema.fields().iter().map(with_plain_text).collect::<Fields>());
        }
        self.runtime.block_on(async {
            let mut batches = pin!(scan.into_record_batch_stream(Arc::new(schema))?);
            while let Some(batch) = batches.try_next().await? {
                consume(batch)?;
            }
            Ok(())
        })
    }
}

fn comparison(file: &VortexFile, term: &Term) -> Result<Expression> {
    let dtype = file.dtype().as_struct_fields().field(&term.column).context("no such column")?;
    let literal = match &term.literal {
        Literal::Integer(value) => Scalar::from(*value),
        Literal::Float(value) => Scalar::from(*value),
        Literal::Text(value) => Scalar::from(value.as_str()),
        Literal::Date(days) => Scalar::from(*days),
    };
    let compare = match term.operator {
        Operator::Equal => expr::eq,
        Operator::Less => expr::lt,
        Operator::Greater => expr::gt,
        Operator::GreaterOrEqual => expr::gt_eq,
    };
    Ok(compare(expr::col(term.column.as_str()), expr::lit(literal.cast(&dtype)?)))
}

fn with_plain_text(field: &FieldRef) -> FieldRef {
    let plain = match field.data_type() {
        DataType::Utf8View => DataType::Utf8,
        DataType::List(item) => DataType::List(with_plain_text(item)),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(with_plain_text).collect()),
        other => other.clone(),
    };
    Arc::new(field.as_ref().clone().with_data_type(plain))
}

fn main() -> Result<()> {
    let runtime = Runtime::new()?;
    let handle = runtime.handle().clone();
    let _context = handle.enter();
    harness::run(Reference { session: VortexSession::default().with_tokio(), runtime })
}
