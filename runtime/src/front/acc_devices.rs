//! OpenACC's routines for choosing and describing devices (OpenACC 3.3, sections 3.2.1 to 3.2.8 and 3.2.15).

use std::ffi::{CStr, c_char, c_int};

use ferry_abi::api::device_type::{CURRENT, DEFAULT, HOST, NONE, NOT_HOST, NVIDIA};
use ferry_abi::export_api;
use ferry_device::Device;
use ferry_plugin_host::Host;

use crate::context::Context;
use crate::devices::{AccState, Target, acc_device, gpus};
use crate::error::{Result, at};
use crate::origin::Site;

/// The values of `acc_device_property_t`.
mod property {
    pub const MEMORY: i32 = 1;
    pub const FREE_MEMORY: i32 = 2;
    pub const SHARED_MEMORY_SUPPORT: i32 = 3;
    pub const NAME: i32 = 0x10001;
    pub const VENDOR: i32 = 0x10002;
    pub const DRIVER: i32 = 0x10003;
}

/// Only the chosen device is started: a context on each GPU of a shared machine would waste their memory.
pub fn init(asked: c_int, number: Option<c_int>) -> Result<()> {
    AccState::select(asked, number)?.map_or(Ok(()), Context::start)
}

pub fn shut_down(asked: c_int, number: Option<c_int>) -> Result<()> {
    let state = AccState::current()?.with_type(asked)?;
    match number {
        Some(number) => state.device(number)?.map_or(Ok(()), Context::shut_down),
        None if state.on_host => Ok(()),
        None => crate::devices::known_gpus().iter().try_for_each(Context::shut_down),
    }
}

/// The devices of a type.
fn of_type(asked: c_int) -> Result<Vec<Target>> {
    let is_host = match asked {
        HOST => true,
        NOT_HOST | NVIDIA => false,
        DEFAULT | CURRENT => AccState::current()?.with_type(asked)?.device(0)?.is_none(),
        _ => return Ok(Vec::new()),
    };
    Ok(if is_host { vec![None] } else { gpus()?.iter().map(Some).collect() })
}

fn describe<T>(
    routine: &'static CStr,
    number: c_int,
    asked: c_int,
    read: impl FnOnce(Target, &'static dyn Device) -> Result<Option<T>>,
) -> Option<T> {
    at(Site::routine(routine), || {
        let target = if asked == CURRENT { Some(acc_device()?) } else { of_type(asked)?.get(number as usize).copied() };
        target.map_or(Ok(None), |target| read(target, target.map_or(&Host, |gpu| gpu.device)))
    })
}

fn is_host_type(asked: c_int) -> c_int {
    matches!(asked, HOST | NONE).into()
}

export_api! {
    fn acc_get_num_devices(asked: c_int) -> c_int {
        at(Site::routine(c"acc_get_num_devices"), || of_type(asked)).len() as c_int
    }

    fn acc_set_device_type(asked: c_int) {
        at(Site::routine(c"acc_set_device_type"), || AccState::select(asked, None));
    }

    fn acc_get_device_type() -> c_int {
        at(Site::routine(c"acc_get_device_type"), acc_device).map_or(HOST, |_| NVIDIA)
    }

    fn acc_set_device_num(number: c_int, asked: c_int) {
        at(Site::routine(c"acc_set_device_num"), || AccState::select(asked, Some(number)));
    }

    fn acc_get_device_num(asked: c_int) -> c_int {
        at(Site::routine(c"acc_get_device_num"), || match of_type(asked)?.first() {
            Some(Some(_)) => Ok(AccState::current()?.gpu_number),
            Some(None) => Ok(0),
            None => Ok(-1),
        })
    }

    fn acc_get_property(number: c_int, asked: c_int, which: c_int) -> u64 {
        let read = |target: Target, device: &dyn Device| match which {
            property::MEMORY => Ok(Some(device.properties().memory)),
            property::FREE_MEMORY => target.map_or_else(|| Ok(device.free_memory()?), Context::free_memory).map(Some),
            property::SHARED_MEMORY_SUPPORT => Ok(Some(target.is_none_or(|gpu| gpu.setup.shares_memory).into())),
            _ => Ok(None),
        };
        describe(c"acc_get_property", number, asked, read).unwrap_or(0)
    }

    fn acc_get_property_string(number: c_int, asked: c_int, which: c_int) -> *const c_char {
        let text = describe(c"acc_get_property_string", number, asked, |_, device| match which {
            property::NAME => Ok(Some(&device.properties().name)),
            property::VENDOR => Ok(Some(&device.properties().vendor)),
            property::DRIVER => Ok(Some(&device.properties().driver)),
            _ => Ok(None),
        });
        text.map_or(std::ptr::null(), |text| text.as_ptr())
    }

    fn acc_init(asked: c_int) {
        at(Site::routine(c"acc_init"), || init(asked, None))
    }

    fn acc_init_device(number: c_int, asked: c_int) {
        at(Site::routine(c"acc_init_device"), || init(asked, Some(number)))
    }

    fn acc_shutdown(asked: c_int) {
        at(Site::routine(c"acc_shutdown"), || shut_down(asked, None))
    }

    fn acc_shutdown_device(number: c_int, asked: c_int) {
        at(Site::routine(c"acc_shutdown_device"), || shut_down(asked, Some(number)))
    }

    fn acc_on_device(asked: c_int) -> c_int {
        is_host_type(asked)
    }

    /// Fortran's spelling, which takes its argument by reference.
    fn acc_on_device_h_(asked: &c_int) -> c_int {
        is_host_type(*asked)
    }

    /// The address of the current `CUdevice`, or null on the host.
    fn acc_get_current_cuda_device() -> Option<&'static c_int> {
        at(Site::routine(c"acc_get_current_cuda_device"), acc_device).map(|gpu| &gpu.device.properties().handle)
    }

    fn acc_get_current_cuda_context() -> usize {
        at(Site::routine(c"acc_get_current_cuda_context"), || {
            acc_device()?.map_or(Ok(0), |gpu| gpu.start().and_then(|()| Ok(gpu.device.bind()?)))
        })
    }
}
