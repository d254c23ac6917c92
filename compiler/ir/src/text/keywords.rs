//! The word for each case of the IR's plain enums.

use crate::parallel::{Family, ReduceOp};
use crate::*;

pub trait Keyword: Copy + PartialEq + 'static {
    const ALL: &[Self];

    fn word(self) -> &'static str;

    fn from_word(word: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|case| case.word() == word)
    }
}

macro_rules! keywords {
    ($($ty:ident { $($case:ident $word:literal)* })*) => {$(
        impl Keyword for $ty {
            const ALL: &[Self] = &[$($ty::$case),*];

            fn word(self) -> &'static str {
                match self {
                    $($ty::$case => $word,)*
                }
            }
        }
    )*};
}

keywords! {
    Type { Bool "bool" I8 "i8" I16 "i16" I32 "i32" I64 "i64" I128 "i128" F32 "f32" F64 "f64" F80 "f80" F128 "f128"
        Ptr "ptr" }
    UnaryOp { LeadingZeros "clz" TrailingZeros "ctz" PopCount "popcount" ByteSwap "bswap" FNeg "fneg" FAbs "fabs"
        Sqrt "sqrt" Floor "floor" Ceil "ceil" FTrunc "ftrunc" RoundEven "round_even" }
    BinaryOp { Add "add" Sub "sub" Mul "mul" SMulHigh "smul_high" UMulHigh "umul_high" SDiv "sdiv" UDiv "udiv"
        SRem "srem" URem "urem" And "and" Or "or" Xor "xor" Shl "shl" LShr "lshr" AShr "ashr" RotateLeft "rotl"
        SMin "smin" SMax "smax" UMin "umin" UMax "umax" FAdd "fadd" FSub "fsub" FMul "fmul" FDiv "fdiv" FMin "fmin"
        FMax "fmax" CopySign "copysign" }
    Condition { Eq "eq" Ne "ne" SLt "slt" SLe "sle" SGt "sgt" SGe "sge" ULt "ult" ULe "ule" UGt "ugt" UGe "uge"
        FEq "feq" FNe "fne" FLt "flt" FLe "fle" FGt "fgt" FGe "fge" FUnordered "funordered" }
    Cast { Truncate "trunc" ZeroExtend "zext" SignExtend "sext" Float "fconvert" SignedToFloat "signed_to_float"
        UnsignedToFloat "unsigned_to_float" FloatToSigned "float_to_signed" FloatToUnsigned "float_to_unsigned"
        Bits "bits" }
    Ordering { Relaxed "relaxed" Acquire "acquire" Release "release" AcqRel "acq_rel" SeqCst "seq_cst" }
    AtomicOp { Exchange "exchange" Add "add" Sub "sub" And "and" Or "or" Xor "xor" Nand "nand" SMin "smin" SMax "smax"
        UMin "umin" UMax "umax" FAdd "fadd" }
    ReduceOp { Add "add" Mul "mul" And "and" Or "or" Xor "xor" SMin "smin" SMax "smax" UMin "umin" UMax "umax"
        FMin "fmin" FMax "fmax" }
    Family { OpenAcc "openacc" OpenMp "openmp" }
    Extension { None "none" Signed "signed" Unsigned "unsigned" }
    Linkage { External "external" Internal "internal" Weak "weak" Common "common" InlineOnly "inline_only" }
    Visibility { Default "default" Hidden "hidden" Protected "protected" }
    Placement { Implicit "implicit" Both "host_and_device" HostOnly "host_only" DeviceOnly "device_only" Link "link" }
    CodeReferenceKind { Call "call" AddressSlot "address" }
}

impl std::fmt::Display for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.word())
    }
}
