//! Which accesses happen before which (PTX ISA, "Memory Consistency Model").
//!
//! A block's time is a *stamp*, which grows whenever its threads synchronise. Its upper bits are a serial number that no
//! other block of any launch has, so a stamp also tells whose it is, and old records need no clearing. An access happens
//! before a thread's present if it is
//! - from an earlier launch, or the thread's own;
//! - from its block, before the last barrier, or from its warp, before the last shuffle or vote;
//! - or covered by a release that came before the thread's last acquire.
//!
//! Releases are numbered across the launch, and an acquire sees all earlier ones, whatever their address and scope. That
//! takes one number a thread, where vector clocks would take one for every other thread.

use super::shadow::Record;
use crate::exec::{Mask, lanes};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

const TICK_BITS: u32 = 9;
/// What a record's stamp has room for.
const MAX_SERIAL: u64 = (1 << (39 - TICK_BITS)) - 1;

static NEXT_SERIAL: AtomicU64 = AtomicU64::new(1);

/// Whose earlier accesses a release makes visible.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Group {
    Thread(usize),
    Warp(usize),
    Block,
}

#[derive(Default)]
pub struct GridOrder {
    /// Stamps below this are from earlier launches.
    first_stamp: OnceLock<u64>,
    releases: AtomicU64,
    history: Mutex<History>,
}

#[derive(Default)]
struct History {
    /// By serial number. A launch on another queue may have taken some in between.
    blocks: FxHashMap<u64, u64>,
    /// The stamp before which accesses are covered, and the release's number. Both rise.
    published: FxHashMap<(u64, Group), Vec<(u64, u64)>>,
}

impl GridOrder {
    /// The number of the block that made a record, if it is of this launch.
    pub fn block_of(&self, record: Record) -> Option<u64> {
        self.history.lock().blocks.get(&(record.stamp() >> TICK_BITS)).copied()
    }
}

pub struct BlockOrder<'a> {
    grid: &'a GridOrder,
    block: u64,
    pub first_of_grid: u64,
    pub first_of_block: u64,
    pub now: u64,
    /// The block's serial numbers before the present one.
    old_serials: Vec<u64>,
    last_barrier: u64,
    warps: Vec<WarpOrder>,
    /// Whether any thread has knowledge of releases, or a fence, to pass on.
    has_news: bool,
}

#[derive(Clone, Copy, Default)]
struct WarpOrder {
    last_meeting: u64,
    /// The lanes whose next atomic write is a release.
    fenced: Mask,
    /// The number of releases at each lane's last atomic read, and at its last acquire.
    observed: [u64; 32],
    acquired: [u64; 32],
}

impl WarpOrder {
    fn merge(&mut self, others: &[WarpOrder]) {
        let latest = |pick: fn(&WarpOrder) -> [u64; 32]| [others.iter().flat_map(pick).max().unwrap_or(0); 32];
        (self.observed, self.acquired) = (latest(|warp| warp.observed), latest(|warp| warp.acquired));
        self.fenced = if others.iter().any(|warp| warp.fenced != 0) { Mask::MAX } else { 0 };
    }
}

