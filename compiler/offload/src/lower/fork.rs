//! Forks on the host: teams and threads come from the runtime's pool, and lanes from the SIMD back end.
//!
//! ```text
//! fork thread|lane @body(a, n)     =>     words = {a, n}; ferry_fork(@body.entry, &words, THREADS, …)
//!                                         @body.entry(words): @body(words[0], words[1])     // a lane function
//! ```

use ferry_abi::threads::{FORK, ForkFlags, THREADS_ARE_FREE};
use ferry_ir::analysis::{Cfg, Dominators, LoopForest};
use ferry_ir::parallel::{Family, Fork, LaneFunction, LanePromise, Levels};
use ferry_ir::*;

use super::{Host, is_math_function};

/// What a call of a math function is taken to cost, in instructions.
const MATH_COST: u64 = 40;

/// What is decided about a fork while its body is still abstract.
#[derive(Clone, Copy, Default)]
pub(super) struct Plan {
    /// The instructions of one iteration, if the body is one loop whose members cannot tell each other apart.
    iteration_cost: Option<u64>,
}

impl Host<'_> {
    pub(super) fn plan_forks(&mut self) {
        for (&function, fork) in &self.forks {
            let Some(body) = self.module.functions[function].body() else { continue };
            let insts = || body.live_insts().map(|inst| &body.insts[inst]);
            let suits_lanes = insts().all(|inst| match &inst.op {
                Op::Reduce(reduce) => reduce.plain.is_some() && body.as_bits(inst.args[2]) == Some(1),
                _ => true,
            });
            let lane_loop =
                insts().find(|inst| matches!(&inst.op, Op::LoopBegin(nest) if nest.levels.contains(Levels::LANE)));
            let lanes =
                lane_loop.filter(|_| suits_lanes).map(|inst| LaneFunction { promise: fork.promise, loc: inst.loc });
            self.plans.insert(function, Plan { iteration_cost: iteration_cost(self.module, body) });
            self.module.functions[function].lanes = lanes;
        }
    }

    pub(super) fn fork(&mut self, ir: &mut Builder, inst: &InstData) -> Option<Value> {
        let Op::Fork(fork) = &inst.op else { return None };
        let (&[mut teams, threads, _, thread_limit, trip_count], arguments) =
            inst.args.split_first_chunk::<{ Fork::SIZES }>()?;
        let mut flags = self.threaded(fork.body, fork.levels);
        match fork.family {
            Family::OpenAcc if flags.is_empty() => {}
            Family::OpenAcc => flags |= ForkFlags::INDEPENDENT,
            // A target region starts a new initial thread, even inside a parallel region.
            Family::OpenMp if fork.levels.is_empty() => (flags, teams) = (ForkFlags::TEAMS, ir.int(Type::I32, 1)),
            Family::OpenMp => {}
        }
        if flags.is_empty() {
            ir.effect(Op::Call(fork.body), arguments);
            return None;
        }
        let words = ir.slot(8 * arguments.len().max(1) as u64, 8);
        for (index, &argument) in arguments.iter().enumerate() {
            let word = ir.offset(words, 8 * index as u64);
            ir.store(word, argument);
        }
        let teams_are_free = flags.contains(ForkFlags::TEAMS) && ir.body.as_bits(teams) == Some(0);
        let needs_threads = self.has_lanes(fork.body) && fork.promise == LanePromise::AsThreads && !teams_are_free;
        let entry =
            if needs_threads { self.entry_with_choice(fork.body) } else { add_word_entry(self.module, fork.body) };
        let cost = self.plans[&fork.body].iteration_cost.unwrap_or(0);
        let bounded = ir.binary_imm(BinaryOp::UMin, trip_count, u32::MAX.into());
        let work = ir.binary_imm(BinaryOp::Mul, bounded, cost.into());
        let (entry, flags) = (ir.address_of(SymbolId::Function(entry)), ir.int(Type::I32, flags.bits().into()));
        self.call(ir, FORK, &[entry, words, flags, teams, threads, thread_limit, work]);
        None
    }

    /// With one thread, the iterations of a `parallel for` run in order, and a program may count on that.
    fn entry_with_choice(&mut self, body: FuncId) -> FuncId {
        let mut in_order = Function { lanes: None, ..self.module.functions[body].clone() };
        in_order.symbol.name += ".in_order";
        if let Some(body) = in_order.body_mut() {
            fold_to_one_lane(body);
        }
        let in_order = self.module.functions.push(in_order);
        let (mut ir, arguments) = unpack_words(self.module, body);
        let are_free = self.call(&mut ir, THREADS_ARE_FREE, &[])[0];
        let (are_free, blocks) = (ir.compare_imm(Condition::Ne, are_free, 0), [ir.add_block(), ir.add_block()]);
        ir.branch(are_free, blocks[0], blocks[1]);
        for (block, callee) in blocks.into_iter().zip([body, in_order]) {
            ir.switch_to(block);
            ir.effect(Op::Call(callee), &arguments);
            ir.ret(&[]);
        }
        add_entry(self.module, body, ir)
    }
}

