//! Messages to the user.

use std::fmt::Display;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

/// Writes to the standard error in one piece, so that threads' lines do not mix.
pub fn print(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}

pub fn warn(message: impl Display) {
    print(&format!("ferry: warning: {message}\n"));
}

pub fn fail(message: impl Display) -> ! {
    stop(1, &format!("ferry: error: {message}\n"))
}

/// Ends the program with a message, after flushing its streams. Exit handlers are skipped: a kernel may still be
/// running, and the driver's handler would wait for it.
pub fn stop(status: i32, message: &str) -> ! {
    static STOPPING: AtomicBool = AtomicBool::new(false);
    while STOPPING.swap(true, Ordering::Relaxed) {
        // Threads often fail alike, and one message is enough.
        std::thread::sleep(std::time::Duration::from_secs(1));
    }
    // SAFETY: null means every stream.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    print(message);
    // SAFETY: `_exit` may be called at any time.
    unsafe { libc::_exit(status) }
}

/// The `error` directive (8.5).
pub fn directive(place: &[u8], message: &[u8], is_fatal: bool) {
    let place = String::from_utf8_lossy(if place.is_empty() { b"ferry" } else { place });
    let message =
        String::from_utf8_lossy(if message.is_empty() { b"the program reached an 'error' directive" } else { message });
    if is_fatal {
        stop(1, &format!("{place}: error: {message}\n"));
    }
    print(&format!("{place}: warning: {message}\n"));
}
