//! Loads, stores and atomics, each checked lane by lane.

use super::ops::{Sized, vectorised};
use super::{Lane, Mask, Op, Slot, Warp, lanes};
use crate::fault::{Fault, Outcome};
use crate::memory::{self, GRANULE, LOCAL, LOCAL_BITS, PARAM, SHARED, WINDOW_BYTES, pinned, window};
use crate::program::Value;
use crate::ptx::types::{Space, Type};
use cudarc::driver::sys::CUresult;
use smallvec::SmallVec;
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64, Ordering, fence};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Read,
    Write,
    Atomic,
}

#[derive(Clone, Copy)]
pub enum Address {
    /// A 64-bit register plus an offset.
    Memory(Space, Slot, u64),
    /// An offset into a `.param` variable of a call, which lies among the registers.
    Parameter(Value, usize),
}

#[derive(Clone, Copy)]
pub struct Access {
    pub address: Address,
    /// Of the whole vector.
    pub bytes: usize,
    pub direction: Direction,
    /// Volatile, or with memory-ordering semantics.
    pub ordered: bool,
    /// One byte of it in bounds is enough. A 32-bit `cas` on the enclosing word is how narrower atomics are done.
    pub may_straddle: bool,
}

/// Where each active lane's access goes.
enum Targets {
    /// Lane `n` goes `n` strides past the pointer.
    Strided(*mut u8, usize),
    /// Each lane goes as far past the pointer as its entry in the address register says.
    Indexed(*mut u8, *const [u64; 32]),
    /// As `locate` has left in its `pointers`.
    Scattered,
}

type Pointers = [*mut u8; 32];

/// A type in memory, and the register type `R` that it is extended to.
trait Element<R: Lane>: Copy + 'static {
    fn extend(self) -> R;
    fn truncate(value: R) -> Self;
}

macro_rules! elements {
    ($($register:ty: $($element:ty),*;)*) => {$($(
        impl Element<$register> for $element {
            #[inline(always)]
            fn extend(self) -> $register {
                self as $register
            }

            #[inline(always)]
            fn truncate(value: $register) -> Self {
                value as Self
            }
        }
    )*)*};
}

elements! {
    u32: u8, i8, u16, i16, u32;
    u64: u8, i8, u16, i16, u32, i32, u64;
}

/// Loads a vector of `ty` into registers that are all `wide` or all not.
pub fn load(access: Access, ty: Type, destinations: Vec<Slot>, wide: bool) -> Op {
    let build = match (ty.bits, ty.is_signed(), wide) {
        (8, false, false) => load_as::<u8, u32>,
        (8, true, false) => load_as::<i8, u32>,
        (16, false, false) => load_as::<u16, u32>,
        (16, true, false) => load_as::<i16, u32>,
        (_, _, false) => load_as::<u32, u32>,
        (8, false, true) => load_as::<u8, u64>,
        (8, true, true) => load_as::<i8, u64>,
        (16, false, true) => load_as::<u16, u64>,
        (16, true, true) => load_as::<i16, u64>,
        (32, false, true) => load_as::<u32, u64>,
        (32, true, true) => load_as::<i32, u64>,
        (_, _, true) => load_as::<u64, u64>,
    };
    build(access, destinations.into())
}

pub fn store(access: Access, ty: Type, sources: Vec<Slot>, wide: bool) -> Op {
    let build = match (ty.bits, wide) {
        (8, false) => store_as::<u8, u32>,
        (16, false) => store_as::<u16, u32>,
        (_, false) => store_as::<u32, u32>,
        (8, true) => store_as::<u8, u64>,
        (16, true) => store_as::<u16, u64>,
        (32, true) => store_as::<u32, u64>,
        (_, true) => store_as::<u64, u64>,
    };
    build(access, sources.into())
}

