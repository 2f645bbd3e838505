//! Runs the encoders on a thread pool.
//!
//! Each leaf's groups are encoded in order, but no leaf waits for another. Results are handed out in the order of
//! submission, so the file does not depend on how the threads were scheduled.

use std::collections::{BTreeMap, VecDeque};
use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rayon::{ThreadPool, Yield};
use vortical_error::{Result, invalid};

use super::leaf::{Encoded, Encoder, Group};

/// The number of a submission, its leaf and its result.
type Done = (u64, usize, Result<Encoded>);

pub(super) struct Workers {
    pool: Option<Arc<ThreadPool>>,
    lanes: Vec<Arc<Lane>>,
    results: Receiver<Done>,
    /// Results that are ahead of their turn.
    early: BTreeMap<u64, (usize, Result<Encoded>)>,
    submitted: u64,
    delivered: u64,
}

/// The work of one leaf.
struct Lane {
    leaf: usize,
    results: Sender<Done>,
    state: Mutex<LaneState>,
}

struct LaneState {
    /// Absent while a task has it, and for good after a failure.
    encoder: Option<Encoder>,
    waiting: VecDeque<(u64, Group)>,
}

impl Lane {
    fn state(&self) -> MutexGuard<'_, LaneState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The next group as a task, unless there is none or one is running.
    fn next_task(self: &Arc<Self>) -> Option<Box<dyn FnOnce() + Send>> {
        let mut state = self.state();
        let mut encoder = state.waiting.front().is_some().then(|| state.encoder.take())??;
        let ((number, group), lane) = (state.waiting.pop_front()?, self.clone());
        Some(Box::new(move || {
            let result = panic::catch_unwind(AssertUnwindSafe(|| encoder.encode(group))).unwrap_or_else(|payload| {
                let text = payload.downcast_ref::<String>().map(String::as_str);
                Err(invalid!("encoding panicked: {}", text.or(payload.downcast_ref().copied()).unwrap_or("no message")))
            });
            if result.as_ref().is_ok_and(|encoded| encoded.end.is_none()) {
                lane.state().encoder = Some(encoder);
            }
            // Nobody listens once the writer is dropped, and then the rest of the work is pointless.
            if lane.results.send((number, lane.leaf, result)).is_ok()
                && let Some(task) = lane.next_task()
            {
                rayon::spawn_fifo(task);
            }
        }))
    }
}

impl Workers {
    /// Without a pool, rayon's current one is used.
    pub(super) fn new(encoders: impl Iterator<Item = Encoder>, pool: Option<Arc<ThreadPool>>) -> Self {
        let (sender, results) = mpsc::channel();
        let lane = |(leaf, encoder)| {
            let state = Mutex::new(LaneState { encoder: Some(encoder), waiting: VecDeque::new() });
            Arc::new(Lane { leaf, results: sender.clone(), state })
        };
        let lanes = encoders.enumerate().map(lane).collect();
        Self { pool, lanes, results, early: BTreeMap::new(), submitted: 0, delivered: 0 }
    }

    /// Queues a leaf's next group, or encodes its only one `right_here`.
    pub(super) fn submit(&mut self, leaf: usize, group: Group, right_here: bool) {
        self.lanes[leaf].state().waiting.push_back((self.submitted, group));
        self.submitted += 1;
        match (self.lanes[leaf].next_task(), &self.pool) {
            (None, _) => {}
            (Some(task), _) if right_here => task(),
            (Some(task), Some(pool)) => pool.spawn_fifo(task),
            (Some(task), None) => rayon::spawn_fifo(task),
        }
    }

    /// The next result and its leaf. Waits for it only while more than `backlog` submissions are undelivered.
    pub(super) fn next(&mut self, backlog: usize) -> Option<(usize, Result<Encoded>)> {
        loop {
            if let Some(done) = self.early.remove(&self.delivered) {
                self.delivered += 1;
                return Some(done);
            }
            let (number, leaf, result) = match self.results.try_recv() {
                Ok(done) => done,
                Err(_) if self.submitted - self.delivered > backlog as u64 => self.wait()?,
                Err(_) => return None,
            };
            self.early.insert(number, (leaf, result));
        }
    }

    /// A caller that is itself one of the pool's threads must work rather than sleep, or it might wait for itself.
    fn wait(&self) -> Option<Done> {
        loop {
            let patience = match self.pool.as_ref().map_or_else(rayon::yield_now, |pool| pool.yield_now()) {
                None => return self.results.recv().ok(),
                Some(Yield::Executed) => Duration::ZERO,
                Some(Yield::Idle) => Duration::from_micros(200),
            };
            if let Ok(done) = self.results.recv_timeout(patience) {
                return Some(done);
            }
        }
    }
}
