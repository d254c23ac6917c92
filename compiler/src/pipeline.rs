//! The way from the tokens of one translation unit to its object file.

use crate::device_library::module_defining;
use crate::failure::{self, Failure, Result};
use crate::messages::{OFFLOAD, report};
use crate::options::{Goal, Options, Stage};
use ferry_abi::image::{self, Unit};
use ferry_ir::Module;
use ferry_offload::lower::{self, DeviceCode};
use ferry_opt::Target;
use ferry_preprocessor::Preprocessed;
use ferry_source::{Diagnostics, Place};

/// Returns the object, or the text of the stage that the goal names.
pub fn compile(unit: Preprocessed, options: &Options, diagnostics: &Diagnostics) -> Result<Vec<u8>> {
    let module = ferry_c::compile(unit, &options.for_front_end(), diagnostics).ok_or(Failure::Reported)?;
    compile_module(module, options, diagnostics)
}

pub fn compile_module(mut module: Module, options: &Options, diagnostics: &Diagnostics) -> Result<Vec<u8>> {
    match options.goal {
        Goal::CheckSyntax => return Ok(Vec::new()),
        Goal::Emit(Stage::FrontIr) => return Ok(module.to_string().into_bytes()),
        _ => lower::bind_api(&mut module, options.for_front_end().is_builtin_enabled("acc_on_device")),
    }

    let device = (!options.families.host_only).then(|| device_code(&module, options, diagnostics)).transpose()?;
    if options.goal == Goal::Emit(Stage::Ptx) {
        let units: Vec<Unit> = device.iter().flat_map(|device| &device.manifest).map(Unit::new).collect();
        let joined = image::join(&units, 0);
        for missing in joined.kernels.iter().filter_map(|kernel| kernel.entry.as_ref().err()) {
            diagnostics.warn(OFFLOAD, Place::Nowhere, format!("the PTX leaves out a kernel: {missing}"));
        }
        return Ok(joined.ptx.into_bytes());
    }
    lower::embed_image(&mut module, device);
    lower::lower_for_host(&mut module);

    let optimiser = options.for_optimiser(Target::Host);
    ferry_opt::optimise(&mut module, &optimiser).map_err(failure::internal)?;
    if optimiser.level > 0 {
        let with_math = lower::inline_math(&mut module, &module_defining);
        ferry_opt::optimise_functions(&mut module, &with_math, &optimiser).map_err(failure::internal)?;
    }
    let remarks = ferry_simd::run(&mut module, &options.for_simd());
    report(remarks, &module, options, diagnostics)?;
    ferry_opt::tune_loops(&mut module, &optimiser).map_err(failure::internal)?;

    let emitted = match options.goal {
        Goal::Emit(Stage::Ir) => Ok(module.to_string().into_bytes()),
        Goal::Emit(Stage::Clif) => ferry_host::emit_clif(&module, &options.for_host()).map(String::into_bytes),
        _ => ferry_host::emit_object(&module, &options.for_host()),
    };
    emitted.or_else(|errors| report(errors, &module, options, diagnostics).and(Err(Failure::Reported)))
}

fn device_code(module: &Module, options: &Options, diagnostics: &Diagnostics) -> Result<DeviceCode> {
    let device = ferry_ptx::compile(module, &module_defining, &options.for_ptx());
    report(device.messages, module, options, diagnostics)?;
    Ok(DeviceCode { manifest: device.manifest, host_symbols: device.host_symbols })
}
