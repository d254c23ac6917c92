//! Keeps a loop's floats in registers.
//!
//! No vector register survives a call, and Cranelift's allocator treats a variable as one from end to end. So a sum
//! that is printed after a call would be stored and loaded again in every iteration. We cut such variables at the
//! borders of each *quiet* loop, one that calls nothing, with a copy that the allocator cannot see through.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir as clif;
use ferry_ir::analysis::{Cfg, Dominators, Homes, LoopForest, LoopId};
use ferry_ir::{Block, Body, Op, SecondaryMap, Value};

use super::Translator;
use super::float::in_sse;

/// Each use after a loop searches its sequels.
const MAX_SEQUELS: usize = 16;

pub struct Loops {
    forest: LoopForest,
    dominators: Dominators,
    homes: Homes,
    /// The outermost quiet loop that holds each block. A function with no calls needs none.
    quiet: SecondaryMap<Block, Option<LoopId>>,
    /// The blocks outside a quiet loop that one inside dominates immediately.
    sequels: SecondaryMap<LoopId, Vec<Block>>,
    /// Whether a quiet loop has an exit to a block.
    exit_target: SecondaryMap<Block, bool>,
}

/// Where a copy goes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Border {
    StartOf(Block),
    EndOf(Block),
}

impl Loops {
    pub fn new(body: &Body, cfg: &Cfg) -> Loops {
        let dominators = Dominators::new(body, cfg);
        let forest = LoopForest::new(cfg, &dominators);
        let mut calls = SecondaryMap::<Block, bool>::new();
        for &block in cfg.order() {
            let mut ops = body.blocks[block].insts.iter().map(|&inst| &body.insts[inst].op);
            calls[block] = ops.any(|op| matches!(op, Op::Call(_) | Op::CallPointer(_)));
        }
        let has_calls = calls.values().any(|&calls| calls);
        let (mut quiet, mut sequels, mut exit_target) = (SecondaryMap::new(), SecondaryMap::new(), SecondaryMap::new());
        for (id, natural) in forest.loops.iter().rev().filter(|_| has_calls) {
            if Option::is_some(&quiet[natural.header]) || natural.blocks.iter().any(|&block| calls[block]) {
                continue;
            }
            let children = natural.blocks.iter().flat_map(|&block| dominators.children(block));
            let outside: Vec<Block> = children.copied().filter(|&child| !forest.contains(id, child)).collect();
            if outside.len() <= MAX_SEQUELS {
                natural.blocks.iter().for_each(|&block| quiet[block] = Some(id));
                forest.exits(body, id).for_each(|exit| exit_target[body.edge(exit).to] = true);
                sequels[id] = outside;
            }
        }
        Loops { forest, dominators, homes: Homes::new(body), quiet, sequels, exit_target }
    }

    /// The number of loops that hold both blocks.
    pub fn shared_depth(&self, a: Block, b: Block) -> u32 {
        let shared = self.forest.enclosing(a).find(|&id| self.forest.contains(id, b));
        shared.map_or(0, |id| self.forest.loops[id].depth)
    }

    /// The last border that a value crosses between its definition and its use. It dominates the use.
    fn border(&self, defined: Block, used: Block) -> Option<Border> {
        if self.quiet[defined] == self.quiet[used] {
            return None;
        }
        if let Some(id) = self.quiet[used] {
            let before = self.dominators.immediate(self.forest.loops[id].header)?;
            return self.quiet[before].is_none().then_some(Border::EndOf(before));
        }
        let mut sequels = self.sequels[self.quiet[defined]?].iter().copied();
        let sequel = sequels.find(|&sequel| self.dominators.dominates(sequel, used))?;
        self.quiet[sequel].is_none().then_some(Border::StartOf(sequel))
    }
}

impl Translator<'_> {
    /// What stands for a value in the current block: itself, or its copy at a border.
    pub fn across_borders(&mut self, value: Value, original: clif::Value) -> clif::Value {
        let Some(loops) = self.loops.filter(|_| in_sse(self.body.ty(value))) else { return original };
        let border = loops.homes.of_value(self.body, value).and_then(|home| loops.border(home, self.current));
        let Some(border) = border else { return original };
        if let Some(&copy) = self.border_copies.get(&(value, border)) {
            return copy;
        }
        let resume = self.cursor.position();
        match border {
            Border::StartOf(block) => {
                let start = self.clif_block(block);
                self.cursor.goto_first_insertion_point(start);
            }
            Border::EndOf(block) => self.cursor.goto_last_inst(self.ends[block].expect("dominators come first")),
        }
        let copy = self.opaque_copy(original);
        self.cursor.set_position(resume);
        self.border_copies.insert((value, border), copy);
        copy
    }

    /// Cuts a block's parameter off from a quiet loop that passes it.
    pub fn after_exit(&mut self, param: Value, value: clif::Value) -> clif::Value {
        let cut = |loops: &Loops| loops.exit_target[self.current] && loops.quiet[self.current].is_none();
        if in_sse(self.body.ty(param)) && self.loops.is_some_and(cut) { self.opaque_copy(value) } else { value }
    }

    /// Cuts an edge's argument off from the quiet loop that it enters.
    pub fn before_entry(&mut self, arg: Value, to: Block) -> clif::Value {
        let value = self.value(arg);
        let cut = |loops: &Loops| loops.quiet[self.current].is_none() && loops.quiet[to].is_some();
        let is_variable = in_sse(self.body.ty(arg)) && self.body.as_constant(arg).is_none();
        if is_variable && self.loops.is_some_and(cut) { self.opaque_copy(value) } else { value }
    }

    fn opaque_copy(&mut self, value: clif::Value) -> clif::Value {
        let bits = self.bits_of(value);
        self.reinterpret(bits, self.type_of(value))
    }
}
