//! Takes an address apart into a sum of terms.
//!
//! An extension passes through the arithmetic whose no-wrap flag allows it, so `a[i * n + j - 1]` and its neighbours
//! differ only in their constants.

use ferry_ir::{BinaryOp, Body, Cast, Op, Type, Value};

use crate::shape::{Shape, Shapes, no_wrap, scaling};

/// Keeps the number of terms, and the time to find them, small.
const MAX_DEPTH: u32 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Term {
    pub value: Value,
    /// For an `I32`, whether its extension is signed.
    pub signed: Option<bool>,
    pub factor: i64,
}

#[derive(Clone, Debug, Default)]
pub struct Sum {
    pub constant: i64,
    /// In order, and each of another value.
    pub terms: Vec<Term>,
}

/// Whether an addressing mode can multiply an index by this.
pub fn is_scale(factor: i64) -> bool {
    matches!(factor, 1 | 2 | 4 | 8)
}

impl Sum {
    pub fn of(body: &Body, shapes: &Shapes, pointer: Value) -> Sum {
        let mut sum = Sum::default();
        sum.add(body, shapes, Term { value: pointer, signed: None, factor: 1 }, 0);
        sum.terms.retain(|term| term.factor != 0);
        sum.terms.sort_unstable();
        sum
    }

    fn add(&mut self, body: &Body, shapes: &Shapes, term: Term, depth: u32) {
        if let (Some(bits), Some(signed)) = (body.as_bits(term.value), body.as_signed(term.value)) {
            let value = if term.signed == Some(false) { bits as i64 } else { signed as i64 };
            self.constant = self.constant.wrapping_add(value.wrapping_mul(term.factor));
        } else if let Some(parts) = term.parts(body, shapes).filter(|_| depth < MAX_DEPTH) {
            parts.into_iter().flatten().for_each(|part| self.add(body, shapes, part, depth + 1));
        } else if let Some(like) = self.terms.iter_mut().find(|it| (it.value, it.signed) == (term.value, term.signed)) {
            like.factor = like.factor.wrapping_add(term.factor);
        } else {
            self.terms.push(term);
        }
    }
}

impl Term {
    /// The distance between neighbouring lanes of the value, after its extension.
    pub fn stride(self, shapes: &Shapes) -> Option<i64> {
        match (shapes.of(self.value), self.signed) {
            (Shape::Affine { exact, .. }, Some(signed)) if !exact.contains(no_wrap(signed)) => None,
            (shape, _) => shape.stride(),
        }
    }

    fn parts(self, body: &Body, shapes: &Shapes) -> Option<[Option<Term>; 2]> {
        let inst = body.defining_inst(self.value)?;
        let part = |value, factor: i64| Some(Term { value, factor: factor.wrapping_mul(self.factor), ..self });
        let is_regular = self.stride(shapes).is_some();
        // One vector of indices is better than two.
        let separates = || is_regular || inst.args.iter().any(|&arg| shapes.is_uniform(arg));
        match inst.op {
            Op::PtrAdd => Some([part(inst.args[0], 1), part(inst.args[1], 1)]),
            Op::Cast(Cast::Bits) if matches!(body.ty(inst.args[0]), Type::I64 | Type::Ptr) => {
                Some([part(inst.args[0], 1), None])
            }
            Op::Cast(cast @ (Cast::SignExtend | Cast::ZeroExtend)) if body.ty(inst.args[0]) == Type::I32 => {
                Some([Some(Term { value: inst.args[0], signed: Some(cast == Cast::SignExtend), ..self }), None])
            }
            Op::Binary(_, flags) if self.signed.is_some_and(|signed| !flags.contains(no_wrap(signed))) => None,
            Op::Binary(BinaryOp::Add, _) if separates() => Some([part(inst.args[0], 1), part(inst.args[1], 1)]),
            Op::Binary(BinaryOp::Sub, _) if is_regular || shapes.is_uniform(inst.args[1]) => {
                Some([part(inst.args[0], 1), part(inst.args[1], -1)])
            }
            _ => {
                let (value, factor) = scaling(body, inst).filter(|&(_, factor)| factor > 0)?;
                let stays_narrow = is_regular || self.signed.is_none() || is_scale(factor.wrapping_mul(self.factor));
                stays_narrow.then_some([part(value, factor), None])
            }
        }
    }
}
