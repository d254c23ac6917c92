//! Function bodies: the state of the one being built, its parameters and its returns.

use std::rc::Rc;

use ferry_ir as ir;
use rustc_hash::FxHashMap;

use super::slots::LargeSlots;
use super::{Lowering, Place, Value};
use crate::tree::*;
use crate::types::{Qualifiers, Type};

/// Something to do whenever control leaves the statements from just after `after` to `until`.
#[derive(Clone)]
pub(super) struct Exit<'a> {
    pub after: StmtId,
    pub until: Option<StmtId>,
    pub action: Rc<dyn Fn(&mut Lowering<'a>) + 'a>,
}

/// Where `break` or `continue` goes, and how many exits stay pending there.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub block: ir::Block,
    pub exits: usize,
}

/// The state of the IR function being built.
#[derive(Default)]
pub(crate) struct Frame<'a> {
    /// The C function that the code was written in.
    pub function: Option<FunctionId>,
    pub(super) places: FxHashMap<VarId, Place>,
    pub(super) labels: FxHashMap<LabelId, ir::Block>,
    pub(super) exits: Vec<Exit<'a>>,
    /// The last statement of the innermost scope.
    pub(super) scope_end: Option<StmtId>,
    pub(super) break_to: Option<Target>,
    pub(super) continue_to: Option<Target>,
    /// The block that every computed `goto` goes through.
    pub(super) dispatch: Option<ir::Block>,
    pub(super) large_slots: LargeSlots,
    /// The last line on which a statement has begun.
    pub(super) last_line: u32,
    /// Where an aggregate result goes.
    result: Option<Place>,
}

/// A function that is set aside while another is built.
pub(crate) struct Suspended<'a> {
    builder: ir::Builder,
    frame: Frame<'a>,
}

impl<'a> Lowering<'a> {
    /// Sets the current function aside, to build another. No local variable has a place in there until `override_place`
    /// gives it one.
    pub(crate) fn begin_function(&mut self, mut builder: ir::Builder) -> Suspended<'a> {
        builder.loc = self.b.loc;
        builder.body.debug = self.options.debug_info.then(Box::default);
        let frame = Frame { function: self.frame.function, ..Frame::default() };
        Suspended { builder: std::mem::replace(&mut self.b, builder), frame: std::mem::replace(&mut self.frame, frame) }
    }

    /// Gives the new function's body, whose last block must have been ended, and goes on with the outer one.
    pub(crate) fn end_function(&mut self, outer: Suspended<'a>) -> ir::Body {
        self.frame = outer.frame;
        let mut body = std::mem::replace(&mut self.b, outer.builder).body;
        body.remove_unreachable_blocks();
        body
    }

    pub(crate) fn build_function(&mut self, signature: &ir::Signature, build: impl FnOnce(&mut Self)) -> ir::Body {
        let outer = self.begin_function(ir::Builder::new(signature));
        build(self);
        self.end_function(outer)
    }

    pub(super) fn define_function(&mut self, function: FunctionId, id: ir::FuncId) {
        let Some(definition) = &self.unit[function].definition else { return };
        if self.unit.is_inline_only(function, self.options) {
            if !self.can_stand_for_external(function, definition) {
                self.module.functions[id].attributes -= ir::Attributes::ALWAYS_INLINE;
                return;
            }
            self.module.functions[id].symbol.linkage = ir::Linkage::InlineOnly;
        }
        self.frame.function = Some(function);
        self.at(self.unit[function].span);
        let signature = self.module.functions[id].signature.clone();
        let body = self.build_function(&signature, |this| {
            this.receive_parameters(function, definition, signature.aggregate_result().is_some());
            this.statements(&definition.prologue);
            this.statement(definition.body);
            this.at(definition.closing_brace);
            this.fall_off_end(function);
            this.describe_function(function);
        });
        self.module.functions[id].definition = ir::Definition::Body(Box::new(body));
    }

    /// The C library's inline wrappers call the function that they stand for, some with `__builtin_va_arg_pack`. The
    /// real function serves as well as those.
    fn can_stand_for_external(&self, function: FunctionId, definition: &Definition) -> bool {
        let unit = self.unit;
        let name = unit.link_name(Entity::Function(function));
        let mut can = true;
        unit.walk(Node::Stmt(definition.body), |node| {
            if let Node::Expr(expr) = node {
                can &= match unit[expr].kind {
                    ExprKind::Function(callee) => {
                        callee == function || unit.link_name(Entity::Function(callee)) != name
                    }
                    ExprKind::Builtin(Builtin::VaArgPack, _) => false,
                    _ => true,
                };
            }
            can
        });
        can
    }

    fn result_type(&self) -> Type {
        let signature = self.frame.function.and_then(|function| self.types.signature(self.unit[function].ty));
        signature.map_or(Type::VOID, |signature| signature.result)
    }

    fn receive_parameters(&mut self, function: FunctionId, definition: &Definition, has_result_pointer: bool) {
        let mut arguments = self.b.body.params().to_vec().into_iter();
        if has_result_pointer {
            self.frame.result =
                arguments.next().map(|address| self.place_at(address, self.types.plain(self.result_type())));
        }
        for ((&parameter, arriving), argument) in
            definition.parameters.iter().zip(self.arriving_types(function)).zip(arguments)
        {
            let ty = self.unit[parameter].ty;
            let value = if self.types.is_scalar(arriving) && !self.types.is_complex(arriving) {
                Value::Scalar(argument)
            } else {
                let copy = self.place_at(argument, self.types.plain(arriving));
                if !self.types.is_scalar(ty) && copy.align >= self.unit.var_align(parameter) {
                    self.override_place(parameter, Some(Place { ty, ..copy }));
                    continue;
                }
                self.load(copy)
            };
            if ty.qualifiers().contains(Qualifiers::RESTRICT) && self.types.is_pointer(ty) {
                self.b.body.unaliased.push(argument);
            }
            let (place, value) = (self.variable_place(parameter), self.convert(value, arriving, ty));
            self.store(Place { ty: ty.without_atomic(), ..place }, value);
        }
        for &parameter in &definition.parameters {
            self.describe_local(parameter);
        }
    }

    /// `main` then returns 0 (C17 5.1.2.2.3); another function's caller may not use its result.
    fn fall_off_end(&mut self, function: FunctionId) {
        let result = self.result_type();
        if self.unit.name(self.unit[function].name) == "main" && self.types.is_integer(result) {
            let zero = self.b.int(self.ir_type(result), 0);
            self.b.ret(&[zero]);
        } else {
            self.return_nothing();
        }
    }

    fn return_nothing(&mut self) {
        let result = self.result_type();
        let has_value = !self.types.is_void(result) && self.frame.result.is_none();
        let value = has_value.then(|| self.b.body.constant(self.ir_type(result), ir::Constant::Undefined));
        self.b.ret(value.as_slice());
    }

    pub(super) fn return_statement(&mut self, value: Option<ExprId>) {
        let value = match (value, self.frame.result) {
            (Some(value), Some(result)) => {
                self.evaluate_into(result, value);
                Value::Void
            }
            (Some(value), None) => self.value(value),
            (None, _) => Value::Void,
        };
        self.run_exits(0);
        match value {
            Value::Scalar(value) => self.b.ret(&[value]),
            _ => self.return_nothing(),
        }
    }
}
