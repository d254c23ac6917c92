//! Carries out plans on one device: its memory, its queues and its transfers.
//!
//! Every operation has a queue. An `async` one uses the queue that the program names; any other leases a queue for as
//! long as it lasts, so that host threads do not wait for each other's kernels.

mod batch;
mod memory;
mod pool;
mod queues;
mod transfers;

use std::collections::VecDeque;
use std::ops::Range;

use ferry_device::{Device, Space};
pub use memory::Allocation;
pub use pool::Block;
use pool::Pool;
pub use queues::{Completion, QueueId, Users};
use rustc_hash::FxHashMap;

use crate::origin::Text;

/// A device address, and the driver's allocation that holds it. One copy may not span two allocations.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub address: u64,
    pub arena: u64,
}

impl Place {
    /// A place that is never copied together with another.
    pub fn alone(address: u64) -> Place {
        Place { address, arena: address }
    }
}

/// One step of a plan. A `fresh` write goes to memory that the same plan mapped, whose address nobody has yet.
#[derive(Debug)]
pub enum Step {
    /// `extent`, if there is one, is device memory round the data that may be overwritten too.
    Upload {
        host: Range<u64>,
        place: Place,
        extent: Option<Range<u64>>,
        fresh: bool,
        name: Text,
    },
    Download {
        host: Range<u64>,
        place: Place,
        name: Text,
    },
    Store {
        place: Place,
        value: u64,
        fresh: bool,
    },
    Zero {
        device: u64,
        size: u64,
    },
    Free(Block),
}

pub struct Work {
    pub device: &'static dyn Device,
    memory: Pool,
    pinned: Pool,
    /// Freed device blocks, each with the tick of its freeing, that asynchronous work from before then may still use.
    limbo: VecDeque<(u64, Block)>,
    queues: Vec<queues::Queue>,
    named: FxHashMap<i64, QueueId>,
    unleased: Vec<QueueId>,
    /// The queues that are not known to be idle.
    busy: Vec<QueueId>,
    /// Advances with each submission to any queue.
    tick: u64,
    uploads: batch::Uploads,
    /// Whether any of them is to memory that the program may already know.
    uploads_are_urgent: bool,
    download: batch::Download,
}

impl Work {
    pub fn new(device: &'static dyn Device) -> Work {
        Work {
            device,
            memory: Pool::new(Space::Device),
            pinned: Pool::new(Space::Pinned),
            limbo: VecDeque::new(),
            queues: Vec::new(),
            named: FxHashMap::default(),
            unleased: Vec::new(),
            busy: Vec::new(),
            tick: 0,
            uploads: Default::default(),
            uploads_are_urgent: false,
            download: Default::default(),
        }
    }
}
