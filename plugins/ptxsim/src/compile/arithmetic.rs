//! Integer arithmetic (PTX ISA, "Integer Arithmetic Instructions" and "Extended-Precision Integer Arithmetic").

use super::Result;
use super::function::Builder;
use super::opcode::INTEGERS;
use crate::exec::ops::{binary, ternary, unary};
use crate::exec::{Mask, Slot, lanes};
use crate::ptx::types::Type;

/// `$op` with `$T` as the unsigned type that holds `$ty`.
macro_rules! by_width {
    ($ty:expr, $T:ident => $op:expr) => {
        if $ty.bits == 64 {
            type $T = u64;
            $op
        } else {
            type $T = u32;
            $op
        }
    };
}

/// `$op` with `$T` as the type that holds `$ty` and has its sign.
macro_rules! by_integer {
    ($ty:expr, $T:ident => $op:expr) => {
        match ($ty.is_signed(), $ty.bits) {
            (true, 64) => {
                type $T = i64;
                $op
            }
            (true, _) => {
                type $T = i32;
                $op
            }
            (false, _) => $crate::compile::arithmetic::by_width!($ty, $T => $op),
        }
    };
}

pub(super) use {by_integer, by_width};

impl Builder<'_, '_> {
    pub fn add(&mut self) -> Result {
        let (ty, subtract) = (self.opcode.type_among(INTEGERS)?, self.opcode.name.starts_with("sub"));
        if ty == Type::S32 && self.opcode.flag("sat") {
            let slots = self.slots([ty; 3])?;
            return self.emit(if subtract {
                binary(slots, i32::saturating_sub)
            } else {
                binary(slots, i32::saturating_add)
            });
        }
        let slots = self.slots([ty; 3])?;
        match (self.opcode.name.ends_with('c'), self.opcode.flag("cc")) {
            (false, false) if subtract => self.emit(by_width!(ty, T => binary(slots, T::wrapping_sub))),
            (false, false) => self.emit(by_width!(ty, T => binary(slots, T::wrapping_add))),
            carries => self.add_with_carry(ty, slots, subtract, carries),
        }
    }

    fn add_with_carry(&mut self, ty: Type, [d, a, b]: [Slot; 3], subtract: bool, carries: (bool, bool)) -> Result {
        let ((reads, writes), wide) = (carries, ty.bits == 64);
        if ty.bits == 16 {
            return Err("16-bit arithmetic has no carry".into());
        }
        self.emit(Box::new(move |warp, mask| {
            for lane in lanes(mask) {
                let [a, b] = [a, b].map(|slot| i128::from(warp.registers.get(slot, wide, lane)));
                let b = b + i128::from(reads && warp.carry & 1 << lane != 0);
                let exact = if subtract { a - b } else { a + b };
                warp.registers.set(d, wide, lane, exact as u64);
                if writes {
                    warp.carry = warp.carry & !(1 << lane) | Mask::from(exact >> ty.bits != 0) << lane;
                }
            }
            Ok(())
        }))
    }

    pub fn multiply(&mut self) -> Result {
        let (ty, mode) = (self.opcode.type_among(INTEGERS)?, self.opcode.required(&["lo", "hi", "wide"])?);
        let result = match (mode, ty.bits) {
            ("wide", 64) => return Err("there is no 128-bit product".into()),
            ("wide", bits) => ty.with_bits(2 * bits),
            _ => ty,
        };
        if self.opcode.name == "mul" {
            let slots = self.extended_slots([result, ty, ty])?;
            return self.product(ty, mode, slots);
        }
        let [d, a, b, c] = self.extended_slots([result, ty, ty, result])?;
        let carries = (self.opcode.name == "madc", self.opcode.flag("cc"));
        if mode == "lo" && carries == (false, false) {
            return self
                .emit(by_width!(ty, T => ternary([d, a, b, c], |a: T, b, c| a.wrapping_mul(b).wrapping_add(c))));
        }
        let sum = [d, self.temporary(), c];
        self.product(ty, mode, [sum[1], a, b])?;
        match carries {
            _ if mode == "hi" && ty == Type::S32 && self.opcode.flag("sat") => {
                self.emit(binary(sum, i32::saturating_add))
            }
            (false, false) => self.emit(by_width!(result, T => binary(sum, T::wrapping_add))),
            _ => self.add_with_carry(result, sum, false, carries),
        }
    }

    fn product(&mut self, ty: Type, mode: &str, slots: [Slot; 3]) -> Result {
        let signed = |a: i32, b: i32| i64::from(a).wrapping_mul(b.into());
        let unsigned = |a: u32, b: u32| u64::from(a).wrapping_mul(b.into());
        self.emit(match (mode, ty.bits, ty.is_signed()) {
            ("lo", ..) | ("wide", 16, _) => by_width!(ty, T => binary(slots, T::wrapping_mul)),
            ("wide", _, true) => binary(slots, signed),
            ("wide", _, false) => binary(slots, unsigned),
            (_, 16, _) => binary(slots, |a: u32, b| a.wrapping_mul(b) >> 16),
            (_, 32, true) => binary(slots, move |a, b| (signed(a, b) >> 32) as i32),
            (_, 32, false) => binary(slots, move |a, b| (unsigned(a, b) >> 32) as u32),
            (_, _, true) => binary(slots, |a: i64, b: i64| (i128::from(a).wrapping_mul(b.into()) >> 64) as i64),
            (_, _, false) => binary(slots, |a: u64, b: u64| (u128::from(a).wrapping_mul(b.into()) >> 64) as u64),
        })
    }

    /// The result of a division by zero is unspecified. It does not trap.
    pub fn integer_binary(&mut self) -> Result {
        let ty = self.opcode.type_among(INTEGERS)?;
        let slots = self.extended_slots([ty; 3])?;
        self.emit(match self.opcode.name {
            "div" => by_integer!(ty, T => binary(slots, |a: T, b: T| if b == 0 { !0 } else { a.wrapping_div(b) })),
            "rem" => by_integer!(ty, T => binary(slots, |a: T, b: T| if b == 0 { !0 } else { a.wrapping_rem(b) })),
            "min" => by_integer!(ty, T => binary(slots, T::min)),
            _ => by_integer!(ty, T => binary(slots, T::max)),
        })
    }

    pub fn integer_unary(&mut self) -> Result {
        let ty = self.opcode.type_among("s16 s32 s64")?;
        let slots = self.extended_slots([ty; 2])?;
        self.emit(match (self.opcode.name, ty.bits) {
            ("neg", _) => by_width!(ty, T => unary(slots, T::wrapping_neg)),
            (_, 64) => unary(slots, i64::wrapping_abs),
            _ => unary(slots, i32::wrapping_abs),
        })
    }

    pub fn rare_arithmetic(&mut self) -> Result {
        if self.opcode.name == "sad" {
            let ty = self.opcode.type_among(INTEGERS)?;
            let distance = move |a, b| ty.value(a).abs_diff(ty.value(b)) as u64;
            return self.each_lane(&[ty; 4], Box::new(move |[a, b, c, _]| distance(a, b).wrapping_add(c)));
        }
        let ty = self.opcode.type_among("u32 s32")?;
        let shift = if self.opcode.required(&["lo", "hi"])? == "hi" { 16 } else { 0 };
        let product = move |a, b| ((ty.with_bits(24).value(a) * ty.with_bits(24).value(b)) >> shift) as u64;
        let operands = if self.opcode.name == "mad24" { 4 } else { 3 };
        self.each_lane(&[ty; 4][..operands], Box::new(move |[a, b, c, _]| product(a, b).wrapping_add(c)))
    }
}
