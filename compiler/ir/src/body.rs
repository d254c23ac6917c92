//! A function's code: blocks, instructions and values, in arenas.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Loc, Op, PrimaryMap, SymbolId, Type, debug, entity};

entity!(Block, "block");
entity!(Inst, "inst");
entity!(Value, "v");
entity!(Slot, "slot");

pub type Values = SmallVec<[Value; 4]>;

/// The arenas may hold dead entries: what counts is what `layout` lists.
#[derive(Clone, Debug, Default)]
pub struct Body {
    /// The live blocks. The first is the entry: nothing jumps to it, and its parameters are the function's.
    pub layout: Vec<Block>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub insts: PrimaryMap<Inst, InstData>,
    pub values: PrimaryMap<Value, ValueData>,
    pub slots: PrimaryMap<Slot, SlotData>,
    /// Pointer parameters whose targets, if written, are reached in no other way while the function runs.
    pub unaliased: Vec<Value>,
    pub debug: Option<Box<debug::Function>>,
    constants: FxHashMap<(Type, Constant), Value>,
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub params: Values,
    pub insts: Vec<Inst>,
    pub terminator: Terminator,
    /// Of the terminator.
    pub loc: Loc,
    /// Rarely run.
    pub cold: bool,
}

#[derive(Clone, Debug)]
pub struct InstData {
    pub op: Op,
    pub args: Values,
    pub results: Values,
    pub loc: Loc,
}

#[derive(Clone, Copy, Debug)]
pub struct ValueData {
    pub ty: Type,
    pub def: ValueDef,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueDef {
    Param(Block),
    Result(Inst),
    Constant(Constant),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// The bit pattern of a value of any type, zero above the type's width.
    Bits(u128),
    /// The address of a function, or of a variable that is not thread-local.
    Symbol(SymbolId),
    Slot(Slot),
    /// Any value that is convenient.
    Undefined,
}

/// Memory in the function's frame.
#[derive(Clone, Debug)]
pub struct SlotData {
    pub size: u64,
    pub align: u32,
    /// In a lane function each lane has its own copy of a slot, unless this is set.
    pub shared_by_lanes: bool,
    /// The variable of a region that it holds, for messages at run time. The text form leaves it out.
    pub variable: Option<std::sync::Arc<str>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub to: Block,
    pub args: Values,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Terminator {
    Jump(Edge),
    /// Takes the first edge if the `Bool` is true.
    Branch(Value, [Edge; 2]),
    /// Takes edge `k` for the disjoint range `cases[k]` (inclusive, of unsigned bit patterns), else the last edge.
    Switch {
        value: Value,
        cases: Vec<(u128, u128)>,
        edges: Vec<Edge>,
    },
    Return(Values),
    /// Stops the program abnormally.
    Trap,
    #[default]
    Unreachable,
}

impl From<Block> for Edge {
    fn from(to: Block) -> Edge {
        Edge { to, args: Values::new() }
    }
}

impl Edge {
    pub fn new(to: Block, args: &[Value]) -> Edge {
        Edge { to, args: args.into() }
    }
}

impl Terminator {
    #[inline]
    pub fn edges(&self) -> &[Edge] {
        match self {
            Terminator::Jump(edge) => std::slice::from_ref(edge),
            Terminator::Branch(_, edges) => edges,
            Terminator::Switch { edges, .. } => edges,
            Terminator::Return(_) | Terminator::Trap | Terminator::Unreachable => &[],
        }
    }

    #[inline]
    pub fn edges_mut(&mut self) -> &mut [Edge] {
        self.parts_mut().1
    }

    /// The values that it reads itself, without its edges' arguments.
    #[inline]
    pub fn operands(&self) -> &[Value] {
        match self {
            Terminator::Branch(value, _) | Terminator::Switch { value, .. } => std::slice::from_ref(value),
            Terminator::Return(values) => values,
            Terminator::Jump(_) | Terminator::Trap | Terminator::Unreachable => &[],
        }
    }

