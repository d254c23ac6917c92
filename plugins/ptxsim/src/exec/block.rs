//! A resident block: its warps, which take turns on one host thread, its barriers and its shared memory.

use super::frames::Frames;
use super::scheduler::{Arrival, Context, Pause, QUANTUM, Scheduler};
use super::warp::Activity;
use super::{Launch, Mask, ROW_BYTES, Report, Row, Warp, lanes, shuffle};
use crate::check::Checker;
use crate::fault::Fault;
use crate::memory::Region;
use crate::stats::Counts;
use std::sync::Arc;

/// How often spinning warps are retried before the block gives way.
const SPINS: u32 = 64;
const REPORTED_CALLS: usize = 8;

/// How a block's time slice ended.
pub enum Slice {
    Finished,
    Preempted,
    Spinning(Activity),
}

#[derive(Clone, Copy, Default)]
struct Barrier {
    arrived: u32,
    /// A set of warps.
    waiting: u32,
    threads: Option<u32>,
    votes: u32,
    voters: u32,
}

/// The storage for one block at a time. The sets of warps have a bit for each.
pub struct Block<'a> {
    launch: &'a Launch,
    warps: Vec<(Warp, Scheduler)>,
    frames: Frames<'a>,
    shared: Region,
    _shared_storage: Vec<Row>,
    barriers: [Barrier; 16],
    unstarted: u32,
    unfinished: u32,
    blocked: u32,
    checker: Option<Checker<'a>>,
    /// Present if the order of warps is shuffled.
    random: Option<u64>,
}

