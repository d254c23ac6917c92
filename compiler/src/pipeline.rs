//! The way from the tokens of one translation unit to its object file.

use crate::failure::{self, Failure, Result};
use crate::messages::report;
use crate::options::{Goal, Options, Stage};
use ferry_ir::Module;
use ferry_opt::Target;
use ferry_preprocessor::Preprocessed;
use ferry_source::Diagnostics;

/// Returns the object, or the text of the stage that the goal names.
pub fn compile(unit: Preprocessed, options: &Options, diagnostics: &Diagnostics) -> Result<Vec<u8>> {
    let _ = (unit, options, diagnostics);
    Err("this build has no C front end".into())
}

pub fn compile_module(mut module: Module, options: &Options, diagnostics: &Diagnostics) -> Result<Vec<u8>> {
    module.files.iter_mut().for_each(|file| *file = options.debug_prefixes.apply(file));
    match options.goal {
        Goal::CheckSyntax => return Ok(Vec::new()),
        Goal::Emit(Stage::FrontIr) => return Ok(module.to_string().into_bytes()),
        Goal::Emit(Stage::Ptx) => return Err("this build does not offload".into()),
        _ => {}
    }

    ferry_opt::optimise(&mut module, &options.for_optimiser(Target::Host)).map_err(failure::internal)?;
    let remarks = ferry_simd::run(&mut module, &options.for_simd());
    report(remarks, &module, options, diagnostics)?;

    let emitted = match options.goal {
        Goal::Emit(Stage::Ir) => Ok(module.to_string().into_bytes()),
        Goal::Emit(Stage::Clif) => ferry_host::emit_clif(&module, &options.for_host()).map(String::into_bytes),
        _ => ferry_host::emit_object(&module, &options.for_host()),
    };
    emitted.or_else(|errors| report(errors, &module, options, diagnostics).and(Err(Failure::Reported)))
}
