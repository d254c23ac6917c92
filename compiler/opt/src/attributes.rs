//! Finds the attributes that a function's body implies.

use ferry_ir::analysis::Cfg;
use ferry_ir::*;

use crate::alias::{Aliases, Location, Origin, Reach};
use crate::context::Context;
use crate::loops::has_cycle;

/// `CONST`, `PURE` or `NO_RETURN`. The layout must be in reverse post-order.
pub fn infer(cx: &Context, body: &Body) -> Attributes {
    let ends = || body.layout.iter().map(|&block| &body.blocks[block].terminator);
    if !ends().any(|end| matches!(end, Terminator::Return(_))) {
        return Attributes::NO_RETURN;
    }
    let is_pinned = |inst| cx.effects(body, inst).intersects(Effects::PINNED | Effects::CONVERGENT);
    if ends().any(|end| *end == Terminator::Trap) || has_cycle(body) || body.live_insts().any(is_pinned) {
        return Attributes::empty();
    }
    let aliases = Aliases::new(cx, body, &Cfg::new(body));
    let is_visible = |reach: Reach| {
        !matches!(reach, Reach::At(Location { origin: Origin::Slot(_), .. } | Location { constant: true, .. }))
    };
    let depends_on_caller = |inst| matches!(body.insts[inst].op, Op::FrameAddress | Op::ReturnAddress);
    if body.live_insts().any(|inst| depends_on_caller(inst) || aliases.writes(cx, body, inst).is_some_and(is_visible)) {
        Attributes::empty()
    } else if body.live_insts().any(|inst| aliases.reads(cx, body, inst).is_some_and(is_visible)) {
        Attributes::PURE
    } else {
        Attributes::CONST
    }
}
