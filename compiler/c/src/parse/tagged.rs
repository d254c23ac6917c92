//! Structure, union and enumeration specifiers (C17 6.7.2.1 to 6.7.2.3).

use ferry_preprocessor::{Punct, Symbol, Token, TokenKind};
use ferry_source::Span;

use super::declarator::Naming;
use super::specifier::Specifiers;
use super::{Binding, Keyword, Parse, Parser};
use crate::constant::IntFormat;
use crate::directive::{self, Position};
use crate::tree::{Attributes, Flags, Mode};
use crate::types::*;
use crate::{limits, warnings};

#[derive(Clone, Copy, PartialEq, Eq)]
enum TagKind {
    Struct,
    Union,
    Enum,
}

impl Parser<'_> {
    fn optional_tag(&mut self) -> Option<Token> {
        self.is_name(self.peek()).then(|| self.advance())
    }

    /// The type that a tag names here, which is new unless it is in scope. A definition or a lone `struct s;` looks
    /// only in the current scope.
    fn tagged_type(&mut self, kind: TagKind, tag: Option<Token>, keyword: Span) -> Parse<Type> {
        let defines = self.at(Punct::LBrace);
        let Some(tag) = tag else {
            return if defines {
                Ok(self.new_tagged_type(kind, None, keyword))
            } else {
                Err(self.expected("a tag or '{'"))
            };
        };
        let known = match defines || self.at(Punct::Semicolon) {
            true => self.tags.in_current_scope(tag.symbol).map(|entry| entry.meaning),
            false => self.tags.get(tag.symbol),
        };
        if let Some(ty) = known {
            let (known_kind, earlier) = match self.types().kind(ty) {
                TypeKind::Record(id) if self.types().records[id].is_union => {
                    (TagKind::Union, self.types().records[id].span)
                }
                TypeKind::Record(id) => (TagKind::Struct, self.types().records[id].span),
                TypeKind::Enum(id) => (TagKind::Enum, self.types().enums[id].span),
                _ => return Ok(ty),
            };
            let is_defined = match self.types().kind(ty) {
                TypeKind::Enum(id) => !self.types().enums[id].constants.is_empty(),
                _ => self.types().is_complete(ty),
            };
            if known_kind != kind {
                self.report_clash(format!("this tag already names {}", self.unit.quoted(ty)), tag.span, earlier);
            } else if defines && is_defined {
                self.report_clash(format!("redefinition of {}", self.unit.quoted(ty)), tag.span, earlier);
            } else {
                return Ok(ty);
            }
        }
        let ty = self.new_tagged_type(kind, Some(tag.symbol), tag.span);
        self.tags.bind(tag.symbol, ty, tag.span);
        Ok(ty)
    }

    fn new_tagged_type(&mut self, kind: TagKind, tag: Option<Symbol>, span: Span) -> Type {
        let types = &mut self.unit.types;
        let kind = match kind {
            TagKind::Enum => {
                TypeKind::Enum(types.enums.push(Enumeration { tag, span, underlying: None, constants: Vec::new() }))
            }
            _ => TypeKind::Record(types.records.push(Record::incomplete(tag, span, kind == TagKind::Union))),
        };
        types.intern(kind)
    }

    /// struct-or-union-specifier: ("struct" | "union") attributes identifier? ("{" member-declaration* "}" attributes)?
    pub(super) fn record_specifier(&mut self, is_union: bool, keyword: Span) -> Parse<Type> {
        let mut attributes = Attributes::default();
        self.attributes(&mut attributes)?;
        let tag = self.optional_tag();
        let ty = self.tagged_type(if is_union { TagKind::Union } else { TagKind::Struct }, tag, keyword)?;
        let Some(id) = self.types().record_id(ty).filter(|_| self.at(Punct::LBrace)) else { return Ok(ty) };
        self.advance();
        let mut fields = Vec::new();
        self.nested(|this| {
            while !this.at(Punct::RBrace) && !this.at_end() {
                this.recovering(|this| this.member_declaration(&mut fields));
            }
            Ok(())
        })?;
        let max_field_align = self.pragmas.pack;
        self.expect(Punct::RBrace)?;
        self.closing_attributes(&mut attributes)?;

        let span = tag.map_or(keyword, |tag| tag.span);
        if self.types().records[id].complete {
            return Err(self.syntax_error(span, format!("{} is defined within itself", self.unit.quoted(ty))));
        }
        self.check_flexible_members(&mut fields, is_union);
        let packing =
            Packing { packed: attributes.has(Flags::PACKED), aligned: attributes.rare().aligned, max_field_align };
        for (name, span) in self.unit.types.complete_record(id, &fields, packing) {
            self.diagnostics.error(span, format!("duplicate member '{}'", self.unit.name(name)));
        }
        let record = &mut self.unit.types.records[id];
        record.span = span;
        record.may_alias = attributes.has(Flags::MAY_ALIAS);
        record.transparent = attributes.has(Flags::TRANSPARENT_UNION);
        self.check_type_limits(ty, span)?;
        Ok(ty)
    }

    pub(super) fn check_type_limits(&self, ty: Type, span: Span) -> Parse<()> {
        if self.types().depth(ty) > limits::TYPE_DEPTH {
            let message = format!("this type is nested more than {} levels deep", limits::TYPE_DEPTH);
            self.diagnostics.report(ferry_source::Diagnostic::fatal(span, message));
            return Err(super::Reported);
        }
        match self.types().size(ty) {
            Some(size) if size > MAX_OBJECT_SIZE => {
                Err(self.syntax_error(span, "this type is larger than any object can be"))
            }
            _ => Ok(()),
        }
    }

    fn check_flexible_members(&self, fields: &mut [FieldDeclaration], is_union: bool) {
        let last = fields.len().saturating_sub(1);
        for field in fields[..last].iter_mut().filter(|_| !is_union) {
            if matches!(self.types().kind(field.ty), TypeKind::Array(_, Length::Unknown)) {
                self.diagnostics.error(field.span, "a flexible array member must come last");
                field.ty = Type::ERROR;
            }
        }
    }

    /// member-declaration: specifiers (member ("," member)*)? ";" | static-assertion
    fn member_declaration(&mut self, fields: &mut Vec<FieldDeclaration>) -> Parse<()> {
        while self.eat_keyword(Keyword::Extension) {}
        if self.eat(Punct::Semicolon) {
            return Ok(());
        }
        if self.peek().kind == TokenKind::PragmaStart {
            return directive::parse(self, Position::Member).map(drop);
        }
        if self.keyword() == Some(Keyword::StaticAssert) {
            return self.static_assertion();
        }
        if !self.starts_type(self.peek()) && !self.at_attribute() && !self.at_unknown_type() {
            return Err(self.expected("a member's type"));
        }
        let specifiers = self.specifiers(Attributes::default())?;
        if !self.at(Punct::Semicolon) {
            fields.push(self.member_declarator(&specifiers)?);
            while self.eat(Punct::Comma) {
                fields.push(self.member_declarator(&specifiers)?);
            }
        } else if specifiers.untagged {
            fields.push(self.field(None, specifiers.ty, specifiers.span, None, &specifiers.attributes));
        } else if !matches!(self.types().kind(specifiers.ty), TypeKind::Enum(_)) {
            self.diagnostics.warn(warnings::MISSING_DECLARATIONS, specifiers.span, "this declares no member");
        }
        if self.at(Punct::RBrace) { Ok(()) } else { self.expect(Punct::Semicolon).map(drop) }
    }

    /// member: declarator | declarator? ":" constant-expression attributes
    fn member_declarator(&mut self, specifiers: &Specifiers) -> Parse<FieldDeclaration> {
        let naming = if self.at(Punct::Colon) { Naming::Abstract } else { Naming::Member };
        let mut declarator = self.declarator(specifiers, naming)?;
        let (mut ty, span) = (declarator.ty, declarator.span);
        let mut width = None;
        if self.eat(Punct::Colon) {
            width = self.constant_expression("a bit-field's width")?;
            self.attributes(&mut declarator.attributes)?;
        }
        let types = self.types();
        let most_bits = if types.is_bool(ty) { 1 } else { types.bits(ty).into() };
        let problem = match width {
            _ if ty.is_error() => None,
            _ if types.is_function(ty) => Some("a member cannot be a function".to_owned()),
            _ if types.is_variably_modified(ty) => Some("a member of variable size is not supported".to_owned()),
            _ if !types.is_complete(ty) && !types.is_array(ty) => {
                Some(format!("this member has the incomplete type {}", self.unit.quoted(ty)))
            }
            Some(_) if !types.is_integer(ty) || ty.is_atomic() => {
                Some(format!("a bit-field cannot have type {}", self.unit.quoted(ty)))
            }
            Some(0) if declarator.name.is_some() => Some("a bit-field of width zero cannot have a name".to_owned()),
            Some(width) if !(0..=most_bits).contains(&width) => {
                Some(format!("this bit-field's width must be from 0 to {most_bits}"))
            }
            _ => None,
        };
        if let Some(problem) = problem {
            self.diagnostics.error(span, problem);
            ty = Type::ERROR;
        }
        let width = width.filter(|_| !ty.is_error()).map(|width| width as u8);
        Ok(self.field(declarator.name, ty, span, width, &declarator.attributes))
    }

    fn field(
        &self,
        name: Option<Symbol>,
        ty: Type,
        span: Span,
        width: Option<u8>,
        attributes: &Attributes,
    ) -> FieldDeclaration {
        FieldDeclaration {
            name,
            ty,
            span,
            width,
            aligned: attributes.rare().aligned,
            packed: attributes.has(Flags::PACKED),
        }
    }

    /// enum-specifier: "enum" attributes identifier? (":" specifiers)? ("{" enumerator ("," enumerator)* ","? "}")?
    pub(super) fn enum_specifier(&mut self, keyword: Span) -> Parse<Type> {
        let mut attributes = Attributes::default();
        self.attributes(&mut attributes)?;
        let tag = self.optional_tag();
        let fixed = self.fixed_underlying_type()?;
        let ty = self.tagged_type(TagKind::Enum, tag, keyword)?;
        let TypeKind::Enum(id) = self.types().kind(ty) else { return Ok(ty) };
        if fixed.is_some() {
            self.unit.types.enums[id].underlying = fixed;
        }
        if !self.eat(Punct::LBrace) {
            return Ok(ty);
        }
        let mut constants: Vec<(Symbol, i128)> = Vec::new();
        while constants.is_empty() || self.eat(Punct::Comma) && !self.at(Punct::RBrace) {
            let next = constants.last().map_or(0, |last| last.1 + 1);
            constants.push(self.enumerator(next, fixed.map(|_| ty))?);
        }
        self.expect(Punct::RBrace)?;
        self.closing_attributes(&mut attributes)?;

        let underlying = fixed.or_else(|| self.underlying_type(&constants, &attributes));
        if underlying.is_none() {
            self.diagnostics.error(keyword, "no integer type can hold all of this enumeration's values");
        }
        self.unit.types.enums[id].underlying = underlying.or(Some(IntKind::Long));
        for &(name, value) in constants.iter().filter(|constant| i32::try_from(constant.1).is_err()) {
            self.ordinary.bind(name, Binding::Constant(value as i64, ty), keyword);
        }
        self.unit.types.enums[id].constants = constants;
        Ok(ty)
    }

    fn fixed_underlying_type(&mut self) -> Parse<Option<IntKind>> {
        if !self.at(Punct::Colon) || !self.starts_type(self.peek_ahead(1)) {
            return Ok(None);
        }
        self.advance();
        let Specifiers { ty, span, .. } = self.nested(|this| this.specifiers(Attributes::default()))?;
        match self.types().int_kind(ty).filter(|kind| kind.size() <= 8) {
            None => {
                Err(self
                    .syntax_error(span, "an enumeration's underlying type must be an integer type of up to 64 bits"))
            }
            kind => Ok(kind),
        }
    }

    /// enumerator: identifier attributes ("=" constant-expression)?
    fn enumerator(&mut self, next: i128, fixed: Option<Type>) -> Parse<(Symbol, i128)> {
        let name = self.identifier()?;
        self.skip_attributes()?;
        let given = if self.eat(Punct::Eq) { self.constant_expression("an enumerator's value")? } else { None };
        let value = given.unwrap_or(next);
        let holds = |ty: &Type| IntFormat::of(self.types(), *ty).holds(value);
        let ty = fixed.map_or_else(
            || [Type::INT, Type::UINT, Type::LONG, Type::ULONG].into_iter().find(holds),
            |ty| Some(ty).filter(holds),
        );
        let ty =
            ty.ok_or_else(|| self.syntax_error(name.span, format!("the value {value} does not fit this enumeration")))?;
        self.bind(name.symbol, Binding::Constant(value as i64, ty), name.span);
        Ok((name.symbol, value))
    }

    /// As on GCC, unsigned unless a value is negative.
    fn underlying_type(&self, constants: &[(Symbol, i128)], attributes: &Attributes) -> Option<IntKind> {
        let signed = constants.iter().any(|constant| constant.1 < 0);
        let smallest = match attributes.rare().mode {
            Some(Mode::IntegerOfSize(size)) => size.into(),
            _ if attributes.has(Flags::PACKED) || self.options.short_enums => 1,
            _ => 4,
        };
        let holds_all =
            |size: u64| constants.iter().all(|constant| IntFormat { bits: size as u32 * 8, signed }.holds(constant.1));
        IntKind::of_size([1, 2, 4, 8].into_iter().find(|&size| size >= smallest && holds_all(size))?, signed)
    }
}
