//! Integer operations that PTX has for some widths only, or not at all, in terms of plainer ones.

use ferry_ir::BinaryOp::*;
use ferry_ir::*;
use smallvec::smallvec;

pub fn expand(b: &mut Builder, inst: &InstData) -> Option<Values> {
    let args = &inst.args;
    let ty = b.ty(*args.first()?);
    let is_native = matches!(ty, Type::I32 | Type::I64);
    Some(smallvec![match inst.op {
        Op::Overflowing { op, signed } => return Some(overflowing(b, op, signed, args[0], args[1])),
        Op::Binary(op @ (SMulHigh | UMulHigh), _) if !is_native => high_product(b, op == SMulHigh, args[0], args[1]),
        Op::Binary(RotateLeft, _) if ty != Type::I32 => rotate(b, args[0], args[1]),
        Op::Binary(op @ (SMin | SMax | UMin | UMax), _) if ty == Type::I128 => {
            let less =
                b.compare(if matches!(op, SMin | SMax) { Condition::SLt } else { Condition::ULt }, args[0], args[1]);
            let is_min = matches!(op, SMin | UMin);
            b.select(less, args[usize::from(!is_min)], args[usize::from(is_min)])
        }
        Op::Unary(UnaryOp::ByteSwap) if ty != Type::I32 => swap_bytes(b, args[0]),
        Op::Unary(op @ (UnaryOp::LeadingZeros | UnaryOp::TrailingZeros | UnaryOp::PopCount)) if !is_native => {
            count_bits(b, op, args[0])
        }
        _ => return None,
    }])
}

fn overflowing(b: &mut Builder, op: BinaryOp, signed: bool, x: Value, y: Value) -> Values {
    let result = b.binary(op, x, y);
    let overflowed = match (op, signed) {
        (Add, false) => b.compare(Condition::ULt, result, x),
        (Sub, false) => b.compare(Condition::ULt, x, y),
        (Add | Sub, true) => {
            let changed = b.binary(Xor, x, result);
            let could_not = b.binary(Xor, y, if op == Add { result } else { x });
            let both = b.binary(And, changed, could_not);
            b.compare_imm(Condition::SLt, both, 0)
        }
        _ => {
            let high = high_product(b, signed, x, y);
            let expected = if signed { sign_mask(b, result) } else { b.int(b.ty(x), 0) };
            b.compare(Condition::Ne, high, expected)
        }
    };
    smallvec![result, overflowed]
}

fn sign_mask(b: &mut Builder, value: Value) -> Value {
    b.binary_imm(AShr, value, (b.ty(value).bits() - 1).into())
}

fn high_product(b: &mut Builder, signed: bool, x: Value, y: Value) -> Value {
    let ty = b.ty(x);
    match ty {
        Type::I32 | Type::I64 => b.binary(if signed { SMulHigh } else { UMulHigh }, x, y),
        Type::I128 => {
            let split = |b: &mut Builder, it| [b.binary_imm(And, it, u64::MAX.into()), b.binary_imm(LShr, it, 64)];
            let ([x0, x1], [y0, y1]) = (split(b, x), split(b, y));
            let multiply_add = |b: &mut Builder, p, q, addend| {
                let product = b.binary(Mul, p, q);
                b.binary(Add, product, addend)
            };
            let lowest = b.binary(Mul, x0, y0);
            let carry = b.binary_imm(LShr, lowest, 64);
            let middle = multiply_add(b, x1, y0, carry);
            let [middle_low, middle_high] = split(b, middle);
            let other = multiply_add(b, x0, y1, middle_low);
            let carry = b.binary_imm(LShr, other, 64);
            let carries = b.binary(Add, middle_high, carry);
            let unsigned = multiply_add(b, x1, y1, carries);
            [(x, y), (y, x)].into_iter().filter(|_| signed).fold(unsigned, |high, (negative, other)| {
                let mask = sign_mask(b, negative);
                let excess = b.binary(And, mask, other);
                b.binary(Sub, high, excess)
            })
        }
        _ => {
            let [x, y] = [x, y].map(|it| b.resize(it, Type::I32, signed));
            let product = b.binary(Mul, x, y);
            let high = b.binary_imm(LShr, product, ty.bits().into());
            b.resize(high, ty, false)
        }
    }
}

fn rotate(b: &mut Builder, value: Value, count: Value) -> Value {
    let ty = b.ty(value);
    let zero = b.int(ty, 0);
    let negated = b.binary(Sub, zero, count);
    let [left, right] = [(Shl, count), (LShr, negated)].map(|(shift, count)| {
        let count = b.binary_imm(And, count, (ty.bits() - 1).into());
        b.binary(shift, value, count)
    });
    b.binary(Or, left, right)
}

/// The low and the high half, each of half the width.
fn halves(b: &mut Builder, value: Value) -> [Value; 2] {
    let bits = b.ty(value).bits() / 2;
    let half = Type::int_of_bytes((bits / 8).into()).expect("the value has several bytes");
    let high = b.binary_imm(LShr, value, bits.into());
    [value, high].map(|it| b.resize(it, half, false))
}

fn swap_bytes(b: &mut Builder, value: Value) -> Value {
    let ty = b.ty(value);
    match ty {
        Type::I8 => value,
        Type::I32 => b.unary(UnaryOp::ByteSwap, value),
        _ => {
            let [high, low] = halves(b, value).map(|half| {
                let swapped = swap_bytes(b, half);
                b.resize(swapped, ty, false)
            });
            let high = b.binary_imm(Shl, high, (ty.bits() / 2).into());
            b.binary(Or, high, low)
        }
    }
}

fn count_bits(b: &mut Builder, op: UnaryOp, value: Value) -> Value {
    let ty = b.ty(value);
    let count = if ty == Type::I128 {
        let mut parts = halves(b, value);
        if op == UnaryOp::LeadingZeros {
            parts.reverse();
        }
        let [first, second] = parts.map(|part| b.unary(op, part));
        let sum = b.binary(Add, first, second);
        let goes_on = b.compare_imm(Condition::Eq, parts[0], 0);
        if op == UnaryOp::PopCount { sum } else { b.select(goes_on, sum, first) }
    } else {
        let wide = b.resize(value, Type::I32, false);
        let count = b.unary(op, wide);
        match op {
            UnaryOp::LeadingZeros => b.binary_imm(Sub, count, (32 - ty.bits()).into()),
            _ => b.binary_imm(UMin, count, ty.bits().into()),
        }
    };
    b.resize(count, ty, false)
}
