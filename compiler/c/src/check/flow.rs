//! Whether control can reach the end of a statement. In doubt it cannot, so that no false warning is given.

use crate::grow_stack;
use crate::tree::*;

impl Unit {
    pub(crate) fn can_complete(&self, stmt: StmtId) -> bool {
        let is_always = |condition: Option<ExprId>| {
            condition.is_none_or(|condition| self.as_int(condition).is_some_and(|value| value != 0))
        };
        grow_stack(|| match &self[stmt].kind {
            StmtKind::Empty | StmtKind::Declare(_) | StmtKind::Label(_) | StmtKind::Asm(_) | StmtKind::Directive(_) => {
                true
            }
            StmtKind::Goto(_)
            | StmtKind::ComputedGoto(_)
            | StmtKind::Break
            | StmtKind::Continue
            | StmtKind::Return(_) => false,
            StmtKind::Expr(expr) => self.can_finish(*expr),
            StmtKind::Block(statements) => self.can_complete_all(statements),
            StmtKind::If { condition, then, otherwise } => {
                let known = self.as_int(*condition).map(|value| value != 0);
                known != Some(false) && self.can_complete(*then)
                    || known != Some(true) && otherwise.is_none_or(|otherwise| self.can_complete(otherwise))
            }
            StmtKind::While { condition, body } => !is_always(Some(*condition)) || self.breaks_out_of(*body),
            StmtKind::For { condition, body, .. } => !is_always(*condition) || self.breaks_out_of(*body),
            StmtKind::DoWhile { body, condition } => {
                !is_always(Some(*condition)) && self.can_complete(*body) || self.breaks_out_of(*body)
            }
            StmtKind::Switch(switch) => {
                let is_enum =
                    matches!(self.types.kind(self[self.as_written(switch.value)].ty), crate::types::TypeKind::Enum(_));
                switch.default.is_none() && !is_enum
                    || self.can_complete(switch.body)
                    || self.breaks_out_of(switch.body)
            }
        })
    }

    fn can_complete_all(&self, statements: &[StmtId]) -> bool {
        let last_label = statements.iter().rposition(|&stmt| matches!(self[stmt].kind, StmtKind::Label(_)));
        statements[last_label.unwrap_or(0)..].iter().all(|&stmt| self.can_complete(stmt))
    }

    fn can_finish(&self, expr: ExprId) -> bool {
        grow_stack(|| match &self[expr].kind {
            ExprKind::Call { callee, .. } => {
                !self.as_function(*callee).is_some_and(|function| self[function].attributes.has(Flags::NORETURN))
            }
            ExprKind::Builtin(Builtin::Unreachable | Builtin::Trap, _) => false,
            ExprKind::Cast(inner) | ExprKind::Convert(inner) => self.can_finish(*inner),
            ExprKind::Comma(first, second) => self.can_finish(*second) && self.can_finish(*first),
            ExprKind::Conditional { then, otherwise, .. } => self.can_finish(*then) && self.can_finish(*otherwise),
            ExprKind::Statements { statements, value } => {
                // An `assert` may be known to fail.
                let is_assertion = statements.iter().any(|&stmt| matches!(self[stmt].kind, StmtKind::If { otherwise: Some(otherwise), .. } if !self.can_complete(otherwise)));
                !is_assertion && self.can_complete_all(statements) && value.is_none_or(|value| self.can_finish(value))
            }
            _ => true,
        })
    }

    /// Whether a `break` that can be reached leaves the loop or `switch` with this body.
    pub(crate) fn breaks_out_of(&self, body: StmtId) -> bool {
        grow_stack(|| match &self[body].kind {
            StmtKind::Break => true,
            StmtKind::If { then, otherwise, .. } => {
                self.breaks_out_of(*then) || otherwise.is_some_and(|stmt| self.breaks_out_of(stmt))
            }
            StmtKind::Block(statements) => statements.iter().enumerate().any(|(index, &stmt)| match self[stmt].kind {
                StmtKind::Break => index == 0 || self.can_complete(statements[index - 1]),
                _ => self.breaks_out_of(stmt),
            }),
            _ => false,
        })
    }
}
