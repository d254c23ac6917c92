//! Threads. Each one that forks owns its workers, and uses them as a stack: a team takes the first that are free. So
//! a member's number always falls to the same thread, and `threadprivate` can be plain thread-local storage.

mod lifetime;
pub mod local;
mod worker;

use std::cell::{Cell, OnceCell};
use std::sync::atomic::Ordering::Relaxed;

pub use worker::Mailbox;

use crate::bell::{AWAKE, Padded};
use crate::team::{Member, Team};

/// Apart from the mailbox, only the thread itself uses this.
#[derive(Default)]
pub struct Thread {
    pub mailbox: Padded<Mailbox>,
    /// The first of its workers. They form a list through `next`, which belongs to their owner.
    first_worker: Cell<Option<&'static Thread>>,
    next: Padded<Cell<Option<&'static Thread>>>,
    /// The last worker that its running teams use.
    pub last_busy: Cell<Option<&'static Thread>>,
    /// The place that it is bound to.
    pub place: Cell<Option<u32>>,
    /// The team of which a thread of the program's own is the only member.
    initial_team: OnceCell<&'static Team>,
}

// SAFETY: other threads use only the mailbox, and the owner `next`.
unsafe impl Sync for Thread {}

/// The member that the calling thread now is.
#[inline(always)]
pub fn current() -> &'static Member {
    local::get().unwrap_or_else(lifetime::adopt)
}

impl Thread {
    /// Ends all its workers, which are idle, and theirs.
    pub fn dismiss_workers(&self) {
        let first = self.first_worker.take();
        AWAKE.fetch_sub((first.is_some() && self.initial_team.get().is_some()).into(), Relaxed);
        for worker in std::iter::successors(first, |worker| worker.next.get()) {
            worker.mailbox.post(None);
            worker.mailbox.bell.ring();
        }
    }

    /// Takes the next free worker, and starts one if need be. `None` if the system has no more threads to give.
    #[inline]
    pub fn hire(&self) -> Option<&'static Thread> {
        let link = self.last_busy.get().map_or(&self.first_worker, |last| &last.next);
        if link.get().is_none() {
            link.set(Some(worker::start(self)?));
        }
        self.last_busy.set(link.get());
        link.get()
    }
}
