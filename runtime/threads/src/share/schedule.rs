//! Loop schedules (11.5.3) and ordered loops (15.10.2).

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use ferry_abi::threads::{LoopState, MONOTONIC, ORDERED, Schedule};

use super::{Slot, steal};
use crate::settings::SCHEDULE_MONOTONIC;
use crate::team::{Member, part_of};

#[derive(Clone, Copy, PartialEq)]
enum Method {
    /// One even part for each.
    Block,
    RoundRobin,
    /// From a shared counter, in rising order.
    Counter,
    Guided,
    Stealing,
    Finished,
}

/// A member's part in a loop. Inside, iterations count from zero.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Loop {
    /// The current chunk, where `LoopState` has it.
    pub begin: u64,
    pub end: u64,
    member: &'static Member,
    slot: Option<&'static Slot>,
    origin: u64,
    count: u64,
    chunk: u64,
    /// How many chunks the member has had.
    taken: u64,
    parts: u32,
    index: u32,
    method: Method,
    is_ordered: bool,
    is_distribute: bool,
}

const _: () = assert!(size_of::<Loop>() <= size_of::<LoopState>());

impl Loop {
    /// `schedule` is a [`Schedule`] with its modifier bits.
    pub fn start(member: &'static Member, iterations: Range<u64>, mut schedule: u32, mut chunk: u64) -> Self {
        const KIND: u32 = 0xff;
        if schedule & KIND == Schedule::Runtime as u32 {
            let controls = member.controls();
            schedule |=
                controls.schedule & KIND | if controls.schedule & SCHEDULE_MONOTONIC != 0 { MONOTONIC } else { 0 };
            chunk = controls.chunk.into();
        }
        let is = |kind: Schedule| schedule & KIND == kind as u32;
        let (shape, is_distribute) = (member.shape(), is(Schedule::Distribute));
        let (parts, index) =
            if is_distribute { (shape.group.count, shape.group.number) } else { (shape.size, member.number) };
        let count = iterations.end.saturating_sub(iterations.start);
        let is_static = is(Schedule::Static) || is_distribute;
        let chunk = if is_static && chunk == 0 { 0 } else { chunk.clamp(1, count.max(1)) };
        let method = match () {
            () if chunk == 0 || is(Schedule::Auto) || parts == 1 && !is_distribute => Method::Block,
            () if is_static => Method::RoundRobin,
            () if is(Schedule::Guided) => Method::Guided,
            () if schedule & (MONOTONIC | ORDERED) == 0 && steal::suits(count.div_ceil(chunk), parts) => {
                Method::Stealing
            }
            () => Method::Counter,
        };
        if !is_distribute {
            let progress = &member.own.progress;
            progress.loops.set(progress.loops.get() % (u32::MAX - 1) + 1);
            progress.current_loop.set(progress.loops.get());
        }
        let is_ordered = schedule & ORDERED != 0 && parts > 1;
        let needs_slot = is_ordered || !matches!(method, Method::Block | Method::RoundRobin);
        let slot = if needs_slot { member.enter_slot() } else { None };
        let method = if needs_slot && slot.is_none() { Method::Finished } else { method };
        let origin = iterations.start;
        Self {
            begin: origin,
            end: origin,
            member,
            slot,
            origin,
            count,
            chunk,
            taken: 0,
            parts,
            index,
            method,
            is_ordered,
            is_distribute,
        }
    }

    /// Moves on to the member's next chunk, or ends its part in the loop.
    #[inline]
    pub fn advance(&mut self) -> bool {
        if self.is_ordered {
            self.pass_turn();
        }
        let is_cancelled = self.member.is_in_cancelled_loop() && !self.is_distribute;
        let Some(chunk) = (if is_cancelled { None } else { self.deal() }).filter(|chunk| !chunk.is_empty()) else {
            self.finish();
            return false;
        };
        (self.begin, self.end, self.taken) = (self.origin + chunk.start, self.origin + chunk.end, self.taken + 1);
        if self.is_ordered {
            self.member.own.progress.ordered.set(self.slot.map(|slot| (slot, chunk.start)));
        }
        true
    }

    pub fn finish(&mut self) {
        self.method = Method::Finished;
        if !self.is_distribute {
            self.member.own.progress.current_loop.set(0);
        }
        if let Some(slot) = self.slot.take() {
            self.member.leave_slot(slot);
        }
    }

    #[inline]
    fn deal(&mut self) -> Option<Range<u64>> {
        let (count, chunk, parts) = (self.count, self.chunk, u64::from(self.parts));
        let chunks =
            |chunks: Range<u64>| chunks.start.saturating_mul(chunk)..chunks.end.saturating_mul(chunk).min(count);
        let one = |number: u64| chunks(number..number.saturating_add(1));
        match self.method {
            Method::Block => (self.taken == 0).then(|| part_of(count, self.parts, self.index)),
            Method::RoundRobin => Some(one(self.taken.checked_mul(parts)? + u64::from(self.index))),
            Method::Counter => Some(one(self.slot?.next.fetch_add(1, Relaxed))),
            Method::Guided => {
                let end = |begin: u64| begin + (count - begin).div_ceil(parts).max(chunk).min(count - begin);
                let begin =
                    self.slot?.next.try_update(Relaxed, Relaxed, |begin| (begin < count).then(|| end(begin))).ok()?;
                Some(begin..end(begin))
            }
            Method::Stealing => {
                // The last chunk is kept apart, so that its thread runs nothing after it: GCC's `lastprivate` needs that.
                let (slot, last) = (self.slot?, (count - 1) / chunk);
                steal::take(self.member, slot, last as u32).map(chunks).or_else(|| {
                    self.method = Method::Finished;
                    (slot.next.swap(1, Relaxed) == 0).then(|| one(last))
                })
            }
            Method::Finished => None,
        }
    }

    fn pass_turn(&self) {
        self.member.await_turn();
        if let Some((slot, _)) = self.member.own.progress.ordered.take() {
            slot.ordered.store(self.end - self.origin, Release);
            self.member.team.bell.ring();
        }
    }
}

impl Member {
    /// In an ordered loop, waits until all chunks before this member's are done.
    pub fn await_turn(&self) {
        if let Some((slot, first)) = self.own.progress.ordered.get() {
            self.team.wait_unless_cancelled(|| slot.ordered.load(Acquire) == first);
        }
    }
}
