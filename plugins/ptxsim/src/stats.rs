//! The counts that `FERRY_SIM_STATS` prints when the program ends.

use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::io::Write;

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub launches: u64,
    pub warp_instructions: u64,
    pub lane_instructions: u64,
    /// The distinct 32-byte sectors of each warp's access to global memory.
    pub sectors: u64,
    /// Arrivals of a warp at a block's barrier.
    pub barriers: u64,
    /// Atomic operations of single lanes.
    pub atomics: u64,
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Counts) {
        self.launches += other.launches;
        self.warp_instructions += other.warp_instructions;
        self.lane_instructions += other.lane_instructions;
        self.sectors += other.sectors;
        self.barriers += other.barriers;
        self.atomics += other.atomics;
    }
}

static KERNELS: Mutex<BTreeMap<String, Counts>> = Mutex::new(BTreeMap::new());
static CALLS: Mutex<BTreeMap<&str, u64>> = Mutex::new(BTreeMap::new());

pub fn add_kernel(name: &str, counts: Counts) {
    *KERNELS.lock().entry(name.to_owned()).or_default() += counts;
}

pub fn add_call(name: &'static str) {
    *CALLS.lock().entry(name).or_default() += 1;
}

pub fn print_at_exit() {
    // SAFETY: the library is linked with `nodelete`, so `print` stays mapped.
    unsafe { libc::atexit(print) };
}

extern "C" fn print() {
    let mut text = String::new();
    for (name, counts) in KERNELS.lock().iter() {
        let Counts { launches, warp_instructions, lane_instructions, sectors, barriers, atomics } = counts;
        text += &format!(
            "ptxsim: kernel {name} launches={launches} warp_instructions={warp_instructions} \
             lane_instructions={lane_instructions} sectors={sectors} barriers={barriers} atomics={atomics}\n"
        );
    }
    for (name, calls) in CALLS.lock().iter() {
        text += &format!("ptxsim: driver {name} calls={calls}\n");
    }
    // There is nowhere left to report a closed standard error.
    let _ = std::io::stderr().write_all(text.as_bytes());
}
