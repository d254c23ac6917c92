//! `omp_display_env` (18.15) and `OMP_DISPLAY_ENV` (21.7).

use ferry_abi::threads::OPENMP_VERSION;

use super::affinity::POLICIES;
use super::{SCHEDULE_MONOTONIC, parse, settings, variable};
use crate::{allocator, report};

#[used]
#[unsafe(link_section = ".init_array")]
static AT_START: extern "C" fn() = display_if_asked;

extern "C" fn display_if_asked() {
    let is_asked = |text: &str| parse::flag(text).or((text == "verbose").then_some(true));
    if variable("OMP_DISPLAY_ENV", "'true', 'false' or 'verbose'", is_asked) == Some(true) {
        display();
    }
}

fn joined<T>(items: &[T], show: impl Fn(&T) -> String) -> String {
    items.iter().map(show).collect::<Vec<_>>().join(",")
}

/// Prints the initial values.
pub fn display() {
    let settings = settings();
    let (controls, affinity) = (&settings.initial, &settings.affinity);
    let flag = |is_set: bool| is_set.to_string().to_uppercase();
    let as_set = |name, default: &str| std::env::var(name).unwrap_or(default.into());
    let modifier = if controls.schedule & SCHEDULE_MONOTONIC != 0 { "MONOTONIC:" } else { "" };
    let kind = parse::SCHEDULES[(controls.schedule & !SCHEDULE_MONOTONIC) as usize - 1].0.to_uppercase();
    let chunk = if controls.chunk == 0 { String::new() } else { format!(",{}", controls.chunk) };
    let predefined = allocator::NAMES.get(controls.allocator - allocator::DEFAULT);
    let values = [
        ("OMP_DYNAMIC", flag(controls.is_dynamic)),
        ("OMP_NESTED", flag(controls.max_active_levels > 1)),
        ("OMP_NUM_THREADS", joined(&settings.threads, u32::to_string)),
        ("OMP_SCHEDULE", format!("{modifier}{kind}{chunk}")),
        ("OMP_PROC_BIND", joined(&affinity.policies, |&policy| POLICIES[policy as usize].0.to_uppercase())),
        ("OMP_PLACES", joined(&affinity.places, |place| format!("{{{}}}", joined(place, usize::to_string)))),
        ("OMP_STACKSIZE", format!("{}K", settings.stack_size.div_ceil(1024))),
        ("OMP_WAIT_POLICY", if settings.spin_time > super::SPIN_TIME { "ACTIVE" } else { "PASSIVE" }.into()),
        ("OMP_THREAD_LIMIT", settings.thread_limit.to_string()),
        ("OMP_MAX_ACTIVE_LEVELS", controls.max_active_levels.to_string()),
        ("OMP_NUM_TEAMS", settings.teams().to_string()),
        ("OMP_TEAMS_THREAD_LIMIT", settings.teams_thread_limit().to_string()),
        ("OMP_CANCELLATION", flag(settings.cancellation)),
        ("OMP_DEFAULT_DEVICE", as_set("OMP_DEFAULT_DEVICE", "0")),
        ("OMP_TARGET_OFFLOAD", as_set("OMP_TARGET_OFFLOAD", "default").to_uppercase()),
        ("OMP_MAX_TASK_PRIORITY", settings.max_task_priority.to_string()),
        ("OMP_DISPLAY_AFFINITY", flag(affinity.is_displayed)),
        ("OMP_AFFINITY_FORMAT", String::from_utf8_lossy(&affinity.format.lock()).into_owned()),
        ("OMP_ALLOCATOR", predefined.map_or_else(|| as_set("OMP_ALLOCATOR", ""), |&name| name.into())),
    ];
    let lines = values.map(|(name, value)| format!("  [host] {name} = '{value}'\n")).concat();
    report::print(&format!(
        "OPENMP DISPLAY ENVIRONMENT BEGIN\n  _OPENMP = '{OPENMP_VERSION}'\n{lines}OPENMP DISPLAY ENVIRONMENT END\n"
    ));
}
