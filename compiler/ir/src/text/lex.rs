//! Splits the text form into tokens.

/// A word, a quoted string with its quotes (and `@`), a punctuation mark, or `"\n"`.
#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub text: &'a str,
    pub line: u32,
}

/// Blank lines and comments give no tokens.
pub fn tokens(source: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    for (line, text) in (1..).zip(source.lines()) {
        let before = tokens.len();
        let mut rest = text.trim_start();
        while !rest.is_empty() && !rest.starts_with(';') {
            let (text, after) = rest.split_at(token_length(rest));
            tokens.push(Token { text, line });
            rest = after.trim_start();
        }
        if tokens.len() > before {
            tokens.push(Token { text: "\n", line });
        }
    }
    tokens
}

fn token_length(text: &str) -> usize {
    if text.starts_with('"') || text.starts_with("@\"") {
        return text.match_indices('"').nth(1).map_or(text.len(), |(end, _)| end + 1);
    }
    let is_loc = text.starts_with('!');
    let ends_word = |c: char| c.is_whitespace() || "(){},=;".contains(c) || (c == ':' && !is_loc);
    match text.find(ends_word) {
        Some(0) => 1,
        Some(end) => end,
        None => text.len(),
    }
}

/// Quotes bytes. All but printable ASCII, and quotes and backslashes too, become a backslash and two hex digits.
pub fn quote(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for &byte in bytes {
        match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => text.push(byte.into()),
            _ => text.push_str(&format!("\\{byte:02x}")),
        }
    }
    text + "\""
}

pub fn unquote(text: &str) -> Option<Vec<u8>> {
    let mut parts = text.strip_prefix('"')?.strip_suffix('"')?.split('\\');
    let mut bytes = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (digits, rest) = part.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
        bytes.extend_from_slice(rest.as_bytes());
    }
    Some(bytes)
}
