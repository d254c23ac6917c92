//! Variables and functions. All the declarations of one entity share one entry.

use std::ops::Range;

use cranelift_entity::entity_impl;
use ferry_ir::Visibility;
use ferry_preprocessor::{Standard, Symbol};
use ferry_source::Span;

use super::{ExprId, LabelId, StmtId, StringId, Unit};
use crate::Options;
use crate::types::{BitField, Type, Types};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct VarId(u32);
entity_impl!(VarId);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FunctionId(u32);
entity_impl!(FunctionId);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Entity {
    Var(VarId),
    Function(FunctionId),
}

#[derive(Debug)]
pub(crate) struct Var {
    /// `None` for a hidden variable, a compound literal or an unnamed parameter.
    pub name: Option<Symbol>,
    pub ty: Type,
    pub span: Span,
    pub storage: Storage,
    pub linkage: Linkage,
    /// False if every declaration so far was `extern`.
    pub defined: bool,
    pub init: Option<Initializer>,
    /// By `&` or by array decay, in the code parsed so far.
    pub address_taken: bool,
    /// How often expressions name it, and how many of those are statements that only assign to it.
    pub uses: u32,
    pub assignments: u32,
    /// Something other than its initializer gives it a value.
    pub assigned: bool,
    /// The function whose body or parameter list declares it, unless it has linkage.
    pub owner: Option<FunctionId>,
    pub attributes: Attributes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    Automatic,
    Parameter,
    Static,
    Thread,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Linkage {
    None,
    Internal,
    External,
}

impl Var {
    pub(crate) fn new(name: Option<Symbol>, ty: Type, span: Span, storage: Storage) -> Var {
        Var {
            name,
            ty,
            span,
            storage,
            linkage: Linkage::None,
            defined: true,
            init: None,
            address_taken: false,
            uses: 0,
            assignments: 0,
            assigned: false,
            owner: None,
            attributes: Attributes::default(),
        }
    }

