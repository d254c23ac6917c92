//! Allocation, copies and fills.

use super::context::{context_device, current};
use super::queue::{Mark, Patience, Work};
use super::stream::submit;
use super::{INVALID_VALUE, Result, arena_of, driver, put, refuse, require};
use crate::memory::pinned::{self, Owner};
use crate::memory::{Origin, POISON, describe, device_of};
use cudarc::driver::sys::{CUDA_MEMCPY2D, CUcontext, CUdeviceptr, CUmemorytype, CUresult, CUstream};
use std::ffi::{c_uchar, c_uint, c_void};

const OUT_OF_MEMORY: CUresult = CUresult::CUDA_ERROR_OUT_OF_MEMORY;
const DEFAULT_STREAM: CUstream = std::ptr::null_mut();
/// A larger upload from pageable memory to an idle stream happens at once, which saves copying it twice.
const STAGED_BYTES: usize = 64 << 10;

entry_points! {
    fn cuMemGetInfo_v2(free: *mut usize, total: *mut usize) {
        let arena = &current()?.arena;
        put(free, arena.available()).and(put(total, arena.capacity))
    }

    fn cuMemAlloc_v2(address: *mut CUdeviceptr, bytes: usize) {
        let device = current()?;
        require(bytes > 0 && !address.is_null())?;
        device.outwait_kernels("cuMemAlloc")?;
        put(address, device.arena.allocate(bytes, 1, Origin::Driver).ok_or(OUT_OF_MEMORY)?)
    }

    fn cuMemFree_v2(address: CUdeviceptr) {
        let device = current()?;
        driver()?.queues.finish_device(device, Patience::Limited("cuMemFree"))?;
        let arena = arena_of(address).unwrap_or(&device.arena);
        if address == 0 || arena.free(address, Origin::Driver) {
            return Ok(());
        }
        Err(refuse(INVALID_VALUE, format!("cuMemFree of {address:#x}, where no live allocation starts")))
    }

    fn cuMemGetAddressRange_v2(base: *mut CUdeviceptr, size: *mut usize, address: CUdeviceptr) {
        current()?;
        let found = arena_of(address).and_then(|arena| arena.allocation(address));
        let (start, bytes) = found.ok_or(CUresult::CUDA_ERROR_NOT_FOUND)?;
        // Either result may be unwanted.
        let _ = (put(base, start), put(size, bytes));
        Ok(())
    }

    fn cuMemHostAlloc(pointer: *mut *mut c_void, bytes: usize, _flags: c_uint) {
        allocate_pinned(pointer, bytes)
    }

    fn cuMemAllocHost_v2(pointer: *mut *mut c_void, bytes: usize) {
        allocate_pinned(pointer, bytes)
    }

    fn cuMemFreeHost(pointer: *mut c_void) {
        driver()?.queues.finish_device(current()?, Patience::Limited("cuMemFreeHost"))?;
        require(pointer.is_null() || pinned::remove(pointer as u64, Owner::Driver))?;
        // SAFETY: it is null, or came from `allocate_pinned` and has not been freed.
        unsafe { libc::free(pointer) };
        Ok(())
    }

    fn cuMemHostRegister_v2(pointer: *mut c_void, bytes: usize, _flags: c_uint) {
        current()?.outwait_kernels("cuMemHostRegister")?;
        require(bytes > 0)?;
        let start = host(pointer)? as u64;
        let is_new = pinned::insert(start..start.saturating_add(bytes as u64), Owner::Program);
        is_new.then_some(()).ok_or(CUresult::CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED)
    }

    fn cuMemHostUnregister(pointer: *mut c_void) {
        driver()?.queues.finish_device(current()?, Patience::Limited("cuMemHostUnregister"))?;
        let was_pinned = pinned::remove(pointer as u64, Owner::Program);
        was_pinned.then_some(()).ok_or(CUresult::CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED)
    }

    fn cuMemHostGetDevicePointer_v2(address: *mut CUdeviceptr, pointer: *mut c_void, flags: c_uint) {
        current()?;
        require(flags == 0 && pinned::find(pointer as u64).is_some())?;
        put(address, pointer as CUdeviceptr)
    }

    fn cuMemcpyHtoD_v2(to: CUdeviceptr, from: *const c_void, bytes: usize) {
        wait(upload(to, from, bytes, DEFAULT_STREAM)?, "cuMemcpyHtoD")
    }

    fn cuMemcpyHtoDAsync_v2(to: CUdeviceptr, from: *const c_void, bytes: usize, stream: CUstream) {
        upload(to, from, bytes, stream).map(drop)
    }

    fn cuMemcpyDtoH_v2(to: *mut c_void, from: CUdeviceptr, bytes: usize) {
        wait(download(to, from, bytes, DEFAULT_STREAM)?, "cuMemcpyDtoH")
    }

    fn cuMemcpyDtoHAsync_v2(to: *mut c_void, from: CUdeviceptr, bytes: usize, stream: CUstream) {
        download(to, from, bytes, stream).map(drop)
    }

    /// Like a fill, a copy within devices does not make the host wait.
    fn cuMemcpyDtoD_v2(to: CUdeviceptr, from: CUdeviceptr, bytes: usize) {
        copy(to, from, bytes, DEFAULT_STREAM)
    }

    fn cuMemcpyDtoDAsync_v2(to: CUdeviceptr, from: CUdeviceptr, bytes: usize, stream: CUstream) {
        copy(to, from, bytes, stream)
    }

    fn cuMemcpyPeer(to: CUdeviceptr, receiver: CUcontext, from: CUdeviceptr, sender: CUcontext, bytes: usize) {
        for context in [receiver, sender] {
            driver()?.queues.finish_device(context_device(context)?, Patience::Limited("cuMemcpyPeer"))?;
        }
        copy(to, from, bytes, DEFAULT_STREAM)?;
        wait(submit(DEFAULT_STREAM, None)?, "cuMemcpyPeer")
    }

    fn cuMemcpyPeerAsync(
        to: CUdeviceptr,
        receiver: CUcontext,
        from: CUdeviceptr,
        sender: CUcontext,
        bytes: usize,
        stream: CUstream,
    ) {
        context_device(receiver).and(context_device(sender))?;
        copy(to, from, bytes, stream)
    }

    fn cuMemcpy2DAsync_v2(shape: *const CUDA_MEMCPY2D, stream: CUstream) {
        // SAFETY: the caller's promise.
        copy_rows(unsafe { shape.as_ref() }.ok_or(INVALID_VALUE)?, stream)
    }

    fn cuMemsetD8_v2(to: CUdeviceptr, value: c_uchar, count: usize) {
        fill(to, [value; 4], 1, count, DEFAULT_STREAM)
    }

    fn cuMemsetD8Async(to: CUdeviceptr, value: c_uchar, count: usize, stream: CUstream) {
        fill(to, [value; 4], 1, count, stream)
    }

    fn cuMemsetD32_v2(to: CUdeviceptr, value: c_uint, count: usize) {
        fill(to, value.to_le_bytes(), 4, count, DEFAULT_STREAM)
    }

    fn cuMemsetD32Async(to: CUdeviceptr, value: c_uint, count: usize, stream: CUstream) {
        fill(to, value.to_le_bytes(), 4, count, stream)
    }
}

