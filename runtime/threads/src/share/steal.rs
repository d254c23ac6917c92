//! Nonmonotonic dynamic schedules. Each member starts with an even range of the chunks, on a cache line of its own,
//! and takes from its front. One that runs out moves the back half of another's range into its own.
//!
//! A range is one word, kept as its difference from the member's first range, so that zero is the starting state.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::Slot;
use crate::team::{Member, part_of};

/// Shorter loops are dealt in order: a counter costs them little, and programs often put the largest jobs first.
const LEAST_CHUNKS_EACH: u64 = 64;
/// A member takes neighbouring chunks together while that is under this share of what it has left.
const BATCH_SHARE: u32 = 256;
const LARGEST_BATCH: u32 = 64;

pub fn suits(chunks: u64, members: u32) -> bool {
    (LEAST_CHUNKS_EACH * u64::from(members)..=u32::MAX.into()).contains(&chunks)
}

struct Stock<'a> {
    word: &'a AtomicU64,
    initial: u64,
}

fn pack(range: Range<u32>) -> u64 {
    u64::from(range.start) << 32 | u64::from(range.end)
}

impl<'a> Stock<'a> {
    #[inline]
    fn of(member: &'a Member, slot: &Slot, chunks: u32) -> Self {
        let initial = part_of(chunks.into(), member.shape().size, member.number);
        Self {
            word: &member.ranges[member.team.index_of(slot)],
            initial: pack(initial.start as u32..initial.end as u32),
        }
    }

    /// Unless the range is empty, `split` gives what is taken and what stays.
    #[inline]
    fn take(&self, split: impl Fn(Range<u32>) -> [Range<u32>; 2]) -> Option<Range<u32>> {
        let halves = |word: u64| {
            let range = ((word ^ self.initial) >> 32) as u32..(word ^ self.initial) as u32;
            (!range.is_empty()).then(|| split(range))
        };
        let word =
            self.word.try_update(Relaxed, Relaxed, |word| halves(word).map(|[_, rest]| pack(rest) ^ self.initial));
        halves(word.ok()?).map(|[taken, _]| taken)
    }
}

fn front(range: Range<u32>) -> [Range<u32>; 2] {
    let middle = range.start + (range.len() as u32 / BATCH_SHARE).clamp(1, LARGEST_BATCH);
    [range.start..middle, middle..range.end]
}

fn back_half(range: Range<u32>) -> [Range<u32>; 2] {
    let middle = range.start.midpoint(range.end);
    [middle..range.end, range.start..middle]
}

/// The member's next chunks among `0..chunks`.
#[inline]
pub fn take(member: &Member, slot: &Slot, chunks: u32) -> Option<Range<u64>> {
    let own = Stock::of(member, slot, chunks);
    let taken = own.take(front).or_else(|| {
        let [taken, rest] = front(member.others().find_map(|other| Stock::of(other, slot, chunks).take(back_half))?);
        // Nobody else writes to an empty range.
        own.word.store(pack(rest) ^ own.initial, Relaxed);
        Some(taken)
    })?;
    Some(taken.start.into()..taken.end.into())
}
