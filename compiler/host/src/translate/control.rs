//! Blocks and the branches between them.

use cranelift_codegen::ir::{self as clif, BlockArg, InstBuilder};
use ferry_ir::{Block, Edge, Terminator};
use smallvec::SmallVec;

use super::{Translator, clif_type};

pub type BlockArgs = SmallVec<[BlockArg; 8]>;

impl Translator<'_> {
    fn clif_block(&mut self, block: Block) -> clif::Block {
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
            self.define(param, value);
        }
    }

    pub fn edge(&mut self, edge: &Edge) -> (clif::Block, BlockArgs) {
        (self.clif_block(edge.to), edge.args.iter().map(|&arg| self.value(arg).into()).collect())
    }

    pub fn jump(&mut self, edge: &Edge) {
        let (to, args) = self.edge(edge);
        self.ins().jump(to, &args);
    }

    pub fn trap(&mut self) {
        self.ins().trap(clif::TrapCode::unwrap_user(1));
    }

    pub fn terminator(&mut self, block: Block) {
        match &self.body.blocks[block].terminator {
            Terminator::Jump(edge) => self.jump(edge),
            Terminator::Branch(condition, [if_true, if_false]) => {
                let condition = self.value(*condition);
                let ((then, then_args), (otherwise, otherwise_args)) = (self.edge(if_true), self.edge(if_false));
                self.ins().brif(condition, then, &then_args, otherwise, &otherwise_args);
            }
            Terminator::Switch { value, cases, edges } => self.switch(*value, cases, edges),
            Terminator::Return(values) => self.leave(values),
            Terminator::Trap | Terminator::Unreachable => self.trap(),
        }
    }
}
