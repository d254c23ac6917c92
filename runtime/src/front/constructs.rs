//! The entry points that directives become. [`ferry_abi::entry`] gives their contracts, which the compiler keeps: the
//! records are valid, and there is an operand for each item.

use std::ptr;
use std::time::Instant;

use ferry_abi::construct::{
    ABSENT, Construct, DEFAULT_DEVICE, Dispatch, Family, Flags, HOST_DEVICE, HostFunction, Item, Kind, Operand,
    WAIT_ALL,
};
use ferry_abi::image::Image;

use super::{acc_devices, acc_queues};
use crate::context::{Context, Operation};
use crate::devices::{self, AccState, Target};
use crate::error::{Result, at};
use crate::host_calls::Temporary;
use crate::map::Count;
use crate::origin::Site;
use crate::request::{self, List, Requests};
use crate::trace::{self, Activity};
use crate::{host_memory, registry};

/// The path that a program without a GPU takes for each directive, so it is kept to two loads.
#[inline(always)]
fn is_plainly_on_host(dispatch: &Dispatch) -> bool {
    devices::all_on_host() && (dispatch.device == DEFAULT_DEVICE || dispatch.device >= HOST_DEVICE)
}

/// Picks a directive's device and queue, and carries out its waits.
fn dispatch_to(construct: &Construct, dispatch: &Dispatch) -> Result<(Target, Option<i64>)> {
    if construct.family == Family::OpenMp {
        return Ok((devices::omp_device(dispatch.device)?, None));
    }
    let (device, queue) = (devices::acc_device()?, devices::acc_queue(dispatch.queue)?);
    let is_offloaded = dispatch.device != HOST_DEVICE;
    if dispatch.wait_count != 0 {
        let follower = device.zip(queue).filter(|_| is_offloaded);
        let leader = if dispatch.wait_device == DEFAULT_DEVICE {
            device
        } else {
            acc_queues::numbered(dispatch.wait_device as i32)?
        };
        if dispatch.wait_count == WAIT_ALL {
            acc_queues::wait(Site::of(construct), leader, None, follower)?;
        }
        for &argument in host_memory::array(dispatch.waits, dispatch.wait_count.max(0) as usize) {
            acc_queues::wait(Site::of(construct), leader, Some(argument), follower)?;
        }
    }
    Ok((device.filter(|_| is_offloaded), queue))
}

fn items(construct: &Construct) -> &[Item] {
    host_memory::array(construct.items, construct.item_count as usize)
}

fn flatten(construct: &Construct, operands: *const Operand, requests: &mut Requests) -> Result<()> {
    request::flatten(items(construct), host_memory::array(operands, items(construct).len()), requests)
}

