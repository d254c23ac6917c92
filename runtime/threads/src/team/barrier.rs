//! The team's barrier (15.3.1). A member arrives when all tasks under it are complete.
//!
//! One word counts all arrivals in the region, so the last arrival is itself the signal to go on. But members may
//! bring chores, such as reductions. Then all wait until the last one to arrive has done those.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use super::Member;
use crate::bell::Padded;

const CHORE: u64 = 1;
const ARRIVAL: u64 = 1 << 16;
/// In a larger team, those that watch the count would slow down those that add to it.
const LARGEST_SMALL_TEAM: u32 = 4;

#[derive(Default)]
pub struct Barrier {
    count: Padded<AtomicU64>,
    /// For a large team, the count when it was last let go.
    released: Padded<AtomicU64>,
}

impl Member {
    /// Returns whether the region is cancelled.
    pub fn barrier(&'static self) -> bool {
        let (team, barrier, size) = (self.team, &self.team.barrier, self.shape().size);
        let implicit = &self.own.tasks.implicit;
        if implicit.has_descendants() {
            self.work_in_barrier(|| !implicit.has_descendants());
        }
        implicit.forget_children();
        if team.is_cancelled() {
            return true;
        }
        if size == 1 {
            team.end_worksharing_cancellation();
            return false;
        }
        let goal = self.own.barrier_goal.get().wrapping_add(ARRIVAL * u64::from(size));
        self.own.barrier_goal.set(goal);
        let arrival = ARRIVAL + if self.has_partials() || team.is_worksharing_cancelled() { CHORE } else { 0 };
        let count = barrier.count.fetch_add(arrival, AcqRel).wrapping_add(arrival);
        let signal = if size <= LARGEST_SMALL_TEAM { &barrier.count } else { &barrier.released };
        if count / ARRIVAL == goal / ARRIVAL {
            if count != goal {
                team.complete_reductions();
                team.end_worksharing_cancellation();
                barrier.count.store(goal, Release);
            }
            if size > LARGEST_SMALL_TEAM {
                signal.store(goal, Release);
            }
            team.bell.ring();
        } else {
            // Faster members may already have arrived at the next barrier.
            let is_open = || {
                let beyond = signal.load(Acquire).wrapping_sub(goal) as i64;
                beyond == 0 || beyond >= ARRIVAL as i64
            };
            self.work_in_barrier(|| is_open() || team.is_cancelled());
            if team.is_cancelled() && !is_open() {
                return true;
            }
        }
        self.forget_partials();
        false
    }

    /// The primary thread calls this when the region is over.
    #[inline]
    pub(super) fn reset_barrier(&self) {
        if self.own.barrier_goal.get() != 0 || self.team.is_cancelled() {
            self.team.barrier.count.store(0, Relaxed);
            self.team.barrier.released.store(0, Relaxed);
        }
    }
}
