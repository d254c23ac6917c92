//! Conversions (C17 6.3), implicit and written.

use ferry_preprocessor::Symbol;
use ferry_source::Span;

use crate::constant::IntFormat;
use crate::parse::Parser;
use crate::tree::*;
use crate::types::{IntKind, Qualifiers, Type, TypeKind, spell_qualifiers};
use crate::warnings;

/// Why a value is converted as if by assignment.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Assignment,
    Initialization,
    Return,
    /// Counted from 0.
    Argument(usize, Option<Symbol>),
}

impl Parser<'_> {
    /// The value of an expression: arrays and functions decay, and other lvalues are read (C17 6.3.2.1).
    pub(crate) fn rvalue(&mut self, expr: ExprId) -> ExprId {
        let Expr { ty, span, .. } = self.unit[expr];
        let pointee = match self.types().kind(ty) {
            TypeKind::Error => return expr,
            TypeKind::Array(element, _) => element,
            TypeKind::Function(_) => ty,
            _ if !self.unit.is_lvalue(expr) => return expr,
            TypeKind::Record(_) | TypeKind::Enum(_) if !self.types().is_complete(ty) => {
                return self.invalid(span, format!("this has the incomplete type {}", self.unit.quoted(ty)));
            }
            _ => return self.load(expr),
        };
        self.note_address_taken(expr);
        let pointer = self.unit.types.pointer_to(pointee);
        self.add_expr(ExprKind::Decay(expr), pointer, span)
    }

    fn load(&mut self, object: ExprId) -> ExprId {
        let Expr { ty, span, .. } = self.unit[object];
        if let ExprKind::Var(variable) = self.unit[object].kind
            && self.unit[variable].attributes.has(Flags::CONSTEXPR)
            && let Some(Initializer::Value(value)) = self.unit[variable].init
            && let Some(value) = self.unit.as_int(value)
        {
            return self.int_constant(value, ty.unqualified(), span);
        }
        self.add_expr(ExprKind::Load(object), ty.unqualified(), span)
    }

    /// The type of an expression's value after the integer promotions, which a bit-field's width decides.
    pub(crate) fn promoted_type(&self, expr: ExprId) -> Type {
        let ty = self.type_of(expr);
        match self.unit.bit_field(expr) {
            Some(bits) if bits.width < 32 => Type::INT,
            Some(bits) if bits.width == 32 => {
                if self.types().is_signed(ty) {
                    Type::INT
                } else {
                    Type::UINT
                }
            }
            _ => self.types().promoted(ty),
        }
    }

    pub(crate) fn promote(&mut self, expr: ExprId) -> ExprId {
        let expr = self.rvalue(expr);
        self.convert(expr, self.promoted_type(expr))
    }

    /// The default argument promotions.
    pub(crate) fn promote_argument(&mut self, expr: ExprId) -> ExprId {
        let expr = self.promote(expr);
        self.convert(expr, self.types().promoted_argument(self.type_of(expr)))
    }

    /// Converts between scalar types, or to `void`, with no checks.
    pub(crate) fn convert(&mut self, expr: ExprId, to: Type) -> ExprId {
        let expr = self.rvalue(expr);
        let from = self.type_of(expr);
        if self.types().plain(from) == self.types().plain(to) || from.is_error() {
            return expr;
        }
        self.conversion(ExprKind::Convert(expr), expr, to.unqualified(), self.span_of(expr))
    }

    fn conversion(&mut self, kind: ExprKind, operand: ExprId, to: Type, span: Span) -> ExprId {
        let types = self.types();
        let value = match self.unit[operand].kind {
            ExprKind::Int(_) if types.is_bool(to) => self.unit.as_int(operand).map(|value| (value != 0).into()),
            ExprKind::Int(_) if types.is_pointer(to) || types.is_integer(to) => self.unit.as_int(operand),
            ExprKind::Float(real)
                if types.is_integer(to) && !types.is_bool(to) && types.is_float(self.type_of(operand)) =>
            {
                Some(real.to_int(types.bits(to), types.is_signed(to)))
            }
            _ => None,
        };
        match value {
            Some(value) if types.bits(to) <= 64 => self.int_constant(value, to, span),
            _ => self.add_expr(kind, to, span),
        }
    }

    /// A scalar that is to be compared with zero.
    pub(crate) fn condition(&mut self, expr: ExprId) -> ExprId {
        let expr = self.rvalue(expr);
        let ty = self.type_of(expr);
        if self.types().is_scalar(ty) || ty.is_error() {
            return expr;
        }
        self.invalid(
            self.span_of(expr),
            format!("a condition must be a number or a pointer, not {}", self.unit.quoted(ty)),
        )
    }

    /// C17 6.3.2.3
    pub(crate) fn is_null_pointer_constant(&self, expr: ExprId) -> bool {
        let ty = self.type_of(expr);
        let is_void_pointer = self
            .types()
            .pointee(ty)
            .is_some_and(|pointee| self.types().is_void(pointee) && pointee == pointee.unqualified());
        self.unit.as_int(expr) == Some(0) && (self.types().is_integer(ty) || is_void_pointer)
    }

    /// `(to)operand` (C17 6.5.4)
    pub(crate) fn cast(&mut self, operand: ExprId, to: Type, span: Span) -> ExprId {
        let operand = self.rvalue(operand);
        let (from, to) = (self.type_of(operand), to.unqualified());
        let types = self.types();
        if from.is_error() || to.is_error() {
            return self.poisoned(span);
        }
        let allowed = match (types.is_pointer(from), types.is_pointer(to)) {
            _ if types.is_void(to) => true,
            (true, true) => true,
            (true, false) => types.is_integer(to),
            (false, true) => types.is_integer(from),
            (false, false) if types.is_arithmetic(to) => types.is_arithmetic(from) && types.is_complete(to),
            (false, false) => types.compatible_unqualified(from, to),
        };
        if allowed {
            self.lint_cast(operand, to, span);
            return self.conversion(ExprKind::Cast(operand), operand, to, span);
        }
        match self.wrap_in_union(operand, to, false) {
            Some(union) => union,
            None => self.invalid(span, format!("cannot cast {} to {}", self.unit.quoted(from), self.unit.quoted(to))),
        }
    }

    /// A union whose member of `value`'s type holds it: for GNU C's cast to a union, and for transparent unions.
    fn wrap_in_union(&mut self, value: ExprId, union: Type, transparent: bool) -> Option<ExprId> {
        let (types, from, span) = (self.types(), self.type_of(value), self.span_of(value));
        let record = &types.records[types.record_id(union)?];
        let takes = |member: Type| {
            let converts = |pointee: Type| {
                let to_void = |from| types.is_void(from) || types.is_void(pointee);
                self.is_null_pointer_constant(value)
                    || types.pointee(from).is_some_and(|from| to_void(from) || types.compatible_pointees(from, pointee))
            };
            types.compatible_unqualified(member, from) || transparent && types.pointee(member).is_some_and(converts)
        };
        let field = *record.fields.iter().find(|field| takes(field.ty))?;
        if !record.is_union || transparent && !record.transparent {
            return None;
        }
        let value = self.convert(value, field.ty);
        let part = InitializerPart::Value { offset: 0, ty: field.ty, bits: field.bits, value };
        let literal = self.compound_literal(union, Initializer::Parts(vec![part]), span);
        Some(self.rvalue(literal))
    }

    /// Converts as if by assignment (C17 6.5.16.1).
    pub(crate) fn convert_for(&mut self, purpose: Purpose, value: ExprId, to: Type) -> ExprId {
        let value = self.rvalue(value);
        let (from, span) = (self.type_of(value), self.span_of(value));
        let types = self.types();
        if from.is_error() || to.is_error() {
            return self.poisoned(span);
        }
        let describe = |this: &Self| this.describe_conversion(purpose, from, to.unqualified());
        match (types.pointee(from), types.pointee(to)) {
            (None, None) if types.is_arithmetic(from) && types.is_arithmetic(to) => self.lint_narrowing(value, to),
            (_, Some(_)) if self.is_null_pointer_constant(value) => {}
            (Some(from), Some(to)) => {
                if let Some((group, problem)) = self.pointer_mismatch(from, to) {
                    self.diagnostics.warn(group, span, format!("{}: {problem}", describe(self)));
                }
            }
            (Some(_), None) if types.is_bool(to) => {}
            (Some(_), None) if types.is_integer(to) => {
                let message = format!("{} makes an integer from a pointer without a cast", describe(self));
                self.diagnostics.warn(warnings::INT_CONVERSION, span, message);
            }
            (None, Some(_)) if types.is_integer(from) => {
                let message = format!("{} makes a pointer from an integer without a cast", describe(self));
                self.diagnostics.warn(warnings::INT_CONVERSION, span, message);
            }
            _ if !types.is_void(from) && types.compatible_unqualified(from, to) => return value,
            _ => {
                if matches!(purpose, Purpose::Argument(..))
                    && let Some(union) = self.wrap_in_union(value, to, true)
                {
                    return union;
                }
                return self.invalid(span, format!("{}: the types are incompatible", describe(self)));
            }
        }
        // The lengths in a parameter's type are the callee's variables.
        if matches!(purpose, Purpose::Argument(..)) && self.types().is_variably_modified(to) {
            return self.convert(value, Type::VOID_POINTER);
        }
        self.convert(value, to)
    }

    fn pointer_mismatch(&self, from: Type, to: Type) -> Option<(ferry_source::Warning, String)> {
        let types = self.types();
        if !types.is_void(from) && !types.is_void(to) && !types.compatible_pointees(from, to) {
            let unsigned = |ty| types.int_kind(ty).map(IntKind::to_unsigned);
            return Some(if unsigned(from).is_some() && unsigned(from) == unsigned(to) {
                (warnings::POINTER_SIGN, "the pointers' targets differ in signedness".to_owned())
            } else {
                (warnings::INCOMPATIBLE_POINTERS, "the pointer types are incompatible".to_owned())
            });
        }
        let qualifiers = |ty| types.innermost_element(ty).qualifiers();
        let lost = qualifiers(from) - qualifiers(to) - Qualifiers::ATOMIC;
        (!lost.is_empty() && !types.is_function(to))
            .then(|| (warnings::DISCARDED_QUALIFIERS, format!("this discards '{}'", spell_qualifiers(lost).trim_end())))
    }

    fn describe_conversion(&self, purpose: Purpose, from: Type, to: Type) -> String {
        let (from, to) = (self.unit.quoted(from), self.unit.quoted(to));
        match purpose {
            Purpose::Assignment => format!("assigning {from} to {to}"),
            Purpose::Initialization => format!("initializing {to} with {from}"),
            Purpose::Return => format!("returning {from} from a function whose result is {to}"),
            Purpose::Argument(index, callee) => {
                let callee = callee.map_or(String::new(), |name| format!(" of '{}'", self.unit.name(name)));
                format!("passing {from} as argument {}{callee}, which is {to}", index + 1)
            }
        }
    }

    /// Warns of a constant that neither the signed nor the unsigned form of its new type can hold.
    fn lint_narrowing(&self, value: ExprId, to: Type) {
        let Some(constant) = self.unit.as_int(value) else { return };
        if !self.types().is_integer(to) || self.types().is_bool(to) {
            return;
        }
        let format = IntFormat::of(self.types(), to);
        let as_signed = IntFormat { bits: self.types().bits(self.type_of(value)), signed: true }.wrap(constant);
        if !(IntFormat { signed: true, ..format }.holds(as_signed)
            || IntFormat { signed: false, ..format }.holds(constant))
        {
            let to = self.unit.quoted(to.unqualified());
            let message = format!("converting to {to} changes the value {constant} to {}", format.wrap(constant));
            self.warn_of_value(warnings::OVERFLOW, self.span_of(value), message);
        }
    }

    fn lint_cast(&self, operand: ExprId, to: Type, span: Span) {
        let (types, from) = (self.types(), self.type_of(operand));
        let is_narrow = |ty| types.is_integer(ty) && !types.is_bool(ty) && types.bits(ty) < 64;
        let group = match (types.is_pointer(from), types.is_pointer(to)) {
            (true, false) if is_narrow(to) => warnings::POINTER_TO_INT_CAST,
            (false, true) if types.int_kind(from).is_some_and(|kind| matches!(kind, IntKind::Int | IntKind::UInt)) => {
                warnings::INT_TO_POINTER_CAST
            }
            _ => return,
        };
        if self.unit.evaluate_strictly(operand).is_none() {
            let message =
                format!("this casts {} to {}, whose size differs", self.unit.quoted(from), self.unit.quoted(to));
            self.diagnostics.warn(group, span, message);
        }
    }
}
