//! OpenMP's device routines (OpenMP 5.2, sections 18.7 and 18.8). Pointers are passed as `u64`.

use std::ffi::{CStr, c_int};

use ferry_abi::export_api;

use super::memory::{self, Run};
use crate::devices::{self, Target};
use crate::error::{Result, at};
use crate::host_memory;
use crate::origin::{Name, Origin, Site, Text};

const FAILURE: c_int = libc::EINVAL;

fn initial_device() -> c_int {
    at(Site::routine(c"omp_get_num_devices"), devices::omp_gpus).len() as c_int
}

/// `None` for a number that names no device, which these routines answer with their failure value.
fn device(number: c_int) -> Result<Option<Target>> {
    let is_fatal =
        number == devices::OMP_INVALID_DEVICE || devices::settings()?.offload == crate::settings::Offload::Mandatory;
    let exists = (devices::OMP_INITIAL_DEVICE..=devices::omp_gpus()?.len() as c_int).contains(&number);
    (exists || is_fatal).then(|| devices::omp_device(number.into())).transpose()
}

fn on_device<T>(
    routine: &'static CStr,
    number: c_int,
    failure: T,
    action: impl FnOnce(Site, Target) -> Result<T>,
) -> T {
    let site = Site::routine(routine);
    at(site, || device(number)?.map_or(Ok(failure), |device| action(site, device)))
}

fn copy(routine: &'static CStr, receiver: c_int, sender: c_int, runs: &[Run]) -> c_int {
    on_device(routine, receiver, FAILURE, |site, to| match device(sender)? {
        Some(from) if runs.iter().all(|run| run.size == 0 || (run.to != 0 && run.from != 0)) => {
            memory::copy(site, to, from, None, runs).map(|()| 0)
        }
        _ => Ok(FAILURE),
    })
}

/// One end of a rectangular copy.
#[derive(Clone, Copy)]
struct Array {
    address: u64,
    offsets: *const u64,
    extents: *const u64,
    device: c_int,
}

fn copy_rectangle(
    routine: &'static CStr,
    to: Array,
    from: Array,
    element_size: u64,
    rank: c_int,
    volume: *const u64,
) -> c_int {
    if to.address == 0 && from.address == 0 {
        // This asks for the highest rank that can be copied.
        return c_int::MAX;
    }
    if to.address == 0 || from.address == 0 || rank < 1 {
        return FAILURE;
    }
    let each = |values: *const u64| host_memory::array(values, rank as usize);
    let mut runs = vec![Run { to: to.address, from: from.address, size: element_size }];
    let (mut to_stride, mut from_stride) = (element_size, element_size);
    for (axis, &count) in each(volume).iter().enumerate().rev() {
        let place = |run: &Run, index: u64| Run {
            to: run.to + (each(to.offsets)[axis] + index) * to_stride,
            from: run.from + (each(from.offsets)[axis] + index) * from_stride,
            size: run.size,
        };
        runs = match runs.as_slice() {
            [run] if run.size == to_stride && run.size == from_stride => {
                vec![Run { size: run.size * count, ..place(run, 0) }]
            }
            _ => (0..count).flat_map(|index| runs.iter().map(move |run| place(run, index))).collect(),
        };
        (to_stride, from_stride) = (to_stride * each(to.extents)[axis], from_stride * each(from.extents)[axis]);
    }
    copy(routine, to.device, from.device, &runs)
}

fn fill(routine: &'static CStr, address: u64, value: c_int, size: u64, number: c_int) -> u64 {
    on_device(routine, number, 0, |site, device| {
        memory::fill(site, device, address, value as u8, size).map(|()| address)
    })
}

/// The asynchronous routines' tasks are undeferred: they wait for the dependences, and then run at once.
fn await_dependences(count: c_int, objects: *const [u64; 2]) {
    ferry_threads::wait_for_dependences(host_memory::array(objects, count.max(0) as usize));
}

