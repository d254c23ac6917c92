//! OpenMP's constructs that start teams and threads, or share work among them.

use ferry_abi::threads::{self, Cancel, Schedule};
use ferry_ir::parallel::Levels;
use ferry_ir::{Condition, Edge, Terminator, Type, Value};

use crate::build::Emitter;
use crate::build::loops::{Range, Space};
use crate::build::omp::plan::{Lanes, Plan};
use crate::build::outline::{Members, Sizes};
use crate::build::private::Copy;
use crate::build::region::Region;
use crate::directive::{Body, ClauseKind, Construct, Directive, Leaf, NestedLoop};
use crate::sharing::{Private, Start, outside_uses};
use crate::{Code, Facts, Shape, Stmt};

/// The loops whose iterations the construct shares out.
pub(crate) fn shared_loops<'a>(construct: &'a Construct, facts: &dyn Facts) -> &'a [NestedLoop] {
    let directive = &construct.directive;
    let collapsed = directive.constant(ClauseKind::Collapse, facts).unwrap_or(1) as usize;
    let most = if directive.says(ClauseKind::Ordered) { collapsed } else { usize::MAX };
    construct.nest().map_or(&[], |nest| nest.rectangular(most))
}

impl Emitter<'_> {
    pub fn team_construct(&mut self, construct: &Construct) {
        let directive = &construct.directive;
        let mut plan = self.plan(construct);
        if directive.has(Leaf::Target) {
            return self.target(construct, &plan);
        }
        if self.context().region.is_some() && directive.has(Leaf::Teams) {
            // A device cannot start teams in the middle of a kernel. One team is as many as the program can count on.
            if directive.says(ClauseKind::NumTeams) {
                self.error(
                    directive.span,
                    "'num_teams' needs 'omp teams' to be the only statement of its 'omp target'",
                );
            }
            plan.forked -= Levels::TEAM;
        }
        if plan.shared.contains(Levels::TEAM) && !plan.forked.contains(Levels::TEAM) && directive.has(Leaf::Loop) {
            return self.reduce_across_league(construct, &plan);
        }
        self.fork_and_run(construct, &plan);
    }

    fn fork_and_run(&mut self, construct: &Construct, plan: &Plan) {
        let directive = &construct.directive;
        let members = plan.members();
        let loops = if directive.has(Leaf::Taskloop) { &[] } else { shared_loops(construct, self.facts()) };
        let mut bounds = loops.iter().flat_map(|level| level.header.expressions());
        let members_evaluate =
            !members.levels.is_empty() && bounds.any(|expr| !self.facts().is_self_contained(Code::Expr(expr)));
        let space = self.space(if members_evaluate { &[] } else { loops });
        if members.levels.is_empty() {
            self.run_member(construct, plan, &space);
            let ends_together =
                plan.shared.contains(Levels::THREAD) || directive.has_any(&[Leaf::Sections, Leaf::Single, Leaf::Scope]);
            return if ends_together {
                self.closing_barrier(directive)
            };
        }
        let mut sizes = self.team_sizes(directive);
        if !space.loops.is_empty() {
            sizes.trip_count = self.total(&space.dimensions);
        }
        self.bind_threads(directive);
        let uses = outside_uses(construct, &plan.privates, self.facts());
        let uses = if directive.has(Leaf::Taskloop) { &construct.outer_uses } else { &uses };
        self.fork(members, sizes, uses, &space.values(), |emitter, values| {
            let space = if members_evaluate { emitter.space(loops) } else { space.received(values) };
            emitter.run_member(construct, plan, &space);
        });
    }

    fn target(&mut self, construct: &Construct, plan: &Plan) {
        let directive = &construct.directive;
        self.await_dependences(directive);
        self.join_task_reductions(directive.items(ClauseKind::InReduction));
        let mut uses = outside_uses(construct, &plan.privates, self.facts());
        let mut sizes = self.team_sizes(directive);
        let mut members = plan.members();
        // The threads must share such a pointer, so it is the initial thread's variable before they start.
        let shares_pointer = |(&variable, used): (_, &crate::Use)| {
            used.written && matches!(self.facts().shape_of(variable), Shape::Pointer(_))
        };
        let starts_alone =
            members.levels.is_empty() || !directive.has(Leaf::Teams) && uses.variables.iter().any(shares_pointer);
        if starts_alone {
            let evaluated_inside = [directive.expr(ClauseKind::NumThreads), directive.condition(Leaf::Parallel)];
            uses.add_expressions(evaluated_inside.into_iter().flatten(), self.facts());
            (members.levels, sizes.threads) = (Levels::empty(), self.i32(0));
        } else {
            members.levels |= Levels::TEAM;
            sizes.trip_count = self.trip_count_hint(shared_loops(construct, self.facts()));
        }
        if !directive.has(Leaf::Teams) {
            sizes.teams = self.i32(1);
        }
        self.region(Region { construct, members, sizes, privates: &plan.privates, uses }, |emitter| {
            let allocators = emitter.make_allocators(directive);
            if starts_alone {
                emitter.fork_and_run(construct, plan);
            } else {
                let space = emitter.space(shared_loops(construct, emitter.facts()));
                emitter.run_member(construct, plan, &space);
            }
            allocators.into_iter().for_each(|allocator| emitter.perform(threads::DESTROY_ALLOCATOR, &[allocator]));
        });
    }

    /// A `loop` that is bound to the teams of a construct further out: each team adds its part under a lock.
    fn reduce_across_league(&mut self, construct: &Construct, plan: &Plan) {
        let reductions: Vec<Private> = plan.privates.iter().filter(|private| private.is_reduction()).cloned().collect();
        let copies = self.privatise(construct, &reductions);
        self.fork_and_run(construct, plan);
        if !copies.is_empty() {
            self.perform(threads::ATOMIC_ENTER, &[]);
            self.reduce(&copies, Levels::empty());
            self.perform(threads::ATOMIC_EXIT, &[]);
        }
        self.release(&copies);
    }

    fn team_sizes(&mut self, directive: &Directive) -> Sizes {
        let mut sizes = self.free_sizes();
        // `num_threads(4, 2)` also sizes nested teams, which may have fewer threads than that.
        let threads = directive.clause(ClauseKind::NumThreads).and_then(|clause| clause.exprs[0]);
        let limits = directive.all(ClauseKind::ThreadLimit).last().and_then(|clause| clause.expr());
        sizes.thread_limit = self.integer_or(limits, Type::I32, 0);
        for (size, expr, leaf) in [
            (&mut sizes.teams, directive.expr(ClauseKind::NumTeams), Leaf::Teams),
            (&mut sizes.threads, threads, Leaf::Parallel),
        ] {
            *size = self.integer_or(expr, Type::I32, 0);
            if let Some(condition) = directive.condition(leaf) {
                let (condition, one) = (self.language.condition(condition), self.i32(1));
                *size = self.ir().select(condition, *size, one);
            }
        }
        sizes
    }

    fn bind_threads(&mut self, directive: &Directive) {
        let Some(clause) = directive.clause(ClauseKind::ProcBind) else { return };
        let policy = self.i32(match clause.words[0] {
            "close" => 3,
            "spread" => 4,
            _ => 2,
        });
        self.perform(threads::PROC_BIND, &[policy]);
    }

    /// What each member does: make its copies, do its part, and hand its results back.
    fn run_member(&mut self, construct: &Construct, plan: &Plan, space: &Space) {
        let directive = &construct.directive;
        self.context().enclosing = plan.binds_to;
        self.copy_in(directive);
        if directive.has(Leaf::Single) {
            return self.single(construct, plan);
        }
        if directive.has(Leaf::Taskloop) {
            return self.masked(construct);
        }
        let gathers = !plan.forked.is_empty()
            || plan.shared.contains(Levels::THREAD)
            || directive.has_any(&[Leaf::Sections, Leaf::Scope]);
        let is_own = |private: &&Private| match plan.lanes {
            Lanes::Inside(_) => private.start == Start::Original || private.is_reduction() && gathers,
            Lanes::None | Lanes::Forked(_) => true,
        };
        let own: Vec<Private> = plan.privates.iter().filter(is_own).cloned().collect();
        let copies = self.privatise(construct, &own);
        if plan.reads_and_writes_back() && (plan.shared.contains(Levels::THREAD) || directive.has(Leaf::Sections)) {
            self.barrier();
        }
        let with_tasks = self.begin_task_reductions(directive);
        self.cancellable(Cancel::Parallel, directive.has(Leaf::Parallel) && holds_cancel(construct), |emitter| {
            match &construct.body {
                Body::Nest(_) => emitter.shared_loop(construct, plan, space, &copies),
                Body::Sections(sections) => emitter.sections(sections, &copies),
                _ if directive.has_any(&[Leaf::Masked, Leaf::Master]) => emitter.masked(construct),
                _ => emitter.block(construct),
            }
        });
        if with_tasks {
            self.perform(threads::TASKGROUP_END, &[]);
        }
        let levels = match plan.members() {
            Members { levels, .. } if !levels.is_empty() && directive.has(Leaf::Target) && self.is_kernel_body() => {
                levels | Levels::TEAM
            }
            Members { levels, .. } if !levels.is_empty() => levels,
            _ if gathers => Levels::THREAD,
            _ => Levels::empty(),
        };
        self.reduce(&copies, levels);
        self.release(&copies);
    }

    fn is_kernel_body(&mut self) -> bool {
        self.context().frame.is_kernel
    }

    fn copy_in(&mut self, directive: &Directive) {
        if directive.says(ClauseKind::Copyin) {
            let (number, zero) = (self.ask(threads::THREAD_NUM, &[]), self.i32(0));
            let is_primary = self.ir().compare(Condition::Eq, number, zero);
            self.broadcast(directive, ClauseKind::Copyin, is_primary);
        }
    }

    fn broadcast(&mut self, directive: &Directive, kind: ClauseKind, is_source: Value) {
        let is_source = self.ir().resize(is_source, Type::I32, false);
        for item in directive.items(kind) {
            let run = self.locate(item).run;
            self.perform(threads::BROADCAST, &[run.start, run.element_size, is_source]);
        }
    }

    fn single(&mut self, construct: &Construct, plan: &Plan) {
        let is_chosen = self.ask_whether(threads::SINGLE, &[]);
        self.when(is_chosen, |emitter| {
            emitter.scoped(|emitter| {
                let copies = emitter.privatise(construct, &plan.privates);
                emitter.block(construct);
                emitter.release(&copies);
            });
        });
        self.broadcast(&construct.directive, ClauseKind::Copyprivate, is_chosen);
    }

    pub fn masked(&mut self, construct: &Construct) {
        let filter = self.integer_or(construct.directive.expr(ClauseKind::Filter), Type::I32, 0);
        let number = self.ask(threads::THREAD_NUM, &[]);
        let is_chosen = self.ir().compare(Condition::Eq, number, filter);
        self.when(is_chosen, |emitter| {
            if construct.directive.has(Leaf::Taskloop) { emitter.taskloop(construct) } else { emitter.block(construct) }
        });
    }

    fn sections(&mut self, sections: &[Stmt], copies: &[Copy]) {
        let (range, one) = (Range { begin: self.i64(0), end: self.i64(sections.len() as u64) }, self.i64(1));
        self.chunks(range, Schedule::Dynamic as u32 | threads::MONOTONIC, one, |emitter, chunk| {
            let count = emitter.sub(chunk.end, chunk.begin);
            emitter.repeat(count, |emitter, offset| {
                let number = emitter.add(chunk.begin, offset);
                let blocks: Vec<_> = (0..=sections.len()).map(|_| emitter.ir().add_block()).collect();
                let cases = (0..sections.len() as u128).map(|case| (case, case)).collect();
                let edges = blocks.iter().copied().map(Edge::from).collect();
                emitter.ir().terminate(Terminator::Switch { value: number, cases, edges });
                for (index, &section) in sections.iter().enumerate() {
                    emitter.ir().switch_to(blocks[index]);
                    emitter.language.statement(section);
                    if index + 1 == sections.len() {
                        emitter.copy_out(copies);
                    }
                    emitter.ir().jump(blocks[sections.len()]);
                }
                emitter.ir().switch_to(blocks[sections.len()]);
            });
        });
    }

    fn closing_barrier(&mut self, directive: &Directive) {
        let Some(nowait) = directive.clause(ClauseKind::Nowait) else { return self.barrier() };
        if let Some(condition) = nowait.expr() {
            let goes_on = self.language.condition(condition);
            self.either(goes_on, |_| {}, Self::barrier);
        }
    }

    /// The allocators with traits in a `uses_allocators` clause (OpenMP 5.2, 6.8).
    fn make_allocators(&mut self, directive: &Directive) -> Vec<Value> {
        const TRAIT_SIZE: u64 = 16;
        let pairs = directive.all(ClauseKind::UsesAllocators).flat_map(|clause| clause.items.as_chunks::<2>().0);
        let make = |[handle, traits]: &[crate::directive::Item; 2]| {
            let count = self.facts().fixed_size(traits.ty(self.facts())).unwrap_or(0) / TRAIT_SIZE;
            let arguments = [self.i64(0), self.i32(count), self.locate(traits).run.start];
            let allocator = self.ask(threads::INIT_ALLOCATOR, &arguments);
            self.bind_value(handle.variable()?, allocator, crate::build::emitter::Binding::PRIVATE);
            Some(allocator)
        };
        pairs.filter_map(make).collect()
    }
}

fn holds_cancel(construct: &Construct) -> bool {
    construct
        .body_uses
        .holds(&|inner| inner.directive.all(ClauseKind::Cancelled).any(|clause| clause.spelling == "parallel"))
}
