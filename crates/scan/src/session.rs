//! From layouts to arrays. Each layout has a twin among the array encodings, so some rows of a layout are read by
//! fetching the chunks that hold them and assembling that twin over just those.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use futures::future::join_all;
use vortical_array::plain::{chunked, list, masked, structs};
use vortical_array::{Array, Rows, Validity};
use vortical_buffer::PAGE_SIZE;
use vortical_dict::Values;
use vortical_dtype::DType;
use vortical_error::{Error, Result, ensure};
use vortical_layout::{Layout, LayoutKind};

use crate::Reader;
use crate::cache::{Entry, Key, lock};
use crate::fetch::{self, Chunk, Io, Wanted};

/// A page read by itself costs about as much as this many within a larger read.
const PAGE_COST: usize = 3;
/// A remote request of this many bytes takes hardly longer than one for a single byte.
const SMALL_REQUEST: u64 = 256 << 10;

/// A field of a layout to be read.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub(crate) layout: &'a Layout,
    pub(crate) path: &'a [usize],
    pub(crate) rows: Rows<'a>,
    /// The column that errors name.
    pub(crate) name: &'a str,
}

/// How much of the chunks that hold some rows will be decoded.
#[derive(Clone, Copy)]
pub(crate) enum Demand {
    /// Most, by this split or its neighbours.
    Whole,
    /// This many rows, lying anywhere.
    Scattered(usize),
    /// A small part.
    Part,
}

/// Entries that a scan keeps alive, each with the rows of the file that need it.
pub(crate) type Held = Mutex<Vec<(Range<usize>, Entry)>>;

/// The reads of one scan or take in one file.
pub(crate) struct Session {
    pub(crate) reader: Reader,
    pub(crate) io: Arc<Io>,
    /// A scan passes each row once, so it holds what it opens by itself. Without this, the file's cache does.
    pub(crate) held: Option<Held>,
}

impl Session {
    /// The arrays of some targets. Each has its layout's length, but only the target's rows can be read.
    pub(crate) async fn arrays(&self, targets: &[Target<'_>], demand: Demand) -> Result<Vec<Array>> {
        let mut arrays = vec![None; targets.len()];
        let mut walk = Walk::new(self, demand);
        loop {
            for (array, target) in arrays.iter_mut().zip(targets).filter(|(array, _)| array.is_none()) {
                *array = walk.target(target)?;
            }
            if walk.wanted.is_empty() && walk.awaited.is_empty() {
                return Ok(arrays.into_iter().flatten().collect());
            }
            walk.request(u64::MAX);
            let mut requests: Vec<_> = walk.awaited.iter().map(|chunk| chunk.request()).collect();
            requests.dedup_by(|a, b| a.ptr_eq(b));
            join_all(requests.into_iter().cloned()).await;
            walk.pinned.append(&mut walk.awaited);
        }
    }

    /// Merges the reads of targets that several splits need in full into about `requests`, which a store serves faster
    /// than one. Nothing is fetched until a split waits for it, and that split reports any error.
    pub(crate) fn announce(&self, targets: &[Target<'_>], requests: usize) {
        let mut walk = Walk::new(self, Demand::Whole);
        targets.iter().for_each(|target| _ = walk.target(target));
        let bytes = walk.wanted.iter().map(|wanted| wanted.bytes.end - wanted.bytes.start).fold(0, u64::saturating_add);
        walk.request(SMALL_REQUEST.max(2 * (bytes / requests as u64)));
    }

    fn hold(&self, entry: Entry, extent: Range<usize>, bytes: usize) {
        match &self.held {
            Some(held) => lock(held).push((extent, entry)),
            None => self.reader.cache.keep(entry, bytes),
        }
    }

    /// Names the file in an error, and tells a file that changed from one that is damaged.
    pub(crate) fn checked<T>(&self, result: Result<T>) -> Result<T> {
        self.reader.source().ensure_unchanged().and(result).map_err(|error| error.in_file(self.reader.name()))
    }
}

pub(crate) fn in_rows(error: Error, rows: &Range<usize>) -> Error {
    error.in_rows(rows.start as u64..rows.end as u64)
}

/// Where a layout is among the rows of the file.
struct Place {
    start: usize,
    /// Inside a dictionary's values or a list's elements, which have rows of their own: the owner's rows.
    fixed: Option<Range<usize>>,
}

impl Place {
    fn extent(&self, layout: &Layout) -> Range<usize> {
        self.fixed.clone().unwrap_or(self.start..self.start + layout.rows() as usize)
    }

    fn inside(&self, owner: &Layout) -> Self {
        Self { start: 0, fixed: Some(self.extent(owner)) }
    }
}

struct Walk<'a> {
    session: &'a Session,
    demand: Demand,
    wanted: Vec<Wanted>,
    awaited: Vec<Arc<Chunk>>,
    /// Arrived, and safe from eviction until the next pass has found them.
    pinned: Vec<Arc<Chunk>>,
}

impl<'a> Walk<'a> {
    fn new(session: &'a Session, demand: Demand) -> Self {
        Self { session, demand, wanted: Vec::new(), awaited: Vec::new(), pinned: Vec::new() }
    }

