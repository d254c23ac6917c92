//! The parts of a clause that are C: expressions, list items and iterators.

use std::rc::Rc;

use ferry_offload::directive::{
    self as model, CountedLoop, Expected, Extent, Item, Mapper, Root, Step, StepKind, Syntax, Test, UserReducer,
};
use ferry_offload::{Expr, Facts, Ty};
use ferry_preprocessor::{Punct, TokenKind};
use ferry_source::{Diagnostics, Span};

use crate::parse::{Binding, Parse, Parser, Reported};
use crate::tree::*;
use crate::types::Type;

impl From<Reported> for model::Reported {
    fn from(_: Reported) -> model::Reported {
        model::Reported
    }
}

impl From<model::Reported> for Reported {
    fn from(_: model::Reported) -> Reported {
        Reported
    }
}

impl Syntax for Parser<'_> {
    fn facts(&self) -> &dyn Facts {
        &self.unit
    }

    fn diagnostics(&self) -> &Diagnostics {
        self.diagnostics
    }

    fn peek(&self, ahead: usize) -> model::Token<'_> {
        let token = self.peek_ahead(ahead);
        match token.kind {
            _ if self.peek().kind == TokenKind::PragmaEnd => model::Token::End,
            TokenKind::PragmaEnd | TokenKind::Eof => model::Token::End,
            TokenKind::Identifier => model::Token::Word(self.unit.name(token.symbol)),
            TokenKind::Punct(punct) => model::Token::Punctuation(punct.spelling()),
            _ => model::Token::Literal,
        }
    }

    fn span(&self) -> Span {
        if self.peek().kind == TokenKind::PragmaEnd { self.previous_span().after() } else { self.peek().span }
    }

    fn advance(&mut self) {
        self.advance();
    }

    fn expression(&mut self, expected: Expected) -> Result<Expr, model::Reported> {
        Ok(self.clause_expression(expected)?.into())
    }

    fn item(&mut self) -> Result<Item, model::Reported> {
        Ok(self.clause_item()?)
    }

    fn string(&mut self) -> Result<String, model::Reported> {
        Ok(self.string_text()?)
    }

    fn iterator(&mut self) -> Result<CountedLoop, model::Reported> {
        Ok(self.iterator_range()?)
    }

    fn clause_scope<T>(&mut self, parse: impl FnOnce(&mut Self) -> T) -> T {
        self.scoped(parse)
    }

    fn user_reducer(&self, name: &str, ty: Ty) -> Option<Rc<UserReducer>> {
        let unit = &self.unit;
        self.reducers_in_scope(name).find(|reducer| unit.same_type(unit.variable(reducer.out).ty, ty)).cloned()
    }

    fn mapper(&self, name: &str, ty: Ty) -> Option<Rc<Mapper>> {
        let mut declared = self.mappers_in_scope();
        declared.find(|mapper| mapper.name.as_deref() == Some(name) && self.unit.same_type(mapper.ty, ty)).cloned()
    }
}

