//! Lets a whole block or warp run one member's sequential code in step, so that its forks cost no hand-over.
//!
//! Every thread computes the same values and takes the same branches. A local that only this code writes is
//! replicated; the others move to shared memory. Side effects happen on the group's first thread:
//!
//! ```c
//! base = ++visits[g];      =>      base = visits[g] + 1; barrier(); if (first) visits[g] = base;
//! ```
//!
//! A barrier goes wherever an access might race with an earlier one by another thread.

use ferry_ir::analysis::{Cfg, use_counts};
use ferry_ir::parallel::Levels;
use ferry_ir::*;
use rustc_hash::FxHashSet;

use super::context::{Member, Mode, Runners};
use super::fork::spreads_over;
use super::frame::{pointer_uses, slots_where};
use super::steering::steering;
use super::survey::Site;
use super::{Lowering, Place};
use crate::edit::{Structured, base_of, before_terminators, is_slot, prologue, rewrite};
use crate::intrinsics::{block_barrier, warp_barrier};

/// A larger local that forks read is better shared than replicated.
const MAX_REPLICATED: u64 = 64;
/// The room for one broadcast value.
const CELL: u64 = 16;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Action {
    /// Each thread does it, and it touches no memory that another can.
    #[default]
    Private,
    /// Each thread does it, and it writes no such memory.
    Read,
    /// The first thread does it.
    Guarded,
    /// The first thread does it, and tells the others its results.
    Broadcast,
    /// The threads do it between them.
    Together,
}

bitflags::bitflags! {
    /// The accesses that may have happened since the last barrier.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    struct Pending: u8 {
        const READS = 1;
        const FIRST_WRITES = 1 << 1;
        const OTHERS_WRITE = 1 << 2;
    }
}

impl Action {
    /// Whether it needs a barrier first, and what is pending after it.
    fn after(self, before: Pending) -> (bool, Pending) {
        let (conflicts, own) = match self {
            Action::Private => (Pending::empty(), Pending::empty()),
            Action::Read => (Pending::FIRST_WRITES | Pending::OTHERS_WRITE, Pending::READS),
            Action::Guarded => (Pending::READS | Pending::OTHERS_WRITE, Pending::FIRST_WRITES),
            Action::Broadcast => (Pending::READS | Pending::OTHERS_WRITE, Pending::READS),
            Action::Together => (Pending::all(), Pending::all()),
        };
        let waits = before.intersects(conflicts);
        (waits, if waits || self == Action::Broadcast { own } else { before | own })
    }
}

