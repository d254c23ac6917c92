//! A translation unit: its functions, variables and kernels.

use crate::parallel::{Kernel, LaneFunction};
use crate::{Body, Loc, PrimaryMap, Signature, debug, entity};

entity!(FuncId, "fn");
entity!(GlobalId, "global");

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub functions: PrimaryMap<FuncId, Function>,
    pub globals: PrimaryMap<GlobalId, Global>,
    /// The paths that [`Loc::file`] indexes. The first is the main source file.
    pub files: Vec<String>,
    /// The regions that may run on a device.
    pub kernels: Vec<Kernel>,
    /// Functions to run at load and unload, each with its priority (65535 by default).
    pub constructors: Vec<(FuncId, u16)>,
    pub destructors: Vec<(FuncId, u16)>,
    /// File-scope assembly.
    pub assembly: Vec<String>,
    pub debug: Option<debug::Unit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum SymbolId {
    Function(FuncId),
    Global(GlobalId),
}

/// What the linker knows of a function or variable. Names are unique in a module.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Symbol {
    pub name: String,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub section: Option<String>,
    /// In bytes; 0 for a function's default.
    pub align: u32,
    /// Kept even if nothing refers to it.
    pub used: bool,
    pub placement: Placement,
    pub loc: Loc,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    #[default]
    External,
    Internal,
    Weak,
    Common,
    /// The definition serves only for inlining; the symbol is another object's.
    InlineOnly,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Default,
    Hidden,
    Protected,
}

/// Where the program asked for a symbol to exist.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Placement {
    /// On the host, and on a device if device code of this module refers to it.
    #[default]
    Implicit,
    Both,
    HostOnly,
    DeviceOnly,
    /// A variable whose device storage comes and goes with its mapping; device code reaches it through a pointer.
    Link,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub symbol: Symbol,
    pub signature: Signature,
    pub attributes: Attributes,
    /// Set by host lowering on a function that SIMD lanes may run together.
    pub lanes: Option<LaneFunction>,
    pub definition: Definition,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Attributes: u32 {
        const NO_INLINE = 1;
        const ALWAYS_INLINE = 1 << 1;
        const INLINE_HINT = 1 << 2;
        const NO_RETURN = 1 << 3;
        /// Like `setjmp`. Its callers keep their variables in memory.
        const RETURNS_TWICE = 1 << 4;
        /// Touches no memory that its caller can see, and returns.
        const CONST = 1 << 5;
        /// Writes no memory that its caller can see, and returns.
        const PURE = 1 << 6;
        const COLD = 1 << 7;
        /// Its result aliases nothing else.
        const MALLOC = 1 << 8;
        /// A lane function calls it once for all lanes, which must all be active, with uniform arguments.
        const ONCE_FOR_ALL_LANES = 1 << 9;
        /// Device code may call it through its host address.
        const INDIRECT = 1 << 10;
    }
}

#[derive(Clone, Debug, Default)]
pub enum Definition {
    #[default]
    Declared,
    Body(Box<Body>),
    Machine(Box<MachineCode>),
    Alias(FuncId),
}

/// A function that is already compiled for the host.
#[derive(Clone, Debug, Default)]
pub struct MachineCode {
    pub bytes: Vec<u8>,
    pub references: Vec<CodeReference>,
    /// Each code offset at which a source location begins, in order.
    pub lines: Vec<(u32, Loc)>,
    /// The code begins by pushing and setting the frame pointer, then pushes these registers (DWARF numbers).
    pub saved_registers: Vec<u16>,
}

/// A 32-bit field in machine code that gets the distance from its own end to a symbol.
#[derive(Clone, Copy, Debug)]
pub struct CodeReference {
    pub offset: u32,
    pub target: SymbolId,
    pub kind: CodeReferenceKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CodeReferenceKind {
    Call,
    /// The symbol's slot in the global offset table.
    AddressSlot,
}

#[derive(Clone, Debug, Default)]
pub struct Global {
    pub symbol: Symbol,
    pub size: u64,
    pub constant: bool,
    pub thread_local: bool,
    pub contents: Contents,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Contents {
    #[default]
    Declared,
    /// Zero past the end of `bytes`.
    Data {
        bytes: Vec<u8>,
        pointers: Vec<DataPointer>,
    },
    Alias(GlobalId),
}

/// Eight bytes of a variable that start as the address of a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataPointer {
    pub offset: u64,
    pub target: SymbolId,
    pub addend: i64,
}

impl Module {
    pub fn symbol(&self, id: SymbolId) -> &Symbol {
        match id {
            SymbolId::Function(function) => &self.functions[function].symbol,
            SymbolId::Global(global) => &self.globals[global].symbol,
        }
    }

    pub fn symbol_mut(&mut self, id: SymbolId) -> &mut Symbol {
        match id {
            SymbolId::Function(function) => &mut self.functions[function].symbol,
            SymbolId::Global(global) => &mut self.globals[global].symbol,
        }
    }
}

impl Function {
    pub fn body(&self) -> Option<&Body> {
        match &self.definition {
            Definition::Body(body) => Some(body),
            _ => None,
        }
    }

    pub fn body_mut(&mut self) -> Option<&mut Body> {
        match &mut self.definition {
            Definition::Body(body) => Some(body),
            _ => None,
        }
    }
}
