//! Modules and launches.

use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr;
use std::time::Duration;

use cudarc::driver::sys::CUfunction_attribute::*;
use cudarc::driver::sys::*;
use ferry_device::{Error, Event, Function, Geometry, Kernels, Limit, Module, Result, Stream};
use smallvec::SmallVec;

use crate::device::{Gpu, raw};
use crate::driver::{call, unless_shut_down};

/// A kernel must ask before it is launched with more dynamic shared memory than this.
const DEFAULT_SHARED_BYTES: u32 = 48 * 1024;

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::Failed("a device image holds a zero byte in its PTX".to_owned()))
}

fn raw_limit(limit: Limit) -> CUlimit {
    match limit {
        Limit::Stack => CUlimit::CU_LIMIT_STACK_SIZE,
        Limit::Heap => CUlimit::CU_LIMIT_MALLOC_HEAP_SIZE,
    }
}

impl Kernels for Gpu {
    fn load(&self, ptx: &str) -> Result<Module> {
        let (ptx, mut module, mut log) = (c_string(ptx)?, ptr::null_mut(), vec![0u8; 16 * 1024]);
        let mut options = [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), log.len() as *mut c_void];
        let (count, options, values) = (options.len() as u32, options.as_mut_ptr(), values.as_mut_ptr());
        // SAFETY: the text ends in a zero, each option has its value, and the log is as long as the driver is told.
        match unsafe {
            call!(self.driver, cuModuleLoadDataEx(&mut module, ptx.as_ptr().cast(), count, options, values))
        } {
            Err(Error::Failed(cause)) => {
                let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
                Err(Error::Failed(format!("the driver refuses the device code: {cause}\n{}", log.trim_end())))
            }
            result => result.map(|()| Module(module as usize)),
        }
    }

    fn unload(&self, module: Module) -> Result<()> {
        // SAFETY: a `Module` holds a handle of this driver.
        unless_shut_down(unsafe { call!(self.driver, cuModuleUnload(module.0 as CUmodule)) })
    }

    fn function(&self, module: Module, name: &str) -> Result<Function> {
        let (name, mut handle, mut threads) = (c_string(name)?, ptr::null_mut(), 0);
        // SAFETY: a `Module` holds a handle of this driver, and each call writes one value.
        unsafe {
            call!(self.driver, cuModuleGetFunction(&mut handle, module.0 as CUmodule, name.as_ptr()))?;
            call!(self.driver, cuFuncGetAttribute(&mut threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, handle))?;
        }
        Ok(Function { handle: handle as usize, max_threads: threads as u32 })
    }

    fn variable(&self, module: Module, name: &str) -> Result<u64> {
        let (name, mut address, mut size) = (c_string(name)?, 0, 0);
        // SAFETY: a `Module` holds a handle of this driver, and the call writes the address and the size.
        unsafe {
            call!(self.driver, cuModuleGetGlobal_v2(&mut address, &mut size, module.0 as CUmodule, name.as_ptr()))
        }?;
        Ok(address)
    }

    fn limit(&self, limit: Limit) -> Result<u64> {
        let mut bytes = 0;
        // SAFETY: the call writes one size.
        unsafe { call!(self.driver, cuCtxGetLimit(&mut bytes, raw_limit(limit))) }.map(|()| bytes as u64)
    }

    fn set_limit(&self, limit: Limit, bytes: u64) -> Result<()> {
        // SAFETY: the call takes no pointer.
        unsafe { call!(self.driver, cuCtxSetLimit(raw_limit(limit), bytes as usize)) }
    }

    unsafe fn launch(&self, stream: Stream, function: Function, geometry: Geometry, words: &[u64]) -> Result<()> {
        let (function, Geometry { blocks, x, y, shared_bytes }) = (function.handle as CUfunction, geometry);
        let mut words: SmallVec<[*mut c_void; 32]> = words.iter().map(|word| ptr::from_ref(word) as _).collect();
        let (words, extra) = (words.as_mut_ptr(), ptr::null_mut());
        // SAFETY: the driver reads one word through each pointer, during the call; the caller vouches for the rest.
        unsafe {
            if shared_bytes > DEFAULT_SHARED_BYTES {
                let attribute = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
                call!(self.driver, cuFuncSetAttribute(function, attribute, shared_bytes as c_int))?;
            }
            call!(self.driver, cuLaunchKernel(function, blocks, 1, 1, x, y, 1, shared_bytes, raw(stream), words, extra))
        }
    }

    fn record(&self, stream: Stream) -> Result<Event> {
        self.record_event(stream, CUevent_flags::CU_EVENT_DEFAULT).map(|event| Event(event as usize))
    }

    fn elapsed(&self, start: Event, end: Event) -> Result<Duration> {
        let (start, end, mut milliseconds) = (start.0 as CUevent, end.0 as CUevent, 0.0);
        // SAFETY: an `Event` holds a handle of this driver, which the caller gives up.
        unsafe {
            call!(self.driver, cuEventElapsedTime(&mut milliseconds, start, end))?;
            call!(self.driver, cuEventDestroy_v2(start))?;
            call!(self.driver, cuEventDestroy_v2(end))?;
        }
        Ok(Duration::try_from_secs_f32(milliseconds / 1000.0).unwrap_or_default())
    }
}
