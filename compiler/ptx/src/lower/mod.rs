//! Maps the abstract parallel constructs onto CUDA's grid. `docs/gpu.md` explains the execution model.
//!
//! The body of each fork is *specialised*: copied for the threads that run it there ([`context::Mode`]), given their
//! numbers as extra arguments, and later inlined. All other functions are *ordinary*: any one thread may call them,
//! and one hidden argument tells them where they are.

mod context;
mod convention;
mod fork;
mod frame;
mod group;
mod helpers;
mod kernel;
mod loops;
mod plan;
mod reduce;
mod steering;
mod survey;

use std::rc::Rc;

use ferry_ir::*;
use rustc_hash::FxHashSet;

use crate::edit::{prologue, rewrite, substitute};
use crate::{Library, link};
use context::{Context, Mode, Query, Runners, Spread};
use plan::{Plan, Style};
use survey::Survey;

/// The lowering that comes before any optimisation.
pub fn prepare(module: &mut Module) {
    loops::lower(module);
    convention::lower(module);
}

/// Lowers forks and reductions, and makes each kernel's fork name its entry function. Gives the launch's description
/// and a remark for each kernel.
pub fn lower(module: &mut Module, library: Library) -> Vec<(ferry_abi::kernel::Kernel, String)> {
    helpers::lower(module);
    link::complete(module, library, prepare);
    let survey = Rc::new(Survey::new(module.clone()));
    let mut lowering = Lowering { module, survey, plan: Plan::default(), lowered: FxHashSet::default() };
    let launches = (0..lowering.module.kernels.len()).map(|index| lowering.kernel(index)).collect();
    // An ordinary function starts threads only in a generic kernel.
    lowering.plan = Plan { style: Style::Generic, settings: true, ..Plan::default() };
    loop {
        link::complete(lowering.module, library, prepare);
        let reached = lowering.module.reachable(&link::roots(lowering.module), |_| true);
        let pending = reached.into_iter().filter_map(SymbolId::function).filter(|&id| lowering.is_pending(id));
        let pending: Vec<FuncId> = pending.collect();
        if pending.is_empty() {
            break;
        }
        pending.into_iter().for_each(|id| lowering.ordinary(id));
    }
    lowering.pass_contexts();
    launches
}

struct Lowering<'a> {
    module: &'a mut Module,
    survey: Rc<Survey>,
    /// Of the kernel that is being lowered.
    plan: Plan,
    lowered: FxHashSet<FuncId>,
}

/// Where an instruction is.
#[derive(Clone)]
struct Place {
    mode: Mode,
    context: Context,
    /// The pointers to variables of which each CUDA thread has an equal copy.
    replicated: FxHashSet<Value>,
}

