//! OpenACC's compute constructs.

use ferry_ir::parallel::{Family, LanePromise, Levels};
use ferry_ir::{BinaryOp, Type, Value};

use super::levels::{LoopLevels, Verdicts, found_dependence};
use super::probe::Guard;
use crate::build::Emitter;
use crate::build::data::maps::clause_flags;
use crate::build::emitter::Storage;
use crate::build::outline::{Members, Sizes};
use crate::build::region::Region;
use crate::capture::Enclosed;
use crate::directive::{ClauseKind, Construct, Leaf};
use crate::sharing::{Private, Start, outside_uses};
use crate::{Code, Expr, Facts, Role, Traits, Var};

type GangLoop = (Construct, LoopLevels);

impl Emitter<'_> {
    /// `parallel` and `serial`.
    pub fn acc_region(&mut self, construct: &Construct) {
        self.check_levels(construct);
        let is_serial = construct.directive.has(Leaf::Serial);
        if !is_serial && self.split_parallel(construct) {
            return;
        }
        let verdicts = if is_serial { Verdicts::default() } else { self.judge(construct).0.without_tests() };
        self.launch_gangs(construct, verdicts, None);
    }

    /// With a guard, the kernel does its work only if the guard's outcome is the one given.
    pub fn launch_gangs(&mut self, construct: &Construct, verdicts: Verdicts, guard: Option<(&Guard, bool)>) {
        let construct = &verdicts.fused(construct, self.facts());
        let free = match construct.directive.leaves[0] {
            Leaf::Serial => Levels::empty(),
            // Only a launch's own loop may have gangs: they cannot wait for each other.
            Leaf::Kernels if !verdicts.is_independent(construct) => Levels::THREAD | Levels::LANE,
            _ if !verdicts.is_independent(construct) && needs_one_gang(construct) => Levels::THREAD | Levels::LANE,
            _ => Levels::all(),
        };
        let loops = gang_level_loops(construct, free, &verdicts, self.facts());
        self.context().verdicts = verdicts.into();
        let sizes = self.launch_sizes(construct, free, &loops);
        match self.as_one_flat_loop(construct, &loops) {
            Some((levels, privates)) => self.flat_region(construct, sizes, levels, &privates, guard),
            None => self.gang_region(construct, sizes, free, &loops, guard),
        }
    }

    fn launch_sizes(&mut self, construct: &Construct, free: Levels, loops: &[GangLoop]) -> Sizes {
        let directive = &construct.directive;
        let mut sizes = self.asked_sizes(construct);
        let gang_loops: Vec<_> = loops.iter().filter(|(_, levels)| levels.taken.contains(Levels::TEAM)).collect();
        let shares_work = !gang_loops.is_empty() || construct.body_uses.routine_levels.contains(Levels::TEAM);
        let is_redundant = directive.has(Leaf::AccParallel) && directive.says(ClauseKind::NumTeams);
        if !(free.contains(Levels::TEAM) && (shares_work || is_redundant)) {
            sizes.teams = self.i32(1);
        }
        if let [(only, _)] = gang_loops[..]
            && let Some(nest) = only.nest()
            && (only.directive.is_compute()
                || nest.header_expressions().all(|expr| self.is_known_outside(expr, construct)))
        {
            sizes.trip_count = self.trip_count_hint(nest.rectangular(usize::MAX));
        }
        sizes
    }

    fn flat_region(
        &mut self,
        construct: &Construct,
        sizes: Sizes,
        levels: Levels,
        privates: &[Private],
        guard: Option<(&Guard, bool)>,
    ) {
        let uses = outside_uses(construct, privates, self.facts());
        let available: Vec<Var> = uses.variables.keys().copied().collect();
        self.remark_on_levels(construct, levels, privates);
        self.region(Region { construct, members: gangs(levels | Levels::TEAM), sizes, privates, uses }, |emitter| {
            emitter.context().free_levels = Some(Levels::empty());
            let mut space = construct.nest().map(|nest| emitter.acc_space(nest));
            if let (Some(works), Some(space)) = (emitter.has_work(guard, &available), &mut space) {
                let (count, none) = (&mut space.dimensions[0].count, emitter.i64(0));
                *count = emitter.ir().select(works, *count, none);
            }
            emitter.run_loop(construct, privates, levels, levels | Levels::TEAM, space);
        });
    }

    fn has_work(&mut self, guard: Option<(&Guard, bool)>, available: &[Var]) -> Option<Value> {
        let (guard, outcome) = guard?;
        let passes = self.passes(guard, available);
        Some(self.ir().binary_imm(BinaryOp::Xor, passes, (!outcome).into()))
    }

    fn gang_region(
        &mut self,
        construct: &Construct,
        sizes: Sizes,
        free: Levels,
        loops: &[GangLoop],
        guard: Option<(&Guard, bool)>,
    ) {
        let directive = &construct.directive;
        let own = gang_privates(construct, self.facts());
        let has_gangs = self.ir().body.as_bits(sizes.teams) != Some(1);
        let totals = self.loop_reductions(construct, loops, &own, has_gangs);
        let mut uses = if directive.has(Leaf::AccLoop) {
            let mut uses = outside_uses(construct, &self.loop_privates(construct, loops[0].1.taken), self.facts());
            own.iter().for_each(|private| uses.add(private.variable, private.item.span, false));
            uses.add_expressions(own.iter().flat_map(|private| private.item.expressions()), self.facts());
            uses
        } else {
            outside_uses(construct, &own, self.facts())
        };
        uses.variables.retain(|variable, _| construct.outer_uses.variables.contains_key(variable));
        let available: Vec<Var> = uses.variables.keys().copied().collect();
        let levels = if free.is_empty() { Levels::empty() } else { Levels::TEAM };
        let privates = [&own[..], &totals[..]].concat();
        self.region(Region { construct, members: gangs(levels), sizes, privates: &privates, uses }, |emitter| {
            emitter.context().free_levels = Some(free);
            let works = emitter.has_work(guard, &available);
            let mut copies = emitter.privatise(construct, &own);
            for total in totals.iter().filter(|_| has_gangs) {
                if emitter.binding(total.variable).is_none_or(|binding| binding.storage == Storage::Elsewhere) {
                    let copy = emitter.make_copy(directive, total, None);
                    emitter.context().frame.gang_totals.push(copy.clone());
                    copies.push(copy);
                }
            }
            emitter.if_any(works, |emitter| {
                emitter.scoped(|emitter| {
                    if directive.has(Leaf::AccLoop) { emitter.acc_loop(construct) } else { emitter.block(construct) }
                });
            });
            emitter.reduce(&copies, levels);
            emitter.release(&copies);
        });
    }

    fn asked_sizes(&mut self, region: &Construct) -> Sizes {
        let directive = &region.directive;
        // Gangs in several dimensions are all dealt to the outermost gang loop.
        let dimensions = directive.all(ClauseKind::NumTeams).flat_map(|clause| clause.expressions());
        let counts: Vec<_> = dimensions.map(|count| self.integer(count, Type::I32)).collect();
        let teams = counts.into_iter().reduce(|a, b| self.ir().binary(BinaryOp::Mul, a, b));
        let teams = teams.unwrap_or_else(|| self.integer_or(self.size_on_loop(region, ClauseKind::Gang), Type::I32, 0));
        let [threads, lanes] =
            [(ClauseKind::NumThreads, ClauseKind::Worker), (ClauseKind::VectorLength, ClauseKind::Vector)].map(
                |(size, level)| {
                    self.integer_or(directive.expr(size).or(self.size_on_loop(region, level)), Type::I32, 0)
                },
            );
        Sizes { teams, threads, lanes, ..self.free_sizes() }
    }

    /// The `n` of `vector(n)` or the like, if one loop alone names that level.
    fn size_on_loop(&self, region: &Construct, level: ClauseKind) -> Option<Expr> {
        let (mut pending, mut clauses) = (vec![region], Vec::new());
        while let Some(next) = pending.pop() {
            clauses.extend(next.directive.all(level));
            pending.extend(next.body_uses.nested.iter().map(|inner| &**inner));
        }
        let [only] = clauses[..] else { return None };
        let size = only.labelled("num").or(only.labelled("length"))?;
        let is_own = region.directive.says(level);
        (!region.directive.has(Leaf::Serial) && (is_own || self.is_known_outside(size, region))).then_some(size)
    }

    /// Whether an expression in the region can be evaluated before it.
    fn is_known_outside(&self, expr: Expr, region: &Construct) -> bool {
        let needs = self.facts().uses(Code::Expr(expr));
        let is_steady = |variable| region.body_uses.variables.get(variable).is_some_and(|used| !used.written);
        !needs.impure && needs.variables.keys().all(is_steady)
    }

    /// A combined construct whose lanes can each be taken for a gang is one fork, with no code for gangs alone.
    fn as_one_flat_loop(&mut self, construct: &Construct, loops: &[GangLoop]) -> Option<(Levels, Vec<Private>)> {
        let nest = construct.nest()?;
        let levels = loops[0].1.taken | loops[0].1.spare;
        if !levels.contains(Levels::LANE) {
            return None;
        }
        let mut privates = Private::all(construct, self.facts());
        let keeps_state = |private: &Private| {
            private.start == Start::Original
                && (!private.item.is_whole() || construct.body_uses.writes(private.variable))
        };
        if privates.iter().any(keeps_state) {
            return None;
        }
        // No member changes these, so the region's one copy serves them all.
        privates.retain(|private| private.start != Start::Original);
        let inferred = self.inferred_privates(construct, &privates);
        for (&variable, used) in &outside_uses(construct, &privates, self.facts()).variables {
            let is_listed = privates.iter().any(|private| private.variable == variable);
            if !used.written || is_listed || self.facts().shape_of(variable).is_aggregate() {
                continue;
            }
            let is_mapped = self.is_mapped(construct, variable);
            match inferred.iter().find(|private| private.variable == variable).cloned() {
                Some(private) if is_mapped || private.mapped => privates.push(private),
                // The region's copy is lost at its end.
                Some(private) if !private.is_reduction() => {
                    privates.push(Private { start: Start::Undefined, last: false, ..private })
                }
                None if !is_mapped && self.facts().role(nest.loops[0].body, variable) == Role::Carried => return None,
                _ => {}
            }
        }
        Some((levels, privates))
    }

    /// Whether the region works on the device's one copy of a scalar.
    pub fn is_mapped(&mut self, construct: &Construct, variable: Var) -> bool {
        let directive = &construct.directive;
        let data_clauses = directive.clauses.iter().filter(|clause| clause_flags(directive, clause).is_some());
        data_clauses.flat_map(|clause| &clause.items).any(|item| item.variable() == Some(variable) && item.is_whole())
            || directive.has(Leaf::Kernels)
            || self.enclosed(variable) == Enclosed::Itself
            || self.facts().has(variable, Traits::ON_DEVICE)
    }

    /// The reductions of loops that gangs meet, on variables from outside the region (OpenACC 3.3, 2.9.11). Their
    /// results are due only at the region's end.
    fn loop_reductions(
        &mut self,
        region: &Construct,
        loops: &[GangLoop],
        own: &[Private],
        has_gangs: bool,
    ) -> Vec<Private> {
        let is_outside = |variable: &Var| {
            region.outer_uses.variables.contains_key(variable)
                && own.iter().all(|private| private.variable != *variable)
        };
        let (mut reductions, mut for_all_gangs) = (Vec::new(), Vec::new());
        for (inner, levels) in loops {
            for private in self.loop_privates(inner, levels.taken) {
                if !private.is_reduction() || !is_outside(&private.variable) {
                    continue;
                }
                let mut bounds = crate::Uses::default();
                bounds.add_expressions(private.item.expressions(), self.facts());
                if !bounds.variables.keys().all(|variable| region.outer_uses.variables.contains_key(variable)) {
                    self.error(private.item.span, "the bounds of this section must be known where the region starts");
                    continue;
                }
                if !has_gangs || levels.taken.contains(Levels::TEAM) || inner.directive.is_compute() {
                    for_all_gangs.push(private.variable);
                }
                reductions.push(private);
            }
        }
        // Otherwise each gang has its own copy of a scalar, and may read the result as soon as its loop ends.
        reductions.retain(|private| {
            for_all_gangs.contains(&private.variable)
                || !private.item.is_whole()
                || self.facts().shape_of(private.variable).is_aggregate()
                || self.is_mapped(region, private.variable)
        });
        reductions
    }
}

