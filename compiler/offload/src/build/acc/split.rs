//! Splits a `kernels` region into launches (OpenACC 3.3, 2.5.3).
//!
//! Each parallel loop becomes a launch for many gangs, and the code between them a launch for one. A sequential loop
//! round parallel ones runs on the host if it can. A loop that is parallel only if a test holds is launched twice: each
//! kernel makes the test, and one of them does the work.
//!
//! A `parallel` region that leaves its gangs to the compiler is split the same way if it can be. Its loops then follow
//! each other as they would on one gang, which many programs count on.

use super::levels::{Verdict, Verdicts, why_in_order};
use super::probe::Guard;
use crate::build::Emitter;
use crate::directive::{Body, Clause, ClauseKind, Construct, CountedLoop, Directive, Item, Leaf};
use crate::{Code, Part, Role, Shape, Stmt, Traits, Uses, Var};

pub(super) enum Step {
    Launch(Box<Launch>),
    /// A declaration that the host can make.
    Declare(Stmt),
    Repeat(CountedLoop, String, Vec<Step>),
}

pub(super) struct Launch {
    /// A compute construct, combined with its loop if it is one, with none of the original's own clauses.
    pub construct: Construct,
    pub verdicts: Verdicts,
    pub guard: Guard,
}

pub(super) fn is_the_loops(clause: &Clause) -> bool {
    clause.leaves.has(Leaf::AccLoop) || clause.kind == ClauseKind::Seq
}

impl Launch {
    pub fn has_gangs(&self) -> bool {
        self.verdicts.is_independent(&self.construct)
    }

    /// The variables from outside that it assigns.
    pub fn written(&self) -> impl Iterator<Item = Var> {
        let Construct { body_uses, outer_uses, .. } = &self.construct;
        outer_uses.variables.keys().copied().filter(|&variable| body_uses.writes(variable))
    }
}

impl Step {
    pub fn launches(&self) -> Vec<&Launch> {
        match self {
            Step::Launch(launch) => vec![launch],
            Step::Declare(_) => Vec::new(),
            Step::Repeat(_, _, steps) => steps.iter().flat_map(Step::launches).collect(),
        }
    }
}

