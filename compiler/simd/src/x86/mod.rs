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

use ferry_ir::{Body, MachineCode, Module};

use crate::shape::Shapes;
use crate::{Refusal, Target};
pub use detect::level_detector;

/// The alignment that the constants after a function's code need.
pub const CODE_ALIGNMENT: u32 = 64;

/// Compiles a body that has been linearised and expanded.
pub fn compile(module: &Module, body: &Body, shapes: &Shapes, target: Target) -> Result<MachineCode, Refusal> {
    let mut code = select::select(module, body, shapes, target)?;
    peephole::improve(&mut code, target);

    let allocation = allocate::allocate(&code, target)?;
    emit::emit(&code, &allocation, target)
}
