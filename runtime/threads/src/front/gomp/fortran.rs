//! The routines of gfortran's `omp_lib`. Arguments come by reference, the lengths of strings follow them, and the
//! names with `_8_` take 8-byte integers and logicals.

use std::ffi::c_int;
use std::mem::MaybeUninit;

use crate::allocator::Trait;
use crate::front::affinity::{self, fill};
use crate::front::{array, array_mut, locks, memory, routines, tools};
use crate::lock::{Lock, NestLock};
use crate::pool::current;
use crate::settings::{SCHEDULE_MONOTONIC, settings};
use crate::task::TaskRef;

fn narrow(value: i64) -> c_int {
    value.clamp(c_int::MIN.into(), c_int::MAX.into()) as c_int
}

/// Fills a Fortran string, and returns the length of the whole text.
fn pad(buffer: &mut [u8], text: &[u8]) -> c_int {
    buffer.iter_mut().zip(text.iter().chain(std::iter::repeat(&b' '))).for_each(|(to, from)| *to = *from);
    text.len() as c_int
}

macro_rules! without_arguments {
    ($($name:ident = $routine:path;)*) => {
        export! {$(fn $name() -> c_int { $routine() })*}
    };
}

macro_rules! with_one_integer {
    ($($name:ident, $wide:ident = $routine:path $(=> $result:ty)?;)*) => {
        export! {$(
            fn $name(value: &c_int) $(-> $result)? { $routine(*value) }
            fn $wide(value: &i64) $(-> $result)? { $routine(narrow(*value)) }
        )*}
    };
}

without_arguments! {
    omp_get_num_threads_ = routines::omp_get_num_threads;
    omp_get_max_threads_ = routines::omp_get_max_threads;
    omp_get_thread_num_ = routines::omp_get_thread_num;
    omp_get_num_procs_ = routines::omp_get_num_procs;
    omp_in_parallel_ = routines::omp_in_parallel;
    omp_get_dynamic_ = routines::omp_get_dynamic;
    omp_get_cancellation_ = routines::omp_get_cancellation;
    omp_get_nested_ = routines::omp_get_nested;
    omp_get_thread_limit_ = routines::omp_get_thread_limit;
    omp_get_supported_active_levels_ = routines::omp_get_supported_active_levels;
    omp_get_max_active_levels_ = routines::omp_get_max_active_levels;
    omp_get_level_ = routines::omp_get_level;
    omp_get_active_level_ = routines::omp_get_active_level;
    omp_get_num_teams_ = routines::omp_get_num_teams;
    omp_get_team_num_ = routines::omp_get_team_num;
    omp_get_max_teams_ = routines::omp_get_max_teams;
    omp_get_teams_thread_limit_ = routines::omp_get_teams_thread_limit;
    omp_get_max_task_priority_ = routines::omp_get_max_task_priority;
    omp_in_explicit_task_ = routines::omp_in_explicit_task;
    omp_in_final_ = routines::omp_in_final;
    omp_get_proc_bind_ = affinity::omp_get_proc_bind;
    omp_get_num_places_ = affinity::omp_get_num_places;
    omp_get_place_num_ = affinity::omp_get_place_num;
    omp_get_partition_num_places_ = affinity::omp_get_partition_num_places;
}

with_one_integer! {
    omp_set_num_threads_, omp_set_num_threads_8_ = routines::omp_set_num_threads;
    omp_set_dynamic_, omp_set_dynamic_8_ = routines::omp_set_dynamic;
    omp_set_nested_, omp_set_nested_8_ = routines::omp_set_nested;
    omp_set_max_active_levels_, omp_set_max_active_levels_8_ = routines::omp_set_max_active_levels;
    omp_set_num_teams_, omp_set_num_teams_8_ = routines::omp_set_num_teams;
    omp_set_teams_thread_limit_, omp_set_teams_thread_limit_8_ = routines::omp_set_teams_thread_limit;
    omp_display_env_, omp_display_env_8_ = tools::omp_display_env;
    omp_get_ancestor_thread_num_, omp_get_ancestor_thread_num_8_ = routines::omp_get_ancestor_thread_num => c_int;
    omp_get_team_size_, omp_get_team_size_8_ = routines::omp_get_team_size => c_int;
    omp_get_place_num_procs_, omp_get_place_num_procs_8_ = affinity::omp_get_place_num_procs => c_int;
}

