//! The `acc_*` and `omp_*` routines.
//!
//! Host code that Ferry compiles calls routine `X` as `ferry_X`, so that it reaches `libferry` even in a process that
//! loaded another runtime first. Other compilers' objects call `X`; [`crate::export_api`] defines both.

/// The symbol through which host code calls `name`, if that is an API routine.
pub fn bound_name(name: &str) -> Option<String> {
    ROUTINES.iter().any(|family| family.contains(&name)).then(|| format!("ferry_{name}"))
}

/// Every routine that `libferry` exports under both names.
pub const ROUTINES: &[&[&str]] = &[OPENACC_ROUTINES, OPENMP_DEVICE_ROUTINES, OPENMP_HOST_ROUTINES];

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

#[rustfmt::skip]
const OPENMP_HOST_ROUTINES: &[&str] = &[
    "omp_set_num_threads", "omp_get_num_threads", "omp_get_max_threads", "omp_get_thread_num", "omp_in_parallel",
    "omp_set_dynamic", "omp_get_dynamic", "omp_get_cancellation", "omp_set_nested", "omp_get_nested",
    "omp_set_schedule", "omp_get_schedule", "omp_get_thread_limit", "omp_get_supported_active_levels",
    "omp_set_max_active_levels", "omp_get_max_active_levels", "omp_get_level", "omp_get_ancestor_thread_num",
    "omp_get_team_size", "omp_get_active_level", "omp_get_proc_bind", "omp_get_num_places", "omp_get_place_num_procs",
    "omp_get_place_proc_ids", "omp_get_place_num", "omp_get_partition_num_places", "omp_get_partition_place_nums",
    "omp_set_affinity_format", "omp_get_affinity_format", "omp_display_affinity", "omp_capture_affinity",
    "omp_get_num_teams", "omp_get_team_num", "omp_set_num_teams", "omp_get_max_teams", "omp_set_teams_thread_limit",
    "omp_get_teams_thread_limit", "omp_get_max_task_priority", "omp_in_explicit_task", "omp_in_final",
    "omp_fulfill_event", "omp_pause_resource", "omp_pause_resource_all", "omp_get_num_procs", "omp_init_lock",
    "omp_init_lock_with_hint", "omp_destroy_lock", "omp_set_lock", "omp_unset_lock", "omp_test_lock",
    "omp_init_nest_lock", "omp_init_nest_lock_with_hint", "omp_destroy_nest_lock", "omp_set_nest_lock",
    "omp_unset_nest_lock", "omp_test_nest_lock", "omp_get_wtime", "omp_get_wtick", "omp_get_num_interop_properties",
    "omp_get_interop_int", "omp_get_interop_ptr", "omp_get_interop_str", "omp_get_interop_name",
    "omp_get_interop_type_desc", "omp_get_interop_rc_desc", "omp_init_allocator", "omp_destroy_allocator",
    "omp_set_default_allocator", "omp_get_default_allocator", "omp_alloc", "omp_aligned_alloc", "omp_calloc",
    "omp_aligned_calloc", "omp_realloc", "omp_free", "omp_control_tool", "omp_display_env",
    "omp_is_free_agent", "omp_ancestor_is_free_agent",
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
