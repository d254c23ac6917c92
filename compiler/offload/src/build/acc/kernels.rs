//! Builds a region that [`super::split`] has turned into steps: one data region, with the launches inside.

use ferry_abi::entry::DATA_END;
use ferry_ir::parallel::Levels;

use super::split::{Launch, Step, is_the_loops};
use crate::build::Emitter;
use crate::directive::{Body, Clause, ClauseKind, Construct, Directive, Item, Leaf};
use crate::{Shape, Traits, Var};

impl Emitter<'_> {
    pub fn kernels(&mut self, region: &Construct) {
        self.check_levels(region);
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
        let is_about_gangs = |clause: &Clause| clause.kind.privatises() || clause.kind == ClauseKind::NumTeams;
        let is_open = !region.directive.clauses.iter().any(is_about_gangs)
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
        let has_order = launches.len() > 1 || steps.iter().any(|step| matches!(step, Step::Repeat(..)));
        let is_split = has_order
            && launches.iter().any(|launch| launch.has_gangs())
            && !launches.iter().any(|launch| self.loses_value(region, launch));
        if is_split {
            self.run_split(region, &steps);
        }
        is_split
    }

    /// Whether a launch assigns something of which each gang has its own copy, so that the next could not see it.
    fn loses_value(&mut self, region: &Construct, launch: &Launch) -> bool {
        let results: Vec<_> =
            launch.construct.directive.items(ClauseKind::Reduction).filter_map(Item::variable).collect();
        launch.written().filter(|variable| !results.contains(variable)).any(|variable| {
            if self.facts().shape_of(variable).is_aggregate() {
                !region.outer_uses.variables.contains_key(&variable)
            } else {
                !self.is_mapped(region, variable)
            }
        })
    }

    fn run_split(&mut self, region: &Construct, steps: &[Step]) {
        let needed =
            steps.iter().flat_map(Step::launches).flat_map(|launch| launch.construct.outer_uses.variables.keys());
        let made_inside = needed.filter(|variable| !region.outer_uses.variables.contains_key(variable));
        self.context().frame.split_locals = made_inside.copied().collect();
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
        let written: Vec<Var> = steps.iter().flat_map(Step::launches).flat_map(Launch::written).collect();
        let is_shared = |&(&variable, _): &(&Var, &crate::Use)| {
            let lasts = match facts.shape_of(variable) {
                Shape::Array(_) | Shape::Record => default.is_none(),
                Shape::Pointer(_) => false,
                _ => region.directive.has(Leaf::Kernels) && default != Some("none") && written.contains(&variable),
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