fn allocate_pinned(pointer: *mut *mut c_void, bytes: usize) -> Result {
    current()?.outwait_kernels("cuMemHostAlloc")?;
    require(bytes > 0 && !pointer.is_null())?;
    let mut memory = std::ptr::null_mut();
    // SAFETY: the memory is filled only if it was allocated.
    unsafe {
        if libc::posix_memalign(&mut memory, 4096, bytes) != 0 {
            return Err(OUT_OF_MEMORY);
        }
        memory.cast::<u8>().write_bytes(POISON, bytes);
    }
    pinned::insert(memory as u64..memory as u64 + bytes as u64, Owner::Driver);
    put(pointer, memory)
}

fn upload(to: CUdeviceptr, from: *const c_void, bytes: usize, stream: CUstream) -> Result<Mark> {
    if bytes == 0 {
        return submit(stream, None);
    }
    let (to, from) = (storage(to, bytes)?, host(from)?);
    let is_pinned = pinned::find(from as u64).is_some();
    driver()?.queues.submit(current()?, stream.addr(), |idle| match (Work::Copy { to, from, bytes }) {
        copy if is_pinned => Some(copy),
        copy if idle && (bytes > STAGED_BYTES || stream == DEFAULT_STREAM) => copy.perform().err().map(|_| copy),
        // SAFETY: the caller's promise.
        _ => Some(Work::Upload { to, data: unsafe { std::slice::from_raw_parts(from as *const u8, bytes) }.into() }),
    })
}

