//! Drops unused instructions, and lets the rest read memory for themselves.

use std::collections::VecDeque;

use iced_x86::Mnemonic;
use regalloc2::VReg;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::code::*;
use super::forms::{self, Argument};
use super::isolate::{Constants, isolate_loops};
use crate::{SimdLevel, Target};

pub fn improve(code: &mut FunctionCode, target: Target) {
    remove_unused(code);
    let constants = fold_loads(code, target);
    remove_unused(code);
    isolate_loops(code, &constants);
    remove_unused(code);
}

fn remove_unused(code: &mut FunctionCode) {
    let mut needs = vec![SmallVec::<[VReg; 4]>::new(); code.registers];
    let mut work: Vec<VReg> = Vec::new();
    for block in &code.blocks {
        for inst in &block.insts {
            let uses = || inst.operands().flat_map(Operand::uses).map(|reg| reg.vreg);
            match inst.kind {
                Kind::Value | Kind::Copy => inst.operands().filter_map(|it| it.def()).for_each(|def| {
                    needs[def.vreg.vreg()].extend(uses());
                }),
                Kind::Effect | Kind::Call => work.extend(uses()),
            }
        }
        work.extend(block.exit.operands().iter().flat_map(Operand::uses).map(|reg| reg.vreg));
        if let Exit::Jump(to, args) = &block.exit {
            code.blocks[to.index()].params.iter().zip(args).for_each(|(param, &arg)| needs[param.vreg()].push(arg));
        }
    }
    let mut live = vec![false; code.registers];
    while let Some(vreg) = work.pop() {
        live[vreg.vreg()] = true;
        work.extend(std::mem::take(&mut needs[vreg.vreg()]));
    }
    let params: Vec<Vec<VReg>> = code.blocks.iter().map(|block| block.params.clone()).collect();
    for block in &mut code.blocks {
        let is_used = |inst: &Inst| inst.operands().filter_map(|it| it.def()).any(|def| live[def.vreg.vreg()]);
        block.insts.retain(|inst| inst.kind != Kind::Value || is_used(inst));
        block.params.retain(|param| live[param.vreg()]);
        if let Exit::Jump(to, args) = &mut block.exit {
            let mut params = params[to.index()].iter();
            args.retain(|_| params.next().is_some_and(|param| live[param.vreg()]));
        }
    }
}

/// What a register was filled with.
#[derive(Clone, Copy)]
struct Load {
    address: Address,
    bytes: u32,
    is_broadcast: bool,
}

fn as_load(inst: &Inst) -> Option<(VReg, Load)> {
    use Mnemonic::*;
    let [Step { mnemonic, operands, .. }] = &inst.steps[..] else { return None };
    let [Operand::Def(reg), Operand::Memory(address, _)] = operands[..] else { return None };
    let (bytes, is_broadcast) = match mnemonic {
        Vmovups | Mov => (reg.bytes, false),
        Vmovss => (4, false),
        Vmovsd => (8, false),
        Vbroadcastss => (4, true),
        Vpbroadcastq => (8, true),
        _ => return None,
    };
    let is_plain = inst.kind == Kind::Value && !matches!(address.base, Base::AddressSlot(_));
    is_plain.then_some((reg.vreg, Load { address, bytes, is_broadcast }))
}

/// A load with one user in its own block moves into that user, unless something between may write. So does each use
/// of a constant, or else it is loaded just before, unless an innermost loop has a register to spare for it. Other
/// operands may be read from spill slots.
fn fold_loads(code: &mut FunctionCode, target: Target) -> Constants {
    let mut counts = vec![0u32; code.registers];
    code.blocks.iter().flat_map(BlockCode::uses).for_each(|vreg| counts[vreg.vreg()] += 1);
    let insts = code.blocks.iter().flat_map(|block| &block.insts);
    let constants: Constants = insts.filter_map(|inst| Some((inst.constant()?, inst.clone()))).collect();
    let mut kept = vec![Vec::new(); code.blocks.len()];
    for blocks in code.innermost_loops() {
        let favourites = worth_registers(&code.blocks[blocks.clone()], &constants, target);
        kept[blocks].fill(favourites);
    }
    for (block, kept) in code.blocks.iter_mut().zip(kept) {
        let mut folder = Folder {
            target,
            counts: &counts,
            constants: &constants,
            kept,
            registers: &mut code.registers,
            insts: Vec::new(),
            shared: FxHashMap::default(),
        };
        folder.block(block);
    }
    constants
}

/// The parts of a value use a constant one after another, within this many instructions, and share one load of it.
const SHARING_DISTANCE: usize = 4;

struct Folder<'a> {
    target: Target,
    counts: &'a [u32],
    constants: &'a Constants,
    /// The constants that stay in registers.
    kept: Vec<VReg>,
    registers: &'a mut usize,
    /// The block's new instructions.
    insts: Vec<Inst>,
    /// Constants that have been loaded and will soon be used again.
    shared: FxHashMap<VReg, VReg>,
}