export! {
    fn omp_get_wtime_() -> f64 {
        routines::omp_get_wtime()
    }

    fn omp_get_wtick_() -> f64 {
        routines::omp_get_wtick()
    }

    fn omp_set_schedule_(schedule: &u32, chunk: &c_int) {
        routines::omp_set_schedule(*schedule, *chunk)
    }

    fn omp_set_schedule_8_(schedule: &u32, chunk: &i64) {
        routines::omp_set_schedule(*schedule, narrow(*chunk))
    }

    /// `omp_lib` has no name for the monotonic bit.
    fn omp_get_schedule_(schedule: &mut u32, chunk: &mut u32) {
        routines::omp_get_schedule(schedule, chunk);
        *schedule &= !SCHEDULE_MONOTONIC
    }

    fn omp_get_schedule_8_(schedule: &mut u32, chunk: &mut u64) {
        omp_get_schedule_(schedule, &mut 0);
        *chunk = current().controls().chunk.into()
    }

    fn omp_fulfill_event_(event: Option<TaskRef>) {
        routines::omp_fulfill_event(event)
    }

    fn omp_get_place_proc_ids_(place: &c_int, ids: *mut c_int) {
        affinity::omp_get_place_proc_ids(*place, ids)
    }

    fn omp_get_place_proc_ids_8_(place: &i64, ids: *mut i64) {
        fill(ids, affinity::processors(narrow(*place)).iter().copied())
    }

    fn omp_get_partition_place_nums_(places: *mut c_int) {
        affinity::omp_get_partition_place_nums(places)
    }

    fn omp_get_partition_place_nums_8_(places: *mut i64) {
        fill(places, current().seat().partition.map(|place| place as usize))
    }

    fn omp_set_affinity_format_(format: *const u8, length: usize) {
        *settings().affinity.format.lock() = array(format, length).to_vec()
    }

    fn omp_get_affinity_format_(buffer: *mut u8, size: usize) -> c_int {
        pad(array_mut(buffer, size), &settings().affinity.format.lock())
    }

    fn omp_display_affinity_(format: *const u8, length: usize) {
        current().display_affinity(array(format, length))
    }

    fn omp_capture_affinity_(buffer: *mut u8, format: *const u8, size: usize, length: usize) -> c_int {
        let text = current().describe(array(format, length));
        pad(array_mut(buffer, size), &text)
    }

    fn omp_init_lock_ | omp_init_lock_with_hint_(lock: &mut MaybeUninit<Lock>) {
        locks::omp_init_lock(lock)
    }

    fn omp_destroy_lock_(_lock: &Lock) {}

    fn omp_set_lock_(lock: &Lock) {
        lock.acquire()
    }

    fn omp_unset_lock_(lock: &Lock) {
        lock.release()
    }

    fn omp_test_lock_(lock: &Lock) -> c_int {
        locks::omp_test_lock(lock)
    }

    /// Fortran's nestable lock has eight bytes, so it holds a pointer.
    fn omp_init_nest_lock_ | omp_init_nest_lock_with_hint_(lock: &mut MaybeUninit<Box<NestLock>>) {
        lock.write(Box::default());
    }

    fn omp_destroy_nest_lock_(lock: &mut Option<Box<NestLock>>) {
        *lock = None
    }

    fn omp_set_nest_lock_(lock: &&NestLock) {
        locks::omp_set_nest_lock(lock)
    }

    fn omp_unset_nest_lock_(lock: &&NestLock) {
        lock.release()
    }

    fn omp_test_nest_lock_(lock: &&NestLock) -> c_int {
        locks::omp_test_nest_lock(lock)
    }

    fn omp_init_allocator_(space: &usize, count: &c_int, traits: *const Trait) -> usize {
        memory::omp_init_allocator(*space, *count, traits)
    }

    fn omp_init_allocator_8_(space: &usize, count: &i64, traits: *const Trait) -> usize {
        memory::omp_init_allocator(*space, narrow(*count), traits)
    }

    fn omp_destroy_allocator_(handle: &usize) {
        memory::omp_destroy_allocator(*handle)
    }

    fn omp_set_default_allocator_(handle: &usize) {
        memory::omp_set_default_allocator(*handle)
    }

    fn omp_get_default_allocator_() -> usize {
        memory::omp_get_default_allocator()
    }
}
