//! The `acc_*` and `omp_*` routines.
//!
//! Host code that Ferry compiles calls routine `X` as `ferry_X`, so that it reaches `libferry` even in a process that
//! loaded another runtime first. Other compilers' objects call `X`; [`crate::export_api`] defines both.

/// The symbol through which host code calls `name`, if that is an API routine.
pub fn bound_name(name: &str) -> Option<String> {
    ROUTINES.iter().any(|family| family.contains(&name)).then(|| format!("ferry_{name}"))
}

/// Every routine that `libferry` exports under both names.
pub const ROUTINES: &[&[&str]] = &[OPENACC_ROUTINES, OPENMP_DEVICE_ROUTINES];

#[rustfmt::skip]
const OPENACC_ROUTINES: &[&str] = &[
    "acc_get_num_devices", "acc_set_device_type", "acc_get_device_type", "acc_set_device_num", "acc_get_device_num",
    "acc_get_property", "acc_get_property_string", "acc_init", "acc_init_device", "acc_shutdown",
    "acc_shutdown_device", "acc_on_device", "acc_on_device_h_",
    "acc_async_test", "acc_async_test_device", "acc_async_test_all", "acc_async_test_all_device", "acc_wait",
    "acc_wait_device", "acc_wait_async", "acc_wait_device_async", "acc_wait_all", "acc_wait_all_device",
    "acc_wait_all_async", "acc_wait_all_device_async", "acc_wait_any", "acc_wait_any_device", "acc_async_wait",
    "acc_async_wait_all", "acc_get_default_async", "acc_set_default_async",
    "acc_malloc", "acc_free", "acc_copyin", "acc_copyin_async", "acc_pcopyin", "acc_present_or_copyin", "acc_create",
    "acc_create_async", "acc_pcreate", "acc_present_or_create", "acc_copyout", "acc_copyout_async",
    "acc_copyout_finalize", "acc_copyout_finalize_async", "acc_delete", "acc_delete_async", "acc_delete_finalize",
    "acc_delete_finalize_async", "acc_update_device", "acc_update_device_async", "acc_update_self",
    "acc_update_self_async", "acc_map_data", "acc_unmap_data", "acc_deviceptr", "acc_hostptr", "acc_is_present",
    "acc_memcpy_to_device", "acc_memcpy_to_device_async", "acc_memcpy_from_device", "acc_memcpy_from_device_async",
    "acc_memcpy_device", "acc_memcpy_device_async", "acc_memcpy_d2d", "acc_memcpy_d2d_async", "acc_attach",
    "acc_attach_async", "acc_detach", "acc_detach_async", "acc_detach_finalize", "acc_detach_finalize_async",
    "acc_get_current_cuda_device", "acc_get_current_cuda_context", "acc_get_cuda_stream", "acc_set_cuda_stream",
];

#[rustfmt::skip]
const OPENMP_DEVICE_ROUTINES: &[&str] = &[
    "omp_get_num_devices", "omp_get_default_device", "omp_set_default_device", "omp_get_initial_device",
    "omp_is_initial_device", "omp_get_device_num", "omp_target_alloc", "omp_target_free", "omp_target_is_present",
    "omp_target_is_accessible", "omp_target_memcpy", "omp_target_memcpy_rect", "omp_target_memcpy_async",
    "omp_target_memcpy_rect_async", "omp_target_memset", "omp_target_memset_async", "omp_target_associate_ptr",
    "omp_target_disassociate_ptr", "omp_get_mapped_ptr",
];

/// Defines C functions, each exported under its own name and with the prefix `ferry_`.
///
/// They are `unsafe extern "C"`: their contracts are those of the OpenACC and OpenMP specifications.
#[macro_export]
macro_rules! export_api {
    ($($(#[$attribute:meta])* fn $name:ident($($parameter:ident: $type:ty),* $(,)?) $(-> $result:ty)? $body:block)*) => {$(
        $(#[$attribute])*
        #[unsafe(export_name = concat!("ferry_", stringify!($name)))]
        #[allow(clippy::missing_safety_doc)]
        pub unsafe extern "C" fn $name($($parameter: $type),*) $(-> $result)? $body

        const _: () = {
            #[unsafe(export_name = stringify!($name))]
            unsafe extern "C" fn plain($($parameter: $type),*) $(-> $result)? {
                // SAFETY: the two names have one contract.
                unsafe { $name($($parameter),*) }
            }
        };
    )*};
}

/// The values of `acc_device_t`. Those that GCC has are the same there.
pub mod device_type {
    pub const CURRENT: i32 = -1;
    pub const NONE: i32 = 0;
    pub const DEFAULT: i32 = 1;
    pub const HOST: i32 = 2;
    pub const NOT_HOST: i32 = 4;
    pub const NVIDIA: i32 = 5;
    /// A type that Ferry has no devices of.
    pub const RADEON: i32 = 8;
}

/// `acc_async_noval`: an `async` clause without an argument.
pub const ASYNC_NOVAL: i64 = -1;
/// `acc_async_sync`: no `async` clause.
pub const ASYNC_SYNC: i64 = -2;
/// `acc_async_default`: the queue that was the default when the program started.
pub const ASYNC_DEFAULT: i64 = -3;

/// The value of `_OPENACC`: version 3.3.
pub const OPENACC_VERSION: u32 = 202211;
