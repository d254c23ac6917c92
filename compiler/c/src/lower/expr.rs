//! Expressions, lowered to a place, a value, a truth value or a branch.

use ferry_ir::{self as ir, Condition};

use super::{Lowering, Place, Value};
use crate::grow_stack;
use crate::tree::*;
use crate::types::Type;

impl<'a> Lowering<'a> {
    /// The object that an lvalue designates; for another expression, a temporary with its value.
    pub(crate) fn place(&mut self, expr: ExprId) -> Place {
        let ty = self.unit[expr].ty;
        match self.unit[expr].kind {
            ExprKind::Var(variable) => self.variable_place(variable),
            ExprKind::Function(function) => {
                let address = self.symbol_address(Entity::Function(function));
                self.place_at(address, ty)
            }
            ExprKind::String(string) => {
                let symbol = self.string_symbol(string);
                let address = self.b.address_of(symbol);
                self.place_at(address, ty)
            }
            ExprKind::CompoundLiteral(variable) => {
                if self.unit[variable].is_local() {
                    self.initialize_variable(variable);
                }
                self.variable_place(variable)
            }
            ExprKind::Deref(pointer) => self.pointed_to(pointer, ty),
            ExprKind::Index { base, index } => {
                let (first, index) = (self.pointed_to(base, ty), self.scalar(index));
                Place { address: self.advance_pointer(first.address, index, ty), ..first }
            }
            ExprKind::Member { base, record, field } => {
                let whole = grow_stack(|| self.place(base));
                self.member_of(whole, record, field, ty)
            }
            ExprKind::ComplexPart { base, imaginary } => {
                let whole = self.place(base);
                self.complex_part_of(whole, imaginary)
            }
            _ => match self.value(expr) {
                Value::Aggregate(place) => place,
                value => self.spill(value, ty),
            },
        }
    }

    /// An element of an array keeps what is known of the array. `*(int *)&x` plainly reuses `x`, so although the standard
    /// does not ask it, that is allowed to alias.
    fn pointed_to(&mut self, pointer: ExprId, ty: Type) -> Place {
        let unit = self.unit;
        if let ExprKind::Decay(array) = unit[pointer].kind {
            let array = grow_stack(|| self.place(array));
            let element = self.place_at(array.address, ty);
            return Place { align: element.align.min(array.align), punned: element.punned || array.punned, ..element };
        }
        let mut source = pointer;
        while let ExprKind::Cast(inner) | ExprKind::Convert(inner) = unit[source].kind {
            source = inner;
        }
        let is_pun = source != pointer && matches!(unit[source].kind, ExprKind::AddressOf(_) | ExprKind::Decay(_));
        let address = self.scalar(pointer);
        let place = self.place_at(address, ty);
        Place { punned: place.punned || is_pun, ..place }
    }

    pub(crate) fn value(&mut self, expr: ExprId) -> Value {
        match self.unit.as_int(expr) {
            Some(value) => Value::Scalar(self.b.int(self.ir_type(self.unit[expr].ty), value)),
            None => grow_stack(|| self.compute(expr)),
        }
    }

    /// Of an integer, a real floating value or a pointer.
    pub(crate) fn scalar(&mut self, expr: ExprId) -> ir::Value {
        self.value(expr).scalar()
    }

    /// Evaluates an expression for its effects.
    pub(crate) fn discard(&mut self, expr: ExprId) {
        self.value(expr);
    }

