//! Passes over loops, and what they share.

pub mod hoist;
pub mod recurrences;
pub mod rotate;
pub mod sink;
pub mod sink_stores;
pub mod strength;
pub mod unroll;
pub mod widen;

use ferry_ir::analysis::{Cfg, Dominators, LoopForest, LoopId};
use ferry_ir::*;

use crate::alias::{Aliases, Footprint};
use crate::context::Context;

/// The analyses of a body's shape.
pub struct Shape {
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub forest: LoopForest,
}

impl Shape {
    pub fn new(body: &Body) -> Shape {
        let cfg = Cfg::new(body);
        let dominators = Dominators::new(body, &cfg);
        Shape { forest: LoopForest::new(&cfg, &dominators), cfg, dominators }
    }

    /// Gives each loop a preheader first.
    pub fn with_preheaders(body: &mut Body) -> Shape {
        let shape = Shape::new(body);
        let lacking = shape.forest.loops.keys().filter(|&id| shape.forest.preheader(body, &shape.cfg, id).is_none());
        let entries: Vec<Vec<_>> = lacking.map(|id| shape.forest.entries(&shape.cfg, id).collect()).collect();
        for edges in &entries {
            _ = if let [only] = edges[..] { body.split_edge(only) } else { body.gather_edges(edges) };
        }
        if entries.is_empty() { shape } else { Shape::new(body) }
    }

    pub fn preheader(&self, body: &Body, id: LoopId) -> Block {
        self.forest.preheader(body, &self.cfg, id).expect("the shape was made with preheaders")
    }

    /// The last block that every iteration passes through before it ends or leaves the loop.
    pub fn last_certain_block(&self, body: &Body, id: LoopId) -> Block {
        let ends = self.forest.exits(body, id).chain(self.forest[id].back_edges.iter().copied()).map(|edge| edge.from);
        ends.reduce(|a, b| self.dominators.common(a, b).unwrap_or(a)).unwrap_or(self.forest[id].header)
    }
}

/// Whether the body has a cycle. Its layout must be in reverse post-order.
pub fn has_cycle(body: &Body) -> bool {
    let mut seen = EntitySet::with_capacity(body.blocks.len());
    body.layout.iter().any(|&block| {
        seen.insert(block);
        body.successors(block).any(|to| seen.contains(to))
    })
}

/// What each loop may write.
pub fn writes(cx: &Context, body: &Body, forest: &LoopForest, aliases: &Aliases) -> PrimaryMap<LoopId, Footprint> {
    let mut footprints = PrimaryMap::<LoopId, Footprint>::new();
    for (id, data) in &forest.loops {
        let mut footprint = Footprint::default();
        data.children.iter().for_each(|&child| footprint.include(&footprints[child]));
        for &block in data.blocks.iter().filter(|&&block| forest.innermost(block) == Some(id)) {
            let writes = body.blocks[block].insts.iter().filter_map(|&inst| aliases.writes(cx, body, inst));
            writes.for_each(|reach| footprint.add(reach));
        }
        footprints.push(footprint);
    }
    footprints
}
