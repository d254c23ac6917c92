//! Decides whether two accesses can touch the same byte in different iterations.
//!
//! They cannot if the difference of their addresses always lies to one side of zero, as for the rows in `a[i*n + j]`
//! with `i` varying. Nor can they if it does so modulo some stride, as for the columns in the same array with `j`
//! varying, or for `a[2*i]` and `a[2*i + 1]`. Unrelated pointers are just two more symbols in the difference.

use ferry_ir::analysis::LoopId;
use ferry_ir::*;
use rustc_hash::FxHashMap;

use super::accesses::MemoryAccess;
use super::prove::{Formula, Prover, Sum};
use super::symbols::Symbols;
use super::variables::{Side, Translator};
use super::{Function, Reason, Verdict};
use crate::affine::{Evolution, Reading};

/// The most comparisons in one test.
const MAX_TEST_SIZE: usize = 2000;

pub fn judge(
    function: &Function,
    evolution: &mut Evolution,
    id: LoopId,
    accesses: &[MemoryAccess],
    trust_memory: bool,
) -> Result<Verdict, Reason> {
    let translator = Translator::new(evolution, Symbols::new(function, trust_memory), id);
    let mut judge =
        Judge { body: function.body, translator, id, answers: FxHashMap::default(), test: Formula::TRUE, doubt: None };
    for (index, write) in accesses.iter().enumerate().filter(|(_, access)| access.writes) {
        let others = accesses.iter().enumerate().filter(|(at, other)| !other.writes || *at >= index);
        for (_, other) in others.filter(|(_, other)| write.may_share_object(other)) {
            let apart = judge.apart(write, other, true).and(|| judge.apart(other, write, true));
            judge.require(apart, write, other)?;
        }
    }
    while let Some((write, load)) = judge.translator.symbols.obligations.pop() {
        let apart = judge.apart(&write, &load, false);
        judge.require(apart, &write, &load)?;
    }
    Ok(match judge.doubt {
        None => Verdict::Parallel,
        Some(reason) => Verdict::ParallelIf(Box::new(judge.translator.symbols.into_test(&judge.test)), reason),
    })
}

/// The bytes that an access touches.
struct Span {
    start: Sum,
    size: Sum,
    /// The start is right if none of these is negative.
    margins: Vec<Sum>,
}

struct Judge<'a, 'b> {
    body: &'b Body,
    translator: Translator<'a, 'b>,
    id: LoopId,
    answers: FxHashMap<(Sum, [Sum; 2], [Block; 2], bool), Formula>,
    test: Formula,
    /// The first pair that needs the test.
    doubt: Option<Reason>,
}

impl Judge<'_, '_> {
    fn require(&mut self, apart: Formula, write: &MemoryAccess, other: &MemoryAccess) -> Result<(), Reason> {
        if apart == Formula::TRUE {
            return Ok(());
        }
        let loc = |access: &MemoryAccess| self.body.insts[access.inst].loc;
        let reason = Reason::Conflict { write: loc(write), other: loc(other), other_writes: other.writes };
        self.test = std::mem::replace(&mut self.test, Formula::TRUE).and(|| apart);
        if self.test == Formula::FALSE || self.test.size() > MAX_TEST_SIZE {
            return Err(reason);
        }
        self.doubt.get_or_insert(reason);
        Ok(())
    }

    fn span(&mut self, access: &MemoryAccess, side: Side) -> Option<Span> {
        let InstData { op, args, results, .. } = &self.body.insts[access.inst];
        let scalar = |value| Sum::constant(self.body.ty(value).bytes().into());
        let (address, size) = match op {
            Op::Load(_) => (args[0], scalar(results[0])),
            Op::Store(_) => (args[0], scalar(args[1])),
            Op::Copy { .. } | Op::Fill { .. } => {
                (args[usize::from(!access.writes)], self.translator.value(args[2], Reading::Signed, side))
            }
            _ => return None,
        };
        let (start, margins) = self.translator.address(address, side);
        Some(Span { start, size, margins })
    }

    /// When `second` misses `first`: in any later iteration if `later`, and otherwise at any time.
    fn apart(&mut self, first: &MemoryAccess, second: &MemoryAccess, later: bool) -> Formula {
        let (Some(a), Some(b)) = (self.span(first, Side::First), self.span(second, Side::Second)) else {
            return Formula::FALSE;
        };
        let is_exact =
            self.does_not_wrap(&a, first.block, Side::First).and(|| self.does_not_wrap(&b, second.block, Side::Second));
        is_exact.and(|| self.spans_apart([a, b], [first.block, second.block], later))
    }

    fn does_not_wrap(&mut self, span: &Span, block: Block, side: Side) -> Formula {
        span.margins.iter().fold(Formula::TRUE, |so_far, margin| {
            let facts = self.translator.facts_at(block, side);
            let facts = self.translator.with_axioms(facts, &[margin]);
            so_far.and(|| Prover::new(&facts, true).non_negative(margin))
        })
    }

    fn spans_apart(&mut self, [a, b]: [Span; 2], blocks: [Block; 2], later: bool) -> Formula {
        let difference = a.start.minus(&b.start);
        let key = (difference.clone(), [a.size.clone(), b.size.clone()], blocks, later);
        if let Some(answer) = self.answers.get(&key) {
            return answer.clone();
        }
        let mut facts = self.translator.facts_at(blocks[0], Side::First);
        if later {
            let [earlier, next] = [Side::First, Side::Second].map(|side| self.translator.iteration(self.id, side));
            facts.insert(0, next.minus(&earlier).offset(-1));
            facts.extend(self.translator.facts_at(blocks[1], Side::Second));
        }
        let facts = self.translator.with_axioms(facts, &[&difference, &a.size, &b.size]);
        let mut answer = separate(&mut Prover::new(&facts, false), &a, &b);
        // A fixed distance along one dimension is a true dependence for all but the shortest loops.
        let is_fixed = a.start.variables().filter(|variable| !variable.is_pointer()).count() <= 1
            && !difference.variables().any(|variable| variable.is_symbol());
        if answer != Formula::TRUE && !is_fixed {
            answer = separate(&mut Prover::new(&facts, true), &a, &b);
        }
        self.answers.insert(key, answer.clone());
        answer
    }
}

fn separate(prover: &mut Prover, a: &Span, b: &Span) -> Formula {
    let difference = a.start.minus(&b.start);
    let mut answer = prover
        .non_negative(&difference.minus(&b.size))
        .or(|| prover.non_negative(&difference.plus(&a.size).scaled(-1)));
    if difference.variables().any(|variable| variable.is_pointer()) {
        return answer;
    }
    for stride in strides(&a.start, &b.start) {
        let rest = difference.modulo(&stride);
        for (rest, below, above) in [(rest.clone(), b, a), (rest.scaled(-1), a, b)] {
            let gaps = [rest.minus(&below.size), stride.minus(&rest).minus(&above.size)];
            answer = answer.or(|| prover.non_negative(&gaps[0]).and(|| prover.non_negative(&gaps[1])));
        }
    }
    answer
}

/// What the variables of two addresses are multiplied by.
fn strides(a: &Sum, b: &Sum) -> Vec<Sum> {
    let of = |address: &Sum| {
        let locals = address.variables().filter(|variable| !variable.is_symbol());
        locals.map(|variable| address.split(variable).0).collect::<Vec<_>>()
    };
    let positive = |stride: Sum| stride.scaled(stride.terms().last().map_or(1, |term| term.1.signum()));
    let mut strides: Vec<Sum> = of(a).into_iter().chain(of(b)).map(positive).collect();
    strides.sort();
    strides.dedup();
    strides
}
