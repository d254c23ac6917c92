//! A directive with the code that it applies to, and what that code needs from outside.

use std::rc::Rc;

use ferry_ir::AtomicOp;
use ferry_source::{Diagnostics, Span};

use super::*;
use crate::sharing::{Private, outside_uses};
use crate::{Code, Traits, Uses};

#[derive(Clone, Debug)]
pub struct Construct {
    pub directive: Directive,
    pub body: Body,
    /// What the body uses, private variables included.
    pub body_uses: Uses,
    /// What the construct as a whole uses.
    pub outer_uses: Uses,
    /// The default mappers in scope, innermost first.
    pub mappers: Vec<Rc<Mapper>>,
}

#[derive(Clone, Debug)]
pub enum Body {
    None,
    Block(Stmt),
    Nest(Nest),
    Sections(Vec<Stmt>),
    Atomic(Atomic),
}

/// Loops in canonical form (OpenMP 5.2, 4.4.1), one inside the other.
#[derive(Clone, Debug)]
pub struct Nest {
    /// The outermost loop, as an ordinary statement.
    pub statement: Stmt,
    pub loops: Vec<NestedLoop>,
}

#[derive(Clone, Debug)]
pub struct NestedLoop {
    pub header: CountedLoop,
    pub body: Stmt,
    /// The statements of the loop outside that come before and after this one.
    pub before: Vec<Stmt>,
    pub after: Vec<Stmt>,
    /// Its header depends on what the loops outside it do.
    pub dependent: bool,
}

/// `for (variable = first; variable TEST bound; variable += step)`
#[derive(Clone, Copy, Debug)]
pub struct CountedLoop {
    /// An integer or a pointer.
    pub variable: Var,
    /// Of the variable's type.
    pub first: Expr,
    /// Of the type in which the test compares.
    pub bound: Expr,
    pub test: Test,
    /// 1 if there is none.
    pub step: Option<Expr>,
    /// The step is subtracted.
    pub descending: bool,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// It stops short of the bound, in the direction of the step.
    Short,
}

/// An atomic construct, taken apart by the front end.
#[derive(Clone, Debug)]
pub struct Atomic {
    /// The whole statement.
    pub statement: Stmt,
    pub target: Expr,
    /// Evaluates the operands.
    pub prepare: Vec<Stmt>,
    /// Variables of the target's type, declared by `prepare`, for its values before and after.
    pub old: Var,
    pub new: Var,
    pub action: AtomicAction,
    /// Works the captured values out from `old`, and hands them to the program's variables.
    pub finish: Vec<Stmt>,
}

#[derive(Clone, Copy, Debug)]
pub enum AtomicAction {
    Read,
    /// `prepare` has set `new`.
    Write,
    /// `compute` sets `new` from `old`, and may run many times. `direct` is one instruction that does the same.
    Update {
        compute: Stmt,
        direct: Option<(AtomicOp, Expr)>,
    },
}

impl CountedLoop {
    pub fn expressions(&self) -> impl Iterator<Item = Expr> + use<> {
        [self.first, self.bound].into_iter().chain(self.step)
    }
}

impl Nest {
    /// The outer loops whose bounds are all known at the start, up to `most` of them. Iterations are shared out over
    /// these, and any loop further in runs as written.
    pub fn rectangular(&self, most: usize) -> &[NestedLoop] {
        &self.loops[..self.loops.iter().take(most).take_while(|inner| !inner.dependent).count()]
    }

    pub fn header_expressions(&self) -> impl Iterator<Item = Expr> {
        self.rectangular(usize::MAX).iter().flat_map(|level| level.header.expressions())
    }
}

impl Construct {
    /// `sole` is the construct that is all of the body, if there is one. The two become one combined construct where
    /// that means the same, so that how a loop is spelt does not change its code.
    pub fn new(
        directive: Directive,
        body: Body,
        sole: Option<&Construct>,
        mappers: Vec<Rc<Mapper>>,
        facts: &dyn Facts,
        diagnostics: &Diagnostics,
    ) -> Construct {
        let mut body_uses = Uses::default();
        let statements = match &body {
            Body::None => &[],
            Body::Block(statement) | Body::Nest(Nest { statement, .. }) | Body::Atomic(Atomic { statement, .. }) => {
                std::slice::from_ref(statement)
            }
            Body::Sections(sections) => &sections[..],
        };
        statements.iter().for_each(|&statement| body_uses.merge(&facts.uses(Code::Stmt(statement))));
        if let Body::Nest(nest) = &body
            && let [_, .., innermost] = nest.rectangular(usize::MAX)
        {
            body_uses.nested = facts.uses(Code::Stmt(innermost.body)).nested;
        }
        let mut construct = Construct { directive, body, body_uses, outer_uses: Uses::default(), mappers };
        nesting::check(&construct, diagnostics);
        check::default_none(&construct, facts, diagnostics);
        if let Some(inner) = sole.filter(|inner| construct.directive.can_absorb(&inner.directive)) {
            construct.absorb(inner);
        }
        construct.outer_uses = construct.find_outer_uses(facts);
        construct
    }

    /// A construct made from the checked parts of others.
    pub(crate) fn assembled(directive: Directive, body: Body, body_uses: Uses, facts: &dyn Facts) -> Construct {
        let mut construct = Construct { directive, body, body_uses, outer_uses: Uses::default(), mappers: Vec::new() };
        construct.outer_uses = construct.find_outer_uses(facts);
        construct
    }

