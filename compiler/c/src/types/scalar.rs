//! The arithmetic types of the LP64 data model.

/// The integer types, in order of rank; each unsigned type follows its signed one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum IntKind {
    Bool,
    Char,
    SChar,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    LongLong,
    ULongLong,
    Int128,
    UInt128,
}

impl IntKind {
    pub(crate) const ALL: [IntKind; 14] = {
        use IntKind::*;
        [Bool, Char, SChar, UChar, Short, UShort, Int, UInt, Long, ULong, LongLong, ULongLong, Int128, UInt128]
    };

    pub(crate) fn size(self) -> u64 {
        [1, 1, 2, 4, 8, 8, 16][self.rank()]
    }

    /// The integer conversion rank (C17 6.3.1.1).
    pub(crate) fn rank(self) -> usize {
        if self == IntKind::Char { 1 } else { self as usize / 2 }
    }

    pub(crate) fn to_unsigned(self) -> IntKind {
        if self == IntKind::Bool { self } else { Self::ALL[self.rank() * 2 + 1] }
    }

    pub(crate) fn of_size(size: u64, signed: bool) -> Option<IntKind> {
        let kind = Self::ALL[2..].iter().find(|kind| kind.size() == size)?;
        Some(if signed { *kind } else { kind.to_unsigned() })
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            IntKind::Bool => "_Bool",
            IntKind::Char => "char",
            IntKind::SChar => "signed char",
            IntKind::UChar => "unsigned char",
            IntKind::Short => "short",
            IntKind::UShort => "unsigned short",
            IntKind::Int => "int",
            IntKind::UInt => "unsigned int",
            IntKind::Long => "long",
            IntKind::ULong => "unsigned long",
            IntKind::LongLong => "long long",
            IntKind::ULongLong => "unsigned long long",
            IntKind::Int128 => "__int128",
            IntKind::UInt128 => "unsigned __int128",
        }
    }
}

/// The real floating types. The usual arithmetic conversions pick the later of two (C23 H.4.3).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum FloatKind {
    Float,
    Float32,
    Float32x,
    Double,
    Float64,
    Float64x,
    LongDouble,
    Float128,
}

/// How a floating type is represented; several types share each format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum FloatFormat {
    Single,
    Double,
    X87,
    Quad,
}

impl FloatKind {
    pub(crate) const ALL: [FloatKind; 8] = {
        use FloatKind::*;
        [Float, Float32, Float32x, Double, Float64, Float64x, LongDouble, Float128]
    };

    pub(crate) fn format(self) -> FloatFormat {
        match self {
            FloatKind::Float | FloatKind::Float32 => FloatFormat::Single,
            FloatKind::Float32x | FloatKind::Double | FloatKind::Float64 => FloatFormat::Double,
            FloatKind::Float64x | FloatKind::LongDouble => FloatFormat::X87,
            FloatKind::Float128 => FloatFormat::Quad,
        }
    }

    pub(crate) fn size(self) -> u64 {
        match self.format() {
            FloatFormat::Single => 4,
            FloatFormat::Double => 8,
            FloatFormat::X87 | FloatFormat::Quad => 16,
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            FloatKind::Float => "float",
            FloatKind::Float32 => "_Float32",
            FloatKind::Float32x => "_Float32x",
            FloatKind::Double => "double",
            FloatKind::Float64 => "_Float64",
            FloatKind::Float64x => "_Float64x",
            FloatKind::LongDouble => "long double",
            FloatKind::Float128 => "_Float128",
        }
    }
}
