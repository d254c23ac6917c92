//! Puts a copy of the loop that needs no mask before it, for the iterations that fill all lanes.
//!
//! ```text
//! do if (lane < left) body;    =>    while (lanes - 1 < left) { body; if (!more) goto done; }
//! while (more);                      if (lane < left) body;
//! ```

use ferry_ir::analysis::{Cfg, Dominators, EdgeRef, LoopForest};
use ferry_ir::{
    ArithFlags, BinaryOp, Block, Body, Builder, Cast, Condition, Edge, InstData, Module, Op, Terminator, Type, Value,
    ValueDef,
};

use super::align;
use crate::shape::Shapes;

/// In a larger body one more mask costs less than compiling the body twice.
const MAX_DUPLICATED: usize = 400;

pub struct Guard {
    pub block: Block,
    /// Holds, between a lane's number and `bound`, for the lanes that take edge `taken`.
    below: Condition,
    pub bound: Value,
    pub taken: usize,
}

/// The loops must be closed. Gives the number of iterations, if it is a constant.
pub fn add_full_version(module: &Module, builder: &mut Builder) -> Option<u64> {
    let body = &builder.body;
    let cfg = Cfg::new(body);
    let shapes = Shapes::new(module, body);
    let guards = cfg.order().iter().filter_map(|&block| find(body, block));
    let guards: Vec<Guard> = guards.filter(|guard| shapes.is_uniform(guard.bound)).collect();
    let counts: Option<Vec<u64>> = guards.iter().map(|guard| first_bound(body, &cfg, guard.bound)).collect();
    for guard in guards.iter().rev() {
        duplicate(builder, &shapes, guard);
        narrow(builder, guard);
    }
    counts?.into_iter().max()
}

/// The blocks that test whether a lane has an iteration to run.
pub fn guarded_blocks(body: &Body) -> Vec<Block> {
    body.layout.iter().copied().filter(|&block| find(body, block).is_some()).collect()
}

fn find(body: &Body, block: Block) -> Option<Guard> {
    use Condition::*;
    let Terminator::Branch(condition, _) = body.blocks[block].terminator else { return None };
    let compare = body.defining_inst(condition)?;
    let Op::Compare(condition) = compare.op else { return None };
    let lane_first = is_extension_of(body, compare.args[0], &Op::LaneIndex);
    if !lane_first && !is_extension_of(body, compare.args[1], &Op::LaneIndex) {
        return None;
    }
    let (below, taken) = match (condition, lane_first) {
        (SLt, true) | (SGt, false) => (SLt, 0),
        (ULt, true) | (UGt, false) => (ULt, 0),
        (SGe, true) | (SLe, false) => (SLt, 1),
        (UGe, true) | (ULe, false) => (ULt, 1),
        _ => return None,
    };
    Some(Guard { block, below, bound: compare.args[usize::from(lane_first)], taken })
}

fn is_extension_of(body: &Body, value: Value, op: &Op) -> bool {
    body.defining_inst(value).is_some_and(|inst| match inst.op {
        Op::Cast(Cast::ZeroExtend | Cast::SignExtend) => is_extension_of(body, inst.args[0], op),
        _ => inst.op == *op,
    })
}

/// The most that the bound is likely to count down from. Only the choice of lanes depends on it.
fn first_bound(body: &Body, cfg: &Cfg, bound: Value) -> Option<u64> {
    let first = match body.values[bound].def {
        ValueDef::Param(block) => {
            let index = body.blocks[block].params.iter().position(|&param| param == bound)?;
            body.edge(*cfg.incoming(block).first()?).args[index]
        }
        _ => bound,
    };
    upper_bound(body, first)
}

/// A row of a collapsed nest is as long as the lesser of what is left of the nest and of the row.
fn upper_bound(body: &Body, count: Value) -> Option<u64> {
    match body.defining_inst(count) {
        Some(inst) if matches!(inst.op, Op::Binary(BinaryOp::UMin, _)) => {
            inst.args.iter().filter_map(|&arg| upper_bound(body, arg)).min()
        }
        Some(inst) if matches!(inst.op, Op::Binary(BinaryOp::Sub, _)) => {
            body.as_bits(inst.args[0]).map(|bits| bits as u64)
        }
        _ => body.as_bits(count).map(|bits| bits as u64),
    }
}

