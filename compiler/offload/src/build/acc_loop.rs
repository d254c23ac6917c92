//! OpenACC's `loop` construct: the levels that it takes, and the copies that its iterations get.

use ferry_ir::parallel::{Family, LanePromise, Levels};

use super::Emitter;
use super::emitter::Storage;
use super::loops::Space;
use super::outline::Members;
use crate::directive::{ClauseKind, Construct, Directive, Leaf, Reducer};
use crate::sharing::{Private, Start, outside_uses};
use crate::{Role, Shape, Traits};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct LoopLevels {
    pub taken: Levels,
    /// Lower levels that nothing inside wants. The loop takes them too, unless its iterations use their gang's memory.
    pub spare: Levels,
    free: Levels,
}

impl LoopLevels {
    /// What is left for the loops inside.
    pub fn below(self) -> Levels {
        self.free & below(self.taken)
    }
}

fn below(levels: Levels) -> Levels {
    Levels::all().iter().filter(|level| level.bits() > levels.bits()).collect()
}

fn above(levels: Levels) -> Levels {
    Levels::all().iter().filter(|level| levels.iter().all(|other| level.bits() < other.bits())).collect()
}

fn stated_levels(directive: &Directive) -> Levels {
    let kinds =
        [(ClauseKind::Gang, Levels::TEAM), (ClauseKind::Worker, Levels::THREAD), (ClauseKind::Vector, Levels::LANE)];
    kinds.into_iter().filter(|&(kind, _)| directive.says(kind)).map(|(_, level)| level).collect()
}

/// OpenACC 3.3, 2.9.6: a loop is independent by default, except in `kernels`.
fn is_independent(construct: &Construct, in_kernels: bool) -> bool {
    let directive = &construct.directive;
    let by_default = !in_kernels && !directive.says(ClauseKind::Seq) && !directive.says(ClauseKind::Auto);
    construct.nest().is_some() && (by_default || directive.says(ClauseKind::Independent))
}

/// The levels that the loops and routines inside ask for by name.
fn levels_inside(construct: &Construct) -> Levels {
    let nested = construct.body_uses.nested.iter().map(|inner| stated_levels(&inner.directive) | levels_inside(inner));
    nested.fold(construct.body_uses.routine_levels, Levels::union)
}

pub(super) fn loop_levels(construct: &Construct, free: Levels, in_kernels: bool) -> LoopLevels {
    if !is_independent(construct, in_kernels) {
        return LoopLevels { free, ..LoopLevels::default() };
    }
    let (stated, inside) = (stated_levels(&construct.directive), levels_inside(construct));
    let is_innermost = inside.is_empty()
        && !construct.body_uses.holds(&|inner| inner.directive.has(Leaf::AccLoop) && is_independent(inner, in_kernels));
    let open = free & above(inside);
    let taken = match open.iter().next() {
        _ if !stated.is_empty() => stated & free,
        Some(outermost) if outermost == Levels::TEAM || !is_innermost => outermost,
        _ => open,
    };
    let spare = if is_innermost && !taken.is_empty() { free & below(taken) } else { Levels::empty() };
    LoopLevels { taken, spare, free }
}

