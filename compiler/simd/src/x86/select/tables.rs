//! The instruction for each operation. AVX2 and AVX-512 share a mnemonic wherever they can.

use ferry_ir::{BinaryOp, Cast, Condition};
use iced_x86::Mnemonic::{self, *};

use crate::x86::code::Flags;

/// For 32-bit and for 64-bit elements.
#[derive(Clone, Copy)]
pub struct Pair(pub Mnemonic, pub Mnemonic);

impl Pair {
    pub fn of(self, element: u32) -> Mnemonic {
        if element == 8 { self.1 } else { self.0 }
    }
}

pub const BROADCAST: Pair = Pair(Vbroadcastss, Vpbroadcastq);
pub const BROADCAST_GENERAL: Pair = Pair(Vpbroadcastd, Vpbroadcastq);
pub const MOVE_GENERAL: Pair = Pair(Vmovd, Vmovq);
pub const MOVE_SCALAR: Pair = Pair(Vmovss, Vmovsd);
pub const MOVE_VECTOR: Pair = Pair(Vmovups, Vmovupd);
pub const MOVE_MASKED: Pair = Pair(Vmaskmovps, Vmaskmovpd);
pub const BLEND_BY_OPMASK: Pair = Pair(Vblendmps, Vblendmpd);
pub const BLEND_BY_VECTOR: Pair = Pair(Vblendvps, Vblendvpd);
pub const COMPARE_FLOATS: Pair = Pair(Vcmpps, Vcmppd);
pub const COMPARE_SIGNED: Pair = Pair(Vpcmpd, Vpcmpq);
pub const COMPARE_UNSIGNED: Pair = Pair(Vpcmpud, Vpcmpuq);
pub const COMPARE_EQUAL: Pair = Pair(Vpcmpeqd, Vpcmpeqq);
pub const COMPARE_GREATER: Pair = Pair(Vpcmpgtd, Vpcmpgtq);
pub const COMPARE_SCALAR_FLOATS: Pair = Pair(Vucomiss, Vucomisd);
pub const SIGN_BITS: Pair = Pair(Vmovmskps, Vmovmskpd);
pub const RANGE: Pair = Pair(Vrangeps, Vrangepd);
pub const SCALAR_TO_FLOAT: Pair = Pair(Vcvtsi2ss, Vcvtsi2sd);
pub const SCALAR_TO_INTEGER: Pair = Pair(Vcvttss2si, Vcvttsd2si);
/// By the size of an index, then of an element.
pub const GATHER: [Pair; 2] = [Pair(Vpgatherdd, Vpgatherdq), Pair(Vpgatherqd, Vpgatherqq)];
pub const SCATTER: [Pair; 2] = [Pair(Vpscatterdd, Vpscatterdq), Pair(Vpscatterqd, Vpscatterqq)];

/// On all elements, and on the lowest alone.
#[derive(Clone, Copy)]
pub struct FloatForms {
    pub packed: Pair,
    pub scalar: Pair,
}

const fn float(ps: Mnemonic, pd: Mnemonic, ss: Mnemonic, sd: Mnemonic) -> FloatForms {
    FloatForms { packed: Pair(ps, pd), scalar: Pair(ss, sd) }
}

pub const SQRT: FloatForms = float(Vsqrtps, Vsqrtpd, Vsqrtss, Vsqrtsd);
/// For AVX2 and for AVX-512.
pub const ROUND: [FloatForms; 2] =
    [float(Vroundps, Vroundpd, Vroundss, Vroundsd), float(Vrndscaleps, Vrndscalepd, Vrndscaless, Vrndscalesd)];

/// By whether the product is negated, and whether the addend is; then the form that overwrites a factor, and the
/// one that overwrites the addend.
pub const FUSED: [[[FloatForms; 2]; 2]; 2] = [
    [
        [
            float(Vfmadd213ps, Vfmadd213pd, Vfmadd213ss, Vfmadd213sd),
            float(Vfmadd231ps, Vfmadd231pd, Vfmadd231ss, Vfmadd231sd),
        ],
        [
            float(Vfmsub213ps, Vfmsub213pd, Vfmsub213ss, Vfmsub213sd),
            float(Vfmsub231ps, Vfmsub231pd, Vfmsub231ss, Vfmsub231sd),
        ],
    ],
    [
        [
            float(Vfnmadd213ps, Vfnmadd213pd, Vfnmadd213ss, Vfnmadd213sd),
            float(Vfnmadd231ps, Vfnmadd231pd, Vfnmadd231ss, Vfnmadd231sd),
        ],
        [
            float(Vfnmsub213ps, Vfnmsub213pd, Vfnmsub213ss, Vfnmsub213sd),
            float(Vfnmsub231ps, Vfnmsub231pd, Vfnmsub231ss, Vfnmsub231sd),
        ],
    ],
];

