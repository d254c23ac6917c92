//! Scalar evolution: integers and addresses as polynomials in the numbers of loop iterations.
//!
//! In `for (j = 1; j < m; j++) a[i * n + j]`, the address is `a + 8·i·n + 8·k + 8`, where `k` counts from 0. Below 64
//! bits a polynomial is exact, so it passes only through operations that cannot wrap. At 64 bits it holds modulo 2⁶⁴.

mod polynomial;

use ferry_ir::analysis::{EdgeRef, Homes, LoopId};
use ferry_ir::*;
use rustc_hash::FxHashMap;

use crate::evaluate::sign_bit;
pub use crate::loops::Shape;
use crate::rewrite::Expr;
pub use polynomial::Polynomial;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Atom {
    /// A value that is not looked into. One of 64 bits is always read as signed.
    Opaque(Value, Reading),
    /// How many iterations the loop has finished.
    Iteration(LoopId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Reading {
    Signed,
    Unsigned,
}

/// An integer comparison that is known to hold.
pub type Comparison = (Condition, Value, Value);

const MAX_DEPTH: u32 = 40;

pub struct Evolution<'a> {
    pub body: &'a Body,
    pub shape: &'a Shape,
    pub homes: &'a Homes,
    /// If set, what is computed outside this loop stays opaque, but for added constants.
    scope: Option<LoopId>,
    known: FxHashMap<(Value, Reading), Polynomial<Atom>>,
    depth: u32,
}

impl<'a> Evolution<'a> {
    pub fn new(body: &'a Body, shape: &'a Shape, homes: &'a Homes, scope: Option<LoopId>) -> Evolution<'a> {
        Evolution { body, shape, homes, scope, known: FxHashMap::default(), depth: 0 }
    }

    pub fn of(&mut self, value: Value, reading: Reading) -> Polynomial<Atom> {
        let reading = if self.body.ty(value).bits() == 64 { Reading::Signed } else { reading };
        if let Some(known) = self.known.get(&(value, reading)) {
            return known.clone();
        }
        self.depth += 1;
        let found =
            (self.depth < MAX_DEPTH).then(|| self.look_into(value, reading)).flatten().filter(Polynomial::is_small);
        self.depth -= 1;
        let polynomial = found.unwrap_or_else(|| Polynomial::variable(Atom::Opaque(value, reading)));
        self.known.insert((value, reading), polynomial.clone());
        polynomial
    }

    /// A polynomial that equals a narrow integer modulo its width, and so equals it outright if it is in range.
    pub fn wrapping(&mut self, value: Value, reading: Reading, depth: u32) -> Polynomial<Atom> {
        let body = self.body;
        let mut operand = |value| self.wrapping(value, reading, depth + 1);
        let found = match Expr::of(body, value).filter(|_| depth < 8) {
            Some(Expr::Binary(BinaryOp::Add, _, a, b)) => Some(operand(a).plus(&operand(b))),
            Some(Expr::Binary(BinaryOp::Sub, _, a, b)) => Some(operand(a).minus(&operand(b))),
            Some(Expr::Binary(BinaryOp::Mul, _, a, b)) => Some(operand(a).times(&operand(b))),
            _ => body.as_signed(value).map(Polynomial::constant),
        };
        found.filter(Polynomial::is_small).unwrap_or_else(|| self.of(value, reading))
    }

    pub fn is_inside(&self, id: LoopId, value: Value) -> bool {
        self.homes.of_value(self.body, value).is_some_and(|home| self.shape.forest.contains(id, home))
    }

    /// Whether an atom may differ from one iteration of a loop to the next.
    pub fn varies_in(&self, id: LoopId, atom: Atom) -> bool {
        match atom {
            Atom::Opaque(value, _) => self.is_inside(id, value),
            Atom::Iteration(other) => self.shape.forest.contains(id, self.shape.forest[other].header),
        }
    }

    fn look_into(&mut self, value: Value, reading: Reading) -> Option<Polynomial<Atom>> {
        let ty = self.body.ty(value);
        if ty.bits() > 64 {
            return None;
        }
        if let Some(bits) = self.body.as_bits(value) {
            return Some(Polynomial::constant(if reading == Reading::Signed {
                ty.sign_extend(bits)
            } else {
                bits as i128
            }));
        }
        let is_in_scope = self.scope.is_none_or(|id| self.is_inside(id, value));
        let found = match (self.body.values[value].def, Expr::of(self.body, value)) {
            (ValueDef::Param(block), _) if is_in_scope => self.induction(value, block, reading),
            (_, Some(Expr::Binary(BinaryOp::Add, _, _, b) | Expr::PtrAdd(_, b))) if !is_in_scope => {
                self.body.as_bits(b).and_then(|_| self.operation(value, reading))
            }
            _ => is_in_scope.then(|| self.operation(value, reading)).flatten(),
        };
        found.or_else(|| {
            let signed = (reading == Reading::Unsigned).then(|| self.of(value, Reading::Signed))?;
            let is_unsigned = |atom| !matches!(atom, Atom::Opaque(_, Reading::Signed));
            (signed.terms().iter().all(|term| term.1 > 0) && signed.variables().all(is_unsigned)).then_some(signed)
        })
    }

    fn operation(&mut self, value: Value, reading: Reading) -> Option<Polynomial<Atom>> {
        Some(match Expr::of(self.body, value)? {
            Expr::PtrAdd(a, b) => self.of(a, reading).plus(&self.of(b, reading)),
            Expr::Cast(Cast::SignExtend, a) if reading == Reading::Signed => self.of(a, reading),
            Expr::Cast(Cast::ZeroExtend, a) => self.of(a, Reading::Unsigned),
            Expr::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl), _, a, b) => {
                let (b, a) = (self.exact_operand(value, b, reading)?, self.of(a, reading));
                match op {
                    BinaryOp::Add => a.plus(&b),
                    BinaryOp::Sub => a.minus(&b),
                    BinaryOp::Mul => a.times(&b),
                    _ => a.scaled(1 << b.as_constant().filter(|count| (0..56).contains(count))?),
                }
            }
            _ => return None,
        })
    }

    /// The second operand of the operation that gives `result`, if that operation cannot wrap.
    fn exact_operand(&mut self, result: Value, operand: Value, reading: Reading) -> Option<Polynomial<Atom>> {
        let promise =
            if reading == Reading::Signed { ArithFlags::NO_SIGNED_WRAP } else { ArithFlags::NO_UNSIGNED_WRAP };
        match (Expr::of(self.body, result)?, self.body.as_signed(operand)) {
            _ if self.body.ty(result).bits() == 64 => Some(self.of(operand, reading)),
            (Expr::Binary(_, flags, ..), _) if flags.contains(promise) => Some(self.of(operand, reading)),
            (Expr::Binary(BinaryOp::Add, _, a, _), Some(step @ (-1 | 1))) if self.has_room(a, step, reading) => {
                Some(Polynomial::constant(step))
            }
            _ => None,
        }
    }

    /// Whether a parameter can take a step of one without wrapping, because every edge to its block has tested it.
    fn has_room(&self, param: Value, step: i128, reading: Reading) -> bool {
        let ValueDef::Param(block) = self.body.values[param].def else { return false };
        let ty = self.body.ty(param);
        let (wanted, end) = match (reading, step > 0) {
            (Reading::Signed, true) => (Condition::SLt, sign_bit(ty) - 1),
            (Reading::Signed, false) => (Condition::SGt, sign_bit(ty)),
            (Reading::Unsigned, true) => (Condition::ULt, ty.mask()),
            (Reading::Unsigned, false) => (Condition::UGt, 0),
        };
        let is_tested = |&edge: &EdgeRef| {
            let arg = self.argument(edge, param);
            let shows_room = |(condition, a, b): Comparison| {
                (a == arg && (condition == wanted || (condition == Condition::Ne && self.body.as_bits(b) == Some(end))))
                    || (b == arg && condition == wanted.swapped())
            };
            self.body
                .as_bits(arg)
                .map_or_else(|| self.comparisons_on(edge).into_iter().any(shows_room), |bits| bits != end)
        };
        block != self.body.entry() && self.shape.cfg.incoming(block).iter().all(is_tested)
    }

    fn argument(&self, edge: EdgeRef, param: Value) -> Value {
        let edge = self.body.edge(edge);
        edge.args[self.body.blocks[edge.to].params.iter().position(|&other| other == param).expect("it is the block's")]
    }

    /// A header's parameter to which each iteration adds the same amount.
    fn induction(&mut self, param: Value, block: Block, reading: Reading) -> Option<Polynomial<Atom>> {
        let Shape { cfg, forest, .. } = self.shape;
        let id = forest.headed_by(block)?;
        let only = |edges: &mut dyn Iterator<Item = EdgeRef>| {
            let first = self.argument(edges.next()?, param);
            edges.map(|edge| self.argument(edge, param)).all(|arg| arg == first).then_some(first)
        };
        let (first, mut next) =
            (only(&mut forest.entries(cfg, id))?, only(&mut forest[id].back_edges.iter().copied())?);
        let mut step = Polynomial::constant(0);
        for _ in 0..16 {
            if next == param {
                let iteration = Polynomial::variable(Atom::Iteration(id));
                return step.is_small().then(|| self.of(first, reading).plus(&step.times(&iteration)));
            }
            let (previous, added, sign) = match Expr::of(self.body, next)? {
                Expr::Binary(BinaryOp::Add, _, a, b) if !self.is_inside(id, a) => (b, a, 1),
                Expr::Binary(BinaryOp::Add, _, a, b) | Expr::PtrAdd(a, b) => (a, b, 1),
                Expr::Binary(BinaryOp::Sub, _, a, b) => (a, b, -1),
                _ => return None,
            };
            (!self.is_inside(id, added)).then_some(())?;
            step = step.plus(&self.exact_operand(next, added, reading)?.scaled(sign));
            next = previous;
        }
        None
    }

    /// What the nearest branches on the way to a block have found true.
    pub fn comparisons_at(&self, block: Block) -> Vec<Comparison> {
        let mut found = Vec::new();
        let above = std::iter::successors(Some(block), |&block| self.shape.dominators.immediate(block));
        for edge in above.take(48).filter_map(|block| self.only_entry(block)) {
            self.add_comparisons(edge, &mut found);
        }
        found
    }

    pub fn comparisons_on(&self, edge: EdgeRef) -> Vec<Comparison> {
        let mut found = self.comparisons_at(edge.from);
        self.add_comparisons(edge, &mut found);
        found
    }

    /// The one edge by which a block is first reached, not counting the way round its own loop.
    pub fn only_entry(&self, block: Block) -> Option<EdgeRef> {
        let mut entries =
            self.shape.cfg.incoming(block).iter().filter(|edge| !self.shape.dominators.dominates(block, edge.from));
        entries.next().copied().filter(|_| entries.next().is_none())
    }

    fn add_comparisons(&self, edge: EdgeRef, found: &mut Vec<Comparison>) {
        let Terminator::Branch(condition, _) = self.body.blocks[edge.from].terminator else { return };
        let (truth, mut pending) = (edge.index == 0, vec![condition]);
        for _ in 0..8 {
            match pending.pop().and_then(|value| Expr::of(self.body, value)) {
                Some(Expr::Compare(condition, a, b)) if !condition.is_float() => {
                    found.extend(if truth { Some(condition) } else { condition.negated() }.map(|holds| (holds, a, b)))
                }
                Some(Expr::Binary(op, _, a, b)) if op == if truth { BinaryOp::And } else { BinaryOp::Or } => {
                    pending.extend([a, b])
                }
                _ => {}
            }
        }
    }
}

/// Builds a polynomial's value as an `I64`. `variable` builds each variable's.
pub fn build<V: Copy + Ord>(
    builder: &mut Builder,
    polynomial: &Polynomial<V>,
    mut variable: impl FnMut(&mut Builder, V) -> Value,
) -> Value {
    let mut sum = builder.int(Type::I64, 0);
    for (monomial, coefficient) in polynomial.terms().iter().rev() {
        let mut product = builder.int(Type::I64, 1);
        for &factor in monomial {
            let factor = variable(builder, factor);
            product = builder.binary(BinaryOp::Mul, product, factor);
        }
        let term = builder.binary_imm(BinaryOp::Mul, product, *coefficient);
        sum = builder.binary(BinaryOp::Add, sum, term);
    }
    sum
}

/// An integer or a pointer as an `I64`.
pub fn widen(builder: &mut Builder, value: Value, reading: Reading) -> Value {
    match builder.ty(value) {
        Type::Ptr => builder.cast(Cast::Bits, value, Type::I64),
        _ => builder.resize(value, Type::I64, reading == Reading::Signed),
    }
}
