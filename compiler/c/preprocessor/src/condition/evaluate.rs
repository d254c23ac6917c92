//! The expression of an `#if`, by precedence climbing (C17 6.10.1).

use super::literal;
use crate::stream::{FENCE, Preprocessor};
use crate::{Punct, Standard, Token, TokenKind, limits, warnings};
use ferry_source::{Diagnostic, Span};

/// An `intmax_t` or a `uintmax_t`.
#[derive(Clone, Copy)]
pub(super) struct Value {
    pub bits: u64,
    pub is_unsigned: bool,
}

impl Value {
    pub fn signed(value: impl Into<i64>) -> Value {
        Value { bits: value.into() as u64, is_unsigned: false }
    }

    fn is_true(self) -> bool {
        self.bits != 0
    }

    fn as_integer(self) -> i128 {
        if self.is_unsigned { self.bits.into() } else { (self.bits as i64).into() }
    }
}

type Result<T> = std::result::Result<T, (Span, String)>;

struct Evaluator<'p, 'a> {
    preprocessor: &'p mut Preprocessor<'a>,
    token: Token,
    line_end: Span,
    depth: u32,
}

impl Preprocessor<'_> {
    pub(super) fn evaluate(&mut self, directive: Token, line: &[Token]) -> bool {
        self.pending.push(FENCE);
        self.push_front(line);
        self.nesting += 1;
        self.start_work();
        let token = self.next_expanded();
        let line_end = line.last().unwrap_or(&directive).span.after();
        let result = Evaluator { preprocessor: self, token, line_end, depth: 0 }.whole_line();
        self.nesting -= 1;
        result.unwrap_or_else(|(span, message)| {
            self.error(span, message);
            false
        })
    }
}

const COMMA: u8 = 1;
const CONDITIONAL: u8 = 2;
const UNARY: u8 = 13;

fn precedence(operator: Punct) -> Option<u8> {
    use Punct::*;
    Some(match operator {
        Comma => COMMA,
        Question => CONDITIONAL,
        PipePipe => 3,
        AmpAmp => 4,
        Pipe => 5,
        Caret => 6,
        Amp => 7,
        EqEq | BangEq => 8,
        Less | Greater | LessEq | GreaterEq => 9,
        Shl | Shr => 10,
        Plus | Minus => 11,
        Star | Slash | Percent => 12,
        _ => return None,
    })
}

impl Evaluator<'_, '_> {
    fn whole_line(&mut self) -> Result<bool> {
        let result = self.binary(COMMA, true).and_then(|value| match self.token.kind {
            TokenKind::Eof => Ok(value.is_true()),
            _ => Err(self.expected("an operator")),
        });
        while self.token.kind != TokenKind::Eof {
            self.token = self.preprocessor.next_raw();
        }
        result
    }

    /// An expression whose operators bind at least as tightly as `lowest`. One that is not `live` is only parsed.
    fn binary(&mut self, lowest: u8, live: bool) -> Result<Value> {
        self.depth += 1;
        if self.depth > limits::NESTING {
            return Err((self.span(), format!("the condition is nested more than {} deep", limits::NESTING)));
        }
        let mut left = self.unary(live)?;
        while let TokenKind::Punct(operator) = self.token.kind
            && let Some(level) = precedence(operator).filter(|&level| level >= lowest)
        {
            let span = self.advance().span;
            left = match operator {
                Punct::Question => self.conditional(left.is_true(), live)?,
                Punct::AmpAmp => {
                    Value::signed(self.binary(level + 1, live && left.is_true())?.is_true() & left.is_true())
                }
                Punct::PipePipe => {
                    Value::signed(self.binary(level + 1, live && !left.is_true())?.is_true() | left.is_true())
                }
                _ => {
                    let right = self.binary(level + 1, live)?;
                    if live && matches!(operator, Punct::Slash | Punct::Percent) && !right.is_true() {
                        return Err((span, "division by zero in the condition".to_owned()));
                    }
                    apply(operator, left, right)
                }
            };
        }
        self.depth -= 1;
        Ok(left)
    }

    fn conditional(&mut self, condition: bool, live: bool) -> Result<Value> {
        let if_true = self.binary(COMMA, live && condition)?;
        self.expect(Punct::Colon)?;
        let if_false = self.binary(CONDITIONAL, live && !condition)?;
        let bits = if condition { if_true.bits } else { if_false.bits };
        Ok(Value { bits, is_unsigned: if_true.is_unsigned || if_false.is_unsigned })
    }

