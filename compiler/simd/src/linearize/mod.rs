//! Turns branches on which lanes may part into masks, and leaves all other branches real.
//!
//! One walk goes through the blocks in [`Order`], keeping for each later block the mask of the lanes that wait at it
//! and the arguments that they bring. Control always goes on to the earliest block at which lanes may be waiting.
//! This is partial control-flow linearisation (Moll and Hack, PLDI 2018).
//!
//! ```text
//!     branch c, then, join(x)            if any(c):
//! then:                            =>        y = load p, c
//!     y = load p; jump join(y)               z = select c, y, x
//! join(z):
//! ```
//!
//! In the result every branch is uniform, and the layout has each loop in one run, after its preheader. A `Bool` is
//! a mask, and `LaneReduce(Or)` of one asks whether any lane is on. Each instruction for which [`takes_mask`] holds
//! has the mask of its active lanes as one more argument; unless its address varies, at least one of them is on.

mod order;

use std::collections::BTreeMap;

use ferry_ir::analysis::{LoopId, use_counts};
use ferry_ir::parallel::ReduceOp;
use ferry_ir::{
    BinaryOp, Block, Body, Builder, Constant, Edge, EntitySet, InstData, Module, Op, SecondaryMap, Terminator, Type,
    Value, Values,
};

use crate::Refusal;
use crate::shape::{Shapes, is_once_for_all_lanes};
use crate::tidy::{Replacements, tidy};
use order::Order;

/// Up to this many instructions run with no lane on, since testing for that would cost more.
const MAX_UNTESTED: usize = 12;

pub fn takes_mask(op: &Op) -> bool {
    !op.effects().is_empty() && !matches!(op, Op::LaneReduce(_))
}

/// An instruction's own arguments, and its mask unless all lanes are on.
pub fn split_mask<'a>(body: &Body, inst: &'a InstData) -> (&'a [Value], Option<Value>) {
    match inst.args.split_last() {
        Some((&mask, args)) if takes_mask(&inst.op) => (args, (body.as_bits(mask) != Some(1)).then_some(mask)),
        _ => (&inst.args, None),
    }
}

/// What is known to differ between lanes. Masks make more values differ, so it grows until a walk adds nothing.
#[derive(Default)]
struct Divergence {
    values: EntitySet<Value>,
    /// Loops that lanes leave in different iterations.
    loops: EntitySet<LoopId>,
}

pub fn linearize(module: &Module, source: &Body) -> Result<Body, Refusal> {
    let order = Order::new(source);
    let mut divergence = Divergence::default();
    let shapes = Shapes::new(module, source);
    source.values.keys().filter(|&value| !shapes.is_uniform(value)).for_each(|value| {
        divergence.values.insert(value);
    });
    loop {
        let mut walk = Walk::new(source, &order, &divergence);
        order.blocks.iter().for_each(|&block| walk.visit(block));
        let Walk { builder: Builder { mut body, .. }, stamps, params, parted_loops, needs_all_lanes, .. } = walk;
        body.layout.sort_by_key(|&block| stamps[block]);
        tidy(module, &mut body);
        let shapes = Shapes::new(module, &body);
        let mut grew = !parted_loops.is_empty();
        for id in parted_loops {
            divergence.loops.insert(id);
        }
        for value in source.values.keys().filter(|&value| !shapes.is_uniform(params.resolve(value))) {
            let is_tested = |&block: &Block| source.blocks[block].terminator.operands().contains(&value);
            grew |= divergence.values.insert(value) && source.layout.iter().any(is_tested);
        }
        if !grew {
            check(module, source, &body, &shapes, &order, &divergence, needs_all_lanes)?;
            return Ok(body);
        }
    }
}