fn fold_to_one_lane(body: &mut Body) {
    let mut ir = Builder::resume(std::mem::take(body));
    super::expand(
        &mut ir,
        |op| matches!(op, Op::LaneIndex | Op::LaneCount | Op::LaneReduce(_)),
        |ir, inst| {
            Some(inst.args.first().copied().unwrap_or_else(|| ir.int(Type::I32, (inst.op == Op::LaneCount).into())))
        },
    );
    *body = ir.body;
}

/// Adds a function of an array of 8-byte words that calls `body` with them.
pub(crate) fn add_word_entry(module: &mut Module, body: FuncId) -> FuncId {
    let (mut ir, arguments) = unpack_words(module, body);
    ir.effect(Op::Call(body), &arguments);
    ir.ret(&[]);
    // Inlined, it would lose what its parameters promise.
    if module.functions[body].body().is_some_and(|body| !body.unaliased.is_empty()) {
        module.functions[body].attributes |= Attributes::NO_INLINE;
    }
    add_entry(module, body, ir)
}

fn unpack_words(module: &Module, body: FuncId) -> (Builder, Vec<Value>) {
    let mut ir = Builder::new(&Signature::of_scalars(&[Type::Ptr], &[]));
    ir.loc = module.functions[body].symbol.loc;
    let words = ir.body.params()[0];
    let load = |(index, ty)| {
        let word = ir.offset(words, 8 * index as u64);
        ir.load(ty, word)
    };
    let arguments = module.functions[body].signature.argument_types().enumerate().map(load).collect();
    (ir, arguments)
}

fn add_entry(module: &mut Module, body: FuncId, ir: Builder) -> FuncId {
    let mut symbol = module.functions[body].symbol.clone();
    symbol.name += &format!(".entry{}", module.functions.len());
    let signature = Signature::of_scalars(&[Type::Ptr], &[]);
    module.functions.push(Function { symbol, signature, definition: ir.finish(), ..Function::default() })
}

fn iteration_cost(module: &Module, body: &Body) -> Option<u64> {
    let cfg = Cfg::new(body);
    let loops = LoopForest::new(&cfg, &Dominators::new(body, &cfg));
    if cfg.order().iter().filter(|&&block| loops.headed_by(block).is_some()).count() != 1 {
        return None;
    }
    let cost = |inst: Inst| match &body.insts[inst].op {
        Op::Call(callee) => is_math_function(&module.functions[*callee].symbol.name).then_some(MATH_COST),
        Op::Load(access) | Op::Store(access) if access.volatile => None,
        // Unoptimised code loads and stores each of its variables.
        Op::Load(_) | Op::Store(_) if body.as_constant(body.insts[inst].args[0]).is_some() => Some(0),
        Op::Copy { .. } | Op::Fill { .. } => body.as_bits(body.insts[inst].args[2]).map(|bytes| bytes as u64 / 8),
        Op::AtomicUpdate(_, Ordering::Relaxed) => Some(MATH_COST),
        Op::CallPointer(_) | Op::Fork(_) | Op::Asm(_) | Op::ThreadLocalAddress(_) | Op::Fence(_) => None,
        Op::AtomicLoad(_) | Op::AtomicStore(_) | Op::AtomicUpdate(..) | Op::CompareExchange(_) => None,
        _ => Some(1),
    };
    body.live_insts().map(cost).sum()
}
