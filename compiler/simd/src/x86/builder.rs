//! Builds machine code, and optimises as it goes.
//!
//! A pure instruction is put before the outermost loop that defines none of its operands, and is not made again where
//! an equal one dominates. So selection may ask for a broadcast, a constant or an address each time that it needs one.

use ferry_ir::Loc;
use iced_x86::Mnemonic;
use regalloc2::{Block, RegClass, VReg};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::code::*;

#[derive(Clone, Default)]
struct Place {
    /// The block's index in the finished function.
    rank: usize,
    dominator: Option<Block>,
    /// Of the loops that hold it, outermost first.
    preheaders: SmallVec<[Block; 4]>,
    dominates_current: bool,
}

pub struct CodeBuilder {
    code: FunctionCode,
    places: Vec<Place>,
    begun: usize,
    current: Block,
    /// The block that defines each register.
    homes: Vec<Block>,
    made: FxHashMap<Steps, SmallVec<[Reg; 1]>>,
    constants: FxHashMap<Vec<u8>, i32>,
    pub loc: Loc,
}

/// Stands for the result of a pure instruction until it has a register.
pub fn result(class: RegClass, bytes: u32) -> Reg {
    Reg { vreg: VReg::new(0, class), bytes }
}

impl CodeBuilder {
    pub fn new() -> CodeBuilder {
        let entry = Block::new(0);
        CodeBuilder {
            code: FunctionCode { blocks: vec![BlockCode::default()], frame_align: 16, ..FunctionCode::default() },
            places: vec![Place { dominates_current: true, ..Place::default() }],
            begun: 1,
            current: entry,
            homes: vec![entry],
            made: FxHashMap::default(),
            constants: FxHashMap::default(),
            loc: Loc::default(),
        }
    }

    /// Numbers the blocks in the order in which they were begun.
    pub fn finish(mut self) -> FunctionCode {
        let mut blocks = vec![BlockCode::default(); self.begun];
        for (mut block, place) in self.code.blocks.drain(..).zip(&self.places) {
            let targets = match &mut block.exit {
                Exit::Jump(to, _) => std::slice::from_mut(to),
                Exit::Branch(_, targets) => targets,
                Exit::Return { .. } | Exit::Trap => &mut [],
            };
            targets.iter_mut().for_each(|to| *to = Block::new(self.places[to.index()].rank));
            blocks[place.rank] = block;
        }
        FunctionCode { blocks, registers: self.homes.len(), ..self.code }
    }

    pub fn current(&self) -> Block {
        self.current
    }

    pub fn is_cold(&self) -> bool {
        self.code.blocks[self.current.index()].cold
    }

    /// Every block that is added must be begun.
    pub fn add_block(&mut self) -> Block {
        self.code.blocks.push(BlockCode::default());
        self.places.push(Place::default());
        Block::new(self.places.len() - 1)
    }

    pub fn add_param(&mut self, block: Block, class: RegClass, bytes: u32) -> Reg {
        let reg = self.register_in(block, class, bytes);
        self.code.blocks[block.index()].params.push(reg.vreg);
        reg
    }

    /// Starts on a block that is in the loops of these preheaders.
    pub fn begin(&mut self, block: Block, dominator: Block, preheaders: &[Block], cold: bool) {
        self.mark_dominators(false);
        self.places[block.index()] =
            Place { rank: self.begun, dominator: Some(dominator), preheaders: preheaders.into(), ..Place::default() };
        self.begun += 1;
        self.current = block;
        self.mark_dominators(true);
        let code = &mut self.code.blocks[block.index()];
        (code.cold, code.depth) = (cold, preheaders.len());
        code.heads_loop = preheaders.last() == Some(&dominator);
    }

    /// Starts on a block that is in the same loops as its dominator, and is cold if that is.
    pub fn begin_after(&mut self, block: Block, dominator: Block, cold: bool) {
        let preheaders = self.places[dominator.index()].preheaders.clone();
        self.begin(block, dominator, &preheaders, cold || self.code.blocks[dominator.index()].cold);
    }

    fn mark_dominators(&mut self, dominates: bool) {
        let mut next = Some(self.current);
        while let Some(block) = next {
            self.places[block.index()].dominates_current = dominates;
            next = self.places[block.index()].dominator;
        }
    }

    pub fn exit(&mut self, exit: Exit) {
        self.code.blocks[self.current.index()].exit = exit;
    }

    pub fn jump(&mut self, to: Block, args: &[Reg]) {
        self.exit(Exit::Jump(to, args.iter().map(|arg| arg.vreg).collect()));
    }

