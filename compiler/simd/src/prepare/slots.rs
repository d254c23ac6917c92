//! Lays the lanes' copies of each slot out in one area, of the slot's size times the lane count.
//!
//! Where every access is in sight and has one size, the copies are interleaved element by element, so that
//! `a[k]` with the same `k` in all lanes is one vector. Otherwise they lie one after another.

use ferry_ir::analysis::Cfg;
use ferry_ir::{ArithFlags, BinaryOp, Body, Builder, Cast, Constant, Op, SecondaryMap, Slot, Type, Value};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Default)]
struct Usage {
    /// The size of the first access.
    element: Option<u32>,
    /// Its address escapes, or its accesses differ in size.
    irregular: bool,
}

/// Which pointers lead into which private slots, and how they are used.
pub struct SlotUses {
    origins: SecondaryMap<Value, Option<Slot>>,
    usage: SecondaryMap<Slot, Usage>,
}

impl SlotUses {
    pub fn new(body: &Body) -> SlotUses {
        let mut uses = SlotUses { origins: SecondaryMap::new(), usage: SecondaryMap::new() };
        for value in body.values.keys() {
            uses.origins[value] = private_slot(body, value);
        }
        let flows = pointer_flows(body);
        while uses.spread(&flows) {}
        for &(from, to) in &flows {
            if uses.origins[from] != uses.origins[to] && body.as_constant(from) != Some(Constant::Undefined) {
                uses.escape(from);
                uses.escape(to);
            }
        }
        for inst in body.live_insts().map(|inst| &body.insts[inst]) {
            match inst.op {
                Op::Load(access) => uses.access(inst.args[0], body.ty(inst.results[0]), access.align),
                Op::Store(access) => {
                    uses.access(inst.args[0], body.ty(inst.args[1]), access.align);
                    uses.escape(inst.args[1]);
                }
                Op::Compare(_) if uses.origins[inst.args[0]] == uses.origins[inst.args[1]] => {}
                Op::PtrAdd | Op::Select => {}
                _ => inst.args.iter().for_each(|&arg| uses.escape(arg)),
            }
        }
        uses
    }

    /// The size of the loads and stores in the slot that a pointer leads into.
    pub fn element_size(&self, pointer: Value) -> Option<u32> {
        self.usage[self.origins[pointer]?].element
    }

    pub fn known_alignment(body: &Body, pointer: Value) -> u32 {
        match constant_offset(body, pointer) {
            Some((slot, offset)) => body.slots[slot].align.min(1 << offset.trailing_zeros().min(3)),
            None => 1,
        }
    }

    fn spread(&mut self, flows: &[(Value, Value)]) -> bool {
        let mut changed = false;
        for &(from, to) in flows {
            if self.origins[to].is_none() && self.origins[from].is_some() {
                self.origins[to] = self.origins[from];
                changed = true;
            }
        }
        changed
    }

    fn escape(&mut self, pointer: Value) {
        if let Some(slot) = self.origins[pointer] {
            self.usage[slot].irregular = true;
        }
    }

    fn access(&mut self, pointer: Value, ty: Type, align: u32) {
        if let Some(slot) = self.origins[pointer] {
            let usage = &mut self.usage[slot];
            usage.irregular |= *usage.element.get_or_insert(ty.bytes()) != ty.bytes() || align < ty.bytes();
        }
    }

    fn interleaved(&self, pointer: Value) -> Option<(Slot, u32)> {
        let slot = self.origins[pointer].filter(|&slot| !self.usage[slot].irregular)?;
        Some((slot, self.usage[slot].element?))
    }
}

fn private_slot(body: &Body, value: Value) -> Option<Slot> {
    match body.as_constant(value)? {
        Constant::Slot(slot) if !body.slots[slot].shared_by_lanes => Some(slot),
        _ => None,
    }
}

fn constant_offset(body: &Body, pointer: Value) -> Option<(Slot, i128)> {
    match body.defining_inst(pointer) {
        Some(inst) if inst.op == Op::PtrAdd => {
            let (slot, offset) = constant_offset(body, inst.args[0])?;
            Some((slot, offset + body.as_signed(inst.args[1])?))
        }
        _ => Some((private_slot(body, pointer)?, 0)),
    }
}

