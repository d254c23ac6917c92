//! The functions that the simulator exports beyond the driver API.

use std::ops::Range;

use ferry_device::{Inspector, Label};
use libloading::Library;

/// It lives beside the library that it came from.
pub struct Simulator {
    pool: unsafe extern "C" fn(u64, usize),
    name_range: unsafe extern "C" fn(u64, usize, u64, usize, *const u8, usize),
    free_range: unsafe extern "C" fn(u64, usize),
    last_fault: unsafe extern "C" fn(*mut u8, usize) -> usize,
}

impl Simulator {
    pub fn find(library: &Library) -> Option<Simulator> {
        // SAFETY: these are the signatures that the simulator documents.
        unsafe {
            Some(Simulator {
                pool: *library.get("ferry_sim_pool").ok()?,
                name_range: *library.get("ferry_sim_name_range").ok()?,
                free_range: *library.get("ferry_sim_free_range").ok()?,
                last_fault: *library.get("ferry_sim_last_fault").ok()?,
            })
        }
    }
}

fn length(range: &Range<u64>) -> usize {
    (range.end - range.start) as usize
}

impl Inspector for Simulator {
    fn pool(&self, range: Range<u64>) {
        // SAFETY: the simulator checks device addresses.
        unsafe { (self.pool)(range.start, length(&range)) }
    }

    fn claim(&self, range: Range<u64>, Label { name, host, element_size }: Label) {
        // SAFETY: the name is as long as the simulator is told, and the host address is only printed.
        unsafe {
            (self.name_range)(range.start, length(&range), host, element_size as usize, name.as_ptr(), name.len())
        }
    }

    fn release(&self, range: Range<u64>) {
        // SAFETY: the simulator checks device addresses.
        unsafe { (self.free_range)(range.start, length(&range)) }
    }

    fn fault(&self) -> Option<String> {
        let mut report = vec![0; 16 * 1024];
        // SAFETY: the buffer is as long as the simulator is told.
        let length = unsafe { (self.last_fault)(report.as_mut_ptr(), report.len()) };
        report.truncate(length);
        (length > 0).then(|| String::from_utf8_lossy(&report).into_owned())
    }
}
