//! What statistics say about a condition, before any data is read.

use std::sync::{Arc, Mutex};

use arrow_array::UInt64Array;
use arrow_array::cast::AsArray;
use vortical_array::{Bounds, RangeSet, Rows};
use vortical_buffer::with_budget;
use vortical_dtype::Scalar;
use vortical_error::{ErrorKind, Result, corrupt, invalid};
use vortical_expr::{Leaf, Verdict};
use vortical_layout::{Layout, LayoutKind, ZoneMap};

use crate::Reader;
use crate::cache::{Entry, Key};
use crate::fetch::Io;
use crate::session::{Demand, Session, Target};

/// The largest decoded zone map that is used: enough for billions of rows.
const ZONE_MAP_BYTES: usize = 64 << 20;

/// The zone map of some rows of a column.
pub struct Zones {
    /// The first row.
    pub start: u64,
    /// The number of rows.
    pub rows: u64,
    /// The rows in each zone but the last.
    pub zone_rows: u64,
    /// One entry per zone.
    pub bounds: Arc<Bounds>,
    /// Whether a struct around the column has nulls, which the statistics know nothing of.
    pub masked: bool,
}

/// A zone map that is not read yet.
struct Located<'a> {
    key: Key,
    start: u64,
    rows: u64,
    map: &'a ZoneMap,
    masked: bool,
}

fn locate<'a>(
    reader: &Reader,
    layout: &'a Layout,
    path: &[usize],
    start: u64,
    masked: bool,
    found: &mut Vec<Located<'a>>,
) -> Result<()> {
    match (layout.kind()?, path) {
        (kind @ LayoutKind::Zoned { zones: Some(map), .. }, []) => {
            found.push(Located { key: reader.key(kind), start, rows: layout.rows(), map, masked });
            Ok(())
        }
        (LayoutKind::Zoned { data, .. }, _) => locate(reader, data, path, start, masked, found),
        (LayoutKind::Struct { validity, fields }, [index, below @ ..]) => {
            locate(reader, &fields[*index], below, start, masked || validity.is_some(), found)
        }
        (LayoutKind::Chunked { starts, chunks }, _) => chunks
            .iter()
            .zip(starts)
            .try_for_each(|(chunk, offset)| locate(reader, chunk, path, start + offset, masked, found)),
        _ => Ok(()),
    }
}

impl Session {
    /// The zone maps of some columns, each given as its name and path, fetched together.
    pub(crate) async fn zones(&self, columns: &[(&str, &[usize])]) -> Result<Vec<Vec<Zones>>> {
        let (reader, mut located) = (&self.reader, Vec::new());
        for (index, &(name, path)) in columns.iter().enumerate() {
            let mut found = Vec::new();
            locate(reader, reader.footer().layout(), path, 0, false, &mut found)
                .map_err(|error| error.in_column(name))?;
            located
                .extend(found.into_iter().map(|found| (index, reader.cache.state().get::<Bounds>(found.key), found)));
        }
        let targets =
            located.iter().filter(|(_, known, _)| known.is_none()).map(|(index, _, Located { map, .. })| Target {
                layout: &map.table,
                path: &[],
                rows: Rows::Range(0, map.table.rows() as usize),
                name: columns[*index].0,
            });
        let mut zones: Vec<_> = columns.iter().map(|_| Vec::new()).collect();
        let mut tables = match self.arrays(&targets.collect::<Vec<_>>(), Demand::Whole).await {
            Err(error) if error.kind() == ErrorKind::Unsupported => return Ok(zones),
            tables => tables?.into_iter(),
        };
        for (index, known, Located { key, start, rows, map, masked }) in located {
            let mut decode = || {
                let table = tables.next().ok_or_else(|| corrupt!("a zone map is missing"))?;
                let table = with_budget(ZONE_MAP_BYTES, || table.read(table.all(), &table.dtype().to_arrow()))?;
                let bounds = Arc::new(map.bounds(table.as_struct())?);
                reader.cache.state().publish(key, &(bounds.clone() as Entry));
                reader.cache.keep(bounds.clone(), table.get_buffer_memory_size());
                Ok::<_, vortical_error::Error>(bounds)
            };
            match known.map_or_else(&mut decode, Ok) {
                Ok(bounds) => zones[index].push(Zones { start, rows, zone_rows: map.zone_rows, bounds, masked }),
                Err(error) if error.kind() == ErrorKind::Unsupported => {}
                Err(error) => return Err(error.in_column(columns[index].0)),
            }
        }
        Ok(zones)
    }
}

impl Reader {
    /// The zone maps of a top-level column, in row order.
    pub async fn zones(&self, column: usize) -> Result<Vec<Zones>> {
        let schema = self.footer().schema();
        let field = schema.fields().get(column).ok_or_else(|| invalid!("there is no column {column}"))?;
        let session = Session { reader: self.clone(), io: Io::new(usize::MAX), held: Some(Mutex::default()) };
        Ok(session.checked(session.zones(&[(field.name(), &self.root_path(&[column]))]).await)?.remove(0))
    }
}

/// The rows that may satisfy a condition, and those that do.
pub(crate) struct Outlook {
    pub(crate) possible: RangeSet<u64>,
    pub(crate) certain: RangeSet<u64>,
}

impl Outlook {
    pub(crate) fn new(leaf: &Leaf, maps: &[Zones]) -> Self {
        let (mut ruled_out, mut certain) = (Vec::new(), Vec::new());
        for map in maps.iter().filter(|map| !map.masked || matches!(leaf, Leaf::Test { .. })) {
            let edge = |zone: usize| map.start + map.rows.min((zone as u64).saturating_mul(map.zone_rows));
            let verdicts = leaf.verdicts(
                &map.bounds,
                |zone| edge(zone + 1) - edge(zone),
                map.rows.div_ceil(map.zone_rows) as usize,
            );
            let mut zone = 0;
            for run in verdicts.chunk_by(|a, b| a == b) {
                let rows = (edge(zone), Some(edge(zone + run.len())));
                match run[0] {
                    Verdict::NoRows => ruled_out.push(rows),
                    Verdict::AllRows if !map.masked => certain.push(rows),
                    _ => {}
                }
                zone += run.len();
            }
        }
        Self { possible: RangeSet::from_ranges(ruled_out).complement(), certain: RangeSet::from_ranges(certain) }
    }
}

/// What the statistics of the whole file say about a condition on a top-level column.
pub(crate) fn file_verdict(reader: &Reader, column: usize, path: &[usize], leaf: &Leaf) -> Result<Verdict> {
    let (statistics, root) = (reader.footer().statistics(column)?, reader.footer().dtype());
    let dtype = root.fields().zip(path.first()).map_or(root, |(fields, &index)| &fields[index].dtype);
    let bound = |bound: Option<(Scalar, bool)>| bound.and_then(|(value, _)| value.to_array(dtype).ok());
    let count = |count: Option<u64>| count.map(|count| UInt64Array::from(vec![count]));
    let (min, max) = (bound(statistics.min), bound(statistics.max));
    let bounds = Bounds { min, max, null_count: count(statistics.null_count), nan_count: count(statistics.nan_count) };
    Ok(leaf.verdicts(&bounds, |_| reader.rows() as u64, 1)[0])
}
