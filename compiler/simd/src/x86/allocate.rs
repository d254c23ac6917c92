//! Presents machine code to regalloc2.

use regalloc2::{
    Block, InstRange, MachineEnv, OperandConstraint, Output, PReg, PRegSet, RegClass, RegallocOptions, VReg,
};

use super::code::*;
use crate::{Refusal, Target};

/// In the order in which they are pushed, each with its DWARF number.
pub const CALLEE_SAVED: [(PReg, u16); 5] =
    [(general(3), 3), (general(12), 12), (general(13), 13), (general(14), 14), (general(15), 15)];
const CALLER_SAVED: [usize; 9] = [0, 1, 2, 6, 7, 8, 9, 10, 11];
/// Spill slots are counted in these.
pub const SPILL_UNIT: u32 = 8;

pub struct Allocation {
    pub output: Output,
    /// The first of each block's instructions, in regalloc2's numbering. A block's exit is its last.
    pub starts: Vec<usize>,
}

pub fn allocate(code: &FunctionCode, target: Target) -> Result<Allocation, Refusal> {
    let vectors = (0..target.vector_registers()).map(|number| PReg::new(number as usize, VECTOR));
    let opmasks = (1..8).map(|number| PReg::new(number, OPMASK));
    let volatile = [CALLER_SAVED.map(general).into_iter().collect(), vectors.collect(), opmasks.collect()];
    let saved = CALLEE_SAVED.iter().map(|&(register, _)| register).collect();
    let environment = MachineEnv {
        preferred_regs_by_class: volatile,
        non_preferred_regs_by_class: [saved, PRegSet::empty(), PRegSet::empty()],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    };
    let view = View::new(code, target, volatile.into_iter().flatten().collect());
    let options = RegallocOptions { validate_ssa: cfg!(debug_assertions), ..RegallocOptions::default() };
    let output = regalloc2::run(&view, &environment, &options).map_err(Refusal::internal)?;
    Ok(Allocation { output, starts: view.starts })
}

/// Appends what an operand asks of the allocator: its uses, then its definition.
fn request(operand: &Operand, list: &mut Vec<regalloc2::Operand>, first: usize) {
    use regalloc2::Operand as Request;
    list.extend(operand.uses().map(|reg| match *operand {
        Operand::UseAnywhere(_) => Request::any_use(reg.vreg),
        Operand::FixedUse(_, fixed) => Request::reg_fixed_use(reg.vreg, fixed),
        _ => Request::reg_use(reg.vreg),
    }));
    let used = (list.len() - first).saturating_sub(1);
    list.extend(operand.def().map(|reg| match *operand {
        Operand::EarlyDef(_) => Request::reg_def_at_start(reg.vreg),
        Operand::Tied { .. } => Request::reg_reuse_def(reg.vreg, used),
        Operand::FixedDef(_, fixed) => Request::reg_fixed_def(reg.vreg, fixed),
        _ => Request::reg_def(reg.vreg),
    }));
}

struct InstView<'a> {
    operands: std::ops::Range<usize>,
    is_call: bool,
    exit: Option<&'a Exit>,
}

struct View<'a> {
    code: &'a FunctionCode,
    target: Target,
    volatile: PRegSet,
    starts: Vec<usize>,
    insts: Vec<InstView<'a>>,
    operands: Vec<regalloc2::Operand>,
    predecessors: Vec<Vec<Block>>,
}

impl<'a> View<'a> {
    fn new(code: &'a FunctionCode, target: Target, volatile: PRegSet) -> View<'a> {
        let predecessors = vec![Vec::new(); code.blocks.len()];
        let mut view = View { code, target, volatile, starts: vec![], insts: vec![], operands: vec![], predecessors };
        for (index, block) in code.blocks.iter().enumerate() {
            view.starts.push(view.insts.len());
            block.insts.iter().for_each(|inst| view.add(inst.operands(), inst.kind == Kind::Call, None));
            view.add(block.exit.operands().iter(), false, Some(&block.exit));
            block.exit.successors().iter().for_each(|to| view.predecessors[to.index()].push(Block::new(index)));
        }
        view.starts.push(view.insts.len());
        view
    }

    fn add(&mut self, operands: impl Iterator<Item = &'a Operand>, is_call: bool, exit: Option<&'a Exit>) {
        let first = self.operands.len();
        operands.for_each(|operand| request(operand, &mut self.operands, first));
        self.insts.push(InstView { operands: first..self.operands.len(), is_call, exit });
    }
}

impl regalloc2::Function for View<'_> {
    fn num_insts(&self) -> usize {
        self.insts.len()
    }

    fn num_blocks(&self) -> usize {
        self.code.blocks.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        let [from, to] = [0, 1].map(|next| regalloc2::Inst::new(self.starts[block.index() + next]));
        InstRange::new(from, to)
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        self.code.blocks[block.index()].exit.successors()
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.predecessors[block.index()]
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.code.blocks[block.index()].params
    }

    fn is_ret(&self, inst: regalloc2::Inst) -> bool {
        matches!(self.insts[inst.index()].exit, Some(Exit::Return { .. } | Exit::Trap))
    }

    fn is_branch(&self, inst: regalloc2::Inst) -> bool {
        matches!(self.insts[inst.index()].exit, Some(Exit::Jump(..) | Exit::Branch(..)))
    }

    fn branch_blockparams(&self, block: Block, _: regalloc2::Inst, _: usize) -> &[VReg] {
        match &self.code.blocks[block.index()].exit {
            Exit::Jump(_, args) => args,
            _ => &[],
        }
    }

    fn inst_operands(&self, inst: regalloc2::Inst) -> &[regalloc2::Operand] {
        &self.operands[self.insts[inst.index()].operands.clone()]
    }

    fn inst_clobbers(&self, inst: regalloc2::Inst) -> PRegSet {
        if !self.insts[inst.index()].is_call {
            return PRegSet::empty();
        }
        let mut clobbers = self.volatile;
        for operand in self.inst_operands(inst).iter().filter(|operand| operand.kind() == regalloc2::OperandKind::Def) {
            if let OperandConstraint::FixedReg(result) = operand.constraint() {
                clobbers.remove(result);
            }
        }
        clobbers
    }

    fn num_vregs(&self) -> usize {
        self.code.registers
    }

    fn spillslot_size(&self, class: RegClass) -> usize {
        if class == VECTOR { (self.target.register_bytes(8) / SPILL_UNIT) as usize } else { 1 }
    }

    fn is_block_cold(&self, block: Block) -> bool {
        self.code.blocks[block.index()].cold
    }
}
