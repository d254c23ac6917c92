//! What the compiler, the runtime and device code agree on.
//!
//! | Module | Agreement |
//! |---|---|
//! | [`construct`] | The records that a directive hands to the runtime. |
//! | [`entry`] | The runtime's entry points that compiled code calls. |
//! | [`threads`] | The entry points for teams, worksharing and tasks. |
//! | [`api`] | The `acc_*` and `omp_*` routines, their two names and their constants. |
//! | [`image`] | The device code that an object file carries, and how images join into one module. |
//! | [`kernel`] | What a kernel asks of its launch. |
//! | [`device`] | What device code finds in memory, and how it calls the host. |
//!
//! The compiler takes the offsets of `repr(C)` records from `offset_of!`; pointers are 8 bytes on every target.
//! Objects outlive releases, so a change to any record or constant here needs a new [`image::VERSION`].
//!
//! A compute region is an outlined function of 8-byte *words*, each a scalar or an address. A directive becomes:
//!
//! ```c
//! static const Item items[] = {{"x", 8, TO, Map, .word = 0}, {"n", 4, 0, Value, .word = 1}};
//! static const Construct construct = {"saxpy.c", items, &image, .line = 7, .item_count = 2, .kernel = 0};
//! Operand operands[] = {{.start = x, .size = n * 8, .base = x}, {.base = n}};
//! Dispatch dispatch = {.device = DEFAULT_DEVICE, .queue = ASYNC_SYNC, .trip_count = n};
//! if (!ferry_launch(&construct, operands, &dispatch)) {
//!     region_on_host((uint64_t[]){x, n});
//!     ferry_host_region_end();
//! }
//! ```

pub mod api;
pub mod construct;
pub mod device;
pub mod entry;
pub mod image;
pub mod kernel;
pub mod threads;
