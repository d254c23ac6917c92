//! Lends the lowering to the offload model, which builds the IR of directives.

use ferry_ir::parallel::Levels;
use ferry_ir::{Attributes, Block, Body, Builder, FuncId, Loc, Module, Op, Placement, Signature, SymbolId, Value};
use ferry_offload::{Expr, Facts, Language, Stmt, Ty, Var};
use ferry_source::{Diagnostics, Span};

use super::{Construct, flow};
use crate::lower::{Lowering, Place, Suspended};
use crate::tree::{Entity, StmtId, VarId};

/// What lowering the unit's directives needs to remember. It is `Lowering::directives`.
#[derive(Default)]
pub(crate) struct State {
    model: ferry_offload::State,
    /// What each binding in force has replaced.
    hidden_places: Vec<Option<Place>>,
}

/// Called before any definition is lowered.
pub(crate) fn begin(lowering: &mut Lowering) {
    let declared = &lowering.unit.directives;
    lowering.directives.model.remarks = lowering.options.remarks;
    lowering.directives.model.atomic_order = declared.atomic_order;
    if let Some(requires) = declared.requires {
        ferry_offload::lower::declare_image(&mut lowering.module, requires);
    }
    // A device may be the only user of a variable, yet the host can update it.
    for &entity in &declared.placed {
        if matches!(entity, Entity::Var(variable) if lowering.unit[variable].defined)
            || declared.placements[&entity].indirect
        {
            lowering.symbol(entity);
        }
    }
}

/// Called when a function or a variable with static storage first gets its symbol.
pub(crate) fn symbol_declared(lowering: &mut Lowering, entity: Entity, symbol: SymbolId) {
    let Some(placed) = lowering.unit.directives.placements.get(&entity) else { return };
    // A region may run on the host, so it keeps a copy even of what is meant for devices alone.
    let placement = if placed.placement == Placement::DeviceOnly { Placement::Both } else { placed.placement };
    lowering.module.symbol_mut(symbol).placement = placement;
    if let SymbolId::Function(function) = symbol {
        lowering.module.functions[function].attributes.set(Attributes::INDIRECT, placed.indirect);
    }
}

pub(crate) fn construct(lowering: &mut Lowering, construct: &Construct, _: StmtId) {
    let is_region = construct.directive.is_compute() || construct.nest().is_some() || lowering.in_region;
    let outer = std::mem::replace(&mut lowering.in_region, is_region);
    ferry_offload::build_construct(&mut Host { lowering, suspended: Vec::new() }, construct);
    lowering.in_region = outer;
}

/// Called after every definition has been lowered.
pub(crate) fn finish(_: &mut Lowering) {}

struct Host<'l, 'a> {
    lowering: &'l mut Lowering<'a>,
    suspended: Vec<Suspended<'a>>,
}

impl Language for Host<'_, '_> {
    fn facts(&self) -> &dyn Facts {
        self.lowering.unit
    }

    fn diagnostics(&self) -> &Diagnostics {
        self.lowering.diagnostics
    }

    fn state(&mut self) -> &mut ferry_offload::State {
        &mut self.lowering.directives.model
    }

    fn module(&mut self) -> &mut Module {
        &mut self.lowering.module
    }

    fn ir(&mut self) -> &mut Builder {
        &mut self.lowering.b
    }

    fn loc(&mut self, span: Span) -> Loc {
        self.lowering.loc(span)
    }

    fn import(&mut self, name: &str, signature: &Signature) -> FuncId {
        self.lowering.external_function(name, signature).function().expect("the runtime's names are reserved")
    }

    fn function_name(&self) -> String {
        let unit = self.lowering.unit;
        self.lowering.frame.function.map_or("", |function| unit.name(unit[function].name)).to_owned()
    }

    fn routine_levels(&self) -> Option<Levels> {
        self.lowering.unit.directives.routine_levels(self.lowering.frame.function?)
    }

    fn is_read_after(&self, nest: Stmt, variable: Var) -> bool {
        let unit = self.lowering.unit;
        let definition = self.lowering.frame.function.and_then(|function| unit[function].definition.as_ref());
        definition.is_none_or(|definition| flow::is_read_after(unit, definition.body, nest.into(), variable.into()))
    }

    fn define_callees(&mut self) {
        let lowering = &mut *self.lowering;
        let outer = (lowering.frame.function, lowering.b.loc, std::mem::take(&mut lowering.in_region));
        crate::grow_stack(|| lowering.define_pending());
        (lowering.frame.function, lowering.b.loc, lowering.in_region) = outer;
    }

    fn begin_function(&mut self, builder: Builder) {
        self.suspended.push(self.lowering.begin_function(builder));
    }

    fn end_function(&mut self) -> Body {
        self.lowering.end_function(self.suspended.pop().expect("a function has begun"))
    }

    fn address(&mut self, variable: Var) -> Value {
        self.lowering.variable_place(variable.into()).address
    }

    fn bind(&mut self, variable: Var, address: Value) {
        let (lowering, variable) = (&mut *self.lowering, VarId::from(variable));
        let place = lowering.place_at(address, lowering.unit[variable].ty);
        let hidden = lowering.override_place(variable, Some(place));
        lowering.directives.hidden_places.push(hidden);
        lowering.describe_local(variable);
    }

    fn unbind(&mut self, variable: Var) {
        let hidden = self.lowering.directives.hidden_places.pop().flatten();
        self.lowering.override_place(variable.into(), hidden);
    }

    fn size(&mut self, ty: Ty) -> Value {
        self.lowering.size_of(ty.into())
    }

    fn value(&mut self, expr: Expr) -> Value {
        self.lowering.scalar(expr.into())
    }

    fn condition(&mut self, expr: Expr) -> Value {
        self.lowering.truth(expr.into())
    }

    fn lvalue_address(&mut self, expr: Expr) -> Value {
        self.lowering.place(expr.into()).address
    }

    fn statement(&mut self, stmt: Stmt) {
        self.lowering.with_own_labels(|lowering| lowering.statement(stmt.into()));
    }

    fn loop_body(&mut self, stmt: Stmt, next: Block) {
        self.lowering.with_own_labels(|lowering| lowering.body_with_targets(stmt.into(), None, Some(next)));
    }

    fn statement_then(&mut self, stmt: Stmt, cleanup: FuncId, arguments: &[Value]) {
        let (stmt, arguments) = (StmtId::from(stmt), arguments.to_vec());
        let mut first = stmt;
        self.lowering.unit.walk(crate::tree::Node::Stmt(stmt), |node| {
            if let crate::tree::Node::Stmt(inner) = node {
                first = first.min(inner);
            }
            true
        });
        self.lowering.scope(stmt, |lowering| {
            let before = StmtId::from_u32(first.as_u32().saturating_sub(1));
            lowering.at_scope_exit(before, move |lowering| lowering.b.effect(Op::Call(cleanup), &arguments));
            lowering.statement(stmt);
        });
    }
}
