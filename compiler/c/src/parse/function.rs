//! Function definitions (C17 6.9.1).

use ferry_preprocessor::{Punct, Standard};

use super::declarator::{Declarator, Naming, Parameters};
use super::specifier::Specifiers;
use super::{Binding, Parse, Parser};
use crate::tree::*;
use crate::types::Type;
use crate::warnings;

impl Parser<'_> {
    /// function-definition: specifiers declarator declaration* compound-statement
    pub(super) fn function_definition(&mut self, specifiers: &Specifiers, mut declarator: Declarator) -> Parse<()> {
        let span = declarator.span;
        if !self.is_file_scope() {
            return Err(
                self.syntax_error(span, "a function cannot be defined within another; is a '}' missing before it?")
            );
        }
        if !self.types().is_function(declarator.ty) {
            return Err(super::Reported);
        }
        let replaceable = declarator.name.and_then(|name| self.linked.get(&name)).is_some_and(|&entity| {
            matches!(entity, Entity::Function(earlier) if self.unit.is_inline_only(earlier, self.options) && !specifiers.inline)
        });
        let function = self.declare_definition(specifiers, &mut declarator);
        if self.unit[function].definition.is_some() && !replaceable {
            let Function { name, span: earlier, .. } = self.unit[function];
            self.report_clash(format!("redefinition of '{}'", self.unit.name(name)), span, earlier);
        }
        self.unit[function].span = span;
        let result = self.result_type(function);
        if !self.types().is_void(result) && !self.types().is_complete(result) {
            return Err(self.syntax_error(
                span,
                format!("this function returns the incomplete type {}", self.unit.quoted(result)),
            ));
        }

        self.function = Some(function);
        let first_variable = self.unit.vars.len();
        let definition = self.scoped(|this| this.function_body(declarator.parameters.take().unwrap_or_default()));
        self.function = None;
        let addressed_labels = self.finish_jumps(definition.is_ok());
        self.unit[function].definition = Some(Definition { addressed_labels, ..definition? });
        self.lint_function(function, first_variable);
        Ok(())
    }

    /// Inside `omp begin declare variant`, it defines a variant of the function that it names.
    fn declare_definition(&mut self, specifiers: &Specifiers, declarator: &mut Declarator) -> FunctionId {
        let Some(own_name) = self.variant_name(declarator.name) else {
            return self.declare_function(specifiers, declarator, true);
        };
        let base = match declarator.name.and_then(|name| self.linked.get(&name)) {
            Some(&Entity::Function(base)) => base,
            _ => self.declare_function(specifiers, declarator, false),
        };
        declarator.name = Some(own_name);
        let variant = self.declare_function(specifiers, declarator, true);
        self.define_variant(base, variant);
        variant
    }

    pub(crate) fn result_type(&self, function: FunctionId) -> Type {
        self.types().signature(self.unit[function].ty).map_or(Type::ERROR, |signature| signature.result)
    }

    fn function_body(&mut self, mut list: Parameters) -> Parse<Definition> {
        for &(name, ty, span) in &list.tags {
            self.tags.bind(name, ty, span);
        }
        for &(name, constant, span) in &list.constants {
            self.ordinary.bind(name, constant, span);
        }
        for &variable in &list.variables {
            if let Var { name: Some(name), span, .. } = self.unit[variable] {
                self.ordinary.bind(name, Binding::Var(variable), span);
            }
        }
        if !list.identifiers.is_empty() {
            self.old_style_parameters(&mut list)?;
        }
        for &variable in &list.variables {
            self.require_complete(variable);
            self.unit[variable].owner = self.function;
        }
        for &length in &list.lengths {
            if let StmtKind::Declare(variable) = self.unit[length].kind {
                self.unit[variable].owner = self.function;
            }
        }
        let open = self.peek().span;
        let statements = self.braced_items()?;
        let closing_brace = self.previous_span;
        let body = self.add_stmt(StmtKind::Block(statements.into()), open);
        Ok(Definition {
            parameters: list.variables,
            prologue: list.lengths,
            body,
            closing_brace,
            addressed_labels: Vec::new(),
        })
    }

    /// The declarations between a K&R definition's identifier list and its body.
    fn old_style_parameters(&mut self, list: &mut Parameters) -> Parse<()> {
        let first_length = self.lengths.len();
        while self.starts_declaration(self.peek()) {
            let specifiers = self.specifiers(Attributes::default())?;
            loop {
                let declarator = self.declarator(&specifiers, Naming::Named)?;
                if !list.identifiers.iter().any(|listed| Some(listed.symbol) == declarator.name) {
                    self.diagnostics.error(declarator.span, "this is not one of the function's parameters");
                }
                self.declare_parameter(&specifiers, declarator);
                if !self.eat(Punct::Comma) {
                    break;
                }
            }
            self.expect(Punct::Semicolon)?;
        }
        list.lengths = self.lengths.split_off(first_length);
        for name in &list.identifiers {
            let variable = match self.ordinary.in_current_scope(name.symbol).map(|entry| entry.meaning) {
                Some(Binding::Var(variable)) if !list.variables.contains(&variable) => variable,
                _ => {
                    if self.options.standard >= Standard::C99 {
                        self.diagnostics.warn(
                            warnings::IMPLICIT_INT,
                            name.span,
                            "this parameter has no type, so it is 'int'",
                        );
                    }
                    self.new_variable(Some(name.symbol), Type::INT, name.span, Storage::Parameter)
                }
            };
            list.variables.push(variable);
        }
        let signature = self.function.and_then(|function| self.types().signature(self.unit[function].ty));
        for (&variable, &promised) in
            list.variables.iter().zip(signature.iter().flat_map(|signature| &signature.parameters))
        {
            let Var { ty, span, .. } = self.unit[variable];
            if ![ty, self.types().promoted_argument(ty)]
                .iter()
                .any(|&ty| self.types().compatible_unqualified(ty, promised))
            {
                self.diagnostics
                    .error(span, format!("the prototype gives this parameter the type {}", self.unit.quoted(promised)));
            }
        }
        Ok(())
    }
}
