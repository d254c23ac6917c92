//! Worksharing (11). All members meet the same constructs in the same order, so counting them tells which is which.
//!
//! A construct that needs shared state has a slot in a ring. Slots start as zero, so nobody sets one up or waits for
//! that. The last member to leave clears it for the next lap.

mod doacross;
mod foreign;
mod schedule;
mod steal;

use std::cell::{Cell, RefCell};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64};

pub use doacross::Doacross;
pub use foreign::Values;
pub use schedule::Loop;

use crate::bell::Padded;
use crate::report::fail;
use crate::team::{Member, Team};

/// How many `nowait` constructs one member can be ahead of another.
const SLOTS: usize = 8;

/// The team's side.
#[derive(Default)]
pub struct Shares {
    slots: [Padded<Slot>; SLOTS],
    singles: Padded<AtomicU64>,
    /// What `broadcast` copies.
    pub published: AtomicPtr<u8>,
}

/// What other members may take from a member: a range of chunks for each slot.
pub type Ranges = [AtomicU64; SLOTS];

/// A member's side.
#[derive(Default)]
pub struct Progress {
    slots_used: Cell<u64>,
    singles: Cell<u64>,
    /// All loops so far, and the number of the one that the member is in, or 0.
    loops: Cell<u32>,
    pub current_loop: Cell<u32>,
    /// In an ordered loop, the first iteration of the member's chunk.
    ordered: Cell<Option<(&'static Slot, u64)>>,
    foreign: RefCell<foreign::Foreign>,
}

#[derive(Default)]
pub struct Slot {
    lap: AtomicU64,
    left: AtomicU32,
    /// The first iteration that is not yet dealt out.
    next: AtomicU64,
    /// The first iteration whose ordered region may not have run.
    ordered: AtomicU64,
    memory: AtomicPtr<u8>,
}

pub fn zeroed(size: usize) -> *mut u8 {
    // SAFETY: `calloc` takes any size.
    let memory = unsafe { libc::calloc(1, size.max(1)) };
    if memory.is_null() {
        fail(format_args!("no memory for the {size} bytes that a worksharing construct needs"));
    }
    memory.cast()
}

impl Slot {
    /// Zeroed memory, the same for all members, until the last one leaves.
    pub fn memory(&self, size: usize) -> *mut u8 {
        let known = self.memory.load(Acquire);
        if !known.is_null() {
            return known;
        }
        let mine = zeroed(size);
        self.memory.compare_exchange(null_mut(), mine, AcqRel, Acquire).map_or_else(
            |theirs| {
                // SAFETY: nobody else has seen it.
                unsafe { libc::free(mine.cast()) };
                theirs
            },
            |_| mine,
        )
    }
}

impl Progress {
    #[inline]
    pub fn reset(&self) {
        self.slots_used.set(0);
        self.singles.set(0);
        self.loops.set(0);
    }
}

impl Member {
    /// Whether this member is the first to reach a `single` construct (11.1).
    pub fn single(&self) -> bool {
        let (passed, team) = (self.own.progress.singles.get(), &self.team.shares.singles);
        self.own.progress.singles.set(passed + 1);
        self.is_alone()
            || team.load(Relaxed) == passed && team.compare_exchange(passed, passed + 1, Relaxed, Relaxed).is_ok()
    }

    /// # Safety
    /// All members pass `size` bytes of their own, and one of them is the source.
    pub unsafe fn broadcast(&'static self, data: *mut u8, size: usize, is_source: bool) {
        let published = &self.team.shares.published;
        if is_source {
            published.store(data, Relaxed);
        }
        if !self.barrier() && !is_source && published.load(Relaxed) != data {
            // SAFETY: the source waits at the next barrier.
            unsafe { data.copy_from(published.load(Relaxed), size) };
        }
        self.barrier();
    }

    /// The slot of the next construct. `None` if the region is cancelled while the member waits for it.
    pub fn enter_slot(&self) -> Option<&'static Slot> {
        let (team, used) = (self.team, self.own.progress.slots_used.get());
        self.own.progress.slots_used.set(used + 1);
        let (slot, lap) = (&team.shares.slots[used as usize % SLOTS], used / SLOTS as u64);
        team.wait_unless_cancelled(|| slot.lap.load(Acquire) == lap).then_some(slot)
    }

    pub fn leave_slot(&self, slot: &Slot) {
        if slot.left.fetch_add(1, AcqRel) + 1 == self.shape().size {
            self.team.clear(slot, slot.lap.load(Relaxed) + 1);
            self.team.bell.ring();
        }
    }

    /// The primary thread calls this when the region is over.
    #[inline]
    pub fn end_worksharing(&self) {
        let (team, is_cancelled) = (self.team, self.team.is_cancelled());
        let used = if is_cancelled { SLOTS } else { self.own.progress.slots_used.get() as usize };
        team.shares.slots.iter().take(used).for_each(|slot| team.clear(slot, 0));
        if is_cancelled || self.own.progress.singles.get() != 0 {
            team.shares.singles.store(0, Relaxed);
        }
    }
}

impl Team {
    fn index_of(&self, slot: &Slot) -> usize {
        (std::ptr::from_ref(slot).addr() - self.shares.slots.as_ptr().addr()) / size_of::<Padded<Slot>>()
    }

    fn clear(&self, slot: &Slot, lap: u64) {
        let ranges = self.members().iter().map(|member| &member.ranges[self.index_of(slot)]);
        ranges.filter(|range| range.load(Relaxed) != 0).for_each(|range| range.store(0, Relaxed));
        // SAFETY: it is null or from `calloc`, and all members have left.
        unsafe { libc::free(slot.memory.load(Relaxed).cast()) };
        slot.memory.store(null_mut(), Relaxed);
        slot.left.store(0, Relaxed);
        slot.next.store(0, Relaxed);
        slot.ordered.store(0, Relaxed);
        slot.lap.store(lap, Release);
    }
}
