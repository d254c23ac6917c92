//! Rewrites the operations that have no instruction into ones that do, for one level.
//!
//! `I8` and `I16` values are held in 32 bits, of which the upper ones mean nothing; a `Bits` cast to `I32` shows them.

use ferry_ir::parallel::ReduceOp;
use ferry_ir::{
    ArithFlags, BinaryOp, Body, Builder, Cast, Condition, InstData, Module, Op, PrimaryMap, Type, UnaryOp, Value,
};

use crate::linearize::takes_mask;
use crate::shape::Shapes;
use crate::tidy::{Replacements, tidy};
use crate::{SimdLevel, Target};
use BinaryOp::*;

const TWO_31: f64 = (1u64 << 31) as f64;
const TWO_32: f64 = (1u64 << 32) as f64;

/// Also makes `LaneCount` a constant.
pub fn expand(module: &Module, body: &Body, shapes: &Shapes, target: Target) -> Body {
    let uniform = body.values.keys().map(|value| shapes.is_uniform(value)).collect();
    let mut expander = Expander { builder: Builder::resume(body.clone()), target, uniform, vector: false };
    let mut replacements = Replacements::default();
    for &block in &body.layout {
        expander.builder.switch_to(block);
        for inst in std::mem::take(&mut expander.builder.body.blocks[block].insts) {
            let data = &body.insts[inst];
            let args: ferry_ir::Values = data.args.iter().map(|&arg| replacements.resolve(arg)).collect();
            expander.builder.loc = data.loc;
            match data.results.first().and_then(|&result| expander.rewrite(&data.op, &args, body.ty(result))) {
                Some(value) => replacements.insert(data.results[0], value),
                None => expander.builder.body.blocks[block].insts.push(inst),
            }
            if let (Op::CompareExchange(_), &[old, success]) = (&data.op, &data.results[..]) {
                replacements.insert(success, expander.compare(Condition::Eq, old, args[1]));
            }
        }
    }
    let mut body = expander.builder.body;
    replacements.apply(&mut body);
    tidy(module, &mut body);
    body
}

struct Expander {
    builder: Builder,
    target: Target,
    /// For each value, as far as it has been needed.
    uniform: PrimaryMap<Value, bool>,
    /// Whether the operation that `rewrite` was last asked about works on vectors.
    vector: bool,
}

fn is_small(ty: Type) -> bool {
    matches!(ty, Type::I8 | Type::I16)
}

impl Expander {
    fn emit(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        self.rewrite(&op, args, ty).unwrap_or_else(|| self.builder.value(op, args, ty))
    }

    fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.emit(Op::Binary(op, ArithFlags::empty()), &[a, b], self.builder.ty(a))
    }

    fn with(&mut self, op: BinaryOp, a: Value, bits: i128) -> Value {
        let b = self.builder.int(self.builder.ty(a), bits);
        self.binary(op, a, b)
    }

    fn with_double(&mut self, op: BinaryOp, a: Value, b: f64) -> Value {
        self.with(op, a, b.to_bits().into())
    }

    fn unary(&mut self, op: UnaryOp, a: Value) -> Value {
        self.emit(Op::Unary(op), &[a], self.builder.ty(a))
    }

    fn compare(&mut self, condition: Condition, a: Value, b: Value) -> Value {
        self.emit(Op::Compare(condition), &[a, b], Type::Bool)
    }

    fn cast(&mut self, cast: Cast, value: Value, to: Type) -> Value {
        if self.builder.ty(value) == to { value } else { self.emit(Op::Cast(cast), &[value], to) }
    }

    fn extend(&mut self, value: Value, to: Type, signed: bool) -> Value {
        match self.builder.body.as_bits(value) {
            Some(bits) if signed => self.builder.int(to, self.builder.ty(value).sign_extend(bits)),
            Some(bits) => self.builder.int(to, bits as i128),
            None => self.cast(if signed { Cast::SignExtend } else { Cast::ZeroExtend }, value, to),
        }
    }

    fn has_avx512_form(&self) -> bool {
        self.vector && self.target.level == SimdLevel::Avx512
    }

    /// Gives `None`, and adds nothing, if the operation has an instruction.
    fn rewrite(&mut self, op: &Op, args: &[Value], ty: Type) -> Option<Value> {
        let body = &self.builder.body;
        while body.values.is_valid(self.uniform.next_key()) {
            let inst = body.defining_inst(self.uniform.next_key());
            let follows = |inst: &InstData| inst.args.iter().all(|&arg| self.uniform[arg]);
            self.uniform.push(inst.is_none_or(|inst| matches!(inst.op, Op::LaneReduce(_)) || follows(inst)));
        }
        let operands = if takes_mask(op) { &args[..args.len().min(2)] } else { args };
        self.vector = operands.iter().any(|&arg| !self.uniform[arg]);
        if let Some(value) = self.fold(op, args) {
            return Some(self.builder.int(ty, value));
        }
        match *op {
            Op::LaneCount => Some(self.builder.int(ty, self.target.lanes.into())),
            Op::Unary(op) => self.rewrite_unary(op, args[0], ty),
            Op::Binary(op, _) if is_small(ty) => self.rewrite_small(op, args, ty),
            Op::Binary(op, _) => self.rewrite_binary(op, args[0], args[1], ty),
            Op::Compare(condition) => self.rewrite_compare(condition, args[0], args[1]),
            Op::Cast(cast) => self.rewrite_cast(cast, args[0], ty),
            Op::Select if ty == Type::Bool => {
                let opposite = self.with(Xor, args[0], 1);
                let (yes, no) = (self.binary(And, args[0], args[1]), self.binary(And, args[2], opposite));
                Some(self.binary(Or, yes, no))
            }
            Op::LaneReduce(reduce) if is_small(ty) || ty == Type::Bool && reduce != ReduceOp::Or => {
                let wide = self.extend(args[0], Type::I32, matches!(reduce, ReduceOp::SMin | ReduceOp::SMax));
                let total = self.builder.value(op.clone(), &[wide], Type::I32);
                Some(match ty {
                    Type::Bool => self.builder.compare_imm(Condition::Ne, total, 0),
                    _ => self.cast(Cast::Truncate, total, ty),
                })
            }
            _ => None,
        }
    }

    /// The arithmetic on the lane count, which has only now become constant.
    fn fold(&self, op: &Op, args: &[Value]) -> Option<i128> {
        let arg = |index: usize| self.builder.body.as_bits(args[index]).map(|bits| bits as i128);
        Some(match op {
            Op::Cast(Cast::ZeroExtend | Cast::Truncate) => arg(0)?,
            Op::Binary(Add, _) => arg(0)? + arg(1)?,
            Op::Binary(Sub, _) => arg(0)? - arg(1)?,
            Op::Binary(Mul, _) => arg(0)?.wrapping_mul(arg(1)?),
            _ => return None,
        })
    }

    fn rewrite_compare(&mut self, condition: Condition, a: Value, b: Value) -> Option<Value> {
        use Condition::*;
        if self.builder.ty(a).bits() >= 32 {
            return None;
        }
        let [a, b] = [a, b].map(|value| self.extend(value, Type::I32, matches!(condition, SLt | SLe | SGt | SGe)));
        Some(self.compare(condition, a, b))
    }

    fn rewrite_small(&mut self, op: BinaryOp, args: &[Value], ty: Type) -> Option<Value> {
        match op {
            Add | Sub | Mul | And | Or | Xor => return None,
            RotateLeft => return Some(self.rotate(args[0], args[1], ty)),
            _ => {}
        }
        let signed = matches!(op, SMulHigh | SDiv | SRem | AShr | SMin | SMax);
        let mut args = args.to_vec();
        args[..2].iter_mut().for_each(|arg| *arg = self.extend(*arg, Type::I32, signed));
        let wide = if matches!(op, SMulHigh | UMulHigh) {
            let product = self.binary(Mul, args[0], args[1]);
            self.with(LShr, product, ty.bits().into())
        } else {
            self.emit(Op::Binary(op, ArithFlags::empty()), &args, Type::I32)
        };
        Some(self.cast(Cast::Truncate, wide, ty))
    }

    fn rewrite_binary(&mut self, op: BinaryOp, a: Value, b: Value, ty: Type) -> Option<Value> {
        Some(match (op, ty, self.vector) {
            (RotateLeft, ..) if !self.has_avx512_form() => self.rotate(a, b, ty),
            (SDiv | UDiv | SRem | URem, Type::I32, true) => self.divide_as_doubles(op, a, b),
            (SMulHigh | UMulHigh, Type::I64, true) => self.multiply_high(op == SMulHigh, a, b),
            (AShr, Type::I64, true) if !self.has_avx512_form() => {
                let sign = match self.builder.body.as_bits(b) {
                    Some(count) => self.builder.int(ty, 1 << 63 >> (count & 63)),
                    None => {
                        let top = self.builder.int(ty, 1 << 63);
                        self.binary(LShr, top, b)
                    }
                };
                let shifted = self.binary(LShr, a, b);
                let flipped = self.binary(Xor, shifted, sign);
                self.binary(Sub, flipped, sign)
            }
            _ => return None,
        })
    }

    fn rotate(&mut self, value: Value, count: Value, ty: Type) -> Value {
        let last = i128::from(ty.bits() - 1);
        let (left, right) = match self.builder.body.as_signed(count) {
            Some(count) => (self.builder.int(ty, count & last), self.builder.int(ty, -count & last)),
            None => {
                let zero = self.builder.int(ty, 0);
                let negated = self.binary(Sub, zero, count);
                (self.with(And, count, last), self.with(And, negated, last))
            }
        };
        let (high, low) = (self.binary(Shl, value, left), self.binary(LShr, value, right));
        self.binary(Or, high, low)
    }

    /// A double's quotient of two 32-bit integers never rounds across an integer, and inactive lanes cannot trap.
    fn divide_as_doubles(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        let (to_float, to_int) = match op {
            SDiv | SRem => (Cast::SignedToFloat, Cast::FloatToSigned),
            _ => (Cast::UnsignedToFloat, Cast::FloatToUnsigned),
        };
        let [dividend, divisor] = [a, b].map(|value| self.cast(to_float, value, Type::F64));
        let quotient = if self.uniform[b] {
            // A little too large, so that a whole quotient is not missed, but too little to reach the next.
            let one = self.builder.int(Type::F64, (1.0 + 2f64.powi(-40)).to_bits().into());
            let reciprocal = self.binary(FDiv, one, divisor);
            self.binary(FMul, dividend, reciprocal)
        } else {
            self.binary(FDiv, dividend, divisor)
        };
        let quotient = self.cast(to_int, quotient, Type::I32);
        if matches!(op, SDiv | UDiv) {
            return quotient;
        }
        let multiple = self.binary(Mul, quotient, b);
        self.binary(Sub, a, multiple)
    }

    /// Long multiplication with 32-bit digits.
    fn multiply_high(&mut self, signed: bool, a: Value, b: Value) -> Value {
        let [(a_low, a_high), (b_low, b_high)] = [a, b].map(|value| self.digits(value));
        let mut carry = self.binary(Mul, a_low, b_low);
        carry = self.digits(carry).1;
        let mut high = self.binary(Mul, a_high, b_high);
        for (x, y) in [(a_high, b_low), (a_low, b_high)] {
            let product = self.binary(Mul, x, y);
            let sum = self.binary(Add, product, carry);
            let (low, overflow) = self.digits(sum);
            (carry, high) = (low, self.binary(Add, high, overflow));
        }
        for (x, y) in [(a, b), (b, a)].into_iter().filter(|_| signed) {
            let negative = self.with(AShr, x, 63);
            let excess = self.binary(And, negative, y);
            high = self.binary(Sub, high, excess);
        }
        high
    }

    fn digits(&mut self, value: Value) -> (Value, Value) {
        (self.with(And, value, u32::MAX.into()), self.with(LShr, value, 32))
    }

    fn rewrite_unary(&mut self, op: UnaryOp, a: Value, ty: Type) -> Option<Value> {
        if ty.is_float() || !self.vector && !is_small(ty) {
            return None;
        }
        Some(match op {
            UnaryOp::PopCount => self.count_ones(a, ty),
            UnaryOp::TrailingZeros => {
                let (inverse, less) = (self.with(Xor, a, -1), self.with(Sub, a, 1));
                let below = self.binary(And, inverse, less);
                self.count_ones(below, ty)
            }
            UnaryOp::LeadingZeros => {
                let smeared = (0..ty.bits().ilog2()).fold(a, |smeared, step| {
                    let shifted = self.with(LShr, smeared, 1 << step);
                    self.binary(Or, smeared, shifted)
                });
                let above = self.with(Xor, smeared, -1);
                self.count_ones(above, ty)
            }
            _ => (3..ty.bits().ilog2()).fold(a, |value, step| {
                let (low, high) = self.alternate_fields(value, 1 << step);
                let raised = self.with(Shl, low, 1 << step);
                self.binary(Or, raised, high)
            }),
        })
    }

    /// The even and the odd fields of `width` bits, both in the even places.
    fn alternate_fields(&mut self, value: Value, width: u32) -> (Value, Value) {
        let even = i128::from(u64::MAX / ((1 << width) + 1));
        let shifted = self.with(LShr, value, width.into());
        (self.with(And, value, even), self.with(And, shifted, even))
    }

    fn count_ones(&mut self, value: Value, ty: Type) -> Value {
        let bytes = [1, 2, 4].into_iter().fold(value, |value, width| {
            let (even, odd) = self.alternate_fields(value, width);
            self.binary(Add, even, odd)
        });
        let total = self.with(Mul, bytes, (u64::MAX / 255).into());
        self.with(LShr, total, (ty.bits() - 8).into())
    }

    fn rewrite_cast(&mut self, cast: Cast, value: Value, to: Type) -> Option<Value> {
        let from = self.builder.ty(value);
        match cast {
            Cast::ZeroExtend | Cast::SignExtend => self.rewrite_extension(cast == Cast::SignExtend, value, from, to),
            Cast::SignedToFloat | Cast::UnsignedToFloat => self.rewrite_to_float(cast, value, from, to),
            Cast::FloatToSigned | Cast::FloatToUnsigned => self.rewrite_to_integer(cast, value, to),
            Cast::Truncate | Cast::Float | Cast::Bits => None,
        }
    }

    fn rewrite_extension(&mut self, signed: bool, value: Value, from: Type, to: Type) -> Option<Value> {
        if from == Type::Bool && (signed || self.vector) {
            let (yes, no) = (self.builder.int(to, if signed { -1 } else { 1 }), self.builder.int(to, 0));
            return Some(self.builder.select(value, yes, no));
        }
        if !self.vector || !is_small(from) || signed && to == Type::I32 {
            return None;
        }
        let raw = self.builder.cast(Cast::Bits, value, Type::I32);

        let is_loaded = self.builder.body.defining_inst(value).is_some_and(|inst| matches!(inst.op, Op::Load(_)));
        let word = match (signed, is_loaded) {
            (true, _) => self.cast(Cast::SignExtend, value, Type::I32),
            (false, true) => raw,
            (false, false) => self.with(And, raw, from.mask() as i128),
        };
        Some(if to == Type::I64 { self.extend(word, to, true) } else { self.cast(Cast::Truncate, word, to) })
    }

    fn rewrite_to_float(&mut self, cast: Cast, value: Value, from: Type, to: Type) -> Option<Value> {
        let signed = cast == Cast::SignedToFloat;
        if from.bits() < 32 || (from, signed, self.vector) == (Type::I32, false, false) {
            let wide = self.extend(value, if from == Type::I32 { Type::I64 } else { Type::I32 }, signed);
            return Some(self.cast(Cast::SignedToFloat, wide, to));
        }
        if self.has_avx512_form() || signed && (from == Type::I32 || !self.vector) {
            return None;
        }
        let double = if from == Type::I32 {
            let centred = self.with(Xor, value, 1 << 31);
            let centred = self.cast(Cast::SignedToFloat, centred, Type::F64);
            self.with_double(FAdd, centred, TWO_31)
        } else {
            let value = if to == Type::F32 { self.round_to_odd(value, signed) } else { value };
            self.wide_to_double(value, signed)
        };
        Some(self.cast(Cast::Float, double, to))
    }

    /// Puts each half into the mantissa of a double, and adds those with one rounding.
    fn wide_to_double(&mut self, value: Value, signed: bool) -> Value {
        let (low_unit, high_unit, bias) = (2f64.powi(52), 2f64.powi(84), if signed { 2f64.powi(63) } else { 0.0 });
        let (low, high) = self.digits(value);
        let low = self.with(Or, low, low_unit.to_bits().into());
        let high = self.with(Xor, high, (high_unit + bias).to_bits().into());
        let [low, high] = [low, high].map(|bits| self.cast(Cast::Bits, bits, Type::F64));
        let high = self.with_double(FSub, high, high_unit + bias + low_unit);
        self.binary(FAdd, high, low)
    }

    /// Makes a large integer fit a double, keeping a trace of the dropped bits so that it is not rounded twice.
    fn round_to_odd(&mut self, value: Value, signed: bool) -> Value {
        const DROPPED: i128 = 0x7ff;
        let low = self.with(And, value, DROPPED);
        let trace = self.with(Add, low, DROPPED);
        let traced = self.binary(Or, value, trace);
        let rounded = self.with(And, traced, !DROPPED);
        let magnitude = self.with(Add, value, i128::from(signed) << 52);
        let fits = self.builder.compare_imm(Condition::ULt, magnitude, 1 << 53);
        self.builder.select(fits, value, rounded)
    }

    fn rewrite_to_integer(&mut self, cast: Cast, value: Value, to: Type) -> Option<Value> {
        let signed = cast == Cast::FloatToSigned;
        if is_small(to) || (to, signed, self.vector) == (Type::I32, false, false) {
            let wide = self.cast(Cast::FloatToSigned, value, if to == Type::I32 { Type::I64 } else { Type::I32 });
            return Some(self.cast(Cast::Truncate, wide, to));
        }
        if self.has_avx512_form() || signed && (to == Type::I32 || !self.vector) {
            return None;
        }
        let double = self.cast(Cast::Float, value, Type::F64);
        let whole = self.unary(UnaryOp::FTrunc, double);
        if to == Type::I32 {
            let centred = self.with_double(FSub, whole, TWO_31);
            let centred = self.cast(Cast::FloatToSigned, centred, to);
            return Some(self.with(Xor, centred, 1 << 31));
        }
        let high = self.with_double(FMul, whole, TWO_32.recip());
        let high = self.unary(UnaryOp::Floor, high);
        let rest = self.with_double(FMul, high, TWO_32);
        let low = self.binary(FSub, whole, rest);
        let digits = [self.cast(Cast::FloatToUnsigned, low, Type::I32), self.cast(cast, high, Type::I32)];
        let [low, high] = digits.map(|digit| self.extend(digit, to, false));
        let high = self.with(Shl, high, 32);
        Some(self.binary(Or, high, low))
    }
}
