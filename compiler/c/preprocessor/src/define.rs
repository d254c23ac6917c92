//! Macro definitions (C17 6.10.3). A body is parsed once, into the pieces that substitution works on.

use crate::builtin::Builtin;
use crate::stream::Preprocessor;
use crate::{Punct, Symbol, Token, TokenFlags, TokenKind, warnings};
use ferry_source::{Diagnostic, Span};
use rustc_hash::FxHashMap;
use std::cell::Cell;
use std::rc::Rc;

pub(crate) struct Macro {
    pub name: Token,
    pub kind: MacroKind,
    pub parameters: Vec<Symbol>,
    pub body: Vec<Piece>,
    pub body_span: Span,
    pub is_expanding: Cell<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum MacroKind {
    Object,
    Function,
    /// A function whose last parameter takes all the remaining arguments.
    Variadic,
    Builtin(Builtin),
    /// Not a macro, but a name that `#pragma GCC poison` forbids.
    Poison,
}

#[derive(Clone, Copy)]
pub(crate) struct Piece {
    pub token: Token,
    pub kind: PieceKind,
    /// It follows `#`.
    pub stringifies: bool,
    /// It is followed by `##`.
    pub pastes: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PieceKind {
    Token,
    Parameter(u32),
    /// `__VA_OPT__`, whose contents are this many of the next pieces.
    Optional(u32),
}

type Result<T> = std::result::Result<T, (Span, &'static str)>;

impl Macro {
    pub fn without_body(name: Token, kind: MacroKind) -> Macro {
        Macro { name, kind, parameters: vec![], body: vec![], body_span: Span::NONE, is_expanding: Cell::new(false) }
    }

    /// C17 6.10.3p2
    fn is_same_as(&self, other: &Macro) -> bool {
        let essence =
            |piece: &Piece| (piece.token.symbol, piece.token.flags, piece.kind, piece.stringifies, piece.pastes);
        self.kind == other.kind
            && self.parameters == other.parameters
            && self.body.iter().map(essence).eq(other.body.iter().map(essence))
    }
}

impl Preprocessor<'_> {
    #[inline]
    pub fn macro_named(&self, name: Symbol) -> Option<&Rc<Macro>> {
        self.macros.get(name.index())?.as_ref()
    }

    pub fn is_defined(&self, name: Symbol) -> bool {
        self.macro_named(name).is_some_and(|found| found.kind != MacroKind::Poison)
    }

    pub fn set_macro(&mut self, name: Symbol, definition: Option<Rc<Macro>>) -> Option<Rc<Macro>> {
        if name.index() >= self.macros.len() {
            self.macros.resize(2 * self.interner.count(), None);
        }
        std::mem::replace(&mut self.macros[name.index()], definition)
    }

    /// The first token of `line`, which must be an identifier.
    pub fn macro_name(&mut self, directive: Token, line: &[Token]) -> Option<Token> {
        let name = line.first().copied();
        let valid = name.filter(|name| name.kind == TokenKind::Identifier && name.symbol != self.names.defined);
        if valid.is_none() {
            self.error(name.unwrap_or(directive).span, format!("#{} needs a macro name", self.spelling(directive)));
        }
        valid
    }

    pub fn undef_directive(&mut self, directive: Token, line: &[Token]) {
        if let Some(name) = self.macro_name(directive, line) {
            self.warn_of_extra_tokens(&line[1..]);
            self.set_macro(name.symbol, None);
        }
    }

    pub fn define_directive(&mut self, directive: Token, line: &[Token]) {
        let Some(name) = self.macro_name(directive, line) else { return };
        let definition = match self.parse_definition(name, &line[1..]) {
            Ok(definition) => Rc::new(definition),
            Err((span, message)) => return self.error(span, message),
        };
        if let Some(previous) = self.set_macro(name.symbol, Some(definition.clone()))
            && !previous.is_same_as(&definition)
        {
            let message = format!("the macro '{}' is redefined", self.spelling(name));
            let warning = Diagnostic::warning(warnings::MACRO_REDEFINED, name.span, message);
            self.report(match previous.kind {
                MacroKind::Builtin(_) => warning,
                _ => warning.note(previous.name.span, "the previous definition is here"),
            });
        }
    }

    fn parse_definition(&self, name: Token, mut rest: &[Token]) -> Result<Macro> {
        let mut definition = Macro::without_body(name, MacroKind::Object);
        let mut indices = FxHashMap::default();
        if rest.first().is_some_and(|open| open.is(Punct::LParen) && !open.flags.contains(TokenFlags::AFTER_SPACE)) {
            let close = rest.iter().position(|token| token.is(Punct::RParen));
            let close = close.ok_or((rest[0].span, "the list of parameters has no ')'"))?;
            self.parse_parameters(&rest[..=close], &mut definition, &mut indices)?;
            rest = &rest[close + 1..];
        }
        if let (Some(first), Some(last)) = (rest.first(), rest.last()) {
            definition.body_span = first.span.to(last.span);
            definition.body.reserve_exact(rest.len());
            self.parse_body(rest, &indices, false, &mut definition)?;
            definition.body[0].token.flags = TokenFlags::empty();
        }
        Ok(definition)
    }

    /// `( )`, `( a , b )`, `( a , ... )` or GNU C's `( a , rest ... )`
    fn parse_parameters(
        &self,
        list: &[Token],
        definition: &mut Macro,
        indices: &mut FxHashMap<Symbol, u32>,
    ) -> Result<()> {
        definition.kind = MacroKind::Function;
        let inside = &list[1..list.len() - 1];
        for parameter in inside.split(|token| token.is(Punct::Comma)).filter(|_| !inside.is_empty()) {
            let span = parameter.first().unwrap_or(&list[0]).span;
            let is_name = |token: &Token| token.kind == TokenKind::Identifier;
            let (name, kind) = match parameter {
                _ if definition.kind == MacroKind::Variadic => return Err((span, "no parameter may follow '...'")),
                [name] if is_name(name) => (name.symbol, MacroKind::Function),
                [dots] if dots.is(Punct::Ellipsis) => (self.names.va_args, MacroKind::Variadic),
                [name, dots] if is_name(name) && dots.is(Punct::Ellipsis) => (name.symbol, MacroKind::Variadic),
                _ => return Err((span, "expected the name of a parameter")),
            };
            if indices.insert(name, definition.parameters.len() as u32).is_some() {
                return Err((span, "two parameters have this name"));
            }
            definition.parameters.push(name);
            definition.kind = kind;
        }
        Ok(())
    }

    fn parse_body(
        &self,
        mut rest: &[Token],
        indices: &FxHashMap<Symbol, u32>,
        in_optional: bool,
        definition: &mut Macro,
    ) -> Result<()> {
        let is_variadic = definition.kind == MacroKind::Variadic;
        let kind_of = |token: &Token| match indices.get(&token.symbol) {
            Some(&index) => PieceKind::Parameter(index),
            None if is_variadic && token.symbol == self.names.va_opt => PieceKind::Optional(0),
            None => PieceKind::Token,
        };
        let mut previous: Option<usize> = None;
        while let Some(&token) = rest.split_off_first() {
            if token.is(Punct::HashHash) {
                let left =
                    previous.filter(|_| !rest.is_empty()).ok_or((token.span, "'##' needs a token on each side"))?;
                definition.body[left].pastes = true;
                continue;
            }
            let mut piece = Piece { token, kind: kind_of(&token), stringifies: false, pastes: false };
            if token.is(Punct::Hash) && definition.kind != MacroKind::Object {
                match rest.first().filter(|operand| kind_of(operand) != PieceKind::Token) {
                    Some(operand) => {
                        (piece.token.symbol, piece.kind, piece.stringifies) = (operand.symbol, kind_of(operand), true);
                        rest = &rest[1..];
                    }
                    None if self.options.assembly => {}
                    None => return Err((token.span, "'#' must be followed by a parameter")),
                }
            }
            let index = definition.body.len();
            previous = Some(index);
            definition.body.push(piece);
            if let PieceKind::Optional(_) = piece.kind {
                let contents = split_off_bracketed(&mut rest).filter(|_| !in_optional);
                let contents = contents.ok_or((token.span, "expected '__VA_OPT__(…)', with no other inside it"))?;
                self.parse_body(contents, indices, true, definition)?;
                definition.body[index].kind = PieceKind::Optional((definition.body.len() - index - 1) as u32);
            }
        }
        Ok(())
    }
}

/// Takes balanced parentheses off the front of `tokens`, and returns what is between them.
fn split_off_bracketed<'a>(tokens: &mut &'a [Token]) -> Option<&'a [Token]> {
    tokens.first().filter(|open| open.is(Punct::LParen))?;
    let mut depth = 0;
    let close = tokens.iter().position(|token| {
        depth += i64::from(token.is(Punct::LParen)) - i64::from(token.is(Punct::RParen));
        depth == 0
    })?;
    Some(&tokens.split_off(..=close)?[1..close])
}