/// On a combined construct, `private` and `reduction` are the loop's.
fn gang_privates(construct: &Construct, facts: &dyn Facts) -> Vec<Private> {
    let mut privates = Private::all(construct, facts);
    privates.retain(|private| private.start == Start::Original || !construct.directive.has(Leaf::AccLoop));
    privates
}

/// Whether a loop that was written to be shared out must run in order, and nothing asks for gangs by name.
fn needs_one_gang(region: &Construct) -> bool {
    let anywhere = |test: &dyn Fn(&Construct) -> bool| test(region) || region.body_uses.holds(test);
    let asks_for_gangs =
        |inner: &Construct| inner.directive.says(ClauseKind::Gang) || inner.directive.says(ClauseKind::NumTeams);
    meets_dependence(region) && !anywhere(&asks_for_gangs)
}

/// Whether a gang comes to such a loop before any work has been shared.
fn meets_dependence(construct: &Construct) -> bool {
    let directive = &construct.directive;
    let is_redundant = !directive.has(Leaf::AccLoop) || directive.says(ClauseKind::Seq);
    found_dependence(directive).is_some()
        || is_redundant && construct.body_uses.nested.iter().any(|inner| meets_dependence(inner))
}

fn gangs(levels: Levels) -> Members {
    Members { levels, family: Family::OpenAcc, promise: LanePromise::INDEPENDENT }
}

/// The loops that a gang meets before any work has been shared, outermost first.
fn gang_level_loops(construct: &Construct, free: Levels, verdicts: &Verdicts, facts: &dyn Facts) -> Vec<GangLoop> {
    let (mut loops, mut pending) = (Vec::new(), vec![construct.clone()]);
    while let Some(next) = pending.pop() {
        let levels = verdicts.levels(&next, free, facts);
        if levels.taken.is_empty() {
            pending.extend(next.body_uses.nested.iter().rev().map(|inner| verdicts.fused(inner, facts)));
        }
        if next.directive.has(Leaf::AccLoop) {
            loops.push((next, levels));
        }
    }
    loops
}
