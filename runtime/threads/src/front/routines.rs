//! The routines for teams, leagues, tasks and time (18.2, 18.4, 18.5 and 18.10).

use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;

use ferry_abi::export_api;
use ferry_abi::threads::Schedule;
use rustix::time::{ClockId, Timespec, clock_getres, clock_gettime};

use crate::pool::current;
use crate::report::fail;
use crate::settings::{SCHEDULE_MONOTONIC, SUPPORTED_ACTIVE_LEVELS, settings};
use crate::task::TaskRef;
use crate::team::Member;

/// What `query` says of the caller's ancestor at a level. Level 0 is the initial thread.
fn of_ancestor(level: c_int, of_initial_thread: c_int, query: fn(&Member) -> u32) -> c_int {
    let ancestor = current().lineage().find(|member| member.shape().level as c_int == level);
    if level == 0 { of_initial_thread } else { ancestor.map_or(-1, |member| query(member) as c_int) }
}

fn seconds(time: Timespec) -> f64 {
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}

export_api! {
    fn omp_set_num_threads(threads: c_int) {
        current().change_controls(|controls| controls.threads = threads.max(1) as u32);
    }

    fn omp_get_num_threads() -> c_int {
        current().shape().size as c_int
    }

    fn omp_get_max_threads() -> c_int {
        current().controls().threads as c_int
    }

    fn omp_get_thread_num() -> c_int {
        current().number as c_int
    }

    fn omp_get_num_procs() -> c_int {
        settings().processors as c_int
    }

    fn omp_in_parallel() -> c_int {
        (current().shape().active_level > 0).into()
    }

    fn omp_set_dynamic(is_dynamic: c_int) {
        current().change_controls(|controls| controls.is_dynamic = is_dynamic != 0);
    }

    fn omp_get_dynamic() -> c_int {
        current().controls().is_dynamic.into()
    }

    fn omp_get_cancellation() -> c_int {
        settings().cancellation.into()
    }

    fn omp_set_nested(is_nested: c_int) {
        current().change_controls(|controls| {
            let levels = &mut controls.max_active_levels;
            *levels = if is_nested == 0 { (*levels).min(1) } else { SUPPORTED_ACTIVE_LEVELS };
        });
    }

    fn omp_get_nested() -> c_int {
        let member = current();
        (u32::from(member.controls().max_active_levels) > member.shape().active_level.max(1)).into()
    }

    fn omp_set_schedule(schedule: u32, chunk: c_int) {
        let kind = schedule & !SCHEDULE_MONOTONIC;
        if (Schedule::Static as u32..=Schedule::Auto as u32).contains(&kind) {
            let chunk = chunk.max((kind != Schedule::Static as u32).into()) as u32;
            current().change_controls(|controls| (controls.schedule, controls.chunk) = (schedule, chunk));
        }
    }

    fn omp_get_schedule(schedule: &mut u32, chunk: &mut u32) {
        let controls = current().controls();
        (*schedule, *chunk) = (controls.schedule, controls.chunk);
    }

    fn omp_get_thread_limit() -> c_int {
        current().shape().group.thread_limit as c_int
    }

    fn omp_get_supported_active_levels() -> c_int {
        SUPPORTED_ACTIVE_LEVELS.into()
    }

    fn omp_set_max_active_levels(levels: c_int) {
        if levels >= 0 {
            let levels = levels.min(SUPPORTED_ACTIVE_LEVELS.into()) as u8;
            current().change_controls(|controls| controls.max_active_levels = levels);
        }
    }

    fn omp_get_max_active_levels() -> c_int {
        current().controls().max_active_levels.into()
    }

    fn omp_get_level() -> c_int {
        current().shape().level as c_int
    }

    fn omp_get_active_level() -> c_int {
        current().shape().active_level as c_int
    }

    fn omp_get_ancestor_thread_num(level: c_int) -> c_int {
        of_ancestor(level, 0, |member| member.number)
    }

    fn omp_get_team_size(level: c_int) -> c_int {
        of_ancestor(level, 1, |member| member.shape().size)
    }

    fn omp_get_num_teams() -> c_int {
        current().shape().group.count as c_int
    }

    fn omp_get_team_num() -> c_int {
        current().shape().group.number as c_int
    }

    fn omp_set_num_teams(teams: c_int) {
        if teams > 0 {
            settings().teams.store(teams as u32, Relaxed);
        }
    }

    fn omp_get_max_teams() -> c_int {
        match settings().teams() {
            0 => current().controls().threads as c_int,
            teams => teams as c_int,
        }
    }

    fn omp_set_teams_thread_limit(limit: c_int) {
        if limit > 0 {
            settings().teams_thread_limit.store(limit as u32, Relaxed);
        }
    }

    fn omp_get_teams_thread_limit() -> c_int {
        settings().teams_thread_limit() as c_int
    }

    fn omp_get_max_task_priority() -> c_int {
        settings().max_task_priority as c_int
    }

    fn omp_in_explicit_task() -> c_int {
        current().task().is_explicit().into()
    }

    fn omp_in_final() -> c_int {
        current().task().is_final().into()
    }

    /// Only a team's members run its tasks (OpenMP 6.0).
    fn omp_is_free_agent() -> c_int {
        0
    }

    fn omp_ancestor_is_free_agent(_level: c_int) -> c_int {
        0
    }

    fn omp_fulfill_event(event: Option<TaskRef>) {
        event.unwrap_or_else(|| fail("omp_fulfill_event was given an event that no 'detach' clause has set")).fulfil();
    }

    fn omp_get_wtime() -> f64 {
        seconds(clock_gettime(ClockId::Monotonic))
    }

    fn omp_get_wtick() -> f64 {
        seconds(clock_getres(ClockId::Monotonic))
    }
}
