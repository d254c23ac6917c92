//! Directives that declare something: where symbols live, reductions, mappers and requirements.

use std::rc::Rc;

use ferry_abi::image::Requires;
use ferry_ir::parallel::Levels;
use ferry_ir::{Ordering, Placement};
use ferry_offload::directive::{
    self as model, Body, ClauseKind, Directive, Item, Leaf, Mapper, Syntax, Token, UserReducer,
};
use ferry_preprocessor::{Punct, Symbol};
use ferry_source::{Diagnostic, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Position;
use super::variant::Variants;
use crate::parse::{Binding, Parse, Parser};
use crate::tree::*;
use crate::types::{Length, Type, TypeKind};
use crate::warnings;

/// What the unit's directives have declared. It is `Unit::directives`.
#[derive(Default)]
pub(crate) struct State {
    /// The symbols that directives have placed, in the order in which they did.
    pub(super) placed: Vec<Entity>,
    pub(super) placements: FxHashMap<Entity, Placed>,
    /// The variables that some data clause names, and not only what they point to.
    pub(super) listed: FxHashSet<VarId>,
    /// The lengths that array parameters were written with.
    pub(super) declared_lengths: FxHashMap<VarId, ExprId>,
    routines: FxHashMap<FunctionId, Levels>,
    /// `None` without a `requires` directive.
    pub(super) requires: Option<Requires>,
    pub(super) atomic_order: Option<Ordering>,
    /// The clauses of the `requires` directives, and their memory orders.
    pub(super) requirements: Vec<&'static str>,
    /// These two have the hidden name under which each is in scope.
    reducers: Vec<(Symbol, String, Rc<UserReducer>)>,
    mappers: Vec<(Symbol, Rc<Mapper>)>,
    pub(super) variants: Variants,
    /// The open `begin declare target` directives.
    open_ranges: Vec<(Placed, Span)>,
    /// An `acc routine` that applies to the next declaration.
    pending_routine: Option<Directive>,
    /// The leaves of the constructs that are being parsed.
    pub(super) enclosing: Vec<Vec<Leaf>>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Placed {
    pub placement: Placement,
    pub indirect: bool,
}

impl State {
    pub(super) fn placement(&self, variable: VarId) -> Placement {
        self.placements.get(&Entity::Var(variable)).map_or(Placement::Implicit, |placed| placed.placement)
    }

    pub(super) fn routine_levels(&self, function: FunctionId) -> Option<Levels> {
        self.routines.get(&function).copied()
    }

    fn place(&mut self, entity: Entity, placed: Placed) {
        let indirect = self.placements.get(&entity).is_some_and(|earlier| earlier.indirect) || placed.indirect;
        if self.placements.insert(entity, Placed { indirect, ..placed }).is_none() {
            self.placed.push(entity);
        }
    }
}

/// Called for each declaration at file scope: after a variable's initializer, and before a function's body.
pub(crate) fn declared(parser: &mut Parser, entity: Entity, span: Span) {
    if let Some(&(placed, _)) = parser.unit.directives.open_ranges.last()
        && !parser.diagnostics.sources.is_in_system_header(span)
        && !parser.unit.directives.placements.contains_key(&entity)
    {
        parser.unit.directives.place(entity, placed);
    }
    if let Some(directive) = parser.unit.directives.pending_routine.take() {
        parser.routine(&directive, entity);
    }
    parser.adopt_variants(entity);
}

/// Called at the end of the translation unit.
pub(crate) fn finish_parsing(parser: &mut Parser) {
    let state = &parser.unit.directives;
    if let Some(&(_, span)) = state.open_ranges.last() {
        parser.diagnostics.error(span, "this directive has no 'omp end declare target'");
    }
    if let Some(directive) = &state.pending_routine {
        parser.diagnostics.error(directive.span, "'acc routine' must be followed by a function, or name one");
    }
    parser.substitute_variants();
}

impl Parser<'_> {
    pub(crate) fn note_declared_length(&mut self, parameter: VarId, written: Type) {
        let span = self.unit[parameter].span;
        let length = match self.types().kind(written) {
            TypeKind::Array(_, Length::Fixed(length)) => self.int_constant(length.into(), Type::ULONG, span),
            TypeKind::Array(_, Length::Variable(length)) => self.variable_reference(length, span),
            _ => return,
        };
        let length = self.rvalue(length);
        self.unit.directives.declared_lengths.insert(parameter, length);
    }

    pub(super) fn declarative(&mut self, directive: Directive, position: Position) -> Parse<Option<StmtId>> {
        match directive.leaves[0] {
            Leaf::DeclareTarget | Leaf::BeginDeclareTarget => self.declare_target(&directive),
            Leaf::EndDeclareTarget => {
                let open = self.unit.directives.open_ranges.pop();
                open.ok_or_else(|| self.syntax_error(directive.span, "there is no 'omp declare target' to end"))?;
            }
            Leaf::EndDeclareVariant => self.end_variant_range(directive.span),
            Leaf::EndMetadirective => {
                self.diagnostics.error(directive.span, "there is no 'omp begin metadirective' to end")
            }
            Leaf::Routine => match directive.clause(ClauseKind::Operand).and_then(|clause| clause.names.first()) {
                Some((name, span)) => {
                    self.entity_named(name, *span).into_iter().for_each(|entity| self.routine(&directive, entity))
                }
                None => self.unit.directives.pending_routine = Some(directive),
            },
            Leaf::Threadprivate => directive.items(ClauseKind::Operand).for_each(|item| self.make_thread_local(item)),
            Leaf::Declare => return self.acc_declare(directive, position),
            Leaf::Allocate => return self.allocate(directive, position),
            Leaf::Requires => self.requires(&directive),
            Leaf::Error => self.compile_time_error(&directive),
            Leaf::Nothing if position == Position::BlockItem => return Ok(Some(self.construct(directive, Body::None))),
            // The others have been acted on, or are promises that Ferry has no use for.
            _ => {}
        }
        Ok(None)
    }

    pub(super) fn entity_named(&self, name: &str, span: Span) -> Option<Entity> {
        match self.unit.names.get(name).and_then(|symbol| self.lookup(symbol)) {
            Some(Binding::Var(variable)) => Some(Entity::Var(variable)),
            Some(Binding::Function(function)) => Some(Entity::Function(function)),
            _ => {
                self.diagnostics.error(span, format!("'{name}' is not a declared variable or function"));
                None
            }
        }
    }

    fn declare_target(&mut self, directive: &Directive) {
        let placement = match directive.clause(ClauseKind::DeviceType).map(|clause| clause.words[0]) {
            Some("host") => Placement::HostOnly,
            Some("nohost") => Placement::DeviceOnly,
            _ => Placement::Both,
        };
        let is_on = |clause: &model::Clause| clause.expr().is_none_or(|expr| self.unit.as_int(expr.into()) != Some(0));
        let placed = Placed { placement, indirect: directive.all(ClauseKind::Indirect).any(is_on) };
        if directive.has(Leaf::BeginDeclareTarget) || directive.clauses.is_empty() {
            return self.unit.directives.open_ranges.push((placed, directive.span));
        }
        for (name, span) in directive.clauses.iter().flat_map(|clause| &clause.names) {
            self.entity_named(name, *span).into_iter().for_each(|entity| self.place(entity, placed, *span));
        }
        self.place_items(directive.items(ClauseKind::Link), Placement::Link);
    }

    fn place_items<'i>(&mut self, items: impl Iterator<Item = &'i Item>, placement: Placement) {
        for item in items {
            match item.variable().filter(|_| item.indirections() == 0) {
                Some(variable) => {
                    self.place(Entity::Var(variable.into()), Placed { placement, indirect: false }, item.span)
                }
                None => self
                    .diagnostics
                    .error(item.span, format!("'{}' must be a variable here, not what one points to", item.name)),
            }
        }
    }

    fn place(&mut self, entity: Entity, placed: Placed, span: Span) {
        match entity {
            Entity::Var(variable) if self.unit[variable].storage != Storage::Static => {
                let name = self.unit.var_name(variable);
                self.diagnostics.error(span, format!("'{name}' must be a static variable that is not thread-local"));
            }
            _ => self.unit.directives.place(entity, placed),
        }
    }

    fn routine(&mut self, directive: &Directive, entity: Entity) {
        let Entity::Function(function) = entity else {
            return self.diagnostics.error(directive.span, "'acc routine' must be followed by a function, or name one");
        };
        let by_clause = [
            (ClauseKind::Gang, Levels::all()),
            (ClauseKind::Worker, Levels::THREAD | Levels::LANE),
            (ClauseKind::Vector, Levels::LANE),
        ];
        let levels =
            by_clause.into_iter().find(|&(kind, _)| directive.says(kind)).map_or(Levels::empty(), |(_, levels)| levels);
        if self.unit.directives.routines.insert(function, levels).is_some_and(|earlier| earlier != levels) {
            self.diagnostics.error(directive.span, "an earlier 'acc routine' gave this function another level");
        }
        // The host is a device too, so even a `nohost` routine is built for it.
        match directive.clause(ClauseKind::BindName) {
            Some(clause) => self.unit.directives.variants.bind_on_device(function, clause.names[0].clone()),
            None => self.unit.directives.place(entity, Placed { placement: Placement::Both, indirect: false }),
        }
    }

    fn make_thread_local(&mut self, item: &Item) {
        match item.variable().map(VarId::from).filter(|&variable| item.is_whole() && !self.unit[variable].is_local()) {
            Some(variable) => self.unit[variable].storage = Storage::Thread,
            None => self
                .diagnostics
                .error(item.span, format!("'{}' must be a whole static variable to be threadprivate", item.name)),
        }
    }

    /// OpenACC 3.3, 2.13: a static variable has a device copy for the whole run, and others to their block's end.
    fn acc_declare(&mut self, mut directive: Directive, position: Position) -> Parse<Option<StmtId>> {
        for clause in &mut directive.clauses {
            let placement = match clause.kind {
                ClauseKind::Link => Placement::Link,
                ClauseKind::Create | ClauseKind::MapIn | ClauseKind::DeviceResident | ClauseKind::DevicePointer => {
                    Placement::Both
                }
                _ if position == Position::File => {
                    return Err(self.syntax_error(
                        clause.span,
                        format!("'{}' is allowed only inside a function", clause.spelling),
                    ));
                }
                _ => continue,
            };
            let is_static =
                |item: &Item| item.variable().is_some_and(|variable| !self.unit[VarId::from(variable)].is_local());
            let is_lasting = |item: &mut Item| {
                position == Position::File
                    || placement == Placement::Link
                    || is_static(item) && item.indirections() == 0 && clause.kind != ClauseKind::MapIn
            };
            let lasting: Vec<Item> = clause.items.extract_if(.., is_lasting).collect();
            self.place_items(lasting.iter(), placement);
        }
        if directive.clauses.iter().all(|clause| clause.items.is_empty()) {
            return Ok(None);
        }
        self.rest_of_block(directive, position)
    }

    fn allocate(&mut self, directive: Directive, position: Position) -> Parse<Option<StmtId>> {
        let align = directive.constant(ClauseKind::Align, &self.unit).map(|align| align as u32);
        if align.is_some_and(|align| !align.is_power_of_two()) {
            return Err(self.syntax_error(directive.span, "the alignment must be a power of two"));
        }
        let variables: Vec<VarId> =
            directive.items(ClauseKind::Operand).filter_map(Item::variable).map(Into::into).collect();
        // Every predefined allocator gives static storage ordinary memory.
        for &variable in &variables {
            let aligned = &mut self.unit[variable].attributes.rare_mut().aligned;
            *aligned = align.max(*aligned);
        }
        if variables.iter().any(|&variable| self.unit[variable].is_local()) {
            self.rest_of_block(directive, position)
        } else {
            Ok(None)
        }
    }

    fn rest_of_block(&mut self, directive: Directive, position: Position) -> Parse<Option<StmtId>> {
        if position != Position::BlockItem {
            return Err(
                self.syntax_error(directive.span, format!("{} must stand where a declaration could", directive.name()))
            );
        }
        self.with_rest_of_block(directive).map(Some)
    }

    fn requires(&mut self, directive: &Directive) {
        let state = &mut self.unit.directives;
        for clause in &directive.clauses {
            state.requirements.push(clause.words.first().unwrap_or(&clause.spelling));
            let flags = match clause.spelling {
                "reverse_offload" => Requires::REVERSE_OFFLOAD,
                "unified_address" => Requires::UNIFIED_ADDRESS,
                "unified_shared_memory" | "self_maps" => Requires::UNIFIED_SHARED_MEMORY,
                "atomic_default_mem_order" => {
                    state.atomic_order = model::ordering_named(clause.words[0]);
                    continue;
                }
                _ => continue,
            };
            *state.requires.get_or_insert_default() |= flags;
        }
    }

    fn compile_time_error(&mut self, directive: &Directive) {
        let text = directive.clause(ClauseKind::Message).and_then(|clause| clause.names.first());
        let message = text.map_or("'omp error'".to_owned(), |(text, _)| format!("'omp error': {text}"));
        self.diagnostics.report(if directive.all(ClauseKind::Severity).any(|clause| clause.has("warning")) {
            Diagnostic::warning(warnings::PRAGMAS, directive.span, message)
        } else {
            Diagnostic::error(directive.span, message)
        });
    }

    /// "(" identifier-or-operator ":" type-name, … ":" expression ")" ("initializer" "(" … ")")?
    pub(super) fn declare_reduction(&mut self) -> Parse<()> {
        self.expect(Punct::LParen)?;
        let name = self.advance().symbol;
        let name = self.unit.name(name).to_owned();
        self.expect(Punct::Colon)?;
        let mut types = vec![self.type_name()?];
        while self.eat(Punct::Comma) {
            types.push(self.type_name()?);
        }
        self.expect(Punct::Colon)?;
        let start = self.checkpoint();
        for ty in types {
            self.rewind(start);
            let reducer = self.scoped(|parser| parser.reducer(ty))?;
            let marker = self.scope_marker();
            self.unit.directives.reducers.push((marker, name.clone(), Rc::new(reducer)));
        }
        Ok(())
    }

    fn reducer(&mut self, ty: Type) -> Parse<UserReducer> {
        let span = self.peek().span;
        let [out, input, private, original] = ["omp_out", "omp_in", "omp_priv", "omp_orig"].map(|name| {
            let name = self.unit.names.intern(name);
            self.declare_named(name, ty, span)
        });
        let combine = self.expression_as_statement()?;
        self.expect(Punct::RParen)?;
        let mut initialise = None;
        if Syntax::eat(self, "initializer") {
            initialise = Some(self.parenthesized(|parser| {
                if Syntax::peek(parser, 0) != Token::Word("omp_priv") {
                    return parser.expression_as_statement();
                }
                parser.advance();
                parser.expect(Punct::Eq)?;
                let value = parser.new_variable(None, ty, span, Storage::Automatic);
                parser.unit[value].init = Some(parser.initializer(ty)?.1);
                let (to, from) = (parser.variable_reference(private, span), parser.variable_reference(value, span));
                let steps = [StmtKind::Declare(value), StmtKind::Expr(parser.assign(to, from))]
                    .map(|kind| parser.add_stmt(kind, span));
                Ok(parser.add_stmt(StmtKind::Block(steps.into()), span))
            })?);
        }
        let [out, input, private, original] = [out, input, private, original].map(Into::into);
        Ok(UserReducer {
            out,
            input,
            combine: combine.into(),
            private,
            original,
            initialise: initialise.map(Into::into),
        })
    }

    fn expression_as_statement(&mut self) -> Parse<StmtId> {
        let expr = self.expression()?;
        let (span, value) = (self.span_of(expr), self.rvalue(expr));
        Ok(self.add_stmt(StmtKind::Expr(value), span))
    }

    /// "(" (identifier ":")? type-name identifier ")" clause+
    pub(super) fn declare_mapper(&mut self, directive: &mut Directive) -> Parse<()> {
        self.expect(Punct::LParen)?;
        let mut name = None;
        if self.peek_ahead(1).is(Punct::Colon) {
            let symbol = self.advance().symbol;
            name = Some(self.unit.name(symbol).to_owned()).filter(|name| name != "default");
            self.advance();
        }
        let ty = self.type_name()?;
        let identifier = self.identifier()?;
        self.expect(Punct::RParen)?;
        if self.types().record_id(ty).is_none() {
            return Err(self.syntax_error(identifier.span, "a mapper needs a structure or union"));
        }
        let variable = self.scoped(|parser| {
            let variable = parser.declare_named(identifier.symbol, ty, identifier.span);
            model::parse_clauses(parser, directive).map(|()| variable.into())
        })?;
        let marker = self.scope_marker();
        let mapper = Mapper { name, ty: ty.into(), variable, clauses: directive.clauses.clone() };
        self.unit.directives.mappers.push((marker, Rc::new(mapper)));
        Ok(())
    }

    /// Binds a name that no program can spell. A reduction or mapper is in scope for as long as its name is.
    fn scope_marker(&mut self) -> Symbol {
        let state = &self.unit.directives;
        let marker = self.unit.names.intern(format!("marker {}", state.mappers.len() + state.reducers.len()));
        self.bind(marker, Binding::Typedef(Type::INT), self.previous_span());
        marker
    }

    /// Innermost first.
    pub(super) fn reducers_in_scope(&self, name: &str) -> impl Iterator<Item = &Rc<UserReducer>> {
        let named = self.unit.directives.reducers.iter().rev().filter(move |(_, own, _)| own == name);
        named.filter(|(marker, ..)| self.lookup(*marker).is_some()).map(|(.., reducer)| reducer)
    }

    /// Innermost first.
    pub(super) fn mappers_in_scope(&self) -> impl Iterator<Item = &Rc<Mapper>> {
        let mappers = self.unit.directives.mappers.iter().rev();
        mappers.filter(|(marker, _)| self.lookup(*marker).is_some()).map(|(_, mapper)| mapper)
    }
}
