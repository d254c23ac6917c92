//! Unrolls innermost loops: wholly if they run a few known times, and otherwise by a factor.

use ferry_ir::analysis::{EdgeRef, Homes, LoopId};
use ferry_ir::*;
use rustc_hash::FxHashMap;

use super::Shape;
use crate::Target;
use crate::context::Context;
use crate::evaluate::{evaluate, sign_bit};
use crate::memory::demote::{self, Groups};
use crate::memory::promote;
use crate::rewrite::{Expr, building, edge_taken, keep_only_edge, selector, with_constant};

const FACTOR: usize = 4;

/// Puts a copy before the loop for each iteration, so that simplification finds the loop itself dead.
/// Says whether it changed anything.
pub fn fully(cx: &Context, body: &mut Body) -> bool {
    let shape = Shape::with_preheaders(body);
    let mut room = 6000usize.saturating_sub(body.live_insts().count() / 4);
    let mut plans = Vec::new();
    for (id, size) in candidates(cx, body, &shape) {
        let budget = match (cx.target, indexes_slot(body, &shape, id)) {
            (Target::Lanes | Target::Gpu, true) => 800,
            (Target::Lanes | Target::Gpu, false) | (_, true) => 200,
            _ => 64 * usize::from(cx.level.max(2) - 1),
        };
        if let Some(trips) = trip_count(body, &shape, id, (budget.min(room) / size).min(64)) {
            room -= trips * size;
            plans.push((id, trips));
        }
    }
    transform(cx, body, &shape, plans, |body, id, trips| {
        let mut entry = EdgeRef { from: shape.preheader(body, id), index: 0 };
        for _ in 0..trips {
            entry = append_iteration(body, &shape, id, entry);
        }
    })
}

/// Puts a loop before the loop that runs [`FACTOR`] iterations at a time, with one test, while that many are left.
pub fn partly(cx: &Context, body: &mut Body) -> bool {
    let (max_size, max_blocks) = match cx.target {
        Target::Gpu => (48, 4),
        _ if cx.level > 2 => (24, 1),
        _ => return false,
    };
    let shape = Shape::with_preheaders(body);
    let homes = Homes::new(body);
    let is_small = |&(id, size): &(LoopId, usize)| size <= max_size && shape.forest[id].blocks.len() <= max_blocks;
    let counted = |(id, _)| Some((id, Counted::of(body, &shape, &homes, id)?));
    let plans = candidates(cx, body, &shape).filter(is_small).filter_map(counted).collect();
    transform(cx, body, &shape, plans, |body, id, counted| {
        building(body, |builder| counted.unroll(builder, &shape, id))
    })
}

fn transform<Plan>(
    cx: &Context,
    body: &mut Body,
    shape: &Shape,
    plans: Vec<(LoopId, Plan)>,
    mut apply: impl FnMut(&mut Body, LoopId, Plan),
) -> bool {
    if plans.is_empty() {
        return false;
    }
    let mut groups = Groups::new();
    for data in plans.iter().map(|plan| &shape.forest[plan.0]) {
        data.blocks.iter().for_each(|&block| groups[block] = Some(data.header));
    }
    demote::values_leaving(body, &groups);
    plans.into_iter().for_each(|(id, plan)| apply(body, id, plan));
    promote::run(cx, body);
    true
}

/// The loops that may be copied, with their sizes. Calls dwarf what unrolling saves.
fn candidates<'a>(cx: &'a Context, body: &'a Body, shape: &'a Shape) -> impl Iterator<Item = (LoopId, usize)> + 'a {
    shape.forest.loops.iter().filter_map(|(id, data)| {
        let insts = || data.blocks.iter().flat_map(|&block| &body.blocks[block].insts);
        let may_copy = |&inst: &Inst| cx.may_duplicate(body, inst) && !cx.effects(body, inst).contains(Effects::OPAQUE);
        let is_plain = data.children.is_empty() && data.back_edges.len() == 1 && !body.blocks[data.header].cold;
        (is_plain && insts().all(may_copy)).then(|| (id, insts().count() + data.blocks.len()))
    })
}

/// With constant indices, a local array could live in registers.
fn indexes_slot(body: &Body, shape: &Shape, id: LoopId) -> bool {
    let mut insts = shape.forest[id].blocks.iter().flat_map(|&block| &body.blocks[block].insts);
    insts.any(|&inst| {
        let base =
            |&pointer: &Value| if let Expr::PtrAdd(base, _) = Expr::of(body, pointer)? { Some(base) } else { None };
        let root =
            |pointer| std::iter::successors(Some(pointer), base).take(6).find_map(|value| body.as_constant(value));
        let InstData { op, args, .. } = &body.insts[inst];
        *op == Op::PtrAdd && matches!(root(args[0]), Some(Constant::Slot(slot)) if body.slots[slot].size <= 512)
    })
}

