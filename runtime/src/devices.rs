//! Which devices there are, and which one a directive or routine means. `None` stands for the host.

use std::cell::Cell;
use std::ffi::OsString;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Once, OnceLock};

use ferry_abi::api::{ASYNC_DEFAULT, ASYNC_NOVAL, ASYNC_SYNC, device_type};
use ferry_abi::construct::DEFAULT_DEVICE;
use ferry_abi::image::Requires;
use ferry_device::Device;
use ferry_plugin_nvptx::{DRIVER_LIBRARY, Gpu, SIMULATOR_LIBRARY, Unavailable};
use parking_lot::Mutex;

use crate::context::{Context, Setup};
use crate::error::{self, Error, Result, error};
use crate::origin::Site;
use crate::settings::{Choice, Offload, Settings};
use crate::{objects, process, registry, trace};

pub const OMP_INITIAL_DEVICE: i32 = -1;
pub const OMP_INVALID_DEVICE: i32 = -4;
/// The queue of an `async` clause without an argument, until the program picks another.
const FIRST_DEFAULT_QUEUE: i64 = 0;

pub type Target = Option<&'static Context>;

/// Set once it is known that no directive has anything to do.
static ALL_ON_HOST: AtomicBool = AtomicBool::new(false);
static FOUND: OnceLock<Result<Found>> = OnceLock::new();

struct Found {
    gpus: Vec<Context>,
    /// Why there are none.
    absence: String,
}

#[inline]
pub fn all_on_host() -> bool {
    ALL_ON_HOST.load(Ordering::Relaxed)
}

pub fn settings() -> Result<&'static Settings> {
    static SETTINGS: LazyLock<Result<Settings>> = LazyLock::new(Settings::read);
    SETTINGS.as_ref().map_err(Error::clone)
}

#[inline]
fn found() -> Result<&'static Found> {
    FOUND.get_or_init(find).as_ref().map_err(Error::clone)
}

/// The first call loads the driver.
#[inline]
pub fn gpus() -> Result<&'static [Context]> {
    found().map(|found| found.gpus.as_slice())
}

/// The GPUs, if they have been looked for.
pub fn known_gpus() -> &'static [Context] {
    FOUND.get().and_then(|found| found.as_ref().ok()).map_or(&[], |found| &found.gpus)
}

/// The GPUs that `choice` offers to a program with these requirements.
pub fn discover(choice: Choice, requires: Requires) -> std::result::Result<Vec<Gpu>, Unavailable> {
    let absent = |reason: &str| Err(Unavailable::Absent(reason.to_owned()));
    let mut gpus = match choice {
        Choice::Host => return absent("FERRY_DEVICE is host"),
        _ if requires.contains(Requires::HOST) => {
            return absent("a part of the program was built with -foffload=disable");
        }
        Choice::Auto | Choice::Gpu => ferry_plugin_nvptx::discover(DRIVER_LIBRARY.as_ref())?,
        Choice::Simulator => {
            ferry_plugin_nvptx::discover(&simulator_path()).map_err(|cause| Unavailable::Broken(cause.to_string()))?
        }
    };
    gpus.retain(|gpu| gpu.properties().reaches_host_memory || !requires.contains(Requires::UNIFIED_SHARED_MEMORY));
    if gpus.is_empty() { absent("the program requires unified shared memory, which the GPU lacks") } else { Ok(gpus) }
}

/// Beside `libferry.so`. A program that has the runtime inside it leaves the search to the dynamic loader.
fn simulator_path() -> OsString {
    let libferry =
        objects::containing(simulator_path as *const () as u64).and_then(|object| object.path.canonicalize().ok());
    let beside = libferry.map(|path| path.with_file_name(SIMULATOR_LIBRARY)).filter(|path| path.exists());
    beside.map_or(SIMULATOR_LIBRARY.into(), OsString::from)
}

