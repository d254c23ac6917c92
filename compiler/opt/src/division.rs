//! Replaces division by a constant with multiplication (Granlund and Montgomery, 1994).

use ferry_ir::BinaryOp::*;
use ferry_ir::*;

use crate::context::Context;
use crate::rewrite::{Substitution, building, rebuild_block};

pub fn run(_: &Context, body: &mut Body) -> bool {
    if !body.live_insts().any(|inst| divisor(body, inst).is_some()) {
        return false;
    }
    let mut substitution = Substitution::default();
    building(body, |builder| {
        for block in builder.body.layout.clone() {
            rebuild_block(builder, block, |builder, inst| {
                let Some(divisor) = divisor(&builder.body, inst) else { return true };
                let InstData { op, args, results, .. } = builder.body.insts[inst].clone();
                substitution.set(results[0], expand(builder, op, args[0], divisor));
                false
            });
        }
    });
    substitution.apply(body);
    true
}

fn divisor(body: &Body, inst: Inst) -> Option<i128> {
    let InstData { op, args, .. } = &body.insts[inst];
    let divisor = match op {
        Op::Binary(SDiv | SRem, _) => body.as_signed(args[1])?,
        Op::Binary(UDiv | URem, _) => body.as_bits(args[1])? as i128,
        _ => return None,
    };
    (matches!(body.ty(args[0]), Type::I32 | Type::I64) && divisor.abs() > 1).then_some(divisor)
}

fn expand(builder: &mut Builder, op: Op, x: Value, divisor: i128) -> Value {
    let magnitude = divisor.unsigned_abs();
    let quotient = match op {
        Op::Binary(SDiv, flags) if flags.contains(ArithFlags::EXACT) => exact_quotient(builder, x, magnitude),
        Op::Binary(SDiv | SRem, _) => signed_quotient(builder, x, magnitude),
        _ => unsigned_quotient(builder, x, magnitude),
    };
    match op {
        Op::Binary(SRem | URem, _) => {
            let product = builder.binary_imm(Mul, quotient, magnitude as i128);
            builder.binary(Sub, x, product)
        }
        _ if divisor < 0 => builder.binary_imm(Mul, quotient, -1),
        _ => quotient,
    }
}

/// Multiplies by the inverse of the divisor's odd part, which Newton's method finds.
fn exact_quotient(builder: &mut Builder, x: Value, divisor: u128) -> Value {
    let odd = divisor >> divisor.trailing_zeros();
    let inverse = (0..5).fold(odd, |guess, _| guess.wrapping_mul(2u128.wrapping_sub(odd.wrapping_mul(guess))));
    let shifted = builder.binary_imm(AShr, x, divisor.trailing_zeros().into());
    builder.binary_imm(Mul, shifted, inverse as i128)
}

/// The least shift, with its multiplier, that divides every number of `precision` bits exactly.
fn reciprocal(divisor: u128, width: u32, precision: u32) -> (u128, u32) {
    let (mut quotient, mut remainder) = ((1 << width) / divisor, (1 << width) % divisor);
    let mut shift = 0;
    while divisor - remainder > 1 << (width + shift - precision) {
        (quotient, remainder) = (2 * quotient + 2 * remainder / divisor, 2 * remainder % divisor);
        shift += 1;
    }
    (quotient + 1, shift)
}

fn unsigned_quotient(builder: &mut Builder, x: Value, divisor: u128) -> Value {
    let width = builder.ty(x).bits();
    if divisor.is_power_of_two() {
        return builder.binary_imm(LShr, x, divisor.ilog2().into());
    }
    let (multiplier, shift) = reciprocal(divisor, width, width);
    let high = builder.binary_imm(UMulHigh, x, multiplier as i128);
    if multiplier >> width == 0 {
        return builder.binary_imm(LShr, high, shift.into());
    }
    // The multiplier's top bit did not fit: add `x` for it, without overflowing.
    let rest = builder.binary(Sub, x, high);
    let half = builder.binary_imm(LShr, rest, 1);
    let sum = builder.binary(Add, half, high);
    builder.binary_imm(LShr, sum, (shift - 1).into())
}

fn signed_quotient(builder: &mut Builder, x: Value, divisor: u128) -> Value {
    let width = builder.ty(x).bits();
    let sign = builder.binary_imm(AShr, x, (width - 1).into());
    if divisor.is_power_of_two() {
        let bias = builder.binary_imm(LShr, sign, (width - divisor.ilog2()).into());
        let biased = builder.binary(Add, x, bias);
        return builder.binary_imm(AShr, biased, divisor.ilog2().into());
    }
    let (multiplier, shift) = reciprocal(divisor, width, width - 1);
    let mut high = builder.binary_imm(SMulHigh, x, multiplier as i128);
    if multiplier >> (width - 1) != 0 {
        high = builder.binary(Add, high, x);
    }
    let floor = builder.binary_imm(AShr, high, shift.into());
    builder.binary(Sub, floor, sign)
}
