//! The values that can be computed when the function starts, and the run-time test that is made of them.

use ferry_ir::*;
use rustc_hash::FxHashMap;

use super::Function;
use super::accesses::MemoryAccess;
use super::prove::Formula;
use super::variables::Variable;
use crate::affine::{self, Evolution};
use crate::alias::Reach;
use crate::flow::dead_code;
use crate::simplify;

/// Straight-line code that says from the function's arguments whether a loop is parallel. It writes nothing that the
/// program can see, and never faults.
#[derive(Clone, Debug)]
pub struct Test {
    body: Body,
}

impl Test {
    /// Appends the test and gives its `Bool`. Memory must be as it is when the function starts with these arguments.
    pub fn emit(&self, builder: &mut Builder, arguments: &[Value]) -> Value {
        let copy = builder.body.import(&self.body).block(self.body.entry());
        builder.jump(Edge::new(copy, arguments));
        builder.switch_to(copy);
        std::mem::take(&mut builder.body.blocks[copy].terminator).operands()[0]
    }

    /// Whether it needs more than the arguments themselves and the addresses of variables.
    pub fn reads_memory(&self) -> bool {
        self.body.live_insts().any(|inst| matches!(self.body.insts[inst].op, Op::Load(_)))
    }
}

/// A 64-bit size or stride beyond this fails the test, so that its arithmetic is not at risk of overflow.
const MODEST: i128 = 1 << 40;

pub struct Symbols<'a> {
    function: &'a Function<'a>,
    /// Take loads to give what they would have given on entry, even if a write might come first.
    trust_memory: bool,
    /// Each such write and load, which the test must show to be apart.
    pub obligations: Vec<(MemoryAccess, MemoryAccess)>,
    builder: Builder,
    expressed: FxHashMap<Value, Option<Value>>,
    originals: FxHashMap<Value, Value>,
    numbered: FxHashMap<(Op, Values, Type), Value>,
    loads: Vec<Loaded>,
    depth: u32,
}

/// The test's copy of a load in `block`.
struct Loaded {
    address: Value,
    block: Block,
    value: Value,
}

