//! The driver's entry points, under their versioned names.

use std::ffi::{CStr, OsStr, c_char, c_int, c_uchar, c_uint, c_void};

use cudarc::driver::sys::{self, *};
use ferry_device::Error;
use libloading::Library;

use crate::Unavailable;

/// A `CUresult`. A newer driver may return values that the bindings' enum lacks.
pub type Status = u32;

macro_rules! entry_points {
    ($($name:ident($($type:ty),*);)*) => {
        #[allow(non_snake_case)]
        pub struct Driver {
            $(pub $name: unsafe extern "C" fn($($type),*) -> Status,)*
            pub library: Library,
        }

        impl Driver {
            fn bind(library: Library) -> Result<Driver, libloading::Error> {
                // SAFETY: the signatures are held against the generated bindings just below.
                unsafe { Ok(Driver { $($name: *library.get(stringify!($name))?,)* library }) }
            }
        }

        $(const _: unsafe fn($($type),*) -> CUresult = sys::$name;)*
    };
}

entry_points! {
    cuInit(c_uint);
    cuDriverGetVersion(*mut c_int);
    cuDeviceGetCount(*mut c_int);
    cuDeviceGet(*mut CUdevice, c_int);
    cuDeviceGetName(*mut c_char, c_int, CUdevice);
    cuDeviceGetAttribute(*mut c_int, CUdevice_attribute, CUdevice);
    cuDeviceTotalMem_v2(*mut usize, CUdevice);
    cuDevicePrimaryCtxRetain(*mut CUcontext, CUdevice);
    cuDevicePrimaryCtxRelease_v2(CUdevice);
    cuCtxSetCurrent(CUcontext);
    cuCtxGetLimit(*mut usize, CUlimit);
    cuCtxSetLimit(CUlimit, usize);
    cuMemGetInfo_v2(*mut usize, *mut usize);
    cuMemAlloc_v2(*mut CUdeviceptr, usize);
    cuMemFree_v2(CUdeviceptr);
    cuMemHostAlloc(*mut *mut c_void, usize, c_uint);
    cuMemFreeHost(*mut c_void);
    cuMemcpyHtoDAsync_v2(CUdeviceptr, *const c_void, usize, CUstream);
    cuMemcpyDtoHAsync_v2(*mut c_void, CUdeviceptr, usize, CUstream);
    cuMemcpyDtoDAsync_v2(CUdeviceptr, CUdeviceptr, usize, CUstream);
    cuMemcpy2DAsync_v2(*const CUDA_MEMCPY2D, CUstream);
    cuMemsetD8Async(CUdeviceptr, c_uchar, usize, CUstream);
    cuStreamCreate(*mut CUstream, c_uint);
    cuStreamDestroy_v2(CUstream);
    cuStreamQuery(CUstream);
    cuStreamSynchronize(CUstream);
    cuStreamWaitEvent(CUstream, CUevent, c_uint);
    cuEventCreate(*mut CUevent, c_uint);
    cuEventRecord(CUevent, CUstream);
    cuEventElapsedTime(*mut f32, CUevent, CUevent);
    cuEventDestroy_v2(CUevent);
    cuModuleLoadDataEx(*mut CUmodule, *const c_void, c_uint, *mut CUjit_option, *mut *mut c_void);
    cuModuleUnload(CUmodule);
    cuModuleGetFunction(*mut CUfunction, CUmodule, *const c_char);
    cuModuleGetGlobal_v2(*mut CUdeviceptr, *mut usize, CUmodule, *const c_char);
    cuFuncGetAttribute(*mut c_int, CUfunction_attribute, CUfunction);
    cuFuncSetAttribute(CUfunction, CUfunction_attribute, c_int);
    cuLaunchKernel(
        CUfunction, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, CUstream, *mut *mut c_void, *mut *mut c_void
    );
}

/// Calls an entry point, and turns its status into a result that names it.
macro_rules! call {
    ($driver:expr, $name:ident($($argument:expr),* $(,)?)) => {
        $driver.check(stringify!($name), ($driver.$name)($($argument),*))
    };
}
pub(crate) use call;

/// For a call whose effect nobody can miss once the driver has shut down.
pub fn unless_shut_down(result: Result<(), Error>) -> Result<(), Error> {
    result.or_else(|error| if error == Error::ShutDown { Ok(()) } else { Err(error) })
}

impl Driver {
    pub fn open(path: &OsStr) -> Result<Driver, Unavailable> {
        let cause = |error: libloading::Error| std::error::Error::source(&error).unwrap_or(&error).to_string();
        // SAFETY: the library is the CUDA driver or the simulator, whose initialisers ask nothing of the caller.
        let library = unsafe { Library::new(path) };
        let library = library.map_err(|error| Unavailable::Absent(format!("no driver: {}", cause(error))))?;
        Driver::bind(library).map_err(|error| Unavailable::Broken(format!("the driver is unusable: {}", cause(error))))
    }

    #[inline]
    pub fn check(&self, call: &str, status: Status) -> Result<(), Error> {
        if status == CUresult::CUDA_SUCCESS as Status { Ok(()) } else { Err(self.error(call, status)) }
    }

    #[cold]
    fn error(&self, call: &str, status: Status) -> Error {
        if status == CUresult::CUDA_ERROR_OUT_OF_MEMORY as Status {
            return Error::OutOfMemory;
        }
        if status == CUresult::CUDA_ERROR_DEINITIALIZED as Status {
            return Error::ShutDown;
        }
        let mut text = std::ptr::null();
        // SAFETY: this is the call's signature, with a `Status` for the enum. It gives a static string, or null.
        let text = unsafe {
            type Describe = unsafe extern "C" fn(Status, *mut *const c_char) -> Status;
            if let Ok(describe) = self.library.get::<Describe>("cuGetErrorString") {
                describe(status, &mut text);
            }
            if text.is_null() { c"unknown error" } else { CStr::from_ptr(text) }
        };
        Error::Failed(format!("{} (CUDA error {status} in {call})", text.to_string_lossy()))
    }
}
