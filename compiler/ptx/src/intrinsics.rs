//! The special instructions that lowering needs, as inline PTX. The emitter types operands by their values.

use ferry_ir::*;

/// The section of variables in a block's shared memory.
pub const SHARED_SECTION: &str = ".shared";
/// The section of the functions that a team's leader hands to its threads. Their addresses never leave the kernel, so
/// they need no handles.
pub const JOB_SECTION: &str = ".job";
pub const WARP: u32 = 32;

/// The clobber of an instruction that orders memory accesses but writes none of the program's data.
const ORDERS_ONLY: &str = "ferry.order";

fn asm(b: &mut Builder, template: &str, inputs: &[Value], outputs: &[Type], volatile: bool) -> Values {
    let operand = |constraint: &str| AsmOperand { constraint: constraint.to_owned(), in_memory: false };
    let asm = Asm {
        template: template.to_owned(),
        outputs: vec![operand("=r"); outputs.len()],
        inputs: vec![operand("rn"); inputs.len()],
        clobbers: if volatile { vec![ORDERS_ONLY.to_owned()] } else { Vec::new() },
        volatile,
    };
    b.inst(Op::Asm(Box::new(asm)), inputs, outputs)
}

pub fn only_orders_memory(asm: &Asm) -> bool {
    asm.clobbers.iter().any(|clobber| clobber == ORDERS_ONLY)
}

pub fn is_shared(global: &Global) -> bool {
    global.symbol.section.as_deref() == Some(SHARED_SECTION)
}

/// Reads a special register such as `tid.x`.
pub fn special(b: &mut Builder, register: &str) -> Value {
    asm(b, &format!("mov.u32 %0, %%{register};"), &[], &[Type::I32], false)[0]
}

pub fn is_local(b: &mut Builder, pointer: Value) -> Value {
    asm(b, "isspacep.local %0, %1;", &[pointer], &[Type::Bool], false)[0]
}

pub fn block_barrier(b: &mut Builder) {
    asm(b, "barrier.sync 0;", &[], &[], true);
}

pub fn warp_barrier(b: &mut Builder) {
    asm(b, "bar.warp.sync -1;", &[], &[], true);
}

/// A barrier of the whole block that tells whether any thread's `vote` is true.
pub fn block_vote(b: &mut Builder, vote: Value) -> Value {
    asm(b, "barrier.red.or.pred %0, 0, %1;", &[vote], &[Type::Bool], true)[0]
}

/// Counts one arrival at a global counter, which wraps to zero after `last`, and gives the count before it. Later
/// arrivals see this thread's earlier writes.
pub fn arrive(b: &mut Builder, counter: Value, last: Value) -> Value {
    asm(b, "atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;", &[counter, last], &[Type::I32], true)[0]
}

/// The lanes of a warp that take part in a shuffle: those from 0 to `last`.
#[derive(Clone, Copy)]
pub struct Lanes {
    pub last: Value,
    pub mask: Value,
}

/// Gives another lane's `value`, and whether that lane takes part. `mode` is `down` or `idx`.
pub fn shuffle(b: &mut Builder, mode: &str, value: Value, source: u32, lanes: Lanes) -> (Value, Value) {
    let ty = b.ty(value);
    let word = |to: &str, from: &str| format!("shfl.sync.{mode}.b32 {to}|%1, {from}, {source}, %3, %4;");
    let template = if ty.bits() <= 32 {
        word("%0", "%2")
    } else {
        let (low, high) = (word("low", "low"), word("high", "high"));
        format!("{{ .reg .b32 low, high; mov.b64 {{low, high}}, %2; {low} {high} mov.b64 %0, {{low, high}}; }}")
    };
    let results = asm(b, &template, &[value, lanes.last, lanes.mask], &[ty, Type::Bool], true);
    (results[0], results[1])
}
