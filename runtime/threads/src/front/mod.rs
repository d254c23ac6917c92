//! The C functions. Their contracts are those of `ferry_abi::threads` and of the OpenMP specification, so each trusts
//! its caller's pointers.
#![allow(clippy::missing_safety_doc)]

mod entry;
mod memory;
mod routines;

/// An array of the caller's, whose pointer may be null if it is empty.
unsafe fn array<'a, T>(start: *const T, count: impl TryInto<usize>) -> &'a [T] {
    match count.try_into() {
        // SAFETY: the caller's promise.
        Ok(count @ 1..) => unsafe { std::slice::from_raw_parts(start, count) },
        _ => &[],
    }
}