fn check(
    module: &Module,
    source: &Body,
    body: &Body,
    shapes: &Shapes,
    order: &Order,
    divergence: &Divergence,
    needs_all_lanes: bool,
) -> Result<(), Refusal> {
    let mut once = body.live_insts().map(|inst| &body.insts[inst]).filter(|inst| is_once_for_all_lanes(module, inst));
    let parts = |inst: &InstData| !inst.args.iter().all(|&arg| shapes.is_uniform(arg));
    let mut tested = body.layout.iter().flat_map(|&block| body.blocks[block].terminator.operands());
    if needs_all_lanes || once.any(parts) || tested.any(|&condition| !shapes.is_uniform(condition)) {
        return Err("its lanes may not all reach its end together".into());
    }
    let uses = use_counts(source);
    let looped = divergence.loops.iter().flat_map(|id| &order.forest.loops[id].blocks);
    let mut looped = looped.flat_map(|&block| &source.blocks[block].insts).map(|&inst| &source.insts[inst]);
    let polls = |inst: &InstData| {
        matches!(inst.op, Op::AtomicLoad(_) | Op::AtomicUpdate(..) | Op::CompareExchange(_))
            && inst.results.iter().any(|&result| uses[result] > 0)
    };
    if looped.any(polls) {
        return Err("an inner loop reads an atomic variable, and so might wait for another iteration".into());
    }
    Ok(())
}

/// Lanes that have taken an edge to a block that has not run yet.
#[derive(Clone, PartialEq)]
struct Waiting {
    mask: Value,
    /// The mask is known to have a lane on.
    nonempty: bool,
    args: Values,
}

/// By the position of the block that they wait at.
type Pending = BTreeMap<usize, Waiting>;

/// The lanes that ran a block, and where all others were.
#[derive(Clone)]
struct Visit {
    mask: Value,
    nonempty: bool,
    others: Pending,
}

struct Walk<'a> {
    source: &'a Body,
    order: &'a Order,
    divergence: &'a Divergence,
    /// Its body has the source's instructions and values, in new blocks.
    builder: Builder,
    /// What stands for the source's block parameters.
    params: Replacements,
    /// For each block of the source, the unfinished blocks that go on to it.
    arrivals: SecondaryMap<Block, Vec<(Block, Pending)>>,
    visits: SecondaryMap<Block, Option<Visit>>,
    /// For each loop, its new header and the visit that entered it.
    entered: SecondaryMap<LoopId, Option<(Block, Visit)>>,
    /// The number of instructions that go when a block is skipped.
    weights: SecondaryMap<Block, usize>,
    /// When each new block was begun, which is its place in the layout.
    stamps: SecondaryMap<Block, usize>,
    clock: usize,
    parted_loops: Vec<LoopId>,
    /// Something that needs all lanes is under a mask.
    needs_all_lanes: bool,
}

