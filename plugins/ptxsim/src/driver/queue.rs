//! The work that streams hold, and who runs it when.
//!
//! Work waits until something needs it, so a program that forgets to synchronise sees stale data. A thread that
//! waits for a stream runs its work itself. A query must not block, so it starts a thread; so does a watchdog, for
//! work that has lain untouched for a while, since a GPU would have run it by then.

use super::{Device, IN_HOST_FUNCTION, INVALID_HANDLE, Result, contain, driver, new_handle, note_write, refuse};
use crate::exec::Launch;
use cudarc::driver::sys::CUresult;
use parking_lot::{Condvar, Mutex, MutexGuard};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::ffi::c_void;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

const WATCHDOG_PERIOD: Duration = Duration::from_millis(100);
/// Handles up to this mean the default stream: null, `CU_STREAM_LEGACY` and `CU_STREAM_PER_THREAD`.
const LAST_DEFAULT_HANDLE: usize = 2;

/// Addresses here are those of the host storage, and have been checked.
pub enum Work {
    Copy {
        to: usize,
        from: usize,
        bytes: usize,
    },
    /// From pageable memory, which the caller may change at once.
    Upload {
        to: usize,
        data: SmallVec<[u8; 32]>,
    },
    Fill {
        to: usize,
        pattern: [u8; 4],
        bytes: usize,
    },
    Kernel(Arc<Launch>),
    HostFunction(unsafe extern "C" fn(*mut c_void), usize),
    Stamp(Arc<OnceLock<Instant>>),
    Await(Mark),
}

/// A point in a stream: after its first `count` pieces of work.
#[derive(Clone, Copy)]
pub struct Mark {
    stream: usize,
    count: u64,
}

#[derive(Clone, Copy)]
pub enum Patience {
    /// The program asked to wait.
    Endless,
    /// The named call waits only as a side effect.
    Limited(&'static str),
}

#[derive(Default)]
struct Stream {
    device: usize,
    /// Whether it synchronises with the default stream.
    blocking: bool,
    destroyed: bool,
    pending: VecDeque<Work>,
    submitted: u64,
    completed: u64,
    running: bool,
    has_thread: bool,
    /// `completed`, if the watchdog's last round found work waiting.
    seen_waiting: Option<u64>,
}

#[derive(Default)]
struct State {
    /// By handle. A device's default stream has the device's index.
    streams: FxHashMap<usize, Stream>,
    blocking_streams: usize,
    has_watchdog: bool,
}

pub struct Queues {
    state: Mutex<State>,
    progress: Condvar,
}

type Guard<'a> = MutexGuard<'a, State>;

impl Queues {
    pub fn new(devices: usize) -> Queues {
        let streams = (0..devices).map(|device| (device, Stream { device, ..Stream::default() })).collect();
        Queues { state: Mutex::new(State { streams, ..State::default() }), progress: Condvar::new() }
    }

    pub fn create(&self, device: &Device, blocking: bool) -> usize {
        let (mut state, handle) = (self.state.lock(), new_handle());
        state.streams.insert(handle, Stream { device: device.index, blocking, ..Stream::default() });
        state.blocking_streams += usize::from(blocking);
        handle
    }

    /// The stream's remaining work still runs.
    pub fn destroy(&self, handle: usize) -> Result {
        let mut state = self.state.lock();
        let stream = state.streams.get_mut(&handle).filter(|stream| handle != stream.device && !stream.destroyed);
        stream.ok_or(INVALID_HANDLE)?.destroyed = true;
        state.streams.retain(|_, stream| !stream.destroyed || stream.completed < stream.submitted);
        Ok(())
    }

    pub fn forget_device(&self, device: &Device) {
        self.state.lock().streams.retain(|&key, stream| stream.device != device.index || key == device.index);
    }

    /// Queues the work that `make` gives, if any. It is told whether the stream has nothing to wait for.
    #[inline]
    pub fn submit(
        &'static self,
        device: &Device,
        handle: usize,
        make: impl FnOnce(bool) -> Option<Work>,
    ) -> Result<Mark> {
        let mut state = self.state.lock();
        let key = state.key(device, handle)?;
        if state.blocking_streams > 0 {
            state.order_with_default_stream(key);
        }
        let stream = state.stream(key);
        if let Some(work) = make(stream.completed == stream.submitted) {
            stream.push(work);
        }
        let mark = Mark { stream: key, count: stream.submitted };
        if !state.has_watchdog && state.stream(key).completed < mark.count {
            state.has_watchdog = std::thread::Builder::new().spawn(|| self.watch()).is_ok();
        }
        Ok(mark)
    }

