//! Finds the Cranelift value for one of ours. A constant is made afresh at each use, so that it holds no register.

use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self as clif, InstBuilder, InstructionData, Opcode, types};
use ferry_ir::{Constant, Value};

use super::{ClifValues, Translator, clif_type};

impl Translator<'_> {
    pub fn define(&mut self, value: Value, result: clif::Value) {
        match self.frame.survivors[value] {
            Some(place) => {
                let address = self.place_address(place);
                self.store(address, result);
            }
            None => self.values[value] = Some(result),
        }
    }

    pub fn value(&mut self, value: Value) -> clif::Value {
        if let Some(known) = self.values[value] {
            return self.across_borders(value, known);
        }
        let ty = clif_type(self.body.ty(value));
        match self.body.as_constant(value) {
            Some(Constant::Bits(bits)) => self.constant(ty, bits),
            Some(Constant::Undefined) => self.constant(ty, 0),
            Some(Constant::Symbol(symbol)) => self.symbol_address(symbol),
            Some(Constant::Slot(slot)) => self.slot_address(slot),
            None => {
                let place = self.frame.survivors[value].expect("a definition comes before its uses");
                let address = self.place_address(place);
                self.load(ty, address)
            }
        }
    }

    pub fn operands<const N: usize>(&mut self, args: &[Value]) -> [clif::Value; N] {
        std::array::from_fn(|index| self.value(args[index]))
    }

    pub fn value_list(&mut self, args: &[Value]) -> ClifValues {
        args.iter().map(|&arg| self.value(arg)).collect()
    }

    /// The value of any type that has the low bits of `bits`.
    pub fn constant(&mut self, ty: clif::Type, bits: u128) -> clif::Value {
        match ty {
            types::F32 => self.ins().f32const(Ieee32::with_bits(bits as u32)),
            types::F64 => self.ins().f64const(Ieee64::with_bits(bits as u64)),
            types::I128 => {
                let halves = [bits, bits >> 64].map(|half| self.constant(types::I64, half));
                self.ins().iconcat(halves[0], halves[1])
            }
            types::F128 | types::I8X16 => {
                let pooled = self.cursor.func.dfg.constants.insert(bits.to_le_bytes().as_slice().into());
                if ty == types::F128 { self.ins().f128const(pooled) } else { self.ins().vconst(ty, pooled) }
            }
            _ => self.ins().iconst(ty, (bits as u64 & u64::MAX >> (64 - ty.bits())) as i64),
        }
    }

    pub fn word(&mut self, value: u64) -> clif::Value {
        self.constant(types::I64, value.into())
    }

    /// The same bits as another type of their width.
    pub fn reinterpret(&mut self, value: clif::Value, ty: clif::Type) -> clif::Value {
        if self.type_of(value) == ty { value } else { self.ins().bitcast(ty, clif::MemFlagsData::new(), value) }
    }

    pub fn bits_of(&mut self, value: clif::Value) -> clif::Value {
        self.reinterpret(value, self.type_of(value).as_int())
    }

    /// Truncates or extends an integer as needed.
    pub fn resize(&mut self, value: clif::Value, ty: clif::Type, signed: bool) -> clif::Value {
        match self.type_of(value).bits().cmp(&ty.bits()) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.ins().ireduce(ty, value),
            std::cmp::Ordering::Less if signed => self.ins().sextend(ty, value),
            std::cmp::Ordering::Less => match self.loaded_wide(value) {
                Some(wide) => self.resize(wide, ty, false),
                None => self.ins().uextend(ty, value),
            },
        }
    }

    /// The zero-extending load that this value is the whole of.
    fn loaded_wide(&self, value: clif::Value) -> Option<clif::Value> {
        let dfg = &self.cursor.func.dfg;
        let definition = |value| dfg.value_def(value).inst().map(|inst| dfg.insts[inst]);
        let InstructionData::Unary { opcode: Opcode::Ireduce, arg: wide } = definition(value)? else { return None };
        let loaded = (definition(wide)?.opcode(), self.type_of(value));
        matches!(loaded, (Opcode::Uload8, types::I8) | (Opcode::Uload16, types::I16)).then_some(wide)
    }

    /// Rounds an address down to a multiple of `align`.
    pub fn align_down(&mut self, address: clif::Value, align: u32) -> clif::Value {
        self.ins().band_imm_s(address, -i64::from(align))
    }

    pub fn align_up(&mut self, address: clif::Value, align: u32) -> clif::Value {
        let beyond = self.ins().iadd_imm_s(address, i64::from(align) - 1);
        self.align_down(beyond, align)
    }
}
