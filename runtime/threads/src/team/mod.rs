//! Teams and their members.
//!
//! A team's primary thread changes the team only between regions, and only where a region differs from the last one.
//! So what the workers read of it stays in their caches.

mod affinity;
mod barrier;
mod cancel;
mod fork;
mod league;
pub mod reduce;
mod region;

use std::cell::{Cell, OnceCell, UnsafeCell};
use std::ffi::c_void;
use std::sync::atomic::AtomicU32;

pub use fork::Request;
pub use league::forget_leagues;

use crate::bell::{Bell, Padded};
use crate::pool::Thread;
use crate::settings::{Controls, Policy, settings};
use crate::share::{Progress, Ranges, Shares};
use crate::task::{Queue, Queues, Returned, Tasks};

pub type Body = unsafe extern "C" fn(*mut c_void);

/// A function of the program, and its argument.
#[derive(Clone, Copy)]
pub struct Job {
    body: Body,
    data: *mut c_void,
}

impl Job {
    /// # Safety
    /// `body(data)` may be called, from any thread, for as long as the job is used.
    pub unsafe fn new(body: Body, data: *mut c_void) -> Self {
        Self { body, data }
    }

    #[inline]
    pub fn run(self) {
        // SAFETY: that is the promise made to `new`.
        unsafe { (self.body)(self.data) }
    }
}

/// What stays the same throughout a region.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Shape {
    pub size: u32,
    pub level: u32,
    pub active_level: u32,
    /// Several threads could have run the region, whatever its size is.
    pub threads_are_free: bool,
    /// The member that met the construct.
    pub parent: Option<&'static Member>,
    pub controls: Controls,
    pub group: Group,
    policy: Policy,
    /// The members only stand in for threads, and run the teams of this league.
    league: Option<league::League>,
}

/// A contention group: an initial thread and all teams under it.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Group {
    pub number: u32,
    /// The size of its league.
    pub count: u32,
    pub thread_limit: u32,
    /// The member that gathers this team's part in the league's reductions. Without one they complete at once.
    collector: Option<&'static Member>,
}

#[derive(Default)]
pub struct Team {
    shape: UnsafeCell<Shape>,
    members: UnsafeCell<Vec<&'static Member>>,
    cancelled: cancel::Cancelled,
    tasking: region::Tasking,
    pub shares: Shares,
    pub queues: Queues,
    /// For all waits of its members.
    pub bell: Padded<Bell>,
    barrier: barrier::Barrier,
    /// In a group's outermost active team, the workers of all teams nested in it. Kept only under a thread limit.
    nested_workers: Padded<AtomicU32>,
}

/// A thread's part in a team.
#[repr(C)]
pub struct Member {
    pub team: &'static Team,
    pub number: u32,
    thread: Cell<&'static Thread>,
    pub own: Padded<Own>,
    result: Padded<region::Outcome>,
    /// The primary thread's own count of this member's reports.
    awaited: Padded<Cell<u32>>,
    pub ranges: Padded<Ranges>,
    pub queue: Padded<Queue>,
    pub returned: Padded<Returned>,
}

/// What only the member's thread uses.
#[derive(Default)]
pub struct Own {
    pub tasks: Tasks,
    pub progress: Progress,
    /// The thread's last busy worker before this member hired its team.
    last_busy: Cell<Option<&'static Thread>>,
    /// The barrier's count when all members have arrived where this one last did.
    barrier_goal: Cell<u64>,
    next_policy: Cell<Option<Policy>>,
    /// The team's size and the place when its affinity was last displayed.
    displayed: Cell<Option<(u32, Option<u32>)>>,
    /// The team for the regions that this member starts.
    inner: OnceCell<&'static Team>,
    /// Which of its league's parts it is running.
    part: Cell<u32>,
}

// SAFETY: see the module's comment; all else is atomic, or the member's own.
unsafe impl Sync for Team {}
// SAFETY: likewise.
unsafe impl Sync for Member {}

impl PartialEq for Member {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Team {
    pub fn new() -> &'static Self {
        Box::leak(Box::default())
    }

    /// Makes this the team of one round a thread of the program's own.
    pub fn begin_initial(&'static self, thread: &'static Thread) -> &'static Member {
        let group = Group { number: 0, count: 1, thread_limit: settings().thread_limit, collector: None };
        self.set_shape(Shape { size: 1, controls: settings().initial, group, ..Shape::default() });
        let member = self.seat(0, thread);
        member.end_worksharing();
        member.begin();
        member
    }

    #[inline]
    pub fn shape(&self) -> &Shape {
        // SAFETY: it changes only between regions, and no member keeps a reference beyond its region.
        unsafe { &*self.shape.get() }
    }

    #[inline]
    pub fn members(&self) -> &[&'static Member] {
        // SAFETY: as for the shape.
        let members = unsafe { &*self.members.get() };
        &members[..self.shape().size as usize]
    }

    #[inline]
    fn set_shape(&self, shape: Shape) {
        // SAFETY: only the primary thread calls this, between regions.
        unsafe { *self.shape.get() = shape };
    }

    /// Gives a number, at most one above the highest so far, to a thread.
    #[inline]
    fn seat(&'static self, number: u32, thread: &'static Thread) -> &'static Member {
        // SAFETY: only the primary thread calls this, between regions.
        let members = unsafe { &mut *self.members.get() };
        if number as usize == members.len() {
            members.push(Member::new(self, number, thread));
        }
        let member = members[number as usize];
        if !std::ptr::eq(member.thread(), thread) {
            member.thread.set(thread);
        }
        member
    }
}

impl Member {
    #[cold]
    fn new(team: &'static Team, number: u32, thread: &'static Thread) -> &'static Self {
        let member: &Self = Box::leak(Box::new(Self {
            team,
            number,
            thread: thread.into(),
            own: Padded::default(),
            result: Padded::default(),
            awaited: Padded::default(),
            ranges: Padded::default(),
            queue: Padded::default(),
            returned: Padded::default(),
        }));
        member.own.tasks.implicit.set_home(member);
        member
    }

    #[inline]
    pub fn thread(&self) -> &'static Thread {
        self.thread.get()
    }

    #[inline]
    pub fn shape(&self) -> &'static Shape {
        self.team.shape()
    }

    #[inline]
    pub fn is_alone(&self) -> bool {
        self.shape().size == 1
    }

    #[inline]
    pub fn controls(&self) -> Controls {
        self.task().controls.get()
    }

    pub fn change_controls(&self, change: impl FnOnce(&mut Controls)) {
        let mut controls = self.controls();
        change(&mut controls);
        self.task().controls.set(controls);
    }

    /// The rest of the team, from the next number on.
    #[inline]
    pub fn others(&self) -> impl Iterator<Item = &'static Member> + use<> {
        let (before, from) = self.team.members().split_at(self.number as usize);
        from[1..].iter().chain(before).copied()
    }

    /// This member, and those that enclose it in its contention group, innermost first.
    pub fn lineage(&'static self) -> impl Iterator<Item = &'static Member> {
        std::iter::successors(Some(self), |member| member.shape().parent).take(self.shape().level as usize)
    }
}

/// The `index`th of `parts` nearly equal parts of `0..count`.
#[inline]
pub fn part_of(count: u64, parts: u32, index: u32) -> std::ops::Range<u64> {
    if parts == 1 {
        return 0..count;
    }
    let (least, longer, index) = (count / u64::from(parts), count % u64::from(parts), u64::from(index));
    let begin = index * least + index.min(longer);
    begin..begin + least + u64::from(index < longer)
}
