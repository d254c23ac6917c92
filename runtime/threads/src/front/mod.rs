//! The C functions. Their contracts are those of `ferry_abi::threads` and of the OpenMP specification, so each trusts
//! its caller's pointers.
#![allow(clippy::missing_safety_doc)]

mod affinity;
mod entry;
mod gomp;
mod locks;
mod memory;
mod routines;
mod tools;

/// An array of the caller's, whose pointer may be null if it is empty.
unsafe fn array<'a, T>(start: *const T, count: impl TryInto<usize>) -> &'a [T] {
    match count.try_into() {
        // SAFETY: the caller's promise.
        Ok(count @ 1..) => unsafe { std::slice::from_raw_parts(start, count) },
        _ => &[],
    }
}

unsafe fn array_mut<'a, T>(start: *mut T, count: usize) -> &'a mut [T] {
    // SAFETY: the caller's promise.
    if count == 0 || start.is_null() { &mut [] } else { unsafe { std::slice::from_raw_parts_mut(start, count) } }
}

/// A string of the caller's. Null is empty.
unsafe fn text<'a>(start: *const std::ffi::c_char) -> &'a [u8] {
    // SAFETY: the caller's promise.
    if start.is_null() { &[] } else { unsafe { std::ffi::CStr::from_ptr(start) }.to_bytes() }
}
