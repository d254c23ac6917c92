//! The type checker: builders that the parser calls for each construct, and that directives call for the code they
//! imply. Each takes operands as they were written, applies C's conversions, reports what is wrong, and folds integer
//! constants. An operand that is already an error gives an error silently.

mod atomic;
pub(crate) mod builtin;
mod call;
mod convert;
mod cpu;
mod flow;
mod format;
mod fortify;
pub(crate) mod headers;
pub(crate) mod library;
mod lint;
mod object;
mod operator;

use ferry_source::Span;

pub(crate) use convert::Purpose;

use crate::constant::IntFormat;
use crate::parse::Parser;
use crate::tree::*;
use crate::types::{Type, Types};

impl Parser<'_> {
    pub(crate) fn types(&self) -> &Types {
        &self.unit.types
    }

    pub(crate) fn type_of(&self, expr: ExprId) -> Type {
        self.unit[expr].ty
    }

    pub(crate) fn span_of(&self, expr: ExprId) -> Span {
        self.unit[expr].span
    }

    /// The type of an expression, in quotes, for a message.
    pub(crate) fn quoted_type_of(&self, expr: ExprId) -> String {
        self.unit.quoted(self.type_of(expr))
    }

    pub(crate) fn add_expr(&mut self, kind: ExprKind, ty: Type, span: Span) -> ExprId {
        self.unit.exprs.push(Expr { kind, ty, span })
    }

    pub(crate) fn add_stmt(&mut self, kind: StmtKind, span: Span) -> StmtId {
        self.unit.stmts.push(Stmt { kind, span })
    }

    /// Stands for something that has been reported.
    pub(crate) fn poisoned(&mut self, span: Span) -> ExprId {
        self.add_expr(ExprKind::Error, Type::ERROR, span)
    }

    /// Reports an error, and gives an expression to go on with.
    pub(crate) fn invalid(&mut self, span: Span, message: impl Into<String>) -> ExprId {
        self.diagnostics.error(span, message);
        self.poisoned(span)
    }

    /// The constant of an integer or pointer type of up to 64 bits that `value` wraps to.
    pub(crate) fn int_constant(&mut self, value: i128, ty: Type, span: Span) -> ExprId {
        let value = IntFormat::of(self.types(), ty).wrap(value);
        self.add_expr(ExprKind::Int(value as i64), ty, span)
    }

    /// Reports an expression that is not an integer constant, calling it `what`.
    pub(crate) fn require_int_constant(&mut self, expr: ExprId, what: &str) -> Option<i128> {
        let expr = self.rvalue(expr);
        let ty = self.type_of(expr);
        let value = self.unit.evaluate_int(expr).filter(|_| self.types().is_integer(ty));
        if value.is_none() && !ty.is_error() {
            self.diagnostics.error(self.span_of(expr), format!("{what} is not an integer constant"));
        }
        value
    }

    /// Makes an unnamed local variable, and the statement that declares it with this value.
    pub(crate) fn hidden_variable(&mut self, value: ExprId) -> (VarId, StmtId) {
        let value = self.rvalue(value);
        let span = self.span_of(value);
        let variable = Var::new(None, self.type_of(value), span, Storage::Automatic);
        let owner = self.current_function();
        let variable = self.unit.vars.push(Var { init: Some(Initializer::Value(value)), owner, ..variable });
        (variable, self.add_stmt(StmtKind::Declare(variable), span))
    }

    /// `value`, evaluated after `statements`.
    pub(crate) fn after_statements(&mut self, statements: Vec<StmtId>, value: ExprId) -> ExprId {
        if statements.is_empty() {
            return value;
        }
        let kind = ExprKind::Statements { statements: statements.into(), value: Some(value) };
        self.add_expr(kind, self.type_of(value), self.span_of(value))
    }
}
