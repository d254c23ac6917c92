//! Some tasks are over sooner than they could be handed to another thread. A parent that has deferred many children
//! tries running them itself, and goes on with that for as long as the clock says that they are so small.
//!
//! It tries again only when the number of deferred children has doubled. So large tasks, or small ones with large ones
//! among them, cost a parent of `n` children at most `log n` short runs without the other threads.

use std::time::{Duration, Instant};

/// About what it costs to queue a task and have another core take it.
const FINE: Duration = Duration::from_nanos(250);
/// Allows for reading the clock, and for cold caches.
const SLACK: Duration = Duration::from_micros(10);
const LARGEST_BATCH: u32 = 256;

pub fn is_time_to_try(deferred: u32, long_queue: usize) -> bool {
    deferred.is_power_of_two() && deferred as usize >= long_queue
}

#[derive(Default)]
pub struct Grain {
    /// When the current batch began, unless the children are taken to be large.
    since: Option<Instant>,
    batch: u32,
    left: u32,
}

impl Grain {
    pub fn try_out(&mut self) {
        *self = Self { since: Some(Instant::now()), batch: 1, left: 1 };
    }

    /// Whether the parent should run the next task itself.
    pub fn is_fine(&mut self) -> bool {
        let Some(since) = self.since else { return false };
        if self.left == 0 {
            let now = Instant::now();
            self.since = (now - since < SLACK + FINE * self.batch).then_some(now);
            self.batch = LARGEST_BATCH.min(2 * self.batch);
            self.left = self.batch;
        }
        self.left -= 1;
        self.since.is_some()
    }
}
