//! Lays out the frame and the blocks, and encodes allocated code.
//!
//! Above the stack pointer lie the outgoing arguments, then the spill slots, then the function's own memory.

use ferry_ir::MachineCode;
use iced_x86::{Code, MemoryOperand, Mnemonic, Register};
use regalloc2::{Block, Edit, ProgPoint, VReg};
use smallvec::SmallVec;

use super::allocate::{Allocation, CALLEE_SAVED, SPILL_UNIT};
use super::assembler::{Assembler, Item, register};
use super::code::*;
use crate::{Refusal, SimdLevel, Target};

const PAGE: u32 = 4096;
/// For an outermost loop, and for one that may be entered often, where the padding costs time too.
const LOOP_ALIGNMENTS: [usize; 2] = [64, 16];

pub fn emit(code: &FunctionCode, allocation: &Allocation, target: Target) -> Result<MachineCode, Refusal> {
    let output = &allocation.output;
    let align = code.frame_align.max(target.register_bytes(8));
    let spills = code.outgoing_bytes.next_multiple_of(align);
    let frame = (spills + output.num_spillslots as u32 * SPILL_UNIT).next_multiple_of(align);
    let moved = output.edits.iter().map(|(_, Edit::Move { to, .. })| to);
    let written: regalloc2::PRegSet = output.allocs.iter().chain(moved).filter_map(|place| place.as_reg()).collect();
    let mut emitter = Emitter {
        assembler: Assembler::new(code.blocks.len(), target.level == SimdLevel::Avx512),
        code,
        allocation,
        target,
        spills,
        frame,
        saved: CALLEE_SAVED.into_iter().filter(|&(register, _)| written.contains(register)).collect(),
    };
    emitter.prologue(frame + code.frame_bytes, align);
    let blocks = (0..code.blocks.len()).map(Block::new);
    let mut layout: Vec<Block> = blocks.filter(|&block| emitter.destination(block) == block).collect();
    layout[1..].sort_by_key(|block| code.blocks[block.index()].cold);
    for (index, &block) in layout.iter().enumerate() {
        emitter.block(block, layout.get(index + 1).copied());
    }
    emitter.assembler.finish(&code.pool)
}

struct Emitter<'a> {
    assembler: Assembler,
    code: &'a FunctionCode,
    allocation: &'a Allocation,
    target: Target,
    /// These two are offsets from the stack pointer.
    spills: u32,
    frame: u32,
    saved: Vec<(regalloc2::PReg, u16)>,
}

fn on_stack(offset: i64) -> MemoryOperand {
    MemoryOperand::with_base_displ(Register::RSP, offset)
}

impl<'a> Emitter<'a> {
    fn prologue(&mut self, bytes: u32, align: u32) {
        let assembler = &mut self.assembler;
        let stack = Item::Register(Register::RSP);
        assembler.instruction(Mnemonic::Push, &[Register::RBP.into()]);
        assembler.instruction(Mnemonic::Mov, &[Register::RBP.into(), stack]);
        for &(saved, number) in &self.saved {
            assembler.instruction(Mnemonic::Push, &[register(saved, 8).into()]);
            assembler.code.saved_registers.push(number);
        }
        // Touching each page in turn makes an overflow hit the guard page, and not what lies beyond it.
        for _ in 0..bytes / PAGE {
            assembler.instruction(Mnemonic::Sub, &[stack, Item::Immediate(PAGE.into())]);
            assembler.instruction(Mnemonic::Test, &[Item::Memory(on_stack(0), Extent::Bytes(8)), stack]);
        }
        assembler.instruction(Mnemonic::Sub, &[stack, Item::Immediate((bytes % PAGE).into())]);
        assembler.instruction(Mnemonic::And, &[stack, Item::Immediate(-i64::from(align))]);
    }

