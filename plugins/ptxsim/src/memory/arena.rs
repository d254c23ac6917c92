//! One device's global memory: an allocator over reserved address space, and a record of what lies where.

use super::{GLOBAL, Region, WINDOW_BITS};
use crate::check::Shadow;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use rustix::mm::{self, Advice, MapFlags, ProtFlags};
use std::collections::{BTreeMap, VecDeque};

/// The alignment that `cuMemAlloc` promises, and the least gap between allocations.
const ALIGN: usize = 256;
/// Freed slots of one size wait until they add up to this, so that a use after free finds nothing there.
const QUARANTINE_BYTES: usize = 256 << 10;
/// Slots of this size start on a page, and go back to the system when freed.
const LARGE_BYTES: usize = 4 << 20;
const PAGE_ALIGN: usize = 64 << 10;

/// Who may free an allocation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Driver,
    Module,
    Malloc,
}

pub struct Arena {
    /// The device address of the region's first byte.
    pub base: u64,
    pub region: Region,
    pub capacity: usize,
    /// Present if kernels are checked.
    pub shadow: Option<Shadow>,
    pub(super) book: Mutex<Book>,
}

#[derive(Default)]
pub(super) struct Book {
    /// By offset. A freed slot stays until it is used again.
    pub slots: BTreeMap<usize, Slot>,
    /// By offset. Only a fault's report searches these, so they need no order.
    pub labels: FxHashMap<usize, Label>,
    pub names: FxHashMap<Box<[u8]>, u32>,
    free: FxHashMap<usize, VecDeque<usize>>,
    /// The live allocation that the last look-up found, as most copies go to the same pool.
    recent: std::ops::Range<usize>,
    reserved: usize,
    next: usize,
    used: usize,
    heap_used: usize,
    labels_made: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub bytes: usize,
    pub origin: Origin,
    pub live: bool,
    /// `Book::labels_made` at allocation: older labels spoke of an earlier owner.
    pub born: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Label {
    pub bytes: usize,
    pub host: u64,
    pub serial: u64,
    pub element_bytes: u32,
    pub name: u32,
}

/// What a range of memory holds. Zero or empty means unknown.
pub struct Name<'a> {
    pub variable: &'a [u8],
    pub host: u64,
    pub element_bytes: usize,
}

impl Arena {
    pub fn new(device: usize, capacity: usize, check: bool) -> std::io::Result<Arena> {
        // Slots are never merged, so each size class needs address space of its own.
        let reserved = (capacity * 4).next_multiple_of(1 << 30) + (1 << 30);
        let (access, flags) = (ProtFlags::READ | ProtFlags::WRITE, MapFlags::PRIVATE | MapFlags::NORESERVE);
        // SAFETY: a new mapping of the size that the region needs, which is never unmapped.
        let region = unsafe {
            let storage = mm::mmap_anonymous(std::ptr::null_mut(), Region::storage_bytes(reserved), access, flags)?;
            Region::new(storage.cast(), reserved)
        };
        let book = Mutex::new(Book { reserved, next: PAGE_ALIGN, ..Book::default() });
        let shadow = check.then(|| Shadow::new(reserved)).transpose()?;
        Ok(Arena { base: GLOBAL + ((device as u64) << WINDOW_BITS), region, capacity, shadow, book })
    }

    pub fn available(&self) -> usize {
        self.capacity - self.book.lock().used
    }

    /// The bytes that device code holds from `malloc`.
    pub fn heap_used(&self) -> usize {
        self.book.lock().heap_used
    }

    /// Poisoned memory, aligned to 256 or to `align`, which is at most 64 KiB.
    pub fn allocate(&self, bytes: usize, align: usize, origin: Origin) -> Option<u64> {
        let mut book = self.book.lock();
        if bytes > self.capacity - book.used {
            return None;
        }
        let offset = book.take_slot(slot_bytes(bytes), align)?;
        let born = book.labels_made;
        book.slots.insert(offset, Slot { bytes, origin, live: true, born });
        book.used += bytes;
        book.heap_used += if origin == Origin::Malloc { bytes } else { 0 };
        drop(book);
        self.open(offset, bytes);
        if let Some(shadow) = self.shadow.as_ref().filter(|_| origin == Origin::Malloc) {
            shadow.forget_accesses(offset, bytes);
        }
        Some(self.base + offset as u64)
    }

    fn open(&self, offset: usize, bytes: usize) {
        self.region.open(offset, bytes);
        self.region.poison(offset, bytes);
        self.shadow.iter().for_each(|shadow| shadow.mark(offset, bytes, false));
    }