    fn unary(&mut self, live: bool) -> Result<Value> {
        let token = self.token;
        let spelling = self.preprocessor.interner.bytes(token.symbol);
        let value = match token.kind {
            TokenKind::Punct(operator @ (Punct::Plus | Punct::Minus | Punct::Tilde | Punct::Bang)) => {
                self.advance();
                let operand = self.binary(UNARY, live)?;
                return Ok(match operator {
                    Punct::Minus => Value { bits: operand.bits.wrapping_neg(), ..operand },
                    Punct::Tilde => Value { bits: !operand.bits, ..operand },
                    Punct::Bang => Value::signed(!operand.is_true()),
                    _ => operand,
                });
            }
            TokenKind::Punct(Punct::LParen) => {
                self.advance();
                let value = self.binary(COMMA, live)?;
                return self.expect(Punct::RParen).map(|()| value);
            }
            TokenKind::Identifier if token.symbol == self.preprocessor.names.defined => self.defined()?,
            TokenKind::Identifier => return self.identifier(live),
            TokenKind::Number => literal::integer(spelling).ok_or_else(|| self.expected("a 64-bit integer"))?,
            TokenKind::Char => literal::character(spelling).ok_or_else(|| self.expected("a valid character"))?,
            _ => return Err(self.expected("a value")),
        };
        self.advance();
        Ok(value)
    }

    /// `defined NAME` or `defined ( NAME )`, up to its last token.
    fn defined(&mut self) -> Result<Value> {
        self.token = self.preprocessor.next_raw();
        let is_bracketed = self.token.is(Punct::LParen);
        if is_bracketed {
            self.token = self.preprocessor.next_raw();
        }
        if self.token.kind != TokenKind::Identifier {
            return Err(self.expected("a macro name"));
        }
        let value = Value::signed(self.preprocessor.is_defined(self.token.symbol));
        if is_bracketed {
            self.token = self.preprocessor.next_raw();
            if !self.token.is(Punct::RParen) {
                return Err(self.expected("')'"));
            }
        }
        Ok(value)
    }

    /// An identifier that is left after expansion stands for 0.
    fn identifier(&mut self, live: bool) -> Result<Value> {
        let token = self.advance();
        let preprocessor = &mut *self.preprocessor;
        let name = preprocessor.interner.name(token.symbol);
        if preprocessor.options.standard >= Standard::C23 && matches!(name, "true" | "false") {
            return Ok(Value::signed(name == "true"));
        }
        if self.token.is(Punct::LParen) {
            return Err((token.span, format!("the function-like macro '{name}' is not defined")));
        }
        if live && preprocessor.diagnostics.is_enabled(warnings::UNDEF, token.span) {
            let message = format!("'{name}' is not defined, and stands for 0");
            preprocessor.report(Diagnostic::warning(warnings::UNDEF, token.span, message));
        }
        Ok(Value::signed(0))
    }

    fn advance(&mut self) -> Token {
        std::mem::replace(&mut self.token, self.preprocessor.next_expanded())
    }

    fn expect(&mut self, punct: Punct) -> Result<()> {
        if !self.token.is(punct) {
            return Err(self.expected(&format!("'{}'", punct.spelling())));
        }
        self.advance();
        Ok(())
    }

    fn span(&self) -> Span {
        if self.token.kind == TokenKind::Eof { self.line_end } else { self.token.span }
    }

    fn expected(&self, what: &str) -> (Span, String) {
        let found = match self.token.kind {
            TokenKind::Eof => "the end of the line".to_owned(),
            _ => format!("'{}'", self.preprocessor.spelling(self.token)),
        };
        (self.span(), format!("expected {what} in the condition, found {found}"))
    }
}

fn apply(operator: Punct, left: Value, right: Value) -> Value {
    if let Punct::Shl | Punct::Shr = operator {
        // A negative count shifts the other way, as in GCC.
        let count = if operator == Punct::Shl { right.as_integer() } else { -right.as_integer() };
        let distance = count.abs().min(64);
        let shifted = if count < 0 { left.as_integer() >> distance } else { left.as_integer() << distance };
        return Value { bits: shifted as u64, ..left };
    }
    let is_unsigned = left.is_unsigned || right.is_unsigned;
    let [a, b] = [left, right].map(|value| Value { is_unsigned, ..value }.as_integer());
    let result = match operator {
        Punct::Star => a.wrapping_mul(b),
        Punct::Slash => a.checked_div(b).unwrap_or(0),
        Punct::Percent => a.checked_rem(b).unwrap_or(0),
        Punct::Plus => a + b,
        Punct::Minus => a - b,
        Punct::Amp => a & b,
        Punct::Caret => a ^ b,
        Punct::Pipe => a | b,
        Punct::Less => return Value::signed(a < b),
        Punct::Greater => return Value::signed(a > b),
        Punct::LessEq => return Value::signed(a <= b),
        Punct::GreaterEq => return Value::signed(a >= b),
        Punct::EqEq => return Value::signed(a == b),
        Punct::BangEq => return Value::signed(a != b),
        _ => return right,
    };
    Value { bits: result as u64, is_unsigned }
}
