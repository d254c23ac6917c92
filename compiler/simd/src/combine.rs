//! Adds up a thread's atomic additions to each address before it makes them.
//!
//! A relaxed integer addition whose result is unused may be put off until the loop ends, if nothing in its own
//! iteration can see the difference; other iterations may not look. The sums wait in a direct-mapped table:
//!
//! ```text
//! atomic *p += x;    =>    e = &table[hash(p) & mask];
//!                          if (e->address == p) e->sum += x; else flush(e), *e = (p, x);
//! ```
//!
//! The table has one entry until enough additions have missed, so a short loop does not pay for clearing it.

use ferry_ir::analysis::{Cfg, Dominators, LoopForest, use_counts};
use ferry_ir::parallel::LanePromise;
use ferry_ir::{
    AtomicOp, BinaryOp, Block, Body, Builder, Cast, Condition, Constant, Edge, EntitySet, Inst, InstData, Op, Ordering,
    Type, Value,
};

use crate::prepare::guarded_blocks;

const ENTRIES: i128 = 4096;
const ENTRY_BYTES: i128 = 16;
const MISSES_TO_GROW: i128 = 256;

/// Gives a lane function that does so, which is right on one lane only.
pub fn combine_atomics(body: &Body, promise: LanePromise) -> Option<Body> {
    let is_addition = |inst: &Inst| {
        matches!(body.insts[*inst].op, Op::AtomicUpdate(AtomicOp::Add | AtomicOp::Sub, Ordering::Relaxed))
    };
    let ty = body.ty(body.insts[body.live_insts().find(is_addition)?].args[1]);
    let (&[guard], LanePromise::INDEPENDENT | LanePromise::AsThreads) = (&guarded_blocks(body)[..], promise) else {
        return None;
    };
    let cfg = Cfg::new(body);
    let forest = LoopForest::new(&cfg, &Dominators::new(body, &cfg));
    let nest = forest.enclosing(guard).last().filter(|_| !forest.irreducible)?;
    let uses = use_counts(body);
    let is_blind = |inst: &InstData| {
        matches!(inst.op, Op::AtomicUpdate(AtomicOp::Add | AtomicOp::Sub | AtomicOp::FAdd, Ordering::Relaxed))
            && uses[inst.results[0]] == 0
    };
    let mut sites = Vec::new();
    // The blocks that can follow an addition in its iteration.
    let mut later = EntitySet::new();
    for &block in &forest.loops[nest].blocks {
        let mut follows = later.contains(block);

        for &inst in &body.blocks[block].insts {
            let data = &body.insts[inst];
            let is_access = matches!(data.op, Op::Load(access) | Op::Store(access) if !access.volatile);
            if is_blind(data) && is_addition(&inst) && body.ty(data.args[1]) == ty {
                // In an inner loop, what comes before the addition follows it too.
                let inner = forest.enclosing(block).take_while(|&id| !forest.contains(id, guard)).last();
                let mut looped =
                    inner.iter().flat_map(|&id| &forest.loops[id].blocks).flat_map(|&it| &body.blocks[it].insts);
                if is_in_frame(body, data.args[0]) || looped.any(|&other| may_observe(body, &body.insts[other], ty)) {
                    return None;
                }
                follows = true;
                sites.push(inst);
            } else if follows && may_observe(body, data, ty)
                || !(is_access || is_blind(data) || data.op.effects().is_pure())
            {
                return None;
            }
        }
        for next in body.successors(block).filter(|&next| follows && next != guard) {
            later.insert(next);
        }
    }
    if sites.is_empty() {
        return None;
    }
    let mut table = Table::new(Builder::resume(body.clone()), ty);
    let (entries, exits): (Vec<_>, Vec<_>) = (forest.entries(&cfg, nest).collect(), forest.exits(body, nest).collect());
    entries.into_iter().for_each(|edge| table.on_edge(edge, Table::open));
    exits.into_iter().for_each(|edge| table.on_edge(edge, Table::close));
    sites.into_iter().for_each(|inst| table.replace(inst));
    Some(table.builder.body)
}

/// A private variable is seen by the thread's later iterations too.
fn is_in_frame(body: &Body, pointer: Value) -> bool {
    match body.defining_inst(pointer) {
        Some(inst) => inst.op == Op::PtrAdd && is_in_frame(body, inst.args[0]),
        None => matches!(body.as_constant(pointer), Some(Constant::Slot(_))),
    }
}

/// Whether an instruction may read or overwrite an integer of this type.
fn may_observe(body: &Body, inst: &InstData, ty: Type) -> bool {
    let (access, own) = match inst.op {
        Op::Load(access) => (access, body.ty(inst.results[0])),
        Op::Store(access) => (access, body.ty(inst.args[1])),
        _ => return false,
    };
    access.alias_class == 0 || own == ty
}

struct Table {
    builder: Builder,
    ty: Type,
    /// The addresses of the entries, of the mask for their offsets, and of the number of misses.
    entries: Value,
    mask: Value,
    misses: Value,
}

