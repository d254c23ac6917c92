//! Instructions without side effects. Rounding is always explicit, so `ptxas` fuses nothing by itself.

use ferry_ir::BinaryOp::*;
use ferry_ir::*;

use super::code::Class;
use super::function::{Operand, Writer};

/// The PTX type of a register that holds an integer or pointer of type `ty`.
pub fn integer(letter: char, ty: Type) -> String {
    format!("{letter}{}", ty.bits().max(32))
}

fn sign(signed: bool) -> char {
    if signed { 's' } else { 'u' }
}

/// A product that one `mul` or `mad` can form.
struct Product {
    /// Such as `wide.s32`.
    mode: String,
    factors: [Operand; 2],
}

impl Writer<'_> {
    pub fn arithmetic(&mut self, inst: &InstData) -> Operand {
        let (args, result) = (&inst.args, inst.results[0]);
        let (ty, class) = (self.body.ty(result), Class::of(self.body.ty(result)));
        match inst.op {
            Op::Unary(op) => self.unary(op, args[0]),
            Op::Binary(Add, _) | Op::PtrAdd => self.sum(args[0], args[1]),
            Op::Binary(Mul | Shl, _) if let Some(Product { mode, factors: [x, y] }) = self.wide_product(inst) => {
                self.pure(class, format_args!("mul.{mode}"), &[&x, &y])
            }
            Op::Binary(op, _) => self.binary(op, args[0], args[1]),
            Op::Compare(condition) => self.compare(condition, args[0], args[1]),
            Op::Cast(cast) => self.cast(cast, args[0], ty),
            Op::Fma | Op::MulAdd => {
                let [x, y, z] = [0, 1, 2].map(|index| self.raw(args[index]));
                self.pure(class, format_args!("fma.rn.{}", class.name()), &[&x, &y, &z])
            }
            Op::Select => {
                let [condition, yes, no] = [0, 1, 2].map(|index| self.in_space(args[index], self.space(result)));
                if ty != Type::Bool {
                    return self.pure(class, format_args!("selp.{}", class.name()), &[&yes, &no, &condition]);
                }
                let differ = self.pure(class, "xor.pred", &[&yes, &no]);
                let flip = self.pure(class, "and.pred", &[&differ, &condition]);
                self.pure(class, "xor.pred", &[&no, &flip])
            }
            ref op => unreachable!("{op:?} is gone before emission"),
        }
    }

    /// A value with the upper bits of its register defined.
    pub fn extended(&mut self, value: Value, signed: bool) -> Operand {
        let (ty, operand) = (self.body.ty(value), self.operand(value));
        if !matches!(ty, Type::I8 | Type::I16) {
            return operand;
        }
        let is_loaded = self.body.defining_inst(value).is_some_and(|inst| matches!(inst.op, Op::Load(_)));
        match (operand, signed) {
            (Operand::Int(value), false) => Operand::Int(value & ty.mask() as i64),
            (Operand::Int(_), true) => operand,
            (_, false) if is_loaded => operand,
            (_, false) => self.pure(Class::B32, "and.b32", &[&operand, &ty.mask()]),
            (_, true) => self.pure(Class::B32, format_args!("cvt.s32.s{}", ty.bits()), &[&operand]),
        }
    }

    fn unary(&mut self, op: UnaryOp, value: Value) -> Operand {
        let (ty, operand) = (self.body.ty(value), self.raw(value));
        let (class, name) = (Class::of(ty), Class::of(ty).name());
        let opcode = match op {
            UnaryOp::FNeg => format!("neg.{name}"),
            UnaryOp::FAbs => format!("abs.{name}"),
            UnaryOp::Sqrt => format!("sqrt.rn.{name}"),
            UnaryOp::Floor => format!("cvt.rmi.{name}.{name}"),
            UnaryOp::Ceil => format!("cvt.rpi.{name}.{name}"),
            UnaryOp::FTrunc => format!("cvt.rzi.{name}.{name}"),
            UnaryOp::RoundEven => format!("cvt.rni.{name}.{name}"),
            UnaryOp::ByteSwap => return self.pure(class, "prmt.b32", &[&operand, &0, &"0x0123"]),
            UnaryOp::LeadingZeros | UnaryOp::TrailingZeros | UnaryOp::PopCount => {
                let reversed =
                    (op == UnaryOp::TrailingZeros).then(|| self.pure(class, format_args!("brev.{name}"), &[&operand]));
                let opcode = if op == UnaryOp::PopCount { "popc" } else { "clz" };
                let count = self.pure(Class::B32, format_args!("{opcode}.{name}"), &[&reversed.unwrap_or(operand)]);
                return if ty == Type::I64 { self.pure(class, "cvt.u64.u32", &[&count]) } else { count };
            }
        };
        self.pure(class, opcode, &[&operand])
    }

    fn sum(&mut self, x: Value, y: Value) -> Operand {
        let ty = self.body.ty(y);
        for (term, other) in [(y, x), (x, y)] {
            if let Some(Product { mode, factors: [p, q] }) = self.product(term) {
                let addend = self.raw(other);
                return self.pure(Class::of(ty), format_args!("mad.{mode}"), &[&p, &q, &addend]);
            }
        }
        let (x, y) = (self.raw(x), self.raw(y));
        self.pure(Class::of(ty), format_args!("add.{}", integer('s', ty)), &[&x, &y])
    }

    /// The factors of a term, if a `mad` is no dearer than adding it.
    fn product(&mut self, term: Value) -> Option<Product> {
        let inst = self.body.defining_inst(term)?;
        if let Some(wide) = self.wide_product(inst) {
            return Some(wide);
        }
        let ty = self.body.ty(term);
        let factor = match inst.op {
            _ if self.uses[term] > 1 => return None,
            Op::Binary(Mul, _) => self.raw(inst.args[1]),
            Op::Binary(Shl, _) => Operand::Int(self.power_of_two(inst.args[1])?),
            _ => return None,
        };
        Some(Product { mode: format!("lo.{}", integer('s', ty)), factors: [self.raw(inst.args[0]), factor] })
    }

    fn power_of_two(&self, exponent: Value) -> Option<i64> {
        self.body.as_bits(exponent).filter(|&bits| bits < 31).map(|bits| 1 << bits)
    }

    /// A 64-bit product of two 32-bit numbers.
    fn wide_product(&mut self, inst: &InstData) -> Option<Product> {
        let Op::Binary(op @ (Mul | Shl), _) = inst.op else { return None };
        let (x, signed) = self.narrow_source(inst.args[0])?;
        let y = match (op, self.body.as_signed(inst.args[1])) {
            (Shl, _) => Operand::Int(self.power_of_two(inst.args[1])?),
            (_, Some(constant)) => Operand::Int(i32::try_from(constant).ok().filter(|&it| signed || it >= 0)?.into()),
            (_, None) => self.narrow_source(inst.args[1]).filter(|&(_, other)| other == signed)?.0,
        };
        Some(Product { mode: format!("wide.{}32", sign(signed)), factors: [x, y] })
    }

    /// The `I32` that an `I64` was extended from, and whether by its sign.
    fn narrow_source(&mut self, value: Value) -> Option<(Operand, bool)> {
        let InstData { op: Op::Cast(cast @ (Cast::SignExtend | Cast::ZeroExtend)), args, .. } =
            self.body.defining_inst(value)?
        else {
            return None;
        };
        (self.body.ty(args[0]) == Type::I32).then(|| (self.raw(args[0]), *cast == Cast::SignExtend))
    }

    fn binary(&mut self, op: BinaryOp, x: Value, y: Value) -> Operand {
        let ty = self.body.ty(x);
        let (class, name) = (Class::of(ty), Class::of(ty).name());
        let signed = matches!(op, Sub | Mul | SMulHigh | SDiv | SRem | AShr | SMin | SMax);
        let integer = integer(sign(signed), ty);
        let (opcode, suffix) = match op {
            Add => ("add", &*integer),
            Sub => ("sub", &*integer),
            Mul => ("mul.lo", &*integer),
            SMulHigh | UMulHigh => ("mul.hi", &*integer),
            SDiv | UDiv => ("div", &*integer),
            SRem | URem => ("rem", &*integer),
            SMin | UMin => ("min", &*integer),
            SMax | UMax => ("max", &*integer),
            LShr | AShr => ("shr", &*integer),
            Shl => ("shl", name),
            RotateLeft => ("shf.l.wrap", name),
            And => ("and", name),
            Or => ("or", name),
            Xor => ("xor", name),
            FAdd => ("add.rn", name),
            FSub => ("sub.rn", name),
            FMul => ("mul.rn", name),
            FDiv => ("div.rn", name),
            FMin => ("min", name),
            FMax => ("max", name),
            CopySign => ("copysign", name),
        };
        let needs_upper_bits = matches!(op, SDiv | UDiv | SRem | URem | SMin | SMax | UMin | UMax | LShr | AShr);
        let left = if needs_upper_bits { self.extended(x, signed) } else { self.raw(x) };
        let right = match op {
            Shl | LShr | AShr => self.shift_count(y),
            _ if needs_upper_bits => self.extended(y, signed),
            _ => self.raw(y),
        };
        let opcode = format_args!("{opcode}.{suffix}");
        match op {
            Xor if ty == Type::Bool && self.body.as_bits(y) == Some(1) => self.pure(class, "not.pred", &[&left]),
            RotateLeft => self.pure(class, opcode, &[&left, &left, &right]),
            CopySign => self.pure(class, opcode, &[&right, &left]),
            _ => self.pure(class, opcode, &[&left, &right]),
        }
    }

    fn shift_count(&mut self, count: Value) -> Operand {
        match self.extended(count, false) {
            Operand::Int(count) => Operand::Int(count & 0xff),
            wide if self.body.ty(count) == Type::I64 => match self.narrow_source(count) {
                Some((narrow, _)) => narrow,
                None => self.pure(Class::B32, "cvt.u32.u64", &[&wide]),
            },
            narrow => narrow,
        }
    }

    fn compare(&mut self, condition: Condition, x: Value, y: Value) -> Operand {
        use Condition::*;
        let ty = self.body.ty(x);
        let is_one_space = self.space(x) == self.space(y) && ty == Type::Ptr;
        // An array may start at offset 0 of its space, and a loop that goes down ends just before it.
        let signed = matches!(condition, SLt | SLe | SGt | SGe) || is_one_space && self.space(x).is_window();
        let [x, y] = match is_one_space {
            true => [x, y].map(|it| self.raw(it)),
            false if ty == Type::Bool => {
                [x, y].map(|it| self.cast(if signed { Cast::SignExtend } else { Cast::ZeroExtend }, it, Type::I32))
            }
            false => [x, y].map(|it| self.extended(it, signed)),
        };
        let how = match condition {
            Eq | FEq => "eq",
            Ne => "ne",
            FNe => "neu",
            SLt | ULt | FLt => "lt",
            SLe | ULe | FLe => "le",
            SGt | UGt | FGt => "gt",
            SGe | UGe | FGe => "ge",
            FUnordered => "nan",
        };
        let suffix = integer(if ty.is_float() { 'f' } else { sign(signed) }, ty);
        self.pure(Class::Pred, format_args!("setp.{how}.{suffix}"), &[&x, &y])
    }

    fn cast(&mut self, cast: Cast, value: Value, to: Type) -> Operand {
        let (from, class) = (self.body.ty(value), Class::of(to));
        let signed = matches!(cast, Cast::SignExtend | Cast::SignedToFloat | Cast::FloatToSigned);
        if from == Type::Bool {
            let (condition, wide) = (self.raw(value), if to.is_float() { Type::I32 } else { to });
            let number = self.pure(
                Class::of(wide),
                format_args!("selp.{}", integer('b', wide)),
                &[&if signed { -1 } else { 1 }, &0, &condition],
            );
            return if to.is_float() {
                self.pure(class, format_args!("cvt.rn.{}.s32", class.name()), &[&number])
            } else {
                number
            };
        }
        let operand = if cast == Cast::Truncate { self.raw(value) } else { self.extended(value, signed) };
        let name = |ty: Type| integer(if ty.is_float() { 'f' } else { sign(signed) }, ty);
        let opcode = match (cast, operand) {
            (Cast::Truncate, Operand::Int(value)) => return Operand::Int(to.sign_extend(value as u128) as i64),
            _ if class == Class::of(from) => return Operand::Reg(self.in_register(operand, class)),
            (Cast::Bits, _) => format!("mov.b{}", to.bits()),
            (Cast::FloatToSigned | Cast::FloatToUnsigned, _) => format!("cvt.rzi.{}.{}", name(to), name(from)),
            _ if to.is_float() && from != Type::F32 => format!("cvt.rn.{}.{}", name(to), name(from)),
            _ => format!("cvt.{}.{}", name(to), name(from)),
        };
        let source = self.in_register(operand, Class::of(from));
        self.pure(class, opcode, &[&source])
    }
}
