//! Turns addresses, branches and loop bounds into polynomials over two iterations of the loop under study.

use ferry_ir::analysis::LoopId;
use ferry_ir::*;
use rustc_hash::FxHashMap;

use super::prove::{Formula, Prover, Sum};
use super::symbols::Symbols;
use crate::affine::{Atom, Comparison, Evolution, Polynomial, Reading};
use crate::rewrite::Expr;

/// Variables are eliminated from the greatest down, so each is greater than all that its bounds can mention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Variable {
    /// A value of the test's body, known when the function starts.
    Symbol { value: Value, reading: Reading, is_pointer: bool },
    /// `position` is that of its block, and of its instruction there.
    Local { side: Side, position: (u32, usize), atom: Atom },
}

/// Which of the two accesses a variable belongs to. What does not vary in the loop is `First`'s alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Side {
    First,
    Second,
}

impl Variable {
    pub fn is_symbol(self) -> bool {
        matches!(self, Variable::Symbol { .. })
    }

    pub fn is_pointer(self) -> bool {
        matches!(self, Variable::Symbol { is_pointer: true, .. })
    }
}

pub struct Translator<'a, 'b> {
    pub evolution: &'b mut Evolution<'a>,
    pub symbols: Symbols<'b>,
    id: LoopId,
    facts: FxHashMap<(Block, Side), Vec<Sum>>,
}

impl<'a, 'b> Translator<'a, 'b> {
    pub fn new(evolution: &'b mut Evolution<'a>, symbols: Symbols<'b>, id: LoopId) -> Translator<'a, 'b> {
        Translator { evolution, symbols, id, facts: FxHashMap::default() }
    }

    pub fn value(&mut self, value: Value, reading: Reading, side: Side) -> Sum {
        let polynomial = self.evolution.of(value, reading);
        self.sum(&polynomial, side)
    }

    /// An address, looking also into subscripts that may wrap, and what must not be negative for them not to.
    pub fn address(&mut self, address: Value, side: Side) -> (Sum, Vec<Sum>) {
        let (mut polynomial, mut margins) = (self.evolution.of(address, Reading::Signed), Vec::new());
        for atom in polynomial.variables().collect::<std::collections::BTreeSet<_>>() {
            let Atom::Opaque(value, reading) = atom else { continue };
            if self.evolution.body.ty(value) == Type::I32 && self.evolution.varies_in(self.id, atom) {
                let (unwrapped, (factor, rest)) = (self.evolution.wrapping(value, reading, 0), polynomial.split(atom));
                let whole = factor.times(&unwrapped).plus(&rest);
                if unwrapped != Polynomial::variable(atom) && whole.is_small() {
                    let least = if reading == Reading::Signed { i32::MIN.into() } else { 0 };
                    let above_least = self.sum(&unwrapped, side).offset(-least);
                    margins.extend([above_least.scaled(-1).offset(u32::MAX.into()), above_least]);
                    polynomial = whole;
                }
            }
        }
        (self.sum(&polynomial, side), margins)
    }

    pub fn iteration(&mut self, id: LoopId, side: Side) -> Sum {
        Sum::variable(self.variable(Atom::Iteration(id), side))
    }

    fn sum(&mut self, polynomial: &Polynomial<Atom>, side: Side) -> Sum {
        polynomial.renamed(|atom| self.variable(atom, side))
    }

    fn variable(&mut self, atom: Atom, side: Side) -> Variable {
        let Evolution { body, shape, homes, .. } = *self.evolution;
        let (block, index) = match atom {
            Atom::Iteration(id) => (shape.forest[id].header, None),
            Atom::Opaque(value, reading) => {
                match (self.symbols.express(self.evolution, value), homes.of_value(body, value)) {
                    (Some(symbol), _) => {
                        return Variable::Symbol { value: symbol, reading, is_pointer: body.ty(value) == Type::Ptr };
                    }
                    (None, None) => (body.entry(), None),
                    (None, Some(home)) => (
                        home,
                        body.blocks[home].insts.iter().position(|&inst| body.insts[inst].results.contains(&value)),
                    ),
                }
            }
        };
        let side = if self.evolution.varies_in(self.id, atom) { side } else { Side::First };
        Variable::Local { side, position: (shape.cfg.position(block), index.map_or(0, |index| index + 1)), atom }
    }

    /// What is not negative whenever a block runs.
    pub fn facts_at(&mut self, block: Block, side: Side) -> Vec<Sum> {
        if let Some(facts) = self.facts.get(&(block, side)) {
            return facts.clone();
        }
        let comparisons = self.evolution.comparisons_at(block);
        let mut facts: Vec<Sum> = comparisons.into_iter().flat_map(|known| self.slacks(known, side, false)).collect();
        let loops: Vec<LoopId> = self.evolution.shape.forest.enclosing(block).collect();
        for &id in loops.iter().rev() {
            let limits = self.loop_limits(id, side, &facts);
            facts.splice(0..0, limits);
        }
        self.facts.insert((block, side), facts.clone());
        facts
    }

