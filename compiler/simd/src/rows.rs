//! Finds the loads with which each lane walks along a row of its own, as in `for (k…) sum += m[lane * n + k]`.
//!
//! Across the lanes such a load is a gather. It is much quicker to read a vector's worth of each lane's row ahead
//! and transpose those, which is safe if the loop writes nothing and is sure to read them all.

use ferry_ir::analysis::{Cfg, Dominators, Homes, LoopForest};
use ferry_ir::{Body, InstData, Op, Value};
use rustc_hash::FxHashMap;

use crate::counted::Counted;
use crate::linearize::split_mask;
use crate::shape::Shapes;
use crate::terms::Sum;

/// With more rows than this for each lane, what is read ahead crowds the first-level cache.
const MAX_ROWS: usize = 6;

/// Gives the loop of each such load, by its result.
pub fn find(body: &Body, shapes: &Shapes) -> FxHashMap<Value, Counted> {
    let cfg = Cfg::new(body);
    let dominators = Dominators::new(body, &cfg);
    let (forest, homes) = (LoopForest::new(&cfg, &dominators), Homes::new(body));
    let mut walks = FxHashMap::default();
    for (id, natural) in forest.loops.iter().filter(|(_, natural)| natural.children.is_empty()) {
        let insts = |&block| body.blocks[block].insts.iter().map(|&inst| &body.insts[inst]);
        let only_reads = |inst: &InstData| inst.op.effects().removable() || matches!(inst.op, Op::LaneReduce(_));
        let Some(counted) = Counted::recognise(body, &cfg, &forest, &homes, id) else { continue };
        if !natural.blocks.iter().flat_map(insts).all(only_reads) || !shapes.is_uniform(counted.counter) {
            continue;
        }
        let changes = |value| homes.of_value(body, value).is_some_and(|block| forest.contains(id, block));
        let walks_a_row = |inst: &&InstData| {
            let (Op::Load(_), (&[pointer], mask)) = (&inst.op, split_mask(body, inst)) else { return false };
            let size = i64::from(body.ty(inst.results[0]).bytes());
            let terms = Sum::of(body, shapes, pointer).terms;
            let moving: Vec<_> = terms.into_iter().filter(|term| changes(term.value)).collect();
            size >= 4
                && shapes.of(pointer).stride().is_none_or(|stride| stride.abs() >= 8 * size)
                && !mask.is_some_and(changes)
                && matches!(moving[..], [term] if counted.steps_by_one(term) && term.factor == size)
        };
        let sure = natural.blocks.iter().filter(|&&block| dominators.dominates(block, counted.exit.from));
        let loads: Vec<&InstData> = sure.flat_map(insts).filter(walks_a_row).collect();
        if loads.len() <= MAX_ROWS {
            walks.extend(loads.into_iter().map(|load| (load.results[0], counted)));
        }
    }
    walks
}
