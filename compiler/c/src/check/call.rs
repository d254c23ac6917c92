//! Function calls (C17 6.5.2.2).

use ferry_source::{Diagnostic, Span};

use super::Purpose;
use crate::parse::Parser;
use crate::tree::*;
use crate::types::Type;

impl Parser<'_> {
    pub(crate) fn call(&mut self, callee: ExprId, mut arguments: Vec<ExprId>, span: Span) -> ExprId {
        let callee = self.rvalue(callee);
        let function_type = self.types().pointee(self.type_of(callee)).unwrap_or(Type::ERROR);
        let Some(signature) = self.types().signature(function_type) else {
            return self.invalid_operand(callee, span, "only a function can be called");
        };
        let (result, named) = (signature.result, signature.parameters.len());
        let function = self.unit.as_function(callee);
        if signature.prototyped && (arguments.len() < named || arguments.len() > named && !signature.variadic) {
            self.report_argument_count(function, named, signature.variadic, arguments.len(), span);
            return self.poisoned(span);
        }
        if !self.types().is_void(result) && !self.types().is_complete(result) {
            return self
                .invalid(span, format!("this call's result has the incomplete type {}", self.unit.quoted(result)));
        }
        let name = function.map(|function| self.unit[function].name);
        for (index, argument) in arguments.iter_mut().enumerate() {
            *argument = match self.types().signature(function_type).and_then(|s| s.parameters.get(index)) {
                Some(&parameter) => self.convert_for(Purpose::Argument(index, name), *argument, parameter),
                None if self.types().is_void(self.type_of(*argument)) => {
                    self.invalid(self.span_of(*argument), "an argument cannot have type 'void'")
                }
                None => self.promote_argument(*argument),
            };
        }
        if let Some(function) = function {
            let name = self.unit.names.name(self.unit[function].name);
            if name == "alloca" {
                self.unit.allocas.push(self.unit.stmts.next_key());
            }
            self.check_format(function, &arguments);
            self.lint_size_argument(name, &arguments);
        }
        let callee = function.and_then(|function| self.fortify(function, &mut arguments, span)).unwrap_or(callee);
        self.add_expr(ExprKind::Call { callee, arguments: arguments.into() }, result.unqualified(), span)
    }

    fn report_argument_count(
        &self,
        function: Option<FunctionId>,
        named: usize,
        variadic: bool,
        given: usize,
        span: Span,
    ) {
        let function = function.map(|function| &self.unit[function]);
        let callee =
            function.map_or("this function".to_owned(), |function| format!("'{}'", self.unit.name(function.name)));
        let (problem, at_least) = (if given < named { "few" } else { "many" }, if variadic { "at least " } else { "" });
        let error =
            Diagnostic::error(span, format!("too {problem} arguments: {callee} takes {at_least}{named}, not {given}"));
        self.diagnostics.report(match function {
            Some(function) => error.note(function.span, "it is declared here"),
            None => error,
        });
    }
}
