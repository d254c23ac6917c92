//! One device's map from host ranges to device memory, for both OpenACC and OpenMP.
//!
//! The map only decides. Entering, exiting or updating a construct's requests changes its entries and counts, and
//! leaves a list of [`Step`]s for the caller to carry out before the map's lock is released.

mod attach;
mod enter;
mod exit;
mod layout;
mod mirror;
#[cfg(test)]
mod tests;
mod usage;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

pub use enter::allocate;
use ferry_abi::construct::Family;
pub use layout::{Group, groups};
pub use mirror::Mirror;
use parking_lot::Mutex;

use crate::error::{Error, Result, error};
use crate::origin::{Origin, Site, Text};
use crate::request::Request;
use crate::splay::{Id, SplayTree};
use crate::work::{Allocation, Place, Step, Users};

/// The count that a construct holds its data by. OpenMP has only the dynamic one, but its kernels use the structured
/// one so that nothing can take memory from under them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    Structured,
    Dynamic,
}

#[derive(Clone, Copy, Debug)]
pub struct Rules {
    pub family: Family,
    pub count: Count,
    /// A kernel is to use what is entered.
    pub is_for_kernel: bool,
    pub site: Site,
}

enum Storage {
    Own(Allocation),
    /// Siblings keep their distances in one allocation.
    Shared(Arc<Allocation>),
    /// The program's own device memory, from `acc_map_data` or `omp_target_associate_ptr`. Counts do not free it.
    Lent,
    /// A device variable, which stays for as long as its image does.
    Variable,
}

struct Entry {
    /// The device address less the host address, wrapping.
    shift: u64,
    storage: Storage,
    counts: [u32; 2],
    /// The last pass that made it, and the last that counted it.
    created: u64,
    counted: u64,
    users: Users,
    origin: Origin,
}

impl Entry {
    fn is_unused(&self) -> bool {
        self.counts == [0; 2] && matches!(self.storage, Storage::Own(_) | Storage::Shared(_))
    }
}

#[derive(Default)]
pub struct Map {
    entries: SplayTree<Entry>,
    /// The base and the start of each entry whose base lies outside it, as in `a[1:n]`. Such a base is translated with
    /// the entry (OpenMP 5.2, section 5.8.6).
    outer_bases: BTreeSet<(u64, u64)>,
    /// By the host address of the pointer.
    attachments: BTreeMap<u64, attach::Attachment>,
    /// The start and end of each `link` variable.
    pub links: BTreeMap<u64, u64>,
    /// The `link` variables whose device address has changed, with that address.
    pub relinked: Vec<(u64, u64)>,
    mirror: Option<Arc<Mutex<Mirror>>>,
    /// Counts the calls of `enter` and `exit`.
    pass: u64,
    pub usage: usage::Usage,
    pub steps: Vec<Step>,
}

