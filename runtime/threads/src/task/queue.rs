//! Ready tasks. A member takes the newest of its own, and steals the oldest of another's.
//!
//! A thief must see a task before taking it, as it may run only descendants of the task that it waits in (12.9). So
//! the queues have locks. Few tasks pass through them.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};

use parking_lot::Mutex;

use super::TaskRef;
use crate::bell::Padded;
use crate::team::{Member, Team};

/// A thief looks this far up a task's ancestors, and otherwise leaves it to its queue's owner.
const FURTHEST_ANCESTOR: u32 = 64;
/// Pauses after seeing a task that it may not run, so that a thief does not hog the lock.
const REFUSED_BACKOFF: u32 = 32;

#[derive(Default)]
pub struct Queue {
    length: AtomicUsize,
    tasks: Mutex<VecDeque<TaskRef>>,
}

/// The team's part.
#[derive(Default)]
pub struct Queues {
    /// Tasks with a priority, highest first, and those that an event has made ready.
    shared: Padded<Queue>,
    /// Members that are looking for a task.
    pub(super) idle: Padded<AtomicU32>,
}

impl Queues {
    #[inline]
    pub(super) fn has_idle(&self) -> bool {
        self.idle.load(Relaxed) != 0
    }
}

impl Queue {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.length.load(Relaxed)
    }

    fn change<T>(&self, action: impl FnOnce(&mut VecDeque<TaskRef>) -> T) -> T {
        let mut tasks = self.tasks.lock();
        let result = action(&mut tasks);
        self.length.store(tasks.len(), Relaxed);
        result
    }

    #[inline]
    fn take(&self, action: impl FnOnce(&mut VecDeque<TaskRef>) -> Option<TaskRef>) -> Option<TaskRef> {
        (self.len() != 0).then(|| self.change(action)).flatten()
    }
}

impl TaskRef {
    fn descends_from(self, ancestor: TaskRef, furthest: u32) -> bool {
        let generations = self.depth.saturating_sub(ancestor.depth);
        let line = || std::iter::successors(Some(self), |task| task.parent.get());
        self.group.get().is_some_and(|group| group.is_of(ancestor))
            || generations <= furthest && line().nth(generations as usize) == Some(ancestor)
    }
}

impl Team {
    /// `member` is the caller, if it has just made the task or run one of its siblings.
    pub(super) fn enqueue(&self, task: TaskRef, member: Option<&Member>) {
        match member.filter(|_| task.priority.get() == 0) {
            Some(member) => {
                let queued = &member.own.tasks.queued;
                queued.set(queued.get() + 1);
                task.stamp.set(queued.get());
                member.queue.change(|tasks| tasks.push_back(task));
            }
            None => self.queues.shared.change(|tasks| {
                tasks.insert(tasks.partition_point(|queued| queued.priority.get() >= task.priority.get()), task);
            }),
        }
        self.bell.ring();
    }
}

impl Member {
    /// A ready task that descends from `waiter`, or any in a barrier.
    pub(super) fn find_task(&self, waiter: Option<TaskRef>) -> Option<TaskRef> {
        let is_allowed = |task: TaskRef, furthest| waiter.is_none_or(|waiter| task.descends_from(waiter, furthest));
        let shared = self
            .team
            .queues
            .shared
            .take(|tasks| tasks.remove(tasks.iter().position(|&task| is_allowed(task, u32::MAX))?));
        // All that this thread has queued since the waiter started descends from it.
        let floor = waiter.map_or(0, |waiter| waiter.stamp.get());
        let own = || self.queue.take(|tasks| tasks.pop_back_if(|task| task.stamp.get() > floor));
        let steal = |other: &Member| {
            let task = other.queue.take(|tasks| tasks.pop_front_if(|task| is_allowed(*task, FURTHEST_ANCESTOR)));
            if task.is_none() && other.queue.len() != 0 {
                (0..REFUSED_BACKOFF).for_each(|_| std::hint::spin_loop());
            }
            task
        };
        shared.or_else(own).or_else(|| self.others().find_map(steal))
    }
}
