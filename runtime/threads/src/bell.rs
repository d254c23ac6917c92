//! Waiting: spin briefly, then sleep until somebody rings.

use std::hint::spin_loop;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicI32, AtomicU32, fence};
use std::time::Instant;

use rustix::thread::futex;

use crate::settings::settings;

/// Looks between two offers of the core to other threads: a few microseconds.
const SPINS: u32 = 128;
/// With more threads than cores, the thread that is awaited probably needs this core.
const CROWDED_YIELDS: u32 = 2;
const HAS_SLEEPERS: u32 = 1;

/// The pool's workers, and the threads that own some, less those that sleep on a bell.
pub static AWAKE: Padded<AtomicI32> = Padded(AtomicI32::new(0));

/// Keeps a value on cache lines of its own. Processors fetch them in pairs.
#[derive(Default)]
#[repr(align(128))]
pub struct Padded<T>(pub T);

impl<T> std::ops::Deref for Padded<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// Whoever makes a waiter's condition true rings afterwards. That costs a fence unless somebody sleeps.
#[derive(Default)]
pub struct Bell(AtomicU32);

impl Bell {
    /// Waits until `poll` gives something.
    #[inline]
    pub fn wait_for<T>(&self, mut poll: impl FnMut() -> Option<T>) -> T {
        loop {
            if let Some(result) = spin_for(&mut poll) {
                return result;
            }
            // Either this thread sees the change, or the ringer sees the flag: both fence between write and read.
            let state = self.0.fetch_or(HAS_SLEEPERS, Relaxed) | HAS_SLEEPERS;
            fence(SeqCst);
            if let Some(result) = poll() {
                return result;
            }
            self.sleep(state);
        }
    }

    #[inline]
    pub fn wait_until(&self, mut condition: impl FnMut() -> bool) {
        self.wait_for(|| condition().then_some(()));
    }

    #[inline]
    pub fn ring(&self) {
        fence(SeqCst);
        self.ring_after_fence();
    }

    #[inline]
    pub fn ring_after_fence(&self) {
        let state = self.0.load(Relaxed);
        if state & HAS_SLEEPERS != 0 {
            self.wake(state);
        }
    }

    #[cold]
    fn sleep(&self, state: u32) {
        AWAKE.fetch_sub(1, Relaxed);
        let _ = futex::wait(&self.0, futex::Flags::PRIVATE, state, None);
        AWAKE.fetch_add(1, Relaxed);
    }

    #[cold]
    fn wake(&self, state: u32) {
        // Adding one clears the flag and counts the ring. Of two ringers, the one that does it wakes everybody.
        if self.0.compare_exchange(state, state.wrapping_add(1), SeqCst, Relaxed).is_ok() {
            let _ = futex::wake(&self.0, futex::Flags::PRIVATE, i32::MAX as u32);
        }
    }
}

/// Polls for as long as the wait policy and the load allow.
#[inline]
pub fn spin_for<T>(mut poll: impl FnMut() -> Option<T>) -> Option<T> {
    let mut patience = Patience::default();
    loop {
        if let Some(result) = poll() {
            return Some(result);
        }
        if patience.spins_left > 0 {
            patience.spins_left -= 1;
            spin_loop();
        } else if !patience.renew() {
            return None;
        }
    }
}

#[derive(Default)]
struct Patience {
    spins_left: u32,
    rounds: u32,
    since: Option<Instant>,
}

impl Patience {
    fn renew(&mut self) -> bool {
        let settings = settings();
        let is_crowded = is_crowded();
        self.rounds = self.rounds.saturating_add(1);
        let goes_on = match self.rounds {
            _ if settings.spin_time.is_zero() => false,
            rounds if is_crowded => rounds <= CROWDED_YIELDS,
            1 => true,
            _ => self.since.get_or_insert_with(Instant::now).elapsed() < settings.spin_time,
        };
        if goes_on && (is_crowded || self.rounds > 1) {
            std::thread::yield_now();
        }
        self.spins_left = if is_crowded { 0 } else { SPINS };
        goes_on
    }
}

pub fn yield_if_crowded() {
    if is_crowded() {
        std::thread::yield_now();
    }
}

fn is_crowded() -> bool {
    AWAKE.load(Relaxed) > settings().cores as i32
}
