//! The preprocessor's state, and the stream of tokens before macro expansion.

use crate::condition::Conditional;
use crate::define::Macro;
use crate::headers::Headers;
use crate::include::{FileChange, OpenFile};
use crate::lexer::Lexer;
use crate::{Interner, Options, Punct, Symbol, Token, TokenFlags, TokenKind};
use ferry_source::{Diagnostic, Diagnostics, FileText, Span, WarningOptions};
use rustc_hash::FxHashMap;
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Parsing,
    /// The output is compiled later, perhaps with other options, so it keeps the pragmas that matter then.
    Printing,
}

pub(crate) struct Preprocessor<'a> {
    pub options: &'a Options,
    pub purpose: Purpose,
    pub diagnostics: &'a mut Diagnostics,
    pub interner: Interner,
    pub names: Names,
    pub output: Vec<Token>,
    /// Set by a fatal error: from then on the stream is empty.
    pub halted: bool,

    pub headers: Headers<'a>,
    pub file: OpenFile,
    pub includers: Vec<OpenFile>,
    pub file_changes: Vec<FileChange>,
    /// How many of the `-include` files have been entered.
    pub forced_includes: usize,
    pub conditionals: Vec<Conditional>,

    /// Indexed by the symbol of the name.
    pub macros: Vec<Option<Rc<Macro>>>,
    pub pushed_macros: FxHashMap<Symbol, Vec<Option<Rc<Macro>>>>,
    pub pushed_warnings: Vec<WarningOptions>,
    pub counter: u32,

    /// Tokens that come before the rest of the file, the next one last.
    pub pending: Vec<Token>,
    /// The macros being rescanned, each with the length that `pending` has when its tokens are used up.
    pub rescanning: Vec<(Rc<Macro>, usize)>,
    /// The spacing before a macro that expanded to nothing, which passes to the next token.
    pub spacing: TokenFlags,
    /// Arguments do not run on past the end of a file.
    pub in_arguments: bool,
    /// How many arguments and directives are being expanded on their own.
    pub nesting: u32,
    pub work: usize,
    pub work_limit: usize,
    spare_buffers: Vec<Vec<Token>>,
}

/// Identifiers that mean something to the preprocessor.
pub(crate) struct Names {
    pub defined: Symbol,
    pub va_args: Symbol,
    pub va_opt: Symbol,
}

/// Lies in `pending` under tokens that are expanded on their own, and ends them.
pub(crate) const FENCE: Token =
    Token { kind: TokenKind::Eof, flags: TokenFlags::NEVER_EXPAND, symbol: Symbol::EMPTY, span: Span::NONE };

impl<'a> Preprocessor<'a> {
    pub fn new(
        name: &str,
        text: Vec<u8>,
        purpose: Purpose,
        options: &'a Options,
        diagnostics: &'a mut Diagnostics,
    ) -> Preprocessor<'a> {
        let mut interner = Interner::default();
        let [defined, va_args, va_opt] = ["defined", "__VA_ARGS__", "__VA_OPT__"].map(|name| interner.intern(name));
        let mut preprocessor = Preprocessor {
            options,
            purpose,
            diagnostics,
            interner,
            names: Names { defined, va_args, va_opt },
            output: Vec::with_capacity(text.len() / 4 + (1 << 14)),
            halted: false,
            headers: Headers::new(options),
            file: OpenFile::empty(options),
            includers: Vec::new(),
            file_changes: Vec::new(),
            forced_includes: 0,
            conditionals: Vec::new(),
            macros: Vec::new(),
            pushed_macros: FxHashMap::default(),
            pushed_warnings: Vec::new(),
            counter: 0,
            pending: Vec::new(),
            rescanning: Vec::new(),
            spacing: TokenFlags::empty(),
            in_arguments: false,
            nesting: 0,
            work: 0,
            work_limit: 0,
            spare_buffers: Vec::new(),
        };
        preprocessor.define_builtins();
        preprocessor.enter_main_file(name, text);
        preprocessor
    }

    pub fn run(&mut self) {
        loop {
            let token = self.next_expanded();
            self.output.push(token);
            if token.kind == TokenKind::Eof {
                return;
            }
        }
    }

    /// The next token, not expanded.
    #[inline]
    pub fn next_raw(&mut self) -> Token {
        loop {
            self.finish_rescans();
            if let Some(token) = self.pending.pop() {
                return token;
            }
            let token = self.file.lexer.next(&mut self.interner);
            match token.kind {
                TokenKind::Punct(Punct::Hash) if token.flags.contains(TokenFlags::STARTS_LINE) => self.directive(token),
                TokenKind::Eof if !self.in_arguments && self.leave_file() => {}
                _ => return token,
            }
        }
    }

    /// Whether `(` comes next. As in other compilers, it does not if a directive or the end of a file is in the way.
    pub fn next_is_lparen(&mut self) -> bool {
        match self.pending.last() {
            Some(token) => token.is(Punct::LParen),
            None => self.file.lexer.skip_blanks() == b'(',
        }
    }

    /// Undoes `next_raw`. The end of a file needs no undoing, since the lexer stays there.
    pub fn put_back(&mut self, token: Token) {
        if token.kind != TokenKind::Eof || token == FENCE {
            self.pending.push(token);
        }
    }

    /// Puts `tokens` at the front of the stream.
    #[inline]
    pub fn push_front(&mut self, tokens: &[Token]) {
        if !self.halted {
            self.pending.extend(tokens.iter().rev());
        }
    }

    /// A macro can be expanded again once a token beyond its own is read (C17 6.10.3.4).
    #[inline]
    fn finish_rescans(&mut self) {
        while let Some((finished, _)) = self.rescanning.pop_if(|(_, end)| *end >= self.pending.len()) {
            finished.is_expanding.set(false);
        }
    }

    /// The tokens of text that stands in no file, all with the span `span`.
    pub fn lex(&mut self, text: Vec<u8>, span: Span) -> Vec<Token> {
        let mut lexer = Lexer::new(FileText::new(text), 1, self.options);
        let tokens = std::iter::repeat_with(|| lexer.next(&mut self.interner));
        let tokens = tokens.take_while(|token| token.kind != TokenKind::Eof);
        tokens.map(|token| Token { span, flags: token.flags - TokenFlags::STARTS_LINE, ..token }).collect()
    }

    /// An empty vector, which [`Self::recycle`] takes back.
    pub fn buffer(&mut self) -> Vec<Token> {
        self.spare_buffers.pop().unwrap_or_default()
    }

    pub fn recycle(&mut self, mut buffer: Vec<Token>) {
        buffer.clear();
        self.spare_buffers.push(buffer);
    }

    pub fn spelling(&self, token: Token) -> String {
        String::from_utf8_lossy(self.interner.bytes(token.symbol)).into_owned()
    }

    /// The spellings of `tokens`, with one space wherever they had any between them.
    pub fn spell_all(&self, tokens: &[Token]) -> Vec<u8> {
        let mut text = Vec::new();
        for token in tokens {
            if !text.is_empty() && token.flags.contains(TokenFlags::AFTER_SPACE) {
                text.push(b' ');
            }
            text.extend_from_slice(self.interner.bytes(token.symbol));
        }
        text
    }

    pub fn error(&mut self, span: Span, message: impl Into<String>) {
        self.report(Diagnostic::error(span, message));
    }

    pub fn fatal(&mut self, span: Span, message: impl Into<String>) {
        self.report(Diagnostic::fatal(span, message));
    }

    pub fn report(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.report(diagnostic);
        if self.diagnostics.should_stop() {
            self.halted = true;
            self.pending.clear();
            self.file.lexer.abandon();
        }
    }
}
