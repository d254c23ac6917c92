//! Moves what is the same in every iteration to the loop's preheader, inner loops first.
//!
//! What may fault moves only if it is harmless, or if the loop is sure to reach it. Before dependence analysis, array
//! elements stay put: only the loads of variables, such as bounds and strides, move.

use ferry_ir::analysis::{Homes, LoopId};
use ferry_ir::*;

use super::Shape;
use crate::Target;
use crate::alias::{Aliases, Footprint, Reach};
use crate::context::Context;
use crate::rewrite::Expr;

/// In a longer loop, a CPU has no registers to spare for what only some iterations need.
const LONG_LOOP_BLOCKS: usize = 24;

pub fn run(cx: &Context, body: &mut Body) {
    let shape = Shape::with_preheaders(body);
    let aliases = Aliases::new(cx, body, &shape.cfg);
    let mut hoister = Hoister { cx, shape: &shape, aliases: &aliases, homes: Homes::new(body) };
    for (id, writes) in super::writes(cx, body, &shape.forest, &aliases) {
        hoister.hoist(body, id, &writes);
    }
}

struct Hoister<'a> {
    cx: &'a Context<'a>,
    shape: &'a Shape,
    aliases: &'a Aliases,
    homes: Homes,
}

impl Hoister<'_> {
    fn hoist(&mut self, body: &mut Body, id: LoopId, writes: &Footprint) {
        let Shape { dominators, forest, .. } = self.shape;
        let (preheader, last_certain) = (self.shape.preheader(body, id), self.shape.last_certain_block(body, id));
        let is_long = self.cx.target == Target::Host && forest[id].blocks.len() > LONG_LOOP_BLOCKS;
        let mut may_have_stopped = forest.irreducible;
        for &block in &forest[id].blocks {
            let is_usual = !body.blocks[block].cold
                && (!is_long
                    || forest[id].back_edges.iter().take(8).all(|edge| dominators.dominates(block, edge.from)));
            let is_wanted = is_usual && forest.innermost(block) == Some(id);
            let mut insts = std::mem::take(&mut body.blocks[block].insts);
            insts.retain(|&inst| {
                let is_certain = !may_have_stopped && dominators.dominates(block, last_certain);
                if is_wanted && self.is_invariant(body, id, inst) && self.may_move(body, inst, is_certain, writes) {
                    body.blocks[preheader].insts.push(inst);
                    self.homes.set(inst, preheader);
                    return false;
                }
                may_have_stopped |= self.cx.effects(body, inst).contains(Effects::OPAQUE);
                true
            });
            body.blocks[block].insts = insts;
        }
    }

    fn is_invariant(&self, body: &Body, id: LoopId, inst: Inst) -> bool {
        let is_inside =
            |&arg: &Value| self.homes.of_value(body, arg).is_some_and(|home| self.shape.forest.contains(id, home));
        !body.insts[inst].args.iter().any(is_inside)
    }

    fn may_move(&self, body: &Body, inst: Inst, is_certain: bool, writes: &Footprint) -> bool {
        let effects = self.cx.effects(body, inst);
        if effects.is_pure() {
            return is_certain || effects.is_empty();
        }
        let Some(Reach::At(location)) = self.aliases.reads(self.cx, body, inst).filter(|_| effects.removable()) else {
            return false;
        };
        let is_element = matches!(Expr::of(body, location.base), Some(Expr::PtrAdd(..)));
        !(is_element && self.cx.target == Target::Analysis)
            && (is_certain || location.is_readable(self.cx.module, body))
            && !writes.may_change(&location)
    }
}
