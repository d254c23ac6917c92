//! Keywords, with GNU C's alternative spellings.

use ferry_preprocessor::{Interner, Standard};

use crate::Options;
use crate::types::{FloatKind, Qualifiers};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Keyword {
    Storage(StorageClass),
    ThreadLocal,
    Constexpr,
    Qualifier(Qualifiers),
    Base(BaseWord),
    Short,
    Long,
    Signed,
    Unsigned,
    Complex,
    Struct,
    Union,
    Enum,
    Typeof,
    TypeofUnqual,
    Alignas,
    Inline,
    Noreturn,
    Attribute,
    /// A type that Ferry does not have.
    Unsupported,

    Extension,
    StaticAssert,
    Asm,
    LocalLabel,
    If,
    Else,
    Switch,
    Case,
    Default,
    While,
    Do,
    For,
    Goto,
    Break,
    Continue,
    Return,

    Sizeof,
    Alignof,
    Generic,
    Real,
    Imag,
    True,
    False,
    Nullptr,
    FunctionName,
    VaArg,
    Offsetof,
    TypesCompatible,
    ChooseExpr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StorageClass {
    Typedef,
    Extern,
    Static,
    Auto,
    Register,
}

/// The type specifiers of which a declaration has at most one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BaseWord {
    Void,
    Bool,
    Char,
    Int,
    Int128,
    Float(FloatKind),
    AutoType,
}

impl Keyword {
    pub(super) fn starts_type(self) -> bool {
        use Keyword::*;
        let is_word = matches!(self, Qualifier(_) | Base(_) | Short | Long | Signed | Unsigned | Complex | Unsupported);
        is_word || matches!(self, Struct | Union | Enum | Typeof | TypeofUnqual | Alignas | Attribute)
    }

    pub(super) fn starts_declaration(self) -> bool {
        use Keyword::*;
        self.starts_type() || matches!(self, Storage(_) | ThreadLocal | Constexpr | Inline | Noreturn | StaticAssert)
    }
}

/// Each keyword, its spellings in every dialect, and its spelling from C23 on.
const SPELLINGS: &[(Keyword, &str, &str)] = {
    use Keyword::*;
    &[
        (Storage(StorageClass::Typedef), "typedef", ""),
        (Storage(StorageClass::Extern), "extern", ""),
        (Storage(StorageClass::Static), "static", ""),
        (Storage(StorageClass::Auto), "auto", ""),
        (Storage(StorageClass::Register), "register", ""),
        (ThreadLocal, "_Thread_local __thread", "thread_local"),
        (Constexpr, "", "constexpr"),
        (Qualifier(Qualifiers::CONST), "const __const __const__", ""),
        (Qualifier(Qualifiers::VOLATILE), "volatile __volatile __volatile__", ""),
        (Qualifier(Qualifiers::RESTRICT), "__restrict __restrict__", ""),
        (Qualifier(Qualifiers::ATOMIC), "_Atomic", ""),
        (Base(BaseWord::Void), "void", ""),
        (Base(BaseWord::Bool), "_Bool", "bool"),
        (Base(BaseWord::Char), "char", ""),
        (Base(BaseWord::Int), "int", ""),
        (Base(BaseWord::Int128), "__int128 __int128__", ""),
        (Base(BaseWord::Float(FloatKind::Float)), "float", ""),
        (Base(BaseWord::Float(FloatKind::Double)), "double", ""),
        (Base(BaseWord::Float(FloatKind::Float32)), "_Float32", ""),
        (Base(BaseWord::Float(FloatKind::Float32x)), "_Float32x", ""),
        (Base(BaseWord::Float(FloatKind::Float64)), "_Float64", ""),
        (Base(BaseWord::Float(FloatKind::Float64x)), "_Float64x", ""),
        (Base(BaseWord::Float(FloatKind::Float128)), "_Float128 __float128", ""),
        (Base(BaseWord::Float(FloatKind::LongDouble)), "__float80", ""),
        (Base(BaseWord::AutoType), "__auto_type", ""),
        (Short, "short", ""),
        (Long, "long", ""),
        (Signed, "signed __signed __signed__", ""),
        (Unsigned, "unsigned", ""),
        (Complex, "_Complex __complex __complex__", ""),
        (Struct, "struct", ""),
        (Union, "union", ""),
        (Enum, "enum", ""),
        (Typeof, "__typeof __typeof__", "typeof"),
        (TypeofUnqual, "__typeof_unqual __typeof_unqual__", "typeof_unqual"),
        (Alignas, "_Alignas", "alignas"),
        (Inline, "__inline __inline__", ""),
        (Noreturn, "_Noreturn", ""),
        (Attribute, "__attribute __attribute__", ""),
        (Unsupported, "_Imaginary _BitInt _Float16 __bf16 _Decimal32 _Decimal64 _Decimal128", ""),
        (Extension, "__extension__", ""),
        (StaticAssert, "_Static_assert", "static_assert"),
        (Asm, "__asm __asm__", ""),
        (LocalLabel, "__label__", ""),
        (If, "if", ""),
        (Else, "else", ""),
        (Switch, "switch", ""),
        (Case, "case", ""),
        (Default, "default", ""),
        (While, "while", ""),
        (Do, "do", ""),
        (For, "for", ""),
        (Goto, "goto", ""),
        (Break, "break", ""),
        (Continue, "continue", ""),
        (Return, "return", ""),
        (Sizeof, "sizeof", ""),
        (Alignof, "_Alignof __alignof __alignof__", "alignof"),
        (Generic, "_Generic", ""),
        (Real, "__real __real__", ""),
        (Imag, "__imag __imag__", ""),
        (True, "", "true"),
        (False, "", "false"),
        (Nullptr, "", "nullptr"),
        (FunctionName, "__func__ __FUNCTION__ __PRETTY_FUNCTION__", ""),
        (VaArg, "__builtin_va_arg", ""),
        (Offsetof, "__builtin_offsetof", ""),
        (TypesCompatible, "__builtin_types_compatible_p", ""),
        (ChooseExpr, "__builtin_choose_expr", ""),
    ]
};

/// The keyword, if any, for each symbol of the unit.
pub(super) fn table(names: &Interner, options: &Options) -> Vec<Option<Keyword>> {
    let mut table = vec![None; names.count()];
    let mut add = |keyword, spellings: &str, enabled: bool| {
        for symbol in spellings.split_whitespace().filter(|_| enabled).filter_map(|spelling| names.get(spelling)) {
            table[symbol.index()] = Some(keyword);
        }
    };
    for &(keyword, spellings, in_c23) in SPELLINGS {
        add(keyword, spellings, true);
        add(keyword, in_c23, options.standard >= Standard::C23);
    }
    add(Keyword::Qualifier(Qualifiers::RESTRICT), "restrict", options.standard >= Standard::C99);
    add(Keyword::Inline, "inline", options.standard >= Standard::C99 || options.gnu);
    add(Keyword::Asm, "asm", options.gnu);
    add(Keyword::Typeof, "typeof", options.gnu);
    table
}

/// Whether this is a built-in function that has syntax of its own.
pub(crate) fn is_builtin(name: &str) -> bool {
    name.starts_with("__builtin_") && SPELLINGS.iter().any(|row| row.1 == name)
}
