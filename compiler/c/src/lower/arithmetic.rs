//! Conversions and operators on scalars.

use ferry_ir::{self as ir, ArithFlags, Cast, Condition, Op};

use super::{Lowering, Place, Value};
use crate::constant::Real;
use crate::tree::*;
use crate::types::Type;

/// The right operand of an operator, or the two factors of one that may be fused with it.
#[derive(Clone, Copy)]
enum Term {
    Value(Value),
    Product(ir::Value, ir::Value),
}

impl Lowering<'_> {
    pub(super) fn real_constant(&mut self, real: Real, ty: Type) -> ir::Value {
        self.b.int(self.ir_type(ty), real.bits() as i128)
    }

    /// A small whole number in any arithmetic type; for a complex type, its real part.
    pub(crate) fn number(&mut self, value: i128, ty: Type) -> ir::Value {
        match self.types.float_kind(ty) {
            Some(kind) => self.real_constant(Real::from_int(kind.format(), value, true), ty),
            None => self.b.int(self.ir_type(ty), value),
        }
    }

    /// Between any two types that a cast allows.
    pub(crate) fn convert(&mut self, value: Value, from: Type, to: Type) -> Value {
        let types = self.types;
        if types.is_void(to) {
            return Value::Void;
        }
        if types.plain(from) == types.plain(to) || !types.is_scalar(to) {
            return value;
        }
        match value {
            Value::Scalar(_) | Value::Complex(..) if types.is_bool(to) => {
                let truth = self.compare_with_zero(BinaryOp::Ne, value, from);
                Value::Scalar(self.b.cast(Cast::ZeroExtend, truth, ir::Type::I8))
            }
            Value::Scalar(real) if types.is_complex(to) => {
                Value::Complex(self.convert_scalar(real, from, to), self.number(0, to))
            }
            Value::Complex(real, imag) if types.is_complex(to) => {
                Value::Complex(self.convert_scalar(real, from, to), self.convert_scalar(imag, from, to))
            }
            Value::Scalar(real) | Value::Complex(real, _) => Value::Scalar(self.convert_scalar(real, from, to)),
            // A transparent union arrives as its member.
            Value::Aggregate(union) => self.load(Place { ty: to.unqualified(), punned: true, ..union }),
            Value::Void => value,
        }
    }

    fn convert_scalar(&mut self, value: ir::Value, from: Type, to: Type) -> ir::Value {
        let (source, target, signed) = (self.b.ty(value), self.ir_type(to), self.types.is_signed(from));
        match (source, target) {
            _ if source == target => value,
            (ir::Type::Ptr, _) => {
                let bits = self.b.cast(Cast::Bits, value, ir::Type::I64);
                self.b.resize(bits, target, true)
            }
            (_, ir::Type::Ptr) => {
                let bits = self.b.resize(value, ir::Type::I64, signed);
                self.b.cast(Cast::Bits, bits, target)
            }
            _ => match (source.is_float(), target.is_float()) {
                (false, false) => self.b.resize(value, target, signed),
                (true, true) => self.b.cast(Cast::Float, value, target),
                (true, false) if self.types.is_signed(to) => self.b.cast(Cast::FloatToSigned, value, target),
                (true, false) => self.b.cast(Cast::FloatToUnsigned, value, target),
                (false, true) => match self.b.body.as_bits(value) {
                    Some(bits) => {
                        let format =
                            self.types.float_kind(to).map_or(crate::types::FloatFormat::Double, |kind| kind.format());
                        let value = if signed { source.sign_extend(bits) } else { bits as i128 };
                        self.real_constant(Real::from_int(format, value, signed), to)
                    }
                    None => {
                        self.b.cast(if signed { Cast::SignedToFloat } else { Cast::UnsignedToFloat }, value, target)
                    }
                },
            },
        }
    }

    pub(super) fn compare_with_zero(&mut self, op: BinaryOp, value: Value, ty: Type) -> ir::Value {
        let zero = self.b.int(self.ir_type(ty), 0);
        let zero = if self.types.is_complex(ty) { Value::Complex(zero, zero) } else { Value::Scalar(zero) };
        self.compare(op, value, zero, ty)
    }

    /// A `Bool`, from two values of type `ty`.
    pub(crate) fn compare(&mut self, op: BinaryOp, a: Value, b: Value, ty: Type) -> ir::Value {
        use Condition::*;
        let conditions = match op {
            BinaryOp::Eq => [Eq, Eq, FEq],
            BinaryOp::Lt => [ULt, SLt, FLt],
            BinaryOp::Le => [ULe, SLe, FLe],
            BinaryOp::Gt => [UGt, SGt, FGt],
            BinaryOp::Ge => [UGe, SGe, FGe],
            _ => [Ne, Ne, FNe],
        };
        let condition = conditions[if self.ir_type(ty).is_float() { 2 } else { usize::from(self.types.is_signed(ty)) }];
        let (Value::Complex(a_real, a_imag), Value::Complex(b_real, b_imag)) = (a, b) else {
            return self.b.compare(condition, a.scalar(), b.scalar());
        };
        let (real, imag) = (self.b.compare(condition, a_real, b_real), self.b.compare(condition, a_imag, b_imag));
        self.b.binary(if op == BinaryOp::Eq { ir::BinaryOp::And } else { ir::BinaryOp::Or }, real, imag)
    }

    pub(super) fn negate_or_complement(&mut self, op: UnaryOp, value: Value, ty: Type) -> Value {
        match value {
            Value::Complex(real, imag) => {
                let real = if op == UnaryOp::Negate { self.b.unary(ir::UnaryOp::FNeg, real) } else { real };
                Value::Complex(real, self.b.unary(ir::UnaryOp::FNeg, imag))
            }
            _ if op == UnaryOp::Complement => Value::Scalar(self.b.binary_imm(ir::BinaryOp::Xor, value.scalar(), -1)),
            _ if self.types.is_float(ty) => Value::Scalar(self.b.unary(ir::UnaryOp::FNeg, value.scalar())),
            _ => {
                let zero = Value::Scalar(self.number(0, ty));
                self.arithmetic(BinaryOp::Sub, zero, value, ty)
            }
        }
    }

    /// Applies an operator other than a comparison. `ty` is the left operand's type; the right one's is the same,
    /// except as `ExprKind::Binary` allows.
    pub(crate) fn arithmetic(&mut self, op: BinaryOp, a: Value, b: Value, ty: Type) -> Value {
        let (Value::Scalar(a), Value::Scalar(b)) = (a, b) else { return self.complex_arithmetic(op, a, b, ty) };
        Value::Scalar(match self.types.pointee(ty) {
            Some(pointee) if self.b.ty(b) == ir::Type::Ptr => self.pointer_difference(a, b, pointee),
            Some(pointee) if op == BinaryOp::Sub => {
                let zero = self.size_constant(0);
                let back = match self.b.body.as_signed(b) {
                    Some(count) => self.b.int(ir::Type::I64, -count),
                    None => self.b.binary(ir::BinaryOp::Sub, zero, b),
                };
                self.advance_pointer(a, back, pointee)
            }
            Some(pointee) => self.advance_pointer(a, b, pointee),
            None if self.b.ty(a).is_float() => self.float_arithmetic(op, a, b),
            None => self.integer_arithmetic(op, a, b, self.types.is_signed(ty)),
        })
    }

    pub(super) fn float_arithmetic(&mut self, op: BinaryOp, a: ir::Value, b: ir::Value) -> ir::Value {
        let op = match op {
            BinaryOp::Add => ir::BinaryOp::FAdd,
            BinaryOp::Sub => ir::BinaryOp::FSub,
            BinaryOp::Mul => ir::BinaryOp::FMul,
            _ => ir::BinaryOp::FDiv,
        };
        self.b.binary_with(op, if self.options.fast_math { ArithFlags::REASSOCIATE } else { ArithFlags::empty() }, a, b)
    }

    fn integer_arithmetic(&mut self, op: BinaryOp, a: ir::Value, b: ir::Value, signed: bool) -> ir::Value {
        use ir::BinaryOp::*;
        let by_sign = |if_signed, if_unsigned| if signed { if_signed } else { if_unsigned };
        let op = match op {
            BinaryOp::Add => Add,
            BinaryOp::Sub => Sub,
            BinaryOp::Mul => Mul,
            BinaryOp::Div => by_sign(SDiv, UDiv),
            BinaryOp::Rem => by_sign(SRem, URem),
            BinaryOp::Shl => Shl,
            BinaryOp::Shr => by_sign(AShr, LShr),
            BinaryOp::And => And,
            BinaryOp::Or => Or,
            _ => Xor,
        };
        let ty = self.b.ty(a);
        let b = match self.b.body.as_bits(b) {
            Some(bits) => self.b.int(ty, bits as i128),
            None => self.b.resize(b, ty, false),
        };
        let cannot_wrap = signed && !self.options.wrapv && matches!(op, Add | Sub | Mul) && ty.bits() >= 32;
        self.b.binary_with(op, if cannot_wrap { ArithFlags::NO_SIGNED_WRAP } else { ArithFlags::empty() }, a, b)
    }

    /// `pointer + count`, where `count` is an `I64`.
    pub(crate) fn advance_pointer(&mut self, pointer: ir::Value, count: ir::Value, element: Type) -> ir::Value {
        let size = self.size_of(element);
        let bytes = match (self.b.body.as_bits(count), self.b.body.as_bits(size)) {
            (Some(count), Some(size)) => return self.b.offset(pointer, (count as u64).wrapping_mul(size as u64)),
            (_, Some(1)) => count,
            _ if self.options.wrapv => self.b.binary(ir::BinaryOp::Mul, count, size),
            _ => self.b.binary_with(ir::BinaryOp::Mul, ArithFlags::NO_SIGNED_WRAP, count, size),
        };
        self.b.ptr_add(pointer, bytes)
    }

    fn pointer_difference(&mut self, a: ir::Value, b: ir::Value, element: Type) -> ir::Value {
        let [a, b] = [a, b].map(|pointer| self.b.cast(Cast::Bits, pointer, ir::Type::I64));
        let (bytes, size) = (self.b.binary(ir::BinaryOp::Sub, a, b), self.size_of(element));
        match self.b.body.as_bits(size) {
            Some(0 | 1) => bytes,
            Some(size) if size.is_power_of_two() => {
                let count = self.size_constant(size.ilog2().into());
                self.b.binary_with(ir::BinaryOp::AShr, ArithFlags::EXACT, bytes, count)
            }
            _ => self.b.binary_with(ir::BinaryOp::SDiv, ArithFlags::EXACT, bytes, size),
        }
    }

    /// Whether this is a sum or difference into which a product may be fused (C17 6.5 paragraph 8).
    fn may_contract(&self, expr: ExprId, op: BinaryOp, ty: Type) -> bool {
        if !matches!(op, BinaryOp::Add | BinaryOp::Sub) || !self.types.is_float(ty) || self.types.bits(ty) > 64 {
            return false;
        }
        let changes = &self.unit.contraction;
        let last_change = changes[..changes.partition_point(|change| change.0.as_u32() <= expr.as_u32())].last();
        last_change.and_then(|change| change.1).unwrap_or(self.options.contract)
    }

    fn term(&mut self, expr: ExprId, may_fuse: bool) -> Term {
        match self.unit[expr].kind {
            ExprKind::Binary(BinaryOp::Mul, left, right) if may_fuse => {
                let (a, b) = (self.scalar(left), self.scalar(right));
                let is_constant = self.b.body.as_bits(a).and(self.b.body.as_bits(b)).is_some();
                if is_constant {
                    Term::Value(Value::Scalar(self.float_arithmetic(BinaryOp::Mul, a, b)))
                } else {
                    Term::Product(a, b)
                }
            }
            _ => Term::Value(self.value(expr)),
        }
    }

    fn combine(&mut self, op: BinaryOp, left: Term, right: Term, ty: Type) -> Value {
        let signed =
            |this: &mut Self, value| if op == BinaryOp::Sub { this.b.unary(ir::UnaryOp::FNeg, value) } else { value };
        let arguments = match (left, right) {
            (Term::Value(a), Term::Value(b)) => return self.arithmetic(op, a, b, ty),
            (Term::Value(c), Term::Product(a, b)) => [signed(self, a), b, c.scalar()],
            (Term::Product(a, b), Term::Value(c)) => [a, b, signed(self, c.scalar())],
            (Term::Product(a, b), Term::Product(c, d)) => {
                let second = self.float_arithmetic(BinaryOp::Mul, c, d);
                [a, b, signed(self, second)]
            }
        };
        Value::Scalar(self.b.value(Op::MulAdd, &arguments, self.ir_type(ty)))
    }

    pub(super) fn binary_expression(&mut self, expr: ExprId, op: BinaryOp, left: ExprId, right: ExprId) -> Value {
        let may_fuse = self.may_contract(expr, op, self.unit[expr].ty);
        let (a, b) = (self.term(left, may_fuse), self.term(right, may_fuse));
        self.combine(op, a, b, self.unit[left].ty)
    }

    pub(super) fn compound_assignment(
        &mut self,
        expr: ExprId,
        op: BinaryOp,
        target: ExprId,
        value: ExprId,
        computed_in: Type,
    ) -> Value {
        let may_fuse = self.may_contract(expr, op, computed_in) && self.types.is_float(self.unit[value].ty);
        let operand = self.term(value, may_fuse);
        let place = self.place(target);
        self.update(place, op, operand, computed_in, self.unit[value].ty).1
    }

    pub(super) fn step(&mut self, op: BinaryOp, target: ExprId, postfix: bool) -> Value {
        let place = self.place(target);
        let computed_in = self.types.promoted(place.ty);
        let amount = match self.types.float_kind(computed_in) {
            Some(kind) => Type::float(kind),
            None if self.types.is_pointer(computed_in) => Type::LONG,
            None => computed_in,
        };
        let one = Value::Scalar(self.number(1, amount));
        let (old, new) = self.update(place, op, Term::Value(one), computed_in, amount);
        if postfix { old } else { new }
    }

    /// `place op= operand`. Gives the old value and the new.
    fn update(
        &mut self,
        place: Place,
        op: BinaryOp,
        operand: Term,
        computed_in: Type,
        operand_type: Type,
    ) -> (Value, Value) {
        let result_type = if self.types.is_complex(operand_type) { operand_type } else { computed_in };
        let apply = |this: &mut Self, old: Value| {
            let old = this.convert(old, place.ty, computed_in);
            let result = this.combine(op, Term::Value(old), operand, computed_in);
            this.convert(result, result_type, place.ty)
        };
        if !place.ty.is_atomic() {
            let old = self.load(place);
            let new = apply(self, old);
            return (old, self.store(place, new));
        }
        let direct = match op {
            BinaryOp::Add => Some(ir::AtomicOp::Add),
            BinaryOp::Sub => Some(ir::AtomicOp::Sub),
            BinaryOp::And => Some(ir::AtomicOp::And),
            BinaryOp::Or => Some(ir::AtomicOp::Or),
            BinaryOp::Xor => Some(ir::AtomicOp::Xor),
            _ => None,
        };
        match (direct, operand) {
            (Some(op), Term::Value(operand)) if self.types.is_integer(computed_in) && !self.types.is_bool(place.ty) => {
                let operand = self.convert(operand, operand_type, place.ty).scalar();
                self.atomic_fetch(place, op, operand, ir::Ordering::SeqCst)
            }
            _ => self.atomic_update(place, ir::Ordering::SeqCst, apply),
        }
    }
}
