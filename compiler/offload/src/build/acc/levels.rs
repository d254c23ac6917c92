//! Which OpenACC loops are parallel, and the levels that each takes (OpenACC 3.3, 2.9).

use std::rc::Rc;

use ferry_ir::parallel::Levels;
use rustc_hash::FxHashMap;

use crate::directive::{Body, Clause, ClauseKind, Construct, Directive, Item, Leaf, Nest, NestedLoop};
use crate::{Facts, Part, Role, Stmt, Uses};

/// A loop that is known to be shorter than this leaves the lanes to the loop outside it.
const FEWEST_FOR_LANES: i128 = 16;

/// What dependence analysis found of a region's `auto` loops.
#[derive(Clone, Debug, Default)]
pub(crate) struct Verdicts {
    /// Loops are `auto` unless they say otherwise.
    pub in_kernels: bool,
    pub of: FxHashMap<Stmt, Verdict>,
}

/// From best to worst.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Verdict {
    Parallel,
    /// A test at run time must rule this out.
    ParallelUnless(String),
    Sequential(String),
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct LoopLevels {
    pub taken: Levels,
    /// Lower levels that nothing inside needs. The loop takes them too, unless its iterations use their gang's memory.
    pub spare: Levels,
}

pub(crate) fn below(levels: Levels) -> Levels {
    Levels::all().iter().filter(|level| level.bits() > levels.bits()).collect()
}

fn above(levels: Levels) -> Levels {
    Levels::all().iter().filter(|level| levels.iter().all(|other| level.bits() < other.bits())).collect()
}

pub(crate) fn stated_levels(directive: &Directive) -> Levels {
    let kinds =
        [(ClauseKind::Gang, Levels::TEAM), (ClauseKind::Worker, Levels::THREAD), (ClauseKind::Vector, Levels::LANE)];
    kinds.into_iter().filter(|&(kind, _)| directive.says(kind)).map(|(_, level)| level).collect()
}

/// The reason for a `seq` clause that the front end added on finding a dependence.
pub(crate) fn found_dependence(directive: &Directive) -> Option<&str> {
    Some(&directive.clause(ClauseKind::Seq)?.names.first()?.0)
}

pub(crate) fn why_in_order(sequential: &Directive) -> &str {
    found_dependence(sequential).unwrap_or(if sequential.implied {
        "it has no 'loop' directive"
    } else {
        "it is marked 'seq'"
    })
}

impl Verdicts {
    pub fn without_tests(mut self) -> Verdicts {
        for verdict in self.of.values_mut() {
            if let Verdict::ParallelUnless(reason) = verdict {
                *verdict = Verdict::Sequential(std::mem::take(reason));
            }
        }
        self
    }

    pub fn is_auto(&self, directive: &Directive) -> bool {
        let is_stated = directive.says(ClauseKind::Seq) || directive.says(ClauseKind::Independent);
        directive.has(Leaf::AccLoop) && (directive.says(ClauseKind::Auto) || self.in_kernels && !is_stated)
    }

    pub fn is_independent(&self, construct: &Construct) -> bool {
        let (directive, Some(nest)) = (&construct.directive, construct.nest()) else { return false };
        if self.is_auto(directive) {
            return matches!(self.of.get(&nest.statement), Some(Verdict::Parallel | Verdict::ParallelUnless(_)));
        }
        directive.has(Leaf::AccLoop) && !directive.says(ClauseKind::Seq)
    }

    /// The levels that the loops and routines inside ask for by name.
    fn levels_inside(&self, construct: &Construct) -> Levels {
        let of_loop = |inner: &Rc<Construct>| {
            let own = if self.is_independent(inner) { stated_levels(&inner.directive) } else { Levels::empty() };
            own | self.levels_inside(inner)
        };
        construct.body_uses.nested.iter().map(of_loop).fold(construct.body_uses.routine_levels, Levels::union)
    }

