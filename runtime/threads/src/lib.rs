//! OpenMP teams, worksharing and tasks on the host.
//!
//! A call comes in through [`front`], and finds the caller's [`team::Member`] in one thread-local word. A fork runs a
//! [`team`] on workers from the [`pool`]. Threads, teams and members are made on first use, reused, and never freed,
//! so a fork allocates nothing and takes no lock. Every wait is for a [`bell`].
//!
//! Section numbers are OpenMP 5.2's.

mod allocator;
mod bell;
mod front;
mod lock;
mod pool;
mod report;
mod settings;
mod share;
mod task;
mod team;

pub use report::stop;

/// The calling task's default device, if the program has set one.
pub fn default_device() -> Option<i32> {
    pool::current().controls().default_device
}

pub fn set_default_device(device: i32) {
    pool::current().change_controls(|controls| controls.default_device = Some(device));
}

/// Waits as `taskwait depend(depobj: …)` does, for each `omp_depend_t`.
pub fn wait_for_dependences(objects: &[[u64; 2]]) {
    let member = pool::current();
    objects
        .iter()
        .for_each(|&[address, kind]| member.add_access(task::Access { address: address as usize, kind: kind as u32 }));
    member.start_empty_task(ferry_abi::threads::TaskFlags::UNDEFERRED);
}

/// The host's part of `omp_pause_resource` (18.6.1): a hard pause ends the calling thread's workers. Returns false if
/// `kind` is no `omp_pause_resource_t`, or inside a region.
pub fn pause(kind: i32) -> bool {
    const SOFT: i32 = 1;
    const HARD: i32 = 2;
    let member = pool::current();
    let is_allowed = matches!(kind, SOFT | HARD) && member.shape().parent.is_none();
    if is_allowed && kind == HARD {
        member.thread().dismiss_workers();
    }
    is_allowed
}
