//! The program's own device memory, for both APIs.

use ferry_device::{Device, Space, Stream, Transfer};
use ferry_plugin_host::Host;

use crate::devices::{self, Target};
use crate::error::{Result, error};
use crate::origin::Site;

/// The most that is held on the host during a copy between two GPUs.
const RELAY_BYTES: u64 = 16 << 20;

/// `size` bytes to copy. It is not empty.
#[derive(Clone, Copy)]
pub struct Run {
    pub to: u64,
    pub from: u64,
    pub size: u64,
}

/// 0 if `size` is, or if there is no room.
pub fn allocate(site: Site, device: Target, size: u64) -> Result<u64> {
    match device {
        _ if size == 0 => Ok(0),
        Some(gpu) => Ok(gpu.run(site, None, |operation| operation.allocate(size))?.unwrap_or(0)),
        None => Ok(Host.allocate(Space::Device, size).unwrap_or(0)),
    }
}

pub fn free(site: Site, device: Target, address: u64) -> Result<()> {
    match devices::known_gpus().iter().find(|gpu| gpu.owns(address)) {
        Some(gpu) => gpu.run(site, None, |operation| {
            operation.free(address);
            Ok(())
        }),
        None if address == 0 => Ok(()),
        // SAFETY: the program got the address from `allocate` on the host.
        None if device.is_none() => Ok(unsafe { Host.free(Space::Device, address) }?),
        None => Err(error!("{address:#x} was not allocated on the device, or has been freed already")),
    }
}

pub fn fill(site: Site, device: Target, address: u64, byte: u8, size: u64) -> Result<()> {
    within(site, device, None, (size > 0).then_some((Transfer::Fill { device: address, byte }, size)).into_iter())
}

fn within(
    site: Site,
    device: Target,
    queue: Option<i64>,
    mut transfers: impl Iterator<Item = (Transfer, u64)>,
) -> Result<()> {
    match device {
        Some(gpu) => gpu.run(site, queue, |operation| {
            transfers.try_for_each(|(transfer, size)| operation.transfer(transfer, size))
        }),
        // SAFETY: the program vouches for the addresses, and the host's transfers are over when they return.
        None => Ok(transfers.try_for_each(|(transfer, size)| unsafe { Host.transfer(Stream(0), transfer, size) })?),
    }
}

/// Copies between any two devices. Between two GPUs the copy follows the queue on both, and is then synchronous.
pub fn copy(site: Site, to: Target, from: Target, queue: Option<i64>, runs: &[Run]) -> Result<()> {
    let runs = runs.iter().filter(|run| run.size > 0);
    if runs.clone().any(|run| run.to == 0 || run.from == 0) {
        return Err(error!("cannot copy to or from a null pointer"));
    }
    match (to, from) {
        (Some(gpu), None) => {
            gpu.run(site, queue, |operation| operation.upload(runs.map(|run| (run.from..run.from + run.size, run.to))))
        }
        (None, Some(gpu)) => {
            gpu.run(site, queue, |operation| operation.download(runs.map(|run| (run.to..run.to + run.size, run.from))))
        }
        (Some(receiver), Some(sender)) if !std::ptr::eq(receiver, sender) => {
            queue.map_or(Ok(()), |_| sender.wait(queue, None).and_then(|()| receiver.wait(queue, None)))?;
            runs.copied().try_for_each(|run| relay(site, to, from, run))
        }
        _ => within(site, to, queue, runs.map(|&Run { to, from, size }| (Transfer::Copy { to, from }, size))),
    }
}

fn relay(site: Site, to: Target, from: Target, run: Run) -> Result<()> {
    let mut buffer = vec![0u8; run.size.min(RELAY_BYTES) as usize];
    let host = buffer.as_mut_ptr() as u64;
    (0..run.size).step_by(RELAY_BYTES as usize).try_for_each(|offset| {
        let size = RELAY_BYTES.min(run.size - offset);
        copy(site, None, from, None, &[Run { to: host, from: run.from + offset, size }])?;
        copy(site, to, None, None, &[Run { to: run.to + offset, from: host, size }])
    })
}

/// Whether the host range is mapped on the device.
pub fn is_present(device: Target, start: u64, size: u64) -> Result<bool> {
    match device.filter(|gpu| !gpu.setup.shares_memory) {
        Some(gpu) => gpu.with_map(|map| map.device_address(start..start.saturating_add(size)).is_some()),
        None => Ok(true),
    }
}

/// The device address of a host range, or 0.
pub fn device_address(site: Site, device: Target, start: u64, size: u64) -> Result<u64> {
    match device.filter(|gpu| !gpu.setup.shares_memory) {
        Some(gpu) => gpu.run(site, None, |operation| {
            Ok(operation.map().device_address(start..start.saturating_add(size)).unwrap_or(0))
        }),
        None => Ok(start),
    }
}
