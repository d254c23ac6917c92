//! The start and the end of the process.

use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};

use ferry_abi::entry::SimdLevel;

use crate::error::{Result, at};
use crate::origin::Site;
use crate::{settings, trace};

/// The [`SimdLevel`] that compiled code picks its loops by.
#[unsafe(export_name = "ferry_simd_level")]
static SIMD_LEVEL: AtomicU8 = AtomicU8::new(0);

#[used]
#[unsafe(link_section = ".init_array")]
static START: extern "C" fn() = start;

extern "C" fn start() {
    at(Site::routine(c"start-up"), || {
        SIMD_LEVEL.store(simd_level()? as u8, Ordering::Relaxed);
        trace::start()
    });
}

pub fn simd_level() -> Result<SimdLevel> {
    Ok(ferry_plugin_host::simd_level().min(settings::simd_cap()?))
}

pub fn flush_streams() {
    // SAFETY: null means every stream.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: libferry is never unloaded, so the handler stays valid.
    unsafe { libc::atexit(handler) };
}

static FORKED: AtomicBool = AtomicBool::new(false);

/// From now on, [`is_forked`] is true in a child process.
pub fn watch_for_fork() {
    extern "C" fn in_child() {
        FORKED.store(true, Ordering::Relaxed);
    }
    // SAFETY: the handler only stores a flag, and stays valid.
    unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
}

pub fn is_forked() -> bool {
    FORKED.load(Ordering::Relaxed)
}

pub fn thread_id() -> i32 {
    // SAFETY: `gettid` cannot fail.
    unsafe { libc::gettid() }
}