fn load_as<E: Element<R>, R: Lane>(access: Access, destinations: SmallVec<[Slot; 4]>) -> Op {
    vectorised(
        #[inline(always)]
        move |warp, mask| {
            let mut pointers = [std::ptr::null_mut(); 32];
            let targets = warp.locate(&access, destinations.len() == 1, mask, &mut pointers)?;
            for (element, &d) in destinations.iter().enumerate() {
                // SAFETY: `locate` has checked the whole vector of each active lane. The read is volatile because
                // other threads may write there.
                let read = |pointer: *mut u8| unsafe { pointer.cast::<E>().add(element).read_volatile().extend() };
                match targets {
                    Targets::Strided(first, 0) => warp.registers.write(d, &[read(first); 32], mask),
                    Targets::Strided(first, stride) if mask == Mask::MAX && stride == size_of::<E>() => {
                        // SAFETY: as above, for all 32 lanes.
                        let elements = unsafe { *first.cast::<[E; 32]>() };
                        let row = warp.registers.row_mut(d);
                        (0..32).for_each(|lane| row[lane] = elements[lane].extend());
                    }
                    Targets::Strided(first, stride) => {
                        let row = warp.registers.row_mut(d);
                        lanes(mask).for_each(|lane| row[lane] = read(first.wrapping_add(lane * stride)));
                    }
                    Targets::Indexed(start, offsets) => {
                        let row = warp.registers.pointer(d).cast::<R>();
                        // SAFETY: both are registers, and may be the same one: a lane reads its entry before it writes.
                        lanes(mask).for_each(|lane| unsafe {
                            *row.add(lane) = read(start.wrapping_add((*offsets)[lane] as usize));
                        });
                    }
                    Targets::Scattered => {
                        let row = warp.registers.row_mut(d);
                        lanes(mask).for_each(|lane| row[lane] = read(pointers[lane]));
                    }
                }
            }
            if access.ordered {
                fence(Ordering::Acquire);
                warp.activity.polled = true;
            }
            Ok(())
        },
    )
}

fn store_as<E: Element<R>, R: Lane>(access: Access, sources: SmallVec<[Slot; 4]>) -> Op {
    let is_private = matches!(access.address, Address::Parameter(..) | Address::Memory(Space::Local, ..));
    vectorised(
        #[inline(always)]
        move |warp, mask| {
            let mut pointers = [std::ptr::null_mut(); 32];
            let targets = warp.locate(&access, sources.len() == 1, mask, &mut pointers)?;
            if access.ordered {
                fence(Ordering::Release);
            }
            for (element, &source) in sources.iter().enumerate() {
                let row = warp.registers.row::<R>(source);
                // SAFETY: `locate` has checked the whole vector of each active lane.
                let write = |pointer: *mut u8, lane: usize| unsafe {
                    pointer.cast::<E>().add(element).write_volatile(E::truncate(row[lane]));
                };
                match targets {
                    Targets::Strided(first, stride) if mask == Mask::MAX && stride == size_of::<E>() => {
                        // SAFETY: as above, for all 32 lanes.
                        unsafe { *first.cast::<[E; 32]>() = row.map(E::truncate) };
                    }
                    Targets::Strided(first, stride) => {
                        lanes(mask).for_each(|lane| write(first.wrapping_add(lane * stride), lane));
                    }
                    Targets::Indexed(start, offsets) => {
                        // SAFETY: the address register, which a store leaves alone.
                        let offsets = unsafe { &*offsets };
                        lanes(mask).for_each(|lane| write(start.wrapping_add(offsets[lane] as usize), lane));
                    }
                    Targets::Scattered => lanes(mask).for_each(|lane| write(pointers[lane], lane)),
                }
            }
            warp.activity.wrote |= !is_private;
            Ok(())
        },
    )
}

/// Replaces each lane's target with `update(old, b, c)`, and gives `d` the old value.
pub fn atomic(access: Access, d: Sized, [b, c]: [Slot; 2], update: fn(u64, u64, u64) -> u64) -> Op {
    Box::new(move |warp, mask| {
        let mut pointers = [std::ptr::null_mut(); 32];
        warp.locate_each(&access, mask, &mut pointers)?;
        for lane in lanes(mask) {
            let (b, c) = (warp.registers.get(b, d.1, lane), warp.registers.get(c, d.1, lane));
            let mut changed = false;
            macro_rules! apply {
                ($atomic:ty, $integer:ty) => {{
                    // SAFETY: the target is valid and aligned, as `locate_each` has checked.
                    let target = unsafe { <$atomic>::from_ptr(pointers[lane].cast()) };
                    let step = |old: $integer| {
                        let new = update(old.into(), b, c) as $integer;
                        changed = new != old;
                        changed.then_some(new)
                    };
                    let (Ok(old) | Err(old)) = target.fetch_update(Ordering::SeqCst, Ordering::SeqCst, step);
                    u64::from(old)
                }};
            }
            let old = match access.bytes {
                2 => apply!(AtomicU16, u16),
                4 => apply!(AtomicU32, u32),
                _ => apply!(AtomicU64, u64),
            };
            warp.registers.set(d.0, d.1, lane, old);
            // An atomic that changes nothing is how a lane waits for a lock or a counter.
            warp.activity.wrote |= changed;
            warp.activity.polled |= !changed;
        }
        if let Some(counts) = &mut warp.counts {
            counts.atomics += u64::from(mask.count_ones());
        }
        Ok(())
    })
}