    fn compute(&mut self, expr: ExprId) -> Value {
        let unit = self.unit;
        let ty = unit[expr].ty;
        match unit[expr].kind {
            ExprKind::Error | ExprKind::Int(_) => Value::Void,
            ExprKind::Float(real) => {
                let constant = self.real_constant(real, ty);
                if self.types.is_complex(ty) {
                    Value::Complex(self.b.int(self.ir_type(ty), 0), constant)
                } else {
                    Value::Scalar(constant)
                }
            }
            ExprKind::LabelAddress(label) => {
                Value::Scalar(self.b.int(ir::Type::Ptr, unit[label].number.unwrap_or(0).into()))
            }
            ExprKind::Load(object) => self.read(object),
            ExprKind::Var(_)
            | ExprKind::Function(_)
            | ExprKind::String(_)
            | ExprKind::CompoundLiteral(_)
            | ExprKind::Deref(_) => self.read(expr),
            ExprKind::Index { .. } | ExprKind::Member { .. } | ExprKind::ComplexPart { .. } => self.read(expr),
            ExprKind::Decay(object) | ExprKind::AddressOf(object) => Value::Scalar(self.place(object).address),
            ExprKind::Convert(operand) | ExprKind::Cast(operand) => {
                let value = self.value(operand);
                self.convert(value, unit[operand].ty, ty)
            }
            ExprKind::Unary(UnaryOp::Not, _) | ExprKind::Logical(..) => self.truth_as_integer(expr),
            ExprKind::Binary(op, ..) if op.is_comparison() => self.truth_as_integer(expr),
            ExprKind::Unary(op, operand) => {
                let value = self.value(operand);
                self.negate_or_complement(op, value, ty)
            }
            ExprKind::Binary(op, left, right) => self.binary_expression(expr, op, left, right),
            ExprKind::Conditional { condition, then, otherwise } => self.conditional(condition, [then, otherwise], ty),
            ExprKind::Comma(first, second) => {
                self.discard(first);
                self.value(second)
            }
            ExprKind::Assign { target, value } => self.assignment(target, value),
            ExprKind::CompoundAssign { op, target, value, computed_in } => {
                self.compound_assignment(expr, op, target, value, computed_in)
            }
            ExprKind::Step { op, target, postfix } => self.step(op, target, postfix),
            ExprKind::Call { callee, ref arguments } => self.call(expr, callee, arguments, None),
            ExprKind::Builtin(builtin, ref arguments) => self.builtin(expr, builtin, arguments),
            ExprKind::SizeOf(measured) => Value::Scalar(self.size_of(measured)),
            ExprKind::Statements { ref statements, value } => self.statement_expression(statements, value),
        }
    }

    fn read(&mut self, object: ExprId) -> Value {
        let place = self.place(object);
        self.load(place)
    }

    /// A call on the right comes first, as with other compilers, since `p->a[i] = grow(p)` is common.
    fn assignment(&mut self, target: ExprId, value: ExprId) -> Value {
        let value = self.value(value);
        let place = self.place(target);
        self.store(place, value)
    }

    fn statement_expression(&mut self, statements: &[StmtId], value: Option<ExprId>) -> Value {
        let Some(&last) = statements.last() else { return value.map_or(Value::Void, |value| self.value(value)) };
        let (outer_exits, loc) = (self.frame.exits.len(), self.b.loc);
        let value = self.scope(last, |this| {
            this.statements(statements);
            match value.map_or(Value::Void, |value| this.value(value)) {
                Value::Aggregate(place) if this.frame.exits.len() > outer_exits => {
                    Value::Aggregate(this.copy_to_temporary(place))
                }
                value => value,
            }
        });
        self.b.loc = loc;
        value
    }

    fn conditional(&mut self, condition: ExprId, branches: [ExprId; 2], ty: Type) -> Value {
        if let Some(known) = self.unit.as_int(condition) {
            return self.value(branches[usize::from(known == 0)]);
        }
        let [then, otherwise, done] = [(); 3].map(|()| self.b.add_block());
        let part = self.ir_type(ty);
        let result = if self.types.is_void(ty) {
            Value::Void
        } else if self.types.is_complex(ty) {
            Value::Complex(self.b.body.add_param(done, part), self.b.body.add_param(done, part))
        } else if self.types.is_scalar(ty) {
            Value::Scalar(self.b.body.add_param(done, part))
        } else {
            Value::Aggregate(self.temporary(ty))
        };
        self.branch(condition, then, otherwise);
        for (block, branch) in [then, otherwise].into_iter().zip(branches) {
            self.b.switch_to(block);
            let edge = match (self.value(branch), result) {
                (Value::Scalar(value), _) => ir::Edge::new(done, &[value]),
                (Value::Complex(real, imag), _) => ir::Edge::new(done, &[real, imag]),
                (value, Value::Aggregate(place)) => {
                    self.store(place, value);
                    done.into()
                }
                _ => done.into(),
            };
            self.b.jump(edge);
        }
        self.b.switch_to(done);
        result
    }

    fn truth_as_integer(&mut self, expr: ExprId) -> Value {
        let truth = self.truth(expr);
        Value::Scalar(self.b.cast(ir::Cast::ZeroExtend, truth, ir::Type::I32))
    }

