//! A region from fork to join. One cache line goes to each worker, its mailbox, and one comes back, its outcome.

use std::cell::UnsafeCell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, fence};

use super::reduce::Partials;
use super::{Job, Member, Shape, Team};
use crate::pool::local;

#[derive(Default)]
#[repr(C)]
pub struct Outcome {
    is_done: AtomicBool,
    pub partials: UnsafeCell<Partials>,
}

impl Member {
    /// Runs `job` on a new team, of which the calling thread is the primary.
    #[inline]
    pub(super) fn run_region(&'static self, shape: Shape, job: Job) {
        let team = *self.own.inner.get_or_init(Team::new);
        let primary = team.seat(0, self.thread());
        local::set(Some(primary));
        if shape.size == 1 && shape.league.is_none() {
            team.set_shape(shape);
            primary.begin();
            job.run();
        } else {
            primary.lead(shape, job);
        }
        local::set(Some(self));
    }

    fn lead(&'static self, mut shape: Shape, job: Job) {
        let (team, thread) = (self.team, self.thread());
        let last_busy = thread.last_busy.get();
        let hired = (1..shape.size).map_while(|number| Some(team.seat(number, thread.hire()?))).count();
        shape.shrink(hired as u32 + 1);
        if *team.shape() != shape {
            team.set_shape(shape);
        }
        let workers = &team.members()[1..];
        workers.iter().for_each(|&member| member.thread().mailbox.post(Some((member, job))));
        fence(SeqCst);
        workers.iter().for_each(|member| member.thread().mailbox.bell.ring_after_fence());

        self.work(job);
        for worker in workers {
            team.bell.wait_until(|| worker.result.is_done.load(Acquire));
            worker.result.is_done.store(false, Relaxed);
        }
        team.complete_reductions();
        thread.last_busy.set(last_busy);
    }

    /// A worker's part in a region.
    pub fn serve(&'static self, job: Job) {
        self.work(job);
        self.result.is_done.store(true, Release);
        self.team.bell.ring();
    }

    #[inline]
    fn work(&'static self, job: Job) {
        self.begin();
        match self.shape().league {
            Some(league) => self.run_parts(league, job),
            None => job.run(),
        }
    }

    #[inline]
    pub(super) fn begin(&self) {
        self.own.implicit.controls.set(self.shape().controls);
    }
}
