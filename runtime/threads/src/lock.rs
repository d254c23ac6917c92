//! Locks (18.9), laid out as libgomp's: they start as zero and need no destruction.

use std::hint::spin_loop;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicUsize};

use rustix::thread::futex;

use crate::bell::{Padded, spin_for};

const FREE: u32 = 0;
const HELD: u32 = 1;
const HELD_WITH_SLEEPERS: u32 = 2;
/// Each look takes the cache line from the holder, so waiters look less and less often, down to this many pauses.
const LONGEST_BACKOFF: u32 = 64;

/// For `critical` without a name.
pub static CRITICAL: Padded<Lock> = Padded(Lock::new());
/// For `atomic` on types that have no atomic instructions.
pub static ATOMIC: Padded<Lock> = Padded(Lock::new());

#[derive(Default)]
#[repr(C)]
pub struct Lock(AtomicU32);

impl Lock {
    pub const fn new() -> Self {
        Self(AtomicU32::new(FREE))
    }

    #[inline]
    pub fn try_acquire(&self) -> bool {
        self.0.compare_exchange(FREE, HELD, Acquire, Relaxed).is_ok()
    }

    #[inline]
    pub fn acquire(&self) {
        if !self.try_acquire() {
            self.wait();
        }
    }

    #[inline]
    pub fn release(&self) {
        if self.0.swap(FREE, Release) == HELD_WITH_SLEEPERS {
            let _ = futex::wake(&self.0, futex::Flags::PRIVATE, 1);
        }
    }

    #[cold]
    fn wait(&self) {
        let mut backoff = 1;
        let poll = || {
            (0..backoff).for_each(|_| spin_loop());
            backoff = LONGEST_BACKOFF.min(2 * backoff);
            (self.0.load(Relaxed) == FREE && self.try_acquire()).then_some(())
        };
        if spin_for(poll).is_none() {
            while self.0.swap(HELD_WITH_SLEEPERS, Acquire) != FREE {
                let _ = futex::wait(&self.0, futex::Flags::PRIVATE, HELD_WITH_SLEEPERS, None);
            }
        }
    }
}

#[derive(Default)]
#[repr(C)]
pub struct NestLock {
    lock: Lock,
    count: AtomicU32,
    /// The address of a task.
    owner: AtomicUsize,
}

impl NestLock {
    /// Returns the new count, or 0 if another task has the lock and `waits` is false.
    pub fn acquire(&self, task: usize, waits: bool) -> u32 {
        if self.owner.load(Relaxed) != task {
            if waits {
                self.lock.acquire();
            } else if !self.lock.try_acquire() {
                return 0;
            }
            self.owner.store(task, Relaxed);
        }
        let count = self.count.load(Relaxed) + 1;
        self.count.store(count, Relaxed);
        count
    }

    pub fn release(&self) {
        let count = self.count.load(Relaxed).saturating_sub(1);
        self.count.store(count, Relaxed);
        if count == 0 {
            self.owner.store(0, Relaxed);
            self.lock.release();
        }
    }
}
