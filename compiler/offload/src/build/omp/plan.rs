//! Decides what an OpenMP construct forks, how its loop is shared, and whether lanes may run it.
//!
//! All the leaves of a combined construct become one fork round one loop, with one set of private copies.

use ferry_ir::parallel::{Family, LanePromise, Levels};

use crate::build::Emitter;
use crate::build::outline::Members;
use crate::build::reduction::plain_operation;
use crate::directive::{Body, Clause, ClauseKind, Construct, Directive, Item, Leaf, Operator, Reducer};
use crate::sharing::{Private, Start, outside_uses};
use crate::{Code, Facts, Role, Var};

/// Each lane has its own private variables, so lanes are not taken for threads whose copies are larger than this.
const LARGEST_LANE_COPY: u64 = 256;

pub(crate) struct Plan {
    /// The levels that the construct starts.
    pub forked: Levels,
    /// The teams and threads that share its loop.
    pub shared: Levels,
    pub lanes: Lanes,
    pub privates: Vec<Private>,
    /// The runtime deals out the iterations.
    pub scheduled: bool,
    /// The variables whose values pass from one iteration to the next, so that the loop runs in order.
    pub carried: Vec<Var>,
    /// The leaf that a `loop` construct inside binds to.
    pub binds_to: Option<Leaf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lanes {
    None,
    /// They are members of the construct's own fork.
    Forked(LanePromise),
    /// Each thread forks them for its share of the loop.
    Inside(LanePromise),
}

impl Plan {
    pub fn members(&self) -> Members {
        let (levels, promise) = match self.lanes {
            Lanes::Forked(promise) => (self.forked | Levels::LANE, promise),
            Lanes::None | Lanes::Inside(_) => (self.forked, LanePromise::INDEPENDENT),
        };
        Members { levels, family: Family::OpenMp, promise }
    }

    pub fn is_in_order(&self) -> bool {
        !self.carried.is_empty()
    }

    /// Whether a member may read an original while another, done with the last iteration, writes it.
    pub fn reads_and_writes_back(&self) -> bool {
        self.privates.iter().any(|private| private.last && private.start != Start::Undefined)
    }
}

impl Emitter<'_> {
    pub fn plan(&mut self, construct: &Construct) -> Plan {
        let directive = &construct.directive;
        let level_of = |leaf, level| if directive.has(leaf) { level } else { Levels::empty() };
        let mut plan = Plan {
            forked: level_of(Leaf::Teams, Levels::TEAM) | level_of(Leaf::Parallel, Levels::THREAD),
            shared: level_of(Leaf::Distribute, Levels::TEAM) | level_of(Leaf::For, Levels::THREAD),
            lanes: Lanes::None,
            privates: self.team_privates(construct),
            scheduled: false,
            carried: carried_variables(construct),
            binds_to: Some(directive.innermost()),
        };
        if directive.has(Leaf::Loop) {
            self.bind_loop(construct, &mut plan);
        }
        let is_blind = construct.nest().is_some_and(|nest| self.facts().is_self_contained(Code::Stmt(nest.statement)))
            && !fixes_sizes(directive);
        plan.scheduled = needs_schedule(construct, is_blind && plan.forked.contains(plan.shared), self.facts());
        if is_blind && !plan.scheduled && plan.forked == Levels::TEAM && plan.shared == Levels::TEAM {
            // Each thread might have been a team of its own.
            plan.forked |= Levels::THREAD;
            plan.shared |= Levels::THREAD;
        }
        if !plan.is_in_order() && construct.nest().is_some() && !directive.has(Leaf::Taskloop) {
            plan.lanes = self.lanes(construct, &plan);
        }
        plan
    }

