//! Ends each handler of an interpreter with its own copy of the dispatch.
//!
//! That saves a jump for each step, and gives the branch predictor one indirect jump for each handler to learn from.
//! After register allocation, a copy costs nothing but its bytes.

use iced_x86::Code;
use rustc_hash::FxHashMap;

use super::{Item, Link, locate};

/// So many jumps back to one dispatch make a loop an interpreter.
const MIN_JUMPS: u32 = 4;
const MAX_INSTRUCTIONS: usize = 24;

pub(super) fn duplicate(items: &mut Vec<Item>) {
    if !items.iter().any(|item| matches!(item.link, Link::Table(_))) {
        return;
    }
    let mut jumps = FxHashMap::<u32, u32>::default();
    for target in items.iter().filter_map(jump_target) {
        *jumps.entry(target).or_default() += 1;
    }
    let mut edited = Vec::with_capacity(items.len());
    for item in items.iter() {
        match jump_target(item).filter(|target| jumps[target] >= MIN_JUMPS).and_then(|target| dispatch(items, target)) {
            Some(copy) => edited.extend(copy.into_iter().map(|step| Item { origin: item.origin, ..step.clone() })),
            None => edited.push(item.clone()),
        }
    }
    *items = edited;
}

fn jump_target(item: &Item) -> Option<u32> {
    match item.link {
        Link::Jump { condition: None, target } => Some(target),
        _ => None,
    }
}

/// The straight path from `origin` to a jump through a table, if it is short.
fn dispatch(items: &[Item], origin: u32) -> Option<Vec<&Item>> {
    let mut path = Vec::new();
    let mut next = locate(items, origin);
    for _ in 0..MAX_INSTRUCTIONS {
        let item = &items[next];
        if let Some(target) = jump_target(item) {
            next = locate(items, target);
            continue;
        }
        path.push(item);
        match item.decoded.code() {
            Code::Jmp_rm64 => return Some(path),
            Code::Retnq | Code::Ud2 | Code::Call_rel32_64 | Code::Call_rm64 => return None,
            _ => next += 1,
        }
    }
    None
}
