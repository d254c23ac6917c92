//! The pragmas that are not OpenMP or OpenACC directives.

use ferry_ir::Visibility;
use ferry_preprocessor::{Symbol, Token, TokenKind};
use ferry_source::Span;

use super::Parser;
use super::attribute::visibility_named;
use crate::tree::{Entity, Flags, Function, Linkage};
use crate::warnings;

#[derive(Default)]
pub(super) struct State {
    /// The most that a member may be aligned to.
    pub pack: Option<u32>,
    pushed_packs: Vec<(Option<String>, Option<u32>)>,
    pub visibility: Vec<Visibility>,
    /// Each name that is to be weak, and what it is an alias of.
    weak: Vec<(Symbol, Option<Symbol>, Span)>,
    renamed: Vec<(Symbol, Symbol)>,
}

impl Parser<'_> {
    /// Obeys and consumes the pragmas that come next, up to a directive or another token.
    pub(super) fn obey_pragmas(&mut self) {
        while self.peek().kind == TokenKind::PragmaStart {
            let rest = &self.tokens[self.position + 1..];
            let length = rest.iter().position(|token| matches!(token.kind, TokenKind::PragmaEnd | TokenKind::Eof));
            let tokens = &rest[..length.unwrap_or(0)];
            if tokens.first().is_some_and(|name| matches!(self.unit.name(name.symbol), "omp" | "acc")) {
                return;
            }
            self.obey_pragma(tokens, self.peek().span);
            self.position = (self.position + tokens.len() + 2).min(self.tokens.len() - 1);
        }
    }

    fn obey_pragma(&mut self, tokens: &[Token], span: Span) {
        let spellings: Vec<_> = tokens.iter().map(|token| self.unit.name(token.symbol).to_owned()).collect();
        let words: Vec<_> = spellings.iter().map(String::as_str).collect();
        let understood = match words[..] {
            ["pack", "(", ref arguments @ .., ")"] => self.pragmas.set_pack(arguments).is_some(),
            ["weak", _] | ["weak", _, "=", _] => {
                self.pragmas.weak.push((tokens[1].symbol, tokens.get(3).map(|target| target.symbol), span));
                true
            }
            ["redefine_extname", _, _] => {
                self.pragmas.renamed.push((tokens[1].symbol, tokens[2].symbol));
                true
            }
            ["GCC", "visibility", "push", "(", name, ")"] => {
                visibility_named(name).map(|visibility| self.pragmas.visibility.push(visibility)).is_some()
            }
            ["GCC", "visibility", "pop"] => self.pragmas.visibility.pop().is_some(),
            ["STDC", "FP_CONTRACT", setting @ ("ON" | "OFF" | "DEFAULT")] => {
                self.set_contraction((setting != "DEFAULT").then_some(setting == "ON"));
                true
            }
            ["scalar_storage_order" | "ms_struct", ..] => {
                return self.diagnostics.error(span, format!("'#pragma {}' is not supported", words[0]));
            }
            ["pack" | "weak" | "redefine_extname", ..] | ["GCC", "visibility", ..] => false,
            // These only tune the optimiser.
            []
            | ["STDC", "CX_LIMITED_RANGE", ..]
            | ["GCC", "ivdep" | "unroll" | "novector" | "optimize" | "target", ..] => true,
            ["GCC", "push_options" | "pop_options" | "reset_options"] => true,
            _ => {
                let message = format!("ignoring '#pragma {}'", words[..words.len().min(2)].join(" "));
                return self.diagnostics.warn(warnings::UNKNOWN_PRAGMAS, span, message);
            }
        };
        if !understood {
            self.diagnostics.warn(warnings::PRAGMAS, span, "ignoring this malformed or unmatched pragma");
        }
    }

    pub(super) fn contraction(&self) -> Option<bool> {
        self.unit.contraction.last().and_then(|change| change.1)
    }

    pub(super) fn set_contraction(&mut self, allowed: Option<bool>) {
        if allowed != self.contraction() {
            self.unit.contraction.push((self.unit.exprs.next_key(), allowed));
        }
    }

    /// These pragmas may come before or after the declarations that they name, so they wait for the unit's end.
    pub(super) fn apply_symbol_pragmas(&mut self) {
        for (name, target, span) in std::mem::take(&mut self.pragmas.weak) {
            let entity = match (self.linked.get(&name), target.and_then(|target| self.linked.get(&target))) {
                (Some(&entity), _) => entity,
                (None, Some(&Entity::Function(aliased))) => {
                    let function = Function::new(name, self.unit[aliased].ty, span, Linkage::External);
                    let entity = Entity::Function(self.unit.functions.push(function));
                    self.link(name, entity);
                    entity
                }
                (None, _) if target.is_none() => continue,
                (None, _) => {
                    self.diagnostics.error(span, format!("'{}' must be declared to be an alias", self.unit.name(name)));
                    continue;
                }
            };
            self.unit.attributes_mut(entity).flags |= Flags::WEAK;
            if let Some(target) = target {
                self.unit.attributes_mut(entity).rare_mut().alias = Some(self.string_of_symbol(target));
            }
        }
        for (name, symbol) in std::mem::take(&mut self.pragmas.renamed) {
            if let Some(&entity) = self.linked.get(&name) {
                let label = self.string_of_symbol(symbol);
                self.unit.attributes_mut(entity).rare_mut().asm_label.get_or_insert(label);
            }
        }
    }
}

impl State {
    fn set_pack(&mut self, arguments: &[&str]) -> Option<()> {
        let alignment = |word: &str| word.parse::<u32>().ok().filter(|n| matches!(n, 0 | 1 | 2 | 4 | 8 | 16));
        let (mut label, mut new) = (None, None);
        for &word in arguments.iter().filter(|word| !matches!(**word, "," | "push" | "pop")) {
            match word.starts_with(|c: char| c.is_ascii_digit()) {
                true => new = Some(alignment(word)?),
                false => label = Some(word.to_owned()),
            }
        }
        match arguments.first().copied() {
            Some("push") => self.pushed_packs.push((label, self.pack)),
            Some("pop") => {
                let index = self.pushed_packs.iter().rposition(|pushed| label.is_none() || pushed.0 == label)?;
                self.pack = self.pushed_packs.drain(index..).next()?.1;
            }
            _ if label.is_some() => return None,
            _ => self.pack = None,
        }
        self.pack = new.or(self.pack).filter(|&pack| pack != 0);
        Some(())
    }
}