    fn epilogue(&mut self, done: bool) {
        let assembler = &mut self.assembler;
        let saved = MemoryOperand::with_base_displ(Register::RBP, -8 * self.saved.len() as i64);
        assembler.instruction(Mnemonic::Mov, &[Register::EAX.into(), Item::Immediate(done.into())]);
        assembler.instruction(Mnemonic::Vzeroupper, &[]);
        assembler.instruction(Mnemonic::Lea, &[Register::RSP.into(), Item::Memory(saved, Extent::Implied)]);
        for &(saved, _) in self.saved.iter().rev() {
            assembler.instruction(Mnemonic::Pop, &[register(saved, 8).into()]);
        }
        assembler.instruction(Mnemonic::Pop, &[Register::RBP.into()]);
        assembler.bare(Code::Retnq);
    }

    /// The moves that the allocator put into a block.
    fn edits(&self, block: Block) -> &'a [(ProgPoint, Edit)] {
        let edits = &self.allocation.output.edits;
        let [from, to] = [0, 1].map(|next| {
            let start = self.allocation.starts[block.index() + next];
            edits.partition_point(|(point, _)| point.inst().index() < start)
        });
        &edits[from..to]
    }

    /// Where a jump to `block` ends up, past blocks that do nothing.
    fn destination(&self, mut block: Block) -> Block {
        loop {
            let code = &self.code.blocks[block.index()];
            let is_empty = block.index() != 0
                && !code.heads_loop
                && code.insts.iter().all(|inst| inst.kind == Kind::Value && inst.steps[0].mnemonic == Step::NOTHING)
                && self.edits(block).is_empty();
            match code.exit {
                Exit::Jump(to, _) if is_empty => block = to,
                _ => return block,
            }
        }
    }

    fn block(&mut self, block: Block, next: Option<Block>) {
        let code = &self.code.blocks[block.index()];
        if code.heads_loop && !code.cold {
            self.assembler.align(LOOP_ALIGNMENTS[usize::from(code.depth > 1)]);
        }
        self.assembler.bind(block.index());
        let mut edits = self.edits(block).iter().peekable();
        for index in 0..=code.insts.len() {
            let number = regalloc2::Inst::new(self.allocation.starts[block.index()] + index);
            while let Some((_, Edit::Move { from, to })) = edits.next_if(|edit| edit.0 <= ProgPoint::before(number)) {
                self.copy(*from, *to);
            }
            match code.insts.get(index) {
                Some(inst) if inst.kind == Kind::Copy => {
                    let places = self.allocation.output.inst_allocs(number);
                    if places[0] != places[1] {
                        self.copy(places[1], places[0]);
                    }
                }
                Some(inst) => {
                    let offset = self.assembler.offset() as u32;
                    let lines = &mut self.assembler.code.lines;
                    if inst.loc.line != 0 && lines.last().is_none_or(|last| last.1 != inst.loc) {
                        lines.push((offset, inst.loc));
                    }
                    self.steps(&inst.steps, number);
                }
                None => self.exit(&code.exit, number, next),
            }
        }
    }

    fn exit(&mut self, exit: &Exit, number: regalloc2::Inst, next: Option<Block>) {
        let last = match exit {
            Exit::Jump(to, _) => self.destination(*to),
            Exit::Branch(test, targets) => {
                self.steps(std::slice::from_ref(&test.step), number);
                let [yes, no] = targets.map(|target| self.destination(target));
                // The conditional jump takes the rare way out, or else the way back.
                let rank = |block: Block| (Some(block) == next, !self.code.blocks[block.index()].cold, block);
                let (flags, first, last) =
                    if rank(yes) > rank(no) { (test.holds.opposite(), no, yes) } else { (test.holds, yes, no) };
                self.assembler.jump(flags.jump(), first.index());
                last
            }
            Exit::Return { done } => return self.epilogue(*done),
            Exit::Trap => return self.assembler.bare(Code::Ud2),
        };
        if Some(last) != next {
            self.assembler.jump(Code::Jmp_rel32_64, last.index());
        }
    }

    fn place(&self, place: regalloc2::Allocation, class: regalloc2::RegClass, bytes: u32) -> Item {
        match place.as_reg() {
            Some(physical) => register(physical, bytes).into(),
            None => {
                let offset = self.spills + place.index() as u32 * SPILL_UNIT;
                Item::Memory(on_stack(offset.into()), Extent::Like(class, bytes))
            }
        }
    }

    fn copy(&mut self, from: regalloc2::Allocation, to: regalloc2::Allocation) {
        let Some(class) = from.as_reg().or(to.as_reg()).map(|register| register.class()) else { return };
        let (mnemonic, bytes) = match class {
            GENERAL => (Mnemonic::Mov, 8),
            VECTOR => (Mnemonic::Vmovaps, self.target.register_bytes(8)),
            OPMASK => (Mnemonic::Kmovw, 2),
        };
        let items = [to, from].map(|place| match self.place(place, class, bytes) {
            Item::Memory(memory, _) => Item::Memory(memory, Extent::Implied),
            item => item,
        });
        self.assembler.instruction(mnemonic, &items);
    }

    fn steps(&mut self, steps: &[Step], number: regalloc2::Inst) {
        let mut places = self.allocation.output.inst_allocs(number);
        let mut defined = SmallVec::<[(VReg, regalloc2::Allocation); 2]>::new();
        for step in steps {
            let mut items = SmallVec::<[Item; 6]>::new();
            for operand in &step.operands {
                let own;
                (own, places) = places.split_at(operand.uses().count() + operand.def().iter().count());
                defined.extend(operand.def().map(|reg| (reg.vreg, own[own.len() - 1])));
                items.extend(self.item(operand, own, &defined));
            }
            items.extend(step.locked.then_some(Item::Lock));
            match step.operands.first() {
                _ if step.mnemonic == Step::NOTHING => {}
                Some(&Operand::Callee(callee)) => self.assembler.call(callee),
                _ => self.assembler.instruction(step.mnemonic, &items),
            }
        }
    }

    /// `own` has the places of the operand's registers.
    fn item(
        &self,
        operand: &Operand,
        own: &[regalloc2::Allocation],
        defined: &[(VReg, regalloc2::Allocation)],
    ) -> Option<Item> {
        let named = |place: regalloc2::Allocation, reg: Reg| Some(register(place.as_reg()?, reg.bytes));
        let again = |reg: Reg| named(defined.iter().find(|def| def.0 == reg.vreg)?.1, reg);
        Some(match *operand {
            Operand::Use(reg) | Operand::UseAnywhere(reg) | Operand::Def(reg) | Operand::EarlyDef(reg) => {
                self.place(own[0], reg.vreg.class(), reg.bytes)
            }
            Operand::Tied { result, .. } => named(own[1], result)?.into(),
            Operand::Again(reg) => again(reg)?.into(),
            Operand::Mask { mask, zeroing } => Item::Mask { mask: named(own[0], mask)?, zeroing },
            Operand::MaskAgain(mask) => Item::Mask { mask: again(mask)?, zeroing: false },
            Operand::Physical(register) => register.into(),
            Operand::Immediate(value) => Item::Immediate(value),
            Operand::FixedUse(..) | Operand::FixedDef(..) | Operand::Callee(_) => return None,
            Operand::Memory(address, extent) => {
                let (base, offset) = match address.base {
                    Base::None => (Register::None, 0),
                    Base::Reg(base) => (named(own[0], base)?, 0),
                    Base::Frame => (Register::RSP, self.frame),
                    Base::Incoming => (Register::RBP, 16),
                    Base::Outgoing => (Register::RSP, 0),
                    Base::Pool => return Some(Item::Constant(address.displacement, extent)),
                    Base::AddressSlot(symbol) => return Some(Item::AddressSlot(symbol)),
                };
                let mut memory =
                    MemoryOperand::with_base_displ(base, i64::from(address.displacement) + i64::from(offset));
                if let Some((index, scale)) = address.index {
                    (memory.index, memory.scale) = (named(own[own.len() - 1], index)?, scale);
                }
                Item::Memory(memory, extent)
            }
        })
    }
}
