//! Holds each access against the last write and two reads of its address. Two accesses race if one writes, they are not
//! both atomic, and neither happens before the other.

use super::order::BlockOrder;
use super::shadow::{Cell, Record};
use super::{Effect, Reach, Transfer};
use crate::exec::access::Direction;
use crate::exec::{Warp, lanes};
use crate::memory::SHARED;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// A load through the read-only cache meets a write, in any order.
    ReadOnly,
    /// Only one of the two is atomic.
    HalfAtomic,
    /// Both threads read the old value in order to write a new one.
    Update,
    /// Both write, and neither has read.
    Overwrite,
    /// One reads what the other writes.
    Dependence,
}

pub struct Race {
    pub lane: usize,
    pub writes: bool,
    pub earlier: Record,
    pub earlier_writes: bool,
    pub cause: Cause,
}

struct Judge<'a> {
    order: &'a BlockOrder<'a>,
    /// Records below this are of earlier launches, or of an earlier block's shared memory.
    oldest: Record,
}

#[inline(always)]
pub fn check(
    order: &BlockOrder,
    warp: &Warp,
    effect: &Effect,
    transfer: &Transfer,
    reach: &Reach,
    site: u32,
) -> Result<(), Race> {
    let oldest = if reach.base == SHARED { order.first_of_block } else { order.first_of_grid };
    let judge = Judge { order, oldest: Record::new(oldest, 0, 0, false, false) };
    let Transfer { access, element_bytes, .. } = *transfer;
    let first = Record::new(order.now, 32 * warp.index as usize, site, access.ordered, transfer.ordering.read_only);
    for (element, start) in (0..access.bytes).step_by(element_bytes).enumerate() {
        let cells = |lane| reach.shadow.cells(reach.offset(lane) + start);
        if access.direction == Direction::Read {
            for lane in lanes(reach.representatives) {
                judge.read(cells(lane), first.for_lane(lane))?;
            }
            continue;
        }
        let value = |lane| {
            warp.registers.get(effect.sources[element], transfer.wide, lane) & u64::MAX >> (64 - 8 * element_bytes)
        };
        for lane in lanes(reach.mask) {
            // Earlier lanes of this very instruction have not stored yet.
            let changes_nothing = || match lanes(reach.mask).find(|&other| reach.offset(other) == reach.offset(lane)) {
                _ if access.direction == Direction::Atomic => false,
                Some(other) if other != lane => value(other) == value(lane),
                _ => warp.peek(reach.address(lane) + start as u64, element_bytes) == Some(value(lane)),
            };
            judge.write(cells(lane), first.for_lane(lane), changes_nothing)?;
        }
    }
    Ok(())
}

impl Judge<'_> {
    #[inline(always)]
    fn read(&self, cells @ [write, first, second]: [Cell; 3], access: Record) -> Result<(), Race> {
        if self.conflicts(write.get(), access) {
            return Err(self.race(cells, access, false, write.get(), true));
        }
        // A read that comes after a recorded one stands for both. With two concurrent ones, no third adds much.
        for cell in [first, second] {
            let known = cell.get();
            if known < self.oldest || self.order.precedes_in_block(known, access.thread()) {
                cell.set(access);
                break;
            }
        }
        Ok(())
    }

    /// Threads that store one value, as in `found = 1`, do no harm.
    #[inline(always)]
    fn write(&self, cells: [Cell; 3], access: Record, changes_nothing: impl Fn() -> bool) -> Result<(), Race> {
        let [write, first, second] = cells;
        if self.conflicts(write.get(), access) && !changes_nothing() {
            return Err(self.race(cells, access, true, write.get(), true));
        }
        for read in [first.get(), second.get()] {
            if self.conflicts(read, access) {
                return Err(self.race(cells, access, true, read, false));
            }
        }
        write.set(access);
        Ok(())
    }

    #[inline(always)]
    fn conflicts(&self, earlier: Record, access: Record) -> bool {
        earlier >= self.oldest
            && !(earlier.is_atomic() && access.is_atomic())
            && (!self.order.precedes(earlier, access.thread()) || self.breaks_promise(earlier, access))
    }

    #[inline(always)]
    fn breaks_promise(&self, earlier: Record, access: Record) -> bool {
        (earlier.is_read_only() || access.is_read_only()) && self.order.is_of_launch(earlier)
    }

    #[cold]
    fn race(&self, cells: [Cell; 3], access: Record, writes: bool, earlier: Record, earlier_writes: bool) -> Race {
        let read_by = |who: Record| {
            let mut reads = cells[1..].iter().map(|cell| cell.get());
            reads.find(|&read| read >= self.oldest && self.order.is_same_thread(read, who)).map(Record::site)
        };
        let own_read = if writes { read_by(access) } else { Some(access.site()) };
        let cause = if self.breaks_promise(earlier, access) {
            Cause::ReadOnly
        } else if earlier.is_atomic() || access.is_atomic() {
            Cause::HalfAtomic
        } else if own_read.is_some() && own_read == read_by(earlier) && (writes || self.read_first(cells, earlier)) {
            Cause::Update
        } else if writes && earlier_writes {
            Cause::Overwrite
        } else {
            Cause::Dependence
        };
        Race { lane: access.thread() % 32, writes, earlier, earlier_writes, cause }
    }

    /// Whether the thread that made a write had read there before. Sites are numbered as they first run.
    fn read_first(&self, cells: [Cell; 3], write: Record) -> bool {
        cells[1..].iter().any(|cell| cell.get() >= self.oldest && cell.get() < write)
    }
}
