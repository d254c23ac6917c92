//! The stack frame: slots, `alloca` and the stack protector.
//!
//! Cranelift has no `alloca`: it reaches its spill slots through the stack pointer, which it never moves. But it leaves
//! through the frame pointer, and nothing else points to its spill slots. So we may move the stack pointer, if we take
//! Cranelift's whole frame along. In such a function our own slots hang from the frame pointer and stay put:
//!
//! ```text
//! rbp ->  the caller's rbp
//!         saved registers, left here for the unwinder
//!         our slots
//!         memory from alloca, growing down
//! rsp ->  Cranelift's frame: saved registers, spills, outgoing arguments
//! ```
//!
//! It is all on the real stack, so `longjmp`, signals and `swapcontext` need no help.

use cranelift_codegen::MachBufferFrameLayout;
use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use ferry_ir::{Body, Function, Message, SecondaryMap, Slot, Value};

use super::memory::Address;
use super::survey::{STACK_ALIGN, Survey};
use super::{Reference, Translator, clif_type};
use crate::abi::Plan;
use crate::code::FrameOffset;
use crate::snippets::Snippet;
use crate::{StackProtector, error};

/// Offsets are 32-bit, and Cranelift limits a call's arguments.
const MAX_SLOT_BYTES: u64 = 1 << 30;
const MAX_ARGUMENT_BYTES: u64 = 1 << 26;
/// Room for all five registers that Cranelift may save.
const SAVED_REGISTER_BYTES: u64 = 48;
/// Where glibc keeps the canary, from the thread pointer.
const CANARY_OFFSET: i32 = 0x28;
/// From the frame pointer.
const FIRST_STACK_ARGUMENT: i32 = 16;

/// Memory in the frame.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    home: Home,
    /// Above the stack's own alignment, the home is oversized and the address is rounded up.
    align: u32,
}

#[derive(Clone, Copy, Debug)]
enum Home {
    Cranelift(clif::StackSlot),
    BelowFramePointer(u64),
}

#[derive(Default)]
pub struct Frame {
    slots: SecondaryMap<Slot, Option<Place>>,
    pub survivors: SecondaryMap<Value, Option<Place>>,
    /// Where a variadic function keeps its argument registers.
    pub register_save_area: Option<Place>,
    canary: Option<Place>,
    moving: Option<MovingFrame>,
}

struct MovingFrame {
    /// How far below the frame pointer our slots reach so far.
    depth: u64,
    /// The constant that gets the final depth.
    depth_constant: clif::Value,
    /// Holds the size of Cranelift's frame, which only the running code knows.
    size: Option<Place>,
}

impl Place {
    pub fn resolve(self, layout: &MachBufferFrameLayout) -> FrameOffset {
        let offset = match self.home {
            Home::Cranelift(slot) => i64::from(layout.stackslots[slot].offset) - i64::from(layout.frame_to_fp_offset),
            Home::BelowFramePointer(depth) => -(depth as i64),
        };
        FrameOffset { offset, align: if self.align > STACK_ALIGN { self.align } else { 1 } }
    }
}

pub fn check_size(function: &Function, body: &Body, survey: &Survey, plan: &Plan) -> Result<(), Message> {
    let slots = survey.slots.iter().map(|&slot| &body.slots[slot]);
    let bytes = slots.fold(0u64, |sum, slot| sum.saturating_add(slot.size).saturating_add(slot.align.into()));
    let fault = if bytes > MAX_SLOT_BYTES {
        "has more than 1 GiB of local variables; make the large ones static, or allocate them"
    } else if survey.argument_bytes.max(plan.stack_bytes) > MAX_ARGUMENT_BYTES {
        "passes more than 64 MiB by value; pass a pointer"
    } else {
        return Ok(());
    };
    Err(error(function.symbol.loc, format!("function '{}' {fault}", function.symbol.name)))
}

