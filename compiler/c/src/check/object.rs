//! Expressions that designate objects, and those that ask about them.

use ferry_preprocessor::Symbol;
use ferry_source::{Diagnostic, Span, did_you_mean};

use crate::parse::Parser;
use crate::tree::*;
use crate::types::{RecordId, Type, TypeKind};
use crate::warnings;

impl Parser<'_> {
    pub(crate) fn variable_reference(&mut self, variable: VarId, span: Span) -> ExprId {
        self.unit[variable].uses += 1;
        self.add_expr(ExprKind::Var(variable), self.unit[variable].ty, span)
    }

    pub(crate) fn function_reference(&mut self, function: FunctionId, span: Span) -> ExprId {
        self.unit[function].used = true;
        self.add_expr(ExprKind::Function(function), self.unit[function].ty, span)
    }

    /// C17 6.5.2.5
    pub(crate) fn compound_literal(&mut self, ty: Type, init: Initializer, span: Span) -> ExprId {
        let owner = self.current_function();
        let storage =
            if !self.is_file_scope() && !self.in_static_initializer { Storage::Automatic } else { Storage::Static };
        let variable = self.unit.vars.push(Var { init: Some(init), owner, ..Var::new(None, ty, span, storage) });
        self.add_expr(ExprKind::CompoundLiteral(variable), ty, span)
    }

    /// `*pointer`
    pub(crate) fn dereference(&mut self, pointer: ExprId, span: Span) -> ExprId {
        let pointer = self.rvalue(pointer);
        match self.types().kind(self.type_of(pointer)) {
            TypeKind::Pointer(pointee) => self.add_expr(ExprKind::Deref(pointer), pointee, span),
            TypeKind::Error => pointer,
            _ => self.invalid(span, format!("unary '*' needs a pointer, not {}", self.quoted_type_of(pointer))),
        }
    }

    /// `&object`
    pub(crate) fn address_of(&mut self, object: ExprId, span: Span) -> ExprId {
        if self.type_of(object).is_error() {
            return object;
        }
        if !self.unit.is_lvalue(object) {
            return self.invalid(span, "cannot take the address of a value that is not an lvalue");
        }
        if self.unit.bit_field(object).is_some() {
            return self.invalid(span, "cannot take the address of a bit-field");
        }
        if let Some(variable) = self.note_address_taken(object)
            && self.unit[variable].attributes.has(Flags::REGISTER)
        {
            return self.invalid(
                span,
                format!("cannot take the address of register variable '{}'", self.unit.var_name(variable)),
            );
        }
        let pointer = self.unit.types.pointer_to(self.type_of(object));
        self.add_expr(ExprKind::AddressOf(object), pointer, span)
    }

    pub(crate) fn note_address_taken(&mut self, object: ExprId) -> Option<VarId> {
        let (ExprKind::Var(variable) | ExprKind::CompoundLiteral(variable)) =
            self.unit[self.unit.containing_object(object)].kind
        else {
            return None;
        };
        self.unit[variable].address_taken = true;
        Some(variable)
    }

    /// `base[index]`
    pub(crate) fn subscript(&mut self, base: ExprId, index: ExprId, span: Span) -> ExprId {
        let (mut base, mut index) = (self.rvalue(base), self.rvalue(index));
        if self.type_of(base).is_error() || self.type_of(index).is_error() {
            return self.poisoned(span);
        }
        if self.types().is_pointer(self.type_of(index)) && self.types().is_integer(self.type_of(base)) {
            (base, index) = (index, base);
        }
        let Some(element) = self.types().pointee(self.type_of(base)) else {
            return self.invalid_operand(base, span, "only an array or a pointer can be subscripted");
        };
        if !self.types().is_integer(self.type_of(index)) {
            return self.invalid_operand(index, self.span_of(index), "a subscript must be an integer");
        }
        if !self.can_step_over(element, span) {
            return self.poisoned(span);
        }
        self.lint_subscript(base, index);
        let index = self.convert(index, Type::LONG);
        self.add_expr(ExprKind::Index { base, index }, element, span)
    }

    /// Reports "`rule`, not TYPE".
    pub(super) fn invalid_operand(&mut self, operand: ExprId, span: Span, rule: &str) -> ExprId {
        match self.types().kind(self.type_of(operand)) {
            TypeKind::Error => operand,
            TypeKind::Vector(..) => self.invalid(span, "operations on vector types are not supported"),
            _ => self.invalid(span, format!("{rule}, not {}", self.quoted_type_of(operand))),
        }
    }

    /// Whether pointer arithmetic is possible on this type; if not, reports it.
    pub(super) fn can_step_over(&self, pointee: Type, span: Span) -> bool {
        let types = self.types();
        let possible = types.size(pointee).is_some() || types.is_complete(pointee);
        if !possible {
            let message = format!("arithmetic on a pointer to the incomplete type {}", self.unit.quoted(pointee));
            self.diagnostics.error(span, message);
        }
        possible
    }

    /// `base->name`
    pub(crate) fn member_through_pointer(&mut self, base: ExprId, name: Symbol, span: Span) -> ExprId {
        let base = self.rvalue(base);
        let ty = self.type_of(base);
        if self.types().record_id(ty).is_some() {
            return self.invalid(span, format!("{} is not a pointer; did you mean to use '.'?", self.unit.quoted(ty)));
        }
        if !self.types().is_pointer(ty) {
            return self.invalid_operand(base, span, "'->' needs a pointer to a structure or union");
        }
        let object = self.dereference(base, span);
        self.member(object, name, span)
    }

    /// `base.name`
    pub(crate) fn member(&mut self, mut base: ExprId, name: Symbol, span: Span) -> ExprId {
        loop {
            let ty = self.type_of(base);
            let Some(record) = self.types().record_id(ty) else {
                if self.types().pointee(ty).is_some_and(|pointee| self.types().record_id(pointee).is_some()) {
                    return self
                        .invalid(span, format!("{} is a pointer; did you mean to use '->'?", self.unit.quoted(ty)));
                }
                return self.invalid_operand(base, span, "only a structure or union has members");
            };
            let Some(field) = self.find_member(ty, record, name, span) else { return self.poisoned(span) };
            base = self.member_at(base, record, field, span);
            if self.types().field(record, field).name.is_some() {
                return base;
            }
        }
    }

    /// The member of `base` that is this field of its record.
    pub(crate) fn member_at(&mut self, base: ExprId, record: RecordId, field: u32, span: Span) -> ExprId {
        let declared = self.types().field(record, field).ty;
        let inherited = self.type_of(base).qualifiers() - crate::types::Qualifiers::ATOMIC;
        let ty = match self.unit.is_lvalue(base) || self.types().is_array(declared) {
            true => self.unit.types.qualified(declared, inherited),
            false => declared.unqualified(),
        };
        self.add_expr(ExprKind::Member { base, record, field }, ty, span)
    }

    /// Like `Types::find_field`, but reports a member that is not there.
    pub(crate) fn find_member(&self, ty: Type, record: RecordId, name: Symbol, span: Span) -> Option<u32> {
        let field = self.types().find_field(record, name);
        if field.is_none() {
            let (ty, name, record) =
                (self.unit.quoted(ty.unqualified()), self.unit.name(name), &self.types().records[record]);
            let mut members = Vec::new();
            record.fields.iter().for_each(|field| self.types().collect_names(field, &mut members));
            let nearest = did_you_mean(name, members.iter().map(|&(member, _)| self.unit.name(member)));
            self.diagnostics.report(match record.complete {
                true => Diagnostic::error(span, format!("{ty} has no member named '{name}'")).suggest(nearest),
                false => Diagnostic::error(span, format!("{ty} is incomplete here, so it has no members"))
                    .note(record.span, "it is declared here"),
            });
        }
        field
    }

    /// `__real__ operand` or `__imag__ operand`
    pub(crate) fn complex_part(&mut self, operand: ExprId, imaginary: bool, span: Span) -> ExprId {
        let ty = self.type_of(operand);
        match self.types().kind(ty) {
            TypeKind::Complex(kind) => {
                let part = self.unit.types.qualified(Type::float(kind), ty.qualifiers());
                self.add_expr(ExprKind::ComplexPart { base: operand, imaginary }, part, span)
            }
            _ if !self.types().is_arithmetic(ty) => {
                self.invalid_operand(operand, span, "only a number has a real and an imaginary part")
            }
            _ if !imaginary => operand,
            _ => {
                let zero = self.int_constant(0, Type::INT, span);
                let zero = self.convert(zero, ty);
                self.comma(operand, zero)
            }
        }
    }

    /// `sizeof(ty)`
    pub(crate) fn size_of_type(&mut self, ty: Type, span: Span) -> ExprId {
        match self.types().size(ty) {
            _ if ty.is_error() => self.poisoned(span),
            Some(size) => self.int_constant(size.into(), Type::ULONG, span),
            None if self.types().is_vla(ty) => self.add_expr(ExprKind::SizeOf(ty), Type::ULONG, span),
            None => self.invalid(span, format!("the incomplete type {} has no size", self.unit.quoted(ty))),
        }
    }

    /// `sizeof operand`, which evaluates an operand that is a variable-length array (C17 6.5.3.4).
    pub(crate) fn size_of_expression(&mut self, operand: ExprId, span: Span) -> ExprId {
        match self.unit[operand].kind {
            ExprKind::Member { .. } if self.unit.bit_field(operand).is_some() => {
                return self.invalid(span, "a bit-field has no size in bytes");
            }
            ExprKind::Var(variable) if self.unit[variable].attributes.has(Flags::ARRAY_PARAMETER) => {
                let message = format!(
                    "'{}' is an array parameter, so this is the size of a pointer",
                    self.unit.var_name(variable)
                );
                self.diagnostics.warn(warnings::SIZEOF_ARRAY_ARGUMENT, span, message);
            }
            _ => {}
        }
        let size = self.size_of_type(self.type_of(operand), span);
        self.last_size_of = self.unit.as_variable(operand).map(|variable| (size, variable));
        let evaluates = self.types().is_vla(self.type_of(operand)) && self.unit.has_side_effects(operand);
        if evaluates { self.comma(operand, size) } else { size }
    }

    /// `__alignof__ operand`, which knows what a variable's or member's declaration asked for.
    pub(crate) fn align_of_expression(&self, operand: ExprId) -> u32 {
        match self.unit[operand].kind {
            ExprKind::Var(variable) => self.unit.var_align(variable),
            ExprKind::Member { record, field, .. } => self.types().field(record, field).align,
            _ => self.types().align(self.type_of(operand)),
        }
    }

    /// Whether `target` is a modifiable lvalue (C17 6.3.2.1); if not, reports it.
    pub(crate) fn require_modifiable(&self, target: ExprId) -> bool {
        let (types, ty) = (self.types(), self.type_of(target));
        let message = if ty.is_error() {
            return false;
        } else if !self.unit.is_lvalue(target) || types.is_function(ty) {
            "this expression cannot be assigned to".to_owned()
        } else if types.is_array(ty) {
            format!("an array, of type {}, cannot be assigned to", self.unit.quoted(ty))
        } else if !types.is_complete(ty) {
            format!("cannot assign to the incomplete type {}", self.unit.quoted(ty))
        } else if !types.contains_const(ty) {
            return true;
        } else if !ty.is_const() {
            format!("cannot assign to {}, which has a read-only member", self.unit.quoted(ty))
        } else if let ExprKind::Var(variable) = self.unit[target].kind {
            format!("cannot assign to the read-only variable '{}'", self.unit.var_name(variable))
        } else {
            format!("cannot assign to a read-only location of type {}", self.unit.quoted(ty))
        };
        self.diagnostics.error(self.span_of(target), message);
        false
    }
}
