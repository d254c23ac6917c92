//! The control variables (2) and the environment that sets them (21). A value that makes no sense gets a warning, and
//! the default.

mod affinity;
mod cores;
mod display;
mod parse;
mod places;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use ferry_abi::threads::Schedule;
use rustix::process::{Resource, getrlimit};

pub use affinity::{POLICIES, Policy};
pub use display::display;
pub use places::own_processors;

use crate::allocator;
use crate::report::warn;

/// The most threads in one team.
pub const MOST_THREADS: u32 = 4096;
pub const SUPPORTED_ACTIVE_LEVELS: u8 = u8::MAX;
pub const UNLIMITED: u32 = i32::MAX as u32;
/// The bit of `omp_sched_t`.
pub const SCHEDULE_MONOTONIC: u32 = 1 << 31;

const SPIN_TIME: Duration = Duration::from_millis(2);
const LEAST_DEFAULT_STACK: u64 = 8 << 20;
/// What stands for `ulimit -s unlimited`. Pages that are not touched cost nothing.
const LARGEST_DEFAULT_STACK: u64 = 1 << 30;

/// The variables of which each task has its own copy.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Controls {
    pub allocator: usize,
    pub default_device: Option<i32>,
    pub threads: u32,
    /// An `omp_sched_t`.
    pub schedule: u32,
    pub chunk: u32,
    pub max_active_levels: u8,
    pub is_dynamic: bool,
}

/// The variables of the whole process.
pub struct Settings {
    pub processors: u32,
    /// How many of them this process may fill.
    pub cores: u32,
    pub initial: Controls,
    /// Team sizes by level of nesting.
    pub threads: Vec<u32>,
    pub gang_threads: Option<u32>,
    pub thread_limit: u32,
    /// 0 unless set.
    pub teams: AtomicU32,
    /// 0 unless set.
    pub teams_thread_limit: AtomicU32,
    pub stack_size: usize,
    pub spin_time: Duration,
    pub cancellation: bool,
    pub max_task_priority: u32,
    pub affinity: affinity::Affinity,
}

#[inline]
pub fn settings() -> &'static Settings {
    static SETTINGS: OnceLock<Settings> = OnceLock::new();
    SETTINGS.get_or_init(Settings::read)
}

impl Settings {
    fn read() -> Self {
        let (processors, share) = (cores::available(), cores::share_of_rank());
        let cores = share.map_or(processors, |share| share.clamp(1, processors));
        let threads =
            variable("OMP_NUM_THREADS", "a list of positive numbers", |text| parse::list(text, parse::positive));
        let threads = threads.unwrap_or(vec![cores]);
        let affinity = affinity::Affinity::read();
        let policies = [("active", Duration::MAX), ("passive", Duration::ZERO)];
        let spin_time = variable("OMP_WAIT_POLICY", "'active' or 'passive'", |text| parse::word(text, &policies));
        Self {
            processors,
            cores,
            initial: Controls::read(threads[0], threads.len() > 1 || affinity.policies.len() > 1),
            affinity,
            threads,
            gang_threads: positive("ACC_NUM_CORES"),
            thread_limit: positive("OMP_THREAD_LIMIT").unwrap_or(UNLIMITED),
            teams: positive("OMP_NUM_TEAMS").unwrap_or(0).into(),
            teams_thread_limit: positive("OMP_TEAMS_THREAD_LIMIT").unwrap_or(0).into(),
            stack_size: variable("OMP_STACKSIZE", "a size such as 64M", parse::size).unwrap_or_else(main_stack_size),
            spin_time: spin_time.unwrap_or(if share == Some(0) { Duration::ZERO } else { SPIN_TIME }),
            cancellation: flag("OMP_CANCELLATION").unwrap_or(false),
            max_task_priority: variable("OMP_MAX_TASK_PRIORITY", "a number", parse::number).unwrap_or(0),
        }
    }

    pub fn teams(&self) -> u32 {
        self.teams.load(Ordering::Relaxed)
    }

    pub fn teams_thread_limit(&self) -> u32 {
        self.teams_thread_limit.load(Ordering::Relaxed)
    }
}

impl Controls {
    fn read(threads: u32, has_lists: bool) -> Self {
        let schedule = variable("OMP_SCHEDULE", "a schedule such as 'dynamic,4'", parse::schedule);
        let (schedule, chunk) = schedule.unwrap_or((Schedule::Dynamic as u32, 1));
        let is_nested = flag("OMP_NESTED").unwrap_or(has_lists);
        let levels = variable("OMP_MAX_ACTIVE_LEVELS", "a number", parse::number);
        let levels = levels.unwrap_or(if is_nested { UNLIMITED } else { 1 });
        let allocator = variable("OMP_ALLOCATOR", "an allocator, or a memory space with traits", allocator::parse);
        Self {
            allocator: allocator.unwrap_or(allocator::DEFAULT),
            default_device: None,
            threads,
            schedule,
            chunk,
            max_active_levels: levels.min(SUPPORTED_ACTIVE_LEVELS.into()) as u8,
            is_dynamic: flag("OMP_DYNAMIC").unwrap_or(false),
        }
    }
}

/// `parse` gets the value in lower case, without blanks.
fn variable<T>(name: &str, expected: &str, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
    let value = std::env::var_os(name)?;
    let text = value.to_string_lossy().to_lowercase();
    let words: Vec<&str> = text.split_whitespace().collect();
    words.first()?;
    let is_word = |letter: char| letter.is_ascii_digit();
    let splits_number = words.windows(2).any(|pair| pair[0].ends_with(is_word) && pair[1].starts_with(is_word));
    let parsed = if splits_number { None } else { parse(&words.concat()) };
    if parsed.is_none() {
        warn(format_args!("ignoring {name}={value:?}: expected {expected}"));
    }
    parsed
}

fn positive(name: &str) -> Option<u32> {
    variable(name, "a positive number", parse::positive)
}

fn flag(name: &str) -> Option<bool> {
    variable(name, "'true' or 'false'", parse::flag)
}

fn main_stack_size() -> usize {
    getrlimit(Resource::Stack).current.unwrap_or(u64::MAX).clamp(LEAST_DEFAULT_STACK, LARGEST_DEFAULT_STACK) as usize
}