impl Translator<'_> {
    /// Gives every slot its place. The canary lies above them all, and the large ones, being buffers, lie next to it.
    pub fn lay_out_frame(&mut self) {
        let protected = match self.options.stack_protector {
            StackProtector::Off => false,
            StackProtector::Strong => self.survey.allocates || !self.survey.slots.is_empty(),
            StackProtector::All => true,
        };
        let mut order: Vec<Option<Slot>> = self.survey.slots.iter().copied().map(Some).collect();
        order.extend(protected.then_some(None));
        if self.survey.moves_frame() {
            let depth_constant = self.word(0);
            self.frame.moving = Some(MovingFrame { depth: SAVED_REGISTER_BYTES, depth_constant, size: None });
            // Cranelift's slots go upwards, and ours down.
            order.reverse();
        }
        for entry in order {
            match entry.map(|slot| (slot, &self.body.slots[slot])) {
                Some((slot, data)) => self.frame.slots[slot] = Some(self.allocate(data.size, data.align)),
                None => self.frame.canary = Some(self.allocate(8, 8)),
            }
        }
        for &value in &self.survey.survivors {
            let bytes = clif_type(self.body.ty(value)).bytes();
            self.frame.survivors[value] = Some(self.allocate(bytes.into(), bytes));
        }
        self.make_room_for_slots();
        self.set_canary();
    }

    pub fn finish_frame(&mut self) {
        if let Some(MovingFrame { depth, depth_constant, .. }) = self.frame.moving {
            let inst = self.cursor.func.dfg.value_def(depth_constant).unwrap_inst();
            self.cursor.func.replace(inst).iconst(types::I64, depth as i64);
        }
    }

    pub fn described_slots(&self) -> Vec<(Slot, Place)> {
        let locals = self.body.debug.iter().filter(|_| self.options.debug.is_some()).flat_map(|debug| &debug.locals);
        locals.filter_map(|local| Some((local.slot, self.frame.slots[local.slot]?))).collect()
    }

    pub fn allocate(&mut self, size: u64, align: u32) -> Place {
        let size = size.max(1) + u64::from(align.saturating_sub(STACK_ALIGN));
        let natural = align.clamp(1, STACK_ALIGN);
        let home = match &mut self.frame.moving {
            Some(moving) => {
                moving.depth = (moving.depth + size).next_multiple_of(natural.into());
                Home::BelowFramePointer(moving.depth)
            }
            None => {
                let kind = clif::StackSlotKind::ExplicitSlot;
                let data = clif::StackSlotData::new(kind, size as u32, natural.ilog2() as u8);
                Home::Cranelift(self.cursor.func.create_sized_stack_slot(data))
            }
        };
        Place { home, align }
    }

    /// The address of new memory in the frame.
    pub fn temporary(&mut self, size: u64, align: u32) -> Address {
        let place = self.allocate(size, align);
        self.place_address(place)
    }

    pub fn place_address(&mut self, place: Place) -> Address {
        let address = match place.home {
            Home::Cranelift(slot) => self.ins().stack_addr(types::I64, slot, 0).into(),
            Home::BelowFramePointer(depth) => self.frame_pointer().plus(-(depth as i32)),
        };
        if place.align <= STACK_ALIGN {
            return address;
        }
        let unaligned = self.pointer(address);
        self.align_up(unaligned, place.align).into()
    }

    pub fn slot_address(&mut self, slot: Slot) -> clif::Value {
        let address = self.place_address(self.frame.slots[slot].expect("the survey found every slot"));
        self.pointer(address)
    }

    pub fn stack_argument(&mut self, offset: u64) -> Address {
        self.frame_pointer().plus(FIRST_STACK_ARGUMENT + offset as i32)
    }

    fn frame_pointer(&mut self) -> Address {
        self.ins().get_frame_pointer(types::I64).into()
    }

    /// Cranelift's own instruction for this assumes that the result never changes.
    pub fn stack_pointer(&mut self) -> clif::Value {
        self.call_raw(Reference::Snippet(Snippet::StackPointer), &[], &[types::I64])[0]
    }

    pub fn alloca(&mut self, bytes: Value, align: u32) -> clif::Value {
        let size = self.moving_frame_size();
        let mut top = self.stack_pointer();
        // `longjmp` goes back to where the frame was, so with `setjmp` about, the old copy must stay whole.
        if !self.survey.calls_setjmp {
            top = self.ins().iadd(top, size);
        }
        let bytes = self.value(bytes);
        let unaligned = self.ins().isub(top, bytes);
        let memory = self.align_down(unaligned, align.max(STACK_ALIGN));
        self.move_frame_below(memory, size);
        memory
    }

    pub fn stack_restore(&mut self, saved: Value) {
        let (saved, size) = (self.value(saved), self.moving_frame_size());
        self.move_frame(saved, size);
    }

    fn make_room_for_slots(&mut self) {
        let Some(MovingFrame { depth_constant, .. }) = self.frame.moving else { return };
        let (top, bottom) = (self.frame_pointer().base, self.stack_pointer());
        let size = self.ins().isub(top, bottom);
        let slots = self.ins().isub(top, depth_constant);
        self.move_frame_below(slots, size);
        let place = self.allocate(8, 8);
        let address = self.place_address(place);
        self.store(address, size);
        self.frame.moving.iter_mut().for_each(|moving| moving.size = Some(place));
    }

    fn moving_frame_size(&mut self) -> clif::Value {
        let place = self.frame.moving.as_ref().and_then(|moving| moving.size);
        let address = self.place_address(place.expect("the survey found that the frame moves"));
        self.load(types::I64, address)
    }

    fn move_frame_below(&mut self, limit: clif::Value, size: clif::Value) {
        let unaligned = self.ins().isub(limit, size);
        let bottom = self.align_down(unaligned, self.survey.stack_align);
        self.move_frame(bottom, size);
    }

    fn move_frame(&mut self, bottom: clif::Value, size: clif::Value) {
        self.call_raw(Reference::Snippet(Snippet::MoveFrame), &[bottom, size], &[]);
    }

    fn expected_canary(&mut self) -> clif::Value {
        let address = Address::from(self.thread_pointer()).plus(CANARY_OFFSET);
        self.load(types::I64, address)
    }

    fn set_canary(&mut self) {
        let Some(place) = self.frame.canary else { return };
        let (address, canary) = (self.place_address(place), self.expected_canary());
        self.store(address, canary);
    }

    pub fn check_canary(&mut self) {
        let Some(place) = self.frame.canary else { return };
        self.ins().sequence_point();
        let (address, expected) = (self.place_address(place), self.expected_canary());
        let found = self.load(types::I64, address);
        let intact = self.ins().icmp(clif::condcodes::IntCC::Equal, found, expected);
        let (go_on, smashed) = (self.new_block(), self.new_block());
        self.ins().brif(intact, go_on, &[], smashed, &[]);
        self.continue_in(smashed);
        self.cursor.layout_mut().set_cold(smashed);
        self.call_named("__stack_chk_fail", &[], &[]);
        self.trap();
        self.continue_in(go_on);
    }
}
