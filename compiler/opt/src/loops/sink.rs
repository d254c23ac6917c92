//! Moves a computation down to the one block that uses it, so that paths and iterations that do not need it skip it.

use ferry_ir::*;

use super::Shape;
use crate::context::Context;

#[derive(Clone, Copy, Default, PartialEq)]
enum Users {
    #[default]
    None,
    In(Block),
    Scattered,
}

pub fn run(cx: &Context, body: &mut Body) {
    let Shape { cfg, forest, .. } = Shape::new(body);
    let mut users = SecondaryMap::<Value, Users>::new();
    let note = |users: &mut SecondaryMap<Value, Users>, value: Value, block| {
        users[value] =
            if [Users::None, Users::In(block)].contains(&users[value]) { Users::In(block) } else { Users::Scattered };
    };
    let mut arrivals = SecondaryMap::<Block, Vec<Inst>>::new();
    for &block in cfg.order().iter().rev().filter(|_| !forest.irreducible) {
        body.blocks[block].terminator.uses().for_each(|value| note(&mut users, value, block));
        let mut insts = std::mem::take(&mut body.blocks[block].insts);
        insts.reverse();
        insts.retain(|&inst| {
            let is_no_deeper = |to| forest.innermost(to).is_none_or(|id| forest.contains(id, block));
            let home = match body.insts[inst].results[..] {
                [result] if cx.effects(body, inst).is_empty() => match users[result] {
                    Users::In(to)
                        if is_no_deeper(to) && (is_unary(body, inst) || forest.depth(to) < forest.depth(block)) =>
                    {
                        to
                    }
                    _ => block,
                },
                _ => block,
            };
            body.insts[inst].args.iter().for_each(|&arg| note(&mut users, arg, home));
            arrivals[home].extend((home != block).then_some(inst));
            home == block
        });
        insts.reverse();
        body.blocks[block].insts = insts;
    }
    for &block in cfg.order() {
        body.blocks[block].insts.splice(0..0, arrivals[block].iter().rev().copied());
    }
}

/// Moving such an instruction keeps no more values alive than before.
fn is_unary(body: &Body, inst: Inst) -> bool {
    body.insts[inst].args.iter().filter(|&&arg| body.as_constant(arg).is_none()).count() <= 1
}
