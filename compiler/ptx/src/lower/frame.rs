//! Moves the locals that other threads can reach out of local memory, which only its own thread can address.

use ferry_ir::parallel::{Fork, Levels};
use ferry_ir::*;
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::context::{Context, Member, Runners};
use super::reduce::fits_registers;
use super::survey::{Site, Survey};
use super::{Lowering, Place};
use crate::edit::{Structured, base_of, before_returns, is_slot, prologue, rewrite, substitute};
use crate::intrinsics::SHARED_SECTION;
use crate::link;

/// Of the 48 KiB that a block may have, this leaves room for the library's own, and for a few blocks at a time.
const SHARED_BUDGET: u64 = 32 * 1024;

/// What is done through a pointer, and through those made from it.
#[derive(Clone, Copy, Default)]
pub struct Uses {
    /// It is used in a way that the other fields do not cover.
    pub escapes: bool,
    pub written: bool,
    /// Forks read it, or reduce into it.
    pub captured: bool,
    /// It gets the result of a reduction over all the members that run this body.
    reduced: bool,
}

/// The uses of each base pointer, in the body of a fork of `levels`. `has_all` tells if a fork has all of a group's
/// threads, so that each can be given the result of its reductions.
pub fn pointer_uses(
    survey: &Survey,
    body: &Body,
    levels: Levels,
    has_all: &dyn Fn(&Site) -> bool,
) -> FxHashMap<Value, Uses> {
    let mut all: FxHashMap<Value, Uses> = FxHashMap::default();
    for inst in body.live_insts().map(|inst| &body.insts[inst]) {
        let fork = Site::of(body, inst).map(|site| {
            let inner = survey.body(site.fork.body);
            (pointer_uses(survey, inner, site.fork.levels, &|_| true), inner.params(), has_all(&site))
        });
        for (index, &arg) in inst.args.iter().enumerate().filter(|(_, arg)| body.ty(**arg) == Type::Ptr) {
            let uses = all.entry(base_of(body, arg)).or_default();
            match (&inst.op, index, &fork) {
                (Op::PtrAdd | Op::Load(_), ..) | (Op::Copy { .. } | Op::Reduce(_), 1, _) => {}
                (Op::Store(_) | Op::Copy { .. } | Op::Fill { .. }, 0, _) => uses.written = true,
                (Op::Reduce(reduce), ..) if reduce.levels == levels && fits_registers(body, reduce, &inst.args) => {
                    uses.reduced = true;
                }
                (.., Some((inner, params, has_all))) => {
                    let inner = inner.get(&params[index - Fork::SIZES]).copied().unwrap_or_default();
                    uses.captured = true;
                    uses.written |= inner.reduced;
                    uses.escapes |= inner.escapes || inner.written || inner.reduced && !has_all;
                }
                _ => uses.escapes = true,
            }
        }
    }
    for value in body.layout.iter().flat_map(|&block| body.blocks[block].terminator.uses()) {
        all.entry(base_of(body, value)).or_default().escapes = true;
    }
    all
}

/// The slots among the pointers whose uses `wanted` accepts, in a fixed order.
pub fn slots_where(body: &Body, uses: &FxHashMap<Value, Uses>, wanted: impl Fn(&SlotData, Uses) -> bool) -> Vec<Value> {
    let slots = uses.iter().filter(|(slot, uses)| is_slot(body, **slot) && wanted(slot_data(body, **slot), **uses));
    let mut slots: Vec<Value> = slots.map(|(&slot, _)| slot).collect();
    slots.sort_unstable();
    slots
}

fn slot_data(body: &Body, address: Value) -> &SlotData {
    let Some(Constant::Slot(slot)) = body.as_constant(address) else { unreachable!("it is a slot's address") };
    &body.slots[slot]
}

/// Replaces dynamic stack memory by a list of blocks on the heap.
pub fn move_allocas_to_heap(module: &mut Module, body: &mut Body) {
    if !body.live_insts().any(|inst| matches!(body.insts[inst].op, Op::Alloca { .. })) {
        return;
    }
    let (list, null) = prologue(body, |b| {
        let (list, null) = (b.slot(8, 8), b.int(Type::Ptr, 0));
        b.store(list, null);
        (list, null)
    });
    rewrite(body, |b, _, inst| match inst.op {
        Op::Alloca { align } => {
            let align = b.int(Type::I64, align.into());
            Some(link::call(module, b, "__ferry_frame_allocate", &[list, inst.args[0], align], &[Type::Ptr]))
        }
        Op::StackSave => Some(smallvec![b.load(Type::Ptr, list)]),
        Op::StackRestore => Some(link::call(module, b, "__ferry_frame_release", &[list, inst.args[0]], &[])),
        _ => None,
    });
    before_returns(body, |b| _ = link::call(module, b, "__ferry_frame_release", &[list, null], &[]));
}

