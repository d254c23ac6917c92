//! `mov` and `cvt` (PTX ISA, "Data Movement and Conversion Instructions").

use super::Result;
use super::bits::boolean;
use super::float::by_float;
use super::function::Builder;
use super::opcode::VALUES;
use super::rounding::{NEAREST, from_integer, round_to, take_rounding, to_integral, widen};
use crate::exec::Op;
use crate::exec::ops::{self, Sized, binary, unary};
use crate::ptx::syntax::Operand;
use crate::ptx::types::{Class, Type};
use rustc_apfloat::Round;

const CONVERTIBLE: &str = "u8 u16 u32 u64 s8 s16 s32 s64 f16 f32 f64";

impl<'a> Builder<'_, 'a> {
    pub fn mov(&mut self) -> Result {
        let [d, a] = self.expect()?;
        if self.opcode.flag("pred") {
            let (d, a) = (self.destination(d, Type::PRED)?, self.predicate(a)?);
            return self.emit(ops::logic(d, a, a, boolean("mov")));
        }
        let ty = self.opcode.type_among(VALUES)?;
        match (d, a) {
            (Operand::Vector(parts), whole) => self.unpack(ty, parts, whole),
            (whole, Operand::Vector(parts)) => self.pack(ty, whole, parts),
            _ => {
                let (d, (a, _)) = (self.destination(d, ty)?, self.source_or_address(a, ty)?);
                self.emit(ops::copy(d, a, ty.bits == 64))
            }
        }
    }

    fn unpack(&mut self, ty: Type, parts: &[Operand<'a>], whole: &Operand<'a>) -> Result {
        let (part, whole) = (part_type(ty, parts)?, self.source(whole, ty)?);
        for (index, operand) in parts.iter().enumerate() {
            let (slots, shift) = ([self.destination(operand, part)?, whole], index as u32 * part.bits);
            self.emit(match ty.bits {
                64 => unary(slots, move |a: u64| a.wrapping_shr(shift) as u32),
                _ => unary(slots, move |a: u32| a.wrapping_shr(shift)),
            })?;
        }
        Ok(())
    }

    fn pack(&mut self, ty: Type, whole: &Operand<'a>, parts: &[Operand<'a>]) -> Result {
        let (part, d) = (part_type(ty, parts)?, self.destination(whole, ty)?);
        let sources =
            parts.iter().map(|operand| Ok((self.source(operand, part)?, false))).collect::<Result<Vec<_>>>()?;
        if part.bits == 32 {
            let join = |low: u32, high: u32| u64::from(high) << 32 | u64::from(low);
            return self.emit(binary([d, sources[0].0, sources[1].0], join));
        }
        let join =
            move |parts: [u64; 4]| parts.iter().rfold(0, |whole, value| whole << part.bits | value & part.mask());
        self.emit(ops::each_lane((d, ty.bits == 64), sources, Box::new(join)))
    }

    pub fn convert(&mut self) -> Result {
        let (to, from) = (self.opcode.type_among(CONVERTIBLE)?, self.opcode.type_among(CONVERTIBLE)?);
        let [d, a] = self.expect()?;
        let (d, mut a) = (self.wider_destination(d, to)?, self.wider_source(a, from)?);
        if (to.is_float() && d.1 != (to.bits == 64)) || (from.is_float() && a.1 != (from.bits == 64)) {
            return Err("a floating-point operand must have a register of its own size".into());
        }
        let flush = (to == Type::F32 || from == Type::F32) && self.opcode.flag("ftz");
        let saturate = self.opcode.flag("sat");
        if flush && from == Type::F32 {
            a.0 = self.flushed(a.0, from)?;
        }
        let mut rounding =
            |suffix| take_rounding(&mut self.opcode, suffix).ok_or("it lacks the right rounding modifier");
        let op = match (to.is_float(), from.is_float()) {
            (false, false) if saturate => slowly(d, a, move |a| to.saturate(from.value(a))),
            (false, false) => return self.convert_integer(d, a, to, from),
            (false, true) => float_to_integer(d, a, to, from, rounding("i")?),
            (true, false) => integer_to_float(d, a, to, from, rounding("")?),
            (true, true) if to.bits < from.bits => float_to_float(d, a, to, from, rounding("")?),
            (true, true) if to.bits > from.bits => float_to_float(d, a, to, from, NEAREST),
            (true, true) => match rounding("i") {
                Ok(round) => float_to_integral(d, a, to, round),
                Err(_) => ops::copy(d.0, a.0, d.1),
            },
        };
        self.emit(op)?;
        self.adjust_result(d.0, to, flush && to == Type::F32, saturate && to.is_float())
    }

    fn convert_integer(&mut self, d: Sized, a: Sized, to: Type, from: Type) -> Result {
        self.emit(resize(d, a, if to.bits <= from.bits { to } else { from }))?;
        // The sign must stop at the type's end even in a wider register.
        if to.bits > from.bits && from.is_signed() && !to.is_signed() && to.bits < if d.1 { 64 } else { 32 } {
            self.emit(resize(d, d, to))?;
        }
        Ok(())
    }
}

