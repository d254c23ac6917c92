//! Small questions about the tree, for the code that matches the forms which directives require.

use std::mem::discriminant;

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
    use ExprKind::*;
    let [a, b] = [a, b].map(|expr| unit.as_written(expr));
    let heads_agree = match (&unit[a].kind, &unit[b].kind) {
        (Int(x), Int(y)) => x == y,
        (Float(x), Float(y)) => x == y,
        (Var(x), Var(y)) => x == y,
        (Function(x), Function(y)) => x == y && ferry_offload::lower::is_math_function(unit.name(unit[*x].name)),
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
        && left.into_iter().zip(right).all(|(a, b)| grow_stack(|| same(unit, a, b)))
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
