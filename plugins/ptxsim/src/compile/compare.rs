//! Comparison and selection (PTX ISA, "Comparison and Selection Instructions").

use super::Result;
use super::arithmetic::{by_integer, by_width};
use super::bits::boolean;
use super::float::by_float;
use super::function::Builder;
use super::opcode::VALUES;
use crate::exec::ops::{self, compare};
use crate::exec::{Mask, Op, Predicate, Slot};
use crate::ptx::types::{Class, Type};

const NOT: Mask = Mask::MAX;

impl Builder<'_, '_> {
    pub fn compare(&mut self) -> Result {
        let result = if self.opcode.name == "set" { self.opcode.type_among("u32 s32 f32")? } else { Type::PRED };
        let combine = self.opcode.optional(&["and", "or", "xor"]);
        let (d, a, b, c) = match combine {
            Some(_) => self.expect().map(|[d, a, b, c]| (d, a, b, Some(c)))?,
            None => self.expect().map(|[d, a, b]| (d, a, b, None))?,
        };
        let ty = self.opcode.type_among(VALUES)?;
        let mut sources = [self.source(a, ty)?, self.source(b, ty)?];
        let flush = ty == Type::F32 && self.opcode.flag("ftz");
        for slot in &mut sources {
            *slot = if flush { self.flushed(*slot, ty)? } else { self.extend(*slot, ty)? };
        }
        let (d, complement) = self.destination_pair(d, result)?;
        let is_plain = result == Type::PRED && combine.is_none() && complement.is_none();
        let test = Predicate { slot: if is_plain { d } else { self.temporary() }, flip: 0 };
        let op = self.opcode.take(|relation| comparison(relation, ty, [test.slot, sources[0], sources[1]]));
        self.emit(op.ok_or("it lacks a comparison that suits its type")?)?;
        if is_plain {
            return Ok(());
        }

        let (c, combine) = (c.map_or(Ok(test), |c| self.predicate(c))?, boolean(combine.unwrap_or("")));
        if result != Type::PRED {
            self.emit(ops::logic(test.slot, test, c, combine))?;
            let truth = if result.is_float() { 1_f32.to_bits().into() } else { u64::MAX };
            let slots = [d, self.module.constant(truth, false), self.module.constant(0, false)];
            return self.emit(ops::select::<u32>(slots, test));
        }
        self.emit(Box::new(move |warp, mask| {
            let (test, c) = (warp.registers.test(test), warp.registers.test(c));
            warp.registers.write_predicate(d, combine(test, c), mask);
            if let Some(complement) = complement {
                warp.registers.write_predicate(complement, combine(!test, c), mask);
            }
            Ok(())
        }))
    }

    pub fn select(&mut self) -> Result {
        let (ty, [d, a, b, c]) = (self.opcode.type_among(VALUES)?, self.expect()?);
        let slots = [self.destination(d, ty)?, self.source(a, ty)?, self.source(b, ty)?];
        let condition = if self.opcode.name == "slct" {
            let sign = self.opcode.type_among("s32 f32")?;
            let test = [self.temporary(), self.source(c, sign)?, self.module.constant(0, false)];
            self.emit(comparison("ge", sign, test).ok_or("it cannot compare this type")?)?;
            Predicate { slot: test[0], flip: 0 }
        } else {
            self.predicate(c)?
        };
        self.emit(by_width!(ty, T => ops::select::<T>(slots, condition)))
    }

    pub fn classify(&mut self) -> Result {
        use std::num::FpCategory::{Infinite, Nan, Normal, Subnormal, Zero};
        let ty = self.opcode.type_among("f32 f64")?;
        let [d, a] = self.slots([Type::PRED, ty])?;
        let classes: &[_] =
            match self.opcode.required(&["finite", "infinite", "number", "notanumber", "normal", "subnormal"])? {
                "finite" => &[Zero, Subnormal, Normal],
                "infinite" => &[Infinite],
                "number" => &[Zero, Subnormal, Normal, Infinite],
                "notanumber" => &[Nan],
                "normal" => &[Zero, Normal],
                _ => &[Subnormal],
            };
        let set = classes.iter().fold(0, |set, &class| set | 1 << class as u32);
        self.emit(by_float!(ty, T => compare([d, a, a], 0, move |a: T, _| set >> a.classify() as u32 & 1 != 0)))
    }
}

/// Each relation is a basic one, perhaps with its operands swapped or its result negated.
fn comparison(relation: &str, ty: Type, slots: [Slot; 3]) -> Option<Op> {
    let swapped = [slots[0], slots[2], slots[1]];
    if ty.is_float() {
        let equal = |flip| by_float!(ty, T => compare(slots, flip, |a: T, b: T| a == b));
        let less = |slots, flip| by_float!(ty, T => compare(slots, flip, |a: T, b: T| a < b));
        let at_most = |slots, flip| by_float!(ty, T => compare(slots, flip, |a: T, b: T| a <= b));
        let unordered = |flip| by_float!(ty, T => compare(slots, flip, |a: T, b: T| a.is_nan() | b.is_nan()));
        let differ = |flip| by_float!(ty, T => compare(slots, flip, |a: T, b: T| (a - b).abs() > 0.0));
        return Some(match relation {
            "eq" => equal(0),
            "neu" => equal(NOT),
            "ne" => differ(0),
            "equ" => differ(NOT),
            "lt" => less(slots, 0),
            "geu" => less(slots, NOT),
            "gt" => less(swapped, 0),
            "leu" => less(swapped, NOT),
            "le" => at_most(slots, 0),
            "gtu" => at_most(slots, NOT),
            "ge" => at_most(swapped, 0),
            "ltu" => at_most(swapped, NOT),
            "nan" => unordered(0),
            "num" => unordered(NOT),
            _ => return None,
        });
    }
    let equal = |flip| by_width!(ty, T => compare(slots, flip, |a: T, b: T| a == b));
    let less = |slots, flip| by_integer!(ty, T => compare(slots, flip, |a: T, b: T| a < b));
    Some(match (relation, ty.class) {
        ("eq", _) => equal(0),
        ("ne", _) => equal(NOT),
        (_, Class::Bits) => return None,
        ("lt", _) | ("lo", Class::Unsigned) => less(slots, 0),
        ("ge", _) | ("hs", Class::Unsigned) => less(slots, NOT),
        ("gt", _) | ("hi", Class::Unsigned) => less(swapped, 0),
        ("le", _) | ("ls", Class::Unsigned) => less(swapped, NOT),
        _ => return None,
    })
}
