//! What device code finds in memory, and how it calls the host.
//!
//! The runtime defines three variables, which device code reaches as it does any [`crate::image::Variable`].
//!
//! # Calling convention
//!
//! Any one CUDA thread may call any function. Parameters and results are `.b32` or `.b64`; the upper bits of a narrower
//! integer are undefined, and a 128-bit integer is two parameters, low half first. Several results are one array with
//! 8 bytes for each. Pointers are generic. An aggregate is passed as the address of the caller's original, which the
//! callee copies, and returned through an address that is the first parameter. The variadic arguments are one address
//! after the named ones; each starts at a multiple of 8 bytes there, or of its alignment if that is larger. Last comes
//! the caller's [`context`].
//!
//! # Calling the host
//!
//! Reverse offload, `printf` and `exit` share one protocol. It needs no driver call, and no atomic operation on memory
//! that both sides write. A device thread:
//!
//! 1. takes any of the [`HostCalls::locks`], which are in device memory, and so owns the [`Slot`] of that index;
//! 2. fills in `request`, `arguments` and `payload`;
//! 3. stores [`HOST_TURN`] to `turn` (release, system scope) and waits until it reads [`DEVICE_TURN`] (acquire);
//! 4. carries out the [`Command`] on each of the `move_count` moves;
//! 5. after [`Command::Finish`], reads `result` and frees the lock; after any other, goes back to step 3.
//!
//! The device thus does all the copying, so data of any size in global, shared or local memory can take part.

use std::sync::atomic::AtomicU32;

/// The name of the [`Environment`].
pub const ENVIRONMENT: &str = "__ferry_environment";
/// The name of the [`HostCalls`]. The host listens only to modules that refer to it.
pub const HOST_CALLS: &str = "__ferry_host_calls";
/// The name of a module's table of the functions that pointers can lead to: a `u64` count, then that many pairs of
/// `u64`, sorted. The first is a [`crate::image::Resolver::handle`], or the host's address of an `indirect` function;
/// the second is the function's address in this module. A module that refers to it gets every such function.
pub const INDIRECT_TABLE: &str = "__ferry_indirect_table";

/// The device library's `void (const Construct *, Operand *, size_t operand_bytes)`, which runs a reverse-offload region.
pub const RUN_ON_HOST: &str = "ferry_run_on_host";
/// The functions that the CUDA driver supplies, which take no context: the library's name for each, and the driver's.
pub const DRIVER_FUNCTIONS: [(&str, &str); 2] = [("__ferry_driver_malloc", "malloc"), ("__ferry_driver_free", "free")];

/// The default size of a device's heap, if its code allocates at all. Members' large private copies are there too.
pub const HEAP_BYTES: u64 = 256 << 20;

/// The bit fields of the 32-bit word that tells a function where it runs.
pub mod context {
    use std::ops::Range;

    /// The caller's number in the outermost parallel region or worker loop, and that team's size. Any region inside
    /// that has one thread.
    pub const THREAD: Range<u32> = 0..10;
    pub const THREADS: Range<u32> = 10..21;
    /// Set if the other threads of the block wait for the caller to start a parallel region.
    pub const LEADS: Range<u32> = 21..22;
    /// Set if each warp of the block stands for one thread.
    pub const ROWS: Range<u32> = 22..23;
    /// How many parallel regions enclose the call.
    pub const LEVEL: Range<u32> = 23..32;
}

/// Facts about the device; they do not change while it runs.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Environment {
    pub device_num: i32,
    pub num_devices: i32,
    pub default_device: i32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct HostCalls {
    /// The address of [`SLOT_COUNT`] slots in pinned host memory.
    pub slots: u64,
    /// 0 when free.
    pub locks: [u32; SLOT_COUNT],
}

pub const SLOT_COUNT: usize = 64;
pub const MAX_MOVES: usize = 16;
pub const PAYLOAD_BYTES: usize = 16 * 1024;

pub const DEVICE_TURN: u32 = 0;
pub const HOST_TURN: u32 = 1;

#[repr(C, align(64))]
pub struct Slot {
    pub turn: AtomicU32,
    /// A [`Request`].
    pub request: u32,
    /// A [`Command`].
    pub command: u32,
    pub move_count: u32,
    pub arguments: [u64; 5],
    pub result: u64,
    pub moves: [Move; MAX_MOVES],
    pub payload: [u8; PAYLOAD_BYTES],
}

/// `size` bytes at the generic address `address` on the device, and at `offset` in the payload.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Move {
    pub address: u64,
    pub offset: u32,
    pub size: u32,
}

#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// Run a reverse-offload region. Arguments: the address of its [`crate::image::Body::HostRegion`] symbol, the
    /// address of its [`crate::construct::Operand`]s, and their size in bytes. If they fit, the payload holds a copy.
    Region = 1,
    /// `printf`. Arguments: the stream (1, 2, or the host's `stdout` or `stderr`), the format's address, and the address of
    /// the promoted arguments, each in 8 bytes. The result is `printf`'s.
    Print = 2,
    /// `exit`. Argument: the status. There is no answer.
    Exit = 3,
    /// `abort`, or a failed assertion after its message. There is no answer.
    Abort = 4,
}

#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    /// Copy from the device into the payload.
    Read = 1,
    /// As `Read`, but stop after the first zero byte.
    ReadString = 2,
    /// Copy from the payload to the device.
    Write = 3,
    /// As `Write`; the call is then over.
    Finish = 4,
}
