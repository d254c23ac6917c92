//! Simplifies terminators, skips empty blocks, merges straight lines, and leaves the layout in reverse post-order.

use ferry_ir::analysis::{Cfg, use_counts};
use ferry_ir::*;

use crate::context::Context;
use crate::rewrite::{Expr, Substitution, building, edge_taken, keep_only_edge, selector};

pub fn run(cx: &Context, body: &mut Body) {
    let mut uses = None;
    // Later blocks first, so that a chain of empty blocks is skipped in one step for each.
    for index in (0..body.layout.len()).rev() {
        let block = body.layout[index];
        end_at_no_return(cx, body, block);
        skip_empty_targets(body, block, &mut uses);
        simplify_terminator(body, block);
    }
    merge_lines(body);
}

fn end_at_no_return(cx: &Context, body: &mut Body, block: Block) {
    let calls = |inst: Inst, attribute| {
        body.callee(inst).is_some_and(|callee| cx.module.functions[callee].attributes.intersects(attribute))
    };
    let insts = &body.blocks[block].insts;
    let Some(first) = insts.iter().position(|&inst| calls(inst, Attributes::NO_RETURN | Attributes::COLD)) else {
        return;
    };
    let last = insts[first..].iter().position(|&inst| calls(inst, Attributes::NO_RETURN));
    let (is_entry, data) = (block == body.entry(), &mut body.blocks[block]);
    data.cold = !is_entry;
    if let Some(last) = last {
        data.insts.truncate(first + last + 1);
        data.terminator = Terminator::Unreachable;
    }
}

type UseCounts = Option<SecondaryMap<Value, u32>>;

fn skip_empty_targets(body: &mut Body, block: Block, uses: &mut UseCounts) {
    for index in 0..body.blocks[block].terminator.edges().len() {
        for _ in 0..4 {
            let edge = &body.blocks[block].terminator.edges()[index];
            let Some(onward) = past_empty_block(body, edge, uses) else { break };
            if let Some(uses) = uses {
                edge.args.iter().for_each(|&arg| uses[arg] -= 1);
                onward.args.iter().for_each(|&arg| uses[arg] += 1);
            }
            body.blocks[block].terminator.edges_mut()[index] = onward;
        }
    }
}

fn past_empty_block(body: &Body, edge: &Edge, uses: &mut UseCounts) -> Option<Edge> {
    let middle = &body.blocks[edge.to];
    let Terminator::Jump(onward) = &middle.terminator else { return None };
    // An empty cold block is what marks an edge as unlikely.
    let is_mark = middle.cold && !body.blocks[onward.to].cold;
    if !middle.insts.is_empty() || is_mark || onward.to == edge.to || middle.params.len() * onward.args.len() > 1024 {
        return None;
    }
    for &param in &middle.params {
        let passed_on = onward.args.iter().filter(|&&arg| arg == param).count();
        (uses.get_or_insert_with(|| use_counts(body))[param] as usize == passed_on).then_some(())?;
    }
    let arg = |&value: &Value| middle.params.iter().position(|&param| param == value).map_or(value, |at| edge.args[at]);
    Some(Edge { to: onward.to, args: onward.args.iter().map(arg).collect() })
}

fn simplify_terminator(body: &mut Body, block: Block) {
    let terminator = &body.blocks[block].terminator;
    let Some(value) = selector(terminator) else { return };
    let is_possible = |edge: &Edge| {
        !body.blocks[edge.to].insts.is_empty() || body.blocks[edge.to].terminator != Terminator::Unreachable
    };
    let mut possible = terminator.edges().iter().enumerate().filter(|(_, edge)| is_possible(edge));
    let only = match (body.as_bits(value), possible.next()) {
        (Some(bits), _) => Some(edge_taken(terminator, bits)),
        (None, None) => Some(0),
        (None, Some((index, first))) => possible.all(|(_, edge)| edge == first).then_some(index),
    };
    match (only, terminator, Expr::of(body, value)) {
        (Some(index), ..) => keep_only_edge(body, block, index),
        (_, Terminator::Branch(_, [a, b]), Some(Expr::Binary(BinaryOp::Xor, _, opposite, one)))
            if body.as_bits(one) == Some(1) =>
        {
            body.blocks[block].terminator = Terminator::Branch(opposite, [b.clone(), a.clone()]);
        }
        (_, Terminator::Switch { cases, edges, .. }, _) if cases.len() == 1 && cases[0].0 == cases[0].1 => {
            let (case, [equal, other]) = (cases[0].0, [edges[0].clone(), edges[1].clone()]);
            building(body, |builder| {
                (builder.block, builder.loc) = (block, builder.body.blocks[block].loc);
                let condition = builder.compare_imm(Condition::Eq, value, case as i128);
                builder.branch(condition, equal, other);
            });
        }
        _ => {}
    }
}

/// What only cold blocks lead to is cold. That stops at a loop, which may run long however rarely it starts.
fn spread_coldness(body: &mut Body, cfg: &Cfg) {
    for &block in &cfg.order()[1..] {
        let is_cold_way_in = |from: Block| body.blocks[from].cold && cfg.position(from) < cfg.position(block);
        body.blocks[block].cold |= cfg.predecessors(block).all(is_cold_way_in);
    }
}

fn merge_lines(body: &mut Body) {
    let cfg = Cfg::new(body);
    spread_coldness(body, &cfg);
    let (mut substitution, mut merged) = (Substitution::default(), EntitySet::new());
    body.layout.clear();
    for &block in cfg.order() {
        if merged.contains(block) {
            continue;
        }
        body.layout.push(block);
        while let Terminator::Jump(edge) = &body.blocks[block].terminator
            && cfg.incoming(edge.to).len() == 1
        {
            edge.args.iter().zip(&body.blocks[edge.to].params).for_each(|(&arg, &param)| substitution.set(param, arg));
            let to = edge.to;
            merged.insert(to);
            let next = std::mem::take(&mut body.blocks[to]);
            let data = &mut body.blocks[block];
            data.insts.extend(next.insts);
            (data.terminator, data.loc) = (next.terminator, next.loc);
            data.cold |= next.cold && block != cfg.order()[0];
        }
    }
    substitution.apply(body);
}
