//! Queues: a stream each, and what the host must still do when the stream's work is done.

use std::collections::VecDeque;
use std::ops::Range;

use ferry_device::{Stream, Transfer};

use super::{Allocation, Block, Work};
use crate::error::Result;
use crate::host_calls::Listening;
use crate::{host_memory, trace};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QueueId(usize);

/// Some async queues, and the tick of their last work that is meant. Past 64 queues, several share a bit.
#[derive(Clone, Copy, Debug, Default)]
pub struct Users {
    queues: u64,
    pub tick: u64,
}

impl Users {
    pub fn add(&mut self, other: Users) {
        *self = Users { queues: self.queues | other.queues, tick: self.tick.max(other.tick) };
    }
}

impl QueueId {
    fn bit(self) -> u64 {
        1 << (self.0 % 64)
    }
}

pub enum Completion {
    /// Host memory that a download writes: from a pinned address now, or by itself.
    Deliver {
        host: Range<u64>,
        from: Option<u64>,
    },
    Free(Block),
    FreePinned(Block),
    /// The queue waited for another, whose work up to this tick is therefore done too.
    Followed(QueueId, u64),
    StopListening(#[allow(dead_code)] Listening),
    Timed(Box<trace::AsyncKernel>),
}

pub struct Queue {
    stream: Stream,
    /// The async argument, unless the queue is for leasing.
    name: Option<i64>,
    /// The program's own stream, which stands in for ours.
    borrowed: Option<Stream>,
    /// The program has the stream, and may add work or wait without telling us.
    is_exposed: bool,
    /// The ticks of its unfinished work, if it is busy.
    first: u64,
    last: u64,
    is_busy: bool,
    /// A leased queue has writes under way that later operations of other threads take for done.
    has_unpublished_writes: bool,
    completions: VecDeque<(u64, Completion)>,
    /// Spans every pending delivery; empty if there is none.
    delivery_hull: Range<u64>,
    pinned_bytes: u64,
    /// For kernels: memory with any contents, and memory that they keep zero.
    scratch: [Option<(Allocation, u64)>; 2],
}

/// A queue that has more than this outstanding makes the host wait.
const MAX_COMPLETIONS: usize = 4096;
const MAX_PINNED_BYTES: u64 = 256 << 20;
/// Past this length, a list is assumed to conflict with any range in its hull.
const MAX_SEARCH: usize = 512;

fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

impl Queue {
    fn stream(&self) -> Stream {
        self.borrowed.unwrap_or(self.stream)
    }

    fn delivers_to(&self, range: &Range<u64>) -> bool {
        let conflicts =
            |(_, done): &(u64, Completion)| matches!(done, Completion::Deliver { host, .. } if overlap(host, range));
        overlap(&self.delivery_hull, range)
            && (self.completions.len() > MAX_SEARCH || self.completions.iter().any(conflicts))
    }
}

impl Work {
    fn create_queue(&mut self, name: Option<i64>) -> Result<QueueId> {
        self.queues.push(Queue {
            stream: self.device.create_stream()?,
            name,
            borrowed: None,
            is_exposed: false,
            first: 0,
            last: 0,
            is_busy: false,
            has_unpublished_writes: false,
            completions: VecDeque::new(),
            delivery_hull: 0..0,
            pinned_bytes: 0,
            scratch: [None; 2],
        });
        Ok(QueueId(self.queues.len() - 1))
    }

    pub(super) fn destroy_streams(&mut self) -> Result<()> {
        Ok(self.queues.drain(..).try_for_each(|queue| self.device.destroy_stream(queue.stream))?)
    }

    #[inline]
    pub fn lease(&mut self) -> Result<QueueId> {
        self.unleased.pop().map_or_else(|| self.create_queue(None), Ok)
    }

    pub fn end_lease(&mut self, queue: QueueId) {
        self.unleased.push(queue);
    }

    pub fn lease_count(&self) -> usize {
        self.queues.len() - self.named.len() - self.unleased.len()
    }

    pub fn open_async(&mut self, name: i64) -> Result<QueueId> {
        if let Some(queue) = self.find_async(name) {
            return Ok(queue);
        }
        let queue = self.create_queue(Some(name))?;
        self.named.insert(name, queue);
        Ok(queue)
    }

    pub fn find_async(&self, name: i64) -> Option<QueueId> {
        self.named.get(&name).copied()
    }

    /// The async queues that may have work.
    pub fn active_async(&self) -> Vec<QueueId> {
        let is_active = |queue: &Queue| queue.name.is_some() && (queue.is_busy || queue.is_exposed);
        (0..self.queues.len()).filter(|&index| is_active(&self.queues[index])).map(QueueId).collect()
    }

