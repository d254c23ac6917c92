//! Declarators (C17 6.7.6).
//!
//! A declarator is read into its derivations, from the name outwards: `*p[3]` is "array of 3", then "pointer to".
//! The type is built by applying them to the specifiers' type in reverse.

use ferry_preprocessor::{Punct, Standard, Symbol, Token};
use ferry_source::Span;
use smallvec::SmallVec;

use super::keyword::StorageClass;
use super::specifier::Specifiers;
use super::{Binding, Keyword, Parse, Parser};
use crate::tree::*;
use crate::types::{Length, Qualifiers, Signature, Type, TypeKind};

/// In bytes.
const LARGEST_FOLDED_ARRAY: u64 = 1 << 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Naming {
    Named,
    /// Named; an array's length must be constant.
    Member,
    Abstract,
    /// Either named or abstract.
    Parameter,
}

pub(super) struct Declarator {
    pub name: Option<Symbol>,
    /// Of the name, or of where it would be.
    pub span: Span,
    pub ty: Type,
    /// With those of the specifiers.
    pub attributes: Attributes,
    /// Those of the function that it declares.
    pub parameters: Option<Parameters>,
    /// The qualifiers within the brackets of the array that it declares.
    array_qualifiers: Qualifiers,
}

#[derive(Default)]
pub(super) struct Parameters {
    pub variables: Vec<VarId>,
    /// The names in a K&R definition's list.
    pub identifiers: Vec<Token>,
    /// What evaluates the lengths of their variable-length arrays.
    pub lengths: Vec<StmtId>,
    /// The tags and enumeration constants that the list declared, which a definition's body can see.
    pub tags: Vec<(Symbol, Type, Span)>,
    pub constants: Vec<(Symbol, Binding, Span)>,
    variadic: bool,
    prototyped: bool,
}

enum Derivation {
    Pointer(Qualifiers),
    Array(Length, Qualifiers),
    Function(Box<Parameters>),
}

struct Shape {
    naming: Naming,
    name: Option<Token>,
    derivations: SmallVec<[Derivation; 4]>,
    attributes: Attributes,
}

