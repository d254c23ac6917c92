//! Finds what a piece of code needs from outside itself.

use ferry_offload::Uses;
use ferry_offload::directive::{Directive, Leaf};
use ferry_offload::lower::is_math_function;
use ferry_source::Span;
use rustc_hash::FxHashSet;

use crate::check::library;
use crate::grow_stack;
use crate::tree::*;
use crate::types::Type;

pub(super) fn of(unit: &Unit, node: Node) -> Uses {
    let mut finder = Finder { unit, uses: Uses::default(), declared: Vec::new() };
    finder.node(node);
    for variable in finder.declared {
        finder.uses.variables.remove(&variable.into());
    }
    finder.uses
}

pub(super) fn is_self_contained(unit: &Unit, code: Node) -> bool {
    !reaches(unit, code, &|node| match node {
        Node::Stmt(stmt) => match &unit[stmt].kind {
            StmtKind::Directive(construct) => !construct.directive.has_any(&[Leaf::Atomic, Leaf::Unroll]),
            kind => matches!(kind, StmtKind::Asm(_)),
        },
        Node::Expr(expr) => match unit[expr].kind {
            ExprKind::Var(variable) => unit[variable].storage == Storage::Thread,
            ExprKind::Call { callee, .. } => !unit.as_function(callee).is_some_and(|callee| is_known(unit, callee)),
            _ => false,
        },
    })
}

pub(super) fn reaches_directive(unit: &Unit, code: Node, test: &dyn Fn(&Directive) -> bool) -> bool {
    let is_free_of_directives = |function: FunctionId| {
        let name = unit.name(unit[function].name);
        is_known(unit, function) || library::is_known(name) || name.starts_with("omp_") || name.starts_with("__")
    };
    reaches(unit, code, &|node| match node {
        Node::Stmt(stmt) => matches!(&unit[stmt].kind, StmtKind::Directive(construct) if test(&construct.directive)),
        // A function that cannot be seen may hold any directive.
        Node::Expr(expr) => {
            matches!(unit[expr].kind, ExprKind::Call { callee, .. } if !unit.as_function(callee).is_some_and(is_free_of_directives))
        }
    })
}

/// Whether any node of the code, or of the functions in this file that it may call by name, passes the test.
fn reaches(unit: &Unit, code: Node, test: &dyn Fn(Node) -> bool) -> bool {
    let (mut pending, mut seen, mut found) = (vec![code], FxHashSet::default(), false);
    while let Some(next) = pending.pop().filter(|_| !found) {
        unit.walk(next, |node| {
            if let Node::Expr(expr) = node
                && let ExprKind::Call { callee, .. } = unit[expr].kind
                && let Some(function) = unit.as_function(callee).filter(|&function| seen.insert(function))
            {
                pending.extend(unit[function].definition.as_ref().map(|definition| Node::Stmt(definition.body)));
            }
            found = found || test(node);
            !found
        });
    }
    found
}

/// Whether all that the function does can be seen, or depends on its arguments alone.
fn is_known(unit: &Unit, function: FunctionId) -> bool {
    let is_pure = unit[function].attributes.has(Flags::PURE | Flags::CONST)
        && !unit.name(unit[function].name).starts_with("omp_");
    unit[function].definition.is_some() || is_pure || is_math(unit, function)
}

fn is_math(unit: &Unit, function: FunctionId) -> bool {
    unit[function].definition.is_none() && is_math_function(unit.name(unit[function].name))
}

struct Finder<'a> {
    unit: &'a Unit,
    uses: Uses,
    declared: Vec<VarId>,
}

