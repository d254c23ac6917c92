//! Follows one scalar through structured code, to tell a loop's temporaries and accumulators from what it carries.

use ferry_offload::Role;
use ferry_offload::directive::Leaf;
use ferry_offload::lower::is_math_function;
use rustc_hash::FxHashSet;

use super::pattern::mentions;
use super::{accumulator, uses};
use crate::grow_stack;
use crate::tree::*;

pub(super) fn role(unit: &Unit, body: StmtId, variable: VarId) -> Role {
    let mut flow = Flow::new(unit, variable, None);
    flow.stale = true;
    let ends_stale = flow.iteration(body);
    match (flow.reads, flow.reads_stale) {
        (false, _) => Role::Flag,
        (true, false) => Role::Temporary { always: !ends_stale },
        (true, true) => accumulator::operator(unit, body, variable).map_or(Role::Carried, Role::Accumulator),
    }
}

/// Whether the value that `nest`, a statement within `function_body`, leaves in the variable may be read.
pub(super) fn is_read_after(unit: &Unit, function_body: StmtId, nest: StmtId, variable: VarId) -> bool {
    // An assignment on one side does not replace the other side's copy of a variable that a data clause names.
    if unit[variable].address_taken || !unit[variable].is_local() || unit.directives.listed.contains(&variable) {
        return true;
    }
    let mut flow = Flow::new(unit, variable, Some(nest));
    flow.statement(function_body);
    flow.reads_stale
}

/// Whether a loop may get at a scalar through a pointer or in a function that it calls, and so would miss a copy.
/// A subscript that changes as the loop runs is taken to lead into an array.
pub(super) fn has_other_way_to(unit: &Unit, nest: StmtId, variable: VarId) -> bool {
    let outside = uses::of(unit, Node::Stmt(nest));
    let changes = |part: ExprId| match unit[part].kind {
        ExprKind::Var(used) => outside.variables.get(&used.into()).is_none_or(|used| used.written),
        _ => false,
    };
    let could_be_it = |object: ExprId| {
        let types = &unit.types;
        [Some(1), types.size(unit[variable].ty)].contains(&types.size(unit[object].ty))
            && types.is_scalar(unit[object].ty)
    };
    let (mut pending, mut seen, mut found) = (vec![nest], FxHashSet::default(), false);
    while let Some(code) = pending.pop() {
        unit.walk(Node::Stmt(code), |node| {
            let Node::Expr(expr) = node else { return !found };
            found |= match unit[expr].kind {
                ExprKind::Var(used) => used == variable && code != nest,
                ExprKind::Deref(_) => could_be_it(expr),
                ExprKind::Index { base, index } => {
                    let is_array = matches!(unit[base].kind, ExprKind::Decay(_));
                    could_be_it(expr) && !is_array && !mentions(unit, index, &changes)
                }
                ExprKind::Builtin(builtin, _) => builtin.has_side_effects(),
                ExprKind::Call { callee, .. } => unit.as_function(callee).is_none_or(|function| {
                    let definition = unit[function].definition.as_ref();
                    pending.extend(definition.filter(|_| seen.insert(function)).map(|definition| definition.body));
                    definition.is_none() && !is_math_function(unit.name(unit[function].name))
                }),
                _ => false,
            };
            !found
        });
    }
    found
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
