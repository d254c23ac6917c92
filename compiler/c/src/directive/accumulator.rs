//! Recognises the statements that make a scalar a reduction: `s += a`, `m = fmax(m, a)`, `if (a < m) m = a`.

use ferry_offload::directive::Operator;

use super::pattern::{mentions, same};
use crate::grow_stack;
use crate::tree::*;

/// The operator, if every mention of the variable is in a statement that combines it with other values.
pub(super) fn operator(unit: &Unit, body: StmtId, variable: VarId) -> Option<Operator> {
    let matcher = Accumulator { unit, variable };
    let (mut operator, mut is_only_use) = (None, true);
    unit.walk(Node::Stmt(body), |node| {
        let found = if let Node::Stmt(stmt) = node { matcher.statement(stmt) } else { None };
        match (found, node) {
            (Some(found), _) => is_only_use &= *operator.get_or_insert(found) == found,
            (None, Node::Expr(expr)) => {
                is_only_use &= !matches!(unit[expr].kind, ExprKind::Var(used) if used == variable)
            }
            (None, Node::Stmt(_)) => {}
        }
        found.is_none() && is_only_use
    });
    let ty = unit[variable].ty;
    let fits = |operator: &Operator| !unit.types.is_bool(ty) || matches!(operator, Operator::And | Operator::Or);
    operator.filter(fits).filter(|_| is_only_use && unit.types.is_arithmetic(ty))
}

struct Accumulator<'a> {
    unit: &'a Unit,
    variable: VarId,
}

impl Accumulator<'_> {
    fn is_it(&self, expr: ExprId) -> bool {
        self.unit.as_variable(expr) == Some(self.variable)
    }

    fn is_free(&self, expr: ExprId) -> bool {
        !mentions(self.unit, expr, &|part| matches!(self.unit[part].kind, ExprKind::Var(used) if used == self.variable))
    }

    /// An integer that is rounded after each step cannot be summed in parts.
    fn is_exact_in(&self, ty: crate::types::Type) -> bool {
        self.unit.types.is_integer(self.unit[self.variable].ty) == self.unit.types.is_integer(ty)
    }

    fn statement(&self, stmt: StmtId) -> Option<Operator> {
        match self.unit[stmt].kind {
            StmtKind::Expr(expr) => self.update(expr),
            StmtKind::If { condition, then, otherwise: None } => {
                let StmtKind::Expr(assignment) = self.unit[super::pattern::sole_statement(self.unit, then)].kind else {
                    return None;
                };
                let ExprKind::Assign { target, value } = self.unit[assignment].kind else { return None };
                self.is_it(target).then(|| self.choice(condition, value, target))?
            }
            _ => None,
        }
    }

    fn update(&self, expr: ExprId) -> Option<Operator> {
        match self.unit[expr].kind {
            ExprKind::Step { target, .. } if self.is_it(target) => Some(Operator::Add),
            ExprKind::CompoundAssign { op, target, value, computed_in } => {
                operator_of(op).filter(|_| self.is_it(target) && self.is_free(value) && self.is_exact_in(computed_in))
            }
            ExprKind::Assign { target, value } if self.is_it(target) => self.combination(value),
            _ => None,
        }
    }

    /// `v + a - b`, `fmax(v, a)`, `a < v ? a : v` and the like.
    fn combination(&self, value: ExprId) -> Option<Operator> {
        let value = self.unit.as_written(value);
        let (operator, left, right) = match self.unit[value].kind {
            ExprKind::Binary(BinaryOp::Sub, _, right) if !self.is_free(right) => return None,
            ExprKind::Binary(op, left, right) => (operator_of(op)?, left, right),
            ExprKind::Logical(op, left, right) if !self.unit.has_side_effects(right) => {
                (if op == LogicalOp::And { Operator::And } else { Operator::Or }, left, right)
            }
            ExprKind::Conditional { condition, then, otherwise } => return self.choice(condition, then, otherwise),
            ExprKind::Call { callee, ref arguments } if let [left, right] = **arguments => {
                match self.unit.name(self.unit[self.unit.as_function(callee)?].name).trim_start_matches("__builtin_") {
                    "fmax" | "fmaxf" => (Operator::Max, left, right),
                    "fmin" | "fminf" => (Operator::Min, left, right),
                    _ => return None,
                }
            }
            _ => return None,
        };
        let leads_to_it = |side| self.is_it(side) || grow_stack(|| self.combination(side)) == Some(operator);
        let fits = self.is_free(right) && leads_to_it(left) || self.is_free(left) && leads_to_it(right);
        (fits && self.is_exact_in(self.unit[value].ty)).then_some(operator)
    }

    fn choice(&self, condition: ExprId, then: ExprId, otherwise: ExprId) -> Option<Operator> {
        let ExprKind::Binary(op, left, right) = self.unit[self.unit.as_written(condition)].kind else { return None };
        let other = if self.is_it(left) { right } else { Some(left).filter(|_| self.is_it(right))? };
        let takes_left = same(self.unit, then, left) && same(self.unit, otherwise, right);
        let takes_right = same(self.unit, then, right) && same(self.unit, otherwise, left);
        let is_plain = self.is_free(other)
            && self.unit.types.compatible_unqualified(self.unit[left].ty, self.unit[self.variable].ty);
        let takes_larger = match op {
            BinaryOp::Gt | BinaryOp::Ge => takes_left,
            BinaryOp::Lt | BinaryOp::Le => takes_right,
            _ => return None,
        };
        (is_plain && (takes_left || takes_right)).then_some(if takes_larger { Operator::Max } else { Operator::Min })
    }
}

fn operator_of(op: BinaryOp) -> Option<Operator> {
    Operator::named(op.spelling())
}
