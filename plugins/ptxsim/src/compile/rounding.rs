//! Floating point with any rounding, `.ftz` and `.sat`, in software and on raw bits.

use super::opcode::Opcode;
use crate::ptx::types::Type;
use rustc_apfloat::ieee::{Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

/// `$body` with `$F` as the software type of `$ty`.
macro_rules! by_format {
    ($ty:expr, $F:ident => $body:expr) => {
        match $ty.bits {
            16 => {
                type $F = Half;
                $body
            }
            32 => {
                type $F = Single;
                $body
            }
            _ => {
                type $F = Double;
                $body
            }
        }
    };
}

pub const NEAREST: Round = Round::NearestTiesToEven;

/// `.rn` and the like, or with the suffix `i`, `.rni` and the like.
pub fn take_rounding(opcode: &mut Opcode, suffix: &str) -> Option<Round> {
    opcode.take(|text| match text.strip_suffix(suffix)? {
        "rn" => Some(NEAREST),
        "rz" => Some(Round::TowardZero),
        "rm" => Some(Round::TowardNegative),
        "rp" => Some(Round::TowardPositive),
        _ => None,
    })
}

/// The exact value of a float.
pub fn widen(ty: Type, bits: u64) -> f64 {
    match ty.bits {
        16 => f64::from_bits(narrow::<Half, Double>(Half::from_bits((bits & 0xffff).into()), NEAREST)),
        32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

pub fn round_to(ty: Type, value: f64, round: Round) -> u64 {
    match ty.bits {
        64 => value.to_bits(),
        32 if round == NEAREST => (value as f32).to_bits().into(),
        _ => by_format!(ty, F => narrow::<Double, F>(Double::from_bits(value.to_bits().into()), round)),
    }
}

fn narrow<A: FloatConvert<D>, D: Float>(value: A, round: Round) -> u64 {
    value.convert_r(round, &mut false).value.to_bits() as u64
}

pub fn from_integer(ty: Type, value: i128, round: Round) -> u64 {
    by_format!(ty, F => F::from_i128_r(value, round).value.to_bits() as u64)
}

pub fn to_integral(value: f64, round: Round) -> f64 {
    match round {
        Round::TowardZero => value.trunc(),
        Round::TowardNegative => value.floor(),
        Round::TowardPositive => value.ceil(),
        _ => value.round_ties_even(),
    }
}

#[derive(Clone, Copy)]
pub enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
    Reciprocal,
    Fused,
    Root,
}

pub fn rounded(operation: Operation, ty: Type, operands: [u64; 3], round: Round) -> u64 {
    match operation {
        Operation::Root => root(ty, operands[0], round),
        _ if ty.bits == 32 => arithmetic::<Single>(operation, operands, round),
        _ => arithmetic::<Double>(operation, operands, round),
    }
}

fn arithmetic<F: Float>(operation: Operation, operands: [u64; 3], round: Round) -> u64 {
    let [a, b, c] = operands.map(|bits| F::from_bits(bits.into()));
    let result = match operation {
        Operation::Add => a.add_r(b, round),
        Operation::Subtract => a.sub_r(b, round),
        Operation::Multiply => a.mul_r(b, round),
        Operation::Divide => a.div_r(b, round),
        Operation::Reciprocal => F::from_u128(1).value.div_r(a, round),
        Operation::Fused | Operation::Root => a.mul_add_r(b, c, round),
    };
    result.value.to_bits() as u64
}

/// The nearest root, moved one step if its square, which is exact in quad precision, lies on the wrong side.
fn root(ty: Type, bits: u64, round: Round) -> u64 {
    let quad = |bits| -> Quad { Double::from_bits(widen(ty, bits).to_bits().into()).convert(&mut false).value };
    let nearest = round_to(ty, widen(ty, bits).sqrt(), NEAREST);
    let square = (quad(nearest) * quad(nearest)).value;
    match round {
        Round::TowardPositive if square < quad(bits) => nearest + 1,
        Round::TowardZero | Round::TowardNegative if square > quad(bits) => nearest - 1,
        _ => nearest,
    }
}

/// `.ftz`: a subnormal becomes a zero of its sign.
pub fn flush(ty: Type, bits: u64) -> u64 {
    let exponent = if ty.bits == 64 { f64::INFINITY.to_bits() } else { f32::INFINITY.to_bits().into() };
    if bits & exponent == 0 { bits & 1 << (ty.bits - 1) } else { bits }
}

/// `.sat`: clamps to [+0, 1], and makes NaN +0.
pub fn saturate(ty: Type, bits: u64) -> u64 {
    let value = widen(ty, bits);
    round_to(ty, if value > 0.0 { value.min(1.0) } else { 0.0 }, NEAREST)
}