impl Lowering<'_> {
    /// The slots of a leader's function that its forks or callees might see.
    pub(super) fn reachable_slots(&self, body: &Body) -> Vec<Value> {
        let uses = pointer_uses(&self.survey, body, Levels::empty(), &|_| false);
        slots_where(body, &uses, |_, uses| uses.escapes || uses.captured)
    }

    pub(super) fn share_slots(&mut self, body: &mut Body, slots: &[Value], place: &Place) {
        if slots.is_empty() {
            return;
        }
        let addresses: Vec<Value> = prologue(body, |b| {
            let share = |&slot: &Value| {
                let SlotData { size, align, variable, .. } = slot_data(&b.body, slot).clone();
                match place.mode.runners {
                    Runners::Unknown => self.share(b, size, align, place.context),
                    _ => self.group_memory(b, (size, align), variable.as_deref(), place),
                }
            };
            slots.iter().map(share).collect()
        });
        substitute(body, &slots.iter().copied().zip(addresses.iter().copied()).collect());
        if place.mode.runners == Runners::Unknown {
            before_returns(body, |b| addresses.iter().rev().for_each(|&it| self.unshare(b, it, place.context)));
        }
    }

    /// Memory that the team can reach if this thread leads it, and local memory if not. It is given back in reverse.
    pub(super) fn share(&mut self, b: &mut Builder, size: u64, align: u32, context: Context) -> Value {
        let args = [b.slot(size, align), b.int(Type::I64, size.into()), b.int(Type::I64, align.into())];
        self.call_library(b, "__ferry_share", &args, &[Type::Ptr], context)[0]
    }

    pub(super) fn unshare(&mut self, b: &mut Builder, memory: Value, context: Context) {
        self.call_library(b, "__ferry_unshare", &[memory], &[], context);
    }

    /// Memory for the team, or for each warp that is a thread, which lasts as long as the kernel. The simulator's
    /// reports take the variable's name from the symbol.
    pub(super) fn group_memory(
        &mut self,
        b: &mut Builder,
        (size, align): (u64, u32),
        variable: Option<&str>,
        place: &Place,
    ) -> Value {
        let size = size.max(1).next_multiple_of(align.into());
        let per_row = place.mode.runners == Runners::Warp;
        let total = if per_row { size * u64::from(self.plan.y.max) } else { size };
        let memory = if self.plan.shared + total + u64::from(align) <= SHARED_BUDGET {
            self.plan.shared = self.plan.shared.next_multiple_of(align.into()) + total;
            let name = format!("__ferry_shared{}_{}", self.module.globals.len(), variable.unwrap_or(""));
            b.address_of(shared_variable(self.module, name, Linkage::Internal, total, align).into())
        } else {
            self.plan.limit_grid(4);
            let (all, team) = (self.scratch_array(b, total, align, place.context), Member::team(b).index);
            b.element(all, team, total)
        };
        if per_row {
            let row = Member::along(b, 'y').index;
            return b.element(memory, row, size);
        }
        memory
    }

    /// An array in global memory with an element for each team.
    pub(super) fn scratch_array(&mut self, b: &mut Builder, size: u64, align: u32, context: Context) -> Value {
        let offset = self.plan.scratch.next_multiple_of(align.into());
        self.plan.scratch = offset + size;
        let teams = Member::team(b).count;
        b.element(context.scratch, teams, offset)
    }
}

pub fn shared_variable(module: &mut Module, name: String, linkage: Linkage, size: u64, align: u32) -> GlobalId {
    let symbol = Symbol { name, linkage, section: Some(SHARED_SECTION.to_owned()), align, ..Symbol::default() };
    let contents = Contents::Data { bytes: Vec::new(), pointers: Vec::new() };
    module.globals.push(Global { symbol, size, contents, ..Global::default() })
}