impl<'a> Block<'a> {
    pub fn new(launch: &'a Arc<Launch>) -> Block<'a> {
        let end = launch.shared_ranges().map(|(_, range)| range.end).max().unwrap_or(0).next_multiple_of(16);
        let mut storage = Vec::<Row>::with_capacity(Region::storage_bytes(end).div_ceil(ROW_BYTES));
        // SAFETY: the block keeps the storage. Its shadow is written here, and its valid bytes by `start`.
        let shared = unsafe { Region::new(storage.as_mut_ptr().cast(), end) };
        shared.close(0, end);
        launch.shared_ranges().for_each(|(_, range)| shared.open(range.start, range.len()));
        let warp = |index| (Warp::new(launch, index, shared), Scheduler::default());
        Block {
            launch,
            warps: (0..launch.threads().div_ceil(32)).map(warp).collect(),
            frames: Frames::default(),
            shared,
            _shared_storage: storage,
            barriers: Default::default(),
            unstarted: 0,
            unfinished: 0,
            blocked: 0,
            checker: Checker::new(launch, end),
            random: None,
        }
    }

    /// Becomes the grid's block number `index`.
    pub fn start(&mut self, index: u64) {
        let [width, height, _] = self.launch.grid.map(u64::from);
        let place = [index % width, index / width % height, index / width / height].map(|axis| axis as u32);
        for (warp, _) in &mut self.warps {
            (warp.block, warp.block_tag) = (place, index as u32);
        }
        self.launch.shared_ranges().for_each(|(_, range)| self.shared.poison(range.start, range.len()));
        self.checker.iter_mut().for_each(|checker| checker.start_block(index));
        self.random = self.launch.seed.map(|seed| seed ^ index << 32);
        self.barriers = Default::default();
        self.unstarted = u32::MAX >> (32 - self.warps.len());
        self.unfinished = self.unstarted;
    }

    pub fn run(&mut self) -> Result<Slice, Report> {
        let mut spins = 0;
        while self.unfinished != 0 {
            let (mut preempted, mut spinning) = (false, false);
            if self.unfinished == self.blocked {
                return Err(self.deadlock());
            }
            let first = self.random.as_mut().map_or(0, |state| shuffle::draw(state) as usize % self.warps.len());
            for index in lanes((self.unfinished & !self.blocked).rotate_right(first as u32)) {
                let index = (index + first) % 32;
                match self.run_warp(index).map_err(|fault| self.report(index, &fault))? {
                    Pause::Finished => {
                        self.unfinished &= !(1 << index);
                        if self.blocked != 0 {
                            (0..self.barriers.len()).for_each(|id| self.open_if_full(id));
                        }
                    }
                    Pause::Arrived(arrival) => self.arrive(index, arrival),
                    Pause::Spinning => spinning = true,
                    Pause::Preempted => preempted = true,
                }
            }
            spins += u32::from(spinning);
            if spins == SPINS || (spinning && preempted) {
                return Ok(Slice::Spinning(self.take_activity(preempted)));
            }
            if preempted || self.launch.has_failed() {
                return Ok(Slice::Preempted);
            }
        }
        Ok(Slice::Finished)
    }

    fn run_warp(&mut self, index: usize) -> Result<Pause, Box<Fault>> {
        let (launch, is_new) = (self.launch, self.unstarted & 1 << index != 0);
        self.unstarted &= !(1 << index);
        let quantum = self.random.as_mut().map_or(QUANTUM, |state| 1 << (shuffle::draw(state) % 8));
        let (scheduler, mut cx) = self.warp(index);
        if is_new {
            let lanes = (launch.threads() - 32 * index as u32).min(32);
            scheduler.start(&mut cx, Mask::MAX >> (32 - lanes))?;
        }
        scheduler.run(&mut cx, quantum)
    }

    fn warp(&mut self, index: usize) -> (&mut Scheduler, Context<'_, 'a>) {
        let (warp, scheduler) = &mut self.warps[index];
        (scheduler, Context { warp, frames: &mut self.frames, launch: self.launch, checker: self.checker.as_mut() })
    }

    fn arrive(&mut self, index: usize, arrival: Arrival) {
        let barrier = &mut self.barriers[arrival.id];
        barrier.arrived += 1;
        barrier.threads = arrival.threads;
        barrier.votes += arrival.votes;
        barrier.voters += self.warps[index].0.live.count_ones();
        if arrival.waits {
            barrier.waiting |= 1 << index;
            self.blocked |= 1 << index;
        } else {
            let (scheduler, mut cx) = self.warp(index);
            scheduler.pass_barrier(&mut cx, 0, 0);
        }
        self.open_if_full(arrival.id);
    }

    fn open_if_full(&mut self, id: usize) {
        let barrier = self.barriers[id];
        if barrier.arrived < barrier.threads.map_or(self.unfinished.count_ones(), |threads| threads / 32) {
            return;
        }
        self.barriers[id] = Barrier::default();
        self.blocked &= !barrier.waiting;
        self.checker.iter_mut().for_each(Checker::pass_barrier);
        for index in lanes(barrier.waiting) {
            let (scheduler, mut cx) = self.warp(index);
            scheduler.pass_barrier(&mut cx, barrier.votes, barrier.voters);
        }
    }

    fn take_activity(&mut self, worked: bool) -> Activity {
        let mut all = Activity { wrote: worked, ..Activity::default() };
        for (warp, _) in &mut self.warps {
            all.wrote |= std::mem::take(&mut warp.activity.wrote);
            all.used_host_memory |= std::mem::take(&mut warp.activity.used_host_memory);
        }
        all
    }

    pub fn counts(&self) -> impl Iterator<Item = Counts> {
        self.warps.iter().filter_map(|(warp, _)| warp.counts)
    }

    fn deadlock(&self) -> Report {
        let index = self.blocked.trailing_zeros() as usize;
        let lane = self.warps[index].1.current.mask.trailing_zeros() as usize;
        let message = "deadlock: every warp of the block waits at a barrier that too few threads reach";
        self.report(index, &Fault::failure(lane, message.into()))
    }

    fn report(&self, index: usize, fault: &Fault) -> Report {
        let (warp, scheduler) = &self.warps[index];
        let path = scheduler.current;
        let mut places = vec![(self.frames.program(path.frame), path.pc)];
        places.extend(self.frames.calls(path.frame));
        places.dedup_by_key(|(program, pc)| (program.id, *pc));
        // Library code has no source lines, and what matters then is the line that called it.
        let known = places.iter().position(|(program, pc)| program.source_of(*pc).is_some()).unwrap_or(0);
        let ([bx, by, bz], [x, y, z]) = (warp.block, warp.thread.map(|axis| axis[fault.lane]));
        let place = fault.place.clone().unwrap_or_else(|| places[known].0.place_of(places[known].1));
        let mut text = format!("{place}: {}", fault.message);
        for &(program, call) in places.iter().skip(known + 1).take(REPORTED_CALLS) {
            text += &format!("\n  called from {}", program.place_of(call));
        }
        text += &format!("\n  in kernel `{}`, block ({bx}, {by}, {bz}), thread ({x}, {y}, {z})", self.launch.name());
        Report { code: fault.code, text }
    }
}
