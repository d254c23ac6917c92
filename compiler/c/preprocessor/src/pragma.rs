//! `#pragma` and `_Pragma` (C17 6.10.6, 6.10.9): those that the preprocessor obeys, and the passing on of the rest.

use crate::define::{Macro, MacroKind};
use crate::stream::{Preprocessor, Purpose};
use crate::{Punct, Symbol, Token, TokenFlags, TokenKind, warnings};
use ferry_source::{Diagnostic, Span};
use std::rc::Rc;

impl Preprocessor<'_> {
    /// Obeys `_Pragma ( STRING )`. Within an argument it waits until the argument is in its final place.
    pub fn pragma_operator(&mut self, name: Token) -> bool {
        if self.nesting > 0 {
            return false;
        }
        let Some(operand) = self.operand(name) else { return true };
        let text = match self.expand_line(operand)[..] {
            [string] => self.destringize(string),
            _ => None,
        };
        match text {
            Some(text) => {
                let tokens = self.lex(text, name.span);
                self.pragma(name.span, &tokens);
            }
            None => self.error(name.span, "'_Pragma' needs one string literal"),
        }
        self.spacing |= name.flags & TokenFlags::STARTS_LINE;
        true
    }

    pub fn pragma(&mut self, start: Span, tokens: &[Token]) {
        let word = |index: usize| tokens.get(index).map_or(&b""[..], |token| self.interner.bytes(token.symbol));
        let is_printing = self.purpose == Purpose::Printing;
        match (word(0), word(1)) {
            (b"", _) => {}
            (b"once", _) => self.file.found.header.once.set(true),
            (b"push_macro", _) => self.push_macro(tokens),
            (b"pop_macro", _) => self.pop_macro(tokens),
            (b"GCC" | b"clang", b"system_header") => self.make_system_header(start),
            (b"GCC", b"poison") => self.poison(&tokens[2..]),
            (b"GCC", b"warning") => self.report(Diagnostic::warning(warnings::CPP, start, self.text_of(tokens))),
            (b"GCC", b"error") => self.error(start, self.text_of(tokens)),
            (b"GCC", b"diagnostic") => {
                self.diagnostic_pragma(start, &tokens[2..]);
                if is_printing {
                    self.pass_on(start, tokens, tokens.len());
                }
            }
            (b"omp", _) if self.options.openmp || self.options.openmp_simd => self.pass_on(start, tokens, 1),
            (b"acc", _) if self.options.openacc => self.pass_on(start, tokens, 1),
            (b"pack" | b"unroll", _) => self.pass_on(start, tokens, 1),
            (b"GCC", b"unroll") => self.pass_on(start, tokens, 2),
            (b"message", _) if is_printing => self.pass_on(start, tokens, 1),
            _ if is_printing => self.pass_on(start, tokens, tokens.len()),
            (b"message", _) => {
                let expanded = self.expand_line(tokens[1..].to_vec());
                self.report(Diagnostic::remark(start, self.text_of(&expanded)));
            }
            (b"omp", _) => self.skip_directive(start, "'#pragma omp' is ignored without -fopenmp"),
            (b"acc", _) => self.skip_directive(start, "'#pragma acc' is ignored without -fopenacc"),
            _ => self.pass_on(start, tokens, tokens.len()),
        }
    }

    /// Puts a pragma into the stream, with the macros after its first `literal` tokens expanded.
    fn pass_on(&mut self, start: Span, tokens: &[Token], literal: usize) {
        let expanded = self.expand_line(tokens[literal..].to_vec());
        let marker = |kind, span| Token { kind, flags: TokenFlags::empty(), symbol: Symbol::EMPTY, span };
        let end = tokens.last().map_or(start, |last| last.span).after();
        let inside = tokens[..literal].iter().chain(&expanded);
        let mut pragma = vec![marker(TokenKind::PragmaStart, start)];
        pragma.extend(inside.map(|&token| Token { flags: token.flags | TokenFlags::NEVER_EXPAND, ..token }));
        pragma.push(marker(TokenKind::PragmaEnd, end));
        self.push_front(&pragma);
    }

    /// With one family on, the other's pragmas are usually meant to be skipped.
    fn skip_directive(&mut self, start: Span, message: &str) {
        if !self.options.openacc && !self.options.openmp {
            self.report(Diagnostic::warning(warnings::UNKNOWN_PRAGMAS, start, message));
        }
    }

    /// The contents of the strings among `tokens`, joined.
    fn text_of(&self, tokens: &[Token]) -> String {
        let text: Vec<u8> = tokens.iter().filter_map(|&token| self.destringize(token)).flatten().collect();
        String::from_utf8_lossy(&text).into_owned()
    }

    fn push_macro(&mut self, tokens: &[Token]) {
        let Some(name) = self.quoted_macro_name(tokens) else { return };
        let definition = self.macro_named(name).cloned();
        self.pushed_macros.entry(name).or_default().push(definition);
    }

    fn pop_macro(&mut self, tokens: &[Token]) {
        let Some(name) = self.quoted_macro_name(tokens) else { return };
        if let Some(definition) = self.pushed_macros.get_mut(&name).and_then(Vec::pop) {
            self.set_macro(name, definition);
        }
    }

    /// `PRAGMA ( "NAME" )`
    fn quoted_macro_name(&mut self, tokens: &[Token]) -> Option<Symbol> {
        if let &[_, open, string, close] = tokens
            && open.is(Punct::LParen)
            && close.is(Punct::RParen)
            && let Some(name) = self.destringize(string)
        {
            return Some(self.interner.intern(name));
        }
        self.error(tokens[0].span, "expected a macro's name as a string in parentheses");
        None
    }

    fn poison(&mut self, names: &[Token]) {
        for &name in names.iter().filter(|name| name.kind == TokenKind::Identifier) {
            self.set_macro(name.symbol, Some(Rc::new(Macro::without_body(name, MacroKind::Poison))));
        }
    }

    fn make_system_header(&mut self, start: Span) {
        if !self.includers.is_empty() {
            self.file.found.is_system = true;
            let line = self.diagnostics.sources.locate(start).line;
            self.diagnostics.sources.presume(start.start, line, None, Some(true));
        }
    }

    /// `push`, `pop`, or `ignored`, `warning` or `error` and an option as a string.
    fn diagnostic_pragma(&mut self, start: Span, tokens: &[Token]) {
        let mut current = self.diagnostics.warnings_at(start).clone();
        let action = tokens.first().map(|&action| self.spelling(action)).unwrap_or_default();
        match (action.as_str(), self.text_of(tokens).strip_prefix("-W")) {
            ("push", _) => return self.pushed_warnings.push(current),
            ("pop", _) => current = self.pushed_warnings.pop().unwrap_or(current),
            ("ignored", Some(name)) => current.apply(&format!("no-{name}")),
            ("error", Some(name)) => current.apply(&format!("error={name}")),
            ("warning", Some(name)) => {
                current.apply(name);
                current.apply(&format!("no-error={name}"));
            }
            _ => {
                let message = "expected 'push', 'pop', or 'ignored', 'warning' or 'error' with a \"-W…\" option";
                return self.report(Diagnostic::warning(warnings::PRAGMAS, start, message));
            }
        }
        self.diagnostics.set_warnings_after(start, &current);
    }
}
