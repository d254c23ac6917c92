//! Dependences among sibling tasks (15.9). Only the parent's thread uses its table. A task that runs at once is
//! complete before the next is made, so it is never entered.

use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};

use ferry_abi::threads::Dependence;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Task, TaskRef};

/// `omp_all_memory`.
const ALL_MEMORY: usize = 0;
/// Finished tasks are swept out of lists and tables from this length on, whenever those are full.
const SWEEP_FROM: usize = 32;

/// An item of a `depend` clause.
#[derive(Clone, Copy)]
pub struct Access {
    pub address: usize,
    /// A [`Dependence`].
    pub kind: u32,
}

impl Access {
    /// Whether tasks with this kind of access may run together. Those with `mutexinoutset` run in the order made.
    fn is_shared(self) -> bool {
        self.kind == Dependence::In as u32 || self.kind == Dependence::InOutSet as u32
    }

    fn is_all_memory(self) -> bool {
        self.address == ALL_MEMORY && !self.is_shared()
    }
}

pub struct Node {
    task: TaskRef,
    /// Unfinished predecessors, and one more until all are known.
    blockers: AtomicU32,
    /// It changes under the lock.
    is_done: AtomicBool,
    successors: Mutex<Nodes>,
}

pub type Nodes = SmallVec<[Arc<Node>; 2]>;

impl Node {
    pub fn new(task: TaskRef) -> Arc<Self> {
        Arc::new(Self { task, blockers: 1.into(), is_done: false.into(), successors: Mutex::default() })
    }

    pub fn is_done(&self) -> bool {
        self.is_done.load(Acquire)
    }

    /// Returns whether the task is ready. Otherwise its last predecessor to finish says so.
    pub fn follow(self: &Arc<Self>, predecessors: &[Arc<Node>]) -> bool {
        for predecessor in predecessors {
            let mut successors = predecessor.successors.lock();
            if !predecessor.is_done() {
                self.blockers.fetch_add(1, Relaxed);
                successors.push(self.clone());
            }
        }
        self.unblock()
    }

    pub fn finish(&self, ready: impl FnMut(TaskRef)) {
        let successors = {
            let mut successors = self.successors.lock();
            self.is_done.store(true, Release);
            std::mem::take(&mut *successors)
        };
        // The last to be queued is the first to run, and that should be the oldest.
        successors.iter().rev().filter(|node| node.unblock()).map(|node| node.task).for_each(ready);
    }

    fn unblock(&self) -> bool {
        self.blockers.fetch_sub(1, AcqRel) == 1
    }
}

/// The last two runs of tasks that may run together, for one address.
#[derive(Default)]
struct History {
    kind: u32,
    latest: Nodes,
    earlier: Nodes,
}

impl History {
    fn admits(&self, access: Access) -> bool {
        access.is_shared() && access.kind == self.kind
    }
}

#[derive(Default)]
pub struct Table {
    histories: FxHashMap<usize, History>,
    all_memory: Option<Arc<Node>>,
}

impl Table {
    fn predecessors(&self, accesses: &[Access]) -> Nodes {
        let mut found = Nodes::new();
        let mut add = |nodes: &[Arc<Node>]| found.extend(nodes.iter().filter(|node| !node.is_done()).cloned());
        add(self.all_memory.as_slice());
        for &access in accesses {
            if access.is_all_memory() {
                self.histories.values().for_each(|history| add(&history.latest));
            } else if let Some(history) = self.histories.get(&access.address) {
                add(if history.admits(access) { &history.earlier } else { &history.latest });
            }
        }
        found
    }

    pub fn record(&mut self, accesses: &[Access], node: &Arc<Node>) {
        if accesses.iter().any(|access| access.is_all_memory()) {
            *self = Self { all_memory: Some(node.clone()), ..Self::default() };
            return;
        }
        let histories = &mut self.histories;
        if histories.len() >= SWEEP_FROM && histories.len() + accesses.len() > histories.capacity() {
            histories.retain(|_, history| history.latest.iter().any(|node| !node.is_done()));
            histories.reserve(histories.len() + accesses.len());
        }
        for &access in accesses {
            let history = histories.entry(access.address).or_default();
            if !history.admits(access) {
                (history.kind, history.earlier) = (access.kind, std::mem::take(&mut history.latest));
            } else if history.latest.len() >= SWEEP_FROM && history.latest.len() == history.latest.capacity() {
                history.latest.retain(|node| !node.is_done());
                history.latest.reserve(history.latest.len());
            }
            history.latest.push(node.clone());
        }
    }
}

impl Task {
    /// The unfinished children that a new child must wait for.
    pub(super) fn predecessors(&self, accesses: &[Access]) -> Nodes {
        if accesses.is_empty() || self.children() == 0 {
            return Nodes::new();
        }
        self.with_brood(|brood| brood.dependences.predecessors(accesses))
    }
}
