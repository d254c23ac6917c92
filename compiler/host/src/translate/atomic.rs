//! Atomics. On x86-64 every load acquires and every store releases, so only sequential consistency costs anything.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, AtomicRmwOp, InstBuilder, MemFlagsData};
use ferry_ir::{AtomicOp, BinaryOp, Ordering, Type, Value};

use super::{Translator, clif_type};

const FLAGS: MemFlagsData = MemFlagsData::trusted();

impl Translator<'_> {
    pub fn atomic_load(&mut self, ty: Type, pointer: Value) -> clif::Value {
        if ty.bytes() <= 8 {
            return self.load_inst(ty, pointer, true);
        }
        let pointer = self.value(pointer);
        let bits = self.ins().atomic_load(clif_type(ty).as_int(), FLAGS, pointer);
        self.reinterpret(bits, clif_type(ty))
    }

    pub fn atomic_store(&mut self, ordering: Ordering, args: &[Value]) {
        let ty = self.body.ty(args[1]);
        if ordering == Ordering::SeqCst || ty.bytes() > 8 {
            // `xchg` is quicker than a store and `mfence`.
            self.atomic_update(AtomicOp::Exchange, ty, args);
        } else {
            self.store_inst(args[0], args[1], true);
        }
    }

    pub fn atomic_update(&mut self, op: AtomicOp, ty: Type, args: &[Value]) -> clif::Value {
        let [pointer, operand] = self.operands(args);
        let op = match op {
            AtomicOp::Exchange => AtomicRmwOp::Xchg,
            AtomicOp::Add => AtomicRmwOp::Add,
            AtomicOp::Sub => AtomicRmwOp::Sub,
            AtomicOp::And => AtomicRmwOp::And,
            AtomicOp::Or => AtomicRmwOp::Or,
            AtomicOp::Xor => AtomicRmwOp::Xor,
            AtomicOp::Nand => AtomicRmwOp::Nand,
            AtomicOp::SMin => AtomicRmwOp::Smin,
            AtomicOp::SMax => AtomicRmwOp::Smax,
            AtomicOp::UMin => AtomicRmwOp::Umin,
            AtomicOp::UMax => AtomicRmwOp::Umax,
            AtomicOp::FAdd => return self.atomic_float_add(ty, pointer, operand),
        };
        let operand = self.bits_of(operand);
        let old = self.ins().atomic_rmw(clif_type(ty).as_int(), FLAGS, op, pointer, operand);
        self.reinterpret(old, clif_type(ty))
    }

    fn atomic_float_add(&mut self, ty: Type, pointer: clif::Value, operand: clif::Value) -> clif::Value {
        let bits_type = clif_type(ty).as_int();
        let (retry, done) = (self.new_block(), self.new_block());
        let guess = self.ins().atomic_load(bits_type, FLAGS, pointer);
        self.ins().jump(retry, &[guess.into()]);

        let expected = self.cursor.func.dfg.append_block_param(retry, bits_type);
        self.continue_in(retry);
        let old = self.reinterpret(expected, clif_type(ty));
        let sum = self.arithmetic(BinaryOp::FAdd, ty, old, operand);
        let sum = self.bits_of(sum);
        let [found, stored] = self.exchange_if_equal(pointer, expected, sum);
        self.ins().brif(stored, done, &[], retry, &[found.into()]);
        self.continue_in(done);
        old
    }

    pub fn compare_exchange(&mut self, args: &[Value]) -> [clif::Value; 2] {
        let [pointer, expected, new] = self.operands(args);
        self.exchange_if_equal(pointer, expected, new)
    }

    fn exchange_if_equal(&mut self, pointer: clif::Value, expected: clif::Value, new: clif::Value) -> [clif::Value; 2] {
        let found = self.ins().atomic_cas(FLAGS, pointer, expected, new);
        [found, self.ins().icmp(IntCC::Equal, found, expected)]
    }

    pub fn fence(&mut self, ordering: Ordering) {
        if ordering == Ordering::SeqCst {
            self.ins().fence();
        } else {
            self.ins().sequence_point();
        }
    }
}
