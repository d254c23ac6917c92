//! Warnings about code that is valid but probably not what was meant.

use cranelift_entity::EntityRef;
use ferry_preprocessor::Token;
use ferry_source::{Span, Warning};

use crate::constant::IntFormat;
use crate::parse::Parser;
use crate::tree::*;
use crate::types::{Length, Type, TypeKind};
use crate::warnings;

impl Parser<'_> {
    fn is_from_macro(&self, span: Span) -> bool {
        self.diagnostics.sources.is_from_macro(span)
    }

    pub(super) fn warn_of_value(&self, group: Warning, span: Span, message: String) {
        if !self.in_dead_operand {
            self.diagnostics.warn(group, span, message);
        }
    }

    pub(super) fn lint_right_operand(&self, op: BinaryOp, left: Type, right: ExprId, span: Span) {
        let Some(value) = self.unit.as_int(right).filter(|_| self.types().is_integer(left)) else { return };
        let bits = self.types().bits(left);
        let (group, message) = match op {
            BinaryOp::Div | BinaryOp::Rem if value == 0 => (warnings::DIV_BY_ZERO, "division by zero".to_owned()),
            BinaryOp::Shl | BinaryOp::Shr if !(0..bits.into()).contains(&value) => {
                (warnings::SHIFT_COUNT, format!("a value of {bits} bits cannot be shifted by {value}"))
            }
            _ => return,
        };
        // A macro may do this in a statement that is not reached.
        if !self.is_from_macro(span) {
            self.warn_of_value(group, span, message);
        }
    }

    pub(super) fn lint_overflow(&self, op: BinaryOp, a: i128, b: i128, ty: Type, span: Span) {
        let format = IntFormat::of(self.types(), ty);
        let exact = IntFormat { bits: 128, signed: true }.apply(op, a, b).unwrap_or(0);
        if matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul)
            && format.signed
            && !format.holds(exact)
            && !self.is_from_macro(span)
        {
            self.warn_of_value(
                warnings::OVERFLOW,
                span,
                format!("the result, {exact}, overflows {}", self.unit.quoted(ty)),
            );
        }
    }

    /// Only a signed object's value is suspected: other expressions may be known not to be negative.
    pub(super) fn lint_signs(&self, op: BinaryOp, operands: [ExprId; 2], common: Type, span: Span) {
        let types = self.types();
        if !op.is_comparison() || !types.is_integer(common) || types.is_signed(common) {
            return;
        }
        let may_be_negative = |&operand: &ExprId| match self.unit[operand].kind {
            ExprKind::Load(object) => {
                matches!(types.kind(self.type_of(object)), TypeKind::Int(_))
                    && types.is_signed(self.type_of(object))
                    && !self.type_of(object).is_const()
            }
            _ => false,
        };
        if operands.iter().any(may_be_negative)
            && (!matches!(op, BinaryOp::Eq | BinaryOp::Ne)
                || operands.iter().all(|&operand| self.unit.evaluate(operand).is_none()))
        {
            let [left, right] = operands.map(|operand| self.quoted_type_of(operand));
            self.warn_of_value(
                warnings::SIGN_COMPARE,
                span,
                format!("comparing {left} with {right} makes a negative value large"),
            );
        }
    }

    /// Finds `memset(p, 0, sizeof p)`.
    pub(super) fn lint_size_argument(&self, function: &str, arguments: &[ExprId]) {
        if let (&[first, _, size], Some((measurement, measured))) = (arguments, self.last_size_of)
            && size == measurement
            && matches!(function, "memset" | "memcpy" | "memmove" | "memcmp" | "strncpy")
            && self.unit.as_variable(first) == Some(measured)
            && self.types().pointee(self.unit[measured].ty).is_some_and(|pointee| !self.types().is_pointer(pointee))
        {
            let message =
                format!("this is the size of the pointer '{}', not of what it points to", self.unit.var_name(measured));
            self.diagnostics.warn(warnings::SIZEOF_POINTER_MEMACCESS, self.span_of(size), message);
        }
    }

    /// Finds `a & b == c` and `a < b < c`. `inner` has the operands' own operators, unless they are in parentheses.
    pub(crate) fn lint_precedence(&self, op: BinaryOp, inner: [Option<BinaryOp>; 2], span: Span) {
        let is_relation = |op| matches!(op, BinaryOp::Lt | BinaryOp::Le | BinaryOp::Gt | BinaryOp::Ge);
        let comparison = inner.into_iter().flatten().find(|inner| inner.is_comparison());
        let message = match (comparison, op) {
            (Some(inner), BinaryOp::And | BinaryOp::Or | BinaryOp::Xor) => {
                format!("'{}' binds more tightly than '{}'; add parentheses", inner.spelling(), op.spelling())
            }
            (Some(inner), _) if is_relation(inner) && is_relation(op) => {
                "comparisons do not chain: this compares a 0 or 1".to_owned()
            }
            _ => return,
        };
        self.diagnostics.warn(warnings::PARENTHESES, span, message);
    }

    pub(crate) fn lint_condition(&self, condition: ExprId) {
        if matches!(self.unit[condition].kind, ExprKind::Assign { .. }) && self.parenthesized != Some(condition) {
            let message = "this condition is an assignment; use '==' to compare, or add parentheses";
            self.diagnostics.warn(warnings::PARENTHESES, self.span_of(condition), message);
        }
    }

    pub(super) fn lint_string_comparison(&self, left: ExprId, right: ExprId, span: Span) {
        let is_string = |operand| matches!(self.unit[self.unit.as_written(operand)].kind, ExprKind::String(_));
        let is_null = |operand| self.is_null_pointer_constant(operand);
        if (is_string(left) || is_string(right)) && !is_null(left) && !is_null(right) && !self.is_from_macro(span) {
            self.diagnostics.warn(
                warnings::ADDRESS,
                span,
                "this compares a string literal's address; did you mean 'strcmp'?",
            );
        }
    }

    /// One past the end is left alone, as its address may be taken.
    pub(super) fn lint_subscript(&self, base: ExprId, index: ExprId) {
        if let Some(index_value) = self.unit.as_int(index)
            && let Some(array) = self.unit.as_variable(base)
            && let TypeKind::Array(_, Length::Fixed(length)) = self.types().kind(self.unit[array].ty)
            && !(0..=length.into()).contains(&index_value)
            && !self.is_from_macro(self.span_of(base))
        {
            let message =
                format!("index {index_value} is outside '{}', whose length is {length}", self.unit.var_name(array));
            self.warn_of_value(warnings::ARRAY_BOUNDS, self.span_of(index), message);
        }
    }

    /// For an expression statement.
    pub(crate) fn lint_discarded(&mut self, expr: ExprId, first_token: Span) {
        let Expr { ref kind, ty, span } = self.unit[expr];
        match *kind {
            ExprKind::Call { callee, .. } => {
                let function = self.unit.as_function(callee).map(|function| &self.unit[function]);
                if let Some(function) = function.filter(|function| function.attributes.has(Flags::WARN_UNUSED_RESULT)) {
                    let message = format!("the result of '{}' should not be ignored", self.unit.name(function.name));
                    self.diagnostics.warn(warnings::UNUSED_RESULT, span, message);
                }
            }
            ExprKind::Assign { target, .. } => {
                if let ExprKind::Var(variable) = self.unit[target].kind {
                    self.unit[variable].assignments += 1;
                }
            }
            ExprKind::CompoundAssign { .. } | ExprKind::Step { .. } => {}
            _ if self.types().is_void(ty) || ty.is_error() || ty.is_volatile() || self.is_from_macro(first_token) => {}
            _ if self.unit.has_side_effects(expr) => {}
            _ => self.diagnostics.warn(warnings::UNUSED_VALUE, span, "this statement has no effect"),
        }
    }

    pub(crate) fn lint_returned_address(&self, mut value: ExprId) {
        if !self.types().is_pointer(self.type_of(value)) {
            return;
        }
        while let ExprKind::Convert(inner) | ExprKind::Cast(inner) = self.unit[value].kind {
            value = inner;
        }
        if let ExprKind::AddressOf(object) | ExprKind::Decay(object) = self.unit[value].kind
            && let ExprKind::Var(variable) = self.unit[self.unit.containing_object(object)].kind
            && self.unit[variable].is_local()
        {
            let message = format!("this returns the address of the local variable '{}'", self.unit.var_name(variable));
            self.diagnostics.warn(warnings::RETURN_LOCAL_ADDR, self.span_of(value), message);
        }
    }

    pub(crate) fn lint_deprecated(&self, entity: Entity, name: Token) {
        let is_deprecated = |entity| self.unit.attributes(entity).has(Flags::DEPRECATED);
        if is_deprecated(entity) && !self.current_function().map(Entity::Function).is_some_and(is_deprecated) {
            self.diagnostics.warn(
                warnings::DEPRECATED,
                name.span,
                format!("'{}' is deprecated", self.unit.name(name.symbol)),
            );
        }
    }

    pub(crate) fn lint_switch(&self, switch: &Switch, written: Type, span: Span) {
        let (TypeKind::Enum(id), None) = (self.types().kind(written), switch.default) else { return };
        let is_handled = |value: i128| {
            switch
                .cases
                .get(switch.cases.partition_point(|case| case.high < value))
                .is_some_and(|case| case.low <= value)
        };
        if let Some(&(name, _)) = self.types().enums[id].constants.iter().find(|constant| !is_handled(constant.1)) {
            self.diagnostics.warn(
                warnings::SWITCH,
                span,
                format!("this 'switch' has no case for '{}'", self.unit.name(name)),
            );
        }
    }

    /// For a whole definition, whose variables are those from `first_variable` on.
    pub(crate) fn lint_function(&self, id: FunctionId, first_variable: usize) {
        let function = &self.unit[id];
        let Some(definition) = function.definition.as_ref().filter(|_| !self.diagnostics.has_errors()) else { return };
        let (name, result) = (self.unit.name(function.name), self.result_type(id));
        if !self.types().is_void(result)
            && name != "main"
            && self.diagnostics.is_enabled(warnings::RETURN_TYPE, function.span)
            && self.unit.can_complete(definition.body)
        {
            let message = format!("control can reach the end of '{name}' without returning a value");
            self.diagnostics.warn(warnings::RETURN_TYPE, definition.closing_brace, message);
        }
        let locals = (first_variable..self.unit.vars.len())
            .map(VarId::new)
            .filter(|&variable| self.unit[variable].storage != Storage::Parameter);
        for variable in definition.parameters.iter().copied().chain(locals) {
            self.lint_unused_local(variable);
        }
        if self.diagnostics.is_enabled(warnings::UNINITIALIZED, function.span) {
            self.lint_never_set(definition.body);
        }
    }

    fn lint_unused_local(&self, id: VarId) {
        let variable = &self.unit[id];
        if variable.name.is_none()
            || variable.linkage != Linkage::None
            || variable.attributes.has(Flags::UNUSED | Flags::USED)
        {
            return;
        }
        let (group, problem) = match (variable.uses, variable.storage) {
            (0, Storage::Parameter) => (warnings::UNUSED_PARAMETER, "is an unused parameter"),
            (0, _) => (warnings::UNUSED_VARIABLE, "is an unused variable"),
            (uses, Storage::Automatic) if uses == variable.assignments && !variable.ty.is_volatile() => {
                (warnings::UNUSED_BUT_SET, "is set but never used")
            }
            _ => return,
        };
        self.diagnostics.warn(group, variable.span, format!("'{}' {problem}", self.unit.var_name(id)));
    }

    /// Finds reads of scalars that nothing in the function ever sets. Directives may set them in ways of their own.
    fn lint_never_set(&self, body: StmtId) {
        let mut reads: Vec<(VarId, Span)> = Vec::new();
        let mut has_directive = false;
        self.unit.walk(Node::Stmt(body), |node| match node {
            Node::Stmt(stmt) => {
                has_directive |= matches!(self.unit[stmt].kind, StmtKind::Directive(_));
                !has_directive
            }
            Node::Expr(expr) => match self.unit[expr].kind {
                ExprKind::Cast(inner) if self.types().is_void(self.type_of(expr)) => {
                    self.unit.as_variable(inner).is_none()
                }
                ExprKind::Var(id) => {
                    let variable = &self.unit[id];
                    let is_unset = variable.init.is_none() && !variable.assigned && !variable.address_taken;
                    let is_plain = self.types().is_scalar(variable.ty)
                        && !self.types().is_complex(variable.ty)
                        && !variable.ty.is_volatile();
                    if is_unset
                        && is_plain
                        && variable.storage == Storage::Automatic
                        && variable.attributes.rare().asm_label.is_none()
                    {
                        reads.push((id, self.span_of(expr)));
                    }
                    false
                }
                _ => true,
            },
        });
        reads.sort_by_key(|read| read.0);
        reads.dedup_by_key(|read| read.0);
        for (variable, span) in reads.into_iter().filter(|_| !has_directive) {
            self.diagnostics.warn(
                warnings::UNINITIALIZED,
                span,
                format!("'{}' is used but never given a value", self.unit.var_name(variable)),
            );
        }
    }

    pub(crate) fn lint_unused_global(&self, id: VarId) {
        let variable = &self.unit[id];
        let is_exempt = variable.attributes.has(Flags::UNUSED | Flags::USED)
            || self.types().contains_const(variable.ty)
            || variable.ty.is_volatile();
        if variable.linkage == Linkage::Internal && variable.uses == 0 && !is_exempt {
            self.diagnostics.warn(
                warnings::UNUSED_VARIABLE,
                variable.span,
                format!("'{}' is an unused variable", self.unit.var_name(id)),
            );
        }
    }

    pub(crate) fn lint_unused_function(&self, id: FunctionId) {
        let function = &self.unit[id];
        let rare = function.attributes.rare();
        let is_exempt = function.inline
            || function.attributes.has(Flags::UNUSED | Flags::USED)
            || rare.constructor.or(rare.destructor).is_some();
        if function.linkage == Linkage::Internal && !function.used && !is_exempt && rare.alias.is_none() {
            let message = format!("'{}' is an unused function", self.unit.name(function.name));
            self.diagnostics.warn(warnings::UNUSED_FUNCTION, function.span, message);
        }
    }
}