#[cold]
fn find() -> Result<Found> {
    let (&settings, requires) = (settings()?, registry::requirements());
    let gpus = match (discover(settings.choice, requires), settings.choice) {
        (Ok(gpus), _) => gpus,
        (Err(cause), Choice::Gpu) => return Err(error!("FERRY_DEVICE is gpu, but no GPU can be used: {cause}")),
        (Err(Unavailable::Broken(cause)), Choice::Simulator) => {
            return Err(error!("cannot start the simulator: {cause}"));
        }
        (Err(cause), _) if settings.checks => return Err(error!("FERRY_CHECK cannot check this program: {cause}")),
        (Err(cause), _) => {
            if let Unavailable::Broken(cause) = &cause {
                warn_of_host(&format!("the GPU cannot be used: {cause}"));
            }
            ALL_ON_HOST.store(settings.offload != Offload::Mandatory && trace::active().is_none(), Ordering::Relaxed);
            return Ok(Found { gpus: Vec::new(), absence: cause.to_string() });
        }
    };
    process::watch_for_fork();
    process::at_exit(let_kernels_end);
    let (device_count, shares_memory) = (gpus.len() as i32, requires.contains(Requires::UNIFIED_SHARED_MEMORY));
    let context = |(number, gpu)| Context::new(gpu, Setup { number, device_count, shares_memory, settings });
    let gpus = (0..).zip(gpus.leak().iter().map(|gpu| gpu as &dyn Device)).map(context).collect();
    Ok(Found { gpus, absence: String::new() })
}

fn warn_of_host(cause: &str) {
    static WARNED: Once = Once::new();
    WARNED.call_once(|| error::warn(&format!("{cause}; running on the host (FERRY_DEVICE=host chooses that quietly)")));
}

extern "C" fn let_kernels_end() {
    if !process::is_forked() {
        error::at(Site::routine(c"exit"), || known_gpus().iter().try_for_each(Context::let_kernels_end));
    }
}

/// OpenACC's internal control variables (OpenACC 3.3, section 2.3).
#[derive(Clone, Copy)]
pub struct AccState {
    /// Whether the host was chosen though there may be GPUs.
    pub on_host: bool,
    pub gpu_number: i32,
    pub default_queue: i64,
}

thread_local! {
    static OWN_ACC_STATE: Cell<Option<AccState>> = const { Cell::new(None) };
}
/// What a thread that has made no choice of its own uses.
static MAIN_ACC_STATE: Mutex<Option<AccState>> = Mutex::new(None);

impl AccState {
    fn initial() -> Result<AccState> {
        let settings = settings()?;
        let wants_gpu = matches!(settings.acc_device_type, device_type::NOT_HOST | device_type::NVIDIA);
        if wants_gpu && settings.choice != Choice::Host && gpus()?.is_empty() {
            return Err(error!("ACC_DEVICE_TYPE asks for a GPU, but none can be used: {}", found()?.absence));
        }
        let on_host = settings.acc_device_type == device_type::HOST;
        Ok(AccState { on_host, gpu_number: settings.acc_device_num, default_queue: FIRST_DEFAULT_QUEUE })
    }

    #[inline]
    pub fn current() -> Result<AccState> {
        OWN_ACC_STATE.get().or_else(|| *MAIN_ACC_STATE.lock()).map_or_else(AccState::initial, Ok)
    }

    fn make_current(self) {
        OWN_ACC_STATE.set(Some(self));
        if process::thread_id() as u32 == std::process::id() {
            *MAIN_ACC_STATE.lock() = Some(self);
        }
    }

    /// The device of the current type with this number.
    pub fn device(&self, number: i32) -> Result<Target> {
        if self.on_host {
            return Ok(None);
        }
        match gpus()? {
            [] => Ok(None),
            gpus => gpus.get(number as usize).map(Some).ok_or_else(|| no_such_gpu(number.into(), gpus.len())),
        }
    }

