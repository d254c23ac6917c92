//! The team's barrier (15.3.1). A member arrives when all tasks under it are complete. The last one completes the
//! reductions, and lets all go.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};

use super::Member;

#[derive(Default)]
pub struct Barrier {
    arrived: AtomicU32,
    passed: AtomicU32,
    has_partials: AtomicBool,
}

impl Barrier {
    /// After a cancelled region, where some members never came.
    pub fn reset(&self) {
        self.arrived.store(0, Relaxed);
    }
}

impl Member {
    /// Returns whether the region is cancelled.
    pub fn barrier(&'static self) -> bool {
        let (team, barrier) = (self.team, &self.team.barrier);
        let implicit = &self.own.tasks.implicit;
        if implicit.has_descendants() {
            self.work_in_barrier(|| !implicit.has_descendants());
        }
        implicit.forget_children();
        if team.is_cancelled() {
            return true;
        }
        if self.is_alone() {
            team.end_worksharing_cancellation();
            return false;
        }
        if self.has_partials() {
            barrier.has_partials.store(true, Relaxed);
        }
        let passed = barrier.passed.load(Relaxed);
        if barrier.arrived.fetch_add(1, AcqRel) + 1 < self.shape().size {
            self.work_in_barrier(|| barrier.passed.load(Acquire) != passed || team.is_cancelled());
            return barrier.passed.load(Acquire) == passed;
        }
        if barrier.has_partials.load(Relaxed) {
            barrier.has_partials.store(false, Relaxed);
            team.complete_reductions();
        }
        team.end_worksharing_cancellation();
        barrier.reset();
        barrier.passed.store(passed.wrapping_add(1), Release);
        team.bell.ring();
        false
    }
}