    pub fn name(&self, queue: QueueId) -> Option<i64> {
        self.queues[queue.0].name
    }

    /// Whether results may wait in pinned memory until the runtime learns that the queue is done.
    pub fn may_stage(&self, queue: QueueId) -> bool {
        !self.queues[queue.0].is_exposed
    }

    /// Hands the queue's stream to the program, after putting `replacement` in its place if there is one.
    pub fn expose(&mut self, id: QueueId, replacement: Option<Stream>) -> Result<Stream> {
        if replacement.is_some() || !self.queues[id.0].delivery_hull.is_empty() {
            self.drain(id)?;
        }
        let queue = &mut self.queues[id.0];
        queue.is_exposed = true;
        queue.borrowed = replacement.or(queue.borrowed);
        Ok(queue.stream())
    }

    /// The stream, for work that is about to be put on it.
    #[inline]
    pub fn submit(&mut self, id: QueueId) -> Stream {
        self.tick += 1;
        let queue = &mut self.queues[id.0];
        queue.last = self.tick;
        if !std::mem::replace(&mut queue.is_busy, true) {
            queue.first = self.tick;
            self.busy.push(id);
        }
        queue.stream()
    }

    /// Queues a transfer. Its host memory is pinned and ours, or the program has promised it for the duration.
    #[inline]
    pub fn transfer(&mut self, id: QueueId, transfer: Transfer, size: u64) -> Result<()> {
        let (stream, queue) = (self.submit(id), &mut self.queues[id.0]);
        queue.has_unpublished_writes |= queue.name.is_none() && !matches!(transfer, Transfer::Download { .. });
        // SAFETY: as above.
        Ok(unsafe { self.device.transfer(stream, transfer, size) }?)
    }

    /// Does something once the work that is now on the queue is done.
    #[inline]
    pub fn then(&mut self, id: QueueId, completion: Completion) {
        if self.queues[id.0].name.is_some() {
            self.submit(id);
        }
        let queue = &mut self.queues[id.0];
        match (&completion, &queue.delivery_hull) {
            (Completion::Deliver { host, .. }, hull) if hull.is_empty() => queue.delivery_hull = host.clone(),
            (Completion::Deliver { host, .. }, hull) => {
                queue.delivery_hull = hull.start.min(host.start)..hull.end.max(host.end)
            }
            (Completion::FreePinned(block), _) => queue.pinned_bytes += block.size,
            _ => {}
        }
        queue.completions.push_back((self.tick, completion));
    }

    /// Makes `queue` wait for what is now on `leader`.
    pub fn follow(&mut self, queue: QueueId, leader: QueueId) -> Result<()> {
        if let Some((leading, tick)) = self.outstanding(leader).filter(|_| queue != leader) {
            let stream = self.submit(queue);
            self.device.follow(stream, leading)?;
            self.then(queue, Completion::Followed(leader, tick));
        }
        Ok(())
    }

    /// Orders `queue` after the writes that other threads' operations have entered in the map but not yet finished.
    #[inline]
    pub fn follow_unpublished(&mut self, queue: QueueId) -> Result<()> {
        for index in 0..self.busy.len() {
            if self.has_unpublished_writes(self.busy[index]) {
                self.follow(queue, self.busy[index])?;
            }
        }
        Ok(())
    }

    /// Stands for the work that is now on an async queue.
    pub fn user(&self, queue: QueueId) -> Users {
        Users { queues: queue.bit(), tick: self.tick }
    }

    /// Orders `queue` after those of the users whose work may be unfinished.
    #[inline]
    pub fn follow_users(&mut self, queue: QueueId, users: Users) -> Result<()> {
        for index in 0..self.busy.len() {
            let (id, leader) = (self.busy[index], &self.queues[self.busy[index].0]);
            if users.queues & id.bit() != 0 && leader.name.is_some() && leader.first <= users.tick {
                self.follow(queue, id)?;
            }
        }
        Ok(())
    }

    pub fn has_unpublished_writes(&self, queue: QueueId) -> bool {
        self.queues[queue.0].has_unpublished_writes
    }

    /// Finishes the downloads to `host` that are under way, except on `unless`, before it is read or written again.
    #[inline]
    pub fn await_deliveries(&mut self, host: &Range<u64>, unless: Option<QueueId>) -> Result<()> {
        while let Some(&id) = self.busy.iter().find(|&&id| Some(id) != unless && self.queues[id.0].delivers_to(host)) {
            self.drain(id)?;
        }
        Ok(())
    }

