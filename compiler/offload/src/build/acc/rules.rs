//! Checks that levels of parallelism nest from gang down to vector (OpenACC 3.3, 2.9.2 to 2.9.4 and 2.15.1).

use ferry_ir::parallel::Levels;

use super::levels::{below, stated_levels};
use crate::build::Emitter;
use crate::directive::{ClauseKind, Construct, Directive, Leaf};

/// Lanes, workers, and then the three dimensions of gangs.
type Rank = i128;

const VECTOR: Rank = 1;
const WORKER: Rank = 2;
const HIGHEST: Rank = WORKER + 3;

impl Emitter<'_> {
    /// For a compute construct, or a loop that is in none.
    pub fn check_levels(&self, construct: &Construct) {
        let directive = &construct.directive;
        let highest = match self.language.routine_levels().filter(|_| !directive.is_compute()) {
            Some(levels) if !levels.contains(Levels::TEAM) => levels.iter().count() as Rank,
            _ => HIGHEST,
        };
        if !directive.has(Leaf::Serial) {
            self.check_nest(construct, highest, directive.has(Leaf::Kernels));
        }
    }

    /// In `kernels`, programs written for nvc repeat levels to spread a nest over several dimensions.
    fn check_nest(&self, construct: &Construct, highest: Rank, may_repeat: bool) {
        let (directive, ranks) = (&construct.directive, self.ranks(&construct.directive));
        if !may_repeat && ranks.iter().any(|&rank| rank > highest) {
            let message = "an enclosing loop or routine already uses this level of parallelism, or a lower one";
            return self.error(directive.span, message);
        }
        if !below(stated_levels(directive)).contains(construct.body_uses.routine_levels) {
            let message = "this loop calls a routine that uses the same level of parallelism, or a higher one";
            return self.error(directive.span, message);
        }
        let left = ranks.iter().min().map_or(highest, |lowest| lowest - 1);
        construct.body_uses.nested.iter().for_each(|inner| self.check_nest(inner, left, may_repeat));
    }

    fn ranks(&self, directive: &Directive) -> Vec<Rank> {
        let rank_of_gangs = |dimension| {
            let valid = self.facts().constant(dimension).filter(|dimension| (1..=3).contains(dimension));
            if valid.is_none() {
                self.error(directive.span, "the dimension of a gang loop must be the constant 1, 2 or 3");
            }
            WORKER + valid.unwrap_or(1)
        };
        let ranks = directive.clauses.iter().filter_map(|clause| match clause.kind {
            ClauseKind::Gang => Some(clause.labelled("dim").map_or(WORKER + 1, rank_of_gangs)),
            ClauseKind::Worker => Some(WORKER),
            ClauseKind::Vector => Some(VECTOR),
            _ => None,
        });
        ranks.collect()
    }
}
