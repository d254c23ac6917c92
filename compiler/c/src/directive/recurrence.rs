//! Finds the dependences between iterations that subscripts show at a glance, such as `a[i] = a[i - 1]` and
//! `sum[k] += a[i]`. It errs towards finding none: a loop that it passes has been promised to be independent.

use std::collections::BTreeMap;

use ferry_offload::directive::{CountedLoop, Leaf};
use ferry_offload::{Code, Facts, Uses};
use ferry_source::Span;

use super::loops;
use crate::grow_stack;
use crate::tree::*;

/// Elements further apart than this may well belong to separate ranges of the array.
const NEAREST: i128 = 2;

/// The coefficient of each product of variables.
type Polynomial = BTreeMap<Vec<VarId>, i128>;

/// The array and the place of a write that another iteration is sure to read.
pub(super) fn find(unit: &Unit, header: &CountedLoop, body: StmtId, private: &[VarId]) -> Option<(VarId, Span)> {
    let uses = unit.uses(Code::Stmt(body.into()));
    let mut finder = Finder {
        unit,
        counter: header.variable.into(),
        uses,
        inner: Vec::new(),
        accesses: Vec::new(),
        has_jumps: false,
    };
    finder.visit(Node::Stmt(body));
    let Finder { accesses, has_jumps, .. } = &finder;
    let is_unit_step = header.step.is_none_or(|step| unit.constant(step) == Some(1));
    let mut writes = accesses.iter().filter(|access| access.writes && !private.contains(&access.array) && !has_jumps);
    let found =
        writes.find(|write| accesses.iter().any(|read| read.reads && finder.meet(write, read, is_unit_step)))?;
    Some((found.array, found.span))
}

/// One that every iteration makes.
struct Access {
    array: VarId,
    subscripts: Vec<Polynomial>,
    reads: bool,
    writes: bool,
    /// Its subscripts take the same first values in every iteration.
    starts_alike: bool,
    span: Span,
}

struct Finder<'a> {
    unit: &'a Unit,
    counter: VarId,
    uses: Uses,
    /// The counters of the inner loops that step by one, and whether each starts alike in every iteration.
    inner: Vec<(VarId, bool)>,
    accesses: Vec<Access>,
    has_jumps: bool,
}

