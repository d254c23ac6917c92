//! Joins images into one PTX module that holds an owner's kernels and what they can reach.
//!
//! A kernel that reaches a symbol which the device lacks is left out, with the chain of references that leads there;
//! the other kernels are not affected.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::fmt;

use super::text::{Writer, handle_placeholder};
use super::{Body, Resolver, SymbolId, Unit, stack};
use crate::device::{ENVIRONMENT, HOST_CALLS, INDIRECT_TABLE};

#[derive(Clone, Debug)]
pub struct Module {
    pub ptx: String,
    /// Every kernel of the owner's units.
    pub kernels: Vec<JoinedKernel>,
    /// The cells that the loader must fill.
    pub cells: Vec<Cell>,
    /// The symbols whose addresses the loader needs, as listed in [`super::ADDRESS_TABLE`]: data that variables' initial
    /// values name, and the functions for the [`INDIRECT_TABLE`].
    pub addressed: Vec<SymbolId>,
    /// The units that gave it a symbol.
    pub units: BTreeSet<usize>,
    /// If the driver cannot size a kernel's stack, the part of it that is known.
    pub dynamic_stack: Option<u64>,
}

#[derive(Clone, Debug)]
pub struct JoinedKernel {
    pub unit: usize,
    /// An index into the unit's kernels.
    pub index: usize,
    /// The name of its `.entry`.
    pub entry: Result<String, Missing>,
}

#[derive(Clone, Debug)]
pub struct Cell {
    pub name: String,
    pub target: Target,
}

/// What a name refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Symbol(SymbolId),
    Environment,
    HostCalls,
    IndirectTable,
}

const RUNTIME_VARIABLES: [(&str, Target); 3] =
    [(ENVIRONMENT, Target::Environment), (HOST_CALLS, Target::HostCalls), (INDIRECT_TABLE, Target::IndirectTable)];

/// Why a kernel cannot run on a GPU.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Missing {
    /// The references that lead from the kernel to the cause: a `FILE:LINE` and the name that is used there.
    pub chain: Vec<(String, String)>,
    /// The `FILE:LINE` and the reason, if the last symbol is [`Body::Unsupported`]; if not, it is undefined.
    pub unsupported: Option<(String, String)>,
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let culprit = self.chain.last().map_or("the region".to_owned(), |(_, name)| format!("'{name}'"));
        match &self.unsupported {
            Some((place, reason)) => write!(f, "{culprit} cannot run on a GPU: {reason} ({place})")?,
            None => write!(
                f,
                "{culprit} has no device version; if it is yours, mark its definition with 'acc routine', \
                 'acc declare' or 'omp declare target'"
            )?,
        }
        let mut user = "the region".to_owned();
        for (place, name) in &self.chain {
            write!(f, "\n  {place}: {user} uses '{name}'")?;
            user = format!("'{name}'");
        }
        Ok(())
    }
}

/// Makes the module of the units that `owner` holds. The text depends only on the units and their order.
pub fn join(units: &[Unit], owner: u64) -> Module {
    let resolver = Resolver::new(units);
    let faults = Faults::find(&resolver);
    let entries: Vec<(usize, SymbolId)> = (units.iter().enumerate().filter(|(_, unit)| unit.owner == owner))
        .flat_map(|(unit, Unit { manifest, .. })| {
            manifest.kernels.iter().map(move |kernel| SymbolId { unit, index: kernel.symbol as usize }).enumerate()
        })
        .collect();

    let mut reach = Reach::default();
    for &(_, id) in entries.iter().filter(|(_, id)| faults.is_sound(*id)) {
        reach.visit(&resolver, id);
    }
    for (id, symbol) in resolver.symbols().filter(|(id, _)| units[id.unit].owner == owner) {
        // The host may copy such a variable before any kernel uses it, so its addresses are always needed.
        if has_cell(&symbol.body) && !symbol.references.is_empty() && faults.is_sound(id) {
            reach.visit(&resolver, id);
        }
    }
    let calls_pointers = reach.runtime_variables.contains_key(&Target::IndirectTable);
    let mut callable = if calls_pointers { callable_functions(&resolver) } else { Vec::new() };
    callable.retain(|&id| faults.is_sound(id));
    callable.iter().for_each(|&id| reach.visit(&resolver, id));
    reach.addressed.extend(&callable);
    reach.addressed.sort_unstable();
    reach.addressed.dedup();

    let writer = Writer::new(units, &resolver, &reach.order);
    let kernels = entries.iter().map(|&(index, id)| {
        let entry = faults.explain(&resolver, id).map_or_else(|| Ok(writer.name(id).to_owned()), Err);
        JoinedKernel { unit: id.unit, index, entry }
    });
    let kernels = kernels.collect();
    let variables = reach.order.iter().filter(|&&id| has_cell(&resolver.symbol(id).body));
    let cells: Vec<Cell> = (variables.map(|&id| Cell { name: writer.name(id).to_owned(), target: Target::Symbol(id) }))
        .chain(reach.runtime_variables.iter().map(|(&target, &name)| Cell { name: name.to_owned(), target }))
        .collect();
    let ptx = writer.finish(cells.iter().map(|cell| cell.name.as_str()), &reach.addressed);
    let units = reach.order.iter().map(|id| id.unit).collect();
    let dynamic_stack = stack::open_ended(&resolver, &reach.order, entries.iter().map(|&(_, id)| id), &callable);
    Module { ptx, kernels, cells, addressed: reach.addressed, units, dynamic_stack }
}

