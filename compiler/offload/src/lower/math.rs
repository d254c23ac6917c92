//! Lane functions get their math from the device library, inlined, so that it runs on all lanes at once.

use ferry_ir::*;
use rustc_hash::FxHashMap;

#[rustfmt::skip]
const STEMS: &[&str] = &[
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "ceil", "copysign", "cos", "cosh", "erf", "erfc",
    "exp", "exp10", "exp2", "expm1", "fabs", "fdim", "floor", "fma", "fmax", "fmin", "fmod", "hypot", "ilogb", "ldexp",
    "llrint", "llround", "log", "log10", "log1p", "log2", "logb", "lrint", "lround", "nearbyint", "nextafter", "pow",
    "remainder", "rint", "round", "roundeven", "scalbln", "scalbn", "sin", "sinh", "sqrt", "tan", "tanh", "tgamma",
    "trunc", "abs", "labs", "llabs",
];

/// These also store through a pointer. `lgamma` is in neither list, as it sets `signgam`.
const STORING_STEMS: &[&str] = &["frexp", "modf", "remquo", "sincos"];

/// Tells the library's symbols from the system's.
const SUFFIX: &str = ".lanes";

type Library<'a> = &'a dyn Fn(&str) -> Option<Module>;

/// Whether this is a function of the C library whose result, in a region, depends on its arguments alone.
pub fn is_math_function(name: &str) -> bool {
    has_stem(name, STEMS)
}

fn has_stem(name: &str, stems: &[&str]) -> bool {
    stems.contains(&name) || name.strip_suffix('f').is_some_and(|stem| stems.contains(&stem))
}

/// Redirects the math calls that are left in optimised lane functions to `library`'s definitions, and gives the
/// functions that are new or changed, to be optimised. The rest of the module keeps the system's.
pub fn inline_math(module: &mut Module, library: Library) -> Vec<FuncId> {
    let mut own: FxHashMap<FuncId, Option<FuncId>> = FxHashMap::default();
    let mut changed = Vec::new();
    let lane_functions =
        module.functions.iter().filter(|(_, function)| function.lanes.is_some() && function.body().is_some());
    for function in lane_functions.map(|(id, _)| id).collect::<Vec<_>>() {
        let body = module.functions[function].body().expect("filtered above");
        let calls: Vec<_> = body.live_insts().filter_map(|inst| Some((inst, body.callee(inst)?))).collect();
        for (inst, callee) in calls {
            if let Some(own) = *own.entry(callee).or_insert_with(|| declare_own(module, callee, library)) {
                module.functions[function].body_mut().expect("filtered above").insts[inst].op = Op::Call(own);
                changed.push(function);
            }
        }
    }
    changed.dedup();
    [define_own(module, library), changed].concat()
}

/// Declares the library's version of a math function, if it has one with the same signature.
fn declare_own(module: &mut Module, function: FuncId, library: Library) -> Option<FuncId> {
    let Function { symbol: Symbol { name, .. }, signature, definition: Definition::Declared, .. } =
        &module.functions[function]
    else {
        return None;
    };
    let source = (is_math_function(name) || has_stem(name, STORING_STEMS)).then(|| library(name))??;
    let theirs = source.symbols_by_name().get(&**name)?.function()?;
    let symbol = Symbol { name: format!("{name}{SUFFIX}"), ..Symbol::default() };
    let own = Function { symbol, signature: signature.clone(), ..Function::default() };
    (source.functions[theirs].signature == own.signature).then(|| module.functions.push(own))
}

/// Links in what [`declare_own`] declared and all that it needs, as internal symbols. Gives the functions among them.
fn define_own(module: &mut Module, library: Library) -> Vec<FuncId> {
    let mut defined = Vec::new();
    while let Some(name) = first_missing(module) {
        let mut source = library(&name).unwrap_or_else(|| panic!("the math library lacks `{name}`"));
        source.symbols().for_each(|symbol| source.symbol_mut(symbol).name += SUFFIX);
        for symbol in module.link_from(&source, |_| true) {
            // Until the end, so that later files find it.
            module.symbol_mut(symbol).linkage = Linkage::External;
            defined.push(symbol);
        }
    }
    defined.iter().for_each(|&symbol| module.symbol_mut(symbol).linkage = Linkage::Internal);
    defined.into_iter().filter_map(SymbolId::function).collect()
}

fn first_missing(module: &Module) -> Option<String> {
    let mut missing = module.symbols().filter(|&symbol| !module.is_defined(symbol));
    missing.find_map(|symbol| module.symbol(symbol).name.strip_suffix(SUFFIX)).map(str::to_owned)
}
