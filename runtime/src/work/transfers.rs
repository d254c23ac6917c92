//! Turns a plan into few driver calls.
//!
//! Small transfers go through pinned memory, and neighbours on the device travel in one copy. Uploads to freshly
//! mapped memory may even wait for the next operation, since nothing can observe them before that.

use std::ops::Range;

use ferry_device::Transfer;

use super::{Completion, Place, QueueId, Step, Work};
use crate::error::Result;
use crate::host_memory;

/// Beyond this, the extra copy costs more than it saves.
const MAX_STAGED: u64 = 64 << 10;
/// The driver blocks the host during a download to pageable memory, so asynchronous ones are staged up to this size.
const MAX_STAGED_ASYNC_DOWNLOAD: u64 = 64 << 20;
const MAX_BATCH: u64 = 256 << 10;
/// Copying this many needless bytes is far cheaper than another call.
const MAX_GAP: u64 = 1024;
/// How many of the newest runs are searched for one that an upload falls in.
const LOOK_BACK: usize = 8;

struct Run {
    device: Range<u64>,
    arena: u64,
    /// Up to here, the memory after the run may be overwritten.
    slack_end: u64,
    /// In the batch's bytes.
    offset: usize,
}

#[derive(Default)]
pub struct Uploads {
    bytes: Vec<u8>,
    runs: Vec<Run>,
    /// Whether any is to memory that the program may already know.
    are_urgent: bool,
}

/// One run of device memory, and the host ranges that its parts go to.
#[derive(Default)]
pub struct Downloads {
    device: Range<u64>,
    arena: u64,
    parts: Vec<(Range<u64>, u64)>,
}

fn length(range: &Range<u64>) -> u64 {
    range.end - range.start
}

impl Uploads {
    fn add(&mut self, bytes: &[u8], place: Place, extent: Option<Range<u64>>) {
        let device = place.address..place.address + bytes.len() as u64;
        let extent = extent.unwrap_or(device.clone());
        let mut recent = self.runs.iter().rev().take(LOOK_BACK);
        let touched = recent.find(|run| run.device.start < device.end && device.start < run.device.end);
        if let Some(run) = touched.filter(|run| run.device.start <= device.start && device.end <= run.device.end) {
            let offset = run.offset + (device.start - run.device.start) as usize;
            return self.bytes[offset..][..bytes.len()].copy_from_slice(bytes);
        }
        match self.runs.last_mut() {
            Some(run)
                if run.arena == place.arena
                    && run.slack_end == extent.start
                    && device.start - run.device.end <= MAX_GAP =>
            {
                self.bytes.resize(self.bytes.len() + (device.start - run.device.end) as usize, 0);
                (run.device.end, run.slack_end) = (device.end, extent.end);
            }
            _ => self.runs.push(Run { device, arena: place.arena, slack_end: extent.end, offset: self.bytes.len() }),
        }
        self.bytes.extend_from_slice(bytes);
    }
}

impl Work {
    /// Starts on the steps, and empties the list. Some uploads may be left for [`Work::flush`].
    pub fn carry_out(&mut self, queue: QueueId, steps: &mut Vec<Step>) -> Result<()> {
        if !self.busy.is_empty() {
            self.await_hazards(queue, steps)?;
        }
        for step in steps.drain(..) {
            match step {
                Step::Upload { host, place, extent, fresh, .. } if length(&host) <= MAX_STAGED => {
                    self.stage(queue, host_memory::bytes(host.start, length(&host)), place, extent, fresh)?;
                }
                Step::Upload { host, place, .. } => {
                    self.flush(queue)?;
                    self.transfer(queue, Transfer::Upload { device: place.address, host: host.start }, length(&host))?;
                }
                Step::Store { place, value, fresh } => self.stage(queue, &value.to_le_bytes(), place, None, fresh)?,
                Step::Download { host, place, .. } => self.download(queue, host, place)?,
                Step::Zero { device, size } => self.transfer(queue, Transfer::Fill { device, byte: 0 }, size)?,
                Step::Free(block) => {
                    self.flush(queue)?;
                    self.then(queue, Completion::Free(block));
                }
            }
        }
        self.flush_downloads(queue)
    }

