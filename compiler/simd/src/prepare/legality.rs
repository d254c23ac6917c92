//! What keeps a lane function on one lane, whatever it would gain.

use ferry_ir::analysis::{Cfg, Dominators, LoopForest};
use ferry_ir::parallel::LanePromise;
use ferry_ir::{AtomicOp, Attributes, Body, Inst, Module, Op, Ordering, Passed, Signature, Type};

use crate::Refusal;

/// Larger bodies take too long to compile in several versions.
const MAX_INSTRUCTIONS: usize = 20_000;
/// A copy that may overlap is read whole before it is written.
pub const MAX_OVERLAPPING_BYTES: u128 = 16;

pub fn check(module: &Module, body: &Body, promise: LanePromise) -> Result<(), Refusal> {
    if body.live_insts().count() > MAX_INSTRUCTIONS {
        return Err("its body is too large".into());
    }
    let cfg = Cfg::new(body);
    if LoopForest::new(&cfg, &Dominators::new(body, &cfg)).irreducible {
        return Err("it jumps into the middle of a loop".into());
    }
    let in_blocks = body.layout.iter().flat_map(|&block| {
        let block = &body.blocks[block];
        block.params.iter().copied().chain(block.terminator.uses())
    });
    let in_insts = body.live_insts().flat_map(|inst| body.insts[inst].args.iter().chain(&body.insts[inst].results));
    if in_blocks.chain(in_insts.copied()).any(|value| body.ty(value).bits() > 64) {
        return Err("it uses a type that is wider than 64 bits".into());
    }
    body.live_insts().try_for_each(|inst| check_instruction(module, body, inst, promise))
}

fn check_instruction(module: &Module, body: &Body, inst: Inst, promise: LanePromise) -> Result<(), Refusal> {
    let data = &body.insts[inst];
    let reason = match &data.op {
        Op::Load(access) | Op::Store(access) if access.volatile => "it has a volatile access",
        Op::Copy { volatile: true, .. } | Op::Fill { volatile: true, .. } => "it has a volatile access",
        Op::Copy { .. } | Op::Fill { .. } => match (body.as_bits(data.args[2]), &data.op) {
            (None, _) => "it copies or fills memory of a size that is not constant",
            (Some(bytes), Op::Copy { may_overlap: true, .. }) if bytes > MAX_OVERLAPPING_BYTES => {
                "it moves memory that may overlap"
            }
            _ => return Ok(()),
        },
        // In lockstep, a lane that waits for another would wait for ever.
        Op::AtomicLoad(order) | Op::AtomicStore(order) | Op::AtomicUpdate(_, order) | Op::CompareExchange(order)
            if *order != Ordering::Relaxed =>
        {
            "it has an atomic operation that orders memory"
        }
        Op::Fence(_) => "it has a memory fence",
        Op::AtomicUpdate(AtomicOp::SMin | AtomicOp::SMax | AtomicOp::UMin | AtomicOp::UMax, _)
            if matches!(body.ty(data.args[1]), Type::I8 | Type::I16) =>
        {
            "it has an atomic minimum or maximum of a small integer"
        }
        Op::Call(callee) => return check_call(module, body, inst, &module.functions[*callee].signature, promise),
        Op::CallPointer(signature) => return check_call(module, body, inst, signature, promise),
        Op::ThreadLocalAddress(_) => "it uses a thread-local variable",
        Op::Overflowing { .. } => "it tests arithmetic for overflow",
        Op::Alloca { .. } | Op::StackSave | Op::StackRestore => "it has a variable-length array or calls alloca",
        Op::FrameAddress | Op::ReturnAddress | Op::VaStart | Op::VaArg(_) => "it inspects a stack frame",
        Op::Asm(_) => "it has inline assembly",
        Op::OnDevice | Op::Fork(_) | Op::LoopBegin(_) | Op::LoopVariable(_) | Op::LoopNext | Op::Reduce(_) => {
            "it holds another parallel construct"
        }
        Op::Unary(_) | Op::Binary(..) | Op::Compare(_) | Op::Cast(_) | Op::Fma | Op::MulAdd => return Ok(()),
        Op::Select | Op::PtrAdd | Op::Load(_) | Op::Store(_) | Op::LoopMarker(_) => return Ok(()),
        Op::AtomicLoad(_) | Op::AtomicStore(_) | Op::AtomicUpdate(..) | Op::CompareExchange(_) => return Ok(()),
        Op::LaneIndex | Op::LaneCount | Op::LaneReduce(_) => return Ok(()),
    };
    Err(reason.into())
}

fn check_call(
    module: &Module,
    body: &Body,
    inst: Inst,
    signature: &Signature,
    promise: LanePromise,
) -> Result<(), Refusal> {
    let callee = body.callee(inst).map(|callee| &module.functions[callee]);
    let attributes = callee.map_or(Attributes::empty(), |callee| callee.attributes);
    let harmless = Attributes::CONST | Attributes::PURE | Attributes::NO_RETURN | Attributes::ONCE_FOR_ALL_LANES;
    let trouble = if signature.params.iter().chain(&signature.results).any(|it| matches!(it, Passed::Aggregate(_))) {
        "which takes or returns a structure"
    } else if attributes.contains(Attributes::RETURNS_TWICE) {
        "which returns twice"
    } else if promise == LanePromise::AsThreads && !attributes.intersects(harmless) {
        "which could tell lanes from threads"
    } else {
        return Ok(());
    };
    Err(match callee {
        Some(callee) => format!("it calls `{}`, {trouble}", callee.symbol.name).into(),
        None => format!("it calls a function through a pointer, {trouble}").into(),
    })
}
