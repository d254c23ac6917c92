//! Splits a `kernels` region into launches (OpenACC 3.3, 2.5.3).
//!
//! Each parallel loop becomes a launch for many gangs, and the code between them a launch for one. A sequential loop
//! round parallel ones runs on the host if it can. A loop that is parallel only if a test holds is launched twice: each
//! kernel makes the test, and one of them does the work.
//!
//! A `parallel` region that leaves its gangs to the compiler is split the same way if it can be. Its loops then follow
//! each other as they would on one gang, which many programs count on.

use ferry_abi::entry::DATA_END;
use ferry_ir::parallel::Levels;

use super::levels::{Verdict, Verdicts, why_in_order};
use super::probe::Guard;
use crate::build::Emitter;
use crate::directive::{Body, Clause, ClauseKind, Construct, CountedLoop, Directive, Item, Leaf};
use crate::{Code, Part, Role, Shape, Stmt, Traits, Uses, Var};

enum Step {
    Launch(Box<Launch>),
    /// A declaration that the host can make.
    Declare(Stmt),
    Repeat(CountedLoop, String, Vec<Step>),
}

struct Launch {
    /// A compute construct, combined with its loop if it is one, with none of the original's own clauses.
    construct: Construct,
    verdicts: Verdicts,
    guard: Guard,
}

fn is_the_loops(clause: &Clause) -> bool {
    clause.leaves.has(Leaf::AccLoop) || clause.kind == ClauseKind::Seq
}

impl Launch {
    fn has_gangs(&self) -> bool {
        self.verdicts.is_independent(&self.construct)
    }
}

impl Step {
    fn launches(&self) -> Vec<&Launch> {
        match self {
            Step::Launch(launch) => vec![launch],
            Step::Declare(_) => Vec::new(),
            Step::Repeat(_, _, steps) => steps.iter().flat_map(Step::launches).collect(),
        }
    }
}

