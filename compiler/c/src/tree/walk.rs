//! The one walker over statements and expressions.

use super::{ExprId, ExprKind, StmtId, StmtKind, Unit, VarId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Node {
    Stmt(StmtId),
    Expr(ExprId),
}

impl Unit {
    /// Visits `root` and what it holds, parents first and in source order. `visit` says whether to go into a node.
    pub(crate) fn walk(&self, root: Node, mut visit: impl FnMut(Node) -> bool) {
        let mut pending = vec![root];
        while let Some(node) = pending.pop() {
            if visit(node) {
                let first_child = pending.len();
                self.for_each_child(node, &mut |child| pending.push(child));
                pending[first_child..].reverse();
            }
        }
    }

    /// The children of a declaration or compound literal are the values in its initializer.
    pub(crate) fn for_each_child(&self, node: Node, visit: &mut dyn FnMut(Node)) {
        match node {
            Node::Stmt(stmt) => self.statement_children(stmt, visit),
            Node::Expr(expr) => self.expression_children(expr, visit),
        }
    }

    fn statement_children(&self, stmt: StmtId, visit: &mut dyn FnMut(Node)) {
        match &self[stmt].kind {
            StmtKind::Empty | StmtKind::Label(_) | StmtKind::Goto(_) | StmtKind::Break | StmtKind::Continue => {}
            StmtKind::Expr(expr) | StmtKind::ComputedGoto(expr) => visit(Node::Expr(*expr)),
            StmtKind::Declare(variable) => self.initializer_children(*variable, visit),
            StmtKind::Block(statements) => statements.iter().copied().map(Node::Stmt).for_each(visit),
            StmtKind::If { condition, then, otherwise } => {
                [Node::Expr(*condition), Node::Stmt(*then)].into_iter().chain(otherwise.map(Node::Stmt)).for_each(visit)
            }
            StmtKind::While { condition, body } => {
                [Node::Expr(*condition), Node::Stmt(*body)].into_iter().for_each(visit)
            }
            StmtKind::DoWhile { body, condition } => {
                [Node::Stmt(*body), Node::Expr(*condition)].into_iter().for_each(visit)
            }
            StmtKind::For { init, condition, step, body } => {
                let header = condition.iter().chain(step).copied().map(Node::Expr);
                init.iter().copied().map(Node::Stmt).chain(header).chain([Node::Stmt(*body)]).for_each(visit)
            }
            StmtKind::Switch(switch) => [Node::Expr(switch.value), Node::Stmt(switch.body)].into_iter().for_each(visit),
            StmtKind::Return(value) => value.map(Node::Expr).into_iter().for_each(visit),
            StmtKind::Asm(asm) => {
                asm.outputs.iter().chain(&asm.inputs).map(|operand| Node::Expr(operand.value)).for_each(visit)
            }
            StmtKind::Directive(construct) => construct.for_each_child(visit),
        }
    }

    fn expression_children(&self, expr: ExprId, visit: &mut dyn FnMut(Node)) {
        use ExprKind::*;
        let mut each = |children: &[ExprId]| children.iter().for_each(|&child| visit(Node::Expr(child)));
        match self[expr].kind {
            Error | Int(_) | Float(_) | Var(_) | Function(_) | String(_) | SizeOf(_) | LabelAddress(_) => {}
            CompoundLiteral(variable) => self.initializer_children(variable, visit),
            Deref(a) | Load(a) | Decay(a) | AddressOf(a) | Convert(a) | Cast(a) | Unary(_, a) => each(&[a]),
            Member { base: a, .. } | ComplexPart { base: a, .. } | Step { target: a, .. } => each(&[a]),
            Index { base: a, index: b } | Binary(_, a, b) | Logical(_, a, b) | Comma(a, b) => each(&[a, b]),
            Assign { target, value } | CompoundAssign { target, value, .. } => each(&[target, value]),
            Conditional { condition, then, otherwise } => each(&[condition, then, otherwise]),
            Call { callee, ref arguments } => {
                each(&[callee]);
                each(arguments);
            }
            Builtin(_, ref arguments) => each(arguments),
            Statements { ref statements, value } => {
                statements.iter().copied().map(Node::Stmt).chain(value.map(Node::Expr)).for_each(visit)
            }
        }
    }

    fn initializer_children(&self, variable: VarId, visit: &mut dyn FnMut(Node)) {
        self[variable].init.iter().flat_map(|init| init.values()).map(Node::Expr).for_each(visit);
    }

    /// Whether evaluating the expression may do more than give its value.
    pub(crate) fn has_side_effects(&self, expr: ExprId) -> bool {
        use ExprKind::*;
        let mut found = false;
        self.walk(Node::Expr(expr), |node| {
            found |= match node {
                Node::Stmt(_) => true,
                Node::Expr(expr) => match self[expr].kind {
                    Assign { .. } | CompoundAssign { .. } | Step { .. } | Call { .. } => true,
                    Builtin(builtin, _) => builtin.has_side_effects(),
                    Load(object) => self[object].ty.is_volatile() || self[object].ty.is_atomic(),
                    _ => false,
                },
            };
            !found
        });
        found
    }
}
