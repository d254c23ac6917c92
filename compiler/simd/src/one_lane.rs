//! Turns a lane function's body into plain code for one lane.

use ferry_ir::{Body, Op, Type};
use rustc_hash::FxHashMap;

pub fn fold(body: &mut Body) {
    let mut replacements = FxHashMap::default();
    for block in body.layout.clone() {
        let mut insts = std::mem::take(&mut body.blocks[block].insts);
        insts.retain(|&inst| {
            let value = match body.insts[inst].op {
                Op::LaneIndex => body.int(Type::I32, 0),
                Op::LaneCount => body.int(Type::I32, 1),
                Op::LaneReduce(_) => body.insts[inst].args[0],
                _ => return true,
            };
            replacements.insert(body.insts[inst].results[0], value);
            false
        });
        body.blocks[block].insts = insts;
    }
    body.map_uses(|value| {
        *std::iter::successors(Some(&value), |value| replacements.get(value)).last().unwrap_or(&value)
    });
}
