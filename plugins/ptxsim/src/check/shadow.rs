//! What is known about each byte of a memory: whether anything wrote it, and who last used it.
//!
//! An access is recorded under its first byte alone, so two accesses meet only if they start at one address. The records
//! of each kind and each address modulo 8 are an array of their own; an array of `double`s that is only read then needs
//! as much again as itself, and the rest of the reserved space is never touched.

use parking_lot::Mutex;
use rustix::mm::{self, Advice, MapFlags, ProtFlags};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The site number that stands for all later ones.
pub const MAX_SITE: u32 = (1 << 12) - 1;
/// Bytes past the end that have a shadow too, so that an access needs only its start checked.
const SLACK: usize = 32;
const PLANES: usize = 3 * 8;

static SPARE: Mutex<Vec<Shadow>> = Mutex::new(Vec::new());

/// An access: below a clear sign bit, 39 bits of stamp (see `order`), 10 of thread, 12 of site, and two flags.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Record(u64);

impl Record {
    #[inline(always)]
    pub fn new(stamp: u64, thread: usize, site: u32, atomic: bool, read_only: bool) -> Record {
        let flags = u64::from(atomic) << 1 | u64::from(read_only);
        Record(stamp << 24 | (thread as u64) << 14 | u64::from(site) << 2 | flags)
    }

    /// The same access by a later lane of the warp.
    #[inline(always)]
    pub fn for_lane(self, lane: usize) -> Record {
        Record(self.0 + ((lane as u64) << 14))
    }

    #[inline(always)]
    pub fn stamp(self) -> u64 {
        self.0 >> 24
    }

    #[inline(always)]
    pub fn thread(self) -> usize {
        (self.0 >> 14) as usize % 1024
    }

    pub fn site(self) -> u32 {
        (self.0 >> 2) as u32 & MAX_SITE
    }

    #[inline(always)]
    pub fn is_atomic(self) -> bool {
        self.0 & 2 != 0
    }

    #[inline(always)]
    pub fn is_read_only(self) -> bool {
        self.0 & 1 != 0
    }
}

/// Holds a record. Blocks on other host threads may replace it at any time, which at worst hides a race.
#[derive(Clone, Copy)]
pub struct Cell<'a>(&'a AtomicU64);

impl Cell<'_> {
    #[inline(always)]
    pub fn get(self) -> Record {
        Record(self.0.load(Relaxed))
    }

    #[inline(always)]
    pub fn set(self, record: Record) {
        self.0.store(record.0, Relaxed);
    }
}

pub struct Shadow {
    /// The planes of records, then a byte for each byte that is not 0 while nothing has written it.
    storage: *mut u8,
    bytes: usize,
    /// In records.
    plane: usize,
}

// SAFETY: records are atomics, and the marks are plain bytes to which no reference is made, as in a `Region`.
unsafe impl Send for Shadow {}
// SAFETY: as for `Send`.
unsafe impl Sync for Shadow {}

impl Shadow {
    /// It lasts until the process ends.
    pub fn new(bytes: usize) -> std::io::Result<Shadow> {
        // The odd cache lines keep the planes out of each other's cache sets.
        let plane = (bytes + SLACK).div_ceil(8).next_multiple_of(512) + 3 * 8;
        let (access, flags) = (ProtFlags::READ | ProtFlags::WRITE, MapFlags::PRIVATE | MapFlags::NORESERVE);
        // SAFETY: a new mapping, with room for the marks as for one more plane.
        let storage = unsafe { mm::mmap_anonymous(std::ptr::null_mut(), (PLANES + 1) * plane * 8, access, flags) }?;
        Ok(Shadow { storage: storage.cast(), bytes, plane })
    }

    /// One for a block's shared memory, which may hold the records of blocks that have ended.
    pub fn borrow(bytes: usize) -> std::io::Result<Shadow> {
        let mut spare = SPARE.lock();
        match spare.iter().rposition(|shadow| shadow.bytes >= bytes) {
            Some(index) => Ok(spare.swap_remove(index)),
            None => Shadow::new(bytes.next_power_of_two()),
        }
    }

    pub fn give_back(self) {
        SPARE.lock().push(self);
    }

