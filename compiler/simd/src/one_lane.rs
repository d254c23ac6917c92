//! Lane functions on one lane.

use ferry_ir::parallel::LaneFunction;
use ferry_ir::{Body, Module, Op, Type};

use crate::plan::MAX_PRIVATE_BYTES;
use crate::shape::{Shapes, is_once_for_all_lanes};
use crate::tidy::Replacements;
use crate::{SimdLevel, Target, Version, linearize, prepare};

/// Turns a lane function's body into plain code.
pub fn fold(body: &mut Body) {
    let mut replacements = Replacements::default();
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
    replacements.apply(body);
}

/// Compiles a folded body for CPUs that have FMA, if it is plain arithmetic that gains by that.
pub fn with_fused_arithmetic(module: &Module, function: LaneFunction, folded: &Body) -> Option<Version> {
    let mut insts = folded.live_insts().map(|inst| &folded.insts[inst]);
    if !insts.any(|inst| matches!(inst.op, Op::Fma | Op::MulAdd)) {
        return None;
    }
    let is_plain = |inst| {
        let data = &folded.insts[inst];
        !module.effects(folded, inst).contains(ferry_ir::Effects::PINNED)
            || matches!(data.op, Op::LoopMarker(_))
            || is_once_for_all_lanes(module, data)
    };
    if !folded.live_insts().all(is_plain) || folded.slots.values().map(|slot| slot.size).max() > Some(MAX_PRIVATE_BYTES)
    {
        return None;
    }
    let mut body = prepare::prepare(module, folded, function.promise).ok()?.body;
    fold(&mut body);
    let body = linearize::linearize(module, &body).ok()?;
    crate::build(module, &body, &Shapes::new(module, &body), Target { level: SimdLevel::Avx2, lanes: 1 }).ok()
}
