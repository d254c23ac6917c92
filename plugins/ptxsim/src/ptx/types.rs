//! Fundamental types and state spaces (PTX ISA, "State Spaces, Types, and Variables").

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Bits,
    Unsigned,
    Signed,
    Float,
    Predicate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub class: Class,
    pub bits: u32,
}

impl Type {
    pub const PRED: Type = Type { class: Class::Predicate, bits: 1 };
    pub const B32: Type = Type { class: Class::Bits, bits: 32 };
    pub const U32: Type = Type { class: Class::Unsigned, bits: 32 };
    pub const S32: Type = Type { class: Class::Signed, bits: 32 };
    pub const U64: Type = Type { class: Class::Unsigned, bits: 64 };
    pub const F32: Type = Type { class: Class::Float, bits: 32 };
    pub const F64: Type = Type { class: Class::Float, bits: 64 };

    /// The type with this name, written without its dot.
    pub fn named(name: &str) -> Option<Type> {
        let (class, bits) = match name.split_at_checked(1)? {
            ("p", "red") => return Some(Type::PRED),
            ("b", bits) => (Class::Bits, bits),
            ("u", bits) => (Class::Unsigned, bits),
            ("s", bits) => (Class::Signed, bits),
            ("f", bits) if bits != "8" => (Class::Float, bits),
            _ => return None,
        };
        let bits = bits.parse().ok().filter(|bits| matches!(bits, 8 | 16 | 32 | 64))?;
        Some(Type { class, bits })
    }

    pub fn with_bits(self, bits: u32) -> Type {
        Type { bits, ..self }
    }

    pub fn bytes(self) -> usize {
        self.bits as usize / 8
    }

    pub fn is_signed(self) -> bool {
        self.class == Class::Signed
    }

    pub fn is_float(self) -> bool {
        self.class == Class::Float
    }

    pub fn is_integer(self) -> bool {
        matches!(self.class, Class::Signed | Class::Unsigned)
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    /// The sign bit of a signed type, else 0.
    pub fn sign_bit(self) -> u64 {
        u64::from(self.is_signed()) << (self.bits - 1)
    }

    /// The integer that the low bits of `raw` stand for.
    pub fn value(self, raw: u64) -> i128 {
        i128::from((raw & self.mask()) ^ self.sign_bit()) - i128::from(self.sign_bit())
    }

    pub fn saturate(self, value: i128) -> u64 {
        let min = -i128::from(self.sign_bit());
        value.clamp(min, min + i128::from(self.mask())) as u64
    }

    /// Whether a register of type `register` may be an operand of this type ("Operand Type Information").
    pub fn accepts(self, register: Type) -> bool {
        self.bits == register.bits
            && (self.class == register.class
                || self.class == Class::Bits
                || register.class == Class::Bits
                || (self.is_integer() && register.is_integer()))
    }

    /// The rule for `ld`, `st` and `cvt` ("Operand Size Exceeding Instruction-Type Size").
    pub fn accepts_wider(self, register: Type) -> bool {
        let may_widen = register.bits > self.bits && !(self.is_float() && register.is_float());
        self.accepts(if may_widen { register.with_bits(self.bits) } else { register })
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = match self.class {
            Class::Predicate => return f.write_str(".pred"),
            Class::Bits => 'b',
            Class::Unsigned => 'u',
            Class::Signed => 's',
            Class::Float => 'f',
        };
        write!(f, ".{letter}{}", self.bits)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Generic,
    Register,
    Global,
    Const,
    Shared,
    Local,
    Param,
}

impl Space {
    pub fn named(name: &str) -> Option<Space> {
        Some(match name {
            "reg" => Space::Register,
            "global" => Space::Global,
            "const" => Space::Const,
            "shared" | "shared::cta" => Space::Shared,
            "local" => Space::Local,
            "param" | "param::entry" | "param::func" => Space::Param,
            _ => return None,
        })
    }
}
