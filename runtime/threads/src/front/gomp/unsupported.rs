//! What GCC's code may not do in a program that uses libferry.

use crate::report::fail;

export! {
    fn GOMP_target | GOMP_target_ext | GOMP_target_data | GOMP_target_data_ext | GOMP_target_end_data
        | GOMP_target_update | GOMP_target_update_ext | GOMP_target_enter_exit_data | GOMP_target_map_indirect_ptr
        | GOMP_teams | GOMP_teams4 | GOMP_interop | omp_get_interop_str_ | omp_get_interop_name_
        | omp_get_interop_type_desc_ | omp_get_interop_rc_desc_ | omp_get_device_from_uid | omp_get_device_from_uid_
        | omp_get_uid_from_device | omp_get_uid_from_device_ | omp_get_uid_from_device_8_() {
        fail("OpenMP device code that GCC has compiled cannot share Ferry's devices; compile it with ferrycc")
    }

    fn GOACC_parallel | GOACC_parallel_keyed | GOACC_data_start | GOACC_data_end | GOACC_enter_exit_data
        | GOACC_enter_data | GOACC_exit_data | GOACC_update | GOACC_wait | GOACC_declare | GOACC_get_num_threads
        | GOACC_get_thread_num() {
        fail("OpenACC code that GCC has compiled cannot share Ferry's devices; compile it with ferrycc")
    }

    fn GOMP_parallel_start | GOMP_parallel_end | GOMP_parallel_sections_start | GOMP_parallel_loop_static_start
        | GOMP_parallel_loop_dynamic_start | GOMP_parallel_loop_guided_start | GOMP_parallel_loop_runtime_start() {
        fail("a parallel region was compiled by a GCC older than 4.9; compile it again")
    }

    /// Constructors call these, even in a library whose device code is never used.
    fn GOMP_offload_register | GOMP_offload_register_ver | GOMP_offload_unregister | GOMP_offload_unregister_ver() {}
}
