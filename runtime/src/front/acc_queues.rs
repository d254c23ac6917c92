//! OpenACC's routines for async queues (OpenACC 3.3, sections 3.2.9 to 3.2.14).

use std::ffi::{CStr, c_int};
use std::time::{Duration, Instant};

use ferry_abi::api::ASYNC_SYNC;
use ferry_abi::export_api;
use ferry_device::Stream;

use crate::context::Context;
use crate::devices::{AccState, Target, acc_device, acc_queue};
use crate::error::{Result, at};
use crate::host_memory;
use crate::origin::Site;
use crate::trace::{self, Activity};

const SYNC: c_int = ASYNC_SYNC as c_int;

/// The device of the current type with this number.
pub fn numbered(number: c_int) -> Result<Target> {
    AccState::current()?.device(number)
}

fn device(number: Option<c_int>) -> Result<Target> {
    number.map_or_else(acc_device, numbered)
}

/// Makes a queue, or else the host, wait for the queue of `leader` that `argument` names, or else for all of them.
pub fn wait(site: Site, leader: Target, argument: Option<i64>, follower: Option<(&Context, i64)>) -> Result<()> {
    let name = argument.map(acc_queue).transpose()?;
    let Some(leader) = leader.filter(|_| name != Some(None)) else { return Ok(()) };
    // Another device's results may still be on their way to host memory, so only the host can wait for them.
    let follower = follower.filter(|&(gpu, _)| std::ptr::eq(gpu, leader)).map(|(_, queue)| queue);
    let start = trace::active().map(|_| Instant::now());
    leader.wait(name.flatten(), follower)?;
    start.inspect(|&start| trace::host_span(site, Activity::Wait, start));
    Ok(())
}

fn wait_routine(routine: &'static CStr, argument: Option<c_int>, queue: c_int, number: Option<c_int>) {
    let site = Site::routine(routine);
    at(site, || {
        let device = device(number)?;
        wait(site, device, argument.map(i64::from), device.zip(acc_queue(queue.into())?))
    });
}

fn is_done(device: Target, argument: Option<c_int>) -> Result<bool> {
    let name = argument.map(|argument| acc_queue(argument.into())).transpose()?;
    device.filter(|_| name != Some(None)).map_or(Ok(true), |gpu| gpu.test(name.flatten()))
}

fn test(routine: &'static CStr, argument: Option<c_int>, number: Option<c_int>) -> c_int {
    at(Site::routine(routine), || is_done(device(number)?, argument)).into()
}

fn wait_any(routine: &'static CStr, count: c_int, arguments: *const c_int, number: Option<c_int>) -> c_int {
    let arguments = host_memory::array(arguments, count.max(0) as usize);
    let candidates = || (0..).zip(arguments).filter(|&(_, &argument)| argument != SYNC);
    at(Site::routine(routine), || {
        let (device, start) = (device(number)?, Instant::now());
        while candidates().next().is_some() {
            for (index, &argument) in candidates() {
                if is_done(device, Some(argument))? {
                    return Ok(index);
                }
            }
            // The driver cannot wait for any of several streams. This adds at most 1/16 to the wait.
            std::thread::sleep((start.elapsed() / 16).min(Duration::from_millis(1)));
        }
        Ok(-1)
    })
}

fn stream(routine: &'static CStr, argument: c_int, replacement: Option<Stream>) -> Option<Stream> {
    at(Site::routine(routine), || {
        acc_device()?.zip(acc_queue(argument.into())?).map(|(gpu, queue)| gpu.stream(queue, replacement)).transpose()
    })
}

#[rustfmt::skip]
export_api! {
    fn acc_async_test(queue: c_int) -> c_int { test(c"acc_async_test", Some(queue), None) }
    fn acc_async_test_device(queue: c_int, number: c_int) -> c_int {
        test(c"acc_async_test_device", Some(queue), Some(number))
    }
    fn acc_async_test_all() -> c_int { test(c"acc_async_test_all", None, None) }
    fn acc_async_test_all_device(number: c_int) -> c_int { test(c"acc_async_test_all_device", None, Some(number)) }

    fn acc_wait(queue: c_int) { wait_routine(c"acc_wait", Some(queue), SYNC, None) }
    fn acc_async_wait(queue: c_int) { wait_routine(c"acc_async_wait", Some(queue), SYNC, None) }
    fn acc_wait_device(queue: c_int, number: c_int) { wait_routine(c"acc_wait_device", Some(queue), SYNC, Some(number)) }
    fn acc_wait_async(queue: c_int, follower: c_int) { wait_routine(c"acc_wait_async", Some(queue), follower, None) }
    fn acc_wait_device_async(queue: c_int, follower: c_int, number: c_int) {
        wait_routine(c"acc_wait_device_async", Some(queue), follower, Some(number))
    }
    fn acc_wait_all() { wait_routine(c"acc_wait_all", None, SYNC, None) }
    fn acc_async_wait_all() { wait_routine(c"acc_async_wait_all", None, SYNC, None) }
    fn acc_wait_all_device(number: c_int) { wait_routine(c"acc_wait_all_device", None, SYNC, Some(number)) }
    fn acc_wait_all_async(follower: c_int) { wait_routine(c"acc_wait_all_async", None, follower, None) }
    fn acc_wait_all_device_async(follower: c_int, number: c_int) {
        wait_routine(c"acc_wait_all_device_async", None, follower, Some(number))
    }

    fn acc_wait_any(count: c_int, queues: *const c_int) -> c_int { wait_any(c"acc_wait_any", count, queues, None) }
    fn acc_wait_any_device(count: c_int, queues: *const c_int, number: c_int) -> c_int {
        wait_any(c"acc_wait_any_device", count, queues, Some(number))
    }

    fn acc_get_default_async() -> c_int {
        at(Site::routine(c"acc_get_default_async"), AccState::current).default_queue as c_int
    }
    fn acc_set_default_async(queue: c_int) {
        at(Site::routine(c"acc_set_default_async"), || AccState::set_default_queue(queue.into()))
    }

    fn acc_get_cuda_stream(queue: c_int) -> usize {
        stream(c"acc_get_cuda_stream", queue, None).map_or(0, |stream| stream.0)
    }
    fn acc_set_cuda_stream(queue: c_int, replacement: usize) -> c_int {
        stream(c"acc_set_cuda_stream", queue, Some(Stream(replacement))).is_some().into()
    }
}
