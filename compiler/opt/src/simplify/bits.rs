//! Rules for logic and shifts, and the bits that a value can have.

use ferry_ir::BinaryOp::*;
use ferry_ir::*;

use super::Simplifier;
use crate::evaluate::sign_bit;
use crate::rewrite::{Expr, with_constant};

const PLAIN: ArithFlags = ArithFlags::empty();

impl Simplifier<'_> {
    /// The bits that may be set.
    pub(super) fn possible_bits(&self, value: Value) -> u128 {
        self.possible_bits_within(value, 4)
    }

    pub(super) fn is_non_negative(&self, value: Value) -> bool {
        self.possible_bits(value) & sign_bit(self.ty(value)) == 0
    }

    fn possible_bits_within(&self, value: Value, depth: u32) -> u128 {
        let (ty, all) = (self.ty(value), self.ty(value).mask());
        let Some(expr) = self.expr(value).filter(|_| depth > 0) else {
            return self.body().as_bits(value).unwrap_or(all);
        };
        let of = |value| self.possible_bits_within(value, depth - 1);
        let count = |value| self.body().as_bits(value).filter(|&count| count < ty.bits().into());
        let up_to = |most: u128| u128::MAX.checked_shr(most.leading_zeros()).unwrap_or(0);
        let from_bit = |zeros: u32| u128::MAX.checked_shl(zeros).unwrap_or(0);
        all & match expr {
            Expr::Binary(And, _, a, b) => of(a) & of(b),
            Expr::Binary(Or | Xor, _, a, b) | Expr::Select(_, a, b) => of(a) | of(b),
            Expr::Binary(Shl, _, a, b) => count(b).map_or(all, |count| of(a) << count),
            Expr::Binary(LShr, _, a, b) => count(b).map_or(all, |count| of(a) >> count),
            Expr::Binary(Add, _, a, b) => {
                let (a, b) = (of(a), of(b));
                up_to(a.saturating_add(b)) & from_bit((a | b).trailing_zeros())
            }
            Expr::Binary(Mul, _, a, b) => {
                let (a, b) = (of(a), of(b));
                up_to(a.saturating_mul(b)) & from_bit(a.trailing_zeros() + b.trailing_zeros())
            }
            Expr::Binary(UDiv, _, a, _) => up_to(of(a)),
            Expr::Binary(URem | UMin, _, _, b) => up_to(of(b)),
            Expr::Cast(Cast::ZeroExtend | Cast::Truncate, a) => of(a),
            Expr::Cast(Cast::SignExtend, a) => self.ty(a).sign_extend(of(a)) as u128,
            Expr::Unary(UnaryOp::LeadingZeros | UnaryOp::TrailingZeros | UnaryOp::PopCount, _) => 0xff,
            _ => all,
        }
    }

    /// `a op mask` for `And`, `Or` and `Xor`.
    pub(super) fn logic_with_constant(&mut self, op: BinaryOp, a: Value, mask: u128) -> Option<Value> {
        let ty = self.ty(a);
        match (op, self.expr(a)) {
            (Or | Xor, _) if mask == 0 => Some(a),
            (Or, _) if mask == ty.mask() => Some(self.constant(ty, mask)),
            (Xor, Some(Expr::Compare(condition, x, y))) => Some(self.compare(condition.negated()?, x, y)),
            (And, inner) => match (self.possible_bits(a), inner) {
                (possible, _) if possible & !mask == 0 => Some(a),
                (possible, _) if possible & mask == 0 => Some(self.constant(ty, 0)),
                (_, Some(Expr::Binary(Or | Xor, _, x, y))) => {
                    let (kept, _) = [(x, y), (y, x)].into_iter().find(|pair| self.possible_bits(pair.1) & mask == 0)?;
                    Some(self.binary_imm(And, PLAIN, kept, mask))
                }
                (_, Some(Expr::Cast(Cast::SignExtend, x))) if mask <= self.ty(x).mask() => {
                    let wide = self.cast(Cast::ZeroExtend, x, ty);
                    Some(self.binary_imm(And, PLAIN, wide, mask))
                }
                _ => None,
            },
            _ => None,
        }
    }

    pub(super) fn logic(&mut self, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        match (op, self.expr(a), self.expr(b)) {
            (Xor, Some(Expr::Binary(Xor, _, x, y)), _) if x == b || y == b => Some(if x == b { y } else { x }),
            (Or | Xor, Some(Expr::Binary(Shl, _, x, up)), Some(Expr::Binary(LShr, _, y, down)))
            | (Or | Xor, Some(Expr::Binary(LShr, _, y, down)), Some(Expr::Binary(Shl, _, x, up)))
                if x == y && self.ty(x) != Type::I128 && self.counts_add_up(up, down) =>
            {
                Some(self.binary(RotateLeft, x, up))
            }
            (_, Some(Expr::Cast(Cast::ZeroExtend, x)), Some(Expr::Cast(Cast::ZeroExtend, y)))
                if self.ty(x) == Type::Bool && self.ty(y) == Type::Bool =>
            {
                let narrow = self.binary(op, x, y);
                Some(self.cast(Cast::ZeroExtend, narrow, self.ty(a)))
            }
            _ => None,
        }
    }

    /// Whether two constant shift counts make up the width. With variable ones, programs count on a shift by the
    /// whole width doing no harm.
    fn counts_add_up(&self, a: Value, b: Value) -> bool {
        let width = self.ty(a).bits().into();
        matches!((self.bits(a), self.bits(b)), (Some(a @ 1..), Some(b @ 1..)) if a.checked_add(b) == Some(width))
    }

    pub(super) fn shift_by_constant(&mut self, op: BinaryOp, a: Value, count: u128) -> Option<Value> {
        let (ty, width) = (self.ty(a), u128::from(self.ty(a).bits()));
        if count == 0 {
            return Some(a);
        }
        if count >= width || op == RotateLeft {
            return None;
        }
        if op == AShr && self.is_non_negative(a) {
            return Some(self.binary_imm(LShr, PLAIN, a, count));
        }
        if op == LShr && self.possible_bits(a) >> count == 0 {
            return Some(self.constant(ty, 0));
        }
        if let Some((x, factor, flags)) = with_constant(self.body(), a, Mul)
            && op == AShr
            && flags.contains(ArithFlags::NO_SIGNED_WRAP)
            && u128::from(factor.trailing_zeros()) >= count
        {
            return Some(self.binary_imm(Mul, ArithFlags::NO_SIGNED_WRAP, x, (factor >> count) as u128));
        }
        let Expr::Binary(inner, _, x, first) = self.expr(a)? else { return None };
        if (inner, op) == (Or, LShr) {
            let (high, _) =
                [(x, first), (first, x)].into_iter().find(|pair| self.possible_bits(pair.1) >> count == 0)?;
            return Some(self.binary_imm(LShr, PLAIN, high, count));
        }
        let first = self.bits(first).filter(|&first| first < width)?;
        match (inner, op) {
            (Shl, Shl) | (LShr, LShr) if first + count >= width => Some(self.constant(ty, 0)),
            _ if inner == op => Some(self.binary_imm(op, PLAIN, x, (first + count).min(width - 1))),
            (Shl, LShr) if first == count => Some(self.binary_imm(And, PLAIN, x, ty.mask() >> count)),
            (LShr | AShr, Shl) if first == count => Some(self.binary_imm(And, PLAIN, x, ty.mask() << count)),
            _ => None,
        }
    }
}
