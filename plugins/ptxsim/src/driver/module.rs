//! Modules, and what their kernels say about themselves.

use super::context::current;
use super::device::put_string;
use super::queue::Patience;
use super::{INVALID_HANDLE, INVALID_VALUE, Result, driver, new_handle, put, refuse, require};
use crate::compile::{self, Failure};
use crate::config::{BLOCK_SHARED_BYTES, MULTIPROCESSOR_SHARED_BYTES, MULTIPROCESSORS, resident_blocks};
use crate::program::{Kernel, Program};
use cudarc::driver::sys::{
    CUdeviceptr, CUfunction, CUfunction_attribute, CUjit_option, CUmodule, CUoccupancyB2DSize, CUresult,
};
use rustc_hash::FxHashMap;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

const NOT_FOUND: CUresult = CUresult::CUDA_ERROR_NOT_FOUND;

/// A context's modules and kernels, by handle.
#[derive(Default)]
pub(super) struct Modules {
    modules: FxHashMap<usize, Module>,
    functions: FxHashMap<usize, Function>,
    pub programs: Arc<[Arc<Program>]>,
}

impl Modules {
    fn list_programs(&mut self) {
        self.programs = self.modules.values().map(|module| module.program.clone()).collect();
    }
}

struct Module {
    program: Arc<Program>,
    kernels: FxHashMap<String, usize>,
}

#[derive(Clone)]
pub(super) struct Function {
    pub program: Arc<Program>,
    pub index: usize,
    pub max_dynamic_shared: usize,
}

impl Function {
    pub fn kernel(&self) -> &Kernel {
        &self.program.kernels[self.index]
    }

    fn resident_blocks(&self, threads: usize, dynamic_shared: usize) -> usize {
        let fits = threads <= self.kernel().max_threads as usize && dynamic_shared <= self.max_dynamic_shared;
        if fits { resident_blocks(threads, self.kernel().shared_bytes + dynamic_shared) } else { 0 }
    }
}

entry_points! {
    fn cuModuleLoadData(module: *mut CUmodule, image: *const c_void) {
        put(module, load(text(image.cast())?)? as CUmodule)
    }

    fn cuModuleLoadDataEx(
        module: *mut CUmodule,
        image: *const c_void,
        count: c_uint,
        options: *mut CUjit_option,
        values: *mut *mut c_void,
    ) {
        use CUjit_option::*;
        require(count == 0 || !(options.is_null() || values.is_null()))?;
        let result = load(text(image.cast())?);
        let errors = if result == Err(CUresult::CUDA_ERROR_INVALID_PTX) { super::last_fault() } else { String::new() };
        // SAFETY: both arrays have `count` elements.
        let value = |option| (0..count as usize).find_map(|index| unsafe { (*options.add(index) == option).then(|| &mut *values.add(index)) });
        for (buffer, size, log) in [
            (CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, &*errors),
            (CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, ""),
        ] {
            if let (Some(buffer), Some(size)) = (value(buffer), value(size).filter(|size| !size.is_null())) {
                *size = put_string(buffer.cast(), size.addr(), log)? as *mut c_void;
            }
        }
        put(module, result? as CUmodule)
    }

    fn cuModuleUnload(handle: CUmodule) {
        let device = current()?;
        driver()?.queues.finish_device(device, Patience::Limited("cuModuleUnload"))?;
        let mut modules = device.modules.lock();
        let module = modules.modules.remove(&handle.addr()).ok_or(INVALID_HANDLE)?;
        module.kernels.values().for_each(|kernel| drop(modules.functions.remove(kernel)));
        modules.list_programs(); compile::unload(&module.program, &device.arena);
        Ok(())
    }

    /// A driver loads kernels lazily, here, and may wait for running ones to do so.
    fn cuModuleGetFunction(function: *mut CUfunction, handle: CUmodule, name: *const c_char) {
        current()?.outwait_kernels("cuModuleGetFunction")?;
        put(function, find(handle, name, |module, name| module.kernels.get(name).copied())? as CUfunction)
    }

    fn cuModuleGetGlobal_v2(address: *mut CUdeviceptr, size: *mut usize, handle: CUmodule, name: *const c_char) {
        let (start, bytes) = find(handle, name, |module, name| module.program.globals.get(name).copied())?;
        // One of the results may be unwanted.
        put(address, start).or(put(size, bytes))
    }

    fn cuFuncGetAttribute(value: *mut c_int, which: CUfunction_attribute, handle: CUfunction) {
        use CUfunction_attribute::*;
        let function = function(handle)?;
        let answer = match which {
            CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK => function.kernel().max_threads as usize,
            CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES => function.kernel().shared_bytes,
            CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES => function.kernel().stack_bytes,
            CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES => function.max_dynamic_shared,
            // The count that never limits occupancy.
            CU_FUNC_ATTRIBUTE_NUM_REGS => 32,
            CU_FUNC_ATTRIBUTE_PTX_VERSION | CU_FUNC_ATTRIBUTE_BINARY_VERSION => 80,
            CU_FUNC_ATTRIBUTE_MAX => return Err(INVALID_VALUE),
            _ => 0,
        };
        put(value, answer as c_int)
    }

    fn cuFuncSetAttribute(handle: CUfunction, which: CUfunction_attribute, value: c_int) {
        let mut modules = current()?.modules.lock();
        let function = modules.functions.get_mut(&handle.addr()).ok_or(INVALID_HANDLE)?;
        if which == CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES {
            require(value as usize <= MULTIPROCESSOR_SHARED_BYTES - function.kernel().shared_bytes)?;
            function.max_dynamic_shared = value as usize;
            return Ok(());
        }
        require(which == CUfunction_attribute::CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)
    }

    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks: *mut c_int, handle: CUfunction, threads: c_int, shared: usize) {
        require(threads > 0)?;
        put(blocks, function(handle)?.resident_blocks(threads as usize, shared) as c_int)
    }

    fn cuOccupancyMaxPotentialBlockSize(
        grid: *mut c_int,
        block: *mut c_int,
        handle: CUfunction,
        shared_for: CUoccupancyB2DSize,
        shared: usize,
        limit: c_int,
    ) {
        let function = function(handle)?;
        let limit = if limit > 0 { limit } else { c_int::MAX }.min(function.kernel().max_threads as c_int);
        let shape = |threads: c_int| {
            // SAFETY: the caller's own function.
            let shared = shared_for.map_or(shared, |shared_for| unsafe { shared_for(threads) });
            (function.resident_blocks(threads as usize, shared) as c_int, threads)
        };
        let shapes = (32..limit).step_by(32).chain([limit]).map(shape);
        let (blocks, threads) = shapes.max_by_key(|(blocks, threads)| blocks * threads).unwrap_or_default();
        put(grid, blocks * MULTIPROCESSORS as c_int).and(put(block, threads))
    }
}