impl Warp {
    #[inline(always)]
    fn locate(&mut self, access: &Access, is_scalar: bool, mask: Mask, pointers: &mut Pointers) -> Outcome<Targets> {
        let (space, base, offset) = match access.address {
            Address::Memory(space, base, offset) => (space, base, offset),
            Address::Parameter(value, offset) => {
                return Ok(Targets::Strided(self.registers.pointer(value.slot).wrapping_add(offset), value.bytes));
            }
        };
        if mask == Mask::MAX && self.counts.is_none() {
            // Most warps use one address, or consecutive ones, and one check then serves all lanes.
            let row = self.registers.row::<u64>(base);
            let stride = row[1].wrapping_sub(row[0]);
            let mut irregular = 0;
            for lane in 1..32 {
                irregular |= row[lane].wrapping_sub(row[lane - 1]) ^ stride;
            }
            if irregular == 0 && (stride == 0 || stride == access.bytes as u64) {
                let (first, stride) = (row[0].wrapping_add(offset), stride as usize);
                if let Some(pointer) = self.locate_run(space, first, access.bytes, 31 * stride + access.bytes) {
                    return Ok(Targets::Strided(pointer, stride));
                }
            }
        }
        let is_global = matches!(space, Space::Generic | Space::Global) && self.counts.is_none();
        if is_global && is_scalar && access.bytes <= GRANULE {
            let (row, shift) = (self.registers.row::<u64>(base), offset.wrapping_sub(self.global_base));
            if self.global.holds_all(lanes(mask).map(|lane| row[lane].wrapping_add(shift)), access.bytes) {
                return Ok(Targets::Indexed(self.global.pointer(shift as usize), row));
            }
        }
        self.locate_each(access, mask, pointers).map(|()| Targets::Scattered)
    }

    #[inline(always)]
    fn locate_run(&self, space: Space, first: u64, align: usize, bytes: usize) -> Option<*mut u8> {
        match space {
            _ if first & (align as u64 - 1) != 0 => None,
            Space::Shared => self.shared.span(first, bytes),
            Space::Generic if window(first) == SHARED => self.shared.span(first - SHARED, bytes),
            Space::Generic | Space::Global | Space::Const => {
                self.global.span(first.wrapping_sub(self.global_base), bytes)
            }
            _ => None,
        }
    }

    #[inline(never)]
    fn locate_each(&mut self, access: &Access, mask: Mask, pointers: &mut Pointers) -> Outcome {
        let Access { address: Address::Memory(space, base, offset), bytes, direction, .. } = *access else {
            unreachable!("parameters of calls have no address");
        };
        let registers = self.registers;
        let row = registers.row::<u64>(base);
        // The first lane picks the memory that all are tried in. Those that miss it go the long way.
        let first = row[mask.trailing_zeros() as usize % 32].wrapping_add(offset);
        let (region, start) = match space {
            Space::Shared => (self.shared, 0),
            Space::Generic if window(first) == SHARED => (self.shared, SHARED),
            Space::Generic | Space::Global | Space::Const => (self.global, self.global_base),
            _ => (memory::Region::EMPTY, 0),
        };
        for lane in lanes(mask) {
            let address = row[lane].wrapping_add(offset);
            if address & (bytes as u64).wrapping_sub(1) != 0 {
                return Err(self.misaligned(space, lane, address, bytes, direction));
            }
            pointers[lane] = match region.access(address.wrapping_sub(start), bytes) {
                Some(pointer) => pointer,
                None if access.may_straddle => self.straddling_pointer(space, lane, address, bytes)?,
                None => self.pointer(space, lane, address, bytes, direction)?,
            };
        }
        if let Some(counts) = self.counts.as_mut().filter(|_| matches!(space, Space::Generic | Space::Global)) {
            let addresses = lanes(mask).map(|lane| row[lane].wrapping_add(offset));
            let mut sectors: SmallVec<[u64; 32]> = addresses.filter(|&at| at < SHARED).map(|at| at / 32).collect();
            sectors.sort_unstable();
            sectors.dedup();
            counts.sectors += sectors.len() as u64;
        }
        Ok(())
    }

