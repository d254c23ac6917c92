//! GNU attributes, and C23's.

use ferry_ir::Visibility;
use ferry_preprocessor::{Punct, Token, TokenKind};
use ferry_source::{Diagnostic, Span};

use super::{Binding, Keyword, Parse, Parser};
use crate::tree::{Attributes, Flags, Format, Mode};
use crate::types::{Alias, FloatKind, IntKind, Type, TypeKind};
use crate::{limits, warnings};

#[derive(Clone, Copy)]
enum Meaning {
    Flag(Flags),
    Aligned,
    Alias,
    Weakref,
    Section,
    Visibility,
    Cleanup,
    Constructor,
    Destructor,
    Format,
    Mode,
    VectorSize,
    /// It only tunes the optimiser or asks for warnings.
    Harmless,
    /// Ignoring it would give wrong code.
    Refused,
}

fn meaning(name: &str) -> Option<Meaning> {
    Some(match name {
        "packed" => Meaning::Flag(Flags::PACKED),
        "weak" => Meaning::Flag(Flags::WEAK),
        "used" | "retain" => Meaning::Flag(Flags::USED),
        "unused" | "maybe_unused" => Meaning::Flag(Flags::UNUSED),
        "noreturn" | "_Noreturn" => Meaning::Flag(Flags::NORETURN),
        "always_inline" => Meaning::Flag(Flags::ALWAYS_INLINE),
        "noinline" | "noipa" => Meaning::Flag(Flags::NOINLINE),
        "gnu_inline" => Meaning::Flag(Flags::GNU_INLINE),
        "const" | "__const" => Meaning::Flag(Flags::CONST),
        "pure" => Meaning::Flag(Flags::PURE),
        "malloc" => Meaning::Flag(Flags::MALLOC),
        "cold" => Meaning::Flag(Flags::COLD),
        "returns_twice" => Meaning::Flag(Flags::RETURNS_TWICE),
        "may_alias" => Meaning::Flag(Flags::MAY_ALIAS),
        "transparent_union" => Meaning::Flag(Flags::TRANSPARENT_UNION),
        "common" => Meaning::Flag(Flags::COMMON),
        "nocommon" => Meaning::Flag(Flags::NOCOMMON),
        "deprecated" => Meaning::Flag(Flags::DEPRECATED),
        "warn_unused_result" | "nodiscard" => Meaning::Flag(Flags::WARN_UNUSED_RESULT),
        "aligned" => Meaning::Aligned,
        "alias" => Meaning::Alias,
        "weakref" => Meaning::Weakref,
        "section" => Meaning::Section,
        "visibility" => Meaning::Visibility,
        "cleanup" => Meaning::Cleanup,
        "constructor" => Meaning::Constructor,
        "destructor" => Meaning::Destructor,
        "format" => Meaning::Format,
        "mode" => Meaning::Mode,
        "vector_size" => Meaning::VectorSize,
        "nothrow"
        | "leaf"
        | "nonnull"
        | "returns_nonnull"
        | "format_arg"
        | "sentinel"
        | "access"
        | "nonstring"
        | "alloc_size"
        | "alloc_align"
        | "assume_aligned"
        | "artificial"
        | "hot"
        | "flatten"
        | "noclone"
        | "no_icf"
        | "fallthrough"
        | "warning"
        | "error"
        | "unavailable"
        | "optimize"
        | "target"
        | "target_clones"
        | "simd"
        | "tls_model"
        | "noplt"
        | "externally_visible"
        | "designated_init"
        | "no_instrument_function"
        | "no_reorder"
        | "no_profile_instrument_function"
        | "no_sanitize"
        | "no_sanitize_address"
        | "no_address_safety_analysis"
        | "no_sanitize_thread"
        | "no_sanitize_undefined"
        | "no_stack_protector"
        | "no_split_stack"
        | "nocf_check"
        | "sysv_abi"
        | "cdecl"
        | "stdcall"
        | "fastcall"
        | "regparm"
        | "gcc_struct"
        | "force_align_arg_pointer"
        | "warn_if_not_aligned"
        | "counted_by"
        | "assume"
        | "reproducible"
        | "unsequenced" => Meaning::Harmless,
        "ms_abi"
        | "ms_struct"
        | "naked"
        | "interrupt"
        | "ifunc"
        | "symver"
        | "copy"
        | "scalar_storage_order"
        | "no_caller_saved_registers"
        | "preserve_most"
        | "preserve_all"
        | "vectorcall"
        | "regcall"
        | "musttail"
        | "address_space"
        | "ext_vector_type"
        | "overloadable"
        | "noinit"
        | "hardbool" => Meaning::Refused,
        _ => return None,
    })
}

fn without_underscores(name: &str) -> &str {
    name.strip_prefix("__").and_then(|name| name.strip_suffix("__")).unwrap_or(name)
}

/// The answer to `__has_attribute`.
pub fn has_attribute(name: &str) -> bool {
    let name = without_underscores(name);
    // Programs take `target` as a promise of the intrinsics headers.
    !matches!(meaning(name), None | Some(Meaning::Refused | Meaning::VectorSize)) && !name.starts_with("target")
}

