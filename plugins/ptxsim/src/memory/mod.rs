//! Device memory and its addresses.
//!
//! An address is a window in its top 24 bits and an offset in the rest. Every window lies above 2^48, where a
//! process has no memory, so neither side can follow the other's pointers. Only pinned host memory has one
//! address for both.

mod arena;
mod describe;
pub mod pinned;
mod region;

pub use arena::{Arena, Name, Origin};
pub use describe::{Datum, Home, describe, identify, source_name};
pub use region::{GRANULE, Region};

pub const WINDOW_BITS: u32 = 40;
pub const WINDOW_BYTES: u64 = 1 << WINDOW_BITS;
/// Device 0's global and constant memory. Further devices follow, a window each.
pub const GLOBAL: u64 = 0xd00 << WINDOW_BITS;
pub const SHARED: u64 = 0xe00 << WINDOW_BITS;
/// The offset holds a tag of the owning thread, above `LOCAL_BITS`.
pub const LOCAL: u64 = 0xe10 << WINDOW_BITS;
pub const LOCAL_BITS: u32 = 20;
pub const PARAM: u64 = 0xe20 << WINDOW_BITS;
pub const CODE: u64 = 0xf00 << WINDOW_BITS;

/// Fills memory that nothing has written. It reads as a huge negative number in every type.
pub const POISON: u8 = 0xfb;

pub fn window(address: u64) -> u64 {
    address & !(WINDOW_BYTES - 1)
}

/// The device in whose window `address` lies, whether or not there is such a device.
pub fn device_of(address: u64) -> Option<usize> {
    (GLOBAL..SHARED).contains(&address).then(|| ((address - GLOBAL) >> WINDOW_BITS) as usize)
}