fn download(to: *mut c_void, from: CUdeviceptr, bytes: usize, stream: CUstream) -> Result<Mark> {
    submit(
        stream,
        if bytes == 0 { None } else { Some(Work::Copy { to: host(to)?, from: storage(from, bytes)?, bytes }) },
    )
}

fn copy(to: CUdeviceptr, from: CUdeviceptr, bytes: usize, stream: CUstream) -> Result {
    let work = if bytes == 0 {
        None
    } else {
        Some(Work::Copy { to: storage(to, bytes)?, from: storage(from, bytes)?, bytes })
    };
    submit(stream, work).map(drop)
}

fn copy_rows(shape: &CUDA_MEMCPY2D, stream: CUstream) -> Result {
    use CUmemorytype::{CU_MEMORYTYPE_DEVICE as DEVICE, CU_MEMORYTYPE_HOST as HOST};
    let bytes = shape.WidthInBytes;
    require(shape.srcPitch >= shape.srcXInBytes + bytes && shape.dstPitch >= shape.dstXInBytes + bytes)?;
    (0..shape.Height).try_for_each(|row| {
        let from = (shape.srcY + row) * shape.srcPitch + shape.srcXInBytes;
        let to = (shape.dstY + row) * shape.dstPitch + shape.dstXInBytes;
        let (to_device, from_device) =
            (shape.dstDevice.wrapping_add(to as u64), shape.srcDevice.wrapping_add(from as u64));
        match (shape.dstMemoryType, shape.srcMemoryType) {
            (DEVICE, HOST) => upload(to_device, shape.srcHost.wrapping_byte_add(from), bytes, stream).map(drop),
            (HOST, DEVICE) => download(shape.dstHost.wrapping_byte_add(to), from_device, bytes, stream).map(drop),
            (DEVICE, DEVICE) => copy(to_device, from_device, bytes, stream),
            _ => Err(INVALID_VALUE),
        }
    })
}

fn fill(to: CUdeviceptr, pattern: [u8; 4], size: usize, count: usize, stream: CUstream) -> Result {
    require(to.is_multiple_of(size as u64))?;
    let bytes = count.saturating_mul(size);
    submit(stream, if bytes == 0 { None } else { Some(Work::Fill { to: storage(to, bytes)?, pattern, bytes }) })
        .map(drop)
}

fn wait(mark: Mark, call: &'static str) -> Result {
    driver()?.queues.finish(mark, Patience::Limited(call))
}

/// Where the host keeps a range that a device can address.
fn storage(address: CUdeviceptr, bytes: usize) -> Result<usize> {
    let arena = arena_of(address);
    let found = match arena {
        Some(arena) => arena.storage(address, bytes).map(|pointer| pointer as usize),
        None => pinned::find(address).filter(|range| bytes as u64 <= range.end - address).map(|_| address as usize),
    };
    if let Some(storage) = found {
        return Ok(storage);
    }
    let arena = arena.unwrap_or(&current()?.arena);
    let problem = match arena.allocation(address) {
        Some((start, size)) => format!("only {} are allocated there", start + size as u64 - address),
        None => format!("the address is {}", describe(arena, address, 1)),
    };
    Err(refuse(INVALID_VALUE, format!("cannot transfer {bytes} bytes at the device address {address:#x}: {problem}")))
}

fn host(pointer: *const c_void) -> Result<usize> {
    if pointer.is_null() || device_of(pointer as u64).is_some() {
        return Err(refuse(INVALID_VALUE, format!("{pointer:p} is not a host address")));
    }
    Ok(pointer as usize)
}