impl Emitter<'_> {
    pub fn acc_loop(&mut self, construct: &Construct) {
        let region = self.context().region;
        let free = self.context().free_levels.or(self.language.routine_levels()).unwrap_or_default();
        let plan = loop_levels(construct, free, region == Some(Leaf::Kernels));
        self.check_levels(construct, plan);
        let privates = self.loop_privates(construct, plan.taken);
        let uses = outside_uses(construct, &privates, self.facts());
        let uses_own_memory = uses.variables.iter().any(|(&variable, used)| {
            let is_result = privates.iter().any(|private| private.variable == variable);
            let may_change = used.written || matches!(self.facts().shape_of(variable), Shape::Pointer(_));
            !is_result && may_change && self.binding(variable).is_some_and(|binding| binding.storage == Storage::Own)
        });
        let levels = if uses_own_memory { plan.taken } else { plan.taken | plan.spare };
        self.context().free_levels = Some(plan.below());
        for total in self.context().frame.gang_totals.clone() {
            let is_its = |private: &Private| {
                private.variable == total.private.variable && private.item.span == total.private.item.span
            };
            if privates.iter().any(is_its) {
                self.adopt(&total);
            }
        }
        let forked = levels - Levels::TEAM;
        let Some(nest) = construct.nest().filter(|_| !forked.is_empty()) else {
            return self.run_loop(construct, &privates, levels, forked, None);
        };
        let (space, sizes) = (self.space(nest.rectangular(usize::MAX)), self.free_sizes());
        let members = Members { levels: forked, family: Family::OpenAcc, promise: LanePromise::INDEPENDENT };
        self.fork(members, sizes, &uses, &space.values(), |emitter, values| {
            emitter.run_loop(construct, &privates, levels, forked, Some(space.received(values)));
        });
    }

    /// A member's part in a loop that `levels` share, of which it is one of `forked`.
    pub fn run_loop(
        &mut self,
        construct: &Construct,
        privates: &[Private],
        levels: Levels,
        forked: Levels,
        space: Option<Space>,
    ) {
        let nest = construct.nest().filter(|_| !levels.is_empty());
        let space = space.or_else(|| nest.map(|nest| self.space(nest.rectangular(usize::MAX))));
        let copies = self.privatise(construct, privates);
        match space {
            Some(space) => self.iterate(levels, &space, None, &copies),
            None => self.block(construct),
        }
        self.reduce(&copies, forked);
        self.release(&copies);
    }

    fn check_levels(&mut self, construct: &Construct, plan: LoopLevels) {
        let directive = &construct.directive;
        let region = self.context().region;
        let is_binding = region.map_or(self.language.routine_levels().is_some(), |leaf| leaf == Leaf::AccParallel);
        let has_dimension = directive.all(ClauseKind::Gang).any(|clause| clause.labelled("dim").is_some());
        if is_binding && !has_dimension && !plan.free.contains(stated_levels(directive)) {
            self.error(
                directive.span,
                "an enclosing loop or routine already uses this level of parallelism, or a lower one",
            );
        }
        if region.is_none() && plan.taken.contains(Levels::TEAM) && directive.says(ClauseKind::Reduction) {
            self.error(directive.span, "a gang loop outside a compute construct cannot have a reduction");
        }
    }

    pub fn loop_privates(&mut self, construct: &Construct, levels: Levels) -> Vec<Private> {
        let mut privates = Private::all(construct, self.facts());
        let inferred = if levels.is_empty() { Vec::new() } else { self.inferred_privates(construct, &privates) };
        privates.retain(|private| private.start != Start::Original);
        if levels.is_empty() {
            // In order, the loop can work on the originals.
            privates.retain(|private| !private.is_reduction() || self.context().region != Some(Leaf::Serial));
        }
        privates.extend(inferred);
        privates
    }

    /// The scalars that iterations could not share without a race, as programs written for nvc expect: a temporary is
    /// private, and an accumulator is a reduction.
    pub fn inferred_privates(&mut self, construct: &Construct, listed: &[Private]) -> Vec<Private> {
        let Some(nest) = construct.nest() else { return Vec::new() };
        let facts = self.facts();
        let mut inferred = Vec::new();
        for (&variable, used) in &construct.body_uses.variables {
            let is_listed =
                listed.iter().any(|private| private.variable == variable && private.start != Start::Original);
            if !used.written
                || is_listed
                || facts.shape_of(variable).is_aggregate()
                || facts.has(variable, Traits::VOLATILE)
            {
                continue;
            }
            let mut private = Private::whole(variable, Start::Undefined, used.span, facts);
            match facts.role(nest.loops[0].body, variable) {
                Role::Temporary { always } => {
                    private.last = always && self.language.is_read_after(nest.statement, variable)
                }
                Role::Accumulator(operator) => {
                    (private.start, private.item.reducer) = (Start::Identity, Some(Reducer::Operator(operator)));
                    let reduces_it = |inner: &Construct| {
                        inner.directive.items(ClauseKind::Reduction).any(|item| item.variable() == Some(variable))
                    };
                    private.mapped = construct.body_uses.holds(&reduces_it);
                }
                Role::Flag | Role::Carried => continue,
            }
            inferred.push(private);
        }
        inferred
    }
}