    #[inline(always)]
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The last write at an offset, and two reads since.
    #[inline(always)]
    pub fn cells(&self, offset: usize) -> [Cell<'_>; 3] {
        assert!(offset < self.bytes + SLACK);
        let first = self.storage.cast::<u64>().wrapping_add(offset % 8 * 3 * self.plane + offset / 8);
        // SAFETY: each plane has a record for each 8 bytes of the memory and its slack.
        [0, 1, 2].map(|kind| Cell(unsafe { AtomicU64::from_ptr(first.add(kind * self.plane)) }))
    }

    /// Whether a read of a run of elements has nothing to find or to record: all is written, by an earlier launch, and
    /// two threads have read it since `oldest`, one of them outside the stamps `own`. The run is a multiple of 8 bytes.
    #[inline(always)]
    pub fn is_settled(&self, run: Range<usize>, element_bytes: usize, oldest: u64, own: Range<u64>) -> bool {
        let [oldest, own_start, own_end] = [oldest, own.start, own.end].map(|stamp| (stamp << 24) as i64);
        let (marks, words) = (self.marks(run.start, run.len()).cast::<u64>(), run.len() / 8);
        // Each comparison is the sign of a difference, so that the loops are vectorised.
        let settled =
            |write: i64, read: i64| (write - oldest) & !(read - oldest) & ((read - own_start) | !(read - own_end));
        let is_read = |start: usize| {
            let [writes, _, reads] = self.cells(start).map(|cell| cell.0.as_ptr().cast::<i64>());
            // SAFETY: the run's records in a plane follow each other.
            (0..words).fold(-1, |all, word| all & unsafe { settled(*writes.add(word), *reads.add(word)) }) < 0
        };
        // SAFETY: `marks` has checked the run.
        let is_written = || (0..words).fold(0, |any, word| any | unsafe { marks.add(word).read_unaligned() }) == 0;
        (run.start..run.start + 8).step_by(element_bytes).all(is_read) && is_written()
    }

    /// For memory that passes from one owner to another within a launch.
    pub fn forget_accesses(&self, offset: usize, bytes: usize) {
        let cells = (offset..offset + bytes).flat_map(|offset| self.cells(offset));
        cells.filter(|cell| cell.get() != Record(0)).for_each(|cell| cell.set(Record(0)));
    }

    /// For memory that has gone back to the system.
    pub fn discard(&self, offset: usize, bytes: usize) {
        self.marks(offset, bytes);
        for plane in 0..=PLANES {
            let start = self.storage.wrapping_add(plane * self.plane * 8 + offset);
            let skipped = start.align_offset(4096).min(bytes);
            // SAFETY: whole pages of the range's own shadow. If the advice fails they merely stay resident.
            let _ = unsafe { mm::madvise(start.add(skipped).cast(), (bytes - skipped) & !4095, Advice::LinuxDontNeed) };
        }
    }

    /// A bit for each of up to 8 bytes that nothing has written.
    #[inline(always)]
    pub fn unwritten(&self, offset: usize, bytes: usize) -> u8 {
        // SAFETY: `marks` has checked the range.
        let marks = unsafe { self.marks(offset, 8).cast::<u64>().read_unaligned() };
        (marks.wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8 & (0xff >> (8 - bytes))
    }

    /// The opposite of [`Shadow::unwritten`].
    pub fn set_unwritten(&self, offset: usize, bytes: usize, bits: u8) {
        let marks = self.marks(offset, bytes);
        // SAFETY: `marks` has checked the range.
        (0..bytes).for_each(|byte| unsafe { marks.add(byte).write_volatile(bits >> byte & 1) });
    }

    pub fn mark(&self, offset: usize, bytes: usize, written: bool) {
        // SAFETY: `marks` has checked the range.
        unsafe { self.marks(offset, bytes).write_bytes(u8::from(!written), bytes) };
    }

    pub fn copy_marks(&self, offset: usize, (source, from): (&Shadow, usize), bytes: usize) {
        // SAFETY: `marks` has checked both ranges.
        unsafe { self.marks(offset, bytes).copy_from(source.marks(from, bytes), bytes) };
    }

    #[inline(always)]
    fn marks(&self, offset: usize, bytes: usize) -> *mut u8 {
        assert!(offset + bytes <= self.bytes + SLACK);
        self.storage.wrapping_add(PLANES * self.plane * 8 + offset)
    }
}
