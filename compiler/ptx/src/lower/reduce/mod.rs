//! Lowers reductions. Each combines in an order that depends only on the launch's shape.
//!
//! Across teams there is one launch and no waiting: each team leaves its result in scratch memory and counts itself
//! in, and the last to arrive combines them all.

mod array;
mod tree;

use ferry_ir::parallel::{Levels, Reduce};
use ferry_ir::*;
use smallvec::smallvec;

use super::context::{Context, Member, Runners, Spread};
use super::{Lowering, Place, call_ordinary};
use crate::edit::{Structured, base_of};
use crate::intrinsics::{arrive, block_barrier, block_vote, warp_barrier};

/// The most registers that an element may take.
const MAX_PIECES: u64 = 8;

/// Whether it reduces one element that is small enough to shuffle.
pub fn fits_registers(body: &Body, reduce: &Reduce, args: &[Value]) -> bool {
    body.as_bits(args[2]) == Some(1) && (1..=MAX_PIECES).contains(&(reduce.element_size / piece_bytes(reduce)))
}

fn piece_bytes(reduce: &Reduce) -> u64 {
    reduce.element_align.clamp(1, 8).into()
}

/// The CUDA threads that reach a reduction together.
#[derive(Clone, Copy)]
struct Crew {
    /// Never [`Spread::Rows`].
    spread: Spread,
    thread: Member,
    holders: Holders,
}

/// Which of a crew's threads have a contribution.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Holders {
    All,
    /// The first of each warp; the others have copies.
    Warps,
    /// The first; the others have copies.
    First,
}

impl Crew {
    fn alone(b: &mut Builder) -> Crew {
        Crew { spread: Spread::Alone, thread: Member::alone(b), holders: Holders::First }
    }

    fn barrier(self, b: &mut Builder) {
        match self.spread {
            Spread::Alone => {}
            Spread::Warp => warp_barrier(b),
            Spread::Block | Spread::Rows => block_barrier(b),
            Spread::Part => {
                let yes = b.int(Type::Bool, 1);
                block_vote(b, yes);
            }
        }
    }

    fn is_first(self, b: &mut Builder) -> Value {
        b.compare_imm(Condition::Eq, self.thread.index, 0)
    }
}

/// One reduction, as its crew sees it.
#[derive(Clone, Copy)]
struct Job<'a> {
    reduce: &'a Reduce,
    shared: Value,
    private: Value,
    count: Value,
    crew: Crew,
    context: Context,
    /// Each thread has its own copy of the shared variable.
    replicated: bool,
}

impl Job<'_> {
    fn call_combiner(&self, b: &mut Builder, into: Value, from: Value) {
        call_ordinary(b, self.reduce.combiner, &[into, from], &[], self.context);
    }

    fn spans_teams(&self) -> bool {
        self.reduce.levels.contains(Levels::TEAM)
    }
}

impl Lowering<'_> {
    pub(super) fn reduce(&mut self, b: &mut Builder, reduce: &Reduce, args: &[Value], place: &Place) {
        let crew = self.crew(b, reduce.levels, place);
        let replicated = place.replicated.contains(&base_of(&b.body, args[0]));
        let context = Context { leads: b.int(Type::I32, 0), ..place.context };
        let job = Job { reduce, shared: args[0], private: args[1], count: args[2], crew, context, replicated };
        let lower = if fits_registers(&b.body, reduce, args) { Self::reduce_by_tree } else { Self::reduce_in_memory };
        if crew.spread != Spread::Part {
            return lower(self, b, job);
        }
        // A thread that is alone in a nested region must keep away from the block's barrier and shared memory.
        let is_alone = b.compare_imm(Condition::Eq, crew.thread.count, 1);
        b.choose(is_alone, |b, is_alone| {
            let crew = if is_alone { Crew::alone(b) } else { crew };
            lower(self, b, Job { crew, ..job });
            smallvec![]
        });
    }

    fn crew(&self, b: &mut Builder, levels: Levels, place: &Place) -> Crew {
        let (spread, thread) = match (levels.contains(Levels::THREAD), levels.contains(Levels::LANE)) {
            (true, _) => (place.mode.threads, place.context.current_thread(b)),
            (false, true) => (place.mode.lanes, place.context.lane),
            (false, false) => (Spread::Alone, Member::alone(b)),
        };
        let mut block = |holders| Crew { spread: Spread::Block, thread: Member::in_block(b, self.plan.rows), holders };
        match (place.mode.runners, spread) {
            (Runners::Block, _) => block(Holders::First),
            (Runners::Warp, Spread::Rows) => block(Holders::Warps),
            (_, Spread::Alone | Spread::Rows) => Crew::alone(b),
            _ => Crew { spread, thread, holders: Holders::All },
        }
    }

    /// Counts the team in, once its first thread can see its result. Tells the whole crew if it is the last.
    fn is_last_team(&mut self, b: &mut Builder, job: &Job) -> Value {
        let counter = b.offset(job.context.counters, 4 * self.plan.counters);
        self.plan.counters += 1;
        let is_first = job.crew.is_first(b);
        let is_last = b.choose(is_first, |b, is_first| {
            if !is_first {
                return smallvec![b.int(Type::Bool, 0)];
            }
            let teams = Member::team(b).count;
            let last = b.binary_imm(BinaryOp::Sub, teams, 1);
            let earlier = arrive(b, counter, last);
            smallvec![b.compare(Condition::Eq, earlier, last)]
        })[0];
        if job.crew.spread == Spread::Alone { is_last } else { block_vote(b, is_last) }
    }
}
