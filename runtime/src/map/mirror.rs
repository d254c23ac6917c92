//! The tree from device ranges back to host ranges, for reverse offload and `acc_hostptr`.
//!
//! It has a lock of its own, which is never held across a driver call, so a kernel's request can always be answered.

use std::collections::BTreeSet;
use std::ops::Range;

use super::covers;
use crate::error::{Result, error};
use crate::splay::SplayTree;

#[derive(Default)]
pub struct Mirror {
    /// The device address less the host address, wrapping.
    shifts: SplayTree<u64>,
    /// The host addresses of attached pointers.
    pub attached: BTreeSet<u64>,
}

fn on_device(host: Range<u64>, shift: u64) -> Range<u64> {
    host.start.wrapping_add(shift)..host.end.wrapping_add(shift)
}

impl Mirror {
    /// A program may lend the same device memory twice; it then leads back to the first.
    pub(super) fn insert(&mut self, host: Range<u64>, shift: u64) {
        let _ = self.shifts.insert(on_device(host, shift), shift);
    }

    pub(super) fn remove(&mut self, host: Range<u64>, shift: u64) {
        if let Some(id) = self.shifts.find(on_device(host, shift)).filter(|&id| self.shifts[id] == shift) {
            self.shifts.remove(id);
        }
    }

    /// The host address of a device range, if it is mapped; an error if only a part of it is.
    pub fn host_address(&mut self, device: Range<u64>) -> Result<Option<u64>> {
        let found =
            if device.is_empty() { self.shifts.find_point(device.start) } else { self.shifts.find(device.clone()) };
        match found {
            Some(id) if !covers(&self.shifts.range(id), &device) => Err(error!("only partly mapped from the host")),
            found => Ok(found.map(|id| device.start.wrapping_sub(self.shifts[id]))),
        }
    }
}