fn duplicate(builder: &mut Builder, shapes: &Shapes, guard: &Guard) {
    let body = &mut builder.body;
    let cfg = Cfg::new(body);
    let forest = LoopForest::new(&cfg, &Dominators::new(body, &cfg));
    let Some(id) = forest.headed_by(guard.block) else { return };
    let blocks = &forest.loops[id].blocks;
    // The header runs twice where the copy hands over.
    let is_pure = body.blocks[guard.block].insts.iter().all(|&inst| body.insts[inst].op.effects().is_pure());
    if !is_pure || blocks.iter().map(|&block| body.blocks[block].insts.len()).sum::<usize>() > MAX_DUPLICATED {
        return;
    }
    let copy = body.duplicate_blocks(blocks);
    let header = copy.block(guard.block);
    forest.entries(&cfg, id).for_each(|entry| body.edge_mut(entry).to = header);
    let full = body.edge(EdgeRef { from: header, index: guard.taken as u32 }).clone();
    let rest = Edge::new(guard.block, &body.blocks[header].params);
    builder.switch_to(header);
    builder.loc = builder.body.blocks[header].loc;
    let bound = copy.value(guard.bound);
    let lanes = builder.value(Op::LaneCount, &[], Type::I32);
    let last = builder.binary_imm(BinaryOp::Sub, lanes, 1);
    let last = builder.resize(last, builder.ty(bound), false);
    let is_full = builder.compare(guard.below, last, bound);
    builder.branch(is_full, full, rest);
    let exits: Vec<EdgeRef> = forest.exits(&builder.body, id).collect();
    let &[exit @ EdgeRef { index: 1, .. }] = &exits[..] else { return };
    if guard.below != Condition::SLt || !asks_for_more(&builder.body, exit.from, guard.bound) {
        return;
    }
    let store = align::leading_store(&builder.body, shapes, blocks);
    let again = EdgeRef { index: 0, ..exit };
    let latch = &builder.body.blocks[builder.body.edge(again).to];
    let only_forwards =
        latch.insts.is_empty() && latch.terminator == Terminator::Jump(Edge::new(guard.block, &latch.params));
    if let Some(store) = store.filter(|_| only_forwards && forest.loops[id].children.is_empty()) {
        align::peel(builder, guard, blocks, again, store, header);
    }
    builder.body.blocks[exit.from].terminator = Terminator::Jump(builder.body.edge(exit).clone());
}

/// Whether a block branches on `left - lanes > 0`, which cannot hold once fewer iterations are left than lanes.
fn asks_for_more(body: &Body, block: Block, left: Value) -> bool {
    let Terminator::Branch(test, _) = body.blocks[block].terminator else { return false };
    let Some(test) = body.defining_inst(test).filter(|test| test.op == Op::Compare(Condition::SGt)) else {
        return false;
    };
    let is_rest = |rest: &InstData| {
        matches!(rest.op, Op::Binary(BinaryOp::Sub, flags) if flags.contains(ArithFlags::NO_SIGNED_WRAP))
            && rest.args[0] == left
            && is_extension_of(body, rest.args[1], &Op::LaneCount)
    };
    body.as_bits(test.args[1]) == Some(0) && body.defining_inst(test.args[0]).is_some_and(is_rest)
}

/// Compares in 32 bits, which takes half the registers.
fn narrow(builder: &mut Builder, guard: &Guard) {
    builder.switch_to(guard.block);
    let bound = match guard.below {
        Condition::SLt => builder.binary_imm(BinaryOp::SMax, guard.bound, 0),
        _ => guard.bound,
    };
    let bound = builder.binary_imm(BinaryOp::UMin, bound, crate::plan::MAX_LANES.into());
    let (lane, bound) = (builder.value(Op::LaneIndex, &[], Type::I32), builder.resize(bound, Type::I32, false));
    let test = builder.compare([Condition::SLt, Condition::SGe][guard.taken], lane, bound);
    if let Terminator::Branch(condition, _) = &mut builder.body.blocks[guard.block].terminator {
        *condition = test;
    }
}
