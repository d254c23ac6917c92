//! Takes addresses apart, into what the processor's addressing modes can add up.
//!
//! An address becomes a sum of terms. An extension passes through the arithmetic whose no-wrap flag allows it, so
//! `a[i * n + j - 1]` and its neighbours share registers, and the terms that a loop does not change are added before it.

use ferry_ir::{BinaryOp, Cast, Constant, Op, Type, Value};

use super::Selector;
use crate::shape::{Shape, no_wrap, scaling};
use crate::x86::code::{Address, Base, Reg};

/// Keeps the number of terms, and the time to find them, small.
const MAX_DEPTH: u32 = 10;

#[derive(Clone, Copy)]
pub(super) struct Term {
    pub value: Value,
    /// For an `I32`, whether its extension is signed.
    pub signed: Option<bool>,
    pub factor: i64,
}

/// Lane `k`'s address is `first + k * stride`, plus the varying terms.
pub(super) struct LaneAddresses {
    pub first: Address,
    pub stride: i64,
    pub varying: Vec<Term>,
}

#[derive(Default)]
struct Sum {
    constant: i64,
    terms: Vec<Term>,
}

pub(super) fn is_scale(factor: i64) -> bool {
    matches!(factor, 1 | 2 | 4 | 8)
}

impl Selector<'_> {
    pub(super) fn addresses(&mut self, pointer: Value) -> LaneAddresses {
        let mut sum = Sum::default();
        self.add_term(&mut sum, Term { value: pointer, signed: None, factor: 1 }, 0);
        let (mut base, mut stride, mut varying, mut scalars) = (Base::None, 0i64, Vec::new(), Vec::new());
        for term in sum.terms.into_iter().filter(|term| term.factor != 0) {
            let Some(step) = self.stride_of(term) else {
                varying.push(term);
                continue;
            };
            stride = stride.wrapping_add(step.wrapping_mul(term.factor));
            match self.body.as_constant(term.value) {
                Some(Constant::Slot(slot)) if term.factor == 1 && base == Base::None => {
                    base = Base::Frame;
                    sum.constant = sum.constant.wrapping_add(self.slots[slot].into());
                }
                _ if self.body.defining_inst(term.value).is_some_and(|inst| inst.op == Op::LaneIndex) => {}
                _ => scalars.push((self.wide(term.value, term.signed == Some(true)), term.factor)),
            }
        }
        // What is left of the displacement's range is for the parts and the frame.
        if sum.constant.unsigned_abs() >= 1 << 30 {
            scalars.push((self.integer(std::mem::take(&mut sum.constant), 8), 1));
        }
        scalars.sort_by_key(|&(reg, factor)| (self.code.rank(reg), factor != 1));
        let start = Address::at(base, sum.constant as i32);
        let first = scalars.into_iter().fold(start, |address, (reg, factor)| self.add_scaled(address, reg, factor));
        LaneAddresses { first, stride, varying }
    }

    pub(super) fn add_scaled(&mut self, address: Address, reg: Reg, factor: i64) -> Address {
        let address = self.without_index(address);
        let (reg, scale) = if is_scale(factor) { (reg, factor as u32) } else { (self.scaled(reg, factor), 1) };
        match (address.base, scale) {
            (Base::None, 1) => Address { base: Base::Reg(reg), ..address },
            _ => address.indexed(reg, scale),
        }
    }

    /// The same address, with room for another index.
    pub(super) fn without_index(&mut self, address: Address) -> Address {
        match address.index {
            Some(_) => Address::from(self.address_value(Address { displacement: 0, ..address }))
                .plus(address.displacement.into()),
            None => address,
        }
    }

    /// The distance between neighbouring lanes of a term's value, after its extension.
    fn stride_of(&self, term: Term) -> Option<i64> {
        match (self.shapes.of(term.value), term.signed) {
            (Shape::Affine { exact, .. }, Some(signed)) if !exact.contains(no_wrap(signed)) => None,
            (shape, _) => shape.stride(),
        }
    }

    fn add_term(&self, sum: &mut Sum, term: Term, depth: u32) {
        if let (Some(bits), Some(signed)) = (self.body.as_bits(term.value), self.bits(term.value)) {
            let value = if term.signed == Some(false) { bits as i64 } else { signed };
            sum.constant = sum.constant.wrapping_add(value.wrapping_mul(term.factor));
        } else if let Some(parts) = self.take_apart(term).filter(|_| depth < MAX_DEPTH) {
            parts.into_iter().flatten().for_each(|part| self.add_term(sum, part, depth + 1));
        } else if let Some(like) = sum.terms.iter_mut().find(|it| (it.value, it.signed) == (term.value, term.signed)) {
            like.factor = like.factor.wrapping_add(term.factor);
        } else {
            sum.terms.push(term);
        }
    }

    fn take_apart(&self, term: Term) -> Option<[Option<Term>; 2]> {
        let inst = self.body.defining_inst(term.value)?;
        let part = |value, factor: i64| Some(Term { value, factor: factor.wrapping_mul(term.factor), ..term });
        let is_regular = self.stride_of(term).is_some();
        // One vector of indices is better than two.
        let separates = || is_regular || inst.args.iter().any(|&arg| self.shapes.is_uniform(arg));
        match inst.op {
            Op::PtrAdd => Some([part(inst.args[0], 1), part(inst.args[1], 1)]),
            Op::Cast(Cast::Bits) if matches!(self.ty(inst.args[0]), Type::I64 | Type::Ptr) => {
                Some([part(inst.args[0], 1), None])
            }
            Op::Cast(cast @ (Cast::SignExtend | Cast::ZeroExtend)) if self.ty(inst.args[0]) == Type::I32 => {
                Some([Some(Term { value: inst.args[0], signed: Some(cast == Cast::SignExtend), ..term }), None])
            }
            Op::Binary(_, flags) if term.signed.is_some_and(|signed| !flags.contains(no_wrap(signed))) => None,
            Op::Binary(BinaryOp::Add, _) if separates() => Some([part(inst.args[0], 1), part(inst.args[1], 1)]),
            Op::Binary(BinaryOp::Sub, _) if is_regular || self.shapes.is_uniform(inst.args[1]) => {
                Some([part(inst.args[0], 1), part(inst.args[1], -1)])
            }
            _ => {
                let (value, factor) = scaling(self.body, inst).filter(|&(_, factor)| factor > 0)?;
                let stays_narrow = is_regular || term.signed.is_none() || is_scale(factor.wrapping_mul(term.factor));
                stays_narrow.then_some([part(value, factor), None])
            }
        }
    }
}