/// Each pair of a pointer and one that is made from it.
fn pointer_flows(body: &Body) -> Vec<(Value, Value)> {
    let mut flows = Vec::new();
    for block in Cfg::new(body).order().iter().map(|&block| &body.blocks[block]) {
        for inst in block.insts.iter().map(|&inst| &body.insts[inst]) {
            if matches!(inst.op, Op::PtrAdd | Op::Select) {
                flows.extend(inst.args.iter().map(|&arg| (arg, inst.results[0])));
            }
        }
        for edge in block.terminator.edges() {
            flows.extend(edge.args.iter().copied().zip(body.blocks[edge.to].params.iter().copied()));
        }
    }
    flows.retain(|&(from, _)| body.ty(from) == Type::Ptr);
    flows
}

pub fn share(builder: &mut Builder) {
    for slot in builder.body.slots.values_mut() {
        slot.size = slot.size.max(1).next_multiple_of(slot.align.max(1).into());
    }
    let uses = SlotUses::new(&builder.body);
    place_whole_copies(builder, &uses);
    for block in builder.body.layout.clone() {
        builder.switch_to(block);
        for inst in std::mem::take(&mut builder.body.blocks[block].insts) {
            let data = &builder.body.insts[inst];
            if let (Op::Load(_) | Op::Store(_), &[pointer, ..]) = (&data.op, &data.args[..])
                && let Some((slot, element)) = uses.interleaved(pointer)
            {
                builder.loc = data.loc;
                builder.body.insts[inst].args[0] = interleaved_address(builder, pointer, slot, element);
            }
            builder.body.blocks[block].insts.push(inst);
        }
    }
}

/// Replaces the address of each irregular slot by that of the lane's own copy.
fn place_whole_copies(builder: &mut Builder, uses: &SlotUses) {
    let entry = builder.body.entry();
    let old = std::mem::take(&mut builder.body.blocks[entry].insts);
    builder.switch_to(entry);
    let mut copies = FxHashMap::default();
    for slot in builder.body.slots.keys().filter(|&slot| uses.usage[slot].irregular) {
        let area = builder.body.constant(Type::Ptr, Constant::Slot(slot));
        let lane = builder.value(Op::LaneIndex, &[], Type::I32);
        let lane = builder.cast(Cast::ZeroExtend, lane, Type::I64);
        let offset = builder.binary_imm(BinaryOp::Mul, lane, builder.body.slots[slot].size.into());
        copies.insert(area, builder.ptr_add(area, offset));
    }
    let new = std::mem::replace(&mut builder.body.blocks[entry].insts, old);
    builder.body.map_uses(|value| copies.get(&value).copied().unwrap_or(value));
    builder.body.blocks[entry].insts.splice(0..0, new);
}

/// `slot + (pointer - slot) * lanes + lane * element`, in 32 bits so that a gather's indices are narrow.
fn interleaved_address(builder: &mut Builder, pointer: Value, slot: Slot, element: u32) -> Value {
    let area = builder.body.constant(Type::Ptr, Constant::Slot(slot));
    let offset = offset_from(builder, pointer, area);
    let lanes = builder.value(Op::LaneCount, &[], Type::I32);
    let lane = builder.value(Op::LaneIndex, &[], Type::I32);
    let element = builder.int(Type::I32, element.into());
    let row = builder.binary_with(BinaryOp::Mul, ArithFlags::NO_SIGNED_WRAP, offset, lanes);
    let column = builder.binary_with(BinaryOp::Mul, ArithFlags::NO_SIGNED_WRAP, lane, element);
    let offset = builder.binary_with(BinaryOp::Add, ArithFlags::NO_SIGNED_WRAP, row, column);
    let offset = builder.cast(Cast::SignExtend, offset, Type::I64);
    builder.ptr_add(area, offset)
}

fn offset_from(builder: &mut Builder, pointer: Value, area: Value) -> Value {
    if let Some((_, offset)) = constant_offset(&builder.body, pointer) {
        return builder.int(Type::I32, offset);
    }
    let offset = match builder.body.defining_inst(pointer) {
        Some(inst) if inst.op == Op::PtrAdd && inst.args[0] == area => inst.args[1],
        _ => {
            let [to, from] = [pointer, area].map(|pointer| builder.cast(Cast::Bits, pointer, Type::I64));
            builder.binary(BinaryOp::Sub, to, from)
        }
    };
    builder.cast(Cast::Truncate, offset, Type::I32)
}
