//! Loads, stores, copies and fills.

use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, types};
use ferry_ir::{Constant, Op, Type, Value};
use smallvec::SmallVec;

use super::{ClifValues, Translator, clif_type};

/// Above this, the C library copies and fills. All of a copy must fit in registers, in case it overlaps.
const MAX_INLINE_BYTES: u64 = 128;
/// C code may be misaligned on x86-64, so no access claims to be aligned. Cranelift may drop this kind if it is unused.
const PLAIN: MemFlagsData = MemFlagsData::new().with_notrap();
const VOLATILE: MemFlagsData = MemFlagsData::new();

#[derive(Clone, Copy)]
pub struct Address {
    pub base: clif::Value,
    offset: i32,
}

impl Address {
    pub fn plus(self, bytes: i32) -> Address {
        Address { offset: self.offset + bytes, ..self }
    }
}

impl From<clif::Value> for Address {
    fn from(base: clif::Value) -> Address {
        Address { base, offset: 0 }
    }
}

/// The fewest accesses that cover `size` bytes, each with its offset. The last may overlap the one before.
fn chunks(size: u64) -> impl Iterator<Item = (clif::Type, i32)> {
    let ty = match size {
        ..2 => types::I8,
        2..4 => types::I16,
        4..8 => types::I32,
        8..16 => types::I64,
        _ => types::I8X16,
    };
    let width = u64::from(ty.bytes());
    (0..size).step_by(width as usize).map(move |offset| match size - offset {
        // A tail that overlaps nothing can be forwarded from the store that wrote it.
        left @ (1 | 2 | 4 | 8) if left < width => {
            (clif::Type::int_with_byte_size(left as u16).unwrap_or(ty), offset as i32)
        }
        _ => (ty, offset.min(size - width) as i32),
    })
}

/// The widths, largest first, that add up to `bytes`, each with its offset.
fn exact_parts(bytes: u32) -> impl Iterator<Item = (clif::Type, i32)> {
    let parts = [types::I64, types::I32, types::I16, types::I8].into_iter().filter(move |ty| bytes & ty.bytes() != 0);
    parts.map(move |ty| (ty, (bytes & !(2 * ty.bytes() - 1)) as i32))
}

