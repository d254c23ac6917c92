//! What the branches above a block say about values.

use ferry_ir::*;

use super::Simplifier;
use crate::evaluate::sign_bit;
use crate::rewrite::Expr;

/// How many facts about one value a question looks at.
const LOOK_BACK: usize = 6;

#[derive(Default)]
pub struct Facts {
    /// Facts of dominating blocks, outermost first.
    stack: Vec<Fact>,
    latest: SecondaryMap<Value, Option<u32>>,
}

/// `subject condition other` holds in all that `block` dominates.
#[derive(Clone, Copy)]
struct Fact {
    block: Block,
    subject: Value,
    condition: Condition,
    other: Value,
    /// `other` is a constant that may replace the subject.
    replaces: bool,
    previous: Option<u32>,
}

impl Facts {
    /// The constant that a value is known to be here, or else the value.
    pub fn value_of(&self, value: Value) -> Value {
        self.about(value).next().filter(|fact| fact.replaces).map_or(value, |fact| fact.other)
    }

    fn about(&self, value: Value) -> impl Iterator<Item = &Fact> {
        let fact = |index: Option<u32>| index.map(|index| &self.stack[index as usize]);
        std::iter::successors(fact(self.latest[value]), move |last| fact(last.previous)).take(LOOK_BACK)
    }
}

/// The bit patterns from `start` up to `start + span`, going round past the largest.
#[derive(Clone, Copy)]
pub struct Arc {
    start: u128,
    span: u128,
}

impl Arc {
    pub fn up_to(most: u128) -> Arc {
        Arc { start: 0, span: most }
    }

    /// The values for which `value condition limit` holds, unless there are none.
    fn where_true(condition: Condition, ty: Type, limit: u128) -> Option<Arc> {
        use Condition::*;
        let least = if condition.is_signed() { sign_bit(ty) } else { 0 };
        let (below, next) = (limit ^ least, limit.wrapping_add(1) & ty.mask());
        let (start, span) = match condition {
            Eq => (limit, 0),
            Ne => (next, ty.mask() - 1),
            SLt | ULt => (least, below.checked_sub(1)?),
            SLe | ULe => (least, below),
            SGt | UGt => (next, (ty.mask() - below).checked_sub(1)?),
            _ => (limit, ty.mask() - below),
        };
        Some(Arc { start, span })
    }

    /// The answer that all of these values give to `value condition limit`.
    pub fn decides(self, condition: Condition, ty: Type, limit: u128) -> Option<bool> {
        let never = |condition: Condition| Arc::where_true(condition, ty, limit).is_none_or(|arc| arc.misses(self, ty));
        if never(condition) { Some(false) } else { never(condition.negated()?).then_some(true) }
    }

    fn misses(self, other: Arc, ty: Type) -> bool {
        let starts_outside = |a: Arc, b: Arc| a.start.wrapping_sub(b.start) & ty.mask() > b.span;
        starts_outside(self, other) && starts_outside(other, self)
    }
}

/// The ways in which two integers can compare, by signed and unsigned order, that satisfy a condition.
fn outcomes(condition: Condition) -> u8 {
    use Condition::*;
    let (equal, less_less, less_more, more_less, more_more) = (1, 2, 4, 8, 16);
    let strict = match condition {
        SLt | SLe => less_less | less_more,
        SGt | SGe => more_less | more_more,
        ULt | ULe => less_less | more_less,
        UGt | UGe => less_more | more_more,
        Ne => !equal,
        _ => 0,
    };
    strict | if matches!(condition, Eq | SLe | SGe | ULe | UGe) { equal } else { 0 }
}

impl Simplifier<'_> {
    /// Forgets what does not hold in `block`, and learns from its only edge.
    pub(super) fn enter_facts(&mut self, block: Block) {
        while let Some(fact) = self.facts.stack.pop_if(|fact| !self.dominators.dominates(fact.block, block)) {
            self.facts.latest[fact.subject] = fact.previous;
        }
        let Some(edge) = self.cfg.only_incoming(block) else { return };
        match self.body().blocks[edge.from].terminator {
            Terminator::Branch(condition, _) => self.assume(condition, edge.index == 0, 0),
            Terminator::Switch { value, ref cases, .. } => {
                if let Some(&(low, _)) = cases.get(edge.index as usize).filter(|(low, high)| low == high) {
                    let case = self.constant(self.ty(value), low);
                    self.record(value, Condition::Eq, case);
                }
            }
            _ => {}
        }
    }

    fn assume(&mut self, value: Value, truth: bool, depth: u32) {
        let constant = self.boolean(truth);
        self.record(value, Condition::Eq, constant);
        match self.expr(value).filter(|_| depth < 4) {
            Some(Expr::Compare(condition, a, b)) if !condition.is_float() => {
                if let Some(condition) = if truth { Some(condition) } else { condition.negated() } {
                    self.record(a, condition, b);
                    self.record(b, condition.swapped(), a);
                }
            }
            Some(Expr::Binary(op, _, a, b)) if op == if truth { BinaryOp::And } else { BinaryOp::Or } => {
                self.assume(a, truth, depth + 1);
                self.assume(b, truth, depth + 1);
            }
            _ => {}
        }
    }

    fn record(&mut self, subject: Value, condition: Condition, other: Value) {
        if self.body().as_constant(subject).is_none() {
            // Lanes and threads of a GPU gain nothing from it, and a counter would lose its affine form.
            let may_replace =
                self.ty(subject) == Type::Bool || (self.ty(subject).is_int() && self.cx.target.is_scalar());
            let replaces = may_replace && condition == Condition::Eq && self.body().as_bits(other).is_some();
            let previous = self.facts.latest[subject].replace(self.facts.stack.len() as u32);
            self.facts.stack.push(Fact { block: self.builder.block, subject, condition, other, replaces, previous });
        }
    }

    /// The answer to an integer comparison, if a branch above has settled it.
    pub(super) fn implied(&self, condition: Condition, a: Value, b: Value) -> Option<bool> {
        self.facts.about(a).find_map(|fact| match (self.body().as_bits(fact.other), self.body().as_bits(b)) {
            (Some(known), Some(limit)) => {
                Arc::where_true(fact.condition, self.ty(a), known)?.decides(condition, self.ty(a), limit)
            }
            _ if fact.other != b => None,
            _ if outcomes(fact.condition) & outcomes(condition) & 31 == 0 => Some(false),
            _ => (outcomes(fact.condition) & !outcomes(condition) & 31 == 0).then_some(true),
        })
    }
}
