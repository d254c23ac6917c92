//! Computes operations on constants. `None` leaves an operation to run time.

use ferry_ir::*;

use crate::rewrite::Expr;

/// `bits` gives the operands that are known.
pub fn evaluate(body: &Body, expr: Expr, ty: Type, bits: impl Fn(Value) -> Option<u128>) -> Option<u128> {
    let result = match expr {
        Expr::Unary(op, a) => unary(op, ty, bits(a)?)?,
        Expr::Binary(op, _, a, b) if op.is_float() => float_binary(op, ty, bits(a)?, bits(b)?)?,
        Expr::Binary(op, _, a, b) => int_binary(op, ty, bits(a)?, bits(b)?)?,
        Expr::Compare(condition, a, b) => compare(condition, body.ty(a), bits(a)?, bits(b)?)?.into(),
        Expr::Cast(kind, a) => cast(kind, body.ty(a), ty, bits(a)?)?,
        Expr::MulAdd { fused, args: [a, b, c] } => mul_add(fused, ty, [bits(a)?, bits(b)?, bits(c)?])?,
        Expr::Select(condition, a, b) => bits(if bits(condition)? != 0 { a } else { b })?,
        Expr::PtrAdd(pointer, bytes) => bits(pointer)? + bits(bytes)?,
    };
    Some(result & ty.mask())
}

/// Exact, since every `f32` is an `f64`.
pub fn to_float(ty: Type, bits: u128) -> Option<f64> {
    match ty {
        Type::F32 => Some(f32::from_bits(bits as u32).into()),
        Type::F64 => Some(f64::from_bits(bits as u64)),
        _ => None,
    }
}

/// Rounding twice is harmless for one `+ - * /` or square root of `f32`s. Which NaN arises is up to the target.
pub fn from_float(ty: Type, value: f64) -> Option<u128> {
    match ty {
        _ if value.is_nan() => None,
        Type::F32 => Some((value as f32).to_bits().into()),
        Type::F64 => Some(value.to_bits().into()),
        _ => None,
    }
}

pub fn sign_bit(ty: Type) -> u128 {
    1 << (ty.bits() - 1)
}

fn unary(op: UnaryOp, ty: Type, a: u128) -> Option<u128> {
    let float = |function: fn(f64) -> f64| from_float(ty, function(to_float(ty, a)?));
    match op {
        UnaryOp::LeadingZeros => Some((a.leading_zeros() - (128 - ty.bits())).into()),
        UnaryOp::TrailingZeros => Some(a.trailing_zeros().min(ty.bits()).into()),
        UnaryOp::PopCount => Some(a.count_ones().into()),
        UnaryOp::ByteSwap => Some(a.swap_bytes() >> (128 - ty.bits())),
        UnaryOp::FNeg => Some(a ^ sign_bit(ty)),
        UnaryOp::FAbs => Some(a & !sign_bit(ty)),
        UnaryOp::Sqrt => float(f64::sqrt),
        UnaryOp::Floor => float(f64::floor),
        UnaryOp::Ceil => float(f64::ceil),
        UnaryOp::FTrunc => float(f64::trunc),
        UnaryOp::RoundEven => float(f64::round_ties_even),
    }
}

/// The result may have bits above the type's width.
pub fn int_binary(op: BinaryOp, ty: Type, a: u128, b: u128) -> Option<u128> {
    let (signed_a, signed_b, width) = (ty.sign_extend(a), ty.sign_extend(b), ty.bits());
    let count = (b % u128::from(width)) as u32;
    Some(match op {
        BinaryOp::Add => a.wrapping_add(b),
        BinaryOp::Sub => a.wrapping_sub(b),
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::SMulHigh => signed_a.wrapping_mul(signed_b).checked_shr(width)? as u128,
        BinaryOp::UMulHigh => a.wrapping_mul(b).checked_shr(width)?,
        BinaryOp::SDiv => signed_a.checked_div(signed_b)? as u128,
        BinaryOp::UDiv => a.checked_div(b)?,
        BinaryOp::SRem => signed_a.checked_rem(signed_b)? as u128,
        BinaryOp::URem => a.checked_rem(b)?,
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::Shl => a << count,
        BinaryOp::LShr => a >> count,
        BinaryOp::AShr => (signed_a >> count) as u128,
        BinaryOp::RotateLeft => a << count | a >> ((width - count) % width),
        BinaryOp::SMin => signed_a.min(signed_b) as u128,
        BinaryOp::SMax => signed_a.max(signed_b) as u128,
        BinaryOp::UMin => a.min(b),
        BinaryOp::UMax => a.max(b),
        _ => return None,
    })
}