impl Parser<'_> {
    pub(super) fn clause_expression(&mut self, expected: Expected) -> Parse<ExprId> {
        let written = self.assignment_expression()?;
        let value = if expected == Expected::Condition { self.condition(written) } else { self.rvalue(written) };
        let ty = self.type_of(value);
        let (fits, what) = match expected {
            Expected::Condition => (true, ""),
            Expected::Integer => (self.types().is_integer(ty), "an integer"),
            Expected::Text => (self.types().is_pointer(ty), "a string"),
        };
        match (ty.is_error(), fits) {
            (true, _) => Err(Reported),
            (false, true) => Ok(value),
            (false, false) => {
                Err(self.syntax_error(self.span_of(value), format!("expected {what}, not {}", self.unit.quoted(ty))))
            }
        }
    }

    /// item: (identifier | "(" expression ")" | "*" cast-expression) ("." name | "->" name | "[" section "]")*
    fn clause_item(&mut self) -> Parse<Item> {
        let (token, first) = (self.peek(), self.checkpoint());
        let mut item = Item {
            root: Root::AllMemory,
            steps: Vec::new(),
            name: String::new(),
            span: token.span,
            reducer: None,
            mapper: None,
        };
        if self.at(Punct::Star) || self.at(Punct::LParen) {
            let object =
                if self.at(Punct::Star) { self.cast_expression()? } else { self.parenthesized(Self::expression)? };
            self.path_of(object, &mut item)?;
        } else if self.identifier().map(|name| self.unit.name(name.symbol) == "omp_all_memory")? {
            return Ok(Item { name: "omp_all_memory".into(), ..item });
        } else {
            item.root = Root::Variable(self.named_variable(token)?.into());
        }
        let mut end = self.checkpoint();
        while self.item_suffix(&mut item)? {
            if !item.steps.iter().any(Step::is_section) {
                end = self.checkpoint();
            }
        }
        let resume = self.checkpoint();
        self.rewind(first);
        item.name = (0..end - first).map(|ahead| self.unit.name(self.peek_ahead(ahead).symbol)).collect();
        self.rewind(resume);
        if item.ty(&self.unit) == Type::ERROR.into() { Err(Reported) } else { Ok(item) }
    }

    fn named_variable(&mut self, token: ferry_preprocessor::Token) -> Parse<VarId> {
        match self.lookup(token.symbol) {
            Some(Binding::Var(variable)) => {
                self.unit[variable].uses += 1;
                Ok(variable)
            }
            Some(_) => {
                Err(self.syntax_error(token.span, format!("'{}' is not a variable", self.unit.name(token.symbol))))
            }
            None => {
                self.report_undeclared(token);
                Err(Reported)
            }
        }
    }

    /// Describes an expression as a path from a variable, as far as it is one.
    fn path_of(&mut self, expr: ExprId, item: &mut Item) -> Parse<()> {
        let ty = self.type_of(expr).into();
        let is_object = |pointer| {
            self.unit.is_lvalue(self.unit.as_written(pointer))
                && !matches!(self.unit[pointer].kind, ExprKind::Convert(_))
        };
        match self.unit[expr].kind {
            ExprKind::Error => return Err(Reported),
            ExprKind::Var(variable) => item.root = Root::Variable(variable.into()),
            ExprKind::Member { base, record, field } if self.unit.bit_field(expr).is_none() => {
                self.path_of(base, item)?;
                item.steps
                    .push(Step { kind: StepKind::Member { offset: self.types().field(record, field).offset }, ty });
            }
            ExprKind::Deref(base) | ExprKind::Index { base, .. } if is_object(base) => {
                self.path_of(self.unit.as_written(base), item)?;
                let lower =
                    if let ExprKind::Index { index, .. } = self.unit[expr].kind { Some(index.into()) } else { None };
                self.index(item, StepKind::Index { lower, extent: Extent::One, stride: None })?;
            }
            _ if self.unit.is_lvalue(expr) && self.unit.bit_field(expr).is_none() => {
                item.root = Root::Object(expr.into())
            }
            _ => return Err(self.syntax_error(self.span_of(expr), "a list item must be a variable, or a part of one")),
        }
        Ok(())
    }

    fn item_suffix(&mut self, item: &mut Item) -> Parse<bool> {
        if self.eat(Punct::LBracket) {
            let subscript = self.section()?;
            self.expect(Punct::RBracket)?;
            self.index(item, subscript)?;
        } else if self.at(Punct::Dot) || self.at(Punct::Arrow) {
            if self.advance().is(Punct::Arrow) {
                self.index(item, StepKind::Index { lower: None, extent: Extent::One, stride: None })?;
            }
            self.item_member(item)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// section: expression | expression? ":" expression? (":" expression?)?
    fn section(&mut self) -> Parse<StepKind> {
        let part = |parser: &mut Self| {
            let is_absent = parser.at(Punct::Colon) || parser.at(Punct::RBracket);
            (!is_absent).then(|| parser.clause_expression(Expected::Integer).map(Expr::from)).transpose()
        };
        let lower = part(self)?;
        if !self.eat(Punct::Colon) {
            return lower
                .map(|_| StepKind::Index { lower, extent: Extent::One, stride: None })
                .ok_or_else(|| self.expected("a subscript"));
        }
        let extent = part(self)?.map_or(Extent::ToEnd, Extent::Length);
        let stride = if self.eat(Punct::Colon) { part(self)? } else { None };
        Ok(StepKind::Index { lower, extent, stride })
    }

    fn index(&mut self, item: &mut Item, kind: StepKind) -> Parse<()> {
        let ty = Type::from(item.ty(&self.unit));
        let Some(element) = self.types().pointee(ty).or(self.types().element(ty)) else {
            return Err(self.syntax_error(
                self.previous_span(),
                format!("{} is neither an array nor a pointer", self.unit.quoted(ty)),
            ));
        };
        // GNU C counts the target of a `void *` in bytes.
        let element = if self.types().is_void(element) { Type::CHAR } else { element };
        if !self.types().is_complete(element) {
            return Err(self
                .syntax_error(self.previous_span(), format!("the size of {} is unknown", self.unit.quoted(element))));
        }
        if self.types().is_pointer(ty) {
            item.steps.push(Step { kind: StepKind::Follow, ty: element.into() });
        }
        item.steps.push(Step { kind, ty: element.into() });
        Ok(())
    }

    fn item_member(&mut self, item: &mut Item) -> Parse<()> {
        let name = self.identifier()?;
        loop {
            let ty = Type::from(item.ty(&self.unit));
            let not_record = || self.syntax_error(name.span, format!("{} has no members", self.unit.quoted(ty)));
            let record = self.types().record_id(ty).ok_or_else(not_record)?;
            let field =
                self.types().field(record, self.find_member(ty, record, name.symbol, name.span).ok_or(Reported)?);
            if field.bits.is_some() {
                return Err(self.syntax_error(name.span, "a list item cannot be a bit-field"));
            }
            item.steps.push(Step { kind: StepKind::Member { offset: field.offset }, ty: field.ty.into() });
            if field.name == Some(name.symbol) {
                return Ok(());
            }
        }
    }

    /// iterator: type-name? identifier "=" expression ":" expression (":" expression)?
    fn iterator_range(&mut self) -> Parse<CountedLoop> {
        let ty = if self.peek_ahead(1).is(Punct::Eq) { Type::INT } else { self.type_name()? };
        let name = self.identifier()?;
        if !self.types().is_integer(ty) {
            return Err(self.syntax_error(name.span, "an iterator must be an integer"));
        }
        let bound = |parser: &mut Self, before| {
            parser.expect(before)?;
            parser.clause_expression(Expected::Integer).map(|value| Expr::from(parser.convert(value, ty)))
        };
        let (first, bound) = (bound(self, Punct::Eq)?, bound(self, Punct::Colon)?);
        let step = self.eat(Punct::Colon).then(|| self.clause_expression(Expected::Integer)).transpose()?;
        let variable = self.declare_named(name.symbol, ty, name.span).into();
        Ok(CountedLoop {
            variable,
            first,
            bound,
            test: Test::Short,
            step: step.map(Expr::from),
            descending: false,
            span: name.span,
        })
    }

    /// A variable that a directive declares, and that the model gives a place.
    pub(super) fn declare_named(&mut self, name: ferry_preprocessor::Symbol, ty: Type, span: Span) -> VarId {
        let variable = self.new_variable(Some(name), ty, span, Storage::Automatic);
        self.unit[variable].uses += 1;
        variable
    }
}
