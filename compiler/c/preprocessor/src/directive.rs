//! Reads a directive's line and hands it to the code for that directive (C17 6.10).

use crate::include::Search;
use crate::stream::Preprocessor;
use crate::{Token, TokenKind, warnings};
use ferry_source::{Diagnostic, did_you_mean};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Directive {
    Define,
    Undef,
    If(Test),
    Elif(Test),
    Else,
    Endif,
    Include(Search),
    Line,
    Error,
    Warning,
    Pragma,
    /// Asks for a comment in the object file, which changes nothing.
    Ident,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Test {
    Expression,
    Defined,
    NotDefined,
}

/// The commonest first.
const DIRECTIVES: &[(&str, Directive)] = &[
    ("define", Directive::Define),
    ("endif", Directive::Endif),
    ("if", Directive::If(Test::Expression)),
    ("ifdef", Directive::If(Test::Defined)),
    ("ifndef", Directive::If(Test::NotDefined)),
    ("else", Directive::Else),
    ("include", Directive::Include(Search::FromStart)),
    ("undef", Directive::Undef),
    ("elif", Directive::Elif(Test::Expression)),
    ("pragma", Directive::Pragma),
    ("error", Directive::Error),
    ("warning", Directive::Warning),
    ("line", Directive::Line),
    ("include_next", Directive::Include(Search::AfterCurrent)),
    ("elifdef", Directive::Elif(Test::Defined)),
    ("elifndef", Directive::Elif(Test::NotDefined)),
    ("ident", Directive::Ident),
    ("sccs", Directive::Ident),
];

impl Preprocessor<'_> {
    /// Obeys the directive that `hash` opens.
    #[inline(never)]
    pub fn directive(&mut self, hash: Token) {
        let (name, directive) = self.directive_name();
        match directive {
            Some(Directive::Include(search)) => self.include_directive(name, search),
            Some(Directive::If(test)) => self.if_directive(hash, name, test),
            Some(directive @ (Directive::Elif(_) | Directive::Else)) => self.else_directive(name, directive),
            Some(Directive::Endif) => self.endif_directive(name),
            Some(Directive::Line) => self.line_directive(name),
            Some(Directive::Define) => self.with_line(|this, line| this.define_directive(name, line)),
            Some(Directive::Undef) => self.with_line(|this, line| this.undef_directive(name, line)),
            Some(Directive::Pragma) => self.with_line(|this, line| this.pragma(hash.span, line)),
            Some(Directive::Error) => self.with_line(|this, line| this.error(name.span, this.message(name, line))),
            Some(Directive::Warning) => self.with_line(|this, line| {
                this.report(Diagnostic::warning(warnings::CPP, name.span, this.message(name, line)));
            }),
            Some(Directive::Ident) => self.with_line(|_, _| {}),
            None => self.with_line(|this, line| this.other_directive(hash, name, line)),
        }
    }

    /// After the `#` that opens a directive: its name. The lexer stays within the line.
    pub fn directive_name(&mut self) -> (Token, Option<Directive>) {
        self.file.lexer.in_directive = true;
        let name = self.file.lexer.next(&mut self.interner);
        let spelling = self.interner.bytes(name.symbol);
        (name, DIRECTIVES.iter().find(|(known, _)| known.as_bytes() == spelling).map(|&(_, directive)| directive))
    }

    /// The remaining tokens of the directive, in a buffer to be recycled.
    pub fn rest_of_line(&mut self) -> Vec<Token> {
        let mut line = self.buffer();
        loop {
            let token = self.file.lexer.next(&mut self.interner);
            if token.kind == TokenKind::Eof {
                self.file.lexer.in_directive = false;
                return line;
            }
            line.push(token);
        }
    }

    pub fn with_line<T>(&mut self, action: impl FnOnce(&mut Self, &[Token]) -> T) -> T {
        let line = self.rest_of_line();
        let result = action(self, &line);
        self.recycle(line);
        result
    }

    pub fn warn_of_extra_tokens(&mut self, extra: &[Token]) {
        if let Some(token) = extra.first() {
            let message = "extra tokens at the end of the directive";
            self.report(Diagnostic::warning(warnings::EXTRA_TOKENS, token.span, message));
        }
    }

    fn message(&self, name: Token, line: &[Token]) -> String {
        format!("#{} {}", self.spelling(name), String::from_utf8_lossy(&self.spell_all(line)))
    }

    fn other_directive(&mut self, hash: Token, name: Token, line: &[Token]) {
        match name.kind {
            TokenKind::Eof => {}
            // In assembly source, `#` also opens a comment.
            _ if self.options.assembly => self.push_front(&[&[hash, name], line].concat()),
            TokenKind::Number => self.line_marker(name, line),
            _ => {
                let spelling = self.spelling(name);
                let guess = did_you_mean(&spelling, DIRECTIVES.iter().map(|&(known, _)| known));
                self.report(Diagnostic::error(name.span, format!("unknown directive '#{spelling}'")).suggest(guess));
            }
        }
    }

    /// C17 6.10.4
    fn line_directive(&mut self, name: Token) {
        let line = self.rest_of_line();
        let line = self.expand_line(line);
        self.warn_of_extra_tokens(line.get(2..).unwrap_or_default());
        self.presume_line(line.first().copied().unwrap_or(name), line.get(1).copied(), None);
    }

    /// `# LINE "FILE" FLAGS`, as `-E` writes it. The flag 3 marks a system header.
    fn line_marker(&mut self, number: Token, rest: &[Token]) {
        let is_system = rest.iter().any(|flag| self.interner.bytes(flag.symbol) == b"3");
        self.presume_line(number, rest.first().copied(), rest.first().map(|_| is_system));
    }

    fn presume_line(&mut self, number: Token, file: Option<Token>, is_system: Option<bool>) {
        let Ok(line) = self.spelling(number).parse::<u32>() else {
            return self.error(number.span, "expected a line number");
        };
        let name = match file.map(|file| (file, self.destringize(file))) {
            Some((file, None)) => return self.error(file.span, "expected a file name in quotes"),
            Some((_, Some(name))) => Some(String::from_utf8_lossy(&name).into()),
            None => None,
        };
        self.diagnostics.sources.presume(self.file.lexer.next_line_position(), line, name, is_system);
    }
}
