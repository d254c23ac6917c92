//! Removes needless parameters and unused instructions. Unlike the optimiser, it can be run on masked code.

use ferry_ir::analysis::Cfg;
use ferry_ir::{Body, Constant, EntitySet, Module, Value, ValueDef};
use rustc_hash::FxHashMap;

/// Values that stand for others.
#[derive(Default)]
pub struct Replacements(FxHashMap<Value, Value>);

impl Replacements {
    pub fn insert(&mut self, old: Value, new: Value) {
        self.0.insert(old, new);
    }

    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(&next) = self.0.get(&value) {
            value = next;
        }
        value
    }

    pub fn apply(&self, body: &mut Body) {
        body.map_uses(|value| self.resolve(value));
    }
}

pub fn tidy(module: &Module, body: &mut Body) {
    let cfg = Cfg::new(body);
    forward_params(body, &cfg);
    let live = live_values(module, body, &cfg);
    for block in body.layout.clone() {
        let mut insts = std::mem::take(&mut body.blocks[block].insts);
        insts.retain(|&inst| {
            body.insts[inst].results.iter().any(|&result| live.contains(result)) || is_kept(module, body, inst)
        });
        body.blocks[block].insts = insts;
        if block != body.entry() {
            let params = body.blocks[block].params.clone();
            for &edge in cfg.incoming(block) {
                let mut params = params.iter();
                body.edge_mut(edge).args.retain(|_| params.next().is_some_and(|&param| live.contains(param)));
            }
            body.blocks[block].params.retain(|param| live.contains(*param));
        }
    }
}

fn is_kept(module: &Module, body: &Body, inst: ferry_ir::Inst) -> bool {
    !module.effects(body, inst).removable()
}

/// Replaces each parameter that only ever gets one value.
fn forward_params(body: &mut Body, cfg: &Cfg) {
    let mut replacements = Replacements::default();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &cfg.order()[1..] {
            for (index, param) in body.blocks[block].params.clone().into_iter().enumerate() {
                let args = cfg.incoming(block).iter().map(|&edge| replacements.resolve(body.edge(edge).args[index]));
                let mut others = args.filter(|&arg| arg != param);
                let first = others.next();
                if replacements.resolve(param) == param && others.all(|arg| Some(arg) == first) {
                    let only = first.unwrap_or_else(|| body.constant(body.ty(param), Constant::Undefined));
                    replacements.insert(param, only);
                    changed = true;
                }
            }
        }
    }
    replacements.apply(body);
}

fn live_values(module: &Module, body: &Body, cfg: &Cfg) -> EntitySet<Value> {
    let kept = body.live_insts().filter(|&inst| is_kept(module, body, inst));
    let mut work: Vec<Value> = kept.flat_map(|inst| body.insts[inst].args.iter().copied()).collect();
    work.extend(body.layout.iter().flat_map(|&block| body.blocks[block].terminator.operands()));
    let mut live = EntitySet::new();
    while let Some(value) = work.pop() {
        if !live.insert(value) {
            continue;
        }
        match body.values[value].def {
            ValueDef::Result(inst) => work.extend(&body.insts[inst].args),
            ValueDef::Param(block) => {
                let index = body.blocks[block].params.iter().position(|&param| param == value);
                work.extend(cfg.incoming(block).iter().filter_map(|&edge| Some(body.edge(edge).args[index?])));
            }
            ValueDef::Constant(_) => {}
        }
    }
    live
}