impl Translator<'_> {
    /// Looks through a constant offset from a slot, which Cranelift would compute in a register.
    pub fn address(&mut self, pointer: Value) -> Address {
        if let Some(inst) = self.body.defining_inst(pointer).filter(|inst| inst.op == Op::PtrAdd)
            && let Some(Constant::Slot(_)) = self.body.as_constant(inst.args[0])
            && let Some(offset @ 0..0x4000_0000) = self.body.as_signed(inst.args[1])
        {
            return Address::from(self.value(inst.args[0])).plus(offset as i32);
        }
        self.value(pointer).into()
    }

    pub fn pointer(&mut self, address: Address) -> clif::Value {
        match address.offset {
            0 => address.base,
            offset => self.ins().iadd_imm_s(address.base, i64::from(offset)),
        }
    }

    pub fn load(&mut self, ty: clif::Type, address: Address) -> clif::Value {
        self.ins().load(ty, PLAIN, address.base, address.offset)
    }

    pub fn store(&mut self, address: Address, value: clif::Value) {
        self.ins().store(PLAIN, value, address.base, address.offset);
    }

    pub fn load_scalar(&mut self, ty: Type, address: Address) -> clif::Value {
        self.load_with(PLAIN, ty, address)
    }

    fn load_with(&mut self, flags: MemFlagsData, ty: Type, Address { base, offset }: Address) -> clif::Value {
        // Narrow loads extend anyway. Saying so lets `resize` find the wide value.
        let wide = match ty {
            Type::I8 => self.ins().uload8(types::I64, flags, base, offset),
            Type::I16 => self.ins().uload16(types::I64, flags, base, offset),
            Type::F80 => return self.load_extended(flags, base, offset),
            _ => return self.ins().load(clif_type(ty), flags, base, offset),
        };
        self.ins().ireduce(clif_type(ty), wide)
    }

    fn load_extended(&mut self, flags: MemFlagsData, base: clif::Value, offset: i32) -> clif::Value {
        let significand = self.ins().load(types::I64, flags, base, offset);
        let exponent = self.ins().uload16(types::I64, flags, base, offset + 8);
        self.ins().iconcat(significand, exponent)
    }

    /// Runs `access`, which Cranelift may neither merge with another nor drop if it is volatile.
    fn accessing<T>(&mut self, volatile: bool, access: impl FnOnce(&mut Self, MemFlagsData) -> T) -> T {
        if !volatile {
            return access(self, PLAIN);
        }
        self.ins().sequence_point();
        let result = access(self, VOLATILE);
        self.ins().sequence_point();
        result
    }

    pub fn load_inst(&mut self, ty: Type, pointer: Value, volatile: bool) -> clif::Value {
        let address = self.address(pointer);
        self.accessing(volatile, |this, flags| this.load_with(flags, ty, address))
    }

    pub fn store_inst(&mut self, pointer: Value, value: Value, volatile: bool) {
        let (address, value) = (self.address(pointer), self.value(value));
        self.accessing(volatile, |this, flags| this.ins().store(flags, value, address.base, address.offset));
    }

    /// Reads exactly `bytes` bytes into the low end of a `ty`.
    pub fn load_partial(&mut self, ty: clif::Type, bytes: u32, address: Address) -> clif::Value {
        if bytes == ty.bytes() {
            return self.load(ty, address);
        }
        let mut whole = None;
        for (part_type, offset) in exact_parts(bytes) {
            let part = self.load(part_type, address.plus(offset));
            let part = self.resize(part, ty.as_int(), false);
            whole = Some(match whole {
                None => part,
                Some(below) => {
                    let shifted = self.ins().ishl_imm_u(part, i64::from(offset) * 8);
                    self.ins().bor(below, shifted)
                }
            });
        }
        self.reinterpret(whole.expect("a piece is never empty"), ty)
    }

    /// Writes exactly the low `bytes` bytes of a value.
    pub fn store_partial(&mut self, address: Address, value: clif::Value, bytes: u32) {
        if bytes == self.type_of(value).bytes() {
            return self.store(address, value);
        }
        let bits = self.bits_of(value);
        for (part_type, offset) in exact_parts(bytes) {
            let shifted = if offset == 0 { bits } else { self.ins().ushr_imm_u(bits, i64::from(offset) * 8) };
            let part = self.resize(shifted, part_type, false);
            self.store(address.plus(offset), part);
        }
    }

    fn inline_size(&self, bytes: Value) -> Option<u64> {
        self.body.as_bits(bytes).map(|bits| bits as u64).filter(|&size| size <= MAX_INLINE_BYTES)
    }

    pub fn copy_inst(&mut self, args: &[Value], may_overlap: bool, volatile: bool) {
        if let Some(size) = self.inline_size(args[2]) {
            let (to, from) = (self.address(args[0]), self.address(args[1]));
            self.accessing(volatile, |this, _| this.copy(to, from, size));
        } else {
            let args = self.value_list(args);
            self.call_named(if may_overlap { "memmove" } else { "memcpy" }, &args, &[]);
        }
    }

    pub fn copy(&mut self, to: Address, from: Address, size: u64) {
        if size > MAX_INLINE_BYTES {
            let args = [self.pointer(to), self.pointer(from), self.word(size)];
            self.call_named("memcpy", &args, &[]);
            return;
        }
        let loaded: ClifValues = chunks(size).map(|(ty, offset)| self.load(ty, from.plus(offset))).collect();
        for ((_, offset), value) in chunks(size).zip(loaded) {
            self.store(to.plus(offset), value);
        }
    }

    pub fn fill_inst(&mut self, args: &[Value], volatile: bool) {
        let Some(size) = self.inline_size(args[2]) else {
            let [to, byte, bytes] = self.operands(args);
            let byte = self.resize(byte, types::I32, false);
            self.call_named("memset", &[to, byte, bytes], &[]);
            return;
        };
        let to = self.address(args[0]);
        self.accessing(volatile, |this, flags| {
            let mut patterns = SmallVec::<[(clif::Type, clif::Value); 2]>::new();
            for (ty, offset) in chunks(size) {
                if patterns.last().is_none_or(|&(last, _)| last != ty) {
                    patterns.push((ty, this.repeat_byte(args[1], ty)));
                }
                this.ins().store(flags, patterns[patterns.len() - 1].1, to.base, to.offset + offset);
            }
        });
    }

    fn repeat_byte(&mut self, byte: Value, ty: clif::Type) -> clif::Value {
        const ONES: u128 = u128::MAX / 0xff;
        if let Some(bits) = self.body.as_bits(byte) {
            return self.constant(ty, bits * ONES);
        }
        let byte = self.value(byte);
        if ty.is_vector() {
            return self.ins().splat(ty, byte);
        }
        let (wide, ones) = (self.resize(byte, ty, false), self.constant(ty, ONES));
        self.ins().imul(wide, ones)
    }
}
