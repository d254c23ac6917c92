//! Natural loops and their nesting. A cycle with two entries is not a loop here.

use super::{Cfg, Dominators, EdgeRef};
use crate::{Block, Body, PrimaryMap, SecondaryMap, Terminator, entity};

entity!(LoopId, "loop");

#[derive(Clone, Debug)]
pub struct LoopForest {
    /// Each loop comes before the loop that holds it.
    pub loops: PrimaryMap<LoopId, NaturalLoop>,
    /// Some cycle can be entered at more than one block.
    pub irreducible: bool,
    innermost: SecondaryMap<Block, Option<LoopId>>,
}

#[derive(Clone, Debug)]
pub struct NaturalLoop {
    pub header: Block,
    pub parent: Option<LoopId>,
    pub children: Vec<LoopId>,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// The edges back to the header.
    pub back_edges: Vec<EdgeRef>,
    /// In reverse post-order, those of inner loops too.
    pub blocks: Vec<Block>,
}

impl LoopForest {
    pub fn new(cfg: &Cfg, dominators: &Dominators) -> LoopForest {
        let mut forest = LoopForest { loops: PrimaryMap::new(), irreducible: false, innermost: SecondaryMap::new() };
        for &header in cfg.order().iter().rev() {
            let retreating = cfg.incoming(header).iter().filter(|edge| cfg.position(edge.from) >= cfg.position(header));
            let (back_edges, others): (Vec<EdgeRef>, _) =
                retreating.partition(|edge| dominators.dominates(header, edge.from));
            forest.irreducible |= !others.is_empty();
            if !back_edges.is_empty() {
                forest.add(cfg, header, back_edges);
            }
        }
        for id in forest.loops.keys().rev() {
            forest.loops[id].depth = forest.loops[id].parent.map_or(1, |parent| forest.loops[parent].depth + 1);
        }
        for &block in cfg.order() {
            let mut holder = forest.innermost[block];
            while let Some(id) = holder {
                forest.loops[id].blocks.push(block);
                holder = forest.loops[id].parent;
            }
        }
        forest
    }

    /// Walks back from the latches, stepping over the inner loops, which are already known.
    fn add(&mut self, cfg: &Cfg, header: Block, back_edges: Vec<EdgeRef>) {
        let mut stack: Vec<Block> = back_edges.iter().map(|edge| edge.from).collect();
        let new = NaturalLoop { header, parent: None, children: Vec::new(), depth: 0, back_edges, blocks: Vec::new() };
        let id = self.loops.push(new);
        self.innermost[header] = Some(id);
        while let Some(block) = stack.pop() {
            match self.enclosing(block).last() {
                None => {
                    self.innermost[block] = Some(id);
                    stack.extend(cfg.predecessors(block));
                }
                Some(inner) if inner != id => {
                    self.loops[inner].parent = Some(id);
                    self.loops[id].children.push(inner);
                    stack.extend(cfg.predecessors(self.loops[inner].header));
                }
                Some(_) => {}
            }
        }
    }

    #[inline]
    pub fn innermost(&self, block: Block) -> Option<LoopId> {
        self.innermost[block]
    }

    /// The loops that hold a block, innermost first.
    pub fn enclosing(&self, block: Block) -> impl Iterator<Item = LoopId> + '_ {
        std::iter::successors(self.innermost[block], |&id| self.loops[id].parent)
    }

    #[inline]
    pub fn contains(&self, id: LoopId, block: Block) -> bool {
        self.enclosing(block).find(|&holder| holder >= id) == Some(id)
    }

    /// 0 outside all loops.
    pub fn depth(&self, block: Block) -> u32 {
        self.innermost[block].map_or(0, |id| self.loops[id].depth)
    }

    pub fn headed_by(&self, block: Block) -> Option<LoopId> {
        self.innermost[block].filter(|&id| self.loops[id].header == block)
    }

    /// The edges into the loop.
    pub fn entries<'a>(&'a self, cfg: &'a Cfg, id: LoopId) -> impl Iterator<Item = EdgeRef> + 'a {
        cfg.incoming(self.loops[id].header).iter().copied().filter(move |edge| !self.contains(id, edge.from))
    }

    /// The edges out of the loop.
    pub fn exits<'a>(&'a self, body: &'a Body, id: LoopId) -> impl Iterator<Item = EdgeRef> + 'a {
        self.loops[id].blocks.iter().flat_map(move |&from| {
            let leaving = (0..).zip(body.successors(from)).filter(move |&(_, to)| !self.contains(id, to));
            leaving.map(move |(index, _)| EdgeRef { from, index })
        })
    }

    /// The block whose `Jump` is the only way into the loop.
    pub fn preheader(&self, body: &Body, cfg: &Cfg, id: LoopId) -> Option<Block> {
        let mut entries = self.entries(cfg, id);
        let from = entries.next()?.from;
        (entries.next().is_none() && matches!(body.blocks[from].terminator, Terminator::Jump(_))).then_some(from)
    }
}

impl std::ops::Index<LoopId> for LoopForest {
    type Output = NaturalLoop;

    fn index(&self, id: LoopId) -> &NaturalLoop {
        &self.loops[id]
    }
}
