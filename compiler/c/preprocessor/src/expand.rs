//! Macro replacement (C17 6.10.3): recognises a use, gathers its arguments, and has the result scanned again.

use crate::define::{Macro, MacroKind};
use crate::stream::{FENCE, Preprocessor};
use crate::{Punct, Token, TokenFlags, TokenKind, limits};
use ferry_source::{Diagnostic, Span};
use smallvec::SmallVec;
use std::ops::Range;
use std::rc::Rc;

/// The arguments of one use of a macro.
pub(crate) struct Arguments {
    /// The arguments as written, and after them those expansions that have been needed.
    pub tokens: Vec<Token>,
    pub list: SmallVec<[Argument; 4]>,
    /// Nothing, not even a comma, was written for the variable arguments.
    pub rest_is_absent: bool,
}

pub(crate) struct Argument {
    pub written: Range<usize>,
    expanded: Option<Range<usize>>,
}

pub(crate) const SPACING: TokenFlags = TokenFlags::AFTER_SPACE.union(TokenFlags::STARTS_LINE);

impl Preprocessor<'_> {
    /// The next token that is not the use of a macro.
    #[inline]
    pub fn next_expanded(&mut self) -> Token {
        loop {
            let mut token = self.next_raw();
            if !self.spacing.is_empty() {
                let spacing = std::mem::take(&mut self.spacing);
                token.flags |= if token.kind == TokenKind::Eof { TokenFlags::empty() } else { spacing };
            }
            let Some(definition) = self.expandable(&mut token) else { return token };
            if !self.expand(token, definition.clone()) {
                return token;
            }
        }
    }

    /// The macro that `token` may be replaced by. One that names a macro being rescanned is marked for good.
    #[inline]
    fn expandable(&self, token: &mut Token) -> Option<&Rc<Macro>> {
        let definition = self.macro_named(token.symbol)?;
        if definition.is_expanding.get() {
            token.flags |= TokenFlags::NEVER_EXPAND;
        }
        (!token.flags.contains(TokenFlags::NEVER_EXPAND)).then_some(definition)
    }

    /// Replaces the macro `name` and its arguments, and says whether it did.
    #[inline(never)]
    fn expand(&mut self, name: Token, definition: Rc<Macro>) -> bool {
        if self.nesting == 0 && self.rescanning.is_empty() {
            self.start_work();
        }
        let mut arguments = match definition.kind {
            MacroKind::Builtin(builtin) => return self.expand_builtin(name, builtin),
            MacroKind::Poison => {
                self.error(name.span, format!("'{}' has been poisoned", self.spelling(name)));
                return false;
            }
            MacroKind::Object => Arguments { tokens: self.buffer(), list: SmallVec::new(), rest_is_absent: true },
            MacroKind::Function | MacroKind::Variadic => match self.checked_arguments(name, &definition) {
                Some(arguments) => arguments,
                None => return false,
            },
        };
        let mut result = self.buffer();
        self.substitute(name, &definition, &mut arguments, &mut result);
        self.spacing = name.flags & SPACING;
        if let Some(first) = result.first_mut() {
            first.flags -= SPACING;
            definition.is_expanding.set(true);
            self.rescanning.push((definition, self.pending.len()));
            self.push_front(&result);
        }
        self.recycle(result);
        self.recycle(arguments.tokens);
        true
    }

    fn checked_arguments(&mut self, name: Token, definition: &Macro) -> Option<Arguments> {
        let wanted = definition.parameters.len();
        let is_variadic = definition.kind == MacroKind::Variadic;
        let mut arguments = self.arguments(name, if is_variadic { wanted } else { usize::MAX })?;
        if arguments.tokens.is_empty() && arguments.list.len() == 1 && (wanted == 0 || (is_variadic && wanted == 1)) {
            arguments.list.clear();
        }
        let given = arguments.list.len();
        if is_variadic && given + 1 == wanted {
            arguments.rest_is_absent = true;
            arguments.list.push(Argument { written: 0..0, expanded: None });
        } else if given != wanted {
            let (bound, least) = if is_variadic { ("at least ", wanted - 1) } else { ("", wanted) };
            let plural = if least == 1 { "" } else { "s" };
            let message =
                format!("the macro '{}' takes {bound}{least} argument{plural}, not {given}", self.spelling(name));
            self.report(Diagnostic::error(name.span, message).note(definition.name.span, "it is defined here"));
            return None;
        }
        Some(arguments)
    }

    /// Reads a list in parentheses, if one follows `name`, and splits it into at most `most` arguments.
    pub fn arguments(&mut self, name: Token, most: usize) -> Option<Arguments> {
        if !self.next_is_lparen() {
            return None;
        }
        self.next_raw();
        let mut arguments = Arguments { tokens: self.buffer(), list: SmallVec::new(), rest_is_absent: false };
        let was_in_arguments = std::mem::replace(&mut self.in_arguments, true);
        let (mut depth, mut start) = (0_usize, 0);
        let last = loop {
            let mut token = self.next_raw();
            let is_separator = token.is(Punct::Comma) && arguments.list.len() + 1 < most;
            if depth == 0 && (is_separator || token.is(Punct::RParen)) {
                arguments.list.push(Argument { written: start..arguments.tokens.len(), expanded: None });
                start = arguments.tokens.len();
                if is_separator {
                    continue;
                }
                break token;
            }
            match token.kind {
                TokenKind::Eof => break token,
                TokenKind::Punct(Punct::LParen) | TokenKind::PragmaStart => depth += 1,
                TokenKind::Punct(Punct::RParen) | TokenKind::PragmaEnd => depth = depth.saturating_sub(1),
                _ => drop(self.expandable(&mut token)),
            }
            if token.flags.contains(TokenFlags::STARTS_LINE) {
                token.flags = (token.flags - TokenFlags::STARTS_LINE) | TokenFlags::AFTER_SPACE;
            }
            arguments.tokens.push(token);
        };
        self.in_arguments = was_in_arguments;
        if last.kind == TokenKind::Eof {
            self.put_back(last);
            self.error(name.span, format!("the arguments of the macro '{}' have no ')'", self.spelling(name)));
            return None;
        }
        self.spend(arguments.tokens.len(), name.span).then_some(arguments)
    }

    /// Where in `arguments.tokens` the full expansion of an argument lies (C17 6.10.3.1).
    pub fn expanded_argument(&mut self, arguments: &mut Arguments, index: usize) -> Range<usize> {
        let Argument { written, expanded } = &mut arguments.list[index];
        let tokens = &mut arguments.tokens;
        let expand = || {
            if tokens[written.clone()].iter().all(|token| self.macro_named(token.symbol).is_none()) {
                return written.clone();
            }
            let start = tokens.len();
            self.expand_onto(tokens, written.clone());
            start..tokens.len()
        };
        expanded.get_or_insert_with(expand).clone()
    }

    /// The full expansion of the tokens of a directive.
    pub fn expand_line(&mut self, mut line: Vec<Token>) -> Vec<Token> {
        let length = line.len();
        if self.nesting == 0 && self.rescanning.is_empty() {
            self.start_work();
        }
        self.expand_onto(&mut line, 0..length);
        line.drain(..length);
        line
    }

    /// Expands a part of `tokens` as if nothing followed it, and appends the result to them.
    fn expand_onto(&mut self, tokens: &mut Vec<Token>, part: Range<usize>) {
        if self.nesting >= limits::NESTING {
            let span = tokens[part].first().map_or(Span::NONE, |token| token.span);
            return self.fatal(span, format!("macro calls are nested more than {} deep", limits::NESTING));
        }
        self.nesting += 1;
        let outer_spacing = std::mem::take(&mut self.spacing);
        self.pending.push(FENCE);
        self.push_front(&tokens[part]);
        tokens.extend(std::iter::repeat_with(|| self.next_expanded()).take_while(|token| token.kind != TokenKind::Eof));
        self.spacing = outer_spacing;
        self.nesting -= 1;
    }

    /// Gives a macro used in a file, with all that it leads to, its allowance of work.
    pub fn start_work(&mut self) {
        self.work_limit = (self.work + limits::EXPANSION_WORK).min(limits::TOTAL_EXPANSION_WORK);
    }

    /// Counts work, and says whether the expansion may go on.
    #[inline]
    pub fn spend(&mut self, work: usize, span: Span) -> bool {
        self.work += work;
        if self.work > self.work_limit {
            self.refuse_expansion(span);
        }
        !self.halted
    }

    #[cold]
    pub fn refuse_expansion(&mut self, span: Span) {
        let (one, all) = (limits::EXPANSION_WORK, limits::TOTAL_EXPANSION_WORK);
        self.fatal(span, format!("the expansion is too large: a macro may make {one} tokens, and all of them {all}"));
    }
}
