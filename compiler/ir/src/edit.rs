//! Changes to the shape of a body. New blocks go at the end of the layout.

use rustc_hash::FxHashMap;

use crate::analysis::{Cfg, EdgeRef};
use crate::*;

/// What a copy made of each block and value.
#[derive(Clone, Debug, Default)]
pub struct CopyMap {
    pub blocks: FxHashMap<Block, Block>,
    pub values: FxHashMap<Value, Value>,
}

impl CopyMap {
    /// The copy of a block, or the block itself if it was not copied.
    pub fn block(&self, block: Block) -> Block {
        self.blocks.get(&block).copied().unwrap_or(block)
    }

    /// The copy of a value, or the value itself if it was not copied.
    pub fn value(&self, value: Value) -> Value {
        self.values.get(&value).copied().unwrap_or(value)
    }
}

impl Body {
    /// Moves a block's instructions from index `at` on, and its terminator, to a new block that it then jumps to.
    pub fn split_block(&mut self, block: Block, at: usize) -> Block {
        let tail = self.add_block();
        let head = &mut self.blocks[block];
        self.blocks[tail] = BlockData {
            params: Values::new(),
            insts: head.insts.split_off(at),
            terminator: std::mem::replace(&mut head.terminator, Terminator::Jump(tail.into())),
            loc: head.loc,
            cold: head.cold,
        };
        tail
    }

    /// Puts a new block on an edge. Its jump carries the edge's arguments.
    pub fn split_edge(&mut self, edge: EdgeRef) -> Block {
        let middle = self.add_block();
        let onward = std::mem::replace(self.edge_mut(edge), middle.into());
        self.blocks[middle].cold = self.blocks[edge.from].cold || self.blocks[onward.to].cold;
        self.blocks[middle].loc = self.blocks[edge.from].loc;
        self.blocks[middle].terminator = Terminator::Jump(onward);
        middle
    }

    /// Leads edges that have one target through a new block, which has parameters like the target's.
    pub fn gather_edges(&mut self, edges: &[EdgeRef]) -> Block {
        let to = self.edge(edges[0]).to;
        let middle = self.add_block();
        let args = self.blocks[to].params.clone().iter().map(|&param| self.add_param(middle, self.ty(param))).collect();
        self.blocks[middle].terminator = Terminator::Jump(Edge { to, args });
        self.blocks[middle].loc = self.blocks[edges[0].from].loc;
        self.blocks[middle].cold = self.blocks[to].cold;
        edges.iter().for_each(|&edge| self.edge_mut(edge).to = middle);
        middle
    }

    /// Takes the blocks that the entry does not lead to out of the layout, and says whether there were any.
    pub fn remove_unreachable_blocks(&mut self) -> bool {
        let cfg = Cfg::new(self);
        let before = self.layout.len();
        self.layout.retain(|&block| cfg.is_reachable(block));
        self.layout.len() != before
    }

    /// Adds a copy of some of this body's blocks. Edges and uses that lead out of them still lead to the originals.
    pub fn duplicate_blocks(&mut self, blocks: &[Block]) -> CopyMap {
        let mut map = CopyMap::default();
        for &block in blocks {
            let data = self.blocks[block].clone();
            let copy = self.add_block();
            map.blocks.insert(block, copy);
            for &param in &data.params {
                map.values.insert(param, self.add_param(copy, self.ty(param)));
            }
            for &inst in &data.insts {
                let new = self.duplicate_inst(inst);
                self.blocks[copy].insts.push(new);
                let results = |inst: Inst| self.insts[inst].results.iter().copied();
                map.values.extend(results(inst).zip(results(new)));
            }
            let copy = &mut self.blocks[copy];
            (copy.terminator, copy.loc, copy.cold) = (data.terminator, data.loc, data.cold);
        }
        for block in blocks {
            let copy = &mut self.blocks[map.blocks[block]];
            for &inst in &copy.insts {
                self.insts[inst].args.iter_mut().for_each(|arg| *arg = map.value(*arg));
            }
            copy.terminator.uses_mut().for_each(|value| *value = map.value(*value));
            copy.terminator.edges_mut().iter_mut().for_each(|edge| edge.to = map.block(edge.to));
        }
        map
    }

