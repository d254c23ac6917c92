//! Rules for conversions.

use ferry_ir::Cast::*;
use ferry_ir::*;

use super::Simplifier;
use crate::rewrite::Expr;

impl Simplifier<'_> {
    pub(super) fn rewrite_cast(&mut self, cast: Cast, a: Value, to: Type) -> Option<Value> {
        match (cast, self.expr(a)?) {
            (Bits, Expr::Cast(Bits, x)) if self.ty(x) == to => Some(x),
            (ZeroExtend | SignExtend, Expr::Cast(ZeroExtend, x)) => Some(self.cast(ZeroExtend, x, to)),
            (SignExtend, Expr::Cast(SignExtend, x)) | (Truncate, Expr::Cast(Truncate, x)) => {
                Some(self.cast(cast, x, to))
            }
            (Truncate, Expr::Cast(extend @ (ZeroExtend | SignExtend), x)) => Some(self.resize(extend, x, to)),
            // This one is free on a CPU.
            (SignExtend, Expr::Binary(BinaryOp::And | BinaryOp::LShr, ..))
                if self.cx.target.is_scalar() && self.is_non_negative(a) =>
            {
                Some(self.cast(ZeroExtend, a, to))
            }
            (ZeroExtend | SignExtend, Expr::Cast(Truncate, x)) => {
                let kept = self.ty(a).mask() >> u32::from(cast == SignExtend);
                (self.possible_bits(x) & !kept == 0).then(|| self.resize(ZeroExtend, x, to))
            }
            (Truncate, Expr::Binary(BinaryOp::Or, _, x, y)) if self.possible_bits(x) & to.mask() == 0 => {
                Some(self.cast(cast, y, to))
            }
            (Truncate, Expr::Binary(BinaryOp::Or, _, x, y)) if self.possible_bits(y) & to.mask() == 0 => {
                Some(self.cast(cast, x, to))
            }
            (Truncate, Expr::Binary(op, _, x, y)) => self.narrow_integer(op, x, y, to),
            (ZeroExtend | SignExtend | Truncate | SignedToFloat | Float, Expr::Select(condition, x, y))
                if self.bits(x).is_some() && self.bits(y).is_some() =>
            {
                let (x, y) = (self.cast(cast, x, to), self.cast(cast, y, to));
                Some(self.make(Expr::Select(condition, x, y), to))
            }
            (Float, Expr::Cast(Float, x)) if self.ty(x).bits() < self.ty(a).bits() => Some(self.resize_float(x, to)),
            (Float, _) if to == Type::F32 => self.narrow_float(a),
            (SignedToFloat, Expr::Cast(SignExtend, x)) if self.ty(x) == Type::I32 => Some(self.cast(cast, x, to)),
            (UnsignedToFloat, _) if self.is_non_negative(a) => Some(self.cast(SignedToFloat, a, to)),
            _ => None,
        }
    }

    fn resize(&mut self, extend: Cast, value: Value, to: Type) -> Value {
        match self.ty(value).bits().cmp(&to.bits()) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Less => self.cast(extend, value, to),
            std::cmp::Ordering::Greater => self.cast(Truncate, value, to),
        }
    }

    fn resize_float(&mut self, value: Value, to: Type) -> Value {
        if self.ty(value) == to { value } else { self.cast(Float, value, to) }
    }

    /// The low bits of an operation on extended operands. Below 32 bits, machines gain nothing from it.
    fn narrow_integer(&mut self, op: BinaryOp, x: Value, y: Value, to: Type) -> Option<Value> {
        use BinaryOp::*;
        if op == And && self.bits(y).is_some_and(|mask| mask & to.mask() == to.mask()) {
            return Some(self.cast(Truncate, x, to));
        }
        let is_narrow = |value| match self.expr(value) {
            Some(Expr::Cast(ZeroExtend | SignExtend, source)) => self.ty(source).bits() <= to.bits(),
            _ => self.bits(value).is_some(),
        };
        if !(matches!(op, Add | Sub | Mul | And | Or | Xor) && to.bits() >= 32 && is_narrow(x) && is_narrow(y)) {
            return None;
        }
        let (x, y) = (self.cast(Truncate, x, to), self.cast(Truncate, y, to));
        Some(self.binary(op, x, y))
    }
}
