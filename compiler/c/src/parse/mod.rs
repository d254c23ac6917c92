//! A recursive-descent parser that checks types as it goes, and so builds the typed tree in one pass.
//!
//! A fault of meaning is reported and leaves an error node. A fault of syntax is reported and returned as
//! [`Reported`], up to the enclosing statement or declaration, whose remaining tokens are skipped.

mod asm;
pub(crate) mod attribute;
mod declaration;
mod declarator;
mod expr;
mod function;
mod initializer;
mod jump;
pub(crate) mod keyword;
mod number;
mod pragma;
mod primary;
mod scope;
mod specifier;
mod stmt;
mod string;
mod tagged;

use ferry_preprocessor::{Interner, Punct, Symbol, Token, TokenKind};
use ferry_source::{Diagnostic, Diagnostics, Span};
use rustc_hash::FxHashMap;

pub(crate) use keyword::Keyword;
pub(crate) use scope::Binding;

use crate::tree::*;
use crate::types::{Alias, FieldDeclaration, IntKind, Length, Packing, Record, Type, TypeKind, Types};
use crate::{Options, directive, grow_stack, limits};
use scope::Namespace;

/// A syntax error, which has been reported.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reported;

pub(crate) type Parse<T> = Result<T, Reported>;

pub(crate) struct Parser<'a> {
    pub unit: Unit,
    pub options: &'a Options,
    pub diagnostics: &'a Diagnostics,
    /// The structure of which a `va_list` is an array of one.
    pub va_list_element: Type,
    /// Compound literals are then static, even within a function.
    pub in_static_initializer: bool,
    /// The expression that was last found in parentheses, which some warnings respect.
    pub parenthesized: Option<ExprId>,
    /// Within an operand that is never evaluated, whose values are not worth a warning.
    pub in_dead_operand: bool,
    /// The last `sizeof variable`, and its variable.
    pub last_size_of: Option<(ExprId, VarId)>,

    tokens: &'a [Token],
    position: usize,
    previous_span: Span,
    depth: u32,
    keywords: Vec<Option<Keyword>>,
    pragmas: pragma::State,

    ordinary: Namespace<Binding>,
    tags: Namespace<Type>,
    local_labels: Namespace<LabelId>,
    /// Everything with linkage, whether or not it is in scope.
    linked: FxHashMap<Symbol, Entity>,
    /// The library functions that were called without a declaration, or with `__builtin_` in front.
    library: FxHashMap<Symbol, FunctionId>,
    strings: FxHashMap<Box<[u8]>, StringId>,
    /// The declarations of array lengths that declarators have left for their statement or expression to evaluate.
    lengths: Vec<StmtId>,
    function: Option<FunctionId>,
    jumps: jump::State,
}

/// translation-unit: external-declaration*
pub(crate) fn parse(tokens: &[Token], names: Interner, options: &Options, diagnostics: &Diagnostics) -> Unit {
    let mut parser = Parser::new(tokens, names, options, diagnostics);
    parser.obey_pragmas();
    while !parser.at_end() {
        parser.recovering(Parser::external_declaration);
    }
    parser.finish_unit();
    directive::finish_parsing(&mut parser);
    parser.unit
}

