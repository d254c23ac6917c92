//! Which variables a construct gives each member a copy of (OpenMP 5.2, 5.1; OpenACC 3.3, 2.6.1).

use ferry_ir::parallel::Family;
use ferry_source::Span;

use crate::directive::{Clause, ClauseKind, Construct, Item, Leaf, Leaves};
use crate::{Expr, Facts, Traits, Uses, Var};

#[derive(Clone, Debug)]
pub(crate) struct Private {
    pub variable: Var,
    pub item: Item,
    pub start: Start,
    /// The original gets the value from the last iteration or section.
    pub last: bool,
    /// If its construct is a compute region, that maps the original both ways.
    pub mapped: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Start {
    Undefined,
    Original,
    /// The same, and a member that changes its copy of the scalar gives the original that value at the end.
    Borrowed,
    /// The identity of the item's reducer, with which it is combined into the original at the end.
    Identity,
    /// The original, plus this step (or 1) for each earlier iteration.
    Linear(Option<Expr>),
}

impl Private {
    pub fn whole(variable: Var, start: Start, span: Span, facts: &dyn Facts) -> Private {
        Private { variable, item: Item::whole(variable, span, facts), start, last: false, mapped: false }
    }

    pub fn is_reduction(&self) -> bool {
        self.start == Start::Identity
    }

    /// By its clauses, its `default`, and as loop variables.
    pub fn all(construct: &Construct, facts: &dyn Facts) -> Vec<Private> {
        let directive = &construct.directive;
        let mut all: Vec<Private> = Vec::new();
        for clause in directive.clauses.iter().filter(|clause| is_for_members(construct, clause)) {
            let (start, last) = match clause.kind {
                ClauseKind::Firstprivate => (Start::Original, false),
                ClauseKind::Lastprivate => (Start::Undefined, true),
                ClauseKind::Linear => (Start::Linear(clause.expr()), true),
                ClauseKind::Reduction => (Start::Identity, false),
                _ => (Start::Undefined, false),
            };
            let is_result = last || start == Start::Identity;
            let mapped = is_result && (clause.on_compute || directive.family() == Family::OpenAcc);
            for (variable, item) in clause.items.iter().filter_map(|item| Some((item.variable()?, item))) {
                match all.iter_mut().find(|earlier| earlier.variable == variable && item.is_whole()) {
                    Some(earlier) if start == Start::Undefined => (earlier.last, earlier.mapped) = (last, mapped),
                    Some(earlier) => earlier.start = start,
                    None => all.push(Private { variable, item: item.clone(), start, last, mapped }),
                }
            }
        }
        for level in construct.nest().iter().flat_map(|nest| &nest.loops) {
            let variable = level.header.variable;
            match all.iter_mut().find(|listed| listed.variable == variable) {
                Some(listed) => listed.start = Start::Undefined,
                None => all.push(Private::whole(variable, Start::Undefined, level.header.span, facts)),
            }
        }
        for (word, start) in [("private", Start::Undefined), ("firstprivate", Start::Original)] {
            if directive.all(ClauseKind::Default).any(|clause| clause.has(word)) {
                all.extend(
                    unlisted(construct, facts).map(|(variable, span)| Private::whole(variable, start, span, facts)),
                );
            }
        }
        all
    }
}

/// What `target` alone makes private is one copy for the whole region, which its capture provides.
fn is_for_members(construct: &Construct, clause: &Clause) -> bool {
    let is_for_region = clause.leaves == Leaves::of(&[Leaf::Target])
        && (clause.kind == ClauseKind::Firstprivate || construct.directive.has_any(&[Leaf::Teams, Leaf::Parallel]));
    clause.kind.privatises() && !is_for_region
}

/// The variables of the body whose sharing nothing states or predetermines.
pub(crate) fn unlisted(construct: &Construct, facts: &dyn Facts) -> impl Iterator<Item = (Var, Span)> {
    let is_sharing = |clause: &&Clause| {
        clause.kind.privatises()
            || matches!(clause.kind, ClauseKind::Shared | ClauseKind::InReduction | ClauseKind::Event)
    };
    let items = construct.directive.clauses.iter().filter(is_sharing).flat_map(|clause| &clause.items);
    let counters = construct.nest().into_iter().flat_map(|nest| &nest.loops).map(|level| level.header.variable);
    let listed: Vec<Var> = items.filter_map(Item::variable).chain(counters).collect();
    let variables = construct.body_uses.variables.iter().map(|(&variable, used)| (variable, used.span));
    variables.filter(move |(variable, _)| {
        !listed.contains(variable) && !facts.has(*variable, Traits::THREAD_LOCAL | Traits::HIDDEN)
    })
}

/// What the construct's body, with these copies made, uses of the variables outside.
pub(crate) fn outside_uses(construct: &Construct, privates: &[Private], facts: &dyn Facts) -> Uses {
    let mut uses = construct.body_uses.clone();
    for private in privates {
        uses.variables.remove(&private.variable);
    }
    for private in privates {
        let item = &private.item;
        let is_member = item.indirections() == 0 && !facts.shape_of(private.variable).is_array() && !item.is_whole();
        if private.start != Start::Undefined || private.last || is_member {
            let written = (private.last || matches!(private.start, Start::Identity | Start::Borrowed))
                && item.indirections() == 0;
            uses.add(private.variable, item.span, written);
        }
        uses.add_lengths(private.variable, item.span, facts);
        let step = if let Start::Linear(step) = private.start { step } else { None };
        uses.add_expressions(item.expressions().chain(step), facts);
    }
    uses.add_expressions(construct.nest().iter().flat_map(|nest| nest.header_expressions()), facts);
    // Members evaluate these themselves.
    use ClauseKind::{Allocate, DistSchedule, Filter, Final, Grainsize, NumTasks, Priority, Schedule};
    for clause in &construct.directive.clauses {
        let in_taskloop = matches!(clause.kind, Grainsize | NumTasks | Final | Priority | ClauseKind::If)
            && clause.leaves.has(Leaf::Taskloop);
        if in_taskloop || matches!(clause.kind, Schedule | DistSchedule | Filter | Allocate) {
            uses.add_expressions(clause.expressions(), facts);
        }
    }
    uses
}
