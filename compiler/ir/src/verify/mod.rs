//! The verifier. Valid IR keeps these invariants:
//!
//! - Symbol names are unique, every reference names a symbol of the module, and data fits its variable.
//! - The layout lists each block once and starts with the entry, which no edge leads to and whose parameters match
//!   the signature. An instruction is in one block at most.
//! - A value's `def` names the block or instruction that lists it.
//! - Every edge leads to a block of the layout, with an argument of the right type for each parameter.
//! - In a reachable block, the definition of each value that is used is in the layout, and dominates the use.
//! - Each operation and terminator has the argument and result types that its documentation gives. Alignments are
//!   powers of two, and a `Bool` is never in memory or a signature.
//! - A switch has one edge more than it has cases, and its cases are disjoint and fit its type.
//! - The address of a thread-local variable is never a constant.
//! - `unaliased` lists only pointer parameters of the function.

mod types;

use rustc_hash::FxHashSet;

use crate::analysis::{Cfg, Dominators};
use crate::text::{inst_to_string, terminator_to_string};
use crate::*;

/// A broken invariant. It is a fault of the compiler, never of the program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VerifyError {
    pub symbol: String,
    pub problem: String,
}

impl std::fmt::Display for VerifyError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "invalid IR in @{}: {}", self.symbol, self.problem)
    }
}

impl std::error::Error for VerifyError {}

type Check = Result<(), String>;

fn require(holds: bool, problem: &str) -> Check {
    if holds { Ok(()) } else { Err(problem.to_owned()) }
}

pub fn verify(module: &Module) -> Result<(), VerifyError> {
    let mut names = FxHashSet::default();
    for id in module.symbols() {
        let name = &module.symbol(id).name;
        require(names.insert(name), "another symbol has this name")
            .and_then(|()| check_symbol(module, id))
            .map_err(|problem| VerifyError { symbol: name.clone(), problem })?;
    }
    Ok(())
}

/// Checks a body that is meant for a function of `module`, which need not hold it at the moment.
pub fn verify_body(module: &Module, function: FuncId, body: &Body) -> Result<(), VerifyError> {
    let function = &module.functions[function];
    check_body(module, &function.signature, body)
        .map_err(|problem| VerifyError { symbol: function.symbol.name.clone(), problem })
}

fn check_symbol(module: &Module, id: SymbolId) -> Check {
    match id {
        SymbolId::Function(function) => {
            let function = &module.functions[function];
            types::check_signature(&function.signature)?;
            if let Some(body) = function.body() {
                return check_body(module, &function.signature, body);
            }
        }
        SymbolId::Global(global) => {
            let global = &module.globals[global];
            if let Contents::Data { bytes, pointers } = &global.contents {
                let ends = pointers.iter().map(|pointer| pointer.offset + 8).chain([bytes.len() as u64]);
                require(ends.max() <= Some(global.size), "the data is larger than the variable")?;
            }
        }
    }
    let mut all_exist = true;
    module.for_each_reference(id, |target, _| all_exist &= module.has_symbol(target));
    require(all_exist, "it refers to a symbol that the module lacks")
}

fn check_body(module: &Module, signature: &Signature, body: &Body) -> Check {
    let places = check_layout(body)?;
    let param_types = body.params().iter().map(|&param| body.ty(param));
    require(param_types.eq(signature.argument_types()), "the entry's parameters do not match the signature")?;
    let is_pointer_param = |value: &Value| body.params().contains(value) && body.ty(*value) == Type::Ptr;
    require(body.unaliased.iter().all(is_pointer_param), "an unaliased value is not a pointer parameter")?;

    let cfg = Cfg::new(body);
    let checker = Checker { module, signature, body, dominators: Dominators::new(body, &cfg), cfg, places };
    for (number, &block) in body.layout.iter().enumerate() {
        for (position, &inst) in (1..).zip(&body.blocks[block].insts) {
            checker
                .uses(body.insts[inst].args.iter().copied(), block, position)
                .and_then(|()| types::check_inst(module, body, &body.insts[inst]))
                .map_err(|problem| format!("{problem}, in b{number} at `{}`", inst_to_string(module, body, inst)))?;
        }
        checker
            .terminator(block)
            .map_err(|problem| format!("{problem}, in b{number} at `{}`", terminator_to_string(module, body, block)))?;
    }
    Ok(())
}

