//! Lists what a loop reads and writes, or finds a reason that has nothing to do with addresses.

use ferry_ir::analysis::LoopId;
use ferry_ir::*;

use super::{Function, Reason};
use crate::affine::{Atom, Evolution, Reading};
use crate::alias::{Location, Origin, Reach};

#[derive(Clone, Copy)]
pub struct MemoryAccess {
    pub inst: Inst,
    pub block: Block,
    pub reach: Reach,
    pub writes: bool,
}

impl MemoryAccess {
    pub fn of_inst(function: &Function, inst: Inst, block: Block) -> impl Iterator<Item = MemoryAccess> + use<> {
        let Function { cx, body, aliases, .. } = function;
        let both = [(aliases.reads(cx, body, inst), false), (aliases.writes(cx, body, inst), true)];
        both.into_iter().filter_map(move |(reach, writes)| Some(MemoryAccess { inst, block, reach: reach?, writes }))
    }

    pub fn may_share_object(&self, other: &MemoryAccess) -> bool {
        match (self.reach, other.reach) {
            (Reach::At(a), Reach::At(b)) => !a.constant && !b.constant && (a.base == b.base || a.may_share_object(&b)),
            (Reach::At(location), Reach::Shared) | (Reach::Shared, Reach::At(location)) => !location.is_private(),
            (Reach::Shared, Reach::Shared) => true,
        }
    }
}

pub fn of_loop(
    function: &Function,
    evolution: &mut Evolution,
    id: LoopId,
    is_shared: &dyn Fn(Slot) -> bool,
) -> Result<Vec<MemoryAccess>, Reason> {
    let (body, forest) = (function.body, &evolution.shape.forest);
    let mut accesses = Vec::new();
    for &block in &forest[id].blocks {
        for &inst in &body.blocks[block].insts {
            check_effects(function, inst)?;
            let is_own = |access: &MemoryAccess| matches!(access.reach, Reach::At(Location { origin: Origin::Slot(slot), .. }) if !is_shared(slot));
            accesses.extend(MemoryAccess::of_inst(function, inst, block).filter(|access| !is_own(access)));
        }
    }
    let exits: Vec<_> = forest.exits(body, id).collect();
    if let [early, _, ..] = exits[..] {
        return Err(Reason::EarlyExit(body.blocks[early.from].loc));
    }
    check_carried_values(evolution, id)?;
    Ok(accesses)
}

fn check_effects(function: &Function, inst: Inst) -> Result<(), Reason> {
    let InstData { ref op, loc, .. } = function.body.insts[inst];
    match op {
        _ if !function.cx.effects(function.body, inst).contains(Effects::PINNED) => Ok(()),
        Op::LoopMarker(_) => Ok(()),
        Op::Call(_) | Op::CallPointer(_) => Err(Reason::Call { callee: function.body.callee(inst), loc }),
        _ => Err(Reason::Ordered(loc)),
    }
}

/// Only the counter may go round the loop.
fn check_carried_values(evolution: &mut Evolution, id: LoopId) -> Result<(), Reason> {
    let (body, data) = (evolution.body, &evolution.shape.forest[id]);
    let params = &body.blocks[data.header].params;
    let mut counts = |param| {
        let readings = [Reading::Signed, Reading::Unsigned];
        readings
            .into_iter()
            .any(|reading| evolution.of(param, reading).variables().any(|atom| atom == Atom::Iteration(id)))
    };
    let counter = if params.len() == 1 { Some(0) } else { params.iter().position(|&param| counts(param)) };
    let Some(carried) = (0..params.len()).find(|&index| Some(index) != counter) else { return Ok(()) };
    let next = body.edge(data.back_edges[0]).args[carried];
    Err(Reason::Carried(body.defining_inst(next).map_or(body.blocks[data.header].loc, |inst| inst.loc)))
}
