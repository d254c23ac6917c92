//! OpenACC's data routines (OpenACC 3.3, sections 3.2.16 to 3.2.32). Pointers are passed as `u64`.

use std::ffi::{CStr, c_int};

use ferry_abi::api::ASYNC_SYNC;
use ferry_abi::construct::{Family, Flags, Kind, Operand};
use ferry_abi::export_api;
use smallvec::smallvec;

use super::acc_queues::numbered;
use super::memory::{self, Run};
use crate::context::Operation;
use crate::devices::{Target, acc_device, acc_queue};
use crate::error::{Result, at, error};
use crate::map::Count;
use crate::origin::{Name, Origin, Site, Text};
use crate::request::{Request, Requests};

const SYNC: c_int = ASYNC_SYNC as c_int;
const NONE: Flags = Flags::empty();

#[derive(Clone, Copy)]
enum Action {
    Enter,
    Exit,
    Update,
}

/// Does what the directive with one such item would, and returns the translated base.
fn act(routine: &'static CStr, action: Action, kind: Kind, flags: Flags, operand: Operand, queue: c_int) -> u64 {
    let site = Site::routine(routine);
    at(site, || {
        let Some(gpu) = acc_device()? else { return Ok(operand.base) };
        let mut requests: Requests = smallvec![Request::unnamed(kind, flags, operand)?];
        gpu.run(site, acc_queue(queue.into())?, |operation| match action {
            Action::Enter => operation.enter(&mut requests, Family::OpenAcc, Count::Dynamic),
            Action::Exit => operation.exit(&requests, Family::OpenAcc, Count::Dynamic),
            Action::Update => operation.update(&requests, Family::OpenAcc),
        })?;
        Ok(requests[0].translated)
    })
}

fn section(routine: &'static CStr, action: Action, flags: Flags, start: u64, size: u64, queue: c_int) -> u64 {
    act(routine, action, Kind::Map, flags, Operand { start, size, base: start, pointer: 0 }, queue)
}

fn pointer(routine: &'static CStr, action: Action, flags: Flags, pointer: u64, queue: c_int) {
    act(routine, action, Kind::Attach, flags, Operand { pointer, ..Operand::default() }, queue);
}

/// `ends` gives the receiver and the sender, from the current device.
fn copy(routine: &'static CStr, ends: fn(Target) -> (Target, Target), run: Run, queue: c_int) {
    let site = Site::routine(routine);
    at(site, || {
        let (to, from) = ends(acc_device()?);
        memory::copy(site, to, from, acc_queue(queue.into())?, &[run])
    });
}

fn copy_between(routine: &'static CStr, host: Run, to: c_int, from: c_int, queue: c_int) {
    let site = Site::routine(routine);
    let find = |device: Target, start: u64| match memory::device_address(site, device, start, host.size)? {
        0 if host.size > 0 => Err(error!("the {} bytes at {start:#x} are not present on the device", host.size)),
        address => Ok(address),
    };
    at(site, || {
        let (to, from) = (numbered(to)?, numbered(from)?);
        let run = Run { to: find(to, host.to)?, from: find(from, host.from)?, size: host.size };
        memory::copy(site, to, from, acc_queue(queue.into())?, &[run])
    });
}

fn on_gpu<T>(routine: &'static CStr, on_host: T, action: impl FnOnce(&mut Operation, Site) -> Result<T>) -> T {
    let site = Site::routine(routine);
    at(site, || match acc_device()?.filter(|gpu| !gpu.setup.shares_memory) {
        Some(gpu) => gpu.run(site, None, |operation| action(operation, site)),
        None => Ok(on_host),
    })
}

