//! Conditional inclusion (C17 6.10.1), and the detection of include guards.

mod evaluate;
mod literal;

use crate::directive::{Directive, Test};
use crate::stream::Preprocessor;
use crate::{Punct, Symbol, Token, TokenKind};
use ferry_source::Span;

/// An `#if` whose `#endif` has not been met.
pub(crate) struct Conditional {
    pub span: Span,
    seen_else: bool,
    /// The name that it tests, while it may yet prove to enclose its whole file.
    guard: Option<Symbol>,
}

impl Preprocessor<'_> {
    pub fn if_directive(&mut self, hash: Token, name: Token, test: Test) {
        let (holds, guard) = self.with_line(|this, line| {
            let guard = (hash.span.start == this.file.first_token).then(|| this.guard_in(test, line)).flatten();
            (this.holds(name, test, line), guard)
        });
        self.conditionals.push(Conditional { span: name.span, seen_else: false, guard });
        if !holds {
            self.skip_groups(false);
        }
    }

    /// An `#else` or `#elif` at the end of the group that was taken.
    pub fn else_directive(&mut self, name: Token, directive: Directive) {
        self.with_line(|_, _| {});
        if self.start_alternative(name, directive) {
            self.skip_groups(true);
        }
    }

    pub fn endif_directive(&mut self, name: Token) {
        self.with_line(Self::warn_of_extra_tokens);
        if self.conditionals.len() == self.file.outer_conditionals {
            return self.error(name.span, "#endif without #if");
        }
        if let Some(Conditional { guard: Some(guard), .. }) = self.conditionals.pop()
            && self.file.lexer.is_finished()
        {
            self.file.found.header.guard.set(Some(guard));
        }
    }

    /// Notes an `#else` or `#elif`, and says whether it belongs to a conditional.
    fn start_alternative(&mut self, name: Token, directive: Directive) -> bool {
        let Some(conditional) = self.conditionals[self.file.outer_conditionals..].last_mut() else {
            self.error(name.span, format!("#{} without #if", self.spelling(name)));
            return false;
        };
        conditional.guard = None;
        if std::mem::replace(&mut conditional.seen_else, directive == Directive::Else) {
            self.error(name.span, format!("#{} after #else", self.spelling(name)));
        }
        true
    }

    /// Skips to the next group of the innermost conditional that is to be taken, or past its `#endif`.
    fn skip_groups(&mut self, one_was_taken: bool) {
        let mut depth = 0_usize;
        loop {
            self.file.lexer.in_directive = false;
            self.file.lexer.skip_to_directive();
            match self.file.lexer.next(&mut self.interner).kind {
                TokenKind::Eof => return,
                TokenKind::Punct(Punct::Hash) => {}
                _ => continue,
            }
            match self.directive_name() {
                (_, Some(Directive::If(_))) => depth += 1,
                (_, Some(Directive::Endif)) if depth > 0 => depth -= 1,
                (name, Some(Directive::Endif)) => return self.endif_directive(name),
                (name, Some(directive @ (Directive::Else | Directive::Elif(_)))) if depth == 0 => {
                    self.start_alternative(name, directive);
                    if !one_was_taken && self.with_line(|this, line| this.alternative_holds(name, directive, line)) {
                        return;
                    }
                }
                _ => {}
            }
        }
    }

    fn alternative_holds(&mut self, name: Token, directive: Directive, line: &[Token]) -> bool {
        let Directive::Elif(test) = directive else {
            self.warn_of_extra_tokens(line);
            return true;
        };
        self.holds(name, test, line)
    }

    fn holds(&mut self, name: Token, test: Test, line: &[Token]) -> bool {
        if test == Test::Expression {
            return self.evaluate(name, line);
        }
        let Some(tested) = self.macro_name(name, line) else { return false };
        self.warn_of_extra_tokens(&line[1..]);
        self.is_defined(tested.symbol) == (test == Test::Defined)
    }

    /// The name in `#ifndef NAME` or `#if !defined NAME`.
    fn guard_in(&self, test: Test, line: &[Token]) -> Option<Symbol> {
        match (test, line) {
            (Test::NotDefined, [name]) => Some(name.symbol),
            (Test::Expression, [not, defined, name] | [not, defined, _, name, _]) => {
                let is_bracketed = line.len() == 3 || (line[2].is(Punct::LParen) && line[4].is(Punct::RParen));
                (not.is(Punct::Bang) && defined.symbol == self.names.defined && is_bracketed).then_some(name.symbol)
            }
            _ => None,
        }
    }
}
