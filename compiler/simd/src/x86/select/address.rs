//! Addresses in the form that the processor adds up. The terms that a loop does not change are added before it.

use ferry_ir::{Constant, Op, Value};

use super::Selector;
use crate::terms::{Sum, Term, is_scale};
use crate::x86::code::{Address, Base, Reg};

/// Lane `k`'s address is `first + k * stride`, plus the varying terms.
pub(super) struct LaneAddresses {
    pub first: Address,
    pub stride: i64,
    pub varying: Vec<Term>,
}

impl Selector<'_> {
    pub(super) fn addresses(&mut self, pointer: Value) -> LaneAddresses {
        let mut sum = Sum::of(self.body, self.shapes, pointer);
        let (mut base, mut stride, mut varying, mut scalars) = (Base::None, 0i64, Vec::new(), Vec::new());
        for term in sum.terms {
            let Some(step) = term.stride(self.shapes) else {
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
}
