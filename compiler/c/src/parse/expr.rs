//! Expressions (C17 6.5), from the comma down to postfix operators. Each is given as written, lvalue or not.

use ferry_preprocessor::{Punct, TokenKind};
use ferry_source::Span;

use super::{Keyword, Parse, Parser};
use crate::grow_stack;
use crate::tree::*;
use crate::types::Type;

#[derive(Clone, Copy)]
enum Infix {
    Binary(BinaryOp),
    Logical(LogicalOp),
}

/// An operator and how tightly it binds.
fn infix(kind: TokenKind) -> Option<(Infix, u8)> {
    let TokenKind::Punct(punct) = kind else { return None };
    let (op, precedence) = match punct {
        Punct::PipePipe => return Some((Infix::Logical(LogicalOp::Or), 1)),
        Punct::AmpAmp => return Some((Infix::Logical(LogicalOp::And), 2)),
        Punct::Pipe => (BinaryOp::Or, 3),
        Punct::Caret => (BinaryOp::Xor, 4),
        Punct::Amp => (BinaryOp::And, 5),
        Punct::EqEq => (BinaryOp::Eq, 6),
        Punct::BangEq => (BinaryOp::Ne, 6),
        Punct::Less => (BinaryOp::Lt, 7),
        Punct::LessEq => (BinaryOp::Le, 7),
        Punct::Greater => (BinaryOp::Gt, 7),
        Punct::GreaterEq => (BinaryOp::Ge, 7),
        Punct::Shl => (BinaryOp::Shl, 8),
        Punct::Shr => (BinaryOp::Shr, 8),
        Punct::Plus => (BinaryOp::Add, 9),
        Punct::Minus => (BinaryOp::Sub, 9),
        Punct::Star => (BinaryOp::Mul, 10),
        Punct::Slash => (BinaryOp::Div, 10),
        Punct::Percent => (BinaryOp::Rem, 10),
        _ => return None,
    };
    Some((Infix::Binary(op), precedence))
}

fn compound_assignment(kind: TokenKind) -> Option<BinaryOp> {
    let TokenKind::Punct(punct) = kind else { return None };
    Some(match punct {
        Punct::PlusEq => BinaryOp::Add,
        Punct::MinusEq => BinaryOp::Sub,
        Punct::StarEq => BinaryOp::Mul,
        Punct::SlashEq => BinaryOp::Div,
        Punct::PercentEq => BinaryOp::Rem,
        Punct::ShlEq => BinaryOp::Shl,
        Punct::ShrEq => BinaryOp::Shr,
        Punct::AmpEq => BinaryOp::And,
        Punct::PipeEq => BinaryOp::Or,
        Punct::CaretEq => BinaryOp::Xor,
        _ => return None,
    })
}

