//! Atomic operations on objects of any type.
//!
//! One of 1, 2, 4, 8 or 16 bytes is handled as an integer, its *word*. For other sizes, as with GCC, the program calls
//! `libatomic`.

use ferry_ir::{self as ir, AtomicOp, Cast, Op, Ordering};

use super::{Lowering, Place, Value};
use crate::tree::{Atomic, BinaryOp, ExprId};
use crate::types::Type;

impl Lowering<'_> {
    pub(super) fn atomic_builtin(&mut self, atomic: Atomic, arguments: &[ExprId]) -> Value {
        let values: Vec<_> = arguments.iter().map(|&argument| self.value(argument)).collect();
        let order = match self.unit.evaluate_int(arguments[arguments.len() - 1]).map(|order| order & 0xffff) {
            Some(0) => Ordering::Relaxed,
            Some(1 | 2) => Ordering::Acquire,
            Some(3) => Ordering::Release,
            Some(4) => Ordering::AcqRel,
            _ => Ordering::SeqCst,
        };
        let Some(ty) = self.types.pointee(self.unit[arguments[0]].ty) else {
            self.b.effect(Op::Fence(if atomic == Atomic::SignalFence { Ordering::Relaxed } else { order }), &[]);
            return Value::Void;
        };
        let place = self.place_at(values[0].scalar(), ty);
        let as_bool = |this: &mut Self, truth| Value::Scalar(this.b.cast(Cast::ZeroExtend, truth, ir::Type::I8));
        match atomic {
            Atomic::Load => self.atomic_load(place, order),
            Atomic::Exchange => self.atomic_exchange(place, values[1], order),
            Atomic::CompareExchange => {
                let expected = self.place_at(values[1].scalar(), ty.unqualified());
                let succeeded = self.compare_exchange(place, expected, values[2], order);
                as_bool(self, succeeded)
            }
            Atomic::CompareAndSwap { gives_old } => {
                let operands = [place.address, values[1].scalar(), values[2].scalar()];
                let results = self.b.inst(Op::CompareExchange(order), &operands, &[self.ir_type(ty), ir::Type::Bool]);
                if gives_old { Value::Scalar(results[0]) } else { as_bool(self, results[1]) }
            }
            Atomic::Update { op, gives_new } => {
                let (old, new) = self.atomic_fetch(place, op, values[1].scalar(), order);
                if gives_new { new } else { old }
            }
            Atomic::Store | Atomic::ThreadFence | Atomic::SignalFence => {
                self.atomic_store(place, values[1], order);
                Value::Void
            }
        }
    }

    fn word_type(&self, ty: Type) -> Option<ir::Type> {
        if self.types.is_pointer(ty) { Some(ir::Type::Ptr) } else { ir::Type::int_of_bytes(self.types.size(ty)?) }
    }

    fn fits_register(&self, ty: Type, word: ir::Type) -> bool {
        self.types.is_scalar(ty) && !self.types.is_complex(ty) && self.ir_type(ty).bits() == word.bits()
    }

    fn word_access(place: Place, word: ir::Type) -> ir::Access {
        ir::Access::aligned(place.align.min(word.bytes()))
    }

    fn value_to_word(&mut self, value: Value, ty: Type, word: ir::Type) -> ir::Value {
        match value {
            Value::Scalar(scalar) if self.b.ty(scalar) == word => scalar,
            Value::Scalar(scalar) if self.fits_register(ty, word) => self.b.cast(Cast::Bits, scalar, word),
            _ => {
                let place = self.spill(value, ty);
                self.b.value(Op::Load(Self::word_access(place, word)), &[place.address], word)
            }
        }
    }

    fn word_to_value(&mut self, bits: ir::Value, ty: Type) -> Value {
        let word = self.b.ty(bits);
        if self.fits_register(ty, word) {
            let scalar = self.ir_type(ty);
            return Value::Scalar(if scalar == word { bits } else { self.b.cast(Cast::Bits, bits, scalar) });
        }
        let place = self.temporary(ty);
        self.b.effect(Op::Store(Self::word_access(place, word)), &[place.address, bits]);
        self.load(place)
    }

    /// Calls `name(size, object, pointers…, seq_cst…)`.
    fn call_libatomic(
        &mut self,
        name: &str,
        object: Place,
        pointers: &[ir::Value],
        results: &[ir::Type],
    ) -> ir::Values {
        let orders = vec![self.b.int(ir::Type::I32, 5); 1 + results.len()];
        let arguments = [&[self.size_of(object.ty), object.address], pointers, &orders].concat();
        let types: Vec<_> = arguments.iter().map(|&argument| self.b.ty(argument)).collect();
        self.call_external(name, ir::Signature::of_scalars(&types, results), &arguments)
    }

    pub(crate) fn atomic_load(&mut self, place: Place, order: Ordering) -> Value {
        let Some(word) = self.word_type(place.ty) else {
            let result = self.temporary(place.ty);
            self.call_libatomic("__atomic_load", place, &[result.address], &[]);
            return self.load(result);
        };
        let bits = self.b.value(Op::AtomicLoad(order), &[place.address], word);
        self.word_to_value(bits, place.ty)
    }

    pub(crate) fn atomic_store(&mut self, place: Place, value: Value, order: Ordering) {
        let Some(word) = self.word_type(place.ty) else {
            let new = self.spill(value, place.ty);
            self.call_libatomic("__atomic_store", place, &[new.address], &[]);
            return;
        };
        let bits = self.value_to_word(value, place.ty, word);
        self.b.effect(Op::AtomicStore(order), &[place.address, bits]);
    }

    /// Gives the old value.
    pub(crate) fn atomic_exchange(&mut self, place: Place, value: Value, order: Ordering) -> Value {
        let Some(word) = self.word_type(place.ty) else {
            let (new, old) = (self.spill(value, place.ty), self.temporary(place.ty));
            self.call_libatomic("__atomic_exchange", place, &[new.address, old.address], &[]);
            return self.load(old);
        };
        let bits = self.value_to_word(value, place.ty, word);
        let old = self.b.value(Op::AtomicUpdate(AtomicOp::Exchange, order), &[place.address, bits], word);
        self.word_to_value(old, place.ty)
    }

    /// Gives a `Bool` for success. On failure, and only then, `expected` gets the object's value.
    pub(crate) fn compare_exchange(&mut self, place: Place, expected: Place, new: Value, order: Ordering) -> ir::Value {
        let Some(word) = self.word_type(place.ty) else {
            let new = self.spill(new, place.ty);
            let succeeded = self.call_libatomic(
                "__atomic_compare_exchange",
                place,
                &[expected.address, new.address],
                &[ir::Type::I8],
            );
            return self.b.compare_imm(ir::Condition::Ne, succeeded[0], 0);
        };
        let access = Self::word_access(expected, word);
        let operands = [
            place.address,
            self.b.value(Op::Load(access), &[expected.address], word),
            self.value_to_word(new, place.ty, word),
        ];
        let results = self.b.inst(Op::CompareExchange(order), &operands, &[word, ir::Type::Bool]);
        let failed = self.b.binary_imm(ir::BinaryOp::Xor, results[1], 1);
        self.rarely(failed, |this| this.b.effect(Op::Store(access), &[expected.address, results[0]]));
        results[1]
    }

    /// Replaces the object's value by what `apply` makes of it, in a loop. Gives the old value and the new.
    pub(crate) fn atomic_update(
        &mut self,
        place: Place,
        order: Ordering,
        apply: impl FnOnce(&mut Self, Value) -> Value,
    ) -> (Value, Value) {
        let (retry, done) = (self.b.add_block(), self.b.add_block());
        let Some(word) = self.word_type(place.ty) else {
            let expected = self.temporary(place.ty);
            self.call_libatomic("__atomic_load", place, &[expected.address], &[]);
            self.continue_in(retry);
            let old = self.load(expected);
            let new = apply(self, old);
            let succeeded = self.compare_exchange(place, expected, new, order);
            self.b.branch(succeeded, done, retry);
            self.b.switch_to(done);
            return (old, new);
        };
        let first = self.b.value(Op::AtomicLoad(Ordering::Relaxed), &[place.address], word);
        self.b.jump(ir::Edge::new(retry, &[first]));
        self.b.switch_to(retry);
        let seen = self.b.body.add_param(retry, word);
        let old = self.word_to_value(seen, place.ty);
        let new = apply(self, old);
        let operands = [place.address, seen, self.value_to_word(new, place.ty, word)];
        let results = self.b.inst(Op::CompareExchange(order), &operands, &[word, ir::Type::Bool]);
        self.b.branch(results[1], done, ir::Edge::new(retry, &results[..1]));
        self.b.switch_to(done);
        (old, new)
    }

    /// Adds, subtracts or does a bitwise operation. A pointer's operand is an `I64`. Gives the old value and the new.
    pub(crate) fn atomic_fetch(
        &mut self,
        place: Place,
        op: AtomicOp,
        operand: ir::Value,
        order: Ordering,
    ) -> (Value, Value) {
        let word = self.b.ty(operand);
        if word.is_float() {
            let op = if op == AtomicOp::Sub { BinaryOp::Sub } else { BinaryOp::Add };
            return self.atomic_update(place, order, |this, old| {
                Value::Scalar(this.float_arithmetic(op, old.scalar(), operand))
            });
        }
        let old = self.b.value(Op::AtomicUpdate(op, order), &[place.address, operand], word);
        let plain = match op {
            AtomicOp::Add => ir::BinaryOp::Add,
            AtomicOp::Sub => ir::BinaryOp::Sub,
            AtomicOp::Or => ir::BinaryOp::Or,
            AtomicOp::Xor => ir::BinaryOp::Xor,
            _ => ir::BinaryOp::And,
        };
        let new = self.b.binary(plain, old, operand);
        let new = if op == AtomicOp::Nand { self.b.binary_imm(ir::BinaryOp::Xor, new, -1) } else { new };
        (self.word_to_value(old, place.ty), self.word_to_value(new, place.ty))
    }
}
