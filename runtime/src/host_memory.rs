//! Reads and writes host memory by address.
//!
//! The addresses are pinned blocks of the runtime's own, or sections that the program named in a directive or an API
//! call. The specifications require those to be valid, and that is what each block here relies on.

/// `size` is not 0.
pub fn bytes<'a>(address: u64, size: u64) -> &'a [u8] {
    // SAFETY: see the module's comment.
    unsafe { std::slice::from_raw_parts(address as *const u8, size as usize) }
}

pub fn write(address: u64, bytes: &[u8]) {
    // SAFETY: see the module's comment.
    unsafe { std::ptr::copy(bytes.as_ptr(), address as *mut u8, bytes.len()) }
}

pub fn read_word(address: u64) -> u64 {
    // SAFETY: see the module's comment.
    unsafe { (address as *const u64).read_unaligned() }
}

/// A C array, whose address may be null if it is empty.
pub fn array<'a, T>(address: *const T, count: usize) -> &'a [T] {
    // SAFETY: see the module's comment.
    if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(address, count) } }
}

/// A C string, or nothing for null.
pub fn c_string<'a>(address: u64) -> &'a [u8] {
    // SAFETY: see the module's comment.
    if address == 0 { &[] } else { unsafe { std::ffi::CStr::from_ptr(address as _) }.to_bytes() }
}