/// Whether `Add`, `Sub` or `Mul` leaves the type's range.
pub fn overflows(op: BinaryOp, signed: bool, ty: Type, a: u128, b: u128) -> bool {
    let (signed_a, signed_b) = (ty.sign_extend(a), ty.sign_extend(b));
    let (as_signed, as_unsigned) = match op {
        BinaryOp::Add => (signed_a.checked_add(signed_b), a.checked_add(b)),
        BinaryOp::Sub => (signed_a.checked_sub(signed_b), a.checked_sub(b)),
        _ => (signed_a.checked_mul(signed_b), a.checked_mul(b)),
    };
    match signed {
        true => as_signed.is_none_or(|exact| ty.sign_extend(exact as u128) != exact),
        false => as_unsigned.is_none_or(|exact| exact > ty.mask()),
    }
}

fn float_binary(op: BinaryOp, ty: Type, a: u128, b: u128) -> Option<u128> {
    let (x, y) = (to_float(ty, a)?, to_float(ty, b)?);
    let result = match op {
        BinaryOp::FAdd => x + y,
        BinaryOp::FSub => x - y,
        BinaryOp::FMul => x * y,
        BinaryOp::FDiv => x / y,
        BinaryOp::FMin if x != y || a == b => x.min(y),
        BinaryOp::FMax if x != y || a == b => x.max(y),
        BinaryOp::CopySign => x.copysign(y),
        _ => return None,
    };
    from_float(ty, result)
}

/// Where the target may round once or twice, only an answer that both ways give is known.
fn mul_add(fused: bool, ty: Type, args: [u128; 3]) -> Option<u128> {
    let (a, b, c) = (to_float(ty, args[0])?, to_float(ty, args[1])?, to_float(ty, args[2])?);
    let once = if ty == Type::F32 { (a as f32).mul_add(b as f32, c as f32).into() } else { a.mul_add(b, c) };
    let once = from_float(ty, once)?;
    let twice = || float_binary(BinaryOp::FAdd, ty, float_binary(BinaryOp::FMul, ty, args[0], args[1])?, args[2]);
    (fused || twice() == Some(once)).then_some(once)
}

pub fn compare(condition: Condition, ty: Type, a: u128, b: u128) -> Option<bool> {
    use Condition::*;
    let order = match condition {
        _ if condition.is_float() => to_float(ty, a)?.partial_cmp(&to_float(ty, b)?),
        _ if condition.is_signed() => Some(ty.sign_extend(a).cmp(&ty.sign_extend(b))),
        _ => Some(a.cmp(&b)),
    };
    let Some(order) = order else { return Some(matches!(condition, FNe | FUnordered)) };
    Some(match condition {
        Eq | FEq => order.is_eq(),
        Ne | FNe => order.is_ne(),
        SLt | ULt | FLt => order.is_lt(),
        SLe | ULe | FLe => order.is_le(),
        SGt | UGt | FGt => order.is_gt(),
        SGe | UGe | FGe => order.is_ge(),
        FUnordered => false,
    })
}

fn cast(kind: Cast, from: Type, to: Type, a: u128) -> Option<u128> {
    let signed = from.sign_extend(a);
    let limit = 2f64.powi(to.bits() as i32);
    match kind {
        Cast::Truncate | Cast::ZeroExtend | Cast::Bits => Some(a),
        Cast::SignExtend => Some(signed as u128),
        Cast::Float => from_float(to, to_float(from, a)?),
        Cast::SignedToFloat => from_float(to, if to == Type::F32 { (signed as f32).into() } else { signed as f64 }),
        Cast::UnsignedToFloat => from_float(to, if to == Type::F32 { (a as f32).into() } else { a as f64 }),
        Cast::FloatToSigned => to_float(from, a).filter(|x| x.abs() < limit / 2.0).map(|x| x as i128 as u128),
        Cast::FloatToUnsigned => to_float(from, a).filter(|&x| x > -1.0 && x < limit).map(|x| x as u128),
    }
}