impl Folder<'_> {
    fn block(&mut self, block: &mut BlockCode) {
        let mut old = VecDeque::from(std::mem::take(&mut block.insts));
        let mut recent = FxHashMap::default();
        while let Some(mut inst) = old.pop_front() {
            let soon = || old.iter().take(SHARING_DISTANCE).flat_map(Inst::operands).flat_map(Operand::uses);
            let is_wanted_soon = |vreg: VReg| soon().any(|reg| reg.vreg == vreg);
            if let [step] = &mut inst.steps[..] {
                let lone =
                    |vreg| self.constant(vreg).filter(|_| !self.shared.contains_key(&vreg) && !is_wanted_soon(vreg));
                fold_into(step, self.target, |vreg| {
                    recent.get(&vreg).copied().or_else(|| Some(as_load(lone(vreg)?)?.1))
                });
            }
            inst.uses_mut().for_each(|vreg| *vreg = self.reload(*vreg));
            self.shared.retain(|&constant, _| is_wanted_soon(constant));
            recent
                .extend(as_load(&inst).filter(|(vreg, _)| self.counts[vreg.vreg()] == 1 && !self.kept.contains(vreg)));
            if inst.kind != Kind::Value {
                recent.clear();
            }
            self.insts.push(inst);
        }
        if let Exit::Branch(test, _) = &mut block.exit {
            fold_into(&mut test.step, self.target, |vreg| recent.get(&vreg).copied());
        }
        block.exit.uses_mut().for_each(|vreg| *vreg = self.reload(*vreg));
        block.insts = std::mem::take(&mut self.insts);
    }

    fn constant(&self, vreg: VReg) -> Option<&Inst> {
        self.constants.get(&vreg).filter(|_| !self.kept.contains(&vreg))
    }

    /// The register to use in place of `vreg`.
    fn reload(&mut self, vreg: VReg) -> VReg {
        let Some(mut load) = self.constant(vreg).cloned() else { return vreg };
        *self.shared.entry(vreg).or_insert_with(|| {
            let fresh = VReg::new(*self.registers, vreg.class());
            *self.registers += 1;
            load.rename_result(fresh);
            self.insts.push(load);
            fresh
        })
    }
}

/// The constants that a loop uses most, as many as there are vector registers that it has no other need for.
fn worth_registers(blocks: &[BlockCode], constants: &Constants, target: Target) -> Vec<VReg> {
    let (mut live, mut most, mut counts) = (FxHashSet::default(), 0, FxHashMap::<VReg, u32>::default());
    let defined: FxHashSet<VReg> = blocks.iter().flat_map(BlockCode::definitions).collect();
    let mut invariants = FxHashSet::default();
    for block in blocks.iter().rev().filter(|block| !block.cold) {
        for vreg in block.uses().filter(|vreg| vreg.class() == VECTOR && !defined.contains(vreg)) {
            match constants.contains_key(&vreg) {
                true => *counts.entry(vreg).or_default() += 1,
                false => _ = invariants.insert(vreg),
            }
        }
        let is_own = |vreg: &VReg| vreg.class() == VECTOR && defined.contains(vreg);
        if let Exit::Jump(_, args) = &block.exit {
            live.extend(args.iter().copied().filter(is_own));
        }
        for inst in block.insts.iter().rev() {
            inst.operands().filter_map(|operand| operand.def()).for_each(|def| _ = live.remove(&def.vreg));
            live.extend(inst.operands().flat_map(Operand::uses).map(|reg| reg.vreg).filter(is_own));
            most = most.max(live.len());
        }
        block.params.iter().for_each(|param| _ = live.remove(param));
    }
    const HEADROOM: usize = 2;
    let mut favourites: Vec<VReg> = counts.keys().copied().collect();
    favourites.sort_by_key(|vreg| (std::cmp::Reverse(counts[vreg]), *vreg));
    favourites.truncate((target.vector_registers() as usize).saturating_sub(most + invariants.len() + HEADROOM));
    favourites
}

fn fold_into(step: &mut Step, target: Target, load_of: impl Fn(VReg) -> Option<Load>) {
    let Some(position) = step.operands.iter().rposition(|operand| matches!(operand, Operand::Use(_))) else { return };
    let Operand::Use(reg) = step.operands[position] else { return };
    let like = Extent::Like(reg.vreg.class(), reg.bytes);
    let folded = load_of(reg.vreg).and_then(|load| {
        let extent =
            if load.is_broadcast { Extent::Broadcast { element: load.bytes, vector: reg.bytes } } else { like };
        let bytes = bytes_read(step, position, extent, target)?;
        (load.is_broadcast || bytes <= load.bytes).then_some(Operand::Memory(load.address, extent))
    });
    if let Some(operand) = folded.or(bytes_read(step, position, like, target).map(|_| Operand::UseAnywhere(reg))) {
        step.operands[position] = operand;
    }
}

/// How much a step would read if one of its operands were in memory, if it has such a form.
fn bytes_read(step: &Step, position: usize, extent: Extent, target: Target) -> Option<u32> {
    let mut arguments = SmallVec::<[Argument; 4]>::new();
    let (mut masked, mut moved) = (false, 0);
    for (index, operand) in step.operands.iter().enumerate() {
        match *operand {
            _ if index == position => {
                moved = arguments.len();
                arguments.push(Argument::Memory(extent));
            }
            Operand::Use(reg) | Operand::Def(reg) | Operand::Tied { result: reg, .. } => {
                arguments.push(Argument::Register(reg.vreg.class(), reg.bytes));
            }
            Operand::Immediate(value) => arguments.push(Argument::Immediate(value)),
            Operand::Mask { .. } => masked = true,
            _ => return None,
        }
    }
    // With AVX-512 the other operands may get registers that only its own encodings can name.
    let has_vectors =
        step.operands.iter().flat_map(|it| it.uses().chain(it.def())).any(|reg| reg.vreg.class() == VECTOR);
    let evex = has_vectors && target.level == SimdLevel::Avx512;
    forms::find(step.mnemonic, &arguments, masked, Some(evex))?.memory_bytes(moved)
}
