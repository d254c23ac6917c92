//! Whether a new task runs at once or is deferred.

use std::sync::atomic::Ordering::Relaxed;

use ferry_abi::threads::TaskFlags;

use super::depend::{Access, Node, Nodes};
use super::{CHILD, REFERENCE, TaskRef};
use crate::settings::settings;
use crate::team::{Job, Member};

/// While all threads are busy, a recursion keeps this many tasks queued. They are its oldest, and so its largest.
const SHORT_QUEUE: usize = 3;
/// For a task that makes many, as a loop does. It should run one itself only when the others have plenty to do.
const LONG_QUEUE: usize = 256;
const MANY_CHILDREN: u32 = 8;
/// A parent with this many unfinished children helps with them, which bounds their memory.
const BACKLOG: u32 = 1 << 14;
/// A chain of tasks that each make the next is queued this often, or running them at once would fill the stack.
const CHAIN_LENGTH: u32 = 256;

impl Member {
    /// Adds a dependence to the task that is being made.
    #[inline]
    pub fn add_access(&self, access: Access) {
        self.with_accesses(|accesses| accesses.push(access));
    }

    #[inline]
    fn with_accesses<T>(&self, action: impl FnOnce(&mut Vec<Access>) -> T) -> T {
        // SAFETY: the list is this thread's, and no action runs a task.
        action(unsafe { &mut *self.own.tasks.accesses.get() })
    }

    /// Without a job the task only orders others.
    #[inline]
    pub fn start_task(&'static self, task: TaskRef, job: Option<Job>, flags: TaskFlags, priority: i32) {
        let parent = self.task();
        task.job.set(job);
        let is_plain = self.with_accesses(|accesses| accesses.is_empty()) && task.holds.load(Relaxed) == 0;
        let is_undeferred = flags.contains(TaskFlags::UNDEFERRED) || parent.is_final();
        task.is_final.set(parent.is_final() || flags.contains(TaskFlags::FINAL));
        if is_plain && (is_undeferred || priority <= 0 && !self.wants_more(&task, &parent)) {
            self.run_at_once(task, parent);
        } else {
            self.start_with_care(task, is_undeferred, priority);
        }
    }

    #[inline]
    fn wants_more(&self, task: &TaskRef, parent: &TaskRef) -> bool {
        if task.depth.is_multiple_of(CHAIN_LENGTH) {
            // The program's own thread has no region whose end would run it.
            return self.shape().parent.is_some();
        }
        let queued = self.queue.len();
        let is_wanted =
            || parent.depth <= 1 || parent.deferred_children.get() >= MANY_CHILDREN || self.team.queues.has_idle();
        !self.is_alone() && (queued < SHORT_QUEUE || queued < self.long_queue() && is_wanted())
    }

    fn long_queue(&self) -> usize {
        LONG_QUEUE.max(8 * self.shape().size as usize)
    }

    #[inline(never)]
    fn start_with_care(&'static self, task: TaskRef, is_undeferred: bool, priority: i32) {
        let parent = self.task();
        // Tasks that this thread runs meanwhile need the list too.
        let mut accesses = self.with_accesses(std::mem::take);
        let is_detached = task.holds.load(Relaxed) != 0;
        let is_fine_grained = parent.has_brood() && parent.with_brood(|brood| brood.grain.is_fine());
        let mut blockers = parent.predecessors(&accesses);
        if is_undeferred {
            blockers.drain(..).for_each(|node| self.work_until(Some(parent), || node.is_done()));
        } else if is_fine_grained || parent.children() > BACKLOG {
            self.catch_up(&mut blockers, is_fine_grained);
        }
        task.priority.set(priority.clamp(0, settings().max_task_priority.min(u16::MAX.into()) as i32) as u16);
        let is_urgent = task.priority.get() > 0 && !self.is_alone() && parent.children() < BACKLOG;
        let is_wanted = !is_fine_grained && task.job.get().is_some() && self.wants_more(&task, &parent);
        let runs_now = blockers.is_empty() && (is_undeferred || !is_urgent && !is_wanted);
        let node = (!accesses.is_empty() && (is_detached || !runs_now)).then(|| {
            let node = Node::new(task);
            parent.with_brood(|brood| brood.dependences.record(&accesses, &node));
            task.node.set(Some(node.clone()));
            node
        });
        accesses.clear();
        self.with_accesses(|own| *own = accesses);

        if runs_now && !is_detached {
            return self.run_at_once(task, parent);
        }
        self.count(task, parent);
        if runs_now {
            self.run_counted(task);
        } else if node.is_none_or(|node| node.follow(&blockers)) {
            self.team.enqueue(task, Some(self));
        }
    }

    /// Runs ready tasks, while there are any, until the backlog is short or the new task is free to run.
    fn catch_up(&'static self, blockers: &mut Nodes, is_fine_grained: bool) {
        let parent = self.task();
        while parent.children() > BACKLOG || is_fine_grained && !blockers.is_empty() {
            if !self.run_one(Some(parent)) {
                break;
            }
            blockers.retain(|node| !node.is_done());
            if is_fine_grained && !parent.with_brood(|brood| brood.grain.is_fine()) {
                break;
            }
        }
    }

    fn count(&self, task: TaskRef, parent: TaskRef) {
        self.announce_tasks();
        parent.counts.fetch_add(CHILD + REFERENCE, Relaxed);
        task.group.get().inspect(|group| group.join());
        let deferred = parent.deferred_children.get().saturating_add(1);
        parent.deferred_children.set(deferred);
        if super::grain::is_time_to_try(deferred, self.long_queue()) {
            parent.with_brood(|brood| brood.grain.try_out());
        }
    }
}
