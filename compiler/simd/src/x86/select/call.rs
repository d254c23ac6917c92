//! The System V calling convention, for scalars.

use ferry_ir::{Extension, InstData, Op, Passed, SymbolId, Type};
use iced_x86::Mnemonic::{Call, Vzeroupper};
use regalloc2::PReg;
use smallvec::smallvec;

use super::{Parts, Selector, scalar_register};
use crate::x86::code::{Address, Base, Kind, Operand, RAX, RDX, Reg, Step, VECTOR, general};

const INTEGER_ARGUMENTS: [PReg; 6] = [general(7), general(6), RDX, general(1), general(8), general(9)];
const FLOAT_ARGUMENTS: usize = 8;

/// Hands out the places of arguments, in order.
#[derive(Default)]
struct Places {
    integers: usize,
    floats: usize,
    stack_bytes: i32,
}

enum Place {
    Register(PReg),
    Stack(i32),
}

impl Places {
    fn next(&mut self, ty: Type) -> Place {
        if ty.is_float() && self.floats < FLOAT_ARGUMENTS {
            self.floats += 1;
            Place::Register(PReg::new(self.floats - 1, VECTOR))
        } else if !ty.is_float() && self.integers < INTEGER_ARGUMENTS.len() {
            self.integers += 1;
            Place::Register(INTEGER_ARGUMENTS[self.integers - 1])
        } else {
            self.stack_bytes += 8;
            Place::Stack(self.stack_bytes - 8)
        }
    }
}

impl Selector<'_> {
    fn new_scalar(&mut self, ty: Type) -> Reg {
        let (class, bytes) = scalar_register(ty);
        self.code.register(class, bytes)
    }

    pub(super) fn receive_params(&mut self) {
        let mut places = Places::default();
        let (mut arrival, mut on_stack) = (Step::new(Step::NOTHING, &[]), Vec::new());
        for &param in self.body.params() {
            match places.next(self.ty(param)) {
                Place::Register(fixed) => {
                    let reg = self.new_scalar(self.ty(param));
                    arrival.operands.push(Operand::FixedDef(reg, fixed));
                    self.scalars[param] = Some(reg);
                }
                Place::Stack(offset) => on_stack.push((param, Address::at(Base::Incoming, offset))),
            }
        }
        self.code.push(Kind::Effect, smallvec![arrival]);
        for (param, address) in on_stack {
            self.scalars[param] = Some(self.load_scalar(self.ty(param), address));
        }
    }

    pub(super) fn call(&mut self, inst: &InstData, args: &[Reg]) -> Parts {
        let (signature, callee, args) = match &inst.op {
            Op::Call(id) => (&self.module.functions[*id].signature, Operand::Callee(SymbolId::Function(*id)), args),
            Op::CallPointer(signature) => (&**signature, args[0].into(), &args[1..]),
            op => unreachable!("{op:?} is not a call"),
        };
        let (mut places, mut call) = (Places::default(), Step::new(Call, &[callee]));
        for (passed, &arg) in signature.params.iter().zip(args) {
            let (ty, arg) = match *passed {
                Passed::Scalar(ty @ (Type::I8 | Type::I16), extension) => {
                    (Type::I32, self.extend(arg, ty.bytes(), extension == Extension::Signed))
                }
                _ => (passed.value_type(), arg),
            };
            match places.next(ty) {
                Place::Register(fixed) => call.operands.push(Operand::FixedUse(arg, fixed)),
                Place::Stack(offset) => self.store_scalar(ty, Address::at(Base::Outgoing, offset), arg),
            }
        }
        self.code.reserve_outgoing(places.stack_bytes as u32);
        if signature.variadic.is_some() {
            call.operands.push(Operand::FixedUse(self.integer(places.floats as i64, 4), RAX));
        }
        let results: Parts = signature.result_types().map(|ty| self.new_scalar(ty)).collect();
        for (&result, integer) in results.iter().zip([RAX, RDX]) {
            let fixed = if result.vreg.class() == VECTOR { PReg::new(0, VECTOR) } else { integer };
            call.operands.push(Operand::FixedDef(result, fixed));
        }
        // The callee may use SSE, which is slow while the upper halves of the registers are in use.
        self.code.push(Kind::Call, smallvec![Step::new(Vzeroupper, &[]), call]);
        results
    }
}
