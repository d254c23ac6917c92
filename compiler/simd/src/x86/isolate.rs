//! Gives each innermost loop registers of its own, by copying values on the way in and out.
//!
//! regalloc2 merges the values that flow into one another, and splits a long range where it first conflicts. Without
//! the copies, pressure in another part of the function puts moves and spills into the hottest loops.

use std::ops::Range;

use ferry_ir::Loc;
use regalloc2::VReg;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;

use super::code::*;

/// The instruction that makes each constant.
pub type Constants = FxHashMap<VReg, Inst>;

pub fn isolate_loops(code: &mut FunctionCode, constants: &Constants) {
    for blocks in code.innermost_loops() {
        let inside = &code.blocks[blocks.clone()];
        if inside.iter().flat_map(|block| &block.insts).any(|inst| inst.kind == Kind::Call) {
            continue;
        }
        let defined: FxHashSet<VReg> = inside.iter().flat_map(BlockCode::definitions).collect();
        copy_in(code, blocks.clone(), &defined, constants);
        copy_out(code, blocks, &defined);
    }
}

/// Copies that are made as they are asked for.
struct Copies<'a> {
    registers: &'a mut usize,
    /// These are made afresh, so that they need not be kept until then.
    constants: Option<&'a Constants>,
    insts: Vec<Inst>,
    made: FxHashMap<VReg, VReg>,
}

impl Copies<'_> {
    fn fresh(&mut self, from: VReg) -> VReg {
        let to = VReg::new(*self.registers, from.class());
        *self.registers += 1;
        if let Some(mut inst) = self.constants.and_then(|constants| constants.get(&from)).cloned() {
            inst.rename_result(to);
            self.insts.push(inst);
            return to;
        }
        let operands = [Operand::Def(Reg { vreg: to, bytes: 0 }), Operand::UseAnywhere(Reg { vreg: from, bytes: 0 })];
        self.insts.push(Inst {
            steps: smallvec![Step::new(Step::NOTHING, &operands)],
            kind: Kind::Copy,
            loc: Loc::default(),
        });
        to
    }

    fn shared(&mut self, from: VReg) -> VReg {
        let to = self.made.get(&from).copied().unwrap_or_else(|| self.fresh(from));
        self.made.insert(from, to);
        to
    }
}

fn copy_in(code: &mut FunctionCode, blocks: Range<usize>, defined: &FxHashSet<VReg>, constants: &Constants) {
    let mut copies = Copies {
        registers: &mut code.registers,
        constants: Some(constants),
        insts: Vec::new(),
        made: FxHashMap::default(),
    };
    let (before, rest) = code.blocks.split_at_mut(blocks.start);
    let Some(preheader) = before.iter_mut().rfind(|block| block.jumps_to(blocks.start)) else { return };
    for block in rest[..blocks.len()].iter_mut().filter(|block| !block.cold) {
        block.rename_uses(|vreg| if defined.contains(&vreg) { vreg } else { copies.shared(vreg) });
    }
    if let Exit::Jump(_, args) = &mut preheader.exit {
        args.iter_mut().for_each(|arg| *arg = copies.fresh(*arg));
    }
    preheader.insts.extend(copies.insts);
}

/// The only exit of a loop dominates all later uses of its values. One of several has just its own uses to itself.
fn copy_out(code: &mut FunctionCode, blocks: Range<usize>, defined: &FxHashSet<VReg>) {
    let targets = code.blocks[blocks.clone()].iter().flat_map(|block| block.exit.successors());
    let exits: Vec<usize> = targets.map(|to| to.index()).filter(|to| !blocks.contains(to)).collect();
    for &exit in &exits {
        let mut copies =
            Copies { registers: &mut code.registers, constants: None, insts: Vec::new(), made: FxHashMap::default() };
        let users = if exits.len() == 1 { exit..code.blocks.len() } else { exit..exit + 1 };
        for block in &mut code.blocks[users] {
            block.rename_uses(|vreg| if defined.contains(&vreg) { copies.shared(vreg) } else { vreg });
        }
        code.blocks[exit].insts.splice(0..0, copies.insts);
    }
}