fn part_type(whole: Type, parts: &[Operand]) -> Result<Type> {
    match parts.len() as u32 {
        count @ (2 | 4) if whole.class == Class::Bits && whole.bits / count >= 8 => {
            Ok(whole.with_bits(whole.bits / count))
        }
        _ => Err(format!("{whole} cannot be split into {} parts", parts.len())),
    }
}

/// Extends the low bits of `a`, which are a `ty`, to fill `d`.
pub fn resize((d, d_wide): Sized, (a, a_wide): Sized, ty: Type) -> Op {
    let (mask, sign) = (ty.mask(), ty.sign_bit());
    let extend = move |a: u64| (a & mask ^ sign).wrapping_sub(sign);
    match (d_wide, a_wide) {
        (false, false) => unary([d, a], move |a: u32| extend(a.into()) as u32),
        (false, true) => unary([d, a], move |a: u64| extend(a) as u32),
        (true, false) => unary([d, a], move |a: u32| extend(a.into())),
        (true, true) => unary([d, a], extend),
    }
}

fn slowly(d: Sized, a: Sized, f: impl Fn(u64) -> u64 + Send + Sync + 'static) -> Op {
    ops::each_lane(d, vec![a], Box::new(move |[a, ..]| f(a)))
}

/// Saturates. NaN gives 0 from `f32` to a type below 64 bits, and otherwise a value with only its top bit set.
fn float_to_integer(d: Sized, a: Sized, to: Type, from: Type, round: Round) -> Op {
    let nan = if from.bits == 64 || to.bits == 64 { to.value(1 << (to.bits - 1)) as u64 } else { 0 };
    match (to, d.1, round) {
        (Type::S32, false, Round::TowardZero) if from.bits >= 32 => {
            by_float!(from, T => unary([d.0, a.0], move |a: T| if a.is_nan() { nan as i32 } else { a as i32 }))
        }
        _ => slowly(d, a, move |a| match widen(from, a) {
            value if value.is_nan() => nan,
            value => to.saturate(to_integral(value, round) as i128),
        }),
    }
}

fn integer_to_float(d: Sized, a: Sized, to: Type, from: Type, round: Round) -> Op {
    let slots = [d.0, a.0];
    match (from.bits, from.is_signed(), a.1) {
        _ if round != NEAREST || to.bits == 16 => slowly(d, a, move |a| from_integer(to, from.value(a), round)),
        (32, true, false) => by_float!(to, T => unary(slots, |a: i32| a as T)),
        (32, false, false) => by_float!(to, T => unary(slots, |a: u32| a as T)),
        (64, true, _) => by_float!(to, T => unary(slots, |a: i64| a as T)),
        (64, false, _) => by_float!(to, T => unary(slots, |a: u64| a as T)),
        _ => slowly(d, a, move |a| round_to(to, from.value(a) as i64 as f64, NEAREST)),
    }
}

fn float_to_float(d: Sized, a: Sized, to: Type, from: Type, round: Round) -> Op {
    match (to, from, round) {
        (Type::F64, Type::F32, _) => unary::<f32, f64>([d.0, a.0], f64::from),
        (Type::F32, Type::F64, NEAREST) => unary([d.0, a.0], |a: f64| a as f32),
        _ => slowly(d, a, move |a| round_to(to, widen(from, a), round)),
    }
}

fn float_to_integral(d: Sized, a: Sized, ty: Type, round: Round) -> Op {
    match round {
        NEAREST if ty.bits >= 32 => by_float!(ty, T => unary([d.0, a.0], T::round_ties_even)),
        _ => slowly(d, a, move |a| round_to(ty, to_integral(widen(ty, a), round), NEAREST)),
    }
}
