//! Reductions in terms of ordinary operations.

use ferry_ir::parallel::ReduceOp;
use ferry_ir::{BinaryOp, Type};

/// The operation that combines two partial results.
pub fn step(op: ReduceOp, ty: Type) -> BinaryOp {
    match op {
        ReduceOp::Add if ty.is_float() => BinaryOp::FAdd,
        ReduceOp::Mul if ty.is_float() => BinaryOp::FMul,
        ReduceOp::Add => BinaryOp::Add,
        ReduceOp::Mul => BinaryOp::Mul,
        ReduceOp::And => BinaryOp::And,
        ReduceOp::Or => BinaryOp::Or,
        ReduceOp::Xor => BinaryOp::Xor,
        ReduceOp::SMin => BinaryOp::SMin,
        ReduceOp::SMax => BinaryOp::SMax,
        ReduceOp::UMin => BinaryOp::UMin,
        ReduceOp::UMax => BinaryOp::UMax,
        ReduceOp::FMin => BinaryOp::FMin,
        ReduceOp::FMax => BinaryOp::FMax,
    }
}