impl Emitter<'_> {
    /// `None` if the statement must stay whole. The host holds the values of `counters`.
    pub(super) fn split(&mut self, region: &Construct, statement: Stmt, counters: &[Var]) -> Option<Vec<Step>> {
        let (mut steps, mut between) = (Vec::new(), Vec::new());
        for part in self.facts().parts(statement)? {
            let (stmt, step) = match part {
                Part::Declaration(stmt)
                    if self.host_can_evaluate(region, &self.facts().uses(Code::Stmt(stmt)), counters) =>
                {
                    steps.push(Step::Declare(stmt));
                    continue;
                }
                Part::Declaration(_) => return None,
                Part::Construct(stmt, inner) if inner.directive.has(Leaf::AccLoop) => {
                    (stmt, Some(self.loop_step(region, &inner, counters)))
                }
                Part::Construct(stmt, _) | Part::Other(stmt) => (stmt, None),
            };
            match step {
                Some(step) => {
                    steps.extend((!between.is_empty()).then(|| self.one_gang(region, std::mem::take(&mut between))));
                    steps.push(step);
                }
                None => between.push(stmt),
            }
        }
        steps.extend((!between.is_empty()).then(|| self.one_gang(region, between)));
        // Each launch has its own copy of a pointer.
        let is_pointer = |variable| matches!(self.facts().shape_of(variable), Shape::Pointer(_));
        let moves_pointer = steps.iter().flat_map(Step::launches).flat_map(Launch::written).any(is_pointer);
        let outlives_frame = |launch| region.directive.says(ClauseKind::Async) && self.maps_local(region, launch);
        (!moves_pointer && !steps.iter().flat_map(Step::launches).any(outlives_frame)).then_some(steps)
    }

    /// Whether a launch needs the host's memory for a variable that is declared in the region.
    fn maps_local(&self, region: &Construct, launch: &Launch) -> bool {
        let facts = self.facts();
        launch.construct.outer_uses.variables.iter().any(|(&variable, used)| {
            let is_by_value = !used.written
                && facts.shape_of(variable).word().is_some()
                && !facts.has(variable, Traits::ADDRESS_TAKEN);
            !is_by_value && !region.body_uses.variables.contains_key(&variable)
        })
    }

    fn host_can_evaluate(&self, region: &Construct, uses: &Uses, counters: &[Var]) -> bool {
        let is_on_host = |variable: &Var| {
            let is_steady = region.body_uses.variables.get(variable).is_some_and(|used| !used.written);
            let is_unmapped = !self.facts().has(*variable, Traits::ADDRESS_TAKEN | Traits::LISTED | Traits::VOLATILE);
            let is_number =
                !matches!(self.facts().shape_of(*variable), Shape::Pointer(_) | Shape::Array(_) | Shape::Record);
            counters.contains(variable)
                || is_number
                    && (is_steady && is_unmapped || self.facts().has(*variable, Traits::CONSTANT | Traits::HIDDEN))
        };
        !uses.impure && uses.variables.keys().all(is_on_host)
    }

    pub(super) fn own_loop_step(&mut self, combined: &Construct) -> Step {
        let mut nest = combined.clone();
        nest.directive.clauses.retain(is_the_loops);
        self.loop_step(combined, &nest, &[])
    }

    fn loop_step(&mut self, region: &Construct, inner: &Construct, counters: &[Var]) -> Step {
        let directive =
            Directive { leaves: vec![region.directive.leaves[0], Leaf::AccLoop], ..inner.directive.clone() };
        let statement = match &inner.body {
            Body::Nest(nest) => vec![nest.statement],
            _ => Vec::new(),
        };
        let launch = self.judged(directive, inner.body.clone(), inner.body_uses.clone(), &statement);
        let Some([level]) = inner.nest().map(|nest| &nest.loops[..]) else { return Step::Launch(launch) };
        let reason = match launch.verdicts.of.get(&statement[0]) {
            Some(Verdict::Sequential(reason)) => reason.clone(),
            _ if inner.directive.says(ClauseKind::Seq) => why_in_order(&inner.directive).to_owned(),
            _ => return Step::Launch(launch),
        };
        let (header, counter) = (level.header, level.header.variable);
        let mut needs = Uses::default();
        needs.add_expressions(header.expressions(), self.facts());
        let can_run_on_host = self.host_can_evaluate(region, &needs, counters)
            && !inner.directive.clauses.iter().any(|clause| clause.kind.privatises())
            && matches!(self.facts().shape_of(counter), Shape::Integer { .. })
            && !self.facts().uses(Code::Stmt(level.body)).writes(counter)
            && !launch.construct.outer_uses.variables.contains_key(&counter);
        let inside =
            if can_run_on_host { self.split(region, level.body, &[counters, &[counter]].concat()) } else { None };
        match inside.filter(|steps| steps.iter().flat_map(Step::launches).any(Launch::has_gangs)) {
            Some(steps) => Step::Repeat(header, reason, steps),
            None => Step::Launch(launch),
        }
    }

    pub(super) fn one_gang(&mut self, region: &Construct, statements: Vec<Stmt>) -> Step {
        let mut uses = Uses::default();
        statements.iter().for_each(|&statement| uses.merge(&self.facts().uses(Code::Stmt(statement))));
        let directive = Directive { leaves: vec![region.directive.leaves[0]], clauses: Vec::new(), ..region.directive };
        Step::Launch(self.judged(directive, Body::Sections(statements.clone()), uses, &statements))
    }

    /// Scalars that hold nothing of use before or after the `statements` need not be copied either way.
    fn judged(&mut self, mut directive: Directive, body: Body, uses: Uses, statements: &[Stmt]) -> Box<Launch> {
        let facts = self.facts();
        let is_scratch = |variable: Var, statement: &Stmt| {
            matches!(facts.role(*statement, variable), Role::Temporary { .. } | Role::Flag)
                && !self.language.is_read_after(*statement, variable)
        };
        let listed: Vec<_> =
            directive.clauses.iter().flat_map(|clause| &clause.items).filter_map(Item::variable).collect();
        let scratch = uses.variables.iter().filter(|&(&variable, used)| {
            let is_candidate = used.written && !listed.contains(&variable) && !facts.shape_of(variable).is_aggregate();
            is_candidate && !statements.is_empty() && statements.iter().all(|statement| is_scratch(variable, statement))
        });
        let items = scratch.map(|(&variable, used)| Item::whole(variable, used.span, facts)).collect();
        directive.clauses.push(Clause::implied(ClauseKind::Private, items, directive.span));
        let construct = Construct::assembled(directive, body, uses, facts);
        let (verdicts, guard) = self.judge(&construct);
        Box::new(Launch { construct, verdicts, guard })
    }
}
