//! The memory of tasks. A record and its data are one block, which goes back to the free list of the member that made
//! it: so a producer and its consumers never meet in `malloc`.

use std::ops::Deref;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::Task;
use crate::report::fail;
use crate::team::Member;

/// The record, and the word before the data, which points back to it.
const HEADER: usize = (size_of::<Task>() + size_of::<usize>()).next_multiple_of(MALLOC_ALIGN);
const USUAL_DATA: usize = 128;
const MALLOC_ALIGN: usize = 16;

/// A task whose record its holder knows to exist: it is making or running it, or one of its descendants.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct TaskRef(NonNull<Task>);

// SAFETY: queues and dependences hand a task over as a whole, under a lock.
unsafe impl Send for TaskRef {}
// SAFETY: likewise.
unsafe impl Sync for TaskRef {}

/// Blocks that other threads have freed. Their owner takes all at once, so there is no ABA problem.
#[derive(Default)]
pub struct Returned {
    blocks: AtomicPtr<Task>,
}

impl Deref for TaskRef {
    type Target = Task;

    #[inline]
    fn deref(&self) -> &Task {
        // SAFETY: see the type.
        unsafe { self.0.as_ref() }
    }
}

impl TaskRef {
    #[inline]
    pub(super) fn implicit(member: &Member) -> Self {
        Self(NonNull::from(&member.own.tasks.implicit))
    }

    /// # Safety
    /// `data` came from [`Member::new_task`], and the task is not yet started.
    #[inline]
    pub unsafe fn of_data(data: *mut u8) -> Self {
        // SAFETY: the caller's promise.
        unsafe { data.cast::<Self>().sub(1).read() }
    }

    pub fn address(self) -> usize {
        self.0.addr().get()
    }

    /// The record holds nothing that needs dropping by now.
    #[inline]
    pub(super) fn free(self, member: Option<&Member>) {
        match self.home.get().filter(|_| !self.is_oversized) {
            // SAFETY: it came from `malloc`, and nothing refers to it.
            None => unsafe { libc::free(self.0.as_ptr().cast()) },
            Some(home) if Some(home) == member => self.parent.set(home.own.tasks.free.replace(Some(self))),
            Some(home) => {
                home.returned.blocks.update(Release, Relaxed, |next| {
                    self.parent.set(NonNull::new(next).map(Self));
                    self.0.as_ptr()
                });
            }
        }
    }
}

impl Task {
    /// Makes this the implicit task of a member.
    pub fn set_home(&self, home: &'static Member) {
        self.home.set(Some(home));
    }
}

impl Member {
    /// Makes a child of the running task, and returns its data.
    #[inline]
    pub fn new_task(&'static self, size: usize, align: usize) -> *mut u8 {
        match self.own.tasks.free.get().filter(|_| size <= USUAL_DATA && align <= MALLOC_ALIGN) {
            Some(block) => {
                self.own.tasks.free.set(block.parent.get());
                self.fill(block.0, HEADER, false)
            }
            None => self.new_block(size, align),
        }
    }

    #[cold]
    #[inline(never)]
    fn new_block(&'static self, size: usize, align: usize) -> *mut u8 {
        let is_oversized = size > USUAL_DATA || align > MALLOC_ALIGN;
        if !is_oversized && !self.returned.blocks.load(Relaxed).is_null() {
            self.own.tasks.free.set(NonNull::new(self.returned.blocks.swap(null_mut(), Acquire)).map(TaskRef));
            return self.new_task(size, align);
        }
        let align = align.max(MALLOC_ALIGN);
        // SAFETY: `malloc` takes any size.
        let block = unsafe { libc::malloc(size.max(USUAL_DATA).saturating_add(HEADER + align - MALLOC_ALIGN)) };
        let block = NonNull::new(block).unwrap_or_else(|| fail(format_args!("no memory for a task of {size} bytes")));
        let start = block.addr().get();
        self.fill(block.cast(), (start + HEADER).next_multiple_of(align) - start, is_oversized)
    }

    #[inline]
    fn fill(&'static self, block: NonNull<Task>, data_offset: usize, is_oversized: bool) -> *mut u8 {
        let parent = self.task();
        // SAFETY: the block is unused, and has room for the header before `data_offset`.
        unsafe {
            block.write(Task {
                controls: parent.controls.clone(),
                parent: Some(parent).into(),
                group: parent.group.clone(),
                home: Some(self).into(),
                depth: parent.depth + 1,
                is_final: parent.is_final.clone(),
                is_oversized,
                ..Task::default()
            });
            let data = block.as_ptr().cast::<u8>().add(data_offset);
            data.cast::<TaskRef>().sub(1).write(TaskRef(block));
            data
        }
    }
}