    pub fn team_privates(&mut self, construct: &Construct) -> Vec<Private> {
        let directive = &construct.directive;
        let mut privates = Private::all(construct, self.facts());
        if directive.leaves == [Leaf::Target] {
            // The launch's own copy does not come from the allocator that the program names.
            for item in directive.items(ClauseKind::Firstprivate) {
                let is_allocated = directive.items(ClauseKind::Allocate).any(|other| other.root == item.root);
                let variable = item.variable().filter(|_| is_allocated);
                privates.extend(
                    variable.map(|variable| Private::whole(variable, Start::Original, item.span, self.facts())),
                );
            }
        }
        let carried = carried_variables(construct);
        for private in privates.iter_mut().filter(|private| carried.contains(&private.variable)) {
            (private.start, private.last) = (Start::Original, true);
        }
        // OpenMP 5.2, 5.1.1: the variable of a `simd` or `loop` loop is lastprivate unless a clause says otherwise.
        let Some(nest) = construct.nest().filter(|_| directive.has_any(&[Leaf::Simd, Leaf::Loop])) else {
            return privates;
        };
        for private in &mut privates {
            let variable = private.variable;
            private.last |= nest.loops.iter().any(|level| level.header.variable == variable)
                && construct.body_uses.variables.contains_key(&variable)
                && !directive.is_compute()
                && directive.items(ClauseKind::Private).all(|item| item.variable() != Some(variable))
                && self.language.is_read_after(nest.statement, variable);
        }
        privates
    }

    /// OpenMP 5.2, 11.7. A loop bound to teams takes their threads too, unless a construct inside wants them.
    fn bind_loop(&mut self, construct: &Construct, plan: &mut Plan) {
        let directive = &construct.directive;
        let enclosing = directive.leaves.iter().rev().nth(1).copied().or(self.context().enclosing);
        let word = directive.clause(ClauseKind::Bind).map(|clause| clause.words[0]);
        plan.binds_to = Some(Leaf::Loop);
        match (word, enclosing) {
            (Some("teams"), _) | (None, Some(Leaf::Teams)) => {
                plan.shared = Levels::TEAM;
                if wants_threads_inside(construct, self.facts()) {
                    plan.binds_to = Some(Leaf::Distribute);
                } else {
                    plan.forked |= Levels::THREAD;
                    plan.shared |= Levels::THREAD;
                }
            }
            (Some("parallel") | None, Some(Leaf::Distribute)) => {
                plan.forked = Levels::THREAD;
                plan.shared = Levels::THREAD;
            }
            (Some("parallel"), _) | (None, Some(Leaf::Parallel)) => plan.shared = Levels::THREAD,
            _ => {}
        }
    }

    fn lanes(&mut self, construct: &Construct, plan: &Plan) -> Lanes {
        let (facts, uses) = (self.facts(), &construct.body_uses);
        let is_flat = !plan.forked.is_empty()
            && !plan.scheduled
            && !construct.directive.says(ClauseKind::Copyin)
            && !construct.directive.all(ClauseKind::Reduction).any(|clause| clause.has("task"));
        if uses.holds(&|inner| !inner.directive.has_any(&[Leaf::Atomic, Leaf::Unroll, Leaf::Assume]))
            || reaches(construct, facts, &|inner| inner.says(ClauseKind::Simd))
            || !plan.shared.is_empty() && plan.reads_and_writes_back()
        {
            return Lanes::None;
        }
        if let Some(promise) = declared_promise(&construct.directive, facts) {
            let threads_keep_state =
                plan.privates.iter().any(|private| private.start == Start::Original && uses.writes(private.variable));
            return if is_flat && !threads_keep_state { Lanes::Forked(promise) } else { Lanes::Inside(promise) };
        }
        if is_flat && lanes_can_be_threads(construct, plan, facts) {
            return Lanes::Forked(LanePromise::AsThreads);
        }
        Lanes::None
    }
}

pub(crate) fn declared_promise(directive: &Directive, facts: &dyn Facts) -> Option<LanePromise> {
    let is_on = directive.condition(Leaf::Simd).is_none_or(|expr| facts.constant(expr).is_some_and(|value| value != 0));
    let is_declared = directive.has_any(&[Leaf::Simd, Leaf::Loop]) || directive.says(ClauseKind::Order);
    let within = directive.constant(ClauseKind::Safelen, facts).and_then(|length| u32::try_from(length).ok());
    (is_declared && is_on && !directive.says(ClauseKind::Ordered))
        .then_some(LanePromise::Independent { within: within.unwrap_or(u32::MAX) })
}

