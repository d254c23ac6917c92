//! Replaces a branch round a little harmless work by that work and selects.
//!
//! ```text
//! branch c, then, join(x)            y = add x, 1
//! then: y = add x, 1          =>     z = select c, y, x
//!       jump join(y)                 jump join(z)
//! ```

use ferry_ir::*;

use crate::Target;
use crate::context::Context;
use crate::rewrite::{Expr, building, selector};

/// It does best if the layout is in reverse post-order. Says whether it changed anything.
pub fn run(cx: &Context, body: &mut Body) -> bool {
    let mut entries = SecondaryMap::<Block, u32>::new();
    body.layout.iter().flat_map(|&block| body.successors(block)).for_each(|to| entries[to] += 1);
    let mut changed = false;
    for index in (0..body.layout.len()).rev() {
        changed |= convert(cx, body, body.layout[index], &mut entries).is_some();
    }
    changed
}

/// One way from the branch to the join: the block on it, if any, and the edge that ends it.
#[derive(Clone)]
struct Arm {
    block: Option<Block>,
    edge: Edge,
}

fn convert(cx: &Context, body: &mut Body, block: Block, entries: &mut SecondaryMap<Block, u32>) -> Option<()> {
    let Terminator::Branch(condition, ref edges) = body.blocks[block].terminator else { return None };
    let [first, second] = edges.each_ref().map(|edge| {
        let data = &body.blocks[edge.to];
        match &data.terminator {
            Terminator::Jump(onward)
                if entries[edge.to] == 1 && data.params.is_empty() && (!data.cold || !cx.target.is_scalar()) =>
            {
                (Some(edge.to), onward)
            }
            _ => (None, edge),
        }
    });
    (first.1.to == second.1.to && !picks_lanes(body, condition)).then_some(())?;
    let arms = [first, second].map(|(block, edge)| Arm { block, edge: edge.clone() });
    (is_worthwhile(cx, body, condition, &arms)? && !(cx.target.is_scalar() && decides_branch(body, &arms)))
        .then_some(())?;

    for arm in arms.iter().filter_map(|arm| arm.block) {
        let moved = std::mem::take(&mut body.blocks[arm]).insts;
        body.blocks[block].insts.extend(moved);
    }
    let join = arms[0].edge.to;
    entries[join] -= 1;
    building(body, |builder| {
        (builder.block, builder.loc) = (block, builder.body.blocks[block].loc);
        let pairs = arms[0].edge.args.iter().zip(&arms[1].edge.args);
        let args = pairs.map(|(&a, &b)| if a == b { a } else { builder.select(condition, a, b) }).collect();
        builder.jump(Edge { to: join, args });
    });
    Some(())
}

/// The test that turns off the lanes past a loop's end stays a branch, which the vectoriser makes its mask of.
fn picks_lanes(body: &Body, condition: Value) -> bool {
    let Some(Expr::Compare(_, mut lane, _)) = Expr::of(body, condition) else { return false };
    if let Some(Expr::Cast(_, narrow)) = Expr::of(body, lane) {
        lane = narrow;
    }
    body.defining_inst(lane).is_some_and(|inst| inst.op == Op::LaneIndex)
}

/// Whether an arm brings a constant that the join tests at once. Threading does better there.
fn decides_branch(body: &Body, arms: &[Arm; 2]) -> bool {
    let join = &body.blocks[arms[0].edge.to];
    let Some(tested) = selector(&join.terminator) else { return false };
    let source = |&value: &Value| match Expr::of(body, value)? {
        Expr::Compare(_, operand, _) | Expr::Cast(_, operand) | Expr::Binary(BinaryOp::Xor, _, operand, _) => {
            Some(operand)
        }
        _ => None,
    };
    let position = std::iter::successors(Some(tested), source)
        .take(4)
        .find_map(|value| join.params.iter().position(|&param| param == value));
    position.is_some_and(|at| arms.iter().any(|arm| body.as_bits(arm.edge.args[at]).is_some()))
}

fn is_worthwhile(cx: &Context, body: &Body, condition: Value, arms: &[Arm; 2]) -> Option<bool> {
    let budget = match cx.target {
        Target::Any | Target::Analysis => 3,
        Target::Host => 5,
        Target::Gpu => 8,
        Target::Lanes => 14,
    };
    let mut total = 0;
    for &inst in arms.iter().filter_map(|arm| arm.block).flat_map(|block| &body.blocks[block].insts) {
        total += cx.effects(body, inst).is_empty().then(|| cost(body, inst))?;
        (total <= budget).then_some(())?;
    }
    for (&value, _) in arms[0].edge.args.iter().zip(&arms[1].edge.args).filter(|(a, b)| a != b) {
        // A CPU chooses between floats without a branch only by the mask that comparing such floats gives.
        let ty = body.ty(value);
        let has_mask = matches!(Expr::of(body, condition), Some(Expr::Compare(_, a, _)) if body.ty(a) == ty);
        let has_select = ty.bits() <= 64 && (!ty.is_float() || has_mask || !cx.target.is_scalar());
        total += has_select.then_some(1)?;
    }
    Some(total <= budget)
}

fn cost(body: &Body, inst: Inst) -> u32 {
    use BinaryOp::*;
    let InstData { op, args, results, .. } = &body.insts[inst];
    match op {
        _ if args.iter().chain(results).any(|&value| body.ty(value).bits() > 64) => 100,
        Op::Binary(SDiv | UDiv | SRem | URem | FDiv, _)
        | Op::Unary(UnaryOp::Sqrt)
        | Op::Fma
        | Op::ThreadLocalAddress(_) => 12,
        _ => 1,
    }
}
