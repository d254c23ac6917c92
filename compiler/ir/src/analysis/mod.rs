//! Facts about a body. Each is computed in about linear time, and holds until the body's edges change.

mod cfg;
mod dominators;
mod lists;
mod loops;

pub use cfg::{Cfg, EdgeRef};
pub use dominators::Dominators;
pub use lists::Lists;
pub use loops::{LoopForest, LoopId, NaturalLoop};

use crate::{Block, Body, Inst, SecondaryMap, Value, ValueDef};

/// How often live instructions and terminators use each value.
pub fn use_counts(body: &Body) -> SecondaryMap<Value, u32> {
    let mut counts = SecondaryMap::new();
    counts.resize(body.values.len());
    for &block in &body.layout {
        let block = &body.blocks[block];
        let args = block.insts.iter().flat_map(|&inst| &body.insts[inst].args).copied();
        args.chain(block.terminator.uses()).for_each(|value| counts[value] += 1);
    }
    counts
}

/// The block that holds each live instruction.
pub struct Homes(SecondaryMap<Inst, Option<Block>>);

impl Homes {
    pub fn new(body: &Body) -> Homes {
        let mut homes = SecondaryMap::new();
        homes.resize(body.insts.len());
        for &block in &body.layout {
            body.blocks[block].insts.iter().for_each(|&inst| homes[inst] = Some(block));
        }
        Homes(homes)
    }

    pub fn of_inst(&self, inst: Inst) -> Option<Block> {
        self.0[inst]
    }

    /// The block that defines a value. A constant has none.
    #[inline]
    pub fn of_value(&self, body: &Body, value: Value) -> Option<Block> {
        match body.values[value].def {
            ValueDef::Param(block) => Some(block),
            ValueDef::Result(inst) => self.0[inst],
            ValueDef::Constant(_) => None,
        }
    }

    /// Records that an instruction was added or moved.
    pub fn set(&mut self, inst: Inst, block: Block) {
        self.0[inst] = Some(block);
    }
}