impl Finder<'_> {
    fn visit(&mut self, node: Node) {
        let (unit, depth) = (self.unit, self.inner.len());
        match node {
            Node::Stmt(stmt) => match &unit[stmt].kind {
                StmtKind::If { .. } | StmtKind::Switch(_) | StmtKind::While { .. } => {
                    return self.has_jumps |= super::pattern::has_jumps(unit, stmt);
                }
                StmtKind::Directive(construct)
                    if !construct.directive.has(Leaf::AccLoop)
                        || !construct.directive.clauses.iter().all(|clause| {
                            clause.items.iter().all(|item| item.is_whole() && !unit.shape(item.ty(unit)).is_aggregate())
                        }) =>
                {
                    return;
                }
                StmtKind::For { .. } => {
                    let Ok(nest) = loops::nest(unit, stmt, 1) else { return };
                    let header = nest.loops[0].header;
                    let starts_alike = self.polynomial(header.first.into()).is_some_and(|first| self.is_alike(&first));
                    self.inner.extend(header.step.is_none().then_some((header.variable.into(), starts_alike)));
                }
                _ => {}
            },
            Node::Expr(expr) => match unit[expr].kind {
                ExprKind::Conditional { .. } | ExprKind::Logical(..) => return,
                ExprKind::Load(object) => self.record(object, true, false),
                ExprKind::Assign { target, .. } => self.record(target, false, true),
                ExprKind::CompoundAssign { target, .. } | ExprKind::Step { target, .. } => {
                    self.record(target, true, true)
                }
                _ => {}
            },
        }
        unit.for_each_child(node, &mut |child| grow_stack(|| self.visit(child)));
        self.inner.truncate(depth);
    }

    fn record(&mut self, object: ExprId, reads: bool, writes: bool) {
        let (mut array, mut subscripts) = (object, Vec::new());
        while let ExprKind::Index { base, index } = self.unit[array].kind {
            let Some(subscript) = self.polynomial(index) else { return };
            subscripts.push(subscript);
            array = self.unit.as_written(base);
        }
        let is_fixed = |array: &VarId| {
            self.uses
                .variables
                .get(&(*array).into())
                .is_some_and(|used| !used.written || self.unit.types.is_array(self.unit[*array].ty))
        };
        if let Some(array) = self.unit.as_variable(array).filter(|array| is_fixed(array) && !subscripts.is_empty()) {
            let starts_alike = subscripts.iter().all(|subscript| self.is_alike(subscript));
            self.accesses.push(Access { array, subscripts, reads, writes, starts_alike, span: self.unit[object].span });
        }
    }

    fn is_alike(&self, polynomial: &Polynomial) -> bool {
        polynomial
            .keys()
            .flatten()
            .all(|&variable| variable != self.counter && !self.inner.contains(&(variable, false)))
    }

    /// In the counters and the variables that the loop leaves alone.
    fn polynomial(&self, expr: ExprId) -> Option<Polynomial> {
        let expr = self.unit.as_written(expr);
        let mut terms = Polynomial::new();
        match self.unit[expr].kind {
            ExprKind::Int(value) => _ = terms.insert(Vec::new(), value.into()),
            ExprKind::Var(variable) => {
                let is_known = self.is_steady(variable) || self.inner.iter().any(|&(counter, _)| counter == variable);
                terms.insert(vec![is_known.then_some(variable)?], 1);
            }
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul), left, right) => {
                let (left, right) = grow_stack(|| self.polynomial(left).zip(self.polynomial(right)))?;
                let mut add = |product, amount: i128| *terms.entry(product).or_default() += i128::from(amount as i64);
                if op == BinaryOp::Mul {
                    let pairs = left.iter().flat_map(|a| right.iter().map(move |b| (a, b)));
                    pairs.for_each(|((a, x), (b, y))| add([&a[..], b].concat(), x.wrapping_mul(*y)));
                } else {
                    left.into_iter().for_each(|(product, amount)| add(product, amount));
                    right
                        .into_iter()
                        .for_each(|(product, amount)| add(product, if op == BinaryOp::Sub { -amount } else { amount }));
                }
            }
            _ => return None,
        }
        terms.retain(|_, amount| *amount != 0);
        (terms.len() <= 16).then_some(terms)
    }

    /// Whether one iteration reads what another writes.
    fn meet(&self, write: &Access, read: &Access, is_unit_step: bool) -> bool {
        if write.array != read.array || write.subscripts.len() != read.subscripts.len() {
            return false;
        }
        if write.starts_alike {
            return write.subscripts == read.subscripts;
        }
        let mut distance = None;
        let is_shifted = write.subscripts.iter().zip(&read.subscripts).all(|(written, read)| {
            let offset = constant_term(written) - constant_term(read);
            varying_terms(written).eq(varying_terms(read))
                && match written.get(&[self.counter][..]) {
                    Some(&scale @ (1 | -1)) => *distance.get_or_insert(offset * scale) == offset * scale,
                    _ if written.keys().flatten().any(|&variable| variable == self.counter) => false,
                    _ => offset == 0 || written.keys().any(|product| self.moves_inside(product)),
                }
        });
        is_shifted && is_unit_step && distance.is_some_and(|distance| (1..=NEAREST).contains(&distance.abs()))
    }

    /// Whether a term is the counter of an inner loop.
    fn moves_inside(&self, product: &[VarId]) -> bool {
        matches!(*product, [variable] if !self.is_steady(variable))
    }

    fn is_steady(&self, variable: VarId) -> bool {
        self.uses.variables.get(&variable.into()).is_some_and(|used| !used.written)
    }
}

fn constant_term(terms: &Polynomial) -> i128 {
    terms.get(&[][..]).copied().unwrap_or(0)
}

fn varying_terms(terms: &Polynomial) -> impl Iterator<Item = (&Vec<VarId>, &i128)> {
    terms.iter().filter(|(product, _)| !product.is_empty())
}
