//! The order in which lanes that have parted visit the blocks.
//!
//! It is topological but for back edges. Each loop is one run that ends with its latch, and so is each block with
//! what it dominates, so that either can be skipped whole. The block that returns comes last.

use ferry_ir::analysis::{Cfg, Dominators, LoopForest};
use ferry_ir::{Block, Body, SecondaryMap, Terminator};

pub struct Order {
    pub blocks: Vec<Block>,
    pub position: SecondaryMap<Block, usize>,
    /// The immediate dominator; but if that is in loops that the block is not in, the outermost one's header.
    pub parent: SecondaryMap<Block, Option<Block>>,
    pub forest: LoopForest,
}

impl Order {
    pub fn new(body: &Body) -> Order {
        let cfg = Cfg::new(body);
        let dominators = Dominators::new(body, &cfg);
        let forest = LoopForest::new(&cfg, &dominators);
        let returns = |block: Block| matches!(body.blocks[block].terminator, Terminator::Return(_));
        let mut parent = SecondaryMap::new();
        let mut children = SecondaryMap::<Block, Vec<Block>>::new();
        for &block in cfg.order() {
            let Some(dominator) = dominators.immediate(block) else { continue };
            let left = forest.enclosing(dominator).take_while(|&id| !forest.contains(id, block)).last();
            let above =
                if returns(block) { body.entry() } else { left.map_or(dominator, |id| forest.loops[id].header) };
            parent[block] = Some(above);
            children[above].push(block);
        }
        let (mut blocks, mut position) = (Vec::new(), SecondaryMap::new());
        let mut stack = vec![body.entry()];
        while let Some(block) = stack.pop() {
            position[block] = blocks.len();
            blocks.push(block);
            let outside = |child| forest.headed_by(block).is_some_and(|id| !forest.contains(id, child));
            children[block].sort_by_key(|&child| (returns(child), outside(child)));
            stack.extend(children[block].iter().rev());
        }
        Order { blocks, position, parent, forest }
    }
}
