//! Runs a launch's blocks: on the calling thread, and on more once the kernel proves long enough to pay for them.

use super::block::{Block, Slice};
use super::shuffle;
use crate::check::Ledger;
use crate::config;
use crate::memory::{Arena, source_name};
use crate::program::{Kernel, Program};
use crate::stats::{self, Counts};
use cudarc::driver::sys::CUresult;
use parking_lot::Mutex;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

/// A kernel that ends sooner starts no thread.
const SOLO_TIME: Duration = Duration::from_micros(300);
/// Slices of fruitless spinning after which a thread sleeps between tries, and no longer merely yields.
const EAGER_SLICES: u32 = 200;

pub struct Launch {
    pub program: Arc<Program>,
    pub kernel: usize,
    /// All that the context had loaded, which calls through pointers may reach.
    pub modules: Arc<[Arc<Program>]>,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared_bytes: usize,
    pub parameters: Vec<u128>,
    pub stack_bytes: usize,
    pub heap_bytes: usize,
    pub arena: &'static Arena,
    pub host_wait: &'static HostWait,
    pub max_workers: usize,
    /// Whether to gather statistics.
    pub count: bool,
    /// Shuffles the order of blocks and warps.
    pub seed: Option<u64>,
    pub progress: Progress,
    pub ledger: Ledger,
}

#[derive(Default)]
pub struct Progress {
    next_block: AtomicU64,
    resident_blocks: AtomicUsize,
    used_host_memory: AtomicBool,
    failure: OnceLock<Report>,
}

/// A fault in words, with its place.
#[derive(Clone)]
pub struct Report {
    pub code: CUresult,
    pub text: String,
}

/// Whether a device's running kernels talk to the host through pinned memory.
#[derive(Default)]
pub struct HostWait {
    kernels: AtomicUsize,
    /// Since when a kernel has done nothing but poll host memory.
    stalled: Mutex<Option<Instant>>,
}

impl HostWait {
    pub fn is_possible(&self) -> bool {
        self.kernels.load(Relaxed) > 0
    }

    pub fn stalled_for(&self) -> Duration {
        self.stalled.lock().map_or(Duration::ZERO, |since| since.elapsed())
    }
}

impl Launch {
    pub fn run(self: &Arc<Launch>) -> Result<(), Report> {
        let started = Instant::now();
        let mut helpers = (self.max_workers as u64).min(self.blocks()).saturating_sub(1);
        let _environment = DefaultFloatEnvironment::enter();
        std::thread::scope(|scope| {
            self.work(&mut || {
                if helpers > 0 && started.elapsed() > SOLO_TIME {
                    for _ in 0..std::mem::take(&mut helpers).min(self.blocks_left()) {
                        // Without the thread, the others do its share.
                        let _ = std::thread::Builder::new().spawn_scoped(scope, || self.work(&mut || ()));
                    }
                }
            });
        });
        if self.progress.used_host_memory.load(Relaxed) {
            self.host_wait.kernels.fetch_sub(1, Relaxed);
            *self.host_wait.stalled.lock() = None;
        }
        if self.count {
            stats::add_kernel(self.name(), Counts { launches: 1, ..Counts::default() });
        }
        self.progress.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// Runs blocks until none is left. A thread holds more than one only if those that it has are spinning.
    fn work(self: &Arc<Launch>, between_slices: &mut dyn FnMut()) {
        let mut resident: Vec<Block> = self.admit().into_iter().collect();
        let (mut turn, mut idle_slices) = (0, 0);
        while !resident.is_empty() && !self.has_failed() {
            turn = (turn + 1) % resident.len();
            let slice = resident[turn].run();
            between_slices();
            let is_idle = matches!(slice, Ok(Slice::Spinning(activity)) if !activity.wrote);
            idle_slices = if is_idle { idle_slices + 1 } else { 0 };
            match slice {
                Err(report) => drop(self.progress.failure.set(report)),
                Ok(Slice::Preempted) => {}
                Ok(Slice::Finished) => match self.claim_block() {
                    Some(index) => resident[turn].start(index),
                    None => self.retire(&resident.swap_remove(turn)),
                },
                Ok(Slice::Spinning(activity)) => {
                    if activity.used_host_memory {
                        let mut stalled = self.host_wait.stalled.lock();
                        *stalled = is_idle.then(|| stalled.unwrap_or_else(Instant::now));
                    }
                    if is_idle || resident.len() == 1 {
                        resident.extend(self.admit());
                    }
                    match idle_slices / resident.len() as u32 {
                        0 => {}
                        1..EAGER_SLICES => std::thread::yield_now(),
                        _ => std::thread::sleep(Duration::from_micros(50)),
                    }
                }
            }
        }
    }

    /// Starts the next block, if the device has room for it.
    fn admit(self: &Arc<Launch>) -> Option<Block<'_>> {
        let shared_bytes = self.kernel().shared_bytes + self.dynamic_shared_bytes;
        let room = config::MULTIPROCESSORS * config::resident_blocks(self.threads() as usize, shared_bytes);
        let one_more = |blocks| (blocks < room).then_some(blocks + 1);
        self.progress.resident_blocks.fetch_update(Relaxed, Relaxed, one_more).ok()?;
        let index = self.claim_block()?;
        let mut block = Block::new(self);
        block.start(index);
        Some(block)
    }

