//! Cancellation (16).

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};

use ferry_abi::threads::Cancel;

use super::{Member, Team};
use crate::settings::settings;

/// Stands for a construct that does not get its chunks from the runtime.
const UNNUMBERED: u32 = u32::MAX;

#[derive(Default)]
pub struct Cancelled {
    region: AtomicBool,
    /// The loop's number, or 0. A slower member may still be in an earlier loop, which must go on.
    worksharing: AtomicU32,
}

impl Team {
    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.cancelled.region.load(Acquire)
    }

    /// Returns whether the condition came true.
    #[inline]
    pub fn wait_unless_cancelled(&self, condition: impl Fn() -> bool) -> bool {
        self.bell.wait_for(|| if condition() { Some(true) } else { self.is_cancelled().then_some(false) })
    }

    #[inline]
    pub(super) fn is_worksharing_cancelled(&self) -> bool {
        self.cancelled.worksharing.load(Relaxed) != 0
    }

    #[inline]
    pub(super) fn end_worksharing_cancellation(&self) {
        if self.is_worksharing_cancelled() {
            self.cancelled.worksharing.store(0, Relaxed);
        }
    }

    #[inline]
    pub(super) fn end_cancellation(&self) {
        self.end_worksharing_cancellation();
        if self.is_cancelled() {
            self.cancelled.region.store(false, Relaxed);
        }
    }
}

impl Member {
    /// Cancels the construct if `activate` is set, and returns whether it is cancelled. `construct` has the bits of a
    /// [`Cancel`]; any others mean a worksharing construct.
    pub fn cancel(&self, construct: u32, activate: bool) -> bool {
        let cancelled = &self.team.cancelled;
        if !settings().cancellation {
            false
        } else if construct == Cancel::Parallel as u32 {
            if activate {
                cancelled.region.store(true, Release);
                self.team.bell.ring();
            }
            self.team.is_cancelled()
        } else if construct == Cancel::Taskgroup as u32 {
            if activate {
                self.task().cancel_group();
            }
            activate || self.task().is_cancelled()
        } else {
            let number = Some(self.own.progress.current_loop.get()).filter(|&number| number != 0).unwrap_or(UNNUMBERED);
            if activate {
                cancelled.worksharing.store(number, Release);
            }
            cancelled.worksharing.load(Acquire) == number
        }
    }

    #[inline]
    pub fn is_in_cancelled_loop(&self) -> bool {
        let number = self.team.cancelled.worksharing.load(Relaxed);
        number != 0 && number == self.own.progress.current_loop.get()
    }
}
