//! Lane functions get their math from the device library, inlined, so that it runs on all lanes at once.

use ferry_ir::*;
use rustc_hash::FxHashMap;

use super::{expand, take_body};

#[rustfmt::skip]
const STEMS: &[&str] = &[
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "ceil", "copysign", "cos", "cosh", "erf", "erfc",
    "exp", "exp10", "exp2", "expm1", "fabs", "fdim", "floor", "fma", "fmax", "fmin", "fmod", "hypot", "ilogb", "ldexp",
    "llrint", "llround", "log", "log10", "log1p", "log2", "logb", "lrint", "lround", "nearbyint", "nextafter", "pow",
    "remainder", "rint", "round", "scalbln", "scalbn", "sin", "sinh", "sqrt", "tan", "tanh", "tgamma", "trunc", "abs",
    "labs", "llabs",
];

/// Whether this is a function of the C library whose result, in a region, depends on its arguments alone.
pub fn is_math_function(name: &str) -> bool {
    STEMS.contains(&name) || name.strip_suffix('f').is_some_and(|stem| STEMS.contains(&stem))
}

/// Redirects the math calls that are left in optimised lane functions to `library`'s definitions, and gives the
/// functions that changed, to be optimised again. The rest of the module keeps the system's.
pub fn inline_math(module: &mut Module, library: &dyn Fn(&str) -> Option<Module>) -> Vec<FuncId> {
    let mut own: FxHashMap<FuncId, Option<FuncId>> = FxHashMap::default();
    let mut changed = Vec::new();
    let lane_functions =
        module.functions.iter().filter(|(_, function)| function.lanes.is_some() && function.body().is_some());
    for function in lane_functions.map(|(id, _)| id).collect::<Vec<_>>() {
        let mut ir = take_body(module, function);
        let callees = ir
            .body
            .live_insts()
            .filter_map(|inst| if let Op::Call(callee) = ir.body.insts[inst].op { Some(callee) } else { None });
        let has_own = |callee| own.entry(callee).or_insert_with(|| own_version(module, callee, library)).is_some();
        if callees.map(has_own).fold(false, |any, has| any | has) {
            expand(
                &mut ir,
                |op| matches!(op, Op::Call(callee) if own[callee].is_some()),
                |ir, inst| {
                    let Op::Call(callee) = inst.op else { return None };
                    ir.call(own[&callee]?, &module.functions[callee].signature, &inst.args).first().copied()
                },
            );
            changed.push(function);
        }
        module.functions[function].definition = ir.finish();
    }
    changed
}

/// Adds the library's definition of a math function, and all that it calls, under internal names.
fn own_version(module: &mut Module, function: FuncId, library: &dyn Fn(&str) -> Option<Module>) -> Option<FuncId> {
    let Function { symbol: Symbol { name, .. }, signature, definition: Definition::Declared, .. } =
        &module.functions[function]
    else {
        return None;
    };
    let mut source = library(name).filter(|_| is_math_function(name))?;
    let root = source
        .symbols_by_name()
        .get(&**name)?
        .function()
        .filter(|&root| source.functions[root].signature == *signature)?;
    let own_name = format!("{name}.lanes");
    let mut tried = Vec::new();
    while let Some(missing) = first_missing(&source, root) {
        if tried.contains(&missing) {
            return None;
        }
        source.link_from(&library(&missing)?, |name| name == missing);
        tried.push(missing);
    }
    for symbol in source.symbols().filter(|&symbol| source.is_defined(symbol)).collect::<Vec<_>>() {
        source.symbol_mut(symbol).linkage = Linkage::Internal;
        source.symbol_mut(symbol).name += ".lanes";
    }
    source.functions[root].symbol.linkage = Linkage::External;
    let symbol = Symbol { name: own_name.clone(), ..Symbol::default() };
    let own = module.functions.push(Function {
        symbol,
        signature: source.functions[root].signature.clone(),
        ..Function::default()
    });
    module.link_from(&source, |name| name == own_name);
    Some(own)
}

fn first_missing(module: &Module, root: FuncId) -> Option<String> {
    let reached = module.reachable(&[root.into()], |_| true);
    reached.into_iter().find(|&symbol| !module.is_defined(symbol)).map(|symbol| module.symbol(symbol).name.clone())
}