/// Runs the loop on what is constant, to find the most iterations that it can start.
fn trip_count(body: &Body, shape: &Shape, id: LoopId, limit: usize) -> Option<usize> {
    let data = &shape.forest[id];
    let back_edge = data.back_edges[0];
    let mut edge = body.edge(EdgeRef { from: shape.preheader(body, id), index: 0 });
    let mut known: FxHashMap<Value, u128> = FxHashMap::default();
    for trips in 1..=limit {
        let bits = |known: &FxHashMap<Value, u128>, value| body.as_bits(value).or_else(|| known.get(&value).copied());
        let params = body.blocks[data.header].params.iter().zip(&edge.args);
        known = params.filter_map(|(&param, &arg)| Some((param, bits(&known, arg)?))).collect();
        let mut is_decided = false;
        for &block in data.blocks.iter().filter(|&&block| shape.dominators.dominates(block, back_edge.from)) {
            for inst in body.blocks[block].insts.iter().map(|&inst| &body.insts[inst]) {
                let result = |expr| {
                    Some((inst.results[0], evaluate(body, expr, body.ty(inst.results[0]), |v| bits(&known, v))?))
                };
                let result = Expr::of_inst(inst).and_then(result);
                known.extend(result);
            }
            let terminator = &body.blocks[block].terminator;
            if let Some(chosen) = selector(terminator).and_then(|value| bits(&known, value)) {
                is_decided = true;
                if !shape.forest.contains(id, terminator.edges()[edge_taken(terminator, chosen)].to) {
                    return Some(trips);
                }
            }
        }
        is_decided.then_some(())?;
        edge = body.edge(back_edge);
    }
    None
}

/// Leads an edge that goes to the header into a new copy of the loop's body. Gives the copy's edge to the header.
fn append_iteration(body: &mut Body, shape: &Shape, id: LoopId, entry: EdgeRef) -> EdgeRef {
    let data = &shape.forest[id];
    let copy = body.duplicate_blocks(&data.blocks);
    let onward = EdgeRef { from: copy.block(data.back_edges[0].from), ..data.back_edges[0] };
    body.edge_mut(entry).to = copy.block(data.header);
    body.edge_mut(onward).to = data.header;
    onward
}

/// A loop that goes on while `counter + step` has not reached an invariant bound.
struct Counted {
    /// Which of the header's parameters the counter is.
    counter: usize,
    step: i128,
    bound: Value,
    /// A strict order between the counter and the bound, which is enough for the loop's own test to pass.
    order: Condition,
}

impl Counted {
    fn of(body: &Body, shape: &Shape, homes: &Homes, id: LoopId) -> Option<Counted> {
        use Condition::*;
        let (data, back_edge) = (&shape.forest[id], shape.forest[id].back_edges[0]);
        let Terminator::Branch(test, _) = body.blocks[back_edge.from].terminator else { return None };
        let Expr::Compare(condition, next, bound) = Expr::of(body, test)? else { return None };
        let condition = if back_edge.index == 0 { condition } else { condition.negated()? };
        let (param, step, _) = with_constant(body, next, BinaryOp::Add)?;
        let counter = body.blocks[data.header].params.iter().position(|&other| other == param)?;
        // Longer steps suggest a loop that is unrolled already, by hand or here.
        let order = match (condition, step) {
            (SLt | SLe | Ne, 1 | 2) => SLt,
            (ULt | ULe, 1 | 2) => ULt,
            (SGt | SGe | Ne, -2 | -1) => SGt,
            (UGt | UGe, -2 | -1) => UGt,
            _ => return None,
        };
        // A value from another innermost loop may get copies of its own meanwhile.
        let is_in_innermost =
            |home| shape.forest.innermost(home).is_some_and(|id| shape.forest[id].children.is_empty());
        let is_invariant = !homes.of_value(body, bound).is_some_and(is_in_innermost);
        let fits = body.edge(back_edge).args[counter] == next && matches!(body.ty(next), Type::I32 | Type::I64);
        let ends_at_latch = shape.forest.exits(body, id).map(|edge| edge.from).eq([back_edge.from]);
        (is_invariant && fits && ends_at_latch).then_some(Counted { counter, step, bound, order })
    }

    fn unroll(&self, builder: &mut Builder, shape: &Shape, id: LoopId) {
        let (data, preheader) = (&shape.forest[id], shape.preheader(&builder.body, id));
        let start = builder.body.blocks[preheader].terminator.edges()[0].clone();
        let mut entry = EdgeRef { from: preheader, index: 0 };
        for copy in 1..=FACTOR {
            entry = append_iteration(&mut builder.body, shape, id, entry);
            if copy < FACTOR {
                keep_only_edge(&mut builder.body, entry.from, entry.index as usize);
                entry.index = 0;
            }
        }
        let first = builder.body.blocks[preheader].terminator.edges()[0].to;
        let onward = builder.body.edge(entry).args.clone();
        (builder.block, builder.loc) = (preheader, builder.body.blocks[entry.from].loc);
        let limit = self.limit(builder, self.bound);
        let enough = builder.compare(self.order, start.args[self.counter], limit);
        builder.branch(enough, Edge::new(first, &start.args), start);

        let finish = builder.body.split_block(entry.from, builder.body.blocks[entry.from].insts.len());
        builder.switch_to(entry.from);
        let enough = builder.compare(self.order, onward[self.counter], limit);
        builder.branch(enough, Edge::new(first, &onward), finish);
        // What is left takes fewer iterations than the factor.
        data.blocks.iter().for_each(|&block| builder.body.blocks[block].cold = true);
    }

    /// The bound, brought nearer by all but one of the copies' steps without wrapping.
    fn limit(&self, builder: &mut Builder, bound: Value) -> Value {
        let (ty, reach) = (builder.ty(bound), self.step * (FACTOR as i128 - 1));
        let (clamp, end) = match self.order {
            Condition::SLt => (BinaryOp::SMax, sign_bit(ty)),
            Condition::SGt => (BinaryOp::SMin, sign_bit(ty) - 1),
            Condition::ULt => (BinaryOp::UMax, 0),
            _ => (BinaryOp::UMin, ty.mask()),
        };
        let clamped = builder.binary_imm(clamp, bound, end as i128 + reach);
        builder.binary_imm(BinaryOp::Sub, clamped, reach)
    }
}