    pub fn finish_stream(&self, device: &Device, handle: usize) -> Result {
        let mut state = self.state.lock();
        let key = state.key(device, handle)?;
        if key == device.index && state.blocking_streams > 0 {
            state.order_with_default_stream(key);
        }
        let mark = Mark { stream: key, count: state.stream(key).submitted };
        self.reach(&mut state, mark, Patience::Endless)
    }

    pub fn finish(&self, mark: Mark, patience: Patience) -> Result {
        self.reach(&mut self.state.lock(), mark, patience)
    }

    pub fn finish_device(&'static self, device: &Device, patience: Patience) -> Result {
        let mut state = self.state.lock();
        let marks = state.unfinished(|_, stream| stream.device == device.index);
        // Kernels in different streams may wait for each other, and one may wait for the caller.
        let inline = usize::from(matches!(patience, Patience::Endless));
        marks.iter().skip(inline).for_each(|mark| self.start_thread(&mut state, mark.stream));
        marks.into_iter().try_for_each(|mark| self.reach(&mut state, mark, patience)).and(device.check())
    }

    /// Whether the mark has been passed. If not, the stream gets going.
    pub fn query(&'static self, mark: Mark) -> Result {
        let mut state = self.state.lock();
        match state.streams.get(&mark.stream) {
            Some(stream) if stream.completed < mark.count => self.start_thread(&mut state, mark.stream),
            Some(stream) => return driver()?.devices[stream.device].check(),
            None => return Ok(()),
        }
        Err(CUresult::CUDA_ERROR_NOT_READY)
    }

    /// Runs a stream up to a mark, or waits while another thread does.
    fn reach(&self, state: &mut Guard, mark: Mark, patience: Patience) -> Result {
        while let Some(stream) = state.streams.get_mut(&mark.stream) {
            let device = &driver()?.devices[stream.device];
            if stream.completed >= mark.count {
                return device.check();
            }
            let leaves_it = stream.running || (stream.has_thread && matches!(patience, Patience::Limited(_)));
            match if leaves_it { None } else { stream.pending.pop_front() } {
                Some(work) => self.run(state, mark.stream, device, work, patience)?,
                None => {
                    if let Patience::Limited(call) = patience {
                        device.check_deadlock(call)?;
                    }
                    self.progress.wait_for(state, WATCHDOG_PERIOD);
                }
            }
        }
        Ok(())
    }

    fn run(&self, state: &mut Guard, key: usize, device: &Device, work: Work, patience: Patience) -> Result {
        match work {
            _ if device.check().is_err() => {}
            Work::Await(mark) => {
                state.stream(key).running = true;
                // The other stream's fault belongs to its own device.
                if let Err(code @ CUresult::CUDA_ERROR_LAUNCH_TIMEOUT) = self.reach(state, mark, patience) {
                    state.stream(key).pending.push_front(work);
                    state.stream(key).running = false;
                    return Err(code);
                }
            }
            Work::Copy { bytes: ..4096, .. } | Work::Upload { .. } | Work::Stamp(_) => work.perform()?,
            _ => {
                state.stream(key).running = true;
                if let Err(code) = MutexGuard::unlocked(state, || contain(|| work.perform())) {
                    let _ = device.sticky.set(code);
                }
            }
        }
        if let Some(stream) = state.streams.get_mut(&key) {
            stream.running = false;
            stream.completed += 1;
        }
        self.progress.notify_all();
        Ok(())
    }

    fn start_thread(&'static self, state: &mut Guard, key: usize) {
        let drain = move || {
            let mut state = self.state.lock();
            while let Some(stream) = state.streams.get_mut(&key) {
                if stream.completed == stream.submitted {
                    stream.has_thread = false;
                    break;
                }
                let mark = Mark { stream: key, count: stream.submitted };
                // A fault is sticky, so the program hears of it.
                let _ = self.reach(&mut state, mark, Patience::Endless);
            }
        };
        let stream = state.stream(key);
        stream.has_thread = stream.has_thread || std::thread::Builder::new().spawn(drain).is_ok();
    }

