//! Polynomials with integer coefficients, over any ordered set of variables.

use smallvec::SmallVec;

/// The variables of a product, in descending order.
pub type Monomial<V> = SmallVec<[V; 3]>;

/// Arithmetic on polynomials that are [`Polynomial::is_small`] cannot overflow.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Polynomial<V: Ord> {
    /// In ascending order of monomials, with no zero coefficient.
    terms: Vec<(Monomial<V>, i128)>,
}

impl<V: Copy + Ord> Polynomial<V> {
    pub fn constant(value: i128) -> Self {
        Self::of_terms(vec![(Monomial::new(), value)])
    }

    pub fn variable(variable: V) -> Self {
        Polynomial { terms: vec![(Monomial::from_slice(&[variable]), 1)] }
    }

    fn of_terms(mut terms: Vec<(Monomial<V>, i128)>) -> Self {
        terms.sort_by(|a, b| a.0.cmp(&b.0));
        terms.dedup_by(|next, kept| (next.0 == kept.0).then(|| kept.1 += next.1).is_some());
        terms.retain(|term| term.1 != 0);
        Polynomial { terms }
    }

    pub fn terms(&self) -> &[(Monomial<V>, i128)] {
        &self.terms
    }

    /// With repeats.
    pub fn variables(&self) -> impl Iterator<Item = V> + '_ {
        self.terms.iter().flat_map(|term| term.0.iter().copied())
    }

    pub fn greatest_variable(&self) -> Option<V> {
        self.terms.last()?.0.first().copied()
    }

    pub fn constant_term(&self) -> i128 {
        self.terms.first().filter(|term| term.0.is_empty()).map_or(0, |term| term.1)
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.greatest_variable().is_none().then(|| self.constant_term())
    }

    pub fn is_small(&self) -> bool {
        self.terms.len() <= 48 && self.terms.iter().all(|term| term.0.len() <= 6 && term.1.abs() < 1 << 56)
    }

    pub fn plus(&self, other: &Self) -> Self {
        Self::of_terms([&self.terms[..], &other.terms].concat())
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.plus(&other.scaled(-1))
    }

    pub fn offset(&self, constant: i128) -> Self {
        self.plus(&Self::constant(constant))
    }

    pub fn scaled(&self, factor: i128) -> Self {
        Self::of_terms(self.terms.iter().map(|term| (term.0.clone(), term.1 * factor)).collect())
    }

    pub fn times(&self, other: &Self) -> Self {
        let product = |a: &(Monomial<V>, i128), b: &(Monomial<V>, i128)| {
            let mut monomial: Monomial<V> = a.0.iter().chain(&b.0).copied().collect();
            monomial.sort_unstable_by(|a, b| b.cmp(a));
            (monomial, a.1 * b.1)
        };
        Self::of_terms(self.terms.iter().flat_map(|a| other.terms.iter().map(move |b| product(a, b))).collect())
    }

    /// The `c` and `rest` of `c * variable + rest`, where `rest` is free of the variable.
    pub fn split(&self, variable: V) -> (Self, Self) {
        let (mut with, mut without) = (Vec::new(), Vec::new());
        for (mut monomial, coefficient) in self.terms.iter().cloned() {
            match monomial.iter().position(|&other| other == variable) {
                Some(at) => {
                    monomial.remove(at);
                    with.push((monomial, coefficient));
                }
                None => without.push((monomial, coefficient)),
            }
        }
        (Self::of_terms(with), Polynomial { terms: without })
    }

    /// The same polynomial in other variables.
    pub fn renamed<W: Copy + Ord>(&self, mut rename: impl FnMut(V) -> W) -> Polynomial<W> {
        let mut terms: Vec<(Monomial<W>, i128)> =
            self.terms.iter().map(|term| (term.0.iter().map(|&variable| rename(variable)).collect(), term.1)).collect();
        terms.iter_mut().for_each(|term| term.0.sort_unstable_by(|a, b| b.cmp(a)));
        Polynomial::of_terms(terms)
    }

    /// What is left when multiples of `divisor` have been taken away, with coefficients as near zero as may be.
    pub fn modulo(&self, divisor: &Self) -> Self {
        let mut rest = self.clone();
        let Some((leading, leading_coefficient)) = divisor.terms.last() else { return rest };
        for _ in 0..32 {
            let quotient = rest.terms.iter().rev().find_map(|(monomial, coefficient)| {
                let times = (2 * coefficient + coefficient.signum() * (leading_coefficient.abs() - 1))
                    / (2 * leading_coefficient);
                Some((without(monomial, leading)?, times)).filter(|_| times != 0)
            });
            let Some(quotient) = quotient.filter(|_| rest.is_small()) else { break };
            rest = rest.minus(&divisor.times(&Polynomial { terms: vec![quotient] }));
        }
        rest
    }
}

/// One monomial divided by another.
fn without<V: Copy + Ord>(monomial: &Monomial<V>, factors: &Monomial<V>) -> Option<Monomial<V>> {
    let mut rest = monomial.clone();
    for factor in factors {
        rest.remove(rest.iter().position(|other| other == factor)?);
    }
    Some(rest)
}
