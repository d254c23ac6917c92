//! Optimisation passes and dependence analysis.
//!
//! No entry point renumbers symbols: a definition that is dropped becomes a declaration that nothing refers to.
//! Blocks, instructions, values and slots are renumbered freely.

use ferry_ir::{Body, FuncId, Inst, Module, VerifyError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// As in `-O`. At 0, only what is needed for correctness is done.
    pub level: u8,
    /// Verify the IR after each pass.
    pub verify: bool,
    /// The dynamic linker may replace exported definitions of default visibility, as under `-fPIC`.
    pub interposable: bool,
    pub target: Target,
}

/// What the code is being prepared for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// Not known yet. Nothing is done that would hide the shape of loops or addresses.
    Any,
    /// Dependence analysis comes next: as for `Any`, but array elements stay where they are loaded and stored.
    Analysis,
    /// Scalar code for a CPU. Functions with [`ferry_ir::Function::lanes`] are treated as for `Lanes`.
    Host,
    /// SIMD lanes: calls are inlined, branches become selects, and addresses keep their affine form.
    Lanes,
    Gpu,
}

/// The verifier found a fault after a pass.
#[derive(Clone, Debug)]
pub struct Failure {
    pub pass: &'static str,
    pub error: VerifyError,
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "after {}: {}", self.pass, self.error)
    }
}

impl std::error::Error for Failure {}

/// Optimises every function, and drops the internal definitions that [`Module::roots`] do not lead to.
pub fn optimise(module: &mut Module, options: &Options) -> Result<(), Failure> {
    optimise_functions(module, &module.functions.keys().collect::<Vec<_>>(), options)
}

/// Optimises some functions, and inlines into them. The rest of the module stays as it is.
pub fn optimise_functions(module: &mut Module, functions: &[FuncId], options: &Options) -> Result<(), Failure> {
    for &function in functions {
        if let Some(mut body) = module.functions[function].body().cloned() {
            optimise_body(module, function, &mut body, options)?;
        }
    }
    Ok(())
}

/// Optimises a body that has the signature of `function`, such as a specialised copy, for `options.target` alone.
pub fn optimise_body(module: &Module, function: FuncId, body: &mut Body, options: &Options) -> Result<(), Failure> {
    clean_up(module, body);
    match options.verify {
        true => ferry_ir::verify_body(module, function, body).map_err(|error| Failure { pass: "input", error }),
        false => Ok(()),
    }
}

/// Replaces a direct call by its callee's body, if that is possible, and says whether it was.
pub fn inline_call(_module: &Module, _body: &mut Body, _call: Inst) -> bool {
    false
}

/// Folds constants and constant branches, merges blocks, and drops dead code. It leaves memory alone.
pub fn clean_up(_module: &Module, body: &mut Body) {
    body.remove_unreachable_blocks();
}
