//! Running a kernel. With its data present, that is one launch and one synchronisation.

use std::time::Instant;

use ferry_abi::construct::{Construct, Dispatch, Flags, Kind};
use ferry_abi::kernel::{Axis, Contents, Grid, Kernel, Source};
use ferry_device::{Geometry, Properties, Transfer};
use smallvec::SmallVec;

use super::code::{LoadedKernel, kernels_of};
use super::{Operation, State, wait_unlocked};
use crate::error::{Error, Result, error};
use crate::host_memory;
use crate::map::{self, Count};
use crate::request::{self, Request, Requests};
use crate::trace::{self, Activity, AsyncKernel};
use crate::work::{Completion, Place, Step};

/// Results up to this size stay in pinned memory, where the kernel updates them without any copy.
const MAX_PINNED_RESULT: u64 = 64;
const MAX_BLOCKS: u64 = i32::MAX as u64;
const MAX_RESIDENT_BLOCKS: u32 = 32;
/// With this many blocks, a multiprocessor stays full and its last wave counts for little.
const FILLING_BLOCKS: u32 = 32;
const SCRATCH_ALIGN: u64 = 256;

/// What is to be done when the kernel has ended.
type Afterwards = SmallVec<[Completion; 4]>;

impl Operation<'_> {
    pub fn launch(&mut self, construct: &Construct, requests: &mut Requests, dispatch: &Dispatch) -> Result<()> {
        self.timing = self.timing.map(|(_, start)| (Activity::Launch, start));
        self.runs_kernel = true;
        let kernel = self.state.kernel(construct)?;
        let may_pin = self.state.work.may_stage(self.queue) && !self.state.setup.shares_memory;
        for request in requests.iter_mut().filter(|request| request.has(Flags::RESULT)) {
            let is_plain = request.is_section() && !request.has(Flags::PRESENT | Flags::NO_CREATE | Flags::SIBLING);
            let is_pinned = may_pin && is_plain && request.size <= MAX_PINNED_RESULT && request.pointer == 0;
            request.flags ^= if is_pinned { Flags::NO_CREATE } else { Flags::RESULT };
        }
        self.enter(requests, construct.family, Count::Structured)?;
        let mut afterwards = Afterwards::new();
        for request in requests.iter_mut().filter(|request| request.size > 0) {
            match request.kind {
                Kind::Private => self.copy_private(request, &mut afterwards)?,
                // The map has made a `Value` of a result that is absent.
                Kind::Value if request.has(Flags::RESULT) => self.pin_result(request, &mut afterwards)?,
                _ => {}
            }
        }
        self.carry_out()?;
        self.state.work.flush(self.queue)?;
        if self.state.work.lease_count() > 1 && self.state.work.has_unpublished_writes(self.queue) {
            // Other threads must wait for these uploads, and should not wait for the kernel too.
            wait_unlocked(&mut self.state, self.queue)?;
        }
        self.run_kernel(&kernel, requests, dispatch, afterwards)?;
        self.exit(requests, construct.family, Count::Structured)
    }

    fn copy_private(&mut self, request: &mut Request, afterwards: &mut Afterwards) -> Result<()> {
        let copy = map::allocate(&mut self.state.work, request.range(), 1 << request.align_log2, request)?;
        request.translated = request.name.base.wrapping_add(copy.address).wrapping_sub(request.start);
        let (place, extent) = (Place { address: copy.address, arena: copy.block.arena() }, Some(copy.block.range()));
        self.state.map.steps.push(Step::Upload {
            host: request.range(),
            place,
            extent,
            fresh: true,
            name: request.name.text,
        });
        afterwards.push(Completion::Free(copy.block));
        Ok(())
    }

    fn pin_result(&mut self, request: &mut Request, afterwards: &mut Afterwards) -> Result<()> {
        let work = &mut self.state.work;
        let block = work.allocate_pinned(2 * MAX_PINNED_RESULT)?;
        let address = block.address + request.start % MAX_PINNED_RESULT;
        request.translated = request.name.base.wrapping_add(address).wrapping_sub(request.start);
        work.await_deliveries(&request.range(), None)?;
        host_memory::write(address, host_memory::bytes(request.start, request.size));
        if request.has(Flags::FROM) {
            afterwards.push(Completion::Deliver { host: request.range(), from: Some(address) });
        }
        afterwards.push(Completion::FreePinned(block));
        Ok(())
    }

    fn run_kernel(
        &mut self,
        kernel: &LoadedKernel,
        requests: &[Request],
        dispatch: &Dispatch,
        mut afterwards: Afterwards,
    ) -> Result<()> {
        let (device, description) = (self.state.work.device, &kernel.description);
        let mut words = request::words(requests, description.words.into());
        let geometry = geometry(description, kernel.function.max_threads, device.properties(), dispatch, &words);
        self.add_scratch(description, geometry, &mut words)?;

        let State { work, code, setup, .. } = &mut *self.state;
        let (kernels, stream) = (kernels_of(device)?, work.submit(self.queue));
        afterwards.extend(code.listen(kernel).map(Completion::StopListening));
        let start = self.timing.map(|_| Instant::now());
        let start_event = start.filter(|_| self.is_async).map(|_| kernels.record(stream)).transpose()?;
        // SAFETY: the words are those that the kernel's description asks for, and its memory is held until it ends.
        let launch = || unsafe { kernels.launch(stream, kernel.function, geometry, &words) };
        work.with_room(launch).map_err(|cause| {
            Error::Device(ferry_device::Error::Failed(format!(
                "cannot launch {} blocks of {} by {} threads with {} bytes of shared memory: {cause}",
                geometry.blocks, geometry.x, geometry.y, geometry.shared_bytes
            )))
        })?;
        if let (Some(event), Some(queue)) = (start_event, work.name(self.queue)) {
            let timed = AsyncKernel::new(self.site, setup.number, queue, [event, kernels.record(stream)?]);
            afterwards.push(Completion::Timed(Box::new(timed)));
        }
        afterwards.into_iter().for_each(|completion| work.then(self.queue, completion));
        if !self.is_async {
            wait_unlocked(&mut self.state, self.queue)?;
            start.inspect(|&start| trace::host_span(self.site, Activity::Kernel, start));
        }
        Ok(())
    }

    /// Appends the hidden parameters.
    fn add_scratch(&mut self, kernel: &Kernel, geometry: Geometry, words: &mut SmallVec<[u64; 32]>) -> Result<()> {
        if kernel.scratch.is_empty() {
            return Ok(());
        }
        let first = words.len();
        let mut totals = [0u64; 2];
        let mut sizes = SmallVec::<[u64; 4]>::new();
        for scratch in &kernel.scratch {
            let size = scratch.size.total(geometry.blocks, geometry.x, geometry.y, words);
            let total = &mut totals[usize::from(scratch.contents == Contents::KeptZero)];
            words.push(*total);
            sizes.push(size);
            *total = total.saturating_add(size.max(1).checked_next_multiple_of(SCRATCH_ALIGN).unwrap_or(u64::MAX));
        }
        for ((scratch, word), size) in kernel.scratch.iter().zip(&mut words[first..]).zip(sizes) {
            let kept_zero = scratch.contents == Contents::KeptZero;
            let total = totals[usize::from(kept_zero)];
            *word += self.state.work.scratch(self.queue, total, kept_zero).map_err(|cause| match cause {
                Error::Device(ferry_device::Error::OutOfMemory) => {
                    error!("{cause}: the private data of {} teams needs {total} bytes", geometry.blocks)
                }
                other => other,
            })?;
            if scratch.contents == Contents::Zeroed && size > 0 {
                self.state.work.transfer(self.queue, Transfer::Fill { device: *word, byte: 0 }, size)?;
            }
        }
        Ok(())
    }
}

