//! Integer arithmetic. Cranelift lacks 128-bit division, which libgcc has, and the upper half of a 128-bit product.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use ferry_ir::{BinaryOp, Condition, Type, UnaryOp, Value};

use super::Translator;

impl Translator<'_> {
    pub fn unary(&mut self, op: UnaryOp, ty: Type, a: Value) -> clif::Value {
        let a = self.value(a);
        match op {
            UnaryOp::LeadingZeros => self.ins().clz(a),
            UnaryOp::TrailingZeros => self.ins().ctz(a),
            UnaryOp::PopCount => self.ins().popcnt(a),
            UnaryOp::ByteSwap if ty == Type::I8 => a,
            UnaryOp::ByteSwap => self.ins().bswap(a),
            _ => self.float_unary(op, ty, a),
        }
    }

    pub fn integer_binary(&mut self, op: BinaryOp, args: &[Value]) -> clif::Value {
        let quick = match (op, self.body.as_bits(args[1])) {
            (BinaryOp::Mul, Some(factor @ 1..)) => self.mul_by_shifting(args[0], factor),
            (BinaryOp::And, Some(0xff)) => self.mask_by_extending(args[0], types::I8),
            (BinaryOp::And, Some(0xffff)) => self.mask_by_extending(args[0], types::I16),
            _ => None,
        };
        if let Some(result) = quick {
            return result;
        }
        let [a, b] = self.operands(args);
        if self.type_of(a) == types::I128
            && let Some(result) = self.wide_binary(op, a, b)
        {
            return result;
        }
        let ins = self.ins();
        match op {
            BinaryOp::Add => ins.iadd(a, b),
            BinaryOp::Sub => ins.isub(a, b),
            BinaryOp::Mul => ins.imul(a, b),
            BinaryOp::SMulHigh => ins.smulhi(a, b),
            BinaryOp::UMulHigh => ins.umulhi(a, b),
            BinaryOp::SDiv => ins.sdiv(a, b),
            BinaryOp::UDiv => ins.udiv(a, b),
            BinaryOp::SRem => ins.srem(a, b),
            BinaryOp::URem => ins.urem(a, b),
            BinaryOp::And => ins.band(a, b),
            BinaryOp::Or => ins.bor(a, b),
            BinaryOp::Xor => ins.bxor(a, b),
            BinaryOp::Shl => ins.ishl(a, b),
            BinaryOp::LShr => ins.ushr(a, b),
            BinaryOp::AShr => ins.sshr(a, b),
            BinaryOp::RotateLeft => ins.rotl(a, b),
            BinaryOp::SMin => ins.smin(a, b),
            BinaryOp::SMax => ins.smax(a, b),
            BinaryOp::UMin => ins.umin(a, b),
            BinaryOp::UMax => ins.umax(a, b),
            _ => unreachable!("{op:?} takes floating-point values"),
        }
    }

    /// For factors that are a power of two, times at most one `lea`. A shift can also become part of an address.
    fn mul_by_shifting(&mut self, value: Value, factor: u128) -> Option<clif::Value> {
        let shift = factor.trailing_zeros();
        let odd @ (1 | 3 | 5 | 9) = factor >> shift else { return None };
        let mut product = self.value(value);
        if odd > 1 {
            let scaled = self.shift_left(product, (odd - 1).ilog2());
            product = self.ins().iadd(product, scaled);
        }
        Some(if shift == 0 { product } else { self.shift_left(product, shift) })
    }

    /// `movzx` is shorter than `and`, and keeps its source.
    fn mask_by_extending(&mut self, value: Value, kept: clif::Type) -> Option<clif::Value> {
        let value = self.value(value);
        let ty = Some(self.type_of(value)).filter(|ty| ty.bits() > kept.bits())?;
        let low = self.ins().ireduce(kept, value);
        Some(self.ins().uextend(ty, low))
    }

    fn shift_left(&mut self, value: clif::Value, count: u32) -> clif::Value {
        let count = self.constant(types::I32, count.into());
        self.ins().ishl(value, count)
    }

    fn wide_binary(&mut self, op: BinaryOp, a: clif::Value, b: clif::Value) -> Option<clif::Value> {
        let mut choose = |condition| {
            let first = self.ins().icmp(condition, a, b);
            Some(self.ins().select(first, a, b))
        };
        let routine = match op {
            BinaryOp::SMin => return choose(IntCC::SignedLessThan),
            BinaryOp::SMax => return choose(IntCC::SignedGreaterThan),
            BinaryOp::UMin => return choose(IntCC::UnsignedLessThan),
            BinaryOp::UMax => return choose(IntCC::UnsignedGreaterThan),
            BinaryOp::SMulHigh | BinaryOp::UMulHigh => return Some(self.wide_mul_high(op == BinaryOp::SMulHigh, a, b)),
            BinaryOp::SDiv => "__divti3",
            BinaryOp::UDiv => "__udivti3",
            BinaryOp::SRem => "__modti3",
            BinaryOp::URem => "__umodti3",
            _ => return None,
        };
        Some(self.call_library(routine, &[(Type::I128, a), (Type::I128, b)], Type::I128))
    }

    /// Long multiplication with 64-bit digits.
    fn wide_mul_high(&mut self, signed: bool, a: clif::Value, b: clif::Value) -> clif::Value {
        let ([a0, a1], [b0, b1]) = (self.digits(a), self.digits(b));
        let lowest = self.ins().imul(a0, b0);
        let [_, carry] = self.digits(lowest);
        let [middle, first_carry] = self.multiply_digits(a1, b0, carry);
        let [_, second_carry] = self.multiply_digits(a0, b1, middle);
        let mut high = self.ins().imul(a1, b1);
        for carry in [first_carry, second_carry] {
            high = self.ins().iadd(high, carry);
        }
        if signed {
            // Read as unsigned, a negative factor is 2^128 too large.
            for (factor, other) in [(a, b), (b, a)] {
                let negative = self.ins().sshr_imm_u(factor, 127);
                let excess = self.ins().band(negative, other);
                high = self.ins().isub(high, excess);
            }
        }
        high
    }

    fn multiply_digits(&mut self, a: clif::Value, b: clif::Value, carry: clif::Value) -> [clif::Value; 2] {
        let product = self.ins().imul(a, b);
        let sum = self.ins().iadd(product, carry);
        self.digits(sum)
    }

    /// The low and high halves, each widened again.
    fn digits(&mut self, wide: clif::Value) -> [clif::Value; 2] {
        let (low, high) = self.ins().isplit(wide);
        [low, high].map(|digit| self.ins().uextend(types::I128, digit))
    }

    pub fn overflowing(&mut self, op: BinaryOp, signed: bool, args: &[Value]) -> [clif::Value; 2] {
        let [a, b] = self.operands(args);
        let wide = self.type_of(a) == types::I128;
        let (result, overflow) = match (op, signed) {
            (BinaryOp::Add, true) => self.ins().sadd_overflow(a, b),
            (BinaryOp::Add, false) => self.ins().uadd_overflow(a, b),
            (BinaryOp::Sub, true) => self.ins().ssub_overflow(a, b),
            (BinaryOp::Sub, false) => self.ins().usub_overflow(a, b),
            _ if wide => {
                let (low, high) = (self.ins().imul(a, b), self.wide_mul_high(signed, a, b));
                let expected = if signed { self.ins().sshr_imm_u(low, 127) } else { self.constant(types::I128, 0) };
                (low, self.ins().icmp(IntCC::NotEqual, high, expected))
            }
            (_, true) => self.ins().smul_overflow(a, b),
            (_, false) => self.ins().umul_overflow(a, b),
        };
        [result, overflow]
    }

    pub fn compare(&mut self, condition: Condition, ty: Type, args: &[Value]) -> clif::Value {
        let [a, b] = self.operands(args);
        let condition = match condition {
            Condition::Eq => IntCC::Equal,
            Condition::Ne => IntCC::NotEqual,
            Condition::SLt => IntCC::SignedLessThan,
            Condition::SLe => IntCC::SignedLessThanOrEqual,
            Condition::SGt => IntCC::SignedGreaterThan,
            Condition::SGe => IntCC::SignedGreaterThanOrEqual,
            Condition::ULt => IntCC::UnsignedLessThan,
            Condition::ULe => IntCC::UnsignedLessThanOrEqual,
            Condition::UGt => IntCC::UnsignedGreaterThan,
            Condition::UGe => IntCC::UnsignedGreaterThanOrEqual,
            _ => return self.float_compare(condition, ty, a, b),
        };
        self.ins().icmp(condition, a, b)
    }
}