    /// Whether the variable counts a plain loop and may outlive it, so that it is private only if the loop is parallel.
    pub(crate) fn is_plain_counter(&self, variable: Var) -> bool {
        self.directive.implied
            && self.directive.items(ClauseKind::Private).all(|item| item.variable() != Some(variable))
            && self.nest().is_some_and(|nest| nest.loops[0].header.variable == variable)
    }

    /// Whether its iterations wait for each other by their numbers.
    pub(crate) fn is_doacross(&self) -> bool {
        let waits = |inner: &Rc<Construct>| inner.directive.doacross_clauses().next().is_some();
        self.directive
            .clause(ClauseKind::Ordered)
            .is_some_and(|clause| clause.expr().is_some() || self.body_uses.nested.iter().any(waits))
    }

    pub fn nest(&self) -> Option<&Nest> {
        if let Body::Nest(nest) = &self.body { Some(nest) } else { None }
    }

    /// The variables that may be written after the construct has been passed, which is as if their address were taken.
    pub fn escaping(&self) -> impl Iterator<Item = Var> {
        let deferred = self.directive.has_any(&[Leaf::Task, Leaf::Taskloop]);
        self.outer_uses
            .variables
            .iter()
            .filter(move |(_, used)| deferred && used.written)
            .map(|(&variable, _)| variable)
    }

    fn absorb(&mut self, inner: &Construct) {
        let repeated: Vec<_> = inner.directive.items(ClauseKind::Reduction).filter_map(Item::variable).collect();
        let mut clauses = inner.directive.clauses.clone();
        for outer in self.directive.clauses.iter_mut().filter(|clause| clause.kind == ClauseKind::Reduction) {
            outer.items.retain(|item| item.variable().is_none_or(|variable| !repeated.contains(&variable)));
            for clause in clauses.iter_mut().filter(|clause| clause.kind == ClauseKind::Reduction) {
                clause.on_compute |= outer.on_compute;
            }
        }
        self.directive.leaves.extend(&inner.directive.leaves);
        self.directive.clauses.extend(clauses);
        self.body = inner.body.clone();
        self.body_uses = inner.body_uses.clone();
    }

    fn find_outer_uses(&self, facts: &dyn Facts) -> Uses {
        let mut uses = outside_uses(self, &Private::all(self, facts), facts);
        uses.nested.clear();
        if self.directive.is_compute() {
            // A device looks variables up by their addresses.
            uses.variables.iter_mut().for_each(|(&variable, used)| used.written |= facts.has(variable, Traits::LISTED));
        }
        for clause in &self.directive.clauses {
            uses.add_expressions(clause.expressions(), facts);
            let items =
                if clause.kind.privatises() || clause.kind == ClauseKind::Hint { &[] } else { &clause.items[..] };
            for item in items {
                uses.add_expressions(item.expressions(), facts);
                if let Some(variable) = item.variable() {
                    let follows_it = item.steps.first().is_some_and(Step::is_follow);
                    uses.add(variable, item.span, !follows_it && clause.kind != ClauseKind::Shared);
                    uses.add_lengths(variable, item.span, facts);
                }
            }
            clause.iterators.iter().for_each(|range| _ = uses.variables.remove(&range.variable));
        }
        // These leave their loop variables as a plain loop would.
        let keeps_counters = self.directive.has_any(&[
            Leaf::Simd,
            Leaf::Loop,
            Leaf::Tile,
            Leaf::Unroll,
            Leaf::Interchange,
            Leaf::Reverse,
        ]);
        for header in self.nest().iter().flat_map(|nest| &nest.loops).map(|level| level.header) {
            if (keeps_counters || self.is_plain_counter(header.variable))
                && self.body_uses.variables.contains_key(&header.variable)
            {
                uses.add(header.variable, header.span, true);
            }
        }
        uses
    }
}

impl Directive {
    fn can_absorb(&self, inner: &Directive) -> bool {
        if inner.implied || !self.innermost().row().followers.contains(&inner.leaves[0]) {
            return false;
        }
        // These would be evaluated on the host, not where the program put them.
        let is_sized = inner.says(ClauseKind::NumThreads) || inner.condition(Leaf::Parallel).is_some();
        let reductions = |directive: &Directive| -> Vec<_> {
            let whole = |item: &Item| item.variable().filter(|_| item.is_whole());
            directive.items(ClauseKind::Reduction).map(whole).collect()
        };
        let (outer_reductions, inner_reductions) = (reductions(self), reductions(inner));
        let same_reductions = outer_reductions.len() == inner_reductions.len()
            && outer_reductions.iter().all(|variable| variable.is_some() && inner_reductions.contains(variable));
        let has_team_copies = self.says(ClauseKind::Private)
            || self.says(ClauseKind::Firstprivate)
            || self.all(ClauseKind::Default).any(|clause| clause.has("private") || clause.has("firstprivate"));
        match self.innermost() {
            Leaf::Target => inner.has(Leaf::Teams) || !is_sized,
            Leaf::Teams => !is_sized && !has_team_copies && same_reductions,
            Leaf::AccParallel => !has_team_copies && (outer_reductions.is_empty() || same_reductions),
            _ => false,
        }
    }
}