fn geometry(kernel: &Kernel, max_threads: u32, device: &Properties, dispatch: &Dispatch, words: &[u64]) -> Geometry {
    let (x, y) = (axis_size(&kernel.x, dispatch), axis_size(&kernel.y, dispatch));
    let shrink = |size: u32, axis: &Axis, room: u32| {
        let step = axis.multiple.max(1);
        if size <= room { size } else { (room / step * step).max(step) }
    };
    let y = shrink(y, &kernel.y, max_threads / x);
    let x = shrink(x, &kernel.x, max_threads / y);
    let blocks = block_count(kernel, x, y, device, dispatch).clamp(1, MAX_BLOCKS) as u32;
    Geometry { blocks, x, y, shared_bytes: kernel.shared.total(1, x, y, words).try_into().unwrap_or(u32::MAX) }
}

fn axis_size(axis: &Axis, dispatch: &Dispatch) -> u32 {
    let asked = match axis.source {
        Source::None => 0,
        Source::Threads => dispatch.threads,
        Source::Lanes => dispatch.lanes,
    };
    let size = if asked > 0 { asked.min(axis.max.into()) as u32 } else { axis.default };
    size.next_multiple_of(axis.multiple.max(1)).min(axis.max).max(1)
}

fn block_count(kernel: &Kernel, x: u32, y: u32, device: &Properties, dispatch: &Dispatch) -> u64 {
    let per_multiprocessor = |blocks: u32| u64::from(blocks) * u64::from(device.multiprocessors);
    let iterations_per_block = match kernel.grid {
        Grid::Single => return 1,
        _ if dispatch.teams > 0 => return dispatch.teams as u64,
        Grid::Requested => return 1,
        Grid::PerTeam => 1,
        Grid::PerRow => y.into(),
        Grid::PerThread(iterations) => {
            let affordable = dispatch.trip_count / (u64::from(x * y) * per_multiprocessor(FILLING_BLOCKS).max(1));
            u64::from(x * y) * affordable.min(iterations.into()).max(1)
        }
    };
    let wanted = match dispatch.trip_count {
        0 => per_multiprocessor((device.threads_per_multiprocessor / (x * y)).min(MAX_RESIDENT_BLOCKS)),
        trip_count => trip_count.div_ceil(iterations_per_block),
    };
    wanted.min(kernel.blocks_per_multiprocessor.map_or(u64::MAX, per_multiprocessor))
}