/// The answer to `__has_c_attribute`.
pub fn has_c_attribute(name: &str) -> u32 {
    match without_underscores(name) {
        "deprecated" | "fallthrough" | "maybe_unused" | "nodiscard" | "noreturn" | "_Noreturn" => 202311,
        "reproducible" | "unsequenced" => 202311,
        name => name.strip_prefix("gnu::").is_some_and(has_attribute).into(),
    }
}

pub(super) fn visibility_named(name: &str) -> Option<Visibility> {
    match name {
        "default" => Some(Visibility::Default),
        "hidden" | "internal" => Some(Visibility::Hidden),
        "protected" => Some(Visibility::Protected),
        _ => None,
    }
}

fn mode_named(name: &str) -> Option<Mode> {
    Some(match name {
        "QI" | "byte" => Mode::IntegerOfSize(1),
        "HI" => Mode::IntegerOfSize(2),
        "SI" => Mode::IntegerOfSize(4),
        "DI" | "word" | "pointer" | "unwind_word" => Mode::IntegerOfSize(8),
        "TI" => Mode::IntegerOfSize(16),
        _ => {
            let kinds = [FloatKind::Float, FloatKind::Double, FloatKind::LongDouble, FloatKind::Float128];
            let kind = kinds["SDXT".find(name.get(..1)?)?];
            Mode::Exactly(match &name[1..] {
                "F" => Type::float(kind),
                "C" => Type::complex(kind),
                _ => return None,
            })
        }
    })
}