/// OpenMP 5.2, section 18.6. A soft pause of a GPU gives its idle memory back, and a hard one shuts it down.
fn pause(kind: c_int, device: Target) -> Result<c_int> {
    const SOFT: c_int = 1;
    const HARD: c_int = 2;
    match (device, kind) {
        (None, _) if ferry_threads::pause(kind) => Ok(0),
        (Some(gpu), SOFT) => gpu.trim().map(|()| 0),
        (Some(gpu), HARD) => gpu.shut_down().map(|()| 0),
        _ => Ok(FAILURE),
    }
}

fn pause_one(kind: c_int, number: c_int) -> c_int {
    on_device(c"omp_pause_resource", number, FAILURE, |_, device| pause(kind, device))
}

fn pause_all(kind: c_int) -> c_int {
    let mut all = [None].into_iter().chain(devices::known_gpus().iter().map(Some));
    at(Site::routine(c"omp_pause_resource_all"), || {
        all.try_fold(0, |status, device| if status == 0 { pause(kind, device) } else { Ok(status) })
    })
}

export_api! {
    fn omp_get_num_devices() -> c_int {
        initial_device()
    }

    fn omp_get_initial_device() -> c_int {
        initial_device()
    }

    fn omp_get_device_num() -> c_int {
        initial_device()
    }

    fn omp_is_initial_device() -> c_int {
        1
    }

    fn omp_get_default_device() -> c_int {
        at(Site::routine(c"omp_get_default_device"), devices::omp_default_device)
    }

    fn omp_set_default_device(number: c_int) {
        ferry_threads::set_default_device(number)
    }

    fn omp_pause_resource(kind: c_int, number: c_int) -> c_int {
        pause_one(kind, number)
    }

    fn omp_pause_resource_all(kind: c_int) -> c_int {
        pause_all(kind)
    }

    fn omp_target_alloc(size: u64, number: c_int) -> u64 {
        on_device(c"omp_target_alloc", number, 0, |site, device| memory::allocate(site, device, size))
    }

    fn omp_target_free(address: u64, number: c_int) {
        on_device(c"omp_target_free", number, (), |site, device| memory::free(site, device, address))
    }

    fn omp_target_is_present(address: u64, number: c_int) -> c_int {
        on_device(c"omp_target_is_present", number, false, |_, device| memory::is_present(device, address, 0)).into()
    }

    fn omp_target_is_accessible(_address: u64, _size: u64, number: c_int) -> c_int {
        let is_accessible = |_, device: Target| Ok(device.is_none_or(|gpu| gpu.device.properties().reaches_host_memory));
        on_device(c"omp_target_is_accessible", number, false, is_accessible).into()
    }

    fn omp_get_mapped_ptr(address: u64, number: c_int) -> u64 {
        on_device(c"omp_get_mapped_ptr", number, 0, |site, device| memory::device_address(site, device, address, 0))
    }

    fn omp_target_memcpy(
        to: u64, from: u64, size: u64, to_offset: u64, from_offset: u64, receiver: c_int, sender: c_int
    ) -> c_int {
        let run = Run { to: to.wrapping_add(to_offset), from: from.wrapping_add(from_offset), size };
        copy(c"omp_target_memcpy", receiver, sender, &[run])
    }

    fn omp_target_memcpy_async(
        to: u64, from: u64, size: u64, to_offset: u64, from_offset: u64, receiver: c_int, sender: c_int,
        count: c_int, dependences: *const [u64; 2]
    ) -> c_int {
        await_dependences(count, dependences);
        let run = Run { to: to.wrapping_add(to_offset), from: from.wrapping_add(from_offset), size };
        copy(c"omp_target_memcpy_async", receiver, sender, &[run])
    }

    fn omp_target_memcpy_rect(
        to: u64, from: u64, element_size: u64, rank: c_int, volume: *const u64, to_offsets: *const u64,
        from_offsets: *const u64, to_extents: *const u64, from_extents: *const u64, receiver: c_int, sender: c_int
    ) -> c_int {
        let to = Array { address: to, offsets: to_offsets, extents: to_extents, device: receiver };
        let from = Array { address: from, offsets: from_offsets, extents: from_extents, device: sender };
        copy_rectangle(c"omp_target_memcpy_rect", to, from, element_size, rank, volume)
    }

    fn omp_target_memcpy_rect_async(
        to: u64, from: u64, element_size: u64, rank: c_int, volume: *const u64, to_offsets: *const u64,
        from_offsets: *const u64, to_extents: *const u64, from_extents: *const u64, receiver: c_int, sender: c_int,
        count: c_int, dependences: *const [u64; 2]
    ) -> c_int {
        await_dependences(count, dependences);
        let to = Array { address: to, offsets: to_offsets, extents: to_extents, device: receiver };
        let from = Array { address: from, offsets: from_offsets, extents: from_extents, device: sender };
        copy_rectangle(c"omp_target_memcpy_rect_async", to, from, element_size, rank, volume)
    }

    fn omp_target_memset(address: u64, value: c_int, size: u64, number: c_int) -> u64 {
        fill(c"omp_target_memset", address, value, size, number)
    }

    fn omp_target_memset_async(
        address: u64, value: c_int, size: u64, number: c_int, count: c_int, dependences: *const [u64; 2]
    ) -> u64 {
        await_dependences(count, dependences);
        fill(c"omp_target_memset_async", address, value, size, number)
    }

    fn omp_target_associate_ptr(host: u64, address: u64, size: u64, offset: u64, number: c_int) -> c_int {
        on_device(c"omp_target_associate_ptr", number, FAILURE, |site, device| {
            let (Some(gpu), Some(end)) = (device, host.checked_add(size)) else { return Ok(FAILURE) };
            let (address, name) = (address.wrapping_add(offset), Name { text: Text::ABSENT, element_size: 0, base: host });
            gpu.run(site, None, |operation| {
                let is_done = operation.map().device_address(host..end) == Some(address)
                    || operation.map().lend(host..end, address, Origin::Mapped(site, name)).is_ok();
                Ok(if is_done { 0 } else { FAILURE })
            })
        })
    }

    fn omp_target_disassociate_ptr(host: u64, number: c_int) -> c_int {
        on_device(c"omp_target_disassociate_ptr", number, FAILURE, |_, device| {
            device.map_or(Ok(FAILURE), |gpu| gpu.with_map(|map| map.take_back(host).map_or(FAILURE, |()| 0)))
        })
    }
}