    pub fn levels(&self, construct: &Construct, free: Levels, facts: &dyn Facts) -> LoopLevels {
        if !self.is_independent(construct) {
            // Among gangs that the program asked for, running it in order would have each gang run all of it.
            let is_shared = found_dependence(&construct.directive).is_some()
                && !self.levels_inside(construct).contains(Levels::TEAM);
            return LoopLevels {
                taken: if is_shared { free & Levels::TEAM } else { Levels::empty() },
                ..LoopLevels::default()
            };
        }
        // Several dimensions fill the machine, and spare the lanes a reduction in each iteration.
        let is_wide = construct.nest().is_some_and(|nest| nest.rectangular(usize::MAX).len() > 1);
        let wants_lanes = |inner: &Construct| {
            self.is_independent(inner) && !is_short(inner, facts) && !(is_wide && reduces(inner, facts))
        };
        let (stated, inside) = (stated_levels(&construct.directive), self.levels_inside(construct));
        let is_innermost = inside.is_empty() && !construct.body_uses.holds(&wants_lanes);
        let open = free & above(inside);
        let taken = match open.iter().next() {
            // In `kernels`, a gang loop that has ended up inside sequential code still has its gang's members.
            _ if !stated.is_empty() && (stated.intersects(free) || !self.in_kernels) => stated & free,
            Some(Levels::TEAM) => Levels::TEAM,
            Some(outermost) if !is_innermost => outermost - Levels::LANE,
            _ if is_short(construct, facts) => Levels::empty(),
            _ => open,
        };
        // Loops with `gang(static:)` count on giving the same iterations to the same gang (OpenACC 3.3, 2.9.2).
        let is_pinned = !construct.directive.is_compute() && construct.directive.all(ClauseKind::Gang).any(is_static);
        let spare = if is_innermost && !taken.is_empty() && !is_pinned { free & below(taken) } else { Levels::empty() };
        LoopLevels { taken, spare }
    }

    /// Collapses independent loops that are tightly nested, where the program left their levels open.
    pub fn fused(&self, construct: &Construct, facts: &dyn Facts) -> Construct {
        let mut outer = construct.clone();
        let is_open = |construct: &Construct| {
            let nest = construct.nest().filter(|nest| nest.rectangular(usize::MAX).len() == nest.loops.len());
            nest.is_some() && self.is_independent(construct) && stated_levels(&construct.directive).is_empty()
        };
        while is_open(&outer)
            && let Body::Nest(nest) = &mut outer.body
            && let Some([Part::Construct(_, inner)]) = facts.parts(nest.loops[nest.loops.len() - 1].body).as_deref()
            && let Some(inner_nest) = inner.nest().filter(|_| is_open(inner) && !is_short(inner, facts))
            && is_invariant(inner, &nest.loops, &outer.body_uses, facts)
        {
            nest.loops.extend(inner_nest.loops.iter().cloned());
            adopt_copies(&mut outer.directive, &inner.directive);
            outer.body_uses.nested.clear();
            outer.body_uses.merge(&inner.body_uses);
        }
        outer
    }
}

fn is_static(gang: &Clause) -> bool {
    gang.has("static") || gang.labelled("static").is_some()
}

/// Gives a loop the `private` and `reduction` clauses of one that it has absorbed.
fn adopt_copies(outer: &mut Directive, inner: &Directive) {
    let privatising = outer.clauses.iter().filter(|clause| clause.kind.privatises());
    let listed: Vec<_> = privatising.flat_map(|clause| &clause.items).map(|item| item.root).collect();
    for mut clause in inner.clauses.iter().filter(|clause| clause.kind.privatises()).cloned() {
        clause.items.retain(|item| !listed.contains(&item.root));
        outer.clauses.push(clause);
    }
}

/// Whether a loop has the same headers and sections in each iteration of those outside it, and evaluating them cannot
/// fault.
fn is_invariant(inner: &Construct, outer: &[NestedLoop], outer_uses: &Uses, facts: &dyn Facts) -> bool {
    let mut header = Uses::default();
    header.add_expressions(inner.nest().into_iter().flat_map(Nest::header_expressions), facts);
    let items = inner.directive.clauses.iter().flat_map(|clause| &clause.items);
    header.add_expressions(items.flat_map(Item::expressions), facts);
    let varies = |variable| outer_uses.writes(variable) || outer.iter().any(|outer| outer.header.variable == variable);
    !header.impure && !header.variables.keys().any(|&variable| varies(variable))
}

fn is_short(construct: &Construct, facts: &dyn Facts) -> bool {
    let Some([level]) = construct.nest().map(|nest| &nest.loops[..]) else { return false };
    let ends = facts.constant(level.header.first).zip(facts.constant(level.header.bound));
    ends.is_some_and(|(first, bound)| (bound - first).abs() < FEWEST_FOR_LANES)
}

fn reduces(construct: &Construct, facts: &dyn Facts) -> bool {
    let mut written = construct.outer_uses.variables.iter().filter(|(_, used)| used.written);
    construct.directive.says(ClauseKind::Reduction)
        || construct.nest().is_some_and(|nest| {
            written.any(|(&variable, _)| matches!(facts.role(nest.loops[0].body, variable), Role::Accumulator(_)))
        })
}
