//! Declaration specifiers (C17 6.7.1 to 6.7.5) and type names.

use ferry_preprocessor::{Punct, Standard, Token, TokenKind};
use ferry_source::{Diagnostic, Span, did_you_mean};

use super::declarator::Naming;
use super::keyword::{BaseWord, StorageClass};
use super::{Binding, Keyword, Parse, Parser};
use crate::check::headers;
use crate::tree::{Attributes, Flags, StmtId, StmtKind};
use crate::types::{FloatKind, IntKind, Qualifiers, Type};
use crate::warnings;

pub(super) struct Specifiers {
    pub ty: Type,
    pub span: Span,
    pub storage: Option<StorageClass>,
    pub thread_local: bool,
    pub inline: bool,
    /// The initializer gives the type; `ty` holds only the qualifiers.
    pub inferred: bool,
    /// The type is a structure or union without a tag, defined here.
    pub untagged: bool,
    pub attributes: Attributes,
}

/// The type specifiers seen so far.
#[derive(Default)]
struct TypeWords {
    /// A typedef name, a tagged type or a `typeof`.
    named: Option<Type>,
    base: Option<BaseWord>,
    shorts: u32,
    longs: u32,
    signed: bool,
    unsigned: bool,
    complex: bool,
    /// C23's `auto`, which infers the type if there is no other.
    auto: bool,
    conflict: bool,
}

impl TypeWords {
    fn has_modifier(&self) -> bool {
        self.shorts > 0 || self.longs > 0 || self.signed || self.unsigned
    }

    fn is_empty(&self) -> bool {
        self.named.is_none() && self.base.is_none() && !self.has_modifier() && !self.complex
    }

    fn name(&mut self, ty: Type) {
        self.conflict |= self.named.replace(ty).is_some();
    }

    fn resolve(&self) -> Option<Type> {
        if self.conflict || self.signed && self.unsigned {
            return None;
        }
        let has_sign = self.signed || self.unsigned;
        let integer = |kind: IntKind| {
            Some(Type::int(if self.unsigned { kind.to_unsigned() } else { kind })).filter(|_| !self.complex)
        };
        let floating =
            |kind| Some(if self.complex { Type::complex(kind) } else { Type::float(kind) }).filter(|_| !has_sign);
        let alone = |ty| Some(ty).filter(|_| !self.has_modifier() && !self.complex);
        match (self.named, self.base, self.shorts, self.longs) {
            (Some(named), None, ..) => alone(named),
            (Some(_), Some(_), ..) => None,
            (_, Some(BaseWord::Void | BaseWord::AutoType), ..) => alone(Type::VOID),
            (_, Some(BaseWord::Bool), ..) => alone(Type::BOOL),
            (_, Some(BaseWord::Char), 0, 0) => integer(if has_sign { IntKind::SChar } else { IntKind::Char }),
            (_, Some(BaseWord::Int128), 0, 0) => integer(IntKind::Int128),
            (_, Some(BaseWord::Float(kind)), 0, 0) => floating(kind),
            (_, Some(BaseWord::Float(FloatKind::Double)), 0, 1) => floating(FloatKind::LongDouble),
            (_, None, 0, 0) if self.complex => floating(FloatKind::Double),
            (_, None | Some(BaseWord::Int), 1, 0) => integer(IntKind::Short),
            (_, None | Some(BaseWord::Int), 0, longs @ 0..=2) => {
                integer([IntKind::Int, IntKind::Long, IntKind::LongLong][longs as usize])
            }
            _ => None,
        }
    }
}

