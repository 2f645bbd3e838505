//! `vortical schema`

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, RecordBatch, StringArray};
use arrow_schema::Schema;
use vortical_error::Result;

use crate::output::PrintArgs;
use crate::query::Files;

/// List the columns and their Arrow types
#[derive(clap::Args)]
#[command(after_help = "Examples:
  vortical schema flights.vortex
  vortical schema s3://bucket/flights/ --format jsonl")]
pub struct Args {
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    print: PrintArgs,
}

/// The `column` and `type` columns of a report with a row per field.
pub fn describe(schema: &Schema) -> Vec<(&'static str, ArrayRef)> {
    let names = StringArray::from_iter_values(schema.fields().iter().map(|field| field.name()));
    let types = StringArray::from_iter_values(schema.fields().iter().map(|field| match field.extension_type_name() {
        Some(extension) => format!("{extension} as {}", field.data_type()),
        None => field.data_type().to_string(),
    }));
    vec![("column", Arc::new(names)), ("type", Arc::new(types))]
}

pub fn run(args: Args) -> Result<()> {
    let schema = args.files.open()?.schema();
    let nullable: Vec<_> = schema.fields().iter().map(|field| field.is_nullable()).collect();
    let mut columns = describe(&schema);
    columns.push(("nullable", Arc::new(BooleanArray::from(nullable))));
    args.print.report(&RecordBatch::try_from_iter(columns)?)
}
