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
mod pool;
mod report;
mod settings;
mod task;
mod team;

/// The calling task's default device, if the program has set one.
pub fn default_device() -> Option<i32> {
    pool::current().controls().default_device
}

pub fn set_default_device(device: i32) {
    pool::current().change_controls(|controls| controls.default_device = Some(device));
}
