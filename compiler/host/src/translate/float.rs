//! Floating-point arithmetic: SSE for `F32` and `F64`, x87 snippets for `F80`, and libgcc for `F128`.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self as clif, InstBuilder, InstructionData, types};
use ferry_ir::{BinaryOp, Condition, Signature, Type, UnaryOp, Value};
use smallvec::SmallVec;

use super::call::Callee;
use super::{ClifValues, Reference, Translator, clif_type};
use crate::Features;
use crate::snippets::{Snippet, X87};

pub fn in_sse(ty: Type) -> bool {
    matches!(ty, Type::F32 | Type::F64)
}

impl Translator<'_> {
    /// Runs an x87 snippet, which takes and gives an `F80` as the `i128` that it is to us.
    pub fn x87(&mut self, operation: X87, args: &[clif::Value], result: Type) -> clif::Value {
        let plain = |ty| if ty == Type::F80 { Type::I128 } else { ty };
        let params: SmallVec<[Type; 2]> = match operation {
            X87::FromF32 => [Type::F32].as_slice().into(),
            X87::FromF64 => [Type::F64].as_slice().into(),
            X87::FromI64 => [Type::I64].as_slice().into(),
            _ => args.iter().map(|_| Type::I128).collect(),
        };
        let callee = Callee::Direct(Reference::Snippet(Snippet::X87(operation)));
        self.call(callee, &Signature::of_scalars(&params, &[plain(result)]), args)[0]
    }

    pub fn x87_push(&mut self, value: clif::Value) {
        let (significand, exponent) = self.ins().isplit(value);
        self.call_raw(Reference::Snippet(Snippet::X87(X87::Push)), &[significand, exponent], &[]);
    }

    /// Calls the version of a `<math.h>` function for `ty`.
    fn math(&mut self, name: &str, ty: Type, args: &[clif::Value]) -> clif::Value {
        let suffix = match ty {
            Type::F32 => "f",
            Type::F80 => "l",
            Type::F128 => "f128",
            _ => "",
        };
        let args: SmallVec<[_; 3]> = args.iter().map(|&arg| (ty, arg)).collect();
        self.call_library(format!("{name}{suffix}"), &args, ty)
    }

    pub fn float_unary(&mut self, op: UnaryOp, ty: Type, a: clif::Value) -> clif::Value {
        let can_round = in_sse(ty) && self.options.features.contains(Features::SSE4_1);
        match op {
            UnaryOp::FNeg if in_sse(ty) => self.ins().fneg(a),
            UnaryOp::FAbs if in_sse(ty) => self.ins().fabs(a),
            UnaryOp::Sqrt if in_sse(ty) => self.ins().sqrt(a),
            UnaryOp::FNeg | UnaryOp::FAbs => {
                let (bits, sign) = (self.bits_of(a), self.sign_mask(ty));
                let bits =
                    if op == UnaryOp::FNeg { self.ins().bxor(bits, sign) } else { self.ins().band_not(bits, sign) };
                self.reinterpret(bits, clif_type(ty))
            }
            UnaryOp::Sqrt if ty == Type::F80 => self.x87(X87::Sqrt, &[a], ty),
            UnaryOp::Sqrt => self.math("sqrt", ty, &[a]),
            UnaryOp::Floor if can_round => self.ins().floor(a),
            UnaryOp::Ceil if can_round => self.ins().ceil(a),
            UnaryOp::FTrunc if can_round => self.ins().trunc(a),
            UnaryOp::RoundEven if can_round => self.ins().nearest(a),
            _ if in_sse(ty) => self.round_with_sse2(op, ty, a),
            UnaryOp::Floor => self.math("floor", ty, &[a]),
            UnaryOp::Ceil => self.math("ceil", ty, &[a]),
            UnaryOp::FTrunc => self.math("trunc", ty, &[a]),
            _ => self.math("rint", ty, &[a]),
        }
    }

    /// Adding 2^52 (or 2^23) and taking it away again leaves a neighbouring integer; a step of one corrects it.
    fn round_with_sse2(&mut self, op: UnaryOp, ty: Type, a: clif::Value) -> clif::Value {
        let integral_from = match ty {
            Type::F32 => self.ins().f32const(1.0 / f32::EPSILON),
            _ => self.ins().f64const(1.0 / f64::EPSILON),
        };
        let magnitude = self.ins().fabs(a);
        let exact = if op == UnaryOp::FTrunc { magnitude } else { a };
        let shift = self.ins().fcopysign(integral_from, exact);
        let shifted = self.ins().fadd(exact, shift);
        let mut rounded = self.ins().fsub(shifted, shift);
        if op != UnaryOp::RoundEven {
            let up = op == UnaryOp::Ceil;
            let missed = self.ins().fcmp(if up { FloatCC::LessThan } else { FloatCC::GreaterThan }, rounded, exact);
            let step = self.ins().fcvt_from_sint(clif_type(ty), missed);
            rounded = if up { self.ins().fadd(rounded, step) } else { self.ins().fsub(rounded, step) };
        }
        let signed = self.ins().fcopysign(rounded, a);
        let has_fraction = self.ins().fcmp(FloatCC::LessThan, magnitude, integral_from);
        self.ins().select(has_fraction, signed, a)
    }

    fn sign_mask(&mut self, ty: Type) -> clif::Value {
        self.constant(types::I128, 1 << (ty.bits() - 1))
    }

    pub fn float_binary(&mut self, op: BinaryOp, ty: Type, args: &[Value]) -> clif::Value {
        let [a, b] = self.operands(args);
        match op {
            BinaryOp::FMin | BinaryOp::FMax => {
                // In this form Cranelift uses `minsd` and `maxsd`, which give `b` if either is a NaN.
                let (low, high) = if op == BinaryOp::FMin { (a, b) } else { (b, a) };
                let first = self.float_compare(Condition::FLt, ty, low, high);
                let chosen = self.ins().select(first, a, b);
                if self.body.as_bits(args[1]).is_some_and(|bits| is_number(ty, bits)) {
                    return chosen;
                }
                let b_is_nan = self.float_compare(Condition::FUnordered, ty, b, b);
                self.ins().select(b_is_nan, a, chosen)
            }
            BinaryOp::CopySign if in_sse(ty) => self.ins().fcopysign(a, b),
            BinaryOp::CopySign => {
                let (a, b, sign) = (self.bits_of(a), self.bits_of(b), self.sign_mask(ty));
                let bits = self.ins().bitselect(sign, b, a);
                self.reinterpret(bits, clif_type(ty))
            }
            _ => self.arithmetic(op, ty, a, b),
        }
    }

    pub fn arithmetic(&mut self, op: BinaryOp, ty: Type, a: clif::Value, b: clif::Value) -> clif::Value {
        let (opcode, operation, routine) = match op {
            BinaryOp::FAdd => (clif::Opcode::Fadd, X87::Add, "__addtf3"),
            BinaryOp::FSub => (clif::Opcode::Fsub, X87::Sub, "__subtf3"),
            BinaryOp::FMul => (clif::Opcode::Fmul, X87::Mul, "__multf3"),
            BinaryOp::FDiv => (clif::Opcode::Fdiv, X87::Div, "__divtf3"),
            _ => unreachable!("{op:?} takes integers"),
        };
        match ty {
            Type::F80 => self.x87(operation, &[a, b], ty),
            Type::F128 => self.call_library(routine, &[(ty, a), (ty, b)], ty),
            _ => {
                let (inst, dfg) = self.ins().Binary(opcode, clif_type(ty), a, b);
                dfg.first_result(inst)
            }
        }
    }

    fn can_fuse(&self, ty: Type) -> bool {
        in_sse(ty) && self.options.features.contains(Features::FMA)
    }

    pub fn fma(&mut self, ty: Type, args: &[Value]) -> clif::Value {
        let args: ClifValues = self.value_list(args);
        if self.can_fuse(ty) { self.ins().fma(args[0], args[1], args[2]) } else { self.math("fma", ty, &args) }
    }

    pub fn mul_add(&mut self, ty: Type, args: &[Value]) -> clif::Value {
        if self.can_fuse(ty) {
            return self.fma(ty, args);
        }
        let [a, b, c] = self.operands(args);
        let product = self.arithmetic(BinaryOp::FMul, ty, a, b);
        // The result takes the first operand's register, which suits a running sum. The second may stay in memory.
        let is_load = self.body.defining_inst(args[2]).is_some_and(|inst| matches!(inst.op, ferry_ir::Op::Load(_)));
        let (first, second) =
            if is_load || self.body.as_constant(args[2]).is_some() { (product, c) } else { (c, product) };
        self.arithmetic(BinaryOp::FAdd, ty, first, second)
    }

    pub fn float_compare(&mut self, condition: Condition, ty: Type, a: clif::Value, b: clif::Value) -> clif::Value {
        if ty == Type::F80 {
            return self.x87_compare(condition, a, b);
        }
        // libgcc's routines give a number to compare with zero.
        let (in_hardware, routine, with_zero) = match condition {
            Condition::FEq => (FloatCC::Equal, "__eqtf2", IntCC::Equal),
            Condition::FNe => (FloatCC::NotEqual, "__netf2", IntCC::NotEqual),
            Condition::FLt => (FloatCC::LessThan, "__lttf2", IntCC::SignedLessThan),
            Condition::FLe => (FloatCC::LessThanOrEqual, "__letf2", IntCC::SignedLessThanOrEqual),
            Condition::FGt => (FloatCC::GreaterThan, "__gttf2", IntCC::SignedGreaterThan),
            Condition::FGe => (FloatCC::GreaterThanOrEqual, "__getf2", IntCC::SignedGreaterThanOrEqual),
            _ => (FloatCC::Unordered, "__unordtf2", IntCC::NotEqual),
        };
        if in_sse(ty) {
            return self.ins().fcmp(in_hardware, a, b);
        }
        let order = self.call_library(routine, &[(ty, a), (ty, b)], Type::I32);
        self.ins().icmp_imm_s(with_zero, order, 0)
    }

    /// Cranelift branches to select a float. Where floats decide, which is hard to predict, a mask is quicker.
    pub fn select(&mut self, condition: clif::Value, if_true: clif::Value, if_false: clif::Value) -> clif::Value {
        let (dfg, ty) = (&self.cursor.func.dfg, self.type_of(if_true));
        let (mut cond, mut compared) = match dfg.value_def(condition).inst().map(|inst| dfg.insts[inst]) {
            Some(InstructionData::FloatCompare { cond, args, .. }) if self.type_of(args[0]) == ty => (cond, args),
            _ => return self.ins().select(condition, if_true, if_false),
        };
        if cond == FloatCC::GreaterThan {
            (cond, compared) = (FloatCC::LessThan, [compared[1], compared[0]]);
        }
        // In these two forms it uses `minsd` and `maxsd`.
        if cond == FloatCC::LessThan && (compared == [if_true, if_false] || compared == [if_false, if_true]) {
            let less = self.ins().fcmp(cond, compared[0], compared[1]);
            return self.ins().select(less, if_true, if_false);
        }
        let vector = if ty == types::F32 { types::F32X4 } else { types::F64X2 };
        let [a, b, if_true, if_false] =
            [compared[0], compared[1], if_true, if_false].map(|scalar| self.ins().splat(vector, scalar));
        let mask = self.ins().fcmp(cond, a, b);
        let mask = self.reinterpret(mask, vector);
        let chosen = self.ins().bitselect(mask, if_true, if_false);
        self.ins().extractlane(chosen, 0)
    }

    fn x87_compare(&mut self, condition: Condition, a: clif::Value, b: clif::Value) -> clif::Value {
        let (operation, args) = match condition {
            Condition::FEq | Condition::FNe => (X87::Equal, [a, b]),
            Condition::FLt => (X87::Greater, [b, a]),
            Condition::FLe => (X87::GreaterOrEqual, [b, a]),
            Condition::FGt => (X87::Greater, [a, b]),
            Condition::FGe => (X87::GreaterOrEqual, [a, b]),
            _ => (X87::Unordered, [a, b]),
        };
        let holds = self.x87(operation, &args, Type::I8);
        if condition == Condition::FNe { self.ins().bxor_imm_u(holds, 1) } else { holds }
    }
}

/// Whether these bits are known not to be a NaN.
fn is_number(ty: Type, bits: u128) -> bool {
    match ty {
        Type::F32 => !f32::from_bits(bits as u32).is_nan(),
        Type::F64 => !f64::from_bits(bits as u64).is_nan(),
        _ => false,
    }
}
