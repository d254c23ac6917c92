//! A member's part in an OpenMP loop: its schedule, and its simd lanes.

use std::mem::offset_of;

use ferry_abi::threads::{self, Cancel, LoopState, Schedule};
use ferry_ir::parallel::{Family, LanePromise, Levels};
use ferry_ir::{Type, Value};

use crate::build::Emitter;
use crate::build::loops::{Dimension, Range, Space};
use crate::build::omp::plan::{Lanes, Plan};
use crate::build::outline::Members;
use crate::build::private::Copy;
use crate::directive::{Body, ClauseKind, Construct};
use crate::sharing::{Private, Start, outside_uses};

impl Emitter<'_> {
    pub fn shared_loop(&mut self, construct: &Construct, plan: &Plan, space: &Space, copies: &[Copy]) {
        let share = |emitter: &mut Self, levels: Levels, range: Option<Range>| match plan.lanes {
            Lanes::None if plan.is_in_order() && range.is_some() => {
                emitter.take_turn(plan, copies, |emitter| emitter.iterate(levels, space, range, copies));
            }
            Lanes::None => emitter.iterate(levels, space, range, copies),
            Lanes::Forked(_) => emitter.iterate(levels | Levels::LANE, space, range, copies),
            Lanes::Inside(promise) => emitter.on_lanes(construct, &plan.privates, promise, levels, space, range),
        };
        self.remark_on_plan(construct, plan, space);
        if plan.is_in_order() && !(plan.scheduled && plan.shared == Levels::THREAD) {
            return self.on_one_member(plan.shared, space, |emitter| share(emitter, Levels::empty(), None));
        }
        if !plan.scheduled {
            return share(self, plan.shared, None);
        }
        let directive = &construct.directive;
        self.with_doacross(construct, |emitter| {
            let whole = Range { begin: emitter.i64(0), end: emitter.total(&space.dimensions) };
            let among_threads = |emitter: &mut Self, range| match thread_schedule(construct, plan) {
                Some(schedule) => {
                    let chunk = emitter.integer_or(directive.expr(ClauseKind::Schedule), Type::I64, 0);
                    emitter
                        .chunks(range, schedule, chunk, |emitter, chunk| share(emitter, Levels::empty(), Some(chunk)));
                }
                None => share(emitter, plan.shared - Levels::TEAM, Some(range)),
            };
            if plan.shared.contains(Levels::TEAM) {
                let chunk = emitter.integer_or(directive.expr(ClauseKind::DistSchedule), Type::I64, 0);
                emitter.chunks(whole, Schedule::Distribute as u32, chunk, among_threads);
            } else {
                among_threads(emitter, whole);
            }
        });
    }

    /// Runs a chunk once all earlier ones are done. The carried values pass between threads through the originals.
    fn take_turn(&mut self, plan: &Plan, copies: &[Copy], run: impl FnOnce(&mut Self)) {
        let carried: Vec<Copy> =
            copies.iter().filter(|copy| plan.carried.contains(&copy.private.variable)).cloned().collect();
        self.perform(threads::ORDERED_ENTER, &[]);
        for Copy { storage, original, .. } in &carried {
            self.ir().copy(storage.start, *original, storage.bytes, storage.align);
        }
        run(self);
        self.copy_out(&carried);
    }

    /// The input phase of a scan (OpenMP 5.2, 5.6). The loop runs in order, so the variables outside are the totals.
    pub fn scan_input(&mut self, construct: &Construct) {
        if matches!(construct.body, Body::None) {
            let message = "'omp scan' must stand directly in a loop that has a 'reduction(inscan, …)' clause";
            return self.error(construct.directive.span, message);
        }
        let copies = self.privatise(construct, &Private::all(construct, self.facts()));
        self.block(construct);
        self.reduce(&copies, Levels::empty());
        self.release(&copies);
    }

    fn remark_on_plan(&mut self, construct: &Construct, plan: &Plan, space: &Space) {
        let names = [
            (plan.shared.contains(Levels::TEAM), "teams"),
            (
                plan.shared.contains(Levels::THREAD),
                if plan.scheduled { "threads, as the runtime deals" } else { "threads" },
            ),
            (plan.lanes != Lanes::None, "lanes"),
        ];
        let names: Vec<_> = names.into_iter().filter(|&(holds, _)| holds).map(|(_, name)| name).collect();
        let (shared, text) = if let Some(&variable) = plan.carried.first() {
            (&[][..], format!("the value of '{}' depends on all earlier iterations", self.facts().name(variable)))
        } else if names.is_empty() {
            (&[][..], "a clause, a construct inside or a call into another file rules lanes out".to_owned())
        } else {
            (space.loops, names.join(", "))
        };
        if let Some(nest) = construct.nest() {
            self.remark_on_loops(nest, shared, &text, &plan.privates);
        }
        if self.context().region.is_some() && !shared.is_empty() && plan.lanes != Lanes::None {
            self.remark_on_strides(shared, shared.len() - 1);
        }
    }

    /// Runs `body` on whichever member of `levels` gets the one iteration of a loop.
    pub fn on_one_member(&mut self, levels: Levels, like: &Space, body: impl FnOnce(&mut Self)) {
        let (first, step, count) = (self.i32(0), self.i32(1), self.i64(1));
        let once = Dimension { origin: None, first, step, count, signed: true, ..like.dimensions[0] };
        self.counted(levels, &[once], None, |emitter, _| body(emitter));
    }

    /// Runs `body` for each chunk of `range` that the runtime deals to this thread.
    pub fn chunks(&mut self, range: Range, schedule: u32, chunk: Value, body: impl FnOnce(&mut Self, Range)) {
        let state = self.ir().slot(size_of::<LoopState>() as u64, align_of::<LoopState>() as u32);
        let schedule = self.i32(schedule);
        self.perform(threads::LOOP_START, &[state, range.begin, range.end, schedule, chunk]);
        let [head, inside, after] = [(); 3].map(|()| self.ir().add_block());
        self.ir().jump(head);
        self.ir().switch_to(head);
        let has_chunk = self.ask_whether(threads::LOOP_NEXT, &[state]);
        self.ir().branch(has_chunk, inside, after);
        self.ir().switch_to(inside);
        let [begin, end] = [offset_of!(LoopState, begin), offset_of!(LoopState, end)]
            .map(|offset| self.load_at(Type::I64, state, offset));
        self.cancellable(Cancel::Worksharing, true, |emitter| body(emitter, Range { begin, end }));
        self.ir().jump(head);
        self.ir().switch_to(after);
    }

    /// Forks lanes for this thread's share of a loop. Firstprivate copies stay the thread's.
    pub fn on_lanes(
        &mut self,
        construct: &Construct,
        privates: &[Private],
        promise: LanePromise,
        levels: Levels,
        space: &Space,
        range: Option<Range>,
    ) {
        let own: Vec<Private> = privates.iter().filter(|private| private.start != Start::Original).cloned().collect();
        let uses = outside_uses(construct, &own, self.facts());
        let mut sizes = self.free_sizes();
        if own.iter().any(|private| matches!(private.start, Start::Linear(_))) {
            // Lanes that do not run in lockstep could write the original before all have read it.
            sizes.lanes = self.i32(1);
        }
        let passed = [range.map_or(Vec::new(), |range| vec![range.begin, range.end]), space.values()].concat();
        let members = Members { levels: Levels::LANE, family: Family::OpenMp, promise };
        self.fork(members, sizes, &uses, &passed, |emitter, values| {
            let range = range.map(|_| Range { begin: values[0], end: values[1] });
            let space = space.received(&values[range.map_or(0, |_| 2)..]);
            let copies = emitter.privatise(construct, &own);
            emitter.iterate(levels | Levels::LANE, &space, range, &copies);
            emitter.reduce(&copies, Levels::LANE);
            emitter.release(&copies);
        });
    }
}

/// `None` if the threads, if any, may share a team's chunk as the target likes.
fn thread_schedule(construct: &Construct, plan: &Plan) -> Option<u32> {
    let directive = &construct.directive;
    let clause = directive.clause(ClauseKind::Schedule);
    if !plan.shared.contains(Levels::THREAD) || clause.is_none() && directive.says(ClauseKind::DistSchedule) {
        return None;
    }
    let has = |word| clause.is_some_and(|clause| clause.has(word));
    let kinds = [("dynamic", Schedule::Dynamic), ("guided", Schedule::Guided), ("runtime", Schedule::Runtime)];
    let kind = kinds.iter().find(|(word, _)| has(word)).map_or(Schedule::Static, |&(_, kind)| kind);
    let is_ordered = directive.says(ClauseKind::Ordered);
    let takes_turns = is_ordered && !construct.is_doacross() || plan.is_in_order();
    let monotonic = if has("monotonic") || is_ordered || takes_turns { threads::MONOTONIC } else { 0 };
    let in_turn = if takes_turns { threads::ORDERED } else { 0 };
    Some(kind as u32 | monotonic | in_turn)
}