    /// The stream to wait for, if the queue may have work, and the tick to pass to [`Work::retire`] after that.
    #[inline]
    pub fn outstanding(&self, id: QueueId) -> Option<(Stream, u64)> {
        let queue = &self.queues[id.0];
        (queue.is_busy || queue.is_exposed).then(|| (queue.stream(), self.tick))
    }

    /// The same, for work that the runtime submitted.
    pub fn pending(&self, id: QueueId) -> Option<(Stream, u64)> {
        self.outstanding(id).filter(|_| self.queues[id.0].is_busy)
    }

    /// Waits for a queue, with the device's lock held.
    pub fn drain(&mut self, id: QueueId) -> Result<()> {
        if let Some((stream, _)) = self.outstanding(id) {
            self.device.synchronize(stream)?;
        }
        self.retire(id, self.tick)
    }

    pub fn drain_all(&mut self) -> Result<()> {
        self.busy.clone().into_iter().try_for_each(|queue| self.drain(queue))
    }

    /// Whether a queue's work is done.
    pub fn poll(&mut self, id: QueueId) -> Result<bool> {
        let is_idle = self.outstanding(id).map_or(Ok(true), |(stream, _)| self.device.is_idle(stream))?;
        if is_idle {
            self.retire(id, self.tick)?;
        }
        Ok(is_idle)
    }

    /// Whether all asynchronous work is done.
    pub fn poll_async(&mut self) -> Result<bool> {
        self.active_async().into_iter().try_fold(true, |all, queue| Ok(self.poll(queue)? && all))
    }

    pub fn is_overloaded(&self, id: QueueId) -> bool {
        self.queues[id.0].completions.len() > MAX_COMPLETIONS || self.queues[id.0].pinned_bytes > MAX_PINNED_BYTES
    }

    /// Records that a queue's work up to `tick` is done.
    pub fn retire(&mut self, id: QueueId, tick: u64) -> Result<()> {
        let (mut next, mut followed) = (Some((id, tick)), Vec::new());
        while let Some((id, tick)) = next {
            self.advance(id, tick);
            while let Some((when, completion)) = self.queues[id.0].completions.pop_front_if(|(when, _)| *when <= tick) {
                match completion {
                    Completion::Deliver { host, from: Some(from) } => {
                        host_memory::write(host.start, host_memory::bytes(from, host.end - host.start));
                    }
                    Completion::Free(block) => self.free(block, when)?,
                    Completion::FreePinned(block) => {
                        self.queues[id.0].pinned_bytes -= block.size;
                        self.free_pinned(block)?;
                    }
                    Completion::Followed(leader, tick) => followed.push((leader, tick)),
                    Completion::Timed(kernel) => kernel.finish(self.device)?,
                    Completion::Deliver { from: None, .. } | Completion::StopListening(_) => {}
                }
            }
            next = followed.pop();
        }
        self.empty_limbo()
    }

    fn advance(&mut self, id: QueueId, tick: u64) {
        let queue = &mut self.queues[id.0];
        if queue.last > tick {
            queue.first = queue.first.max(tick + 1);
        } else if std::mem::take(&mut queue.is_busy) {
            queue.has_unpublished_writes = false;
            queue.delivery_hull = 0..0;
            self.busy.retain(|&busy| busy != id);
        }
    }

    /// The tick of the oldest asynchronous work that is not known to be done.
    #[inline]
    pub fn oldest_async_work(&self) -> u64 {
        let busy = self.busy.iter().map(|id| &self.queues[id.0]);
        busy.filter(|queue| queue.name.is_some()).map(|queue| queue.first).min().unwrap_or(u64::MAX)
    }

    /// Memory that the queue's kernels use in turn. If it is `kept_zero`, it holds zeros.
    pub fn scratch(&mut self, id: QueueId, size: u64, kept_zero: bool) -> Result<u64> {
        const MAX_KEPT: u64 = 64 << 20;
        let index = usize::from(kept_zero);
        match self.queues[id.0].scratch[index] {
            Some((old, room)) if size <= room && (room <= MAX_KEPT || size > room / 4) => return Ok(old.address),
            Some((old, _)) => self.then(id, Completion::Free(old.block)),
            None => {}
        }
        self.queues[id.0].scratch[index] = None;
        let room = size.max(4096);
        let new = self.allocate_aligned(room)?;
        if kept_zero {
            self.transfer(id, Transfer::Fill { device: new.address, byte: 0 }, room)?;
        }
        self.queues[id.0].scratch[index] = Some((new, room));
        Ok(new.address)
    }
}
