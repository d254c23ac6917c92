//! How many threads a region gets (10.1.1).

use std::sync::atomic::Ordering::Relaxed;

use ferry_abi::threads::ForkFlags;

use super::{Job, Member, Shape};
use crate::settings::{MOST_THREADS, UNLIMITED, settings};

/// The instructions that make up for waking one more thread, given that most run several to a vector.
const WORK_PER_THREAD: u64 = 12_000;

/// The arguments of `ferry_fork`. A size of 0 is the runtime's choice.
#[derive(Clone, Copy, Default)]
pub struct Request {
    pub flags: ForkFlags,
    pub teams: u32,
    pub threads: u32,
    pub thread_limit: u32,
    pub work: u64,
}

impl Request {
    /// As many of `available` threads as the work is worth.
    #[inline]
    pub(super) fn worthwhile(&self, available: u32) -> u32 {
        let worth = if self.work == 0 { u64::MAX } else { self.work / WORK_PER_THREAD };
        worth.min(available.min(MOST_THREADS).into()).max(1) as u32
    }
}

impl Member {
    #[inline]
    pub fn fork(&'static self, request: &Request, job: Job) {
        if request.flags.intersects(ForkFlags::TEAMS | ForkFlags::INDEPENDENT) {
            return self.fork_league(request, job);
        }
        let outer = Shape { controls: self.controls(), ..*self.shape() };
        let mut shape = outer.nested(self, request);
        if shape.size == 1 || shape.active_level == 1 || shape.group.thread_limit == UNLIMITED {
            return self.run_region(shape, job);
        }
        let Some(outermost) = self.lineage().filter(|member| !member.is_alone()).last() else {
            return self.run_region(shape, job);
        };
        let (busy, spare) = (&outermost.team.nested_workers, shape.group.thread_limit - outermost.shape().size);
        let granted = |busy: u32| (shape.size - 1).min(spare - busy);
        let workers = granted(busy.update(Relaxed, Relaxed, |busy| busy + granted(busy)));
        shape.shrink(workers + 1);
        self.run_region(shape, job);
        busy.fetch_sub(workers, Relaxed);
    }
}

impl Shape {
    /// The shape of a parallel region in this one.
    #[inline]
    pub(super) fn nested(&self, parent: &'static Member, request: &Request) -> Self {
        let mut controls = self.controls;
        let wanted = if request.threads == 0 { controls.threads } else { request.threads };
        let limit = match controls.is_dynamic {
            _ if self.active_level >= controls.max_active_levels.into() => 1,
            true => self.group.thread_limit.min(settings().cores),
            false => self.group.thread_limit,
        };
        let allowed = wanted.min(limit).min(MOST_THREADS);
        let size = request.worthwhile(allowed);
        if let Some(&threads) = settings().threads.get(self.level as usize + 1) {
            controls.threads = threads;
        }
        Self {
            size,
            level: self.level + 1,
            active_level: self.active_level + u32::from(size > 1),
            threads_are_free: allowed > 1 || self.level == 0 && self.threads_are_free,
            parent: Some(parent),
            controls,
            group: self.group,
            policy: self.policy,
            league: None,
        }
    }

    pub(super) fn shrink(&mut self, size: u32) {
        if size == 1 && self.size > 1 && self.league.is_none() {
            self.active_level -= 1;
            self.threads_are_free = false;
        }
        self.size = size;
    }
}
