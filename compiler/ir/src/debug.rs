//! What a debugger needs beyond source lines: types and variables.

use crate::{GlobalId, Loc, PrimaryMap, Slot, entity};

entity!(TypeId, "type");

#[derive(Clone, Debug, Default)]
pub struct Unit {
    /// A `DW_LANG_*` code.
    pub language: u16,
    pub types: PrimaryMap<TypeId, Type>,
    pub globals: Vec<(GlobalId, Variable)>,
}

/// `None` in place of a type means `void`.
#[derive(Clone, Debug)]
pub enum Type {
    Base {
        name: String,
        size: u64,
        encoding: Encoding,
    },
    Pointer(Option<TypeId>),
    Const(Option<TypeId>),
    Volatile(Option<TypeId>),
    Named {
        name: String,
        ty: Option<TypeId>,
    },
    Array {
        element: TypeId,
        count: Option<u64>,
    },
    /// Its element count is in the 64-bit [`Local`] with this name. Only one function's locals refer to such a type.
    VariableArray {
        element: TypeId,
        length: String,
    },
    /// With no size, it is incomplete.
    Record {
        name: Option<String>,
        union: bool,
        size: Option<u64>,
        members: Vec<Member>,
    },
    Enum {
        name: Option<String>,
        size: u64,
        values: Vec<(String, i64)>,
    },
    Function {
        result: Option<TypeId>,
        params: Vec<TypeId>,
        variadic: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Encoding {
    Bool,
    Signed,
    Unsigned,
    SignedChar,
    UnsignedChar,
    Float,
    Complex,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub name: Option<String>,
    pub ty: TypeId,
    pub bit_offset: u64,
    /// For a bit-field.
    pub bit_width: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub ty: TypeId,
    pub loc: Loc,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub result: Option<TypeId>,
    /// Described only while their slots last, which is at `-O0`.
    pub locals: Vec<Local>,
}

/// One whose name starts with a dot is the compiler's own, and is not shown.
#[derive(Clone, Debug)]
pub struct Local {
    pub variable: Variable,
    pub slot: Slot,
    /// The slot holds the variable's address.
    pub indirect: bool,
    pub parameter: bool,
    /// The first and last line of its scope.
    pub lines: (u32, u32),
}
