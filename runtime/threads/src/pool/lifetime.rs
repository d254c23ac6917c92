//! The program's own threads come and go. One that ends leaves its workers to the next.

use std::ffi::c_void;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock};

use super::{Thread, local};
use crate::bell::AWAKE;
use crate::team::{Member, Team};

static VACANT: Mutex<Vec<&'static Thread>> = Mutex::new(Vec::new());
/// The process that the vacant threads' workers live in.
static PROCESS: OnceLock<u32> = OnceLock::new();

/// Makes the calling thread an initial thread.
#[cold]
pub fn adopt() -> &'static Member {
    static KEY: OnceLock<libc::pthread_key_t> = OnceLock::new();
    let key = *KEY.get_or_init(|| {
        let mut key = 0;
        // SAFETY: libferry is never unloaded, so the handlers stay valid.
        unsafe {
            libc::pthread_key_create(&mut key, Some(leave));
            libc::pthread_atfork(None, None, Some(forget_workers));
        }
        key
    });
    let thread = with_vacant(Vec::pop).flatten().unwrap_or_else(|| Box::leak(Box::default()));
    AWAKE.fetch_add(thread.first_worker.get().is_some().into(), Relaxed);
    // SAFETY: the key exists, and `leave` expects a thread.
    unsafe { libc::pthread_setspecific(key, std::ptr::from_ref(thread).cast()) };
    thread.place.set(None);
    let member = thread.initial_team.get_or_init(Team::new).begin_initial(thread);
    local::set(Some(member));
    member
}

/// The list, except in a forked child, which has none of the workers.
fn with_vacant<T>(action: impl FnOnce(&mut Vec<&'static Thread>) -> T) -> Option<T> {
    let is_parent = *PROCESS.get_or_init(std::process::id) == std::process::id();
    Some(action(&mut *is_parent.then(|| VACANT.lock())?.ok()?))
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

/// Only the calling thread lives on in a child process.
extern "C" fn forget_workers() {
    AWAKE.store(0, Relaxed);
    if let Some(member) = local::get() {
        member.thread().first_worker.set(None);
        member.thread().last_busy.set(None);
    }
}
