//! The caller's side of the calling convention.

use std::borrow::Cow;

use cranelift_codegen::ir::{self as clif, AbiParam, ArgumentPurpose, InstBuilder, types};
use ferry_ir::{Constant, Extension, InstData, Op, Passed, Signature, SymbolId, Type};
use smallvec::SmallVec;

use super::memory::Address;
use super::references::{Params, ResultTypes};
use super::{ClifValues, Reference, Translator, clif_type};
use crate::abi::{Convention, INTEGER_REGISTERS, Location, Piece, Plan};
use crate::code::Target;
use crate::snippets::X87;

/// Above this, `memcpy` puts an aggregate on the stack.
const MAX_WORDWISE_BYTES: u64 = 128;

pub enum Callee {
    Direct(Reference),
    Pointer(clif::Value),
}

/// A call's arguments as Cranelift sees them: those for registers, then integers enough to fill the general registers,
/// and then what goes on the stack, as integers too, so that each lands in the next eight bytes.
#[derive(Default)]
struct Arguments {
    params: Params,
    values: ClifValues,
    integers: u32,
    stack_bytes: u64,
}

impl Arguments {
    fn push(&mut self, param: AbiParam, value: clif::Value) {
        self.params.push(param);
        self.values.push(value);
    }
}

impl Translator<'_> {
    pub fn call_inst(&mut self, inst: &InstData) -> ClifValues {
        let (callee, signature, args) = match &inst.op {
            Op::Call(id) => {
                let callee = Callee::Direct(Reference::Call(Target::Symbol(SymbolId::Function(*id))));
                (callee, &self.module.functions[*id].signature, &inst.args[..])
            }
            Op::CallPointer(signature) => match self.body.as_constant(inst.args[0]) {
                Some(Constant::Symbol(symbol)) => {
                    (Callee::Direct(Reference::Call(Target::Symbol(symbol))), &**signature, &inst.args[1..])
                }
                _ => (Callee::Pointer(self.value(inst.args[0])), &**signature, &inst.args[1..]),
            },
            _ => unreachable!("not a call"),
        };
        let args = self.value_list(args);
        self.call(callee, signature, &args)
    }

    /// Calls a function of the C library or libgcc.
    pub fn call_library(
        &mut self,
        name: impl Into<Cow<'static, str>>,
        args: &[(Type, clif::Value)],
        result: Type,
    ) -> clif::Value {
        let (params, values): (SmallVec<[Type; 3]>, ClifValues) = args.iter().copied().unzip();
        self.call(
            Callee::Direct(Reference::Call(Target::Named(name.into()))),
            &Signature::of_scalars(&params, &[result]),
            &values,
        )[0]
    }

    pub fn call_named(&mut self, name: impl Into<Cow<'static, str>>, args: &[clif::Value], results: &[clif::Type]) {
        self.call_raw(Reference::Call(Target::Named(name.into())), args, results);
    }

    /// A call whose few arguments and results each fit a register.
    pub fn call_raw(&mut self, reference: Reference, args: &[clif::Value], results: &[clif::Type]) -> ClifValues {
        let params = args.iter().map(|&arg| AbiParam::new(self.type_of(arg))).collect();
        let signature = self.import_signature(params, results.into());
        let callee = self.import_function(reference, signature);
        let call = self.ins().call(callee, args);
        self.cursor.func.dfg.inst_results(call).into()
    }

    pub fn call(&mut self, callee: Callee, signature: &Signature, args: &[clif::Value]) -> ClifValues {
        let plan = Plan::new(signature);
        let (destination, args) = match signature.aggregate_result() {
            Some(_) => (Some(args[0]), &args[1..]),
            None => (None, args),
        };
        let mut arguments = self.arguments(signature, &plan, destination, args);
        let callee = match signature.variadic {
            Some(_) => self.variadic_callee(callee, &plan, &mut arguments),
            None => callee,
        };
        let result_types: ResultTypes = match &plan.result {
            Convention::Registers(pieces) => pieces.iter().map(|piece| piece.ty).collect(),
            Convention::X87(_) | Convention::Memory => ResultTypes::new(),
        };
        let imported = self.import_signature(arguments.params, result_types);
        let call = match callee {
            Callee::Direct(reference) => {
                let callee = self.import_function(reference, imported);
                self.ins().call(callee, &arguments.values)
            }
            Callee::Pointer(pointer) => self.ins().call_indirect(imported, pointer, &arguments.values),
        };
        let registers: ClifValues = self.cursor.func.dfg.inst_results(call).into();
        self.results(signature, &plan.result, destination, registers)
    }

    fn arguments(
        &mut self,
        signature: &Signature,
        plan: &Plan,
        destination: Option<clif::Value>,
        args: &[clif::Value],
    ) -> Arguments {
        let mut arguments = Arguments { integers: plan.integers, ..Arguments::default() };
        if let Some(destination) = destination.filter(|_| plan.result == Convention::Memory) {
            arguments.push(AbiParam::new(types::I64), destination);
        }
        let each = || signature.params.iter().zip(&plan.params).zip(args);
        for ((passed, location), &value) in each() {
            if let Location::Registers(pieces) = location {
                for (piece, part) in pieces.iter().zip(self.split(passed, pieces, value)) {
                    arguments.push(AbiParam::new(piece.ty), part);
                }
            }
        }
        for ((passed, location), &value) in each() {
            if let Location::Stack(offset) = *location {
                self.pad_stack(&mut arguments, offset);
                match passed {
                    Passed::Scalar(_, extension) => self.push_scalar(&mut arguments, value, *extension),
                    Passed::Aggregate(layout) => self.push_aggregate(&mut arguments, value, layout.size),
                }
            }
        }
        arguments
    }

    /// What each register holds of an argument or result.
    pub fn split(&mut self, passed: &Passed, pieces: &[Piece], value: clif::Value) -> ClifValues {
        match *passed {
            Passed::Scalar(Type::I128, _) => <[_; 2]>::from(self.ins().isplit(value)).into_iter().collect(),
            Passed::Scalar(_, extension) => {
                ClifValues::from_slice(&[self.resize(value, pieces[0].ty, extension == Extension::Signed)])
            }
            Passed::Aggregate(_) => {
                let start = Address::from(value);
                pieces
                    .iter()
                    .map(|piece| self.load_partial(piece.ty, piece.bytes, start.plus(piece.offset as i32)))
                    .collect()
            }
        }
    }

    /// A scalar, from the registers that held it.
    pub fn join(&mut self, ty: Type, registers: &[clif::Value]) -> clif::Value {
        match *registers {
            [low, high] => self.ins().iconcat(low, high),
            _ => self.resize(registers[0], clif_type(ty), false),
        }
    }

    /// Makes the next integer land at `offset` on the stack.
    fn pad_stack(&mut self, arguments: &mut Arguments, offset: u64) {
        while arguments.integers < INTEGER_REGISTERS {
            arguments.push(AbiParam::new(types::I64), self.word(0));
            arguments.integers += 1;
        }
        while arguments.stack_bytes < offset {
            let padding = self.word(0);
            self.push_word(arguments, padding);
        }
    }

    fn push_word(&mut self, arguments: &mut Arguments, value: clif::Value) {
        arguments.push(AbiParam::new(self.type_of(value)), value);
        arguments.stack_bytes += 8;
    }

    fn push_scalar(&mut self, arguments: &mut Arguments, value: clif::Value, extension: Extension) {
        let bits = self.bits_of(value);
        if self.type_of(bits) == types::I128 {
            let (low, high) = self.ins().isplit(bits);
            self.push_word(arguments, low);
            self.push_word(arguments, high);
        } else {
            let ty = if self.type_of(bits) == types::I64 { types::I64 } else { types::I32 };
            let word = self.resize(bits, ty, extension == Extension::Signed);
            self.push_word(arguments, word);
        }
    }

    fn push_aggregate(&mut self, arguments: &mut Arguments, start: clif::Value, size: u64) {
        let mut done = 0;
        if size > MAX_WORDWISE_BYTES {
            done = size & !7;
            arguments.push(AbiParam::special(types::I64, ArgumentPurpose::StructArgument(done as u32)), start);
            arguments.stack_bytes += done;
        }
        for offset in (done..size).step_by(8) {
            let address = Address::from(start).plus(offset as i32);
            let word = self.load_partial(types::I64, (size - offset).min(8) as u32, address);
            self.push_word(arguments, word);
        }
    }

    fn variadic_callee(&mut self, callee: Callee, plan: &Plan, arguments: &mut Arguments) -> Callee {
        let vectors = plan.vectors as u8;
        Callee::Direct(match callee {
            Callee::Direct(Reference::Call(Target::Symbol(callee))) => Reference::VariadicCall { callee, vectors },
            Callee::Direct(_) => unreachable!("only the program's own calls are variadic"),
            // Cranelift might keep the pointer in `rax`.
            Callee::Pointer(pointer) => {
                self.pad_stack(arguments, plan.stack_bytes);
                self.push_word(arguments, pointer);
                Reference::VariadicPointerCall { offset: plan.stack_bytes as u32, vectors }
            }
        })
    }

    fn results(
        &mut self,
        signature: &Signature,
        convention: &Convention,
        destination: Option<clif::Value>,
        registers: ClifValues,
    ) -> ClifValues {
        let Some(destination) = destination.map(Address::from) else {
            return match signature.results.as_slice() {
                [Passed::Scalar(Type::F80, _)] => ClifValues::from_slice(&[self.x87(X87::Pop, &[], Type::F80)]),
                [Passed::Scalar(ty, _)] => ClifValues::from_slice(&[self.join(*ty, &registers)]),
                _ => registers,
            };
        };
        match convention {
            Convention::Registers(pieces) => {
                for (piece, register) in pieces.iter().zip(registers) {
                    self.store_partial(destination.plus(piece.offset as i32), register, piece.bytes);
                }
            }
            Convention::X87(count) => {
                for index in 0..*count {
                    let part = self.x87(X87::Pop, &[], Type::F80);
                    self.store(destination.plus(16 * index as i32), part);
                }
            }
            Convention::Memory => {}
        }
        ClifValues::new()
    }
}