pub(super) fn function(handle: CUfunction) -> Result<Function> {
    current()?.modules.lock().functions.get(&handle.addr()).cloned().ok_or(INVALID_HANDLE)
}

fn load(text: &[u8]) -> Result<usize> {
    static LOADED: AtomicU32 = AtomicU32::new(0);
    let device = current()?;
    device.outwait_kernels("cuModuleLoadData")?;
    let program = Arc::new(match compile::load(text, LOADED.fetch_add(1, Relaxed), &device.arena) {
        Ok(program) => program,
        Err(Failure::OutOfMemory) => return Err(CUresult::CUDA_ERROR_OUT_OF_MEMORY),
        Err(Failure::Invalid(error)) => return Err(refuse(CUresult::CUDA_ERROR_INVALID_PTX, error.to_string())),
    });
    let (mut modules, mut kernels) = (device.modules.lock(), FxHashMap::default());
    for (index, kernel) in program.kernels.iter().enumerate() {
        let (handle, max_dynamic_shared) = (new_handle(), BLOCK_SHARED_BYTES - kernel.shared_bytes);
        modules.functions.insert(handle, Function { program: program.clone(), index, max_dynamic_shared });
        kernels.insert(program.functions[kernel.function].name.clone(), handle);
    }
    let handle = new_handle();
    modules.modules.insert(handle, Module { program, kernels });
    modules.list_programs();
    Ok(handle)
}

fn find<T>(handle: CUmodule, name: *const c_char, search: impl Fn(&Module, &str) -> Option<T>) -> Result<T> {
    let modules = current()?.modules.lock();
    search(modules.modules.get(&handle.addr()).ok_or(INVALID_HANDLE)?, &String::from_utf8_lossy(text(name)?))
        .ok_or(NOT_FOUND)
}

fn text<'a>(pointer: *const c_char) -> Result<&'a [u8]> {
    require(!pointer.is_null())?;
    // SAFETY: only entry points call this, with what their contract makes a C string.
    Ok(unsafe { CStr::from_ptr(pointer) }.to_bytes())
}