impl Lowering<'_> {
    pub(super) fn group_body(&mut self, body: &mut Body, place: &mut Place) {
        let runners = place.mode.runners;
        let has_all = |site: &Site| spreads_over(runners, &site.fork) && !self.is_partial(site);
        let uses = pointer_uses(&self.survey, body, Levels::empty(), &has_all);
        let shared = slots_where(body, &uses, |slot, uses| uses.escapes || uses.captured && slot.size > MAX_REPLICATED);
        place.replicated.extend(slots_where(body, &uses, |_, _| true).into_iter().filter(|it| !shared.contains(it)));

        let actions = self.actions(body, place);
        let broadcasts = body.live_insts().filter(|&inst| actions[inst] == Action::Broadcast);
        let cells = broadcasts.map(|inst| body.insts[inst].results.len() as u64).max().unwrap_or(0);
        let waits = place_barriers(body, &actions);
        let (is_first, cells) = prologue(body, |b| {
            let index = Member::in_block(b, self.plan.rows && runners == Runners::Block).index;
            let cells = (cells > 0).then(|| self.group_memory(b, (CELL * cells, CELL as u32), None, place));
            (b.compare_imm(Condition::Eq, index, 0), cells)
        });
        let barrier = if runners == Runners::Block { block_barrier } else { warp_barrier };
        let first = Place { mode: Mode { runners: Runners::One, ..place.mode.clone() }, ..place.clone() };
        rewrite(body, |b, id, inst| {
            if waits.contains(&id) {
                barrier(b);
            }
            if !matches!(actions[id], Action::Guarded | Action::Broadcast) {
                return self.inst(b, inst, place);
            }
            let types: Vec<Type> = inst.results.iter().map(|&result| b.ty(result)).collect();
            let cells = cells.filter(|_| actions[id] == Action::Broadcast);
            b.when(is_first, |b| {
                let results = self.inst(b, inst, &first).unwrap_or_else(|| b.inst(inst.op.clone(), &inst.args, &types));
                cells.into_iter().for_each(|cells| send(b, cells, &results));
            });
            Some(cells.map_or_else(Values::new, |cells| {
                barrier(b);
                receive(b, cells, &types)
            }))
        });
        // The first thread may still be printing why the program stops.
        before_terminators(body, |end| matches!(end, Terminator::Trap | Terminator::Unreachable), barrier);
        self.share_slots(body, &shared, place);
    }

    fn actions(&self, body: &Body, place: &Place) -> SecondaryMap<Inst, Action> {
        let steering = steering(body, |inst| match inst.op {
            Op::Call(callee) => self.survey.is_for_groups(callee),
            _ => Site::of(body, inst).is_some_and(|site| self.plan.rows && self.survey.wants_rows(&site)),
        });
        let (counts, mut actions) = (use_counts(body), SecondaryMap::new());
        for id in body.live_insts() {
            let InstData { op, args, results, .. } = &body.insts[id];
            let is_teams_own = matches!(op, Op::Load(_)) && is_slot(body, base_of(body, args[0]));
            actions[id] = match self.action(body, id, place) {
                Action::Guarded if results.iter().any(|&result| counts[result] > 0) => Action::Broadcast,
                Action::Read if steering.contains(&id) && !is_teams_own => Action::Broadcast,
                action => action,
            };
        }
        actions
    }

    fn action(&self, body: &Body, id: Inst, place: &Place) -> Action {
        let inst = &body.insts[id];
        let is_own = |arg: usize| place.replicated.contains(&base_of(body, inst.args[arg]));
        let effects = self.module.effects(body, id);
        match &inst.op {
            Op::Load(_) | Op::Store(_) | Op::Fill { .. } if is_own(0) => Action::Private,
            Op::Copy { .. } if is_own(0) => [Action::Read, Action::Private][usize::from(is_own(1))],
            Op::Fork(fork) if spreads_over(place.mode.runners, fork) => {
                match self.only_reduces(fork.body, body, inst, place) {
                    true => Action::Read,
                    false => Action::Together,
                }
            }
            Op::Reduce(_) => Action::Together,
            Op::Call(callee) if self.survey.is_for_groups(*callee) => Action::Together,
            Op::Asm(asm) if asm.template.contains("%tid") || asm.template.contains("%lane") => Action::Guarded,
            _ if !effects.removable() => Action::Guarded,
            _ if effects.contains(Effects::READS) => Action::Read,
            _ => Action::Private,
        }
    }

    /// Whether a fork writes nothing but its members' locals, and replicated results of reductions.
    fn only_reduces(&self, members: FuncId, outer: &Body, fork: &InstData, place: &Place) -> bool {
        let body = self.survey.body(members);
        let captures = body.params().iter().zip(&fork.args[parallel::Fork::SIZES..]);
        let replicated = captures.filter(|(_, capture)| place.replicated.contains(&base_of(outer, **capture)));
        let replicated: Values = replicated.map(|(&param, _)| param).collect();
        body.live_insts().all(|id| {
            let InstData { op, args, .. } = &body.insts[id];
            match op {
                Op::Store(_) | Op::Copy { .. } | Op::Fill { .. } => is_slot(body, base_of(body, args[0])),
                Op::Reduce(_) => replicated.contains(&base_of(body, args[0])),
                _ => self.survey.source.effects(body, id).removable(),
            }
        })
    }
}

/// The instructions that need a barrier in front. Nothing is pending at the entry, where the caller has seen to it.
fn place_barriers(body: &Body, actions: &SecondaryMap<Inst, Action>) -> FxHashSet<Inst> {
    let cfg = Cfg::new(body);
    let mut at_start: SecondaryMap<Block, Pending> = SecondaryMap::new();
    loop {
        let (mut waits, mut changed) = (FxHashSet::default(), false);
        for &block in cfg.order() {
            let mut pending = at_start[block];
            for &inst in &body.blocks[block].insts {
                let (wait, after) = actions[inst].after(pending);
                waits.extend(wait.then_some(inst));
                pending = after;
            }
            for next in body.successors(block) {
                changed |= !at_start[next].contains(pending);
                at_start[next] |= pending;
            }
        }
        if !changed {
            return waits;
        }
    }
}

fn send(b: &mut Builder, cells: Value, values: &[Value]) {
    for (index, &value) in (0..).zip(values) {
        let value = if b.ty(value) == Type::Bool { b.resize(value, Type::I32, false) } else { value };
        let cell = b.offset(cells, CELL * index);
        b.store(cell, value);
    }
}

fn receive(b: &mut Builder, cells: Value, types: &[Type]) -> Values {
    let receive = |(index, &ty): (u64, &Type)| {
        let cell = b.offset(cells, CELL * index);
        let value = b.load(if ty == Type::Bool { Type::I32 } else { ty }, cell);
        if ty == Type::Bool { b.compare_imm(Condition::Ne, value, 0) } else { value }
    };
    (0..).zip(types).map(receive).collect()
}
