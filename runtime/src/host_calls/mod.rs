//! Answers the calls that device code makes to the host; [`ferry_abi::device`] has the protocol.
//!
//! One thread for each GPU polls the slots while a kernel that may call is running. It makes no driver call and never
//! takes the device's lock, so nothing that waits for the kernel can hold it up. Each call is a future, which is
//! pending while the device has the turn, so many are under way at once.

mod print;
mod region;
mod slot;

use std::mem::offset_of;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::task::{self, Waker};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use ferry_abi::device::{HostCalls, Request, SLOT_COUNT, Slot};
use parking_lot::Mutex;
use slot::Caller;

use crate::error::{self, Result, error};
use crate::map::Mirror;
use crate::origin::Site;
use crate::process;
use crate::work::{QueueId, Work};

/// After a call, or a launch that may offload in reverse, the thread polls without sleeping for this long.
const EAGER: Duration = Duration::from_millis(5);
const NAP: Duration = Duration::from_micros(100);
/// It naps for this long after the last kernel, so that a run of launches need not wake it.
const LINGER: Duration = Duration::from_millis(20);
/// Regions get what the main thread usually has.
const STACK_BYTES: usize = 8 << 20;

#[derive(Default)]
struct Shared {
    listeners: AtomicUsize,
    launches: AtomicUsize,
    is_parked: AtomicBool,
    must_stop: AtomicBool,
    /// Set in a program that requires reverse offload.
    mirror: OnceLock<Arc<Mutex<Mirror>>>,
    shares_memory: bool,
}

pub struct Server {
    /// Of the [`HostCalls`] on the device.
    pub address: u64,
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

pub struct Listening(Arc<Shared>);

impl Drop for Listening {
    fn drop(&mut self) {
        self.0.listeners.fetch_sub(1, Ordering::SeqCst);
    }
}

impl Server {
    /// The slots live for as long as `work` does, so the server is dropped first.
    pub fn start(work: &mut Work, queue: QueueId, shares_memory: bool) -> Result<Server> {
        let slots = work.allocate_pinned((SLOT_COUNT * size_of::<Slot>()) as u64)?.address;
        let address = work.allocate_aligned(size_of::<HostCalls>() as u64)?.address;
        let mut record = [0; size_of::<HostCalls>()];
        record[offset_of!(HostCalls, slots)..][..8].copy_from_slice(&slots.to_le_bytes());
        work.write(queue, address, &record)?;
        // SAFETY: the block holds this many slots, and no kernel knows of them yet.
        let callers = std::array::from_fn(|index| unsafe { Caller::new((slots as *mut Slot).add(index)) });

        let shared = Arc::new(Shared { shares_memory, ..Shared::default() });
        let (builder, for_thread) = (thread::Builder::new().name("ferry-calls".into()), shared.clone());
        let thread = builder.stack_size(STACK_BYTES).spawn(move || serve(&for_thread, callers));
        let thread = thread.map_err(|cause| error!("cannot start the thread that answers the device: {cause}"))?;
        Ok(Server { address, shared, thread: Some(thread) })
    }

    pub fn serve_regions(&self, mirror: &Arc<Mutex<Mirror>>) {
        self.shared.mirror.get_or_init(|| mirror.clone());
    }

    pub fn listen(&self) -> Listening {
        self.shared.listeners.fetch_add(1, Ordering::SeqCst);
        self.shared.launches.fetch_add(1, Ordering::Relaxed);
        if self.shared.is_parked.load(Ordering::SeqCst) || self.shared.mirror.get().is_some() {
            self.thread.iter().for_each(|thread| thread.thread().unpark());
        }
        Listening(self.shared.clone())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shared.must_stop.store(true, Ordering::SeqCst);
        if let Some(thread) = self.thread.take() {
            thread.thread().unpark();
            let _ = thread.join();
        }
    }
}

fn serve(shared: &Shared, callers: [Caller; SLOT_COUNT]) {
    let mut calls: [Option<Pin<Box<_>>>; SLOT_COUNT] = std::array::from_fn(|_| None);
    let (mut last_call, mut last_launch, mut launches) = (Instant::now(), Instant::now(), 0);
    while !shared.must_stop.load(Ordering::SeqCst) {
        let is_wanted = || shared.listeners.load(Ordering::SeqCst) > 0;
        // With no kernel running, the slots may be gone: the driver shuts down before the process ends.
        let (open, mut was_called) = (if is_wanted() { &callers[..] } else { &[] }, false);
        for (&caller, call) in open.iter().zip(&mut calls).filter(|(caller, _)| caller.is_our_turn()) {
            let future = call.get_or_insert_with(|| Box::pin(answer(shared, caller)));
            if future.as_mut().poll(&mut task::Context::from_waker(Waker::noop())).is_ready() {
                *call = None;
            }
            was_called = true;
        }
        let now = Instant::now();
        let launched = shared.launches.load(Ordering::Relaxed);
        if std::mem::replace(&mut launches, launched) != launched {
            last_launch = now;
            was_called |= shared.mirror.get().is_some();
        }
        last_call = if was_called { now } else { last_call };
        if is_wanted() && now - last_call < EAGER {
            thread::yield_now();
        } else if is_wanted() || now - last_launch < LINGER {
            thread::park_timeout(NAP);
        } else {
            shared.is_parked.store(true, Ordering::SeqCst);
            if !is_wanted() {
                thread::park();
            }
            shared.is_parked.store(false, Ordering::SeqCst);
        }
    }
}

async fn answer(shared: &Shared, caller: Caller) {
    const REGION: u32 = Request::Region as u32;
    const PRINT: u32 = Request::Print as u32;
    const EXIT: u32 = Request::Exit as u32;
    const ABORT: u32 = Request::Abort as u32;
    match caller.request() {
        (REGION, arguments) => region::answer(shared, caller, arguments).await,
        (PRINT, [stream, format, values, ..]) => print::answer(caller, stream, format, values).await,
        (EXIT, [status, ..]) => ferry_threads::stop(status as i32, ""),
        (ABORT, _) => {
            process::flush_streams();
            std::process::abort()
        }
        (other, _) => {
            error::fatal(Site::routine(c"device code"), &error!("the request {other} to the host is unknown"))
        }
    }
}
