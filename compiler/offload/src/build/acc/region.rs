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
use crate::directive::{ClauseKind, Construct, Directive, Leaf};
use crate::sharing::{Private, Start, outside_uses};
use crate::{Code, Facts, Role, Traits, Var};

type GangLoop = (Construct, LoopLevels);

impl Emitter<'_> {
    /// `parallel` and `serial`.
    pub fn acc_region(&mut self, construct: &Construct) {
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
        let mut sizes = self.gang_sizes(directive);
        let gang_loops: Vec<_> = loops.iter().filter(|(_, levels)| levels.taken.contains(Levels::TEAM)).collect();
        let shares_work = !gang_loops.is_empty() || construct.body_uses.routine_levels.contains(Levels::TEAM);
        let is_redundant = directive.has(Leaf::AccParallel) && directive.says(ClauseKind::NumTeams);
        if !(free.contains(Levels::TEAM) && (shares_work || is_redundant)) {
            sizes.teams = self.i32(1);
        }
        if let [(only, _)] = gang_loops[..]
            && let Some(nest) = only.nest()
            && (only.directive.is_compute() || self.is_known_outside(only, construct))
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
        let totals = self.loop_reductions(construct, loops, &own);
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
        let has_gangs = self.ir().body.as_bits(sizes.teams) != Some(1);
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

    fn gang_sizes(&mut self, directive: &Directive) -> Sizes {
        let mut sizes = self.free_sizes();
        // Gangs in several dimensions are all dealt to the outermost gang loop.
        let dimensions = directive.all(ClauseKind::NumTeams).flat_map(|clause| clause.expressions());
        let counts: Vec<_> = dimensions.map(|count| self.integer(count, Type::I32)).collect();
        sizes.teams = counts.into_iter().reduce(|a, b| self.ir().binary(BinaryOp::Mul, a, b)).unwrap_or(sizes.teams);
        sizes.threads = self.integer_or(directive.expr(ClauseKind::NumThreads), Type::I32, 0);
        sizes.lanes = self.integer_or(directive.expr(ClauseKind::VectorLength), Type::I32, 0);
        sizes
    }

    /// Whether the bounds of a loop in the region can be evaluated before it.
    fn is_known_outside(&self, inner: &Construct, region: &Construct) -> bool {
        let outside = &region.body_uses;
        inner.nest().iter().flat_map(|nest| nest.header_expressions()).all(|expr| {
            let needed = self.facts().uses(Code::Expr(expr)).variables;
            needed.keys().all(|variable| outside.variables.get(variable).is_some_and(|used| !used.written))
        })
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
                Some(private) if !private.is_reduction() => privates.push(Private { last: false, ..private }),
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
    fn loop_reductions(&mut self, region: &Construct, loops: &[GangLoop], own: &[Private]) -> Vec<Private> {
        let is_outside = |variable: &Var| {
            region.outer_uses.variables.contains_key(variable)
                && own.iter().all(|private| private.variable != *variable)
        };
        let mut reductions = Vec::new();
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
                reductions.push(private);
            }
        }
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
    let is_in_order = |inner: &Construct| found_dependence(&inner.directive).is_some();
    (is_in_order(region) || region.body_uses.nested.iter().any(|inner| is_in_order(inner)))
        && !anywhere(&asks_for_gangs)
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
