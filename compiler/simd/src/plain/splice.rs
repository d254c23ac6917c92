//! Puts the tests and the call of a loop's versions in front of the loop.

use ferry_ir::{
    ArithFlags, BinaryOp, Block, Builder, Condition, Edge, FuncId, Module, Terminator, Type, Value, Values,
};
use ferry_opt::affine::{self, Atom, Reading};

use super::Vectorised;
use super::hazards::Test;
use super::outline::{advance, passed_type};
use super::recognise::{Limit, Role};
use crate::dispatch::Dispatcher;

pub fn splice(
    module: &mut Module,
    owner: FuncId,
    builder: &mut Builder,
    dispatcher: &mut Dispatcher,
    loops: Vec<Vectorised>,
) {
    // One loop may lead straight to the next, so all get their preheaders first.
    let preheaders: Vec<Block> = loops.iter().map(|found| builder.body.gather_edges(&found.regular.entries)).collect();
    for (found, preheader) in loops.into_iter().zip(preheaders) {
        splice_one(module, owner, builder, dispatcher, found, preheader);
    }
}

fn splice_one(
    module: &mut Module,
    owner: FuncId,
    builder: &mut Builder,
    dispatcher: &mut Dispatcher,
    found: Vectorised,
    before: Block,
) {
    let Vectorised { regular, hazards, captures, versions, loc } = found;
    let header = regular.blocks[0];
    let firsts = builder.body.blocks[before].params.clone();
    let [scalar, after] = [(); 2].map(|()| builder.add_block());
    builder.body.blocks[scalar].terminator = Terminator::Jump(Edge::new(header, &firsts));
    builder.switch_to(before);
    builder.loc = loc;

    let exit = regular.direct_exit.map(|exit| builder.body.edge(exit).clone());
    let repeats = count_repeats(builder, &regular.limit, firsts[regular.limit.counter], scalar);
    let repeats = builder.binary_imm(BinaryOp::Add, repeats, exit.is_some().into());
    let is_long = builder.compare_imm(Condition::SGe, repeats, regular.fewest.into());
    require(builder, is_long, scalar);
    // What the call costs in saved registers is then paid here, and not on the way to a short loop.
    let first_rare = builder.body.layout.len();
    let lanes = versions.iter().map(|version| version.target.lanes).max().unwrap_or(1);
    for test in &hazards.tests {
        let is_safe = passes(builder, test, repeats, lanes);
        require(builder, is_safe, scalar);
    }

    let reduces = regular.roles.iter().any(|role| matches!(role, Role::Reduction(_)));
    let results = if reduces { builder.slot(8 * firsts.len() as u64, 8) } else { builder.int(Type::Ptr, 0) };
    let mut args = vec![repeats, results];
    args.extend(
        firsts.iter().chain(&captures).map(|&value| builder.resize(value, passed_type(builder.ty(value)), false)),
    );
    dispatcher.call_widest(module, owner, builder, versions, &args, [after, scalar]);

    for &block in builder.body.layout[first_rare..].iter().chain([&after]) {
        builder.body.blocks[block].cold = true;
    }
    builder.switch_to(after);
    let resume = |(index, (&role, &first)): (usize, (&Role, &Value))| match role {
        Role::Counter { step, .. } => advance(builder, first, repeats, step, ArithFlags::empty()),
        Role::Reduction(_) => {
            let place = builder.offset(results, 8 * index as u64);
            builder.load(builder.ty(first), place)
        }
    };
    let resumed: Values = regular.roles.iter().zip(&firsts).enumerate().map(resume).collect();
    let nexts = builder.body.edge(regular.back).args.clone();
    let leave = |mut exit: Edge| {
        exit.args
            .iter_mut()
            .for_each(|arg| *arg = nexts.iter().position(|next| next == arg).map_or(*arg, |index| resumed[index]));
        exit
    };
    builder.jump(exit.map_or(Edge::new(header, &resumed), leave));
}

fn require(builder: &mut Builder, condition: Value, otherwise: Block) {
    let next = builder.add_block();
    builder.branch(condition, next, otherwise);
    builder.switch_to(next);
}

/// How often the loop is sure to go round again. With a step of one, and no "or equal", that is exact.
fn count_repeats(builder: &mut Builder, limit: &Limit, first: Value, never: Block) -> Value {
    use Condition::*;
    let one = builder.int(Type::I64, 1);
    let tested = advance(builder, first, one, limit.ahead, ArithFlags::empty());
    let goes_on = builder.compare(limit.condition, tested, limit.bound);
    require(builder, goes_on, never);
    let ends = if limit.step > 0 { [tested, limit.bound] } else { [limit.bound, tested] };
    let [low, high] =
        ends.map(|end| if builder.ty(end) == Type::Ptr { affine::widen(builder, end, Reading::Unsigned) } else { end });
    let distance = builder.binary(BinaryOp::Sub, high, low);
    let (distance, step) = (builder.resize(distance, Type::I64, false), i128::from(limit.step.abs()));
    let slack = match limit.condition {
        SLe | ULe | SGe | UGe => step,
        Ne => 0,
        _ => step - 1,
    };
    let rounded = builder.binary_imm(BinaryOp::Add, distance, slack);
    if step == 1 { rounded } else { builder.binary_imm(BinaryOp::UDiv, rounded, step) }
}

fn passes(builder: &mut Builder, test: &Test, repeats: Value, lanes: u32) -> Value {
    let distance = affine::build(builder, &test.distance, |builder, atom| match atom {
        Atom::Opaque(value, reading) => affine::widen(builder, value, reading),
        Atom::Iteration(_) => builder.int(Type::I64, 0),
    });
    let count = if test.over_whole_loop { repeats } else { builder.int(Type::I64, lanes.into()) };
    let span = builder.binary_imm(BinaryOp::Sub, count, 1);
    let [below, reach] = [test.down, test.down + test.up].map(|factor| builder.binary_imm(BinaryOp::Mul, span, factor));
    let lifted = builder.binary(BinaryOp::Add, distance, below);
    let lifted = builder.binary_imm(BinaryOp::Sub, lifted, test.low);
    let width = builder.binary_imm(BinaryOp::Add, reach, test.high - test.low);
    builder.compare(Condition::UGt, lifted, width)
}
