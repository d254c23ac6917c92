//! Decides which of a construct's absent sections share an entry, and which an allocation.
//!
//! Sections that overlap become one *span*, and so one entry. Spans that hold siblings (parts of one variable) form a
//! group, which is allocated as a whole.

use std::ops::Range;

use ferry_abi::construct::Flags;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::request::Request;

pub struct Span {
    pub range: Range<u64>,
    /// The index of the request that gives it a name.
    pub request: usize,
}

pub struct Group {
    /// In order, and never empty.
    pub spans: SmallVec<[Span; 1]>,
    pub align: u64,
}

impl Group {
    pub fn range(&self) -> Range<u64> {
        self.spans[0].range.start..self.spans[self.spans.len() - 1].range.end
    }
}

/// Lays out the requests with the given indices.
pub fn groups(requests: &[Request], indices: &mut [usize]) -> SmallVec<[Group; 2]> {
    indices.sort_unstable_by_key(|&index| (requests[index].start, std::cmp::Reverse(requests[index].size)));
    let mut groups: SmallVec<[Group; 2]> = SmallVec::new();
    let mut group_of_base = FxHashMap::default();
    let mut rest = &*indices;
    while let [first, ..] = *rest {
        let mut range = requests[first].range();
        let overlaps = |index: &&usize| {
            let overlaps = requests[**index].start < range.end;
            range.end = if overlaps { range.end.max(requests[**index].range().end) } else { range.end };
            overlaps
        };
        let members;
        (members, rest) = rest.split_at(rest.iter().take_while(overlaps).count());
        let members = members.iter().map(|&index| &requests[index]);
        let align = members.clone().map(|request| 1 << request.align_log2).max().unwrap_or(1);
        let bases = members.filter(|request| request.has(Flags::SIBLING)).map(|request| request.name.base);
        let span = Span { range, request: first };
        let index = bases.clone().find_map(|base| group_of_base.get(&base).copied()).unwrap_or(groups.len());
        group_of_base.extend(bases.map(|base| (base, index)));
        match groups.get_mut(index) {
            Some(group) => {
                group.spans.push(span);
                group.align = group.align.max(align);
            }
            None => groups.push(Group { spans: smallvec![span], align }),
        }
    }
    groups
}
