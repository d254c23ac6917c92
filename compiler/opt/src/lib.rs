//! Optimisation passes and dependence analysis.
//!
//! No entry point renumbers symbols: a definition that is dropped becomes a declaration that nothing refers to.
//! Blocks, instructions, values and slots are renumbered freely.

pub mod affine;
mod alias;
mod attributes;
mod context;
pub mod dependence;
mod division;
mod evaluate;
mod flow;
mod inline;
mod loops;
mod memory;
mod objects;
mod pipeline;
mod rewrite;
mod schedule;
mod simplify;

use ferry_ir::{Body, FuncId, Inst, Module, VerifyError};

use context::Context;
use inline::Callees;
pub use objects::may_share_object;
use pipeline::Pipeline;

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

impl Target {
    /// Whether lowering for a target is still to come.
    fn is_early(self) -> bool {
        matches!(self, Target::Any | Target::Analysis)
    }

    fn is_scalar(self) -> bool {
        self == Target::Host
    }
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
    schedule::whole_module(module, options)
}

/// Optimises some functions, and inlines into them. The rest of the module stays as it is.
pub fn optimise_functions(module: &mut Module, functions: &[FuncId], options: &Options) -> Result<(), Failure> {
    schedule::some_functions(module, functions, options)
}

/// Unrolls loops and reduces their strength for [`Target::Host`], after [`optimise`] and after any vectoriser, which
/// needs them as they were. For a GPU, [`optimise`] does this itself.
pub fn tune_loops(module: &mut Module, options: &Options) -> Result<(), Failure> {
    schedule::tune_loops(module, options)
}

/// Optimises a body that has the signature of `function`, such as a specialised copy, for `options.target` alone.
pub fn optimise_body(module: &Module, function: FuncId, body: &mut Body, options: &Options) -> Result<(), Failure> {
    Pipeline::new(module, function, body, options).simplify(&Callees::new(module))?;
    Pipeline::new(module, function, body, options).finish()
}

/// Replaces a direct call by its callee's body, if that is possible, and says whether it was.
pub fn inline_call(module: &Module, body: &mut Body, call: Inst) -> bool {
    let options = Options { level: 1, verify: false, interposable: false, target: Target::Host };
    inline::one_call(&Context::new(module, &options), body, call)
}

/// Folds constants and constant branches, merges blocks, and drops dead code. It leaves memory alone.
pub fn clean_up(module: &Module, body: &mut Body) {
    let cx = Context::cautious(module);
    simplify::values(&cx, body);
    flow::dead_code::run(&cx, body);
    flow::tidy::run(&cx, body);
}
