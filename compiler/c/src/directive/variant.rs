//! Choices by context: `declare variant` (OpenMP 5.2, 7.5) and OpenACC's `bind`.
//!
//! One tree serves the host and the device, so a choice between the two becomes a test that each target folds.

use ferry_offload::directive::{ClauseKind, Directive, Leaf, Selector, Sides, Syntax};
use ferry_offload::lower::ON_DEVICE;
use ferry_preprocessor::{Punct, Symbol, TokenKind};
use ferry_source::Span;
use rustc_hash::FxHashMap;

use super::Position;
use crate::parse::{Parse, Parser};
use crate::tree::*;
use crate::types::{Signature, Type};

#[derive(Default)]
pub(super) struct Variants {
    of: FxHashMap<FunctionId, Vec<Variant>>,
    /// Those whose base function is the next declaration.
    pending: Vec<Variant>,
    /// The open `begin declare variant` directives. Each selector includes those outside it.
    open: Vec<(Selector, Span)>,
    /// The functions with a `bind` clause, and the names that they give.
    bound: Vec<(FunctionId, (String, Span))>,
    /// The functions that stand for `ferry_offload::lower::ON_DEVICE` and for other runtime queries.
    queries: FxHashMap<&'static str, FunctionId>,
}

#[derive(Clone)]
struct Variant {
    function: FunctionId,
    selector: Selector,
    /// The positions of the arguments that `dispatch` turns into device pointers.
    device_pointers: Vec<usize>,
    /// Their names, until the base function is known.
    adjusted: Vec<(String, Span)>,
}

impl Variant {
    fn new(function: FunctionId, selector: Selector) -> Variant {
        Variant { function, selector, device_pointers: Vec::new(), adjusted: Vec::new() }
    }
}

impl Variants {
    pub(super) fn bind_on_device(&mut self, function: FunctionId, name: (String, Span)) {
        self.bound.push((function, name));
    }
}

/// The constructs round a call.
#[derive(Clone, Default)]
struct Context {
    leaves: Vec<Leaf>,
    /// The `dispatch` directive whose statement this is.
    dispatch: Option<Directive>,
}