    /// Where one lane's aligned access goes.
    #[inline(always)]
    pub fn pointer(&mut self, space: Space, lane: usize, at: u64, bytes: usize, how: Direction) -> Outcome<*mut u8> {
        let (resolved, address) = self.resolve(space, lane, at);
        let pointer = match resolved {
            Space::Local if how != Direction::Atomic => self.stack.access(lane, address, bytes),
            Space::Shared => self.shared.access(address, bytes),
            Space::Param if how == Direction::Read => self.launch.parameter(address, bytes),
            Space::Global | Space::Const => match self.global.access(address.wrapping_sub(self.global_base), bytes) {
                None => self.host_pointer(address, bytes),
                pointer => pointer,
            },
            _ => None,
        };
        pointer.ok_or_else(|| self.illegal(space, lane, at, bytes, how))
    }

    fn straddling_pointer(&mut self, space: Space, lane: usize, at: u64, bytes: usize) -> Outcome<*mut u8> {
        let through = |byte: usize| {
            let pointer = self.pointer(space, lane, at + byte as u64, 1, Direction::Atomic).ok()?;
            Some(pointer.wrapping_sub(byte))
        };
        (0..bytes).find_map(through).ok_or_else(|| self.illegal(space, lane, at, bytes, Direction::Atomic))
    }

    /// The space that an address lies in, and the address there. Another thread's local memory stays generic.
    #[inline(always)]
    fn resolve(&self, space: Space, lane: usize, address: u64) -> (Space, u64) {
        match window(address) {
            _ if space != Space::Generic => (space, address),
            LOCAL if (address ^ self.local_base(lane)) >> LOCAL_BITS != 0 => (space, address),
            LOCAL => (Space::Local, address % (1 << LOCAL_BITS)),
            SHARED => (Space::Shared, address % WINDOW_BYTES),
            PARAM => (Space::Param, address % WINDOW_BYTES),
            _ => (Space::Global, address),
        }
    }

    fn host_pointer(&mut self, address: u64, bytes: usize) -> Option<*mut u8> {
        if !self.pinned.contains(&address) {
            self.pinned = pinned::find(address)?;
            self.launch.note_host_access();
        }
        self.activity.used_host_memory = true;
        (bytes as u64 <= self.pinned.end - address).then_some(address as *mut u8)
    }

    #[cold]
    fn misaligned(&mut self, space: Space, lane: usize, address: u64, bytes: usize, how: Direction) -> Box<Fault> {
        // A wild pointer is seldom aligned, and where it points says more.
        if let Err(fault) = self.pointer(space, lane, address, 1, how) {
            return Fault::new(fault.code, lane, self.illegal(space, lane, address, bytes, how).message);
        }
        let message = format!("misaligned {} of {bytes} bytes at {address:#x}", how.noun());
        Fault::new(CUresult::CUDA_ERROR_MISALIGNED_ADDRESS, lane, message)
    }

    #[cold]
    fn illegal(&self, space: Space, lane: usize, address: u64, bytes: usize, how: Direction) -> Box<Fault> {
        let what = match self.resolve(space, lane, address) {
            (Space::Generic, _) => "another thread's local memory".into(),
            (Space::Local, _) if how == Direction::Atomic => "local memory, which has no atomics".into(),
            (Space::Local, _) => "local memory outside the thread's live stack".into(),
            (Space::Shared, offset) => self.launch.describe_shared(offset, bytes),
            (Space::Param, _) if how == Direction::Read => "past the kernel's parameters".into(),
            _ => memory::describe(self.launch.arena, address, bytes),
        };
        let plural = if bytes == 1 { "" } else { "s" };
        let message = format!("illegal {} of {bytes} byte{plural} at {address:#x}: the address is {what}", how.noun());
        Fault::new(CUresult::CUDA_ERROR_ILLEGAL_ADDRESS, lane, message)
    }
}

impl Direction {
    fn noun(self) -> &'static str {
        match self {
            Direction::Read => "read",
            Direction::Write => "write",
            Direction::Atomic => "atomic update",
        }
    }
}
