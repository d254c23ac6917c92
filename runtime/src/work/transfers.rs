//! Turns a plan into few driver calls.
//!
//! Small transfers go through pinned memory, in batches. Uploads to freshly
//! mapped memory may even wait for the next operation, since nothing can observe them before that.

use std::ops::Range;

use ferry_device::{Pitched, Transfer};

use super::batch::{MAX_BATCH, MAX_GAP, Rows};
use super::{Completion, Place, QueueId, Step, Work};
use crate::error::Result;
use crate::host_memory;

/// Beyond this, the extra copy costs more than it saves.
const MAX_STAGED: u64 = 64 << 10;
/// The driver blocks the host during a download to pageable memory, so asynchronous ones are staged up to this size.
const MAX_STAGED_ASYNC_DOWNLOAD: u64 = 64 << 20;

fn length(range: &Range<u64>) -> u64 {
    range.end - range.start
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
                    self.transfer(
                        queue,
                        Transfer::Upload { device: place.address, host: host.start, rows: None },
                        length(&host),
                    )?;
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
        self.uploads_are_urgent |= !fresh;
        self.uploads.add(bytes, place, extent);
        Ok(())
    }

    pub fn has_staged_uploads(&self) -> bool {
        !self.uploads.copies.is_empty()
    }

    /// Whether the staged uploads could wait for a later operation.
    pub fn uploads_can_wait(&self) -> bool {
        !self.uploads_are_urgent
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
        for index in 0..self.uploads.copies.len() {
            let (Rows { start: device, width, count, pitch, .. }, offset) = self.uploads.copies[index];
            let rows = (count > 1).then_some(Pitched { count, pitch });
            self.transfer(queue, Transfer::Upload { device, host: pinned.address + offset as u64, rows }, width)?;
        }
        self.then(queue, Completion::FreePinned(pinned));
        self.uploads.clear();
        self.uploads_are_urgent = false;
        Ok(())
    }

    fn stages_download(&self, queue: QueueId, host: &Range<u64>) -> bool {
        let limit = if self.name(queue).is_some() { MAX_STAGED_ASYNC_DOWNLOAD } else { MAX_STAGED };
        length(host) <= limit && self.may_stage(queue)
    }

    fn download(&mut self, queue: QueueId, host: Range<u64>, place: Place) -> Result<()> {
        if !self.stages_download(queue, &host) {
            self.flush(queue)?;
            let transfer = Transfer::Download { host: host.start, device: place.address, rows: None };
            self.transfer(queue, transfer, length(&host))?;
            self.then(queue, Completion::Deliver { host, from: None });
            return Ok(());
        }
        while self.has_staged_uploads() || !self.download.add(host.clone(), place) {
            self.flush(queue)?;
        }
        Ok(())
    }

    #[inline]
    fn flush_downloads(&mut self, queue: QueueId) -> Result<()> {
        if self.download.parts.is_empty() {
            return Ok(());
        }
        let pinned = self.allocate_pinned(self.download.rows.size())?;
        let Rows { start: device, width, count, pitch, .. } = self.download.rows;
        let rows = (count > 1).then_some(Pitched { count, pitch });
        self.transfer(queue, Transfer::Download { host: pinned.address, device, rows }, width)?;
        for index in 0..self.download.parts.len() {
            let (host, offset) = self.download.parts[index].clone();
            self.then(queue, Completion::Deliver { host, from: Some(pinned.address + offset) });
        }
        self.download.parts.clear();
        self.then(queue, Completion::FreePinned(pinned));
        Ok(())
    }
}
