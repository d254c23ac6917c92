//! The executable and shared objects that are loaded.
//!
//! This uses `dl_iterate_phdr` and not `dladdr`, whose lock is held while constructors and destructors run.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

pub struct Object {
    pub path: PathBuf,
    pub extent: Range<u64>,
}

/// The object that holds `address`.
pub fn containing(address: u64) -> Option<Object> {
    with_holder(address, |info, _| {
        // SAFETY: the loader's names are C strings.
        let name = unsafe { CStr::from_ptr(info.dlpi_name) }.to_bytes();
        let path = if name.is_empty() { std::env::current_exe().ok()? } else { OsStr::from_bytes(name).into() };
        Some(Object { path, extent: segments(info).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))? })
    })?
}

/// The C string at `address`, if a loaded object holds it.
pub fn static_string(address: u64) -> Option<String> {
    with_holder(address, |_, segment| {
        // SAFETY: the segment is readable, and cannot be unloaded during the walk.
        let rest = unsafe { std::slice::from_raw_parts(address as *const u8, (segment.end - address) as usize) };
        Some(CStr::from_bytes_until_nul(rest).ok()?.to_string_lossy().into_owned())
    })?
}

fn segments(info: &libc::dl_phdr_info) -> impl Iterator<Item = Range<u64>> {
    // SAFETY: the loader gives the headers' address and number.
    let headers = unsafe { std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) };
    let readable = headers.iter().filter(|header| header.p_type == libc::PT_LOAD && header.p_flags & libc::PF_R != 0);
    readable.map(|header| info.dlpi_addr + header.p_vaddr..info.dlpi_addr + header.p_vaddr + header.p_memsz)
}

/// Calls `action` with the object and the segment that hold `address`.
fn with_holder<T>(address: u64, action: impl Fn(&libc::dl_phdr_info, Range<u64>) -> T) -> Option<T> {
    type Visitor<'a> = &'a mut dyn FnMut(&libc::dl_phdr_info) -> bool;

    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, visitor: *mut c_void) -> c_int {
        // SAFETY: `visitor` is the one below, and the loader passes a valid record.
        unsafe { (*visitor.cast::<Visitor>())(&*info).into() }
    }

    let mut result = None;
    let mut visitor: Visitor = &mut |info| {
        result = segments(info).find(|segment| segment.contains(&address)).map(|segment| action(info, segment));
        result.is_some()
    };
    // SAFETY: `visitor` outlives the walk.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut visitor).cast()) };
    result
}
