//! The device code that an object file carries.
//!
//! An object with device code, device variables or a `requires` directive holds an encoded [`Manifest`] in
//! [`SECTION`], and registers an [`Image`] that points to it. When a device is first used, [`join`] makes one PTX
//! module for each executable or shared object.

mod encoding;
mod join;
mod manifest;
mod resolve;
mod stack;
mod text;

use std::ffi::c_void;

pub use encoding::{DecodeError, decode, decode_all, encode};
pub use join::{Cell, JoinedKernel, Missing, Module, Target, join};
pub use manifest::{Body, Fragment, Initial, Linkage, Location, Manifest, Reference, Relocation, Symbol, Variable};
pub use resolve::{Resolver, SymbolId, Unit};
pub use text::{ADDRESS_TABLE, handle_placeholder, placeholder};

/// The version of the manifest's encoding, and of every record in this crate.
pub const VERSION: u32 = 1;

/// The allocated, read-only section that holds encoded manifests. A linker puts them end to end, perhaps with padding.
pub const SECTION: &str = ".ferry.images";

/// The priority of the constructor and destructor that register an image (`.init_array.00090`). Priorities up to 100
/// are the implementation's, so all of an object's images are known while its users' constructors and destructors run.
pub const PRIORITY: u16 = 90;

/// The read-only record that an object file registers.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Image {
    /// [`VERSION`]. It stays the first field in every version.
    pub version: u32,
    pub requires: Requires,
    /// The result of [`encode`].
    pub manifest: *const u8,
    pub manifest_size: u64,
    /// The relocated table that [`Symbol::host`] indexes.
    pub host_addresses: *const u64,
    pub host_address_count: u64,
    /// The address of the hidden symbol `__dso_handle`, which names the enclosing executable or shared object.
    pub owner: *const c_void,
}

bitflags::bitflags! {
    /// What a file needs of a device: chiefly the clauses of its `omp requires` directives.
    #[repr(transparent)]
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Requires: u32 {
        const REVERSE_OFFLOAD = 1 << 0;
        const UNIFIED_ADDRESS = 1 << 1;
        const UNIFIED_SHARED_MEMORY = 1 << 2;
        /// The file has offload directives but was built for the host alone, so the program must not use a GPU.
        const HOST = 1 << 3;
    }
}
