//! Bytes beside a shadow that says which of them a kernel may touch.

use super::POISON;
use std::ptr::null_mut;

/// Each shadow byte counts the leading bytes of a granule that are valid.
pub const GRANULE: usize = 8;

/// A view of storage that its maker owns. Kernels and the host use it at once, as they do a GPU's memory.
#[derive(Clone, Copy)]
pub struct Region {
    data: *mut u8,
    shadow: *mut u8,
    bytes: usize,
}

// SAFETY: the storage holds plain bytes and no reference to it is ever made; a race is the simulated program's own.
unsafe impl Send for Region {}
// SAFETY: as for `Send`.
unsafe impl Sync for Region {}

impl Region {
    pub const EMPTY: Region = Region { data: null_mut(), shadow: null_mut(), bytes: 0 };

    /// The storage that a region of `bytes`, a multiple of `GRANULE`, needs.
    pub fn storage_bytes(bytes: usize) -> usize {
        bytes + bytes / GRANULE
    }

    /// # Safety
    /// `storage` must be aligned to 16, hold `storage_bytes(bytes)` and outlive every use of the region.
    pub unsafe fn new(storage: *mut u8, bytes: usize) -> Region {
        Region { data: storage, shadow: storage.wrapping_add(bytes), bytes }
    }

    /// Where an aligned access of at most two granules goes, if it is valid.
    #[inline(always)]
    pub fn access(&self, offset: u64, bytes: usize) -> Option<*mut u8> {
        let offset = offset as usize;
        if offset >= self.bytes {
            return None;
        }
        let last = offset.wrapping_add(bytes).wrapping_sub(1);
        let valid = last < self.bytes && self.is_valid(last) && (bytes <= GRANULE || self.is_valid(offset | 7));
        valid.then_some(self.data.wrapping_add(offset))
    }

    /// Whether accesses of at most a granule at these offsets are all aligned and valid.
    #[inline(always)]
    pub fn holds_all(&self, mut offsets: impl Iterator<Item = u64>, bytes: usize) -> bool {
        offsets.all(
            #[inline(always)]
            |offset| {
                let offset = offset as usize;
                offset < self.bytes && offset & (bytes - 1) == 0 && self.is_valid(offset + bytes - 1)
            },
        )
    }

    /// Where a run of bytes starts, if all are valid.
    #[inline(always)]
    pub fn span(&self, offset: u64, bytes: usize) -> Option<*mut u8> {
        let offset = offset as usize;
        if offset >= self.bytes || bytes > self.bytes - offset {
            return None;
        }
        let last = offset + bytes - 1;
        let mut whole = GRANULE as u8;
        for granule in offset / GRANULE..last / GRANULE {
            // SAFETY: the granule lies before `last`, which is within the region.
            whole &= unsafe { *self.shadow.add(granule) };
        }
        (whole != 0 && self.is_valid(last)).then_some(self.data.wrapping_add(offset))
    }

    #[inline(always)]
    fn is_valid(&self, offset: usize) -> bool {
        // SAFETY: each caller has checked that the granule lies within the region.
        offset % GRANULE < usize::from(unsafe { *self.shadow.add(offset / GRANULE) })
    }

    pub fn pointer(&self, offset: usize) -> *mut u8 {
        self.data.wrapping_add(offset)
    }

    /// Makes a range valid, from the start of its first granule.
    pub fn open(&self, offset: usize, bytes: usize) {
        let end = self.end(offset, bytes);
        // SAFETY: `end` has checked the range.
        unsafe {
            self.shadow.add(offset / GRANULE).write_bytes(GRANULE as u8, end / GRANULE - offset / GRANULE);
            if !end.is_multiple_of(GRANULE) {
                *self.shadow.add(end / GRANULE) = (end % GRANULE) as u8;
            }
        }
    }

    pub fn close(&self, offset: usize, bytes: usize) {
        let granules = self.end(offset, bytes).div_ceil(GRANULE) - offset / GRANULE;
        // SAFETY: `end` has checked the range.
        unsafe { self.shadow.add(offset / GRANULE).write_bytes(0, granules) };
    }

    pub fn poison(&self, offset: usize, bytes: usize) {
        self.end(offset, bytes);
        // SAFETY: `end` has checked the range.
        unsafe { self.data.add(offset).write_bytes(POISON, bytes) };
    }

    fn end(&self, offset: usize, bytes: usize) -> usize {
        assert!(offset <= self.bytes && bytes <= self.bytes - offset, "a range leaves its region");
        offset + bytes
    }
}