pub fn float_binary(op: BinaryOp) -> Option<FloatForms> {
    Some(match op {
        BinaryOp::FAdd => float(Vaddps, Vaddpd, Vaddss, Vaddsd),
        BinaryOp::FSub => float(Vsubps, Vsubpd, Vsubss, Vsubsd),
        BinaryOp::FMul => float(Vmulps, Vmulpd, Vmulss, Vmulsd),
        BinaryOp::FDiv => float(Vdivps, Vdivpd, Vdivss, Vdivsd),
        BinaryOp::FMin => float(Vminps, Vminpd, Vminss, Vminsd),
        BinaryOp::FMax => float(Vmaxps, Vmaxpd, Vmaxss, Vmaxsd),
        _ => return None,
    })
}

/// The selector builds the 64-bit product, minimum and maximum itself for AVX2.
pub fn vector_binary(op: BinaryOp, has_avx512: bool) -> Option<Pair> {
    let bitwise = |avx2, avx512| if has_avx512 { avx512 } else { Pair(avx2, avx2) };
    Some(match op {
        BinaryOp::Add => Pair(Vpaddd, Vpaddq),
        BinaryOp::Sub => Pair(Vpsubd, Vpsubq),
        BinaryOp::Mul => Pair(Vpmulld, Vpmullq),
        BinaryOp::And => bitwise(Vpand, Pair(Vpandd, Vpandq)),
        BinaryOp::Or => bitwise(Vpor, Pair(Vpord, Vporq)),
        BinaryOp::Xor => bitwise(Vpxor, Pair(Vpxord, Vpxorq)),
        BinaryOp::Shl => Pair(Vpsllvd, Vpsllvq),
        BinaryOp::LShr => Pair(Vpsrlvd, Vpsrlvq),
        BinaryOp::AShr => Pair(Vpsravd, Vpsravq),
        BinaryOp::RotateLeft => Pair(Vprolvd, Vprolvq),
        BinaryOp::SMin => Pair(Vpminsd, Vpminsq),
        BinaryOp::SMax => Pair(Vpmaxsd, Vpmaxsq),
        BinaryOp::UMin => Pair(Vpminud, Vpminuq),
        BinaryOp::UMax => Pair(Vpmaxud, Vpmaxuq),
        _ => return float_binary(op).map(|forms| forms.packed),
    })
}

pub fn vector_shift_by_constant(op: BinaryOp) -> Option<Pair> {
    Some(match op {
        BinaryOp::Shl => Pair(Vpslld, Vpsllq),
        BinaryOp::LShr => Pair(Vpsrld, Vpsrlq),
        BinaryOp::AShr => Pair(Vpsrad, Vpsraq),
        BinaryOp::RotateLeft => Pair(Vprold, Vprolq),
        _ => return None,
    })
}

/// A vector conversion, by the sizes of the elements that it reads and writes.
pub fn conversion(cast: Cast, from: u32, to: u32) -> Option<Mnemonic> {
    let [narrow, widening, narrowing, wide] = match cast {
        Cast::SignExtend => [INVALID, Vpmovsxdq, INVALID, INVALID],
        Cast::ZeroExtend => [INVALID, Vpmovzxdq, INVALID, INVALID],
        Cast::Float => [INVALID, Vcvtps2pd, Vcvtpd2ps, INVALID],
        Cast::SignedToFloat => [Vcvtdq2ps, Vcvtdq2pd, Vcvtqq2ps, Vcvtqq2pd],
        Cast::UnsignedToFloat => [Vcvtudq2ps, Vcvtudq2pd, Vcvtuqq2ps, Vcvtuqq2pd],
        Cast::FloatToSigned => [Vcvttps2dq, Vcvttps2qq, Vcvttpd2dq, Vcvttpd2qq],
        Cast::FloatToUnsigned => [Vcvttps2udq, Vcvttps2uqq, Vcvttpd2udq, Vcvttpd2uqq],
        Cast::Truncate | Cast::Bits => return None,
    };
    Some(if from == 8 { Pair(narrowing, wide).of(to) } else { Pair(narrow, widening).of(to) })
}

