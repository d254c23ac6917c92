//! Takes the statement of an `atomic` construct apart.
//!
//! The statement is rewritten in place to work on a hidden variable, with its operands evaluated beforehand. It then
//! serves both to compute the new value, as often as that takes, and to hand out captured values once:
//!
//! ```c
//! v = a[i] += f();      =>      t = f();   atomically { old = a[i]; new = old; new += t; a[i] = new; }
//!                               new = old; v = new += t;
//! ```

use ferry_ir::AtomicOp;
use ferry_offload::directive::{Atomic, AtomicAction, ClauseKind, Directive};

use super::pattern::{alike, mentions, operands, sole_statement, statements_of};
use crate::parse::{Parse, Parser};
use crate::tree::*;

pub(super) fn take_apart(parser: &mut Parser, directive: &Directive, statement: StmtId) -> Parse<Atomic> {
    let (unit, span) = (&parser.unit, parser.unit[statement].span);
    let statements = statements_of(unit, statement);
    let Some(Form { target, update }) = form(unit, directive, &statements) else {
        return Err(parser.syntax_error(span, format!("this statement has no form that {} accepts", directive.name())));
    };
    let ty = unit[target].ty.unqualified();
    if !unit.types.is_scalar(ty) || unit.bit_field(target).is_some() {
        return Err(parser.syntax_error(unit[target].span, "an atomic access needs a scalar that is not a bit-field"));
    }
    let [old, new] = [(); 2].map(|()| parser.new_variable(None, ty, span, Storage::Automatic));
    let prepare = [old, new].map(|variable| parser.add_stmt(StmtKind::Declare(variable), span)).into();
    let original = copy_of(parser, target);
    let mut rewriter = Rewriter { parser, target: original, new, prepare };
    let exchanged = update.filter(|&update| rewriter.is_exchange(update));
    statements.iter().for_each(|&statement| rewriter.statement(statement));
    let Rewriter { parser, mut prepare, .. } = rewriter;

    let (from, to) = (parser.variable_reference(old, span), parser.variable_reference(new, span));
    let restart = parser.assign(to, from);
    let restart = parser.add_stmt(StmtKind::Expr(restart), span);
    let hand_out = vec![restart, statement];
    let (action, finish) = if directive.says(ClauseKind::Read) {
        (AtomicAction::Read, hand_out)
    } else if directive.says(ClauseKind::Write) && !directive.says(ClauseKind::Capture) {
        prepare.push(statement);
        (AtomicAction::Write, Vec::new())
    } else {
        let mut steps = vec![restart];
        steps.extend(statements.iter().filter_map(|&statement| without_capture(parser, statement, new)));
        let compute = parser.add_stmt(StmtKind::Block(steps.into()), span).into();
        let direct = update.and_then(|update| direct(parser, update, new, exchanged.is_some()));
        (
            AtomicAction::Update { compute, direct },
            if directive.says(ClauseKind::Capture) { hand_out } else { Vec::new() },
        )
    };
    let address = parser.address_of(original, span);
    let access = parser.add_stmt(StmtKind::Expr(address), span);
    let whole = parser.add_stmt(StmtKind::Block([&prepare[..], &[access, statement]].concat().into()), span);
    let handles = |statements: Vec<StmtId>| statements.into_iter().map(Into::into).collect();
    let (prepare, finish) = (handles(prepare), handles(finish));
    Ok(Atomic {
        statement: whole.into(),
        target: original.into(),
        prepare,
        old: old.into(),
        new: new.into(),
        action,
        finish,
    })
}

struct Form {
    target: ExprId,
    /// The expression that changes the target, unless it does so under a condition.
    update: Option<ExprId>,
}

/// The program promises that each mention of the target is the same object, even if it takes a call to find it.
fn same_place(unit: &Unit, a: ExprId, b: ExprId) -> bool {
    alike(unit, a, b, &|_| true)
}

fn expression_of(unit: &Unit, stmt: StmtId) -> Option<ExprId> {
    if let StmtKind::Expr(expr) = unit[sole_statement(unit, stmt)].kind { Some(unit.as_written(expr)) } else { None }
}

