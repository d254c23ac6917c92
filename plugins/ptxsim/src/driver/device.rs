//! Start-up, and what devices say about themselves.

use super::{DRIVER, Device, INVALID_VALUE, Result, driver, initialise, put, require};
use crate::config::*;
use cudarc::driver::sys::{CUDA_VERSION, CUdevice, CUdevice_attribute, CUresult};
use std::ffi::{c_char, c_int, c_uint};

entry_points! {
    fn cuInit(flags: c_uint) {
        require(flags == 0)?;
        DRIVER.get_or_init(initialise).as_ref().map(drop).map_err(|&code| code)
    }

    fn cuDriverGetVersion(version: *mut c_int) {
        put(version, CUDA_VERSION as c_int)
    }

    fn cuDeviceGetCount(count: *mut c_int) {
        put(count, driver()?.devices.len() as c_int)
    }

    fn cuDeviceGet(handle: *mut CUdevice, ordinal: c_int) {
        put(handle, device(ordinal)?.index as CUdevice)
    }

    fn cuDeviceGetName(name: *mut c_char, length: c_int, ordinal: CUdevice) {
        device(ordinal)?;
        require(length > 0)?;
        put_string(name, length as usize, "Ferry PTX simulator").map(drop)
    }

    fn cuDeviceTotalMem_v2(bytes: *mut usize, ordinal: CUdevice) {
        put(bytes, device(ordinal)?.arena.capacity)
    }

    fn cuDeviceGetAttribute(value: *mut c_int, which: CUdevice_attribute, ordinal: CUdevice) {
        put(value, attribute(device(ordinal)?, which).ok_or(INVALID_VALUE)? as c_int)
    }

    /// Copies between devices work, but a kernel reaches only its own device's memory.
    fn cuDeviceCanAccessPeer(can: *mut c_int, ordinal: CUdevice, peer: CUdevice) {
        device(ordinal).and(device(peer)).and_then(|_| put(can, 0))
    }
}

pub(super) fn device(ordinal: CUdevice) -> Result<&'static Device> {
    driver()?.devices.get(ordinal as usize).ok_or(CUresult::CUDA_ERROR_INVALID_DEVICE)
}

/// Stores as much of `text` as fits with its NUL in a buffer that is not empty, and returns how much that is.
pub(super) fn put_string(buffer: *mut c_char, capacity: usize, text: &str) -> Result<usize> {
    let length = text.len().min(capacity - 1);
    for (index, byte) in text.bytes().take(length).chain([0]).enumerate() {
        put(buffer.wrapping_add(index), byte as c_char)?;
    }
    Ok(length)
}

/// Whatever is not listed is a feature that the simulator lacks.
fn attribute(device: &Device, which: CUdevice_attribute) -> Option<usize> {
    use CUdevice_attribute::*;
    Some(match which {
        CU_DEVICE_ATTRIBUTE_MAX => return None,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR => 8,
        CU_DEVICE_ATTRIBUTE_WARP_SIZE => 32,
        CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT => MULTIPROCESSORS,
        CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK => MAX_BLOCK_THREADS as usize,
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X => MAX_BLOCK[0] as usize,
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y => MAX_BLOCK[1] as usize,
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z => MAX_BLOCK[2] as usize,
        CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X => MAX_GRID[0] as usize,
        CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y => MAX_GRID[1] as usize,
        CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z => MAX_GRID[2] as usize,
        CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR => MULTIPROCESSOR_THREADS,
        CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR => MULTIPROCESSOR_BLOCKS,
        CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK => BLOCK_SHARED_BYTES,
        CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
        | CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR => MULTIPROCESSOR_SHARED_BYTES,
        CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY
        | CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK
        | CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR => 64 << 10,
        CU_DEVICE_ATTRIBUTE_CLOCK_RATE => 1_000_000,
        CU_DEVICE_ATTRIBUTE_PCI_BUS_ID => device.index,
        CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING
        | CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY
        | CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED
        | CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM
        | CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS
        | CU_DEVICE_ATTRIBUTE_GPU_OVERLAP
        | CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT => 1,
        _ => 0,
    })
}
