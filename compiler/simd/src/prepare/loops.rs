//! Gives each loop one latch, and passes what a loop computes to its users as edge arguments.
//!
//! Lanes may leave a loop in different iterations, and each must take the values of its own last iteration along.

use ferry_ir::analysis::{Cfg, Dominators, EdgeRef, Homes, LoopForest, LoopId};
use ferry_ir::{Block, Body, Terminator, Value};
use rustc_hash::FxHashMap;

pub fn close(body: &mut Body) {
    let cfg = Cfg::new(body);
    for natural in LoopForest::new(&cfg, &Dominators::new(body, &cfg)).loops.values() {
        let is_latch = |edge: &EdgeRef| matches!(body.blocks[edge.from].terminator, Terminator::Jump(_));
        if natural.back_edges.len() > 1 || !natural.back_edges.iter().all(is_latch) || natural.blocks.len() == 1 {
            body.gather_edges(&natural.back_edges);
        }
    }
    let cfg = Cfg::new(body);
    let dominators = Dominators::new(body, &cfg);
    let forest = LoopForest::new(&cfg, &dominators);
    let homes = Homes::new(body);
    for id in forest.loops.keys() {
        let mut closer = Closer {
            dominators: &dominators,
            forest: &forest,
            homes: &homes,
            id,
            params: FxHashMap::default(),
            unfed: Vec::new(),
        };
        for &block in cfg.order().iter().filter(|&&block| !forest.contains(id, block)) {
            closer.rewrite_uses(body, block);
        }
        let mut fed = 0;
        while let Some(&(block, value)) = closer.unfed.get(fed) {
            for &edge in cfg.incoming(block) {
                let argument = closer.value_in(body, edge.from, value);
                body.edge_mut(edge).args.push(argument);
            }
            fed += 1;
        }
    }
}

struct Closer<'a> {
    dominators: &'a Dominators,
    forest: &'a LoopForest,
    homes: &'a Homes,
    id: LoopId,
    /// The parameter that brings a value of the loop into a block.
    params: FxHashMap<(Block, Value), Value>,
    /// The keys of `params` in the order of their making, in which their edges get arguments.
    unfed: Vec<(Block, Value)>,
}

impl Closer<'_> {
    fn rewrite_uses(&mut self, body: &mut Body, block: Block) {
        for inst in body.blocks[block].insts.clone() {
            for index in 0..body.insts[inst].args.len() {
                body.insts[inst].args[index] = self.value_in(body, block, body.insts[inst].args[index]);
            }
        }
        let mut terminator = std::mem::take(&mut body.blocks[block].terminator);
        terminator.uses_mut().for_each(|value| *value = self.value_in(body, block, *value));
        body.blocks[block].terminator = terminator;
    }

    /// What stands for `value` in a block.
    fn value_in(&mut self, body: &mut Body, block: Block, value: Value) -> Value {
        let inside = |block| self.forest.contains(self.id, block);
        if !self.homes.of_value(body, value).is_some_and(inside) {
            return value;
        }
        let dominators = std::iter::successors(Some(block), |&block| self.dominators.immediate(block));
        let Some(first_outside) = dominators.take_while(|&block| !inside(block)).last() else { return value };
        *self.params.entry((first_outside, value)).or_insert_with(|| {
            self.unfed.push((first_outside, value));
            body.add_param(first_outside, body.ty(value))
        })
    }
}
