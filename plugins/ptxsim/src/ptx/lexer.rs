//! Splits PTX text into tokens. Dots do not end a word, so `ld.global.u32` and `%tid.x` are one token each.

use super::LoadError;
use super::syntax::Number;

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub text: &'a str,
    pub line: u32,
}

pub fn tokens(text: &str) -> Result<Vec<Token<'_>>, LoadError> {
    let mut tokens = Vec::with_capacity(text.len() / 5);
    let (mut rest, mut line) = (text, 1);
    while let Some(&first) = rest.as_bytes().first() {
        let unterminated = |what| LoadError { line, message: format!("unterminated {what}") };
        let (length, is_token) = match first {
            b' ' | b'\t' | b'\r' => (1, false),
            b'\n' => {
                line += 1;
                (1, false)
            }
            b'/' if rest.starts_with("//") => (rest.find('\n').unwrap_or(rest.len()), false),
            b'/' if rest.starts_with("/*") => {
                let length = rest[2..].find("*/").ok_or_else(|| unterminated("comment"))? + 4;
                line += rest[..length].matches('\n').count() as u32;
                (length, false)
            }
            b'"' => (string_length(rest.as_bytes()).ok_or_else(|| unterminated("string"))?, true),
            _ if first == b'%' || is_word_byte(first) => (word_length(rest.as_bytes()), true),
            _ => (rest.ceil_char_boundary(1), true),
        };
        if is_token {
            tokens.push(Token { text: &rest[..length], line });
        }
        rest = &rest[length..];
    }
    Ok(tokens)
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'.')
}

fn word_length(text: &[u8]) -> usize {
    let is_decimal = |digits: &[u8]| digits.iter().all(|byte| byte.is_ascii_digit() || *byte == b'.');
    let mut length = 1;
    loop {
        length += match &text[length..] {
            [b'e' | b'E', b'+' | b'-', ..] if is_decimal(&text[..length]) => 2,
            // Each directive is a token of its own, even in `.ptr.global`.
            [b'.', ..] if text[0] == b'.' => return length,
            [b':', b':', ..] => 2,
            [byte, ..] if is_word_byte(*byte) => 1,
            _ => return length,
        };
    }
}

fn string_length(text: &[u8]) -> Option<usize> {
    let mut length = 1;
    loop {
        length += match text.get(length)? {
            b'"' => return Some(length + 1),
            b'\\' => 2,
            _ => 1,
        };
    }
}

/// The text of a string token, without its quotes and escapes.
pub fn unquote(token: &str) -> Option<String> {
    let mut rest = token.strip_prefix('"')?.strip_suffix('"')?.as_bytes();
    let mut bytes = Vec::new();
    loop {
        let (byte, length) = match *rest {
            [] => return Some(String::from_utf8_lossy(&bytes).into_owned()),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => ((a & 7) << 6 | (b & 7) << 3 | c & 7, 4),
            [b'\\', byte, ..] => (byte, 2),
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

/// A constant as the PTX ISA's "Constants" spells it.
pub fn number(text: &str) -> Option<Number> {
    let integer = |digits: &str, radix| u64::from_str_radix(digits.trim_end_matches('U'), radix).ok();
    match text.split_at_checked(2) {
        _ if !text.starts_with(|first: char| first.is_ascii_digit()) => None,
        Some(("0f" | "0F", digits)) if digits.len() == 8 => Some(Number::Single(integer(digits, 16)? as u32)),
        Some(("0d" | "0D", digits)) if digits.len() == 16 => Some(Number::Double(f64::from_bits(integer(digits, 16)?))),
        Some(("0x" | "0X", digits)) => integer(digits, 16).map(Number::Integer),
        Some(("0b" | "0B", digits)) => integer(digits, 2).map(Number::Integer),
        _ if text.contains(['.', 'e', 'E']) => text.parse().ok().map(Number::Double),
        _ => integer(text, if text.starts_with('0') { 8 } else { 10 }).map(Number::Integer),
    }
}