    /// Whether it lives in a function's frame.
    pub(crate) fn is_local(&self) -> bool {
        matches!(self.storage, Storage::Automatic | Storage::Parameter)
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Initializer {
    /// A value of the object's own type; for an array, a string literal.
    Value(ExprId),
    /// The object is zeroed, and then these apply in order.
    Parts(Vec<InitializerPart>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum InitializerPart {
    /// `ty` is the subobject's type; if that is an array, `value` is a string literal. After `[low ... high] =` several
    /// parts share one `value`, which is evaluated once.
    Value { offset: u64, ty: Type, bits: Option<BitField>, value: ExprId },
    /// Forgets what earlier parts put here.
    Zero { offset: u64, size: u64 },
}

impl InitializerPart {
    /// The bytes of the object that it touches.
    pub(crate) fn bytes(&self, types: &Types) -> Range<u64> {
        match *self {
            InitializerPart::Value { offset, bits: Some(bits), .. } => offset..offset + u64::from(bits.bytes),
            InitializerPart::Value { offset, ty, .. } => offset..offset + types.size(ty).unwrap_or(0),
            InitializerPart::Zero { offset, size } => offset..offset + size,
        }
    }
}

impl Initializer {
    pub(crate) fn values(&self) -> impl DoubleEndedIterator<Item = ExprId> {
        let (whole, parts) = match self {
            Initializer::Value(value) => (Some(*value), &[][..]),
            Initializer::Parts(parts) => (None, &parts[..]),
        };
        whole.into_iter().chain(parts.iter().filter_map(|part| match part {
            InitializerPart::Value { value, .. } => Some(*value),
            InitializerPart::Zero { .. } => None,
        }))
    }
}

#[derive(Debug)]
pub(crate) struct Function {
    pub name: Symbol,
    pub ty: Type,
    pub span: Span,
    pub linkage: Linkage,
    pub definition: Option<Definition>,
    /// Some declaration says `inline`.
    pub inline: bool,
    /// Some declaration asks for an external definition, by C99's rules or by GNU C89's.
    pub external_by_c99: bool,
    pub external_by_gnu89: bool,
    pub used: bool,
    pub attributes: Attributes,
}

impl Unit {
    /// Whether its definition here is only for inlining, while the function itself is another unit's (C17 6.7.4).
    pub(crate) fn is_inline_only(&self, function: FunctionId, options: &Options) -> bool {
        let function = &self[function];
        let by_gnu89 =
            options.gnu89_inline || options.standard == Standard::C89 || function.attributes.has(Flags::GNU_INLINE);
        let is_external = if by_gnu89 { function.external_by_gnu89 } else { function.external_by_c99 };
        function.inline && function.linkage == Linkage::External && !is_external
    }
}

impl Function {
    pub(crate) fn new(name: Symbol, ty: Type, span: Span, linkage: Linkage) -> Function {
        Function {
            name,
            ty,
            span,
            linkage,
            definition: None,
            inline: false,
            external_by_c99: false,
            external_by_gnu89: false,
            used: false,
            attributes: Attributes::default(),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Definition {
    pub parameters: Vec<VarId>,
    /// Declares the hidden lengths of variably modified parameters.
    pub prologue: Vec<StmtId>,
    pub body: StmtId,
    pub closing_brace: Span,
    pub addressed_labels: Vec<LabelId>,
}

bitflags::bitflags! {
    /// The attributes that have no arguments, and the specifiers that act like them.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Flags: u32 {
        const PACKED = 1;
        const WEAK = 1 << 1;
        const WEAKREF = 1 << 2;
        const USED = 1 << 3;
        const UNUSED = 1 << 4;
        const NORETURN = 1 << 5;
        const ALWAYS_INLINE = 1 << 6;
        const NOINLINE = 1 << 7;
        const GNU_INLINE = 1 << 8;
        const CONST = 1 << 9;
        const PURE = 1 << 10;
        const MALLOC = 1 << 11;
        const COLD = 1 << 12;
        const RETURNS_TWICE = 1 << 13;
        const MAY_ALIAS = 1 << 14;
        const TRANSPARENT_UNION = 1 << 15;
        const COMMON = 1 << 16;
        const NOCOMMON = 1 << 17;
        const DEPRECATED = 1 << 18;
        const WARN_UNUSED_RESULT = 1 << 19;
        const REGISTER = 1 << 20;
        const CONSTEXPR = 1 << 21;
        /// Named with `__builtin_` in front, so that `-fno-builtin` does not apply.
        const BUILTIN = 1 << 22;
        /// Declared only by a call.
        const IMPLICIT = 1 << 23;
        /// A parameter that was written as an array.
        const ARRAY_PARAMETER = 1 << 24;
    }
}

/// `format(printf, string, first)` or `format(scanf, …)`; the positions count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Format {
    pub scanf: bool,
    pub string: u8,
    pub first: u8,
}

/// What `mode` makes of a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    IntegerOfSize(u8),
    Exactly(Type),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Attributes {
    pub flags: Flags,
    rare: Option<Box<RareAttributes>>,
}

/// The attributes with arguments, which few declarations have.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RareAttributes {
    pub aligned: Option<u32>,
    pub visibility: Option<Visibility>,
    /// The symbol's name, or a local variable's register.
    pub asm_label: Option<StringId>,
    pub section: Option<StringId>,
    pub alias: Option<StringId>,
    pub cleanup: Option<FunctionId>,
    pub constructor: Option<u16>,
    pub destructor: Option<u16>,
    pub format: Option<Format>,
    pub mode: Option<Mode>,
    pub vector_size: Option<u32>,
}

impl Attributes {
    pub(crate) fn has(&self, flags: Flags) -> bool {
        self.flags.intersects(flags)
    }

    pub(crate) fn rare(&self) -> RareAttributes {
        self.rare.as_deref().copied().unwrap_or_default()
    }

    pub(crate) fn rare_mut(&mut self) -> &mut RareAttributes {
        self.rare.get_or_insert_default()
    }

    pub(crate) fn merge(&mut self, later: &Attributes) {
        self.flags |= later.flags;
        let Some(new) = later.rare.as_deref() else { return };
        let old = self.rare_mut();
        *old = RareAttributes {
            aligned: new.aligned.max(old.aligned),
            visibility: old.visibility.or(new.visibility),
            asm_label: old.asm_label.or(new.asm_label),
            section: new.section.or(old.section),
            alias: new.alias.or(old.alias),
            cleanup: new.cleanup.or(old.cleanup),
            constructor: new.constructor.or(old.constructor),
            destructor: new.destructor.or(old.destructor),
            format: new.format.or(old.format),
            mode: new.mode.or(old.mode),
            vector_size: new.vector_size.or(old.vector_size),
        };
    }
}
