//! Recognises loops in canonical form (OpenMP 5.2, 4.4.1; OpenACC 3.3, 2.9).

use ferry_offload::directive::{Body, CountedLoop, Leaf, Nest, NestedLoop, Test};
use ferry_offload::{Code, Facts, Shape, Uses};
use ferry_source::{Diagnostic, Span};

use super::pattern::{mentions, sole_statement, statements_of};
use crate::tree::*;

type Found<T> = Result<T, Diagnostic>;

/// The `depth` loops that start at `statement`.
pub(super) fn nest(unit: &Unit, statement: StmtId, depth: usize) -> Found<Nest> {
    let outermost = as_loop(unit, statement)
        .ok_or_else(|| Diagnostic::error(unit[statement].span, "expected a 'for' loop here"))?;
    let whole = unit.uses(Code::Stmt(outermost.into()));
    let (mut loops, mut next) = (Vec::<NestedLoop>::new(), (outermost, Vec::new(), Vec::new()));
    loop {
        let (stmt, before, after) = next;
        let (header, body) = counted_loop(unit, stmt)?;
        if unit.breaks_out_of(body) {
            return Err(Diagnostic::error(header.span, "'break' cannot leave a loop whose iterations are shared out"));
        }
        let mut needs = Uses::default();
        needs.add_expressions(header.expressions(), unit);
        let is_perfect = before.is_empty() && loops.iter().all(|outer| outer.before.is_empty());
        let dependent = needs.variables.keys().any(|variable| {
            loops.iter().any(|outer| outer.header.variable == *variable)
                || !is_perfect && whole.variables.get(variable).is_none_or(|used| used.written)
        });
        loops.push(NestedLoop { header, body: body.into(), before, after, dependent });
        if loops.len() == depth {
            return Ok(Nest { statement: outermost.into(), loops });
        }
        let items = statements_of(unit, body);
        let mut inner = items.iter().enumerate().filter_map(|(index, &item)| Some((index, as_loop(unit, item)?)));
        let (Some((index, stmt)), None) = (inner.next(), inner.next()) else {
            let message =
                format!("the directive applies to {depth} nested loops, so this one must hold exactly one loop");
            return Err(Diagnostic::error(header.span, message));
        };
        let handles = |items: &[StmtId]| items.iter().map(|&item| item.into()).collect();
        next = (stmt, handles(&items[..index]), handles(&items[index + 1..]));
    }
}

/// Whether C may end the loop otherwise than counting would: it may wrap round, as `for (size_t i = n - 1; i < n; i--)`
/// does, or its header has an effect that must happen once.
pub(super) fn defies_counting(unit: &Unit, header: &CountedLoop) -> bool {
    let own = unit.shape_of(header.variable);
    let is_wide = |bytes| own.word().is_some_and(|ty| ty.bytes() >= bytes);
    let cannot_wrap = matches!(own, Shape::Pointer(_))
        || own.is_signed() && is_wide(4) && unit.shape(unit.type_of(header.bound)).is_signed();
    let step = header.step.map_or(Some(1), |step| unit.constant(step));
    let is_small = step.is_some_and(|step| (1..=i128::from(i16::MAX)).contains(&step));
    let meets_bound = match header.test {
        Test::Less | Test::LessOrEqual => is_small && !header.descending,
        Test::Greater | Test::GreaterOrEqual => is_small && header.descending,
        Test::Short => step == Some(1) && !header.descending && (is_wide(8) || unit.constant(header.first) == Some(0)),
    };
    let has_effect = |expr: ferry_offload::Expr| {
        let assigns = |part: ExprId| {
            matches!(unit[part].kind, ExprKind::Assign { .. } | ExprKind::CompoundAssign { .. } | ExprKind::Step { .. })
        };
        mentions(unit, expr.into(), &assigns)
    };
    !(cannot_wrap || meets_bound) || header.expressions().any(has_effect)
}

/// Looks through braces, and the directives that change neither the iterations of a loop nor their order.
pub(super) fn as_written(unit: &Unit, stmt: StmtId) -> StmtId {
    let stmt = sole_statement(unit, stmt);
    match &unit[stmt].kind {
        StmtKind::Directive(construct) if construct.directive.implied || construct.directive.has(Leaf::Unroll) => {
            match construct.body {
                Body::Block(statement) | Body::Nest(Nest { statement, .. }) => statement.into(),
                _ => stmt,
            }
        }
        _ => stmt,
    }
}

fn as_loop(unit: &Unit, stmt: StmtId) -> Option<StmtId> {
    Some(as_written(unit, stmt)).filter(|&stmt| matches!(unit[stmt].kind, StmtKind::For { .. }))
}