impl Parser<'_> {
    /// `None` if the selector never matches here; otherwise what must be tested at run time, if anything.
    pub(super) fn selector_test(&mut self, selector: &Selector, leaves: &[Leaf], span: Span) -> Option<Option<ExprId>> {
        if !selector.requirements.iter().all(|name| self.unit.directives.requirements.contains(&&**name)) {
            return None;
        }
        let mut tests = Vec::new();
        for &condition in &selector.conditions {
            match self.unit.as_int(condition.into()) {
                Some(0) => return None,
                Some(_) => {}
                None => tests.push(condition.into()),
            }
        }
        for (sides, query) in [(selector.sides(leaves), None), (selector.target, Some(selector.device_number))] {
            let Sides { host, device } = sides;
            if host != device {
                let is_device = match query {
                    None => self.query(ON_DEVICE, span),
                    Some(number) => self.is_offload_device(number.map(Into::into), span),
                };
                tests.push(if device { is_device } else { self.unary(UnaryOp::Not, is_device, span) });
            } else if !host {
                return None;
            }
        }
        Some(tests.into_iter().reduce(|left, right| self.logical(LogicalOp::And, left, right)))
    }

    pub(super) fn is_offload_device(&mut self, number: Option<ExprId>, span: Span) -> ExprId {
        let number = number.unwrap_or_else(|| self.query("ferry_omp_get_default_device", span));
        let (number, count) = (self.convert(number, Type::UINT), self.query("ferry_omp_get_num_devices", span));
        let count = self.convert(count, Type::UINT);
        self.binary(BinaryOp::Lt, number, count, span)
    }

    fn query(&mut self, name: &'static str, span: Span) -> ExprId {
        self.call_runtime(name, Type::INT, Vec::new(), span)
    }

    fn call_runtime(&mut self, name: &'static str, result: Type, arguments: Vec<ExprId>, span: Span) -> ExprId {
        let function = self.unit.directives.variants.queries.get(name).copied().unwrap_or_else(|| {
            let parameters = arguments.iter().map(|&argument| self.type_of(argument)).collect();
            let ty = self.unit.types.function(Signature { result, parameters, variadic: false, prototyped: true });
            self.external_function(name, ty, span)
        });
        self.unit.directives.variants.queries.insert(name, function);
        let callee = self.function_reference(function, span);
        self.call(callee, arguments, span)
    }

    fn external_function(&mut self, name: &str, ty: Type, span: Span) -> FunctionId {
        let name = self.unit.names.intern(name);
        self.unit.functions.push(Function { used: true, ..Function::new(name, ty, span, Linkage::External) })
    }

    /// "(" identifier ")" "match" "(" selector ")" ("adjust_args" "(" word ":" identifier, … ")")*
    pub(super) fn declare_variant(&mut self, directive: &Directive, position: Position) -> Parse<()> {
        let span = directive.span;
        if position != Position::File {
            return Err(self.syntax_error(span, format!("{} must be outside any function", directive.name())));
        }
        let name = directive.has(Leaf::DeclareVariant).then(|| self.parenthesized(Self::identifier)).transpose()?;
        let (selector, adjusted) = self.variant_clauses()?;
        let Some(name) = name else {
            if selector.device == Sides::NEITHER || self.selector_test(&selector, &selector.constructs, span).is_none()
            {
                self.skip_variant_range();
            } else {
                self.unit.directives.variants.open.push((selector, span));
            }
            return Ok(());
        };
        match self.entity_named(self.unit.name(name.symbol), name.span) {
            Some(Entity::Function(function)) => {
                self.unit[function].used = true;
                self.unit.directives.variants.pending.push(Variant { adjusted, ..Variant::new(function, selector) });
            }
            Some(Entity::Var(_)) => self.diagnostics.error(name.span, "a variant must be a function"),
            None => {}
        }
        Ok(())
    }

    fn variant_clauses(&mut self) -> Parse<(Selector, Vec<(String, Span)>)> {
        let outer = self.unit.directives.variants.open.last();
        let mut selector = outer.map(|(selector, _)| selector.clone()).unwrap_or_default();
        let (mut has_match, mut adjusted) = (false, Vec::new());
        while self.peek().kind != TokenKind::PragmaEnd || !has_match {
            if Syntax::eat(self, "adjust_args") {
                adjusted.extend(self.parenthesized(Self::adjusted_arguments)?);
            } else {
                Syntax::expect(self, "match")?;
                selector = self.parenthesized(|parser| Ok(selector.narrowed(parser)?))?;
                has_match = true;
            }
            self.eat(Punct::Comma);
        }
        self.advance();
        Ok((selector, adjusted))
    }

    fn adjusted_arguments(&mut self) -> Parse<Vec<(String, Span)>> {
        let is_kept = Syntax::eat(self, "nothing");
        if !is_kept {
            Syntax::expect(self, "need_device_ptr")?;
        }
        self.expect(Punct::Colon)?;
        let mut names = Vec::new();
        while names.is_empty() || self.eat(Punct::Comma) {
            let name = self.identifier()?;
            names.push((self.unit.name(name.symbol).to_owned(), name.span));
        }
        Ok(if is_kept { Vec::new() } else { names })
    }

    /// Code that is meant for another implementation or device need not even parse.
    fn skip_variant_range(&mut self) {
        let mut depth = 1;
        while depth > 0 && self.peek().kind != TokenKind::Eof {
            depth += i32::from(self.at_directive(["begin", "declare", "variant"]));
            depth -= i32::from(self.at_directive(["end", "declare", "variant"]));
            self.advance();
        }
        self.skip_pragma();
    }

    pub(super) fn end_variant_range(&mut self, span: Span) {
        if self.unit.directives.variants.open.pop().is_none() {
            self.diagnostics.error(span, "there is no 'omp begin declare variant' to end");
        }
    }

    /// The name of its own that a function gets if it is defined inside `begin declare variant`.
    pub(crate) fn variant_name(&mut self, base: Option<Symbol>) -> Option<Symbol> {
        let base = base.filter(|_| !self.unit.directives.variants.open.is_empty())?;
        let name = format!("{}.variant.{}", self.unit.name(base), self.unit.functions.len());
        Some(self.unit.names.intern(name))
    }

    /// Makes a function with a [`Self::variant_name`] a variant of `base`. Each file that calls it has its own.
    pub(crate) fn define_variant(&mut self, base: FunctionId, function: FunctionId) {
        (self.unit[function].linkage, self.unit[function].used) = (Linkage::Internal, true);
        let variants = &mut self.unit.directives.variants;
        variants.pending.extend(variants.open.last().map(|(selector, _)| Variant::new(function, selector.clone())));
        self.adopt_variants(Entity::Function(base));
    }

    /// Makes the pending variants those of the function that is being declared.
    pub(super) fn adopt_variants(&mut self, entity: Entity) {
        for variant in std::mem::take(&mut self.unit.directives.variants.pending) {
            match entity {
                Entity::Function(base)
                    if self.types().compatible(self.unit[base].ty, self.unit[variant.function].ty) =>
                {
                    self.unit.directives.variants.of.entry(base).or_default().push(variant);
                }
                _ => self
                    .diagnostics
                    .error(self.unit[variant.function].span, "this variant does not have its base function's type"),
            }
        }
    }

    /// Rewrites the calls of base functions, once all variants are known.
    pub(super) fn substitute_variants(&mut self) {
        if let Some(&(_, span)) = self.unit.directives.variants.open.last() {
            self.diagnostics.error(span, "this directive has no 'omp end declare variant'");
        }
        for (base, (name, span)) in std::mem::take(&mut self.unit.directives.variants.bound) {
            let function = match self.unit.names.get(&name).and_then(|symbol| self.lookup(symbol)) {
                Some(crate::parse::Binding::Function(function)) => function,
                _ => self.external_function(&name, self.unit[base].ty, span),
            };
            let selector = Selector { device: Sides { host: false, device: true }, ..Selector::default() };
            self.unit.directives.variants.of.entry(base).or_default().push(Variant::new(function, selector));
        }
        let mut variants = std::mem::take(&mut self.unit.directives.variants.of);
        if variants.is_empty() || self.diagnostics.has_errors() {
            return;
        }
        for (&base, variants) in &mut variants {
            variants.iter_mut().for_each(|variant| self.find_adjusted(base, variant));
        }
        let bodies: Vec<StmtId> =
            self.unit.functions.values().filter_map(|function| Some(function.definition.as_ref()?.body)).collect();
        let mut pending: Vec<(Node, Context)> =
            bodies.into_iter().map(|body| (Node::Stmt(body), Context::default())).collect();
        while let Some((node, mut context)) = pending.pop() {
            if let Node::Stmt(stmt) = node
                && let StmtKind::Directive(construct) = &self.unit[stmt].kind
            {
                context.leaves.extend(&construct.directive.leaves);
                context.dispatch = construct.directive.has(Leaf::Dispatch).then(|| construct.directive.clone());
            }
            let is_call = matches!(node, Node::Expr(expr) if matches!(self.unit[expr].kind, ExprKind::Call { .. }));
            let inner = if is_call { context.without_dispatch() } else { context.clone() };
            self.unit.for_each_child(node, &mut |child| pending.push((child, inner.clone())));
            if let Node::Expr(call) = node
                && let ExprKind::Call { callee, .. } = self.unit[call].kind
                && let Some(variants) = self.unit.as_function(callee).and_then(|base| variants.get(&base))
            {
                self.substitute(call, variants, &context);
            }
        }
    }

    fn find_adjusted(&mut self, base: FunctionId, variant: &mut Variant) {
        let parameters =
            [base, variant.function].into_iter().find_map(|function| self.unit[function].definition.as_ref());
        for (name, span) in &variant.adjusted {
            let mut parameters = parameters.iter().flat_map(|definition| &definition.parameters);
            match parameters.position(|&parameter| self.unit.var_name(parameter) == name) {
                Some(position) => variant.device_pointers.push(position),
                None => self.diagnostics.error(*span, format!("'{name}' is no parameter of a definition in this file")),
            }
        }
    }

    fn substitute(&mut self, call: ExprId, variants: &[Variant], context: &Context) {
        let span = self.span_of(call);
        let clause = |kind| context.dispatch.as_ref().and_then(|directive| directive.expr(kind)).map(ExprId::from);
        let (kind, ty) = (self.unit[call].kind.clone(), self.type_of(call));
        let base = self.unit.exprs.push(Expr { kind, ty, span });
        let mut result = self.best_call(base, variants, context);
        if let Some(condition) = clause(ClauseKind::Nocontext) {
            let plain = self.best_call(base, variants, &context.without_dispatch());
            result = self.choose(condition, plain, result);
        }
        if let Some(condition) = clause(ClauseKind::Novariants) {
            result = self.choose(condition, base, result);
        }
        self.unit[call].kind = self.unit[result].kind.clone();
    }

    fn choose(&mut self, condition: ExprId, then: ExprId, otherwise: ExprId) -> ExprId {
        self.add_expr(ExprKind::Conditional { condition, then, otherwise }, self.type_of(then), self.span_of(then))
    }

    fn best_call(&mut self, base: ExprId, variants: &[Variant], context: &Context) -> ExprId {
        let span = self.span_of(base);
        let ExprKind::Call { arguments, .. } = self.unit[base].kind.clone() else { return base };
        let mut worst_first: Vec<&Variant> = variants.iter().rev().collect();
        worst_first.sort_by_key(|variant| variant.selector.rank(&context.leaves));
        worst_first.into_iter().fold(base, |otherwise, variant| {
            let Some(test) = self.selector_test(&variant.selector, &context.leaves, span) else { return otherwise };
            let mut arguments = arguments.to_vec();
            for (dispatch, &position) in context
                .dispatch
                .iter()
                .flat_map(|dispatch| variant.device_pointers.iter().map(move |at| (dispatch, at)))
            {
                arguments[position] = self.device_pointer(arguments[position], dispatch);
            }
            let callee = self.function_reference(variant.function, span);
            let call = self.call(callee, arguments, span);
            test.map_or(call, |test| self.choose(test, call, otherwise))
        })
    }

    /// OpenMP 5.2, 7.5.2.
    fn device_pointer(&mut self, argument: ExprId, dispatch: &Directive) -> ExprId {
        let (span, variable) = (self.span_of(argument), self.unit.as_variable(argument).map(Into::into));
        if dispatch.items(ClauseKind::DevicePointer).any(|item| item.variable() == variable) {
            return argument;
        }
        let device = dispatch
            .expr(ClauseKind::Device)
            .map_or_else(|| self.query("ferry_omp_get_default_device", span), Into::into);
        let arguments = vec![self.convert(argument, Type::VOID_POINTER), self.convert(device, Type::INT)];
        self.call_runtime("ferry_omp_get_mapped_ptr", Type::VOID_POINTER, arguments, span)
    }
}

impl Context {
    fn without_dispatch(&self) -> Context {
        Context { leaves: self.leaves.iter().copied().filter(|&leaf| leaf != Leaf::Dispatch).collect(), dispatch: None }
    }
}
