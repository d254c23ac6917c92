//! The team's barrier (15.3.1). The last member to arrive completes the reductions, and lets all go.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};

use super::Member;

#[derive(Default)]
pub struct Barrier {
    arrived: AtomicU32,
    passed: AtomicU32,
    has_partials: AtomicBool,
}

impl Member {
    /// Returns whether the region is cancelled.
    pub fn barrier(&'static self) -> bool {
        let (team, barrier) = (self.team, &self.team.barrier);
        let is_cancelled = || team.is_cancelled.load(Acquire);
        if self.is_alone() || is_cancelled() {
            return is_cancelled();
        }
        if self.has_partials() {
            barrier.has_partials.store(true, Relaxed);
        }
        let passed = barrier.passed.load(Relaxed);
        if barrier.arrived.fetch_add(1, AcqRel) + 1 < self.shape().size {
            team.bell.wait_until(|| barrier.passed.load(Acquire) != passed || is_cancelled());
            return barrier.passed.load(Acquire) == passed;
        }
        if barrier.has_partials.load(Relaxed) {
            barrier.has_partials.store(false, Relaxed);
            team.complete_reductions();
        }
        barrier.arrived.store(0, Relaxed);
        barrier.passed.store(passed.wrapping_add(1), Release);
        team.bell.ring();
        false
    }
}