/// The functions that a pointer may lead to, whichever module or the host has made it.
fn callable_functions(resolver: &Resolver) -> Vec<SymbolId> {
    let mut callable = Vec::new();
    for (id, symbol) in resolver.symbols() {
        let names = symbol.references.iter().map(|reference| reference.name.as_str());
        let names: Vec<&str> = match &symbol.body {
            Body::Function { text, indirect, .. } => {
                let pointed_to = names.filter(|name| text.definition.contains(&handle_placeholder(name)));
                pointed_to.chain(indirect.then_some(symbol.name.as_str())).collect()
            }
            _ => names.collect(),
        };
        callable.extend(names.into_iter().filter_map(|name| resolver.resolve(id.unit, name)));
    }
    callable.retain(|&id| matches!(resolver.symbol(id).body, Body::Function { .. }));
    callable
}

fn has_cell(body: &Body) -> bool {
    matches!(body, Body::Variable(_) | Body::HostRegion)
}

fn runtime_variable(name: &str) -> Option<(&'static str, Target)> {
    RUNTIME_VARIABLES.into_iter().find(|(known, _)| *known == name)
}

/// The symbols that lead to something that the device lacks.
struct Faults(HashMap<SymbolId, Fault>);

#[derive(Clone, Copy)]
enum Fault {
    Unsupported,
    /// The index of the reference that is on a shortest path to the cause.
    Through(usize),
}

impl Faults {
    fn find(resolver: &Resolver) -> Faults {
        let mut users: HashMap<SymbolId, Vec<(SymbolId, Fault)>> = HashMap::new();
        let mut pending = VecDeque::new();
        for (id, symbol) in resolver.symbols() {
            if let Body::Unsupported(_) = symbol.body {
                pending.push_back((id, Fault::Unsupported));
            }
            for (index, reference) in symbol.references.iter().enumerate() {
                match resolver.resolve(id.unit, &reference.name) {
                    Some(target) => users.entry(target).or_default().push((id, Fault::Through(index))),
                    None if runtime_variable(&reference.name).is_some() => {}
                    None => pending.push_back((id, Fault::Through(index))),
                }
            }
        }
        let mut faults = HashMap::new();
        while let Some((id, fault)) = pending.pop_front() {
            faults.entry(id).or_insert(fault);
            pending.extend(users.remove(&id).unwrap_or_default());
        }
        Faults(faults)
    }

    fn is_sound(&self, id: SymbolId) -> bool {
        !self.0.contains_key(&id)
    }

    fn explain(&self, resolver: &Resolver, kernel: SymbolId) -> Option<Missing> {
        let mut missing = Missing { chain: Vec::new(), unsupported: None };
        let mut next = Some(kernel);
        while let Some(id) = next.take() {
            let symbol = resolver.symbol(id);
            if let Fault::Through(index) = *self.0.get(&id)? {
                let reference = &symbol.references[index];
                missing.chain.push((resolver.describe(id.unit, reference.location), reference.name.clone()));
                next = resolver.resolve(id.unit, &reference.name);
            } else if let Body::Unsupported(reason) = &symbol.body {
                missing.unsupported = Some((resolver.describe(id.unit, symbol.location), reason.clone()));
            }
        }
        Some(missing)
    }
}

/// A depth-first walk over references.
#[derive(Default)]
struct Reach {
    /// Each symbol comes after those that it refers to, cycles aside.
    order: Vec<SymbolId>,
    seen: HashSet<SymbolId>,
    runtime_variables: BTreeMap<Target, &'static str>,
    addressed: Vec<SymbolId>,
}

impl Reach {
    fn visit(&mut self, resolver: &Resolver, root: SymbolId) {
        if !self.seen.insert(root) {
            return;
        }
        let mut path = vec![(root, resolver.symbol(root).references.iter())];
        while let Some((id, references)) = path.last_mut() {
            let (id, body) = (*id, &resolver.symbol(*id).body);
            let Some(reference) = references.next() else {
                self.order.push(id);
                path.pop();
                continue;
            };
            let Some(target) = resolver.resolve(id.unit, &reference.name) else {
                self.runtime_variables.extend(runtime_variable(&reference.name).map(|(name, target)| (target, name)));
                continue;
            };
            let symbol = resolver.symbol(target);
            if has_cell(body) && matches!(symbol.body, Body::Data(_)) {
                self.addressed.push(target);
            }
            if self.seen.insert(target) {
                path.push((target, symbol.references.iter()));
            }
        }
    }
}
