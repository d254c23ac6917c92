//! OpenACC's compute constructs.

use ferry_ir::parallel::{Family, LanePromise, Levels};
use ferry_ir::{BinaryOp, Type};

use super::Emitter;
use super::acc_loop::{LoopLevels, loop_levels};
use super::emitter::Storage;
use super::maps::clause_flags;
use super::outline::{Members, Sizes};
use super::region::Region;
use crate::capture::Enclosed;
use crate::directive::{ClauseKind, Construct, Directive, Leaf};
use crate::sharing::{Private, Start, outside_uses};
use crate::{Code, Facts, Role, Traits, Var};

impl Emitter<'_> {
    pub fn acc_region(&mut self, construct: &Construct) {
        let directive = &construct.directive;
        let free = match directive.leaves[0] {
            Leaf::AccParallel => Levels::all(),
            Leaf::Kernels => Levels::THREAD | Levels::LANE,
            _ => Levels::empty(),
        };
        let mut sizes = self.gang_sizes(directive);
        let loops = gang_level_loops(construct, free);
        let gang_loops: Vec<_> = loops.iter().filter(|(_, levels)| levels.taken.contains(Levels::TEAM)).collect();
        let shares_work = !gang_loops.is_empty() || construct.body_uses.routine_levels.contains(Levels::TEAM);
        let has_gangs = free.contains(Levels::TEAM) && (shares_work || directive.says(ClauseKind::NumTeams));
        if !has_gangs {
            sizes.teams = self.i32(1);
        }
        if let [(only, _)] = gang_loops[..]
            && let Some(nest) = only.nest()
            && (std::ptr::eq(*only, construct) || self.is_known_outside(only, construct))
        {
            sizes.trip_count = self.trip_count_hint(nest.rectangular(usize::MAX));
        }
        let members = |levels| Members { levels, family: Family::OpenAcc, promise: LanePromise::INDEPENDENT };
        if let Some((levels, privates)) = self.as_one_flat_loop(construct, &loops) {
            let uses = outside_uses(construct, &privates, self.facts());
            let region =
                Region { construct, members: members(levels | Levels::TEAM), sizes, privates: &privates, uses };
            return self.region(region, |emitter| {
                emitter.context().free_levels = Some(loops[0].1.below());
                emitter.run_loop(construct, &privates, levels, levels | Levels::TEAM, None);
            });
        }
        let own = gang_privates(construct, self.facts());
        let totals = self.loop_reductions(construct, &loops, &own);
        let mut uses = if directive.has(Leaf::AccLoop) {
            let mut uses = outside_uses(construct, &self.loop_privates(construct, loops[0].1.taken), self.facts());
            own.iter().for_each(|private| uses.add(private.variable, private.item.span, false));
            uses.add_expressions(own.iter().flat_map(|private| private.item.expressions()), self.facts());
            uses
        } else {
            outside_uses(construct, &own, self.facts())
        };
        uses.variables.retain(|variable, _| construct.outer_uses.variables.contains_key(variable));
        let levels = if free.is_empty() { Levels::empty() } else { Levels::TEAM };
        let privates = [&own[..], &totals[..]].concat();
        self.region(Region { construct, members: members(levels), sizes, privates: &privates, uses }, |emitter| {
            emitter.context().free_levels = Some(free);
            let mut copies = emitter.privatise(construct, &own);
            for total in totals.iter().filter(|_| has_gangs) {
                if emitter.binding(total.variable).is_none_or(|binding| binding.storage == Storage::Elsewhere) {
                    let copy = emitter.make_copy(directive, total, None);
                    emitter.context().frame.gang_totals.push(copy.clone());
                    copies.push(copy);
                }
            }
            if directive.has(Leaf::AccLoop) {
                emitter.scoped(|emitter| emitter.acc_loop(construct));
            } else {
                emitter.block(construct);
            }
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
    fn as_one_flat_loop(
        &mut self,
        construct: &Construct,
        loops: &[(&Construct, LoopLevels)],
    ) -> Option<(Levels, Vec<Private>)> {
        let nest = construct.nest().filter(|_| construct.directive.has(Leaf::AccParallel))?;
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
    fn is_mapped(&mut self, construct: &Construct, variable: Var) -> bool {
        let directive = &construct.directive;
        let data_clauses = directive.clauses.iter().filter(|clause| clause_flags(directive, clause).is_some());
        data_clauses.flat_map(|clause| &clause.items).any(|item| item.variable() == Some(variable) && item.is_whole())
            || self.enclosed(variable) == Enclosed::Itself
            || self.facts().has(variable, Traits::ON_DEVICE)
    }

    /// The reductions of loops that gangs meet, on variables from outside the region (OpenACC 3.3, 2.9.11). Their
    /// results are due only at the region's end.
    fn loop_reductions(
        &mut self,
        region: &Construct,
        loops: &[(&Construct, LoopLevels)],
        own: &[Private],
    ) -> Vec<Private> {
        let is_outside = |variable: &Var| {
            region.outer_uses.variables.contains_key(variable)
                && own.iter().all(|private| private.variable != *variable)
        };
        let mut reductions = Vec::new();
        for &(inner, levels) in loops {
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

/// The loops that a gang meets before any work has been shared, outermost first.
fn gang_level_loops(construct: &Construct, free: Levels) -> Vec<(&Construct, LoopLevels)> {
    let in_kernels = construct.directive.has(Leaf::Kernels);
    let (mut loops, mut pending) = (Vec::new(), vec![construct]);
    while let Some(next) = pending.pop() {
        if next.directive.has(Leaf::AccLoop) {
            let levels = loop_levels(next, free, in_kernels);
            loops.push((next, levels));
            if !levels.taken.is_empty() {
                continue;
            }
        }
        pending.extend(next.body_uses.nested.iter().rev().map(|inner| &**inner));
    }
    loops
}
