//! Task groups (15.4) and task reductions (5.5.9).

use std::cell::{Cell, UnsafeCell};
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};

use super::{Task, TaskRef};
use crate::bell::Padded;
use crate::report::fail;
use crate::team::Member;
use crate::team::reduce::{Combiner, Elements, Reduction};

pub const UNKNOWN_REDUCTION: &str =
    "a task has an 'in_reduction' clause for a variable that no enclosing task group or construct reduces";

/// Set once any group has been cancelled. Until then no task needs to look.
static IS_ANY_CANCELLED: AtomicBool = AtomicBool::new(false);

pub struct Group {
    outer: Option<GroupRef>,
    owner: TaskRef,
    /// Its deferred tasks that are not complete, at any depth.
    pending: AtomicU32,
    is_cancelled: AtomicBool,
    /// They change only before the group has tasks.
    reductions: UnsafeCell<Vec<Copies>>,
    /// The descriptor of the reductions that GCC's code has registered, or null.
    foreign_reductions: Cell<*mut usize>,
}

/// A group that its holder is in, and which therefore has not ended.
#[derive(Clone, Copy)]
pub struct GroupRef(NonNull<Group>);

impl GroupRef {
    fn get(&self) -> &Group {
        // SAFETY: see the type.
        unsafe { self.0.as_ref() }
    }

    pub(super) fn is_of(self, task: TaskRef) -> bool {
        self.get().owner == task
    }

    pub(super) fn join(self) {
        self.get().pending.fetch_add(1, Relaxed);
    }

    /// Returns whether that was the last task. The group may be gone afterwards.
    pub(super) fn leave(self) -> bool {
        self.get().pending.fetch_sub(1, AcqRel) == 1
    }
}

/// A copy of a reduction's elements for each member, initialised when it is first used.
struct Copies {
    reduction: Reduction,
    initializer: Combiner,
    _storage: Elements,
    start: *mut u8,
    stride: usize,
    is_used: Vec<AtomicBool>,
}

impl Copies {
    /// Where `address` lies in the original or in any copy.
    fn offset_of(&self, address: *mut u8) -> Option<usize> {
        let [in_original, in_copies] =
            [self.reduction.shared, self.start].map(|start| address.addr().wrapping_sub(start.addr()));
        let is_original = in_original < (self.reduction.size * self.reduction.count).max(1);
        is_original
            .then_some(in_original)
            .or((in_copies < self.stride * self.is_used.len()).then(|| in_copies % self.stride))
    }

    fn copy(&self, number: usize) -> *mut u8 {
        self.start.wrapping_add(number * self.stride)
    }
}

impl Task {
    fn groups(&self) -> impl Iterator<Item = GroupRef> {
        std::iter::successors(self.group.get(), |group| group.get().outer)
    }

    #[inline]
    pub fn is_cancelled(&self) -> bool {
        let is_in_cancelled_group = || self.groups().any(|group| group.get().is_cancelled.load(Acquire));
        self.home.get().is_some_and(|home| home.team.is_cancelled())
            || IS_ANY_CANCELLED.load(Relaxed) && is_in_cancelled_group()
    }

    pub fn cancel_group(&self) {
        if let Some(group) = self.group.get() {
            IS_ANY_CANCELLED.store(true, Relaxed);
            group.get().is_cancelled.store(true, Release);
        }
    }

    pub fn set_foreign_reductions(&self, descriptor: *mut usize) {
        self.group.get().inspect(|group| group.get().foreign_reductions.set(descriptor));
    }

    /// Innermost first.
    pub fn foreign_reductions(&self) -> impl Iterator<Item = *mut usize> {
        self.groups().map(|group| group.get().foreign_reductions.get()).filter(|descriptor| !descriptor.is_null())
    }
}

impl Member {
    pub fn begin_group(&self) {
        let owner = self.task();
        let group = Group {
            outer: owner.group.get(),
            owner,
            pending: 0.into(),
            is_cancelled: false.into(),
            reductions: UnsafeCell::default(),
            foreign_reductions: Cell::default(),
        };
        owner.group.set(Some(GroupRef(Box::leak(Box::new(group)).into())));
    }

    pub fn end_group(&self) {
        let owner = self.task();
        let Some(group) = owner.group.get().filter(|group| group.is_of(owner)) else { return };
        self.work_until(Some(owner), || group.get().pending.load(Acquire) == 0);
        // SAFETY: it came from a box, and has no tasks left.
        let group = unsafe { Box::from_raw(group.0.as_ptr()) };
        owner.group.set(group.outer);
        for copies in group.reductions.into_inner() {
            for number in (0..copies.is_used.len()).filter(|&number| copies.is_used[number].load(Relaxed)) {
                // SAFETY: the copy is initialised, and `add_reduction` was promised the original.
                unsafe { copies.reduction.combine(copies.reduction.shared, copies.copy(number)) };
            }
        }
    }

    /// Ends the groups that a jump out of a cancelled region has left open.
    #[inline]
    pub fn end_open_groups(&self) {
        while self.own.tasks.implicit.group.get().is_some() {
            self.end_group();
        }
    }

    /// # Safety
    /// The group has just begun, and the shared elements outlive it.
    pub unsafe fn add_reduction(&self, reduction: Reduction, initializer: Combiner) {
        let Some(group) = self.task().group.get() else { return };
        let members = self.shape().size as usize;
        let stride = reduction.size.saturating_mul(reduction.count).max(1).next_multiple_of(align_of::<Padded<u8>>());
        let mut storage = Elements::new(stride, members);
        let is_used = (0..members).map(|_| false.into()).collect();
        let copies = Copies { reduction, initializer, start: storage.start(), _storage: storage, stride, is_used };
        // SAFETY: no task of the group exists yet.
        unsafe { (*group.get().reductions.get()).push(copies) };
    }

    /// This member's copy of the element at `address`.
    pub fn find_reduction(&self, address: *mut u8) -> *mut u8 {
        for group in self.task().groups() {
            // SAFETY: they do not change while the group has tasks.
            let reductions = unsafe { &*group.get().reductions.get() };
            let Some((copies, offset)) =
                reductions.iter().find_map(|copies| Some((copies, copies.offset_of(address)?)))
            else {
                continue;
            };
            let (copy, is_used) = (copies.copy(self.number as usize), &copies.is_used[self.number as usize]);
            if !is_used.load(Relaxed) {
                is_used.store(true, Relaxed);
                // SAFETY: the copy is this member's, and an initializer takes the same two pointers as a combiner.
                unsafe {
                    Reduction { combiner: copies.initializer, ..copies.reduction }
                        .combine(copy, copies.reduction.shared)
                };
            }
            return copy.wrapping_add(offset);
        }
        fail(UNKNOWN_REDUCTION)
    }
}
