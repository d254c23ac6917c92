//! Preprocessed tokens as text that reads back as the same tokens, on the same lines.

use crate::define::{Macro, MacroKind, Piece, PieceKind};
use crate::include::FileChange;
use crate::stream::Preprocessor;
use crate::substitute::push_escaped;
use crate::{Interner, Punct, Token, TokenFlags, TokenKind};
use ferry_source::{Location, SourceMap, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextForm {
    WithLineMarkers,
    /// `-P`
    Plain,
    /// `-dM`: only the macros that are defined at the end.
    Macros,
}

/// A longer run of empty lines is replaced by a line marker.
const MOST_EMPTY_LINES: u32 = 8;

pub(crate) fn print(preprocessor: &Preprocessor, form: TextForm) -> Vec<u8> {
    let mut printer = Printer {
        sources: &preprocessor.diagnostics.sources,
        interner: &preprocessor.interner,
        has_markers: form == TextForm::WithLineMarkers,
        text: Vec::new(),
        file: "",
        line: 0,
        previous: None,
    };
    match form {
        TextForm::Macros => preprocessor.macros.iter().flatten().for_each(|definition| printer.definition(definition)),
        _ => printer.tokens(&preprocessor.output, &preprocessor.file_changes),
    }
    printer.text
}

struct Printer<'a> {
    sources: &'a SourceMap,
    interner: &'a Interner,
    has_markers: bool,
    text: Vec<u8>,
    /// The place that a reader takes the current line of output to be at.
    file: &'a str,
    line: u32,
    /// The last token on the current line.
    previous: Option<Token>,
}

impl<'a> Printer<'a> {
    fn tokens(&mut self, tokens: &[Token], changes: &[FileChange]) {
        let mut changes = changes.iter().peekable();
        let mut in_pragma = false;
        for (index, &token) in tokens.iter().enumerate() {
            while let Some(change) = changes.next_if(|change| change.output_index <= index) {
                let location = self.sources.locate(Span::new(change.position, change.position));
                self.marker(
                    location,
                    if self.file.is_empty() {
                        ""
                    } else if change.is_return {
                        " 2"
                    } else {
                        " 1"
                    },
                );
            }
            match token.kind {
                TokenKind::Eof => self.end_line(),
                TokenKind::PragmaEnd => {
                    self.end_line();
                    in_pragma = false;
                }
                TokenKind::PragmaStart => {
                    self.start_line(token);
                    self.text.extend(b"#pragma");
                    (self.previous, in_pragma) = (Some(Token { kind: TokenKind::Identifier, ..token }), true);
                }
                _ => {
                    if self.previous.is_none() || (token.flags.contains(TokenFlags::STARTS_LINE) && !in_pragma) {
                        self.start_line(token);
                    }
                    self.token(token);
                }
            }
        }
    }

    fn token(&mut self, token: Token) {
        let has_space = token.flags.contains(TokenFlags::AFTER_SPACE);
        if self.previous.is_some_and(|previous| has_space || self.would_join(previous, token)) {
            self.text.push(b' ');
        }
        self.text.extend_from_slice(self.interner.bytes(token.symbol));
        self.previous = Some(token);
    }

    /// Whether two tokens that were not written side by side might read as something else when they are.
    fn would_join(&self, left: Token, right: Token) -> bool {
        let first = self.interner.bytes(right.symbol).first().copied().unwrap_or(b' ');
        let last = self.text.last().copied().unwrap_or(b' ');
        let is_word = matches!(right.kind, TokenKind::Identifier | TokenKind::Number) || first.is_ascii_alphabetic();
        match left.kind {
            TokenKind::Identifier => {
                let is_prefix = matches!(self.interner.bytes(left.symbol), b"L" | b"u" | b"U" | b"u8");
                (is_word && first != b'.') || (is_prefix && b"'\"".contains(&first))
            }
            TokenKind::Number => {
                is_word || b".'".contains(&first) || (b"eEpP".contains(&last) && b"+-".contains(&first))
            }
            TokenKind::Punct(Punct::Dot) => first == b'.' || first.is_ascii_digit(),
            TokenKind::Punct(_) if left.span.end != right.span.start || left.span == right.span => match first {
                b'=' => b"<>=!+-*/%&|^".contains(&last),
                b'>' => b"->:%".contains(&last),
                b':' => b"<%".contains(&last),
                b'%' => b"<:".contains(&last),
                b'*' => last == b'/',
                _ => first == last && b"+-&|<#/".contains(&first),
            },
            _ => false,
        }
    }

    /// Ends the current line, and moves to the line and column of `token`.
    fn start_line(&mut self, token: Token) {
        self.end_line();
        let location = self.sources.locate(token.span);
        match location.line.checked_sub(self.line) {
            _ if !self.has_markers => {}
            Some(gap @ ..=MOST_EMPTY_LINES) if location.file == self.file => {
                self.text.extend(std::iter::repeat_n(b'\n', gap as usize));
                self.line = location.line;
            }
            _ => self.marker(location, ""),
        }
        if token.flags.contains(TokenFlags::STARTS_LINE) && token.kind != TokenKind::PragmaStart {
            self.text.extend(std::iter::repeat_n(b' ', location.column.saturating_sub(1) as usize));
        }
    }

    fn end_line(&mut self) {
        if self.previous.take().is_some() {
            self.text.push(b'\n');
            self.line = self.line.wrapping_add(1);
        }
    }

    fn marker(&mut self, location: Location<'a>, flag: &str) {
        self.end_line();
        (self.file, self.line) = (location.file, location.line);
        if self.has_markers {
            self.text.extend(format!("# {} \"", location.line).bytes());
            push_escaped(&mut self.text, location.file.as_bytes());
            self.text.extend(["\"", flag, if location.is_system { " 3\n" } else { "\n" }].concat().bytes());
        }
    }

    fn definition(&mut self, definition: &Macro) {
        let mut parameters =
            definition.parameters.iter().map(|&name| self.interner.name(name)).collect::<Vec<_>>().join(",");
        if definition.kind == MacroKind::Variadic {
            parameters = format!("{}...", parameters.strip_suffix("__VA_ARGS__").unwrap_or(&parameters));
        }
        let name = self.interner.name(definition.name.symbol);
        let head = match definition.kind {
            MacroKind::Builtin(_) | MacroKind::Poison => return,
            MacroKind::Object => format!("#define {name} "),
            MacroKind::Function | MacroKind::Variadic => format!("#define {name}({parameters}) "),
        };
        self.text.extend(head.bytes());
        self.pieces(&definition.body);
        self.text.push(b'\n');
    }

    fn pieces(&mut self, mut pieces: &[Piece]) {
        while let Some(piece) = pieces.split_off_first() {
            self.text.extend(piece.token.flags.contains(TokenFlags::AFTER_SPACE).then_some(b' '));
            self.text.extend(piece.stringifies.then_some(b'#'));
            self.text.extend_from_slice(self.interner.bytes(piece.token.symbol));
            if let PieceKind::Optional(length) = piece.kind {
                self.text.push(b'(');
                self.pieces(pieces.split_off(..length as usize).unwrap_or_default());
                self.text.push(b')');
            }
            if piece.pastes {
                self.text.extend(b" ##");
            }
        }
    }
}
