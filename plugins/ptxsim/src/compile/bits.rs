//! Logic, shifts and bit fields (PTX ISA, "Logic and Shift Instructions").

use super::Result;
use super::arithmetic::by_width;
use super::function::Builder;
use crate::exec::Mask;
use crate::exec::ops::{self, binary, ternary, unary};
use crate::ptx::types::Type;

impl Builder<'_, '_> {
    pub fn logic(&mut self) -> Result {
        let (ty, name) = (self.opcode.type_among("pred b16 b32 b64")?, self.opcode.name);
        if ty == Type::PRED {
            let (d, a, b) = match name {
                "not" => self.expect().map(|[d, a]| (d, a, a))?,
                _ => self.expect().map(|[d, a, b]| (d, a, b))?,
            };
            let op = ops::logic(self.destination(d, ty)?, self.predicate(a)?, self.predicate(b)?, boolean(name));
            return self.emit(op);
        }
        let op = match name {
            "and" => by_width!(ty, T => binary(self.slots([ty; 3])?, |a: T, b: T| a & b)),
            "or" => by_width!(ty, T => binary(self.slots([ty; 3])?, |a: T, b: T| a | b)),
            "xor" => by_width!(ty, T => binary(self.slots([ty; 3])?, |a: T, b: T| a ^ b)),
            _ => by_width!(ty, T => unary(self.slots([ty; 2])?, |a: T| !a)),
        };
        self.emit(op)
    }

    /// A count beyond the width is clamped to it.
    pub fn shift(&mut self) -> Result {
        let left = self.opcode.name == "shl";
        let ty = self.opcode.type_among(if left { "b16 b32 b64" } else { "b16 b32 b64 u16 u32 u64 s16 s32 s64" })?;
        let slots = self.extended_slots([ty, ty, Type::U32])?;
        self.emit(match (ty.is_signed(), ty.bits) {
            _ if left => by_width!(ty, T => binary(slots, T::unbounded_shl)),
            (false, _) => by_width!(ty, T => binary(slots, T::unbounded_shr)),
            (true, 64) => binary(slots, |a: i64, count: u32| a >> count.min(63)),
            (true, _) => binary(slots, |a: i32, count: u32| a >> count.min(31)),
        })
    }

    pub fn funnel_shift(&mut self) -> Result {
        let left = self.opcode.required(&["l", "r"])? == "l";
        let keep = if self.opcode.required(&["wrap", "clamp"])? == "wrap" { 31 } else { u32::MAX };
        let ty = self.opcode.type_among("b32")?;
        let slots = self.slots([ty, ty, ty, Type::U32])?;
        self.emit(ternary(slots, move |low: u32, high: u32, count: u32| {
            let count = (count & keep).min(32);
            let right = if left { 32 - count } else { count };
            low.unbounded_shr(right) | high.unbounded_shl(32 - right)
        }))
    }

    pub fn scan_bits(&mut self) -> Result {
        let name = self.opcode.name;
        let ty = self.opcode.type_among(match name {
            "bfind" => "u32 u64 s32 s64",
            "cnot" => "b16 b32 b64",
            _ => "b32 b64",
        })?;
        let (counts, unused) = ([Type::U32, ty], 64 - ty.bits);
        match name {
            "popc" => self.each_lane(&counts, Box::new(|[a, ..]| a.count_ones().into())),
            "clz" => self.each_lane(&counts, Box::new(move |[a, ..]| (a.leading_zeros() - unused).into())),
            "brev" => self.each_lane(&[ty; 2], Box::new(move |[a, ..]| a.reverse_bits() >> unused)),
            "cnot" => self.each_lane(&[ty; 2], Box::new(move |[a, ..]| (a & ty.mask() == 0).into())),
            _ => {
                let from_top = self.opcode.flag("shiftamt");
                let find = move |[a, ..]: [u64; 4]| match (if a & ty.sign_bit() != 0 { !a & ty.mask() } else { a })
                    .checked_ilog2()
                {
                    Some(bit) if from_top => u64::from(ty.bits - 1 - bit),
                    bit => bit.map_or(u64::MAX, u64::from),
                };
                self.each_lane(&counts, Box::new(find))
            }
        }
    }

    pub fn bit_field(&mut self) -> Result {
        let ones = |count: u32| !u64::MAX.unbounded_shl(count);
        if self.opcode.name == "bfi" {
            let ty = self.opcode.type_among("b32 b64")?;
            let insert = move |[a, b, start, length]: [u64; 4]| {
                let field = ones(length as u32 & 0xff).unbounded_shl(start as u32 & 0xff);
                b & !field | a.unbounded_shl(start as u32 & 0xff) & field
            };
            return self.each_lane(&[ty, ty, ty, Type::U32, Type::U32], Box::new(insert));
        }
        let ty = self.opcode.type_among("u32 u64 s32 s64")?;
        let extract = move |[a, start, length, _]: [u64; 4]| {
            let (shifted, length) = (ty.value(a) >> (start & 0xff).min(64), length as u32 & 0xff);
            let is_negative = ty.is_signed() && length > 0 && shifted >> (length - 1).min(64) & 1 != 0;
            if is_negative { shifted as u64 | !ones(length) } else { shifted as u64 & ones(length) }
        };
        self.each_lane(&[ty, ty, Type::U32, Type::U32], Box::new(extract))
    }

    pub fn mix_bits(&mut self) -> Result {
        let ty = self.opcode.type_among("b32")?;
        if self.opcode.name == "lop3" {
            let pick = |value: u64, wanted: u64| if wanted != 0 { value } else { !value };
            let look_up = move |[a, b, c, table]: [u64; 4]| {
                let rows = (0..8).filter(|row| table >> row & 1 != 0);
                rows.fold(0, |result, row| result | pick(a, row & 4) & pick(b, row & 2) & pick(c, row & 1))
            };
            return self.each_lane(&[ty; 5], Box::new(look_up));
        }
        // Each mode is four fixed selectors of the general form.
        let selectors = self.opcode.take(|mode| match mode {
            "f4e" => Some([0x3210, 0x4321, 0x5432, 0x6543]),
            "b4e" => Some([0x5670, 0x6701, 0x7012, 0x0123]),
            "rc8" => Some([0x0000, 0x1111, 0x2222, 0x3333]),
            "ecl" => Some([0x3210, 0x3211, 0x3222, 0x3333]),
            "ecr" => Some([0x0000, 0x1110, 0x2210, 0x3210]),
            "rc16" => Some([0x1010, 0x3232, 0x1010, 0x3232]),
            _ => None,
        });
        let permute = move |[a, b, c, _]: [u64; 4]| {
            let (bytes, selector) = ((b << 32 | a).to_le_bytes(), selectors.map_or(c, |table| table[c as usize & 3]));
            let byte = |nibble: u64| match bytes[nibble as usize & 7] {
                byte if nibble & 8 != 0 => (byte.cast_signed() >> 7).cast_unsigned(),
                byte => byte,
            };
            u32::from_le_bytes([0, 4, 8, 12].map(|shift| byte(selector >> shift))).into()
        };
        self.each_lane(&[ty; 4], Box::new(permute))
    }
}

/// The operation on predicates that has this name.
pub fn boolean(name: &str) -> fn(Mask, Mask) -> Mask {
    match name {
        "and" => |a, b| a & b,
        "or" => |a, b| a | b,
        "xor" => |a, b| a ^ b,
        "not" => |a, _| !a,
        _ => |a, _| a,
    }
}