    /// An upload takes its bytes at once, so earlier downloads must have arrived; and downloads must arrive in order.
    fn await_hazards(&mut self, queue: QueueId, steps: &[Step]) -> Result<()> {
        steps.iter().try_for_each(|step| match step {
            Step::Download { host, .. } if self.stages_download(queue, host) => {
                self.await_deliveries(host, Some(queue))
            }
            Step::Download { host, .. } | Step::Upload { host, .. } => self.await_deliveries(host, None),
            _ => Ok(()),
        })
    }

    /// Uploads bytes that need not outlive the call.
    pub fn write(&mut self, queue: QueueId, address: u64, bytes: &[u8]) -> Result<()> {
        let mut pieces = (address..).step_by(MAX_STAGED as usize).zip(bytes.chunks(MAX_STAGED as usize));
        pieces.try_for_each(|(address, piece)| self.stage(queue, piece, Place::alone(address), None, false))
    }

    fn stage(
        &mut self,
        queue: QueueId,
        bytes: &[u8],
        place: Place,
        extent: Option<Range<u64>>,
        fresh: bool,
    ) -> Result<()> {
        self.flush_downloads(queue)?;
        if (self.uploads.bytes.len() + bytes.len()) as u64 + MAX_GAP > MAX_BATCH {
            self.flush(queue)?;
        }
        self.uploads.are_urgent |= !fresh;
        self.uploads.add(bytes, place, extent);
        Ok(())
    }

    pub fn has_staged_uploads(&self) -> bool {
        !self.uploads.runs.is_empty()
    }

    /// Whether the staged uploads could wait for a later operation.
    pub fn uploads_can_wait(&self) -> bool {
        !self.uploads.are_urgent
    }

    /// Puts all that is staged on the queue.
    #[inline]
    pub fn flush(&mut self, queue: QueueId) -> Result<()> {
        self.flush_downloads(queue)?;
        if self.has_staged_uploads() { self.flush_uploads(queue) } else { Ok(()) }
    }

    fn flush_uploads(&mut self, queue: QueueId) -> Result<()> {
        let pinned = self.allocate_pinned(self.uploads.bytes.len() as u64)?;
        host_memory::write(pinned.address, &self.uploads.bytes);
        for index in 0..self.uploads.runs.len() {
            let Run { device, offset, .. } = &self.uploads.runs[index];
            let transfer = Transfer::Upload { device: device.start, host: pinned.address + *offset as u64 };
            self.transfer(queue, transfer, length(device))?;
        }
        self.then(queue, Completion::FreePinned(pinned));
        self.uploads.bytes.clear();
        self.uploads.runs.clear();
        self.uploads.are_urgent = false;
        Ok(())
    }

    fn stages_download(&self, queue: QueueId, host: &Range<u64>) -> bool {
        let limit = if self.name(queue).is_some() { MAX_STAGED_ASYNC_DOWNLOAD } else { MAX_STAGED };
        length(host) <= limit && self.may_stage(queue)
    }

    fn download(&mut self, queue: QueueId, host: Range<u64>, place: Place) -> Result<()> {
        let device = place.address..place.address + length(&host);
        if !self.stages_download(queue, &host) {
            self.flush(queue)?;
            self.transfer(queue, Transfer::Download { host: host.start, device: device.start }, length(&host))?;
            self.then(queue, Completion::Deliver { host, from: None });
            return Ok(());
        }
        let run = &self.downloads;
        let is_near = device.start <= run.device.end + MAX_GAP && run.device.start <= device.end + MAX_GAP;
        let joined = run.device.start.min(device.start)..run.device.end.max(device.end);
        if !run.parts.is_empty() && run.arena == place.arena && is_near && length(&joined) <= MAX_BATCH {
            self.downloads.device = joined;
        } else {
            self.flush(queue)?;
            (self.downloads.device, self.downloads.arena) = (device, place.arena);
        }
        self.downloads.parts.push((host, place.address));
        Ok(())
    }

    #[inline]
    fn flush_downloads(&mut self, queue: QueueId) -> Result<()> {
        if self.downloads.parts.is_empty() {
            return Ok(());
        }
        let device = self.downloads.device.clone();
        let pinned = self.allocate_pinned(length(&device))?;
        self.transfer(queue, Transfer::Download { host: pinned.address, device: device.start }, length(&device))?;
        for index in 0..self.downloads.parts.len() {
            let (host, address) = self.downloads.parts[index].clone();
            self.then(queue, Completion::Deliver { host, from: Some(pinned.address + (address - device.start)) });
        }
        self.downloads.parts.clear();
        self.then(queue, Completion::FreePinned(pinned));
        Ok(())
    }
}
