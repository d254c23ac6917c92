//! The entry points that a real driver lacks. Look them up by name, and do without them if they are absent.
//!
//! A runtime that carves its own blocks out of large allocations hides their bounds from the simulator. It gives
//! them back by calling [`ferry_sim_pool`] on each such allocation, [`ferry_sim_name_range`] on each block that it
//! hands out and [`ferry_sim_free_range`] on each that it takes back. Blocks should start on multiples of 8 bytes
//! and have gaps between them. These calls take effect at once, not in stream order, and bind only kernels: a copy
//! may span the whole allocation. They ignore a range that is not within one allocation.

use crate::driver::{arena_of, last_fault};
use crate::memory::Name;

/// Copies up to `capacity` bytes of the last fault's report, which is UTF-8 with no NUL, and returns its whole
/// length: 0 if there has been none. The report starts with `FILE:LINE: ` where the module has line information.
///
/// # Safety
/// `buffer` must have room for `capacity` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ferry_sim_last_fault(buffer: *mut u8, capacity: usize) -> usize {
    let report = last_fault();
    if capacity > 0 {
        // SAFETY: the caller's promise.
        unsafe { buffer.copy_from(report.as_ptr(), report.len().min(capacity)) };
    }
    report.len()
}

/// Closes a new allocation to kernels, until parts of it are named.
#[unsafe(no_mangle)]
pub extern "C" fn ferry_sim_pool(address: u64, bytes: usize) {
    ferry_sim_free_range(address, bytes);
}

/// Opens a range to kernels and poisons it, so call this before filling it. The range is the device copy of the
/// variable `name` at `host_address`, with elements of `element_bytes`; each may be empty or 0.
///
/// # Safety
/// `name` must point to `name_length` bytes, which are copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ferry_sim_name_range(
    address: u64,
    bytes: usize,
    host_address: u64,
    element_bytes: usize,
    name: *const u8,
    name_length: usize,
) {
    // SAFETY: the caller's promise.
    let variable = if name_length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(name, name_length) } };
    if let Some(arena) = arena_of(address) {
        arena.open_range(address, bytes, &Name { variable, host: host_address, element_bytes });
    }
}

/// Closes a range to kernels. A later access is reported as a use of freed memory, with the range's name.
#[unsafe(no_mangle)]
pub extern "C" fn ferry_sim_free_range(address: u64, bytes: usize) {
    if let Some(arena) = arena_of(address) {
        arena.close_range(address, bytes);
    }
}