    /// Ends the current block, and gives the new blocks for yes and for no.
    pub fn branch(&mut self, test: Test) -> [Block; 2] {
        let targets = [self.add_block(), self.add_block()];
        self.exit(Exit::Branch(Box::new(test), targets));
        targets
    }

    /// A register for an instruction of the current block to define.
    pub fn register(&mut self, class: RegClass, bytes: u32) -> Reg {
        self.register_in(self.current, class, bytes)
    }

    fn register_in(&mut self, block: Block, class: RegClass, bytes: u32) -> Reg {
        self.homes.push(block);
        Reg { vreg: VReg::new(self.homes.len() - 1, class), bytes }
    }

    /// Larger for a register that is defined further in.
    pub fn rank(&self, reg: Reg) -> usize {
        self.places[self.homes[reg.vreg.vreg()].index()].rank
    }

    pub fn push(&mut self, kind: Kind, steps: Steps) {
        self.code.blocks[self.current.index()].insts.push(Inst { steps, kind, loc: self.loc });
    }

    pub fn effect(&mut self, mnemonic: Mnemonic, operands: &[Operand]) {
        self.push(Kind::Effect, smallvec![Step::new(mnemonic, operands)]);
    }

    /// An instruction that stays where it is, such as a load. Its first operand is a new register.
    pub fn read(&mut self, mnemonic: Mnemonic, class: RegClass, bytes: u32, operands: &[Operand]) -> Reg {
        let reg = self.register(class, bytes);
        self.push(Kind::Value, smallvec![defining(mnemonic, Operand::Def(reg), operands)]);
        reg
    }

    /// A pure instruction whose first operand is a new register.
    pub fn pure(&mut self, mnemonic: Mnemonic, class: RegClass, bytes: u32, operands: &[Operand]) -> Reg {
        self.pure_steps(smallvec![defining(mnemonic, Operand::Def(result(class, bytes)), operands)])
    }

    /// A pure instruction that overwrites its first operand.
    pub fn update(&mut self, mnemonic: Mnemonic, from: Reg, operands: &[Operand]) -> Reg {
        self.pure_steps(smallvec![defining(mnemonic, tied(from), operands)])
    }

    /// A pure instruction of which one operand defines [`result`].
    pub fn pure_steps(&mut self, steps: Steps) -> Reg {
        let dominates = |reg: &&Reg| self.places[self.homes[reg.vreg.vreg()].index()].dominates_current;
        if let Some(&reg) = self.made.get(&steps).and_then(|regs| regs.iter().rev().find(dominates)) {
            return reg;
        }
        let operands = || steps.iter().flat_map(|step| &step.operands);
        let latest = operands().flat_map(Operand::uses).map(|reg| self.rank(reg)).max().unwrap_or(0);
        let mut outside = self.places[self.current.index()].preheaders.iter().copied();
        let home = outside
            .find(|preheader| self.places[preheader.index()].rank >= latest)
            .filter(|_| !self.is_cold())
            .unwrap_or(self.current);
        let shape = operands().find_map(|operand| operand.def()).expect("a pure instruction has a result");
        let reg = self.register_in(home, shape.vreg.class(), shape.bytes);
        self.made.entry(steps.clone()).or_default().push(reg);
        let mut inst = Inst { steps, kind: Kind::Value, loc: self.loc };
        inst.rename_result(reg.vreg);
        self.code.blocks[home.index()].insts.push(inst);
        reg
    }

    /// The address of constant bytes, whose number is a power of two.
    pub fn constant(&mut self, bytes: Vec<u8>) -> Address {
        let pool = &mut self.code.pool;
        let offset = *self.constants.entry(bytes).or_insert_with_key(|bytes| {
            let offset = pool.len().next_multiple_of(bytes.len());
            pool.resize(offset, 0);
            pool.extend(bytes);
            offset as i32
        });
        Address::at(Base::Pool, offset)
    }

    /// New memory in the frame.
    pub fn buffer(&mut self, bytes: u32, align: u32) -> Address {
        let offset = self.code.frame_bytes.next_multiple_of(align);
        self.code.frame_bytes = offset + bytes;
        self.code.frame_align = self.code.frame_align.max(align);
        Address::at(Base::Frame, offset as i32)
    }

    pub fn reserve_outgoing(&mut self, bytes: u32) {
        self.code.outgoing_bytes = self.code.outgoing_bytes.max(bytes);
    }
}

/// The first operand of a pure instruction that overwrites it.
pub fn tied(from: Reg) -> Operand {
    Operand::Tied { result: result(from.vreg.class(), from.bytes), from }
}

pub fn defining(mnemonic: Mnemonic, first: Operand, rest: &[Operand]) -> Step {
    Step { mnemonic, operands: std::iter::once(first).chain(rest.iter().copied()).collect(), locked: false }
}
