//! A region from fork to join. One cache line goes to each worker, its mailbox, and one comes back, its outcome.
//!
//! A worker that is done goes straight back to its mailbox. If the region defers a task, whoever defers the first one
//! summons all workers, and they run tasks until the primary thread dismisses them.

use std::cell::UnsafeCell;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, fence};

use super::reduce::Partials;
use super::{Job, Member, Shape, Team};
use crate::pool::local;
use crate::settings::settings;

#[derive(Default)]
#[repr(C)]
pub struct Outcome {
    /// How often the worker has finished a body, or its help with tasks.
    reports: AtomicU32,
    /// For the primary thread: it has not yet posted to all workers.
    is_posting: AtomicBool,
    pub partials: UnsafeCell<Partials>,
}

#[derive(Default)]
pub struct Tasking {
    has_tasks: AtomicBool,
    is_dismissed: AtomicBool,
}

impl Team {
    #[inline]
    pub fn has_tasks(&self) -> bool {
        self.tasking.has_tasks.load(Acquire)
    }
}

impl Member {
    /// Runs `job` on a new team, of which the calling thread is the primary.
    #[inline]
    pub(super) fn run_region(&'static self, mut shape: Shape, job: Job) {
        if settings().affinity.matters {
            shape.policy = self.next_policy(shape.league.is_some());
        }
        let team = *self.own.inner.get_or_init(Team::new);
        let primary = team.seat(0, self.thread());
        local::set(Some(primary));
        if shape.size == 1 {
            team.set_shape(shape);
            primary.work(job);
        } else {
            primary.lead(shape, job);
        }
        primary.close();
        local::set(Some(self));
    }

    #[inline(never)]
    fn lead(&'static self, mut shape: Shape, job: Job) {
        let (team, thread) = (self.team, self.thread());
        self.own.last_busy.set(thread.last_busy.get());
        let hired = (1..shape.size).map_while(|number| Some(team.seat(number, thread.hire()?))).count();
        shape.shrink(hired as u32 + 1);
        if *team.shape() != shape {
            team.set_shape(shape);
        }
        self.result.is_posting.store(true, Relaxed);
        self.others().for_each(|member| member.thread().mailbox.post(Some((member, job))));
        self.result.is_posting.store(false, Release);
        fence(SeqCst);
        self.others().for_each(|member| member.thread().mailbox.bell.ring_after_fence());

        self.work(job);
        self.await_reports();
    }

    #[inline]
    fn await_reports(&self) {
        for worker in self.others() {
            let awaited = worker.awaited.get().wrapping_add(1);
            worker.awaited.set(awaited);
            self.work_in_barrier(|| worker.result.reports.load(Acquire) == awaited);
        }
    }

    /// The primary thread's last steps, when all members have run the body.
    #[inline]
    fn close(&'static self) {
        let team = self.team;
        if team.has_tasks() {
            self.finish_tasks();
        }
        team.complete_reductions();
        self.end_worksharing();
        self.reset_barrier();
        team.end_cancellation();
        if !self.is_alone() {
            self.thread().last_busy.set(self.own.last_busy.get());
        }
    }

    #[inline(never)]
    fn finish_tasks(&'static self) {
        let team = self.team;
        team.members().iter().for_each(|member| self.work_in_barrier(|| !member.own.tasks.implicit.has_descendants()));
        team.tasking.is_dismissed.store(true, Release);
        team.bell.ring();
        self.await_reports();
        team.tasking.is_dismissed.store(false, Relaxed);
        team.tasking.has_tasks.store(false, Relaxed);
    }

    /// Comes before each task is deferred.
    #[inline]
    pub fn announce_tasks(&self) {
        let team = self.team;
        if !team.has_tasks() && !team.tasking.has_tasks.swap(true, AcqRel) && !self.is_alone() {
            // A summons must not overtake the worker's post.
            while team.members()[0].result.is_posting.load(Acquire) {
                std::thread::yield_now();
            }
            team.members()[1..].iter().for_each(|worker| worker.thread().mailbox.summon());
            team.bell.ring();
        }
    }

    /// A worker's part in a region.
    pub fn serve(&'static self, job: Job) {
        self.work(job);
        self.report();
    }

    /// A worker's answer to a summons.
    pub fn help(&self) {
        self.work_in_barrier(|| self.team.tasking.is_dismissed.load(Acquire));
        self.report();
    }

    fn report(&self) {
        self.result.reports.store(self.result.reports.load(Relaxed).wrapping_add(1), Release);
        self.team.bell.ring();
    }

    #[inline]
    fn work(&'static self, job: Job) {
        self.begin();
        if settings().affinity.matters {
            self.take_place();
        }
        match self.shape().league {
            Some(league) => self.run_parts(league, job),
            None => job.run(),
        }
        self.end_open_groups();
        self.own.tasks.implicit.forget_children();
    }

    #[inline]
    pub(super) fn begin(&self) {
        self.own.tasks.implicit.controls.set(self.shape().controls);
        self.own.progress.reset();
        self.own.barrier_goal.set(0);
        self.forget_partials();
    }
}
