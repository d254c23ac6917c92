//! Replaces calls by their callees' bodies.

mod policy;

use ferry_ir::analysis::Homes;
use ferry_ir::*;

use crate::context::Context;
use crate::loops::Shape;
use crate::rewrite::building;
pub use policy::{Callees, calls_returns_twice};
use policy::{Growth, Site};

/// Inlines the calls that are worth it, but not yet the calls that they bring. Says whether there were any.
pub fn run(cx: &Context, callees: &Callees, body: &mut Body) -> bool {
    let is_candidate =
        |body: &Body, inst| matches!(body.insts[inst].op, Op::Call(callee) if callees.may_inline(cx, callee));
    if !body.live_insts().any(|inst| is_candidate(body, inst)) {
        return false;
    }
    let shape = Shape::new(body);
    let mut growth = Growth::of(body);
    let mut chosen = Vec::new();
    for &block in shape.cfg.order() {
        for (index, &inst) in body.blocks[block].insts.iter().enumerate() {
            let site = Site { inst, cold: body.blocks[block].cold, in_loop: shape.forest.innermost(block).is_some() };
            if is_candidate(body, inst) && callees.is_worthwhile(cx, body, site, &mut growth) {
                chosen.push((block, index));
            }
        }
    }
    // Last first, so that the indices hold and no instruction is moved twice.
    chosen.iter().rev().for_each(|&(block, index)| splice(cx.module, body, block, index));
    !chosen.is_empty()
}

/// Inlines one call whatever it costs, if that is possible.
pub fn one_call(cx: &Context, body: &mut Body, call: Inst) -> bool {
    let Op::Call(callee) = body.insts[call].op else { return false };
    let block = Homes::new(body).of_inst(call).filter(|_| Callees::new(cx.module).may_inline(cx, callee));
    let place = block.and_then(|block| Some((block, body.blocks[block].insts.iter().position(|&inst| inst == call)?)));
    place.map(|(block, index)| splice(cx.module, body, block, index)).is_some()
}

fn splice(module: &Module, body: &mut Body, block: Block, index: usize) {
    let call = body.blocks[block].insts[index];
    let function = &module.functions[body.callee(call).expect("the call is direct")];
    let callee = function.body().expect("the callee has a body");
    let after = body.split_block(block, index + 1);
    body.blocks[block].insts.pop();
    let InstData { mut args, results, loc, .. } = body.insts[call].clone();
    results.iter().for_each(|&result| body.values[result].def = ValueDef::Param(after));
    body.blocks[after].params = results;
    let map = body.import(callee);
    building(body, |builder| {
        (builder.block, builder.loc) = (block, loc);
        copy_aggregates(builder, &function.signature, &mut args);
        let allocates = callee.live_insts().any(|inst| matches!(callee.insts[inst].op, Op::Alloca { .. }));
        let stack = allocates.then(|| builder.value(Op::StackSave, &[], Type::Ptr));
        builder.jump(Edge { to: map.block(callee.entry()), args });
        let cold = builder.body.blocks[block].cold;
        for &old in &callee.layout {
            builder.switch_to(map.block(old));
            let data = &mut builder.body.blocks[builder.block];
            data.cold |= cold;
            if let Terminator::Return(values) = &mut data.terminator {
                data.terminator = Terminator::Jump(Edge { to: after, args: std::mem::take(values) });
                stack.into_iter().for_each(|stack| builder.effect(Op::StackRestore, &[stack]));
            }
        }
    });
}

/// The callee owns a copy of each aggregate that is passed by value.
fn copy_aggregates(builder: &mut Builder, signature: &Signature, args: &mut [Value]) {
    for (arg, passed) in args.iter_mut().rev().zip(signature.params.iter().rev()) {
        if let Passed::Aggregate(layout) = passed {
            let (copy, size) = (builder.slot(layout.size, layout.align), builder.int(Type::I64, layout.size.into()));
            builder.copy(copy, *arg, size, layout.align);
            *arg = copy;
        }
    }
}
