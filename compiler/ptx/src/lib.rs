//! The NVIDIA back end: device lowering and PTX text. [`compile`] shows the stages.

mod diagnose;
mod edit;
mod emit;
mod intrinsics;
mod legalize;
mod link;
mod lower;
mod spaces;
mod vectors;

use ferry_abi::image::Manifest;
use ferry_ir::{Loc, Message, MessageKind, Module, SymbolId};
use ferry_opt::{Failure, Target};

/// Gives the unoptimised IR of the device library's file that defines a symbol.
pub type Library<'a> = &'a dyn Fn(&str) -> Option<Module>;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// The `-O` level. Device code is optimised a little even at 0.
    pub level: u8,
    /// Check the IR after every stage.
    pub verify: bool,
}

#[derive(Debug, Default)]
pub struct Output {
    /// Absent if the module has no device code or data. Its kernel `i` is `module.kernels[i]`.
    pub manifest: Option<Manifest>,
    /// The symbols of the input module whose addresses make up [`ferry_abi::image::Image::host_addresses`].
    pub host_symbols: Vec<SymbolId>,
    /// Their locations index the input module's files.
    pub messages: Vec<Message>,
}

/// Compiles the device's part of a whole, unoptimised module.
pub fn compile(module: &Module, library: Library, options: &Options) -> Output {
    if link::roots(module).is_empty() {
        return Output::default();
    }
    run_stages(module, library, options).unwrap_or_else(|failure| {
        let text = format!("internal error in device code, {failure}");
        Output { messages: vec![Message { kind: MessageKind::Error, loc: Loc::default(), text }], ..Output::default() }
    })
}

fn run_stages(module: &Module, library: Library, options: &Options) -> Result<Output, Failure> {
    let optimise = |module: &mut Module, target| {
        let level = options.level.max(1);
        ferry_opt::optimise(module, &ferry_opt::Options { level, verify: options.verify, interposable: false, target })
    };
    let mut device = link::device_part(module);
    let host_regions = link::host_regions(&device);
    lower::prepare(&mut device);
    link::complete(&mut device, library, lower::prepare);
    optimise(&mut device, Target::Any)?;
    let (kernels, remarks): (Vec<_>, Vec<_>) = lower::lower(&mut device, library).into_iter().unzip();
    optimise(&mut device, Target::Gpu)?;
    let unsupported = diagnose::drop_unsupported(&mut device);
    legalize::legalize(&mut device);
    if options.verify {
        ferry_ir::verify(&device).map_err(|error| Failure { pass: "legalisation", error })?;
    }
    let (manifest, host_symbols) = emit::image(&device, module, kernels, &host_regions, &unsupported);

    let remark =
        |(kernel, text): (&ferry_ir::parallel::Kernel, _)| Message { kind: MessageKind::Remark, loc: kernel.loc, text };
    let mut messages: Vec<Message> = module.kernels.iter().zip(remarks).map(remark).collect();
    messages.extend(diagnose::warnings(&device, &unsupported));
    Ok(Output { manifest: Some(manifest), host_symbols, messages })
}
