//! Rules for integer arithmetic. A constant goes on the right, and is added rather than subtracted.

use ferry_ir::BinaryOp::*;
use ferry_ir::*;

use super::Simplifier;
use crate::evaluate::{int_binary, overflows, sign_bit};
use crate::rewrite::{Expr, with_constant};

const PLAIN: ArithFlags = ArithFlags::empty();
const SIGNED: ArithFlags = ArithFlags::NO_SIGNED_WRAP;

impl Simplifier<'_> {
    pub(super) fn rewrite_integer(&mut self, op: BinaryOp, flags: ArithFlags, a: Value, b: Value) -> Option<Value> {
        if let Some(constant) = self.bits(b) {
            return self
                .regroup_constants(op, flags, a, constant)
                .or_else(|| self.with_constant(op, flags, a, constant));
        }
        match op {
            _ if op.is_commutative() && self.bits(a).is_some() => Some(self.binary_with(op, flags, b, a)),
            And | Or | SMin | SMax | UMin | UMax if a == b => Some(a),
            Sub | Xor if a == b => Some(self.constant(self.ty(a), 0)),
            Shl | LShr | AShr | RotateLeft if self.bits(a) == Some(0) => Some(self.constant(self.ty(a), 0)),
            And | Or | Xor => self.logic(op, a, b),
            Add => self.sum(a, b).or_else(|| self.sum(b, a)),
            Sub => self.difference(a, b),
            SDiv | SRem if self.is_non_negative(a) && self.is_non_negative(b) => {
                Some(self.binary(if op == SDiv { UDiv } else { URem }, a, b))
            }
            _ => None,
        }
    }

    /// `(x op c) op d` is `x op (c op d)`.
    fn regroup_constants(&mut self, op: BinaryOp, flags: ArithFlags, a: Value, outer: u128) -> Option<Value> {
        if !matches!(op, Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax) {
            return None;
        }
        let (x, inner, inner_flags) = with_constant(self.body(), a, op)?;
        let (ty, mut flags) = (self.ty(a), flags & inner_flags);
        let inner = inner as u128 & ty.mask();
        for (flag, signed) in [(SIGNED, true), (ArithFlags::NO_UNSIGNED_WRAP, false)] {
            flags.set(flag, flags.contains(flag) && !overflows(op, signed, ty, inner, outer));
        }
        Some(self.binary_imm(op, flags, x, int_binary(op, ty, inner, outer)?))
    }

    fn with_constant(&mut self, op: BinaryOp, flags: ArithFlags, a: Value, b: u128) -> Option<Value> {
        let ty = self.ty(a);
        match (op, ty.sign_extend(b)) {
            (And | Or | Xor, _) => self.logic_with_constant(op, a, b),
            (Shl | LShr | AShr | RotateLeft, _) => self.shift_by_constant(op, a, b),
            (Add | Sub | UMax, 0) | (Mul | SDiv | UDiv, 1) | (UMin, -1) => Some(a),
            (Mul | UMin | SMulHigh | UMulHigh, 0) | (SRem | URem, 1) | (SRem, -1) => Some(self.constant(ty, 0)),
            (Sub, _) => {
                Some(self.binary_imm(Add, if b == sign_bit(ty) { PLAIN } else { flags & SIGNED }, a, b.wrapping_neg()))
            }
            (Mul | SDiv, -1) => {
                let zero = self.constant(ty, 0);
                Some(self.binary_with(Sub, flags & SIGNED, zero, a))
            }
            (Mul, factor) => self.undo_exact_division(a, factor),
            (UDiv, _) if b.is_power_of_two() => Some(self.binary_imm(LShr, PLAIN, a, b.trailing_zeros().into())),
            (URem, _) if b.is_power_of_two() => Some(self.binary_imm(And, PLAIN, a, b - 1)),
            (SDiv, divisor @ 2..) if flags.contains(ArithFlags::EXACT) => self.exact_division(a, divisor),
            (SDiv | SRem, 2..) => {
                let zero = self.constant(ty, 0);
                let is_unsigned = self.is_non_negative(a) || self.implied(Condition::SGe, a, zero) == Some(true);
                is_unsigned.then(|| self.binary_imm(if op == SDiv { UDiv } else { URem }, PLAIN, a, b))
            }
            (SMax, ..=0) if self.is_non_negative(a) => Some(a),
            _ => None,
        }
    }

    /// As in `(p + i) - p`, which counts elements.
    fn exact_division(&mut self, a: Value, divisor: i128) -> Option<Value> {
        let (x, factor, flags) = with_constant(self.body(), a, Mul)?;
        (flags.contains(SIGNED) && factor % divisor == 0)
            .then(|| self.binary_imm(Mul, SIGNED, x, (factor / divisor) as u128))
    }

    /// As in `q + (p - r)`, which would divide by the element size only to multiply by it.
    fn undo_exact_division(&mut self, a: Value, factor: i128) -> Option<Value> {
        let (x, divisor, flags) = with_constant(self.body(), a, SDiv)?;
        let cancels = flags.contains(ArithFlags::EXACT) && divisor > 0 && factor % divisor == 0;
        cancels.then(|| self.binary_imm(Mul, PLAIN, x, (factor / divisor) as u128))
    }

    fn sum(&mut self, a: Value, b: Value) -> Option<Value> {
        match self.expr(b)? {
            Expr::Binary(Sub, _, x, y) if y == a => Some(x),
            Expr::Binary(Sub, flags, x, y) if self.bits(x) == Some(0) && flags.is_empty() => {
                Some(self.binary(Sub, a, y))
            }
            _ => None,
        }
    }

    fn difference(&mut self, a: Value, b: Value) -> Option<Value> {
        match (self.expr(a), self.expr(b)) {
            (Some(Expr::Binary(Add, _, x, y)), _) if x == b || y == b => Some(if x == b { y } else { x }),
            (_, Some(Expr::Binary(Sub, _, x, y))) if x == a => Some(y),
            (_, Some(Expr::Binary(Add, _, x, y))) if x == a || y == a => {
                let zero = self.constant(self.ty(a), 0);
                Some(self.binary(Sub, zero, if x == a { y } else { x }))
            }
            (Some(Expr::Cast(Cast::Bits, p)), Some(Expr::Cast(Cast::Bits, q))) => match (self.expr(p), self.expr(q)) {
                (Some(Expr::PtrAdd(base, x)), _) if base == q => Some(x),
                (Some(Expr::PtrAdd(base, x)), Some(Expr::PtrAdd(other, y))) if base == other => {
                    Some(self.binary(Sub, x, y))
                }
                _ => None,
            },
            _ => None,
        }
    }
}
