//! PTX has no atomics on local memory, none on single bytes, and no `nand`.

use ferry_ir::*;
use smallvec::smallvec;

use super::memory::reinterpret;
use crate::edit::Structured;
use crate::intrinsics::is_local;
use crate::spaces::{Space, Spaces};

pub fn expand(b: &mut Builder, inst: &InstData, spaces: &Spaces) -> Option<Values> {
    if !matches!(inst.op, Op::AtomicLoad(_) | Op::AtomicStore(_) | Op::AtomicUpdate(..) | Op::CompareExchange(_)) {
        return None;
    }
    Some(match spaces.of(inst.args[0]) {
        Space::Local => without_atomicity(b, inst),
        Space::Global | Space::Shared => on_hardware(b, inst),
        Space::Generic => {
            let is_local = is_local(b, inst.args[0]);
            b.choose(is_local, |b, is_local| if is_local { without_atomicity(b, inst) } else { on_hardware(b, inst) })
        }
    })
}

/// An atomic operation on memory that no other thread can touch meanwhile.
pub fn without_atomicity(b: &mut Builder, inst: &InstData) -> Values {
    let InstData { op, args, results, .. } = inst;
    if let Op::AtomicStore(_) = op {
        b.store(args[0], args[1]);
        return smallvec![];
    }
    let old = b.load(b.ty(results[0]), args[0]);
    if let Op::AtomicLoad(_) = op {
        return smallvec![old];
    }
    let (new, results) = step(b, inst, old);
    b.store(args[0], new);
    results
}

/// What an update or a compare-exchange makes of `old`, and the results that it then has.
fn step(b: &mut Builder, inst: &InstData, old: Value) -> (Value, Values) {
    let operand = inst.args[1];
    let Op::AtomicUpdate(op, _) = inst.op else {
        let matches = b.compare(Condition::Eq, old, operand);
        return (b.select(matches, inst.args[2], old), smallvec![old, matches]);
    };
    let binary = match op {
        AtomicOp::Exchange => return (operand, smallvec![old]),
        AtomicOp::Add => BinaryOp::Add,
        AtomicOp::Sub => BinaryOp::Sub,
        AtomicOp::And | AtomicOp::Nand => BinaryOp::And,
        AtomicOp::Or => BinaryOp::Or,
        AtomicOp::Xor => BinaryOp::Xor,
        AtomicOp::SMin => BinaryOp::SMin,
        AtomicOp::SMax => BinaryOp::SMax,
        AtomicOp::UMin => BinaryOp::UMin,
        AtomicOp::UMax => BinaryOp::UMax,
        AtomicOp::FAdd => BinaryOp::FAdd,
    };
    let new = b.binary(binary, old, operand);
    (if op == AtomicOp::Nand { b.binary_imm(BinaryOp::Xor, new, -1) } else { new }, smallvec![old])
}

fn on_hardware(b: &mut Builder, inst: &InstData) -> Values {
    let types: Vec<Type> = inst.results.iter().map(|&result| b.ty(result)).collect();
    match inst.op {
        Op::AtomicUpdate(_, order) | Op::CompareExchange(order) if types[0].bits() < 32 => in_word(b, inst, order),
        Op::AtomicUpdate(AtomicOp::Nand, order) => retry(b, inst.args[0], types[0], order, |b, old| step(b, inst, old)),
        Op::AtomicUpdate(AtomicOp::Sub, order) => {
            let zero = b.int(types[0], 0);
            let negated = b.binary(BinaryOp::Sub, zero, inst.args[1]);
            b.inst(Op::AtomicUpdate(AtomicOp::Add, order), &[inst.args[0], negated], &types)
        }
        _ => b.inst(inst.op.clone(), &inst.args, &types),
    }
}

/// Updates a narrow integer through the 32-bit word that holds it.
fn in_word(b: &mut Builder, inst: &InstData, order: Ordering) -> Values {
    let ty = b.ty(inst.results[0]);
    let (address, zero) = (reinterpret(b, inst.args[0], Type::I64), b.int(Type::I64, 0));
    let offset = b.binary_imm(BinaryOp::And, address, 3);
    let back = b.binary(BinaryOp::Sub, zero, offset);
    let (word, offset) = (b.ptr_add(inst.args[0], back), b.resize(offset, Type::I32, false));
    let shift = b.binary_imm(BinaryOp::Shl, offset, 3);
    retry(b, word, Type::I32, order, |b, old_word| {
        let shifted = b.binary(BinaryOp::LShr, old_word, shift);
        let old = b.resize(shifted, ty, false);
        let (new, results) = step(b, inst, old);
        let changed = b.binary(BinaryOp::Xor, old, new);
        let changed = b.resize(changed, Type::I32, false);
        let changed = b.binary(BinaryOp::Shl, changed, shift);
        (b.binary(BinaryOp::Xor, old_word, changed), results)
    })
}

fn retry(
    b: &mut Builder,
    address: Value,
    ty: Type,
    order: Ordering,
    update: impl FnOnce(&mut Builder, Value) -> (Value, Values),
) -> Values {
    // A guess in place of a load, which would read beside a narrow variable.
    let first = b.int(ty, 0);
    let mut results = Values::new();
    b.do_while(&[first], |b, old| {
        let new;
        (new, results) = update(b, old[0]);
        let seen = b.inst(Op::CompareExchange(order), &[address, old[0], new], &[ty, Type::Bool])[0];
        (b.compare(Condition::Ne, seen, old[0]), smallvec![seen])
    });
    results
}
