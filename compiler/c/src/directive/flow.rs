//! Follows one scalar through structured code, to tell a loop's temporaries and accumulators from what it carries.

use ferry_offload::Role;
use ferry_offload::directive::{Leaf, Operator};

use super::pattern::{mentions, same};
use crate::grow_stack;
use crate::tree::*;

pub(super) fn role(unit: &Unit, body: StmtId, variable: VarId) -> Role {
    let mut flow = Flow::new(unit, variable, None);
    flow.stale = true;
    let ends_stale = flow.iteration(body);
    match (flow.reads, flow.reads_stale) {
        (false, _) => Role::Flag,
        (true, false) => Role::Temporary { always: !ends_stale },
        (true, true) => accumulation(unit, body, variable).map_or(Role::Carried, Role::Accumulator),
    }
}

/// Whether the value that `nest`, a statement within `function_body`, leaves in the variable may be read.
pub(super) fn is_read_after(unit: &Unit, function_body: StmtId, nest: StmtId, variable: VarId) -> bool {
    if unit[variable].address_taken || !unit[variable].is_local() {
        return true;
    }
    let mut flow = Flow::new(unit, variable, Some(nest));
    flow.statement(function_body);
    flow.reads_stale
}

/// A value is *stale* if it comes from an earlier iteration, or from the statement `source`.
struct Flow<'a> {
    unit: &'a Unit,
    variable: VarId,
    source: Option<StmtId>,
    /// At the current point. False where nothing leads.
    stale: bool,
    reads: bool,
    reads_stale: bool,
    /// Whether it is stale at any `break`, at any `continue`, and on entry to the innermost `switch`.
    at_break: bool,
    at_continue: bool,
    at_switch: bool,
}

impl<'a> Flow<'a> {
    fn new(unit: &'a Unit, variable: VarId, source: Option<StmtId>) -> Flow<'a> {
        let [stale, reads, reads_stale, at_break, at_continue, at_switch] = [false; 6];
        Flow { unit, variable, source, stale, reads, reads_stale, at_break, at_continue, at_switch }
    }

    fn node(&mut self, node: Node) {
        grow_stack(|| match node {
            Node::Stmt(stmt) => self.statement(stmt),
            Node::Expr(expr) => self.expression(expr),
        });
    }

    fn children(&mut self, node: Node) {
        self.unit.for_each_child(node, &mut |child| self.node(child));
    }

    /// Runs one of two pieces of code.
    fn either(&mut self, first: Option<Node>, second: Option<Node>) {
        let before = self.stale;
        first.into_iter().for_each(|node| self.node(node));
        let after_first = std::mem::replace(&mut self.stale, before);
        second.into_iter().for_each(|node| self.node(node));
        self.stale |= after_first;
    }

    fn expression(&mut self, expr: ExprId) {
        match self.unit[expr].kind {
            ExprKind::Var(variable) if variable == self.variable => {
                self.reads = true;
                self.reads_stale |= self.stale;
            }
            ExprKind::AddressOf(object) if self.unit.as_variable(object) == Some(self.variable) => {
                (self.reads, self.reads_stale) = (true, true);
            }
            ExprKind::Assign { target, value } if self.unit.as_variable(target) == Some(self.variable) => {
                self.node(Node::Expr(value));
                self.stale = false;
            }
            ExprKind::Logical(_, left, right) => {
                self.node(Node::Expr(left));
                self.either(Some(Node::Expr(right)), None);
            }
            ExprKind::Conditional { condition, then, otherwise } => {
                self.node(Node::Expr(condition));
                self.either(Some(Node::Expr(then)), Some(Node::Expr(otherwise)));
            }
            _ => self.children(Node::Expr(expr)),
        }
    }

    fn statement(&mut self, stmt: StmtId) {
        match self.unit[stmt].kind {
            StmtKind::If { condition, then, otherwise } => {
                self.node(Node::Expr(condition));
                self.either(Some(Node::Stmt(then)), otherwise.map(Node::Stmt));
            }
            StmtKind::While { condition, body } => self.repeat(Some(condition), body, None),
            StmtKind::DoWhile { body, condition } => self.repeat(None, body, Some(condition)),
            StmtKind::For { ref init, condition, step, body } => {
                init.iter().for_each(|&stmt| self.node(Node::Stmt(stmt)));
                self.repeat(condition, body, step);
            }
            StmtKind::Switch(ref switch) => {
                self.node(Node::Expr(switch.value));
                let outer = (std::mem::take(&mut self.at_break), std::mem::replace(&mut self.at_switch, self.stale));
                self.node(Node::Stmt(switch.body));
                self.stale |= self.at_break | (self.at_switch && switch.default.is_none());
                (self.at_break, self.at_switch) = outer;
            }
            StmtKind::Label(label) => self.stale |= self.unit[label].name.is_some() || self.at_switch,
            StmtKind::Break => self.at_break |= std::mem::take(&mut self.stale),
            StmtKind::Continue => self.at_continue |= std::mem::take(&mut self.stale),
            StmtKind::Declare(variable) => {
                self.children(Node::Stmt(stmt));
                self.stale &= variable != self.variable;
            }
            StmtKind::Directive(ref construct) => self.construct(stmt, construct),
            _ => self.children(Node::Stmt(stmt)),
        }
        self.stale |= self.source == Some(stmt);
    }

    fn construct(&mut self, stmt: StmtId, construct: &super::Construct) {
        let is_used = construct.outer_uses.variables.contains_key(&self.variable.into());
        let runs_in_place =
            construct.directive.has_any(&[Leaf::AccLoop, Leaf::AccAtomic, Leaf::Atomic, Leaf::Simd, Leaf::Unroll]);
        if self.source.is_none() && !is_used {
            return;
        }
        // It may assign a copy, and leave the variable as it was.
        let before = self.stale;
        self.children(Node::Stmt(stmt));
        self.stale |= before;
        if self.source.is_none() && !runs_in_place && construct.outer_uses.writes(self.variable.into()) {
            (self.reads, self.reads_stale) = (true, true);
        }
    }

    /// Gives whether the value is stale at the end of the body.
    fn iteration(&mut self, body: StmtId) -> bool {
        let outer = std::mem::take(&mut self.at_continue);
        self.node(Node::Stmt(body));
        self.stale |= std::mem::replace(&mut self.at_continue, outer);
        self.stale
    }

    fn repeat(&mut self, first: Option<ExprId>, body: StmtId, last: Option<ExprId>) {
        let outer = std::mem::take(&mut self.at_break);
        loop {
            let at_start = self.stale;
            first.into_iter().for_each(|expr| self.node(Node::Expr(expr)));
            self.at_break |= self.stale && first.is_some();
            self.iteration(body);
            last.into_iter().for_each(|expr| self.node(Node::Expr(expr)));
            if at_start || !self.stale {
                break;
            }
        }
        self.stale |= std::mem::replace(&mut self.at_break, outer);
    }
}

/// The operator, if every mention of the variable is in a statement that combines it with other values.
fn accumulation(unit: &Unit, body: StmtId, variable: VarId) -> Option<Operator> {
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
    let is_number = unit.types.is_arithmetic(unit[variable].ty) && !unit.types.is_bool(unit[variable].ty);
    operator.filter(|_| is_only_use && is_number)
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
