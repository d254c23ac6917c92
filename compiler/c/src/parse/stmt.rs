//! Statements (C17 6.8).

use ferry_preprocessor::{Punct, TokenKind};
use ferry_source::Span;

use super::{Keyword, Parse, Parser};
use crate::constant::IntFormat;
use crate::directive::{self, Position};
use crate::tree::*;
use crate::{grow_stack, warnings};

impl Parser<'_> {
    /// "{" block-item* "}", in the current scope.
    pub(super) fn braced_items(&mut self) -> Parse<Vec<StmtId>> {
        let contraction = self.contraction();
        let open = self.expect(Punct::LBrace)?;
        let mut statements = Vec::new();
        while !self.at(Punct::RBrace) {
            if self.at_end() {
                return Err(self.syntax_error(open, "this '{' is never closed"));
            }
            self.recovering(|this| this.block_item(&mut statements));
        }
        self.set_contraction(contraction);
        self.advance();
        Ok(statements)
    }

    /// block-item: label | declaration | statement | directive
    pub(crate) fn block_item(&mut self, statements: &mut Vec<StmtId>) -> Parse<()> {
        let mut attributes = Attributes::default();
        while self.keyword() == Some(Keyword::Extension) && !self.peek_ahead(1).is(Punct::LParen) {
            self.advance();
        }
        self.attributes(&mut attributes)?;
        if self.peek().kind == TokenKind::PragmaStart {
            statements.extend(self.nested(|this| directive::parse(this, Position::BlockItem))?);
        } else if self.at_label() {
            statements.push(self.label()?);
        } else if self.keyword() == Some(Keyword::LocalLabel) {
            self.local_label_declaration()?;
        } else if self.at_declaration() {
            self.declaration(attributes, statements)?;
        } else {
            statements.push(self.statement()?);
        }
        Ok(())
    }

    fn at_declaration(&self) -> bool {
        self.starts_declaration(self.peek()) || self.at_unknown_type()
    }

    pub(crate) fn statement(&mut self) -> Parse<StmtId> {
        self.nested(Self::statement_at_this_depth)
    }

    /// The body of a selection or iteration statement, which is a scope (C17 6.8.4).
    pub(super) fn substatement(&mut self) -> Parse<StmtId> {
        self.scoped(Self::statement)
    }

    fn statement_at_this_depth(&mut self) -> Parse<StmtId> {
        self.skip_attributes()?;
        let token = self.peek();
        let kind = match (token.kind, self.keyword()) {
            _ if self.at_label() => self.labelled_statement()?,
            (TokenKind::PragmaStart, _) => match directive::parse(self, Position::Statement)? {
                Some(statement) => return Ok(statement),
                None => return self.statement(),
            },
            (TokenKind::Punct(Punct::LBrace), _) => StmtKind::Block(self.scoped(Self::braced_items)?.into()),
            (TokenKind::Punct(Punct::Semicolon), _) => {
                self.advance();
                StmtKind::Empty
            }
            (_, Some(Keyword::If)) => self.scoped(Self::if_statement)?,
            (_, Some(Keyword::Switch)) => self.scoped(Self::switch_statement)?,
            (_, Some(Keyword::While)) => self.scoped(Self::while_statement)?,
            (_, Some(Keyword::Do)) => self.scoped(Self::do_statement)?,
            (_, Some(Keyword::For)) => {
                let kind = self.scoped(Self::for_statement)?;
                let statement = self.add_stmt(kind, token.span);
                return Ok(directive::loop_parsed(self, statement));
            }
            (_, Some(Keyword::Asm)) => StmtKind::Asm(Box::new(self.asm_statement()?)),
            (_, Some(keyword @ (Keyword::Goto | Keyword::Break | Keyword::Continue | Keyword::Return))) => {
                self.advance();
                self.jump_statement(keyword, token.span)?
            }
            _ => self.expression_statement()?,
        };
        Ok(self.add_stmt(kind, token.span))
    }

    /// label+ statement
    fn labelled_statement(&mut self) -> Parse<StmtKind> {
        let mut statements = Vec::new();
        while self.at_label() {
            statements.push(self.label()?);
        }
        statements.push(self.statement()?);
        Ok(StmtKind::Block(statements.into()))
    }

    /// expression ";"
    fn expression_statement(&mut self) -> Parse<StmtKind> {
        let (start, expr) = (self.peek().span, self.expression()?);
        self.expect(Punct::Semicolon)?;
        let gives_value = self.at(Punct::RBrace) && self.peek_ahead(1).is(Punct::RParen);
        if !gives_value {
            self.lint_discarded(expr, start);
        }
        Ok(StmtKind::Expr(self.rvalue(expr)))
    }

    fn controlling_expression(&mut self) -> Parse<ExprId> {
        let expr = self.expression()?;
        self.lint_condition(expr);
        Ok(self.condition(expr))
    }

    /// "if" "(" expression ")" statement ("else" statement)?
    fn if_statement(&mut self) -> Parse<StmtKind> {
        self.advance();
        let condition = self.parenthesized(Self::controlling_expression)?;
        let then = self.substatement()?;
        if !self.eat_keyword(Keyword::Else) {
            if matches!(self.unit[then].kind, StmtKind::Empty) {
                self.diagnostics.warn(
                    warnings::EMPTY_BODY,
                    self.unit[then].span,
                    "this ';' is the whole body of the 'if'",
                );
            }
            return Ok(StmtKind::If { condition, then, otherwise: None });
        }
        // A chain of `else if` is not nesting.
        let otherwise = match self.keyword() {
            Some(Keyword::If) => grow_stack(|| self.statement_at_this_depth())?,
            _ => self.substatement()?,
        };
        Ok(StmtKind::If { condition, then, otherwise: Some(otherwise) })
    }

    /// "switch" "(" expression ")" statement
    fn switch_statement(&mut self) -> Parse<StmtKind> {
        let span = self.advance().span;
        let written = self.parenthesized(Self::expression)?;
        let mut value = self.promote(written);
        if !self.types().is_integer(self.type_of(value)) && !self.type_of(value).is_error() {
            value = self.invalid(
                self.span_of(value),
                format!("a 'switch' needs an integer, not {}", self.quoted_type_of(value)),
            );
        }
        let ty = if self.type_of(value).is_error() { crate::types::Type::LONG } else { self.type_of(value) };
        let (body, open) = self.switch_body(ty)?;
        let mut switch = Switch { value, body, cases: open.cases, default: open.default };
        self.sort_cases(&mut switch.cases, IntFormat::of(self.types(), ty));
        self.lint_switch(&switch, self.type_of(written), span);
        Ok(StmtKind::Switch(Box::new(switch)))
    }

    fn sort_cases(&self, cases: &mut [Case], format: IntFormat) {
        cases.sort_by(|a, b| format.compare(a.low, b.low));
        for pair in cases.windows(2).filter(|pair| format.compare(pair[0].high, pair[1].low).is_ge()) {
            let [earlier, later]: [Span; 2] = [0, 1].map(|index| self.unit[pair[index].label].span);
            self.report_clash(format!("duplicate case for the value {}", pair[1].low), later, earlier);
        }
    }

    /// "while" "(" expression ")" statement
    fn while_statement(&mut self) -> Parse<StmtKind> {
        self.advance();
        let condition = self.parenthesized(Self::controlling_expression)?;
        Ok(StmtKind::While { condition, body: self.loop_body()? })
    }

    /// "do" statement "while" "(" expression ")" ";"
    fn do_statement(&mut self) -> Parse<StmtKind> {
        self.advance();
        let body = self.loop_body()?;
        if !self.eat_keyword(Keyword::While) {
            return Err(self.expected("'while'"));
        }
        let condition = self.parenthesized(Self::controlling_expression)?;
        self.expect(Punct::Semicolon)?;
        Ok(StmtKind::DoWhile { body, condition })
    }

    /// "for" "(" (declaration | expression? ";") expression? ";" expression? ")" statement
    fn for_statement(&mut self) -> Parse<StmtKind> {
        self.advance();
        self.expect(Punct::LParen)?;
        let mut init = Vec::new();
        while self.eat_keyword(Keyword::Extension) {}
        if self.at_declaration() || self.at_attribute() {
            self.declaration(Attributes::default(), &mut init)?;
        } else if !self.eat(Punct::Semicolon) {
            let (span, kind) = (self.peek().span, self.expression_statement()?);
            init.push(self.add_stmt(kind, span));
        }
        let condition = if self.at(Punct::Semicolon) { None } else { Some(self.controlling_expression()?) };
        self.expect(Punct::Semicolon)?;
        let step = if self.at(Punct::RParen) { None } else { Some(self.expression()?) };
        let step = step.map(|step| self.rvalue(step));
        self.expect(Punct::RParen)?;
        Ok(StmtKind::For { init: init.into(), condition, step, body: self.loop_body()? })
    }
}
