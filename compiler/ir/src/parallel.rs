//! Parallel constructs, which stay abstract until the target is known. Both directive families reduce to these.
//!
//! Work is shared among *members* at three levels. Code runs on one member until a [`Fork`] starts more, a [`Loop`]
//! deals its iterations out among members, and a [`Reduce`] gathers their results. All else (barriers, schedules,
//! locks, tasks, thread queries) is a call to an entry point that the host runtime and the device library both have.
//!
//! ```text
//! parallel loop reduction(+: s)        fork team|thread|lane @body(&s, n, a)
//! for (i = 0; i < n; i++)        =>    @body(shared, n, a):
//!     s += a[i];                           mine = 0
//!                                          loop team|thread|lane, i in 0..n: mine += a[i]
//!                                          reduce team|thread|lane shared, &mine
//! ```

use crate::{BinaryOp, FuncId, Loc, Type};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Levels: u8 {
        /// An OpenMP team or an OpenACC gang.
        const TEAM = 1;
        /// An OpenMP thread or an OpenACC worker.
        const THREAD = 2;
        /// An OpenMP simd lane or an OpenACC vector lane.
        const LANE = 4;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    /// Sizes are hints, and members of a team never wait for each other.
    OpenAcc,
    /// The program can count its teams and threads, and a team's threads run together.
    OpenMp,
}

/// Runs `body` once on each new member of `levels`, waits for them all, and makes their writes visible.
///
/// The instruction's first [`Fork::SIZES`] arguments are four `I32` sizes, each 0 if the target may choose, and an
/// `I64` hint: the trip count of the body's loop, or 0. The rest go to
/// `body`, and may point into the forking member's frame. Each member, lanes too, has its own frame. One member at a
/// level is always enough, unless OpenMP asked for a number.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fork {
    /// An internal function of scalars of at most 8 bytes that returns nothing, and that only this fork uses.
    pub body: FuncId,
    pub levels: Levels,
    pub family: Family,
    /// Meaningful if `levels` has `LANE`.
    pub promise: LanePromise,
}

impl Fork {
    pub const SIZES: usize = 5;
}

/// Why iterations may run in lockstep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LanePromise {
    /// They are declared or proved independent, if fewer than `within` iterations apart.
    Independent { within: u32 },
    /// Each lane could have been a thread of its own, provided that the code cannot tell the difference: no opaque
    /// call, thread-local or volatile access, or ordering atomic. On a GPU, each is a thread with one lane.
    AsThreads,
}

impl LanePromise {
    pub const INDEPENDENT: LanePromise = LanePromise::Independent { within: u32::MAX };
}

/// A rectangular nest of counted loops, whose iterations are dealt out among the members of `levels` in the way that
/// suits the target. With no levels it is a plain loop. The same counts and members always get the same deal.
///
/// Iterations are numbered in source order, and those in `begin..end` run (`I64`s). A dimension's `first` and `step`
/// have its variable's type, `I32` or `I64`; its `count` is an `I64`. `LANE`, if present, is a level of the fork
/// whose body holds the loop; the other levels may have been forked further out, even by a caller.
///
/// Loops are lowered before any optimisation, so this shape holds, with no block parameters:
///
/// ```text
/// before: any = loop_begin …; branch any, body, after
/// body:   i = loop_variable 0, any; …
/// latch:  more = loop_next any; branch more, body, after      (missing if the body never ends)
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Loop {
    pub levels: Levels,
    /// For each dimension, outermost first: whether its variable is signed. No value that it takes has wrapped.
    pub signed: Vec<bool>,
    /// `begin..end` is the whole nest.
    pub whole: bool,
}

/// Every member of `levels` reaches this together, and its private elements are combined into the shared ones, in
/// an order that is the same on every run. They are complete after the team's next barrier or the fork's end.
///
/// With `TEAM` or `LANE`, `levels` are those of the fork whose body this is, and only other reductions follow.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reduce {
    pub levels: Levels,
    /// `fn(into: Ptr, from: Ptr)`, for one element.
    pub combiner: FuncId,
    pub element_size: u64,
    pub element_align: u32,
    /// What the combiner does, if it is one plain operation.
    pub plain: Option<(ReduceOp, Type)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ReduceOp {
    /// `Add` and `Mul` take integers and floats.
    Add,
    Mul,
    And,
    Or,
    Xor,
    SMin,
    SMax,
    UMin,
    UMax,
    FMin,
    FMax,
}

impl ReduceOp {
    /// The operation that combines two partial results.
    pub fn step(self, ty: Type) -> BinaryOp {
        match self {
            ReduceOp::Add if ty.is_float() => BinaryOp::FAdd,
            ReduceOp::Mul if ty.is_float() => BinaryOp::FMul,
            ReduceOp::Add => BinaryOp::Add,
            ReduceOp::Mul => BinaryOp::Mul,
            ReduceOp::And => BinaryOp::And,
            ReduceOp::Or => BinaryOp::Or,
            ReduceOp::Xor => BinaryOp::Xor,
            ReduceOp::SMin => BinaryOp::SMin,
            ReduceOp::SMax => BinaryOp::SMax,
            ReduceOp::UMin => BinaryOp::UMin,
            ReduceOp::UMax => BinaryOp::UMax,
            ReduceOp::FMin => BinaryOp::FMin,
            ReduceOp::FMax => BinaryOp::FMax,
        }
    }
}

/// A compute region. A device runs it as this fork, with the sizes and the body's arguments that the launch gives,
/// each argument in the low bytes of an 8-byte word. With no levels, one member runs it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    pub fork: Fork,
    pub loc: Loc,
}

/// Marks a function that any number of lanes, from one up, may run together with the same arguments.
///
/// Each lane has its own values and slots. It returns nothing, and is not inlined. Calls of `ONCE_FOR_ALL_LANES`
/// functions and `LaneReduce` need all lanes, so no pass may put them under a new condition. Its loops look like:
///
/// ```text
/// for (base = lo; base < hi; base += lane_count)      // the same for all lanes
///     if (lane_index < hi - base) body(base + lane_index)
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaneFunction {
    pub promise: LanePromise,
    /// Of the loop, for remarks.
    pub loc: Loc,
}
