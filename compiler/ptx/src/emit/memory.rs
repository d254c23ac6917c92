//! Loads, stores, atomics and the dynamic stack. Atomics have the whole GPU as their scope.

use ferry_ir::*;

use super::arithmetic::integer;
use super::code::{Class, Kind, Out};
use super::function::Writer;
use crate::spaces::Space;

/// The type of a load or store.
pub fn memory_type(ty: Type) -> String {
    format!("{}{}", if ty.is_float() { 'f' } else { 'u' }, ty.bits())
}

impl Writer<'_> {
    /// An address operand, with constant offsets folded in.
    fn address(&mut self, mut pointer: Value) -> String {
        let mut offset = 0i32;
        while let Some(InstData { op: Op::PtrAdd, args, .. }) = self.body.defining_inst(pointer)
            && let Some(sum) =
                self.body.as_signed(args[1]).and_then(|more| i32::try_from(more + i128::from(offset)).ok())
        {
            (pointer, offset) = (args[0], sum);
        }
        let base = self.raw(pointer);
        let base = self.in_register(base, Class::B64);
        if offset == 0 { format!("[{base}]") } else { format!("[{base}+{offset}]") }
    }

    pub fn access(&mut self, id: Inst) {
        let InstData { op: Op::Load(access) | Op::Store(access), args, results, .. } = &self.body.insts[id] else {
            unreachable!("it is a load or a store")
        };
        let (space, address) = (self.space(args[0]), self.address(args[0]));
        let volatile = if access.volatile && space != Space::Local { ".volatile" } else { "" };
        let modifiers = format!("{volatile}{}", space.suffix());
        if let Some(&result) = results.first() {
            let cache = if self.read_only.contains(&id) { ".nc" } else { "" };
            let (ty, out) = (memory_type(self.body.ty(result)), self.define(result));
            let kind = if access.volatile { Kind::Effect } else { Kind::Pure };
            self.line(kind, format!("ld{modifiers}{cache}.{ty} {out}, {address};"));
        } else {
            self.store(&modifiers, &address, args[1]);
        }
    }

    fn store(&mut self, modifiers: &str, address: &str, value: Value) {
        let (ty, operand) = (self.body.ty(value), self.operand(value));
        self.line(Kind::Effect, format!("st{modifiers}.{} {address}, {operand};", memory_type(ty)));
    }

    pub fn atomic(&mut self, inst: &InstData) {
        let InstData { op, args, results, .. } = inst;
        let (Op::AtomicLoad(order)
        | Op::AtomicStore(order)
        | Op::AtomicUpdate(_, order)
        | Op::CompareExchange(order)
        | Op::Fence(order)) = *op
        else {
            unreachable!("it is atomic")
        };
        let semantics = match (order, op) {
            (Ordering::Relaxed, Op::Fence(_)) => return,
            (Ordering::Relaxed, _) => "relaxed",
            (_, Op::AtomicLoad(_)) | (Ordering::Acquire, Op::AtomicUpdate(..) | Op::CompareExchange(_)) => "acquire",
            (_, Op::AtomicStore(_)) | (Ordering::Release, Op::AtomicUpdate(..) | Op::CompareExchange(_)) => "release",
            _ => "acq_rel",
        };
        if order == Ordering::SeqCst {
            self.line(Kind::Effect, "fence.sc.gpu;".to_owned());
        } else if let Op::Fence(_) = op {
            self.line(Kind::Effect, "fence.acq_rel.gpu;".to_owned());
        }
        let Some(&pointer) = args.first() else { return };
        let (modifiers, address) = (format!(".{semantics}.gpu{}", self.space(pointer).suffix()), self.address(pointer));
        let Some(&result) = results.first() else { return self.store(&modifiers, &address, args[1]) };
        let (ty, out) = (self.body.ty(result), self.define(result));
        let operands: Vec<_> = args[1..].iter().map(|&arg| self.operand(arg)).collect();
        let text = match *op {
            Op::AtomicUpdate(op, _) => {
                let is_reduction = self.uses[result] == 0 && op != AtomicOp::Exchange && semantics == "relaxed";
                let opcode = format!("{modifiers}.{}", update_opcode(op, ty));
                match is_reduction {
                    true => format!("red{opcode} {address}, {};", operands[0]),
                    false => format!("atom{opcode} {out}, {address}, {};", operands[0]),
                }
            }
            Op::CompareExchange(_) => {
                let bits = ty.bits();
                self.line(
                    Kind::Effect,
                    format!("atom{modifiers}.cas.b{bits} {out}, {address}, {}, {};", operands[0], operands[1]),
                );
                let succeeded = self.pure(Class::Pred, format_args!("setp.eq.u{bits}"), &[&out.0, &operands[0]]);
                return self.bind(results[1], succeeded);
            }
            _ => format!("ld{modifiers}.{} {out}, {address};", memory_type(ty)),
        };
        self.line(Kind::Effect, text);
    }

    pub fn stack(&mut self, inst: &InstData) {
        let input = inst.args.first().map(|&arg| self.raw(arg)).map(|input| self.in_register(input, Class::B64));
        let out: Option<Out> = inst.results.first().map(|&result| self.define(result));
        let text = match (&inst.op, out, input) {
            (Op::Alloca { align }, Some(out), Some(size)) => format!("alloca.u64 {out}, {size}, {};", align.max(&8)),
            (_, Some(out), _) => format!("stacksave.u64 {out};"),
            (_, None, saved) => format!("stackrestore.u64 {};", saved.expect("it has the saved stack")),
        };
        self.line(Kind::Effect, text);
    }
}

fn update_opcode(op: AtomicOp, ty: Type) -> String {
    let (opcode, letter) = match op {
        AtomicOp::Exchange => ("exch", 'b'),
        AtomicOp::Add => ("add", 'u'),
        AtomicOp::FAdd => ("add", 'f'),
        AtomicOp::And => ("and", 'b'),
        AtomicOp::Or => ("or", 'b'),
        AtomicOp::Xor => ("xor", 'b'),
        AtomicOp::SMin => ("min", 's'),
        AtomicOp::SMax => ("max", 's'),
        AtomicOp::UMin => ("min", 'u'),
        AtomicOp::UMax => ("max", 'u'),
        AtomicOp::Sub | AtomicOp::Nand => unreachable!("{op:?} is gone before emission"),
    };
    format!("{opcode}.{}", integer(letter, ty))
}