impl<'a> Walk<'a> {
    fn new(source: &'a Body, order: &'a Order, divergence: &'a Divergence) -> Walk<'a> {
        let mut body = source.clone();
        let entry = body.entry();
        body.layout = vec![entry];
        body.blocks[entry].insts.clear();
        let everyone = Waiting { mask: body.int(Type::Bool, 1), nonempty: true, args: body.params().into() };
        let mut arrivals = SecondaryMap::new();
        arrivals[entry] = vec![(entry, Pending::from([(0, everyone)]))];
        let mut weights = SecondaryMap::<Block, usize>::new();
        for &block in order.blocks.iter().rev() {
            weights[block] += source.blocks[block].insts.len();
            if let Some(parent) = order.parent[block] {
                weights[parent] += weights[block];
            }
        }
        Walk {
            source,
            order,
            divergence,
            builder: Builder::resume(body),
            params: Replacements::default(),
            arrivals,
            visits: SecondaryMap::new(),
            entered: SecondaryMap::new(),
            weights,
            stamps: SecondaryMap::new(),
            clock: 0,
            parted_loops: Vec::new(),
            needs_all_lanes: false,
        }
    }

    fn visit(&mut self, block: Block) {
        let data = &self.source.blocks[block];
        self.builder.loc = data.loc;
        let mut others = self.merge_arrivals(block);
        let Some(Waiting { mask, nonempty, mut args }) = others.remove(&self.order.position[block]) else { return };
        let mut visit = Visit { mask, nonempty, others };
        // If all other lanes are where they were, the lanes of an earlier block have come together again.
        if let Some(earlier) = self.earlier_visits(block).find(|earlier| earlier.others == visit.others) {
            visit = earlier.clone();
        }
        if !visit.nonempty && !visit.others.is_empty() && self.needs_a_lane(block) {
            self.skip_if_empty(&mut visit);
        }
        self.builder.body.blocks[self.builder.block].cold |= data.cold && visit.nonempty;
        if let Some(id) = self.order.forest.headed_by(block) {
            self.enter_loop(id, &mut visit, &mut args);
        }
        data.params.iter().zip(args).filter(|(param, arg)| *param != arg).for_each(|(&param, arg)| {
            self.params.insert(param, arg);
        });
        for &inst in &data.insts {
            let all_on = self.builder.body.as_bits(visit.mask) == Some(1);
            let copy = &mut self.builder.body.insts[inst];
            copy.args.iter_mut().for_each(|arg| *arg = self.params.resolve(*arg));
            if takes_mask(&copy.op) {
                copy.args.push(visit.mask);
            }
            self.needs_all_lanes |= matches!(copy.op, Op::LaneReduce(_)) && !all_on;
            self.builder.body.blocks[self.builder.block].insts.push(inst);
        }
        self.visits[block] = Some(visit.clone());
        self.leave(block, visit);
    }

    /// The visits whose lanes could all be at `block` now.
    fn earlier_visits(&self, block: Block) -> impl Iterator<Item = &Visit> {
        let forest = &self.order.forest;
        let parent = self.order.parent[block].and_then(|parent| match forest.headed_by(parent) {
            Some(id) if !forest.contains(id, block) => self.entered[id].as_ref().map(|(_, visit)| visit),
            _ => self.visits[parent].as_ref(),
        });
        let header = self.closed_loop(block).and_then(|id| self.visits[forest.loops[id].header].as_ref());
        header.into_iter().chain(parent)
    }

    /// The loop whose latch this is.
    fn closed_loop(&self, block: Block) -> Option<LoopId> {
        self.order.forest.innermost(block).filter(|&id| self.order.forest.loops[id].back_edges[0].from == block)
    }

    fn needs_a_lane(&self, block: Block) -> bool {
        let data = &self.source.blocks[block];
        let runs_unmasked = |inst: &InstData| match inst.op {
            Op::Load(_) | Op::Store(_) => !self.divergence.values.contains(inst.args[0]),
            ref op => takes_mask(op),
        };
        data.cold
            || self.weights[block] > MAX_UNTESTED
            || data.terminator.edges().is_empty()
            || self.order.forest.headed_by(block).is_some()
            || self.closed_loop(block).is_some()
            || data.insts.iter().any(|&inst| runs_unmasked(&self.source.insts[inst]))
    }

    fn begin(&mut self, block: Block) {
        self.clock += 1;
        self.stamps[block] = self.clock;
        self.builder.switch_to(block);
    }

    /// Ends the current block with a real branch, and gives its two targets.
    fn fork(&mut self, condition: Value) -> [Block; 2] {
        let targets = [(); 2].map(|()| self.builder.add_block());
        let cold = self.builder.body.blocks[self.builder.block].cold;
        targets.iter().for_each(|&target| self.builder.body.blocks[target].cold = cold);
        self.builder.branch(condition, targets[0], targets[1]);
        targets
    }

    fn skip_if_empty(&mut self, visit: &mut Visit) {
        let any = self.builder.value(Op::LaneReduce(ReduceOp::Or), &[visit.mask], Type::Bool);
        let [run, skip] = self.fork(any);
        self.builder.switch_to(skip);
        self.go_on(visit.others.clone());
        self.begin(run);
        visit.nonempty = true;
    }

    /// Leaves the current block unfinished, on its way to the earliest block at which lanes may wait.
    fn go_on(&mut self, pending: Pending) {
        if let Some((&next, _)) = pending.first_key_value() {
            self.arrivals[self.order.blocks[next]].push((self.builder.block, pending));
        }
    }

    fn nobody(&mut self, position: usize) -> Waiting {
        let body = &mut self.builder.body;
        let params = self.source.blocks[self.order.blocks[position]].params.iter();
        let args = params.map(|&param| body.constant(body.ty(param), Constant::Undefined)).collect();
        Waiting { mask: body.int(Type::Bool, 0), nonempty: false, args }
    }

    /// Begins the block where the paths to `block` meet.
    fn merge_arrivals(&mut self, block: Block) -> Pending {
        let mut arrivals = std::mem::take(&mut self.arrivals[block]);
        for &(from, _) in &arrivals {
            if self.stamps[from] == 0 {
                self.begin(from);
            }
        }
        let only = arrivals.first().filter(|(from, _)| arrivals.len() == 1 && self.stamps[*from] == self.clock);
        if let Some(&(from, _)) = only.filter(|_| !self.source.blocks[block].cold) {
            self.builder.switch_to(from);
            return arrivals.swap_remove(0).1;
        }
        let join = self.builder.add_block();
        self.builder.body.blocks[join].cold = arrivals.iter().all(|&(from, _)| self.builder.body.blocks[from].cold);
        let mut edges = vec![Edge::from(join); arrivals.len()];
        let mut merged: Pending = arrivals.iter().flat_map(|(_, pending)| pending.clone()).collect();
        for (&position, waiting) in &mut merged {
            let nobody = self.nobody(position);
            let each: Vec<&Waiting> = arrivals.iter().map(|(_, it)| it.get(&position).unwrap_or(&nobody)).collect();
            waiting.nonempty = each.iter().all(|waiting| waiting.nonempty);
            for (index, value) in waiting.values_mut().enumerate() {
                let incoming: Values = each.iter().filter_map(|waiting| waiting.values().nth(index)).collect();
                if incoming.iter().any(|other| other != value) {
                    *value = self.builder.body.add_param(join, self.builder.ty(*value));
                    edges.iter_mut().zip(incoming).for_each(|(edge, value)| edge.args.push(value));
                }
            }
        }
        for ((from, _), edge) in arrivals.into_iter().zip(edges) {
            self.builder.switch_to(from);
            self.builder.jump(edge);
        }
        self.begin(join);
        merged
    }

    /// The positions at which lanes that have left a loop wait while others go round again.
    fn carried_exits(&self, id: LoopId) -> Vec<usize> {
        if !self.divergence.loops.contains(id) {
            return Vec::new();
        }
        let exits = self.order.forest.exits(self.source, id);
        let mut exits: Vec<usize> = exits.map(|edge| self.order.position[self.source.edge(edge).to]).collect();
        exits.sort_unstable();
        exits.dedup();
        exits
    }

    /// Calls `replace` on each value that goes round a loop, in the order of the new header's parameters.
    fn carry(
        &mut self,
        id: LoopId,
        visit: &mut Visit,
        args: &mut Values,
        mut replace: impl FnMut(&mut Body, &mut Value),
    ) {
        let mask = self.divergence.loops.contains(id).then_some(&mut visit.mask);
        args.iter_mut().chain(mask).for_each(|value| replace(&mut self.builder.body, value));
        for position in self.carried_exits(id) {
            let nobody = self.nobody(position);
            let waiting = visit.others.entry(position).or_insert(nobody);
            waiting.values_mut().for_each(|value| replace(&mut self.builder.body, value));
        }
    }

    fn enter_loop(&mut self, id: LoopId, visit: &mut Visit, args: &mut Values) {
        let header = self.builder.add_block();
        self.builder.body.blocks[header].cold = self.builder.body.blocks[self.builder.block].cold;
        self.entered[id] = Some((header, visit.clone()));
        let mut edge = Edge::from(header);
        self.carry(id, visit, args, |body, value| {
            edge.args.push(*value);
            *value = body.add_param(header, body.ty(*value));
        });
        self.builder.jump(edge);
        self.begin(header);
    }

    fn close_loop(&mut self, id: LoopId, mut visit: Visit, mut args: Values) {
        let Some((header, entry)) = &self.entered[id] else { return };
        let mut edge = Edge::from(*header);
        if !self.divergence.loops.contains(id) && entry.others != visit.others {
            self.parted_loops.push(id);
        }
        self.carry(id, &mut visit, &mut args, |_, value| edge.args.push(*value));
        self.builder.jump(edge);
    }

    fn leave(&mut self, block: Block, mut visit: Visit) {
        let mut terminator = self.source.blocks[block].terminator.clone();
        let parts = terminator.operands().iter().any(|&condition| self.divergence.values.contains(condition));
        terminator.uses_mut().for_each(|value| *value = self.params.resolve(*value));
        let Visit { mask, nonempty, .. } = visit;
        match (terminator, self.closed_loop(block)) {
            (Terminator::Jump(edge), Some(id)) => self.close_loop(id, visit, edge.args),
            (Terminator::Jump(edge), None) => {
                self.take(&mut visit.others, edge, mask, nonempty, mask);
                self.go_on(visit.others);
            }
            (Terminator::Branch(condition, [yes, no]), _) if parts => {
                let opposite = self.builder.binary_imm(BinaryOp::Xor, condition, 1);
                let [taken, untaken] = [condition, opposite].map(|side| self.both(mask, side));
                let overwritten = if yes.to == no.to { untaken } else { mask };
                self.take(&mut visit.others, yes, taken, false, mask);
                self.take(&mut visit.others, no, untaken, false, overwritten);
                self.go_on(visit.others);
            }
            (Terminator::Branch(condition, edges), _) => {
                for (target, edge) in self.fork(condition).into_iter().zip(edges) {
                    let mut pending = visit.others.clone();
                    self.builder.switch_to(target);
                    self.take(&mut pending, edge, mask, nonempty, mask);
                    self.go_on(pending);
                }
            }
            (terminator, _) => self.builder.terminate(terminator),
        }
    }

    /// Sends the lanes of `mask` along an edge. The arguments may be written for more lanes, those of `overwritten`,
    /// since any of them that comes later writes its own; that mask is ready sooner, and often spares another.
    fn take(&mut self, pending: &mut Pending, edge: Edge, mask: Value, nonempty: bool, overwritten: Value) {
        let position = self.order.position[edge.to];
        let Some(waiting) = pending.get_mut(&position) else {
            pending.insert(position, Waiting { mask, nonempty, args: edge.args });
            return;
        };
        waiting.mask = self.builder.binary(BinaryOp::Or, waiting.mask, mask);
        waiting.nonempty |= nonempty;
        for (old, new) in waiting.args.iter_mut().zip(edge.args) {
            let is_undefined = |value| self.builder.body.as_constant(value) == Some(Constant::Undefined);
            if is_undefined(*old) || self.builder.body.as_bits(overwritten) == Some(1) {
                *old = new;
            } else if *old != new && !is_undefined(new) {
                *old = self.builder.select(overwritten, new, *old);
            }
        }
    }

    fn both(&mut self, mask: Value, condition: Value) -> Value {
        match self.builder.body.as_bits(mask) {
            Some(1) => condition,
            _ => self.builder.binary(BinaryOp::And, mask, condition),
        }
    }
}

impl Waiting {
    fn values(&self) -> impl Iterator<Item = Value> {
        std::iter::once(self.mask).chain(self.args.iter().copied())
    }

    fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        std::iter::once(&mut self.mask).chain(&mut self.args)
    }
}
