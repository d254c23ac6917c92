//! Jump threading: an edge whose arguments decide its target's branch gets its own copy of that small block.
//!
//! This removes the second test in `if (inlined_predicate())`, and the flags of state machines.

use ferry_ir::analysis::{Cfg, EdgeRef};
use ferry_ir::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::context::Context;
use crate::evaluate::evaluate;
use crate::memory::demote::{self, Groups};
use crate::memory::promote;
use crate::rewrite::{Expr, edge_taken, keep_only_edge, selector};

const MAX_INSTS: usize = 8;
const MAX_EXITS: usize = 64;

/// Says whether it changed anything.
pub fn run(cx: &Context, body: &mut Body) -> bool {
    let cfg = Cfg::new(body);
    let mut threads = Vec::new();
    let mut groups = Groups::new();
    for &block in cfg.order().iter().filter(|&&block| is_candidate(cx, body, &cfg, block)) {
        // A copied block's edges would have copies too, so the blocks after it wait for another round.
        for &edge in cfg.incoming(block) {
            if let Some(exit) = decided_exit(body, edge).filter(|_| groups[edge.from].is_none()) {
                threads.push((edge, block, exit));
                groups[block] = Some(block);
            }
        }
    }
    if threads.is_empty() {
        return false;
    }
    demote::values_leaving(body, &groups);
    let mut copies = FxHashMap::default();
    for (edge, block, exit) in threads {
        body.edge_mut(edge).to = *copies.entry((block, exit)).or_insert_with(|| {
            let copy = body.duplicate_blocks(&[block]).block(block);
            keep_only_edge(body, copy, exit);
            copy
        });
    }
    promote::run(cx, body);
    true
}

fn is_candidate(cx: &Context, body: &Body, cfg: &Cfg, block: Block) -> bool {
    let data = &body.blocks[block];
    // Threading through a header would give its loop a second entry.
    let is_header = cfg.incoming(block).last().is_some_and(|edge| cfg.position(edge.from) >= cfg.position(block));
    // A call may hold a barrier, which all threads must reach at one place.
    let may_copy = |&inst: &Inst| cx.may_duplicate(body, inst) && !cx.effects(body, inst).contains(Effects::PINNED);
    cfg.incoming(block).len() > 1
        && (2..=MAX_EXITS).contains(&data.terminator.edges().len())
        && data.insts.len() <= MAX_INSTS
        && !is_header
        && data.insts.iter().all(may_copy)
}

/// The edge by which a block is left when it is entered by `edge`.
fn decided_exit(body: &Body, edge: EdgeRef) -> Option<usize> {
    let Edge { to, args } = body.edge(edge);
    let block = &body.blocks[*to];
    let mut known = SmallVec::<[(Value, u128); 8]>::new();
    if let Terminator::Branch(condition, _) = body.blocks[edge.from].terminator {
        known.push((condition, (edge.index == 0).into()));
    }
    let bits = |known: &[(Value, u128)], value| {
        body.as_bits(value).or_else(|| known.iter().find(|pair| pair.0 == value).map(|pair| pair.1))
    };
    let on_edge = known.clone();
    known.extend(block.params.iter().zip(args).filter_map(|(&param, &arg)| Some((param, bits(&on_edge, arg)?))));
    for inst in block.insts.iter().map(|&inst| &body.insts[inst]) {
        let Some(expr) = Expr::of_inst(inst) else { continue };
        let result = evaluate(body, expr, body.ty(inst.results[0]), |value| bits(&known, value))
            .or_else(|| repeats_test(body, edge, expr).map(u128::from));
        known.extend(result.map(|bits| (inst.results[0], bits)));
    }
    Some(edge_taken(&block.terminator, bits(&known, selector(&block.terminator)?)?))
}

/// The answer to a comparison that, with the edge's arguments, is the one that chose the edge.
fn repeats_test(body: &Body, edge: EdgeRef, expr: Expr) -> Option<bool> {
    let Terminator::Branch(chooser, _) = body.blocks[edge.from].terminator else { return None };
    let (Expr::Compare(earlier, x, y), Expr::Compare(later, a, b)) = (Expr::of(body, chooser)?, expr) else {
        return None;
    };
    let Edge { to, args } = body.edge(edge);
    let arriving =
        |value| body.blocks[*to].params.iter().position(|&param| param == value).map_or(value, |at| args[at]);
    let same_operands = (arriving(a), arriving(b)) == (x, y);
    (same_operands && (later == earlier || later.negated() == Some(earlier)))
        .then_some((later == earlier) == (edge.index == 0))
}
