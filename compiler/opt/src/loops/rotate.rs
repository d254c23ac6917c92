//! Turns `while (c) body` into `if (c) do body while (c)`.
//!
//! An iteration then takes one branch, and the body is sure to run once the loop is entered, so its invariant loads
//! can be hoisted. The entry edges get a copy of the header, and the old header becomes the latch.

use ferry_ir::analysis::LoopId;
use ferry_ir::*;

use super::Shape;
use crate::context::Context;
use crate::memory::demote::{self, Groups};
use crate::memory::promote;

const MAX_HEADER_INSTS: usize = 20;

/// Says whether it changed anything.
pub fn run(cx: &Context, body: &mut Body) -> bool {
    let shape = Shape::with_preheaders(body);
    let chosen: Vec<LoopId> = shape.forest.loops.keys().filter(|&id| should_rotate(cx, body, &shape, id)).collect();
    if chosen.is_empty() {
        return false;
    }
    let mut groups = Groups::new();
    chosen.iter().for_each(|&id| groups[shape.forest[id].header] = Some(shape.forest[id].header));
    demote::values_leaving(body, &groups);
    for id in chosen {
        let (header, preheader) = (shape.forest[id].header, shape.preheader(body, id));
        let guard = body.duplicate_blocks(&[header]).block(header);
        body.blocks[preheader].terminator.edges_mut()[0].to = guard;
    }
    promote::run(cx, body);
    true
}

fn should_rotate(cx: &Context, body: &Body, shape: &Shape, id: LoopId) -> bool {
    let data = &shape.forest[id];
    let header = &body.blocks[data.header];
    let leaves = |block| body.successors(block).any(|to| !shape.forest.contains(id, to));
    let may_copy =
        |&inst: &Inst| cx.may_duplicate(body, inst) && (cx.target.is_scalar() || body.callee(inst).is_none());
    matches!(header.terminator, Terminator::Branch(..))
        && leaves(data.header)
        && !data.back_edges.iter().all(|edge| leaves(edge.from))
        && !header.cold
        && header.insts.len() <= MAX_HEADER_INSTS
        && header.insts.iter().all(may_copy)
}
