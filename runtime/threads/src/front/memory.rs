//! The memory management routines (18.13).

use std::ffi::c_int;

use ferry_abi::export_api;

use super::array;
use crate::allocator::{self, NULL, Trait};
use crate::pool::current;

unsafe fn allocate(align: usize, size: usize, handle: usize, is_zeroed: bool) -> *mut u8 {
    let handle = if handle == NULL { current().controls().allocator } else { handle };
    // SAFETY: the program passes a handle.
    unsafe { allocator::allocate(align, size, handle, is_zeroed) }
}

export_api! {
    fn omp_init_allocator(space: usize, count: c_int, traits: *const Trait) -> usize {
        // SAFETY: the routine's contract, here and below.
        allocator::create(space, unsafe { array(traits, count) })
    }

    fn omp_destroy_allocator(handle: usize) {
        // SAFETY: as above.
        unsafe { allocator::destroy(handle) }
    }

    fn omp_set_default_allocator(handle: usize) {
        current().change_controls(|controls| controls.allocator = handle.max(allocator::DEFAULT));
    }

    fn omp_get_default_allocator() -> usize {
        current().controls().allocator
    }

    fn omp_alloc(size: usize, handle: usize) -> *mut u8 {
        // SAFETY: as above.
        unsafe { allocate(1, size, handle, false) }
    }

    fn omp_aligned_alloc(align: usize, size: usize, handle: usize) -> *mut u8 {
        // SAFETY: as above.
        unsafe { allocate(align, size, handle, false) }
    }

    fn omp_calloc(count: usize, size: usize, handle: usize) -> *mut u8 {
        // SAFETY: as above.
        unsafe { allocate(1, count.saturating_mul(size), handle, true) }
    }

    fn omp_aligned_calloc(align: usize, count: usize, size: usize, handle: usize) -> *mut u8 {
        // SAFETY: as above.
        unsafe { allocate(align, count.saturating_mul(size), handle, true) }
    }

    fn omp_realloc(memory: *mut u8, size: usize, handle: usize, _old_handle: usize) -> *mut u8 {
        // SAFETY: as above.
        unsafe {
            if memory.is_null() { allocate(1, size, handle, false) } else { allocator::reallocate(memory, size, handle) }
        }
    }

    fn omp_free(memory: *mut u8, _handle: usize) {
        // SAFETY: as above.
        unsafe { allocator::free(memory) }
    }
}
