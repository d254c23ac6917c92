//! Primary contexts, each thread's current one, and their limits.

use super::device::device;
use super::queue::Patience;
use super::{Device, Result, driver, put, require};
use crate::config::MAX_STACK_BYTES;
use cudarc::driver::sys::{CUcontext, CUdevice, CUlimit, CUresult};
use std::cell::{Cell, RefCell};
use std::ffi::{c_int, c_uint};
use std::sync::atomic::Ordering::Relaxed;

const INVALID_CONTEXT: CUresult = CUresult::CUDA_ERROR_INVALID_CONTEXT;
/// The handle of device 0's context. The others follow.
const FIRST_CONTEXT: usize = 0x100;

thread_local! {
    static CURRENT: Cell<Option<&'static Device>> = const { Cell::new(None) };
    static PUSHED: RefCell<Vec<Option<&'static Device>>> = const { RefCell::new(Vec::new()) };
}

#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub stack: usize,
    pub heap: usize,
    printf: usize,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits { stack: 1 << 10, heap: 8 << 20, printf: 1 << 20 }
    }
}

impl Limits {
    fn field(&mut self, limit: CUlimit) -> Result<&mut usize> {
        match limit {
            CUlimit::CU_LIMIT_STACK_SIZE => Ok(&mut self.stack),
            CUlimit::CU_LIMIT_MALLOC_HEAP_SIZE => Ok(&mut self.heap),
            CUlimit::CU_LIMIT_PRINTF_FIFO_SIZE => Ok(&mut self.printf),
            _ => Err(CUresult::CUDA_ERROR_UNSUPPORTED_LIMIT),
        }
    }
}

entry_points! {
    fn cuDevicePrimaryCtxRetain(context: *mut CUcontext, ordinal: CUdevice) {
        let device = device(ordinal)?;
        put(context, handle(Some(device)))?;
        device.retained.fetch_add(1, Relaxed);
        Ok(())
    }

    fn cuDevicePrimaryCtxRelease_v2(ordinal: CUdevice) {
        let device = device(ordinal)?;
        match device.retained.fetch_update(Relaxed, Relaxed, |count| count.checked_sub(1)) {
            Ok(1) => reset(device),
            Ok(_) => Ok(()),
            Err(_) => Err(INVALID_CONTEXT),
        }
    }

    fn cuDevicePrimaryCtxReset_v2(ordinal: CUdevice) {
        reset(device(ordinal)?)
    }

    fn cuDevicePrimaryCtxGetState(ordinal: CUdevice, flags: *mut c_uint, active: *mut c_int) {
        put(active, device(ordinal)?.is_active().into()).and(put(flags, 0))
    }

    /// The flags choose how the host waits, which makes no difference here.
    fn cuDevicePrimaryCtxSetFlags_v2(ordinal: CUdevice, _flags: c_uint) {
        device(ordinal).map(drop)
    }

    fn cuCtxSetCurrent(context: CUcontext) {
        driver()?;
        CURRENT.set(if context.is_null() { None } else { Some(context_device(context)?) });
        Ok(())
    }

    fn cuCtxGetCurrent(context: *mut CUcontext) {
        driver().and_then(|_| put(context, handle(CURRENT.get())))
    }

    fn cuCtxPushCurrent_v2(context: CUcontext) {
        let outer = CURRENT.replace(Some(context_device(context)?));
        PUSHED.with_borrow_mut(|stack| stack.push(outer));
        Ok(())
    }

    fn cuCtxPopCurrent_v2(context: *mut CUcontext) {
        let popped = CURRENT.replace(PUSHED.with_borrow_mut(Vec::pop).flatten()).ok_or(INVALID_CONTEXT)?;
        if context.is_null() { Ok(()) } else { put(context, handle(Some(popped))) }
    }

    fn cuCtxGetDevice(ordinal: *mut CUdevice) {
        put(ordinal, current()?.index as CUdevice)
    }

    fn cuCtxSynchronize() {
        driver()?.queues.finish_device(current()?, Patience::Endless)
    }

    fn cuCtxGetLimit(value: *mut usize, limit: CUlimit) {
        put(value, *current()?.limits.lock().field(limit)?)
    }

    fn cuCtxSetLimit(limit: CUlimit, value: usize) {
        let device = current()?;
        require(limit != CUlimit::CU_LIMIT_STACK_SIZE || value <= MAX_STACK_BYTES)?;
        device.outwait_kernels("cuCtxSetLimit")?;
        *device.limits.lock().field(limit)? = value;
        Ok(())
    }
}

/// The device whose context is current on this thread and has had no fault.
#[inline]
pub(super) fn current() -> Result<&'static Device> {
    let Some(device) = CURRENT.get() else { return driver().and(Err(INVALID_CONTEXT)) };
    if !device.is_active() {
        return Err(CUresult::CUDA_ERROR_CONTEXT_IS_DESTROYED);
    }
    device.check().map(|()| device)
}

pub(super) fn context_device(context: CUcontext) -> Result<&'static Device> {
    driver()?.devices.get(context.addr().wrapping_sub(FIRST_CONTEXT)).ok_or(INVALID_CONTEXT)
}

fn handle(device: Option<&Device>) -> CUcontext {
    device.map_or(0, |device| FIRST_CONTEXT + device.index) as CUcontext
}

fn reset(device: &'static Device) -> Result {
    let queues = &driver()?.queues;
    // A fault in the remaining work is sticky, and does not keep the context alive.
    let _ = queues.finish_device(device, Patience::Endless);
    queues.forget_device(device);
    *device.modules.lock() = Default::default();
    *device.limits.lock() = Limits::default();
    device.arena.clear();
    Ok(())
}