    /// This state with another device type, or with the same one for `NONE` and `CURRENT`.
    pub fn with_type(self, asked: i32) -> Result<AccState> {
        let on_host = match asked {
            device_type::NONE | device_type::CURRENT => self.on_host,
            device_type::DEFAULT => AccState::initial()?.on_host,
            device_type::HOST => true,
            device_type::NOT_HOST | device_type::NVIDIA => false,
            _ => return Err(error!("there are no devices of type {asked}")),
        };
        Ok(AccState { on_host, ..self })
    }

    /// Chooses the calling thread's device. A negative number means the default one.
    pub fn select(asked: i32, number: Option<i32>) -> Result<Target> {
        let mut state = AccState::current()?.with_type(asked)?;
        if let Some(number) = number.filter(|_| !state.on_host || asked == device_type::NONE) {
            state.gpu_number = if number < 0 { settings()?.acc_device_num } else { number };
        }
        let device = state.device(state.gpu_number)?;
        // Programs name the GPU as a matter of course, and one binary is to run everywhere.
        let names_gpu = matches!(asked, device_type::NOT_HOST | device_type::NVIDIA);
        if names_gpu && device.is_none() && settings()?.choice != Choice::Host {
            warn_of_host(&format!("the program asks for a GPU, but none can be used: {}", found()?.absence));
        }
        state.make_current();
        Ok(device)
    }

    pub fn set_default_queue(argument: i64) -> Result<()> {
        let default_queue = acc_queue(argument)?.unwrap_or(ASYNC_SYNC);
        AccState::current().map(|state| AccState { default_queue, ..state }.make_current())
    }
}

#[inline]
pub fn acc_device() -> Result<Target> {
    AccState::current().and_then(|state| state.device(state.gpu_number))
}

/// The queue that an async argument names, or `None` for synchronous work (OpenACC 3.3, section 2.16).
#[inline]
pub fn acc_queue(argument: i64) -> Result<Option<i64>> {
    match argument {
        ASYNC_SYNC => Ok(None),
        ASYNC_NOVAL => Ok(Some(AccState::current()?.default_queue).filter(|&queue| queue != ASYNC_SYNC)),
        ASYNC_DEFAULT => Ok(Some(FIRST_DEFAULT_QUEUE)),
        0.. => Ok(Some(argument)),
        _ => Err(error!("{argument} is not a valid async argument")),
    }
}

#[inline]
pub fn omp_gpus() -> Result<&'static [Context]> {
    if settings()?.offload == Offload::Disabled { Ok(&[]) } else { gpus() }
}

/// OpenMP 5.2, section 2.2.
pub fn omp_default_device() -> Result<i32> {
    let settings = settings()?;
    Ok(match ferry_threads::default_device().or(settings.omp_default_device) {
        Some(number) => number,
        None if settings.offload == Offload::Mandatory && omp_gpus()?.is_empty() => OMP_INVALID_DEVICE,
        None => 0,
    })
}

/// The device that an OpenMP device number names. With no GPU at all, any number from 0 falls back to the host.
#[inline]
pub fn omp_device(number: i64) -> Result<Target> {
    let number = if number == DEFAULT_DEVICE { omp_default_device()?.into() } else { number };
    if number == i64::from(OMP_INITIAL_DEVICE) {
        return Ok(None);
    }
    let gpus = omp_gpus()?;
    match gpus.get(number as usize) {
        Some(gpu) => Ok(Some(gpu)),
        None if number == gpus.len() as i64 => Ok(None),
        None if gpus.is_empty() && settings()?.offload == Offload::Mandatory => {
            Err(error!("OMP_TARGET_OFFLOAD is mandatory, but no GPU can be used: {}", found()?.absence))
        }
        None if gpus.is_empty() && number >= 0 => Ok(None),
        None => Err(no_such_gpu(number, gpus.len())),
    }
}

#[cold]
fn no_such_gpu(number: i64, count: usize) -> Error {
    error!("there is no device {number}; the number of GPUs is {count}")
}
