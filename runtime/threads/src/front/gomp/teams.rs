//! Regions, synchronisation and memory.

use std::collections::BTreeSet;
use std::ffi::{c_char, c_void};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::Relaxed;

use ferry_abi::threads::ForkFlags;
use parking_lot::Mutex;

use crate::front::memory::{omp_aligned_alloc, omp_free};
use crate::front::{array, text};
use crate::lock::{ATOMIC, CRITICAL, Lock};
use crate::pool::current;
use crate::report;
use crate::team::{Body, Job, Member, Request};

/// The bits of a fork's flags that hold its `proc_bind` clause.
const POLICY: u32 = 7;

/// What Fortran's `allocators` construct has allocated.
static ALLOCATED: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());

unsafe fn parallel(body: Body, data: *mut c_void, threads: u32, flags: u32) {
    let member = current();
    if flags & POLICY != 0 {
        member.set_next_policy(flags & POLICY);
    }
    // SAFETY: the fork returns when the body has.
    member.fork(&Request { flags: ForkFlags::THREADS, threads, ..Request::default() }, unsafe { Job::new(body, data) });
}

/// A parallel region whose members each run `first` before the body.
pub unsafe fn parallel_after(first: impl Fn(&'static Member), body: Body, data: *mut c_void, threads: u32, flags: u32) {
    unsafe extern "C" fn call(work: *mut c_void) {
        // SAFETY: it is `work` below.
        unsafe { (*work.cast::<&dyn Fn()>())() }
    }
    let mut work: &dyn Fn() = &|| {
        first(current());
        // SAFETY: the caller's promise.
        unsafe { body(data) }
    };
    // SAFETY: `call` fits its argument.
    unsafe { parallel(call, (&raw mut work).cast(), threads, flags) }
}

/// A length of -1 means that the message ends with a NUL.
unsafe fn error_directive(message: *const c_char, length: usize, is_fatal: bool) {
    // SAFETY: the caller's promise.
    let message = unsafe {
        if length == usize::MAX || message.is_null() { text(message) } else { array(message.cast(), length) }
    };
    report::directive(b"", message, is_fatal);
}

export! {
    fn GOMP_parallel(body: Body, data: *mut c_void, threads: u32, flags: u32) {
        parallel(body, data, threads, flags)
    }

    fn GOMP_teams_reg(body: Body, data: *mut c_void, teams: u32, thread_limit: u32, _flags: u32) {
        current().fork(&Request { flags: ForkFlags::TEAMS, teams, thread_limit, ..Request::default() }, Job::new(body, data))
    }

    fn GOMP_barrier | GOMP_barrier_cancel() -> bool {
        current().barrier()
    }

    fn GOMP_cancel(construct: u32, activate: bool) -> bool {
        current().cancel(construct, activate)
    }

    fn GOMP_cancellation_point(construct: u32) -> bool {
        current().cancel(construct, false)
    }

    fn GOMP_single_start() -> bool {
        current().single()
    }

    /// Null on the thread that is to run the construct. The others get what it publishes.
    fn GOMP_single_copy_start() -> *mut u8 {
        let member = current();
        if member.single() {
            return null_mut();
        }
        member.barrier();
        member.team.shares.published.load(Relaxed)
    }

    fn GOMP_single_copy_end(data: *mut u8) {
        current().team.shares.published.store(data, Relaxed);
        current().barrier();
    }

    fn GOMP_critical_start() {
        CRITICAL.acquire()
    }

    fn GOMP_critical_end() {
        CRITICAL.release()
    }

    fn GOMP_critical_name_start(lock: &Lock) {
        lock.acquire()
    }

    fn GOMP_critical_name_end(lock: &Lock) {
        lock.release()
    }

    fn GOMP_atomic_start() {
        ATOMIC.acquire()
    }

    fn GOMP_atomic_end() {
        ATOMIC.release()
    }

    fn GOMP_warning(message: *const c_char, length: usize) {
        error_directive(message, length, false)
    }

    fn GOMP_error(message: *const c_char, length: usize) {
        error_directive(message, length, true)
    }

    fn GOMP_alloc(align: usize, size: usize, allocator: usize) -> *mut u8 {
        let memory = omp_aligned_alloc(align, size, allocator);
        if memory.is_null() && size != 0 {
            report::fail(format_args!("an allocator cannot provide {size} bytes for a variable"));
        }
        memory
    }

    fn GOMP_free(memory: *mut u8, allocator: usize) {
        omp_free(memory, allocator)
    }

    fn GOMP_add_alloc(memory: usize) {
        if memory != 0 {
            ALLOCATED.lock().insert(memory);
        }
    }

    /// It is asked just before the memory is freed.
    fn GOMP_is_alloc(memory: usize) -> bool {
        ALLOCATED.lock().remove(&memory)
    }
}
