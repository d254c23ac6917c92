//! Allocating and freeing.

use std::ops::Range;

use ferry_device::{Error, Label, Space};

use super::pool::{MAX_ALIGN, Pool};
use super::{Block, Work};
use crate::error::Result;

#[derive(Clone, Copy, Debug)]
pub struct Allocation {
    /// Where the data starts, in the block.
    pub address: u64,
    pub block: Block,
}

/// The widest access that device code makes.
const MIN_ALIGN: u64 = 16;
/// Arrays from this size on start on a boundary that suits a whole warp.
const LONG_ARRAY: u64 = 1024;
/// Idle pinned memory beyond this is given back.
const MAX_IDLE_PINNED: u64 = 256 << 20;

impl Work {
    /// Device memory for a copy of a host range, which is aligned as the original is, up to `align` bytes.
    pub fn allocate(&mut self, host: Range<u64>, align: u64, label: Label) -> Result<Allocation> {
        let (size, align, inspector) = (host.end - host.start, align.max(MIN_ALIGN), self.device.inspector());
        let skew = if align > MAX_ALIGN { align } else { host.start & (align - 1) };
        // Unusable bytes after the data let the simulator catch an overrun.
        let guard = if inspector.is_some() { size.clamp(32, 64 << 10) } else { 0 };
        let step = if size >= LONG_ARRAY { MAX_ALIGN } else { align.min(MAX_ALIGN) };
        let padded = size.checked_add(skew + guard + step).ok_or(Error::OutOfMemory)?;
        let block = self.take(Space::Device, (padded - 1) & !(step - 1))?;
        let address = block.address + (host.start.wrapping_sub(block.address) & (align - 1));
        if let Some(inspector) = inspector {
            inspector.claim(address..address + size, label);
        }
        Ok(Allocation { address, block })
    }

    /// Device memory that is aligned as the driver's is.
    pub fn allocate_aligned(&mut self, size: u64) -> Result<Allocation> {
        self.allocate(0..size, MAX_ALIGN, Label::default())
    }

    /// Pinned memory, aligned for any of C's own types.
    pub fn allocate_pinned(&mut self, size: u64) -> Result<Block> {
        self.take(Space::Pinned, size)
    }

    fn pool(&mut self, space: Space) -> &mut Pool {
        match space {
            Space::Device => &mut self.memory,
            Space::Pinned => &mut self.pinned,
        }
    }

    #[inline]
    fn take(&mut self, space: Space, size: u64) -> Result<Block> {
        self.pool(space).take(size).map_or_else(|| self.take_more(space, size), Ok)
    }

    /// Tries ever dearer ways: queues that have finished, the driver, and the driver after giving it the pool back.
    #[cold]
    fn take_more(&mut self, space: Space, size: u64) -> Result<Block> {
        let device = self.device;
        self.poll_async()?;
        if let Some(block) = self.pool(space).take(size) {
            return Ok(block);
        }
        let chunk = match self.pool(space).grow(device, size) {
            Err(Error::OutOfMemory) => {
                self.drain_all()?;
                if let Some(block) = self.pool(space).take(size) {
                    return Ok(block);
                }
                self.pool(space).trim(device)?;
                self.pool(space).grow(device, size)?
            }
            result => result?,
        };
        if let Some(inspector) = device.inspector().filter(|_| space == Space::Device) {
            inspector.pool(chunk);
        }
        Ok(self.pool(space).take(size).ok_or(Error::OutOfMemory)?)
    }

    /// Frees a device block that its own queue is done with. Programs often leave a data region without waiting for
    /// the asynchronous kernels in it, so it is not reused while other queues have work from before `tick`.
    #[inline]
    pub(super) fn free(&mut self, block: Block, tick: u64) -> Result<()> {
        if self.oldest_async_work() <= tick {
            self.limbo.push_back((tick, block));
            return Ok(());
        }
        if let Some(inspector) = self.device.inspector() {
            inspector.release(block.range());
        }
        self.memory.give(block);
        // CUDA libraries in the same program need memory too.
        if block.size > 1 << 20 && self.memory.idle_bytes > self.device.properties().memory / 2 {
            self.memory.trim(self.device)?;
        }
        Ok(())
    }

    pub(super) fn free_pinned(&mut self, block: Block) -> Result<()> {
        self.pinned.give(block);
        if block.size > 1 << 20 && self.pinned.idle_bytes > MAX_IDLE_PINNED {
            self.pinned.trim(self.device)?;
        }
        Ok(())
    }

    pub(super) fn empty_limbo(&mut self) -> Result<()> {
        while let Some(&(tick, block)) = self.limbo.front()
            && tick < self.oldest_async_work()
        {
            self.limbo.pop_front();
            self.free(block, tick)?;
        }
        Ok(())
    }

    pub fn trim(&mut self) -> Result<()> {
        Ok(self.memory.trim(self.device).and_then(|()| self.pinned.trim(self.device))?)
    }

    /// Makes a call for which the driver takes memory of its own: for code, stacks or the heap. If there is too little,
    /// it tries again after giving the pool back.
    pub fn with_room<T>(&mut self, call: impl Fn() -> ferry_device::Result<T>) -> ferry_device::Result<T> {
        match call() {
            Err(Error::OutOfMemory) => self.memory.trim(self.device).and_then(|()| call()),
            result => result,
        }
    }

    /// What a program could still allocate.
    pub fn free_memory(&self) -> Result<u64> {
        Ok(self.device.free_memory()? + self.memory.idle_bytes)
    }

    /// Gives the driver back all streams and memory.
    ///
    /// # Safety
    /// The queues are drained, and no block is used again.
    pub unsafe fn close(mut self) -> Result<()> {
        self.destroy_streams()?;
        // SAFETY: the caller's promise.
        unsafe {
            self.memory.clear(self.device)?;
            self.pinned.clear(self.device)?;
        }
        Ok(())
    }
}
