//! From the front end's module to code that needs only the host's back ends.
//!
//! In order: [`bind_api`] on the whole module; the device back end takes its copy; [`embed_image`]; [`lower_for_host`];
//! the optimiser; [`inline_math`].

mod api;
mod fork;
mod image;
mod loops;
mod math;
mod reduce;

pub use api::{ON_DEVICE, bind_api};
use ferry_abi::entry::EntryPoint;
use ferry_ir::parallel::{Family, Fork, Levels};
use ferry_ir::{Attributes, Block, Builder, FuncId, Function, Inst, InstData, Module, Op, Placement, Symbol};
use ferry_ir::{Terminator, Type, Value, Values};
pub(crate) use fork::add_word_entry;

pub use image::{DeviceCode, declare_image, embed_image};
pub use math::{inline_math, is_math_function};
use rustc_hash::FxHashMap;

use crate::records::signature_of;

/// Replaces the abstract parallel operations by threads, lane functions and plain loops.
pub fn lower_for_host(module: &mut Module) {
    module.kernels.clear();
    let mut forks = FxHashMap::default();
    let mut abstract_functions = Vec::new();
    for (id, function) in module.functions.iter_mut() {
        function.symbol.placement = Placement::Implicit;
        let Some(body) = function.body() else { continue };
        let mut found = body.live_insts().map(|inst| &body.insts[inst].op).filter(|op| is_abstract(op)).peekable();
        abstract_functions.extend(found.peek().map(|_| id));
        forks.extend(
            found.filter_map(|op| if let Op::Fork(fork) = op { Some((fork.body, (**fork).clone())) } else { None }),
        );
    }
    let mut host = Host { module, imports: FxHashMap::default(), forks, plans: FxHashMap::default() };
    host.plan_forks();
    // A fork may copy its body, so the bodies come first.
    for &function in &abstract_functions {
        host.lower_loops(function);
        host.rewrite(
            function,
            |op| matches!(op, Op::Reduce(_) | Op::OnDevice),
            |host, ir, inst| match &inst.op {
                Op::Reduce(reduce) => host.reduce(ir, function, reduce, &inst.args),
                _ => Some(ir.int(Type::Bool, 0)),
            },
        );
    }
    for &function in &abstract_functions {
        host.rewrite(function, |op| matches!(op, Op::Fork(_)), Host::fork);
    }
}

fn is_abstract(op: &Op) -> bool {
    matches!(op, Op::Fork(_) | Op::LoopBegin(_) | Op::Reduce(_) | Op::OnDevice)
}

struct Host<'a> {
    module: &'a mut Module,
    imports: FxHashMap<&'static str, FuncId>,
    /// The fork that runs each body.
    forks: FxHashMap<FuncId, Fork>,
    plans: FxHashMap<FuncId, fork::Plan>,
}

impl Host<'_> {
    fn call(&mut self, ir: &mut Builder, entry: EntryPoint, arguments: &[Value]) -> Values {
        let function = *self.imports.entry(entry.name).or_insert_with(|| import(self.module, entry));
        self.module.functions[function].attributes |= Attributes::ONCE_FOR_ALL_LANES;
        ir.call(function, &signature_of(entry), arguments)
    }

    /// Those of `levels` that are threads of the host, for code in `function`. OpenACC's workers are not.
    fn threaded(&self, function: FuncId, levels: Levels) -> ferry_abi::threads::ForkFlags {
        use ferry_abi::threads::ForkFlags;
        let is_open_acc = self.forks.get(&function).is_some_and(|fork| fork.family == Family::OpenAcc);
        let mut flags = ForkFlags::empty();
        flags.set(ForkFlags::TEAMS, levels.contains(Levels::TEAM));
        flags.set(ForkFlags::THREADS, levels.contains(Levels::THREAD) && !is_open_acc);
        flags
    }

    fn has_lanes(&self, function: FuncId) -> bool {
        self.module.functions[function].lanes.is_some()
    }

    fn rewrite(
        &mut self,
        function: FuncId,
        wanted: impl Fn(&Op) -> bool,
        mut replace: impl FnMut(&mut Self, &mut Builder, &InstData) -> Option<Value>,
    ) {
        let mut ir = take_body(self.module, function);
        expand(&mut ir, wanted, |ir, inst| replace(self, ir, inst));
        self.module.functions[function].definition = ir.finish();
    }
}

fn take_body(module: &mut Module, function: FuncId) -> Builder {
    Builder::resume(module.functions[function].body_mut().map(std::mem::take).expect("the function has a body"))
}

/// Lets `replace` build code in place of each wanted instruction, and give the value that stands for its result.
fn expand(
    ir: &mut Builder,
    wanted: impl Fn(&Op) -> bool,
    mut replace: impl FnMut(&mut Builder, &InstData) -> Option<Value>,
) {
    let mut renamed: FxHashMap<Value, Value> = FxHashMap::default();
    for block in ir.body.layout.clone() {
        if !ir.body.blocks[block].insts.iter().any(|&inst| wanted(&ir.body.insts[inst].op)) {
            continue;
        }
        let (insts, terminator, end) = open_block(ir, block);
        for inst in insts {
            if wanted(&ir.body.insts[inst].op) {
                let data = ir.body.insts[inst].clone();
                ir.loc = data.loc;
                renamed.extend(data.results.first().copied().zip(replace(ir, &data)));
            } else {
                ir.body.blocks[ir.block].insts.push(inst);
            }
        }
        ir.loc = end;
        ir.terminate(terminator);
    }
    if !renamed.is_empty() {
        ir.body.map_uses(|value| renamed.get(&value).copied().unwrap_or(value));
    }
}

/// Empties a block, to be built again.
fn open_block(ir: &mut Builder, block: Block) -> (Vec<Inst>, Terminator, ferry_ir::Loc) {
    ir.switch_to(block);
    let data = &mut ir.body.blocks[block];
    (std::mem::take(&mut data.insts), std::mem::take(&mut data.terminator), data.loc)
}

fn import(module: &mut Module, entry: EntryPoint) -> FuncId {
    let known = module.functions.iter().find(|(_, function)| function.symbol.name == entry.name).map(|(id, _)| id);
    known.unwrap_or_else(|| {
        let symbol = Symbol { name: entry.name.to_owned(), ..Symbol::default() };
        module.functions.push(Function { symbol, signature: signature_of(entry), ..Function::default() })
    })
}

/// A slot that a lane function hands to the runtime.
fn uniform_slot(ir: &mut Builder, size: u64) -> Value {
    let slot = ir.body.slots.push(ferry_ir::SlotData { size, align: 8, shared_by_lanes: true, variable: None });
    ir.body.constant(Type::Ptr, ferry_ir::Constant::Slot(slot))
}
