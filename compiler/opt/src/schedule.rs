//! The order of work over a module: callees before callers, and in parallel where neither calls the other.
//!
//! A function sees only what earlier waves made, so the result does not depend on the number of threads.

use ferry_ir::*;
use rayon::prelude::*;

use crate::inline::Callees;
use crate::pipeline::Pipeline;
use crate::{Failure, Options, Target};

pub fn whole_module(module: &mut Module, options: &Options) -> Result<(), Failure> {
    let functions = drop_unreferenced(module);
    let mut callees = Callees::new(module);
    callees.used_once = used_once(module);
    simplify(module, &functions, callees, options)?;
    let functions = drop_unreferenced(module);
    finish(module, &functions, options)
}

pub fn some_functions(module: &mut Module, functions: &[FuncId], options: &Options) -> Result<(), Failure> {
    let mut functions: Vec<FuncId> =
        functions.iter().copied().filter(|&id| module.functions[id].body().is_some()).collect();
    functions.sort_unstable();
    functions.dedup();
    simplify(module, &functions, Callees::new(module), options)?;
    finish(module, &functions, options)
}

pub fn tune_loops(module: &mut Module, options: &Options) -> Result<(), Failure> {
    let functions: Vec<FuncId> = module.functions.keys().collect();
    in_parallel(module, &functions, options, |pipeline| pipeline.tune_loops()).map(drop)
}

fn simplify(module: &mut Module, functions: &[FuncId], mut callees: Callees, options: &Options) -> Result<(), Failure> {
    functions.iter().for_each(|&id| _ = callees.pending.insert(id));
    for wave in waves(module, functions, &callees.pending) {
        let inferred = in_parallel(module, &wave, options, |pipeline| pipeline.simplify(&callees))?;
        for (id, attributes) in wave.into_iter().zip(inferred) {
            module.functions[id].attributes |= attributes;
            callees.pending.remove(id);
        }
    }
    Ok(())
}

fn finish(module: &mut Module, functions: &[FuncId], options: &Options) -> Result<(), Failure> {
    in_parallel(module, functions, options, |pipeline| pipeline.finish()).map(drop)
}

/// Runs `work` on each function's body, which is out of the module meanwhile.
fn in_parallel<T: Send>(
    module: &mut Module,
    functions: &[FuncId],
    options: &Options,
    work: impl Fn(Pipeline) -> Result<T, Failure> + Sync,
) -> Result<Vec<T>, Failure> {
    let take = |&id: &FuncId| Some((id, std::mem::take(module.functions[id].body_mut()?)));
    let mut bodies: Vec<(FuncId, Body)> = functions.iter().filter_map(take).collect();
    let shared = &*module;
    let run = |(id, body): &mut (FuncId, Body)| {
        let on_lanes = options.target == Target::Host && shared.functions[*id].lanes.is_some();
        let target = if on_lanes { Target::Lanes } else { options.target };
        work(Pipeline::new(shared, *id, body, &Options { target, ..*options }))
    };
    let results: Vec<_> = bodies.par_iter_mut().with_max_len(1).map(run).collect();
    for (id, body) in bodies {
        module.functions[id].definition = Definition::Body(Box::new(body));
    }
    results.into_iter().collect()
}

/// Groups functions so that each comes after those that it refers to, but for references that close a cycle.
fn waves(module: &Module, functions: &[FuncId], wanted: &EntitySet<FuncId>) -> Vec<Vec<FuncId>> {
    let referents = |id: FuncId| {
        let mut found = Vec::new();
        module
            .for_each_reference(id.into(), |target, _| found.extend(target.function().filter(|&f| wanted.contains(f))));
        found
    };
    let mut waves: Vec<Vec<FuncId>> = Vec::new();
    // One more than a finished function's wave, and 0 for others.
    let mut heights = SecondaryMap::<FuncId, usize>::new();
    let mut seen = EntitySet::new();
    for &root in functions {
        let mut stack = Vec::from_iter(seen.insert(root).then(|| (root, referents(root), 0)));
        while let Some((id, targets, next)) = stack.last_mut() {
            if let Some(&target) = targets.get(*next) {
                *next += 1;
                stack.extend(seen.insert(target).then(|| (target, referents(target), 0)));
            } else {
                let wave = targets.iter().map(|&target| heights[target]).max().unwrap_or(0);
                heights[*id] = wave + 1;
                waves.resize(waves.len().max(wave + 1), Vec::new());
                waves[wave].push(*id);
                stack.pop();
            }
        }
    }
    waves
}

fn used_once(module: &Module) -> EntitySet<FuncId> {
    let mut uses = SecondaryMap::<FuncId, u32>::new();
    let mut count = |target: SymbolId| target.function().into_iter().for_each(|id| uses[id] += 1);
    module.symbols().for_each(|id| module.for_each_reference(id, |target, _| count(target)));
    module.roots().into_iter().for_each(count);
    let is_internal = |id: FuncId| module.functions[id].symbol.linkage == Linkage::Internal;
    let mut once = EntitySet::new();
    once.extend(module.functions.keys().filter(|&id| uses[id] == 1 && is_internal(id)));
    once
}

/// Turns the definitions that no root leads to into declarations, and lists the bodies that are left.
fn drop_unreferenced(module: &mut Module) -> Vec<FuncId> {
    let mut roots = module.roots();
    // File-scope assembly names symbols in a way that the IR cannot see.
    let is_named = |&id: &SymbolId| module.assembly.iter().any(|text| text.contains(&module.symbol(id).name));
    roots.extend(module.symbols().filter(is_named));
    let live = module.reachable(&roots, |_| true);
    for id in module.symbols().filter(|id| live.binary_search(id).is_err()) {
        match id {
            SymbolId::Function(function) => module.functions[function].definition = Definition::Declared,
            SymbolId::Global(global) => module.globals[global].contents = Contents::Declared,
        }
    }
    live.into_iter().filter_map(SymbolId::function).filter(|&id| module.functions[id].body().is_some()).collect()
}
