//! Where arguments and results travel: System V AMD64 psABI 1.0, section 3.2.3.
//!
//! Cranelift's own version differs from it for `__int128`, and knows neither structs nor x87. So every decision is made
//! here, and Cranelift sees only scalars whose places are not in doubt.

use cranelift_codegen::ir::{Type as ClifType, types};
use ferry_ir::{Layout, Passed, Signature, Type};
use smallvec::{SmallVec, smallvec};

pub const INTEGER_REGISTERS: u32 = 6;
pub const VECTOR_REGISTERS: u32 = 8;

/// The part of a value that one register holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    pub offset: u32,
    /// Fewer than the register holds, at the end of some aggregates.
    pub bytes: u32,
    /// An integer type for a general register, and a floating-point type for a vector register.
    pub ty: ClifType,
}

pub type Pieces = SmallVec<[Piece; 2]>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Convention {
    Registers(Pieces),
    /// Returned in this many x87 registers, and passed in memory.
    X87(u32),
    Memory,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    Registers(Pieces),
    /// At this offset from the stack pointer before the call.
    Stack(u64),
}

/// The places of everything in one signature.
#[derive(Debug)]
pub struct Plan {
    /// In memory, the result's address is a first argument that `params` does not list, and is returned too.
    pub result: Convention,
    pub params: SmallVec<[Location; 6]>,
    pub integers: u32,
    pub vectors: u32,
    pub stack_bytes: u64,
}

impl Plan {
    pub fn new(signature: &Signature) -> Plan {
        let result = match signature.results.as_slice() {
            [] => Convention::Registers(Pieces::new()),
            [result] => classify(result),
            _ => classify_scalar(Type::I128),
        };
        let integers = u32::from(result == Convention::Memory);
        let mut plan = Plan { result, params: SmallVec::new(), integers, vectors: 0, stack_bytes: 0 };
        for param in &signature.params {
            let location = plan.place(param);
            plan.params.push(location);
        }
        plan
    }

    fn place(&mut self, param: &Passed) -> Location {
        if let Convention::Registers(pieces) = classify(param) {
            let (integers, vectors) = count_registers(&pieces);
            if self.integers + integers <= INTEGER_REGISTERS && self.vectors + vectors <= VECTOR_REGISTERS {
                self.integers += integers;
                self.vectors += vectors;
                return Location::Registers(pieces);
            }
        }
        let (size, align) = stack_extent(param);
        let offset = self.stack_bytes.next_multiple_of(align.into());
        self.stack_bytes = offset + size;
        Location::Stack(offset)
    }
}

/// How many general and how many vector registers the pieces take.
pub fn count_registers(pieces: &[Piece]) -> (u32, u32) {
    let integers = pieces.iter().filter(|piece| piece.ty.is_int()).count() as u32;
    (integers, pieces.len() as u32 - integers)
}

/// The size and alignment of an argument on the stack.
pub fn stack_extent(passed: &Passed) -> (u64, u32) {
    let (size, align) = match passed {
        Passed::Scalar(ty, _) => (ty.bytes().into(), ty.bytes()),
        Passed::Aggregate(layout) => (layout.size, layout.align),
    };
    (size.next_multiple_of(8), align.max(8))
}

pub fn classify(passed: &Passed) -> Convention {
    match passed {
        Passed::Scalar(ty, _) => classify_scalar(*ty),
        Passed::Aggregate(layout) => classify_aggregate(layout),
    }
}

fn classify_scalar(ty: Type) -> Convention {
    Convention::Registers(match ty {
        Type::F80 => return Convention::X87(1),
        Type::I128 => smallvec![integer_piece(0, 8), integer_piece(8, 8)],
        Type::F32 | Type::F64 | Type::F128 => smallvec![vector_piece(0, ty.bytes())],
        _ => smallvec![integer_piece(0, ty.bytes())],
    })
}

fn integer_piece(offset: u32, bytes: u32) -> Piece {
    Piece { offset, bytes, ty: if bytes <= 4 { types::I32 } else { types::I64 } }
}

fn vector_piece(offset: u32, bytes: u32) -> Piece {
    let ty = match bytes {
        ..=4 => types::F32,
        5..=8 => types::F64,
        _ => types::F128,
    };
    Piece { offset, bytes, ty }
}

/// The class of an eightbyte.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Padding,
    Integer,
    Sse,
    SseUp,
    X87,
    X87Up,
    Memory,
}

impl Class {
    fn of(ty: Type) -> &'static [Class] {
        match ty {
            Type::F32 | Type::F64 => &[Class::Sse],
            Type::F80 => &[Class::X87, Class::X87Up],
            Type::F128 => &[Class::Sse, Class::SseUp],
            Type::I128 => &[Class::Integer, Class::Integer],
            _ => &[Class::Integer],
        }
    }

    fn merge(self, other: Class) -> Class {
        use Class::*;
        match (self, other) {
            _ if self == other => self,
            (Padding, class) | (class, Padding) => class,
            (Memory, _) | (_, Memory) => Memory,
            (Integer, _) | (_, Integer) => Integer,
            (X87 | X87Up, _) | (_, X87 | X87Up) => Memory,
            _ => Sse,
        }
    }
}

fn classify_aggregate(layout: &Layout) -> Convention {
    if layout.complex && layout.fields.first().is_some_and(|&(_, ty)| ty == Type::F80) {
        return Convention::X87(2);
    }
    if layout.size > 16 || layout.fields.iter().any(|&(offset, ty)| offset % ty.bytes() != 0) {
        return Convention::Memory;
    }
    let mut classes = [Class::Padding; 2];
    for &(offset, ty) in &layout.fields {
        for (class, &field) in classes.iter_mut().skip(offset as usize / 8).zip(Class::of(ty)) {
            *class = class.merge(field);
        }
    }
    match classes {
        [Class::X87, Class::X87Up] => return Convention::X87(1),
        [Class::Sse, Class::SseUp] => return classify_scalar(Type::F128),
        _ => {}
    }
    let mut pieces = Pieces::new();
    for (offset, class) in (0..layout.size as u32).step_by(8).zip(classes) {
        let bytes = (layout.size as u32 - offset).min(8);
        match class {
            Class::Padding => {}
            Class::Integer => pieces.push(integer_piece(offset, bytes)),
            Class::Sse | Class::SseUp => pieces.push(vector_piece(offset, bytes)),
            Class::X87 | Class::X87Up | Class::Memory => return Convention::Memory,
        }
    }
    Convention::Registers(pieces)
}