fn counted_loop(unit: &Unit, stmt: StmtId) -> Found<(CountedLoop, StmtId)> {
    let span = unit[stmt].span;
    let StmtKind::For { ref init, condition, step, body } = unit[stmt].kind else { unreachable!("`as_loop` gave it") };
    let wrong = |at: Option<ExprId>, rule: &str| {
        let at: Span = at.map_or(span, |expr| unit[expr].span);
        Diagnostic::error(at, format!("the iterations of this loop cannot be counted: {rule}"))
    };
    let (variable, first) = start(unit, init).ok_or_else(|| wrong(None, "it must start by setting one variable"))?;
    let name = unit.var_name(variable);
    let ty = unit[variable].ty;
    if !(unit.types.is_pointer(ty) || unit.types.is_integer(ty) && unit.types.size(ty) <= Some(8)) {
        return Err(wrong(None, &format!("'{name}' must be a pointer or an integer of at most 64 bits")));
    }
    let is_invariant =
        |expr| !mentions(unit, expr, &|part| matches!(unit[part].kind, ExprKind::Var(used) if used == variable));
    let is_countable = |expr: ExprId| !unit.types.is_float(unit[expr].ty) && unit.types.size(unit[expr].ty) <= Some(8);
    let tested = condition.and_then(|condition| test(unit, condition, variable));
    let (test, bound) = tested
        .filter(|&(_, bound)| is_invariant(bound) && is_countable(bound))
        .ok_or_else(|| wrong(condition, &format!("it must compare '{name}' with a fixed integer or pointer")))?;
    let (amount, descending) = step
        .and_then(|step| increment(unit, step, variable))
        .filter(|(amount, _)| amount.is_none_or(|amount| is_invariant(amount) && is_countable(amount)))
        .ok_or_else(|| wrong(step, &format!("it must add a fixed integer to '{name}', or subtract one")))?;
    let (variable, first, bound, step) = (variable.into(), first.into(), bound.into(), amount.map(Into::into));
    Ok((CountedLoop { variable, first, bound, test, step, descending, span }, body))
}

fn start(unit: &Unit, init: &[StmtId]) -> Option<(VarId, ExprId)> {
    let &[only] = init else { return None };
    match unit[only].kind {
        StmtKind::Declare(variable) => match unit[variable].init {
            Some(Initializer::Value(first)) => Some((variable, first)),
            _ => None,
        },
        StmtKind::Expr(expr) => match unit[expr].kind {
            ExprKind::Assign { target, value } => Some((unit.as_variable(target)?, value)),
            _ => None,
        },
        _ => None,
    }
}

fn test(unit: &Unit, condition: ExprId, variable: VarId) -> Option<(Test, ExprId)> {
    let ExprKind::Binary(op, left, right) = unit[unit.as_written(condition)].kind else { return None };
    let is_mirrored = unit.as_variable(left) != Some(variable);
    let test = match (op, is_mirrored) {
        (BinaryOp::Lt, false) | (BinaryOp::Gt, true) => Test::Less,
        (BinaryOp::Le, false) | (BinaryOp::Ge, true) => Test::LessOrEqual,
        (BinaryOp::Gt, false) | (BinaryOp::Lt, true) => Test::Greater,
        (BinaryOp::Ge, false) | (BinaryOp::Le, true) => Test::GreaterOrEqual,
        (BinaryOp::Ne, _) => Test::Short,
        _ => return None,
    };
    let (counter, bound) = if is_mirrored { (right, left) } else { (left, right) };
    (unit.as_variable(counter) == Some(variable)).then_some((test, bound))
}

/// The amount, if it is not 1, and whether it is subtracted.
fn increment(unit: &Unit, step: ExprId, variable: VarId) -> Option<(Option<ExprId>, bool)> {
    let is_counter = |expr| unit.as_variable(expr) == Some(variable);
    let (op, amount) = match unit[step].kind {
        ExprKind::Step { op, target, .. } if is_counter(target) => (op, None),
        ExprKind::CompoundAssign { op, target, value, .. } if is_counter(target) => (op, Some(value)),
        ExprKind::Assign { target, value } if is_counter(target) => match unit[unit.as_written(value)].kind {
            ExprKind::Binary(op, left, amount) if is_counter(left) => (op, Some(amount)),
            ExprKind::Binary(BinaryOp::Add, amount, right) if is_counter(right) => (BinaryOp::Add, Some(amount)),
            _ => return None,
        },
        _ => return None,
    };
    matches!(op, BinaryOp::Add | BinaryOp::Sub).then_some((amount, op == BinaryOp::Sub))
}