impl Parser<'_> {
    /// declarator asm-label? attributes
    pub(super) fn declarator(&mut self, specifiers: &Specifiers, naming: Naming) -> Parse<Declarator> {
        let start = self.peek().span;
        let mut shape =
            Shape { naming, name: None, derivations: SmallVec::new(), attributes: specifiers.attributes.clone() };
        self.derivations(&mut shape)?;
        let Shape { name, derivations, mut attributes, .. } = shape;
        if naming == Naming::Named && self.eat_keyword(Keyword::Asm) {
            attributes.rare_mut().asm_label = Some(self.parenthesized(Self::narrow_string)?);
        }
        self.attributes(&mut attributes)?;

        let span = name.map_or(if naming == Naming::Parameter { specifiers.span } else { start }, |name| name.span);
        let ty = self.apply_machine_type(specifiers.ty, &attributes, span);
        let name = name.map(|name| name.symbol);
        let mut declarator =
            Declarator { name, span, ty, attributes, parameters: None, array_qualifiers: Qualifiers::empty() };
        let needs_fixed_size = specifiers.storage == Some(StorageClass::Static) || self.at(Punct::Eq);
        for mut derivation in derivations.into_iter().rev() {
            if let Derivation::Array(length, _) = &mut derivation {
                *length = self.folded_length(*length, declarator.ty, needs_fixed_size).unwrap_or(*length);
            }
            declarator.ty = self.derive(declarator.ty, &derivation, span);
            self.check_type_limits(declarator.ty, span)?;
            (declarator.parameters, declarator.array_qualifiers) = match derivation {
                Derivation::Function(parameters) => (Some(*parameters), Qualifiers::empty()),
                Derivation::Array(_, qualifiers) => (None, qualifiers),
                Derivation::Pointer(_) => (None, Qualifiers::empty()),
            };
        }
        Ok(declarator)
    }

    /// A length that reads only `const` variables is taken as fixed, as by Clang. A large array stays variable unless it
    /// cannot be, so that it takes no stack while its block is not running.
    fn folded_length(&self, length: Length, element: Type, needs_fixed_size: bool) -> Option<Length> {
        let Length::Variable(hidden) = length else { return None };
        let count = u64::try_from(self.unit.evaluate_int(self.unit[hidden].init.as_ref()?.values().next()?)?).ok()?;
        let size = self.types().size(element)?.checked_mul(count)?;
        (size <= LARGEST_FOLDED_ARRAY || needs_fixed_size).then_some(Length::Fixed(count))
    }

    fn derive(&mut self, ty: Type, derivation: &Derivation, span: Span) -> Type {
        let types = &mut self.unit.types;
        let problem = match derivation {
            Derivation::Pointer(_) | Derivation::Array(..) if ty.is_error() => return ty,
            Derivation::Pointer(qualifiers) => {
                let pointer = types.pointer_to(ty);
                return types.qualified(pointer, *qualifiers);
            }
            Derivation::Array(length, _) if types.is_complete(ty) => return types.array_of(ty, *length),
            Derivation::Array(..) => "an array's elements cannot have the incomplete type",
            Derivation::Function(_) if types.is_array(ty) || types.is_function(ty) => "a function cannot return",
            Derivation::Function(list) => {
                let parameters =
                    list.variables.iter().map(|&variable| self.unit.vars[variable].ty.unqualified()).collect();
                let Parameters { variadic, prototyped, .. } = **list;
                return types.function(Signature { result: ty.unqualified(), parameters, variadic, prototyped });
            }
        };
        self.diagnostics.error(span, format!("{problem} {}", self.unit.quoted(ty)));
        Type::ERROR
    }

    /// declarator: ("*" qualifiers)* (identifier | "(" declarator ")")? suffix*
    fn derivations(&mut self, shape: &mut Shape) -> Parse<()> {
        let mut pointers = SmallVec::<[Qualifiers; 4]>::new();
        self.attributes(&mut shape.attributes)?;
        while self.eat(Punct::Star) {
            pointers.push(self.qualifier_list(&mut shape.attributes)?);
        }
        if self.at(Punct::LParen) && self.opens_nested_declarator(shape.naming) {
            self.parenthesized(|this| this.derivations(shape))?;
        } else if matches!(shape.naming, Naming::Named | Naming::Member) {
            shape.name = Some(self.identifier()?);
        } else if shape.naming == Naming::Parameter && self.is_name(self.peek()) {
            shape.name = Some(self.advance());
        }
        loop {
            if self.at(Punct::LBracket) && self.at_attribute() {
                self.attributes(&mut shape.attributes)?;
            } else if self.eat(Punct::LBracket) {
                shape.derivations.push(self.nested(|this| this.array_suffix(shape.naming))?);
            } else if self.at(Punct::LParen) {
                let parameters = self.parenthesized(|this| this.scoped(Self::parameter_list))?;
                shape.derivations.push(Derivation::Function(Box::new(parameters)));
            } else {
                break;
            }
        }
        shape.derivations.extend(pointers.into_iter().rev().map(Derivation::Pointer));
        Ok(())
    }

    /// Tells `(*p)` from a parameter list, where no name need come first.
    fn opens_nested_declarator(&self, naming: Naming) -> bool {
        if matches!(naming, Naming::Named | Naming::Member) {
            return true;
        }
        let mut distance = 1;
        while self.keyword_of(self.peek_ahead(distance)) == Some(Keyword::Attribute) {
            let mut depth = 0;
            while distance < self.tokens.len() {
                distance += 1;
                let token = self.peek_ahead(distance);
                depth += i64::from(token.is(Punct::LParen)) - i64::from(token.is(Punct::RParen));
                if depth <= 0 {
                    break;
                }
            }
            distance += 1;
        }
        let next = self.peek_ahead(distance);
        !next.is(Punct::RParen) && !next.is(Punct::Ellipsis) && !self.starts_declaration(next)
    }

    fn qualifier_list(&mut self, attributes: &mut Attributes) -> Parse<Qualifiers> {
        let mut qualifiers = Qualifiers::empty();
        loop {
            self.attributes(attributes)?;
            let Some(Keyword::Qualifier(qualifier)) = self.keyword() else { return Ok(qualifiers) };
            qualifiers |= qualifier;
            self.advance();
        }
    }

    /// "[" "static"? qualifiers "static"? ("*" | assignment-expression)? "]"
    fn array_suffix(&mut self, naming: Naming) -> Parse<Derivation> {
        self.eat_keyword(Keyword::Storage(StorageClass::Static));
        let qualifiers = self.qualifier_list(&mut Attributes::default())?;
        self.eat_keyword(Keyword::Storage(StorageClass::Static));
        let length = if self.at(Punct::RBracket) {
            Length::Unknown
        } else if naming == Naming::Parameter && self.peek_ahead(1).is(Punct::RBracket) && self.eat(Punct::Star) {
            Length::Unspecified
        } else {
            let length = self.assignment_expression()?;
            self.array_length(length, naming == Naming::Member || self.is_file_scope())
        };
        self.expect(Punct::RBracket)?;
        Ok(Derivation::Array(length, qualifiers))
    }

    fn array_length(&mut self, length: ExprId, must_be_constant: bool) -> Length {
        let length = self.rvalue(length);
        let (ty, span) = (self.type_of(length), self.span_of(length));
        let value = if must_be_constant { self.unit.evaluate_int(length) } else { self.unit.evaluate_strictly(length) };
        let problem = match value.map(u64::try_from) {
            _ if ty.is_error() => return Length::Fixed(1),
            _ if !self.types().is_integer(ty) => {
                format!("an array's length must be an integer, not {}", self.unit.quoted(ty))
            }
            Some(Ok(length)) => return Length::Fixed(length),
            Some(Err(_)) => "this array's length is negative".to_owned(),
            None if self.is_file_scope() => "an array's length must be constant outside a function".to_owned(),
            None => {
                let length = self.cast(length, Type::ULONG, span);
                let (variable, declaration) = self.hidden_variable(length);
                self.lengths.push(declaration);
                return Length::Variable(variable);
            }
        };
        self.diagnostics.error(span, problem);
        Length::Fixed(1)
    }

    /// parameter-list: "void" | identifier ("," identifier)* | parameter ("," parameter)* ("," "...")?
    fn parameter_list(&mut self) -> Parse<Parameters> {
        let is_c23 = self.options.standard >= Standard::C23;
        let mut list = Parameters { prototyped: is_c23, ..Parameters::default() };
        if self.at(Punct::RParen) {
            return Ok(list);
        }
        if self.is_name(self.peek()) && !self.starts_type(self.peek()) && !self.at_unknown_type() {
            while list.identifiers.is_empty() || self.eat(Punct::Comma) {
                list.identifiers.push(self.identifier()?);
            }
            return Ok(Parameters { prototyped: false, ..list });
        }
        let first_length = self.lengths.len();
        while !list.variadic && (list.variables.is_empty() || self.eat(Punct::Comma)) {
            list.variadic = self.eat(Punct::Ellipsis);
            if !list.variadic {
                list.variables.push(self.parameter()?);
            }
        }
        if let Some(&void) = list.variables.iter().find(|&&variable| self.types().is_void(self.unit[variable].ty)) {
            if list.variables.len() > 1 || list.variadic || self.unit[void].name.is_some() {
                return Err(self.syntax_error(self.unit[void].span, "a parameter cannot have type 'void'"));
            }
            list.variables.clear();
        }
        list.lengths = self.lengths.split_off(first_length);
        list.tags = self.tags.current_scope().iter().map(|entry| (entry.name, entry.meaning, entry.span)).collect();
        let constants =
            self.ordinary.current_scope().iter().filter(|entry| matches!(entry.meaning, Binding::Constant(..)));
        list.constants = constants.map(|entry| (entry.name, entry.meaning, entry.span)).collect();
        Ok(Parameters { prototyped: true, ..list })
    }

    fn parameter(&mut self) -> Parse<VarId> {
        if !self.starts_declaration(self.peek()) && !self.at_attribute() && !self.at_unknown_type() {
            return Err(self.expected("a parameter's type"));
        }
        let specifiers = self.specifiers(Attributes::default())?;
        let declarator = self.declarator(&specifiers, Naming::Parameter)?;
        Ok(self.declare_parameter(&specifiers, declarator))
    }

    /// An array or a function becomes a pointer (C17 6.7.6.3).
    pub(super) fn declare_parameter(&mut self, specifiers: &Specifiers, declarator: Declarator) -> VarId {
        let Declarator { name, span, ty, mut attributes, array_qualifiers, .. } = declarator;
        match specifiers.storage {
            None if !specifiers.inferred => {}
            Some(StorageClass::Register) => attributes.flags |= Flags::REGISTER,
            _ => self.diagnostics.error(span, "a parameter needs a type, and can have no storage class but 'register'"),
        }
        let (types, written) = (&mut self.unit.types, ty);
        let ty = match types.kind(ty) {
            TypeKind::Array(element, _) => {
                attributes.flags |= Flags::ARRAY_PARAMETER;
                let pointer = types.pointer_to(element);
                types.qualified(pointer, array_qualifiers)
            }
            TypeKind::Function(_) => types.pointer_to(ty),
            _ => ty,
        };
        let variable = self.unit.vars.push(Var { attributes, ..Var::new(name, ty, span, Storage::Parameter) });
        self.note_declared_length(variable, written);
        if let Some(name) = name {
            self.bind(name, Binding::Var(variable), span);
        }
        variable
    }
}
