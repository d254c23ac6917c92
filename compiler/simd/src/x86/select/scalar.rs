//! Operations on one lane. The bits of a general register above its value's type mean nothing.

use ferry_ir::parallel::ReduceOp;
use ferry_ir::{ArithFlags, BinaryOp, Cast, Condition, InstData, Op, Type, UnaryOp, Value};
use iced_x86::Mnemonic::*;
use smallvec::smallvec;

use super::tables::{self, MOVE_GENERAL};
use super::{Selector, width};
use crate::shape::scaling;
use crate::x86::builder::{defining, result, tied};
use crate::x86::code::{self, Address, Base, Flags, GENERAL, Kind, Operand, RAX, RDX, Reg, Step, VECTOR, operands};

impl Selector<'_> {
    pub(super) fn integer(&mut self, value: i64, bytes: u32) -> Reg {
        let short = bytes == 4 || u32::try_from(value).is_ok();
        let (value, size) = if short { ((value as i32).into(), 4) } else { (value, 8) };
        self.code.pure(Mov, GENERAL, size, operands![value]).sized(bytes)
    }

    pub(super) fn address_value(&mut self, address: Address) -> Reg {
        match address {
            Address { base: Base::Reg(base), index: None, displacement: 0 } => base,
            Address { base: Base::None, index: None, displacement } => self.integer(displacement.into(), 8),
            _ => self.code.pure(Lea, GENERAL, 8, operands![address]),
        }
    }

    /// An integer as an immediate where it fits.
    fn source(&mut self, value: Value) -> Operand {
        match self.bits(value).filter(|&bits| i32::try_from(bits).is_ok()) {
            Some(bits) => bits.into(),
            None => self.scalar(value).into(),
        }
    }

    pub(super) fn scalar_result(&mut self, inst: &InstData) -> Reg {
        let (args, ty) = (&inst.args, self.ty(inst.results[0]));
        match inst.op {
            Op::Unary(_) | Op::Binary(..) | Op::Fma | Op::MulAdd if ty.is_float() => self.float_result(inst, true)[0],
            Op::Unary(op) => {
                let value = self.scalar(args[0]);
                match op {
                    UnaryOp::LeadingZeros => self.code.pure(Lzcnt, GENERAL, value.bytes, operands![value]),
                    UnaryOp::TrailingZeros => self.code.pure(Tzcnt, GENERAL, value.bytes, operands![value]),
                    UnaryOp::PopCount => self.code.pure(Popcnt, GENERAL, value.bytes, operands![value]),
                    _ => self.code.update(Bswap, value, &[]),
                }
            }
            Op::Binary(op, _) => {
                let (a, b) = self.ordered(op, args);
                let (a, b) = (self.scalar(a), self.source(b));
                self.scalar_binary(op, a, b)
            }
            Op::PtrAdd => {
                let (pointer, offset) = (self.scalar(args[0]), self.source(args[1]));
                self.scalar_binary(BinaryOp::Add, pointer, offset)
            }
            Op::Compare(condition @ (Condition::FEq | Condition::FNe)) => {
                let test = self.compare_scalars(condition, args[0], args[1]);
                let (holds, op) = match condition {
                    Condition::FEq => (Flags::NoParity, And),
                    _ => (Flags::Parity, Or),
                };
                let order = self.flag(code::Test { step: test.step.clone(), holds });
                let equality = self.flag(test);
                self.code.update(op, equality, operands![order])
            }
            Op::Compare(condition) => {
                let test = self.compare_scalars(condition, args[0], args[1]);
                self.flag(test)
            }
            Op::Cast(cast) => self.scalar_cast(cast, args[0], ty),
            Op::Select => {
                let [yes, no] = [args[1], args[2]].map(|arg| {
                    let value = self.scalar(arg);
                    self.in_general(value, ty)
                });
                let test = self.test(args[0]);
                let chosen = self.choose(test, yes, no);
                self.out_of_general(chosen, ty)
            }
            // Only with one lane is its number uniform.
            _ => self.integer(0, 4),
        }
    }

    /// The first lane of an affine result, in 64 bits.
    pub(super) fn first_lane(&mut self, inst: &InstData, exact: ArithFlags) -> Reg {
        let signed = exact != ArithFlags::NO_UNSIGNED_WRAP;
        let (op, a, b) = match (&inst.op, scaling(self.body, inst)) {
            (Op::LaneIndex, _) => return self.integer(0, 8),
            (Op::Cast(_), _) => return self.scalar(inst.args[0]),
            (_, Some((value, factor))) => {
                let value = self.scalar(value).sized(8);
                return self.scaled(value, factor);
            }
            (Op::Binary(BinaryOp::Sub, _), _) => (BinaryOp::Sub, inst.args[0], inst.args[1]),
            _ => (BinaryOp::Add, inst.args[0], inst.args[1]),
        };
        let [a, b] = [a, b].map(|arg| self.wide(arg, signed));
        self.scalar_binary(op, a, b.into())
    }

    /// A uniform integer extended to 64 bits, or the first lane of an affine one, which is kept so.
    pub(super) fn wide(&mut self, value: Value, signed: bool) -> Reg {
        if let Some(bits) = self.body.as_bits(value) {
            return self.integer(self.bits(value).filter(|_| signed).unwrap_or(bits as i64), 8);
        }
        let reg = self.scalar(value);
        if self.shapes.is_uniform(value) { self.extend(reg, self.ty(value).bytes(), signed) } else { reg.sized(8) }
    }

    pub(super) fn extend(&mut self, value: Reg, from: u32, signed: bool) -> Reg {
        let (mnemonic, to) = match (from, signed) {
            (8, _) => return value.sized(8),
            (4, true) => (Movsxd, 8),
            (4, false) => (Mov, 4),
            (_, true) => (Movsx, 8),
            (_, false) => (Movzx, 4),
        };
        self.code.pure(mnemonic, GENERAL, to, operands![value.sized(from)]).sized(8)
    }

    pub(super) fn scaled(&mut self, value: Reg, factor: i64) -> Reg {
        let factor = match i32::try_from(factor) {
            Ok(_) => factor.into(),
            Err(_) => self.integer(factor, 8).into(),
        };
        self.scalar_binary(BinaryOp::Mul, value, factor)
    }

    pub(super) fn scalar_binary(&mut self, op: BinaryOp, a: Reg, b: Operand) -> Reg {
        let lea = |selector: &mut Self, address: Address| selector.code.pure(Lea, GENERAL, a.bytes, operands![address]);
        match (op, b, tables::scalar_binary(op)) {
            (BinaryOp::Mul, Operand::Immediate(1), _) => a,
            (BinaryOp::Mul, Operand::Immediate(factor @ 2..), _) if factor.count_ones() == 1 => {
                self.code.update(Shl, a, operands![i64::from(factor.ilog2())])
            }
            (BinaryOp::Mul, Operand::Immediate(_), _) => self.code.pure(Imul, GENERAL, a.bytes, &[a.into(), b]),
            (BinaryOp::Add, Operand::Immediate(offset), _) => lea(self, Address::from(a).plus(offset)),
            (BinaryOp::Add, Operand::Use(b), _) => lea(self, Address::from(a).indexed(b.sized(8), 1)),
            (_, Operand::Immediate(count), Some((shift, Some(_)))) => self.code.update(shift, a, operands![count & 63]),
            (_, _, Some((_, Some(shift)))) => self.code.pure(shift, GENERAL, a.bytes, &[a.into(), b]),
            (_, _, Some((mnemonic, None))) => self.code.update(mnemonic, a, &[b]),
            (_, Operand::Use(b), None) => match tables::extremum(op).map(tables::comparison) {
                Some(first) => {
                    self.choose(code::Test { step: Step::new(Cmp, operands![a, b]), holds: first.flags }, a, b)
                }
                None => self.double_width(op, a, b),
            },
            (_, b, None) => {
                let b = self.integer(if let Operand::Immediate(bits) = b { bits } else { 0 }, a.bytes);
                self.scalar_binary(op, a, b.into())
            }
        }
    }

    /// Division and the upper half of a product, which work on RDX and RAX together.
    fn double_width(&mut self, op: BinaryOp, a: Reg, b: Reg) -> Reg {
        let [low, high] = [(); 2].map(|()| self.code.register(GENERAL, a.bytes));
        let pair = [b.into(), Operand::FixedUse(a, RAX), Operand::FixedDef(low, RAX), Operand::FixedDef(high, RDX)];
        let mut step = Step::new(INVALID, &pair);
        let upper;
        (step.mnemonic, upper) = match op {
            BinaryOp::SMulHigh => (Imul, None),
            BinaryOp::UMulHigh => (Mul, None),
            BinaryOp::SDiv | BinaryOp::SRem => {
                (Idiv, Some(self.code.update(Sar, a, operands![i64::from(a.bytes * 8 - 1)])))
            }
            _ => (Div, Some(self.integer(0, a.bytes))),
        };
        step.operands.extend(upper.map(|upper| Operand::FixedUse(upper, RDX)));
        self.code.push(Kind::Value, smallvec![step]);
        if matches!(op, BinaryOp::SDiv | BinaryOp::UDiv) { low } else { high }
    }

    fn scalar_cast(&mut self, cast: Cast, value: Value, to: Type) -> Reg {
        let from = self.ty(value);
        let reg = self.scalar(value);
        match cast {
            Cast::Truncate | Cast::Bits => {
                let bits = self.in_general(reg, from);
                self.out_of_general(bits, to)
            }
            Cast::ZeroExtend | Cast::SignExtend => self.extend(reg, from.bytes(), cast == Cast::SignExtend),
            Cast::Float if from == to => reg,
            Cast::Float => {
                self.code.pure(tables::Pair(Vcvtsd2ss, Vcvtss2sd).of(to.bytes()), VECTOR, 16, operands![reg, reg])
            }
            Cast::SignedToFloat | Cast::UnsignedToFloat => {
                // The rest of the result comes from this, so it waits for no earlier instruction.
                let zero = self.repeated(0, 4, 16);
                self.code.pure(tables::SCALAR_TO_FLOAT.of(to.bytes()), VECTOR, 16, operands![zero, reg])
            }
            Cast::FloatToSigned | Cast::FloatToUnsigned => {
                self.code.pure(tables::SCALAR_TO_INTEGER.of(from.bytes()), GENERAL, width(to), operands![reg])
            }
        }
    }

    /// The bits of a scalar, or of a vector's first element, in a general register.
    pub(super) fn in_general(&mut self, value: Reg, ty: Type) -> Reg {
        match value.vreg.class() {
            GENERAL => value,
            _ => self.code.pure(MOVE_GENERAL.of(width(ty)), GENERAL, width(ty), operands![value.sized(16)]),
        }
    }

    /// Moves a float back to where floats are kept.
    pub(super) fn out_of_general(&mut self, bits: Reg, ty: Type) -> Reg {
        if ty.is_float() { self.code.pure(MOVE_GENERAL.of(ty.bytes()), VECTOR, 16, operands![bits]) } else { bits }
    }

    /// Sets the flags by a uniform `Bool`, by repeating the comparison that made it if there is one.
    pub(super) fn test(&mut self, condition: Value) -> code::Test {
        if let Some(inst) = self.body.defining_inst(condition) {
            match inst.op {
                Op::Compare(Condition::FEq | Condition::FNe) => {}
                Op::Compare(condition) => return self.compare_scalars(condition, inst.args[0], inst.args[1]),
                Op::LaneReduce(ReduceOp::Or) => return self.any(inst.args[0]),
                Op::Binary(BinaryOp::Xor, _) if self.bits(inst.args[1]) == Some(1) => {
                    let test = self.test(inst.args[0]);
                    return code::Test { holds: test.holds.opposite(), ..test };
                }
                _ => {}
            }
        }
        let byte = self.scalar(condition).sized(1);
        is_nonzero(byte)
    }

    fn compare_scalars(&mut self, condition: Condition, a: Value, b: Value) -> code::Test {
        if self.bits(a).is_some() && self.bits(b).is_none() {
            return self.compare_scalars(condition.swapped(), b, a);
        }
        let ty = self.ty(a);
        let step = if ty.is_float() {
            let pair = if matches!(condition, Condition::FLt | Condition::FLe) { [b, a] } else { [a, b] };
            Step::new(tables::COMPARE_SCALAR_FLOATS.of(ty.bytes()), &pair.map(|value| self.scalar(value).into()))
        } else {
            Step::new(Cmp, &[self.scalar(a).into(), self.source(b)])
        };
        code::Test { step, holds: tables::comparison(condition).flags }
    }

    /// 1 or 0, in the low byte.
    pub(super) fn flag(&mut self, test: code::Test) -> Reg {
        let set = Step::new(test.holds.set(), &[Operand::Def(result(GENERAL, 1))]);
        self.code.pure_steps(smallvec![test.step, set]).sized(4)
    }

    pub(super) fn choose(&mut self, test: code::Test, yes: Reg, no: Reg) -> Reg {
        self.code.pure_steps(smallvec![test.step, defining(test.holds.conditional_move(), tied(no), operands![yes])])
    }

    pub(super) fn load_scalar(&mut self, ty: Type, address: Address) -> Reg {
        let memory = [address.sized(ty.bytes())];
        match ty {
            Type::F32 | Type::F64 => self.code.read(tables::MOVE_SCALAR.of(ty.bytes()), VECTOR, 16, &memory),
            Type::I8 | Type::I16 => self.code.read(Movzx, GENERAL, 4, &memory),
            _ => self.code.read(Mov, GENERAL, ty.bytes(), &memory),
        }
    }

    pub(super) fn store_scalar(&mut self, ty: Type, address: Address, value: Reg) {
        match value.vreg.class() {
            GENERAL => self.code.effect(Mov, operands![address, value.sized(ty.bytes())]),
            _ => self.code.effect(tables::MOVE_SCALAR.of(ty.bytes()), operands![address, value]),
        }
    }
}

pub(super) fn is_nonzero(value: Reg) -> code::Test {
    code::Test { step: Step::new(Test, operands![value, value]), holds: Flags::NotEqual }
}
