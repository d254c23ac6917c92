//! Character constants and string literals (C17 6.4.4.4 and 6.4.5). Source text is UTF-8, but a narrow string keeps
//! whatever bytes it was written with.

use ferry_preprocessor::{Standard, Symbol, Token, TokenKind};
use ferry_source::Span;

use super::{Parse, Parser};
use crate::constant::IntFormat;
use crate::tree::{ExprId, ExprKind, StringId};
use crate::types::{IntKind, Length, Type};
use crate::warnings;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Encoding {
    Plain,
    Utf8,
    Utf16,
    Utf32,
    Wide,
}

impl Encoding {
    /// Splits a literal's spelling into its encoding and what is between its quotes.
    fn split(spelling: &[u8]) -> (Encoding, &[u8]) {
        let (encoding, prefix) = match spelling {
            [b'u', b'8', ..] => (Encoding::Utf8, 2),
            [b'u', ..] => (Encoding::Utf16, 1),
            [b'U', ..] => (Encoding::Utf32, 1),
            [b'L', ..] => (Encoding::Wide, 1),
            _ => (Encoding::Plain, 0),
        };
        (encoding, spelling.get(prefix + 1..spelling.len() - 1).unwrap_or_default())
    }

    fn unit(self, standard: Standard) -> IntKind {
        match self {
            Encoding::Utf8 if standard >= Standard::C23 => IntKind::UChar,
            Encoding::Plain | Encoding::Utf8 => IntKind::Char,
            Encoding::Utf16 => IntKind::UShort,
            Encoding::Utf32 => IntKind::UInt,
            Encoding::Wide => IntKind::Int,
        }
    }
}

/// Appends a character in the UTF whose code units have `width` bytes.
fn encode(character: char, width: usize, bytes: &mut Vec<u8>) {
    match width {
        1 => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        2 => bytes.extend(character.encode_utf16(&mut [0; 2]).iter().flat_map(|unit| unit.to_le_bytes())),
        _ => bytes.extend(u32::from(character).to_le_bytes()),
    }
}

/// Takes up to `most` digits from the front of `text`; gives their value and how many there were.
fn take_digits(text: &mut &[u8], radix: u32, most: usize) -> (u64, usize) {
    let digits = text.iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
    let (value, count) = digits.fold((0u64, 0), |(value, count), digit| {
        (value.saturating_mul(radix.into()).saturating_add(digit.into()), count + 1)
    });
    *text = &text[count..];
    (value, count)
}

