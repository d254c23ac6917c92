//! Brings a lane function into the form that linearising needs.
//!
//! Afterwards there is no `Switch`, `Copy` or `Fill`; each slot is one area that holds every lane's copy; each loop
//! has one latch, and what it computes leaves it only as edge arguments; and at most one block returns.

mod align;
mod block_moves;
mod guard;
mod legality;
mod loops;
mod slots;

use ferry_ir::parallel::LanePromise;
use ferry_ir::{BinaryOp, Block, Body, Builder, Condition, Module, Op, Terminator};

use crate::Refusal;
pub use guard::guarded_blocks;

pub struct Prepared {
    pub body: Body,
    /// The most iterations that the lanes will ever have to share, where that is a constant.
    pub iterations: Option<u64>,
}

pub fn prepare(module: &Module, body: &Body, promise: LanePromise) -> Result<Prepared, Refusal> {
    let mut body = body.clone();
    body.remove_unreachable_blocks();
    legality::check(module, &body, promise)?;
    for block in &body.layout {
        body.blocks[*block].insts.retain(|&inst| !matches!(body.insts[inst].op, Op::LoopMarker(_)));
    }
    let mut builder = Builder::resume(body);
    for block in builder.body.layout.clone() {
        expand_switch(&mut builder, block);
    }
    block_moves::expand(&mut builder);
    slots::share(&mut builder);
    merge_returns(&mut builder.body);
    loops::close(&mut builder.body);
    let iterations = guard::add_full_version(module, &mut builder);
    let mut body = builder.body;
    body.remove_unreachable_blocks();
    // The copy's values now reach the original's header.
    loops::close(&mut body);
    Ok(Prepared { body, iterations })
}

/// Turns a switch into a chain of tests.
fn expand_switch(builder: &mut Builder, block: Block) {
    let data = builder.body.blocks[block].clone();
    let Terminator::Switch { value, cases, edges } = data.terminator else { return };
    builder.switch_to(block);
    builder.loc = data.loc;
    for (&(low, high), edge) in cases.iter().zip(&edges) {
        let matches = if low == high {
            builder.compare_imm(Condition::Eq, value, low as i128)
        } else {
            let distance = builder.binary_imm(BinaryOp::Sub, value, low as i128);
            builder.compare_imm(Condition::ULe, distance, (high - low) as i128)
        };
        let next = builder.add_block();
        builder.body.blocks[next].cold = data.cold;
        builder.branch(matches, edge.clone(), next);
        builder.switch_to(next);
    }
    builder.jump(edges[cases.len()].clone());
}

fn merge_returns(body: &mut Body) {
    let exit = body.add_block();
    for &block in &body.layout {
        let terminator = &mut body.blocks[block].terminator;
        if matches!(terminator, Terminator::Return(_)) {
            *terminator = Terminator::Jump(exit.into());
        }
    }
    body.blocks[exit].terminator = Terminator::Return(Default::default());
    body.remove_unreachable_blocks();
}
