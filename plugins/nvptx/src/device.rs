//! A GPU's context, memory and streams.

use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use cudarc::driver::sys::CUdevice_attribute::*;
use cudarc::driver::sys::CUmemorytype::{CU_MEMORYTYPE_DEVICE as DEVICE, CU_MEMORYTYPE_HOST as HOST};
use cudarc::driver::sys::*;
use ferry_device::{Device, Inspector, Kernels, Pitched, Properties, Result, Space, Stream, Transfer};
use parking_lot::Mutex;

use crate::Unavailable;
use crate::driver::{Driver, Status, call, unless_shut_down};
use crate::simulator::Simulator;

/// One GPU, used through its primary context so that pointers and streams pass to and from CUDA libraries.
pub struct Gpu {
    pub(crate) driver: Arc<Driver>,
    properties: Properties,
    simulator: Option<Simulator>,
    /// 0 while the context is not retained.
    context: AtomicUsize,
    starting: Mutex<()>,
}

pub(crate) fn raw(stream: Stream) -> CUstream {
    stream.0 as CUstream
}

/// One end of a two-dimensional copy: its kind of memory, address and pitch.
type End = (CUmemorytype, u64, usize);

/// The driver reads only the address field that suits each end's kind.
fn rectangle(to: End, from: End, width: usize, height: u64) -> CUDA_MEMCPY2D {
    CUDA_MEMCPY2D {
        srcXInBytes: 0,
        srcY: 0,
        srcMemoryType: from.0,
        srcHost: from.1 as _,
        srcDevice: from.1,
        srcArray: ptr::null_mut(),
        srcPitch: from.2,
        dstXInBytes: 0,
        dstY: 0,
        dstMemoryType: to.0,
        dstHost: to.1 as _,
        dstDevice: to.1,
        dstArray: ptr::null_mut(),
        dstPitch: to.2,
        WidthInBytes: width,
        Height: height as usize,
    }
}

impl Gpu {
    pub(crate) fn new(driver: Arc<Driver>, ordinal: c_int, release: &str) -> std::result::Result<Gpu, Unavailable> {
        let (mut handle, mut name, mut memory) = (0, [0u8; 256], 0);
        // SAFETY: each call writes only to the variable that it is given, within the length that it is told.
        unsafe {
            call!(driver, cuDeviceGet(&mut handle, ordinal))?;
            call!(driver, cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as c_int, handle))?;
            call!(driver, cuDeviceTotalMem_v2(&mut memory, handle))?;
        }
        let attribute = |attribute| {
            let mut value = 0;
            // SAFETY: the call writes one integer.
            unsafe { call!(driver, cuDeviceGetAttribute(&mut value, attribute, handle)) }.map(|()| value as u32)
        };
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_owned();
        let major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        if major < 7 {
            let (name, minor) = (name.to_string_lossy(), attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?);
            let reason = format!("{name} has compute capability {major}.{minor}, and Ferry needs 7.0 or newer");
            return Err(Unavailable::Broken(reason));
        }
        let properties = Properties {
            handle,
            name,
            vendor: c"NVIDIA".to_owned(),
            driver: CString::new(release).unwrap_or_default(),
            memory: memory as u64,
            multiprocessors: attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            threads_per_multiprocessor: attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
            reaches_host_memory: attribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS)? != 0,
        };
        let simulator = Simulator::find(&driver.library);
        Ok(Gpu { driver, properties, simulator, context: AtomicUsize::new(0), starting: Mutex::new(()) })
    }

    #[cold]
    fn start(&self) -> Result<usize> {
        let _alone = self.starting.lock();
        if self.context.load(Ordering::Acquire) == 0 {
            let mut context = ptr::null_mut();
            // SAFETY: the call writes one handle.
            unsafe { call!(self.driver, cuDevicePrimaryCtxRetain(&mut context, self.properties.handle)) }?;
            self.context.store(context as usize, Ordering::Release);
        }
        Ok(self.context.load(Ordering::Acquire))
    }

    pub(crate) fn record_event(&self, stream: Stream, flags: CUevent_flags) -> Result<CUevent> {
        let mut event = ptr::null_mut();
        // SAFETY: the first call writes the handle that the second uses.
        unsafe {
            call!(self.driver, cuEventCreate(&mut event, flags as u32))?;
            call!(self.driver, cuEventRecord(event, raw(stream)))?;
        }
        Ok(event)
    }
}

impl Device for Gpu {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn bind(&self) -> Result<usize> {
        let context = match self.context.load(Ordering::Acquire) {
            0 => self.start()?,
            context => context,
        };
        // SAFETY: the context is retained.
        unless_shut_down(unsafe { call!(self.driver, cuCtxSetCurrent(context as CUcontext)) }).map(|()| context)
    }

    fn stop(&self) -> Result<()> {
        let _alone = self.starting.lock();
        if self.context.swap(0, Ordering::AcqRel) == 0 {
            return Ok(());
        }
        // SAFETY: this undoes the one retain.
        unless_shut_down(unsafe { call!(self.driver, cuDevicePrimaryCtxRelease_v2(self.properties.handle)) })
    }