impl<'a> Parser<'a> {
    fn new(tokens: &'a [Token], names: Interner, options: &'a Options, diagnostics: &'a Diagnostics) -> Parser<'a> {
        let mut parser = Parser {
            options,
            diagnostics,
            va_list_element: Type::ERROR,
            in_static_initializer: false,
            parenthesized: None,
            in_dead_operand: false,
            last_size_of: None,
            tokens,
            position: 0,
            previous_span: Span::NONE,
            depth: 0,
            keywords: keyword::table(&names, options),
            pragmas: pragma::State::default(),
            ordinary: Namespace::new(names.count()),
            tags: Namespace::new(names.count()),
            local_labels: Namespace::new(0),
            linked: FxHashMap::default(),
            library: FxHashMap::default(),
            strings: FxHashMap::default(),
            lengths: Vec::new(),
            function: None,
            jumps: jump::State::default(),
            unit: Unit::new(names, Types::new(options.signed_char)),
        };
        // Room that is not used costs nothing, while growing would leave the old copies behind.
        parser.unit.exprs.reserve(tokens.len());
        parser.predefine_types();
        parser
    }

    fn predefine_types(&mut self) {
        let Unit { names, types, .. } = &mut self.unit;
        let members = [
            ("gp_offset", Type::UINT),
            ("fp_offset", Type::UINT),
            ("overflow_arg_area", Type::VOID_POINTER),
            ("reg_save_area", Type::VOID_POINTER),
        ];
        let fields = members.map(|(name, ty)| {
            let name = Some(names.intern(name));
            FieldDeclaration { name, ty, span: Span::NONE, width: None, aligned: None, packed: false }
        });
        let record = types.records.push(Record::incomplete(Some(names.intern("__va_list_tag")), Span::NONE, false));
        types.complete_record(record, &fields, Packing::default());
        self.va_list_element = types.intern(TypeKind::Record(record));
        let predefined = [
            ("__builtin_va_list", types.array_of(self.va_list_element, Length::Fixed(1))),
            ("__int128_t", Type::int(IntKind::Int128)),
            ("__uint128_t", Type::int(IntKind::UInt128)),
        ];
        for (name, of) in predefined {
            let name = names.intern(name);
            let ty = types.aliased(Alias { name: Some(name), of, align: None, may_alias: false });
            self.ordinary.bind(name, Binding::Typedef(ty), Span::NONE);
        }
    }

    /// The function whose body is being parsed.
    pub(crate) fn current_function(&self) -> Option<FunctionId> {
        self.function
    }

    pub(crate) fn peek(&self) -> Token {
        self.tokens[self.position]
    }

    /// The token so many places after the next one.
    pub(crate) fn peek_ahead(&self, distance: usize) -> Token {
        self.tokens[(self.position + distance).min(self.tokens.len() - 1)]
    }

    /// A place among the tokens, for `rewind`.
    pub(crate) fn checkpoint(&self) -> usize {
        self.position
    }

    /// Goes on parsing from a checkpoint.
    pub(crate) fn rewind(&mut self, checkpoint: usize) {
        self.position = checkpoint;
    }

    /// The span of the token that was last consumed.
    pub(crate) fn previous_span(&self) -> Span {
        self.previous_span
    }

    /// Consumes a token. Pragmas other than directives are obeyed here, so the grammar never sees them.
    pub(crate) fn advance(&mut self) -> Token {
        let token = self.peek();
        if token.kind != TokenKind::Eof {
            self.position += 1;
            self.previous_span = token.span;
            if self.peek().kind == TokenKind::PragmaStart {
                self.obey_pragmas();
            }
        }
        token
    }

    fn at_end(&self) -> bool {
        self.peek().kind == TokenKind::Eof || self.diagnostics.should_stop()
    }

    pub(crate) fn at(&self, punct: Punct) -> bool {
        self.peek().is(punct)
    }

    pub(crate) fn eat(&mut self, punct: Punct) -> bool {
        let found = self.at(punct);
        if found {
            self.advance();
        }
        found
    }

    pub(crate) fn expect(&mut self, punct: Punct) -> Parse<Span> {
        if self.at(punct) {
            return Ok(self.advance().span);
        }
        Err(self.expected(&format!("'{}'", punct.spelling())))
    }

    pub(crate) fn keyword_of(&self, token: Token) -> Option<Keyword> {
        self.keywords.get(token.symbol.index()).copied().flatten().filter(|_| token.kind == TokenKind::Identifier)
    }

    pub(crate) fn keyword(&self) -> Option<Keyword> {
        self.keyword_of(self.peek())
    }

    pub(crate) fn eat_keyword(&mut self, keyword: Keyword) -> bool {
        let found = self.keyword() == Some(keyword);
        if found {
            self.advance();
        }
        found
    }

    /// Whether the token is an identifier that is not a keyword.
    pub(crate) fn is_name(&self, token: Token) -> bool {
        token.kind == TokenKind::Identifier && self.keyword_of(token).is_none()
    }

    pub(crate) fn identifier(&mut self) -> Parse<Token> {
        if self.is_name(self.peek()) { Ok(self.advance()) } else { Err(self.expected("an identifier")) }
    }

    /// Reports that `what` should come next.
    pub(crate) fn expected(&self, what: &str) -> Reported {
        let token = self.peek();
        let spelling = String::from_utf8_lossy(self.unit.names.bytes(token.symbol));
        let missing_at =
            if what == "';'" && !self.previous_span.is_none() { self.previous_span.after() } else { token.span };
        let (span, message) = match token.kind {
            TokenKind::Eof => (self.previous_span.after(), format!("expected {what} at the end of the file")),
            TokenKind::PragmaEnd => (self.previous_span.after(), format!("expected {what} at the end of the pragma")),
            TokenKind::PragmaStart => (missing_at, format!("expected {what} before this directive")),
            TokenKind::Other => match spelling.chars().find(|c| matches!(c, '"' | '\'')) {
                Some(quote) => (token.span, format!("missing the closing {quote} character")),
                None => (token.span, format!("stray '{}' in the program", spelling.escape_debug())),
            },
            TokenKind::String => (missing_at, format!("expected {what} before this string")),
            _ => (missing_at, format!("expected {what} before '{spelling}'")),
        };
        self.syntax_error(span, message)
    }

    pub(crate) fn syntax_error(&self, span: Span, message: impl Into<String>) -> Reported {
        self.diagnostics.error(span, message);
        Reported
    }

    fn report_clash(&self, message: String, span: Span, earlier: Span) {
        self.diagnostics.report(Diagnostic::error(span, message).note(earlier, "the earlier one is here"));
    }

    /// "(" inner ")"
    pub(crate) fn parenthesized<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parse<T>) -> Parse<T> {
        self.expect(Punct::LParen)?;
        let result = self.nested(inner)?;
        self.expect(Punct::RParen)?;
        Ok(result)
    }