fn covers(outer: &Range<u64>, inner: &Range<u64>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

impl Map {
    /// The device address of `range`, if all of it is in one entry. An empty range stands for its first byte.
    pub fn device_address(&mut self, range: Range<u64>) -> Option<u64> {
        let id = self.entries.find_byte(range.start).or_else(|| self.entries.find(range.start..range.start))?;
        covers(&self.entries.range(id), &range).then(|| range.start.wrapping_add(self.entries[id].shift))
    }

    /// The entry that a pointer with this value belongs to.
    fn pointee(&mut self, address: u64) -> Option<Id> {
        if address == 0 {
            return None;
        }
        self.entries.find_byte(address).or_else(|| {
            match self.outer_bases.range((address, 0)..=(address, u64::MAX)).next() {
                Some(&(_, start)) => self.entries.find_byte(start),
                None => self.entries.find_point(address),
            }
        })
    }

    pub fn translate(&mut self, address: u64) -> Option<u64> {
        self.pointee(address).map(|id| address.wrapping_add(self.entries[id].shift))
    }

    /// The tree that leads back from device ranges. It is built when first needed, and kept current from then on.
    pub fn mirror(&mut self) -> &Arc<Mutex<Mirror>> {
        self.mirror.get_or_insert_with(|| {
            let mut mirror = Mirror::default();
            self.entries.iter().for_each(|(range, entry)| mirror.insert(range, entry.shift));
            mirror.attached.extend(self.attachments.keys());
            Arc::new(Mutex::new(mirror))
        })
    }

    /// Maps `range` to device memory that the program owns.
    pub fn lend(&mut self, range: Range<u64>, device: u64, origin: Origin) -> Result<()> {
        self.insert(range.clone(), device.wrapping_sub(range.start), Storage::Lent, origin).map(|_| ())
    }

    /// Undoes [`Map::lend`].
    pub fn take_back(&mut self, start: u64) -> Result<()> {
        let found = self.entries.find(start..start).or_else(|| self.entries.find_byte(start));
        let id = found.ok_or_else(|| error!("the address {start:#x} is not mapped"))?;
        if !matches!(self.entries[id].storage, Storage::Lent) || self.entries.range(id).start != start {
            return Err(error!(
                "{start:#x} does not start data on the program's own device memory; it is in {}",
                self.describe(id)
            ));
        }
        if self.entries[id].counts[Count::Structured as usize] > 0 {
            return Err(error!("{}, is still in use by a data region", self.describe(id)));
        }
        self.remove(id);
        Ok(())
    }

    pub fn add_variable(&mut self, range: Range<u64>, device: u64, origin: Origin) -> Result<()> {
        self.insert(range.clone(), device.wrapping_sub(range.start), Storage::Variable, origin).map(|_| ())
    }

    pub fn remove_variable(&mut self, range: Range<u64>) {
        if let Some(id) = self.entries.find(range) {
            self.remove(id);
        }
    }

    fn insert(&mut self, range: Range<u64>, shift: u64, storage: Storage, origin: Origin) -> Result<Id> {
        if let Some(other) = self.entries.find(range.clone()) {
            return Err(error!("{}, overlaps {}", origin.describe(&range), self.describe(other)));
        }
        self.outer_bases.extend(outer_base(&range, &origin));
        if let Some(mirror) = &self.mirror {
            mirror.lock().insert(range.clone(), shift);
        }
        for (&link, _) in self.links.range(..range.end).rev().take_while(|&(_, &end)| range.start < end) {
            self.relinked.push((link, link.wrapping_add(shift)));
        }
        let entry =
            Entry { shift, storage, counts: [0; 2], created: self.pass, counted: 0, users: Users::default(), origin };
        Ok(self.entries.insert(range, entry).unwrap_or_else(|_| unreachable!("the range was just found free")))
    }

    fn remove(&mut self, id: Id) {
        self.note_use(id);
        let range = self.entries.range(id);
        let entry = self.entries.remove(id);
        if let Some(key) = outer_base(&range, &entry.origin) {
            self.outer_bases.remove(&key);
        }
        self.forget_attachments(range.clone());
        if let Some(mirror) = &self.mirror {
            mirror.lock().remove(range.clone(), entry.shift);
        }
        let allocation = match entry.storage {
            Storage::Own(allocation) => Some(allocation),
            Storage::Shared(allocation) => Arc::into_inner(allocation),
            Storage::Lent | Storage::Variable => None,
        };
        self.steps.extend(allocation.map(|allocation| Step::Free(allocation.block)));
    }

    /// Where the byte at `host`, in the entry, is on the device.
    fn place(&self, id: Id, host: u64) -> Place {
        let entry = &self.entries[id];
        let arena = match &entry.storage {
            Storage::Own(allocation) => allocation.block.arena(),
            Storage::Shared(allocation) => allocation.block.arena(),
            Storage::Lent | Storage::Variable => self.entries.range(id).start.wrapping_add(entry.shift),
        };
        Place { address: host.wrapping_add(entry.shift), arena }
    }

    /// Plans to copy the part of `range` that is in the entry to the device. Attached pointers are left alone.
    fn upload(&mut self, id: Id, range: Range<u64>, name: Text) {
        let (whole, entry) = (self.entries.range(id), &self.entries[id]);
        let fresh = entry.created == self.pass;
        let block = match &entry.storage {
            Storage::Own(allocation) if fresh => Some(allocation.block),
            _ => None,
        };
        self.for_each_run(id, range, |map, host| {
            let place = map.place(id, host.start);
            let extent = block.filter(|_| host == whole).map(|block| block.range());
            map.steps.push(Step::Upload { host, place, extent, fresh, name });
        });
    }

    /// The same, to the host.
    fn download(&mut self, id: Id, range: Range<u64>, name: Text) {
        self.for_each_run(id, range, |map, host| {
            let place = map.place(id, host.start);
            map.steps.push(Step::Download { host, place, name });
        });
    }

    fn describe(&self, id: Id) -> String {
        self.entries[id].origin.describe(&self.entries.range(id))
    }

    #[cold]
    fn partly_present(&self, request: &Request, id: Id) -> Error {
        error!("{} is only partly present on the device: it overlaps {}", request.describe(), self.describe(id))
    }
}

#[cold]
fn absent(request: &Request) -> Error {
    error!("{} is not present on the device", request.describe())
}

fn outer_base(range: &Range<u64>, origin: &Origin) -> Option<(u64, u64)> {
    match origin {
        Origin::Mapped(_, name) if !range.contains(&name.base) => Some((name.base, range.start)),
        _ => None,
    }
}
