//! Drops writes that nothing reads: those overwritten on every path first, and those to slots that are never read.

use ferry_ir::analysis::Cfg;
use ferry_ir::*;

use crate::alias::{Aliases, Location, Origin, Reach};
use crate::context::Context;

/// The most locations remembered, which bounds the work for each access.
const CAPACITY: usize = 24;

/// Says whether it changed anything.
pub fn run(cx: &Context, body: &mut Body) -> bool {
    let before = body.live_insts().count();
    let cfg = Cfg::new(body);
    let aliases = Aliases::new(cx, body, &cfg);
    let Some(read_slots) = read_slots(cx, body, &cfg, &aliases) else { return false };
    // What each block overwrites before reading. A loop's header is still empty when its latch is visited.
    let mut overwritten_by = SecondaryMap::<Block, Vec<Location>>::new();
    for &block in cfg.order().iter().rev() {
        let mut overwritten = common_to_successors(body, block, &overwritten_by);
        let mut insts = std::mem::take(&mut body.blocks[block].insts);
        insts.reverse();
        insts.retain(|&inst| {
            let effects = cx.effects(body, inst);
            if let Some(Reach::At(written)) = aliases.writes(cx, body, inst)
                && !effects.contains(Effects::PINNED)
            {
                let unread =
                    matches!(written.origin, Origin::Slot(slot) if !written.escaped && !read_slots.contains(slot));
                if unread || overwritten.iter().any(|later| later.covers(&written)) {
                    return false;
                }
                if overwritten.len() == CAPACITY {
                    overwritten.remove(0);
                }
                overwritten.push(written);
            }
            if let Some(read) = aliases.reads(cx, body, inst) {
                overwritten.retain(|later| !may_see_earlier_write(&read, later));
            }
            true
        });
        insts.reverse();
        body.blocks[block].insts = insts;
        overwritten_by[block] = overwritten;
    }
    body.live_insts().count() < before
}

/// The earlier write may have been of another alias class than the later one.
fn may_see_earlier_write(read: &Reach, later: &Location) -> bool {
    read.includes(&Location { class: 0, ..*later })
}

fn read_slots(cx: &Context, body: &Body, cfg: &Cfg, aliases: &Aliases) -> Option<EntitySet<Slot>> {
    let mut slots = EntitySet::new();
    for &inst in cfg.order().iter().flat_map(|&block| &body.blocks[block].insts) {
        match aliases.reads(cx, body, inst) {
            Some(Reach::At(Location { origin: Origin::Slot(slot), .. })) => _ = slots.insert(slot),
            Some(Reach::At(Location { origin: Origin::Anything, .. })) => return None,
            _ => {}
        }
    }
    Some(slots)
}

fn common_to_successors(
    body: &Body,
    block: Block,
    overwritten_by: &SecondaryMap<Block, Vec<Location>>,
) -> Vec<Location> {
    let mut successors = body.successors(block);
    let mut common = successors.next().map(|first| overwritten_by[first].clone()).unwrap_or_default();
    for other in successors {
        common.retain(|location| overwritten_by[other].iter().any(|later| later.covers(location)));
    }
    common
}
