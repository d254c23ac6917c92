//! NVIDIA GPUs through the CUDA driver API.
//!
//! The driver is opened at run time, so a machine without one needs nothing installed. The simulator exports the same
//! API and is driven by the same code.

mod device;
mod driver;
mod kernels;
mod simulator;

use std::ffi::OsStr;
use std::fmt;
use std::sync::Arc;

use cudarc::driver::sys::CUresult;
pub use device::Gpu;
use driver::Driver;

pub const DRIVER_LIBRARY: &str = "libcuda.so.1";
/// It is installed beside `libferry.so`.
pub const SIMULATOR_LIBRARY: &str = "libferry_ptxsim.so";

/// CUDA 11.3 is the first to take PTX 7.3, which Ferry writes.
const OLDEST_DRIVER: i32 = 11030;

/// Why there is no GPU to use.
#[derive(Clone, Debug)]
pub enum Unavailable {
    /// The machine has no GPU, or no driver.
    Absent(String),
    /// It has one that does not work.
    Broken(String),
}

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (Unavailable::Absent(reason) | Unavailable::Broken(reason)) = self;
        f.write_str(reason)
    }
}

impl From<ferry_device::Error> for Unavailable {
    fn from(error: ferry_device::Error) -> Unavailable {
        Unavailable::Broken(error.to_string())
    }
}

/// Opens a driver library and lists its GPUs, without starting them. The list is not empty.
pub fn discover(library: &OsStr) -> Result<Vec<Gpu>, Unavailable> {
    let driver = Arc::new(Driver::open(library)?);
    // SAFETY: `cuInit` may be called at any time, and its flags must be 0.
    let status = unsafe { (driver.cuInit)(0) };
    let none = || Unavailable::Absent("the NVIDIA driver finds no GPU".to_owned());
    if status == CUresult::CUDA_ERROR_NO_DEVICE as u32 || status == CUresult::CUDA_ERROR_STUB_LIBRARY as u32 {
        return Err(none());
    }
    driver.check("cuInit", status)?;

    let (mut version, mut count) = (0, 0);
    // SAFETY: both calls write one integer.
    unsafe {
        driver::call!(driver, cuDriverGetVersion(&mut version))?;
        driver::call!(driver, cuDeviceGetCount(&mut count))?;
    }
    let release = format!("CUDA {}.{}", version / 1000, version % 1000 / 10);
    if version < OLDEST_DRIVER {
        return Err(Unavailable::Broken(format!("the NVIDIA driver is for {release}, and Ferry needs 11.3 or newer")));
    }
    let found: Vec<_> = (0..count).map(|ordinal| Gpu::new(driver.clone(), ordinal, &release)).collect();
    let fault = found.iter().find_map(|gpu| gpu.as_ref().err().cloned());
    let usable: Vec<Gpu> = found.into_iter().flatten().collect();
    if usable.is_empty() { Err(fault.unwrap_or_else(none)) } else { Ok(usable) }
}
