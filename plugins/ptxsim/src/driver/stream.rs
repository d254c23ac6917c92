//! Streams and events.

use super::context::current;
use super::queue::{Mark, Patience, Work};
use super::{INVALID_HANDLE, INVALID_VALUE, Result, driver, new_handle, put, require};
use cudarc::driver::sys::{CUevent, CUevent_flags, CUhostFn, CUresult, CUstream, CUstream_flags};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::ffi::{c_int, c_uint, c_void};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

#[derive(Clone)]
struct Event {
    timed: bool,
    /// Its latest record, and when the stream got there.
    record: Option<(Mark, Arc<OnceLock<Instant>>)>,
}

static EVENTS: Mutex<BTreeMap<usize, Event>> = Mutex::new(BTreeMap::new());

entry_points! {
    fn cuStreamCreate(stream: *mut CUstream, flags: c_uint) {
        create_stream(stream, flags)
    }

    fn cuStreamCreateWithPriority(stream: *mut CUstream, flags: c_uint, _priority: c_int) {
        create_stream(stream, flags)
    }

    fn cuStreamDestroy_v2(stream: CUstream) {
        driver()?.queues.destroy(stream.addr())
    }

    fn cuStreamSynchronize(stream: CUstream) {
        driver()?.queues.finish_stream(current()?, stream.addr())
    }

    fn cuStreamQuery(stream: CUstream) {
        driver()?.queues.query(submit(stream, None)?)
    }

    fn cuStreamWaitEvent(stream: CUstream, handle: CUevent, flags: c_uint) {
        require(flags == 0)?;
        submit(stream, event(handle)?.record.map(|(mark, _)| Work::Await(mark))).map(drop)
    }

    fn cuLaunchHostFunc(stream: CUstream, function: CUhostFn, data: *mut c_void) {
        submit(stream, Some(Work::HostFunction(function.ok_or(INVALID_VALUE)?, data as usize))).map(drop)
    }

    fn cuEventCreate(event: *mut CUevent, flags: c_uint) {
        current()?;
        let (handle, timed) = (new_handle(), flags & CUevent_flags::CU_EVENT_DISABLE_TIMING as c_uint == 0);
        put(event, handle as CUevent)?;
        EVENTS.lock().insert(handle, Event { timed, record: None });
        Ok(())
    }

    fn cuEventDestroy_v2(handle: CUevent) {
        EVENTS.lock().remove(&handle.addr()).map(drop).ok_or(INVALID_HANDLE)
    }

    fn cuEventRecord(handle: CUevent, stream: CUstream) {
        let (timed, time) = (event(handle)?.timed, Arc::new(OnceLock::new()));
        let mark = driver()?.queues.submit(current()?, stream.addr(), |idle| {
            if idle {
                time.get_or_init(Instant::now);
            }
            (timed && !idle).then(|| Work::Stamp(time.clone()))
        })?;
        EVENTS.lock().insert(handle.addr(), Event { timed, record: Some((mark, time)) });
        Ok(())
    }

    fn cuEventQuery(handle: CUevent) {
        event(handle)?.record.map_or(Ok(()), |(mark, _)| driver()?.queues.query(mark))
    }

    fn cuEventSynchronize(handle: CUevent) {
        event(handle)?.record.map_or(Ok(()), |(mark, _)| driver()?.queues.finish(mark, Patience::Endless))
    }

    fn cuEventElapsedTime(milliseconds: *mut f32, start: CUevent, end: CUevent) {
        let (start, end) = (time_of(start)?, time_of(end)?);
        put(milliseconds, 1e3 * ((end - start).as_secs_f32() - (start - end).as_secs_f32()))
    }
}

/// Queues work on a stream of the current context, and returns the stream's end.
#[inline]
pub(super) fn submit(stream: CUstream, work: Option<Work>) -> Result<Mark> {
    driver()?.queues.submit(current()?, stream.addr(), |_| work)
}

fn create_stream(stream: *mut CUstream, flags: c_uint) -> Result {
    require(flags <= CUstream_flags::CU_STREAM_NON_BLOCKING as c_uint && !stream.is_null())?;
    put(stream, driver()?.queues.create(current()?, flags == 0) as CUstream)
}

fn event(handle: CUevent) -> Result<Event> {
    EVENTS.lock().get(&handle.addr()).cloned().ok_or(INVALID_HANDLE)
}

fn time_of(handle: CUevent) -> Result<Instant> {
    let Event { timed: true, record: Some((mark, time)) } = event(handle)? else { return Err(INVALID_HANDLE) };
    driver()?.queues.query(mark)?;
    time.get().copied().ok_or(CUresult::CUDA_ERROR_NOT_READY)
}