impl Table {
    fn new(mut builder: Builder, ty: Type) -> Table {
        let [entries, mask, misses] = [ENTRIES * ENTRY_BYTES, 8, 8].map(|bytes| builder.slot(bytes as u64, 16));
        Table { builder, ty, entries, mask, misses }
    }

    fn on_edge(&mut self, edge: ferry_ir::analysis::EdgeRef, emit: fn(&mut Table)) {
        let block = self.builder.body.split_edge(edge);
        let onward = self.builder.body.split_block(block, 0);
        self.builder.switch_to(block);
        emit(self);
        self.builder.jump(onward);
    }

    fn open(&mut self) {
        let zero = self.builder.int(Type::I64, 0);
        [self.entries, self.mask, self.misses].into_iter().for_each(|place| self.builder.store(place, zero));
    }

    fn close(&mut self) {
        let (head, done) = (self.builder.add_block(), self.builder.add_block());
        let (last, offset) = (self.builder.load(Type::I64, self.mask), self.builder.body.add_param(head, Type::I64));
        self.builder.jump(Edge::new(head, &[last]));
        self.builder.switch_to(head);
        let entry = self.builder.ptr_add(self.entries, offset);
        self.flush(entry);
        let next = self.builder.binary_imm(BinaryOp::Sub, offset, ENTRY_BYTES);
        let more = self.builder.compare_imm(Condition::SGe, next, 0);
        self.builder.branch(more, Edge::new(head, &[next]), done);
        self.builder.switch_to(done);
    }

    /// Runs `then` under a condition.
    fn when(&mut self, condition: Value, then: impl FnOnce(&mut Builder)) {
        let (inside, after) = (self.builder.add_block(), self.builder.add_block());
        self.builder.branch(condition, inside, after);
        self.builder.switch_to(inside);
        then(&mut self.builder);
        self.builder.jump(after);
        self.builder.switch_to(after);
    }

    fn flush(&mut self, entry: Value) {
        let (ty, key) = (self.ty, self.builder.load(Type::I64, entry));
        let is_used = self.builder.compare_imm(Condition::Ne, key, 0);
        self.when(is_used, |builder| {
            let (address, place) = (builder.cast(Cast::Bits, key, Type::Ptr), builder.offset(entry, 8));
            let sum = builder.load(ty, place);
            builder.value(Op::AtomicUpdate(AtomicOp::Add, Ordering::Relaxed), &[address, sum], ty);
        });
    }

    fn replace(&mut self, inst: Inst) {
        let body = &mut self.builder.body;
        let data = body.insts[inst].clone();
        let place = |&block: &Block| Some((block, body.blocks[block].insts.iter().position(|&other| other == inst)?));
        let Some((block, index)) = body.layout.iter().find_map(place) else { return };
        body.blocks[block].insts.remove(index);
        let (after, hit, miss) = (body.split_block(block, index), body.add_block(), body.add_block());
        let builder = &mut self.builder;
        builder.switch_to(block);
        builder.loc = data.loc;
        let amount = match data.op {
            Op::AtomicUpdate(AtomicOp::Sub, _) => builder.binary_imm(BinaryOp::Mul, data.args[1], -1),
            _ => data.args[1],
        };
        let key = builder.cast(Cast::Bits, data.args[0], Type::I64);
        let hash = builder.binary_imm(BinaryOp::Mul, key, ENTRY_BYTES / i128::from(self.ty.bytes()));
        let mask = builder.load(Type::I64, self.mask);
        let offset = builder.binary(BinaryOp::And, hash, mask);
        let entry = builder.ptr_add(self.entries, offset);
        let (held, sum_place) = (builder.load(Type::I64, entry), builder.offset(entry, 8));
        let is_hit = builder.compare(Condition::Eq, held, key);
        builder.branch(is_hit, hit, miss);

        builder.switch_to(hit);
        let sum = builder.load(self.ty, sum_place);
        let sum = builder.binary(BinaryOp::Add, sum, amount);
        builder.store(sum_place, sum);
        builder.jump(after);

        builder.switch_to(miss);
        let first_rare = builder.body.layout.len();
        self.flush(entry);
        self.builder.store(entry, key);
        self.builder.store(sum_place, amount);
        self.count_miss();
        self.builder.jump(after);
        let body = &mut self.builder.body;
        body.layout[first_rare..].iter().chain([&miss]).for_each(|&block| body.blocks[block].cold = true);
    }

    fn count_miss(&mut self) {
        let misses = self.builder.load(Type::I64, self.misses);
        let misses = self.builder.binary_imm(BinaryOp::Add, misses, 1);
        self.builder.store(self.misses, misses);
        let (entries, mask) = (self.entries, self.mask);
        let is_due = self.builder.compare_imm(Condition::Eq, misses, MISSES_TO_GROW);
        self.when(is_due, |builder| {
            let (rest, zero) = (builder.offset(entries, ENTRY_BYTES as u64), builder.int(Type::I8, 0));
            let last = builder.int(Type::I64, (ENTRIES - 1) * ENTRY_BYTES);
            builder.effect(Op::Fill { align: 16, volatile: false }, &[rest, zero, last]);
            builder.store(mask, last);
        });
    }
}