impl Parser<'_> {
    fn is_typedef_name(&self, token: Token) -> bool {
        token.kind == TokenKind::Identifier && matches!(self.lookup(token.symbol), Some(Binding::Typedef(_)))
    }

    pub(crate) fn starts_type(&self, token: Token) -> bool {
        self.keyword_of(token).map_or_else(|| self.is_typedef_name(token), Keyword::starts_type)
    }

    pub(crate) fn starts_declaration(&self, token: Token) -> bool {
        self.keyword_of(token).map_or_else(|| self.is_typedef_name(token), Keyword::starts_declaration)
    }

    /// Whether what comes next reads as a declaration whose type was never declared, as in `foo *x`.
    pub(super) fn at_unknown_type(&self) -> bool {
        let (name, next) = (self.peek(), self.peek_ahead(1));
        self.is_name(name) && (self.is_name(next) || next.is(Punct::Star)) && self.lookup(name.symbol).is_none()
    }

    /// type-name: specifiers abstract-declarator
    ///
    /// The lengths of any variable-length arrays in it are not evaluated: see `evaluated_type_name`.
    pub(crate) fn type_name(&mut self) -> Parse<Type> {
        if !self.starts_type(self.peek()) && !self.at_unknown_type() {
            return Err(self.expected("a type"));
        }
        let specifiers = self.specifiers(Attributes::default())?;
        if specifiers.storage.is_some() || specifiers.inferred {
            return Err(self.syntax_error(specifiers.span, "a type name cannot have a storage class, or be inferred"));
        }
        let declarator = self.declarator(&specifiers, Naming::Abstract)?;
        Ok(self.apply_type_attributes(declarator.ty, &declarator.attributes))
    }

    /// A type name, and the statements that must run before its type is used.
    pub(crate) fn evaluated_type_name(&mut self) -> Parse<(Type, Vec<StmtId>)> {
        let first = self.lengths.len();
        let ty = self.type_name()?;
        Ok((ty, self.lengths.split_off(first)))
    }

    pub(super) fn specifiers(&mut self, attributes: Attributes) -> Parse<Specifiers> {
        let span = self.peek().span;
        let (ty, storage) = (Type::ERROR, None);
        let mut specifiers = Specifiers {
            ty,
            span,
            storage,
            thread_local: false,
            inline: false,
            inferred: false,
            untagged: false,
            attributes,
        };
        let (mut words, mut qualifiers) = (TypeWords::default(), Qualifiers::empty());
        while self.specifier(&mut specifiers, &mut words, &mut qualifiers)? {}

        specifiers.inferred = words.base == Some(BaseWord::AutoType) || words.auto && words.is_empty();
        if words.is_empty() && !specifiers.inferred && self.options.standard >= Standard::C99 {
            self.diagnostics.warn(warnings::IMPLICIT_INT, self.peek().span, "no type is given, so it is 'int'");
        }
        let ty = words.resolve().unwrap_or_else(|| {
            let is_complex_integer = words.complex && TypeWords { complex: false, ..words }.resolve().is_some();
            let message = if is_complex_integer {
                "complex integers are not supported"
            } else {
                "these type specifiers cannot be combined"
            };
            self.diagnostics.error(span.to(self.previous_span), message);
            Type::ERROR
        });
        specifiers.ty = self.unit.types.qualified(ty, qualifiers);
        Ok(specifiers)
    }

    /// Parses one specifier, if one comes next.
    fn specifier(
        &mut self,
        specifiers: &mut Specifiers,
        words: &mut TypeWords,
        qualifiers: &mut Qualifiers,
    ) -> Parse<bool> {
        let token = self.peek();
        if self.at_attribute() {
            return self.attributes(&mut specifiers.attributes).map(|()| true);
        }
        let Some(keyword) = self.keyword() else { return Ok(words.is_empty() && self.named_type(words)) };
        // Without `__GNUC__`, the C library makes its own `_Float32` and so on.
        let is_floatn = self.unit.names.bytes(token.symbol).starts_with(b"_Float");
        if is_floatn
            && specifiers.storage == Some(StorageClass::Typedef)
            && (words.base.is_some() || words.named.is_some())
        {
            self.keywords[token.symbol.index()] = None;
            return Ok(false);
        }
        if !keyword.starts_declaration() && keyword != Keyword::Extension || keyword == Keyword::StaticAssert {
            return Ok(false);
        }
        self.advance();
        match keyword {
            Keyword::Storage(StorageClass::Auto) if self.options.standard >= Standard::C23 => words.auto = true,
            Keyword::Storage(_) if specifiers.storage.is_some() => {
                self.diagnostics.error(token.span, "a declaration can have only one storage class");
            }
            Keyword::Storage(class) => specifiers.storage = Some(class),
            Keyword::ThreadLocal => specifiers.thread_local = true,
            Keyword::Inline => specifiers.inline = true,
            Keyword::Noreturn => specifiers.attributes.flags |= Flags::NORETURN,
            Keyword::Constexpr => {
                specifiers.attributes.flags |= Flags::CONSTEXPR;
                *qualifiers |= Qualifiers::CONST;
            }
            Keyword::Qualifier(qualifier) => {
                *qualifiers |= qualifier;
                if qualifier == Qualifiers::ATOMIC && self.at(Punct::LParen) && self.starts_type(self.peek_ahead(1)) {
                    words.name(self.parenthesized(Self::type_name)?);
                }
            }
            Keyword::Base(base) => words.conflict |= words.base.replace(base).is_some(),
            Keyword::Short => words.shorts += 1,
            Keyword::Long => words.longs += 1,
            Keyword::Signed => words.conflict |= std::mem::replace(&mut words.signed, true),
            Keyword::Unsigned => words.conflict |= std::mem::replace(&mut words.unsigned, true),
            Keyword::Complex => words.complex = true,
            Keyword::Struct | Keyword::Union => {
                let ty = self.record_specifier(keyword == Keyword::Union, token.span)?;
                specifiers.untagged =
                    self.types().record_id(ty).is_some_and(|id| self.types().records[id].tag.is_none());
                words.name(ty);
            }
            Keyword::Enum => words.name(self.enum_specifier(token.span)?),
            Keyword::Typeof => words.name(self.parenthesized(Self::typeof_operand)?),
            Keyword::TypeofUnqual => {
                let ty = self.parenthesized(Self::typeof_operand)?;
                words.name(self.unit.types.without_qualifiers(ty));
            }
            Keyword::Alignas => {
                let align = self.parenthesized(|this| match this.starts_type(this.peek()) {
                    true => this.type_name().map(|ty| Some(this.types().align(ty))),
                    false => this.alignment(),
                })?;
                specifiers.attributes.rare_mut().aligned = specifiers.attributes.rare().aligned.max(align);
            }
            Keyword::Unsupported => {
                return Err(
                    self.syntax_error(token.span, format!("'{}' is not supported", self.unit.name(token.symbol)))
                );
            }
            _ => {}
        }
        Ok(true)
    }

    /// Takes a typedef name, or what was evidently meant as one.
    fn named_type(&mut self, words: &mut TypeWords) -> bool {
        let token = self.peek();
        match self.lookup(token.symbol) {
            Some(Binding::Typedef(ty)) if token.kind == TokenKind::Identifier => words.name(ty),
            _ if self.at_unknown_type() => {
                let name = self.unit.name(token.symbol);
                let typedefs = self.ordinary.all().iter().filter(|entry| matches!(entry.meaning, Binding::Typedef(_)));
                let known = typedefs
                    .map(|entry| self.unit.name(entry.name))
                    .chain(["int", "char", "float", "double", "void", "unsigned"]);
                let tagged = self.tags.get(token.symbol).map(|ty| self.unit.quoted(ty).replace('\'', ""));
                let error = Diagnostic::error(token.span, format!("unknown type name '{name}'"));
                self.diagnostics
                    .report(headers::advise(error, name, || tagged.as_deref().or_else(|| did_you_mean(name, known))));
                words.name(Type::ERROR);
            }
            _ => return false,
        }
        self.advance();
        true
    }

    fn typeof_operand(&mut self) -> Parse<Type> {
        if self.starts_type(self.peek()) {
            return self.type_name();
        }
        let operand = self.expression()?;
        let ty = self.type_of(operand);
        if self.types().is_variably_modified(ty) && self.unit.has_side_effects(operand) {
            let value = self.rvalue(operand);
            let evaluation = self.add_stmt(StmtKind::Expr(value), self.span_of(operand));
            self.lengths.push(evaluation);
        }
        Ok(ty)
    }
}
