//! Dominator and post-dominator trees, by the Semi-NCA algorithm (Georgiadis, 2005).

use super::{Cfg, Lists};
use crate::{Block, Body};

/// A tree over the reachable blocks, in which a block dominates itself and its descendants.
#[derive(Clone, Debug)]
pub struct Dominators {
    parents: Vec<u32>,
    children: Lists<Block>,
    preorder: Vec<Block>,
    /// Each block's position in `preorder`, and the size of its subtree.
    spans: Vec<(u32, u32)>,
}

const NONE: u32 = u32::MAX;

impl Dominators {
    pub fn new(body: &Body, cfg: &Cfg) -> Dominators {
        let mut edges = vec![(body.blocks.len() as u32, body.entry().as_u32())];
        for &from in cfg.order() {
            edges.extend(body.successors(from).map(|to| (from.as_u32(), to.as_u32())));
        }
        Dominators::of_graph(body.blocks.len(), &edges, cfg.order().iter().copied())
    }

    /// Post-dominators. Every block without successors is an exit, and so is the last block of an endless loop.
    /// A block whose paths meet only after their exits has no [`Dominators::immediate`].
    pub fn post(body: &Body, cfg: &Cfg) -> Dominators {
        let root = body.blocks.len() as u32;
        let mut edges = Vec::new();
        let mut reaches_exit = vec![false; body.blocks.len()];
        let backwards = cfg.order().iter().rev().copied();
        let exits = backwards.clone().filter(|&block| body.successors(block).next().is_none());
        for exit in exits.chain(backwards.clone()) {
            if std::mem::replace(&mut reaches_exit[exit.as_u32() as usize], true) {
                continue;
            }
            edges.push((root, exit.as_u32()));
            let mut stack = vec![exit];
            while let Some(block) = stack.pop() {
                for from in cfg.predecessors(block) {
                    edges.push((block.as_u32(), from.as_u32()));
                    if !std::mem::replace(&mut reaches_exit[from.as_u32() as usize], true) {
                        stack.push(from);
                    }
                }
            }
        }
        Dominators::of_graph(body.blocks.len(), &edges, backwards)
    }

    /// The nearest strict dominator.
    #[inline]
    pub fn immediate(&self, block: Block) -> Option<Block> {
        let parent = *self.parents.get(block.as_u32() as usize)?;
        (parent < self.spans.len() as u32).then(|| Block::from_u32(parent))
    }

    /// The blocks that `block` dominates immediately, in reverse post-order (for post-dominators, post-order).
    pub fn children(&self, block: Block) -> &[Block] {
        self.children.get(block.as_u32())
    }

    /// Every reachable block, each followed by all that it dominates. For dominators it is a reverse post-order too.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// In constant time. False if either block is unreachable or newer than the tree.
    #[inline]
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        match (self.spans.get(a.as_u32() as usize), self.spans.get(b.as_u32() as usize)) {
            (Some(&(start, size)), Some(&(position, _))) => position.wrapping_sub(start) < size,
            _ => false,
        }
    }

    /// The nearest block that dominates both.
    pub fn common(&self, a: Block, b: Block) -> Option<Block> {
        std::iter::successors(Some(a), |&block| self.immediate(block)).find(|&block| self.dominates(block, b))
    }

    /// The graph's root is the extra node `blocks`.
    fn of_graph(blocks: usize, edges: &[(u32, u32)], order: impl Iterator<Item = Block>) -> Dominators {
        let parents = immediate_dominators(blocks + 1, blocks as u32, edges);
        let pairs: Vec<_> = order.map(|block| (parents[block.as_u32() as usize], block)).collect();
        let children = Lists::new(blocks + 1, &pairs);
        let mut preorder = Vec::with_capacity(pairs.len());
        let mut spans = vec![(NONE, 0); blocks];
        let mut stack: Vec<Block> = children.get(blocks as u32).iter().rev().copied().collect();
        while let Some(block) = stack.pop() {
            spans[block.as_u32() as usize] = (preorder.len() as u32, 1);
            preorder.push(block);
            stack.extend(children.get(block.as_u32()).iter().rev());
        }
        for block in preorder.iter().rev() {
            let size = spans[block.as_u32() as usize].1;
            if let Some(parent) = spans.get_mut(parents[block.as_u32() as usize] as usize) {
                parent.1 += size;
            }
        }
        Dominators { parents, children, preorder, spans }
    }
}

/// Each node's immediate dominator, or `NONE`. Every edge's source is reachable from `root`.
fn immediate_dominators(nodes: usize, root: u32, edges: &[(u32, u32)]) -> Vec<u32> {
    let successors = Lists::new(nodes, edges);
    let mut numbers = vec![NONE; nodes];
    let (mut numbered, mut parents) = (Vec::with_capacity(nodes), Vec::with_capacity(nodes));
    let mut stack = vec![(root, 0)];
    while let Some((node, parent)) = stack.pop() {
        if numbers[node as usize] == NONE {
            let number = numbered.len() as u32;
            numbers[node as usize] = number;
            numbered.push(node);
            parents.push(parent);
            stack.extend(successors.get(node).iter().map(|&to| (to, number)));
        }
    }

    // From here on, nodes go by their depth-first numbers.
    let reversed: Vec<_> = edges.iter().map(|&(from, to)| (numbers[to as usize], numbers[from as usize])).collect();
    let semi = semidominators(&parents, &Lists::new(numbered.len(), &reversed));
    let mut result = vec![NONE; nodes];
    for node in 1..numbered.len() {
        while parents[node] > semi[node] {
            parents[node] = parents[parents[node] as usize];
        }
        result[numbered[node] as usize] = numbered[parents[node] as usize];
    }
    result
}

fn semidominators(parents: &[u32], predecessors: &Lists<u32>) -> Vec<u32> {
    let mut semi: Vec<u32> = (0..parents.len() as u32).collect();
    // The least semidominator on the compressed path from a finished node up to its `ancestors` entry.
    let mut least = semi.clone();
    let mut ancestors = parents.to_vec();
    let mut path = Vec::new();
    for node in (1..parents.len()).rev() {
        for &from in predecessors.get(node as u32) {
            let mut top = from as usize;
            while top > node && ancestors[top] as usize > node {
                path.push(top);
                top = ancestors[top] as usize;
            }
            while let Some(below) = path.pop() {
                least[below] = least[below].min(least[top]);
                ancestors[below] = ancestors[top];
                top = below;
            }
            semi[node] = semi[node].min(least[from as usize]);
        }
        least[node] = semi[node];
    }
    semi
}
