//! The control-flow graph: which blocks are reachable, in what order, and from where.

use super::Lists;
use crate::{Block, Body, Edge, SecondaryMap};

/// Unreachable blocks, and their edges, are left out.
#[derive(Clone, Debug)]
pub struct Cfg {
    order: Vec<Block>,
    positions: SecondaryMap<Block, u32>,
    incoming: Lists<EdgeRef>,
}

/// One of the edges of a block's terminator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EdgeRef {
    pub from: Block,
    pub index: u32,
}

const UNREACHABLE: u32 = u32::MAX;

impl Cfg {
    pub fn new(body: &Body) -> Cfg {
        let mut positions = SecondaryMap::with_default(UNREACHABLE);
        positions.resize(body.blocks.len());
        let mut order = Vec::with_capacity(body.layout.len());
        // Taking the last edge first puts a branch's first target straight after it in the result.
        let mut stack = vec![(body.entry(), body.blocks[body.entry()].terminator.edges())];
        positions[body.entry()] = 0;
        while let Some((block, edges)) = stack.last_mut() {
            if let Some((edge, rest)) = edges.split_last() {
                *edges = rest;
                if std::mem::replace(&mut positions[edge.to], 0) == UNREACHABLE {
                    stack.push((edge.to, body.blocks[edge.to].terminator.edges()));
                }
            } else {
                order.push(*block);
                stack.pop();
            }
        }
        order.reverse();
        let mut edges = Vec::with_capacity(order.len() * 2);
        for (position, &from) in (0..).zip(&order) {
            positions[from] = position;
            for (index, edge) in (0..).zip(body.blocks[from].terminator.edges()) {
                edges.push((edge.to.as_u32(), EdgeRef { from, index }));
            }
        }
        Cfg { order, positions, incoming: Lists::new(body.blocks.len(), &edges) }
    }

    /// The reachable blocks in reverse post-order: each comes before its successors, but for edges that close a cycle.
    #[inline]
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// A reachable block's index in [`Cfg::order`].
    #[inline]
    pub fn position(&self, block: Block) -> u32 {
        self.positions[block]
    }

    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.positions[block] != UNREACHABLE
    }

    /// The edges that lead to a block, by the order of their sources. Two may have the same source.
    #[inline]
    pub fn incoming(&self, block: Block) -> &[EdgeRef] {
        self.incoming.get(block.as_u32())
    }

    /// Each block with an edge to `block`, once.
    #[inline]
    pub fn predecessors(&self, block: Block) -> impl Iterator<Item = Block> + '_ {
        self.incoming(block).chunk_by(|a, b| a.from == b.from).map(|edges| edges[0].from)
    }

    /// The edge to a block that has only one.
    pub fn only_incoming(&self, block: Block) -> Option<EdgeRef> {
        match *self.incoming(block) {
            [edge] => Some(edge),
            _ => None,
        }
    }
}

impl Body {
    #[inline]
    pub fn edge(&self, edge: EdgeRef) -> &Edge {
        &self.blocks[edge.from].terminator.edges()[edge.index as usize]
    }

    pub fn edge_mut(&mut self, edge: EdgeRef) -> &mut Edge {
        &mut self.blocks[edge.from].terminator.edges_mut()[edge.index as usize]
    }

    /// The target of each of a block's edges.
    #[inline]
    pub fn successors(&self, block: Block) -> impl Iterator<Item = Block> + '_ {
        self.blocks[block].terminator.edges().iter().map(|edge| edge.to)
    }
}
