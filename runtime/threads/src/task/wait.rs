//! Task scheduling points (12.9): a member that waits runs tasks meanwhile.

use std::sync::atomic::Ordering::Relaxed;

use ferry_abi::threads::TaskFlags;

use super::TaskRef;
use crate::team::Member;

impl Member {
    #[inline]
    pub fn taskwait(&self) {
        let task = self.task();
        if task.children() != 0 {
            self.work_for(Some(task), &|| task.children() == 0);
        }
    }

    /// Starts a task that has only the dependences added so far.
    pub fn start_empty_task(&'static self, flags: TaskFlags) {
        // SAFETY: the task has just been made.
        let task = unsafe { TaskRef::of_data(self.new_task(0, 1)) };
        self.start_task(task, None, flags, 0);
    }

    pub fn taskyield(&self) {
        if !self.run_one(Some(self.task())) {
            // The program is probably polling for something that another thread does.
            crate::bell::yield_if_crowded();
        }
    }

    /// Waits in a barrier, where any of the team's tasks may run.
    #[inline]
    pub fn work_in_barrier(&self, condition: impl Fn() -> bool) {
        let team = self.team;
        if team.bell.wait_for(|| if condition() { Some(false) } else { team.has_tasks().then_some(true) }) {
            self.work_for(None, &condition);
            self.own.tasks.implicit.stamp.set(self.own.tasks.queued.get());
        }
    }

    #[inline]
    pub(super) fn work_until(&self, waiter: Option<TaskRef>, condition: impl Fn() -> bool) {
        if !condition() {
            self.work_for(waiter, &condition);
        }
    }

    pub(super) fn run_one(&self, waiter: Option<TaskRef>) -> bool {
        self.find_task(waiter).map(|task| self.run_counted(task)).is_some()
    }

    #[inline(never)]
    fn work_for(&self, waiter: Option<TaskRef>, condition: &dyn Fn() -> bool) {
        let idle = &self.team.queues.idle;
        while !condition() {
            if self.run_one(waiter) {
                continue;
            }
            idle.fetch_add(1, Relaxed);
            let task =
                self.team.bell.wait_for(|| if condition() { Some(None) } else { self.find_task(waiter).map(Some) });
            idle.fetch_sub(1, Relaxed);
            task.inspect(|&task| self.run_counted(task));
        }
    }
}
