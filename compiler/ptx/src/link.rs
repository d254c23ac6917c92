//! Picks the device's part of a module, and completes it from the device library.

use ferry_abi::device::{DRIVER_FUNCTIONS, RUN_ON_HOST};
use ferry_ir::*;
use rustc_hash::FxHashSet;

use crate::Library;
use crate::intrinsics::is_shared;

/// Whether the program asked for a device copy of the symbol, even if no kernel of this module needs it.
fn is_placed(module: &Module, id: SymbolId) -> bool {
    let symbol = module.symbol(id);
    let is_visible = match id {
        SymbolId::Function(id) if module.functions[id].attributes.contains(Attributes::INDIRECT) => true,
        SymbolId::Function(_) => !matches!(symbol.linkage, Linkage::Internal | Linkage::InlineOnly),
        SymbolId::Global(_) => true,
    };
    is_visible && module.is_defined(id) && !matches!(symbol.placement, Placement::Implicit | Placement::HostOnly)
}

/// The kernels and the placed symbols.
pub fn roots(module: &Module) -> Vec<SymbolId> {
    let kernels = module.kernels.iter().map(|kernel| kernel.fork.body.into());
    kernels.chain(module.symbols().filter(|&id| is_placed(module, id))).collect()
}

/// Copies what device code might need. Branches that only the host takes are still there.
pub fn device_part(module: &Module) -> Module {
    let (mut part, _) = module.extract(&roots(module), |id| module.symbol(id).placement != Placement::HostOnly);
    for id in part.symbols() {
        let (is_defined, is_placed) = (part.is_defined(id), is_placed(&part, id));
        let is_variable = id.global().is_some_and(|id| !part.globals[id].constant);
        let symbol = part.symbol_mut(id);
        symbol.section = None;
        // The host can reach a variable, so the optimiser must assume nothing about it.
        symbol.used = is_defined && (is_placed || is_variable);
        if !is_defined {
            symbol.linkage = Linkage::External;
        } else if !symbol.used && !matches!(symbol.linkage, Linkage::InlineOnly | Linkage::Weak) {
            symbol.linkage = Linkage::Internal;
        }
    }
    part
}

/// The names of the records of the reverse-offload regions.
pub fn host_regions(module: &Module) -> FxHashSet<String> {
    let mut names = FxHashSet::default();
    for body in module.functions.values().filter_map(Function::body) {
        for inst in body.live_insts() {
            if body.callee(inst).is_some_and(|callee| module.functions[callee].symbol.name == RUN_ON_HOST)
                && let Some(Constant::Symbol(record)) = body.as_constant(body.insts[inst].args[0])
            {
                names.insert(module.symbol(record).name.clone());
            }
        }
    }
    names
}

/// Defines every missing symbol that the library has. `prepare` brings a library file to the module's stage.
pub fn complete(module: &mut Module, library: Library, prepare: impl Fn(&mut Module)) {
    let mut asked = FxHashSet::default();
    let mut linked = Vec::new();
    while let Some(name) = next_missing(module, &asked) {
        if let Some(mut file) = library(&name) {
            forget_locations(&mut file);
            prepare(&mut file);
            let exported = file.symbols().map(|id| file.symbol(id)).filter(|it| it.linkage != Linkage::Internal);
            let exported: FxHashSet<&str> = exported.map(|symbol| symbol.name.as_str()).collect();
            rename_internal_symbols(module, |name| exported.contains(name));
            // Other library files must be able to refer to these, so they stay external for now.
            for id in module.link_from(&file, |_| true) {
                module.symbol_mut(id).placement = Placement::Implicit;
                if exported.contains(module.symbol(id).name.as_str()) {
                    module.symbol_mut(id).linkage = Linkage::External;
                    linked.push(id);
                }
            }
        }
        asked.insert(name);
    }
    for id in linked {
        let is_state = id.global().is_some_and(|id| !module.globals[id].constant || is_shared(&module.globals[id]));
        module.symbol_mut(id).linkage = if is_state { Linkage::Weak } else { Linkage::Internal };
    }
    // The file that has the external definition of an inline function may not have been built for the device.
    for function in module.functions.values_mut().filter(|it| it.symbol.linkage == Linkage::InlineOnly) {
        function.symbol.linkage = Linkage::Internal;
    }
}

/// So that messages, faults and profiles name the program's line that called the library.
fn forget_locations(file: &mut Module) {
    file.files.clear();
    for id in file.symbols() {
        file.symbol_mut(id).loc = Loc::default();
    }
    for body in file.functions.values_mut().filter_map(Function::body_mut) {
        body.insts.values_mut().for_each(|inst| inst.loc = Loc::default());
        body.blocks.values_mut().for_each(|block| block.loc = Loc::default());
    }
}

fn next_missing(module: &Module, asked: &FxHashSet<String>) -> Option<String> {
    let is_missing = |id| !module.is_defined(id) || module.symbol(id).linkage == Linkage::InlineOnly;
    let is_new = |id| !asked.contains(&module.symbol(id).name);
    let mut found = None;
    if module.symbols().any(|id| is_missing(id) && is_new(id)) {
        for user in module.symbols() {
            module.for_each_reference(user, |id, _| found = found.or((is_missing(id) && is_new(id)).then_some(id)));
            if found.is_some() {
                break;
            }
        }
    }
    found.map(|id| module.symbol(id).name.clone())
}

/// Frees names for external symbols.
fn rename_internal_symbols(module: &mut Module, is_wanted: impl Fn(&str) -> bool) {
    for (index, id) in module.symbols().enumerate() {
        let symbol = module.symbol_mut(id);
        if symbol.linkage == Linkage::Internal && !symbol.used && is_wanted(&symbol.name) {
            symbol.name = format!("{}.local{index}", symbol.name);
        }
    }
}

/// The external function of that name, declared if it is new.
pub fn declare(module: &mut Module, name: &str, params: &[Type], results: &[Type]) -> FuncId {
    rename_internal_symbols(module, |other| other == name);
    let known = module.functions.iter().find(|(_, function)| function.symbol.name == name).map(|(id, _)| id);
    known.unwrap_or_else(|| {
        let symbol = Symbol { name: name.to_owned(), ..Symbol::default() };
        let signature = Signature::of_scalars(params, results);
        module.functions.push(Function { symbol, signature, ..Function::default() })
    })
}

/// Calls a function of the device library.
pub fn call(module: &mut Module, b: &mut Builder, name: &str, args: &[Value], results: &[Type]) -> Values {
    let params: Vec<Type> = args.iter().map(|&arg| b.ty(arg)).collect();
    let callee = declare(module, name, &params, results);
    b.inst(Op::Call(callee), args, results)
}

/// The name by which the CUDA driver knows a function that it supplies.
pub fn driver_name(function: &Function) -> Option<&'static str> {
    DRIVER_FUNCTIONS.iter().find(|(ours, _)| *ours == function.symbol.name).map(|(_, theirs)| *theirs)
}
