//! Structured control flow and arithmetic, for builders that go back to the front end in the middle.

use ferry_ir::{BinaryOp, Condition, Edge, Type, Value};

use crate::build::Emitter;

impl Emitter<'_> {
    pub fn when(&mut self, condition: Value, then: impl FnOnce(&mut Self)) {
        self.either(condition, then, |_| {});
    }

    pub fn either(&mut self, condition: Value, then: impl FnOnce(&mut Self), otherwise: impl FnOnce(&mut Self)) {
        let [yes, no, after] = [(); 3].map(|()| self.ir().add_block());
        self.ir().branch(condition, yes, no);
        self.ir().switch_to(yes);
        then(self);
        self.ir().jump(after);
        self.ir().switch_to(no);
        otherwise(self);
        self.ir().jump(after);
        self.ir().switch_to(after);
    }

    /// Runs `then` if there is no condition or it holds.
    pub fn if_any(&mut self, condition: Option<Value>, then: impl FnOnce(&mut Self)) {
        match condition {
            Some(condition) => self.when(condition, then),
            None => then(self),
        }
    }

    /// `for (i = 0; i < count; i++) body(i)`, in `I64`s.
    pub fn repeat(&mut self, count: Value, body: impl FnOnce(&mut Self, Value)) {
        let zero = self.i64(0);
        if self.ir().body.as_bits(count) == Some(1) {
            return body(self, zero);
        }
        let [head, inside, after] = [(); 3].map(|()| self.ir().add_block());
        let index = self.ir().body.add_param(head, Type::I64);
        self.ir().jump(Edge::new(head, &[zero]));
        self.ir().switch_to(head);
        let more = self.ir().compare(Condition::ULt, index, count);
        self.ir().branch(more, inside, after);
        self.ir().switch_to(inside);
        body(self, index);
        let next = self.ir().binary_imm(BinaryOp::Add, index, 1);
        self.ir().jump(Edge::new(head, &[next]));
        self.ir().switch_to(after);
    }

    pub fn is_nonzero(&mut self, value: Value) -> Value {
        self.ir().compare_imm(Condition::Ne, value, 0)
    }

    pub fn add(&mut self, a: Value, b: Value) -> Value {
        self.arithmetic(BinaryOp::Add, a, b, |a, b| Some(a.wrapping_add(b)))
    }

    pub fn sub(&mut self, a: Value, b: Value) -> Value {
        self.arithmetic(BinaryOp::Sub, a, b, |a, b| Some(a.wrapping_sub(b)))
    }

    pub fn mul(&mut self, a: Value, b: Value) -> Value {
        self.arithmetic(BinaryOp::Mul, a, b, |a, b| Some(a.wrapping_mul(b)))
    }

    /// Unsigned.
    pub fn div(&mut self, a: Value, b: Value) -> Value {
        self.arithmetic(BinaryOp::UDiv, a, b, u128::checked_div)
    }

    /// Unsigned, rounded up.
    pub fn div_up(&mut self, a: Value, b: Value) -> Value {
        let sum = self.add(a, b);
        let biased = self.ir().binary_imm(BinaryOp::Sub, sum, 1);
        self.div(biased, b)
    }

    /// Sizes that are constant must look so at once: they decide between a slot and the heap.
    fn arithmetic(&mut self, op: BinaryOp, a: Value, b: Value, fold: fn(u128, u128) -> Option<u128>) -> Value {
        let ir = self.ir();
        let identity = u128::from(matches!(op, BinaryOp::Mul | BinaryOp::UDiv));
        match (ir.body.as_bits(a), ir.body.as_bits(b)) {
            (_, Some(bits)) if bits == identity => a,
            (Some(x), Some(y)) if let Some(result) = fold(x, y) => ir.int(ir.ty(a), result as i128),
            _ => ir.binary(op, a, b),
        }
    }
}
