//! Floating-point arithmetic (PTX ISA, "Floating-Point Instructions").
//!
//! A `mul` and an `add` never fuse here, though they may on a GPU unless one has a rounding modifier. Approximate
//! instructions give the nearest result.

use super::Result;
use super::function::Builder;
use super::rounding::{self, NEAREST, Operation, round_to, take_rounding, widen};
use crate::exec::ops::{self, binary, ternary, unary};
use crate::exec::{Op, Slot};
use crate::ptx::types::Type;
use rustc_apfloat::Round;

/// `$op` with `$T` as the type of `$ty`.
macro_rules! by_float {
    ($ty:expr, $T:ident => $op:expr) => {
        if $ty.bits == 64 {
            type $T = f64;
            $op
        } else {
            type $T = f32;
            $op
        }
    };
}

pub(super) use by_float;

impl Builder<'_, '_> {
    pub fn float(&mut self) -> Result {
        let (name, ty) = (self.opcode.name, self.opcode.type_among("f32 f64")?);
        let (round, approximate) = self.float_rounding(ty)?;
        let flush = (ty == Type::F32 || approximate) && self.opcode.flag("ftz");
        let may_saturate = ty == Type::F32 && matches!(name, "add" | "sub" | "mul" | "fma" | "mad");
        let saturate = may_saturate && self.opcode.flag("sat");
        let mut slots = match name {
            "fma" | "mad" => self.slots([ty; 4])?,
            "add" | "sub" | "mul" | "div" | "min" | "max" | "copysign" => {
                self.slots([ty; 3]).map(|[d, a, b]| [d, a, b, b])?
            }
            _ => self.slots([ty; 2]).map(|[d, a]| [d, a, a, a])?,
        };
        if flush {
            for slot in &mut slots[1..self.operands.len()] {
                *slot = self.flushed(*slot, ty)?;
            }
        }
        let keeps_nan = ty == Type::F32 && matches!(name, "min" | "max") && self.opcode.flag("NaN");
        self.emit(if round == NEAREST {
            nearest(name, ty, slots, keeps_nan)
        } else {
            directed(name, ty, slots, round)
        })?;
        self.adjust_result(slots[0], ty, flush, saturate)
    }

    /// The rounding, and whether the instruction is approximate.
    fn float_rounding(&mut self, ty: Type) -> Result<(Round, bool)> {
        let (name, opcode) = (self.opcode.name, &mut self.opcode);
        let (may_round, may_approximate) = match name {
            "min" | "max" | "abs" | "neg" | "copysign" => return Ok((NEAREST, false)),
            "add" | "sub" | "mul" => return Ok((take_rounding(opcode, "").unwrap_or(NEAREST), false)),
            "fma" | "mad" => (true, false),
            "div" | "sqrt" | "rcp" => (true, ty == Type::F32 || name == "rcp"),
            _ => (false, ty == Type::F32 || name == "rsqrt"),
        };
        if may_approximate && (opcode.flag("approx") || (name == "div" && opcode.flag("full"))) {
            return Ok((NEAREST, true));
        }
        let round = if may_round { take_rounding(opcode, "") } else { None };
        Ok((round.ok_or("it needs a rounding modifier that suits its type")?, false))
    }

    /// A copy of a source with its subnormals made zero.
    pub fn flushed(&mut self, source: Slot, ty: Type) -> Result<Slot> {
        let copy = self.temporary();
        self.emit(flush([copy, source], ty))?;
        Ok(copy)
    }

    pub fn adjust_result(&mut self, d: Slot, ty: Type, flushes: bool, saturates: bool) -> Result {
        if flushes {
            self.emit(flush([d, d], ty))?;
        }
        if saturates {
            let d = (d, ty.bits == 64);
            self.emit(ops::each_lane(d, vec![d], Box::new(move |[a, ..]| rounding::saturate(ty, a))))?;
        }
        Ok(())
    }
}

fn flush(slots: [Slot; 2], ty: Type) -> Op {
    match ty.bits {
        64 => unary(slots, |a| rounding::flush(Type::F64, a)),
        _ => unary(slots, |a: u32| rounding::flush(Type::F32, a.into()) as u32),
    }
}

fn nearest(name: &str, ty: Type, [d, a, b, c]: [Slot; 4], keeps_nan: bool) -> Op {
    let elementary = |f: fn(f64) -> f64| {
        let wide = ty.bits == 64;
        ops::each_lane((d, wide), vec![(a, wide)], Box::new(move |[a, ..]| round_to(ty, f(widen(ty, a)), NEAREST)))
    };
    // NaN loses to a number unless `keeps_nan`, and -0 is less than +0.
    macro_rules! extremum {
        ($beats:tt, $tie:tt) => {
            by_float!(ty, T => binary([d, a, b], move |a: T, b: T| {
                let loses = if keeps_nan { b.is_nan() } else { a.is_nan() };
                let winner = if loses | (b $beats a) { b } else { a };
                if a == b { T::from_bits(a.to_bits() $tie b.to_bits()) } else { winner }
            }))
        };
    }
    match name {
        "add" => by_float!(ty, T => binary([d, a, b], |a: T, b: T| a + b)),
        "sub" => by_float!(ty, T => binary([d, a, b], |a: T, b: T| a - b)),
        "mul" => by_float!(ty, T => binary([d, a, b], |a: T, b: T| a * b)),
        "div" => by_float!(ty, T => binary([d, a, b], |a: T, b: T| a / b)),
        "fma" | "mad" => by_float!(ty, T => ternary([d, a, b, c], T::mul_add)),
        "min" => extremum!(<, |),
        "max" => extremum!(>, &),
        "copysign" => by_float!(ty, T => binary([d, b, a], T::copysign)),
        "abs" => by_float!(ty, T => unary([d, a], T::abs)),
        "neg" => by_float!(ty, T => unary([d, a], |a: T| -a)),
        "sqrt" => by_float!(ty, T => unary([d, a], T::sqrt)),
        "rcp" => by_float!(ty, T => unary([d, a], T::recip)),
        "rsqrt" => elementary(|a| a.sqrt().recip()),
        "sin" => elementary(f64::sin),
        "cos" => elementary(f64::cos),
        "ex2" => elementary(f64::exp2),
        "lg2" => elementary(f64::log2),
        _ => elementary(f64::tanh),
    }
}

fn directed(name: &str, ty: Type, slots: [Slot; 4], round: Round) -> Op {
    let operation = match name {
        "add" => Operation::Add,
        "sub" => Operation::Subtract,
        "mul" => Operation::Multiply,
        "div" => Operation::Divide,
        "rcp" => Operation::Reciprocal,
        "sqrt" => Operation::Root,
        _ => Operation::Fused,
    };
    let [d, sources @ ..] = slots.map(|slot| (slot, ty.bits == 64));
    ops::each_lane(d, sources.into(), Box::new(move |[a, b, c, _]| rounding::rounded(operation, ty, [a, b, c], round)))
}
