//! Casts. What the processor cannot convert, libgcc does.

use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use ferry_ir::{Cast, Type, Value};

use super::float::in_sse;
use super::{Translator, clif_type};
use crate::snippets::X87;

/// The name of a type in libgcc's routines.
fn mode(ty: Type) -> &'static str {
    match ty {
        Type::F32 => "sf",
        Type::F64 => "df",
        Type::F80 => "xf",
        Type::F128 => "tf",
        Type::I128 => "ti",
        _ => "di",
    }
}

/// The integer type and signedness to convert through. Anything narrower fits a signed `I64`, which is quickest.
fn carrier(ty: Type, signed: bool) -> (Type, bool) {
    if ty.bits() < 64 { (Type::I64, true) } else { (ty, signed) }
}

impl Translator<'_> {
    pub fn cast(&mut self, cast: Cast, value: Value, to: Type) -> clif::Value {
        let from = self.body.ty(value);
        let value = self.value(value);
        match cast {
            Cast::Truncate | Cast::ZeroExtend => self.resize(value, clif_type(to), false),
            Cast::SignExtend if from == Type::Bool => {
                let one = self.resize(value, clif_type(to), false);
                self.ins().ineg(one)
            }
            Cast::SignExtend => self.resize(value, clif_type(to), true),
            Cast::Bits => self.reinterpret(value, clif_type(to)),
            Cast::Float => self.between_floats(value, from, to),
            Cast::SignedToFloat | Cast::UnsignedToFloat => {
                self.integer_to_float(value, from, cast == Cast::SignedToFloat, to)
            }
            Cast::FloatToSigned | Cast::FloatToUnsigned => {
                self.float_to_integer(value, from, to, cast == Cast::FloatToSigned)
            }
        }
    }

    fn between_floats(&mut self, value: clif::Value, from: Type, to: Type) -> clif::Value {
        match (from, to) {
            _ if from == to => value,
            (Type::F32, Type::F64) => self.ins().fpromote(types::F64, value),
            (Type::F64, Type::F32) => self.ins().fdemote(types::F32, value),
            (Type::F32, Type::F80) => self.x87(X87::FromF32, &[value], to),
            (Type::F64, Type::F80) => self.x87(X87::FromF64, &[value], to),
            (Type::F80, Type::F32) => self.x87(X87::ToF32, &[value], to),
            (Type::F80, Type::F64) => self.x87(X87::ToF64, &[value], to),
            _ => {
                let verb = if to == Type::F128 { "extend" } else { "trunc" };
                self.call_library(format!("__{verb}{}{}2", mode(from), mode(to)), &[(from, value)], to)
            }
        }
    }

    fn integer_to_float(&mut self, value: clif::Value, from: Type, signed: bool, to: Type) -> clif::Value {
        if in_sse(to) && signed && from == Type::I32 {
            return self.ins().fcvt_from_sint(clif_type(to), value);
        }
        let (wide, wide_signed) = match carrier(from, signed) {
            (Type::I64, false) if to == Type::F80 => (Type::I128, false),
            carrier => carrier,
        };
        let value = self.resize(value, clif_type(wide), signed);
        match (wide, wide_signed) {
            (Type::I64, true) if in_sse(to) => self.ins().fcvt_from_sint(clif_type(to), value),
            (Type::I64, false) if in_sse(to) => self.ins().fcvt_from_uint(clif_type(to), value),
            (Type::I64, true) if to == Type::F80 => self.x87(X87::FromI64, &[value], to),
            _ => {
                let name = format!("__float{}{}{}", if wide_signed { "" } else { "un" }, mode(wide), mode(to));
                self.call_library(name, &[(wide, value)], to)
            }
        }
    }

    /// Cranelift's plain conversions trap out of range; its saturating ones do not, and `rewrite` trims them.
    fn float_to_integer(&mut self, value: clif::Value, from: Type, to: Type, signed: bool) -> clif::Value {
        let converted = match carrier(to, signed) {
            (Type::I64, true) if in_sse(from) => self.ins().fcvt_to_sint_sat(types::I64, value),
            (Type::I64, false) if in_sse(from) => self.ins().fcvt_to_uint_sat(types::I64, value),
            (Type::I64, true) if from == Type::F80 => self.x87(X87::ToI64, &[value], Type::I64),
            (wide, signed) => {
                let name = format!("__fix{}{}{}", if signed { "" } else { "uns" }, mode(from), mode(wide));
                self.call_library(name, &[(from, value)], wide)
            }
        };
        self.resize(converted, clif_type(to), signed)
    }
}
