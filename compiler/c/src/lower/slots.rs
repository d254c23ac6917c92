//! Large variables in blocks that do not overlap share a slot, so that a frame is no larger than with other compilers.
//!
//! Only variables with one element type share, since accesses of different types may be reordered.

use ferry_ir as ir;
use rustc_hash::FxHashMap;

use super::{Lowering, Place};
use crate::tree::VarId;
use crate::types::Type;

/// Smaller variables keep slots of their own, which are easier to optimise.
const LARGE: u64 = 1024;

#[derive(Default)]
pub(super) struct LargeSlots {
    live: Vec<(VarId, Type, ir::Slot)>,
    /// For each element type, the slots that are not in use, oldest first, each with the time at which it was freed.
    free: FxHashMap<Type, Vec<(u32, ir::Slot)>>,
    /// Counts the blocks that have ended.
    time: u32,
    block_start: u32,
}

impl Lowering<'_> {
    /// Lowers a block, and frees its large variables' slots.
    pub(super) fn sharing_slots(&mut self, lower: impl FnOnce(&mut Self)) {
        let slots = &mut self.frame.large_slots;
        let (first, outer_start) = (slots.live.len(), std::mem::replace(&mut slots.block_start, slots.time));
        lower(self);
        let slots = &mut self.frame.large_slots;
        (slots.time, slots.block_start) = (slots.time + 1, outer_start);
        for (variable, element, slot) in slots.live.drain(first..) {
            slots.free.entry(element).or_default().push((slots.time, slot));
            self.frame.places.remove(&variable);
        }
    }

    /// A variable lives from the start of its block (C17 6.2.4), so it can have only a slot that was free by then. The
    /// analyses of a region's loops tell variables apart by their slots.
    pub(super) fn share_slot(&mut self, variable: VarId) {
        let ty = self.unit[variable].ty;
        let Some(size) = self.types.size(ty).filter(|&size| size >= LARGE && !self.in_region) else { return };
        if self.frame.places.contains_key(&variable) {
            return;
        }
        let (element, align) = (self.types.plain(self.types.innermost_element(ty)), self.storage_align(variable));
        let (slots, body) = (&mut self.frame.large_slots, &mut self.b.body);
        let free = slots.free.entry(element).or_default();
        let slot = match free.partition_point(|&(freed, _)| freed <= slots.block_start) {
            0 => body.slots.push(ir::SlotData { size, align, shared_by_lanes: false, variable: None }),
            usable => free.remove(usable - 1).1,
        };
        let data = &mut body.slots[slot];
        (data.size, data.align) = (data.size.max(size), data.align.max(align));
        slots.live.push((variable, element, slot));
        let address = body.constant(ir::Type::Ptr, ir::Constant::Slot(slot));
        self.override_place(variable, Some(Place { align, ..self.place_at(address, ty) }));
    }
}