    /// Makes an instruction like another, with results of its own, that is in no block yet.
    pub fn duplicate_inst(&mut self, inst: Inst) -> Inst {
        let data = self.insts[inst].clone();
        self.adopt_inst(data, |body, result| body.ty(result))
    }

    fn adopt_inst(&mut self, mut data: InstData, ty: impl Fn(&Body, Value) -> Type) -> Inst {
        let def = ValueDef::Result(self.insts.next_key());
        for result in &mut data.results {
            *result = self.values.push(ValueData { ty: ty(self, *result), def });
        }
        self.insts.push(data)
    }

    /// Adds a copy of another body of the same module, with slots of its own. Nothing jumps to the copy of the entry
    /// yet, and each `Return` stays one.
    pub fn import(&mut self, from: &Body) -> Imported {
        let mut map = Imported::default();
        map.values.resize(from.values.len());
        for &block in &from.layout {
            let copy = self.add_block();
            map.blocks[block] = Some(copy);
            for &param in &from.blocks[block].params {
                map.values[param] = Some(self.add_param(copy, from.ty(param)));
            }
            self.blocks[copy].insts.reserve(from.blocks[block].insts.len());
            for &inst in &from.blocks[block].insts {
                let new = self.adopt_inst(from.insts[inst].clone(), |_, result| from.ty(result));
                self.blocks[copy].insts.push(new);
                for (&old, &new) in from.insts[inst].results.iter().zip(&self.insts[new].results) {
                    map.values[old] = Some(new);
                }
            }
        }
        for &block in &from.layout {
            let (data, copy) = (&from.blocks[block], map.block(block));
            for (index, &inst) in data.insts.iter().enumerate() {
                let new = self.blocks[copy].insts[index];
                for (position, &arg) in from.insts[inst].args.iter().enumerate() {
                    self.insts[new].args[position] = map.use_of(self, from, arg);
                }
            }
            let mut terminator = data.terminator.clone();
            terminator.uses_mut().for_each(|value| *value = map.use_of(self, from, *value));
            terminator.edges_mut().iter_mut().for_each(|edge| edge.to = map.block(edge.to));
            let copy = &mut self.blocks[copy];
            (copy.terminator, copy.loc, copy.cold) = (terminator, data.loc, data.cold);
        }
        map
    }

    /// Renumbers blocks, instructions, values and slots in layout order, and frees the dead ones.
    pub fn compact(&mut self) {
        let mut new = Body::default();
        let insts = self.layout.iter().map(|&block| self.blocks[block].insts.len()).sum();
        new.blocks.reserve(self.layout.len());
        new.insts.reserve(insts);
        new.values.reserve(insts + insts / 4);
        let map = new.import(self);
        new.unaliased = self.unaliased.iter().filter_map(|&param| map.values[param]).collect();
        new.debug = self.debug.take();
        if let Some(debug) = &mut new.debug {
            debug.locals.retain_mut(|local| map.slots[local.slot].map(|slot| local.slot = slot).is_some());
        }
        *self = new;
    }
}

/// What [`Body::import`] made of each live block, value and slot.
#[derive(Clone, Debug, Default)]
pub struct Imported {
    pub blocks: SecondaryMap<Block, Option<Block>>,
    pub values: SecondaryMap<Value, Option<Value>>,
    pub slots: SecondaryMap<Slot, Option<Slot>>,
}

impl Imported {
    pub fn block(&self, block: Block) -> Block {
        self.blocks[block].expect("the block was in the layout")
    }

    pub fn value(&self, value: Value) -> Value {
        self.values[value].expect("the value was live")
    }

    /// Constants and slots are copied at their first use. Only unreachable code can use a value that is not live.
    fn use_of(&mut self, into: &mut Body, from: &Body, value: Value) -> Value {
        *self.values[value].get_or_insert_with(|| {
            let constant = match from.as_constant(value).unwrap_or(Constant::Undefined) {
                Constant::Slot(slot) => {
                    Constant::Slot(*self.slots[slot].get_or_insert_with(|| into.slots.push(from.slots[slot].clone())))
                }
                other => other,
            };
            into.constant(from.ty(value), constant)
        })
    }
}