impl<'a> Symbols<'a> {
    pub fn new(function: &'a Function<'a>, trust_memory: bool) -> Symbols<'a> {
        let params = function.body.params();
        let types: Vec<Type> = params.iter().map(|&param| function.body.ty(param)).collect();
        let builder = Builder::new(&Signature::of_scalars(&types, &[]));
        let pairs = || params.iter().copied().zip(builder.body.params().iter().copied());
        let expressed = pairs().map(|(param, copy)| (param, Some(copy))).collect();
        let originals = pairs().map(|(param, copy)| (copy, param)).collect();
        let numbered = FxHashMap::default();
        Symbols {
            function,
            trust_memory,
            obligations: Vec::new(),
            builder,
            expressed,
            originals,
            numbered,
            loads: Vec::new(),
            depth: 0,
        }
    }

    /// The test's own copy of a value, if it can have one.
    pub fn express(&mut self, evolution: &Evolution, value: Value) -> Option<Value> {
        if let Some(&known) = self.expressed.get(&value) {
            return known;
        }
        self.depth += 1;
        let copy = (self.depth < 32).then(|| self.copy(evolution, value)).flatten();
        self.depth -= 1;
        self.expressed.insert(value, copy);
        copy.inspect(|&copy| _ = self.originals.entry(copy).or_insert(value))
    }

    pub fn original(&self, symbol: Value) -> Value {
        self.originals[&symbol]
    }

    fn copy(&mut self, evolution: &Evolution, value: Value) -> Option<Value> {
        let Function { cx, body, .. } = *self.function;
        let (inst, ty) = match body.values[value].def {
            ValueDef::Constant(constant @ (Constant::Bits(_) | Constant::Symbol(_))) => {
                return Some(self.builder.body.constant(body.ty(value), constant));
            }
            ValueDef::Result(inst) if body.insts[inst].results.len() == 1 => (inst, body.ty(value)),
            _ => return None,
        };
        let InstData { op, args, .. } = &body.insts[inst];
        let is_load = matches!(op, Op::Load(Access { volatile: false, .. }));
        // The test may run on another thread or device than the loop.
        (is_load || (cx.effects(body, inst).is_empty() && !args.is_empty())).then_some(())?;
        let args: Values = args.iter().map(|&arg| self.express(evolution, arg)).collect::<Option<_>>()?;
        if !is_load {
            return Some(self.numbered(op.clone(), &args, ty));
        }
        let load = MemoryAccess::of_inst(self.function, inst, evolution.homes.of_inst(inst)?).next()?;
        let earlier = self.earlier_writes(evolution, &load)?;
        let address = self.harmless_address(evolution, &load, args[0])?;
        self.obligations.extend(earlier.into_iter().map(|write| (write, load)));
        // A copy of the same load that was reached whenever this one is gives the same value.
        let serves = |made: &&Loaded| {
            (made.address, self.builder.ty(made.value)) == (args[0], ty)
                && evolution.shape.dominators.dominates(made.block, load.block)
        };
        let value = self
            .loads
            .iter()
            .find(serves)
            .map(|made| made.value)
            .unwrap_or_else(|| self.numbered(op.clone(), &[address], ty));
        self.loads.push(Loaded { address: args[0], block: load.block, value });
        Some(value)
    }

    fn numbered(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        *self.numbered.entry((op.clone(), args.into(), ty)).or_insert_with(|| self.builder.value(op, args, ty))
    }

    /// The writes that may change what a load gives before it runs, if the test can rule them out.
    fn earlier_writes(&self, evolution: &Evolution, load: &MemoryAccess) -> Option<Vec<MemoryAccess>> {
        let (body, shape) = (self.function.body, evolution.shape);
        let outermost = shape.forest.enclosing(load.block).last();
        let mut writes = Vec::new();
        let mut is_before = true;
        for &block in shape.cfg.order() {
            let repeats = outermost.is_some_and(|id| shape.forest.contains(id, block));
            for &inst in &body.blocks[block].insts {
                is_before &= inst != load.inst;
                let accesses = MemoryAccess::of_inst(self.function, inst, block).filter(|_| is_before || repeats);
                writes.extend(accesses.filter(|access| access.writes && access.may_share_object(load)));
            }
        }
        let can_be_tested = |write: &MemoryAccess| self.trust_memory && matches!(write.reach, Reach::At(_));
        writes.iter().all(can_be_tested).then_some(writes)
    }

    /// The load's address if the function would have reached it, and otherwise that of a spare slot.
    fn harmless_address(&mut self, evolution: &Evolution, load: &MemoryAccess, address: Value) -> Option<Value> {
        let Function { cx, body, ref post_dominators, .. } = *self.function;
        let Reach::At(location) = load.reach else { return None };
        if location.is_readable(cx.module, body) {
            return Some(address);
        }
        let (mut block, mut address) = (load.block, address);
        while let Some(above) = evolution.shape.dominators.immediate(block) {
            if !post_dominators.dominates(block, above) {
                let edge = evolution.only_entry(block)?;
                let Terminator::Branch(condition, _) = body.blocks[edge.from].terminator else { return None };
                let (condition, spare) = (self.express(evolution, condition)?, self.spare());
                let args = if edge.index == 0 { [condition, address, spare] } else { [condition, spare, address] };
                address = self.numbered(Op::Select, &args, Type::Ptr);
            }
            block = above;
        }
        Some(address)
    }

    fn spare(&mut self) -> Value {
        match self.builder.body.slots.keys().next() {
            Some(slot) => self.builder.body.constant(Type::Ptr, Constant::Slot(slot)),
            None => self.builder.slot(16, 16),
        }
    }

    pub fn into_test(mut self, formula: &Formula) -> Test {
        let holds = self.build(formula);
        self.builder.ret(&[holds]);
        let mut body = self.builder.body;
        simplify::values(self.function.cx, &mut body);
        dead_code::run(self.function.cx, &mut body);
        body.compact();
        Test { body }
    }

    fn build(&mut self, formula: &Formula) -> Value {
        let (op, parts) = match formula {
            Formula::All(parts) => (BinaryOp::And, parts),
            Formula::Any(parts) => (BinaryOp::Or, parts),
            Formula::NonNegative(sum) => {
                let mut is_modest = self.builder.int(Type::Bool, 1);
                let total = affine::build(&mut self.builder, sum, |builder, variable| {
                    let Variable::Symbol { value, reading, .. } = variable else {
                        unreachable!("tests hold only symbols")
                    };
                    if builder.ty(value) == Type::I64 {
                        let shifted = builder.binary_imm(BinaryOp::Add, value, MODEST);
                        let fits = builder.compare_imm(Condition::ULt, shifted, 2 * MODEST);
                        is_modest = builder.binary(BinaryOp::And, is_modest, fits);
                    }
                    affine::widen(builder, value, reading)
                });
                let holds = self.builder.compare_imm(Condition::SGe, total, 0);
                return self.builder.binary(BinaryOp::And, is_modest, holds);
            }
        };
        let neutral = self.builder.int(Type::Bool, (op == BinaryOp::And).into());
        parts.iter().fold(neutral, |so_far, part| {
            let part = self.build(part);
            self.builder.binary(op, so_far, part)
        })
    }
}
