//! Task reductions. GCC's code initialises and combines the copies itself; the runtime gives it zeroed memory, one
//! block for each member, and finds a task's copy.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::teams::parallel_after;
use crate::allocator;
use crate::front::{array, array_mut};
use crate::pool::current;
use crate::report::fail;
use crate::task::UNKNOWN_REDUCTION;
use crate::team::{Body, Member};

#[repr(C)]
pub struct Header {
    count: usize,
    block_size: usize,
    /// It comes holding the blocks' alignment.
    start: usize,
    _unused: [usize; 3],
    end: usize,
}

/// `Header::count` of these follow the header.
#[repr(C)]
struct Item {
    original: usize,
    offset: usize,
    _unused: usize,
}

/// It lies in the frame of the construct that reduces.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Descriptor(NonNull<Header>);

impl Descriptor {
    fn header(&self) -> &Header {
        // SAFETY: the construct has not ended.
        unsafe { self.0.as_ref() }
    }

    fn items(&self) -> &[Item] {
        // SAFETY: see `Item`.
        unsafe { array(self.0.add(1).cast().as_ptr(), self.header().count) }
    }

    /// Null tells GCC's code that there is nothing to combine.
    pub fn set_blocks(self, start: usize, members: u32) {
        // SAFETY: no task uses the descriptor yet.
        let header = unsafe { &mut *self.0.as_ptr() };
        (header.start, header.end) = (start, start + header.block_size * members as usize);
    }

    fn allocate(self, members: u32) -> usize {
        let size = self.header().block_size.max(1).saturating_mul(members as usize);
        // SAFETY: the handle is predefined.
        let start = unsafe { allocator::allocate(self.header().start, size, allocator::DEFAULT, true) };
        if start.is_null() { fail(format_args!("no memory for a reduction of {size} bytes")) } else { start as usize }
    }

    /// For the group that the task has just begun.
    pub fn register(self, member: &Member) {
        self.set_blocks(self.allocate(member.shape().size), member.shape().size);
        member.task().set_foreign_reductions(self.0.as_ptr().cast());
    }

    /// Each member has a descriptor of its own, and begins a group. All get the same blocks.
    pub fn share(self, member: &'static Member) {
        let (size, is_primary) = (member.shape().size, member.number == 0);
        let mut start = if is_primary { self.allocate(size) } else { 0 };
        // SAFETY: each member passes its own word.
        unsafe { member.broadcast((&raw mut start).cast(), size_of::<usize>(), is_primary) };
        // In a cancelled region a member may get nothing from the primary thread.
        self.set_blocks(if start == 0 { self.allocate(size) } else { start }, size);
        self.begin_group(member);
    }

    fn begin_group(self, member: &Member) {
        member.begin_group();
        member.task().set_foreign_reductions(self.0.as_ptr().cast());
    }

    /// For an address in an original or a copy: where the member's copy is, and the item's original.
    fn find(self, address: usize, member: &Member) -> Option<(usize, usize)> {
        let (header, items) = (self.header(), self.items());
        let in_block =
            (header.start..header.end).contains(&address).then(|| (address - header.start) % header.block_size);
        let offset = items.iter().find(|item| item.original == address).map(|item| item.offset).or(in_block)?;
        let original = items.iter().find(|item| item.offset == offset).map_or(0, |item| item.original);
        Some((header.start + member.number as usize * header.block_size + offset, original))
    }
}

fn open_descriptors(task: &crate::task::Task) -> impl Iterator<Item = Descriptor> {
    task.foreign_reductions().filter_map(|descriptor| NonNull::new(descriptor.cast()).map(Descriptor))
}

export! {
    fn GOMP_taskgroup_reduction_register(reductions: Descriptor) {
        reductions.register(current())
    }

    fn GOMP_taskgroup_reduction_unregister(reductions: Descriptor) {
        allocator::free(reductions.header().start as *mut u8)
    }

    /// Replaces each address with that of the member's copy. The first `with_originals` get their originals too.
    fn GOMP_task_reduction_remap(count: usize, with_originals: usize, addresses: *mut usize) {
        let (member, (copies, originals)) = (current(), array_mut(addresses, count + with_originals).split_at_mut(count));
        for (index, address) in copies.iter_mut().enumerate() {
            let found = open_descriptors(&member.task()).find_map(|reductions| reductions.find(*address, member));
            let (copy, original) = found.unwrap_or_else(|| fail(UNKNOWN_REDUCTION));
            *address = copy;
            if let Some(place) = originals.get_mut(index) {
                *place = original;
            }
        }
    }

    /// The descriptor's address is the first word of `data`. Returns the size of the team.
    fn GOMP_parallel_reductions(body: Body, data: *mut c_void, threads: u32, flags: u32) -> u32 {
        let (reductions, size) = (data.cast::<Descriptor>().read(), AtomicU32::new(0));
        let first = |member: &'static Member| {
            if member.number == 0 {
                size.store(member.shape().size, Relaxed);
                reductions.set_blocks(reductions.allocate(member.shape().size), member.shape().size);
            }
            member.barrier();
            reductions.begin_group(member);
        };
        parallel_after(first, body, data, threads, flags);
        size.into_inner()
    }

    /// If the region is cancelled, other members may still use the blocks, so those are not freed.
    fn GOMP_workshare_task_reduction_unregister(is_cancelled: bool) {
        let member = current();
        let start = open_descriptors(&member.task()).next().map_or(0, |reductions| reductions.header().start);
        member.end_group();
        if !is_cancelled && !member.barrier() && member.number == 0 {
            allocator::free(start as *mut u8);
        }
    }
}
