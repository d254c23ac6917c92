//! Turns the list back into bytes: short jumps where they reach, aligned loops, then constants and jump tables.

use iced_x86::Code;

use super::{Item, Link, Listing, locate};
use crate::code::{CACHE_LINE, FUNCTION_ALIGN, Relocation};

/// Lengthening one jump can push another out of reach. After this many rounds, all are made long.
const MAX_ROUNDS: u32 = 16;
const MAX_LOOP_PADDING: u32 = 32;
const MAX_ALIGNED_LOOP: u32 = 4 * CACHE_LINE;
const POOL_ALIGN: u32 = 16;
const BREAKPOINT: u8 = 0xcc;
/// The longest forms that the Intel SDM recommends.
const NOPS: [&[u8]; 9] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];

pub struct Rewritten {
    pub bytes: Vec<u8>,
    pub align: u32,
    pub relocations: Vec<Relocation>,
    /// The offset of each `ret`.
    pub returns: Vec<u32>,
    pub moves: Moves,
}

/// Each origin with its new offset, in order.
pub struct Moves(Vec<(u32, u32)>);

impl Moves {
    pub fn offset(&self, origin: u32) -> Option<u32> {
        self.0.get(self.0.partition_point(|&(from, _)| from < origin)).map(|&(_, offset)| offset)
    }
}

/// What layout decides for each item, by its index.
struct Plan {
    /// Each jump, and the item that it leads to.
    jumps: Vec<(usize, usize)>,
    /// The first and last items of the innermost loops that call nothing.
    loops: Vec<(usize, usize)>,
    sizes: Vec<u32>,
    /// With one more, for the end.
    offsets: Vec<u32>,
}

const SHORT_JUMP: u32 = 2;

fn long_jump(item: &Item) -> u32 {
    item.bytes.len() as u32
}

impl Plan {
    fn new(items: &[Item], align_loops: bool) -> Plan {
        let mut plan = Plan {
            jumps: Vec::new(),
            loops: Vec::new(),
            sizes: items.iter().map(|item| item.bytes.len() as u32).collect(),
            offsets: Vec::new(),
        };
        // A loop that starts before this holds a call or another loop.
        let mut plain_from = 0;
        for (index, item) in items.iter().enumerate() {
            if let Link::Jump { target, .. } = item.link {
                let target = locate(items, target);
                plan.jumps.push((index, target));
                plan.sizes[index] = SHORT_JUMP;
                if align_loops && (plain_from..=index).contains(&target) {
                    plan.loops.push((target, index));
                    plain_from = index + 1;
                }
            } else if matches!(item.decoded.code(), Code::Call_rel32_64 | Code::Call_rm64 | Code::Retnq) {
                plain_from = index + 1;
            }
        }
        for round in 1.. {
            plan.place();
            if !plan.lengthen_jumps(items, round == MAX_ROUNDS) {
                break;
            }
        }
        plan
    }

    /// A loop is moved to the next cache line if it then spans fewer of them.
    fn place(&mut self) {
        self.offsets.clear();
        let mut loops = self.loops.iter().peekable();
        let mut offset = 0u32;
        for (index, size) in self.sizes.iter().enumerate() {
            if let Some(&(_, last)) = loops.next_if(|&&(first, _)| first == index) {
                let length: u32 = self.sizes[index..=last].iter().sum();
                let padding = offset.next_multiple_of(CACHE_LINE) - offset;
                let saves_a_line = (offset % CACHE_LINE + length).div_ceil(CACHE_LINE) > length.div_ceil(CACHE_LINE);
                if saves_a_line && padding <= MAX_LOOP_PADDING && length <= MAX_ALIGNED_LOOP {
                    offset += padding;
                }
            }
            self.offsets.push(offset);
            offset += size;
        }
        self.offsets.push(offset);
    }

    fn distance(&self, jump: usize, target: usize) -> i32 {
        self.offsets[target].wrapping_sub(self.offsets[jump] + self.sizes[jump]) as i32
    }

    /// Gives whether any changed.
    fn lengthen_jumps(&mut self, items: &[Item], all: bool) -> bool {
        let mut changed = false;
        for &(jump, target) in &self.jumps {
            if self.sizes[jump] == SHORT_JUMP && (all || i8::try_from(self.distance(jump, target)).is_err()) {
                self.sizes[jump] = long_jump(&items[jump]);
                changed = true;
            }
        }
        changed
    }
}

pub(super) fn emit(Listing { items, tables, pool: (pool, pool_origin) }: Listing, align_loops: bool) -> Rewritten {
    let plan = Plan::new(&items, align_loops);
    let code_end = plan.offsets[items.len()];
    let pool_start =
        if pool.is_empty() { code_end } else { code_end + pool_origin.wrapping_sub(code_end) % POOL_ALIGN };
    let mut table_starts = Vec::new();
    tables.iter().fold((pool_start + pool.len() as u32).next_multiple_of(4), |start, table| {
        table_starts.push(start);
        start + 4 * table.len() as u32
    });

    let (mut bytes, mut relocations, mut returns) = (Vec::with_capacity(code_end as usize), Vec::new(), Vec::new());
    let mut jumps = plan.jumps.iter();
    for (index, item) in items.iter().enumerate() {
        let (start, end) = (plan.offsets[index], plan.offsets[index] + plan.sizes[index]);
        while bytes.len() < start as usize {
            bytes.extend_from_slice(NOPS[(start as usize - bytes.len()).min(NOPS.len()) - 1]);
        }
        bytes.extend_from_slice(&item.bytes);
        let mut point = |field: u32, to: u32| {
            bytes[field as usize..][..4].copy_from_slice(&to.wrapping_sub(end).to_le_bytes());
        };
        match &item.link {
            Link::None if item.decoded.code() == Code::Retnq => returns.push(start),
            Link::None => {}
            Link::Jump { condition, .. } => {
                let &(_, target) = jumps.next().expect("the plan lists every jump");
                if plan.sizes[index] == SHORT_JUMP {
                    bytes.truncate(start as usize);
                    bytes.extend([
                        condition.map_or(0xeb, |condition| 0x70 | condition),
                        plan.distance(index, target) as u8,
                    ]);
                } else {
                    point(end - 4, plan.offsets[target]);
                }
            }
            Link::Constant { field, target } => point(start + u32::from(*field), pool_start + (target - pool_origin)),
            Link::Table(table) => point(end - 4, table_starts[*table as usize]),
            Link::Relocation { kind, target } => {
                relocations.push(Relocation { offset: end - 4, kind: *kind, target: (**target).clone() });
            }
        }
    }
    bytes.resize(pool_start as usize, BREAKPOINT);
    bytes.extend_from_slice(pool);
    for (table, &start) in tables.iter().zip(&table_starts) {
        bytes.resize(start as usize, BREAKPOINT);
        bytes.extend(table.iter().flat_map(|&to| plan.offsets[locate(&items, to)].wrapping_sub(start).to_le_bytes()));
    }
    let align = if plan.loops.is_empty() { FUNCTION_ALIGN } else { CACHE_LINE };
    let moves = Moves(items.iter().map(|item| item.origin).zip(plan.offsets).collect());
    Rewritten { bytes, align, relocations, returns, moves }
}
