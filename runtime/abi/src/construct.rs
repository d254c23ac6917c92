//! The records that a directive hands to the runtime: a static [`Construct`] with its [`Item`]s, one [`Operand`] for
//! each item, and a [`Dispatch`]. The runtime reads operands and dispatch only during the call.

use std::ffi::c_char;

use crate::image::Image;

/// The static description of one directive.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Construct {
    /// The source file's name.
    pub file: *const c_char,
    pub items: *const Item,
    /// The image that holds the kernel. Null for other constructs, and in a file built for the host alone.
    pub image: *const Image,
    /// For a reverse-offload region, the outlined function; null otherwise.
    pub host_function: Option<HostFunction>,
    pub line: u32,
    pub item_count: u32,
    /// An index into [`crate::image::Manifest::kernels`].
    pub kernel: u32,
    pub family: Family,
}

/// A region outlined for the host.
pub type HostFunction = unsafe extern "C" fn(words: *const u64);

/// The specification whose rules a construct follows.
#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    OpenAcc,
    OpenMp,
}

/// The static part of one list item or captured variable.
///
/// The order of a construct's items does not matter, except that [`Kind::Rows`] and [`Kind::Stride`] follow the item
/// that they extend. Items may overlap, and may name one variable twice.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Item {
    /// The variable as the source spells it, without a section: `a`, `grid->cells`.
    pub name: *const c_char,
    /// The size of one element, so that messages can count in elements; 0 if unknown.
    pub element_size: u64,
    pub flags: Flags,
    /// The kernel word that this item feeds, or [`NO_WORD`]. A word that no item feeds is 0.
    pub word: u16,
    pub kind: Kind,
    /// The device copy is aligned as the original's `base` is, up to `1 << align_log2` bytes.
    pub align_log2: u8,
}

pub const NO_WORD: u16 = u16::MAX;

/// The most words a kernel may have. With its hidden parameters it then fits the 4096 bytes that every GPU takes; the
/// compiler gathers any further captures in one [`Kind::Private`] record.
pub const MAX_WORDS: usize = 480;

/// What an item is, and which fields of its [`Operand`] count. The others are not read.
#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// `base` is the word itself: a scalar's bits, or a `deviceptr`, `is_device_ptr` or `has_device_addr` address.
    Value,
    /// A firstprivate aggregate. The `size` bytes at `start` get a fresh device copy that never enters the map. The
    /// word is `base`, moved as `start` is.
    Private,
    /// The `size` bytes at `start` are mapped, unmapped or updated, as the entry point and the flags say. The word is
    /// `base`, moved as `start` is. If `pointer` is not null and that pointer is itself mapped, its device copy is
    /// attached to the moved `base`. With a `size` of 0 nothing is mapped or copied, but `base` is still translated
    /// and attached if `start` lies in mapped data.
    Map,
    /// A pointer in no clause. The word is `base`, translated if it points at mapped data and unchanged if not.
    Pointer,
    /// An `attach` or `detach` clause for the pointer at `pointer`.
    Attach,
    /// `use_device`, `use_device_ptr` or `use_device_addr`. The runtime replaces the operand's `base` by its
    /// translation, after the construct's own maps. `start` is the address to look up; it is `base` unless the clause
    /// names a section. Absent data is an error in OpenACC without [`Flags::IF_PRESENT`].
    UseDevice,
    /// Extends the `Map` or `Rows` item before it, whose section holds pointers: each leads to a row, of which the
    /// `size` bytes at byte offset `start` are treated as that item is, and attached. `a[0:n][0:m]` on a `double **`
    /// is a `Map` of `n` pointers, then `Rows` of `8 * m` bytes.
    Rows,
    /// Extends the `Map` or `Stride` item before it in an update: all that it covers is repeated `size` times, `start`
    /// bytes apart. The `Map` item gives the first contiguous run; one `Stride` follows for each further dimension.
    Stride,
    /// `start` is a list from [`crate::entry::LIST_PUSH`], or null; its items stand in this one's place. The word is
    /// `base`, translated as the list's first item with that base is.
    List,
}

