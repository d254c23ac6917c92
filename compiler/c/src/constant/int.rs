//! Integer arithmetic as the target does it. A value is an `i128`, extended as its type's sign says; so an
//! `unsigned __int128` may look negative.

use std::cmp::Ordering;

use crate::tree::{BinaryOp, BitOp};
use crate::types::{Type, Types};

#[derive(Clone, Copy)]
pub(crate) struct IntFormat {
    pub bits: u32,
    pub signed: bool,
}

impl IntFormat {
    /// Of an integer or pointer type.
    pub(crate) fn of(types: &Types, ty: Type) -> IntFormat {
        IntFormat { bits: types.bits(ty), signed: types.is_signed(ty) }
    }

    pub(crate) fn wrap(self, value: i128) -> i128 {
        let unused = 128 - self.bits;
        if self.signed { (value << unused) >> unused } else { ((value << unused) as u128 >> unused) as i128 }
    }

    pub(crate) fn holds(self, value: i128) -> bool {
        self.wrap(value) == value
    }

    pub(crate) fn compare(self, a: i128, b: i128) -> Ordering {
        if self.signed { a.cmp(&b) } else { (a as u128).cmp(&(b as u128)) }
    }

    /// `None` for a division by zero or a negative shift.
    pub(crate) fn apply(self, op: BinaryOp, a: i128, b: i128) -> Option<i128> {
        let count = || u32::try_from(b).ok();
        let result = match op {
            BinaryOp::Add => a.wrapping_add(b),
            BinaryOp::Sub => a.wrapping_sub(b),
            BinaryOp::Mul => a.wrapping_mul(b),
            BinaryOp::Div | BinaryOp::Rem if b == 0 => return None,
            BinaryOp::Div if self.signed => a.wrapping_div(b),
            BinaryOp::Rem if self.signed => a.wrapping_rem(b),
            BinaryOp::Div => (a as u128 / b as u128) as i128,
            BinaryOp::Rem => (a as u128 % b as u128) as i128,
            BinaryOp::Shl => a.unbounded_shl(count()?),
            BinaryOp::Shr if self.signed => a.unbounded_shr(count()?),
            BinaryOp::Shr => (a as u128).unbounded_shr(count()?) as i128,
            BinaryOp::And => a & b,
            BinaryOp::Or => a | b,
            BinaryOp::Xor => a ^ b,
            _ => return Some(satisfies(op, Some(self.compare(a, b))).into()),
        };
        Some(self.wrap(result))
    }

    pub(crate) fn apply_to_bits(self, op: BitOp, value: i128) -> i128 {
        let unused = 128 - self.bits;
        let unsigned = IntFormat { signed: false, ..self }.wrap(value) as u128;
        match op {
            BitOp::LeadingZeros => (unsigned.leading_zeros() - unused).into(),
            BitOp::TrailingZeros => unsigned.trailing_zeros().min(self.bits).into(),
            BitOp::RedundantSignBits => ((value ^ (value >> 127)).leading_zeros() - unused - 1).into(),
            BitOp::FirstSet if value == 0 => 0,
            BitOp::FirstSet => (value.trailing_zeros() + 1).into(),
            BitOp::PopCount => unsigned.count_ones().into(),
            BitOp::Parity => (unsigned.count_ones() & 1).into(),
            BitOp::ByteSwap => (unsigned.swap_bytes() >> unused) as i128,
        }
    }
}

/// Whether two operands in this order satisfy a comparison; `None` is for unordered ones.
pub(super) fn satisfies(op: BinaryOp, order: Option<Ordering>) -> bool {
    let Some(order) = order else { return op == BinaryOp::Ne };
    match op {
        BinaryOp::Eq => order.is_eq(),
        BinaryOp::Lt => order.is_lt(),
        BinaryOp::Le => order.is_le(),
        BinaryOp::Gt => order.is_gt(),
        BinaryOp::Ge => order.is_ge(),
        _ => order.is_ne(),
    }
}
