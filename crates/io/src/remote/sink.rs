//! Writing an object, which appears whole or not at all.

use std::collections::VecDeque;
use std::time::Duration;
use std::{mem, process};

use object_store::{MultipartUpload, ObjectStoreExt};
use vortical_error::{Result, invalid};
use vortical_file::Sink;

use super::Remote;
use super::runtime::Task;
use crate::block_on;

const PART_SIZE: usize = 16 << 20;
const PARTS_IN_FLIGHT: usize = 4;
const ABORT_TIMEOUT: Duration = Duration::from_secs(10);

/// An object being written: in one request if it is small, else in parts. Dropping it unfinished aborts the upload.
pub struct ObjectSink {
    remote: Remote,
    part: Vec<u8>,
    upload: Option<Box<dyn MultipartUpload>>,
    parts_started: usize,
    in_flight: VecDeque<Task<()>>,
    /// Why the upload cannot go on. One that lacks a part must never complete.
    health: Result<()>,
    process: u32,
}

impl ObjectSink {
    pub(super) fn new(remote: Remote) -> Self {
        let (part, in_flight) = Default::default();
        Self { remote, part, upload: None, parts_started: 0, in_flight, health: Ok(()), process: process::id() }
    }

    fn complete(&mut self) -> Result<()> {
        if self.upload.is_none() {
            let whole = mem::take(&mut self.part).into();
            return block_on(self.remote.request(|store, path| async move { store.put(&path, whole).await.map(drop) }));
        }
        self.send_part()?;
        self.settle(0)?;
        let mut upload = self.upload.take().expect("checked above");
        let (completion, upload) = block_on(self.remote.spawn(async move { Ok((upload.complete().await, upload)) }))?;
        self.upload = completion.is_err().then_some(upload);
        completion.map(drop).map_err(|error| self.remote.explain(error))
    }

    /// Stores allow 10,000 parts, and some want them equal, so they grow only when the count is half spent.
    fn part_size(&self) -> usize {
        PART_SIZE << (self.parts_started.saturating_sub(4_500) / 700).min(8)
    }

    fn send_part(&mut self) -> Result<()> {
        self.settle(PARTS_IN_FLIGHT - 1)?;
        let upload = match &mut self.upload {
            Some(upload) => upload,
            none => none
                .insert(block_on(self.remote.request(|store, path| async move { store.put_multipart(&path).await }))?),
        };
        self.in_flight.push_back(self.remote.spawn(upload.put_part(mem::take(&mut self.part).into())));
        self.parts_started += 1;
        Ok(())
    }

    /// Waits until at most `remaining` parts are in flight.
    fn settle(&mut self, remaining: usize) -> Result<()> {
        self.in_flight.drain(..self.in_flight.len().saturating_sub(remaining)).try_for_each(block_on)
    }
}

impl Sink for ObjectSink {
    fn write(&mut self, mut bytes: &[u8]) -> Result<()> {
        self.health.clone()?;
        while let Some((head, rest)) =
            bytes.split_at_checked(self.part_size() - self.part.len()).filter(|(_, rest)| !rest.is_empty())
        {
            self.part.extend_from_slice(head);
            self.send_part().inspect_err(|error| self.health = Err(error.clone()))?;
            bytes = rest;
        }
        self.part.extend_from_slice(bytes);
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        mem::replace(&mut self.health, Err(invalid!("the upload has ended").in_file(&self.remote)))?;
        self.complete()
    }
}

impl Drop for ObjectSink {
    fn drop(&mut self) {
        // A forked child leaves the upload to its parent.
        let Some(mut upload) = self.upload.take().filter(|_| self.process == process::id()) else { return };
        let in_flight = mem::take(&mut self.in_flight);
        // This waits, since the process may be about to exit. A failure has nobody left to tell.
        let _ = block_on(Task::spawn(async move {
            // A part that arrives after the abort would be kept, and billed.
            let _ = tokio::time::timeout(ABORT_TIMEOUT, futures::future::join_all(in_flight)).await;
            let _ = tokio::time::timeout(ABORT_TIMEOUT, upload.abort()).await;
            Ok(())
        }));
    }
}
