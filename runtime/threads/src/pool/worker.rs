//! A worker waits at its mailbox for a member to be.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::Once;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};

use super::{Thread, local};
use crate::bell::{AWAKE, Bell};
use crate::report::warn;
use crate::settings::settings;
use crate::team::{Job, Member};

const LEAST_STACK: usize = 128 << 10;

/// All that a worker needs to start, on one cache line.
#[derive(Default)]
#[repr(C)]
pub struct Mailbox {
    posted: AtomicU32,
    pub bell: Bell,
    is_summoned: AtomicBool,
    order: Cell<Option<(&'static Member, Job)>>,
}

impl Mailbox {
    /// Calls the worker back, once it has run the body, to the tasks of the region that it was last posted.
    pub fn summon(&self) {
        self.is_summoned.store(true, Release);
        self.bell.ring();
    }

    /// The owner calls this when the worker is idle, and then rings.
    #[inline]
    pub fn post(&self, order: Option<(&'static Member, Job)>) {
        self.order.set(order);
        self.posted.store(self.posted.load(Relaxed).wrapping_add(1), Release);
    }
}

#[cold]
pub fn start(owner: &Thread) -> Option<&'static Thread> {
    let thread: &'static Thread = Box::leak(Box::default());
    // The C library takes thread-local storage out of the stack.
    let stack = settings().stack_size.max(LEAST_STACK) + thread_local_size();
    if let Err(error) = std::thread::Builder::new().stack_size(stack).spawn(move || serve(thread)) {
        static WARNING: Once = Once::new();
        WARNING.call_once(|| {
            warn(format_args!(
                "teams will be smaller: cannot start a thread with {} KiB of stack: {error}",
                stack >> 10
            ))
        });
        // SAFETY: it came from a box, and no thread has seen it.
        drop(unsafe { Box::from_raw(std::ptr::from_ref(thread).cast_mut()) });
        return None;
    }
    let is_new_owner = owner.first_worker.get().is_none() && owner.initial_team.get().is_some();
    AWAKE.fetch_add(1 + i32::from(is_new_owner), Relaxed);
    Some(thread)
}

fn serve(thread: &'static Thread) {
    let mailbox = &thread.mailbox;
    let mut served = 0;
    loop {
        mailbox.bell.wait_until(|| mailbox.posted.load(Acquire) != served || mailbox.is_summoned.load(Acquire));
        let is_posted = mailbox.posted.load(Acquire) != served;
        let Some((member, job)) = mailbox.order.get() else { break };
        if !is_posted {
            mailbox.is_summoned.store(false, Relaxed);
            member.help();
        } else {
            served = served.wrapping_add(1);
            local::set(Some(member));
            member.serve(job);
        }
    }
    local::set(None);
    thread.dismiss_workers();
    AWAKE.fetch_sub(1, Relaxed);
}

fn thread_local_size() -> usize {
    unsafe extern "C" fn add(object: *mut libc::dl_phdr_info, _: usize, total: *mut c_void) -> c_int {
        // SAFETY: the loader describes an object, and `total` is the sum below.
        let (headers, total) = unsafe {
            (std::slice::from_raw_parts((*object).dlpi_phdr, (*object).dlpi_phnum.into()), &mut *total.cast::<usize>())
        };
        *total += headers
            .iter()
            .filter(|header| header.p_type == libc::PT_TLS)
            .map(|tls| tls.p_memsz as usize)
            .sum::<usize>();
        0
    }
    let mut total = 0_usize;
    // SAFETY: `add` fits its argument.
    unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut total).cast()) };
    total
}
