//! From masked IR to machine code: selection, clean-up, register allocation and encoding.

mod allocate;
mod assembler;
mod builder;
mod code;
mod detect;
mod emit;
mod forms;
mod isolate;
mod peephole;
mod select;

use ferry_ir::{BinaryOp, Body, Cast, MachineCode, Module, Op, UnaryOp};

use crate::shape::Shapes;
use crate::{Refusal, Target};
pub use detect::level_detector;

/// The alignment that the constants after a function's code need.
pub const CODE_ALIGNMENT: u32 = 64;

/// Inactive lanes may divide by zero and the like, so such a body does not run if the program has made that trap.
pub fn may_decline(body: &Body, shapes: &Shapes) -> bool {
    body.live_insts().map(|inst| &body.insts[inst]).any(|inst| {
        let may_raise = match inst.op {
            Op::Binary(op, _) => op == BinaryOp::FDiv || !inst.op.effects().is_empty(),
            Op::Cast(cast) => matches!(cast, Cast::FloatToSigned | Cast::FloatToUnsigned),
            ref op => *op == Op::Unary(UnaryOp::Sqrt),
        };
        may_raise && shapes.is_varying(inst.results[0])
    })
}

/// Compiles a body that has been linearised and expanded. The code returns an `I8`, which is 0 if it has declined.
pub fn compile(module: &Module, body: &Body, shapes: &Shapes, target: Target) -> Result<MachineCode, Refusal> {
    let mut code = select::select(module, body, shapes, target)?;
    peephole::improve(&mut code, target);

    let allocation = allocate::allocate(&code, target)?;
    emit::emit(&code, &allocation, target)
}
