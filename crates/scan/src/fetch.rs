//! Reading and opening chunks: merged into few requests, and once however many splits wait for them.

use std::ops::Range;
use std::sync::Arc;

use async_lock::Semaphore;
use futures::future::{BoxFuture, FutureExt, Shared};
use vortical_array::{Array, Node};
use vortical_buffer::ReadAt;
use vortical_error::Result;
use vortical_layout::Layout;

use crate::Metrics;
use crate::cache::Key;
use crate::reader::{OpenFile, Reader};

/// Segments are merged across a gap of up to this fraction of the largest request.
const GAP_FRACTION: u64 = 256;

/// What all reads of one scan share.
pub(crate) struct Io {
    pub(crate) metrics: Arc<Metrics>,
    permits: Semaphore,
}

impl Io {
    pub(crate) fn new(concurrent_reads: usize) -> Arc<Self> {
        Arc::new(Self { metrics: Arc::default(), permits: Semaphore::new(concurrent_reads.max(1)) })
    }
}

/// A flat layout to be read.
pub(crate) struct Wanted {
    pub(crate) key: Key,
    pub(crate) layout: Layout,
    pub(crate) segment: u32,
    pub(crate) bytes: Range<u64>,
    /// The rows of the file that depend on it.
    pub(crate) extent: Range<usize>,
    /// Whether so little of it is needed that reading single pages is cheaper.
    pub(crate) by_page: bool,
    /// Whether it holds a dictionary, which outlives the data around it and should not keep that data in memory.
    pub(crate) long_lived: bool,
}

type Request = Shared<BoxFuture<'static, Arc<[Result<Array>]>>>;

/// A flat layout that is opened or on its way. Whoever waits for it drives its request.
pub(crate) struct Chunk {
    request: Request,
    index: usize,
}

impl Chunk {
    pub(crate) fn ready(&self) -> Option<&Result<Array>> {
        self.request.peek().map(|arrays| &arrays[self.index])
    }

    pub(crate) fn request(&self) -> &Request {
        &self.request
    }
}

/// Prepares requests, which start when first awaited, and gives each wanted layout its chunk.
pub(crate) fn request(
    reader: &Reader,
    io: &Arc<Io>,
    mut wanted: Vec<Wanted>,
    most_bytes: u64,
    mut started: impl FnMut(&Wanted, Arc<Chunk>),
) {
    let limit = reader.source().merge_limit();
    let tail = reader.footer().tail().0;
    let class = |wanted: &Wanted| (wanted.bytes.start >= tail, wanted.by_page, wanted.long_lived);
    wanted.sort_unstable_by_key(|wanted| (class(wanted), wanted.bytes.start));
    let mut wanted = wanted.into_iter().peekable();
    while let Some(first) = wanted.next() {
        let (kind, mut bytes, mut group) = (class(&first), first.bytes.clone(), vec![first]);
        while let Some(next) = wanted.next_if(|next| {
            let near = next.bytes.start.saturating_sub(bytes.end) <= limit / GAP_FRACTION
                && next.bytes.end.saturating_sub(bytes.start) <= limit.min(most_bytes);
            class(next) == kind && (near || next.by_page)
        }) {
            bytes.end = bytes.end.max(next.bytes.end);
            group.push(next);
        }
        let group: Arc<[Wanted]> = group.into();
        let request = load(reader.file.clone(), io.clone(), bytes, group.clone()).boxed().shared();
        group
            .iter()
            .enumerate()
            .for_each(|(index, wanted)| started(wanted, Arc::new(Chunk { request: request.clone(), index })));
    }
}

async fn load(file: Arc<OpenFile>, io: Arc<Io>, bytes: Range<u64>, group: Arc<[Wanted]>) -> Arc<[Result<Array>]> {
    let open = |wanted: &Wanted, node: Result<Node>| {
        file.registry.open(&node?, wanted.layout.dtype(), wanted.layout.rows() as usize)
    };
    let buffer = match (file.in_tail(&bytes), file.source.local().filter(|_| group[0].by_page)) {
        (Some(buffer), _) => Ok(buffer),
        (None, Some(local)) => {
            let local: Arc<dyn ReadAt> = Arc::new(Counted(local, io.metrics.clone()));
            return group
                .iter()
                .map(|wanted| open(wanted, file.footer.lazy_segment(wanted.segment, local.clone())))
                .collect();
        }
        (None, None) => {
            let _permit = io.permits.acquire().await;
            io.metrics.count_read(bytes.end - bytes.start);
            file.source.read(bytes.clone()).await
        }
    };
    let node = |wanted: &Wanted| {
        let (start, len) = (wanted.bytes.start - bytes.start, wanted.bytes.end - wanted.bytes.start);
        file.footer.segment(
            wanted.segment,
            buffer.as_ref().map_err(Clone::clone)?.slice_with_length(start as usize, len as usize),
        )
    };
    group.iter().map(|wanted| open(wanted, node(wanted))).collect()
}

struct Counted(Arc<dyn ReadAt>, Arc<Metrics>);

impl ReadAt for Counted {
    fn read_at(&self, offset: u64, target: &mut [u8]) -> Result<()> {
        self.1.count_read(target.len() as u64);
        self.0.read_at(offset, target)
    }
}
