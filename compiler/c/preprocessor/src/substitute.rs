//! Builds a macro's replacement from its body and its arguments: parameters, `#`, `##` and `__VA_OPT__`
//! (C23 6.10.5.1 to 6.10.5.3).

use crate::define::{Macro, MacroKind, Piece, PieceKind};
use crate::expand::{Arguments, SPACING};
use crate::stream::Preprocessor;
use crate::{Punct, Token, TokenFlags, TokenKind};
use ferry_source::Span;

struct Call<'c> {
    name: Token,
    definition: &'c Macro,
    arguments: &'c mut Arguments,
    /// Moves a span of the body into this expansion.
    shift: u32,
}

impl Preprocessor<'_> {
    pub fn substitute(&mut self, name: Token, definition: &Macro, arguments: &mut Arguments, result: &mut Vec<Token>) {
        if definition.body.is_empty() || !self.spend(definition.body.len(), name.span) {
            return;
        }
        let Some(shift) = self.diagnostics.sources.add_expansion(name.span, definition.body_span) else {
            return self.refuse_expansion(name.span);
        };
        self.substitute_pieces(&definition.body, &mut Call { name, definition, arguments, shift }, result);
    }

    fn substitute_pieces(&mut self, mut pieces: &[Piece], call: &mut Call, result: &mut Vec<Token>) {
        // The piece before `##`, and whether the tokens pasted so far are more than a placemarker.
        let mut left: Option<(&Piece, bool)> = None;
        let mut spacing = TokenFlags::empty();
        while let Some(piece) = pieces.split_off_first() {
            let Span { start, end } = piece.token.span;
            let span = Span::new(start.wrapping_add(call.shift), end.wrapping_add(call.shift));
            let start = result.len();
            match piece.kind {
                PieceKind::Token => result.push(Token { span, ..piece.token }),
                PieceKind::Parameter(index) => {
                    let as_written = piece.stringifies || piece.pastes || left.is_some();
                    self.push_argument(index as usize, as_written, call, result);
                }
                PieceKind::Optional(length) => {
                    let contents = pieces.split_off(..length as usize).unwrap_or_default();
                    if !self.expanded_argument(call.arguments, call.definition.parameters.len() - 1).is_empty() {
                        self.substitute_pieces(contents, call, result);
                    }
                }
            }
            if piece.stringifies {
                let string = self.stringify(&result[start..], span);
                result.splice(start.., [string]);
            }
            let mut is_present = result.len() > start;
            match left {
                Some((comma, true)) if comma.token.is(Punct::Comma) && call.is_rest(piece) => {
                    result.truncate(result.len() - usize::from(call.arguments.rest_is_absent));
                }
                Some((_, true)) => {
                    self.paste_at(start, result);
                    is_present = true;
                }
                _ => {
                    spacing |= if left.is_none() { piece.token.flags } else { TokenFlags::empty() };
                    if let Some(first) = result.get_mut(start) {
                        first.flags = (first.flags - SPACING) | std::mem::take(&mut spacing);
                    }
                }
            }
            left = piece.pastes.then_some((piece, is_present));
        }
    }

    fn push_argument(&mut self, index: usize, as_written: bool, call: &mut Call, result: &mut Vec<Token>) {
        let range = match as_written {
            true => call.arguments.list[index].written.clone(),
            false => self.expanded_argument(call.arguments, index),
        };
        if self.spend(range.len(), call.name.span) {
            result.extend_from_slice(&call.arguments.tokens[range]);
        }
    }

    /// C17 6.10.3.2
    fn stringify(&mut self, tokens: &[Token], span: Span) -> Token {
        let mut text = vec![b'"'];
        for (index, token) in tokens.iter().enumerate() {
            if !self.spend(self.interner.bytes(token.symbol).len(), span) {
                break;
            }
            if index > 0 && token.flags.contains(TokenFlags::AFTER_SPACE) {
                text.push(b' ');
            }
            let spelling = self.interner.bytes(token.symbol);
            match token.kind {
                TokenKind::Other if spelling == b"\\" && index + 1 < tokens.len() => text.push(b'\\'),
                _ => push_escaped(&mut text, spelling),
            }
        }
        text.push(b'"');
        Token { kind: TokenKind::String, flags: TokenFlags::empty(), symbol: self.interner.intern(text), span }
    }

    /// Joins the token at `index`, if there is one, to the one before it (C17 6.10.3.3).
    fn paste_at(&mut self, index: usize, tokens: &mut Vec<Token>) {
        let (left, Some(&right)) = (tokens[index - 1], tokens.get(index)) else { return };
        let text = [left, right].map(|token| self.interner.bytes(token.symbol)).concat();
        let is_word =
            left.kind == TokenKind::Identifier && text.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if !self.spend(text.len(), left.span) {
            return;
        }
        let (kind, symbol) = if is_word {
            (TokenKind::Identifier, self.interner.intern(text))
        } else {
            match self.lex(text.clone(), left.span)[..] {
                [token] if self.interner.bytes(token.symbol) == text => (token.kind, token.symbol),
                _ if self.options.assembly => return tokens[index].flags.remove(SPACING),
                _ => {
                    let (first, second) = (self.spelling(left), self.spelling(right));
                    return self.error(left.span, format!("pasting '{first}' and '{second}' does not give one token"));
                }
            }
        };
        tokens[index - 1] = Token { kind, symbol, flags: left.flags & SPACING, span: left.span };
        tokens.remove(index);
    }

    /// The contents of a string literal, with `\"` and `\\` undone (C17 6.10.9).
    pub fn destringize(&self, token: Token) -> Option<Vec<u8>> {
        let spelling = (token.kind == TokenKind::String).then(|| self.interner.bytes(token.symbol))?;
        let mut rest = &spelling[spelling.iter().position(|&byte| byte == b'"')? + 1..spelling.len() - 1];
        let mut text = Vec::with_capacity(rest.len());
        while let [b'\\', byte @ (b'"' | b'\\'), tail @ ..] | [byte, tail @ ..] = rest {
            text.push(*byte);
            rest = tail;
        }
        Some(text)
    }
}

impl Call<'_> {
    /// Whether `piece` is the variable arguments. In GNU C, `, ## __VA_ARGS__` drops the comma if they are absent.
    fn is_rest(&self, piece: &Piece) -> bool {
        let last = (self.definition.parameters.len() as u32).wrapping_sub(1);
        self.definition.kind == MacroKind::Variadic && piece.kind == PieceKind::Parameter(last) && !piece.stringifies
    }
}

/// Appends `bytes` as they are written within a string literal.
pub(crate) fn push_escaped(text: &mut Vec<u8>, bytes: &[u8]) {
    for &byte in bytes {
        match byte {
            b'"' | b'\\' => text.extend([b'\\', byte]),
            b'\n' => text.extend(b"\\n"),
            _ => text.push(byte),
        }
    }
}