/// Runs `action` if the directive is for a GPU, and returns that and the queue.
#[inline(never)]
fn on_gpu(
    construct: &Construct,
    operands: *const Operand,
    dispatch: &Dispatch,
    action: impl FnOnce(&mut Operation, &mut Requests) -> Result<()>,
) -> Option<(&'static Context, Option<i64>)> {
    let site = Site::of(construct);
    at(site, || {
        let (Some(gpu), queue) = dispatch_to(construct, dispatch)? else { return Ok(None) };
        let mut requests = Requests::new();
        flatten(construct, operands, &mut requests)?;
        gpu.run(site, queue, |operation| action(operation, &mut requests))?;
        Ok(Some((gpu, queue)))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ferry_launch(construct: &Construct, operands: *const Operand, dispatch: &Dispatch) -> i32 {
    if is_plainly_on_host(dispatch) { 0 } else { launch(construct, operands, dispatch).into() }
}

#[inline(never)]
fn launch(construct: &Construct, operands: *const Operand, dispatch: &Dispatch) -> bool {
    if on_gpu(construct, operands, dispatch, |operation, requests| operation.launch(construct, requests, dispatch))
        .is_some()
    {
        return true;
    }
    let traced = construct.host_function.filter(|_| trace::active().is_some());
    traced.map(|function| at(Site::of(construct), || time_on_host(construct, operands, function))).is_some()
}

/// Does what the caller would have done, so as to know when the region ends.
fn time_on_host(construct: &Construct, operands: *const Operand, function: HostFunction) -> Result<()> {
    let (start, mut requests, mut copies) = (Instant::now(), Requests::new(), Vec::new());
    flatten(construct, operands, &mut requests)?;
    for request in requests.iter_mut().filter(|request| request.kind == Kind::Private && request.size > 0) {
        let copy = Temporary::new(request.range(), 1 << request.align_log2);
        host_memory::write(request.start.wrapping_add(copy.shift), host_memory::bytes(request.start, request.size));
        request.translated = request.name.base.wrapping_add(copy.shift);
        copies.push(copy);
    }
    // SAFETY: these are the words that the compiler would pass.
    unsafe { function(request::words(&requests, 0).as_ptr()) };
    trace::host_span(Site::of(construct), Activity::HostRegion, start);
    Ok(())
}

/// A data region that is open on a GPU.
struct Region {
    gpu: &'static Context,
    queue: Option<i64>,
    site: Site,
    family: Family,
    requests: Requests,
}

fn region_count(family: Family) -> Count {
    if family == Family::OpenAcc { Count::Structured } else { Count::Dynamic }
}

/// Enters the requests, and hands the addresses of `UseDevice` items back.
fn enter(
    operation: &mut Operation,
    construct: &Construct,
    operands: *mut Operand,
    requests: &mut Requests,
    count: Count,
) -> Result<()> {
    operation.enter(requests, construct.family, count)?;
    let places = items(construct).iter().enumerate().filter(|(_, item)| item.kind == Kind::UseDevice);
    let mut is_hidden = true;
    for ((index, _), request) in places.zip(requests.iter().filter(|request| request.kind == Kind::UseDevice)) {
        // SAFETY: the item has an operand.
        unsafe { (*operands.add(index)).base = request.translated };
        is_hidden = false;
    }
    if is_hidden {
        operation.hide_addresses();
    }
    Ok(())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ferry_data_begin(
    construct: &Construct,
    operands: *mut Operand,
    dispatch: &Dispatch,
) -> Option<Box<Region>> {
    if is_plainly_on_host(dispatch) {
        return None;
    }
    let (family, mut held) = (construct.family, Requests::new());
    let (gpu, queue) = on_gpu(construct, operands, dispatch, |operation, requests| {
        enter(operation, construct, operands, requests, region_count(family))
            .map(|()| std::mem::swap(requests, &mut held))
    })?;
    held.iter_mut().for_each(|request| request.flags -= Flags::PRESENT);
    Some(Box::new(Region { gpu, queue, site: Site::of(construct), family, requests: held }))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ferry_data_end(region: Option<Box<Region>>) {
    if let Some(&Region { gpu, queue, site, family, ref requests }) = region.as_deref() {
        at(site, || gpu.run(site, queue, |operation| operation.exit(requests, family, region_count(family))));
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ferry_enter_data(construct: &Construct, operands: *mut Operand, dispatch: &Dispatch) {
    if !is_plainly_on_host(dispatch) {
        on_gpu(construct, operands, dispatch, |operation, requests| {
            enter(operation, construct, operands, requests, Count::Dynamic)
        });
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ferry_exit_data(construct: &Construct, operands: *const Operand, dispatch: &Dispatch) {
    if !is_plainly_on_host(dispatch) {
        on_gpu(construct, operands, dispatch, |operation, requests| {
            operation.exit(requests, construct.family, Count::Dynamic)
        });
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ferry_update(construct: &Construct, operands: *const Operand, dispatch: &Dispatch) {
    if !is_plainly_on_host(dispatch) {
        on_gpu(construct, operands, dispatch, |operation, requests| operation.update(requests, construct.family));
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ferry_use_device(construct: &Construct, operands: *mut Operand, dispatch: &Dispatch) {
    // SAFETY: entering `UseDevice` items changes nothing but their operands.
    unsafe { ferry_enter_data(construct, operands, dispatch) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ferry_wait(construct: &Construct, dispatch: &Dispatch) {
    if !is_plainly_on_host(dispatch) {
        at(Site::of(construct), || dispatch_to(construct, dispatch));
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ferry_list_push(
    list: Option<Box<List>>,
    item: &Item,
    outer: Flags,
    operand: &Operand,
) -> Option<Box<List>> {
    let mut list = list.unwrap_or_default();
    list.items.push(Item { flags: item.flags.within(outer), ..*item });
    list.operands.push(*operand);
    Some(list)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ferry_list_free(_: Option<Box<List>>) {}

fn clause(value: i64) -> Option<i32> {
    (value != ABSENT).then_some(value as i32)
}

fn device_type(value: i64) -> i32 {
    clause(value).unwrap_or(ferry_abi::api::device_type::CURRENT)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ferry_device_init(construct: &Construct, asked: i64, number: i64) {
    at(Site::of(construct), || acc_devices::init(device_type(asked), clause(number)));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ferry_device_shutdown(construct: &Construct, asked: i64, number: i64) {
    at(Site::of(construct), || acc_devices::shut_down(device_type(asked), clause(number)));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ferry_device_set(construct: &Construct, asked: i64, number: i64, default_async: i64) {
    at(Site::of(construct), || {
        AccState::select(device_type(asked), clause(number))?;
        clause(default_async).map_or(Ok(()), |argument| AccState::set_default_queue(argument.into()))
    });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ferry_register_image(image: ptr::NonNull<Image>) {
    // SAFETY: the object's destructor unregisters the record before it is unloaded.
    at(Site::routine(c"start-up"), || unsafe { registry::register(image.as_ptr()) });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ferry_unregister_image(image: *const Image) {
    registry::unregister(image);
}