    /// Parses one level deeper, within the limit on nesting.
    pub(crate) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parse<T>) -> Parse<T> {
        if self.depth == limits::NESTING {
            let message = format!("this is nested more than {} levels deep", limits::NESTING);
            self.diagnostics.report(Diagnostic::fatal(self.peek().span, message));
            return Err(Reported);
        }
        self.depth += 1;
        let result = grow_stack(|| parse(self));
        self.depth -= 1;
        result
    }

    /// Parses a statement or a declaration; after a syntax error, skips to its end.
    fn recovering(&mut self, parse: impl FnOnce(&mut Self) -> Parse<()>) {
        let start = self.position;
        if parse(self).is_err() {
            self.position =
                if self.diagnostics.should_stop() { self.tokens.len() - 1 } else { self.end_of_item(start) };
            self.obey_pragmas();
        }
    }

    /// Where the item that starts at `start` probably ends, not before the current token.
    fn end_of_item(&self, start: usize) -> usize {
        let (mut braces, mut parentheses, mut in_for_header) = (0, 0, false);
        for (index, &token) in self.tokens.iter().enumerate().skip(start) {
            in_for_header |= braces == 0 && parentheses == 0 && self.keyword_of(token) == Some(Keyword::For);
            let ends = match token.kind {
                TokenKind::Eof => return index,
                TokenKind::Punct(Punct::RBrace) if braces == 0 => return index.max(self.position).max(start + 1),
                TokenKind::Punct(Punct::RBrace) => {
                    braces -= 1;
                    let next = self.tokens[index + 1];
                    let goes_on = matches!(next.kind, TokenKind::Punct(punct) if punct != Punct::RBrace);
                    !goes_on && self.keyword_of(next) != Some(Keyword::Else)
                }
                TokenKind::Punct(punct @ (Punct::LBrace | Punct::LParen | Punct::RParen)) => {
                    braces += i64::from(punct == Punct::LBrace);
                    parentheses += i64::from(punct == Punct::LParen) - i64::from(punct == Punct::RParen);
                    in_for_header &= parentheses > 0;
                    false
                }
                TokenKind::Punct(Punct::Semicolon) => !in_for_header,
                TokenKind::PragmaEnd => true,
                _ => false,
            };
            if ends && braces == 0 && index + 1 >= self.position + usize::from(token.kind != TokenKind::PragmaEnd) {
                return index + 1;
            }
        }
        self.tokens.len() - 1
    }

    /// Skips a bracketed group, whose opening bracket is next.
    pub(crate) fn skip_group(&mut self) -> Parse<()> {
        let mut depth = 0usize;
        loop {
            match self.peek().kind {
                TokenKind::Punct(Punct::LParen | Punct::LBracket | Punct::LBrace) => depth += 1,
                TokenKind::Punct(Punct::RParen | Punct::RBracket | Punct::RBrace) => depth = depth.saturating_sub(1),
                TokenKind::Eof | TokenKind::PragmaEnd => return Err(self.expected("')'")),
                _ => {}
            }
            self.advance();
            if depth == 0 {
                return Ok(());
            }
        }
    }

    /// Consumes the rest of a pragma, with its end.
    pub(crate) fn skip_pragma(&mut self) {
        while !matches!(self.advance().kind, TokenKind::PragmaEnd | TokenKind::Eof) {}
    }
}
