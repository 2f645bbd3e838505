//! `vortical inspect`

mod encoding;
mod html;
mod report;
mod text;
mod values;

use vortical::expr::ColumnPath;
use vortical_error::{Result, invalid};

use self::report::Report;
use crate::query::Files;
use crate::terminal::print;

/// Explain a file's size: its layout, and the bytes and encodings of each column
#[derive(clap::Args)]
#[command(after_help = "Examples:
  vortical inspect flights.vortex
  vortical inspect flights.vortex --column dep_delay
  vortical inspect --html flights.vortex > report.html")]
pub struct Args {
    #[command(flatten)]
    files: Files,
    /// List the chunks of this column
    #[arg(long, short = 'c')]
    column: Option<String>,
    /// Print one JSON object per file, with every chunk
    #[arg(long, conflicts_with = "html")]
    json: bool,
    /// Print a self-contained web page
    #[arg(long)]
    html: bool,
}

pub fn run(args: Args) -> Result<()> {
    let mut reports = Vec::new();
    for file in vortical::OpenOptions::new().open_each(&args.files.names)? {
        let file = file?;
        let inspect = || {
            let only = args.column.as_ref().map(|name| match ColumnPath::resolve(name, &file.schema())?.0[..] {
                [column] => Ok(column),
                _ => Err(invalid!("{name:?} is a field of a struct; its chunks are listed under the whole column")),
            });
            let mut report = Report::new(&file, only.transpose()?)?;
            if args.html || args.column.is_some() {
                values::add_to(&mut report, &file, args.html)?;
            }
            Ok(report)
        };
        reports.push(inspect().map_err(|error: vortical::Error| error.in_file(file.name()))?);
    }

    if args.html {
        return print(&html::Page(&reports).to_string());
    }
    let render = |report| match (args.json, &args.column) {
        (true, _) => serde_json::to_string(report).expect("a report has only string keys") + "\n",
        (false, Some(_)) => text::chunks(report),
        (false, None) => text::summary(report),
    };
    print(&reports.iter().map(render).collect::<Vec<_>>().join(if args.json { "" } else { "\n" }))
}