/// The right side of a statement that is a plain assignment.
fn assigned_value(unit: &Unit, stmt: StmtId) -> Option<ExprId> {
    if let ExprKind::Assign { value, .. } = unit[expression_of(unit, stmt)?].kind {
        Some(unit.as_written(value))
    } else {
        None
    }
}

fn update_form(unit: &Unit, expr: ExprId) -> Option<Form> {
    match unit[expr].kind {
        ExprKind::Assign { target, .. } | ExprKind::CompoundAssign { target, .. } | ExprKind::Step { target, .. } => {
            Some(Form { target, update: Some(expr) })
        }
        _ => None,
    }
}

fn form(unit: &Unit, directive: &Directive, statements: &[StmtId]) -> Option<Form> {
    let changing = |stmt: StmtId| match unit[stmt].kind {
        StmtKind::If { then, .. } if directive.says(ClauseKind::Compare) => {
            Some(Form { update: None, ..update_form(unit, expression_of(unit, then)?)? })
        }
        _ => update_form(unit, expression_of(unit, stmt)?),
    };
    let reads =
        |stmt, form: &Form| assigned_value(unit, stmt).is_some_and(|value| same_place(unit, value, form.target));
    match (statements, directive.says(ClauseKind::Capture)) {
        (&[only], false) if directive.says(ClauseKind::Read) => {
            Some(Form { target: assigned_value(unit, only).filter(|&value| unit.is_lvalue(value))?, update: None })
        }
        (&[only], false) if directive.says(ClauseKind::Write) => assigned_value(unit, only).and(changing(only)),
        (&[only], false) => changing(only).filter(|form| {
            assigned_value(unit, only)
                .is_none_or(|value| mentions(unit, value, &|part| same_place(unit, part, form.target)))
        }),
        (&[only], true) => assigned_value(unit, only)
            .map_or_else(|| changing(only).filter(|form| form.update.is_none()), |value| update_form(unit, value)),
        (&[first, second], true) => changing(second)
            .filter(|form| reads(first, form) || form.update.is_none())
            .or_else(|| changing(first).filter(|form| reads(second, form))),
        _ => None,
    }
}

fn copy_of(parser: &mut Parser, expr: ExprId) -> ExprId {
    let Expr { kind, ty, span } = &parser.unit[expr];
    let copy = Expr { kind: kind.clone(), ty: *ty, span: *span };
    parser.unit.exprs.push(copy)
}

struct Rewriter<'p, 'a> {
    parser: &'p mut Parser<'a>,
    target: ExprId,
    new: VarId,
    prepare: Vec<StmtId>,
}

impl Rewriter<'_, '_> {
    fn is_target(&self, expr: ExprId) -> bool {
        let unit = &self.parser.unit;
        // The target is the same expression as itself, even if it has side effects.
        let is_itself =
            unit[expr].span == unit[self.target].span && operands(unit, expr) == operands(unit, self.target);
        unit.as_written(expr) == expr
            && unit.is_lvalue(expr)
            && (same_place(unit, expr, self.target) || is_itself && !operands(unit, expr).is_empty())
    }

    fn holds_target(&self, expr: ExprId) -> bool {
        mentions(&self.parser.unit, expr, &|part| self.is_target(part))
    }

    fn is_exchange(&self, update: ExprId) -> bool {
        matches!(self.parser.unit[update].kind, ExprKind::Assign { value, .. } if !self.holds_target(value))
    }

    fn statement(&mut self, stmt: StmtId) {
        let mut children = Vec::new();
        self.parser.unit.for_each_child(Node::Stmt(stmt), &mut |child| children.push(child));
        for child in children {
            match child {
                Node::Stmt(stmt) => self.statement(stmt),
                Node::Expr(expr) if self.holds_target(expr) => self.expression(expr),
                Node::Expr(_) => {}
            }
        }
    }

