//! Worksharing for GCC's code, which keeps no state of its own, and counts in the values of the loop's variable.

use std::cell::RefMut;

use super::{Doacross, Loop, Slot};
use crate::team::Member;

/// A loop's values, as two's complement.
#[derive(Clone, Copy, Default)]
pub struct Values {
    pub first: u64,
    pub bound: u64,
    pub step: u64,
    pub count: u64,
}

impl Values {
    pub fn signed(first: i64, bound: i64, step: i64) -> Self {
        let is_empty = if step > 0 { first >= bound } else { first <= bound };
        let count = if is_empty { 0 } else { first.abs_diff(bound).div_ceil(step.unsigned_abs().max(1)) };
        Self { first: first as u64, bound: bound as u64, step: step as u64, count }
    }

    pub fn unsigned(rises: bool, first: u64, bound: u64, step: u64) -> Self {
        let (distance, stride) = if rises {
            (bound.saturating_sub(first), step)
        } else {
            (first.saturating_sub(bound), step.wrapping_neg())
        };
        Self { first, bound, step, count: distance.div_ceil(stride.max(1)) }
    }

    pub fn up_to(count: u64) -> Self {
        Self { first: 0, bound: count, step: 1, count }
    }

    /// The value after the last iteration might overflow, so the bound stands for it.
    pub fn at(&self, iteration: u64) -> u64 {
        if iteration >= self.count { self.bound } else { self.first.wrapping_add(iteration.wrapping_mul(self.step)) }
    }
}

/// The construct that a member is in.
#[derive(Default)]
pub struct Foreign {
    pub values: Values,
    pub chunks: Option<Loop>,
    /// With the count of each of its loops.
    pub doacross: Option<(Doacross, Vec<u64>)>,
    /// It holds the memory that the construct asked for.
    pub slot: Option<&'static Slot>,
}

impl Member {
    pub fn foreign(&self) -> RefMut<'_, Foreign> {
        self.own.progress.foreign.borrow_mut()
    }

    pub fn end_foreign(&self) {
        let mut foreign = self.foreign();
        if let Some(mut chunks) = foreign.chunks.take() {
            chunks.finish();
        }
        foreign.doacross = None;
        foreign.slot.take().inspect(|slot| self.leave_slot(slot));
    }
}