impl Lowering<'_> {
    /// Whether a function is still to be lowered as an ordinary one. The body of a fork never is.
    fn is_pending(&self, id: FuncId) -> bool {
        self.module.functions[id].body().is_some() && !self.lowered.contains(&id) && !self.survey.is_fork_body(id)
    }

    fn ordinary(&mut self, id: FuncId) {
        let mut body = std::mem::take(self.module.functions[id].body_mut().expect("it is pending"));
        let (entry, named) = (body.entry(), body.params().len());
        let context = Context::add_parameters(&mut body);
        let runners = if self.survey.may_fork(id) { Runners::Unknown } else { Runners::One };
        self.body(id, &mut body, Mode::of(runners, Spread::Part), context);
        // Unpacking comes last, because lowering puts code that needs the context in front of the body.
        body.blocks[entry].params.truncate(named);
        let word = body.add_param(entry, Type::I32);
        let unpacked = prologue(&mut body, |b| Context::unpack(b, word));
        substitute(&mut body, &context.arguments().into_iter().zip(unpacked.arguments()).collect());
        self.define(id, body);
    }

    /// Calls a copy of `function` that is made for `mode`.
    fn call_specialised(
        &mut self,
        b: &mut Builder,
        function: FuncId,
        args: &[Value],
        mode: Mode,
        context: Context,
    ) -> Values {
        let survey = Rc::clone(&self.survey);
        let original = &survey.source.functions[function];
        let mut body = survey.body(function).clone();
        let inner = Context::add_parameters(&mut body);
        self.body(function, &mut body, mode, inner);
        let results: Vec<Type> = original.signature.result_types().collect();
        let copy = self.add_function(&original.symbol, body, &results);
        self.module.functions[copy].attributes = Attributes::ALWAYS_INLINE;
        b.inst(Op::Call(copy), &[args, &context.arguments()].concat(), &results)
    }

    /// Adds a lowered, internal function that is named after `origin`.
    fn add_function(&mut self, origin: &Symbol, body: Body, results: &[Type]) -> FuncId {
        let name = format!("{}.gpu{}", origin.name, self.module.functions.len());
        let symbol = Symbol { name, linkage: Linkage::Internal, loc: origin.loc, ..Symbol::default() };
        let signature = Signature::of_scalars(&[], results);
        let id = self.module.functions.push(Function { symbol, signature, ..Function::default() });
        self.define(id, body);
        id
    }

    fn define(&mut self, id: FuncId, body: Body) {
        let function = &mut self.module.functions[id];
        let params = body.params().iter().map(|&param| Passed::Scalar(body.ty(param), Extension::None));
        function.signature.params = params.collect();
        function.definition = Definition::Body(Box::new(body));
        self.lowered.insert(id);
    }

    fn body(&mut self, function: FuncId, body: &mut Body, mode: Mode, context: Context) {
        let replicated = mode.replicated.iter().map(|&index| body.params()[index]).collect();
        let mut place = Place { mode, context, replicated };
        if place.mode.runners != Runners::One && self.survey.may_fork(function) {
            frame::move_allocas_to_heap(self.module, body);
        }
        if matches!(place.mode.runners, Runners::Warp | Runners::Block) {
            return self.group_body(body, &mut place);
        }
        let shared = if place.mode.runners == Runners::One { Vec::new() } else { self.reachable_slots(body) };
        rewrite(body, |b, _, inst| self.inst(b, inst, &place));
        self.share_slots(body, &shared, &place);
    }

    fn inst(&mut self, b: &mut Builder, inst: &InstData, place: &Place) -> Option<Values> {
        let results: Vec<Type> = inst.results.iter().map(|&result| b.ty(result)).collect();
        match &inst.op {
            Op::Fork(_) => self.fork(b, inst, place),
            Op::Reduce(reduce) => self.reduce(b, reduce, &inst.args, place),
            Op::Call(callee) => {
                let function = &self.module.functions[*callee];
                if let Some(query) = Query::of(function) {
                    return Some(place.context.answer(b, query, inst));
                }
                if link::driver_name(function).is_some() {
                    return None;
                }
                if matches!(place.mode.runners, Runners::Warp | Runners::Block) && self.survey.is_for_groups(*callee) {
                    let mode = Mode::of(place.mode.runners, place.mode.threads);
                    return Some(self.call_specialised(b, *callee, &inst.args, mode, place.context));
                }
                return Some(call_ordinary(b, *callee, &inst.args, &results, place.context));
            }
            Op::CallPointer(signature) => {
                let mut signature = signature.clone();
                signature.params.push(Passed::Scalar(Type::I32, Extension::None));
                let args = [&inst.args[..], &[place.context.pack(b)]].concat();
                return Some(b.inst(Op::CallPointer(signature), &args, &results));
            }
            _ => return None,
        }
        Some(Values::new())
    }

    /// Calls a function of the device library from lowered code.
    fn call_library(
        &mut self,
        b: &mut Builder,
        name: &str,
        args: &[Value],
        results: &[Type],
        context: Context,
    ) -> Values {
        let params: Vec<Type> = args.iter().map(|&arg| b.ty(arg)).collect();
        let callee = link::declare(self.module, name, &params, results);
        call_ordinary(b, callee, args, results, context)
    }

    /// Gives the hidden parameter to the functions that other files define, and drops what was not lowered.
    fn pass_contexts(&mut self) {
        *self.module = self.module.extract(&link::roots(self.module), |_| true).0;
        for function in self.module.functions.values_mut() {
            if function.body().is_none() && link::driver_name(function).is_none() {
                function.signature.params.push(Passed::Scalar(Type::I32, Extension::None));
            }
        }
    }
}

fn call_ordinary(b: &mut Builder, callee: FuncId, args: &[Value], results: &[Type], context: Context) -> Values {
    let args = [args, &[context.pack(b)]].concat();
    b.inst(Op::Call(callee), &args, results)
}
