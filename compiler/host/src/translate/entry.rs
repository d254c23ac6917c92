//! The callee's side of the calling convention. Cranelift is told only of the registers; we read the stack ourselves.

use cranelift_codegen::ir::{self as clif, AbiParam, InstBuilder, types};
use cranelift_codegen::isa::CallConv;
use ferry_ir::{InstData, Layout, Op, Passed, Type, Value, ValueDef};

use super::memory::Address;
use super::survey::STACK_ALIGN;
use super::{ClifValues, Translator};
use crate::abi::{Convention, Location, Piece};

impl Translator<'_> {
    /// Begins the entry block, and defines the parameters.
    pub fn enter(&mut self) {
        let signature = &self.function.signature;
        self.cursor.func.signature.call_conv = CallConv::SystemV;
        self.cursor.func.signature.returns = match &self.plan.result {
            Convention::Registers(pieces) => pieces.iter().map(|piece| AbiParam::new(piece.ty)).collect(),
            Convention::X87(_) => Vec::new(),
            Convention::Memory => vec![AbiParam::new(types::I64)],
        };
        let entry = self.new_block();
        self.continue_in(entry);
        self.lay_out_frame();

        let mut params = self.body.params();
        if let Some(layout) = signature.aggregate_result() {
            let storage = match self.plan.result {
                Convention::Memory => self.next_register(types::I64),
                _ => {
                    let address = self.temporary(layout.size, layout.align);
                    self.pointer(address)
                }
            };
            self.define(params[0], storage);
            params = &params[1..];
        }
        for ((passed, location), &param) in signature.params.iter().zip(&self.plan.params).zip(params) {
            let value = self.parameter(passed, location);
            self.define(param, value);
        }
        if self.survey.starts_va_list {
            self.save_argument_registers();
        }
    }

    /// Takes the next argument register of the type's class.
    pub fn next_register(&mut self, ty: clif::Type) -> clif::Value {
        let function = &mut *self.cursor.func;
        function.signature.params.push(AbiParam::new(ty));
        let entry = function.layout.entry_block().expect("the entry block has begun");
        function.dfg.append_block_param(entry, ty)
    }

    fn parameter(&mut self, passed: &Passed, location: &Location) -> clif::Value {
        match (passed, location) {
            (Passed::Scalar(ty, _), Location::Registers(pieces)) => {
                let registers: ClifValues = pieces.iter().map(|piece| self.next_register(piece.ty)).collect();
                self.join(*ty, &registers)
            }
            (Passed::Scalar(ty, _), Location::Stack(offset)) => {
                let address = self.stack_argument(*offset);
                self.load_scalar(*ty, address)
            }
            (Passed::Aggregate(layout), Location::Registers(pieces)) => self.aggregate_from_registers(layout, pieces),
            (Passed::Aggregate(layout), Location::Stack(offset)) => {
                let mut address = self.stack_argument(*offset);
                // Not every compiler's callers align the stack further.
                if layout.align > STACK_ALIGN {
                    let copy = self.temporary(layout.size, layout.align);
                    self.copy(copy, address, layout.size);
                    address = copy;
                }
                self.pointer(address)
            }
        }
    }

    fn aggregate_from_registers(&mut self, layout: &Layout, pieces: &[Piece]) -> clif::Value {
        let copy = self.temporary(layout.size.next_multiple_of(8), layout.align.max(8));
        for piece in pieces {
            let register = self.next_register(piece.ty);
            self.store(copy.plus(piece.offset as i32), register);
        }
        self.pointer(copy)
    }

    /// Whether an instruction only moves a parameter towards its slot.
    pub fn saves_parameter(&self, inst: &InstData) -> bool {
        let is_parameter = |value: Value| matches!(self.body.values[value].def, ValueDef::Param(_));
        match inst.op {
            Op::Store(_) | Op::Copy { .. } => {
                let source = inst.args[1];
                let is_declared_here =
                    inst.loc.line <= self.function.symbol.loc.line || self.holds_parameter(inst.args[0]);
                is_declared_here && (is_parameter(source) || self.body.defining_inst(source).is_some())
            }
            Op::Cast(_) => is_parameter(inst.args[0]),
            _ => false,
        }
    }

    fn holds_parameter(&self, address: Value) -> bool {
        let Some(ferry_ir::Constant::Slot(slot)) = self.body.as_constant(address) else { return false };
        self.body.debug.iter().flat_map(|debug| &debug.locals).any(|local| local.parameter && local.slot == slot)
    }

    pub fn leave(&mut self, values: &[Value]) {
        self.check_canary();
        let results = self.function.signature.results.as_slice();
        let values = match results {
            [Passed::Aggregate(_)] => self.value_list(&self.body.params()[..1]),
            _ => self.value_list(values),
        };
        let registers = match (results, &self.plan.result) {
            ([passed], Convention::Registers(pieces)) => self.split(passed, pieces, values[0]),
            ([Passed::Scalar(..)], Convention::X87(_)) => {
                self.x87_push(values[0]);
                ClifValues::new()
            }
            (_, &Convention::X87(count)) => {
                for index in (0..count).rev() {
                    let part = self.load_scalar(Type::F80, Address::from(values[0]).plus(16 * index as i32));
                    self.x87_push(part);
                }
                ClifValues::new()
            }
            _ => values,
        };
        self.ins().return_(&registers);
    }
}