    /// The shadow and the offset there, if this checked arena's storage is at the host address `storage`.
    pub fn shadow_of(&self, storage: usize) -> Option<(&Shadow, usize)> {
        let offset = storage.wrapping_sub(self.region.pointer(0) as usize);
        self.shadow.as_ref().filter(|shadow| offset < shadow.bytes()).map(|shadow| (shadow, offset))
    }

    /// False unless a live allocation of that origin starts at `address`.
    pub fn free(&self, address: u64, origin: Origin) -> bool {
        let offset = self.offset(address);
        let mut book = self.book.lock();
        let Some(slot) = book.slots.get_mut(&offset).filter(|slot| slot.live && slot.origin == origin) else {
            return false;
        };
        slot.live = false;
        let bytes = slot.bytes;
        self.region.close(offset, bytes);
        if slot_bytes(bytes) >= LARGE_BYTES {
            // SAFETY: the pages are this slot's alone. If the advice fails they merely stay resident.
            let _ = unsafe { mm::madvise(self.region.pointer(offset).cast(), bytes, Advice::LinuxDontNeed) };
            self.shadow.iter().for_each(|shadow| shadow.discard(offset, bytes));
        }
        book.used -= bytes;
        book.heap_used -= if origin == Origin::Malloc { bytes } else { 0 };
        book.recent = 0..0;
        book.free.entry(slot_bytes(bytes)).or_default().push_back(offset);
        true
    }

    /// Frees everything, as when the context is destroyed.
    pub fn clear(&self) {
        let slots = self.book.lock().slots.clone();
        for (offset, slot) in slots {
            self.free(self.base + offset as u64, slot.origin);
        }
    }

    /// Where a range is stored, if one live allocation holds all of it.
    pub fn storage(&self, address: u64, bytes: usize) -> Option<*mut u8> {
        let offset = self.offset(address);
        self.book.lock().holds(offset, bytes).then(|| self.region.pointer(offset))
    }

    /// The start and size of the live allocation that holds `address`.
    pub fn allocation(&self, address: u64) -> Option<(u64, usize)> {
        let mut book = self.book.lock();
        book.holds(self.offset(address), 1).then(|| (self.base + book.recent.start as u64, book.recent.len()))
    }

    /// Opens part of an allocation to kernels, with fresh contents and a name.
    pub fn open_range(&self, address: u64, bytes: usize, name: &Name) {
        let offset = self.offset(address);
        let mut book = self.book.lock();
        if book.holds(offset, bytes) {
            book.label(offset, bytes, name);
            self.open(offset, bytes);
        }
    }

    /// Closes part of an allocation to kernels. Its name stays, for reports of a use after free.
    pub fn close_range(&self, address: u64, bytes: usize) {
        let offset = self.offset(address);
        if self.book.lock().holds(offset, bytes) {
            self.region.close(offset, bytes);
        }
    }

    pub(super) fn offset(&self, address: u64) -> usize {
        address.wrapping_sub(self.base) as usize
    }
}

impl Book {
    fn take_slot(&mut self, size: usize, align: usize) -> Option<usize> {
        let start = self.next.next_multiple_of(if size >= LARGE_BYTES { PAGE_ALIGN } else { align.max(ALIGN) });
        let has_room = start + size <= self.reserved;
        let free = self.free.entry(size).or_default();
        let has_waited = free.len().saturating_sub(1) * size >= QUARANTINE_BYTES;
        if (has_waited || !has_room) && free.front().is_some_and(|offset| offset.is_multiple_of(align)) {
            return free.pop_front();
        }
        has_room.then(|| {
            self.next = start + size;
            start
        })
    }

    fn holds(&mut self, offset: usize, bytes: usize) -> bool {
        if !self.recent.contains(&offset) {
            match self.slots.range(..=offset).next_back() {
                Some((&start, slot)) if slot.live => self.recent = start..start + slot.bytes,
                _ => return false,
            }
        }
        offset.saturating_add(bytes) <= self.recent.end
    }

    fn label(&mut self, offset: usize, bytes: usize, name: &Name) {
        let id = self.names.get(name.variable).copied().unwrap_or_else(|| {
            let id = self.names.len() as u32;
            self.names.insert(name.variable.into(), id);
            id
        });
        let element_bytes = u32::try_from(name.element_bytes).unwrap_or(0);
        self.labels.insert(offset, Label { bytes, host: name.host, serial: self.labels_made, element_bytes, name: id });
        self.labels_made += 1;
    }
}

/// An allocation with the gap after it, which grows with it so that an overrun by a row of a matrix is caught.
pub(super) fn slot_bytes(bytes: usize) -> usize {
    (bytes + (bytes / 8).max(ALIGN)).next_power_of_two()
}
