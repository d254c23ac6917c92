//! The affinity routines (18.3).

use std::ffi::{c_char, c_int};

use ferry_abi::export_api;

use super::{array_mut, text};
use crate::pool::current;
use crate::settings::{Policy, settings};

pub(super) fn processors(place: c_int) -> &'static [usize] {
    settings().affinity.places.get(place as usize).map_or(&[], |place| place)
}

/// Writes each of `values` to the caller's array.
pub(super) unsafe fn fill<T: From<c_int>>(start: *mut T, values: impl ExactSizeIterator<Item = usize>) {
    // SAFETY: the caller's promise.
    let array = unsafe { array_mut(start, values.len()) };
    array.iter_mut().zip(values).for_each(|(element, value)| *element = (value as c_int).into());
}

/// As `snprintf` does.
unsafe fn copy_out(text: &[u8], buffer: *mut u8, size: usize) -> usize {
    // SAFETY: the caller's promise.
    if let Some((end, start)) = unsafe { array_mut(buffer, size.min(text.len() + 1)) }.split_last_mut() {
        start.copy_from_slice(&text[..start.len()]);
        *end = 0;
    }
    text.len()
}

export_api! {
    fn omp_get_proc_bind() -> c_int {
        settings().affinity.policy(current().shape().level) as c_int
    }

    fn omp_get_num_places() -> c_int {
        settings().affinity.places.len() as c_int
    }

    fn omp_get_place_num_procs(place: c_int) -> c_int {
        processors(place).len() as c_int
    }

    fn omp_get_place_proc_ids(place: c_int, ids: *mut c_int) {
        // SAFETY: the routine's contract, here and below.
        unsafe { fill(ids, processors(place).iter().copied()) }
    }

    fn omp_get_place_num() -> c_int {
        if settings().affinity.policy(0) == Policy::Unbound { -1 } else { current().seat().place as c_int }
    }

    fn omp_get_partition_num_places() -> c_int {
        current().seat().partition.len() as c_int
    }

    fn omp_get_partition_place_nums(places: *mut c_int) {
        // SAFETY: as above.
        unsafe { fill(places, current().seat().partition.map(|place| place as usize)) }
    }

    fn omp_set_affinity_format(format: *const c_char) {
        // SAFETY: as above.
        *settings().affinity.format.lock() = unsafe { text(format) }.to_vec();
    }

    fn omp_get_affinity_format(buffer: *mut u8, size: usize) -> usize {
        // SAFETY: as above.
        unsafe { copy_out(&settings().affinity.format.lock(), buffer, size) }
    }

    fn omp_display_affinity(format: *const c_char) {
        // SAFETY: as above.
        current().display_affinity(unsafe { text(format) });
    }

    fn omp_capture_affinity(buffer: *mut u8, size: usize, format: *const c_char) -> usize {
        // SAFETY: as above.
        unsafe { copy_out(&current().describe(text(format)), buffer, size) }
    }
}