/// For each live value, its block and its position there: 0 for a parameter, and from 1 for results.
type Places = SecondaryMap<Value, Option<(Block, u32)>>;

fn check_layout(body: &Body) -> Result<Places, String> {
    require(!body.layout.is_empty(), "the body has no blocks")?;
    let (mut blocks, mut insts, mut places) = (EntitySet::new(), EntitySet::new(), Places::new());
    let mut define = |value: Value, def, place| {
        let is_new = places[value].replace(place).is_none();
        require(is_new && body.values[value].def == def, "a value is not listed by its definition alone")
    };
    for &block in &body.layout {
        require(blocks.insert(block), "a block is in the layout twice")?;
        body.blocks[block].params.iter().try_for_each(|&param| define(param, ValueDef::Param(block), (block, 0)))?;
        for (position, &inst) in (1..).zip(&body.blocks[block].insts) {
            require(insts.insert(inst), "an instruction is in two places")?;
            let results = &body.insts[inst].results;
            results.iter().try_for_each(|&result| define(result, ValueDef::Result(inst), (block, position)))?;
        }
    }
    for to in body.layout.iter().flat_map(|&block| body.successors(block)) {
        require(blocks.contains(to), "an edge leads out of the layout")?;
        require(to != body.entry(), "an edge leads to the entry")?;
    }
    Ok(places)
}

struct Checker<'a> {
    module: &'a Module,
    signature: &'a Signature,
    body: &'a Body,
    cfg: Cfg,
    dominators: Dominators,
    places: Places,
}

impl Checker<'_> {
    fn uses(&self, values: impl Iterator<Item = Value>, block: Block, position: u32) -> Check {
        for value in values {
            require(self.body.values.is_valid(value), "a value is not of this body")?;
            if let Some(constant) = self.body.as_constant(value) {
                self.constant(self.body.ty(value), constant)?;
            } else if self.cfg.is_reachable(block) {
                let (home, defined_at) = self.places[value].ok_or("a value's definition is not in the layout")?;
                let available =
                    if home == block { defined_at < position } else { self.dominators.dominates(home, block) };
                require(available, "a definition does not dominate its use")?;
            }
        }
        Ok(())
    }

    fn constant(&self, ty: Type, constant: Constant) -> Check {
        match constant {
            Constant::Bits(bits) => require(bits <= ty.mask(), "a constant is wider than its type"),
            Constant::Symbol(symbol) => {
                require(ty == Type::Ptr && self.module.has_symbol(symbol), "an address names no symbol")?;
                let thread_local = symbol.global().is_some_and(|global| self.module.globals[global].thread_local);
                require(!thread_local, "the address of a thread-local variable is a constant")
            }
            Constant::Slot(slot) => {
                let slot = self.body.slots.get(slot).filter(|_| ty == Type::Ptr).ok_or("an address names no slot")?;
                require(slot.align.is_power_of_two(), "a slot's alignment is not a power of two")
            }
            Constant::Undefined => Ok(()),
        }
    }

    fn terminator(&self, block: Block) -> Check {
        let body = self.body;
        let terminator = &body.blocks[block].terminator;
        self.uses(terminator.uses(), block, u32::MAX)?;
        let ty = |value: &Value| body.ty(*value);
        for edge in terminator.edges() {
            let fits = edge.args.iter().map(ty).eq(body.blocks[edge.to].params.iter().map(ty));
            require(fits, "an edge's arguments do not match its target's parameters")?;
        }
        match terminator {
            Terminator::Branch(condition, _) => require(ty(condition) == Type::Bool, "a condition is not a bool"),
            Terminator::Switch { value, cases, edges } => {
                require(ty(value).is_int(), "a switch is not on an integer")?;
                require(edges.len() == cases.len() + 1, "a switch needs one edge more than it has cases")?;
                let mut cases = cases.clone();
                cases.sort_unstable();
                let fit = cases.iter().all(|&(low, high)| low <= high && high <= ty(value).mask());
                require(fit && cases.windows(2).all(|pair| pair[0].1 < pair[1].0), "cases overlap or do not fit")
            }
            Terminator::Return(values) => {
                require(values.iter().map(ty).eq(self.signature.result_types()), "results do not match the signature")
            }
            Terminator::Jump(_) | Terminator::Trap | Terminator::Unreachable => Ok(()),
        }
    }
}
