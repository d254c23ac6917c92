//! What a kernel asks of its launch.
//!
//! A kernel's parameters are its words, then one address for each [`Scratch`], all `.u64`. The grid is
//! one-dimensional, and a block has two dimensions.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Kernel {
    /// The index in [`crate::image::Manifest::symbols`] of the `.entry`.
    pub symbol: u32,
    pub words: u16,
    pub scratch: Vec<Scratch>,
    pub x: Axis,
    pub y: Axis,
    pub grid: Grid,
    /// Caps a grid whose size the program left free at this many blocks for each multiprocessor.
    pub blocks_per_multiprocessor: Option<u32>,
    /// Dynamic shared memory for each block; `per_team` counts once.
    pub shared: Bytes,
}

/// How one dimension of a block is chosen. The runtime shrinks `y`, then `x`, if the device needs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Axis {
    /// The field of the dispatch that asks for a size.
    pub source: Source,
    /// The size when none is asked for.
    pub default: u32,
    pub max: u32,
    /// A size that is asked for is rounded up to a multiple of this.
    pub multiple: u32,
}

impl Axis {
    pub const fn fixed(size: u32) -> Axis {
        Axis { source: Source::None, default: size, max: size, multiple: size }
    }
}

impl Default for Axis {
    fn default() -> Axis {
        Axis::fixed(1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Source {
    None,
    Threads,
    Lanes,
}

/// How many blocks a kernel gets when the program does not say. Every kernel but `Single` must be right with any number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Grid {
    /// One, whatever the dispatch says.
    #[default]
    Single,
    /// One, unless the dispatch asks for more: a region with no loop to share among its teams.
    Requested,
    /// One for each iteration of the trip count.
    PerTeam,
    /// Enough for each row of a block (each `y`) to have one iteration.
    PerRow,
    /// Enough for each thread to have this many iterations, or fewer if that would not fill the GPU.
    PerThread(u32),
}

/// A size that grows with the launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bytes {
    pub fixed: u64,
    pub per_team: u64,
    /// For each `y` of each block.
    pub per_row: u64,
    pub per_thread: u64,
    /// A word whose value is multiplied in, for sizes that are known only at run time.
    pub times_word: Option<u16>,
}

impl Bytes {
    /// The size for a launch of `blocks` blocks of `x` by `y` threads. It saturates.
    pub fn total(&self, blocks: u32, x: u32, y: u32, words: &[u64]) -> u64 {
        let row = self.per_thread.saturating_mul(x.into()).saturating_add(self.per_row);
        let team = row.saturating_mul(y.into()).saturating_add(self.per_team);
        let factor = self.times_word.map_or(1, |word| words[usize::from(word)]);
        team.saturating_mul(blocks.into()).saturating_add(self.fixed).saturating_mul(factor)
    }
}

/// Global memory, aligned to 256 bytes, that one launch has to itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scratch {
    pub size: Bytes,
    pub contents: Contents,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Contents {
    Undefined,
    /// Zero at the start, which costs one more driver call.
    Zeroed,
    /// Zero at the start, and the kernel leaves it zero again, as with a counter that `atom.inc` wraps. This is free.
    KeptZero,
}
