//! The NVIDIA back end: device lowering and PTX text.

use ferry_abi::image::Manifest;
use ferry_ir::{Message, Module, SymbolId};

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
pub fn compile(_module: &Module, _library: Library, _options: &Options) -> Output {
    Output::default()
}
