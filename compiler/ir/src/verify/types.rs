//! The types that each operation takes and gives.

use smallvec::SmallVec;

use super::{Check, require};
use crate::Type::{Bool, I8, I32, I64, Ptr};
use crate::parallel::{Fork, Loop};
use crate::*;

pub fn check_signature(signature: &Signature) -> Check {
    let mut types = signature.argument_types().chain(signature.result_types());
    require(types.all(|ty| ty != Bool), "a signature has a bool")
}

pub fn check_inst(module: &Module, body: &Body, inst: &InstData) -> Check {
    let types = |values: &[Value]| values.iter().map(|&value| body.ty(value)).collect::<SmallVec<[Type; 8]>>();
    require(inst.op.symbol().is_none_or(|symbol| module.has_symbol(symbol)), "an operation names no symbol")?;
    require(fits(module, &inst.op, &types(&inst.args), &types(&inst.results)), "the types do not fit the operation")?;
    match inst.op {
        Op::Load(Access { align, .. })
        | Op::Store(Access { align, .. })
        | Op::Copy { align, .. }
        | Op::Fill { align, .. }
        | Op::Alloca { align } => require(align.is_power_of_two(), "an alignment is not a power of two"),
        Op::ThreadLocalAddress(global) => require(module.globals[global].thread_local, "it is not thread-local"),
        Op::Call(callee) => {
            require(module.functions[callee].signature.variadic.is_none(), "a variadic call must be a call_pointer")
        }
        Op::CallPointer(ref signature) => check_signature(signature),
        Op::LoopVariable(_) | Op::LoopNext => {
            let begin = body.defining_inst(inst.args[0]).map(|begin| &begin.op);
            require(matches!(begin, Some(Op::LoopBegin(_))), "its argument is not a loop_begin")
        }
        _ => Ok(()),
    }
}

fn fits(module: &Module, op: &Op, args: &[Type], results: &[Type]) -> bool {
    let is_word = |ty: Type| ty.is_int() || ty == Ptr;
    match (op, args, results) {
        (Op::Unary(op), &[a], &[r]) => a == r && if op.is_float() { a.is_float() } else { a.is_int() },
        (Op::Binary(op, _), &[a, b], &[r]) => {
            let is_logic = a == Bool && matches!(op, BinaryOp::And | BinaryOp::Or | BinaryOp::Xor);
            a == b && a == r && if op.is_float() { a.is_float() } else { a.is_int() || is_logic }
        }
        (Op::Compare(condition), &[a, b], [Bool]) => {
            a == b && if condition.is_float() { a.is_float() } else { is_word(a) }
        }
        (Op::Cast(cast), &[from], &[to]) => cast_fits(*cast, from, to),
        (Op::Fma | Op::MulAdd, &[a, b, c], &[r]) => r.is_float() && [a, b, c] == [r; 3],
        (Op::Overflowing { op: BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, .. }, &[a, b], &[r, Bool]) => {
            r.is_int() && [a, b] == [r; 2]
        }
        (Op::Select, &[Bool, a, b], &[r]) => [a, b] == [r; 2],
        (Op::PtrAdd, [Ptr, I64], [Ptr]) => true,
        (Op::Load(_) | Op::AtomicLoad(_), [Ptr], &[ty]) | (Op::Store(_) | Op::AtomicStore(_), &[Ptr, ty], []) => {
            ty != Bool
        }
        (Op::Copy { .. }, [Ptr, Ptr, I64], []) | (Op::Fill { .. }, [Ptr, I8, I64], []) => true,
        (Op::AtomicUpdate(op, _), &[Ptr, a], &[r]) => {
            a == r
                && match op {
                    AtomicOp::Exchange => a != Bool,
                    AtomicOp::FAdd => a.is_float(),
                    _ => is_word(a),
                }
        }
        (Op::CompareExchange(_), &[Ptr, a, b], &[r, Bool]) => is_word(r) && [a, b] == [r; 2],
        (Op::Fence(_) | Op::LoopMarker(_), [], []) => true,
        (Op::ThreadLocalAddress(_) | Op::StackSave | Op::FrameAddress | Op::ReturnAddress, [], [Ptr]) => true,
        (Op::Alloca { .. }, [I64], [Ptr]) | (Op::StackRestore | Op::VaStart, [Ptr], []) => true,
        (Op::Call(callee), _, _) => call_fits(&module.functions[*callee].signature, args, results),
        (Op::CallPointer(signature), [Ptr, args @ ..], _) => call_fits(signature, args, results),
        (Op::VaArg(passed), _, _) => match **passed {
            Passed::Scalar(ty, _) => args == [Ptr] && results == [ty],
            Passed::Aggregate(_) => args == [Ptr, Ptr] && results.is_empty(),
        },
        (Op::Asm(asm), _, _) => results.len() == asm.outputs.iter().filter(|output| !output.in_memory).count(),
        (Op::OnDevice, [], [Bool]) | (Op::LoopNext, [Bool], [Bool]) | (Op::LoopVariable(_), [Bool], [I32 | I64]) => {
            true
        }
        (Op::Fork(fork), [I32, I32, I32, I32, I64, ..], []) => {
            call_fits(&module.functions[fork.body].signature, &args[Fork::SIZES..], &[])
        }
        (Op::LoopBegin(nest), [I64, I64, dimensions @ ..], [Bool]) => loop_fits(nest, dimensions),
        (Op::Reduce(_), [Ptr, Ptr, I64], []) | (Op::LaneIndex | Op::LaneCount, [], [I32]) => true,
        (Op::LaneReduce(_), &[a], &[r]) => a == r,
        _ => false,
    }
}

fn cast_fits(cast: Cast, from: Type, to: Type) -> bool {
    match cast {
        Cast::Truncate => from.is_int() && to.is_int() && from.bits() > to.bits(),
        Cast::ZeroExtend | Cast::SignExtend => {
            (from.is_int() || from == Bool) && to.is_int() && from.bits() < to.bits()
        }
        Cast::Float => from.is_float() && to.is_float() && from != to,
        Cast::SignedToFloat | Cast::UnsignedToFloat => from.is_int() && to.is_float(),
        Cast::FloatToSigned | Cast::FloatToUnsigned => from.is_float() && to.is_int(),
        Cast::Bits => from.bits() == to.bits() && from.is_int() != to.is_int(),
    }
}

fn call_fits(signature: &Signature, args: &[Type], results: &[Type]) -> bool {
    signature.argument_types().eq(args.iter().copied()) && signature.result_types().eq(results.iter().copied())
}

fn loop_fits(nest: &Loop, dimensions: &[Type]) -> bool {
    dimensions.len() == 3 * nest.signed.len()
        && dimensions.chunks(3).all(|dimension| matches!(dimension, [I32, I32, I64] | [I64, I64, I64]))
}
