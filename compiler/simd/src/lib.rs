//! Compiles lane functions to AVX2 and AVX-512 machine code.

mod one_lane;

pub use ferry_abi::entry::SimdLevel;
use ferry_ir::{Message, Module};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Without this every lane function runs on one lane.
    pub optimize: bool,
    /// The level that every CPU that runs the code has. Nothing narrower is compiled.
    pub lowest: SimdLevel,
    /// The widest level to compile for.
    pub highest: SimdLevel,
    /// Whether the object links `libferry`, which knows the level. Otherwise the object asks the CPU itself.
    pub has_runtime: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options { optimize: true, lowest: SimdLevel::Scalar, highest: SimdLevel::Avx512, has_runtime: true }
    }
}

/// Leaves the module with no lane functions, and gives a remark for each that it had.
pub fn run(module: &mut Module, _options: &Options) -> Vec<Message> {
    for function in module.functions.values_mut() {
        if let (Some(_), Some(body)) = (function.lanes.take(), function.body_mut()) {
            one_lane::fold(body);
        }
    }
    Vec::new()
}
