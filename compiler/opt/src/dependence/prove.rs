//! Proves polynomials non-negative, or reduces that to conditions on what is known when the function starts.
//!
//! The greatest variable is eliminated with a fact that bounds it on the right side, as in Fourier-Motzkin
//! elimination, and the sign of its coefficient is proved in the same way.

use super::variables::Variable;
use crate::affine::Polynomial;

pub type Sum = Polynomial<Variable>;

/// A condition on symbols. `All` of nothing is true, and `Any` of nothing is false.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Formula {
    NonNegative(Sum),
    All(Vec<Formula>),
    Any(Vec<Formula>),
}

impl Formula {
    pub const TRUE: Formula = Formula::All(Vec::new());
    pub const FALSE: Formula = Formula::Any(Vec::new());

    fn of(truth: bool) -> Formula {
        if truth { Formula::TRUE } else { Formula::FALSE }
    }

    pub fn and(self, other: impl FnOnce() -> Formula) -> Formula {
        self.join(other, true)
    }

    pub fn or(self, other: impl FnOnce() -> Formula) -> Formula {
        self.join(other, false)
    }

    fn join(self, other: impl FnOnce() -> Formula, all: bool) -> Formula {
        let decisive = Formula::of(!all);
        if self == decisive {
            return self;
        }
        let mut parts = Vec::new();
        for side in [self, other()] {
            match (side, all) {
                (side, _) if side == decisive => return side,
                (Formula::All(inner), true) | (Formula::Any(inner), false) => parts.extend(inner),
                (side, _) => parts.extend((!parts.contains(&side)).then_some(side)),
            }
        }
        match parts.len() {
            1 => parts.swap_remove(0),
            _ if all => Formula::All(parts),
            _ => Formula::Any(parts),
        }
    }

    pub fn size(&self) -> usize {
        match self {
            Formula::NonNegative(_) => 1,
            Formula::All(parts) | Formula::Any(parts) => parts.iter().map(Formula::size).sum(),
        }
    }
}

pub struct Prover<'a> {
    /// Each is known not to be negative.
    facts: &'a [Sum],
    may_test: bool,
    fuel: u32,
}

impl<'a> Prover<'a> {
    pub fn new(facts: &'a [Sum], may_test: bool) -> Prover<'a> {
        Prover { facts, may_test, fuel: 0 }
    }

    /// A condition that is enough for `sum >= 0`.
    pub fn non_negative(&mut self, sum: &Sum) -> Formula {
        self.fuel = 400;
        self.reduce(sum, self.may_test)
    }

    fn reduce(&mut self, sum: &Sum, may_test: bool) -> Formula {
        let Some(variable) = sum.greatest_variable() else { return Formula::of(sum.constant_term() >= 0) };
        if self.fuel == 0 || !sum.is_small() {
            return Formula::FALSE;
        }
        self.fuel -= 1;
        if may_test && variable.is_symbol() {
            return self.reduce(sum, false).or(|| self.test(sum));
        }
        let (coefficient, _) = sum.split(variable);
        self.eliminate(sum, variable, &coefficient, 1, may_test)
            .or(|| self.eliminate(sum, variable, &coefficient.scaled(-1), -1, may_test))
    }

    /// For the case that the variable's coefficient is `sign * magnitude`, with `magnitude >= 0`.
    fn eliminate(&mut self, sum: &Sum, variable: Variable, magnitude: &Sum, sign: i128, may_test: bool) -> Formula {
        self.reduce(magnitude, may_test).and(|| {
            let mut enough = Formula::FALSE;
            for fact in self.facts.iter().filter(|fact| fact.greatest_variable() == Some(variable)) {
                if let Some(weight) = fact.split(variable).0.as_constant().filter(|weight| weight.signum() == sign) {
                    enough =
                        enough.or(|| self.reduce(&sum.scaled(weight.abs()).minus(&magnitude.times(fact)), may_test));
                }
            }
            enough
        })
    }

    /// A test that fails for all but the smallest sizes is not worth a second version of a loop.
    fn test(&mut self, sum: &Sum) -> Formula {
        let mut symbols: Vec<Variable> = sum.variables().collect();
        symbols.sort_unstable();
        symbols.dedup();
        let holds_with = |large: u32| {
            let size = |symbol| match symbols.binary_search(symbol) {
                Ok(index @ ..8) if large >> index & 1 == 1 => 1000,
                _ => 4,
            };
            sum.terms()
                .iter()
                .map(|(monomial, factor)| factor * monomial.iter().map(size).product::<i128>())
                .sum::<i128>()
                >= 0
        };
        let is_plausible =
            symbols.iter().any(|symbol| symbol.is_pointer()) || (0..1 << symbols.len().min(8)).any(holds_with);
        if is_plausible && self.reduce(&sum.scaled(-1).offset(-1), false) != Formula::TRUE {
            Formula::NonNegative(sum.clone())
        } else {
            Formula::FALSE
        }
    }
}
