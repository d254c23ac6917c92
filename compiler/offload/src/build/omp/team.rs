//! Starts the teams and threads of an OpenMP construct, on the host or as a target region.

use ferry_abi::threads;
use ferry_ir::parallel::Levels;
use ferry_ir::{BinaryOp, Type, Value};

use crate::build::Emitter;
use crate::build::emitter::Binding;
use crate::build::omp::plan::Plan;
use crate::build::outline::Sizes;
use crate::build::region::Region;
use crate::directive::{ClauseKind, Construct, Directive, Item, Leaf, NestedLoop};
use crate::sharing::{Private, outside_uses};
use crate::{Code, Facts, Shape, Use};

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
            if ends_together {
                self.closing_barrier(directive);
            }
            return;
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
        let shares_pointer =
            |(&variable, used): (_, &Use)| used.written && matches!(self.facts().shape_of(variable), Shape::Pointer(_));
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
        // A `target` and the `teams` inside it may each have one.
        let limits = directive.all(ClauseKind::ThreadLimit).filter_map(|clause| clause.expr());
        let limits: Vec<Value> = limits.map(|limit| self.integer(limit, Type::I32)).collect();
        let tightest = limits.into_iter().reduce(|a, b| self.ir().binary(BinaryOp::UMin, a, b));
        sizes.thread_limit = tightest.unwrap_or(sizes.thread_limit);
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
        let make = |[handle, traits]: &[Item; 2]| {
            let count = self.facts().fixed_size(traits.ty(self.facts())).unwrap_or(0) / TRAIT_SIZE;
            let arguments = [self.i64(0), self.i32(count), self.locate(traits).run.start];
            let allocator = self.ask(threads::INIT_ALLOCATOR, &arguments);
            self.bind_value(handle.variable()?, allocator, Binding::PRIVATE);
            Some(allocator)
        };
        pairs.filter_map(make).collect()
    }
}
