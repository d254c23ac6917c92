//! Keeps a memory cell in a register while a loop runs, as for `c[i] += a[k]` in a loop over `k`.
//!
//! The cell is loaded before the loop and stored at each exit. No store is invented, since another thread may own
//! the cell: either the first iteration is sure to write it, or nothing else can see it.

use ferry_ir::analysis::{EdgeRef, Homes, LoopId};
use ferry_ir::*;

use super::Shape;
use crate::alias::{Aliases, Location, Reach};
use crate::context::Context;
use crate::rewrite::building;

const MAX_ACCESSES: usize = 128;
const MAX_EXITS: usize = 8;
const MAX_CELLS: usize = 12;

/// Says whether it changed anything, in which case slots are left to promote.
pub fn run(cx: &Context, body: &mut Body) -> bool {
    let shape = Shape::with_preheaders(body);
    let (aliases, homes) = (Aliases::new(cx, body, &shape.cfg), Homes::new(body));
    let mut claimed = EntitySet::new();
    let mut plans = Vec::new();
    for id in shape.forest.loops.keys().rev() {
        let exits: Vec<EdgeRef> = shape.forest.exits(body, id).collect();
        if let Some(touches) =
            touches(cx, body, &shape, &aliases, id).filter(|_| (1..=MAX_EXITS).contains(&exits.len()))
        {
            let is_outside = |value| homes.of_value(body, value).is_none_or(|home| !shape.forest.contains(id, home));
            let seeds = touches
                .iter()
                .filter_map(|touch| Some((touch, touch.cell(body).filter(|cell| is_outside(cell.base))?)));
            let cells = seeds.filter_map(|(store, cell)| claim(cx, body, &touches, store, cell, &mut claimed));
            plans.extend(cells.take(MAX_CELLS).map(|cell| (shape.preheader(body, id), exits.clone(), cell)));
        }
    }
    building(body, |builder| {
        plans.iter().for_each(|(preheader, exits, cell)| cell.keep_in_slot(builder, *preheader, exits))
    });
    !plans.is_empty()
}

/// A read or write in the loop.
struct Touch {
    inst: Inst,
    reach: Reach,
    is_certain: bool,
}

struct Cell {
    location: Location,
    ty: Type,
    access: Access,
    insts: Vec<Inst>,
    loc: Loc,
}

fn touches(cx: &Context, body: &Body, shape: &Shape, aliases: &Aliases, id: LoopId) -> Option<Vec<Touch>> {
    let last_certain = shape.last_certain_block(body, id);
    let mut touches = Vec::new();
    for &block in &shape.forest[id].blocks {
        let is_certain = shape.dominators.dominates(block, last_certain);
        for &inst in &body.blocks[block].insts {
            let reaches = [aliases.reads(cx, body, inst), aliases.writes(cx, body, inst)];
            touches.extend(reaches.into_iter().flatten().map(|reach| Touch { inst, reach, is_certain }));
            (touches.len() <= MAX_ACCESSES).then_some(())?;
        }
    }
    Some(touches)
}

impl Touch {
    /// What it writes, if it is a store.
    fn cell(&self, body: &Body) -> Option<Location> {
        match (&body.insts[self.inst].op, self.reach) {
            (Op::Store(_), Reach::At(location)) => Some(location),
            _ => None,
        }
    }

    fn plain(&self, body: &Body) -> Option<(Type, Access)> {
        let inst = &body.insts[self.inst];
        match inst.op {
            Op::Load(access) if !access.volatile => Some((body.ty(inst.results[0]), access)),
            Op::Store(access) if !access.volatile => Some((body.ty(inst.args[1]), access)),
            _ => None,
        }
    }
}

/// The cell that `store` writes, if all that may touch it in the loop are plain accesses just like that store.
fn claim(
    cx: &Context,
    body: &Body,
    touches: &[Touch],
    store: &Touch,
    location: Location,
    claimed: &mut EntitySet<Inst>,
) -> Option<Cell> {
    let (ty, access) = store.plain(body).filter(|_| !claimed.contains(store.inst))?;
    let mut insts = Vec::new();
    for touch in touches.iter().filter(|touch| touch.reach.includes(&location)) {
        let is_same =
            matches!(touch.reach, Reach::At(other) if other.is_same(&location) && other.class == location.class);
        (is_same && touch.plain(body)?.0 == ty).then(|| insts.push(touch.inst))?;
    }
    let is_safe = match location.is_private() {
        true => {
            location.is_readable(cx.module, body)
                || (store.is_certain && !touches.iter().any(|t| matches!(t.reach, Reach::Shared)))
        }
        false => store.is_certain,
    };
    is_safe.then(|| {
        insts.iter().for_each(|&inst| _ = claimed.insert(inst));
        Cell { location, ty, access, insts, loc: body.insts[store.inst].loc }
    })
}

impl Cell {
    fn keep_in_slot(&self, builder: &mut Builder, preheader: Block, exits: &[EdgeRef]) {
        (builder.block, builder.loc) = (preheader, self.loc);
        let slot = builder.slot(self.ty.bytes().into(), self.ty.bytes());
        let address = builder.offset(self.location.base, self.location.offset as u64);
        let first = builder.value(Op::Load(self.access), &[address], self.ty);
        builder.store(slot, first);
        self.insts.iter().for_each(|&inst| builder.body.insts[inst].args[0] = slot);
        for &exit in exits {
            builder.block = builder.body.split_edge(exit);
            let last = builder.load(self.ty, slot);
            builder.effect(Op::Store(self.access), &[address, last]);
        }
    }
}
