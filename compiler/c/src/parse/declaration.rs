//! Declarations (C17 6.7), and how the several declarations of one entity combine (C17 6.2.2, 6.9.2).

use ferry_preprocessor::{Punct, Symbol, TokenKind};
use ferry_source::Span;

use super::declarator::{Declarator, Naming};
use super::jump::BarrierKind;
use super::keyword::StorageClass;
use super::specifier::Specifiers;
use super::{Binding, Keyword, Parse, Parser};
use crate::check::Purpose;
use crate::constant::Constant;
use crate::directive::{self, Position};
use crate::tree::*;
use crate::types::{Alias, Length, Type, TypeKind};
use crate::warnings;

impl Parser<'_> {
    /// external-declaration: declaration | function-definition | "asm" "(" string ")" ";" | directive
    pub(super) fn external_declaration(&mut self) -> Parse<()> {
        while self.eat_keyword(Keyword::Extension) {}
        if self.eat(Punct::Semicolon) {
            Ok(())
        } else if self.peek().kind == TokenKind::PragmaStart {
            directive::parse(self, Position::File).map(drop)
        } else if self.eat_keyword(Keyword::Asm) {
            let text = self.parenthesized(Self::string_text)?;
            self.unit.assembly.push(text);
            self.expect(Punct::Semicolon).map(drop)
        } else if self.starts_declaration(self.peek())
            || self.at_attribute()
            || self.is_name(self.peek())
            || self.at(Punct::Star)
        {
            self.declaration(Attributes::default(), &mut Vec::new())
        } else {
            Err(self.expected("a declaration"))
        }
    }

    /// declaration: specifiers (declarator ("=" initializer)? ("," …)*)? ";" | static-assertion
    ///
    /// What it does at run time is appended to `statements`.
    pub(crate) fn declaration(&mut self, mut attributes: Attributes, statements: &mut Vec<StmtId>) -> Parse<()> {
        if self.keyword() == Some(Keyword::StaticAssert) {
            return self.static_assertion();
        }
        self.attributes(&mut attributes)?;
        if self.eat(Punct::Semicolon) {
            return Ok(());
        }
        let first_length = self.lengths.len();
        let specifiers = self.specifiers(attributes)?;
        if self.eat(Punct::Semicolon) {
            if specifiers.untagged
                || !matches!(
                    self.types().kind(specifiers.ty),
                    TypeKind::Record(_) | TypeKind::Enum(_) | TypeKind::Error
                )
            {
                self.diagnostics.warn(warnings::MISSING_DECLARATIONS, specifiers.span, "this declares nothing");
            }
            return Ok(());
        }
        loop {
            let declarator = self.declarator(&specifiers, Naming::Named)?;
            statements.extend(self.lengths.drain(first_length..));
            if self.at_function_body(&declarator) && specifiers.storage != Some(StorageClass::Typedef) {
                return self.function_definition(&specifiers, declarator);
            }
            self.declare(&specifiers, declarator, statements)?;
            if !self.eat(Punct::Comma) {
                return self.expect(Punct::Semicolon).map(drop);
            }
        }
    }

    fn at_function_body(&self, declarator: &Declarator) -> bool {
        let Some(parameters) = &declarator.parameters else { return false };
        self.at(Punct::LBrace) || !parameters.identifiers.is_empty() && self.starts_declaration(self.peek())
    }

    /// static-assertion: "_Static_assert" "(" constant-expression ("," string)? ")" ";"
    pub(super) fn static_assertion(&mut self) -> Parse<()> {
        let span = self.advance().span;
        self.parenthesized(|this| {
            let value = this.constant_expression("a static assertion's condition")?;
            let reason = if this.eat(Punct::Comma) { format!(": {}", this.string_text()?) } else { String::new() };
            if value == Some(0) {
                this.diagnostics.error(span, format!("static assertion failed{reason}"));
            }
            Ok(())
        })?;
        self.expect(Punct::Semicolon).map(drop)
    }

    fn declare(&mut self, specifiers: &Specifiers, declarator: Declarator, statements: &mut Vec<StmtId>) -> Parse<()> {
        let name = declarator.name.unwrap_or(Symbol::EMPTY);
        if specifiers.storage == Some(StorageClass::Typedef) {
            self.declare_typedef(name, &declarator);
        } else if self.types().is_function(declarator.ty) {
            self.declare_function(specifiers, &declarator, false);
        } else {
            return self.declare_variable(specifiers, declarator, statements);
        }
        if self.at(Punct::Eq) {
            return Err(self.syntax_error(
                self.peek().span,
                format!("'{}' is not a variable, so it cannot be initialized", self.unit.name(name)),
            ));
        }
        Ok(())
    }

    fn declare_typedef(&mut self, name: Symbol, declarator: &Declarator) {
        let Declarator { ty, span, ref attributes, .. } = *declarator;
        if let Some(record) = self.types().record_id(ty).filter(|_| attributes.has(Flags::TRANSPARENT_UNION)) {
            self.unit.types.records[record].transparent = true;
        }
        let earlier = self.ordinary.in_current_scope(name).map(|entry| (entry.meaning, entry.span));
        let earlier_align = match earlier {
            Some((Binding::Typedef(earlier), _)) => self.types().alias(earlier).and_then(|alias| alias.align),
            _ => None,
        };
        let alias = Alias {
            name: Some(name),
            of: ty,
            align: attributes.rare().aligned.max(earlier_align),
            may_alias: attributes.has(Flags::MAY_ALIAS),
        };
        let named = Binding::Typedef(self.unit.types.aliased(alias));
        match earlier {
            Some((Binding::Typedef(earlier), _)) if self.types().compatible(earlier, ty) => {
                self.ordinary.bind(name, named, span)
            }
            Some((Binding::Typedef(earlier), earlier_span)) => {
                self.report_conflict(name, ty, span, self.types().plain(earlier), earlier_span)
            }
            _ => self.bind(name, named, span),
        }
        if self.types().is_variably_modified(ty) {
            self.raise_barrier(BarrierKind::VariableSize, span);
        }
    }

    fn report_conflict(&self, name: Symbol, ty: Type, span: Span, earlier: Type, earlier_span: Span) {
        let (name, ty, earlier) = (self.unit.name(name), self.unit.quoted(ty), self.unit.quoted(earlier));
        self.report_clash(
            format!("conflicting types for '{name}': {ty} here, but {earlier} before"),
            span,
            earlier_span,
        );
    }

    pub(super) fn link(&mut self, name: Symbol, entity: Entity) {
        self.linked.insert(name, entity);
        self.unit.linked.push(entity);
    }

    /// Binds a name to an entity with linkage, which may be declared any number of times in a scope.
    fn bind_linked(&mut self, name: Symbol, entity: Entity, span: Span) {
        let binding = match entity {
            Entity::Var(variable) => Binding::Var(variable),
            Entity::Function(function) => Binding::Function(function),
        };
        match self.ordinary.in_current_scope(name).map(|entry| (entry.meaning, entry.span)) {
            None => self.ordinary.bind(name, binding, span),
            Some((Binding::Function(_), _)) if matches!(entity, Entity::Function(_)) => {}
            Some((Binding::Var(earlier), _))
                if matches!(entity, Entity::Var(_)) && self.unit[earlier].linkage != Linkage::None => {}
            Some((_, earlier)) => {
                self.report_clash(
                    format!("'{}' is already declared as another kind of thing", self.unit.name(name)),
                    span,
                    earlier,
                );
            }
        }
        if let Some(&visibility) = self.pragmas.visibility.last() {
            self.unit.attributes_mut(entity).rare_mut().visibility.get_or_insert(visibility);
        }
    }

    /// Combines a declaration's type and linkage with an entity's, unless they clash, which is reported.
    fn redeclared(
        &mut self,
        declarator: &Declarator,
        linkage: Option<Linkage>,
        earlier: (Type, Linkage, Span),
    ) -> Option<Type> {
        let (name, span) = (declarator.name?, declarator.span);
        if !self.types().compatible(earlier.0, declarator.ty) {
            self.report_conflict(name, declarator.ty, span, earlier.0, earlier.2);
            return None;
        }
        if linkage.is_some_and(|linkage| linkage != earlier.1) {
            let message = format!("'{}' is declared both with and without 'static'", self.unit.name(name));
            self.report_clash(message, span, earlier.2);
        }
        Some(self.unit.types.composite(declarator.ty, earlier.0))
    }

    pub(super) fn declare_function(
        &mut self,
        specifiers: &Specifiers,
        declarator: &Declarator,
        defines: bool,
    ) -> FunctionId {
        let Declarator { ty, span, .. } = *declarator;
        let name = declarator.name.unwrap_or(Symbol::EMPTY);
        let (is_static, is_extern) =
            (specifiers.storage == Some(StorageClass::Static), specifiers.storage == Some(StorageClass::Extern));
        if specifiers.thread_local || specifiers.storage.is_some() && !is_extern && !(is_static && self.is_file_scope())
        {
            self.diagnostics.error(span, "a function cannot have this storage class here");
        }
        let known = match self.linked.get(&name) {
            Some(&Entity::Function(function)) => {
                self.redeclare_function(function, declarator, is_static, defines).then_some(function)
            }
            Some(&Entity::Var(variable)) if !self.is_file_scope() => {
                self.report_conflict(name, ty, span, self.unit[variable].ty, self.unit[variable].span);
                None
            }
            _ => None,
        };
        let id = known.unwrap_or_else(|| {
            let id = self.unit.functions.push(Function::new(
                name,
                ty,
                span,
                if is_static { Linkage::Internal } else { Linkage::External },
            ));
            self.link(name, Entity::Function(id));
            id
        });
        let at_file_scope = self.is_file_scope();
        let function = &mut self.unit[id];
        function.attributes.merge(&declarator.attributes);
        function.inline |= specifiers.inline;
        function.external_by_c99 |= at_file_scope && (!specifiers.inline || is_extern);
        function.external_by_gnu89 |= specifiers.inline && !is_extern || defines && !specifiers.inline;
        self.bind_linked(name, Entity::Function(id), span);
        if at_file_scope {
            directive::declared(self, Entity::Function(id), span);
        }
        id
    }

    fn redeclare_function(&mut self, id: FunctionId, declarator: &Declarator, is_static: bool, defines: bool) -> bool {
        let Function { ty, linkage, span, ref attributes, inline, .. } = self.unit[id];
        let (types, was_implicit) = (self.types(), attributes.has(Flags::IMPLICIT));
        let new = types.signature(declarator.ty);
        // A K&R definition takes the types of an earlier prototype; a function that was called undeclared may turn out
        // to return nothing.
        let keeps_prototype = defines
            && new.zip(types.signature(ty)).is_some_and(|(new, old)| {
                let listed = declarator.parameters.as_ref().map_or(0, |parameters| parameters.identifiers.len());
                !new.prototyped
                    && old.prototyped
                    && listed == old.parameters.len()
                    && types.compatible(new.result, old.result)
            });
        let composite = if keeps_prototype {
            Some(ty)
        } else if was_implicit && new.is_some_and(|new| types.is_void(new.result)) {
            Some(declarator.ty)
        } else {
            let replaces_inline = inline && self.unit.is_inline_only(id, self.options);
            self.redeclared(
                declarator,
                (is_static && !replaces_inline).then_some(Linkage::Internal),
                (ty, linkage, span),
            )
        };
        let Some(composite) = composite else { return false };
        let function = &mut self.unit[id];
        function.ty = composite;
        function.attributes.flags -= Flags::IMPLICIT;
        if is_static {
            function.linkage = Linkage::Internal;
        }
        true
    }

    fn declare_variable(
        &mut self,
        specifiers: &Specifiers,
        mut declarator: Declarator,
        statements: &mut Vec<StmtId>,
    ) -> Parse<()> {
        let span = declarator.span;
        let inferred_from =
            if specifiers.inferred { Some(self.infer_type(specifiers, &mut declarator)?) } else { None };
        let is_extern = specifiers.storage == Some(StorageClass::Extern);
        let has_linkage = is_extern || self.is_file_scope();
        let variable = if has_linkage {
            self.linked_variable(specifiers, &declarator)
        } else {
            self.local_variable(specifiers, &declarator)
        };
        self.check_variably_modified(variable, span);

        if let Some(value) = inferred_from {
            let value = self.convert_for(Purpose::Initialization, value, declarator.ty);
            self.set_initializer(variable, Initializer::Value(value));
        } else if self.eat(Punct::Eq) {
            if self.unit[variable].init.is_some() {
                self.report_clash(
                    format!("redefinition of '{}'", self.unit.var_name(variable)),
                    span,
                    self.unit[variable].span,
                );
            } else if is_extern && !self.is_file_scope() {
                self.diagnostics.error(span, "an 'extern' variable cannot be initialized within a function");
            }
            self.unit[variable].span = span;
            self.initialize(variable)?;
        }
        if self.is_file_scope() {
            directive::declared(self, Entity::Var(variable), span);
        } else if !has_linkage {
            self.require_complete(variable);
            statements.push(self.add_stmt(StmtKind::Declare(variable), span));
            self.check_cleanup(variable);
        }
        Ok(())
    }

    fn infer_type(&mut self, specifiers: &Specifiers, declarator: &mut Declarator) -> Parse<ExprId> {
        if declarator.ty != specifiers.ty || !self.eat(Punct::Eq) {
            return Err(self.syntax_error(declarator.span, "an inferred type needs a plain name and an initializer"));
        }
        let value = self.assignment_expression()?;
        let value = self.rvalue(value);
        declarator.ty = self.unit.types.qualified(self.unit[value].ty, specifiers.ty.qualifiers());
        Ok(value)
    }

    fn linked_variable(&mut self, specifiers: &Specifiers, declarator: &Declarator) -> VarId {
        let (name, span) = (declarator.name.unwrap_or(Symbol::EMPTY), declarator.span);
        let storage = if specifiers.thread_local { Storage::Thread } else { Storage::Static };
        let linkage = match specifiers.storage {
            Some(StorageClass::Extern) => None,
            Some(StorageClass::Static) => Some(Linkage::Internal),
            _ if declarator.attributes.has(Flags::CONSTEXPR) => Some(Linkage::Internal),
            Some(StorageClass::Auto | StorageClass::Register) => {
                self.diagnostics.error(span, "a variable outside a function cannot be 'auto' or 'register'");
                None
            }
            _ => Some(Linkage::External),
        };
        let known = match self.linked.get(&name) {
            Some(&Entity::Var(variable)) => {
                let earlier = &self.unit[variable];
                if earlier.storage != storage {
                    self.report_clash(
                        format!("'{}' is declared both thread-local and not", self.unit.name(name)),
                        span,
                        earlier.span,
                    );
                }
                let composite = self.redeclared(declarator, linkage, (earlier.ty, earlier.linkage, earlier.span));
                composite.map(|ty| self.unit[variable].ty = ty).map(|()| variable)
            }
            Some(&Entity::Function(function)) if !self.is_file_scope() => {
                self.report_conflict(name, declarator.ty, span, self.unit[function].ty, self.unit[function].span);
                None
            }
            _ => None,
        };
        let id = known.unwrap_or_else(|| {
            let variable = Var::new(Some(name), declarator.ty, span, storage);
            let id =
                self.unit.vars.push(Var { linkage: linkage.unwrap_or(Linkage::External), defined: false, ..variable });
            self.link(name, Entity::Var(id));
            id
        });
        self.unit[id].defined |= linkage.is_some();
        self.unit[id].attributes.merge(&declarator.attributes);
        self.bind_linked(name, Entity::Var(id), span);
        id
    }

    fn local_variable(&mut self, specifiers: &Specifiers, declarator: &Declarator) -> VarId {
        let Declarator { name, ty, span, .. } = *declarator;
        let is_static = specifiers.storage == Some(StorageClass::Static) || declarator.attributes.has(Flags::CONSTEXPR);
        let storage = match (is_static, specifiers.thread_local) {
            (true, true) => Storage::Thread,
            (true, false) => Storage::Static,
            (false, thread_local) => {
                if thread_local {
                    self.diagnostics.error(span, "a thread-local variable in a function must be 'static' or 'extern'");
                }
                Storage::Automatic
            }
        };
        let variable = self.new_variable(name, ty, span, storage);
        let attributes = &mut self.unit[variable].attributes;
        attributes.merge(&declarator.attributes);
        attributes.flags.set(Flags::REGISTER, specifiers.storage == Some(StorageClass::Register));
        variable
    }

    /// Adds a variable without linkage, and binds its name in the current scope.
    pub(crate) fn new_variable(&mut self, name: Option<Symbol>, ty: Type, span: Span, storage: Storage) -> VarId {
        let variable = self.unit.vars.push(Var { owner: self.function, ..Var::new(name, ty, span, storage) });
        if let Some(name) = name {
            self.bind(name, Binding::Var(variable), span);
        }
        variable
    }

    fn check_variably_modified(&mut self, variable: VarId, span: Span) {
        let Var { ty, storage, linkage, .. } = self.unit[variable];
        if linkage != Linkage::None && self.types().is_variably_modified(ty)
            || storage != Storage::Automatic && self.types().is_vla(ty)
        {
            self.diagnostics.error(span, "only an automatic variable can have a size that is not constant");
            self.unit[variable].ty = Type::ERROR;
        } else if self.types().is_variably_modified(ty) {
            self.raise_barrier(BarrierKind::VariableSize, span);
        }
    }

    fn check_cleanup(&mut self, variable: VarId) {
        let Var { span, storage, ref attributes, .. } = self.unit[variable];
        let Some(function) = attributes.rare().cleanup.filter(|_| storage == Storage::Automatic) else { return };
        let (callee, object) = (self.function_reference(function, span), self.variable_reference(variable, span));
        let address = self.address_of(object, span);
        let call = self.call(callee, vec![address], span);
        self.unit.cleanups.insert(variable, call);
        self.raise_barrier(BarrierKind::Cleanup, span);
    }

    pub(super) fn require_complete(&mut self, variable: VarId) {
        let Var { ty, span, .. } = self.unit[variable];
        if !self.types().is_complete(ty) {
            let message =
                format!("'{}' has the incomplete type {}", self.unit.var_name(variable), self.unit.quoted(ty));
            self.diagnostics.error(span, message);
            self.unit[variable].ty = Type::ERROR;
        }
    }

    fn initialize(&mut self, variable: VarId) -> Parse<()> {
        let is_static = !self.unit[variable].is_local();
        let outer = std::mem::replace(&mut self.in_static_initializer, is_static);
        let parsed = self.initializer(self.unit[variable].ty);
        self.in_static_initializer = outer;
        let (ty, init) = parsed?;
        self.unit[variable].ty = ty;
        self.set_initializer(variable, init);
        Ok(())
    }

    fn set_initializer(&mut self, variable: VarId, mut init: Initializer) {
        let ty = self.unit[variable].ty;
        if !self.unit[variable].is_local() {
            self.require_constant(&init);
        }
        // Folded now, a chain of constants that are defined by each other costs no more than its length.
        if let Initializer::Value(value) = &mut init
            && ty.is_const()
        {
            *value = match self.unit.evaluate(*value) {
                Some(Constant::Int(folded)) if self.types().bits(ty) <= 64 => {
                    self.int_constant(folded, ty.unqualified(), self.span_of(*value))
                }
                Some(Constant::Real(folded)) => {
                    self.add_expr(ExprKind::Float(folded), ty.unqualified(), self.span_of(*value))
                }
                _ => *value,
            };
        }
        self.unit[variable].init = Some(init);
        self.unit[variable].defined = true;
    }

    /// C17 6.7.9 paragraph 4.
    pub(super) fn require_constant(&self, init: &Initializer) {
        if let Some(value) = self.unit.first_non_constant(init).filter(|&value| !self.type_of(value).is_error()) {
            self.diagnostics.error(self.span_of(value), "this initializer is not a constant");
        }
    }

    /// Completes tentative definitions (C17 6.9.2), and makes the checks that need the whole unit.
    pub(super) fn finish_unit(&mut self) {
        self.apply_symbol_pragmas();
        for index in 0..self.unit.linked.len() {
            match self.unit.linked[index] {
                Entity::Var(variable) if self.unit[variable].defined => {
                    if let TypeKind::Array(element, Length::Unknown) = self.types().kind(self.unit[variable].ty) {
                        self.unit[variable].ty = self.unit.types.array_of(element, Length::Fixed(1));
                    }
                    self.require_complete(variable);
                    self.lint_unused_global(variable);
                }
                Entity::Var(_) => {}
                Entity::Function(function) => self.lint_unused_function(function),
            }
        }
    }
}