    fn target(&mut self, &Target { layout, path, rows, name }: &Target) -> Result<Option<Array>> {
        self.assemble(layout, path, rows, &Place { start: 0, fixed: None }).map_err(|error| error.in_column(name))
    }

    /// `None` if a chunk is missing. The walk goes on regardless, to learn all that are. `rows` are counted as
    /// `place.start` is, which saves shifting them at each level.
    fn assemble(&mut self, layout: &Layout, path: &[usize], rows: Rows, place: &Place) -> Result<Option<Array>> {
        let (kind, len) = (layout.kind()?, layout.rows() as usize);
        ensure!(len <= Array::MAX_LEN, "a layout claims {len} rows");
        let key = self.session.reader.key(kind);
        let whole = match kind {
            &LayoutKind::Flat { segment } => self.chunk(key, layout, segment, rows, place)?,
            LayoutKind::Zoned { data, .. } => return self.assemble(data, path, rows, place),
            LayoutKind::Chunked { starts, chunks } => {
                let (mut rest, mut parts) = (rows, Vec::new());
                while !rest.is_empty() {
                    let index = starts.partition_point(|&start| place.start + start as usize <= rest.span().start) - 1;
                    ensure!(index < chunks.len(), "rows {:?} of a layout of {len}", rest.span());
                    let (start, inside) =
                        (starts[index] as usize, rest.split_at_row(place.start + starts[index + 1] as usize));
                    rest = inside.1;
                    let place = Place { start: place.start + start, fixed: place.fixed.clone() };
                    parts.push(self.assemble(&chunks[index], path, inside.0, &place)?.map(|part| (start, part)));
                }
                let dtype = field_dtype(layout.dtype(), path);
                return Ok(parts.into_iter().collect::<Option<_>>().map(|parts| chunked::array(dtype, len, parts)));
            }
            LayoutKind::Struct { validity, fields } => {
                let validity = self.validity(validity, rows, place)?;
                if let [index, below @ ..] = path {
                    let field = self.assemble(&fields[*index], below, rows, place)?;
                    return Ok(field.zip(validity).map(|(field, validity)| masked::array(field, validity)));
                }
                let fields =
                    fields.iter().map(|field| self.assemble(field, &[], rows, place)).collect::<Result<Vec<_>>>()?;
                let parts = fields.into_iter().collect::<Option<_>>().zip(validity);
                parts.map(|(fields, validity)| structs::array(layout.dtype().clone(), len, fields, validity))
            }
            LayoutKind::Dict { values, codes } => {
                let values = self.dictionary(key, values, &place.inside(layout))?;
                self.assemble(codes, &[], rows, place)?
                    .zip(values)
                    .map(|(codes, values)| vortical_dict::array(codes, values))
            }
            LayoutKind::List { elements, offsets, validity } => {
                let (validity, span) = (self.validity(validity, rows, place)?, rows.span());
                let Some(offsets) = self.assemble(offsets, &[], Rows::Range(span.start, span.end + 1), place)? else {
                    return Ok(None);
                };
                let used =
                    Rows::Range(offsets.index(span.start - place.start)?, offsets.index(span.end - place.start)?);
                let parts = self.assemble(elements, &[], used, &place.inside(layout))?.zip(validity);
                parts.map(|(elements, validity)| list::array(layout.dtype().clone(), elements, offsets, validity))
            }
        };
        whole.map(|whole| path.iter().try_fold(whole, |array, &index| array.field(index))).transpose()
    }

