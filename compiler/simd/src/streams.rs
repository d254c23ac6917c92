//! Finds the stores that fill an array which may be too large to stay in the cache.
//!
//! If it turns out so at run time they bypass the cache, which spares reading each line before it is overwritten.

use ferry_ir::analysis::{Cfg, Dominators, LoopForest};
use ferry_ir::{BinaryOp, Body, Condition, InstData, Op, Type, Value};
use rustc_hash::FxHashMap;

use crate::linearize::split_mask;
use crate::shape::Shapes;
use crate::terms::Sum;

/// A thread that touches this much in one run of a loop has flushed the last-level cache of most processors.
const STREAMED_BYTES: i64 = 32 << 20;
/// The processor has few buffers in which to gather such stores.
const MAX_STREAMS: usize = 3;
/// A longer loop is not bound by memory.
const MAX_INSTRUCTIONS: usize = 80;

#[derive(Clone, Copy)]
pub struct Stream {
    /// The numbers of iterations that the loop began with, and that it still has.
    pub total: Value,
    pub left: Value,
    /// The least `total` that calls for streaming.
    pub threshold: i64,
}

/// Gives the streams by their stores' addresses.
pub fn find(body: &Body, shapes: &Shapes, lanes: u32) -> FxHashMap<Value, Stream> {
    let cfg = Cfg::new(body);
    let dominators = Dominators::new(body, &cfg);
    let forest = LoopForest::new(&cfg, &dominators);
    let mut streams = FxHashMap::default();
    for (id, natural) in
        forest.loops.iter().filter(|(_, natural)| natural.children.is_empty() && natural.parent.is_none())
    {
        let (Some(entry), back) = (forest.entries(&cfg, id).next(), natural.back_edges[0]) else { continue };
        let counts_down = |(&left, &next): (&Value, &Value)| {
            let inst = body.defining_inst(next).filter(|inst| matches!(inst.op, Op::Binary(BinaryOp::Sub, _)));
            body.ty(left) == Type::I64
                && inst.is_some_and(|it| it.args[0] == left && body.as_bits(it.args[1]) == Some(lanes.into()))
        };
        let params = &body.blocks[natural.header].params;
        let Some(index) = params.iter().zip(&body.edge(back).args).position(counts_down) else { continue };
        // Only the loop that has all lanes on tests its count first.
        let tests = body.blocks[natural.header].terminator.operands().iter();
        let fills_lanes = |test: &InstData| {
            test.op == Op::Compare(Condition::SLt)
                && body.as_bits(test.args[0]) == Some((lanes - 1).into())
                && test.args[1] == params[index]
        };
        let is_full = tests.filter_map(|&test| body.defining_inst(test)).any(fills_lanes);
        let insts = || {
            natural
                .blocks
                .iter()
                .flat_map(|&block| body.blocks[block].insts.iter().map(move |&inst| (block, &body.insts[inst])))
        };
        if !is_full || insts().count() > MAX_INSTRUCTIONS {
            continue;
        }
        let is_access = |inst: &InstData| matches!(inst.op, Op::Load(_) | Op::Store(_));
        let array = |inst: &InstData| {
            (Sum::of(body, shapes, inst.args[0]).terms, shapes.of(inst.args[0]).stride().unwrap_or(0))
        };
        let mut arrays: Vec<_> = insts().filter(|(_, inst)| is_access(inst)).map(|(_, inst)| array(inst)).collect();
        let fills = |&(block, inst): &(_, &InstData)| {
            let (Op::Store(_), (&[pointer, value], None)) = (&inst.op, split_mask(body, inst)) else { return false };
            let size = body.ty(value).bytes();
            size >= 4
                && shapes.of(pointer).stride() == Some(size.into())
                && dominators.dominates(block, back.from)
                && arrays.iter().filter(|&other| *other == array(inst)).count() == 1
        };
        let stores: Vec<Value> = insts().filter(fills).map(|(_, inst)| inst.args[0]).collect();
        arrays.sort();
        arrays.dedup();
        let threshold = STREAMED_BYTES / arrays.iter().map(|(_, stride)| stride.abs()).sum::<i64>().max(1);
        let stream = Stream { total: body.edge(entry).args[index], left: params[index], threshold };
        if stores.len() <= MAX_STREAMS && body.as_signed(stream.total).is_none_or(|total| total >= threshold.into()) {
            streams.extend(stores.into_iter().map(|pointer| (pointer, stream)));
        }
    }
    streams
}
