//! Runs kernels: a grid's blocks on the host's cores, a block's warps in turn, and a warp's lanes together.

pub mod access;
mod block;
mod frames;
mod grid;
pub mod ops;
mod registers;
mod scheduler;
mod shuffle;
pub mod system;
mod warp;

pub use grid::{HostWait, Launch, Progress, Report};
pub use registers::{Lane, Mask, Predicate, ROW_BYTES, Registers, Row, Slot, lanes};
pub use warp::Warp;

/// A decoded instruction, to be run on the lanes of a mask that is not empty.
pub type Op = Box<dyn Fn(&mut Warp, Mask) -> crate::fault::Outcome + Send + Sync>;