    fn free_memory(&self) -> Result<u64> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: the call writes the two sizes.
        unsafe { call!(self.driver, cuMemGetInfo_v2(&mut free, &mut total)) }.map(|()| free as u64)
    }

    fn allocate(&self, space: Space, size: u64) -> Result<u64> {
        let (mut device, mut host) = (0, ptr::null_mut());
        let flags = CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP;
        // SAFETY: each call writes one address.
        unsafe {
            match space {
                Space::Device => call!(self.driver, cuMemAlloc_v2(&mut device, size as usize)).map(|()| device),
                // Addressing is unified on 64-bit Linux, so the host's address is the device's too.
                Space::Pinned => {
                    call!(self.driver, cuMemHostAlloc(&mut host, size as usize, flags)).map(|()| host as u64)
                }
            }
        }
    }

    unsafe fn free(&self, space: Space, address: u64) -> Result<()> {
        // SAFETY: the caller got `address` from `allocate`, and is done with it.
        unsafe {
            match space {
                Space::Device => unless_shut_down(call!(self.driver, cuMemFree_v2(address))),
                Space::Pinned => unless_shut_down(call!(self.driver, cuMemFreeHost(address as *mut c_void))),
            }
        }
    }

    fn create_stream(&self) -> Result<Stream> {
        // CUDA libraries work on the default stream unless told otherwise, and programs copy their results back without
        // waiting. Only a blocking stream is ordered with that one.
        let (mut stream, flags) = (ptr::null_mut(), CUstream_flags::CU_STREAM_DEFAULT as u32);
        // SAFETY: the call writes one handle.
        unsafe { call!(self.driver, cuStreamCreate(&mut stream, flags)) }.map(|()| Stream(stream as usize))
    }

    fn destroy_stream(&self, stream: Stream) -> Result<()> {
        // SAFETY: a `Stream` holds a handle of this driver.
        unless_shut_down(unsafe { call!(self.driver, cuStreamDestroy_v2(raw(stream))) })
    }

    fn is_idle(&self, stream: Stream) -> Result<bool> {
        // SAFETY: a `Stream` holds a handle of this driver.
        let status = unsafe { (self.driver.cuStreamQuery)(raw(stream)) };
        if status == CUresult::CUDA_ERROR_NOT_READY as Status {
            return Ok(false);
        }
        unless_shut_down(self.driver.check("cuStreamQuery", status)).map(|()| true)
    }

    fn synchronize(&self, stream: Stream) -> Result<()> {
        // SAFETY: a `Stream` holds a handle of this driver.
        unless_shut_down(unsafe { call!(self.driver, cuStreamSynchronize(raw(stream))) })
    }

    fn follow(&self, stream: Stream, leader: Stream) -> Result<()> {
        let event = self.record_event(leader, CUevent_flags::CU_EVENT_DISABLE_TIMING);
        // SAFETY: an event may be destroyed before it has happened; the driver keeps it for as long as it is needed.
        unless_shut_down(event.and_then(|event| unsafe {
            call!(self.driver, cuStreamWaitEvent(raw(stream), event, 0))?;
            call!(self.driver, cuEventDestroy_v2(event))
        }))
    }

    unsafe fn transfer(&self, stream: Stream, transfer: Transfer, size: u64) -> Result<()> {
        let (driver, stream, size) = (&self.driver, raw(stream), size as usize);
        // SAFETY: the caller vouches for host memory, and the driver checks device addresses.
        let result = unsafe {
            match transfer {
                Transfer::Upload { device, host, rows: Some(Pitched { count, pitch }) } => {
                    let copy = rectangle((DEVICE, device, pitch as usize), (HOST, host, size), size, count);
                    call!(driver, cuMemcpy2DAsync_v2(&copy, stream))
                }
                Transfer::Download { host, device, rows: Some(Pitched { count, pitch }) } => {
                    let copy = rectangle((HOST, host, size), (DEVICE, device, pitch as usize), size, count);
                    call!(driver, cuMemcpy2DAsync_v2(&copy, stream))
                }
                Transfer::Upload { device, host, rows: None } => {
                    call!(driver, cuMemcpyHtoDAsync_v2(device, host as _, size, stream))
                }
                Transfer::Download { host, device, rows: None } => {
                    call!(driver, cuMemcpyDtoHAsync_v2(host as _, device, size, stream))
                }
                Transfer::Copy { to, from } => call!(driver, cuMemcpyDtoDAsync_v2(to, from, size, stream)),
                Transfer::Fill { device, byte } => call!(driver, cuMemsetD8Async(device, byte, size, stream)),
            }
        };
        if matches!(transfer, Transfer::Download { .. }) { result } else { unless_shut_down(result) }
    }

    fn kernels(&self) -> Option<&dyn Kernels> {
        Some(self)
    }

    fn inspector(&self) -> Option<&dyn Inspector> {
        self.simulator.as_ref().map(|simulator| simulator as _)
    }
}
