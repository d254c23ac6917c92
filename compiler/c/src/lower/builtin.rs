//! Built-in operations, but for the atomic ones.

use ferry_ir::{self as ir, Cast, Condition, Op};

use super::{Lowering, Value};
use crate::constant::{IntFormat, Real};
use crate::tree::*;
use crate::types::{FloatFormat, Type};

impl Lowering<'_> {
    pub(super) fn builtin(&mut self, expr: ExprId, builtin: Builtin, arguments: &[ExprId]) -> Value {
        let Expr { ty, span, .. } = self.unit[expr];
        if let Builtin::Atomic(atomic) = builtin {
            return self.atomic_builtin(atomic, arguments);
        }
        let values: ir::Values = arguments.iter().map(|&argument| self.scalar(argument)).collect();
        let last_type = arguments.last().map_or(Type::VOID, |&last| self.unit[last].ty);
        let result = match builtin {
            Builtin::VaArg => return self.va_arg(values[0], ty, span),
            Builtin::MakeComplex => return Value::Complex(values[0], values[1]),
            Builtin::VaStart | Builtin::VaCopy | Builtin::Unreachable | Builtin::Trap | Builtin::Atomic(_) => {
                self.builtin_effect(builtin, &values);
                return Value::Void;
            }
            Builtin::VaArgPack => {
                self.diagnostics.error(span, "this is supported only in an 'extern inline' wrapper of a real function");
                self.number(0, ty)
            }
            Builtin::Alloca => {
                let align = self.b.body.as_bits(values[1]).unwrap_or(16) as u32;
                self.b.value(Op::Alloca { align }, &values[..1], ir::Type::Ptr)
            }
            Builtin::Expect => values[0],
            Builtin::FrameAddress => self.b.value(Op::FrameAddress, &[], ir::Type::Ptr),
            Builtin::ReturnAddress => self.b.value(Op::ReturnAddress, &[], ir::Type::Ptr),
            Builtin::Bits(op) => self.bit_operation(op, values[0]),
            Builtin::Overflow(op) => {
                let place = self.place_at(values[2], self.types.pointee(last_type).unwrap_or(Type::INT));
                let (wrapped, overflowed) = self.overflowing(op, arguments, &values, place.ty);
                self.store(place, Value::Scalar(wrapped));
                overflowed
            }
            Builtin::WouldOverflow(op) => self.overflowing(op, arguments, &values, last_type).1,
            Builtin::Test(test) => self.float_test(test, values[0], last_type),
            Builtin::Classify => self.classify(&values, last_type),
            Builtin::Unordered => self.b.compare(Condition::FUnordered, values[0], values[1]),
            Builtin::LessOrGreater => {
                let [less, greater] =
                    [Condition::FLt, Condition::FGt].map(|order| self.b.compare(order, values[0], values[1]));
                self.b.binary(ir::BinaryOp::Or, less, greater)
            }
        };
        Value::Scalar(self.b.resize(result, self.ir_type(ty), false))
    }

    fn builtin_effect(&mut self, builtin: Builtin, values: &[ir::Value]) {
        match builtin {
            Builtin::VaStart => self.b.effect(Op::VaStart, values),
            Builtin::VaCopy => {
                let size = self.size_constant(24);
                self.b.copy(values[0], values[1], size, 8);
            }
            _ => {
                self.b.terminate(if builtin == Builtin::Trap {
                    ir::Terminator::Trap
                } else {
                    ir::Terminator::Unreachable
                });
                self.start_unreachable_block();
            }
        }
    }

    fn va_arg(&mut self, list: ir::Value, ty: Type, span: ferry_source::Span) -> Value {
        match self.passed(ty, span) {
            passed @ ir::Passed::Scalar(scalar, _) => {
                Value::Scalar(self.b.value(Op::VaArg(Box::new(passed)), &[list], scalar))
            }
            passed => {
                let place = self.temporary(ty);
                self.b.effect(Op::VaArg(Box::new(passed)), &[list, place.address]);
                self.load(place)
            }
        }
    }

    fn bit_operation(&mut self, op: BitOp, value: ir::Value) -> ir::Value {
        use ir::{BinaryOp::*, UnaryOp::*};
        match op {
            BitOp::LeadingZeros => self.b.unary(LeadingZeros, value),
            BitOp::TrailingZeros => self.b.unary(TrailingZeros, value),
            BitOp::PopCount => self.b.unary(PopCount, value),
            BitOp::ByteSwap => self.b.unary(ByteSwap, value),
            BitOp::Parity => {
                let count = self.b.unary(PopCount, value);
                self.b.binary_imm(And, count, 1)
            }
            BitOp::FirstSet => {
                let (zeros, is_zero) =
                    (self.b.unary(TrailingZeros, value), self.b.compare_imm(Condition::Eq, value, 0));
                let position = self.b.binary_imm(Add, zeros, 1);
                self.b.select(is_zero, value, position)
            }
            BitOp::RedundantSignBits => {
                let sign = self.b.binary_imm(AShr, value, (self.b.ty(value).bits() - 1).into());
                let magnitude = self.b.binary(Xor, value, sign);
                let zeros = self.b.unary(LeadingZeros, magnitude);
                self.b.binary_imm(Sub, zeros, 1)
            }
        }
    }

    /// The result wrapped to `result`, and whether it differs from the exact one. The operation is done in `result`
    /// itself if that holds both operands, and otherwise in a signed type that is wider than they are.
    fn overflowing(
        &mut self,
        op: BinaryOp,
        arguments: &[ExprId],
        values: &[ir::Value],
        result: Type,
    ) -> (ir::Value, ir::Value) {
        let target = IntFormat::of(self.types, result);
        let formats = [0, 1].map(|index| IntFormat::of(self.types, self.unit[arguments[index]].ty));
        let holds_operands = |wide: IntFormat| {
            (0..2).all(|index| match (self.unit.as_int(arguments[index]), formats[index]) {
                (Some(value), _) => wide.holds(value) && (wide.signed || value >= 0),
                (None, own) if own.signed == wide.signed => own.bits <= wide.bits,
                (None, own) => wide.signed && own.bits < wide.bits,
            })
        };
        let is_small = formats.iter().chain([&target]).all(|format| format.bits <= 32);
        let wide = if holds_operands(target) {
            target
        } else {
            IntFormat { bits: if is_small { 64 } else { 128 }, signed: true }
        };
        if !holds_operands(wide)
            || wide.signed && !target.signed && target.bits == 128 && formats.iter().any(|format| format.bits == 128)
        {
            self.diagnostics
                .error(self.unit[arguments[0]].span, "this mix of 128-bit types is not supported in an overflow check");
        }
        let ty = ir::Type::int_of_bytes((wide.bits / 8).into()).unwrap_or(ir::Type::I128);
        let operands = [0, 1].map(|index| self.b.resize(values[index], ty, formats[index].signed));
        let op = match op {
            BinaryOp::Add => ir::BinaryOp::Add,
            BinaryOp::Sub => ir::BinaryOp::Sub,
            _ => ir::BinaryOp::Mul,
        };
        let results = self.b.inst(Op::Overflowing { op, signed: wide.signed }, &operands, &[ty, ir::Type::Bool]);
        let wrapped = self.b.resize(results[0], self.ir_type(result), false);
        let is_lost = if wide.bits > target.bits {
            let restored = self.b.resize(wrapped, ty, target.signed);
            self.b.compare(Condition::Ne, restored, results[0])
        } else if wide.signed != target.signed {
            self.b.compare_imm(Condition::SLt, results[0], 0)
        } else {
            return (wrapped, results[1]);
        };
        (wrapped, self.b.binary(ir::BinaryOp::Or, results[1], is_lost))
    }

    /// Compares the magnitude of `value` with a limit of its format.
    fn compare_magnitude(
        &mut self,
        value: ir::Value,
        ty: Type,
        condition: Condition,
        limit: fn(FloatFormat) -> Real,
    ) -> ir::Value {
        let format = self.types.float_kind(ty).map_or(FloatFormat::Double, |kind| kind.format());
        let (magnitude, limit) = (self.b.unary(ir::UnaryOp::FAbs, value), self.real_constant(limit(format), ty));
        self.b.compare(condition, magnitude, limit)
    }

    /// A `Bool`, or for `Infinite` an `I32`.
    fn float_test(&mut self, test: FloatTest, value: ir::Value, ty: Type) -> ir::Value {
        match test {
            FloatTest::Nan => self.is_nan(value),
            FloatTest::Finite => self.compare_magnitude(value, ty, Condition::FLt, Real::infinity),
            FloatTest::Normal => {
                let is_finite = self.float_test(FloatTest::Finite, value, ty);
                let is_large_enough = self.compare_magnitude(value, ty, Condition::FGe, Real::smallest_normal);
                self.b.binary(ir::BinaryOp::And, is_finite, is_large_enough)
            }
            FloatTest::SignBit => {
                let one = self.number(1, ty);
                let signed_one = self.b.binary(ir::BinaryOp::CopySign, one, value);
                self.b.compare_imm(Condition::FLt, signed_one, 0)
            }
            FloatTest::Infinite => {
                let is_infinite = self.compare_magnitude(value, ty, Condition::FEq, Real::infinity);
                let is_negative = self.b.compare_imm(Condition::FLt, value, 0);
                let [negative, positive] =
                    [Cast::SignExtend, Cast::ZeroExtend].map(|cast| self.b.cast(cast, is_infinite, ir::Type::I32));
                self.b.select(is_negative, negative, positive)
            }
        }
    }

    /// `values` are the answers for NaN, infinite, normal, subnormal and zero, then the number.
    fn classify(&mut self, values: &[ir::Value], ty: Type) -> ir::Value {
        let number = values[5];
        let tests = [
            self.is_nan(number),
            self.compare_magnitude(number, ty, Condition::FEq, Real::infinity),
            self.compare_magnitude(number, ty, Condition::FGe, Real::smallest_normal),
            self.b.compare_imm(Condition::FNe, number, 0),
        ];
        tests
            .into_iter()
            .zip(values)
            .rev()
            .fold(values[4], |otherwise, (test, &answer)| self.b.select(test, answer, otherwise))
    }
}
