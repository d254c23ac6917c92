//! Finds the instructions whose results decide which way a function's code goes.
//!
//! Threads that run code in step must all go the same way. Programs often read a flag that another team may be
//! writing, and the threads could then see different values, so such a load is done by one of them for all.

use ferry_ir::analysis::Cfg;
use ferry_ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::edit::base_of;

/// `steers_callee` accepts the calls and forks whose code is also run in step.
pub fn steering(body: &Body, steers_callee: impl Fn(&InstData) -> bool) -> FxHashSet<Inst> {
    let cfg = Cfg::new(body);
    let mut pending: Vec<Value> = Vec::new();
    let mut writers: FxHashMap<Value, Vec<Inst>> = FxHashMap::default();
    for &block in cfg.order() {
        pending.extend(body.blocks[block].terminator.operands());
        for &id in &body.blocks[block].insts {
            let inst = &body.insts[id];
            match inst.op {
                Op::Store(_) | Op::Copy { .. } | Op::Fill { .. } => {
                    writers.entry(base_of(body, inst.args[0])).or_default().push(id);
                }
                _ if steers_callee(inst) => pending.extend(&inst.args),
                _ => {}
            }
        }
    }
    let (mut seen, mut found) = (FxHashSet::default(), FxHashSet::default());
    while let Some(value) = pending.pop() {
        if !seen.insert(value) {
            continue;
        }
        match body.values[value].def {
            ValueDef::Result(inst) => {
                found.insert(inst);
                pending.extend(&body.insts[inst].args);
            }
            ValueDef::Param(block) => {
                let index = body.blocks[block].params.iter().position(|&param| param == value);
                pending.extend(cfg.incoming(block).iter().filter_map(|&edge| Some(body.edge(edge).args[index?])));
            }
            ValueDef::Constant(Constant::Slot(_)) => {
                pending.extend(writers.get(&value).into_iter().flatten().flat_map(|&inst| &body.insts[inst].args));
            }
            ValueDef::Constant(_) => {}
        }
    }
    found
}
