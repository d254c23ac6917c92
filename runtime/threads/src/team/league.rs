//! Leagues of teams (10.2), target regions, which are leagues of one, and OpenACC's gangs.
//!
//! A league is cut into parts of consecutive teams, one for each thread that it could have. The threads that it does
//! get, which are fewer while other leagues run, share the parts. Reductions go by parts, so their bits do not vary.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use ferry_abi::threads::ForkFlags;

use super::{Group, Job, Member, Request, Shape, part_of};
use crate::bell::Padded;
use crate::settings::{Controls, Policy, settings};

/// Sizes meant for a GPU would be hundreds of threads to a team. A league's teams get this many, or one a core.
const LARGE_TEAM: u32 = 8;

/// The workers that all running leagues have.
static BUSY: Padded<AtomicU32> = Padded(AtomicU32::new(0));

/// In a forked child, where other threads' leagues never end.
pub fn forget_leagues() {
    BUSY.store(0, Relaxed);
}

#[derive(Clone, Copy, PartialEq)]
pub struct League {
    parts: u32,
    /// Each team starts as a parallel region that asks for this many threads.
    threads: Option<u32>,
}

impl Member {
    #[inline]
    pub(super) fn fork_league(&'static self, request: &Request, job: Job) {
        let (settings, controls) = (settings(), self.controls());
        let are_gangs = request.flags.contains(ForkFlags::INDEPENDENT);
        let available = settings.gang_threads.filter(|_| are_gangs).unwrap_or(controls.threads);
        let threads = request.worthwhile(available);
        let asked = if request.teams == 0 && !are_gangs { settings.teams() } else { request.teams };
        let count = if asked == 0 { (threads / request.threads.max(1)).max(1) } else { asked };
        let parts = count.min(threads);

        let mut thread_limit = match (request.thread_limit, settings.teams_thread_limit()) {
            (0, 0) => settings.thread_limit,
            (0, limit) | (limit, _) => limit,
        };
        if request.threads > LARGE_TEAM && request.teams != 1 {
            thread_limit = thread_limit.min(settings.cores.max(LARGE_TEAM));
        }
        let has_threads = request.flags.contains(ForkFlags::THREADS) && !are_gangs;
        let league = League { parts, threads: has_threads.then_some(request.threads) };
        let initial = Shape {
            size: 1,
            level: 0,
            active_level: 0,
            threads_are_free: asked == 0 || has_threads && request.threads == 0 && available > 1,
            parent: Some(self),
            controls: Controls { threads: threads / parts, ..controls },
            group: Group { number: 0, count, thread_limit, collector: None },
            policy: Policy::Unbound,
            league: None,
        };
        if parts == 1 {
            return (0..count).for_each(|number| self.run_team(league, initial, number, job));
        }
        let granted = |busy: u32| (parts - 1).min((available - 1).saturating_sub(busy));
        let workers = granted(BUSY.update(Relaxed, Relaxed, |busy| busy + granted(busy)));
        self.run_region(Shape { size: workers + 1, league: Some(league), ..initial }, job);
        BUSY.fetch_sub(workers, Relaxed);
    }

    pub(super) fn run_parts(&'static self, league: League, job: Job) {
        let shape = self.shape();
        let initial = Shape {
            size: 1,
            parent: Some(self),
            group: Group { collector: Some(self), ..shape.group },
            league: None,
            ..*shape
        };
        for part in part_of(league.parts.into(), shape.size, self.number) {
            self.own.part.set(part as u32);
            for number in part_of(shape.group.count.into(), league.parts, part as u32) {
                self.run_team(league, initial, number as u32, job);
            }
        }
    }

    #[inline]
    fn run_team(&'static self, league: League, mut initial: Shape, number: u32, job: Job) {
        initial.group.number = number;
        let shape =
            league.threads.map_or(initial, |threads| initial.nested(self, &Request { threads, ..Request::default() }));
        self.run_region(shape, job);
    }
}
