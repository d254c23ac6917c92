//! The syntax tree of a PTX module.

use super::types::{Space, Type};

#[derive(Default)]
pub struct Module<'a> {
    pub variables: Vec<Variable<'a>>,
    /// Prototypes and definitions, in the order written.
    pub functions: Vec<Function<'a>>,
    pub files: Vec<(u32, String)>,
}

pub struct Variable<'a> {
    pub line: u32,
    pub name: &'a str,
    pub space: Space,
    pub ty: Type,
    pub align: usize,
    pub bytes: usize,
    pub external: bool,
    /// `%r<N>` declares N registers.
    pub family: Option<u32>,
    pub initialiser: Vec<Initialiser<'a>>,
}

pub enum Initialiser<'a> {
    Number(Number),
    /// `byte` is set by the `0xFF00(x)` form, which picks one byte of the address.
    Address {
        name: &'a str,
        offset: i64,
        byte: Option<u32>,
    },
}

#[derive(Default)]
pub struct Signature<'a> {
    pub results: Vec<Variable<'a>>,
    pub parameters: Vec<Variable<'a>>,
}

pub struct Function<'a> {
    pub line: u32,
    pub name: &'a str,
    pub is_kernel: bool,
    pub signature: Signature<'a>,
    pub max_threads: Option<u32>,
    pub required_threads: Option<[u32; 3]>,
    pub body: Option<Body<'a>>,
}

/// An index into `Body::parents`. Scope 0 is the function's own.
pub type Scope = usize;

#[derive(Default)]
pub struct Body<'a> {
    /// The scope that encloses each scope.
    pub parents: Vec<Scope>,
    pub variables: Vec<(Scope, Variable<'a>)>,
    pub labels: Vec<(Scope, &'a str, Label<'a>)>,
    pub instructions: Vec<Instruction<'a>>,
}

pub enum Label<'a> {
    /// Stands before the instruction with this index.
    Code(usize),
    Prototype(Signature<'a>),
    Targets(Vec<&'a str>),
}

/// The operands of `.loc`. Line 0 means unknown.
#[derive(Clone, Copy, Default)]
pub struct SourceLine {
    pub file: u32,
    pub line: u32,
}

pub struct Instruction<'a> {
    pub line: u32,
    pub source: SourceLine,
    pub scope: Scope,
    pub guard: Option<Operand<'a>>,
    /// With its modifiers, such as `ld.global.u32`.
    pub opcode: &'a str,
    pub operands: Vec<Operand<'a>>,
}

#[derive(Clone, Copy)]
pub enum Number {
    Integer(u64),
    /// The bits of a `0f` literal.
    Single(u32),
    Double(f64),
}

impl Number {
    /// The number's bits as an operand of type `ty`, if it may be one.
    pub fn bits(self, ty: Type) -> Option<u64> {
        match (self, ty.bits) {
            (Number::Integer(value), _) if !ty.is_float() => Some(value),
            _ if ty.is_integer() => None,
            (Number::Single(bits), 32) => Some(bits.into()),
            (Number::Single(bits), 64) => Some(f64::from(f32::from_bits(bits)).to_bits()),
            (Number::Double(value), 32) => Some((value as f32).to_bits().into()),
            (Number::Double(value), 64) => Some(value.to_bits()),
            _ => None,
        }
    }
}

pub enum Operand<'a> {
    Name(&'a str),
    /// `name+4`
    Offset(&'a str, i64),
    /// `!p`
    Not(&'a str),
    /// `d|p`
    Pair(&'a str, &'a str),
    Number(Number),
    /// `[name+4]` or `[4]`
    Address(Option<&'a str>, i64),
    /// `{a, b}`
    Vector(Vec<Operand<'a>>),
    /// `(a, b)`
    List(Vec<Operand<'a>>),
}
