//! Keeps device or pinned memory for reuse, since the driver's allocator is slow and may synchronise.
//!
//! Small blocks are cut from chunks, and return to a list for their size class. A large block is a chunk of its own.

use std::collections::BTreeMap;
use std::ops::Range;

use ferry_device::{Device, Result, Space};

const CHUNK_BYTES: u64 = 2 << 20;
const LARGEST_SMALL: u64 = 256 << 10;
/// What the driver guarantees, and so the most that a block is aligned to.
pub const MAX_ALIGN: u64 = 256;

/// A block is aligned to the largest power of two, up to [`MAX_ALIGN`], that divides the size that was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    pub address: u64,
    pub size: u64,
    chunk: u32,
}

impl Block {
    pub fn range(&self) -> Range<u64> {
        self.address..self.address + self.size
    }

    /// Names the driver's allocation that holds it. It is smaller than any address.
    pub fn arena(&self) -> u64 {
        self.chunk.into()
    }
}

struct Chunk {
    range: Range<u64>,
    blocks_in_use: u32,
}

pub struct Pool {
    space: Space,
    chunks: Vec<Option<Chunk>>,
    /// The uncut rest of the newest chunk of small blocks.
    rest: Option<Block>,
    small: Vec<Vec<Block>>,
    large: BTreeMap<(u64, u64), Block>,
    /// The bytes that the driver has given and nobody uses.
    pub idle_bytes: u64,
}

/// The index and size of a small size's class: steps of 16 bytes up to 128, then four steps for each doubling.
fn class(size: u64) -> (usize, u64) {
    let step = (size.max(65) - 1).ilog2() - 2;
    let steps = size.max(1).div_ceil(1 << step);
    (4 * (step as usize - 4) + steps as usize, steps << step)
}

impl Pool {
    pub fn new(space: Space) -> Pool {
        Pool { space, chunks: Vec::new(), rest: None, small: Vec::new(), large: BTreeMap::new(), idle_bytes: 0 }
    }

    /// A block of at least `size` bytes, if there is one without asking the driver.
    #[inline]
    pub fn take(&mut self, size: u64) -> Option<Block> {
        let block = if size > LARGEST_SMALL {
            let fitting = (size, 0)..=(size.saturating_add(size / 8), u64::MAX);
            self.large.extract_if(fitting, |_, _| true).next()?.1
        } else {
            let (index, size) = class(size);
            self.small.get_mut(index).and_then(Vec::pop).or_else(|| self.cut(size))?
        };
        self.chunk(block).blocks_in_use += 1;
        self.idle_bytes -= block.size;
        Some(block)
    }

    fn cut(&mut self, size: u64) -> Option<Block> {
        let rest = self.rest.as_mut()?;
        let address = rest.address.next_multiple_of(MAX_ALIGN.min(1 << size.trailing_zeros()));
        rest.size = rest.range().end.checked_sub(address + size)?;
        rest.address = address + size;
        Some(Block { address, size, chunk: rest.chunk })
    }

    /// Gets a chunk from which `take(size)` will succeed, and returns its range.
    pub fn grow(&mut self, device: &dyn Device, size: u64) -> Result<Range<u64>> {
        let is_large = size > LARGEST_SMALL;
        let size = if is_large { size.checked_next_multiple_of(MAX_ALIGN).unwrap_or(size) } else { CHUNK_BYTES };
        let address = device.allocate(self.space, size)?;
        let index = self.chunks.iter().position(Option::is_none).unwrap_or(self.chunks.len());
        let block = Block { address, size, chunk: index as u32 };
        self.chunks.resize_with(self.chunks.len().max(index + 1), || None);
        self.chunks[index] = Some(Chunk { range: block.range(), blocks_in_use: 0 });
        self.idle_bytes += size;
        if is_large {
            self.large.insert((size, address), block);
        } else {
            self.rest = Some(block);
        }
        Ok(block.range())
    }

    #[inline]
    pub fn give(&mut self, block: Block) {
        self.chunk(block).blocks_in_use -= 1;
        self.idle_bytes += block.size;
        if block.size > LARGEST_SMALL {
            self.large.insert((block.size, block.address), block);
        } else {
            let (index, _) = class(block.size);
            self.small.resize_with(self.small.len().max(index + 1), Vec::new);
            self.small[index].push(block);
        }
    }

    /// Gives the driver back each chunk that has no block in use.
    pub fn trim(&mut self, device: &dyn Device) -> Result<()> {
        for place in &mut self.chunks {
            if let Some(chunk) = place.take_if(|chunk| chunk.blocks_in_use == 0) {
                self.idle_bytes -= chunk.range.end - chunk.range.start;
                // SAFETY: the chunk came from this device, and blocks return to the pool only when their work is done.
                unsafe { device.free(self.space, chunk.range.start) }?;
            }
        }
        let is_kept = |block: &Block| self.chunks[block.chunk as usize].is_some();
        self.small.iter_mut().for_each(|blocks| blocks.retain(is_kept));
        self.large.clear();
        self.rest = self.rest.filter(is_kept);
        Ok(())
    }

    /// Gives the driver back everything.
    ///
    /// # Safety
    /// No block is used again.
    pub unsafe fn clear(&mut self, device: &dyn Device) -> Result<()> {
        let chunks = std::mem::replace(self, Pool::new(self.space)).chunks;
        // SAFETY: the chunks came from this device, and the caller is done with them.
        chunks.into_iter().flatten().try_for_each(|chunk| unsafe { device.free(self.space, chunk.range.start) })
    }

    fn chunk(&mut self, block: Block) -> &mut Chunk {
        self.chunks[block.chunk as usize].as_mut().expect("a block's chunk outlives it")
    }
}

#[cfg(test)]
mod tests {
    use ferry_plugin_host::Host;

    use super::*;

    fn get(pool: &mut Pool, size: u64) -> Block {
        pool.take(size).or_else(|| pool.grow(&Host, size).ok().and_then(|_| pool.take(size))).unwrap()
    }

    #[test]
    fn blocks_are_disjoint_aligned_reused_and_given_back() {
        let mut pool = Pool::new(Space::Device);
        let sizes: Vec<u64> = (0..700).chain((1..90).map(|step| step * step * 96)).chain([LARGEST_SMALL + 1]).collect();
        let mut blocks: Vec<Block> = sizes.iter().map(|&size| get(&mut pool, size)).collect();
        for (&size, block) in sizes.iter().zip(&blocks).skip(1) {
            assert!(block.size >= size && block.address % MAX_ALIGN.min(1 << size.trailing_zeros()) == 0, "{size}");
        }
        blocks.sort_by_key(|block| block.address);
        assert!(blocks.windows(2).all(|pair| pair[0].range().end <= pair[1].address));

        blocks.into_iter().for_each(|block| pool.give(block));
        let again: Vec<Block> = sizes.iter().map(|&size| pool.take(size).unwrap()).collect();
        again.into_iter().for_each(|block| pool.give(block));
        pool.trim(&Host).unwrap();
        assert_eq!((pool.idle_bytes, pool.take(1)), (0, None));
    }
}