impl Parser<'_> {
    pub(super) fn character_constant(&mut self) -> ExprId {
        let token = self.advance();
        let encoding = Encoding::split(self.unit.names.bytes(token.symbol)).0;
        let unit = encoding.unit(self.options.standard);
        let mut bytes = Vec::new();
        self.decode(token, unit.size() as usize, &mut bytes);
        let mut units = bytes
            .chunks(unit.size() as usize)
            .map(|unit| unit.iter().rev().fold(0, |value, &byte| value << 8 | i128::from(byte)));
        let value = match (units.len(), encoding) {
            (0, _) => return self.invalid(token.span, "this character constant is empty"),
            (1, _) => IntFormat::of(self.types(), Type::int(unit)).wrap(units.next().unwrap_or(0)),
            (_, Encoding::Plain) => {
                self.diagnostics.warn(
                    warnings::MULTICHAR,
                    token.span,
                    "this character constant has more than one character",
                );
                units.fold(0, |value, unit| (value << 8 | unit) & 0xffff_ffff)
            }
            _ => return self.invalid(token.span, "this character constant does not fit its type"),
        };
        self.int_constant(value, if encoding == Encoding::Plain { Type::INT } else { Type::int(unit) }, token.span)
    }

    /// string-literal+
    pub(super) fn string_literal(&mut self) -> Parse<ExprId> {
        let start = self.peek().span;
        let (string, unit) = self.joined_strings()?;
        Ok(self.string_expression(string, unit, start.to(self.previous_span)))
    }

    pub(crate) fn narrow_string(&mut self) -> Parse<StringId> {
        let span = self.peek().span;
        let (string, unit) = self.joined_strings()?;
        if unit.size() == 1 { Ok(string) } else { Err(self.syntax_error(span, "a wide string is not allowed here")) }
    }

    pub(crate) fn string_text(&mut self) -> Parse<String> {
        self.narrow_string().map(|string| self.unit.text(string))
    }

    /// A string literal that holds this text.
    pub(crate) fn string_constant(&mut self, text: &str, span: Span) -> ExprId {
        let string = self.intern_string([text.as_bytes(), &[0]].concat());
        self.string_expression(string, IntKind::Char, span)
    }

    pub(super) fn string_of_symbol(&mut self, symbol: Symbol) -> StringId {
        self.intern_string([self.unit.names.bytes(symbol), &[0]].concat())
    }

    fn string_expression(&mut self, string: StringId, unit: IntKind, span: Span) -> ExprId {
        let length = self.unit.strings[string].len() as u64 / unit.size();
        let ty = self.unit.types.array_of(Type::int(unit), Length::Fixed(length));
        self.add_expr(ExprKind::String(string), ty, span)
    }

    fn intern_string(&mut self, bytes: Vec<u8>) -> StringId {
        *self.strings.entry(bytes.into()).or_insert_with_key(|bytes| self.unit.strings.push(bytes.clone()))
    }

    fn joined_strings(&mut self) -> Parse<(StringId, IntKind)> {
        let mut pieces = smallvec::SmallVec::<[Token; 4]>::new();
        let mut encoding = Encoding::Plain;
        while self.peek().kind == TokenKind::String {
            let token = self.advance();
            match Encoding::split(self.unit.names.bytes(token.symbol)).0 {
                Encoding::Plain => {}
                own if encoding == Encoding::Plain || encoding == own => encoding = own,
                _ => self.diagnostics.error(token.span, "strings with different prefixes cannot be joined"),
            }
            pieces.push(token);
        }
        if pieces.is_empty() {
            return Err(self.expected("a string"));
        }
        let unit = encoding.unit(self.options.standard);
        let mut bytes = Vec::new();
        pieces.into_iter().for_each(|piece| self.decode(piece, unit.size() as usize, &mut bytes));
        encode('\0', unit.size() as usize, &mut bytes);
        Ok((self.intern_string(bytes), unit))
    }

    /// Appends a literal's code units, each of `width` bytes.
    fn decode(&self, token: Token, width: usize, bytes: &mut Vec<u8>) {
        let mut text = Encoding::split(self.unit.names.bytes(token.symbol)).1;
        while !text.is_empty() {
            let (plain, rest) = text.split_at(text.iter().position(|&byte| byte == b'\\').unwrap_or(text.len()));
            match str::from_utf8(plain) {
                _ if width == 1 => bytes.extend_from_slice(plain),
                Ok(plain) => plain.chars().for_each(|character| encode(character, width, bytes)),
                Err(_) => self.diagnostics.error(token.span, "a wide literal must be written in UTF-8"),
            }
            text = rest.get(1..).unwrap_or_default();
            if !text.is_empty() {
                self.escape(&mut text, width, bytes, token.span);
            }
        }
    }

    /// Decodes the escape sequence whose backslash came just before `text`.
    fn escape(&self, text: &mut &[u8], width: usize, bytes: &mut Vec<u8>, span: Span) {
        let letter = text[0];
        if !matches!(letter, b'0'..=b'7') {
            *text = &text[1..];
        }
        let value = match letter {
            b'0'..=b'7' => take_digits(text, 8, 3).0,
            b'x' => match take_digits(text, 16, usize::MAX) {
                (_, 0) => return self.diagnostics.error(span, "'\\x' is not followed by a hexadecimal digit"),
                (value, _) => value,
            },
            b'u' | b'U' => {
                let wanted = if letter == b'u' { 4 } else { 8 };
                let (value, count) = take_digits(text, 16, wanted);
                return match char::from_u32(value as u32).filter(|_| count == wanted) {
                    Some(character) => encode(character, width, bytes),
                    None => self.diagnostics.error(span, "this universal character name is not valid"),
                };
            }
            b'a' => 7,
            b'b' => 8,
            b't' => 9,
            b'n' => 10,
            b'v' => 11,
            b'f' => 12,
            b'r' => 13,
            b'e' | b'E' => 27,
            b'\\' | b'\'' | b'"' | b'?' | b'(' | b'[' | b'{' | b'%' => letter.into(),
            _ => {
                self.diagnostics.warn(
                    warnings::UNKNOWN_ESCAPE,
                    span,
                    format!("unknown escape sequence '\\{}'", letter.escape_ascii()),
                );
                letter.into()
            }
        };
        if value >> (8 * width) != 0 {
            self.diagnostics.warn(warnings::OVERFLOW, span, "an escape sequence here is out of its type's range");
        }
        bytes.extend_from_slice(&value.to_le_bytes()[..width]);
    }
}
