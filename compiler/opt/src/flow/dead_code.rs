//! Drops the instructions and block parameters that nothing with an effect needs, cycles of them too.

use ferry_ir::analysis::Cfg;
use ferry_ir::*;

use crate::context::Context;

pub fn run(cx: &Context, body: &mut Body) {
    let cfg = Cfg::new(body);
    body.layout = cfg.order().to_vec();
    let (live_values, live_insts) = mark(cx, body, &cfg);
    for &block in cfg.order() {
        body.blocks[block].insts.retain(|inst| live_insts[inst.index()]);
        let params = &body.blocks[block].params;
        if block == body.entry() || params.iter().all(|param| live_values[param.index()]) {
            continue;
        }
        let params = params.clone();
        let keep_live = |values: &mut Values| {
            let mut params = params.iter();
            values.retain(|_| params.next().is_some_and(|param| live_values[param.index()]));
        };
        cfg.incoming(block).iter().for_each(|&edge| keep_live(&mut body.edge_mut(edge).args));
        keep_live(&mut body.blocks[block].params);
    }
}

fn mark(cx: &Context, body: &Body, cfg: &Cfg) -> (Vec<bool>, Vec<bool>) {
    let (mut live_values, mut live_insts) = (vec![false; body.values.len()], vec![false; body.insts.len()]);
    let mut positions = vec![0; body.values.len()];
    let mut stack: Vec<Value> = Vec::new();
    for &block in cfg.order() {
        let data = &body.blocks[block];
        (0u32..).zip(&data.params).for_each(|(position, param)| positions[param.index()] = position);
        for &inst in data.insts.iter().filter(|&&inst| !cx.effects(body, inst).removable()) {
            live_insts[inst.index()] = true;
            stack.extend_from_slice(&body.insts[inst].args);
        }
        stack.extend_from_slice(data.terminator.operands());
    }
    while let Some(value) = stack.pop() {
        if std::mem::replace(&mut live_values[value.index()], true) {
            continue;
        }
        match body.values[value].def {
            ValueDef::Result(inst) if !std::mem::replace(&mut live_insts[inst.index()], true) => {
                stack.extend_from_slice(&body.insts[inst].args)
            }
            ValueDef::Param(block) => {
                let position = positions[value.index()] as usize;
                stack.extend(cfg.incoming(block).iter().map(|&edge| body.edge(edge).args[position]));
            }
            _ => {}
        }
    }
    (live_values, live_insts)
}
