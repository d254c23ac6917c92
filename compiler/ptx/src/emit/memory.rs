//! Loads, stores, atomics and the dynamic stack. Atomics have the whole GPU as their scope.

use ferry_ir::*;
use smallvec::smallvec;

use super::arithmetic::integer;
use super::code::{Class, Kind, Out, Reg};
use super::function::Writer;
use crate::spaces::Space;
use crate::vectors::split_offset;

/// The type of a load or store.
pub fn memory_type(ty: Type) -> String {
    format!("{}{}", if ty.is_float() { 'f' } else { 'u' }, ty.bits())
}

impl Writer<'_> {
    /// An address operand, with constant offsets folded in.
    fn address(&mut self, pointer: Value) -> String {
        let (pointer, offset) = split_offset(self.body, pointer);
        let base = self.raw(pointer);
        let base = self.in_register(base, Class::B64);
        if offset == 0 { format!("[{base}]") } else { format!("[{base}+{offset}]") }
    }

    pub fn access(&mut self, id: Inst) {
        let members = match self.vectors.get(&id) {
            Some(vector) if vector.place != id => return,
            Some(vector) => vector.members.clone(),
            None => smallvec![id],
        };
        let body = self.body;
        let InstData { op: Op::Load(access) | Op::Store(access), args, results, .. } = &body.insts[members[0]] else {
            unreachable!("it is a load or a store")
        };
        let (space, address) = (self.space(args[0]), self.address(args[0]));
        let volatile = if access.volatile && space != Space::Local { ".volatile" } else { "" };
        let cache = if self.read_only.contains(&id) { ".nc" } else { "" };
        let data = |member: &Inst| match &body.insts[*member] {
            InstData { op: Op::Load(_), results, .. } => self.define(results[0]).to_string(),
            store => self.register(store.args[1]).to_string(),
        };
        let data = members.iter().map(data).collect::<Vec<_>>().join(", ");
        let (width, data) = match members.len() {
            1 => (String::new(), data),
            width => (format!(".v{width}"), format!("{{{data}}}")),
        };
        let ty = memory_type(body.ty(results.first().copied().unwrap_or_else(|| args[1])));
        let modifiers = format!("{volatile}{}{cache}{width}.{ty}", space.suffix());
        match (results.is_empty(), access.volatile) {
            (true, _) => self.line(Kind::Effect, format!("st{modifiers} {address}, {data};")),
            (false, true) => self.line(Kind::Effect, format!("ld{modifiers} {data}, {address};")),
            (false, false) => self.line(Kind::Pure, format!("ld{modifiers} {data}, {address};")),
        }
    }

    fn register(&mut self, value: Value) -> Reg {
        let operand = self.operand(value);
        self.in_register(operand, Class::of(self.body.ty(value)))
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
        let Some(&result) = results.first() else {
            let (ty, value) = (memory_type(self.body.ty(args[1])), self.register(args[1]));
            return self.line(Kind::Effect, format!("st{modifiers}.{ty} {address}, {value};"));
        };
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
