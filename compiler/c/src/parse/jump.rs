//! Labels and jumps (C17 6.8.1, 6.8.6), and the regions that a jump may not enter or leave.

use cranelift_entity::{PrimaryMap, entity_impl};
use ferry_preprocessor::{Punct, Symbol, Token};
use ferry_source::{Diagnostic, Span, did_you_mean};
use rustc_hash::FxHashMap;

use super::{Keyword, Parse, Parser};
use crate::check::Purpose;
use crate::constant::IntFormat;
use crate::tree::*;
use crate::types::Type;
use crate::warnings;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct BarrierId(u32);
entity_impl!(BarrierId);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum BarrierKind {
    VariableSize,
    Cleanup,
    StatementExpression,
    /// A directive's structured block, which cannot be left by a jump either.
    Construct,
}

/// A region that no jump may enter; it lasts to the end of the scope.
struct Barrier {
    kind: BarrierKind,
    span: Span,
    outer: Option<BarrierId>,
    /// The innermost structured block, which may be this region.
    construct: Option<BarrierId>,
    /// The id of the last region within it.
    last_inner: BarrierId,
}

/// The cases of the `switch` being parsed.
pub(super) struct OpenSwitch {
    pub ty: Type,
    pub cases: Vec<Case>,
    pub default: Option<LabelId>,
}

struct Jump {
    label: LabelId,
    from: Option<BarrierId>,
    span: Span,
}

/// What is known of the function being parsed.
#[derive(Default)]
pub(super) struct State {
    /// The innermost region that holds the code being parsed.
    pub barrier: Option<BarrierId>,
    /// The regions that hold the statements which `break` and `continue` would leave.
    break_to: Option<Option<BarrierId>>,
    continue_to: Option<Option<BarrierId>>,
    switches: Vec<(OpenSwitch, Option<BarrierId>)>,
    barriers: PrimaryMap<BarrierId, Barrier>,
    by_name: FxHashMap<Symbol, LabelId>,
    named: Vec<LabelId>,
    label_barriers: FxHashMap<LabelId, BarrierId>,
    jumps: Vec<Jump>,
    addressed: Vec<LabelId>,
}

impl State {
    fn construct(&self, barrier: Option<BarrierId>) -> Option<BarrierId> {
        self.barriers[barrier?].construct
    }
}

