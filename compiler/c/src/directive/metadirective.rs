//! `metadirective` (OpenMP 5.2, 7.4). A choice that is not known yet becomes an `if` with a statement for each side.

use std::cmp::Reverse;

use ferry_ir::parallel::Family;
use ferry_offload::directive::{self as model, Body, ClauseKind, Directive, Leaf, Selector, Syntax};
use ferry_offload::lower::ON_DEVICE;
use ferry_preprocessor::{Punct, TokenKind};
use ferry_source::Span;

use super::Position;
use super::pattern::sole_statement;
use crate::parse::{Parse, Parser};
use crate::tree::*;

impl Parser<'_> {
    /// choice* PragmaEnd
    pub(super) fn metadirective(&mut self, span: Span, position: Position) -> Parse<Option<StmtId>> {
        let (mut conditional, mut otherwise) = (Vec::new(), None);
        while self.peek().kind != TokenKind::PragmaEnd {
            match self.choice()? {
                (Some(selector), directive) => conditional.push((selector, directive)),
                (None, directive) => otherwise = directive,
            }
        }
        self.advance();
        let leaves: Vec<Leaf> = self.unit.directives.enclosing.concat();
        conditional.sort_by_key(|(selector, _)| Reverse(selector.rank(&leaves)));
        let mut choices = Vec::new();
        for (selector, directive) in conditional {
            match self.selector_test(&selector, &leaves, span) {
                None => {}
                Some(None) => {
                    otherwise = directive;
                    break;
                }
                Some(test) => choices.push((test, directive)),
            }
        }
        choices.push((None, otherwise));
        self.chosen_statement(choices, span, position)
    }

    /// The same, with one statement and then `end metadirective`.
    pub(super) fn delimited_metadirective(&mut self, span: Span, position: Position) -> Parse<Option<StmtId>> {
        let mut steps = Vec::from_iter(self.metadirective(span, position)?);
        if !self.at_directive(["end", "metadirective"]) {
            steps.extend(steps.is_empty().then(|| self.statement()).transpose()?);
        }
        if !self.at_directive(["end", "metadirective"]) {
            return Err(self.syntax_error(span, "one statement and then 'omp end metadirective' must follow this"));
        }
        self.skip_pragma();
        Ok(Some(self.add_stmt(StmtKind::Block(steps.into()), span)))
    }

    /// A launch's shape is fixed before it starts. So if all that a `target` holds is a choice between host and device,
    /// the choice moves outside, and each side becomes a combined construct.
    pub(super) fn choose_outside_target(&mut self, target: &Directive, body: StmtId) -> Option<StmtId> {
        let StmtKind::If { condition, then, otherwise: Some(otherwise) } =
            self.unit[sole_statement(&self.unit, body)].kind
        else {
            return None;
        };
        let device = target.clause(ClauseKind::Device);
        if target.leaves != [Leaf::Target] || device.is_some_and(|device| device.has("ancestor")) {
            return None;
        }
        let sides = match self.unit[condition].kind {
            _ if self.asks_if_on_device(condition) => [then, otherwise],
            ExprKind::Unary(UnaryOp::Not, operand) if self.asks_if_on_device(operand) => [otherwise, then],
            _ => return None,
        };
        let mut condition = self.is_offload_device(target.expr(ClauseKind::Device).map(Into::into), target.span);
        if let Some(wanted) = target.condition(Leaf::Target) {
            condition = self.logical(LogicalOp::And, wanted.into(), condition);
        }
        let [then, otherwise] = sides.map(|side| self.construct(target.clone(), Body::Block(side.into())));
        Some(self.add_stmt(StmtKind::If { condition, then, otherwise: Some(otherwise) }, target.span))
    }

    fn asks_if_on_device(&self, expr: ExprId) -> bool {
        let ExprKind::Call { callee, .. } = self.unit[expr].kind else { return false };
        self.unit.as_function(callee).is_some_and(|function| self.unit.name(self.unit[function].name) == ON_DEVICE)
    }

    /// choice: "when" "(" selector ":" directive? ")" | ("otherwise" | "default") "(" directive? ")"
    fn choice(&mut self) -> Parse<(Option<Selector>, Option<Directive>)> {
        let (mut selector, mut directive) = (None, None);
        if Syntax::eat(self, "otherwise") || Syntax::eat(self, "default") {
            Syntax::expect(self, "(")?;
        } else {
            Syntax::expect(self, "when")?;
            Syntax::expect(self, "(")?;
            selector = Some(Selector::parse(self)?);
            Syntax::expect(self, ":")?;
        }
        if !self.at(Punct::RParen) {
            let named = directive.insert(model::parse_name(self, Family::OpenMp)?);
            model::parse_clauses(self, named)?;
        }
        Syntax::expect(self, ")")?;
        Syntax::eat(self, ",");
        Ok((selector, directive.filter(|directive| !directive.has(Leaf::Nothing))))
    }

    /// Parses the statement once for each choice, and joins them by their tests. The last has none.
    fn chosen_statement(
        &mut self,
        mut choices: Vec<(Option<ExprId>, Option<Directive>)>,
        span: Span,
        position: Position,
    ) -> Parse<Option<StmtId>> {
        if choices.len() == 1 {
            return choices.remove(0).1.map_or(Ok(None), |directive| self.apply(directive, position));
        }
        let takes_statement = |directive: &Directive| {
            matches!(directive.association(), model::Association::Block | model::Association::Loop)
        };
        let has_statement = choices.iter().filter_map(|(_, directive)| directive.as_ref()).any(takes_statement);
        let (start, mut rest) = (self.checkpoint(), None);
        for (test, directive) in choices.into_iter().rev() {
            self.rewind(start);
            let needs_statement = has_statement && !directive.as_ref().is_some_and(takes_statement);
            let mut steps =
                Vec::from_iter(directive.map_or(Ok(None), |directive| self.apply(directive, Position::BlockItem))?);
            steps.extend(needs_statement.then(|| self.scoped(Self::statement)).transpose()?);
            let then = self.add_stmt(StmtKind::Block(steps.into()), span);
            rest = Some(
                test.map_or(then, |condition| self.add_stmt(StmtKind::If { condition, then, otherwise: rest }, span)),
            );
        }
        Ok(rest)
    }
}
