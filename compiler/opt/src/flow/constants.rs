//! Conditional constant and copy propagation.
//!
//! It assumes that a block is unreachable and a parameter has one value until it sees otherwise, so it finds what
//! holds only round a whole loop. It sweeps the body until nothing changes, and moves no code, which suits `-O0`.

use ferry_ir::analysis::{Cfg, EdgeRef};
use ferry_ir::*;

use crate::context::Context;
use crate::evaluate::evaluate;
use crate::rewrite::{Expr, edge_taken, keep_only_edge, selector};

/// After this many sweeps, the assumptions about edges that close a cycle are given up.
const HOPEFUL_SWEEPS: u32 = 6;

#[derive(Clone, Copy, Default, PartialEq)]
enum Exits {
    #[default]
    Unreached,
    Only(u32),
    All,
}

struct Propagation<'a> {
    cfg: &'a Cfg,
    /// A constant or another value that each value equals.
    equals: SecondaryMap<Value, Option<Value>>,
    exits: SecondaryMap<Block, Exits>,
    hopeful: bool,
}

pub fn run(_: &Context, body: &mut Body) {
    let cfg = Cfg::new(body);
    let mut state = Propagation { cfg: &cfg, equals: SecondaryMap::new(), exits: SecondaryMap::new(), hopeful: true };
    let retreats = |&block: &Block| cfg.incoming(block).last().is_some_and(|edge| state.retreats(*edge, block));
    // Without cycles, or parameters on them, one sweep tells nearly all.
    state.hopeful = cfg.order().iter().any(|block| retreats(block) && !body.blocks[*block].params.is_empty());
    let mut sweeps = 0;
    while state.sweep(body) && state.hopeful {
        sweeps += 1;
        state.hopeful = sweeps < HOPEFUL_SWEEPS;
    }
    for &block in cfg.order() {
        if let Exits::Only(index) = state.exits[block] {
            keep_only_edge(body, block, index as usize);
        }
    }
    body.layout.retain(|&block| state.exits[block] != Exits::Unreached);
    body.map_uses(|value| state.value_of(value));
    if !state.hopeful {
        body.remove_unreachable_blocks();
    }
}

impl Propagation<'_> {
    fn value_of(&self, value: Value) -> Value {
        self.equals[value].unwrap_or(value)
    }

    fn retreats(&self, edge: EdgeRef, to: Block) -> bool {
        self.cfg.position(edge.from) >= self.cfg.position(to)
    }

    fn is_taken(&self, edge: EdgeRef) -> bool {
        self.exits[edge.from] == Exits::All || self.exits[edge.from] == Exits::Only(edge.index)
    }

    fn sweep(&mut self, body: &mut Body) -> bool {
        let mut changed = false;
        for &block in self.cfg.order() {
            let incoming = self.cfg.incoming(block);
            let is_doubtful = !self.hopeful && incoming.last().is_some_and(|&edge| self.retreats(edge, block));
            let mut exits = Exits::Unreached;
            if block == body.entry() || is_doubtful || incoming.iter().any(|&edge| self.is_taken(edge)) {
                changed |= self.params(body, block, is_doubtful);
                for index in 0..body.blocks[block].insts.len() {
                    changed |= self.inst(body, body.blocks[block].insts[index]);
                }
                let terminator = &body.blocks[block].terminator;
                let bits = selector(terminator).and_then(|value| body.as_bits(self.value_of(value)));
                exits = bits.map_or(Exits::All, |bits| Exits::Only(edge_taken(terminator, bits) as u32));
            }
            changed |= std::mem::replace(&mut self.exits[block], exits) != exits;
        }
        changed
    }

    /// Edges back to the block still bring what the last sweep found, so all parameters change at once.
    fn params(&mut self, body: &Body, block: Block, is_doubtful: bool) -> bool {
        let params = &body.blocks[block].params;
        let found: smallvec::SmallVec<[Option<Value>; 8]> = (params.iter().enumerate())
            .map(|(index, &param)| {
                let taken = self.cfg.incoming(block).iter().filter(|&&edge| self.is_taken(edge));
                let mut args =
                    taken.map(|&edge| self.value_of(body.edge(edge).args[index])).filter(|&arg| arg != param);
                let first = args.next().filter(|_| !is_doubtful)?;
                args.all(|arg| arg == first).then_some(first)
            })
            .collect();
        let mut changed = false;
        for (&param, equal) in params.iter().zip(found) {
            changed |= std::mem::replace(&mut self.equals[param], equal) != equal;
        }
        changed
    }

    fn inst(&mut self, body: &mut Body, inst: Inst) -> bool {
        let Some(expr) = Expr::of_inst(&body.insts[inst]) else { return false };
        let result = body.insts[inst].results[0];
        let known = |value| body.as_bits(self.value_of(value));
        let ty = body.ty(result);
        let bits = evaluate(body, expr, ty, known).or(match expr {
            Expr::Binary(BinaryOp::And, _, a, b) if [known(a), known(b)].contains(&Some(0)) => Some(0),
            Expr::Binary(BinaryOp::Or, _, a, b) if [known(a), known(b)].contains(&Some(ty.mask())) => Some(ty.mask()),
            _ => None,
        });
        let equal = bits.map(|bits| body.int(ty, bits as i128));
        std::mem::replace(&mut self.equals[result], equal) != equal
    }
}
