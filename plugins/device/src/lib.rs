//! The interface between libferry and a device.
//!
//! A [`Device`] has memory and in-order streams. Running [`Kernels`] and being [`Inspector`]ed are separate
//! capabilities. Plugins keep no policy: pooling, batching and the map belong to the runtime.

use std::ffi::CString;
use std::fmt;
use std::ops::Range;
use std::time::Duration;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    OutOfMemory,
    /// The process is exiting, and the driver has gone first.
    ShutDown,
    Failed(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Error::OutOfMemory => f.write_str("device memory is exhausted"),
            Error::ShutDown => f.write_str(
                "the GPU's driver has already shut down; do this before 'main' returns, or in an exit handler that is \
                 registered after the GPU's first use",
            ),
            Error::Failed(message) => f.write_str(message),
        }
    }
}

impl std::error::Error for Error {}

#[derive(Clone, Debug, Default)]
pub struct Properties {
    /// What the driver calls it.
    pub handle: i32,
    pub name: CString,
    pub vendor: CString,
    pub driver: CString,
    pub memory: u64,
    pub multiprocessors: u32,
    pub threads_per_multiprocessor: u32,
    /// Whether the device can use any host address.
    pub reaches_host_memory: bool,
}

/// The driver's handle for a sequence of operations that run in order, beside those of other streams.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stream(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Device,
    /// Host memory that the device reaches at the same address, and copies to and from without blocking the host.
    Pinned,
}

/// A thread calls [`Device::bind`] before any other method but `properties`.
///
/// Destructors may still give things back after the driver has shut down. That succeeds, as do waits and writes.
pub trait Device: Send + Sync {
    fn properties(&self) -> &Properties;
    /// Starts the device if it is not running, and makes it the calling thread's. Returns the driver's context.
    fn bind(&self) -> Result<usize>;
    /// Stops the device, whose memory, streams and modules have been given back.
    fn stop(&self) -> Result<()>;

    fn free_memory(&self) -> Result<u64>;
    /// The result is aligned to 256 bytes. `size` is not 0.
    fn allocate(&self, space: Space, size: u64) -> Result<u64>;
    /// # Safety
    /// `address` came from `allocate`, and nothing uses it any more.
    unsafe fn free(&self, space: Space, address: u64) -> Result<()>;

    fn create_stream(&self) -> Result<Stream>;
    fn destroy_stream(&self, stream: Stream) -> Result<()>;
    fn is_idle(&self, stream: Stream) -> Result<bool>;
    fn synchronize(&self, stream: Stream) -> Result<()>;
    /// Makes later work on `stream` wait for all that is on `leader` now.
    fn follow(&self, stream: Stream, leader: Stream) -> Result<()>;

    /// # Safety
    /// Host memory that the transfer names stays valid until the stream has run it.
    unsafe fn transfer(&self, stream: Stream, transfer: Transfer, size: u64) -> Result<()>;

    fn kernels(&self) -> Option<&dyn Kernels> {
        None
    }

    fn inspector(&self) -> Option<&dyn Inspector> {
        None
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Transfer {
    Upload { device: u64, host: u64, rows: Option<Pitched> },
    Download { host: u64, device: u64, rows: Option<Pitched> },
    Copy { to: u64, from: u64 },
    Fill { device: u64, byte: u8 },
}

/// Repeats a transfer: its rows are `pitch` bytes apart on the device, and packed on the host.
#[derive(Clone, Copy, Debug)]
pub struct Pitched {
    pub count: u64,
    pub pitch: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Module(pub usize);

#[derive(Clone, Copy, Debug)]
pub struct Function {
    pub handle: usize,
    /// The largest block that its registers allow.
    pub max_threads: u32,
}

/// A point in a stream, for timing.
#[derive(Clone, Copy, Debug)]
pub struct Event(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    pub blocks: u32,
    pub x: u32,
    pub y: u32,
    pub shared_bytes: u32,
}

#[derive(Clone, Copy, Debug)]
pub enum Limit {
    /// Bytes for each thread.
    Stack,
    /// Bytes for `malloc` in kernels.
    Heap,
}

/// The ability to run PTX.
pub trait Kernels {
    fn load(&self, ptx: &str) -> Result<Module>;
    fn unload(&self, module: Module) -> Result<()>;
    fn function(&self, module: Module, name: &str) -> Result<Function>;
    /// The device address of a variable.
    fn variable(&self, module: Module, name: &str) -> Result<u64>;
    fn limit(&self, limit: Limit) -> Result<u64>;
    fn set_limit(&self, limit: Limit, bytes: u64) -> Result<()>;
    /// # Safety
    /// `words` are the kernel's parameters, and host memory that it uses stays valid until it has run.
    unsafe fn launch(&self, stream: Stream, function: Function, geometry: Geometry, words: &[u64]) -> Result<()>;

    fn record(&self, stream: Stream) -> Result<Event>;
    /// The time between two events that have happened. Both are used up.
    fn elapsed(&self, start: Event, end: Event) -> Result<Duration>;
}

/// The checks of a simulated device, which need to know how the runtime divides its allocations.
pub trait Inspector {
    /// Kernels may use only the parts of this allocation that are claimed.
    fn pool(&self, range: Range<u64>);
    /// Makes a part of a pool usable, and unwritten.
    fn claim(&self, range: Range<u64>, label: Label);
    /// Undoes the claims inside `range`.
    fn release(&self, range: Range<u64>);
    /// The report of what stopped a kernel, after a call has failed.
    fn fault(&self) -> Option<String>;
}

/// What reports call a piece of device memory. Fields that are unknown are empty or 0.
#[derive(Clone, Copy, Debug, Default)]
pub struct Label<'a> {
    pub name: &'a [u8],
    pub host: u64,
    pub element_size: u64,
}
