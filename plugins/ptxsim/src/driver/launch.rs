//! Kernel launches.

use super::context::current;
use super::module::{Function, function};
use super::queue::Work;
use super::stream::submit;
use super::{INVALID_VALUE, Result, driver, refuse, require};
use crate::config::{MAX_BLOCK, MAX_GRID, MAX_STACK_BYTES};
use crate::exec::{Launch, Progress};
use crate::program::Kernel;
use cudarc::driver::sys::{
    CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT, CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT, CU_LAUNCH_PARAM_END_AS_INT, CUfunction,
    CUresult, CUstream,
};
use std::ffi::{c_uint, c_void};
use std::sync::Arc;

entry_points! {
    fn cuLaunchKernel(
        handle: CUfunction,
        grid_x: c_uint,
        grid_y: c_uint,
        grid_z: c_uint,
        block_x: c_uint,
        block_y: c_uint,
        block_z: c_uint,
        shared_bytes: c_uint,
        stream: CUstream,
        arguments: *mut *mut c_void,
        extra: *mut *mut c_void,
    ) {
        let (config, device, function) = (&driver()?.config, current()?, function(handle)?);
        let (grid, block) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
        if let Some(problem) = objection(&function, grid, block, shared_bytes as usize) {
            let name = &function.program.functions[function.kernel().function].name;
            return Err(refuse(INVALID_VALUE, format!("cannot launch `{name}`: {problem}")));
        }
        let limits = *device.limits.lock();
        let launch = Launch {
            // SAFETY: the caller's promise.
            parameters: unsafe { parameters(function.kernel(), arguments, extra) }?,
            stack_bytes: function.kernel().stack_bytes.max(limits.stack),
            heap_bytes: limits.heap,
            program: function.program,
            kernel: function.index, modules: device.modules.lock().programs.clone(),
            grid,
            block,
            dynamic_shared_bytes: shared_bytes as usize,
            arena: &device.arena,
            host_wait: &device.host_wait,
            max_workers: config.threads,
            count: config.stats,
            seed: config.seed,
            progress: Progress::default(),
            ledger: Default::default(),
        };
        submit(stream, Some(Work::Kernel(Arc::new(launch)))).map(drop)
    }
}

fn objection(function: &Function, grid: [u32; 3], block: [u32; 3], shared_bytes: usize) -> Option<String> {
    let kernel = function.kernel();
    let fits = |extents: [u32; 3], limits: [u32; 3]| (0..3).all(|axis| (1..=limits[axis]).contains(&extents[axis]));
    let block_fits = fits(block, MAX_BLOCK) && block.iter().product::<u32>() <= kernel.max_threads;
    if !fits(grid, MAX_GRID) {
        Some(format!("the grid {grid:?} is empty or too large"))
    } else if !block_fits || kernel.required_threads.is_some_and(|required| required != block) {
        Some(format!("it cannot have blocks of {block:?} threads"))
    } else if shared_bytes > function.max_dynamic_shared {
        Some(format!("it may have {} bytes of dynamic shared memory, not {shared_bytes}", function.max_dynamic_shared))
    } else if kernel.stack_bytes > MAX_STACK_BYTES {
        Some(format!("each thread needs {} bytes of stack, and can have {MAX_STACK_BYTES}", kernel.stack_bytes))
    } else {
        None
    }
}

/// Copies the arguments into one block.
///
/// # Safety
/// `arguments` and `extra` must be as `cuLaunchKernel` requires.
unsafe fn parameters(kernel: &Kernel, arguments: *mut *mut c_void, mut extra: *mut *mut c_void) -> Result<Vec<u128>> {
    let bytes = kernel.parameter_bytes();
    let mut block = vec![0_u128; bytes.div_ceil(16)];
    let destination = block.as_mut_ptr().cast::<c_void>();
    require(bytes == 0 || arguments.is_null() != extra.is_null())?;
    // SAFETY: the caller's promise, and `block` has room for every parameter.
    unsafe {
        if !arguments.is_null() {
            for (index, range) in kernel.parameters.iter().enumerate() {
                require(!(*arguments.add(index)).is_null())?;
                destination.add(range.start).copy_from(*arguments.add(index), range.len());
            }
        } else if bytes > 0 {
            let (mut buffer, mut size) = (std::ptr::null_mut(), None);
            loop {
                match (*extra).addr() as u32 {
                    CU_LAUNCH_PARAM_END_AS_INT => break,
                    CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT => buffer = *extra.add(1),
                    CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT => size = (*extra.add(1)).cast::<usize>().as_ref().copied(),
                    _ => return Err(INVALID_VALUE),
                }
                extra = extra.add(2);
            }
            require(!buffer.is_null() && size >= Some(bytes))?;
            destination.copy_from(buffer, bytes);
        }
    }
    Ok(block)
}