    /// Rewrites an expression that holds the target.
    fn expression(&mut self, expr: ExprId) {
        if self.is_target(expr) {
            let node = &mut self.parser.unit[expr];
            (node.kind, node.ty) = (ExprKind::Var(self.new), node.ty.unqualified());
            return;
        }
        let captured =
            if let ExprKind::Assign { target, .. } = self.parser.unit[expr].kind { Some(target) } else { None };
        for operand in operands(&self.parser.unit, expr) {
            if self.is_target(operand) || Some(operand) != captured && self.holds_target(operand) {
                crate::grow_stack(|| self.expression(operand));
            } else if Some(operand) != captured && self.parser.unit.as_function(operand).is_none() {
                self.evaluate_first(operand);
            }
        }
    }

    fn evaluate_first(&mut self, operand: ExprId) {
        if self.parser.unit.is_lvalue(operand) {
            return;
        }
        let value = copy_of(self.parser, operand);
        let (variable, declaration) = self.parser.hidden_variable(value);
        self.prepare.push(declaration);
        let reference = self.parser.variable_reference(variable, self.parser.span_of(operand));
        self.parser.unit[operand].kind = ExprKind::Load(reference);
    }
}

/// A rewritten statement without its assignments to the capturing variable. It keeps `r = x == e`, which it may test.
fn without_capture(parser: &mut Parser, stmt: StmtId, new: VarId) -> Option<StmtId> {
    let (unit, span) = (&parser.unit, parser.unit[stmt].span);
    let kind = match (&unit[stmt].kind, expression_of(unit, stmt).map(|expr| &unit[expr].kind)) {
        (&StmtKind::If { condition, then, .. }, _) => StmtKind::If { condition, then, otherwise: None },
        (_, Some(&ExprKind::Assign { target, value })) if unit.as_variable(target) != Some(new) => {
            match unit[unit.as_written(value)].kind {
                ExprKind::Binary(..) => return Some(stmt),
                ExprKind::Var(_) => return None,
                _ => StmtKind::Expr(value),
            }
        }
        _ => return Some(stmt),
    };
    Some(parser.add_stmt(kind, span))
}

/// The one instruction that does a rewritten update, and its operand.
fn direct(
    parser: &mut Parser,
    update: ExprId,
    new: VarId,
    is_exchange: bool,
) -> Option<(AtomicOp, ferry_offload::Expr)> {
    let (unit, ty) = (&parser.unit, parser.unit[new].ty);
    let is_new = |expr| unit.as_variable(expr) == Some(new);
    let is_operand = |expr| !mentions(unit, expr, &|part| is_new(part));
    let is_integer = unit.types.is_integer(ty) && !unit.types.is_bool(ty);
    let (op, operand, computed_in) = match unit[update].kind {
        ExprKind::Assign { value, .. } if is_exchange => {
            return is_integer.then_some((AtomicOp::Exchange, value.into()));
        }
        ExprKind::Step { op, .. } => (op, None, ty),
        ExprKind::CompoundAssign { op, value, computed_in, .. } if is_operand(value) => (op, Some(value), computed_in),
        ExprKind::Assign { value, .. } => match unit[unit.as_written(value)].kind {
            ExprKind::Binary(op, left, right) if is_new(left) && is_operand(right) => (op, Some(right), unit[right].ty),
            ExprKind::Binary(op, left, right) if is_new(right) && is_operand(left) && op != BinaryOp::Sub => {
                (op, Some(left), unit[left].ty)
            }
            _ => return None,
        },
        _ => return None,
    };
    let is_float = unit.types.is_float(ty) && unit.types.compatible_unqualified(computed_in, ty);
    let atomic = match op {
        BinaryOp::Add | BinaryOp::Sub if is_float => AtomicOp::FAdd,
        _ if !is_integer || !unit.types.is_integer(computed_in) => return None,
        BinaryOp::Add => AtomicOp::Add,
        BinaryOp::Sub => AtomicOp::Sub,
        BinaryOp::And => AtomicOp::And,
        BinaryOp::Or => AtomicOp::Or,
        BinaryOp::Xor => AtomicOp::Xor,
        _ => return None,
    };
    let span = unit[update].span;
    let operand = operand.unwrap_or_else(|| parser.int_constant(1, crate::types::Type::INT, span));
    let operand = parser.convert(operand, ty);
    let operand = if is_float && op == BinaryOp::Sub { parser.unary(UnaryOp::Negate, operand, span) } else { operand };
    Some((atomic, operand.into()))
}
