//! What has been read and opened, shared among the splits and calls that need it.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use rustc_hash::FxHashMap;

/// A chunk, a dictionary or a zone map.
pub(crate) type Entry = Arc<dyn Any + Send + Sync>;

/// The number of an open file, and the address of a layout node that lives as long as it.
pub(crate) type Key = (u64, usize);

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A bounded cache of zone maps, and of the chunks and dictionaries that random access has opened. Several open
/// files may share one.
pub struct Cache {
    capacity: usize,
    state: Mutex<State>,
}

#[derive(Default)]
pub(crate) struct State {
    /// All that is alive, whether the cache keeps it or a running scan does.
    alive: FxHashMap<Key, Weak<dyn Any + Send + Sync>>,
    kept: VecDeque<(Entry, usize)>,
    kept_bytes: usize,
}

impl Cache {
    /// A cache of about `capacity` bytes. It takes no memory until it is used.
    pub fn new(capacity: usize) -> Self {
        Self { capacity, state: Mutex::default() }
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Keeps an entry alive until newer ones push it out.
    pub(crate) fn keep(&self, entry: Entry, bytes: usize) {
        let (mut state, bytes) = (self.state(), bytes.saturating_add(512));
        if bytes <= self.capacity {
            while state.kept_bytes > self.capacity - bytes {
                state.kept_bytes -= state.kept.pop_front().map_or(0, |(_, bytes)| bytes);
            }
            state.kept_bytes += bytes;
            state.kept.push_back((entry, bytes));
        }
    }
}

impl State {
    pub(crate) fn get<T: Any + Send + Sync>(&self, key: Key) -> Option<Arc<T>> {
        self.alive.get(&key)?.upgrade()?.downcast().ok()
    }

    /// Lets others find an entry for as long as someone holds it.
    pub(crate) fn publish(&mut self, key: Key, entry: &Entry) {
        if self.alive.len() >= 1024 && self.alive.len() == self.alive.capacity() {
            self.alive.retain(|_, entry| entry.strong_count() > 0);
            self.alive.reserve(self.alive.len());
        }
        self.alive.insert(key, Arc::downgrade(entry));
    }

    pub(crate) fn forget(&mut self, key: Key) {
        self.alive.remove(&key);
    }
}
