//! Reading one version of an object.

use std::ops::Range;

use arrow_buffer::{Buffer, MutableBuffer};
use futures::TryStreamExt;
use object_store::Error::{Generic, NotSupported, Precondition};
use object_store::{GetOptions, GetRange, GetResult, GetResultPayload, ObjectMeta, ObjectStoreExt};
use vortical_buffer::{ReadFuture, Source};
use vortical_error::{Result, corrupt};

use super::Remote;

const MERGE_LIMIT: u64 = 16 << 20;

/// Bytes keep their file offset modulo this in memory, so that segments are as aligned as they are in the file.
const ALIGNMENT: u64 = 64;

/// An open object. Once it is replaced, reads fail.
pub struct ObjectSource {
    remote: Remote,
    meta: ObjectMeta,
    /// The last bytes, which came with the size.
    tail: Buffer,
}

impl ObjectSource {
    pub(super) fn listed(remote: Remote, meta: ObjectMeta) -> Self {
        Self { remote, meta, tail: Buffer::default() }
    }

    pub(super) async fn open(remote: Remote, initial_read: usize) -> Result<Self> {
        let opening = remote.request(|store, path| async move {
            let suffix = GetOptions::new().with_range(Some(GetRange::Suffix(initial_read.max(1) as u64)));
            match store.get_opts(&path, suffix).await {
                Ok(response) => Ok((response.meta.clone(), receive(response).await?)),
                // Azure has no suffix ranges, and some servers refuse them for an empty or short object.
                Err(NotSupported { .. } | Generic { .. }) => Ok((store.head(&path).await?, Buffer::default())),
                Err(error) => Err(error),
            }
        });
        let (meta, tail) = opening.await?;
        Ok(Self { remote, meta, tail })
    }

    /// Where the object is.
    pub fn remote(&self) -> &Remote {
        &self.remote
    }
}

impl Source for ObjectSource {
    fn size(&self) -> u64 {
        self.meta.size
    }

    fn read(&self, range: Range<u64>) -> ReadFuture {
        let tail_start = self.size().saturating_sub(self.tail.len() as u64);
        if range.start > range.end || range.end > self.size() {
            let error = corrupt!("bytes {range:?} are past the end of the file").in_file(&self.remote);
            return Box::pin(std::future::ready(Err(error)));
        }
        if range.is_empty() || range.start >= tail_start {
            return self.tail.read(range.start.saturating_sub(tail_start)..range.end.saturating_sub(tail_start));
        }
        let opened = self.meta.clone();
        // The tags of web servers may be weak, and then never match. Comparing the response works everywhere.
        let tag = opened.e_tag.clone().filter(|_| !self.remote.is_web());
        Box::pin(self.remote.request(|store, path| async move {
            let response = store.get_opts(&path, GetOptions::new().with_range(Some(range)).with_if_match(tag)).await?;
            if !is_same_version(&opened, &response.meta) {
                return Err(Precondition { path: path.to_string(), source: "another version".into() });
            }
            receive(response).await
        }))
    }

    fn merge_limit(&self) -> u64 {
        MERGE_LIMIT
    }
}

/// Listings and responses differ in how they quote a tag, and in the precision of a time. The epoch means no time.
fn is_same_version(opened: &ObjectMeta, now: &ObjectMeta) -> bool {
    opened.size == now.size
        && match (&opened.e_tag, &now.e_tag) {
            (Some(opened), Some(now)) => opened.trim_matches('"') == now.trim_matches('"'),
            _ => [0, now.last_modified.timestamp()].contains(&opened.last_modified.timestamp()),
        }
}

/// The body of a response, which must be as long as the range that it announces.
async fn receive(response: GetResult) -> object_store::Result<Buffer> {
    let padding = (response.range.start % ALIGNMENT) as usize;
    let length = (response.range.end - response.range.start) as usize;
    let mut buffer = MutableBuffer::with_capacity(padding + length);
    buffer.extend_zeros(padding);
    if let GetResultPayload::Stream(mut body) = response.payload {
        while let Some(piece) = body.try_next().await?.filter(|_| buffer.len() - padding <= length) {
            buffer.extend_from_slice(&piece);
        }
    } else {
        buffer.extend_from_slice(&response.bytes().await?);
    }
    match buffer.len() - padding {
        received if received == length => Ok(Buffer::from(buffer).slice(padding)),
        received => Err(Generic { store: "store", source: format!("got {received} of {length} bytes").into() }),
    }
}
