//! C's types, interned.
//!
//! A [`Type`] is four bytes: an index and the qualifiers. A typedef makes a type of its own, which remembers the name
//! and any attributes but has the same [`TypeKind`]. So ask [`Types::kind`] or [`Types::compatible`] about a type;
//! `==` is only right on [`Types::plain`] arithmetic types.

mod compatible;
mod display;
mod record;
mod scalar;

use cranelift_entity::{PrimaryMap, entity_impl};
use ferry_preprocessor::Symbol;
use ferry_source::Span;
use rustc_hash::FxHashMap;

pub(crate) use display::spell_qualifiers;
pub(crate) use record::{BitField, FieldDeclaration, Packing, Record, RecordId};
pub(crate) use scalar::{FloatFormat, FloatKind, IntKind};

use crate::tree::VarId;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub(crate) struct Qualifiers: u32 {
        const CONST = 1;
        const VOLATILE = 2;
        const RESTRICT = 4;
        const ATOMIC = 8;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Type(u32);

const QUALIFIER_BITS: u32 = 4;
const FIRST_INT: usize = 2;
const FIRST_FLOAT: usize = FIRST_INT + IntKind::ALL.len();
const FIRST_COMPLEX: usize = FIRST_FLOAT + FloatKind::ALL.len();
const FIRST_POINTER: usize = FIRST_COMPLEX + FloatKind::ALL.len();

impl Type {
    /// The type of whatever has been reported as wrong; it is accepted everywhere, so that one fault gives one error.
    pub(crate) const ERROR: Type = Type::at(0);
    pub(crate) const VOID: Type = Type::at(1);
    pub(crate) const BOOL: Type = Type::int(IntKind::Bool);
    pub(crate) const CHAR: Type = Type::int(IntKind::Char);
    pub(crate) const INT: Type = Type::int(IntKind::Int);
    pub(crate) const UINT: Type = Type::int(IntKind::UInt);
    pub(crate) const LONG: Type = Type::int(IntKind::Long);
    /// `unsigned long`, which is also `size_t`.
    pub(crate) const ULONG: Type = Type::int(IntKind::ULong);
    pub(crate) const FLOAT: Type = Type::float(FloatKind::Float);
    pub(crate) const DOUBLE: Type = Type::float(FloatKind::Double);
    pub(crate) const VOID_POINTER: Type = Type::at(FIRST_POINTER);

    const fn at(index: usize) -> Type {
        Type((index as u32) << QUALIFIER_BITS)
    }

    pub(crate) const fn int(kind: IntKind) -> Type {
        Type::at(FIRST_INT + kind as usize)
    }

    pub(crate) const fn float(kind: FloatKind) -> Type {
        Type::at(FIRST_FLOAT + kind as usize)
    }

    pub(crate) const fn complex(kind: FloatKind) -> Type {
        Type::at(FIRST_COMPLEX + kind as usize)
    }

    /// For the offload model, which holds types as opaque numbers.
    pub(crate) fn to_bits(self) -> u32 {
        self.0
    }

    pub(crate) fn from_bits(bits: u32) -> Type {
        Type(bits)
    }

    fn index(self) -> usize {
        (self.0 >> QUALIFIER_BITS) as usize
    }

    /// An array has none: they belong to its elements.
    pub(crate) fn qualifiers(self) -> Qualifiers {
        Qualifiers::from_bits_truncate(self.0)
    }

    pub(crate) fn unqualified(self) -> Type {
        Type::at(self.index())
    }

    /// `Types::qualified` does this for any type.
    pub(crate) fn with_scalar_qualifiers(self, qualifiers: Qualifiers) -> Type {
        Type(self.0 | qualifiers.bits())
    }

    pub(crate) fn without_atomic(self) -> Type {
        Type(self.0 & !Qualifiers::ATOMIC.bits())
    }

    pub(crate) fn is_const(self) -> bool {
        self.qualifiers().contains(Qualifiers::CONST)
    }

    pub(crate) fn is_volatile(self) -> bool {
        self.qualifiers().contains(Qualifiers::VOLATILE)
    }

    pub(crate) fn is_atomic(self) -> bool {
        self.qualifiers().contains(Qualifiers::ATOMIC)
    }

    pub(crate) fn is_error(self) -> bool {
        self.index() == 0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum TypeKind {
    Error,
    Void,
    Int(IntKind),
    Float(FloatKind),
    Complex(FloatKind),
    Enum(EnumId),
    Pointer(Type),
    Array(Type, Length),
    Function(SignatureId),
    Record(RecordId),
    /// A GNU vector of this many bytes. System headers declare them; they can be laid out but not computed with.
    Vector(Type, u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Length {
    Fixed(u64),
    /// `[]`
    Unknown,
    /// The number of elements is in this hidden `size_t` variable.
    Variable(VarId),
    /// `[*]`
    Unspecified,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SignatureId(u32);
entity_impl!(SignatureId);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Signature {
    pub result: Type,
    /// Adjusted and unqualified.
    pub parameters: Box<[Type]>,
    pub variadic: bool,
    /// False for `f()` and for a K&R definition.
    pub prototyped: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct EnumId(u32);
entity_impl!(EnumId);

#[derive(Debug)]
pub(crate) struct Enumeration {
    pub tag: Option<Symbol>,
    pub span: Span,
    /// `None` until the type is complete.
    pub underlying: Option<IntKind>,
    pub constants: Vec<(Symbol, i128)>,
}

/// What a typedef or an attribute adds to the type beneath it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Alias {
    pub name: Option<Symbol>,
    pub of: Type,
    pub align: Option<u32>,
    pub may_alias: bool,
}

struct Entry {
    kind: TypeKind,
    alias: Option<Alias>,
    plain: Type,
    /// How many pointers, arrays, functions and records lie between this type and its deepest part.
    depth: u32,
    variably_modified: bool,
}

/// The largest object, as on GCC.
pub(crate) const MAX_OBJECT_SIZE: u64 = i64::MAX as u64;

pub(crate) struct Types {
    entries: Vec<Entry>,
    interned: FxHashMap<TypeKind, Type>,
    signatures: PrimaryMap<SignatureId, Signature>,
    interned_signatures: FxHashMap<Signature, SignatureId>,
    pub records: PrimaryMap<RecordId, Record>,
    pub enums: PrimaryMap<EnumId, Enumeration>,
    /// For each member name, the field that is it or, being anonymous, holds it.
    members: FxHashMap<(RecordId, Symbol), u32>,
    char_is_signed: bool,
}

impl Types {
    pub(crate) fn new(char_is_signed: bool) -> Types {
        let mut types = Types {
            entries: Vec::new(),
            interned: FxHashMap::default(),
            signatures: PrimaryMap::new(),
            interned_signatures: FxHashMap::default(),
            records: PrimaryMap::new(),
            enums: PrimaryMap::new(),
            members: FxHashMap::default(),
            char_is_signed,
        };
        let predefined = [TypeKind::Error, TypeKind::Void]
            .into_iter()
            .chain(IntKind::ALL.map(TypeKind::Int))
            .chain(FloatKind::ALL.map(TypeKind::Float))
            .chain(FloatKind::ALL.map(TypeKind::Complex))
            .chain([TypeKind::Pointer(Type::VOID)]);
        for kind in predefined {
            types.intern(kind);
        }
        types
    }

    pub(crate) fn intern(&mut self, kind: TypeKind) -> Type {
        if let Some(&ty) = self.interned.get(&kind) {
            return ty;
        }
        let (depth, variably_modified) = match kind {
            TypeKind::Array(element, Length::Variable(_) | Length::Unspecified) => (self.depth(element) + 1, true),
            TypeKind::Pointer(inner) | TypeKind::Array(inner, _) => {
                (self.depth(inner) + 1, self.is_variably_modified(inner))
            }
            TypeKind::Function(id) => {
                let Signature { result, parameters, .. } = &self.signatures[id];
                let deepest = parameters.iter().fold(self.depth(*result), |depth, &ty| depth.max(self.depth(ty)));
                (deepest + 1, self.is_variably_modified(*result))
            }
            _ => (0, false),
        };
        let ty = Type::at(self.entries.len());
        self.entries.push(Entry { kind, alias: None, plain: ty, depth, variably_modified });
        self.interned.insert(kind, ty);
        ty
    }

    pub(crate) fn pointer_to(&mut self, pointee: Type) -> Type {
        self.intern(TypeKind::Pointer(pointee))
    }

    pub(crate) fn array_of(&mut self, element: Type, length: Length) -> Type {
        self.intern(TypeKind::Array(element, length))
    }

    pub(crate) fn function(&mut self, signature: Signature) -> Type {
        let signatures = &mut self.signatures;
        let id = *self.interned_signatures.entry(signature).or_insert_with_key(|new| signatures.push(new.clone()));
        self.intern(TypeKind::Function(id))
    }

    /// The type that a typedef names, or that an attribute makes.
    pub(crate) fn aliased(&mut self, mut alias: Alias) -> Type {
        if alias.of.is_error() {
            return Type::ERROR;
        }
        let beneath = &self.entries[alias.of.index()];
        if let Some(inherited) = beneath.alias {
            alias.align = alias.align.or(inherited.align);
            alias.may_alias |= inherited.may_alias;
        }
        let ty = Type::at(self.entries.len());
        self.entries.push(Entry { alias: Some(alias), ..*beneath });
        Type(ty.0 | alias.of.qualifiers().bits())
    }

    /// Qualifying an array qualifies its elements (C17 6.7.3).
    pub(crate) fn qualified(&mut self, ty: Type, qualifiers: Qualifiers) -> Type {
        if qualifiers.is_empty() {
            return ty;
        }
        match self.kind(ty) {
            TypeKind::Array(element, length) => {
                let element = self.qualified(element, qualifiers);
                let array = self.array_of(element, length);
                match self.alias(ty) {
                    Some(alias) if alias.align.is_some() => self.aliased(Alias { name: None, of: array, ..alias }),
                    _ => array,
                }
            }
            TypeKind::Function(_) => ty,
            _ => Type(ty.0 | qualifiers.bits()),
        }
    }

    /// Like `Type::unqualified`, but for an array's elements too.
    pub(crate) fn without_qualifiers(&mut self, ty: Type) -> Type {
        let TypeKind::Array(element, length) = self.kind(ty) else { return ty.unqualified() };
        let element = self.without_qualifiers(element);
        self.array_of(element, length)
    }

    pub(crate) fn kind(&self, ty: Type) -> TypeKind {
        self.entries[ty.index()].kind
    }

    pub(crate) fn alias(&self, ty: Type) -> Option<Alias> {
        self.entries[ty.index()].alias
    }

    /// Without its qualifiers, typedef name and attributes.
    pub(crate) fn plain(&self, ty: Type) -> Type {
        self.entries[ty.index()].plain
    }

    pub(crate) fn depth(&self, ty: Type) -> u32 {
        match self.kind(ty) {
            TypeKind::Record(id) => self.records[id].depth,
            _ => self.entries[ty.index()].depth,
        }
    }

    pub(crate) fn is_variably_modified(&self, ty: Type) -> bool {
        self.entries[ty.index()].variably_modified
    }

    /// The integer type itself, or the one under an enumeration.
    pub(crate) fn int_kind(&self, ty: Type) -> Option<IntKind> {
        match self.kind(ty) {
            TypeKind::Int(kind) => Some(kind),
            TypeKind::Enum(id) => Some(self.enums[id].underlying.unwrap_or(IntKind::UInt)),
            _ => None,
        }
    }

    /// The floating type itself, or that of a complex type's parts.
    pub(crate) fn float_kind(&self, ty: Type) -> Option<FloatKind> {
        match self.kind(ty) {
            TypeKind::Float(kind) | TypeKind::Complex(kind) => Some(kind),
            _ => None,
        }
    }

    /// True for signed integers only.
    pub(crate) fn is_signed(&self, ty: Type) -> bool {
        match self.int_kind(ty) {
            Some(IntKind::Char) => self.char_is_signed,
            Some(kind) => kind != kind.to_unsigned(),
            None => false,
        }
    }

    pub(crate) fn is_void(&self, ty: Type) -> bool {
        self.plain(ty) == Type::VOID
    }

    pub(crate) fn is_bool(&self, ty: Type) -> bool {
        self.int_kind(ty) == Some(IntKind::Bool)
    }

    pub(crate) fn is_integer(&self, ty: Type) -> bool {
        matches!(self.kind(ty), TypeKind::Int(_) | TypeKind::Enum(_))
    }

    /// A real floating type.
    pub(crate) fn is_float(&self, ty: Type) -> bool {
        matches!(self.kind(ty), TypeKind::Float(_))
    }

    pub(crate) fn is_complex(&self, ty: Type) -> bool {
        matches!(self.kind(ty), TypeKind::Complex(_))
    }

    pub(crate) fn is_arithmetic(&self, ty: Type) -> bool {
        matches!(self.kind(ty), TypeKind::Int(_) | TypeKind::Enum(_) | TypeKind::Float(_) | TypeKind::Complex(_))
    }

    pub(crate) fn is_pointer(&self, ty: Type) -> bool {
        matches!(self.kind(ty), TypeKind::Pointer(_))
    }

    pub(crate) fn is_scalar(&self, ty: Type) -> bool {
        self.is_arithmetic(ty) || self.is_pointer(ty)
    }

    pub(crate) fn is_array(&self, ty: Type) -> bool {
        matches!(self.kind(ty), TypeKind::Array(..))
    }

    pub(crate) fn is_function(&self, ty: Type) -> bool {
        matches!(self.kind(ty), TypeKind::Function(_))
    }

    pub(crate) fn pointee(&self, ty: Type) -> Option<Type> {
        match self.kind(ty) {
            TypeKind::Pointer(pointee) => Some(pointee),
            _ => None,
        }
    }

    pub(crate) fn element(&self, ty: Type) -> Option<Type> {
        match self.kind(ty) {
            TypeKind::Array(element, _) => Some(element),
            _ => None,
        }
    }

    /// `ty` with every array dimension removed.
    pub(crate) fn innermost_element(&self, mut ty: Type) -> Type {
        while let Some(element) = self.element(ty) {
            ty = element;
        }
        ty
    }

    pub(crate) fn record_id(&self, ty: Type) -> Option<RecordId> {
        match self.kind(ty) {
            TypeKind::Record(id) => Some(id),
            _ => None,
        }
    }

    pub(crate) fn signature(&self, ty: Type) -> Option<&Signature> {
        match self.kind(ty) {
            TypeKind::Function(id) => Some(&self.signatures[id]),
            _ => None,
        }
    }

    /// An array whose size is known only at run time.
    pub(crate) fn is_vla(&self, ty: Type) -> bool {
        match self.kind(ty) {
            TypeKind::Array(_, Length::Variable(_) | Length::Unspecified) => true,
            TypeKind::Array(element, _) => self.is_variably_modified(ty) && self.is_vla(element),
            _ => false,
        }
    }

    /// The hidden variables that hold the run-time lengths of `ty` and of what it points to, outermost first.
    pub(crate) fn length_variables(&self, mut ty: Type) -> Vec<VarId> {
        let mut variables = Vec::new();
        while self.is_variably_modified(ty) {
            ty = match self.kind(ty) {
                TypeKind::Array(element, Length::Variable(variable)) => {
                    variables.push(variable);
                    element
                }
                TypeKind::Array(inner, _) | TypeKind::Pointer(inner) => inner,
                TypeKind::Function(id) => self.signatures[id].result,
                _ => break,
            };
        }
        variables
    }

    /// An object type whose size is known, if only at run time.
    pub(crate) fn is_complete(&self, ty: Type) -> bool {
        match self.kind(ty) {
            TypeKind::Void | TypeKind::Function(_) | TypeKind::Array(_, Length::Unknown) => false,
            TypeKind::Record(id) => self.records[id].complete,
            TypeKind::Enum(id) => self.enums[id].underlying.is_some(),
            _ => true,
        }
    }

    /// `None` for an incomplete type and for a variable-length array. As in GNU C, `void` and functions have size 1.
    pub(crate) fn size(&self, ty: Type) -> Option<u64> {
        match self.kind(ty) {
            TypeKind::Error | TypeKind::Void | TypeKind::Function(_) => Some(1),
            TypeKind::Int(kind) => Some(kind.size()),
            TypeKind::Float(kind) => Some(kind.size()),
            TypeKind::Complex(kind) => Some(2 * kind.size()),
            TypeKind::Enum(id) => self.enums[id].underlying.map(IntKind::size),
            TypeKind::Pointer(_) => Some(8),
            TypeKind::Array(element, Length::Fixed(length)) => Some(self.size(element)?.saturating_mul(length)),
            TypeKind::Array(..) => None,
            TypeKind::Record(id) => self.records[id].complete.then_some(self.records[id].size),
            TypeKind::Vector(_, size) => Some(size.into()),
        }
    }

    pub(crate) fn align(&self, ty: Type) -> u32 {
        if let Some(Alias { align: Some(align), .. }) = self.alias(ty) {
            return align;
        }
        let natural = match self.kind(ty) {
            TypeKind::Complex(kind) => kind.size() as u32,
            TypeKind::Array(element, _) => self.align(element),
            TypeKind::Record(id) => self.records[id].align,
            _ => self.size(ty).unwrap_or(1) as u32,
        };
        match self.size(ty) {
            Some(size @ (2 | 4 | 8 | 16)) if ty.is_atomic() => natural.max(size as u32),
            _ => natural,
        }
    }

    /// The bits in an integer or pointer type's value.
    pub(crate) fn bits(&self, ty: Type) -> u32 {
        self.size(ty).unwrap_or(4).min(16) as u32 * 8
    }

    /// Whether an lvalue of this type may refer to an object of any type.
    pub(crate) fn may_alias(&self, ty: Type) -> bool {
        self.alias(ty).is_some_and(|alias| alias.may_alias)
            || self.record_id(ty).is_some_and(|id| self.records[id].may_alias)
    }

    /// The integer promotions (C17 6.3.1.1); other types stay as they are.
    pub(crate) fn promoted(&self, ty: Type) -> Type {
        match self.kind(ty) {
            TypeKind::Int(kind) if kind < IntKind::Int => Type::INT,
            TypeKind::Enum(_) => Type::int(self.int_kind(ty).map_or(IntKind::Int, |kind| kind.max(IntKind::Int))),
            _ => ty.unqualified(),
        }
    }

    /// The default argument promotions (C17 6.5.2.2).
    pub(crate) fn promoted_argument(&self, ty: Type) -> Type {
        if self.plain(ty) == Type::FLOAT { Type::DOUBLE } else { self.promoted(ty) }
    }

    /// The usual arithmetic conversions (C17 6.3.1.8).
    pub(crate) fn common(&self, a: Type, b: Type) -> Type {
        let (a, b) = (self.promoted(a), self.promoted(b));
        if a == b {
            return a;
        }
        if let Some(kind) = self.float_kind(a).max(self.float_kind(b)) {
            return if self.is_complex(a) || self.is_complex(b) { Type::complex(kind) } else { Type::float(kind) };
        }
        let (Some(a), Some(b)) = (self.int_kind(a), self.int_kind(b)) else { return Type::ERROR };
        let (low, high) = (a.min(b), a.max(b));
        let cannot_hold_low = low == low.to_unsigned() && low.size() == high.size();
        Type::int(if cannot_hold_low { high.to_unsigned() } else { high })
    }
}
