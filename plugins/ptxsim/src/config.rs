//! The simulated hardware, and the environment variables that change it.

use std::time::Duration;

pub const MULTIPROCESSORS: usize = 4;
pub const MAX_BLOCK_THREADS: u32 = 1024;
pub const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
pub const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];
pub const MULTIPROCESSOR_THREADS: usize = 2048;
pub const MULTIPROCESSOR_BLOCKS: usize = 16;
pub const MULTIPROCESSOR_SHARED_BYTES: usize = 96 << 10;
/// What a block may use without opting in to more.
pub const BLOCK_SHARED_BYTES: usize = 48 << 10;
pub const MAX_PARAMETER_BYTES: usize = 4096;
pub const MAX_STACK_BYTES: usize = 512 << 10;
const MAX_DEVICES: usize = 16;
const MAX_MEMORY_BYTES: usize = 128 << 30;

pub struct Config {
    pub devices: usize,
    pub memory_bytes: usize,
    pub threads: usize,
    pub stats: bool,
    pub check: bool,
    /// What shuffles the order in which blocks and warps run, if anything does.
    pub seed: Option<u64>,
    /// How long a kernel may only wait for the host, while a driver call waits for it, before that is a deadlock.
    pub deadlock_time: Duration,
}

impl Config {
    pub fn from_environment() -> Result<Config, String> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Ok(Config {
            devices: setting("FERRY_SIM_DEVICES", MAX_DEVICES)?.unwrap_or(1),
            memory_bytes: setting("FERRY_SIM_MEMORY", MAX_MEMORY_BYTES)?.unwrap_or(8 << 30),
            threads: setting("FERRY_SIM_THREADS", 1024)?.unwrap_or(cores),
            deadlock_time: Duration::from_millis(
                setting("FERRY_SIM_DEADLOCK_MS", u32::MAX as usize)?.unwrap_or(20_000) as u64,
            ),
            stats: is_on("FERRY_SIM_STATS"),
            check: is_on("FERRY_CHECK"),
            seed: setting("FERRY_SIM_SEED", usize::MAX)?.map(|seed| seed as u64),
        })
    }
}

/// How many blocks of this shape one multiprocessor holds at once.
pub fn resident_blocks(threads: usize, shared_bytes: usize) -> usize {
    let by_threads = MULTIPROCESSOR_THREADS / threads.max(1).next_multiple_of(32);
    by_threads.min(MULTIPROCESSOR_SHARED_BYTES / shared_bytes.max(1)).min(MULTIPROCESSOR_BLOCKS)
}

fn is_on(name: &str) -> bool {
    std::env::var_os(name).is_some_and(|value| !value.is_empty() && value != "0")
}

/// A number with an optional K, M or G.
fn setting(name: &str, max: usize) -> Result<Option<usize>, String> {
    let Some(value) = std::env::var_os(name).filter(|value| !value.is_empty()) else { return Ok(None) };
    let text = value.to_string_lossy().trim().to_ascii_uppercase();
    let (digits, unit) = [('K', 1 << 10), ('M', 1 << 20), ('G', 1 << 30)]
        .into_iter()
        .find_map(|(suffix, unit)| Some((text.strip_suffix(suffix)?, unit)))
        .unwrap_or((&text, 1));
    let number = digits.parse::<usize>().ok().and_then(|number| number.checked_mul(unit));
    match number.filter(|&number| number <= max) {
        None => Err(format!("{name} must be a number from 0 to {max}, not `{}`", value.display())),
        number => Ok(number),
    }
}
