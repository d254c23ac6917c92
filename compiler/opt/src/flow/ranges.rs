//! Merges the two branches of `low <= x && x <= high` into one, on `x - low <= high - low` unsigned.

use ferry_ir::*;

use crate::context::Context;
use crate::evaluate::sign_bit;
use crate::rewrite::{Expr, building};

/// Says whether it changed anything.
pub fn run(_: &Context, body: &mut Body) -> bool {
    let mut entries = SecondaryMap::<Block, u32>::new();
    body.layout.iter().flat_map(|&block| body.successors(block)).for_each(|to| entries[to] += 1);
    let mut changed = false;
    for block in body.layout.clone() {
        changed |= (0..2).any(|onward| merge(body, block, onward, &entries).is_some());
    }
    changed
}

fn merge(body: &mut Body, first: Block, onward: usize, entries: &SecondaryMap<Block, u32>) -> Option<()> {
    let Terminator::Branch(_, ref edges) = body.blocks[first].terminator else { return None };
    let (second, outside) = (edges[onward].to, &edges[1 - onward]);
    let data = &body.blocks[second];
    let Terminator::Branch(_, ref last_edges) = data.terminator else { return None };
    (entries[second] == 1 && data.params.is_empty() && data.insts.len() == 1).then_some(())?;
    let inward = 1 - last_edges.iter().position(|edge| edge == outside)?;
    let (a, b) = (Interval::on_edge(body, first, onward)?, Interval::on_edge(body, second, inward)?);
    let is_own_test = body.insts[data.insts[0]].results[..] == *data.terminator.operands();
    let (low, high) = (a.low.max(b.low), a.high.min(b.high));
    (is_own_test && (a.value, a.least) == (b.value, b.least) && low <= high).then_some(())?;

    // The second block stays, for whatever else uses its test. It now leads only inwards.
    let (inside, outside) = (last_edges[inward].clone(), outside.clone());
    body.blocks[second].terminator = Terminator::Jump(inside);
    building(body, |builder| {
        (builder.block, builder.loc) = (first, builder.body.blocks[first].loc);
        let above_low = builder.binary_imm(BinaryOp::Sub, a.value, (low ^ a.least) as i128);
        let is_inside = builder.compare_imm(Condition::ULe, above_low, (high - low) as i128);
        builder.branch(is_inside, second, outside);
    });
    Some(())
}

/// The values from `low` to `high`, counted from `least`, which is the type's smallest when signed or unsigned.
struct Interval {
    value: Value,
    least: u128,
    low: u128,
    high: u128,
}

impl Interval {
    fn on_edge(body: &Body, block: Block, index: usize) -> Option<Interval> {
        use Condition::*;
        let Expr::Compare(condition, value, limit) = Expr::of(body, body.blocks[block].terminator.operands()[0])?
        else {
            return None;
        };
        let (condition, ty) = (if index == 0 { condition } else { condition.negated()? }, body.ty(value));
        let least = if condition.is_signed() { sign_bit(ty) } else { 0 };
        let limit = body.as_bits(limit).filter(|_| ty.is_int() && ty.bits() <= 64)? ^ least;
        let (low, high) = match condition {
            SLt | ULt => (0, limit.checked_sub(1)?),
            SLe | ULe => (0, limit),
            SGt | UGt => (limit + 1, ty.mask()),
            SGe | UGe => (limit, ty.mask()),
            _ => return None,
        };
        Some(Interval { value, least, low, high })
    }
}
