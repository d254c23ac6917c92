//! The library functions that become IR operations.

use ferry_ir::{self as ir, Condition, Op};

use super::{Lowering, Value};
use crate::check::library::float_variants;
use crate::constant::Constant;
use crate::tree::*;
use crate::types::Type;

impl Lowering<'_> {
    /// Gives `None`, having done nothing, if it must stay a call.
    pub(super) fn expand_library_call(
        &mut self,
        call: ExprId,
        function: FunctionId,
        arguments: &[ExprId],
    ) -> Option<Value> {
        let function = &self.unit[function];
        let name = self.unit.name(function.name);
        let is_standard =
            function.linkage == Linkage::External && self.options.is_builtin_enabled(name) && !self.defines(name);
        if arguments.is_empty() || !is_standard && !function.attributes.has(Flags::BUILTIN) {
            return None;
        }
        let result = self.unit[call].ty;
        if self.types.float_kind(result).is_some() {
            let same_format = |kind: crate::types::FloatKind| {
                self.types.float_kind(result).is_some_and(|own| own.format() == kind.format())
            };
            let stem = float_variants(name).find(|&(stem, kind)| same_format(kind) && !stem.is_empty())?.0;
            return self.expand_math(stem, name, arguments, result);
        }
        self.expand_memory_or_integer(call, name, arguments)
    }

    /// Whether the call has the standard function's types, as far as the IR can tell.
    fn has_shape(&self, arguments: &[ExprId], wanted: &[ir::Type]) -> bool {
        let shape = |&argument: &ExprId| {
            let ty = self.unit[argument].ty;
            (self.types.is_scalar(ty) && !self.types.is_complex(ty)).then(|| self.ir_type(ty))
        };
        arguments.iter().map(shape).eq(wanted.iter().copied().map(Some))
    }

    fn expand_memory_or_integer(&mut self, call: ExprId, name: &str, arguments: &[ExprId]) -> Option<Value> {
        use ir::Type::{I8, I32, I64, Ptr};
        let result = self.unit[call].ty;
        let gives_pointer = self.types.is_pointer(result);
        Some(Value::Scalar(match name {
            "memcpy" | "memmove" if gives_pointer && self.has_shape(arguments, &[Ptr, Ptr, I64]) => {
                let [to, from, size] = [0, 1, 2].map(|index| self.scalar(arguments[index]));
                let align = self.known_alignment(arguments[0]).min(self.known_alignment(arguments[1]));
                self.b.effect(Op::Copy { align, may_overlap: name == "memmove", volatile: false }, &[to, from, size]);
                to
            }
            "memset" if gives_pointer && self.has_shape(arguments, &[Ptr, I32, I64]) => {
                let [to, byte, size] = [0, 1, 2].map(|index| self.scalar(arguments[index]));
                let byte = self.b.resize(byte, I8, false);
                self.b
                    .effect(Op::Fill { align: self.known_alignment(arguments[0]), volatile: false }, &[to, byte, size]);
                to
            }
            "alloca" if gives_pointer && self.has_shape(arguments, &[I64]) => {
                let size = self.scalar(arguments[0]);
                self.b.value(Op::Alloca { align: 16 }, &[size], Ptr)
            }
            "abs" | "labs" | "llabs" | "imaxabs"
                if self.types.is_integer(result) && self.has_shape(arguments, &[self.ir_type(result)]) =>
            {
                let (zero, value) = (self.number(0, result), self.scalar(arguments[0]));
                let negated = self.b.binary(ir::BinaryOp::Sub, zero, value);
                self.b.binary(ir::BinaryOp::SMax, value, negated)
            }
            "strlen" if self.types.is_integer(result) => {
                let length = self.unit.evaluate_int(call)?;
                self.number(length, result)
            }
            _ => return None,
        }))
    }

    /// Only a variable's own address tells; a pointer of any type may be given to `memcpy` because it is misaligned.
    fn known_alignment(&self, pointer: ExprId) -> u32 {
        match self.unit[pointer].kind {
            ExprKind::Convert(inner) | ExprKind::Cast(inner) if self.types.is_pointer(self.unit[inner].ty) => {
                self.known_alignment(inner)
            }
            ExprKind::AddressOf(object) | ExprKind::Decay(object)
                if matches!(self.unit[object].kind, ExprKind::Var(_)) =>
            {
                self.types.align(self.unit[object].ty)
            }
            _ => 1,
        }
    }

    fn expand_math(&mut self, stem: &str, name: &str, arguments: &[ExprId], result: Type) -> Option<Value> {
        let ty = self.ir_type(result);
        if let [argument] = *arguments
            && self.types.is_complex(self.unit[argument].ty)
        {
            let fits = self.ir_type(self.unit[argument].ty) == ty && self.types.is_complex(result) == (stem == "conj");
            return (fits && matches!(stem, "creal" | "cimag" | "conj")).then(|| match (stem, self.value(argument)) {
                ("creal", Value::Complex(part, _)) | ("cimag", Value::Complex(_, part)) => Value::Scalar(part),
                (_, value) => self.negate_or_complement(UnaryOp::Complement, value, result),
            });
        }
        let binary = |op| Op::Binary(op, ir::ArithFlags::empty());
        let (op, count) = match stem {
            "fabs" => (Op::Unary(ir::UnaryOp::FAbs), 1),
            "sqrt" => (Op::Unary(ir::UnaryOp::Sqrt), 1),
            "floor" => (Op::Unary(ir::UnaryOp::Floor), 1),
            "ceil" => (Op::Unary(ir::UnaryOp::Ceil), 1),
            "trunc" => (Op::Unary(ir::UnaryOp::FTrunc), 1),
            "roundeven" => (Op::Unary(ir::UnaryOp::RoundEven), 1),
            "fmin" => (binary(ir::BinaryOp::FMin), 2),
            "fmax" => (binary(ir::BinaryOp::FMax), 2),
            "copysign" => (binary(ir::BinaryOp::CopySign), 2),
            "fma" => (Op::Fma, 3),
            "pow" if self.is_two(*arguments.get(1)?) => (binary(ir::BinaryOp::FMul), 2),
            _ => return None,
        };
        if self.types.is_complex(result) || !self.has_shape(arguments, &[ty; 3][..count]) {
            return None;
        }
        let values: ir::Values = match stem {
            "pow" => [self.scalar(arguments[0]); 2].into_iter().collect(),
            _ => arguments.iter().map(|&argument| self.scalar(argument)).collect(),
        };
        if stem == "sqrt" && self.options.math_errno && !self.in_region && !self.is_never_negative(arguments[0]) {
            let is_negative = self.b.compare_imm(Condition::FLt, values[0], 0);
            self.rarely(is_negative, |this| {
                drop(this.call_external(name, ir::Signature::of_scalars(&[ty], &[ty]), &values))
            });
        }
        Some(Value::Scalar(self.b.value(op, &values, ty)))
    }

    fn is_two(&self, expr: ExprId) -> bool {
        matches!(self.unit.evaluate(expr), Some(Constant::Real(real)) if real == crate::constant::Real::from_int(real.format, 2, true))
    }

    fn is_never_negative(&self, expr: ExprId) -> bool {
        matches!(self.unit.evaluate(expr), Some(Constant::Real(real)) if !real.is(FloatTest::SignBit))
    }
}
