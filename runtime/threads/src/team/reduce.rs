//! Reductions (5.5). Members keep their partial results, and one thread adds them up in member order, so the bits are
//! the same on every run.

use std::alloc::{Layout, alloc, dealloc};
use std::mem::MaybeUninit;

use smallvec::SmallVec;

use super::{Member, Team};
use crate::report::fail;

pub type Combiner = unsafe extern "C" fn(into: *mut u8, from: *mut u8);

/// Elements that are being reduced.
#[derive(Clone, Copy)]
pub struct Reduction {
    pub shared: *mut u8,
    pub combiner: Combiner,
    pub size: usize,
    pub count: usize,
}

impl Reduction {
    /// # Safety
    /// Both point to `count` elements, which no other thread uses.
    #[inline]
    pub unsafe fn combine(&self, into: *mut u8, from: *mut u8) {
        for index in 0..self.count {
            // SAFETY: the elements exist, and the combiner is for their type.
            unsafe { (self.combiner)(into.add(index * self.size), from.add(index * self.size)) };
        }
    }

    fn is(&self, other: &Self) -> bool {
        let key = |it: &Self| (it.shared, it.combiner as usize, it.size, it.count);
        key(self) == key(other)
    }
}

/// Room for elements, aligned as well as their size allows.
pub enum Elements {
    Small(MaybeUninit<u128>),
    Large(*mut u8, Layout),
}

impl Elements {
    #[inline]
    pub fn new(size: usize, count: usize) -> Self {
        let bytes = size.saturating_mul(count);
        if bytes <= size_of::<u128>() {
            return Self::Small(MaybeUninit::uninit());
        }
        let layout = Layout::from_size_align(bytes, 1 << size.trailing_zeros().min(12)).ok();
        // SAFETY: the size is not zero.
        let memory = layout.map(|layout| (unsafe { alloc(layout) }, layout)).filter(|(start, _)| !start.is_null());
        let (start, layout) =
            memory.unwrap_or_else(|| fail(format_args!("no memory for a reduction of {bytes} bytes")));
        Self::Large(start, layout)
    }

    #[inline]
    fn free(&mut self) {
        if matches!(self, Self::Large(..)) {
            *self = Self::Small(MaybeUninit::uninit());
        }
    }

    #[inline]
    pub fn start(&mut self) -> *mut u8 {
        match self {
            Self::Small(value) => value.as_mut_ptr().cast(),
            Self::Large(start, _) => *start,
        }
    }
}

impl Drop for Elements {
    fn drop(&mut self) {
        if let Self::Large(start, layout) = *self {
            // SAFETY: `new` allocated it so.
            unsafe { dealloc(start, layout) }
        }
    }
}

pub struct Partial {
    reduction: Reduction,
    /// It goes on to the league, and not yet to the shared elements.
    is_for_league: bool,
    part: u32,
    elements: Elements,
}

pub type Partials = SmallVec<[Partial; 1]>;

impl Member {
    /// # Safety
    /// The reduction describes `private`, and shared elements that outlive the next barrier, or the league.
    #[inline]
    pub unsafe fn reduce(&self, reduction: Reduction, private: *mut u8, is_for_league: bool) {
        // SAFETY: the caller's promise; no other thread reduces into these elements.
        unsafe {
            if self.is_alone() {
                self.team.deliver(reduction, private, is_for_league)
            } else {
                self.keep(reduction, private, is_for_league)
            }
        }
    }

    /// After they are delivered. The member does this itself, so that other threads only ever read its outcome.
    #[inline]
    pub(super) fn forget_partials(&self) {
        if self.has_partials() {
            // SAFETY: the list is this member's while it runs.
            unsafe { (*self.result.partials.get()).clear() }
        }
    }

    #[inline]
    pub(super) fn has_partials(&self) -> bool {
        // SAFETY: the list is this member's while it runs.
        unsafe { !(*self.result.partials.get()).is_empty() }
    }

    /// # Safety
    /// As for `reduce`, and the member is the caller, or waits for it.
    unsafe fn keep(&self, reduction: Reduction, private: *mut u8, is_for_league: bool) {
        let part = self.own.part.get();
        let is_same = |kept: &&mut Partial| kept.reduction.is(&reduction) && kept.is_for_league == is_for_league;
        // SAFETY: the caller's promise.
        unsafe {
            let partials = &mut *self.result.partials.get();
            // Without this, memory would grow with a league's size, or with a run of `nowait` loops.
            if let Some(kept) = partials.iter_mut().rev().take(16).find(is_same).filter(|kept| kept.part == part) {
                return reduction.combine(kept.elements.start(), private);
            }
            let mut elements = Elements::new(reduction.size, reduction.count);
            elements.start().copy_from_nonoverlapping(private, reduction.size * reduction.count);
            partials.push(Partial { reduction, is_for_league, part, elements });
        }
    }
}

impl Team {
    /// Called by one member while all others wait.
    #[inline]
    pub(super) fn complete_reductions(&self) {
        for member in self.members() {
            // SAFETY: the others wait, and `reduce` was promised that the shared elements still exist.
            unsafe {
                let partials = &mut *member.result.partials.get();
                for kept in partials {
                    self.deliver(kept.reduction, kept.elements.start(), kept.is_for_league);
                    kept.elements.free();
                }
            }
        }
    }

    #[inline]
    unsafe fn deliver(&self, reduction: Reduction, private: *mut u8, is_for_league: bool) {
        // SAFETY: as for `reduce`. A collector waits for the team that it started.
        unsafe {
            match self.shape().group.collector.filter(|_| is_for_league) {
                Some(collector) => collector.keep(reduction, private, false),
                None => reduction.combine(reduction.shared, private),
            }
        }
    }
}