    fn validity(&mut self, layout: &Option<Layout>, rows: Rows, place: &Place) -> Result<Option<Validity>> {
        let Some(layout) = layout else { return Ok(Some(Validity::default())) };
        Ok(self.assemble(layout, &[], rows, place)?.map(|valid| Validity::new(Some(valid))))
    }

    fn chunk(&mut self, key: Key, layout: &Layout, segment: u32, rows: Rows, place: &Place) -> Result<Option<Array>> {
        let reader = &self.session.reader;
        let known = reader.cache.state().get::<Chunk>(key);
        let Some(chunk) = known else {
            let bytes = reader.footer().segment_range(segment)?;
            let pages = (bytes.end - bytes.start) as usize / PAGE_SIZE;
            let by_page = match self.demand {
                Demand::Whole => false,
                Demand::Scattered(count) => count.min(rows.len()).saturating_mul(PAGE_COST) < pages,
                Demand::Part => PAGE_COST < pages,
            };
            let (by_page, long_lived) = (by_page && reader.source().local().is_some(), place.fixed.is_some());
            let (layout, extent) = (layout.clone(), place.extent(layout));
            self.wanted.push(Wanted { key, layout, segment, bytes, extent, by_page, long_lived });
            return Ok(None);
        };
        match chunk.ready() {
            Some(Ok(array)) => return Ok(Some(array.clone())),
            Some(Err(error)) => {
                // The next attempt may find the store healthy again.
                reader.cache.state().forget(key);
                return Err(in_rows(error.clone(), &place.extent(layout)));
            }
            None => self.awaited.push(chunk),
        }
        Ok(None)
    }

    fn dictionary(&mut self, key: Key, layout: &Layout, place: &Place) -> Result<Option<Arc<Values>>> {
        let cache = &self.session.reader.cache;
        if let Some(values) = cache.state().get(key) {
            return Ok(Some(values));
        }
        let Some(array) = self.assemble(layout, &[], Rows::Range(0, layout.rows() as usize), place)? else {
            return Ok(None);
        };
        let (decoded_bytes, values) = (array.len() * 32, Arc::new(Values::new(array)));
        cache.state().publish(key, &(values.clone() as Entry));
        self.session.hold(values.clone(), place.extent(layout), decoded_bytes);
        Ok(Some(values))
    }

    /// Starts to fetch what is wanted, unless another split has just done so. Requests merge up to `most_bytes`.
    fn request(&mut self, most_bytes: u64) {
        let (session, mut wanted, mut started) = (self.session, std::mem::take(&mut self.wanted), Vec::new());
        let mut cache = session.reader.cache.state();
        wanted.retain(|wanted| cache.get(wanted.key).map(|chunk| self.awaited.push(chunk)).is_none());
        fetch::request(&session.reader, &session.io, wanted, most_bytes, |wanted, chunk| {
            cache.publish(wanted.key, &(chunk.clone() as Entry));
            started.push((chunk, wanted.extent.clone(), (wanted.bytes.end - wanted.bytes.start) as usize));
        });
        drop(cache);
        for (chunk, extent, bytes) in started {
            session.hold(chunk.clone(), extent, bytes);
            self.awaited.push(chunk);
        }
    }
}

/// The type of a nested field, which is null where a struct around it is.
fn field_dtype(dtype: &DType, path: &[usize]) -> DType {
    path.iter().fold(dtype.clone(), |parent, &index| parent.field(index).unwrap_or(parent))
}
