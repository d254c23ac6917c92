//! The names and descriptions of the errors that the simulator returns.

use super::{INVALID_VALUE, Result, put};
use cudarc::driver::sys::CUresult;
use std::ffi::c_char;

macro_rules! errors {
    ($($name:ident: $description:literal,)*) => {
        /// Both end in NUL.
        fn texts(error: CUresult) -> Option<[&'static str; 2]> {
            match error {
                $(CUresult::$name => Some([concat!(stringify!($name), "\0"), concat!($description, "\0")]),)*
                _ => None,
            }
        }
    };
}

errors! {
    CUDA_SUCCESS: "no error",
    CUDA_ERROR_INVALID_VALUE: "an argument is invalid",
    CUDA_ERROR_OUT_OF_MEMORY: "out of memory",
    CUDA_ERROR_NOT_INITIALIZED: "the driver is not initialised",
    CUDA_ERROR_NO_DEVICE: "there is no device",
    CUDA_ERROR_INVALID_DEVICE: "there is no such device",
    CUDA_ERROR_INVALID_CONTEXT: "no valid context is current",
    CUDA_ERROR_UNSUPPORTED_LIMIT: "the device has no such limit",
    CUDA_ERROR_INVALID_PTX: "the PTX is invalid",
    CUDA_ERROR_INVALID_HANDLE: "a handle is invalid",
    CUDA_ERROR_NOT_FOUND: "there is no such symbol",
    CUDA_ERROR_NOT_READY: "the work has not finished",
    CUDA_ERROR_ILLEGAL_ADDRESS: "a kernel used an illegal address",
    CUDA_ERROR_LAUNCH_TIMEOUT: "the call would wait for ever",
    CUDA_ERROR_CONTEXT_IS_DESTROYED: "the context is destroyed",
    CUDA_ERROR_ASSERT: "an assertion failed in a kernel",
    CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED: "the host memory is already pinned",
    CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED: "the host memory is not pinned",
    CUDA_ERROR_ILLEGAL_INSTRUCTION: "a kernel used an instruction illegally",
    CUDA_ERROR_MISALIGNED_ADDRESS: "a kernel used a misaligned address",
    CUDA_ERROR_INVALID_PC: "a kernel called an invalid address",
    CUDA_ERROR_LAUNCH_FAILED: "a kernel failed",
    CUDA_ERROR_NOT_PERMITTED: "the call is not permitted here",
    CUDA_ERROR_UNKNOWN: "unknown error",
}

entry_points! {
    fn cuGetErrorName(error: CUresult, name: *mut *const c_char) {
        put_text(name, texts(error).map(|[name, _]| name))
    }

    fn cuGetErrorString(error: CUresult, description: *mut *const c_char) {
        put_text(description, texts(error).map(|[_, description]| description))
    }
}

fn put_text(destination: *mut *const c_char, text: Option<&'static str>) -> Result {
    put(destination, text.map_or(std::ptr::null(), |text| text.as_ptr().cast()))?;
    text.map(drop).ok_or(INVALID_VALUE)
}
