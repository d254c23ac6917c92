//! Rules for comparisons and selects.

use ferry_ir::Condition::*;
use ferry_ir::*;

use super::Simplifier;
use super::facts::Arc;
use crate::Target;
use crate::alias::split_offset;
use crate::evaluate;
use crate::rewrite::{Expr, with_constant};

impl Simplifier<'_> {
    pub(super) fn rewrite_compare(&mut self, condition: Condition, a: Value, b: Value) -> Option<Value> {
        if self.bits(a).is_some() && self.bits(b).is_none() {
            return Some(self.compare(condition.swapped(), b, a));
        }
        if condition.is_float() {
            let (a, b) = (self.as_single(a)?, self.as_single(b)?);
            return Some(self.compare(condition, a, b));
        }
        if let Some(truth) = self.decide(condition, a, b) {
            return Some(self.boolean(truth));
        }
        match (self.expr(a), self.expr(b), self.bits(b)) {
            (_, _, Some(0)) if matches!(condition, UGt | ULe) => {
                Some(self.compare(if condition == UGt { Ne } else { Eq }, a, b))
            }
            (Some(expr), _, Some(limit)) => self.compare_with_constant(condition, expr, self.ty(a), limit),
            (Some(Expr::Cast(cast @ (Cast::ZeroExtend | Cast::SignExtend), x)), Some(Expr::Cast(other, y)), _)
                if cast == other && self.ty(x) == self.ty(y) && self.compares_well(self.ty(x)) =>
            {
                Some(self.compare(before_extension(cast, condition), x, y))
            }
            _ => None,
        }
    }

    fn compares_well(&self, ty: Type) -> bool {
        ty.bits() >= 32 || (ty != Type::Bool && self.cx.target == Target::Host)
    }

    fn decide(&self, condition: Condition, a: Value, b: Value) -> Option<bool> {
        let ty = self.ty(a);
        if a == b {
            return evaluate::compare(condition, ty, 0, 0);
        }
        let from_form = match self.bits(b) {
            _ if ty == Type::Ptr => self.decide_addresses(condition, a, b),
            Some(limit) if matches!(condition, Eq | Ne) => {
                (limit & !self.possible_bits(a) != 0).then_some(condition == Ne)
            }
            Some(limit) => Arc::up_to(self.possible_bits(a)).decides(condition, ty, limit),
            None => with_constant(self.body(), a, BinaryOp::Add).and_then(|(x, step, flags)| {
                let is_exact = matches!(condition, Eq | Ne)
                    || (condition.is_signed() && flags.contains(ArithFlags::NO_SIGNED_WRAP));
                evaluate::compare(condition, ty, step as u128 & ty.mask(), 0).filter(|_| x == b && is_exact)
            }),
        };
        from_form.or_else(|| self.implied(condition, a, b))
    }

    fn decide_addresses(&self, condition: Condition, a: Value, b: Value) -> Option<bool> {
        let ((a, a_offset), (base, b_offset)) = (split_offset(self.body(), a), split_offset(self.body(), b));
        let exists = match self.body().as_constant(a) {
            Some(Constant::Slot(_)) => true,
            Some(Constant::Symbol(symbol)) => {
                let Symbol { linkage, placement, .. } = self.cx.module.symbol(symbol);
                *linkage != Linkage::Weak && *placement != Placement::Link
            }
            _ => false,
        };
        match condition {
            Eq | Ne if a == base => Some((a_offset == b_offset) == (condition == Eq)),
            Eq | Ne if exists && a_offset >= 0 && self.bits(b) == Some(0) => Some(condition == Ne),
            _ => None,
        }
    }

    fn compare_with_constant(&mut self, condition: Condition, left: Expr, ty: Type, limit: u128) -> Option<Value> {
        let is_equality = matches!(condition, Eq | Ne);
        let (condition, x, limit) = match left {
            Expr::Cast(cast @ (Cast::ZeroExtend | Cast::SignExtend), x) if self.ty(x) == Type::Bool => {
                let set = if cast == Cast::ZeroExtend { 1 } else { ty.mask() };
                return self.compare_choice(condition, ty, x, [set, 0], limit);
            }
            Expr::Select(chooser, x, y) => {
                return self.compare_choice(condition, ty, chooser, [self.bits(x)?, self.bits(y)?], limit);
            }
            Expr::Cast(cast @ (Cast::ZeroExtend | Cast::SignExtend), x) if self.compares_well(self.ty(x)) => {
                let narrow = limit & self.ty(x).mask();
                let extended = if cast == Cast::ZeroExtend { narrow } else { self.ty(x).sign_extend(narrow) as u128 };
                (extended & ty.mask() == limit).then_some((before_extension(cast, condition), x, narrow))?
            }
            Expr::Binary(BinaryOp::Sub | BinaryOp::Xor, _, x, y) if is_equality && limit == 0 => {
                return Some(self.compare(condition, x, y));
            }
            Expr::Cast(Cast::Bits, x) if is_equality && self.ty(x) == Type::Ptr => (condition, x, limit),
            _ => return None,
        };
        let limit = self.constant(self.ty(x), limit);
        Some(self.compare(condition, x, limit))
    }

    /// Compares one of two constants, as `chooser` picks, with a third.
    fn compare_choice(
        &mut self,
        condition: Condition,
        ty: Type,
        chooser: Value,
        choices: [u128; 2],
        limit: u128,
    ) -> Option<Value> {
        let [if_true, if_false] = choices.map(|choice| evaluate::compare(condition, ty, choice, limit));
        Some(match (if_true?, if_false?) {
            (true, false) => chooser,
            (false, true) => self.not(chooser),
            (both, _) => self.boolean(both),
        })
    }

    pub(super) fn rewrite_select(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let ty = self.ty(a);
        let is_undefined = |value| self.body().as_constant(value) == Some(Constant::Undefined);
        match (self.bits(condition), self.bits(a), self.bits(b)) {
            (Some(bits), ..) => Some(if bits != 0 { a } else { b }),
            _ if a == b || is_undefined(b) => Some(a),
            _ if is_undefined(a) => Some(b),
            (_, Some(_), _) | (_, _, Some(_)) if ty == Type::Bool => Some(self.select_as_logic(condition, a, b)),
            (_, Some(1), Some(0)) if ty.is_int() => Some(self.cast(Cast::ZeroExtend, condition, ty)),
            (_, Some(0), Some(1)) if ty.is_int() => {
                let opposite = self.not(condition);
                Some(self.cast(Cast::ZeroExtend, opposite, ty))
            }
            _ => self.select_by_form(condition, a, b),
        }
    }

    fn select_as_logic(&mut self, condition: Value, a: Value, b: Value) -> Value {
        let (condition, constant, other) = match self.bits(a) {
            Some(constant) => (condition, constant, b),
            None => (self.not(condition), self.bits(b).unwrap_or(0), a),
        };
        if constant != 0 {
            return self.binary(BinaryOp::Or, condition, other);
        }
        let opposite = self.not(condition);
        self.binary(BinaryOp::And, opposite, other)
    }

    fn select_by_form(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let ty = self.ty(a);
        match self.expr(condition)? {
            Expr::Binary(BinaryOp::Xor, _, x, y) if self.bits(y) == Some(1) => {
                Some(self.make(Expr::Select(x, b, a), ty))
            }
            Expr::Compare(order, x, y) if ty.is_int() && ty != Type::I128 && ((x, y) == (a, b) || (x, y) == (b, a)) => {
                let op = match if x == a { order } else { order.swapped() } {
                    Eq => return Some(b),
                    Ne => return Some(a),
                    SLt | SLe => BinaryOp::SMin,
                    SGt | SGe => BinaryOp::SMax,
                    ULt | ULe => BinaryOp::UMin,
                    _ => BinaryOp::UMax,
                };
                Some(self.binary(op, a, b))
            }
            _ => None,
        }
    }
}

/// The condition that compares two integers as `condition` compares their extensions.
fn before_extension(cast: Cast, condition: Condition) -> Condition {
    match (cast, condition) {
        (Cast::ZeroExtend, SLt) => ULt,
        (Cast::ZeroExtend, SLe) => ULe,
        (Cast::ZeroExtend, SGt) => UGt,
        (Cast::ZeroExtend, SGe) => UGe,
        _ => condition,
    }
}