impl Finder<'_> {
    fn node(&mut self, node: Node) {
        grow_stack(|| match node {
            Node::Stmt(stmt) => self.statement(stmt),
            Node::Expr(expr) => self.expression(expr),
        });
    }

    fn children(&mut self, node: Node) {
        self.unit.for_each_child(node, &mut |child| self.node(child));
    }

    fn statement(&mut self, stmt: StmtId) {
        match &self.unit[stmt].kind {
            StmtKind::Directive(construct) => {
                self.uses.merge(&construct.outer_uses);
                self.uses.impure = true;
                return self.uses.nested.push(construct.0.clone());
            }
            StmtKind::Declare(variable) => self.declare(*variable),
            StmtKind::Asm(asm) => {
                asm.outputs.iter().for_each(|output| self.object(output.value, true));
                self.uses.calls = true;
            }
            _ => {}
        }
        self.children(Node::Stmt(stmt));
    }

    fn declare(&mut self, variable: VarId) {
        self.declared.push(variable);
        self.lengths(self.unit[variable].ty, self.unit[variable].span);
        self.uses.calls |= self.unit.cleanups.contains_key(&variable);
    }

    fn lengths(&mut self, ty: Type, span: Span) {
        if self.unit.types.is_variably_modified(ty) {
            self.unit
                .types
                .length_variables(ty)
                .into_iter()
                .for_each(|length| self.uses.add(length.into(), span, false));
        }
    }

    fn expression(&mut self, expr: ExprId) {
        let Expr { kind, ty, span } = &self.unit[expr];
        self.lengths(*ty, *span);
        match *kind {
            ExprKind::Var(_) | ExprKind::Member { .. } | ExprKind::ComplexPart { .. } => {
                return self.object(expr, false);
            }
            ExprKind::Index { .. } | ExprKind::Deref(_) => return self.object(expr, false),
            ExprKind::Decay(object) | ExprKind::AddressOf(object) => {
                return self.object(object, !self.unit.types.innermost_element(self.unit[object].ty).is_const());
            }
            ExprKind::Assign { target, .. }
            | ExprKind::CompoundAssign { target, .. }
            | ExprKind::Step { target, .. } => {
                self.uses.impure = true;
                self.object(target, true);
                return self.unit.for_each_child(Node::Expr(expr), &mut |child| {
                    if child != Node::Expr(target) {
                        self.node(child);
                    }
                });
            }
            ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor) => {
                self.uses.impure |= self.unit.as_int(divisor).is_none()
            }
            ExprKind::Call { callee, .. } => self.call(callee),
            ExprKind::Builtin(builtin, _) if builtin.has_side_effects() => {
                (self.uses.calls, self.uses.impure) = (true, true)
            }
            ExprKind::CompoundLiteral(variable) => self.declare(variable),
            ExprKind::SizeOf(ty) => self.lengths(ty, *span),
            _ => {}
        }
        self.children(Node::Expr(expr));
    }

    /// An expression that designates an object, which is read, or `written`.
    fn object(&mut self, expr: ExprId, written: bool) {
        let Expr { kind, ty, span } = &self.unit[expr];
        self.lengths(*ty, *span);
        let pointer = match *kind {
            ExprKind::Var(variable) => return self.uses.add(variable.into(), *span, written),
            ExprKind::Member { base, .. } | ExprKind::ComplexPart { base, .. } => {
                return grow_stack(|| self.object(base, written));
            }
            ExprKind::Deref(pointer) => pointer,
            ExprKind::Index { base, index } => {
                self.node(Node::Expr(index));
                base
            }
            _ => return self.node(Node::Expr(expr)),
        };
        self.uses.impure = true;
        match self.unit[pointer].kind {
            ExprKind::Decay(array) => grow_stack(|| self.object(array, written)),
            _ => self.node(Node::Expr(pointer)),
        }
    }

    fn call(&mut self, callee: ExprId) {
        let function = self.unit.as_function(callee);
        self.uses.calls |= !function.is_some_and(|function| is_math(self.unit, function));
        self.uses.impure = true;
        self.uses.routine_levels |= function.and_then(|id| self.unit.directives.routine_levels(id)).unwrap_or_default();
    }
}
