//! Blocks and the branches between them.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::{self as clif, BlockArg, InstBuilder, InstructionData};
use ferry_ir::{Block, Edge, Terminator, Value};
use smallvec::SmallVec;

use super::loops::Loops;
use super::{Translator, clif_type};

/// The register allocator's time grows with the square of a block's predecessors.
const MAX_PREDECESSORS: u32 = 512;

pub type BlockArgs = SmallVec<[BlockArg; 8]>;

impl Translator<'_> {
    pub fn clif_block(&mut self, block: Block) -> clif::Block {
        *self.blocks[block].get_or_insert_with(|| self.cursor.func.dfg.make_block())
    }

    pub fn begin_block(&mut self, block: Block) {
        let data = &self.body.blocks[block];
        let translated = self.clif_block(block);
        self.continue_in(translated);
        if data.cold {
            self.cursor.func.layout.set_cold(translated);
        }
        for &param in &data.params {
            let value = self.cursor.func.dfg.append_block_param(translated, clif_type(self.body.ty(param)));
            let value = self.after_exit(param, value);
            self.define(param, value);
        }
    }

    /// The block that one more edge should lead to: the target itself, or a funnel into it.
    fn way_into(&mut self, block: Block) -> clif::Block {
        let target = self.clif_block(block);
        let (edges, funnel) = &mut self.funnels[block];
        if *edges > 0 && *edges % MAX_PREDECESSORS == 0 {
            let mut cursor = FuncCursor::new(self.cursor.func);
            let new = *funnel.insert(cursor.func.dfg.make_block());
            cursor.insert_block(new);
            let types = self.body.blocks[block].params.iter().map(|&param| clif_type(self.body.ty(param)));
            let args: BlockArgs = types.map(|ty| cursor.func.dfg.append_block_param(new, ty).into()).collect();
            cursor.ins().jump(target, &args);
        }
        *edges += 1;
        funnel.unwrap_or(target)
    }

    pub fn edge(&mut self, edge: &Edge) -> (clif::Block, BlockArgs) {
        (self.way_into(edge.to), edge.args.iter().map(|&arg| self.before_entry(arg, edge.to).into()).collect())
    }

    pub fn jump(&mut self, edge: &Edge) {
        let (to, args) = self.edge(edge);
        self.ins().jump(to, &args);
    }

    pub fn trap(&mut self) {
        self.ins().trap(clif::TrapCode::unwrap_user(1));
    }

    /// Cranelift orders the blocks itself, with the first successor next. That must be the one that stays in a loop.
    fn branch(&mut self, block: Block, condition: Value, [if_true, if_false]: &[Edge; 2]) {
        let leaves = |loops: &Loops| loops.shared_depth(block, if_true.to) < loops.shared_depth(block, if_false.to);
        let invert = self.loops.is_some_and(leaves);
        let mut condition = self.value(condition);
        let (mut first, mut second) = (self.edge(if_true), self.edge(if_false));
        if invert {
            condition = self.negate(condition);
            std::mem::swap(&mut first, &mut second);
        }
        self.ins().brif(condition, first.0, &first.1, second.0, &second.1);
    }

    fn negate(&mut self, condition: clif::Value) -> clif::Value {
        let dfg = &self.cursor.func.dfg;
        match dfg.value_def(condition).inst().map(|inst| dfg.insts[inst]) {
            Some(InstructionData::IntCompare { cond, args: [a, b], .. }) => self.ins().icmp(cond.complement(), a, b),
            Some(InstructionData::FloatCompare { cond, args: [a, b], .. }) => self.ins().fcmp(cond.complement(), a, b),
            _ => self.ins().icmp_imm_u(IntCC::Equal, condition, 0),
        }
    }

    pub fn terminator(&mut self, block: Block) {
        match &self.body.blocks[block].terminator {
            Terminator::Jump(edge) => self.jump(edge),
            Terminator::Branch(condition, edges) => self.branch(block, *condition, edges),
            Terminator::Switch { value, cases, edges } => self.switch(*value, cases, edges),
            Terminator::Return(values) => self.leave(values),
            Terminator::Trap | Terminator::Unreachable => self.trap(),
        }
    }
}
