//! Division of 64-bit integers. Most are small enough to be divided exactly as doubles.

use ferry_ir::{BinaryOp, Condition, InstData, Value};
use iced_x86::Mnemonic::Vdivpd;

use super::{Parts, Selector, tables};
use crate::x86::code::{Reg, operands};

const MANTISSA_BITS: i64 = 52;
/// The double 2^52, whose mantissa counts in ones.
const UNIT: i64 = (1023 + MANTISSA_BITS) << MANTISSA_BITS;

impl Selector<'_> {
    pub(super) fn divide_long(&mut self, op: BinaryOp, inst: &InstData, mask: Option<Value>) -> Parts {
        let ([a, b], active) = ([0, 1].map(|index| self.vector(inst.args[index])), self.active(mask, 8));
        let is_large = |part: usize| {
            let both = self.binary(BinaryOp::Or, 8, a[part], b[part]);
            let (excess, zero) = (self.shift(BinaryOp::LShr, 8, both, MANTISSA_BITS), self.repeated(0, 8, both.bytes));
            self.compare(Condition::Ne, false, 8, [excess, zero], active[part])
        };
        let large = (0..a.len()).map(is_large).collect();
        let slow = |selector: &mut Self| selector.results_by_lane(inst, mask).swap_remove(0);
        self.unless_any(large, slow, |selector| {
            a.iter().zip(&b).map(|(&a, &b)| selector.divide_small(op, a, b)).collect()
        })
    }

    fn divide_small(&mut self, op: BinaryOp, a: Reg, b: Reg) -> Reg {
        const TRUNCATE_QUIETLY: i64 = 11;
        let [a, b] = [a, b].map(|integer| {
            let shifted = self.with_constant(BinaryOp::Or, 8, integer, UNIT);
            self.with_constant(BinaryOp::FSub, 8, shifted, UNIT)
        });
        let quotient = self.apply(Vdivpd, a, operands![b]);
        let round = tables::ROUND[usize::from(self.has_avx512())].packed.of(8);
        let mut result = self.apply(round, quotient, operands![TRUNCATE_QUIETLY]);
        if matches!(op, BinaryOp::SRem | BinaryOp::URem) {
            let multiple = self.binary(BinaryOp::FMul, 8, result, b);
            result = self.binary(BinaryOp::FSub, 8, a, multiple);
        }
        let shifted = self.with_constant(BinaryOp::FAdd, 8, result, UNIT);
        self.with_constant(BinaryOp::Xor, 8, shifted, UNIT)
    }
}
