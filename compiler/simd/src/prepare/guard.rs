//! Adds a version of the loop's body that needs no mask, for the iterations that fill all lanes.
//!
//! ```text
//! if (lane < left) body;    =>    if (lanes - 1 < left) body; else if (lane < left) body;
//! ```

use ferry_ir::analysis::{Cfg, Dominators};
use ferry_ir::{BinaryOp, Block, Body, Builder, Cast, Condition, Module, Op, Terminator, Type, Value, ValueDef};

use crate::shape::Shapes;

/// In a larger body one more mask costs less than compiling the body twice.
const MAX_DUPLICATED: usize = 300;

struct Guard {
    block: Block,
    /// Holds, between a lane's number and `bound`, for the lanes that take edge `taken`.
    below: Condition,
    bound: Value,
    taken: usize,
}

/// Gives the number of iterations, if it is a constant.
pub fn add_full_version(module: &Module, builder: &mut Builder) -> Option<u64> {
    let body = &builder.body;
    let cfg = Cfg::new(body);
    let shapes = Shapes::new(module, body);
    let guards = cfg.order().iter().filter_map(|&block| find(body, block));
    let guards: Vec<Guard> = guards.filter(|guard| shapes.is_uniform(guard.bound)).collect();
    let counts: Option<Vec<u64>> = guards.iter().map(|guard| first_bound(body, &cfg, guard.bound)).collect();
    for guard in guards.iter().rev() {
        duplicate(builder, guard);
    }
    counts?.into_iter().max()
}

fn find(body: &Body, block: Block) -> Option<Guard> {
    use Condition::*;
    let Terminator::Branch(condition, _) = body.blocks[block].terminator else { return None };
    let compare = body.defining_inst(condition)?;
    let Op::Compare(condition) = compare.op else { return None };
    let lane_first = is_lane_index(body, compare.args[0]);
    if !lane_first && !is_lane_index(body, compare.args[1]) {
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

fn is_lane_index(body: &Body, value: Value) -> bool {
    body.defining_inst(value).is_some_and(|inst| match inst.op {
        Op::Cast(Cast::ZeroExtend | Cast::SignExtend) => is_lane_index(body, inst.args[0]),
        _ => inst.op == Op::LaneIndex,
    })
}

/// The constant that the bound counts down from.
fn first_bound(body: &Body, cfg: &Cfg, bound: Value) -> Option<u64> {
    let first = match body.values[bound].def {
        ValueDef::Param(block) => {
            let index = body.blocks[block].params.iter().position(|&param| param == bound)?;
            body.edge(*cfg.incoming(block).first()?).args[index]
        }
        _ => bound,
    };
    body.as_bits(first).map(|bits| bits as u64)
}

fn duplicate(builder: &mut Builder, guard: &Guard) {
    let body = &mut builder.body;
    let Some(edge) = super::outgoing(body, guard.block).nth(guard.taken) else { return };
    let start = body.split_edge(edge);
    let cfg = Cfg::new(body);
    let dominators = Dominators::new(body, &cfg);
    let region: Vec<Block> = cfg.order().iter().copied().filter(|&block| dominators.dominates(start, block)).collect();
    if region.iter().map(|&block| body.blocks[block].insts.len()).sum::<usize>() > MAX_DUPLICATED {
        return;
    }
    let full = body.duplicate_blocks(&region).block(start);
    let partial = body.split_block(guard.block, body.blocks[guard.block].insts.len());
    builder.switch_to(guard.block);
    builder.loc = builder.body.blocks[partial].loc;
    let lanes = builder.value(Op::LaneCount, &[], Type::I32);
    let last = builder.binary_imm(BinaryOp::Sub, lanes, 1);
    let last = builder.resize(last, builder.ty(guard.bound), false);
    let is_full = builder.compare(guard.below, last, guard.bound);
    builder.branch(is_full, full, partial);
}
