//! Operations with no vector form. They run in a loop over the active lanes, in order, with their operands in memory.

use ferry_ir::{AtomicOp, BinaryOp, InstData, Op, Type, Value};
use iced_x86::Mnemonic::*;
use smallvec::smallvec;

use super::address::LaneAddresses;
use super::scalar::is_nonzero;
use super::{Parts, Selector, tables, width};
use crate::linearize::split_mask;
use crate::x86::code::{self, Address, Flags, GENERAL, Kind, Operand, RAX, Reg, Step, operands};

/// Where one lane's value can be had.
#[derive(Clone, Copy)]
pub(super) enum Spread {
    Uniform(Reg),
    Affine(Reg, i64),
    InMemory(Type, Address),
}

/// The type that a lane of a vector has in memory.
fn padded(ty: Type) -> Type {
    if ty.bytes() < 4 { Type::I32 } else { ty }
}

impl Selector<'_> {
    fn lane_buffer(&mut self, ty: Type) -> Address {
        self.code.buffer(self.target.lanes * width(ty), self.target.register_bytes(8))
    }

    pub(super) fn in_memory(&mut self, ty: Type, parts: &[Reg]) -> Address {
        let buffer = self.lane_buffer(ty);
        self.store_contiguous(ty, buffer, parts, None);
        buffer
    }

    pub(super) fn spread(&mut self, value: Value) -> Spread {
        match self.shapes.of(value).stride() {
            Some(0) => Spread::Uniform(self.scalar(value)),
            Some(stride) => Spread::Affine(self.scalar(value), stride),
            None => {
                let (ty, parts) = (padded(self.ty(value)), self.vector(value));
                Spread::InMemory(ty, self.in_memory(ty, &parts))
            }
        }
    }

    pub(super) fn lane_of(&mut self, spread: Spread, lane: Reg) -> Reg {
        match spread {
            Spread::Uniform(value) => value,
            Spread::Affine(first, stride) => {
                let address = self.add_scaled(first.into(), lane, stride);
                self.address_value(address).sized(first.bytes)
            }
            Spread::InMemory(ty, buffer) => self.load_scalar(ty, buffer.indexed(lane, ty.bytes())),
        }
    }

    pub(super) fn lane_by_lane(&mut self, inst: &InstData, mask: Option<Value>) {
        for (parts, &result) in self.results_by_lane(inst, mask).into_iter().zip(&inst.results) {
            self.vectors[result] = parts;
        }
    }

    pub(super) fn results_by_lane(&mut self, inst: &InstData, mask: Option<Value>) -> Vec<Parts> {
        let args: Vec<Spread> = split_mask(self.body, inst).0.iter().map(|&arg| self.spread(arg)).collect();
        let is_used = inst.results.iter().any(|&result| self.uses[result] > 0);
        let types = inst.results.iter().map(|&result| self.body.ty(result)).filter(|&ty| is_used && ty != Type::Bool);
        let buffers: Vec<(Type, Address)> = types.map(|ty| (padded(ty), self.lane_buffer(ty))).collect();
        self.for_each_lane(mask, |selector, lane| {
            let args: Vec<Reg> = args.iter().map(|&arg| selector.lane_of(arg, lane)).collect();
            for (result, &(ty, buffer)) in selector.on_one_lane(inst, &args).into_iter().zip(&buffers) {
                selector.store_scalar(ty, buffer.indexed(lane, ty.bytes()), result);
            }
        });
        buffers.into_iter().map(|(ty, buffer)| self.load_contiguous(ty, buffer, None)).collect()
    }

    /// With all lanes on and a constant stride, no loop is needed.
    pub(super) fn store_by_lane(&mut self, addresses: &LaneAddresses, inst: &InstData, mask: Option<Value>) {
        let value = inst.args[1];
        let is_regular = addresses.varying.is_empty() && addresses.stride.unsigned_abs() < 1 << 20;
        if mask.is_some() || !is_regular || self.shapes.of(value).stride().is_some_and(|stride| stride != 0) {
            return self.lane_by_lane(inst, mask);
        }
        let spread = self.spread(value);
        for lane in 0..i64::from(self.target.lanes) {
            let element = match spread {
                Spread::InMemory(ty, buffer) => self.load_scalar(ty, buffer.plus(lane * i64::from(ty.bytes()))),
                Spread::Uniform(value) | Spread::Affine(value, _) => value,
            };
            self.store_scalar(self.ty(value), addresses.first.plus(lane * addresses.stride), element);
        }
    }

    fn for_each_lane(&mut self, mask: Option<Value>, body: impl FnOnce(&mut Self, Reg)) {
        let bits = self.lane_bits(mask);
        let (start, [enter, skip]) = (self.code.current(), self.code.branch(is_nonzero(bits)));
        let after = self.code.add_block();
        self.code.begin_after(skip, start, false);
        self.code.jump(after, &[]);
        self.code.begin_after(enter, start, false);
        self.repeat(bits, |selector, left| {
            let lane = selector.code.pure(Tzcnt, GENERAL, 8, operands![left]);
            body(selector, lane);
            let left = selector.code.pure(Blsr, GENERAL, 8, operands![left]);
            (left, is_nonzero(left))
        });
        self.code.jump(after, &[]);
        self.code.begin_after(after, start, false);
    }

    /// Runs `body`, which gives the next state, until its test fails. Gives the state that its last run began with.
    fn repeat(&mut self, first: Reg, body: impl FnOnce(&mut Self, Reg) -> (Reg, code::Test)) -> Reg {
        let (before, header) = (self.code.current(), self.code.add_block());
        let state = self.code.add_param(header, GENERAL, first.bytes);
        self.code.jump(header, &[first]);
        self.code.begin_after(header, before, false);
        let (next, test) = body(self, state);
        let (latch, [again, done]) = (self.code.current(), self.code.branch(test));
        self.code.begin_after(again, latch, false);
        self.code.jump(header, &[next]);
        self.code.begin_after(done, latch, false);
        state
    }

    fn on_one_lane(&mut self, inst: &InstData, args: &[Reg]) -> Parts {
        let ty = self.ty(inst.results.first().or(inst.args.get(1)).copied().unwrap_or(inst.args[0]));
        let result = match inst.op {
            Op::Binary(op, _) => self.scalar_binary(op, args[0], args[1].into()),
            Op::Load(_) | Op::AtomicLoad(_) => self.load_scalar(ty, args[0].into()),
            Op::Store(_) | Op::AtomicStore(_) => {
                self.store_scalar(ty, args[0].into(), args[1]);
                return Parts::new();
            }
            Op::AtomicUpdate(op, _) => self.atomic_update(op, ty, args[0].into(), args[1]),
            Op::CompareExchange(_) => self.compare_exchange(ty, args[0].into(), args[1], args[2]),
            _ => return self.call(inst, args),
        };
        smallvec![result]
    }

    fn compare_exchange(&mut self, ty: Type, address: Address, expected: Reg, new: Reg) -> Reg {
        let old = self.code.register(GENERAL, expected.bytes);
        let fixed = [Operand::FixedUse(expected, RAX), Operand::FixedDef(old, RAX)];
        let operands = [address.into(), new.sized(ty.bytes()).into(), fixed[0], fixed[1]];
        self.code.push(Kind::Effect, smallvec![Step::locked(Cmpxchg, &operands)]);
        old
    }

    fn atomic_update(&mut self, op: AtomicOp, ty: Type, address: Address, operand: Reg) -> Reg {
        let bits = self.in_general(operand, ty);
        let (mnemonic, bits) = match op {
            AtomicOp::Exchange => (Xchg, bits),
            AtomicOp::Add => (Xadd, bits),
            AtomicOp::Sub => (Xadd, self.code.update(Neg, bits, &[])),
            _ => return self.update_by_exchange(op, ty, address, operand),
        };
        let old = self.code.register(GENERAL, ty.bytes());
        let step = Step::locked(mnemonic, &[address.into(), Operand::Tied { result: old, from: bits }]);
        self.code.push(Kind::Effect, smallvec![step]);
        self.out_of_general(old.sized(width(ty)), ty)
    }

    fn update_by_exchange(&mut self, op: AtomicOp, ty: Type, address: Address, operand: Reg) -> Reg {
        let first = self.load_scalar(Type::int_of_bytes(ty.bytes().into()).unwrap_or(ty), address);
        let old = self.repeat(first, |selector, old| {
            let new = selector.updated(op, ty, old, operand);
            let seen = selector.compare_exchange(ty, address, old, new);
            let step = Step::new(Cmp, operands![seen.sized(ty.bytes()), old.sized(ty.bytes())]);
            (seen, code::Test { step, holds: Flags::NotEqual })
        });
        self.out_of_general(old, ty)
    }

    /// The bits that an atomic update stores, from those that it found.
    fn updated(&mut self, op: AtomicOp, ty: Type, old: Reg, operand: Reg) -> Reg {
        let binary = match op {
            AtomicOp::FAdd => {
                let old = self.out_of_general(old, ty);
                let sum = self.apply(tables::Pair(Vaddss, Vaddsd).of(ty.bytes()), old, operands![operand]);
                return self.in_general(sum, ty);
            }
            AtomicOp::And | AtomicOp::Nand => BinaryOp::And,
            AtomicOp::Or => BinaryOp::Or,
            AtomicOp::SMin => BinaryOp::SMin,
            AtomicOp::SMax => BinaryOp::SMax,
            AtomicOp::UMin => BinaryOp::UMin,
            AtomicOp::UMax => BinaryOp::UMax,
            AtomicOp::Xor | AtomicOp::Exchange | AtomicOp::Add | AtomicOp::Sub => BinaryOp::Xor,
        };
        let new = self.scalar_binary(binary, old, operand.into());
        if op == AtomicOp::Nand { self.code.update(Not, new, &[]) } else { new }
    }
}
