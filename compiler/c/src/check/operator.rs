//! Operators (C17 6.5.3 to 6.5.17).

use ferry_source::Span;

use super::Purpose;
use crate::constant::IntFormat;
use crate::parse::Parser;
use crate::tree::*;
use crate::types::{Type, TypeKind};
use crate::warnings;

/// The types to which a binary operator converts its operands, and that of its result.
struct Operands {
    left: Type,
    right: Type,
    result: Type,
}

impl Parser<'_> {
    pub(crate) fn unary(&mut self, op: UnaryOp, operand: ExprId, span: Span) -> ExprId {
        let operand = if op == UnaryOp::Not { self.rvalue(operand) } else { self.promote(operand) };
        let (types, ty) = (self.types(), self.type_of(operand));
        let (allowed, rule, result) = match op {
            UnaryOp::Negate => (types.is_arithmetic(ty), "unary '-' needs a number", ty),
            UnaryOp::Complement => (types.is_integer(ty) || types.is_complex(ty), "'~' needs an integer", ty),
            UnaryOp::Not => (types.is_scalar(ty), "'!' needs a number or a pointer", Type::INT),
        };
        if !allowed {
            return self.invalid_operand(operand, span, rule);
        }
        match (op, self.unit.as_int(operand), &self.unit[operand].kind) {
            (UnaryOp::Negate, Some(value), _) => self.int_constant(-value, result, span),
            (UnaryOp::Complement, Some(value), _) => self.int_constant(!value, result, span),
            (UnaryOp::Not, Some(value), _) => self.int_constant((value == 0).into(), result, span),
            (UnaryOp::Negate, _, &ExprKind::Float(value)) if types.is_float(ty) => {
                self.add_expr(ExprKind::Float(value.negated()), result, span)
            }
            _ => self.add_expr(ExprKind::Unary(op, operand), result, span),
        }
    }

    /// `+operand`
    pub(crate) fn unary_plus(&mut self, operand: ExprId, span: Span) -> ExprId {
        let operand = self.promote(operand);
        match self.types().is_arithmetic(self.type_of(operand)) {
            true => operand,
            false => self.invalid_operand(operand, span, "unary '+' needs a number"),
        }
    }

    /// `span` is the operator's.
    pub(crate) fn binary(&mut self, op: BinaryOp, left: ExprId, right: ExprId, span: Span) -> ExprId {
        let (mut left, mut right) = (self.rvalue(left), self.rvalue(right));
        let whole = self.span_of(left).to(self.span_of(right));
        if op == BinaryOp::Add && self.types().is_pointer(self.type_of(right)) {
            (left, right) = (right, left);
        }
        let Some(operands) = self.operands(op, left, right, span) else { return self.poisoned(span) };
        let (left, right) = (self.convert(left, operands.left), self.convert(right, operands.right));
        if let (Some(a), Some(b)) = (self.unit.as_int(left), self.unit.as_int(right))
            && (self.types().is_integer(operands.left) || op.is_comparison())
            && let Some(value) = IntFormat::of(self.types(), operands.left).apply(op, a, b)
        {
            self.lint_overflow(op, a, b, operands.left, span);
            return self.int_constant(value, operands.result, whole);
        }
        self.add_expr(ExprKind::Binary(op, left, right), operands.result, whole)
    }

    fn operands(&self, op: BinaryOp, left: ExprId, right: ExprId, span: Span) -> Option<Operands> {
        let (types, a, b) = (self.types(), self.promoted_type(left), self.promoted_type(right));
        if a.is_error() || b.is_error() {
            return None;
        }
        let operands = if types.is_arithmetic(a) && types.is_arithmetic(b) {
            self.lint_right_operand(op, a, right, span);
            self.lint_signs(op, [left, right], types.common(a, b), span);
            self.arithmetic_operands(op, a, b)
        } else if op.is_comparison() {
            self.compared_pointers(left, right, span)
        } else {
            match (op, types.pointee(a), types.pointee(b)) {
                (BinaryOp::Add | BinaryOp::Sub, Some(pointee), None) if types.is_integer(b) => {
                    return self.can_step_over(pointee, span).then_some(Operands {
                        left: a,
                        right: Type::LONG,
                        result: a,
                    });
                }
                (BinaryOp::Sub, Some(x), Some(y)) if types.compatible_pointees(x, y) => {
                    return self.can_step_over(x, span).then_some(Operands { left: a, right: b, result: Type::LONG });
                }
                _ => None,
            }
        };
        if operands.is_none() {
            let (left, right) = (self.quoted_type_of(left), self.quoted_type_of(right));
            let message = match [a, b].iter().any(|&ty| matches!(types.kind(ty), TypeKind::Vector(..))) {
                true => "operations on vector types are not supported".to_owned(),
                false => format!("invalid operands to '{}': {left} and {right}", op.spelling()),
            };
            self.diagnostics.error(span, message);
        }
        operands
    }

    fn arithmetic_operands(&self, op: BinaryOp, a: Type, b: Type) -> Option<Operands> {
        use BinaryOp::*;
        let types = self.types();
        let common = types.common(a, b);
        let alike = |result| Operands { left: common, right: common, result };
        match op {
            Add | Sub | Mul | Div => Some(match types.kind(common) {
                TypeKind::Complex(kind) => {
                    let keep_domain = |ty| if types.is_complex(ty) { common } else { Type::float(kind) };
                    Operands { left: keep_domain(a), right: keep_domain(b), result: common }
                }
                _ => alike(common),
            }),
            Rem | And | Or | Xor => types.is_integer(common).then(|| alike(common)),
            Shl | Shr => types.is_integer(common).then_some(Operands { left: a, right: b, result: a }),
            Eq | Ne => Some(alike(Type::INT)),
            Lt | Le | Gt | Ge => (!types.is_complex(common)).then(|| alike(Type::INT)),
        }
    }

    fn compared_pointers(&self, left: ExprId, right: ExprId, span: Span) -> Option<Operands> {
        let (types, a, b) = (self.types(), self.type_of(left), self.type_of(right));
        let describe = || format!("comparing {} with {}", self.unit.quoted(a), self.unit.quoted(b));
        let (pointer, other) = if types.is_pointer(a) { (a, right) } else { (b, left) };
        match (types.pointee(pointer)?, types.pointee(self.type_of(other))) {
            _ if self.is_null_pointer_constant(other) => {}
            (x, Some(y)) if types.is_void(x) || types.is_void(y) || types.compatible_pointees(x, y) => {}
            (_, Some(_)) => {
                let message = format!("{}: the pointer types differ", describe());
                self.diagnostics.warn(warnings::COMPARE_DISTINCT_POINTER_TYPES, span, message);
            }
            (_, None) if types.is_integer(self.type_of(other)) => {
                self.diagnostics.warn(
                    warnings::INT_CONVERSION,
                    span,
                    format!("{}: a pointer with an integer", describe()),
                );
            }
            (_, None) => return None,
        }
        self.lint_string_comparison(left, right, span);
        Some(Operands { left: pointer, right: pointer, result: Type::INT })
    }

    /// `&&` and `||`
    pub(crate) fn logical(&mut self, op: LogicalOp, left: ExprId, right: ExprId) -> ExprId {
        let (left, right) = (self.condition(left), self.condition(right));
        let span = self.span_of(left).to(self.span_of(right));
        let truth = |expr| self.unit.as_int(expr).map(|value| value != 0);
        match (truth(left), truth(right)) {
            _ if self.type_of(left).is_error() || self.type_of(right).is_error() => self.poisoned(span),
            (Some(first), _) if first == (op == LogicalOp::Or) => self.int_constant(first.into(), Type::INT, span),
            (Some(_), Some(second)) => self.int_constant(second.into(), Type::INT, span),
            _ => self.add_expr(ExprKind::Logical(op, left, right), Type::INT, span),
        }
    }

    /// `condition ? then : otherwise`
    pub(crate) fn conditional(&mut self, condition: ExprId, then: ExprId, otherwise: ExprId, span: Span) -> ExprId {
        let (condition, then, otherwise) = (self.condition(condition), self.rvalue(then), self.rvalue(otherwise));
        if [condition, then, otherwise].iter().any(|&operand| self.type_of(operand).is_error()) {
            return self.poisoned(span);
        }
        let Some(ty) = self.conditional_type(then, otherwise, span) else {
            let (a, b) = (self.quoted_type_of(then), self.quoted_type_of(otherwise));
            return self.invalid(span, format!("the branches of '?:' have the incompatible types {a} and {b}"));
        };
        let (then, otherwise) = (self.convert(then, ty), self.convert(otherwise, ty));
        let span = self.span_of(condition).to(self.span_of(otherwise));
        let chosen = self.unit.as_int(condition).map(|value| if value != 0 { then } else { otherwise });
        match chosen.and_then(|chosen| self.unit.as_int(chosen)) {
            Some(value) if self.types().is_integer(ty) => self.int_constant(value, ty, span),
            _ => self.add_expr(ExprKind::Conditional { condition, then, otherwise }, ty, span),
        }
    }

    /// C17 6.5.15
    fn conditional_type(&mut self, then: ExprId, otherwise: ExprId, span: Span) -> Option<Type> {
        let (types, a, b) = (self.types(), self.promoted_type(then), self.promoted_type(otherwise));
        let mismatch = |group| {
            let (a, b) = (self.unit.quoted(a), self.unit.quoted(b));
            self.diagnostics.warn(group, span, format!("the branches of '?:' have the different types {a} and {b}"));
        };
        match (types.pointee(a), types.pointee(b)) {
            _ if types.is_void(a) || types.is_void(b) => Some(Type::VOID),
            (None, None) if types.is_arithmetic(a) && types.is_arithmetic(b) => Some(types.common(a, b)),
            (None, None) => types.compatible_unqualified(a, b).then_some(a),
            (Some(_), _) if self.is_null_pointer_constant(otherwise) => Some(a),
            (_, Some(_)) if self.is_null_pointer_constant(then) => Some(b),
            (Some(x), Some(y)) => {
                let qualifiers = types.innermost_element(x).qualifiers() | types.innermost_element(y).qualifiers();
                let pointee = if types.compatible_pointees(x, y) {
                    self.unit.types.composite(x, y)
                } else {
                    if !types.is_void(x) && !types.is_void(y) {
                        mismatch(warnings::INCOMPATIBLE_POINTERS);
                    }
                    Type::VOID
                };
                let pointee = self.unit.types.qualified(pointee, qualifiers);
                Some(self.unit.types.pointer_to(pointee))
            }
            _ if types.is_integer(a) || types.is_integer(b) => {
                mismatch(warnings::INT_CONVERSION);
                Some(if types.is_pointer(a) { a } else { b })
            }
            _ => None,
        }
    }

    /// `condition ?: otherwise`, which evaluates `condition` once.
    pub(crate) fn conditional_without_middle(&mut self, condition: ExprId, otherwise: ExprId, span: Span) -> ExprId {
        let condition = self.condition(condition);
        if self.unit.evaluate(condition).is_some() {
            return self.conditional(condition, condition, otherwise, span);
        }
        let (saved, declaration) = self.hidden_variable(condition);
        let (test, then) = (self.variable_reference(saved, span), self.variable_reference(saved, span));
        let value = self.conditional(test, then, otherwise, span);
        self.after_statements(vec![declaration], value)
    }

    pub(crate) fn comma(&mut self, left: ExprId, right: ExprId) -> ExprId {
        let (left, right) = (self.rvalue(left), self.rvalue(right));
        self.add_expr(ExprKind::Comma(left, right), self.type_of(right), self.span_of(left).to(self.span_of(right)))
    }

    /// `target = value`
    pub(crate) fn assign(&mut self, target: ExprId, value: ExprId) -> ExprId {
        let span = self.span_of(target).to(self.span_of(value));
        if !self.require_modifiable(target) {
            return self.poisoned(span);
        }
        if let ExprKind::Var(variable) = self.unit[target].kind {
            self.unit[variable].assigned = true;
        }
        let ty = self.type_of(target).unqualified();
        let value = self.convert_for(Purpose::Assignment, value, ty);
        self.add_expr(ExprKind::Assign { target, value }, ty, span)
    }

    /// `target op= value`; `span` is the operator's.
    pub(crate) fn compound_assign(&mut self, op: BinaryOp, target: ExprId, value: ExprId, span: Span) -> ExprId {
        let value = self.rvalue(value);
        let operands = self.require_modifiable(target).then(|| self.operands(op, target, value, span));
        let Some(operands) = operands.flatten() else { return self.poisoned(span) };
        let ty = self.type_of(target).unqualified();
        if self.types().is_pointer(operands.right) {
            return self.invalid_operand(value, span, "a pointer can only be moved by an integer");
        }
        let value = self.convert(value, operands.right);
        let kind = ExprKind::CompoundAssign { op, target, value, computed_in: operands.left };
        self.add_expr(kind, ty, self.span_of(target).to(self.span_of(value)))
    }

    /// `++` or `--`
    pub(crate) fn step(&mut self, op: BinaryOp, target: ExprId, postfix: bool, span: Span) -> ExprId {
        let ty = self.type_of(target).unqualified();
        if !self.require_modifiable(target) || self.types().pointee(ty).is_some_and(|to| !self.can_step_over(to, span))
        {
            return self.poisoned(span);
        }
        if !self.types().is_scalar(ty) {
            return self.invalid_operand(target, span, "'++' and '--' need a number or a pointer");
        }
        self.add_expr(ExprKind::Step { op, target, postfix }, ty, span)
    }
}