impl<'a> BlockOrder<'a> {
    pub fn new(grid: &'a GridOrder, warps: usize) -> BlockOrder<'a> {
        BlockOrder {
            grid,
            block: 0,
            first_of_grid: *grid.first_stamp.get_or_init(|| NEXT_SERIAL.load(SeqCst) << TICK_BITS),
            first_of_block: 0,
            now: 0,
            old_serials: Vec::new(),
            last_barrier: 0,
            warps: vec![WarpOrder::default(); warps],
            has_news: false,
        }
    }

    pub fn start(&mut self, block: u64) {
        if std::mem::take(&mut self.has_news) {
            self.warps.fill(WarpOrder::default());
        }
        self.block = block;
        self.old_serials.clear();
        self.take_serial();
        self.first_of_block = self.now;
    }

    /// False once the process has run more blocks than records can tell apart.
    pub fn has_room(&self) -> bool {
        self.now >> TICK_BITS <= MAX_SERIAL
    }

    fn take_serial(&mut self) {
        let serial = NEXT_SERIAL.fetch_add(1, SeqCst);
        self.grid.history.lock().blocks.insert(serial, self.block);
        self.now = serial << TICK_BITS;
    }

    fn tick(&mut self) {
        if (self.now + 1).trailing_zeros() < TICK_BITS {
            self.now += 1;
        } else {
            self.old_serials.push(self.now >> TICK_BITS);
            self.take_serial();
        }
    }

    /// Any barrier counts as one of the whole block.
    pub fn barrier(&mut self) {
        self.tick();
        self.last_barrier = self.now;
        if self.has_news {
            let mut merged = WarpOrder::default();
            merged.merge(&self.warps);
            self.warps.fill(merged);
        }
    }

    /// Any meeting of lanes counts as one of the whole warp.
    pub fn meet(&mut self, warp: usize) {
        self.tick();
        let warp = &mut self.warps[warp];
        warp.last_meeting = self.now;
        if self.has_news {
            warp.merge(&[*warp]);
        }
    }

    pub fn fence(&mut self, warp: usize, mask: Mask) {
        let warp = &mut self.warps[warp];
        lanes(mask).for_each(|lane| warp.acquired[lane] = warp.observed[lane]);
        warp.fenced |= mask;
        self.has_news = true;
    }

    /// For an atomic read.
    pub fn observe(&mut self, warp: usize, mask: Mask, acquires: bool) {
        let (warp, releases) = (&mut self.warps[warp], self.grid.releases.load(SeqCst));
        if releases > 0 {
            lanes(mask).for_each(|lane| warp.observed[lane] = releases);
            lanes(mask).filter(|_| acquires).for_each(|lane| warp.acquired[lane] = releases);
            self.has_news = true;
        }
    }

    /// For an atomic write.
    pub fn publish(&mut self, warp: usize, mask: Mask, releases: bool) {
        let releasing = if releases { mask } else { mask & self.warps[warp].fenced };
        if releasing == 0 {
            return;
        }
        self.warps[warp].fenced &= !releasing;
        self.tick();
        let mut history = self.grid.history.lock();
        let number = self.grid.releases.fetch_add(1, SeqCst) + 1;
        let threads = lanes(releasing).map(|lane| (Group::Thread(32 * warp + lane), self.now));
        let others = [(Group::Warp(warp), self.warps[warp].last_meeting), (Group::Block, self.last_barrier)];
        for (group, before) in threads.chain(others).filter(|&(_, before)| before > self.first_of_block) {
            let list = history.published.entry((self.block, group)).or_default();
            if list.last().is_none_or(|&(covered, _)| covered < before) {
                list.push((before, number));
            }
        }
    }

    #[inline(always)]
    fn is_own(&self, stamp: u64) -> bool {
        stamp >> TICK_BITS == self.now >> TICK_BITS || self.old_serials.binary_search(&(stamp >> TICK_BITS)).is_ok()
    }

    /// Whether a record comes before the present of `thread` by the block's own synchronisation.
    #[inline(always)]
    pub fn precedes_in_block(&self, record: Record, thread: usize) -> bool {
        let (stamp, other) = (record.stamp(), record.thread());
        self.is_own(stamp)
            && (other == thread
                || stamp < self.last_barrier
                || (other / 32 == thread / 32 && stamp < self.warps[thread / 32].last_meeting))
    }

    #[inline(always)]
    pub fn precedes(&self, record: Record, thread: usize) -> bool {
        self.precedes_in_block(record, thread) || self.is_acquired(record, thread)
    }

    #[inline(never)]
    fn is_acquired(&self, record: Record, thread: usize) -> bool {
        let history = self.grid.history.lock();
        let Some(&block) = history.blocks.get(&(record.stamp() >> TICK_BITS)) else { return true };
        let acquired = self.warps[thread / 32].acquired[thread % 32];
        let groups = [Group::Thread(record.thread()), Group::Warp(record.thread() / 32), Group::Block];
        groups.into_iter().filter_map(|group| history.published.get(&(block, group))).any(|list| {
            let first_to_cover = list.get(list.partition_point(|&(before, _)| before <= record.stamp()));
            first_to_cover.is_some_and(|&(_, number)| number <= acquired)
        })
    }

    pub fn is_of_launch(&self, record: Record) -> bool {
        self.grid.block_of(record).is_some()
    }

    /// Whether two records of this launch are by one thread.
    pub fn is_same_thread(&self, a: Record, b: Record) -> bool {
        a.thread() == b.thread() && self.grid.block_of(a) == self.grid.block_of(b)
    }
}
