//! Small questions about the tree, for the code that matches the forms which directives require.

use std::mem::discriminant;

use ferry_offload::{MovedAccess, Part};

use crate::grow_stack;
use crate::tree::*;

/// Whether any part of an expression passes the test.
pub(super) fn mentions(unit: &Unit, expr: ExprId, test: &dyn Fn(ExprId) -> bool) -> bool {
    let mut found = false;
    unit.walk(Node::Expr(expr), |node| {
        found |= matches!(node, Node::Expr(part) if test(part));
        !found
    });
    found
}

/// Whether two expressions are written alike, and have no effect but to call the same math function.
pub(super) fn same(unit: &Unit, a: ExprId, b: ExprId) -> bool {
    alike(unit, a, b, &|function| ferry_offload::lower::is_math_function(unit.name(unit[function].name)))
}

/// Whether two expressions are written alike, and have no effect but to call functions that `may_call` accepts.
pub(super) fn alike(unit: &Unit, a: ExprId, b: ExprId, may_call: &dyn Fn(FunctionId) -> bool) -> bool {
    use ExprKind::*;
    let [a, b] = [a, b].map(|expr| unit.as_written(expr));
    let heads_agree = match (&unit[a].kind, &unit[b].kind) {
        (Int(x), Int(y)) => x == y,
        (Float(x), Float(y)) => x == y,
        (Var(x), Var(y)) => x == y,
        (Function(x), Function(y)) => x == y && may_call(*x),
        (Member { field: x, .. }, Member { field: y, .. }) => x == y,
        (ComplexPart { imaginary: x, .. }, ComplexPart { imaginary: y, .. }) => x == y,
        (Unary(x, _), Unary(y, _)) => x == y,
        (Binary(x, ..), Binary(y, ..)) => x == y,
        (Logical(x, ..), Logical(y, ..)) => x == y,
        (Cast(_), Cast(_)) => unit.types.compatible(unit[a].ty, unit[b].ty),
        (x @ (Deref(_) | Index { .. } | AddressOf(_) | Conditional { .. } | Call { .. }), y) => {
            discriminant(x) == discriminant(y)
        }
        _ => false,
    };
    let [left, right] = [a, b].map(|expr| operands(unit, expr));
    heads_agree
        && left.len() == right.len()
        && left.into_iter().zip(right).all(|(a, b)| grow_stack(|| alike(unit, a, b, may_call)))
}

pub(super) fn operands(unit: &Unit, expr: ExprId) -> Vec<ExprId> {
    let mut operands = Vec::new();
    unit.for_each_child(Node::Expr(expr), &mut |child| {
        operands.extend(if let Node::Expr(expr) = child { Some(expr) } else { None })
    });
    operands
}

/// The statements of a block, or the one statement that is not a block. Empty ones are left out.
pub(super) fn statements_of(unit: &Unit, stmt: StmtId) -> Vec<StmtId> {
    let StmtKind::Block(items) = &unit[stmt].kind else { return vec![stmt] };
    let items: Vec<_> = items.iter().copied().filter(|&item| !matches!(unit[item].kind, StmtKind::Empty)).collect();
    if let [only] = items[..] { grow_stack(|| statements_of(unit, only)) } else { items }
}

/// A statement without the braces round it.
pub(super) fn sole_statement(unit: &Unit, stmt: StmtId) -> StmtId {
    if let [only] = statements_of(unit, stmt)[..] { only } else { stmt }
}

/// Whether control can enter or leave the statement other than at its ends, `return` aside.
pub(super) fn has_jumps(unit: &Unit, stmt: StmtId) -> bool {
    fn search(unit: &Unit, node: Node, in_loop: bool, in_switch: bool) -> bool {
        let (mut in_loop, mut in_switch, mut found) = (in_loop, in_switch, false);
        if let Node::Stmt(stmt) = node {
            match unit[stmt].kind {
                StmtKind::Goto(_) | StmtKind::ComputedGoto(_) => return true,
                StmtKind::Label(label) => return unit[label].name.is_some() || !in_switch,
                StmtKind::Break => return !in_loop && !in_switch,
                StmtKind::Continue => return !in_loop,
                StmtKind::Directive(_) => return false,
                StmtKind::For { .. } | StmtKind::While { .. } | StmtKind::DoWhile { .. } => in_loop = true,
                StmtKind::Switch(_) => in_switch = true,
                _ => {}
            }
        }
        unit.for_each_child(node, &mut |child| found = found || grow_stack(|| search(unit, child, in_loop, in_switch)));
        found
    }
    search(unit, Node::Stmt(stmt), false, false)
}

pub(super) fn parts(unit: &Unit, stmt: StmtId) -> Option<Vec<Part>> {
    let (mut parts, mut pending) = (Vec::new(), vec![stmt]);
    while let Some(next) = pending.pop() {
        match &unit[next].kind {
            StmtKind::Empty => {}
            StmtKind::Block(items) => pending.extend(items.iter().rev()),
            StmtKind::Declare(variable)
                if unit.types.is_vla(unit[*variable].ty) || unit.cleanups.contains_key(variable) =>
            {
                return None;
            }
            StmtKind::Declare(_) => parts.push(Part::Declaration(next.into())),
            StmtKind::Directive(construct) => parts.push(Part::Construct(next.into(), construct.0.clone())),
            _ => parts.push(Part::Other(next.into())),
        }
    }
    (!has_jumps(unit, stmt)).then_some(parts)
}

pub(super) fn accesses_moved_by(unit: &Unit, body: StmtId, variable: VarId) -> Vec<MovedAccess> {
    /// Whether the variable is a term of the sum, or with `scaled`, a factor of one.
    fn moves(unit: &Unit, sum: ExprId, variable: VarId, scaled: bool) -> bool {
        match unit[unit.as_written(sum)].kind {
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul), a, b)
                if scaled || op != BinaryOp::Mul =>
            {
                [a, b].into_iter().any(|side| grow_stack(|| moves(unit, side, variable, scaled)))
            }
            _ => unit.as_variable(sum) == Some(variable),
        }
    }
    let mut accesses = Vec::new();
    unit.walk(Node::Stmt(body), |node| {
        if let Node::Expr(expr) = node
            && let ExprKind::Index { index, .. } = unit[expr].kind
            && moves(unit, index, variable, true)
        {
            let is_row = unit.types.is_array(unit[expr].ty) || unit.types.is_pointer(unit[expr].ty);
            let is_contiguous = !is_row && moves(unit, index, variable, false);
            accesses.push(MovedAccess { span: unit[expr].span, is_contiguous });
        }
        true
    });
    accesses
}
