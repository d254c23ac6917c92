//! Writes a legalised module as an image: a PTX fragment or a variable for each symbol.

mod arithmetic;
mod call;
mod code;
mod function;
mod memory;
mod registers;

use std::fmt::Write;

use ferry_abi::image::{self, Fragment, Initial, Location, Manifest, Reference, Relocation, Variable, placeholder};
use ferry_abi::kernel::Kernel;
use ferry_ir::*;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::diagnose::Unsupported;
use crate::intrinsics::is_shared;
use crate::link;

/// Gives the manifest, and the symbols of `host` that it refers to by index.
pub fn image(
    module: &Module,
    host: &Module,
    mut kernels: Vec<Kernel>,
    host_regions: &FxHashSet<String>,
    unsupported: &Unsupported,
) -> (Manifest, Vec<SymbolId>) {
    let emitter = Emitter { module, host_regions, unsupported };
    let reached = module.reachable(&link::roots(module), |_| true);
    let mut symbols: Vec<_> = reached.par_iter().filter_map(|&id| Some((id, emitter.symbol(id)?))).collect();
    for (kernel, region) in kernels.iter_mut().zip(&module.kernels) {
        let position = symbols.iter().position(|(id, _)| *id == region.fork.body.into());
        kernel.symbol = position.expect("a kernel is a root") as u32;
    }
    let (host_names, mut host_symbols) = (host.symbols_by_name(), Vec::new());
    for (id, symbol) in &mut symbols {
        let is_the_programs = module.symbol(*id).used || symbol.body == image::Body::HostRegion;
        let counterpart = host_names.get(symbol.name.as_str()).filter(|_| is_the_programs);
        let is_on_host = |&&id: &&SymbolId| id.global().is_some() || host.symbol(id).placement != Placement::DeviceOnly;
        if let Some(&counterpart) = counterpart.filter(is_on_host) {
            symbol.host = Some(host_symbols.len() as u32);
            host_symbols.push(counterpart);
        }
    }
    let symbols = symbols.into_iter().map(|(_, symbol)| symbol).collect();
    (Manifest { files: module.files.clone(), symbols, kernels }, host_symbols)
}

/// Whether a variable is part of the PTX module. Any other is reached through a cell that holds its address.
fn is_data(global: &Global) -> bool {
    let is_plain = matches!(&global.contents, Contents::Data { pointers, .. } if pointers.is_empty());
    is_shared(global)
        || is_plain && global.constant && global.symbol.linkage == Linkage::Internal && !global.symbol.used
}

/// The symbol that an alias stands for.
fn resolve(module: &Module, id: SymbolId) -> SymbolId {
    match id {
        SymbolId::Function(function) => match module.functions[function].definition {
            Definition::Alias(target) => resolve(module, target.into()),
            _ => id,
        },
        SymbolId::Global(global) => match module.globals[global].contents {
            Contents::Alias(target) => resolve(module, target.into()),
            _ => id,
        },
    }
}

fn location(loc: Loc) -> Location {
    Location { file: loc.file, line: loc.line }
}

struct Emitter<'a> {
    module: &'a Module,
    host_regions: &'a FxHashSet<String>,
    unsupported: &'a Unsupported,
}

impl Emitter<'_> {
    fn symbol(&self, id: SymbolId) -> Option<image::Symbol> {
        let module = self.module;
        let symbol = module.symbol(id);
        let mut references: Vec<Reference> = Vec::new();
        let mut seen = FxHashSet::default();
        // An alias of a function is a copy of it under another name.
        let origin = if id.function().is_some() { resolve(module, id) } else { id };
        module.for_each_reference(origin, |target, loc| {
            let target = resolve(module, target);
            if seen.insert(target) {
                references.push(Reference { name: module.symbol(target).name.clone(), location: location(loc) });
            }
        });
        let (mut loc, mut is_private) = (symbol.loc, symbol.linkage == Linkage::Internal);
        let body = match origin {
            SymbolId::Function(function) if self.unsupported.contains_key(&function) => {
                let (cause, reason) = &self.unsupported[&function];
                loc = *cause;
                image::Body::Unsupported(reason.clone())
            }
            SymbolId::Function(function) => {
                is_private |= link::driver_name(&module.functions[function]).is_some();
                self.function(function, &symbol.name)?
            }
            SymbolId::Global(_) if self.host_regions.contains(&symbol.name) => {
                is_private = true;
                image::Body::HostRegion
            }
            SymbolId::Global(global) => self.variable(&module.globals[global], &references)?,
        };
        let linkage = match symbol.linkage {
            _ if is_private => image::Linkage::Internal,
            Linkage::External => image::Linkage::External,
            _ => image::Linkage::Weak,
        };
        let hidden = symbol.visibility == Visibility::Hidden;
        Some(image::Symbol {
            name: symbol.name.clone(),
            linkage,
            hidden,
            location: location(loc),
            host: None,
            references,
            body,
        })
    }

    fn function(&self, id: FuncId, name: &str) -> Option<image::Body> {
        let function = &self.module.functions[id];
        if let Some(name) = link::driver_name(function) {
            let declaration = format!(".extern {};\n", call::prototype(name, &function.signature));
            let text = Fragment { declaration, definition: String::new() };
            return Some(image::Body::Function { text, indirect: false, dynamic_stack: false, frame: 0 });
        }
        let body = function.body()?;
        let is_kernel = self.module.kernels.iter().any(|kernel| kernel.fork.body == id);
        let (text, frame) = function::emit(self.module, function, &placeholder(name), is_kernel);
        Some(image::Body::Function {
            text,
            frame: frame as u32,
            indirect: function.attributes.contains(Attributes::INDIRECT),
            dynamic_stack: body
                .live_insts()
                .any(|inst| matches!(body.insts[inst].op, Op::CallPointer(_) | Op::Alloca { .. })),
        })
    }

    fn variable(&self, global: &Global, references: &[Reference]) -> Option<image::Body> {
        let Contents::Data { bytes, pointers } = &global.contents else { return None };
        if is_data(global) {
            return Some(image::Body::Data(Fragment { declaration: String::new(), definition: data(global, bytes) }));
        }
        let relocation = |&DataPointer { offset, target, addend }: &DataPointer| {
            let name = &self.module.symbol(resolve(self.module, target)).name;
            let reference = references.iter().position(|it| it.name == *name).expect("it is a reference") as u32;
            Relocation { offset, reference, addend }
        };
        let initial = match global.symbol.placement {
            Placement::Link => Initial::Link,
            _ => Initial::Value { bytes: bytes.clone(), relocations: pointers.iter().map(relocation).collect() },
        };
        Some(image::Body::Variable(Variable { size: global.size, align: global.symbol.align.max(1).into(), initial }))
    }
}

fn data(global: &Global, bytes: &[u8]) -> String {
    let space = if is_shared(global) { "shared" } else { "global" };
    let (name, align, size) = (placeholder(&global.symbol.name), global.symbol.align.max(1), global.size.max(1));
    let mut text = format!(".{space} .align {align} .b8 {name}[{size}]");
    if !is_shared(global) && !bytes.is_empty() {
        for (index, byte) in bytes.iter().enumerate() {
            let separator = if index == 0 {
                " = {"
            } else if index % 32 == 0 {
                ",\n\t"
            } else {
                ", "
            };
            let _ = write!(text, "{separator}{byte}");
        }
        text.push('}');
    }
    text + ";\n"
}
