//! The state of a warp that instructions work on.

use super::registers::Registers;
use super::{Launch, Mask, ROW_BYTES, Row};
use crate::fault::{Fault, Outcome};
use crate::memory::{LOCAL, LOCAL_BITS, POISON, Region, SHARED};
use crate::stats::Counts;
use std::ops::Range;
use std::sync::Arc;

/// The lowest local address, so that a null one is invalid.
pub const STACK_START: usize = 16;
/// Poisoning a large array on every call would cost more than the call.
const POISONED_STACK_BYTES: usize = 512;

pub struct Warp {
    pub registers: Registers,
    pub launch: Arc<Launch>,
    pub global: Region,
    pub global_base: u64,
    pub shared: Region,
    /// The pinned range that was used last.
    pub pinned: Range<u64>,
    pub block: [u32; 3],
    /// The warp's place in its block.
    pub index: u32,
    /// Tells the block's local memory from that of other blocks.
    pub block_tag: u32,
    /// `%tid` by axis and lane.
    pub thread: [[u32; 32]; 3],
    /// The lanes that have not exited.
    pub live: Mask,
    pub carry: Mask,
    pub stack: Stack,
    /// What each lane brought to the collective instruction that it is at.
    pub exchange: [u64; 32],
    pub votes: Mask,
    pub activity: Activity,
    /// Present if statistics are on.
    pub counts: Option<Counts>,
}

/// Hints that tell waiting from work.
#[derive(Clone, Copy, Default)]
pub struct Activity {
    /// Since the last backward branch, a lane slept or read what another thread may change.
    pub polled: bool,
    /// A lane changed memory that others can see.
    pub wrote: bool,
    pub used_host_memory: bool,
}

impl Warp {
    pub fn new(launch: &Arc<Launch>, index: u32, shared: Region) -> Warp {
        let [width, height, _] = launch.block;
        let first = index * 32;
        let mut next = [first % width, first / width % height, first / width / height];
        let mut thread = [[0; 32]; 3];
        for lane in 0..32 {
            thread.iter_mut().zip(next).for_each(|(axis, index)| axis[lane] = index);
            next = match next {
                [x, y, z] if x + 1 < width => [x + 1, y, z],
                [_, y, z] if y + 1 < height => [0, y + 1, z],
                [_, _, z] => [0, 0, z + 1],
            };
        }
        Warp {
            registers: Registers::NONE,
            launch: launch.clone(),
            global: launch.arena.region,
            global_base: launch.arena.base,
            shared,
            pinned: 0..0,
            block: [0; 3],
            index,
            block_tag: 0,
            thread,
            live: 0,
            carry: 0,
            stack: Stack::new(launch.stack_bytes),
            exchange: [0; 32],
            votes: 0,
            activity: Activity::default(),
            counts: launch.count.then(Counts::default),
        }
    }

    /// Up to 8 aligned bytes at a generic address in global or shared memory, if they are valid.
    pub fn peek(&self, address: u64, bytes: usize) -> Option<u64> {
        let in_shared = || self.shared.access(address.wrapping_sub(SHARED), bytes);
        let pointer = self.global.access(address.wrapping_sub(self.global_base), bytes).or_else(in_shared)?;
        // SAFETY: the region has just checked these bytes.
        Some((0..bytes).rfold(0, |value, byte| value << 8 | u64::from(unsafe { pointer.add(byte).read_volatile() })))
    }

    /// The generic address of a lane's local address 0.
    #[inline(always)]
    pub fn local_base(&self, lane: usize) -> u64 {
        LOCAL | (u64::from(self.block_tag % 1024) << 10 | u64::from(self.index) << 5 | lane as u64) << LOCAL_BITS
    }
}

/// The lanes' local memory. Each lane has a stack that grows upwards.
pub struct Stack {
    /// Allocated on first use, and initialised only where a stack has been.
    storage: Vec<Row>,
    stride: usize,
    limit: usize,
    pub top: [usize; 32],
}

impl Stack {
    fn new(bytes: usize) -> Stack {
        let limit = STACK_START + bytes;
        // An odd number of cache lines keeps the lanes out of each other's cache sets.
        Stack { storage: Vec::new(), stride: limit.next_multiple_of(128) + 64, limit, top: [STACK_START; 32] }
    }

    /// Takes `bytes` from a lane's stack, and returns their local address.
    #[inline]
    pub fn push(&mut self, lane: usize, bytes: usize, align: usize) -> Outcome<usize> {
        let start = (self.top[lane] + align - 1) & !(align - 1);
        if start.saturating_add(bytes) > self.limit {
            let size = self.limit - STACK_START;
            return Err(Fault::failure(lane, format!("stack overflow: a thread's stack has {size} bytes")));
        }
        self.top[lane] = start + bytes;
        if self.storage.capacity() == 0 {
            self.storage.reserve_exact(32 * self.stride / ROW_BYTES);
        }
        Ok(start)
    }

    /// As `push`, for variables.
    pub fn allocate(&mut self, lane: usize, bytes: usize, align: usize) -> Outcome<usize> {
        let start = self.push(lane, bytes, align)?;
        // SAFETY: `push` has checked that the bytes lie within the lane's part of the storage.
        unsafe { self.pointer(lane, start).write_bytes(POISON, bytes.min(POISONED_STACK_BYTES)) };
        Ok(start)
    }

    /// Where an access goes, if it is within the lane's live stack.
    #[inline(always)]
    pub fn access(&mut self, lane: usize, address: u64, bytes: usize) -> Option<*mut u8> {
        let address = address as usize;
        (address >= STACK_START && address.saturating_add(bytes) <= self.top[lane]).then(|| self.pointer(lane, address))
    }

    #[inline(always)]
    pub fn pointer(&mut self, lane: usize, address: usize) -> *mut u8 {
        self.storage.as_mut_ptr().cast::<u8>().wrapping_add(lane * self.stride + address)
    }
}
