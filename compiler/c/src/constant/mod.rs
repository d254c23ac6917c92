//! Constant expressions (C17 6.6), and the further ones that GCC folds and real code relies on.

mod int;
mod real;

pub(crate) use int::IntFormat;
pub(crate) use real::Real;

use crate::tree::*;
use crate::types::{Type, TypeKind};
use crate::{grow_stack, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Constant {
    /// Also a pointer with a known value, and a label's address, which is its number.
    Int(i128),
    Real(Real),
    Complex(Real, Real),
    /// So many bytes into something that the linker places.
    Address(Base, i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Base {
    Entity(Entity),
    String(StringId),
}

impl Unit {
    /// The value of an expression, if it is known before the program runs; `const` variables count.
    pub(crate) fn evaluate(&self, expr: ExprId) -> Option<Constant> {
        Evaluator { unit: self, reads_const: true }.value(expr)
    }

    pub(crate) fn evaluate_int(&self, expr: ExprId) -> Option<i128> {
        match self.evaluate(expr)? {
            Constant::Int(value) => Some(value),
            _ => None,
        }
    }

    /// The value of an integer expression that reads no variable, as an array's length must be if it is to be fixed.
    pub(crate) fn evaluate_strictly(&self, expr: ExprId) -> Option<i128> {
        match (Evaluator { unit: self, reads_const: false }).value(expr)? {
            Constant::Int(value) => Some(value),
            _ => None,
        }
    }

    /// The first value in an initializer that cannot be part of a static object.
    pub(crate) fn first_non_constant(&self, init: &Initializer) -> Option<ExprId> {
        init.values().find(|&value| match self[value].kind {
            ExprKind::Int(_) | ExprKind::Float(_) | ExprKind::String(_) => false,
            _ if self.types.is_scalar(self[value].ty) => self.evaluate(value).is_none(),
            _ => {
                self.constant_aggregate(value).is_none_or(|init| grow_stack(|| self.first_non_constant(init)).is_some())
            }
        })
    }

    /// The initializer that gives an aggregate rvalue its whole, unchanging value.
    pub(crate) fn constant_aggregate(&self, value: ExprId) -> Option<&Initializer> {
        match self[value].kind {
            ExprKind::Load(inner) | ExprKind::Cast(inner) | ExprKind::Convert(inner) => self.constant_aggregate(inner),
            ExprKind::CompoundLiteral(variable) => self[variable].init.as_ref(),
            ExprKind::Var(variable) => self.unchanging_initializer(variable, value),
            _ => None,
        }
    }

    /// The initializer of a `const` variable, if it was complete before `reader` was written.
    fn unchanging_initializer(&self, variable: VarId, reader: ExprId) -> Option<&Initializer> {
        let Var { ty, init, attributes, .. } = &self[variable];
        let ty = self.types.innermost_element(*ty);
        let settled =
            |init: &&Initializer| init.values().next_back().is_none_or(|last| last.as_u32() < reader.as_u32());
        init.as_ref().filter(|_| ty.is_const() && !ty.is_volatile() && !attributes.has(Flags::WEAK)).filter(settled)
    }
}

struct Evaluator<'a> {
    unit: &'a Unit,
    reads_const: bool,
}

impl Evaluator<'_> {
    fn value(&self, expr: ExprId) -> Option<Constant> {
        match self.unit.as_int(expr) {
            Some(value) => Some(Constant::Int(value)),
            None => grow_stack(|| self.compute(expr)),
        }
    }

    fn compute(&self, expr: ExprId) -> Option<Constant> {
        let unit = self.unit;
        let ty = unit[expr].ty;
        match unit[expr].kind {
            ExprKind::Float(value) if unit.types.is_complex(ty) => {
                Some(Constant::Complex(Real::zero(value.format), value))
            }
            ExprKind::Float(value) => Some(Constant::Real(value)),
            ExprKind::LabelAddress(label) => Some(Constant::Int(unit[label].number?.into())),
            ExprKind::Decay(object) | ExprKind::AddressOf(object) => self.address(object),
            ExprKind::Load(object) => self.load(object),
            ExprKind::ComplexPart { base, imaginary } => match self.value(base)? {
                Constant::Complex(real, imag) => Some(Constant::Real(if imaginary { imag } else { real })),
                _ => None,
            },
            ExprKind::Convert(inner) | ExprKind::Cast(inner) => self.convert(self.value(inner)?, unit[inner].ty, ty),
            ExprKind::Unary(op, operand) => self.unary(op, self.value(operand)?, ty),
            ExprKind::Binary(op, left, right) => self.binary(op, left, right),
            ExprKind::Logical(op, left, right) => {
                let first = self.truth(self.value(left)?)?;
                let decides = first == (op == LogicalOp::Or);
                Some(Constant::Int(if decides { first } else { self.truth(self.value(right)?)? }.into()))
            }
            ExprKind::Conditional { condition, then, otherwise } => {
                self.value(if self.truth(self.value(condition)?)? { then } else { otherwise })
            }
            ExprKind::Comma(first, second) if self.reads_const => self.value(first).and_then(|_| self.value(second)),
            ExprKind::Builtin(builtin, ref arguments) => self.builtin(builtin, arguments),
            ExprKind::Call { callee, ref arguments } => self.library_call(callee, arguments),
            _ => None,
        }
    }

    fn address(&self, object: ExprId) -> Option<Constant> {
        let unit = self.unit;
        match unit[object].kind {
            ExprKind::Var(variable) | ExprKind::CompoundLiteral(variable) => {
                let base = Base::Entity(Entity::Var(variable));
                (unit[variable].storage == Storage::Static).then_some(Constant::Address(base, 0))
            }
            ExprKind::Function(function) => Some(Constant::Address(Base::Entity(Entity::Function(function)), 0)),
            ExprKind::String(string) => Some(Constant::Address(Base::String(string), 0)),
            ExprKind::Deref(pointer) => self.value(pointer),
            ExprKind::Index { base, index } => self.binary(BinaryOp::Add, base, index),
            ExprKind::Member { base, record, field } => {
                offset_by(grow_stack(|| self.address(base))?, unit.types.field(record, field).offset as i64)
            }
            ExprKind::ComplexPart { base, imaginary } => {
                offset_by(self.address(base)?, if imaginary { unit.types.size(unit[object].ty)? as i64 } else { 0 })
            }
            _ => None,
        }
    }

    fn load(&self, object: ExprId) -> Option<Constant> {
        let unit = self.unit;
        let ty = unit[object].ty;
        let init = match unit[object].kind {
            ExprKind::Var(variable) if self.reads_const || unit[variable].attributes.has(Flags::CONSTEXPR) => {
                unit.unchanging_initializer(variable, object)?
            }
            ExprKind::CompoundLiteral(variable) if self.reads_const => unit[variable].init.as_ref()?,
            _ if self.reads_const && unit.bit_field(object).is_none() => {
                return self.load_part(self.address(object)?, object);
            }
            _ => return None,
        };
        match init {
            Initializer::Value(value) if unit.types.is_scalar(ty) => self.value(*value),
            _ => None,
        }
    }

    /// Reads a character of a string, or an element or member that a `const` aggregate's initializer names.
    fn load_part(&self, address: Constant, object: ExprId) -> Option<Constant> {
        let (unit, ty) = (self.unit, self.unit[object].ty);
        match address {
            Constant::Address(Base::String(string), offset) if unit.types.size(ty) == Some(1) => {
                let byte = *unit.strings[string].get(usize::try_from(offset).ok()?)?;
                Some(Constant::Int(IntFormat::of(&unit.types, ty).wrap(byte.into())))
            }
            Constant::Address(Base::Entity(Entity::Var(variable)), wanted) if !ty.is_volatile() => {
                let Initializer::Parts(parts) = unit.unchanging_initializer(variable, object)? else { return None };
                let wanted = u64::try_from(wanted).ok().filter(|_| parts.len() <= limits::SEARCHED_VALUES)?;
                let end = wanted + unit.types.size(ty)?;
                match *parts.iter().rev().find(|part| {
                    let bytes = part.bytes(&unit.types);
                    bytes.start < end && wanted < bytes.end
                })? {
                    InitializerPart::Value { offset, ty: stored, bits: None, value }
                        if offset == wanted
                            && value.as_u32() < object.as_u32()
                            && unit.types.compatible_unqualified(stored, ty) =>
                    {
                        self.value(value)
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn truth(&self, value: Constant) -> Option<bool> {
        match value {
            Constant::Int(value) => Some(value != 0),
            Constant::Real(value) => Some(!value.is_zero()),
            Constant::Complex(real, imag) => Some(!real.is_zero() || !imag.is_zero()),
            Constant::Address(Base::Entity(entity), _) => {
                (!self.unit.attributes(entity).has(Flags::WEAK | Flags::WEAKREF)).then_some(true)
            }
            Constant::Address(Base::String(_), _) => Some(true),
        }
    }

    fn convert(&self, value: Constant, from: Type, to: Type) -> Option<Constant> {
        let types = &self.unit.types;
        if types.is_bool(to) {
            return Some(Constant::Int(self.truth(value)?.into()));
        }
        let real_part = |format| match value {
            Constant::Int(value) => Some(Real::from_int(format, value, types.is_signed(from))),
            Constant::Real(real) | Constant::Complex(real, _) => Some(real.convert(format)),
            Constant::Address(..) => None,
        };
        match (types.kind(to), value) {
            (TypeKind::Float(kind), _) => real_part(kind.format()).map(Constant::Real),
            (TypeKind::Complex(kind), Constant::Complex(real, imag)) => {
                Some(Constant::Complex(real.convert(kind.format()), imag.convert(kind.format())))
            }
            (TypeKind::Complex(kind), _) => {
                Some(Constant::Complex(real_part(kind.format())?, Real::zero(kind.format())))
            }
            _ if !types.is_scalar(to) => None,
            (_, Constant::Int(value)) => Some(Constant::Int(IntFormat::of(types, to).wrap(value))),
            (_, Constant::Real(real) | Constant::Complex(real, _)) => {
                Some(Constant::Int(real.to_int(types.bits(to), types.is_signed(to))))
            }
            (_, Constant::Address(..)) => (types.bits(to) == 64).then_some(value),
        }
    }

    fn unary(&self, op: UnaryOp, value: Constant, ty: Type) -> Option<Constant> {
        let wrapped = |value| Constant::Int(IntFormat::of(&self.unit.types, ty).wrap(value));
        Some(match (op, value) {
            (UnaryOp::Not, _) => Constant::Int((!self.truth(value)?).into()),
            (UnaryOp::Negate, Constant::Int(value)) => wrapped(value.wrapping_neg()),
            (UnaryOp::Negate, Constant::Real(value)) => Constant::Real(value.negated()),
            (UnaryOp::Negate, Constant::Complex(real, imag)) => Constant::Complex(real.negated(), imag.negated()),
            (UnaryOp::Complement, Constant::Int(value)) => wrapped(!value),
            (UnaryOp::Complement, Constant::Complex(real, imag)) => Constant::Complex(real, imag.negated()),
            _ => return None,
        })
    }

    fn binary(&self, op: BinaryOp, left: ExprId, right: ExprId) -> Option<Constant> {
        let types = &self.unit.types;
        let ty = self.unit[left].ty;
        let (a, b) = (self.value(left)?, self.value(right)?);
        let stride = match types.pointee(ty) {
            Some(pointee) if !op.is_comparison() => types.size(pointee)? as i64,
            _ => 1,
        };
        let is_difference = op == BinaryOp::Sub && types.is_pointer(self.unit[right].ty);
        let difference =
            |a: i64, b: i64| a.wrapping_sub(b).checked_div(stride).map(|count| Constant::Int(count.into()));
        match (a, b) {
            (Constant::Int(a), Constant::Int(b)) if is_difference => difference(a as i64, b as i64),
            (Constant::Int(a), Constant::Int(b)) => {
                IntFormat::of(types, ty).apply(op, a, b.wrapping_mul(stride.into())).map(Constant::Int)
            }
            (Constant::Address(x, a), Constant::Address(y, b)) if x == y => match op {
                BinaryOp::Sub => difference(a, b),
                _ => op.is_comparison().then(|| Constant::Int(int::satisfies(op, Some(a.cmp(&b))).into())),
            },
            (address @ Constant::Address(..), Constant::Int(0))
            | (Constant::Int(0), address @ Constant::Address(..))
                if matches!(op, BinaryOp::Eq | BinaryOp::Ne) =>
            {
                self.truth(address).map(|_| Constant::Int((op == BinaryOp::Ne).into()))
            }
            (address @ Constant::Address(..), Constant::Int(count))
            | (Constant::Int(count), address @ Constant::Address(..))
                if op == BinaryOp::Add =>
            {
                offset_by(address, (count as i64).wrapping_mul(stride))
            }
            (Constant::Address(..), Constant::Int(count)) if op == BinaryOp::Sub && (!is_difference || stride == 1) => {
                offset_by(a, (count as i64).wrapping_mul(stride).wrapping_neg())
            }
            (Constant::Real(a), Constant::Real(b)) if op.is_comparison() => {
                Some(Constant::Int(int::satisfies(op, a.compare(b)).into()))
            }
            (Constant::Real(a), Constant::Real(b)) => a.apply(op, b).map(Constant::Real),
            _ => complex_binary(op, a, b),
        }
    }

    fn builtin(&self, builtin: Builtin, arguments: &[ExprId]) -> Option<Constant> {
        let format = |index: usize| IntFormat::of(&self.unit.types, self.unit[arguments[index]].ty);
        let values: Vec<_> = arguments.iter().map(|&argument| self.value(argument)).collect::<Option<_>>()?;
        let answer = match (builtin, &values[..]) {
            (Builtin::Expect, &[value, _]) => return Some(value),
            (Builtin::MakeComplex, &[Constant::Real(real), Constant::Real(imag)]) => {
                return Some(Constant::Complex(real, imag));
            }
            (Builtin::Bits(op), &[Constant::Int(value)]) => format(0).apply_to_bits(op, value),
            (Builtin::Test(FloatTest::Infinite), &[Constant::Real(value)]) if value.is(FloatTest::SignBit) => {
                -i128::from(value.is(FloatTest::Infinite))
            }
            (Builtin::Test(test), &[Constant::Real(value)]) => value.is(test).into(),
            (Builtin::WouldOverflow(op), &[Constant::Int(a), Constant::Int(b), _])
                if (0..3).all(|index| format(index).bits < 128) =>
            {
                let exact = match op {
                    BinaryOp::Add => a.checked_add(b),
                    BinaryOp::Sub => a.checked_sub(b),
                    _ => a.checked_mul(b),
                };
                (!exact.is_some_and(|exact| format(2).holds(exact))).into()
            }
            _ => return None,
        };
        Some(Constant::Int(answer))
    }

    fn library_call(&self, callee: ExprId, arguments: &[ExprId]) -> Option<Constant> {
        let function = &self.unit[self.unit.as_function(callee)?];
        let is_library = function.linkage == Linkage::External && function.definition.is_none();
        if !is_library || !self.reads_const && !function.attributes.has(Flags::BUILTIN) {
            return None;
        }
        match (self.unit.name(function.name), arguments) {
            ("strlen", &[string]) => {
                let Constant::Address(Base::String(string), offset) = self.value(string)? else { return None };
                let bytes = self.unit.strings[string].get(usize::try_from(offset).ok()?..)?;
                Some(Constant::Int(bytes.iter().position(|&byte| byte == 0)? as i128))
            }
            ("fabs" | "fabsf" | "fabsl", &[value]) => match self.value(value)? {
                Constant::Real(value) => Some(Constant::Real(value.with_sign(false))),
                _ => None,
            },
            _ => None,
        }
    }
}

fn offset_by(address: Constant, bytes: i64) -> Option<Constant> {
    match address {
        Constant::Int(value) => Some(Constant::Int(((value as i64).wrapping_add(bytes) as u64).into())),
        Constant::Address(base, offset) => Some(Constant::Address(base, offset.wrapping_add(bytes))),
        Constant::Real(_) | Constant::Complex(..) => None,
    }
}

/// A real operand takes part as a real, so that `x * I` keeps its infinities and signed zeros (C17 G.5).
fn complex_binary(op: BinaryOp, left: Constant, right: Constant) -> Option<Constant> {
    use BinaryOp::{Add, Div, Eq, Mul, Ne, Sub};
    use Constant::{Complex, Real as Plain};
    let sum_of_products = |a: Real, b, op, c: Real, d| a.apply(Mul, b)?.apply(op, c.apply(Mul, d)?);
    Some(match (op, left, right) {
        (Eq | Ne, Complex(a, b), Complex(c, d)) => {
            let equal = int::satisfies(Eq, a.compare(c)) && int::satisfies(Eq, b.compare(d));
            Constant::Int((equal == (op == Eq)).into())
        }
        (Add | Sub, Complex(a, b), Complex(c, d)) => Complex(a.apply(op, c)?, b.apply(op, d)?),
        (Add | Sub, Complex(a, b), Plain(c)) => Complex(a.apply(op, c)?, b),
        (Add | Sub, Plain(a), Complex(c, d)) => Complex(a.apply(op, c)?, if op == Sub { d.negated() } else { d }),
        (Mul | Div, Complex(a, b), Plain(c)) | (Mul, Plain(c), Complex(a, b)) => {
            Complex(a.apply(op, c)?, b.apply(op, c)?)
        }
        (Mul, Complex(a, b), Complex(c, d)) => {
            Complex(sum_of_products(a, c, Sub, b, d)?, sum_of_products(a, d, Add, b, c)?)
        }
        (Div, Plain(a), Complex(..)) => return complex_binary(op, Complex(a, Real::zero(a.format)), right),
        (Div, Complex(a, b), Complex(c, d)) => {
            // The widest format keeps the squares in range.
            let format = a.format;
            let [a, b, c, d] = [a, b, c, d].map(|part| part.convert(crate::types::FloatFormat::Quad));
            let norm = sum_of_products(c, c, Add, d, d)?;
            let scaled = |part: Real| Some(part.apply(Div, norm)?.convert(format));
            Complex(scaled(sum_of_products(a, c, Add, b, d)?)?, scaled(sum_of_products(b, c, Sub, a, d)?)?)
        }
        _ => return None,
    })
}