/// The instruction that overwrites its first operand, and for a shift the one whose count is a register.
pub fn scalar_binary(op: BinaryOp) -> Option<(Mnemonic, Option<Mnemonic>)> {
    Some(match op {
        BinaryOp::Add => (Add, None),
        BinaryOp::Sub => (Sub, None),
        BinaryOp::Mul => (Imul, None),
        BinaryOp::And => (And, None),
        BinaryOp::Or => (Or, None),
        BinaryOp::Xor => (Xor, None),
        BinaryOp::Shl => (Shl, Some(Shlx)),
        BinaryOp::LShr => (Shr, Some(Shrx)),
        BinaryOp::AShr => (Sar, Some(Sarx)),
        _ => return None,
    })
}

/// For a minimum or maximum, the condition under which it takes its first argument.
pub fn extremum(op: BinaryOp) -> Option<Condition> {
    Some(match op {
        BinaryOp::SMin => Condition::SLt,
        BinaryOp::SMax => Condition::SGt,
        BinaryOp::UMin => Condition::ULt,
        BinaryOp::UMax => Condition::UGt,
        _ => return None,
    })
}

pub fn is_commutative(op: BinaryOp) -> bool {
    use BinaryOp::*;
    matches!(op, Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax | FAdd | FMul | FMin | FMax)
}

pub struct Comparison {
    /// The family of AVX-512 instructions.
    pub family: Pair,
    /// Its immediate. Flipping bit 2 gives the opposite, for floats and for integers.
    pub predicate: i64,
    /// After a scalar comparison, which for floats has the greater operand first.
    pub flags: Flags,
}

pub const OPPOSITE_PREDICATE: i64 = 4;

pub fn comparison(condition: Condition) -> Comparison {
    let (family, predicate, flags) = match condition {
        Condition::Eq => (COMPARE_SIGNED, 0, Flags::Equal),
        Condition::Ne => (COMPARE_SIGNED, 4, Flags::NotEqual),
        Condition::SLt => (COMPARE_SIGNED, 1, Flags::Less),
        Condition::SLe => (COMPARE_SIGNED, 2, Flags::LessOrEqual),
        Condition::SGt => (COMPARE_SIGNED, 6, Flags::Greater),
        Condition::SGe => (COMPARE_SIGNED, 5, Flags::GreaterOrEqual),
        Condition::ULt => (COMPARE_UNSIGNED, 1, Flags::Below),
        Condition::ULe => (COMPARE_UNSIGNED, 2, Flags::BelowOrEqual),
        Condition::UGt => (COMPARE_UNSIGNED, 6, Flags::Above),
        Condition::UGe => (COMPARE_UNSIGNED, 5, Flags::AboveOrEqual),
        Condition::FEq => (COMPARE_FLOATS, 0, Flags::Equal),
        Condition::FNe => (COMPARE_FLOATS, 4, Flags::NotEqual),
        Condition::FLt => (COMPARE_FLOATS, 17, Flags::Above),
        Condition::FLe => (COMPARE_FLOATS, 18, Flags::AboveOrEqual),
        Condition::FGt => (COMPARE_FLOATS, 30, Flags::Above),
        Condition::FGe => (COMPARE_FLOATS, 29, Flags::AboveOrEqual),
        Condition::FUnordered => (COMPARE_FLOATS, 3, Flags::Parity),
    };
    Comparison { family, predicate, flags }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Logic {
    And,
    /// The second operand and the opposite of the first.
    AndNot,
    Or,
    Xor,
}

impl Logic {
    pub fn of(op: BinaryOp) -> Logic {
        match op {
            BinaryOp::And => Logic::And,
            BinaryOp::Or => Logic::Or,
            _ => Logic::Xor,
        }
    }

    pub fn on_vectors(self) -> Mnemonic {
        [Vandps, Vandnps, Vorps, Vxorps][self as usize]
    }

    pub fn on_opmasks(self) -> Mnemonic {
        [Kandw, Kandnw, Korw, Kxorw][self as usize]
    }
}
