//! Registers, stored as arrays of 32 lanes.
//!
//! A register of up to 32 bits takes one row, and its unused high bits hold anything. A 64-bit register takes two
//! rows, and a predicate is one mask. The accessors check nothing: they rely on `compile`, which hands out each
//! slot with the size that its instructions use, and writes to no constant.

use crate::memory::POISON;

/// One bit for each lane.
pub type Mask = u32;

pub const ROW_BYTES: usize = 128;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Row(pub [u8; ROW_BYTES]);

impl Row {
    pub const POISONED: Row = Row([POISON; ROW_BYTES]);
}

/// The lanes of a mask, lowest first.
#[inline(always)]
pub fn lanes(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(
        #[inline(always)]
        move || {
            let lane = (mask != 0).then_some(mask.trailing_zeros() as usize % 32);
            mask &= mask.wrapping_sub(1);
            lane
        },
    )
}

/// A byte offset into the running frame or, with the low bit set, into the module's constants.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Slot(u32);

impl Slot {
    /// Every frame starts with each lane's 64-bit local address of the frame's variables.
    pub const LOCALS: Slot = Slot(0);

    pub fn in_frame(offset: usize) -> Slot {
        Slot(offset as u32)
    }

    pub fn constant(offset: usize) -> Slot {
        Slot(offset as u32 | 1)
    }
}

#[derive(Clone, Copy)]
pub struct Predicate {
    pub slot: Slot,
    /// All ones if the predicate is negated.
    pub flip: Mask,
}

/// A 32-bit or 64-bit type for which any bits are a value.
pub trait Lane: Copy + Default + Send + Sync + 'static {}
impl Lane for u32 {}
impl Lane for i32 {}
impl Lane for f32 {}
impl Lane for u64 {}
impl Lane for i64 {}
impl Lane for f64 {}

/// The running frame and the constants.
#[derive(Clone, Copy)]
pub struct Registers([*mut u8; 2]);

impl Registers {
    pub const NONE: Registers = Registers([std::ptr::null_mut(); 2]);

    /// # Safety
    /// Both must outlive the result's use, and `frame` must be of the function whose slots are used with it.
    pub unsafe fn new(frame: *mut Row, constants: &[Row]) -> Registers {
        Registers([frame.cast(), constants.as_ptr().cast_mut().cast()])
    }

    #[inline(always)]
    pub fn pointer(&self, slot: Slot) -> *mut u8 {
        self.0[slot.0 as usize & 1].wrapping_add(slot.0 as usize & !1)
    }

    #[inline(always)]
    pub fn row<T: Lane>(&self, slot: Slot) -> &[T; 32] {
        // SAFETY: see the module's comment. Writers need `&mut self`, so none runs while this is borrowed.
        unsafe { &*self.pointer(slot).cast() }
    }

    #[inline(always)]
    pub fn row_mut<T: Lane>(&mut self, slot: Slot) -> &mut [T; 32] {
        // SAFETY: see the module's comment.
        unsafe { &mut *self.pointer(slot).cast() }
    }

    #[inline(always)]
    pub fn write<T: Lane>(&mut self, slot: Slot, values: &[T; 32], mask: Mask) {
        let row = self.row_mut::<T>(slot);
        if mask == Mask::MAX {
            *row = *values;
        } else if mask.is_power_of_two() {
            let lane = mask.trailing_zeros() as usize % 32;
            row[lane] = values[lane];
        } else {
            for lane in 0..32 {
                row[lane] = std::hint::select_unpredictable(mask & 1 << lane != 0, values[lane], row[lane]);
            }
        }
    }

    #[inline(always)]
    pub fn test(&self, predicate: Predicate) -> Mask {
        // SAFETY: see the module's comment.
        predicate.flip ^ unsafe { *self.pointer(predicate.slot).cast::<Mask>() }
    }

    #[inline(always)]
    pub fn write_predicate(&mut self, slot: Slot, value: Mask, mask: Mask) {
        // SAFETY: see the module's comment.
        let bits = unsafe { &mut *self.pointer(slot).cast::<Mask>() };
        *bits = *bits & !mask | value & mask;
    }

    /// One lane of a register that is `wide` or not.
    #[inline(always)]
    pub fn get(&self, slot: Slot, wide: bool, lane: usize) -> u64 {
        if wide { self.row::<u64>(slot)[lane] } else { self.row::<u32>(slot)[lane].into() }
    }

    #[inline(always)]
    pub fn set(&mut self, slot: Slot, wide: bool, lane: usize, value: u64) {
        if wide { self.row_mut::<u64>(slot)[lane] = value } else { self.row_mut::<u32>(slot)[lane] = value as u32 }
    }
}