impl Emitter<'_> {
    pub fn kernels(&mut self, region: &Construct) {
        let steps = match region.body {
            Body::Block(body) if !region.directive.has(Leaf::AccLoop) => {
                self.split(region, body, &[]).unwrap_or_else(|| vec![self.one_gang(region, vec![body])])
            }
            _ => vec![self.own_loop_step(region)],
        };
        self.run_split(region, &steps);
    }

    /// Says whether it has built the region.
    pub fn split_parallel(&mut self, region: &Construct) -> bool {
        let is_open = !region
            .directive
            .clauses
            .iter()
            .any(|clause| clause.kind.privatises() || clause.kind == ClauseKind::NumTeams)
            && !region.body_uses.routine_levels.contains(Levels::TEAM);
        let steps = match region.body {
            Body::Block(body) if is_open && !region.directive.has(Leaf::AccLoop) => self.split(region, body, &[]),
            Body::Nest(_) if is_open && region.directive.says(ClauseKind::Seq) => {
                Some(vec![self.own_loop_step(region)])
            }
            _ => None,
        };
        let Some(steps) = steps else { return false };
        let launches: Vec<&Launch> = steps.iter().flat_map(Step::launches).collect();
        let mut loses_value = |launch: &&Launch| {
            let Construct { directive, body_uses, outer_uses, .. } = &launch.construct;
            let is_result =
                |variable| directive.items(ClauseKind::Reduction).any(|item| item.variable() == Some(variable));
            let mut written =
                outer_uses.variables.keys().filter(|&&variable| body_uses.writes(variable) && !is_result(variable));
            written.any(|&variable| match self.facts().shape_of(variable).is_aggregate() {
                true => !region.outer_uses.variables.contains_key(&variable),
                false => !self.is_mapped(region, variable),
            })
        };
        let has_order = launches.len() > 1 || steps.iter().any(|step| matches!(step, Step::Repeat(..)));
        let is_split =
            has_order && launches.iter().any(|launch| launch.has_gangs()) && !launches.iter().any(&mut loses_value);
        if is_split {
            self.run_split(region, &steps);
        }
        is_split
    }

    fn run_split(&mut self, region: &Construct, steps: &[Step]) {
        let clauses: Vec<Clause> =
            region.directive.clauses.iter().filter(|clause| !is_the_loops(clause)).cloned().collect();
        if let [Step::Launch(only)] = steps
            && only.guard.tests.is_empty()
        {
            return self.launch_step(only, &clauses);
        }
        self.context().frame.destination = Some(self.destination(&region.directive));
        let directive = Directive {
            leaves: vec![Leaf::Data],
            clauses: self.with_implicit_data(region, &clauses, steps),
            ..region.directive
        };
        let data = self.open_data(&Construct { directive, ..region.clone() });
        let is_for_launches = |clause: &&Clause| {
            matches!(clause.kind, ClauseKind::NumTeams | ClauseKind::NumThreads | ClauseKind::VectorLength)
        };
        self.run_steps(steps, &clauses.iter().filter(is_for_launches).cloned().collect::<Vec<_>>());
        data.into_iter().for_each(|data| self.perform(DATA_END, &[data]));
    }

    /// `None` if the statement must stay whole. The host holds the values of `counters`.
    fn split(&mut self, region: &Construct, statement: Stmt, counters: &[Var]) -> Option<Vec<Step>> {
        let (mut steps, mut between) = (Vec::new(), Vec::new());
        for part in self.facts().parts(statement)? {
            let (stmt, step) = match part {
                Part::Declaration(stmt)
                    if !region.directive.says(ClauseKind::Async)
                        && self.host_can_evaluate(region, &self.facts().uses(Code::Stmt(stmt)), counters) =>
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
        let moves_pointer = |launch: &Launch| {
            let written = launch
                .construct
                .body_uses
                .variables
                .iter()
                .filter(|(_, used)| used.written)
                .map(|(&variable, _)| variable);
            let mut shared = written.filter(|variable| launch.construct.outer_uses.variables.contains_key(variable));
            shared.any(|variable| matches!(self.facts().shape_of(variable), Shape::Pointer(_)))
        };
        (!steps.iter().flat_map(Step::launches).any(moves_pointer)).then_some(steps)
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

    fn own_loop_step(&mut self, combined: &Construct) -> Step {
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

    fn one_gang(&mut self, region: &Construct, statements: Vec<Stmt>) -> Step {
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

    /// The region's clauses, and a `copy` of what its launches would otherwise each move for themselves.
    fn with_implicit_data(&mut self, region: &Construct, clauses: &[Clause], steps: &[Step]) -> Vec<Clause> {
        let default =
            region.directive.clause(ClauseKind::Default).map(|clause| clause.words[0]).or(self.context().default_data);
        let facts = self.facts();
        let is_listed = |variable| {
            clauses
                .iter()
                .flat_map(|clause| &clause.items)
                .any(|item| item.variable() == Some(variable) && item.indirections() == 0)
        };
        let launches: Vec<&Launch> = steps.iter().flat_map(Step::launches).collect();
        let is_shared = |&(&variable, _): &(&Var, &crate::Use)| {
            let lasts = match facts.shape_of(variable) {
                Shape::Array(_) | Shape::Record => default.is_none(),
                Shape::Pointer(_) => false,
                _ => {
                    region.directive.has(Leaf::Kernels)
                        && default != Some("none")
                        && launches.iter().any(|launch| {
                            launch.construct.body_uses.writes(variable)
                                && launch.construct.outer_uses.variables.contains_key(&variable)
                        })
                }
            };
            lasts && !is_listed(variable) && !facts.has(variable, Traits::ON_DEVICE | Traits::THREAD_LOCAL)
        };
        let items = region
            .body_uses
            .variables
            .iter()
            .filter(is_shared)
            .map(|(&variable, used)| Item::whole(variable, used.span, facts));
        [clauses, &[Clause::implied(ClauseKind::Copy, items.collect(), region.directive.span)]].concat()
    }

    fn run_steps(&mut self, steps: &[Step], clauses: &[Clause]) {
        for step in steps {
            match step {
                Step::Launch(launch) => self.launch_step(launch, clauses),
                Step::Declare(statement) => self.language.statement(*statement),
                Step::Repeat(header, reason, steps) => {
                    self.remark(
                        header.span,
                        format!("loop is sequential: {reason}; the host runs it and launches the loops inside"),
                    );
                    self.for_iterators(&[*header], &mut |emitter| emitter.run_steps(steps, clauses));
                }
            }
        }
    }

    fn launch_step(&mut self, launch: &Launch, clauses: &[Clause]) {
        let Launch { construct, verdicts, guard } = launch;
        let directive =
            Directive { clauses: [clauses, &construct.directive.clauses].concat(), ..construct.directive.clone() };
        let construct =
            Construct::assembled(directive, construct.body.clone(), construct.body_uses.clone(), self.facts());
        self.locate_at(construct.directive.span);
        let is_tested = !guard.tests.is_empty();
        self.scoped(|emitter| emitter.launch_gangs(&construct, verdicts.clone(), is_tested.then_some((guard, true))));
        if is_tested {
            self.scoped(|emitter| {
                emitter.context().is_quiet = true;
                emitter.launch_gangs(&construct, verdicts.clone().without_tests(), Some((guard, false)));
            });
        }
    }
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
}
