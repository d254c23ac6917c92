//! Puts a module's device code into its host object, and registers it at load (see `ferry_abi::image`).

use std::mem::offset_of;

use ferry_abi::entry::{EntryPoint, REGISTER_IMAGE, UNREGISTER_IMAGE};
use ferry_abi::image::{self, Image, Manifest, Requires};
use ferry_ir::*;
use rustc_hash::FxHashSet;

use super::import;
use crate::records::Record;

const IMAGE: &str = ".ferry.image";

/// What the device back end made of a module.
#[derive(Default)]
pub struct DeviceCode {
    pub manifest: Option<Manifest>,
    /// The symbols whose host addresses the manifest refers to, in its order.
    pub host_symbols: Vec<SymbolId>,
}

/// Adds the image record, as yet without device code. A module has one if it has regions or `requires` directives.
pub fn declare_image(module: &mut Module, requires: Requires) -> GlobalId {
    let mut record = Record::zeroed(size_of::<Image>());
    let known = find_image(module);
    let earlier = known.map_or(Requires::empty(), |image| requirements(&module.globals[image]));
    record.put(offset_of!(Image, requires), (earlier | requires).bits().to_le_bytes());
    let global = record.into_global(IMAGE.to_owned());
    let image = known.unwrap_or_else(|| module.globals.push(Global::default()));
    module.globals[image] = global;
    image
}

fn find_image(module: &Module) -> Option<GlobalId> {
    module.globals.iter().find(|(_, global)| global.symbol.name == IMAGE).map(|(id, _)| id)
}

fn requirements(image: &Global) -> Requires {
    let Contents::Data { bytes, .. } = &image.contents else { return Requires::empty() };
    let field = bytes[offset_of!(Image, requires)..].first_chunk().copied().unwrap_or_default();
    Requires::from_bits_retain(u32::from_le_bytes(field))
}

/// With `None`, the module is built for the host alone, and the program that it is part of uses no device.
pub fn embed_image(module: &mut Module, device: Option<DeviceCode>) {
    let extra = if device.is_none() { Requires::HOST } else { Requires::empty() };
    let DeviceCode { manifest, host_symbols } = device.unwrap_or_default();
    if manifest.is_none() && find_image(module).is_none() {
        return;
    }
    let image = declare_image(module, extra);
    let manifest = manifest.unwrap_or_default();
    request_imports(module, &manifest);
    let encoded = image::encode(&manifest);
    let mut record = Record::zeroed(size_of::<Image>());
    record.put(offset_of!(Image, version), image::VERSION.to_le_bytes());
    record.put(offset_of!(Image, requires), requirements(&module.globals[image]).bits().to_le_bytes());
    record.put(offset_of!(Image, manifest_size), (encoded.len() as u64).to_le_bytes());
    record.put(offset_of!(Image, host_address_count), (host_symbols.len() as u64).to_le_bytes());

    let encoded = Record::of(encoded).define(module, "manifest");
    module.globals[encoded].symbol.section = Some(image::SECTION.to_owned());
    let mut addresses = Record::zeroed(8 * host_symbols.len().max(1));
    host_symbols.iter().enumerate().for_each(|(index, &symbol)| addresses.point(8 * index, symbol));
    record.point(offset_of!(Image, manifest), encoded.into());
    record.point(offset_of!(Image, host_addresses), addresses.define(module, "addresses").into());
    record.point(offset_of!(Image, owner), owner(module));
    module.globals[image] = record.into_global(IMAGE.to_owned());

    let (register, unregister) = (announce(module, image, REGISTER_IMAGE), announce(module, image, UNREGISTER_IMAGE));
    module.constructors.push((register, image::PRIORITY));
    module.destructors.push((unregister, image::PRIORITY));
}

fn owner(module: &mut Module) -> SymbolId {
    const NAME: &str = "__dso_handle";
    let known = module.symbols_by_name().get(NAME).copied();
    let symbol = Symbol { name: NAME.to_owned(), visibility: Visibility::Hidden, ..Symbol::default() };
    known.unwrap_or_else(|| module.globals.push(Global { symbol, ..Global::default() }).into())
}

/// Lists what device code needs from other files as undefined symbols, even if host code never refers to it. The linker
/// then pulls in the archive member that defines it; with no relocation, a program links even if none does.
fn request_imports(module: &mut Module, manifest: &Manifest) {
    let defined: FxHashSet<&str> = manifest.symbols.iter().map(|symbol| &*symbol.name).collect();
    let references = manifest.symbols.iter().flat_map(|symbol| &symbol.references);
    let by_name = module.symbols_by_name();
    let imports = references.filter(|used| !defined.contains(&*used.name)).filter_map(|used| by_name.get(&*used.name));
    for id in imports.copied().filter(|&id| !module.is_defined(id)).collect::<Vec<_>>() {
        module.symbol_mut(id).used = true;
    }
}

fn announce(module: &mut Module, image: GlobalId, entry: EntryPoint) -> FuncId {
    let (signature, callee) = (Signature::default(), import(module, entry));
    let mut ir = Builder::new(&signature);
    let image = ir.address_of(image.into());
    ir.effect(Op::Call(callee), &[image]);
    ir.ret(&[]);
    let symbol = Symbol { name: format!(".{}", entry.name), linkage: Linkage::Internal, ..Symbol::default() };
    module.functions.push(Function { symbol, signature, definition: ir.finish(), ..Function::default() })
}
