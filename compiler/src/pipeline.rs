//! The way from the tokens of one translation unit to its object file.

use crate::device_library;
use crate::failure::{self, Failure, Result};
use crate::messages::report;
use crate::options::{Goal, Options, Stage};
use ferry_abi::image::{self, Unit};
use ferry_ir::Module;
use ferry_opt::Target;
use ferry_preprocessor::Preprocessed;
use ferry_source::Diagnostics;

/// Returns the object, or the text of the stage that the goal names.
pub fn compile(unit: Preprocessed, options: &Options, diagnostics: &Diagnostics) -> Result<Vec<u8>> {
    let module = ferry_c::compile(unit, &options.for_front_end(), diagnostics).ok_or(Failure::Reported)?;
    compile_module(module, options, diagnostics)
}

pub fn compile_module(mut module: Module, options: &Options, diagnostics: &Diagnostics) -> Result<Vec<u8>> {
    match options.goal {
        Goal::CheckSyntax => return Ok(Vec::new()),
        Goal::Emit(Stage::FrontIr) => return Ok(module.to_string().into_bytes()),
        Goal::Emit(Stage::Ptx) => {
            let device = ferry_ptx::compile(&module, &device_library::module_defining, &options.for_ptx());
            report(device.messages, &module, options, diagnostics)?;
            let units: Vec<Unit> = device.manifest.iter().map(Unit::new).collect();
            return Ok(image::join(&units, 0).ptx.into_bytes());
        }
        _ => {}
    }

    ferry_opt::optimise(&mut module, &options.for_optimiser(Target::Host)).map_err(failure::internal)?;
    let remarks = ferry_simd::run(&mut module, &options.for_simd());
    report(remarks, &module, options, diagnostics)?;
    ferry_opt::tune_loops(&mut module, &options.for_optimiser(Target::Host)).map_err(failure::internal)?;

    let emitted = match options.goal {
        Goal::Emit(Stage::Ir) => Ok(module.to_string().into_bytes()),
        Goal::Emit(Stage::Clif) => ferry_host::emit_clif(&module, &options.for_host()).map(String::into_bytes),
        _ => ferry_host::emit_object(&module, &options.for_host()),
    };
    emitted.or_else(|errors| report(errors, &module, options, diagnostics).and(Err(Failure::Reported)))
}