#[rustfmt::skip]
export_api! {
    fn acc_malloc(size: u64) -> u64 {
        let site = Site::routine(c"acc_malloc");
        at(site, || memory::allocate(site, acc_device()?, size))
    }

    fn acc_free(address: u64) {
        let site = Site::routine(c"acc_free");
        at(site, || memory::free(site, acc_device()?, address));
    }

    fn acc_copyin(data: u64, size: u64) -> u64 { section(c"acc_copyin", Action::Enter, Flags::TO, data, size, SYNC) }
    fn acc_pcopyin(data: u64, size: u64) -> u64 { section(c"acc_pcopyin", Action::Enter, Flags::TO, data, size, SYNC) }
    fn acc_present_or_copyin(data: u64, size: u64) -> u64 {
        section(c"acc_present_or_copyin", Action::Enter, Flags::TO, data, size, SYNC)
    }
    fn acc_copyin_async(data: u64, size: u64, queue: c_int) {
        section(c"acc_copyin_async", Action::Enter, Flags::TO, data, size, queue);
    }

    fn acc_create(data: u64, size: u64) -> u64 { section(c"acc_create", Action::Enter, NONE, data, size, SYNC) }
    fn acc_pcreate(data: u64, size: u64) -> u64 { section(c"acc_pcreate", Action::Enter, NONE, data, size, SYNC) }
    fn acc_present_or_create(data: u64, size: u64) -> u64 {
        section(c"acc_present_or_create", Action::Enter, NONE, data, size, SYNC)
    }
    fn acc_create_async(data: u64, size: u64, queue: c_int) {
        section(c"acc_create_async", Action::Enter, NONE, data, size, queue);
    }

    fn acc_copyout(data: u64, size: u64) { section(c"acc_copyout", Action::Exit, Flags::FROM, data, size, SYNC); }
    fn acc_copyout_async(data: u64, size: u64, queue: c_int) {
        section(c"acc_copyout_async", Action::Exit, Flags::FROM, data, size, queue);
    }
    fn acc_copyout_finalize(data: u64, size: u64) {
        section(c"acc_copyout_finalize", Action::Exit, Flags::FROM | Flags::FINALIZE, data, size, SYNC);
    }
    fn acc_copyout_finalize_async(data: u64, size: u64, queue: c_int) {
        section(c"acc_copyout_finalize_async", Action::Exit, Flags::FROM | Flags::FINALIZE, data, size, queue);
    }

    fn acc_delete(data: u64, size: u64) { section(c"acc_delete", Action::Exit, NONE, data, size, SYNC); }
    fn acc_delete_async(data: u64, size: u64, queue: c_int) {
        section(c"acc_delete_async", Action::Exit, NONE, data, size, queue);
    }
    fn acc_delete_finalize(data: u64, size: u64) {
        section(c"acc_delete_finalize", Action::Exit, Flags::FINALIZE, data, size, SYNC);
    }
    fn acc_delete_finalize_async(data: u64, size: u64, queue: c_int) {
        section(c"acc_delete_finalize_async", Action::Exit, Flags::FINALIZE, data, size, queue);
    }

    fn acc_update_device(data: u64, size: u64) {
        section(c"acc_update_device", Action::Update, Flags::TO, data, size, SYNC);
    }
    fn acc_update_device_async(data: u64, size: u64, queue: c_int) {
        section(c"acc_update_device_async", Action::Update, Flags::TO, data, size, queue);
    }
    fn acc_update_self(data: u64, size: u64) {
        section(c"acc_update_self", Action::Update, Flags::FROM, data, size, SYNC);
    }
    fn acc_update_self_async(data: u64, size: u64, queue: c_int) {
        section(c"acc_update_self_async", Action::Update, Flags::FROM, data, size, queue);
    }

    fn acc_attach(address: u64) { pointer(c"acc_attach", Action::Enter, NONE, address, SYNC) }
    fn acc_attach_async(address: u64, queue: c_int) { pointer(c"acc_attach_async", Action::Enter, NONE, address, queue) }
    fn acc_detach(address: u64) { pointer(c"acc_detach", Action::Exit, NONE, address, SYNC) }
    fn acc_detach_async(address: u64, queue: c_int) { pointer(c"acc_detach_async", Action::Exit, NONE, address, queue) }
    fn acc_detach_finalize(address: u64) {
        pointer(c"acc_detach_finalize", Action::Exit, Flags::FINALIZE, address, SYNC)
    }
    fn acc_detach_finalize_async(address: u64, queue: c_int) {
        pointer(c"acc_detach_finalize_async", Action::Exit, Flags::FINALIZE, address, queue)
    }

    fn acc_map_data(data: u64, device: u64, size: u64) {
        on_gpu(c"acc_map_data", (), |operation, site| {
            let end = data.checked_add(size).filter(|_| data != 0 && device != 0);
            let end = end.ok_or_else(|| error!("cannot map {size} bytes at {data:#x} to {device:#x}"))?;
            let name = Name { text: Text::ABSENT, element_size: 0, base: data };
            operation.map().lend(data..end, device, Origin::Mapped(site, name))
        });
    }

    fn acc_unmap_data(data: u64) {
        on_gpu(c"acc_unmap_data", (), |operation, _| operation.map().take_back(data));
    }

    fn acc_deviceptr(data: u64) -> u64 {
        let site = Site::routine(c"acc_deviceptr");
        at(site, || memory::device_address(site, acc_device()?, data, 0))
    }

    fn acc_hostptr(device: u64) -> u64 {
        on_gpu(c"acc_hostptr", device, |operation, _| {
            Ok(operation.map().mirror().lock().host_address(device..device.saturating_add(1))?.unwrap_or(0))
        })
    }

    fn acc_is_present(data: u64, size: u64) -> c_int {
        at(Site::routine(c"acc_is_present"), || memory::is_present(acc_device()?, data, size)).into()
    }

    fn acc_memcpy_to_device(to: u64, from: u64, size: u64) {
        copy(c"acc_memcpy_to_device", |device| (device, None), Run { to, from, size }, SYNC)
    }
    fn acc_memcpy_to_device_async(to: u64, from: u64, size: u64, queue: c_int) {
        copy(c"acc_memcpy_to_device_async", |device| (device, None), Run { to, from, size }, queue)
    }
    fn acc_memcpy_from_device(to: u64, from: u64, size: u64) {
        copy(c"acc_memcpy_from_device", |device| (None, device), Run { to, from, size }, SYNC)
    }
    fn acc_memcpy_from_device_async(to: u64, from: u64, size: u64, queue: c_int) {
        copy(c"acc_memcpy_from_device_async", |device| (None, device), Run { to, from, size }, queue)
    }
    fn acc_memcpy_device(to: u64, from: u64, size: u64) {
        copy(c"acc_memcpy_device", |device| (device, device), Run { to, from, size }, SYNC)
    }
    fn acc_memcpy_device_async(to: u64, from: u64, size: u64, queue: c_int) {
        copy(c"acc_memcpy_device_async", |device| (device, device), Run { to, from, size }, queue)
    }
    fn acc_memcpy_d2d(to: u64, from: u64, size: u64, receiver: c_int, sender: c_int) {
        copy_between(c"acc_memcpy_d2d", Run { to, from, size }, receiver, sender, SYNC)
    }
    fn acc_memcpy_d2d_async(to: u64, from: u64, size: u64, receiver: c_int, sender: c_int, queue: c_int) {
        copy_between(c"acc_memcpy_d2d_async", Run { to, from, size }, receiver, sender, queue)
    }
}
