//! The program's own threads come and go. One that ends leaves its workers to the next.

use std::ffi::c_void;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock, PoisonError};

use super::{Thread, local};
use crate::bell::AWAKE;
use crate::lock::Lock;
use crate::team::{Member, Team, forget_leagues};

static VACANT: Mutex<Vec<&'static Thread>> = Mutex::new(Vec::new());
/// Held round each use of the list, and across `fork`, so that a child finds the list whole and unlocked.
static FORK_GUARD: Lock = Lock::new();

/// Makes the calling thread an initial thread.
#[cold]
pub fn adopt() -> &'static Member {
    static KEY: OnceLock<libc::pthread_key_t> = OnceLock::new();
    let key = *KEY.get_or_init(|| {
        let mut key = 0;
        // SAFETY: libferry is never unloaded, so the handlers stay valid.
        unsafe {
            libc::pthread_key_create(&mut key, Some(leave));
            libc::pthread_atfork(Some(before_fork), Some(after_fork), Some(in_child));
        }
        key
    });
    let thread = with_vacant(Vec::pop).unwrap_or_else(|| Box::leak(Box::default()));
    AWAKE.fetch_add(thread.first_worker.get().is_some().into(), Relaxed);
    // SAFETY: the key exists, and `leave` expects a thread.
    unsafe { libc::pthread_setspecific(key, std::ptr::from_ref(thread).cast()) };
    thread.place.set(None);
    let member = thread.initial_team.get_or_init(Team::new).begin_initial(thread);
    local::set(Some(member));
    member
}

fn with_vacant<T>(action: impl FnOnce(&mut Vec<&'static Thread>) -> T) -> T {
    FORK_GUARD.acquire();
    let result = action(&mut VACANT.lock().unwrap_or_else(PoisonError::into_inner));
    FORK_GUARD.release();
    result
}

extern "C" fn leave(thread: *mut c_void) {
    // SAFETY: `adopt` stored a thread, and those are never freed.
    let thread: &'static Thread = unsafe { &*thread.cast() };
    AWAKE.fetch_sub(thread.first_worker.get().is_some().into(), Relaxed);
    if local::get().is_some_and(|member| member.shape().parent.is_none()) {
        local::set(None);
        with_vacant(|vacant| vacant.push(thread));
    }
}

extern "C" fn before_fork() {
    FORK_GUARD.acquire();
}

extern "C" fn after_fork() {
    FORK_GUARD.release();
}

/// Only the calling thread lives on.
extern "C" fn in_child() {
    after_fork();
    with_vacant(Vec::clear);
    forget_leagues();
    AWAKE.store(0, Relaxed);
    if let Some(member) = local::get() {
        member.thread().first_worker.set(None);
        member.thread().last_busy.set(None);
    }
}