    /// A `Bool`: whether a scalar expression is not zero.
    pub(crate) fn truth(&mut self, expr: ExprId) -> ir::Value {
        match self.unit[expr].kind {
            ExprKind::Binary(op, left, right) if op.is_comparison() => {
                let (a, b) = (self.value(left), self.value(right));
                self.compare(op, a, b, self.unit[left].ty)
            }
            ExprKind::Unary(UnaryOp::Not, operand) => {
                let value = self.value(operand);
                self.compare_with_zero(BinaryOp::Eq, value, self.unit[operand].ty)
            }
            ExprKind::Logical(op, left, right) => {
                let [second, decided, done] = [(); 3].map(|()| self.b.add_block());
                let (if_true, if_false) = if op == LogicalOp::And { (second, decided) } else { (decided, second) };
                self.branch(left, if_true, if_false);
                self.b.switch_to(decided);
                let early = self.b.int(ir::Type::Bool, (op == LogicalOp::Or).into());
                self.b.jump(ir::Edge::new(done, &[early]));
                self.b.switch_to(second);
                let late = grow_stack(|| self.truth(right));
                self.b.jump(ir::Edge::new(done, &[late]));
                self.b.switch_to(done);
                self.b.body.add_param(done, ir::Type::Bool)
            }
            _ => {
                let value = self.value(expr);
                self.compare_with_zero(BinaryOp::Ne, value, self.unit[expr].ty)
            }
        }
    }

    /// Ends the current block with a branch on whether a scalar expression is not zero.
    pub(crate) fn branch(&mut self, condition: ExprId, if_true: ir::Block, if_false: ir::Block) {
        let unit = self.unit;
        let keeps_truth = |operand: ExprId| {
            let (from, to) = (unit[operand].ty, unit[condition].ty);
            self.types.is_bool(to)
                || self.types.is_integer(from)
                    && self.types.is_integer(to)
                    && self.types.bits(from) <= self.types.bits(to)
        };
        let (operand, if_true, if_false) = match unit[condition].kind {
            ExprKind::Int(value) => return self.b.jump(if value != 0 { if_true } else { if_false }),
            ExprKind::Unary(UnaryOp::Not, operand) => (operand, if_false, if_true),
            ExprKind::Convert(operand) | ExprKind::Cast(operand) if keeps_truth(operand) => {
                (operand, if_true, if_false)
            }
            ExprKind::Logical(op, left, right) => {
                let second = self.b.add_block();
                let (left_true, left_false) = if op == LogicalOp::And { (second, if_false) } else { (if_true, second) };
                grow_stack(|| self.branch(left, left_true, left_false));
                self.b.switch_to(second);
                (right, if_true, if_false)
            }
            ExprKind::Builtin(Builtin::Expect, ref arguments) if unit.as_int(arguments[1]).is_some() => {
                return self.branch_expecting(arguments[0], unit.as_int(arguments[1]) != Some(0), if_true, if_false);
            }
            _ => {
                let truth = self.truth(condition);
                return self.b.branch(truth, if_true, if_false);
            }
        };
        grow_stack(|| self.branch(operand, if_true, if_false));
    }

    /// The unexpected way goes through a cold block.
    fn branch_expecting(&mut self, condition: ExprId, expected: bool, if_true: ir::Block, if_false: ir::Block) {
        let cold = self.b.add_block();
        self.b.body.blocks[cold].cold = true;
        grow_stack(|| {
            if expected { self.branch(condition, if_true, cold) } else { self.branch(condition, cold, if_false) }
        });
        self.b.switch_to(cold);
        self.b.jump(if expected { if_false } else { if_true });
    }

    /// Runs `rare`, out of line, if `condition` holds.
    pub(super) fn rarely(&mut self, condition: ir::Value, rare: impl FnOnce(&mut Self)) {
        let (cold, done) = (self.b.add_block(), self.b.add_block());
        self.b.body.blocks[cold].cold = true;
        self.b.branch(condition, cold, done);
        self.b.switch_to(cold);
        rare(self);
        self.continue_in(done);
    }

    pub(super) fn is_nan(&mut self, value: ir::Value) -> ir::Value {
        self.b.compare(Condition::FUnordered, value, value)
    }
}