impl Parser<'_> {
    pub(super) fn at_attribute(&self) -> bool {
        self.keyword() == Some(Keyword::Attribute) || self.at(Punct::LBracket) && self.peek_ahead(1).is(Punct::LBracket)
    }

    /// attributes: ( "__attribute__" "(" "(" list ")" ")" | "[" "[" list "]" "]" )*
    pub(super) fn attributes(&mut self, into: &mut Attributes) -> Parse<()> {
        while self.at_attribute() {
            let is_gnu = self.eat_keyword(Keyword::Attribute);
            let (open, close) =
                if is_gnu { (Punct::LParen, Punct::RParen) } else { (Punct::LBracket, Punct::RBracket) };
            self.expect(open)?;
            self.expect(open)?;
            loop {
                if self.peek().kind == TokenKind::Identifier {
                    self.attribute(is_gnu, into)?;
                }
                if !self.eat(Punct::Comma) {
                    break;
                }
            }
            self.expect(close)?;
            self.expect(close)?;
        }
        Ok(())
    }

    /// The attributes after a structure's or enumeration's closing brace. Only GNU C's kind belongs to its definition.
    pub(super) fn closing_attributes(&mut self, into: &mut Attributes) -> Parse<()> {
        if self.at(Punct::LBracket) { self.skip_attributes() } else { self.attributes(into) }
    }

    /// Skips the attributes of something on which none has an effect.
    pub(super) fn skip_attributes(&mut self) -> Parse<()> {
        self.attributes(&mut Attributes::default())
    }

    /// attribute: (identifier "::")? identifier ("(" arguments ")")?
    fn attribute(&mut self, is_gnu: bool, into: &mut Attributes) -> Parse<()> {
        let mut name = self.advance();
        let mut is_ours = is_gnu || has_c_attribute(self.unit.name(name.symbol)) > 0;
        if self.at(Punct::Colon) && self.peek_ahead(1).is(Punct::Colon) {
            let vendor = self.attribute_word(name);
            if vendor == "omp" {
                return Err(self.syntax_error(name.span, "directives are supported as pragmas, not as attributes"));
            }
            is_ours = vendor == "gnu";
            self.advance();
            self.advance();
            name = self.advance();
        }
        let word = self.attribute_word(name);
        match meaning(word).filter(|_| is_ours) {
            None => self.diagnostics.warn(
                warnings::ATTRIBUTES,
                name.span,
                format!("ignoring the unknown attribute '{word}'"),
            ),
            Some(Meaning::Refused) => {
                self.diagnostics.error(name.span, format!("the attribute '{word}' is not supported"))
            }
            // With arguments, `malloc` only names the function that frees.
            Some(Meaning::Flag(Flags::MALLOC)) if self.at(Punct::LParen) => {}
            Some(Meaning::Flag(flags)) => into.flags |= flags,
            Some(Meaning::Harmless) => {}
            Some(meaning) if self.at(Punct::LParen) && !self.peek_ahead(1).is(Punct::RParen) => {
                return self.parenthesized(|this| this.attribute_arguments(meaning, into));
            }
            Some(Meaning::Aligned) => into.rare_mut().aligned = into.rare().aligned.max(Some(16)),
            Some(Meaning::Constructor) => into.rare_mut().constructor = Some(u16::MAX),
            Some(Meaning::Destructor) => into.rare_mut().destructor = Some(u16::MAX),
            Some(Meaning::Weakref) => into.flags |= Flags::WEAKREF,
            Some(_) => self.diagnostics.error(name.span, format!("the attribute '{word}' needs an argument")),
        }
        if self.at(Punct::LParen) { self.skip_group() } else { Ok(()) }
    }

    fn attribute_word(&self, token: Token) -> &str {
        without_underscores(self.unit.name(token.symbol))
    }

    fn attribute_arguments(&mut self, meaning: Meaning, into: &mut Attributes) -> Parse<()> {
        let first = self.peek();
        let invalid = |this: &Self, what: &str| this.syntax_error(first.span, format!("expected {what}"));
        match meaning {
            Meaning::Aligned => into.rare_mut().aligned = into.rare().aligned.max(self.alignment()?),
            Meaning::Alias => into.rare_mut().alias = Some(self.narrow_string()?),
            Meaning::Weakref => {
                into.flags |= Flags::WEAKREF;
                into.rare_mut().alias = Some(self.narrow_string()?);
            }
            Meaning::Section => into.rare_mut().section = Some(self.narrow_string()?),
            Meaning::Visibility => {
                let visibility = visibility_named(&self.string_text()?);
                into.rare_mut().visibility =
                    Some(visibility.ok_or_else(|| invalid(self, "\"default\", \"hidden\" or \"protected\""))?);
            }
            Meaning::Cleanup => {
                let name = self.identifier()?.symbol;
                let Some(Binding::Function(function)) = self.lookup(name) else {
                    return Err(invalid(self, "a function's name"));
                };
                self.unit[function].used = true;
                into.rare_mut().cleanup = Some(function);
            }
            Meaning::Constructor => {
                into.rare_mut().constructor = Some(self.small_constant("a priority from 0 to 65535")?)
            }
            Meaning::Destructor => {
                into.rare_mut().destructor = Some(self.small_constant("a priority from 0 to 65535")?)
            }
            Meaning::Format => {
                self.advance();
                let mut position =
                    || self.expect(Punct::Comma).and_then(|_| self.small_constant("a parameter's position"));
                let (string, first_argument) = (position()?, position()?);
                let family = self.attribute_word(first).trim_start_matches("gnu_");
                if matches!(family, "printf" | "scanf") {
                    into.rare_mut().format = Some(Format { scanf: family == "scanf", string, first: first_argument });
                }
            }
            Meaning::Mode => {
                self.advance();
                into.rare_mut().mode =
                    Some(mode_named(self.attribute_word(first)).ok_or_else(|| invalid(self, "a scalar machine mode"))?);
            }
            Meaning::VectorSize => into.rare_mut().vector_size = self.alignment()?,
            Meaning::Flag(_) | Meaning::Harmless | Meaning::Refused => {}
        }
        Ok(())
    }

    fn small_constant<T: TryFrom<i128>>(&mut self, what: &str) -> Parse<T> {
        let span = self.peek().span;
        let value = self.constant_expression(what)?;
        value
            .and_then(|value| T::try_from(value).ok())
            .ok_or_else(|| self.syntax_error(span, format!("expected {what}")))
    }

    /// A constant power of two; zero asks for nothing.
    pub(super) fn alignment(&mut self) -> Parse<Option<u32>> {
        let span = self.peek().span;
        let Some(value) = self.constant_expression("an alignment")?.filter(|&value| value != 0) else {
            return Ok(None);
        };
        let align = u32::try_from(value).ok().filter(|&align| align.is_power_of_two() && align <= limits::ALIGNMENT);
        if align.is_none() {
            let message = format!("{value} is not a power of two of at most {}", limits::ALIGNMENT);
            self.diagnostics.report(Diagnostic::error(span, message));
        }
        Ok(align)
    }

    /// Applies `mode` and `vector_size` to the type that a declaration's specifiers name.
    pub(super) fn apply_machine_type(&mut self, ty: Type, attributes: &Attributes, span: Span) -> Type {
        let (rare, types) = (attributes.rare(), self.types());
        let scalar = match rare.mode {
            None if rare.vector_size.is_none() => return ty,
            None => Some(ty),
            Some(Mode::IntegerOfSize(size)) => {
                IntKind::of_size(size.into(), types.is_signed(ty)).filter(|_| types.is_integer(ty)).map(Type::int)
            }
            Some(Mode::Exactly(exact)) => types.float_kind(ty).map(|_| exact),
        };
        let Some(scalar) = scalar.filter(|&scalar| types.is_arithmetic(scalar)) else {
            self.diagnostics.error(span, format!("this attribute cannot be applied to {}", self.unit.quoted(ty)));
            return Type::ERROR;
        };
        let changed = rare.vector_size.map_or(scalar, |size| self.unit.types.intern(TypeKind::Vector(scalar, size)));
        self.unit.types.qualified(changed, ty.qualifiers())
    }

    /// Applies `aligned` and `may_alias` to the type itself, as they do in a typedef or a type name.
    pub(super) fn apply_type_attributes(&mut self, ty: Type, attributes: &Attributes) -> Type {
        let (align, may_alias) = (attributes.rare().aligned, attributes.has(Flags::MAY_ALIAS));
        if align.is_none() && !may_alias {
            return ty;
        }
        self.unit.types.aliased(Alias { name: None, of: ty, align, may_alias })
    }
}
