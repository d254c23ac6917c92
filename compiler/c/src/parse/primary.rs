//! Primary expressions (C17 6.5.1), and the built-in functions that have syntax of their own.

use ferry_preprocessor::{Punct, Standard, Token, TokenKind};
use ferry_source::{Diagnostic, Span, did_you_mean};

use super::jump::BarrierKind;
use super::{Binding, Keyword, Parse, Parser};
use crate::check::{builtin, headers};
use crate::tree::*;
use crate::types::{Alias, Signature, Type};
use crate::warnings;

impl Parser<'_> {
    pub(super) fn primary_expression(&mut self) -> Parse<ExprId> {
        let token = self.peek();
        match token.kind {
            TokenKind::Identifier => match self.keyword() {
                None => self.identifier_expression(),
                Some(keyword) => self.keyword_expression(keyword),
            },
            TokenKind::Number => Ok(self.number()),
            TokenKind::Char => Ok(self.character_constant()),
            TokenKind::String => self.string_literal(),
            TokenKind::Punct(Punct::LParen) if self.peek_ahead(1).is(Punct::LBrace) => {
                self.parenthesized(Self::statement_expression)
            }
            TokenKind::Punct(Punct::LParen) => {
                let inner = self.parenthesized(Self::expression)?;
                self.parenthesized = Some(inner);
                Ok(inner)
            }
            _ => Err(self.expected("an expression")),
        }
    }

    fn identifier_expression(&mut self) -> Parse<ExprId> {
        let token @ Token { symbol: name, span, .. } = self.peek();
        let binding = self.lookup(name);
        if let Some(Binding::Typedef(_)) = binding {
            return Err(self.expected("an expression"));
        }
        self.advance();
        Ok(match binding {
            Some(Binding::Var(variable)) => {
                self.lint_deprecated(Entity::Var(variable), token);
                self.variable_reference(variable, span)
            }
            Some(Binding::Function(function)) => {
                self.lint_deprecated(Entity::Function(function), token);
                self.function_reference(function, span)
            }
            Some(Binding::Constant(value, ty)) => self.add_expr(ExprKind::Int(value), ty, span),
            _ if self.at(Punct::LParen) => return self.undeclared_callee(token),
            _ => {
                self.report_undeclared(token);
                // Once is enough for each scope.
                self.ordinary.bind(name, Binding::Constant(0, Type::ERROR), span);
                self.poisoned(span)
            }
        })
    }

    pub(crate) fn report_undeclared(&self, token: Token) {
        let name = self.unit.name(token.symbol);
        let error = Diagnostic::error(token.span, format!("'{name}' is not declared"));
        self.diagnostics.report(headers::advise(error, name, || self.nearest_name(name)));
    }

    fn nearest_name(&self, name: &str) -> Option<&str> {
        did_you_mean(name, self.ordinary.all().iter().rev().take(20_000).map(|entry| self.unit.name(entry.name)))
    }

    /// A built-in function, or else one that the call declares (C89 3.3.2.2).
    fn undeclared_callee(&mut self, token: Token) -> Parse<ExprId> {
        let (name, span) = (self.unit.name(token.symbol).to_owned(), token.span);
        if let Some(intrinsic) = builtin::find(&name) {
            let arguments = self.arguments()?;
            return Ok(self.intrinsic_call(intrinsic, token.symbol, arguments, span.to(self.previous_span)));
        }
        if let Some(plain) = name.strip_prefix("__builtin_") {
            let function = self.library_function(plain, span);
            return function
                .ok_or_else(|| self.syntax_error(span, format!("the built-in function '{name}' is not supported")));
        }
        let linked = self.linked.get(&token.symbol).copied();
        let is_repeated = matches!(linked, Some(entity) if self.unit.attributes(entity).has(Flags::IMPLICIT));
        if self.options.standard >= Standard::C99
            && !is_repeated
            && self.diagnostics.is_enabled(warnings::IMPLICIT_FUNCTION, span)
        {
            let warning = Diagnostic::warning(
                warnings::IMPLICIT_FUNCTION,
                span,
                format!("implicit declaration of function '{name}'"),
            );
            self.diagnostics.report(headers::advise(warning, &name, || self.nearest_name(&name)));
        }
        let function = match linked {
            Some(Entity::Function(function)) => function,
            _ => {
                if let Some(function) =
                    self.options.is_builtin_enabled(&name).then(|| self.library_function(&name, span)).flatten()
                {
                    return Ok(function);
                }
                let ty = self.unit.types.function(Signature {
                    result: Type::INT,
                    parameters: [].into(),
                    variadic: false,
                    prototyped: false,
                });
                let function = self.unit.functions.push(Function::new(token.symbol, ty, span, Linkage::External));
                self.unit[function].attributes.flags |= Flags::IMPLICIT;
                self.link(token.symbol, Entity::Function(function));
                function
            }
        };
        Ok(self.function_reference(function, span))
    }

    /// A reference to one of the C library's functions, with its standard type whatever the program has declared.
    pub(crate) fn library_function(&mut self, name: &str, span: Span) -> Option<ExprId> {
        let symbol = self.unit.names.intern(name);
        let function = match self.library.get(&symbol) {
            Some(&function) => function,
            None => {
                let mut function = Function::new(symbol, self.library_function_type(name)?, span, Linkage::External);
                function.attributes.flags = Flags::BUILTIN;
                function.attributes.flags.set(Flags::NORETURN, matches!(name, "abort" | "exit" | "_exit" | "_Exit"));
                *self.library.entry(symbol).or_insert(self.unit.functions.push(function))
            }
        };
        Some(self.function_reference(function, span))
    }

    fn keyword_expression(&mut self, keyword: Keyword) -> Parse<ExprId> {
        let parse: fn(&mut Self, Span) -> Parse<ExprId> = match keyword {
            Keyword::True => |this, span| Ok(this.int_constant(1, Type::BOOL, span)),
            Keyword::False => |this, span| Ok(this.int_constant(0, Type::BOOL, span)),
            Keyword::Nullptr => |this, span| {
                let name = Some(this.unit.names.intern("nullptr_t"));
                let ty = this.unit.types.aliased(Alias { name, of: Type::VOID_POINTER, align: None, may_alias: false });
                Ok(this.int_constant(0, ty, span))
            },
            Keyword::FunctionName => |this, span| Ok(this.function_name(span)),
            Keyword::Generic => |this, span| this.parenthesized(|this| this.generic_selection(span)),
            Keyword::VaArg => |this, span| this.parenthesized(|this| this.va_arg(span)),
            Keyword::Offsetof => |this, span| this.parenthesized(|this| this.offset_of(span)),
            Keyword::TypesCompatible => |this, span| this.parenthesized(|this| this.types_compatible(span)),
            Keyword::ChooseExpr => |this, _| this.parenthesized(Self::choose_expression),
            _ => return Err(self.expected("an expression")),
        };
        let span = self.advance().span;
        parse(self, span)
    }

    /// `__func__` (C17 6.4.2.2)
    pub(crate) fn function_name(&mut self, span: Span) -> ExprId {
        let name = self.function.map_or("", |function| self.unit.name(self.unit[function].name)).to_owned();
        let string = self.string_constant(&name, span);
        self.unit[string].ty = self.unit.types.qualified(self.unit[string].ty, crate::types::Qualifiers::CONST);
        string
    }

    /// The compound statement of "(" "{" … "}" ")", whose last expression is its value.
    fn statement_expression(&mut self) -> Parse<ExprId> {
        let start = self.peek().span;
        if self.function.is_none() {
            return Err(self.syntax_error(start, "a statement expression is allowed only within a function"));
        }
        let outer = std::mem::replace(&mut self.in_static_initializer, false);
        let statements = self.scoped(|this| {
            this.raise_barrier(BarrierKind::StatementExpression, start);
            this.braced_items()
        });
        self.in_static_initializer = outer;
        let mut statements = statements?;
        let value = match statements.last().map(|&last| &self.unit[last].kind) {
            Some(&StmtKind::Expr(value)) => statements.pop().map(|_| value),
            _ => None,
        };
        let ty = value.map_or(Type::VOID, |value| self.type_of(value));
        Ok(self.add_expr(
            ExprKind::Statements { statements: statements.into(), value },
            ty,
            start.to(self.previous_span),
        ))
    }

    /// (assignment-expression | type-name) ("," (type-name | "default") ":" assignment-expression)+
    fn generic_selection(&mut self, span: Span) -> Parse<ExprId> {
        let controlling = if self.starts_type(self.peek()) {
            self.type_name()?
        } else {
            let operand = self.assignment_expression()?;
            let value = self.rvalue(operand);
            self.type_of(value)
        };
        let (mut chosen, mut default) = (None, None);
        while self.eat(Punct::Comma) {
            let start = self.peek().span;
            let ty = if self.eat_keyword(Keyword::Default) { None } else { Some(self.type_name()?) };
            self.expect(Punct::Colon)?;
            let value = self.assignment_expression()?;
            let slot = match ty {
                None => &mut default,
                Some(ty) if !ty.is_error() && !controlling.is_error() && self.types().compatible(ty, controlling) => {
                    &mut chosen
                }
                Some(_) => continue,
            };
            if slot.replace(value).is_some() {
                self.diagnostics.error(start, "an earlier association of this '_Generic' is for the same type");
            }
        }
        Ok(match chosen.or(default) {
            _ if controlling.is_error() => self.poisoned(span),
            Some(value) => *self.parenthesized.insert(value),
            None => self
                .invalid(span, format!("no association of this '_Generic' is for {}", self.unit.quoted(controlling))),
        })
    }

    /// assignment-expression "," type-name
    fn va_arg(&mut self, span: Span) -> Parse<ExprId> {
        let list = self.assignment_expression()?;
        let list = self.rvalue(list);
        self.expect(Punct::Comma)?;
        let (ty, lengths) = self.evaluated_type_name()?;
        let (types, ty) = (self.types(), ty.unqualified());
        if self.type_of(list).is_error() || ty.is_error() {
            return Ok(self.poisoned(span));
        }
        if !self.is_va_list(list) {
            return Ok(self.invalid(
                self.span_of(list),
                format!("'va_arg' needs a 'va_list', not {}", self.quoted_type_of(list)),
            ));
        }
        if !types.is_complete(ty) || types.is_array(ty) {
            return Ok(self.invalid(span, format!("no argument can have type {}", self.unit.quoted(ty))));
        }
        let passed = types.promoted_argument(ty);
        let value = self.builtin(Builtin::VaArg, &[list], passed, span);
        let value = self.convert(value, ty);
        Ok(self.after_statements(lengths, value))
    }

    /// type-name "," identifier ("." identifier | "[" expression "]")*
    fn offset_of(&mut self, span: Span) -> Parse<ExprId> {
        let ty = self.type_name()?;
        self.expect(Punct::Comma)?;
        let pointer = if ty.is_error() { ty } else { self.unit.types.pointer_to(ty) };
        let null = self.int_constant(0, pointer, span);
        let mut object = self.dereference(null, span);
        loop {
            let name = self.identifier()?;
            object = self.member(object, name.symbol, name.span);
            while self.eat(Punct::LBracket) {
                let index = self.nested(Self::expression)?;
                let end = self.expect(Punct::RBracket)?;
                object = self.subscript(object, index, end);
            }
            if !self.eat(Punct::Dot) {
                break;
            }
        }
        let address = self.address_of(object, span);
        Ok(match self.unit.evaluate_strictly(address) {
            Some(offset) => self.int_constant(offset, Type::ULONG, span),
            None => self.convert(address, Type::ULONG),
        })
    }

    /// type-name "," type-name
    fn types_compatible(&mut self, span: Span) -> Parse<ExprId> {
        let first = self.type_name()?;
        self.expect(Punct::Comma)?;
        let second = self.type_name()?;
        Ok(self.int_constant(self.types().compatible_pointees(first, second).into(), Type::INT, span))
    }

    /// constant-expression "," assignment-expression "," assignment-expression
    fn choose_expression(&mut self) -> Parse<ExprId> {
        let condition = self.constant_expression("the condition of '__builtin_choose_expr'")?;
        let mut branch = || self.expect(Punct::Comma).and_then(|_| self.assignment_expression());
        let (then, otherwise) = (branch()?, branch()?);
        Ok(*self.parenthesized.insert(if condition == Some(0) { otherwise } else { then }))
    }
}
