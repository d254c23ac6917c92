//! Turns a function's calls of itself into jumps, where nothing is left to do after them.

use ferry_ir::*;

use crate::context::Context;

/// Says whether it changed anything.
pub fn run(cx: &Context, function: FuncId, body: &mut Body) -> bool {
    let tails: Vec<Block> = body.layout.iter().copied().filter(|&block| ends_in_call(body, block, function)).collect();
    if tails.is_empty() || !may_reuse_frame(cx, function, body) {
        return false;
    }
    let (start, entry) = (body.entry(), body.add_block());
    let args = body.blocks[start].params.clone().iter().map(|&param| body.add_param(entry, body.ty(param))).collect();
    body.blocks[entry].terminator = Terminator::Jump(Edge { to: start, args });
    body.layout.rotate_right(1);
    // What they promised held for one call only.
    body.unaliased.clear();
    for block in tails {
        let data = &mut body.blocks[block];
        let call = data.insts.pop().expect("the block ends in a call");
        data.terminator = Terminator::Jump(Edge::new(start, &body.insts[call].args));
    }
    true
}

fn ends_in_call(body: &Body, block: Block, function: FuncId) -> bool {
    let data = &body.blocks[block];
    let Some(call) = data.insts.last().map(|&inst| &body.insts[inst]).filter(|call| call.op == Op::Call(function))
    else {
        return false;
    };
    match &data.terminator {
        Terminator::Return(values) => *values == call.results,
        Terminator::Jump(edge) => {
            let BlockData { params, insts, terminator, .. } = &body.blocks[edge.to];
            insts.is_empty() && edge.args == call.results && *terminator == Terminator::Return(params.clone())
        }
        _ => false,
    }
}

/// An inner call must not be able to see the outer call's frame.
fn may_reuse_frame(cx: &Context, function: FuncId, body: &Body) -> bool {
    let is_slot = |value| matches!(body.as_constant(value), Some(Constant::Slot(_)));
    let uses_frame = |inst: Inst| {
        let InstData { op, args, .. } = &body.insts[inst];
        matches!(op, Op::Alloca { .. } | Op::FrameAddress | Op::ReturnAddress) || args.iter().copied().any(is_slot)
    };
    cx.is_final(function.into())
        && cx.module.functions[function].signature.params.iter().all(|param| matches!(param, Passed::Scalar(..)))
        && !body.live_insts().any(uses_frame)
        && !body.layout.iter().flat_map(|&block| body.blocks[block].terminator.uses()).any(is_slot)
}
