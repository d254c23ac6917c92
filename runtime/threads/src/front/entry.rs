//! The entry points that Ferry's code calls.

use std::ffi::{c_char, c_int, c_void};
use std::mem::MaybeUninit;

use ferry_abi::threads::{ForkFlags, TaskFlags};

use super::text;
use crate::lock::{ATOMIC, CRITICAL, Lock};
use crate::pool::current;
use crate::report;
use crate::share::{Doacross, Loop};
use crate::task::{Access, TaskRef};
use crate::team::reduce::{Combiner, Reduction};
use crate::team::{Body, Job, Request, part_of};

#[unsafe(no_mangle)]
unsafe extern "C" fn ferry_fork(
    body: Body,
    data: *mut c_void,
    flags: ForkFlags,
    teams: c_int,
    threads: c_int,
    thread_limit: c_int,
    work: u64,
) {
    let [teams, threads, thread_limit] = [teams, threads, thread_limit].map(|size| size.max(0) as u32);
    // SAFETY: the fork returns when the body has.
    current().fork(&Request { flags, teams, threads, thread_limit, work }, unsafe { Job::new(body, data) });
}

#[unsafe(no_mangle)]
extern "C" fn ferry_share(range: &mut [u64; 2], flags: ForkFlags, mut begin: u64, mut end: u64) {
    let member = current();
    let shape = member.shape();
    let mut narrow = |parts, index| {
        let part = part_of(end.saturating_sub(begin), parts, index);
        (begin, end) = (begin + part.start, begin + part.end);
    };
    if flags.contains(ForkFlags::TEAMS) {
        narrow(shape.group.count, shape.group.number);
    }
    if flags.contains(ForkFlags::THREADS) {
        narrow(shape.size, member.number);
    }
    *range = [begin, end];
}

#[unsafe(no_mangle)]
extern "C" fn ferry_threads_are_free() -> c_int {
    current().shape().threads_are_free.into()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ferry_reduce(
    shared: *mut u8,
    private: *mut u8,
    size: usize,
    count: usize,
    combiner: Combiner,
    flags: ForkFlags,
) {
    // SAFETY: the entry point's contract.
    unsafe { current().reduce(Reduction { shared, combiner, size, count }, private, flags.contains(ForkFlags::TEAMS)) }
}

#[unsafe(no_mangle)]
extern "C" fn ferry_barrier() -> c_int {
    current().barrier().into()
}

#[unsafe(no_mangle)]
extern "C" fn ferry_proc_bind(policy: u32) {
    current().set_next_policy(policy);
}

#[unsafe(no_mangle)]
extern "C" fn ferry_single() -> c_int {
    current().single().into()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ferry_broadcast(data: *mut u8, size: usize, is_source: c_int) {
    // SAFETY: the entry point's contract.
    unsafe { current().broadcast(data, size, is_source != 0) }
}

#[unsafe(no_mangle)]
extern "C" fn ferry_critical_enter(lock: Option<&Lock>) {
    lock.unwrap_or(&CRITICAL).acquire();
}

#[unsafe(no_mangle)]
extern "C" fn ferry_critical_exit(lock: Option<&Lock>) {
    lock.unwrap_or(&CRITICAL).release();
}

#[unsafe(no_mangle)]
extern "C" fn ferry_atomic_enter() {
    ATOMIC.acquire();
}

#[unsafe(no_mangle)]
extern "C" fn ferry_atomic_exit() {
    ATOMIC.release();
}

#[unsafe(no_mangle)]
extern "C" fn ferry_loop_start(state: &mut MaybeUninit<Loop>, begin: u64, end: u64, schedule: u32, chunk: u64) {
    state.write(Loop::start(current(), begin..end, schedule, chunk));
}

#[unsafe(no_mangle)]
extern "C" fn ferry_loop_next(state: &mut Loop) -> c_int {
    state.advance().into()
}

#[unsafe(no_mangle)]
extern "C" fn ferry_ordered_enter() {
    current().await_turn();
}

#[unsafe(no_mangle)]
extern "C" fn ferry_doacross_start(count: u64) -> Option<Box<Doacross>> {
    Doacross::start(current(), count).map(Box::new)
}

#[unsafe(no_mangle)]
extern "C" fn ferry_doacross_post(nest: Option<&Doacross>, iteration: u64) {
    nest.inspect(|nest| nest.post(iteration));
}

#[unsafe(no_mangle)]
extern "C" fn ferry_doacross_wait(nest: Option<&Doacross>, iteration: u64) {
    nest.inspect(|nest| nest.wait(iteration));
}

#[unsafe(no_mangle)]
extern "C" fn ferry_doacross_end(nest: Option<Box<Doacross>>) {
    drop(nest);
}

#[unsafe(no_mangle)]
extern "C" fn ferry_task_new(size: usize, align: usize) -> *mut u8 {
    current().new_task(size, align)
}

#[unsafe(no_mangle)]
extern "C" fn ferry_task_depend(_data: *mut u8, address: usize, kind: u32) {
    current().add_access(Access { address, kind });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ferry_task_detach(data: *mut u8) -> TaskRef {
    // SAFETY: the entry point's contract.
    let task = unsafe { TaskRef::of_data(data) };
    task.detach();
    task
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ferry_task_start(data: *mut u8, body: Option<Body>, flags: TaskFlags, priority: c_int) {
    // SAFETY: the entry point's contract. The data lasts as long as the task.
    let (task, job) = unsafe { (TaskRef::of_data(data), body.map(|body| Job::new(body, data.cast()))) };
    current().start_task(task, job, flags, priority);
}

#[unsafe(no_mangle)]
extern "C" fn ferry_taskwait() {
    current().taskwait();
}

#[unsafe(no_mangle)]
extern "C" fn ferry_taskyield() {
    current().taskyield();
}

#[unsafe(no_mangle)]
extern "C" fn ferry_taskgroup_begin() {
    current().begin_group();
}

#[unsafe(no_mangle)]
extern "C" fn ferry_taskgroup_end() {
    current().end_group();
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ferry_task_reduction_add(
    shared: *mut u8,
    size: usize,
    count: usize,
    initializer: Combiner,
    combiner: Combiner,
) {
    // SAFETY: the entry point's contract.
    unsafe { current().add_reduction(Reduction { shared, combiner, size, count }, initializer) }
}

#[unsafe(no_mangle)]
extern "C" fn ferry_task_reduction_find(address: *mut u8) -> *mut u8 {
    current().find_reduction(address)
}

#[unsafe(no_mangle)]
extern "C" fn ferry_cancel(construct: u32, activate: c_int) -> c_int {
    current().cancel(construct, activate != 0).into()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ferry_error(place: *const c_char, message: *const c_char, is_fatal: c_int) {
    // SAFETY: the entry point's contract.
    unsafe { report::directive(text(place), text(message), is_fatal != 0) }
}
