//! Cuts one file into preprocessing tokens (C17 5.1.1.2 phases 2 and 3, and 6.4).
//!
//! The text always ends in a line feed, so a scan that stops at one needs no other check for the end. Line splices
//! stay in the text, so that spans match the file; `Lexer::peek` steps over them.

use crate::{Interner, Options, Punct, Standard, Symbol, Token, TokenFlags, TokenKind};
use ferry_source::{FileText, Span};
use std::sync::Arc;

const WORD: u8 = 1;
const BLANK: u8 = 2;
/// May end a line, or start something that hides a line's end or a comment's start.
const STOPS_SKIPPING: u8 = 4;

static CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < classes.len() {
        classes[byte] = match byte as u8 {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' => WORD,
            b' ' | b'\t' | b'\x0b' | b'\x0c' | b'\0' => BLANK,
            b'\n' | b'/' | b'"' | b'\'' | b'\\' => STOPS_SKIPPING,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

#[inline]
fn is(class: u8, byte: u8) -> bool {
    CLASSES[byte as usize] & class != 0
}

pub(crate) struct Lexer {
    text: Arc<FileText>,
    offset: usize,
    /// The position of the first byte in the source map.
    base: u32,
    /// What has been skipped since the last token.
    flags: TokenFlags,
    dollars: bool,
    c23: bool,
    unicode_literals: bool,
    /// While set, the end of the line reads as the end of the file.
    pub in_directive: bool,
    pub unclosed_comment: Option<Span>,
}

impl Lexer {
    pub fn new(text: Arc<FileText>, base: u32, options: &Options) -> Lexer {
        Lexer {
            text,
            offset: 0,
            base,
            flags: TokenFlags::STARTS_LINE,
            dollars: !options.assembly,
            c23: options.standard >= Standard::C23,
            unicode_literals: options.standard >= if options.strict { Standard::C11 } else { Standard::C99 },
            in_directive: false,
            unclosed_comment: None,
        }
    }

    #[inline]
    pub fn next(&mut self, interner: &mut Interner) -> Token {
        let first = self.skip_blanks();
        let start = self.offset;
        let (kind, symbol) = match first {
            b'\n' => return self.end(),
            b'0'..=b'9' => self.number(interner),
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => self.word(interner),
            b'"' | b'\'' => self.quoted(start, interner),
            _ => self.punctuator(first, interner),
        };
        Token { kind, flags: std::mem::take(&mut self.flags), symbol, span: self.span(start, self.offset) }
    }

    /// The position just after the last token, or after what has been skipped since.
    pub fn position(&self) -> u32 {
        self.base + self.offset as u32
    }

    /// At the end of a directive: the position at which the next line starts.
    pub fn next_line_position(&self) -> u32 {
        self.base + self.text.bytes().len().min(self.offset + 1) as u32
    }

    /// Skips white space and comments, and returns the first byte of the next token: a line feed if there is none.
    #[inline]
    pub fn skip_blanks(&mut self) -> u8 {
        loop {
            let Some(&byte) = self.text.bytes().get(self.offset) else { return b'\n' };
            match byte {
                b'\n' if self.in_directive => return byte,
                b'\n' => (self.offset, self.flags) = (self.offset + 1, TokenFlags::STARTS_LINE),
                _ if is(BLANK, byte) => {
                    self.offset = self.skip_class(BLANK, self.offset + 1);
                    self.flags |= TokenFlags::AFTER_SPACE;
                }
                b'/' if self.skip_comment() => self.flags |= TokenFlags::AFTER_SPACE,
                b'\\' if self.after_splices(self.offset) != self.offset => {
                    self.offset = self.after_splices(self.offset);
                }
                _ => return byte,
            }
        }
    }

    /// Whether only white space and comments are left.
    pub fn is_finished(&mut self) -> bool {
        self.skip_blanks() == b'\n'
    }

    pub fn abandon(&mut self) {
        self.offset = self.text.bytes().len();
    }

    /// Skips the rest of this line, and then every line that does not look like a directive.
    pub fn skip_to_directive(&mut self) {
        loop {
            self.skip_line();
            if matches!(self.skip_blanks(), b'#' | b'%' | b'\n') {
                return;
            }
        }
    }

    /// Moves to the line feed that ends this logical line.
    pub fn skip_line(&mut self) {
        loop {
            let rest = &self.text.bytes()[self.offset..];
            let Some(length) = rest.iter().position(|&byte| is(STOPS_SKIPPING, byte)) else { return };
            self.offset += length;
            match rest[length] {
                b'\n' => return,
                b'"' | b'\'' => self.offset = self.quoted_end(self.offset).0,
                b'\\' => self.offset = self.after_splices(self.offset).max(self.offset + 1),
                _ => self.offset += usize::from(!self.skip_comment()),
            }
        }
    }

    /// Reads `<name>` or `"name"`, in which nothing is an escape or a comment (C17 6.4.7), with its delimiters.
    pub fn header_name(&mut self) -> Option<(Vec<u8>, Span)> {
        let closer = match self.skip_blanks() {
            b'<' => b'>',
            b'"' => b'"',
            _ => return None,
        };
        let start = self.offset;
        let mut next = self.peek(start + 1);
        while next.0 != closer {
            next = (next.0 != b'\n').then(|| self.peek(next.1))?;
        }
        self.offset = next.1;
        Some((self.without_splices(start), self.span(start, self.offset)))
    }

    fn end(&self) -> Token {
        let offset = self.offset.min(self.text.bytes().len() - 1);
        Token {
            kind: TokenKind::Eof,
            flags: TokenFlags::empty(),
            symbol: Symbol::EMPTY,
            span: self.span(offset, offset),
        }
    }

    #[inline]
    fn span(&self, start: usize, end: usize) -> Span {
        Span::new(self.base + start as u32, self.base + end as u32)
    }

    #[inline]
    fn skip_class(&self, class: u8, offset: usize) -> usize {
        offset + self.text.bytes()[offset..].iter().take_while(|&&byte| is(class, byte)).count()
    }

    /// The next byte from `offset` on that is not part of a splice, and the offset after it.
    #[inline]
    fn peek(&self, mut offset: usize) -> (u8, usize) {
        if self.text.bytes().get(offset) == Some(&b'\\') {
            offset = self.after_splices(offset);
        }
        (self.text.bytes().get(offset).copied().unwrap_or(b'\n'), offset + 1)
    }

    /// As in other compilers, blanks may stand between the backslash and the end of the line.
    fn after_splices(&self, mut offset: usize) -> usize {
        let bytes = self.text.bytes();
        while bytes.get(offset) == Some(&b'\\') {
            let end = self.skip_class(BLANK, offset + 1);
            if bytes[end] != b'\n' {
                break;
            }
            offset = end + 1;
        }
        offset
    }

    /// Whether the line feed at `offset` is part of a splice.
    fn is_spliced(&self, offset: usize) -> bool {
        self.text.bytes()[..offset].iter().rfind(|&&byte| !is(BLANK, byte)) == Some(&b'\\')
    }

    /// At a slash: skips the comment that it opens, if it opens one.
    fn skip_comment(&mut self) -> bool {
        let bytes = self.text.bytes();
        let (second, body) = self.peek(self.offset + 1);
        let end = match second {
            b'/' => memchr::memchr_iter(b'\n', &bytes[body..]).map(|at| body + at).find(|&at| !self.is_spliced(at)),
            b'*' => {
                let mut after_stars = memchr::memchr_iter(b'*', &bytes[body..]).map(|at| self.peek(body + at + 1));
                let end = after_stars.find(|&(byte, _)| byte == b'/').map(|(_, end)| end);
                if end.is_none() {
                    self.unclosed_comment = Some(self.span(self.offset, body));
                }
                end
            }
            _ => return false,
        };
        self.offset = end.unwrap_or(bytes.len());
        true
    }

    #[inline]
    fn word(&mut self, interner: &mut Interner) -> (TokenKind, Symbol) {
        let start = self.offset;
        self.offset = self.skip_class(WORD, start + 1);
        let bytes = self.text.bytes();
        if matches!(bytes[self.offset], b'\\' | b'$' | b'"' | b'\'' | 0x80..) {
            self.offset = start;
            return self.unusual_word(interner);
        }
        (TokenKind::Identifier, interner.intern(&bytes[start..self.offset]))
    }

    /// An identifier with splices or extended characters in it, or the prefix of a literal.
    #[cold]
    fn unusual_word(&mut self, interner: &mut Interner) -> (TokenKind, Symbol) {
        let start = self.offset;
        let mut name = String::new();
        while let Some((character, end)) = self.identifier_character(self.offset) {
            name.push(character);
            self.offset = end;
        }
        let is_prefix = match (name.as_str(), self.peek(self.offset).0) {
            ("L", b'"' | b'\'') => true,
            ("u" | "U", b'"' | b'\'') | ("u8", b'"') => self.unicode_literals,
            ("u8", b'\'') => self.c23,
            _ => false,
        };
        if is_prefix {
            self.offset = self.after_splices(self.offset);
            return self.quoted(start, interner);
        }
        (TokenKind::Identifier, interner.intern(name))
    }

    fn identifier_character(&self, offset: usize) -> Option<(char, usize)> {
        let (byte, after) = self.peek(offset);
        let (character, end) = match byte {
            _ if is(WORD, byte) || (byte == b'$' && self.dollars) => return Some((byte as char, after)),
            b'\\' => self.universal_character(after)?,
            0x80.. => self.utf8_character(after - 1)?,
            _ => return None,
        };
        let is_combining_mark = ('\u{300}'..='\u{36f}').contains(&character);
        (!character.is_ascii() && (character.is_alphanumeric() || is_combining_mark)).then_some((character, end))
    }

    fn utf8_character(&self, offset: usize) -> Option<(char, usize)> {
        let bytes = self.text.bytes();
        let character = bytes[offset..bytes.len().min(offset + 4)].utf8_chunks().next()?.valid().chars().next()?;
        Some((character, offset + character.len_utf8()))
    }

    /// After a backslash: `uXXXX` or `UXXXXXXXX` (C17 6.4.3).
    fn universal_character(&self, offset: usize) -> Option<(char, usize)> {
        let (letter, mut offset) = self.peek(offset);
        let digits = match letter {
            b'u' => 4,
            b'U' => 8,
            _ => return None,
        };
        let mut value = 0;
        for _ in 0..digits {
            let (digit, after) = self.peek(offset);
            (value, offset) = (value << 4 | (digit as char).to_digit(16)?, after);
        }
        Some((char::from_u32(value)?, offset))
    }

    /// C17 6.4.8
    fn number(&mut self, interner: &mut Interner) -> (TokenKind, Symbol) {
        let start = self.offset;
        let mut previous = 0;
        loop {
            let (byte, after) = self.peek(self.offset);
            let continues = match byte {
                b'+' | b'-' => matches!(previous, b'e' | b'E' | b'p' | b'P'),
                b'\'' => self.c23 && is(WORD, self.peek(after).0),
                _ => byte == b'.' || is(WORD, byte),
            };
            if !continues {
                return (TokenKind::Number, self.spelling(start, interner));
            }
            (previous, self.offset) = (byte, after);
        }
    }

    /// At a quote: the rest of the literal that began at `start`.
    fn quoted(&mut self, start: usize, interner: &mut Interner) -> (TokenKind, Symbol) {
        let quote = self.text.bytes()[self.offset];
        let (end, is_closed) = self.quoted_end(self.offset);
        self.offset = end;
        let kind = match quote {
            _ if !is_closed => TokenKind::Other,
            b'"' => TokenKind::String,
            _ => TokenKind::Char,
        };
        (kind, self.spelling(start, interner))
    }

    /// The end of the literal whose opening quote is at `offset`, or else of its line; and whether it is closed.
    fn quoted_end(&self, offset: usize) -> (usize, bool) {
        let (quote, mut offset) = self.peek(offset);
        let mut is_escaped = false;
        loop {
            let (byte, after) = self.peek(offset);
            match byte {
                b'\n' => return (after - 1, false),
                _ if byte == quote && !is_escaped => return (after, true),
                _ => (is_escaped, offset) = (byte == b'\\' && !is_escaped, after),
            }
        }
    }

    #[inline]
    fn spelling(&self, start: usize, interner: &mut Interner) -> Symbol {
        let bytes = &self.text.bytes()[start..self.offset];
        if bytes.contains(&b'\n') { interner.intern(self.without_splices(start)) } else { interner.intern(bytes) }
    }

    fn without_splices(&self, start: usize) -> Vec<u8> {
        let bytes = std::iter::successors(Some(self.peek(start)), |&(_, after)| Some(self.peek(after)));
        bytes.take_while(|&(_, after)| after <= self.offset).map(|(byte, _)| byte).collect()
    }

    /// C17 6.4.6, and whatever else starts with neither a letter, a digit nor a quote.
    #[inline]
    fn punctuator(&mut self, first: u8, interner: &mut Interner) -> (TokenKind, Symbol) {
        use Punct::*;
        let one = self.offset + 1;
        let (second, two) = self.peek(one);
        let third_is = |byte| Some(self.peek(two)).filter(|third| third.0 == byte).map(|third| third.1);
        let (punct, end) = match (first, second) {
            (b'(', _) => (LParen, one),
            (b')', _) => (RParen, one),
            (b'[', _) => (LBracket, one),
            (b']', _) => (RBracket, one),
            (b'{', _) => (LBrace, one),
            (b'}', _) => (RBrace, one),
            (b',', _) => (Comma, one),
            (b';', _) => (Semicolon, one),
            (b'?', _) => (Question, one),
            (b'~', _) => (Tilde, one),
            (b'<', b':') => return self.digraph(LBracket, two, interner),
            (b':', b'>') => return self.digraph(RBracket, two, interner),
            (b'<', b'%') => return self.digraph(LBrace, two, interner),
            (b'%', b'>') => return self.digraph(RBrace, two, interner),
            (b'%', b':') => match third_is(b'%').map(|three| self.peek(three)) {
                Some((b':', four)) => return self.digraph(HashHash, four, interner),
                _ => return self.digraph(Hash, two, interner),
            },
            (b'.', b'0'..=b'9') => return self.number(interner),
            (b'.', b'.') => third_is(b'.').map_or((Dot, one), |three| (Ellipsis, three)),
            (b'<', b'<') => third_is(b'=').map_or((Shl, two), |three| (ShlEq, three)),
            (b'>', b'>') => third_is(b'=').map_or((Shr, two), |three| (ShrEq, three)),
            (b'-', b'>') => (Arrow, two),
            (b'-', b'-') => (MinusMinus, two),
            (b'+', b'+') => (PlusPlus, two),
            (b'&', b'&') => (AmpAmp, two),
            (b'|', b'|') => (PipePipe, two),
            (b'#', b'#') => (HashHash, two),
            (b'<', b'=') => (LessEq, two),
            (b'>', b'=') => (GreaterEq, two),
            (b'=', b'=') => (EqEq, two),
            (b'!', b'=') => (BangEq, two),
            (b'+', b'=') => (PlusEq, two),
            (b'-', b'=') => (MinusEq, two),
            (b'*', b'=') => (StarEq, two),
            (b'/', b'=') => (SlashEq, two),
            (b'%', b'=') => (PercentEq, two),
            (b'&', b'=') => (AmpEq, two),
            (b'|', b'=') => (PipeEq, two),
            (b'^', b'=') => (CaretEq, two),
            (b'.', _) => (Dot, one),
            (b':', _) => (Colon, one),
            (b'<', _) => (Less, one),
            (b'>', _) => (Greater, one),
            (b'=', _) => (Eq, one),
            (b'!', _) => (Bang, one),
            (b'+', _) => (Plus, one),
            (b'-', _) => (Minus, one),
            (b'*', _) => (Star, one),
            (b'/', _) => (Slash, one),
            (b'%', _) => (Percent, one),
            (b'&', _) => (Amp, one),
            (b'|', _) => (Pipe, one),
            (b'^', _) => (Caret, one),
            (b'#', _) => (Hash, one),
            _ => return self.other(interner),
        };
        self.offset = end;
        (TokenKind::Punct(punct), Symbol::of_punct(punct))
    }

    /// A digraph keeps its own spelling, which `#` shows.
    #[cold]
    fn digraph(&mut self, punct: Punct, end: usize, interner: &mut Interner) -> (TokenKind, Symbol) {
        let start = std::mem::replace(&mut self.offset, end);
        (TokenKind::Punct(punct), self.spelling(start, interner))
    }

    #[cold]
    fn other(&mut self, interner: &mut Interner) -> (TokenKind, Symbol) {
        let start = self.offset;
        if self.identifier_character(start).is_some() {
            return self.unusual_word(interner);
        }
        self.offset = self.utf8_character(start).map_or(start + 1, |(_, end)| end);
        (TokenKind::Other, self.spelling(start, interner))
    }
}

/// C17 5.2.1.1
pub(crate) fn replace_trigraphs(text: &[u8]) -> Vec<u8> {
    let mut replaced = Vec::with_capacity(text.len());
    for &byte in text {
        let trigraph = replaced.ends_with(b"??").then(|| b"=(/)'<!>-".iter().position(|&last| last == byte));
        match trigraph.flatten() {
            Some(index) => {
                replaced.truncate(replaced.len() - 2);
                replaced.push(b"#[\\]^{|}~"[index]);
            }
            None => replaced.push(byte),
        }
    }
    replaced
}
