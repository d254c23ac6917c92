//! The CUDA driver API. Each entry point has the contract that `cuda.h` gives it, and the signature of cudarc's
//! binding, which the compiler checks. Only the versioned name of a call is exported.

/// Exports driver calls whose bodies return a `Result`.
macro_rules! entry_points {
    ($($(#[$attribute:meta])* fn $name:ident($($argument:ident: $type:ty),* $(,)?) $body:block)*) => {$(
        $(#[$attribute])*
        /// # Safety
        /// Pointers must be as the CUDA driver API requires.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($argument: $type),*) -> CUresult {
            $crate::driver::enter(stringify!($name), move || $body)
        }

        const _: unsafe fn($($type),*) -> CUresult = cudarc::driver::sys::$name;
    )*};
}

mod context;
mod device;
mod errors;
mod launch;
mod memory;
mod module;
mod queue;
mod stream;

pub use {context::*, device::*, errors::*, launch::*, memory::*, module::*, stream::*};

use crate::config::Config;
use crate::exec::HostWait;
use crate::memory::{Arena, device_of};
use cudarc::driver::sys::CUresult;
use parking_lot::Mutex;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

type Result<T = ()> = std::result::Result<T, CUresult>;

const INVALID_VALUE: CUresult = CUresult::CUDA_ERROR_INVALID_VALUE;
const INVALID_HANDLE: CUresult = CUresult::CUDA_ERROR_INVALID_HANDLE;

struct Driver {
    config: Config,
    devices: Vec<Device>,
    queues: queue::Queues,
}

/// A device together with its primary context, which is the only kind there is.
struct Device {
    index: usize,
    arena: Arena,
    host_wait: HostWait,
    retained: AtomicUsize,
    /// The fault that ended the context. As with a GPU, only a new process clears it.
    sticky: OnceLock<CUresult>,
    limits: Mutex<context::Limits>,
    modules: Mutex<module::Modules>,
}

static DRIVER: OnceLock<Result<Driver>> = OnceLock::new();
static LAST_FAULT: Mutex<String> = Mutex::new(String::new());

thread_local! {
    static IN_HOST_FUNCTION: Cell<bool> = const { Cell::new(false) };
}

#[inline(always)]
fn enter(name: &'static str, call: impl FnOnce() -> Result) -> CUresult {
    if driver().is_ok_and(|driver| driver.config.stats) {
        crate::stats::add_call(name);
    }
    if IN_HOST_FUNCTION.get() {
        return refuse(CUresult::CUDA_ERROR_NOT_PERMITTED, format!("a stream's host function called {name}"));
    }
    contain(call).err().unwrap_or(CUresult::CUDA_SUCCESS)
}

/// Keeps a panic from crossing into C.
#[inline(always)]
fn contain(call: impl FnOnce() -> Result) -> Result {
    catch_unwind(AssertUnwindSafe(call))
        .unwrap_or_else(|_| Err(refuse(CUresult::CUDA_ERROR_UNKNOWN, "internal error in the PTX simulator".into())))
}

/// Returns `code`, with an explanation for `ferry_sim_last_fault`.
#[cold]
fn refuse(code: CUresult, report: String) -> CUresult {
    *LAST_FAULT.lock() = report;
    code
}

pub(crate) fn last_fault() -> String {
    LAST_FAULT.lock().clone()
}

fn initialise() -> Result<Driver> {
    let config = Config::from_environment().map_err(|problem| refuse(INVALID_VALUE, problem))?;
    if config.devices == 0 {
        return Err(CUresult::CUDA_ERROR_NO_DEVICE);
    }
    let device = |index| {
        let arena = Arena::new(index, config.memory_bytes, config.check).map_err(|error| {
            let report = format!("cannot reserve address space for the device ({error}); lower FERRY_SIM_MEMORY");
            refuse(CUresult::CUDA_ERROR_OUT_OF_MEMORY, report)
        })?;
        let (host_wait, retained, sticky, limits, modules) = Default::default();
        Ok(Device { index, arena, host_wait, retained, sticky, limits, modules })
    };
    let devices = (0..config.devices).map(device).collect::<Result<_>>()?;
    if config.stats {
        crate::stats::print_at_exit();
    }
    Ok(Driver { queues: queue::Queues::new(config.devices), config, devices })
}

#[inline]
fn driver() -> Result<&'static Driver> {
    DRIVER.get().and_then(|driver| driver.as_ref().ok()).ok_or(CUresult::CUDA_ERROR_NOT_INITIALIZED)
}

/// The memory of the device in whose window `address` lies.
pub(crate) fn arena_of(address: u64) -> Option<&'static Arena> {
    Some(&driver().ok()?.devices.get(device_of(address)?)?.arena)
}

/// Tells the checker of a copy or a fill, whose ends are addresses of host storage.
fn note_write(to: usize, from: Option<usize>, bytes: usize) {
    let Some(driver) = driver().ok().filter(|driver| driver.config.check) else { return };
    let shadow_of = |storage| driver.devices.iter().find_map(|device| device.arena.shadow_of(storage));
    match (shadow_of(to), from.and_then(shadow_of)) {
        (Some((shadow, offset)), Some(source)) => shadow.copy_marks(offset, source, bytes),
        (Some((shadow, offset)), None) => shadow.mark(offset, bytes, true),
        (None, _) => {}
    }
}

impl Device {
    fn is_active(&self) -> bool {
        self.retained.load(Relaxed) > 0
    }

    fn check(&self) -> Result {
        self.sticky.get().map_or(Ok(()), |&code| Err(code))
    }
}

/// Stores a call's result where its caller asked.
fn put<T>(destination: *mut T, value: T) -> Result {
    if destination.is_null() {
        return Err(INVALID_VALUE);
    }
    // SAFETY: only entry points call this, with a pointer that their contract makes valid for a `T`.
    unsafe { destination.write(value) };
    Ok(())
}

fn require(condition: bool) -> Result {
    if condition { Ok(()) } else { Err(INVALID_VALUE) }
}

/// Handles are numbers that are never used twice, so a stale one is always caught.
fn new_handle() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(0x1000);
    NEXT.fetch_add(0x10, Relaxed)
}