/// The spellings that gfortran calls, which take their arguments by reference.
mod fortran {
    use super::*;

    #[unsafe(no_mangle)]
    extern "C" fn omp_pause_resource_(kind: &c_int, number: &c_int) -> c_int {
        pause_one(*kind, *number)
    }

    #[unsafe(no_mangle)]
    extern "C" fn omp_pause_resource_all_(kind: &c_int) -> c_int {
        pause_all(*kind)
    }

    #[unsafe(no_mangle)]
    extern "C" fn omp_get_num_devices_() -> c_int {
        initial_device()
    }

    #[unsafe(no_mangle)]
    extern "C" fn omp_get_initial_device_() -> c_int {
        initial_device()
    }

    #[unsafe(no_mangle)]
    extern "C" fn omp_get_device_num_() -> c_int {
        initial_device()
    }

    #[unsafe(no_mangle)]
    extern "C" fn omp_is_initial_device_() -> c_int {
        1
    }

    #[unsafe(no_mangle)]
    extern "C" fn omp_get_default_device_() -> c_int {
        at(Site::routine(c"omp_get_default_device"), devices::omp_default_device)
    }

    #[unsafe(no_mangle)]
    extern "C" fn omp_set_default_device_(number: &c_int) {
        ferry_threads::set_default_device(*number);
    }

    #[unsafe(no_mangle)]
    extern "C" fn omp_set_default_device_8_(number: &i64) {
        ferry_threads::set_default_device((*number).try_into().unwrap_or(devices::OMP_INVALID_DEVICE));
    }
}