    fn retire(&self, block: &Block) {
        block.counts().for_each(|counts| stats::add_kernel(self.name(), counts));
    }

    fn claim_block(&self) -> Option<u64> {
        let turn = Some(self.progress.next_block.fetch_add(1, Relaxed)).filter(|&turn| turn < self.blocks())?;
        Some(self.seed.map_or(turn, |seed| shuffle::permute(seed, turn, self.blocks())))
    }

    fn blocks(&self) -> u64 {
        self.grid.into_iter().map(u64::from).product()
    }

    fn blocks_left(&self) -> u64 {
        self.blocks().saturating_sub(self.progress.next_block.load(Relaxed))
    }

    pub fn has_failed(&self) -> bool {
        self.progress.failure.get().is_some()
    }

    pub fn note_host_access(&self) {
        if !self.progress.used_host_memory.swap(true, Relaxed) {
            self.host_wait.kernels.fetch_add(1, Relaxed);
        }
    }

    pub fn kernel(&self) -> &Kernel {
        &self.program.kernels[self.kernel]
    }

    pub fn name(&self) -> &str {
        &self.program.functions[self.kernel().function].name
    }

    pub fn threads(&self) -> u32 {
        self.block.into_iter().product()
    }

    /// Where `bytes` of the kernel's parameters lie, if there are that many.
    #[inline]
    pub fn parameter(&self, offset: u64, bytes: usize) -> Option<*mut u8> {
        let fits = (offset as usize).saturating_add(bytes) <= self.kernel().parameter_bytes();
        fits.then(|| self.parameters.as_ptr().cast::<u8>().cast_mut().wrapping_add(offset as usize))
    }

    /// The name and the addresses of each shared variable that the kernel has.
    pub fn shared_ranges(&self) -> impl Iterator<Item = (&str, Range<usize>)> {
        self.kernel().shared.iter().map(|&index| {
            let variable = &self.program.shared[index];
            (&*variable.name, variable.offset..variable.offset + variable.bytes.unwrap_or(self.dynamic_shared_bytes))
        })
    }

    pub fn describe_shared(&self, offset: u64, bytes: usize) -> String {
        let before = self.shared_ranges().filter(|(_, range)| range.start as u64 <= offset);
        match before.max_by_key(|(_, range)| range.start) {
            Some((name, range)) if offset < 1 << 32 => {
                let (into, size) = (offset as usize - range.start, range.len());
                let name = source_name(name).unwrap_or(name);
                format!("outside the shared variable `{name}`: it has {size} bytes, and {} are needed", into + bytes)
            }
            _ => "outside the block's shared memory".into(),
        }
    }
}

/// Keeps the program's rounding mode, flush-to-zero and exception flags apart from those of a kernel that runs on
/// its thread. Threads started meanwhile inherit the default.
struct DefaultFloatEnvironment([u64; 8]);

unsafe extern "C" {
    fn fegetenv(environment: *mut [u64; 8]) -> libc::c_int;
    fn fesetenv(environment: *const [u64; 8]) -> libc::c_int;
}

impl DefaultFloatEnvironment {
    fn enter() -> Self {
        let mut saved = [0; 8];
        // SAFETY: `saved` is larger than an `fenv_t`, and `FE_DFL_ENV` is the pointer -1.
        unsafe {
            fegetenv(&mut saved);
            fesetenv(std::ptr::without_provenance(usize::MAX));
        }
        Self(saved)
    }
}

impl Drop for DefaultFloatEnvironment {
    fn drop(&mut self) {
        // SAFETY: this is what `fegetenv` wrote.
        unsafe { fesetenv(&self.0) };
    }
}