impl Parser<'_> {
    /// expression: assignment-expression ("," assignment-expression)*
    pub(crate) fn expression(&mut self) -> Parse<ExprId> {
        let mut left = self.assignment_expression()?;
        while self.eat(Punct::Comma) {
            let right = self.assignment_expression()?;
            left = self.comma(left, right);
        }
        Ok(left)
    }

    /// assignment-expression: conditional-expression (assignment-operator assignment-expression)?
    pub(crate) fn assignment_expression(&mut self) -> Parse<ExprId> {
        let target = self.conditional_expression()?;
        let op = compound_assignment(self.peek().kind);
        if op.is_none() && !self.at(Punct::Eq) {
            return Ok(target);
        }
        let span = self.advance().span;
        let value = self.nested(Self::assignment_expression)?;
        Ok(match op {
            Some(op) => self.compound_assign(op, target, value, span),
            None => self.assign(target, value),
        })
    }

    /// Gives `None` after reporting that it is not constant, calling it `what`.
    pub(crate) fn constant_expression(&mut self, what: &str) -> Parse<Option<i128>> {
        let expr = self.nested(Self::conditional_expression)?;
        Ok(self.require_int_constant(expr, what))
    }

    /// conditional-expression: binary-expression ("?" expression? ":" conditional-expression)?
    pub(crate) fn conditional_expression(&mut self) -> Parse<ExprId> {
        let (condition, _) = self.binary_expression(1)?;
        if !self.at(Punct::Question) {
            return Ok(condition);
        }
        let span = self.advance().span;
        let known = self.known_truth(condition);
        let then = if self.at(Punct::Colon) {
            None
        } else {
            Some(self.operand(known == Some(false), |this| this.nested(Self::expression))?)
        };
        self.expect(Punct::Colon)?;
        // A chain of alternatives is not nesting.
        let otherwise = grow_stack(|| self.operand(known == Some(true), Self::conditional_expression))?;
        Ok(match then {
            Some(then) => self.conditional(condition, then, otherwise, span),
            None => self.conditional_without_middle(condition, otherwise, span),
        })
    }

    /// Precedence climbing, over the operators that bind at least this tightly. Also gives the last operator
    /// that was applied.
    fn binary_expression(&mut self, loosest: u8) -> Parse<(ExprId, Option<BinaryOp>)> {
        let (mut left, mut left_op) = (self.cast_expression()?, None);
        while let Some((op, precedence)) = infix(self.peek().kind).filter(|found| found.1 >= loosest) {
            let span = self.advance().span;
            let is_dead = matches!(op, Infix::Logical(op) if self.known_truth(left) == Some(op == LogicalOp::Or));
            let (right, right_op) = self.operand(is_dead, |this| this.binary_expression(precedence + 1))?;
            (left, left_op) = match op {
                Infix::Binary(op) => {
                    self.lint_precedence(op, [left_op, right_op], span);
                    (self.binary(op, left, right, span), Some(op))
                }
                Infix::Logical(op) => (self.logical(op, left, right), None),
            };
        }
        Ok((left, left_op))
    }

    fn known_truth(&self, condition: ExprId) -> Option<bool> {
        self.unit.as_int(condition).map(|value| value != 0)
    }

    fn operand<T>(&mut self, is_dead: bool, parse: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.in_dead_operand;
        self.in_dead_operand |= is_dead;
        let operand = parse(self);
        self.in_dead_operand = outer;
        operand
    }

    fn at_parenthesized_type(&self) -> bool {
        self.at(Punct::LParen) && self.starts_type(self.peek_ahead(1))
    }

    /// cast-expression: unary-expression | "(" type-name ")" cast-expression
    pub(crate) fn cast_expression(&mut self) -> Parse<ExprId> {
        if !self.at_parenthesized_type() {
            return self.unary_expression();
        }
        let start = self.peek().span;
        let (ty, lengths) = self.parenthesized(Self::evaluated_type_name)?;
        if self.at(Punct::LBrace) {
            return self.compound_literal_expression(ty, lengths, start);
        }
        let operand = self.nested(Self::cast_expression)?;
        let cast = self.cast(operand, ty, start.to(self.previous_span));
        Ok(self.after_statements(lengths, cast))
    }

    /// The braces after a parenthesized type name, and the postfix operators after them.
    fn compound_literal_expression(&mut self, ty: Type, lengths: Vec<StmtId>, start: Span) -> Parse<ExprId> {
        if self.types().is_vla(ty) {
            return Err(self.syntax_error(start, "a compound literal cannot be a variable-length array"));
        }
        let (ty, init) = self.initializer(ty)?;
        let span = start.to(self.previous_span);
        let mut literal = self.compound_literal(ty, init, span);
        if !lengths.is_empty() {
            let address = self.address_of(literal, span);
            let address = self.after_statements(lengths, address);
            literal = self.dereference(address, span);
        }
        self.postfix_operators(literal)
    }

    /// unary-expression: postfix-expression | unary-operator cast-expression | ("sizeof" | "_Alignof") operand
    fn unary_expression(&mut self) -> Parse<ExprId> {
        let token = self.peek();
        let apply: fn(&mut Self, ExprId, Span) -> ExprId = match (token.kind, self.keyword()) {
            (TokenKind::Punct(Punct::Amp), _) => Self::address_of,
            (TokenKind::Punct(Punct::Star), _) => Self::dereference,
            (TokenKind::Punct(Punct::Plus), _) => Self::unary_plus,
            (TokenKind::Punct(Punct::Minus), _) => |this, operand, span| this.unary(UnaryOp::Negate, operand, span),
            (TokenKind::Punct(Punct::Tilde), _) => |this, operand, span| this.unary(UnaryOp::Complement, operand, span),
            (TokenKind::Punct(Punct::Bang), _) => |this, operand, span| this.unary(UnaryOp::Not, operand, span),
            (TokenKind::Punct(Punct::PlusPlus), _) => {
                |this, operand, span| this.step(BinaryOp::Add, operand, false, span)
            }
            (TokenKind::Punct(Punct::MinusMinus), _) => {
                |this, operand, span| this.step(BinaryOp::Sub, operand, false, span)
            }
            (TokenKind::Punct(Punct::AmpAmp), _) => return self.label_address(),
            (_, Some(Keyword::Real)) => |this, operand, span| this.complex_part(operand, false, span),
            (_, Some(Keyword::Imag)) => |this, operand, span| this.complex_part(operand, true, span),
            (_, Some(Keyword::Extension)) => |_, operand, _| operand,
            (_, Some(keyword @ (Keyword::Sizeof | Keyword::Alignof))) => {
                return self.nested(|this| this.size_or_alignment(keyword));
            }
            _ => {
                let primary = self.primary_expression()?;
                return self.postfix_operators(primary);
            }
        };
        self.advance();
        let operand = self.nested(Self::cast_expression)?;
        Ok(apply(self, operand, token.span.to(self.previous_span)))
    }

    /// ("sizeof" | "_Alignof") (unary-expression | "(" type-name ")")
    fn size_or_alignment(&mut self, keyword: Keyword) -> Parse<ExprId> {
        let start = self.advance().span;
        let operand = if self.at_parenthesized_type() {
            let (ty, lengths) = self.parenthesized(Self::evaluated_type_name)?;
            let span = start.to(self.previous_span);
            if !self.at(Punct::LBrace) {
                if keyword == Keyword::Alignof && self.types().is_complete(self.types().innermost_element(ty)) {
                    return Ok(self.int_constant(self.types().align(ty).into(), Type::ULONG, span));
                }
                let size = self.size_of_type(ty, span);
                return Ok(if self.types().is_vla(ty) { self.after_statements(lengths, size) } else { size });
            }
            self.compound_literal_expression(ty, lengths, span)?
        } else {
            self.operand(true, Self::unary_expression)?
        };
        let span = start.to(self.previous_span);
        Ok(match keyword {
            Keyword::Sizeof => self.size_of_expression(operand, span),
            _ => self.int_constant(self.align_of_expression(operand).into(), Type::ULONG, span),
        })
    }

    /// postfix-operator: "[" expression "]" | "(" arguments ")" | ("." | "->") identifier | "++" | "--"
    fn postfix_operators(&mut self, mut expr: ExprId) -> Parse<ExprId> {
        let start = self.span_of(expr);
        while let TokenKind::Punct(punct) = self.peek().kind {
            expr = match punct {
                Punct::LBracket => {
                    self.advance();
                    let index = self.nested(Self::expression)?;
                    let end = self.expect(Punct::RBracket)?;
                    self.subscript(expr, index, start.to(end))
                }
                Punct::LParen => {
                    let arguments = self.arguments()?;
                    self.call(expr, arguments, start.to(self.previous_span))
                }
                Punct::Dot | Punct::Arrow => {
                    self.advance();
                    let name = self.identifier()?;
                    let access = if punct == Punct::Dot { Self::member } else { Self::member_through_pointer };
                    let member = access(self, expr, name.symbol, name.span);
                    self.unit[member].span = start.to(name.span);
                    member
                }
                Punct::PlusPlus | Punct::MinusMinus => {
                    let span = start.to(self.advance().span);
                    self.step(if punct == Punct::PlusPlus { BinaryOp::Add } else { BinaryOp::Sub }, expr, true, span)
                }
                _ => break,
            };
        }
        Ok(expr)
    }

    /// "(" (assignment-expression ("," assignment-expression)*)? ")"
    pub(crate) fn arguments(&mut self) -> Parse<Vec<ExprId>> {
        self.parenthesized(|this| {
            let mut arguments = Vec::new();
            while if arguments.is_empty() { !this.at(Punct::RParen) } else { this.eat(Punct::Comma) } {
                arguments.push(this.assignment_expression()?);
            }
            Ok(arguments)
        })
    }
}