    /// Every value that it uses.
    #[inline]
    pub fn uses(&self) -> impl Iterator<Item = Value> + '_ {
        self.operands().iter().chain(self.edges().iter().flat_map(|edge| &edge.args)).copied()
    }

    #[inline]
    pub fn uses_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let (operands, edges) = self.parts_mut();
        operands.iter_mut().chain(edges.iter_mut().flat_map(|edge| &mut edge.args))
    }

    #[inline]
    fn parts_mut(&mut self) -> (&mut [Value], &mut [Edge]) {
        match self {
            Terminator::Jump(edge) => (&mut [], std::slice::from_mut(edge)),
            Terminator::Branch(value, edges) => (std::slice::from_mut(value), edges),
            Terminator::Switch { value, edges, .. } => (std::slice::from_mut(value), edges),
            Terminator::Return(values) => (values, &mut []),
            Terminator::Trap | Terminator::Unreachable => (&mut [], &mut []),
        }
    }
}

impl Body {
    #[inline]
    pub fn entry(&self) -> Block {
        self.layout[0]
    }

    #[inline]
    pub fn params(&self) -> &[Value] {
        &self.blocks[self.entry()].params
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.values[value].ty
    }

    /// Adds an empty block at the end of the layout.
    pub fn add_block(&mut self) -> Block {
        let block = self.blocks.push(BlockData::default());
        self.layout.push(block);
        block
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let value = self.values.push(ValueData { ty, def: ValueDef::Param(block) });
        self.blocks[block].params.push(value);
        value
    }

    /// Makes an instruction that is in no block yet.
    pub fn make_inst(&mut self, op: Op, args: &[Value], result_types: &[Type], loc: Loc) -> Inst {
        let inst = self.insts.next_key();
        let results = result_types.iter().map(|&ty| self.values.push(ValueData { ty, def: ValueDef::Result(inst) }));
        self.insts.push(InstData { op, args: args.into(), results: results.collect(), loc })
    }

    /// Equal constants are the same value.
    pub fn constant(&mut self, ty: Type, constant: Constant) -> Value {
        let data = ValueData { ty, def: ValueDef::Constant(constant) };
        *self.constants.entry((ty, constant)).or_insert_with(|| self.values.push(data))
    }

    /// The constant with the low bits of `value`.
    pub fn int(&mut self, ty: Type, value: i128) -> Value {
        self.constant(ty, Constant::Bits(value as u128 & ty.mask()))
    }

    #[inline]
    pub fn as_constant(&self, value: Value) -> Option<Constant> {
        match self.values[value].def {
            ValueDef::Constant(constant) => Some(constant),
            _ => None,
        }
    }

    #[inline]
    pub fn as_bits(&self, value: Value) -> Option<u128> {
        match self.as_constant(value)? {
            Constant::Bits(bits) => Some(bits),
            _ => None,
        }
    }

    #[inline]
    pub fn as_signed(&self, value: Value) -> Option<i128> {
        self.as_bits(value).map(|bits| self.ty(value).sign_extend(bits))
    }

    #[inline]
    pub fn defining_inst(&self, value: Value) -> Option<&InstData> {
        match self.values[value].def {
            ValueDef::Result(inst) => Some(&self.insts[inst]),
            _ => None,
        }
    }

    /// The live instructions, in layout order.
    pub fn live_insts(&self) -> impl Iterator<Item = Inst> + '_ {
        self.layout.iter().flat_map(|&block| &self.blocks[block].insts).copied()
    }

    /// Rewrites every use of every value, in one walk.
    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        for &block in &self.layout {
            let block = &mut self.blocks[block];
            for &inst in &block.insts {
                self.insts[inst].args.iter_mut().for_each(|arg| *arg = map(*arg));
            }
            block.terminator.uses_mut().for_each(|value| *value = map(*value));
        }
    }
}
