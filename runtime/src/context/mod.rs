//! One GPU as the program sees it: its map, its queues and its code, under one lock.
//!
//! Each map or unmap is one step under the lock. The lock is released while the host waits for a kernel.

mod code;
mod launch;
mod operation;
mod variables;

use std::time::Duration;

use code::Code;
use ferry_device::{Device, Stream};
pub use operation::Operation;
use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxHashMap;

use crate::error::{Error, Result, error};
use crate::map::Map;
use crate::origin::Site;
use crate::settings::Settings;
use crate::work::{Block, QueueId, Work};
use crate::{process, registry};

/// What a device needs to know of the program.
#[derive(Clone, Copy)]
pub struct Setup {
    pub number: i32,
    pub device_count: i32,
    /// Kernels use the host's memory, so nothing is mapped.
    pub shares_memory: bool,
    pub settings: Settings,
}

pub struct Context {
    pub device: &'static dyn Device,
    pub setup: Setup,
    state: Mutex<State>,
}

struct State {
    setup: Setup,
    map: Map,
    work: Work,
    code: Code,
    /// What the program got from `acc_malloc` and `omp_target_alloc`, by address.
    allocations: FxHashMap<u64, Block>,
}

impl State {
    fn new(device: &'static dyn Device, setup: Setup) -> State {
        State {
            setup,
            map: Map::default(),
            work: Work::new(device),
            code: Code::default(),
            allocations: Default::default(),
        }
    }

    /// Does rare work on a queue of its own, and finishes it before the lock is released.
    fn at_once<T>(&mut self, action: impl FnOnce(&mut State, QueueId) -> Result<T>) -> Result<T> {
        let queue = self.work.lease()?;
        let result = action(self, queue)?;
        self.work.flush(queue)?;
        self.work.drain(queue)?;
        self.work.end_lease(queue);
        Ok(result)
    }
}

/// Waits for a queue's work while other threads use the device.
fn wait_unlocked(state: &mut MutexGuard<State>, queue: QueueId) -> Result<()> {
    let Some((stream, tick)) = state.work.outstanding(queue) else { return state.work.drain(queue) };
    let device = state.work.device;
    MutexGuard::unlocked(state, || device.synchronize(stream))?;
    state.work.retire(queue, tick)
}

impl Context {
    pub fn new(device: &'static dyn Device, setup: Setup) -> Context {
        Context { device, setup, state: Mutex::new(State::new(device, setup)) }
    }

    /// Runs `action` with the lock held, and adds the simulator's report to a failure.
    #[inline]
    fn locked<'a, T>(&'a self, action: impl FnOnce(MutexGuard<'a, State>) -> Result<T>) -> Result<T> {
        if process::is_forked() {
            return Err(error!("a child process cannot use the GPU that its parent started; fork before using it"));
        }
        action(self.state.lock()).map_err(|error| self.explain(error))
    }

    /// The same, with the device started and its images current.
    #[inline]
    fn started<'a, T>(&'a self, action: impl FnOnce(MutexGuard<'a, State>) -> Result<T>) -> Result<T> {
        self.locked(|mut state| {
            if state.code.generation != Some(registry::generation()) {
                self.device.bind()?;
                state.at_once(State::catch_up)?;
            }
            action(state)
        })
    }

    #[cold]
    fn explain(&self, error: Error) -> Error {
        match (&error, self.device.inspector().and_then(|inspector| inspector.fault())) {
            (Error::Device(_), Some(report)) => error!("a kernel failed in the simulator:\n{}", report.trim_end()),
            _ => error,
        }
    }

    pub fn start(&self) -> Result<()> {
        self.started(|_| Ok(()))
    }

    /// Does one directive's or routine's work, on the named async queue or else to completion.
    #[inline]
    pub fn run<T>(
        &self,
        site: Site,
        queue: Option<i64>,
        action: impl FnOnce(&mut Operation) -> Result<T>,
    ) -> Result<T> {
        self.started(|state| {
            self.device.bind()?;
            let mut operation = Operation::begin(state, site, queue)?;
            let result = action(&mut operation)?;
            operation.finish().map(|()| result)
        })
    }