impl Parser<'_> {
    pub(super) fn raise_barrier(&mut self, kind: BarrierKind, span: Span) {
        let jumps = &mut self.jumps;
        let (id, outer) = (jumps.barriers.next_key(), jumps.barrier);
        let construct = if kind == BarrierKind::Construct { Some(id) } else { jumps.construct(outer) };
        jumps.barrier = Some(jumps.barriers.push(Barrier { kind, span, outer, construct, last_inner: id }));
    }

    /// Parses, in a scope of its own, what the directive at `span` applies to. A jump into or out of it is an error.
    pub(crate) fn structured_block<T>(&mut self, span: Span, parse: impl FnOnce(&mut Self) -> T) -> T {
        self.scoped(|this| {
            this.raise_barrier(BarrierKind::Construct, span);
            parse(this)
        })
    }

    pub(super) fn loop_body(&mut self) -> Parse<StmtId> {
        let here = Some(self.jumps.barrier);
        let outer =
            (std::mem::replace(&mut self.jumps.break_to, here), std::mem::replace(&mut self.jumps.continue_to, here));
        let body = self.substatement();
        (self.jumps.break_to, self.jumps.continue_to) = outer;
        body
    }

    pub(super) fn switch_body(&mut self, ty: Type) -> Parse<(StmtId, OpenSwitch)> {
        let outer = self.jumps.break_to.replace(self.jumps.barrier);
        self.jumps.switches.push((OpenSwitch { ty, cases: Vec::new(), default: None }, self.jumps.barrier));
        let body = self.substatement();
        self.jumps.break_to = outer;
        let (switch, _) = self.jumps.switches.pop().ok_or(super::Reported)?;
        Ok((body?, switch))
    }

    fn new_label(&mut self, name: Option<Symbol>, span: Span) -> LabelId {
        let label = self.unit.labels.push(Label { name, span, statement: None, number: None, used: false });
        self.jumps.named.extend(name.map(|_| label));
        label
    }

    fn label_named(&mut self, name: Token) -> LabelId {
        let known = self.local_labels.get(name.symbol).or_else(|| self.jumps.by_name.get(&name.symbol).copied());
        known.unwrap_or_else(|| {
            let label = self.new_label(Some(name.symbol), name.span);
            self.jumps.by_name.insert(name.symbol, label);
            label
        })
    }

    /// "__label__" identifier ("," identifier)* ";"
    pub(super) fn local_label_declaration(&mut self) -> Parse<()> {
        while self.eat_keyword(Keyword::LocalLabel) || self.eat(Punct::Comma) {
            let name = self.identifier()?;
            let label = self.new_label(Some(name.symbol), name.span);
            self.local_labels.bind(name.symbol, label, name.span);
        }
        self.expect(Punct::Semicolon).map(drop)
    }

    pub(super) fn at_label(&self) -> bool {
        match self.keyword() {
            Some(keyword) => matches!(keyword, Keyword::Case | Keyword::Default),
            None => self.is_name(self.peek()) && self.peek_ahead(1).is(Punct::Colon),
        }
    }

    /// label: (identifier | "case" constant ("..." constant)? | "default") ":"
    pub(super) fn label(&mut self) -> Parse<StmtId> {
        let (keyword, token) = (self.keyword(), self.advance());
        let label = if keyword.is_some() {
            self.case_label(keyword == Some(Keyword::Case), token.span)?
        } else {
            self.label_named(token)
        };
        self.expect(Punct::Colon)?;
        if self.unit[label].statement.is_some() {
            self.report_clash(
                format!("duplicate label '{}'", self.unit.name(token.symbol)),
                token.span,
                self.unit[label].span,
            );
        }
        let statement = self.add_stmt(StmtKind::Label(label), token.span);
        let is_marked = self.keyword() == Some(Keyword::Attribute);
        self.unit[label] = Label {
            statement: Some(statement),
            span: token.span,
            used: self.unit[label].used || is_marked,
            ..self.unit[label]
        };
        self.jumps.label_barriers.extend(self.jumps.barrier.map(|barrier| (label, barrier)));
        Ok(statement)
    }

    fn case_label(&mut self, has_value: bool, span: Span) -> Parse<LabelId> {
        let mut range = None;
        if has_value {
            let low = self.constant_expression("a case's value")?;
            range = low.zip(if self.eat(Punct::Ellipsis) { self.constant_expression("a case's value")? } else { low });
        }
        let label = self.new_label(None, span);
        let Some((switch, from)) = self.jumps.switches.last_mut() else {
            self.diagnostics.error(span, "this label is not within a 'switch'");
            return Ok(label);
        };
        self.jumps.jumps.extend((*from != self.jumps.barrier).then_some(Jump { label, from: *from, span }));
        let format = IntFormat::of(&self.unit.types, switch.ty);
        match range.map(|(low, high)| (format.wrap(low), format.wrap(high))) {
            Some((low, high)) if format.compare(low, high).is_le() => switch.cases.push(Case { low, high, label }),
            Some(_) => self.diagnostics.warn(warnings::OVERFLOW, span, "this case's range is empty"),
            None if has_value => {}
            None => {
                if let Some(earlier) = switch.default.replace(label) {
                    self.report_clash(
                        "a 'switch' can have only one 'default'".to_owned(),
                        span,
                        self.unit[earlier].span,
                    );
                }
            }
        }
        Ok(label)
    }

    /// "&&" identifier
    pub(super) fn label_address(&mut self) -> Parse<ExprId> {
        let start = self.advance().span;
        let name = self.identifier()?;
        if self.function.is_none() {
            return Err(self.syntax_error(start, "a label's address can be taken only within a function"));
        }
        let label = self.label_named(name);
        self.unit[label].used = true;
        if self.unit[label].number.is_none() {
            self.jumps.addressed.push(label);
            self.unit[label].number = Some(self.jumps.addressed.len() as u32);
        }
        Ok(self.add_expr(ExprKind::LabelAddress(label), Type::VOID_POINTER, start.to(name.span)))
    }

    /// jump-statement: ("goto" (identifier | "*" expression) | "break" | "continue" | "return" expression?) ";"
    pub(super) fn jump_statement(&mut self, keyword: Keyword, span: Span) -> Parse<StmtKind> {
        let (kind, destination, context) = match keyword {
            Keyword::Break => (StmtKind::Break, self.jumps.break_to, "'break' is not within a loop or a 'switch'"),
            Keyword::Continue => (StmtKind::Continue, self.jumps.continue_to, "'continue' is not within a loop"),
            Keyword::Return => (StmtKind::Return(self.return_value(span)?), Some(None), ""),
            _ if self.eat(Punct::Star) => {
                let target = self.expression()?;
                let target = self.cast(target, Type::VOID_POINTER, self.span_of(target));
                (StmtKind::ComputedGoto(target), Some(None), "")
            }
            _ => {
                let name = self.identifier()?;
                let label = self.label_named(name);
                self.unit[label].used = true;
                self.jumps.jumps.push(Jump { label, from: self.jumps.barrier, span });
                (StmtKind::Goto(label), Some(self.jumps.barrier), "")
            }
        };
        match destination {
            Some(to) => drop(self.check_leaving(self.jumps.barrier, to, span)),
            None => self.diagnostics.error(span, context),
        }
        self.expect(Punct::Semicolon)?;
        Ok(kind)
    }

    fn return_value(&mut self, span: Span) -> Parse<Option<ExprId>> {
        let result = self.function.map_or(Type::ERROR, |function| self.result_type(function));
        let returns_nothing = self.types().is_void(result);
        if self.at(Punct::Semicolon) {
            if !returns_nothing && !result.is_error() && self.options.standard >= ferry_preprocessor::Standard::C99 {
                let message =
                    format!("this 'return' has no value, but the function returns {}", self.unit.quoted(result));
                self.diagnostics.warn(warnings::RETURN_MISMATCH, span, message);
            }
            return Ok(None);
        }
        let value = self.expression()?;
        if returns_nothing {
            if !self.types().is_void(self.type_of(value)) && !self.type_of(value).is_error() {
                self.diagnostics.warn(
                    warnings::RETURN_MISMATCH,
                    span,
                    "this 'return' has a value, but the function returns nothing",
                );
            }
            return Ok(Some(self.convert(value, Type::VOID)));
        }
        let value = self.convert_for(Purpose::Return, value, result);
        self.lint_returned_address(value);
        Ok(Some(value))
    }

    /// Whether the jump stays within its structured block; if not, reports it.
    fn check_leaving(&self, from: Option<BarrierId>, to: Option<BarrierId>, span: Span) -> bool {
        let left = self.jumps.construct(from).filter(|&construct| Some(construct) != self.jumps.construct(to));
        if let Some(construct) = left {
            let error = Diagnostic::error(span, "this jumps out of a directive's structured block");
            self.diagnostics.report(error.note(self.jumps.barriers[construct].span, "the directive is here"));
        }
        left.is_none()
    }

    fn check_jump(&self, &Jump { label, from, span }: &Jump) {
        let to = self.jumps.label_barriers.get(&label).copied();
        let holds_source =
            |id: BarrierId| from.is_some_and(|from| (id..=self.jumps.barriers[id].last_inner).contains(&from));
        let Some(entered) = to.filter(|&to| !holds_source(to)).map(|id| &self.jumps.barriers[id]) else {
            self.check_leaving(from, to, span);
            return;
        };
        let region = match entered.kind {
            BarrierKind::VariableSize => "the scope of a variable-length type",
            BarrierKind::Cleanup => "the scope of a variable with a cleanup function",
            BarrierKind::StatementExpression => "a statement expression",
            BarrierKind::Construct => "a directive's structured block",
        };
        self.diagnostics.report(
            Diagnostic::error(span, format!("this jumps into {region}")).note(entered.span, "which begins here"),
        );
    }

    /// Checks a function's jumps, if it was parsed to its end, and gives the labels whose addresses it takes.
    pub(super) fn finish_jumps(&mut self, is_whole: bool) -> Vec<LabelId> {
        for id in self.jumps.barriers.keys().rev() {
            let Barrier { outer, last_inner, .. } = self.jumps.barriers[id];
            if let Some(outer) = outer.map(|outer| &mut self.jumps.barriers[outer]) {
                outer.last_inner = outer.last_inner.max(last_inner);
            }
        }
        if is_whole {
            self.jumps.named.iter().for_each(|&label| self.check_label(label));
            self.jumps
                .jumps
                .iter()
                .filter(|jump| self.unit[jump.label].statement.is_some())
                .for_each(|jump| self.check_jump(jump));
        }
        std::mem::take(&mut self.jumps).addressed
    }

    fn check_label(&self, label: LabelId) {
        let name_of = |label: LabelId| self.unit.name(self.unit[label].name.unwrap_or(Symbol::EMPTY));
        let (name, Label { span, statement, used, .. }) = (name_of(label), &self.unit[label]);
        if statement.is_none() && *used && !self.diagnostics.should_stop() {
            let defined = self
                .jumps
                .named
                .iter()
                .filter(|&&other| self.unit[other].statement.is_some())
                .map(|&other| name_of(other));
            self.diagnostics.report(
                Diagnostic::error(*span, format!("there is no label '{name}'")).suggest(did_you_mean(name, defined)),
            );
        } else if !used {
            self.diagnostics.warn(warnings::UNUSED_LABEL, *span, format!("unused label '{name}'"));
        }
    }
}