/// The variables whose values depend on all the iterations before: the totals of a scan, and results for which it is
/// not known beforehand which iteration is the last to give one. In a triangular nest, the last row may be empty.
fn carried_variables(construct: &Construct) -> Vec<Var> {
    let loops = construct.nest().map_or(&[][..], |nest| &nest.loops);
    let is_ragged = loops.iter().any(|level| level.dependent);
    let carries = |clause: &&Clause| match clause.kind {
        ClauseKind::Reduction => clause.has("inscan"),
        ClauseKind::Lastprivate | ClauseKind::Linear => clause.has("conditional") || is_ragged,
        _ => false,
    };
    let items = construct.directive.clauses.iter().filter(carries).flat_map(|clause| &clause.items);
    let is_counter = |variable: Var| loops.iter().any(|level| level.header.variable == variable);
    items.filter_map(Item::variable).filter(|&variable| !is_counter(variable)).collect()
}

/// Whether the construct's loop, or a function that it calls, may have a directive that passes the test.
fn reaches(construct: &Construct, facts: &dyn Facts, test: &dyn Fn(&Directive) -> bool) -> bool {
    construct.nest().is_some_and(|nest| facts.reaches_directive(Code::Stmt(nest.statement), test))
}

fn wants_threads_inside(construct: &Construct, facts: &dyn Facts) -> bool {
    let binds_to = |directive: &Directive, word| directive.all(ClauseKind::Bind).any(|clause| clause.has(word));
    construct.body_uses.holds(&|inner| inner.directive.has(Leaf::Loop) && !binds_to(&inner.directive, "thread"))
        || reaches(construct, facts, &|inner| inner.has(Leaf::Parallel) || binds_to(inner, "parallel"))
}

fn fixes_sizes(directive: &Directive) -> bool {
    [ClauseKind::NumThreads, ClauseKind::NumTeams, ClauseKind::ThreadLimit].iter().any(|&kind| directive.says(kind))
}

/// A schedule is left to the target where the program cannot tell: its threads are as many as Ferry likes, and
/// nothing in the loop can ask which one it is on.
fn needs_schedule(construct: &Construct, is_blind: bool, facts: &dyn Facts) -> bool {
    let directive = &construct.directive;
    let binds = |clause: &Clause| {
        let spreads = clause.expr().is_none_or(|chunk| directive.is_compute() && facts.constant(chunk) == Some(1));
        !(clause.has("auto") || is_blind && clause.has("static") && spreads)
    };
    directive.all(ClauseKind::Schedule).chain(directive.all(ClauseKind::DistSchedule)).any(binds)
        || directive.says(ClauseKind::Ordered)
        || may_cancel(construct, "for")
}

/// Whether the construct holds a cancellation point for constructs of this name.
pub(crate) fn may_cancel(construct: &Construct, name: &str) -> bool {
    construct.body_uses.holds(&|inner| inner.directive.all(ClauseKind::Cancelled).any(|clause| clause.spelling == name))
}

/// The rules that can be checked before optimisation; see [`LanePromise::AsThreads`] for the rest.
fn lanes_can_be_threads(construct: &Construct, plan: &Plan, facts: &dyn Facts) -> bool {
    let directive = &construct.directive;
    let Body::Nest(nest) = &construct.body else { return false };
    let is_small = |private: &Private| {
        let size = facts.fixed_size(facts.variable(private.variable).ty);
        let combines = !private.is_reduction() || !facts.shape_of(private.variable).is_aggregate();
        let is_logical = matches!(private.item.reducer, Some(Reducer::Operator(Operator::And | Operator::Or)));
        let is_plain = !private.is_reduction() || is_logical || plain_operation(&private.item, facts).is_some();
        private.item.is_whole() && combines && is_plain && size.is_some_and(|size| size <= LARGEST_LANE_COPY)
    };
    // A temporary left shared by mistake often goes unnoticed on a few threads, and never would on lanes.
    let shares_temporary = outside_uses(construct, &plan.privates, facts).variables.iter().any(|(&variable, used)| {
        used.written
            && !facts.shape_of(variable).is_aggregate()
            && !directive.is_compute()
            && plan.privates.iter().all(|private| private.variable != variable)
            && matches!(facts.role(nest.loops[0].body, variable), Role::Temporary { .. })
    });
    plan.forked.intersection(plan.shared).contains(Levels::THREAD)
        && !fixes_sizes(directive)
        && (directive.has(Leaf::Teams) || !directive.says(ClauseKind::Schedule))
        && plan.privates.iter().all(is_small)
        && !shares_temporary
}
