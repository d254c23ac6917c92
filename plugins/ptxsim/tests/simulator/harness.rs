//! A thin, safe cover over the exported API.

use cudarc::driver::sys::{CUfunction, CUjit_option, CUmodule, CUresult, CUstream};
use ferry_ptxsim::driver::*;
use ferry_ptxsim::extension::ferry_sim_last_fault;
use std::ffi::{CStr, CString, c_void};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::ptr::null_mut;

/// A driver call's result.
macro_rules! call {
    ($call:expr) => {{
        // SAFETY: the tests pass pointers to live values of the right types.
        unsafe { $call }
    }};
}

/// A driver call that must succeed.
macro_rules! ok {
    ($call:expr) => {
        assert_eq!(call!($call), cudarc::driver::sys::CUresult::CUDA_SUCCESS, "{}", $crate::harness::last_fault())
    };
}

pub fn use_device(ordinal: i32) {
    let mut context = null_mut();
    ok!(cuInit(0));
    ok!(cuDevicePrimaryCtxRetain(&mut context, ordinal));
    ok!(cuCtxSetCurrent(context));
}

pub fn last_fault() -> String {
    let mut text = vec![0; 4096];
    let length = call!(ferry_sim_last_fault(text.as_mut_ptr(), text.len()));
    String::from_utf8_lossy(&text[..length]).into_owned()
}

/// The PTX that NVIDIA's compiler makes of a file in `tests/kernels`.
pub fn nvcc(name: &str) -> String {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let cuda = std::env::var_os("FERRY_CUDA").map_or(root.join("../../.tools/cuda"), PathBuf::from);
    let nvcc = cuda.join("bin/nvcc");
    assert!(nvcc.exists(), "{} is missing: run ci/test, or set FERRY_CUDA to a CUDA toolkit", nvcc.display());
    let output = tempfile::NamedTempFile::new().unwrap();
    let mut command = Command::new(nvcc);
    command.args(["-ptx", "-arch=sm_80", "-fmad=false", "-lineinfo", "-o"]).arg(output.path());
    assert!(command.arg(root.join("tests/kernels").join(name)).status().unwrap().success(), "nvcc failed on {name}");
    std::fs::read_to_string(output).unwrap()
}

pub struct Module(pub CUmodule);

impl Module {
    pub fn load(ptx: &str) -> Module {
        Module::try_load(ptx).unwrap()
    }

    /// The error is the JIT log.
    pub fn try_load(ptx: &str) -> Result<Module, String> {
        use_device(0);
        let (mut module, mut log, text) = (null_mut(), [0_u8; 512], CString::new(ptx).unwrap());
        let mut options = [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), log.len() as *mut c_void];
        match call!(cuModuleLoadDataEx(&mut module, text.as_ptr().cast(), 2, options.as_mut_ptr(), values.as_mut_ptr()))
        {
            CUresult::CUDA_SUCCESS => Ok(Module(module)),
            _ => Err(CStr::from_bytes_until_nul(&log).unwrap().to_string_lossy().into_owned()),
        }
    }

    pub fn kernel(&self, name: &str) -> Kernel {
        let (mut function, name) = (null_mut(), CString::new(name).unwrap());
        ok!(cuModuleGetFunction(&mut function, self.0, name.as_ptr()));
        Kernel { function, shared_bytes: 0, stream: null_mut() }
    }
}

#[derive(Clone, Copy)]
pub struct Kernel {
    pub function: CUfunction,
    pub shared_bytes: u32,
    pub stream: CUstream,
}

impl Kernel {
    /// A narrower parameter takes its argument's low bytes.
    pub fn launch(self, [gx, gy, gz]: [u32; 3], [x, y, z]: [u32; 3], arguments: &[u64]) -> CUresult {
        let mut pointers: Vec<_> = arguments.iter().map(|argument| &raw const *argument as *mut c_void).collect();
        let Kernel { function, shared_bytes, stream } = self;
        call!(cuLaunchKernel(function, gx, gy, gz, x, y, z, shared_bytes, stream, pointers.as_mut_ptr(), null_mut()))
    }

    pub fn run_shaped(self, grid: [u32; 3], block: [u32; 3], arguments: &[u64]) {
        assert_eq!(self.launch(grid, block, arguments), CUresult::CUDA_SUCCESS, "{}", last_fault());
        ok!(cuStreamSynchronize(self.stream));
    }

    pub fn run(self, blocks: u32, threads: u32, arguments: &[u64]) {
        self.run_shaped([blocks, 1, 1], [threads, 1, 1], arguments);
    }
}

/// Device memory, which lives as long as the process.
pub struct Buffer<T> {
    pub address: u64,
    length: usize,
    element: PhantomData<T>,
}

impl<T: Copy + Default> Buffer<T> {
    pub fn new(values: &[T]) -> Buffer<T> {
        let mut address = 0;
        ok!(cuMemAlloc_v2(&mut address, size_of_val(values)));
        ok!(cuMemcpyHtoD_v2(address, values.as_ptr().cast(), size_of_val(values)));
        Buffer { address, length: values.len(), element: PhantomData }
    }

    pub fn zeroed(length: usize) -> Buffer<T> {
        Buffer::new(&vec![T::default(); length])
    }

    pub fn read(&self) -> Vec<T> {
        let mut values = vec![T::default(); self.length];
        ok!(cuMemcpyDtoH_v2(values.as_mut_ptr().cast(), self.address, size_of_val(&*values)));
        values
    }
}

pub fn random_bits(seed: u64) -> impl Iterator<Item = u64> {
    (seed << 32..).map(|index| {
        let mixed = (index ^ index >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    })
}

/// Numbers in [0, 1).
pub fn random_fractions(seed: u64, count: usize) -> Vec<f64> {
    random_bits(seed).take(count).map(|bits| (bits >> 11) as f64 / (1_u64 << 53) as f64).collect()
}

pub const HEADER: &str = ".version 7.3\n.target sm_80\n.address_size 64\n.file 1 \"app.c\"\n";

/// A module whose kernel `test` runs `body`, on line 7 of `app.c`. Its parameter is in `%p`, and `%tid.x` in `%t`.
pub fn module_text(declarations: &str, body: &str) -> String {
    format!(
        "{HEADER}{declarations}\n.entry test(.param .u64 argument) {{\n\
         .reg .pred %q<4>; .reg .b16 %h<4>; .reg .b32 %r<4>, %t; .reg .b64 %d<4>, %p; .reg .f32 %f<4>;\n\
         ld.param.u64 %p, [argument]; mov.u32 %t, %tid.x;\n.loc 1 7 1\n{body}\n}}"
    )
}

/// Runs the test `name` again in a process of its own, where `body` is called, and gives all that it printed.
/// Faults are sticky and settings are read once, so tests of either cannot share a process.
pub fn isolated(name: &str, environment: &[(&str, &str)], body: impl FnOnce()) -> String {
    if std::env::var_os("ISOLATED_TEST").is_some() {
        body();
        println!("the body has run");
        std::process::exit(0);
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", name, "--nocapture"]).env("ISOLATED_TEST", "1").envs(environment.iter().copied());
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && text.contains("the body has run"), "{text}");
    text
}