    /// The bounds on a loop's iteration number: every iteration but the first follows a test that passed.
    fn loop_limits(&mut self, id: LoopId, side: Side, known: &[Sum]) -> Vec<Sum> {
        let (body, forest) = (self.evolution.body, &self.evolution.shape.forest);
        let [back_edge] = forest[id].back_edges[..] else { return Vec::new() };
        // A loop with no other way out ends in reasonable time, so its unsigned bound is not huge.
        let is_modest = forest.exits(body, id).count() == 1;
        let mut on_entry = known.to_vec();
        for comparison in self.evolution.comparisons_at(forest[id].header).into_iter().filter(|_| is_modest) {
            on_entry.extend(self.slacks(comparison, side, true));
        }
        let iteration = self.variable(Atom::Iteration(id), side);
        let mut limits = Vec::new();
        for comparison in self.evolution.comparisons_on(back_edge) {
            for slack in self.slacks(comparison, side, is_modest) {
                let (step, rest) = slack.split(iteration);
                let varies =
                    |variable| matches!(variable, Variable::Local { atom, .. } if self.evolution.varies_in(id, atom));
                let Some(step @ ..0) = step.as_constant().filter(|_| !rest.variables().any(varies)) else { continue };
                let at_first = rest.offset(-step);
                let facts = self.with_axioms(on_entry.clone(), &[&at_first]);
                if Prover::new(&facts, false).non_negative(&at_first) == Formula::TRUE {
                    limits.extend([slack.offset(-step), at_first]);
                }
            }
        }
        limits
    }

    /// What a comparison shows not to be negative. At 64 bits an unsigned one shows that only if `modest`.
    fn slacks(&mut self, (condition, a, b): Comparison, side: Side, modest: bool) -> Vec<Sum> {
        use Condition::*;
        let ty = self.evolution.body.ty(a);
        let is_signed = condition.is_signed() || condition == Eq;
        if ty.bits() > 64 || (ty.bits() == 64 && !is_signed && !modest) {
            return Vec::new();
        }
        let reading = if is_signed { Reading::Signed } else { Reading::Unsigned };
        let excess = self.value(a, reading, side).minus(&self.value(b, reading, side));
        match condition {
            SGe | UGe => vec![excess],
            SGt | UGt => vec![excess.offset(-1)],
            SLe | ULe => vec![excess.scaled(-1)],
            SLt | ULt => vec![excess.scaled(-1).offset(-1)],
            Eq => vec![excess.scaled(-1), excess],
            _ if self.evolution.body.as_bits(b) == Some(0) => vec![excess.offset(-1)],
            _ => Vec::new(),
        }
    }

    /// Adds what follows from the definitions of the variables in `facts` and `goals`.
    pub fn with_axioms(&mut self, mut facts: Vec<Sum>, goals: &[&Sum]) -> Vec<Sum> {
        let mut seen = Vec::new();
        let mut pending: Vec<Variable> = facts.iter().chain(goals.iter().copied()).flat_map(Sum::variables).collect();
        while let Some(variable) = pending.pop().filter(|_| seen.len() < 64) {
            if !seen.contains(&variable) {
                seen.push(variable);
                let axioms = self.axioms(variable);
                pending.extend(axioms.iter().flat_map(Sum::variables));
                facts.extend(axioms);
            }
        }
        let mut unique = Vec::new();
        facts.into_iter().for_each(|fact| unique.extend((fact.is_small() && !unique.contains(&fact)).then_some(fact)));
        unique
    }

    fn axioms(&mut self, variable: Variable) -> Vec<Sum> {
        let itself = Sum::variable(variable);
        let (value, reading, side) = match variable {
            Variable::Local { atom: Atom::Iteration(_), .. } => return vec![itself],
            Variable::Local { atom: Atom::Opaque(value, reading), side, .. } => (value, reading, side),
            Variable::Symbol { value, reading, .. } => (self.symbols.original(value), reading, Side::First),
        };
        let body = self.evolution.body;
        let mut axioms = match (Expr::of(body, value), reading) {
            (Some(Expr::Binary(op @ (BinaryOp::SMin | BinaryOp::SMax), _, a, b)), Reading::Signed) => {
                let sign = if op == BinaryOp::SMin { 1 } else { -1 };
                [a, b].map(|operand| self.value(operand, reading, side).minus(&itself).scaled(sign)).to_vec()
            }
            (Some(Expr::Binary(BinaryOp::And | BinaryOp::URem | BinaryOp::UMin, _, _, b)), _) => {
                let most = body.as_signed(b).filter(|most| (0..1 << 48).contains(most));
                most.map_or(Vec::new(), |most| vec![itself.clone(), itself.scaled(-1).offset(most)])
            }
            _ => Vec::new(),
        };
        axioms.extend((reading == Reading::Unsigned).then_some(itself));
        axioms
    }
}