bitflags::bitflags! {
    /// The map type and modifiers of an [`Item`]. With neither `TO` nor `FROM`, a `Map` is `alloc`, `create`,
    /// `release` or OpenACC's `delete`.
    #[repr(transparent)]
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u32 {
        /// Copy to the device: when newly mapped, or in an update.
        const TO = 1 << 0;
        /// Copy to the host: when finally unmapped, or in an update.
        const FROM = 1 << 1;
        /// Copy whatever the reference counts are.
        const ALWAYS = 1 << 2;
        /// Absent data is an error. An OpenACC update implies it.
        const PRESENT = 1 << 3;
        /// Absent data stays absent, and the word is the host address.
        const NO_CREATE = 1 << 4;
        /// OpenMP's `delete` and OpenACC's `finalize`: drop the dynamic or attachment count to zero.
        const FINALIZE = 1 << 5;
        /// OpenACC's `if_present`.
        const IF_PRESENT = 1 << 6;
        /// The variable is in no clause. If parts of it are mapped, those are used and nothing more is mapped.
        const IMPLICIT = 1 << 7;
        /// Other items name parts of the same variable (`s.a, s.c`, or `a[0:2], a[8:2]`). Siblings with equal `base`
        /// keep their distances on the device, so any one of them can feed the word.
        const SIBLING = 1 << 8;
        /// OpenACC's `zero` modifier: clear newly mapped memory.
        const ZERO = 1 << 9;
        /// The kernel touches the item a few times at most, from one thread and without atomics, as it does a
        /// reduction's result. If it is absent, the runtime may leave it in host memory that the device can reach.
        const RESULT = 1 << 10;
    }
}

impl Flags {
    /// The flags of a mapper's item when a clause with the flags `outer` invokes it (OpenMP 5.2, table 5.3): data
    /// moves only in a direction that both name, and modifiers add up.
    pub fn within(self, outer: Flags) -> Flags {
        let motion = Flags::TO | Flags::FROM;
        (self & outer & motion) | ((self | outer) - motion)
    }
}

/// The run-time part of one item; [`Kind`] gives the meaning of the fields.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Operand {
    pub start: u64,
    /// In bytes.
    pub size: u64,
    /// For `p[lo:n]` and `p->m`, the value of `p`; for `a[lo:n]` and `s.m`, the variable's address.
    pub base: u64,
    /// The address of the pointer that `base` came from, or 0. A local pointer that is never mapped needs none.
    pub pointer: u64,
}

/// Where and when a construct runs, and how large its launch is.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Dispatch {
    /// An OpenMP device number, [`DEFAULT_DEVICE`] or [`HOST_DEVICE`].
    pub device: i64,
    /// An OpenACC async argument; [`crate::api::ASYNC_SYNC`] without the clause, and for OpenMP.
    pub queue: i64,
    /// The queues of the `wait` clauses. Read only if `wait_count` is positive.
    pub waits: *const i64,
    /// The length of `waits`, or [`WAIT_ALL`].
    pub wait_count: i64,
    /// The `devnum` of the waits, or [`DEFAULT_DEVICE`]. Read only if `wait_count` is not 0.
    pub wait_device: i64,
    /// Gangs or teams; 0 leaves the choice to the runtime. This field and those below are read only by a launch.
    pub teams: i64,
    /// Workers, or threads in a team; 0 leaves the choice to the runtime.
    pub threads: i64,
    /// The vector length; 0 leaves the choice to the runtime.
    pub lanes: i64,
    /// The iterations of the loop that the teams share; 0 if unknown.
    pub trip_count: u64,
}

/// No `device` clause.
pub const DEFAULT_DEVICE: i64 = ABSENT;
/// A false `if` clause or a true `self` clause; also `omp_initial_device`.
pub const HOST_DEVICE: i64 = -1;
/// A `wait` without arguments.
pub const WAIT_ALL: i64 = -1;
/// An integer argument whose clause is absent.
pub const ABSENT: i64 = i64::MIN;
