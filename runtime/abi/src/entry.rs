//! The runtime's entry points that compiled code calls.
//!
//! None of them returns an error: a failure ends the program with a message. Those that take
//! `(construct, operands, dispatch)` first carry out the dispatch's waits, and do nothing more on the host.

/// The type of a parameter or result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    I32,
    I64,
    Pointer,
}

/// A C function that `libferry` exports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EntryPoint {
    pub name: &'static str,
    pub parameters: &'static [Scalar],
    pub result: Option<Scalar>,
}

/// Defines a constant for each entry point, and `ALL`, which lists them.
#[macro_export]
macro_rules! entry_points {
    ($($(#[$doc:meta])* $constant:ident = $name:ident($($_parameter:ident: $type:ident),*) $(-> $result:ident)?;)*) => {
        $(
            $(#[$doc])*
            pub const $constant: $crate::entry::EntryPoint = $crate::entry::EntryPoint {
                name: stringify!($name),
                parameters: &[$($crate::entry::Scalar::$type),*],
                result: $crate::entry_points!(@result $($result)?),
            };
        )*
        pub const ALL: &[$crate::entry::EntryPoint] = &[$($constant),*];
    };
    (@result) => { None };
    (@result $result:ident) => { Some($crate::entry::Scalar::$result) };
}

entry_points! {
    /// Maps the items, runs the kernel and unmaps them, then returns 1. If the region is to run on the host it
    /// returns 0, and the caller runs it at once with host addresses and its own firstprivate copies.
    LAUNCH = ferry_launch(construct: Pointer, operands: Pointer, dispatch: Pointer) -> I32;
    /// Follows the run on the host that [`LAUNCH`] asked for, so that a trace can time it.
    HOST_REGION_END = ferry_host_region_end();
    /// Opens a structured data region and resolves its `UseDevice` items. The result, which may be null, goes to
    /// [`DATA_END`]; the operands need not outlive the call.
    DATA_BEGIN = ferry_data_begin(construct: Pointer, operands: Pointer, dispatch: Pointer) -> Pointer;
    /// Closes a data region, on the device and queue that opened it. Does nothing with null.
    DATA_END = ferry_data_end(region: Pointer);
    ENTER_DATA = ferry_enter_data(construct: Pointer, operands: Pointer, dispatch: Pointer);
    EXIT_DATA = ferry_exit_data(construct: Pointer, operands: Pointer, dispatch: Pointer);
    UPDATE = ferry_update(construct: Pointer, operands: Pointer, dispatch: Pointer);
    /// `host_data`: resolves `UseDevice` items.
    USE_DEVICE = ferry_use_device(construct: Pointer, operands: Pointer, dispatch: Pointer);
    /// The `wait` directive: the dispatch's queue, or the host, waits for its waits.
    WAIT = ferry_wait(construct: Pointer, dispatch: Pointer);

    /// Adds a copy of an item and its operand to a list, for a mapper or an iterator, and returns the list. The first
    /// call passes null. The item's flags become `flags.within(outer)`, so an iterator passes `TO | FROM`.
    LIST_PUSH = ferry_list_push(list: Pointer, item: Pointer, outer: I32, operand: Pointer) -> Pointer;
    /// Frees a list, which may be null, after the call that used it.
    LIST_FREE = ferry_list_free(list: Pointer);

    /// `acc init`, once for each device type that it names. An argument without a clause is `ABSENT`.
    DEVICE_INIT = ferry_device_init(construct: Pointer, device_type: I64, device_num: I64);
    /// `acc shutdown`, likewise.
    DEVICE_SHUTDOWN = ferry_device_shutdown(construct: Pointer, device_type: I64, device_num: I64);
    /// `acc set`, likewise.
    DEVICE_SET = ferry_device_set(construct: Pointer, device_type: I64, device_num: I64, default_async: I64);

    /// For `dispatch`.
    DEFAULT_DEVICE = ferry_omp_get_default_device() -> I32;
    SET_DEFAULT_DEVICE = ferry_omp_set_default_device(device: I32);

    /// Announces an [`crate::image::Image`], from a constructor of priority [`crate::image::PRIORITY`].
    REGISTER_IMAGE = ferry_register_image(image: Pointer);
    /// Withdraws it, from a destructor of the same priority.
    UNREGISTER_IMAGE = ferry_unregister_image(image: Pointer);
}

/// The name of a `u8` that holds a [`SimdLevel`] before any user code runs.
pub const SIMD_LEVEL: &str = "ferry_simd_level";

/// The widest lanes that the CPU has and `FERRY_SIMD` allows.
#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SimdLevel {
    Scalar,
    /// AVX2, FMA, BMI1, BMI2, LZCNT and POPCNT.
    Avx2,
    /// Also AVX-512 F, DQ, BW and VL.
    Avx512,
}
