//! Rules for floating point. Each gives the same bits, but for the choice among NaNs.

use ferry_ir::BinaryOp::*;
use ferry_ir::*;

use super::Simplifier;
use crate::evaluate::{from_float, to_float};
use crate::rewrite::Expr;

impl Simplifier<'_> {
    pub(super) fn rewrite_unary(&mut self, op: UnaryOp, a: Value) -> Option<Value> {
        let Expr::Unary(inner, x) = self.expr(a)? else { return None };
        match (op, inner) {
            (UnaryOp::FNeg, UnaryOp::FNeg) | (UnaryOp::ByteSwap, UnaryOp::ByteSwap) => Some(x),
            (UnaryOp::FAbs, UnaryOp::FNeg | UnaryOp::FAbs) => Some(self.make(Expr::Unary(op, x), self.ty(x))),
            _ => None,
        }
    }

    pub(super) fn rewrite_float(&mut self, op: BinaryOp, flags: ArithFlags, a: Value, b: Value) -> Option<Value> {
        let ty = self.ty(a);
        match (op, self.float(b), self.expr(b)) {
            (FAdd | FMul, None, _) if self.float(a).is_some() => Some(self.binary_with(op, flags, b, a)),
            (FMul | FDiv, Some(1.0), _) => Some(a),
            (FAdd | FSub, Some(zero @ 0.0), _) if zero.is_sign_negative() == (op == FAdd) => Some(a),
            (FDiv, Some(divisor), _) => {
                let reciprocal = from_float(ty, 1.0 / divisor)?;
                let is_power_of_two = divisor.to_bits() << 12 == 0;
                let is_exact = is_power_of_two && to_float(ty, reciprocal)? * divisor == 1.0;
                is_exact.then(|| self.binary_imm(FMul, flags, a, reciprocal))
            }
            (FAdd, _, Some(Expr::Unary(UnaryOp::FNeg, x))) => Some(self.binary_with(FSub, flags, a, x)),
            (FSub, _, Some(Expr::Unary(UnaryOp::FNeg, x))) => Some(self.binary_with(FAdd, flags, a, x)),
            _ => None,
        }
    }

    pub(super) fn rewrite_mul_add(&mut self, [a, b, c]: [Value; 3]) -> Option<Value> {
        let (other, _) = [(a, b), (b, a)].into_iter().find(|pair| self.float(pair.1) == Some(1.0))?;
        Some(self.binary(FAdd, other, c))
    }

    /// Rounds to `F32` without going through `F64`, where the operands fit. One such operation rounds alike both ways.
    pub(super) fn narrow_float(&mut self, wide: Value) -> Option<Value> {
        match self.expr(wide)? {
            Expr::Binary(op @ (FAdd | FSub | FMul | FDiv), flags, a, b) => {
                let (a, b) = (self.as_single(a)?, self.as_single(b)?);
                Some(self.binary_with(op, flags, a, b))
            }
            Expr::Unary(op, a) => self.as_single(a).map(|a| self.make(Expr::Unary(op, a), Type::F32)),
            _ => None,
        }
    }

    /// The `F32` that has exactly this `F64`'s value.
    pub(super) fn as_single(&mut self, value: Value) -> Option<Value> {
        match (self.expr(value), self.float(value)) {
            _ if self.ty(value) != Type::F64 => None,
            (Some(Expr::Cast(Cast::Float, x)), _) if self.ty(x) == Type::F32 => Some(x),
            (_, Some(x)) if f64::from(x as f32) == x => Some(self.constant(Type::F32, from_float(Type::F32, x)?)),
            _ => None,
        }
    }

    fn float(&self, value: Value) -> Option<f64> {
        to_float(self.ty(value), self.bits(value)?)
    }
}
