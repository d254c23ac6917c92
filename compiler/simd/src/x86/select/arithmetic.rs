//! Arithmetic in vector registers: on all lanes, and on uniform floats.

use ferry_ir::{BinaryOp, Cast, Condition, InstData, Op, Type, UnaryOp, Value};
use iced_x86::Mnemonic::*;
use smallvec::smallvec;

use super::tables::{self, FloatForms, Logic};
use super::{Parts, Selector, width};
use crate::x86::code::{Operand, Reg, operands};

impl Selector<'_> {
    pub(super) fn vector_result(&mut self, inst: &InstData) -> Parts {
        let (args, ty) = (&inst.args, self.ty(inst.results[0]));
        let element = width(ty);
        match inst.op {
            _ if ty == Type::Bool => self.mask_result(inst),
            Op::Cast(Cast::SignExtend) if self.ty(args[0]).bytes() < 4 => self.extend_sign(args[0]),
            Op::Cast(cast) => {
                let parts = self.vector(args[0]);
                self.convert(cast, &parts, width(self.ty(args[0])), element)
            }
            Op::Select => {
                let (mask, swapped) = self.mask_or_opposite(args[0], element);
                let [yes, no] = if swapped { [args[2], args[1]] } else { [args[1], args[2]] };
                let (keeps_zero, yes, no) = (self.bits(no) == Some(0), self.vector(yes), self.vector(no));
                let blend = |part: usize| match keeps_zero {
                    true => self.zero_unless(element, mask[part], yes[part]),
                    false => self.blend(element, mask[part], yes[part], no[part]),
                };
                (0..mask.len()).map(blend).collect()
            }
            _ if ty.is_float() => self.float_result(inst, false),
            Op::Binary(op, _) => self.integer_result(op, args, element),
            _ => self.integer_result(BinaryOp::Add, args, element),
        }
    }

    /// From a small integer to 32 bits.
    fn extend_sign(&mut self, value: Value) -> Parts {
        if let Some(loaded) = self.sign_extended.get(&value) {
            return loaded.clone();
        }
        let (parts, unused) = (self.vector(value), i64::from(32 - self.ty(value).bits()));
        let extend =
            |part| [BinaryOp::Shl, BinaryOp::AShr].into_iter().fold(part, |part, op| self.shift(op, 4, part, unused));
        parts.into_iter().map(extend).collect()
    }

    fn integer_result(&mut self, op: BinaryOp, args: &[Value], element: u32) -> Parts {
        let (a, b) = self.ordered(op, args);
        let parts = self.vector(a);
        match (op, self.bits(b)) {
            (BinaryOp::Mul, Some(factor)) if !self.fit_halves(a, b) => {
                return self.scaled_parts(&parts, element, factor);
            }
            (_, Some(count)) if tables::vector_shift_by_constant(op).is_some() => {
                return parts.into_iter().map(|part| self.shift(op, element, part, count)).collect();
            }
            _ => {}
        }
        let others = self.vector(b);
        let halves = [false, true].into_iter().find(|&signed| self.fits_half(a, signed) && self.fits_half(b, signed));
        let each = |(a, b): (Reg, Reg)| match (op, halves) {
            (BinaryOp::Mul, Some(signed)) => self.multiply_halves(signed, a, b),
            _ => self.binary(op, element, a, b),
        };
        parts.into_iter().zip(others).map(each).collect()
    }

    fn fit_halves(&self, a: Value, b: Value) -> bool {
        self.bits(b).is_none_or(|factor| factor.count_ones() > 1)
            && [false, true].into_iter().any(|signed| self.fits_half(a, signed) && self.fits_half(b, signed))
    }

    /// Whether a 64-bit value is the extension of its low half.
    fn fits_half(&self, value: Value, signed: bool) -> bool {
        if self.ty(value) != Type::I64 {
            return false;
        }
        let fits = |bits: i64| if signed { i32::try_from(bits).is_ok() } else { u32::try_from(bits).is_ok() };
        let Some(inst) = self.body.defining_inst(value) else { return self.bits(value).is_some_and(fits) };
        match inst.op {
            Op::Cast(Cast::SignExtend) => signed,
            Op::Cast(Cast::ZeroExtend) => !signed,
            Op::Binary(BinaryOp::And, _) => self.bits(inst.args[1]).is_some_and(|bits| bits >= 0 && fits(bits)),
            Op::Binary(BinaryOp::LShr, _) => {
                self.bits(inst.args[1]).is_some_and(|count| count >= 32 + i64::from(signed))
            }
            _ => false,
        }
    }

    pub(super) fn scaled_parts(&mut self, parts: &[Reg], element: u32, factor: i64) -> Parts {
        let scale = |&part: &Reg| match factor {
            1 => part,
            2.. if factor.count_ones() == 1 => self.shift(BinaryOp::Shl, element, part, factor.ilog2().into()),
            _ => self.with_constant(BinaryOp::Mul, element, part, factor),
        };
        parts.iter().map(scale).collect()
    }

    pub(super) fn shift(&mut self, op: BinaryOp, element: u32, value: Reg, count: i64) -> Reg {
        let mnemonic = tables::vector_shift_by_constant(op).map_or(INVALID, |shifts| shifts.of(element));
        self.apply(mnemonic, value, operands![count & 63])
    }

    pub(super) fn with_constant(&mut self, op: BinaryOp, element: u32, a: Reg, bits: i64) -> Reg {
        let b = self.repeated(bits, element, a.bytes);
        self.binary(op, element, a, b)
    }

    /// Works on registers of any size.
    pub(super) fn binary(&mut self, op: BinaryOp, element: u32, a: Reg, b: Reg) -> Reg {
        let lacks_form = element == 8 && !self.has_avx512();
        match (op, tables::extremum(op).filter(|_| lacks_form)) {
            (BinaryOp::Mul, _) if lacks_form => self.multiply_long(a, b),
            (BinaryOp::SMulHigh | BinaryOp::UMulHigh, _) => self.multiply_high(op == BinaryOp::SMulHigh, a, b),
            (BinaryOp::FMin | BinaryOp::FMax, _) => self.float_extremum(op, element, a, b),
            (BinaryOp::CopySign, _) => {
                let magnitude = self.with_constant(BinaryOp::And, element, a, !sign_bit(element));
                let sign = self.with_constant(BinaryOp::And, element, b, sign_bit(element));
                self.binary(BinaryOp::Or, element, magnitude, sign)
            }
            (_, Some(condition)) => {
                let first = self.compare(condition, false, element, [a, b], None);
                self.blend(element, first, a, b)
            }
            _ => self.tabled(op, element, a, b),
        }
    }

    fn tabled(&mut self, op: BinaryOp, element: u32, a: Reg, b: Reg) -> Reg {
        let mnemonic = tables::vector_binary(op, self.has_avx512()).map_or(INVALID, |forms| forms.of(element));
        self.apply(mnemonic, a, operands![b])
    }

    /// The 64-bit products of the low halves of 64-bit elements.
    pub(super) fn multiply_halves(&mut self, signed: bool, a: Reg, b: Reg) -> Reg {
        self.apply(if signed { Vpmuldq } else { Vpmuludq }, a, operands![b])
    }

    fn upper_halves(&mut self, value: Reg) -> Reg {
        self.shift(BinaryOp::LShr, 8, value, 32)
    }

    fn multiply_long(&mut self, a: Reg, b: Reg) -> Reg {
        let [a_high, b_high] = [a, b].map(|value| self.upper_halves(value));
        let [low, left, right] = [(a, b), (a_high, b), (a, b_high)].map(|(x, y)| self.multiply_halves(false, x, y));
        let cross = self.binary(BinaryOp::Add, 8, left, right);
        let cross = self.shift(BinaryOp::Shl, 8, cross, 32);
        self.binary(BinaryOp::Add, 8, low, cross)
    }

    /// The upper halves of the products of 32-bit elements.
    fn multiply_high(&mut self, signed: bool, a: Reg, b: Reg) -> Reg {
        let [a_odd, b_odd] = [a, b].map(|value| self.upper_halves(value));
        let [even, odd] = [(a, b), (a_odd, b_odd)].map(|(x, y)| self.multiply_halves(signed, x, y));
        let even = self.upper_halves(even);
        let odd = self.with_constant(BinaryOp::And, 8, odd, -1 << 32);
        self.binary(BinaryOp::Or, 8, even, odd)
    }

    fn float_extremum(&mut self, op: BinaryOp, element: u32, a: Reg, b: Reg) -> Reg {
        if self.has_avx512() {
            const SIGN_OF_RESULT: i64 = 0b100;
            let choice = SIGN_OF_RESULT | i64::from(op == BinaryOp::FMax);
            return self.apply(tables::RANGE.of(element), a, operands![b, choice]);
        }
        // The plain instruction gives `b` if either is a NaN.
        let plain = self.tabled(op, element, a, b);
        let is_nan = self.compare(Condition::FUnordered, false, element, [b, b], None);
        self.blend(element, is_nan, a, plain)
    }

    fn float_operand(&mut self, value: Value, is_scalar: bool) -> Parts {
        if is_scalar { smallvec![self.scalar(value)] } else { self.vector(value) }
    }

    pub(super) fn float_result(&mut self, inst: &InstData, is_scalar: bool) -> Parts {
        let element = self.ty(inst.results[0]).bytes();
        let pick = |forms: FloatForms| if is_scalar { forms.scalar } else { forms.packed }.of(element);
        match inst.op {
            Op::Unary(op) => {
                let parts = self.float_operand(inst.args[0], is_scalar);
                let round = pick(tables::ROUND[usize::from(self.has_avx512())]);
                let each = |part: Reg| {
                    const QUIETLY: i64 = 8;
                    let (mnemonic, mode) = match op {
                        UnaryOp::FNeg => return self.with_constant(BinaryOp::Xor, element, part, sign_bit(element)),
                        UnaryOp::FAbs => return self.with_constant(BinaryOp::And, element, part, !sign_bit(element)),
                        UnaryOp::RoundEven => (round, Some(QUIETLY)),
                        UnaryOp::Floor => (round, Some(QUIETLY | 1)),
                        UnaryOp::Ceil => (round, Some(QUIETLY | 2)),
                        UnaryOp::FTrunc => (round, Some(QUIETLY | 3)),
                        _ => (pick(tables::SQRT), None),
                    };
                    let rest = is_scalar.then_some(Operand::Use(part)).into_iter().chain(mode.map(Operand::from));
                    self.apply(mnemonic, part, &rest.collect::<Vec<_>>())
                };
                parts.into_iter().map(each).collect()
            }
            Op::Binary(op, _) => {
                let (a, b) = self.ordered(op, &inst.args);
                let is_plain = !matches!(op, BinaryOp::FMin | BinaryOp::FMax) || self.is_number(b);
                let [a, b] = [a, b].map(|value| self.float_operand(value, is_scalar));
                let each = |(a, b): (Reg, Reg)| match tables::float_binary(op).filter(|_| is_plain) {
                    Some(forms) => self.apply(pick(forms), a, operands![b]),
                    None => self.binary(op, element, a, b),
                };
                a.into_iter().zip(b).map(each).collect()
            }
            _ => {
                let (forms, args) = self.fused(&inst.args);
                let [overwritten, b, c] = args.map(|value| self.float_operand(value, is_scalar));
                (0..b.len())
                    .map(|part| self.code.update(pick(forms), overwritten[part], operands![b[part], c[part]]))
                    .collect()
            }
        }
    }

    /// Whether a float is a constant other than a NaN.
    fn is_number(&self, value: Value) -> bool {
        self.body.as_bits(value).is_some_and(|bits| match self.ty(value) {
            Type::F32 => !f32::from_bits(bits as u32).is_nan(),
            _ => !f64::from_bits(bits as u64).is_nan(),
        })
    }

    /// Chooses the fused instruction that overwrites a value with no later use, and orders its operands.
    fn fused(&self, args: &[Value]) -> (FloatForms, [Value; 3]) {
        let [(a, minus_a), (b, minus_b), (addend, minus_addend)] = [0, 1, 2].map(|index| {
            let negated = self.operand_of(args[index], &Op::Unary(UnaryOp::FNeg));
            (negated.unwrap_or(args[index]), negated.is_some())
        });
        let [over_factor, over_addend] = tables::FUSED[usize::from(minus_a != minus_b)][usize::from(minus_addend)];
        let is_spare = |value: Value| {
            self.uses[value] == 1
                && self.body.as_constant(value).is_none()
                && self.shapes.of(value) == self.widest(args)
        };
        match [(a, b), (b, a)].into_iter().find(|&(factor, _)| is_spare(factor)) {
            Some((factor, other)) if !is_spare(addend) && !self.is_carried(addend) => {
                (over_factor, [factor, other, addend])
            }
            _ => {
                let (a, b) = self.ordered(BinaryOp::FMul, &[a, b]);
                (over_addend, [addend, a, b])
            }
        }
    }

    fn widest(&self, args: &[Value]) -> crate::shape::Shape {
        let varying = args.iter().find(|&&arg| self.shapes.is_varying(arg));
        self.shapes.of(*varying.unwrap_or(&args[0]))
    }

    /// Whether a value is a block's parameter, as an accumulator is.
    fn is_carried(&self, value: Value) -> bool {
        matches!(self.body.values[value].def, ferry_ir::ValueDef::Param(block) if block != self.body.entry())
    }

    fn zero_unless(&mut self, element: u32, mask: Reg, value: Reg) -> Reg {
        match self.has_avx512() {
            true => self.apply(tables::MOVE_VECTOR.of(element), value, &[Operand::Mask { mask, zeroing: true }]),
            false => self.logic(Logic::And, mask, value),
        }
    }
}

pub(super) fn sign_bit(element: u32) -> i64 {
    -1 << (8 * element - 1)
}
