//! Tasks (12).
//!
//! A task runs at once on the thread that makes it, with no atomic operation, unless queueing it may give another
//! thread something to do. All tasks are tied. A task's record lives until those of its descendants are gone, so an
//! implicit task without references has nothing left under it, and barriers need no team-wide count.

mod depend;
mod grain;
mod group;
mod queue;
mod record;
mod start;
mod wait;

use std::cell::{Cell, UnsafeCell};
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicU8, AtomicU64};

pub use depend::Access;
pub use group::UNKNOWN_REDUCTION;
pub use queue::{Queue, Queues};
pub use record::{Returned, TaskRef};

use crate::settings::Controls;
use crate::team::{Job, Member};

/// In [`Task::counts`]: a child that is not complete.
const CHILD: u64 = 1;
/// A child whose record exists.
const REFERENCE: u64 = 1 << 32;
/// The task itself is complete.
const RETIRED: u64 = 1 << 63;

/// The cells belong to the thread that is making or running the task.
#[derive(Default)]
pub struct Task {
    pub controls: Cell<Controls>,
    /// In a free record, the next one.
    parent: Cell<Option<TaskRef>>,
    /// The innermost open task group.
    group: Cell<Option<group::GroupRef>>,
    job: Cell<Option<Job>>,
    /// The member that made it.
    home: Cell<Option<&'static Member>>,
    /// A child that runs at once is counted only if its record outlives it.
    counts: AtomicU64,
    /// Its place among its siblings' dependences.
    node: Cell<Option<Arc<depend::Node>>>,
    brood: UnsafeCell<Option<Box<Brood>>>,
    /// How many tasks its thread had queued when this one was queued, or else started.
    stamp: Cell<u64>,
    /// 0 for an implicit task.
    depth: u32,
    deferred_children: Cell<u32>,
    priority: Cell<u16>,
    /// With `detach`: the body and the event, while they are outstanding.
    holds: AtomicU8,
    is_final: Cell<bool>,
    /// Cancellation does not discard it.
    must_run: Cell<bool>,
    is_oversized: bool,
}

/// What only the parents of dependent or very many tasks need.
#[derive(Default)]
struct Brood {
    dependences: depend::Table,
    grain: grain::Grain,
}

/// A member's own state.
#[derive(Default)]
pub struct Tasks {
    pub implicit: Task,
    /// `None` for the implicit task.
    running: Cell<Option<TaskRef>>,
    free: Cell<Option<TaskRef>>,
    queued: Cell<u64>,
    /// The dependences of the task that is being made.
    accesses: UnsafeCell<Vec<Access>>,
}

impl Task {
    pub fn is_final(&self) -> bool {
        self.is_final.get()
    }

    pub fn is_explicit(&self) -> bool {
        self.depth != 0
    }

    #[inline]
    fn children(&self) -> u32 {
        self.counts.load(Acquire) as u32
    }

    #[inline]
    pub fn has_descendants(&self) -> bool {
        self.counts.load(Acquire) != 0
    }

    /// `action` runs no task.
    fn with_brood<T>(&self, action: impl FnOnce(&mut Brood) -> T) -> T {
        // SAFETY: only the running task's thread uses it, and not from within `action`.
        action(unsafe { &mut *self.brood.get() }.get_or_insert_default())
    }

    #[inline]
    fn has_brood(&self) -> bool {
        // SAFETY: as above.
        unsafe { (*self.brood.get()).is_some() }
    }

    /// For when no later child can depend on an earlier one.
    #[inline]
    pub fn forget_children(&self) {
        self.deferred_children.set(0);
        if self.has_brood() {
            // SAFETY: as above.
            unsafe { *self.brood.get() = None };
        }
    }
}

impl Member {
    #[inline]
    pub fn task(&self) -> TaskRef {
        self.own.tasks.running.get().unwrap_or_else(|| TaskRef::implicit(self))
    }

    #[inline]
    fn run_body(&self, task: TaskRef) {
        let tasks = &self.own.tasks;
        let outer = tasks.running.replace(Some(task));
        task.stamp.set(tasks.queued.get());
        if let Some(job) = task.job.get().filter(|_| !task.is_cancelled() || task.must_run.get()) {
            job.run();
        }
        task.forget_children();
        tasks.running.set(outer);
    }

    /// Runs a task that was never counted.
    #[inline]
    fn run_at_once(&self, task: TaskRef, parent: TaskRef) {
        self.run_body(task);
        if task.has_descendants() {
            parent.counts.fetch_add(REFERENCE, Relaxed);
            task.adjust(RETIRED, Some(self));
        } else {
            task.free(Some(self));
        }
    }

    fn run_counted(&self, task: TaskRef) {
        self.run_body(task);
        if task.holds.load(Relaxed) == 0 || task.holds.fetch_sub(1, AcqRel) == 1 {
            task.complete(Some(self));
        }
    }
}

impl TaskRef {
    /// Makes a task that is not yet started wait for an event too (12.5.2).
    pub fn detach(self) {
        self.holds.store(2, Relaxed);
        self.keep_when_cancelled();
    }

    pub fn keep_when_cancelled(self) {
        self.must_run.set(true);
    }

    /// Any thread may call this.
    pub fn fulfil(self) {
        if self.holds.fetch_sub(1, AcqRel) == 1 {
            self.complete(None);
        }
    }

    /// `member` is the one that has just run the task.
    fn complete(self, member: Option<&Member>) {
        let (Some(parent), Some(home)) = (self.parent.get(), self.home.get()) else { return };
        if let Some(node) = self.node.take() {
            node.finish(|ready| home.team.enqueue(ready, member));
            home.team.bell.ring();
        }
        if self.group.get().is_some_and(group::GroupRef::leave) {
            home.team.bell.ring();
        }
        if self.has_descendants() {
            parent.adjust(CHILD.wrapping_neg(), member);
            self.adjust(RETIRED, member);
        } else {
            self.free(member);
            parent.adjust((CHILD + REFERENCE).wrapping_neg(), member);
        }
    }

    /// Adds to the counts, frees the records that are then unused, and wakes whoever waits for a count of zero.
    fn adjust(mut self, mut change: u64, member: Option<&Member>) {
        let Some(team) = self.home.get().map(|home| home.team) else { return };
        loop {
            let counts = self.counts.fetch_add(change, AcqRel).wrapping_add(change);
            // Unless it is unused, the record may be gone by now.
            let Some(parent) = (counts == RETIRED).then(|| self.parent.get()).flatten() else {
                return if counts as u32 == 0 && counts & RETIRED == 0 {
                    team.bell.ring();
                };
            };
            self.free(member);
            (self, change) = (parent, REFERENCE.wrapping_neg());
        }
    }
}
