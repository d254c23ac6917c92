//! Doacross loops (15.9.6): one bit for each iteration says that it has passed its source.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, SeqCst};

use super::Slot;
use crate::team::Member;

pub struct Doacross {
    member: &'static Member,
    slot: &'static Slot,
    posted: &'static [AtomicU64],
}

impl Doacross {
    /// `None` if there is never anything to wait for.
    pub fn start(member: &'static Member, count: u64) -> Option<Self> {
        let slot = if member.is_alone() { None } else { member.enter_slot() }?;
        let words = count.div_ceil(64) as usize;
        // SAFETY: the memory is zeroed, and lasts until this member has left the slot.
        let posted = unsafe { std::slice::from_raw_parts(slot.memory(8 * words).cast(), words) };
        Some(Self { member, slot, posted })
    }

    pub fn post(&self, iteration: u64) {
        if let Some(word) = self.posted.get(iteration as usize / 64) {
            word.fetch_or(1 << (iteration % 64), SeqCst);
            self.member.team.bell.ring_after_fence();
        }
    }

    pub fn wait(&self, iteration: u64) {
        if let Some(word) = self.posted.get(iteration as usize / 64) {
            self.member.team.wait_unless_cancelled(|| word.load(Acquire) & 1 << (iteration % 64) != 0);
        }
    }
}

impl Drop for Doacross {
    fn drop(&mut self) {
        self.member.leave_slot(self.slot);
    }
}