    fn watch(&'static self) {
        loop {
            std::thread::sleep(WATCHDOG_PERIOD);
            let mut state = self.state.lock();
            let marks = state.unfinished(|_, _| true);
            if marks.is_empty() {
                state.has_watchdog = false;
                return;
            }
            for mark in marks {
                let stream = state.stream(mark.stream);
                if !stream.running && stream.seen_waiting.replace(stream.completed) == Some(stream.completed) {
                    self.start_thread(&mut state, mark.stream);
                }
            }
        }
    }
}

impl State {
    #[inline]
    fn key(&self, device: &Device, handle: usize) -> Result<usize> {
        match self.streams.get(&handle) {
            _ if handle <= LAST_DEFAULT_HANDLE => Ok(device.index),
            Some(stream) if stream.device == device.index && !stream.destroyed => Ok(handle),
            _ => Err(INVALID_HANDLE),
        }
    }

    #[inline]
    fn stream(&mut self, key: usize) -> &mut Stream {
        self.streams.get_mut(&key).expect("a stream with work is never removed")
    }

    /// The ends of the chosen streams that have work left.
    fn unfinished(&self, choose: impl Fn(usize, &Stream) -> bool) -> Vec<Mark> {
        let streams =
            self.streams.iter().filter(|&(&key, stream)| stream.completed < stream.submitted && choose(key, stream));
        streams.map(|(&key, stream)| Mark { stream: key, count: stream.submitted }).collect()
    }

    /// The default stream waits for all blocking streams, and they for it.
    fn order_with_default_stream(&mut self, key: usize) {
        let Stream { device, blocking, .. } = *self.stream(key);
        let marks = match key == device {
            true => self.unfinished(|_, other| other.device == device && other.blocking),
            false => self.unfinished(|other, _| blocking && other == device),
        };
        marks.into_iter().for_each(|mark| self.stream(key).push(Work::Await(mark)));
    }
}

impl Stream {
    #[inline]
    fn push(&mut self, work: Work) {
        self.pending.push_back(work);
        self.submitted += 1;
    }
}

impl Work {
    pub fn perform(&self) -> Result {
        match *self {
            Work::Copy { to, from, bytes } => note_write(to, Some(from), bytes),
            Work::Upload { to, ref data } => note_write(to, None, data.len()),
            Work::Fill { to, bytes, .. } => note_write(to, None, bytes),
            _ => {}
        }
        // SAFETY: the addresses were checked when the work was queued, and freeing memory first finishes all work.
        // The program answers for its pageable memory and its host function.
        unsafe {
            match *self {
                Work::Copy { to, from, bytes } => (to as *mut u8).copy_from(from as *const u8, bytes),
                Work::Upload { to, ref data } => (to as *mut u8).copy_from(data.as_ptr(), data.len()),
                Work::Fill { to, pattern, bytes } if pattern == [pattern[0]; 4] => {
                    (to as *mut u8).write_bytes(pattern[0], bytes)
                }
                Work::Fill { to, pattern, bytes } => {
                    (0..bytes).for_each(|at| *(to as *mut u8).add(at) = pattern[at % 4])
                }
                Work::Kernel(ref launch) => launch.run().map_err(|report| refuse(report.code, report.text))?,
                Work::HostFunction(function, data) => {
                    IN_HOST_FUNCTION.set(true);
                    function(data as *mut c_void);
                    IN_HOST_FUNCTION.set(false);
                }
                Work::Stamp(ref time) => drop(time.set(Instant::now())),
                Work::Await(_) => {}
            }
        }
        Ok(())
    }
}

impl Device {
    /// For calls that may wait for running kernels on a GPU: waits for those that talk to the host.
    pub(super) fn outwait_kernels(&self, call: &str) -> Result {
        while self.host_wait.is_possible() {
            self.check_deadlock(call)?;
            std::thread::sleep(Duration::from_micros(50));
        }
        Ok(())
    }

    fn check_deadlock(&self, call: &str) -> Result {
        if self.host_wait.stalled_for() <= driver()?.config.deadlock_time {
            return Ok(());
        }
        let report = format!("deadlock: {call} waits for a running kernel, which waits for the host");
        Err(refuse(CUresult::CUDA_ERROR_LAUNCH_TIMEOUT, report))
    }
}