    /// For questions whose answer does not give the program a device address.
    pub fn with_map<T>(&self, action: impl FnOnce(&mut Map) -> T) -> Result<T> {
        self.started(|mut state| Ok(action(&mut state.map)))
    }

    /// Runs `action` on the named async queue if it has been used, or on all that may have work.
    fn for_queues(
        &self,
        name: Option<i64>,
        mut action: impl FnMut(&mut MutexGuard<State>, QueueId) -> Result<()>,
    ) -> Result<()> {
        self.locked(|mut state| {
            let queues = name
                .map_or_else(|| state.work.active_async(), |name| state.work.find_async(name).into_iter().collect());
            if !queues.is_empty() {
                self.device.bind()?;
            }
            queues.into_iter().try_for_each(|queue| action(&mut state, queue))
        })
    }

    /// Makes `follower`, or else the host, wait for the named async queue, or else for all.
    pub fn wait(&self, name: Option<i64>, follower: Option<i64>) -> Result<()> {
        self.for_queues(name, |state, queue| match follower {
            Some(follower) => state.work.open_async(follower).and_then(|follower| state.work.follow(follower, queue)),
            None => wait_unlocked(state, queue),
        })
    }

    /// Whether the named async queue, or else all, have finished.
    pub fn test(&self, name: Option<i64>) -> Result<bool> {
        let mut are_done = true;
        self.for_queues(name, |state, queue| state.work.poll(queue).map(|is_done| are_done &= is_done))?;
        Ok(are_done)
    }

    /// The stream of an async queue, for the program to use, after putting `replacement` in its place if there is one.
    pub fn stream(&self, name: i64, replacement: Option<Stream>) -> Result<Stream> {
        self.started(|mut state| {
            self.device.bind()?;
            let queue = state.work.open_async(name)?;
            state.work.expose(queue, replacement)
        })
    }

    pub fn free_memory(&self) -> Result<u64> {
        self.started(|state| self.device.bind().map_err(Error::from).and_then(|_| state.work.free_memory()))
    }

    /// Whether the program got `address` from this device's allocation routine.
    pub fn owns(&self, address: u64) -> bool {
        self.state.lock().allocations.contains_key(&address)
    }

    /// Gives the driver back the memory that is idle in the pools.
    pub fn trim(&self) -> Result<()> {
        self.locked(|mut state| match state.code.generation {
            Some(_) => self.device.bind().map_err(Error::from).and_then(|_| state.work.trim()),
            None => Ok(()),
        })
    }

    /// Finishes all work and gives everything back. The next use starts the device afresh.
    pub fn shut_down(&self) -> Result<()> {
        self.locked(|mut state| {
            if state.code.generation.is_none() {
                return Ok(());
            }
            if state.work.lease_count() > 0 {
                return Err(error!("the device cannot be shut down while another thread is using it"));
            }
            self.device.bind()?;
            state.work.drain_all()?;
            let State { work, code, .. } = std::mem::replace(&mut *state, State::new(self.device, self.setup));
            code.close(self.device)?;
            // SAFETY: the queues are drained, and all that held a block has just been dropped.
            unsafe { work.close() }?;
            Ok(self.device.stop()?)
        })
    }

    /// At exit, lets asynchronous kernels end, so that they print and their faults are seen. Results are not delivered:
    /// the memory that they were meant for may be gone.
    pub fn let_kernels_end(&self) -> Result<()> {
        let Some(state) = self.state.try_lock_for(Duration::from_millis(100)) else { return Ok(()) };
        for (stream, _) in state.work.active_async().into_iter().filter_map(|queue| state.work.pending(queue)) {
            self.device
                .bind()
                .and_then(|_| self.device.synchronize(stream))
                .map_err(|error| self.explain(error.into()))?;
        }
        Ok(())
    }
}
