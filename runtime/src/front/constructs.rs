//! The entry points that directives become. [`ferry_abi::entry`] gives their contracts, which the compiler keeps: the
//! records are valid, and there is an operand for each item.

use std::ptr;

use ferry_abi::construct::{
    ABSENT, Construct, DEFAULT_DEVICE, Dispatch, Family, Flags, HOST_DEVICE, Item, Kind, Operand, WAIT_ALL,
};
use ferry_abi::image::Image;

use super::{acc_devices, acc_queues};
use crate::context::{Context, Operation};
use crate::devices::{self, AccState, Target};
use crate::error::{Result, at};
use crate::map::Count;
use crate::origin::Site;
use crate::request::{self, List, Requests};
use crate::{host_memory, registry, trace};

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
        request::flatten(items(construct), host_memory::array(operands, items(construct).len()), &mut requests)?;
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
    let run = |operation: &mut Operation, requests: &mut Requests| operation.launch(construct, requests, dispatch);
    let is_done = on_gpu(construct, operands, dispatch, run).is_some();
    if !is_done && trace::active().is_some() {
        trace::begin_host_region(Site::of(construct));
    }
    is_done
}

#[unsafe(no_mangle)]
extern "C" fn ferry_host_region_end() {
    if trace::active().is_some() {
        trace::end_host_region();
    }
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
