//! Begins a long, simple loop with a partial vector, so that its stores from then on are aligned.
//!
//! A vector access that straddles two cache lines costs as much as two, and cannot bypass the cache.

use ferry_ir::analysis::{Cfg, Dominators, EdgeRef, LoopForest};
use ferry_ir::{BinaryOp, Block, Body, Builder, Cast, Condition, Edge, Op, Terminator, Type, Value, ValueDef, Values};
use rustc_hash::FxHashMap;

use super::guard::Guard;
use crate::shape::Shapes;

const CACHE_LINE: i128 = 64;
const FEWEST_ITERATIONS: i128 = 256;
/// A longer body is not bound by its accesses.
const MAX_INSTRUCTIONS: usize = 80;

/// Finds the store to align: its address and size. Sums must not depend on where arrays lie, so a loop with a
/// reduction is left alone.
pub fn leading_store(body: &Body, shapes: &Shapes, blocks: &[Block]) -> Option<(Value, u32)> {
    let insts = || blocks.iter().flat_map(|&block| &body.blocks[block].insts).map(|&inst| &body.insts[inst]);
    let carries_sum = |&param: &Value| !shapes.is_uniform(param) || body.ty(param).is_float();
    if insts().count() > MAX_INSTRUCTIONS || body.blocks[blocks[0]].params.iter().any(carries_sum) {
        return None;
    }
    let stores = insts()
        .filter(|inst| matches!(inst.op, Op::Store(_)))
        .map(|inst| (inst.args[0], body.ty(inst.args[1]).bytes()));
    stores.into_iter().find(|&(pointer, size)| size >= 4 && shapes.of(pointer).stride() == Some(size.into()))
}

/// Puts a masked copy of the guard's loop, which `latch` takes round again, before the loop for full vectors that `full` heads.
pub fn peel(builder: &mut Builder, guard: &Guard, blocks: &[Block], latch: EdgeRef, store: (Value, u32), full: Block) {
    let cfg = Cfg::new(&builder.body);
    let forest = LoopForest::new(&cfg, &Dominators::new(&builder.body, &cfg));
    let Some(entries) = forest.headed_by(full).map(|id| forest.entries(&cfg, id).collect::<Vec<_>>()) else { return };
    let (originals, measure) = (builder.body.blocks[guard.block].params.clone(), builder.add_block());
    let firsts: Values = originals.iter().map(|&param| builder.body.add_param(measure, builder.ty(param))).collect();
    let is_local = |body: &Body, value: Value| match body.values[value].def {
        ValueDef::Param(block) => blocks.contains(&block),
        ValueDef::Result(inst) => blocks.iter().any(|&block| body.blocks[block].insts.contains(&inst)),
        ValueDef::Constant(_) => false,
    };
    builder.switch_to(measure);
    let mut at_start = Substitution {
        op: Op::LaneIndex,
        by: builder.int(Type::I32, 0),
        known: originals.iter().copied().zip(firsts.clone()).collect(),
    };
    let Some(address) = at_start.apply(builder, store.0, &is_local, 0) else { return };
    let address = builder.cast(Cast::Bits, address, Type::I64);
    let gap = builder.binary_imm(BinaryOp::Mul, address, -1);
    let gap = builder.binary_imm(BinaryOp::And, gap, CACHE_LINE - 1);
    let count = builder.binary_imm(BinaryOp::LShr, gap, store.1.ilog2().into());
    let (count, lanes) = (builder.resize(count, Type::I32, false), builder.value(Op::LaneCount, &[], Type::I32));
    let last = builder.binary_imm(BinaryOp::Sub, lanes, 1);
    let count = builder.binary(BinaryOp::And, count, last);

    let mut advanced = Substitution { op: Op::LaneCount, by: count, known: at_start.known };
    advanced.known.retain(|value, _| originals.contains(value));
    let nexts = builder.body.edge(latch).args.clone();
    let Some(nexts) = nexts.iter().map(|&next| advanced.apply(builder, next, &is_local, 0)).collect::<Option<Values>>()
    else {
        return;
    };
    let Some(index) = originals.iter().position(|&param| param == guard.bound) else { return };

    let copy = builder.body.duplicate_blocks(blocks);
    builder.body.blocks[copy.block(latch.from)].terminator = Terminator::Jump(Edge::new(full, &nexts));
    let (lane, choice) = (builder.value(Op::LaneIndex, &[], Type::I32), builder.add_block());
    let test = builder.compare([Condition::SLt, Condition::SGe][guard.taken], lane, count);
    if let Terminator::Branch(condition, _) = &mut builder.body.blocks[copy.block(guard.block)].terminator {
        *condition = test;
    }
    builder.jump(Edge::new(copy.block(guard.block), &firsts));

    let params: Values = originals.iter().map(|&param| builder.body.add_param(choice, builder.ty(param))).collect();
    builder.switch_to(choice);
    let is_long = builder.compare_imm(Condition::SGe, params[index], FEWEST_ITERATIONS);
    builder.branch(is_long, Edge::new(measure, &params), Edge::new(full, &params));
    entries.into_iter().for_each(|entry| builder.body.edge_mut(entry).to = choice);
}

/// Computes values again, with another value in place of an operation's result.
struct Substitution {
    op: Op,
    by: Value,
    known: FxHashMap<Value, Value>,
}

impl Substitution {
    /// Gives `None` if that needs a value of the loop that is not plain arithmetic.
    fn apply(
        &mut self,
        builder: &mut Builder,
        value: Value,
        is_local: &impl Fn(&Body, Value) -> bool,
        depth: u32,
    ) -> Option<Value> {
        const MAX_DEPTH: u32 = 24;
        if let Some(&known) = self.known.get(&value) {
            return Some(known);
        }
        let is_own = is_local(&builder.body, value);
        let new = match builder.body.defining_inst(value).filter(|inst| inst.op.effects().is_empty()).cloned() {
            Some(inst) if inst.op == self.op => self.by,
            Some(_) if depth == MAX_DEPTH => return None,
            Some(inst) => {
                let args = inst.args.iter().map(|&arg| self.apply(builder, arg, is_local, depth + 1));
                let args: Values = args.collect::<Option<_>>()?;
                if is_own || args != inst.args { builder.value(inst.op, &args, builder.ty(value)) } else { value }
            }
            None if is_own => return None,
            None => value,
        };
        self.known.insert(value, new);
        Some(new)
    }
}
