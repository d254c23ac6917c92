//! The page-locked host memory that every device can reach.

use parking_lot::RwLock;
use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    /// From `cuMemHostAlloc`.
    Driver,
    /// From `cuMemHostRegister`.
    Program,
}

static RANGES: RwLock<BTreeMap<u64, (u64, Owner)>> = RwLock::new(BTreeMap::new());

/// False if the range overlaps one that is pinned already.
pub fn insert(range: Range<u64>, owner: Owner) -> bool {
    let mut ranges = RANGES.write();
    let is_clear = ranges.range(..range.end).next_back().is_none_or(|(_, &(end, _))| end <= range.start);
    if is_clear {
        ranges.insert(range.start, (range.end, owner));
    }
    is_clear
}

pub fn remove(start: u64, owner: Owner) -> bool {
    let mut ranges = RANGES.write();
    ranges.get(&start).is_some_and(|found| found.1 == owner) && ranges.remove(&start).is_some()
}

/// The pinned range that holds `address`.
pub fn find(address: u64) -> Option<Range<u64>> {
    let ranges = RANGES.read();
    let (&start, &(end, _)) = ranges.range(..=address).next_back()?;
    (address < end).then_some(start..end)
}
