//! The contents of an image.

use serde::{Deserialize, Serialize};

use crate::kernel::Kernel;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    /// Source files, the translation unit's own first. A [`Location`], and a `.loc` directive on a line of its own,
    /// name one by its index here, from 0.
    pub files: Vec<String>,
    /// The symbols that the image defines. No two have one name.
    pub symbols: Vec<Symbol>,
    pub kernels: Vec<Kernel>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    pub file: u32,
    pub line: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Symbol {
    /// Any text. PTX spells it as [`super::placeholder`] does.
    pub name: String,
    pub linkage: Linkage,
    /// Whether it is hidden from other executables and shared objects.
    pub hidden: bool,
    pub location: Location,
    /// The index of its host counterpart in [`super::Image::host_addresses`]. An external symbol should have one if it
    /// can, so that device code binds to the definition that the dynamic linker chose.
    pub host: Option<u32>,
    /// Every other symbol that its text or its initial value names, and itself if it is recursive.
    pub references: Vec<Reference>,
    pub body: Body,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Linkage {
    Internal,
    External,
    /// Also common symbols, and the device library's.
    Weak,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reference {
    pub name: String,
    pub location: Location,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Body {
    /// A `.func` or `.entry`. One that the driver supplies (`malloc`) has an `.extern` declaration, no definition, and
    /// its name written plainly wherever it is used.
    Function {
        text: Fragment,
        /// It is `declare target indirect`, and has a host address.
        indirect: bool,
        /// It calls through a pointer or uses `alloca`, so the driver cannot size the stack.
        dynamic_stack: bool,
        /// The bytes of its local variables.
        frame: u32,
    },
    /// A PTX variable of which each module may have its own copy: internal read-only data, or `.shared` memory. Its
    /// initialiser may name functions and other `Data`, without cycles; anything else must be a `Variable`.
    Data(Fragment),
    Variable(Variable),
    /// A reverse-offload region. Device code takes its address as it would a variable's; its host address is that of
    /// its [`crate::construct::Construct`].
    HostRegion,
    /// A function or kernel that a GPU cannot run, with the reason: "uses long double". The location is the cause's.
    Unsupported(String),
}

/// PTX text without `.visible` or `.weak`, save that an `.entry` is `.visible`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fragment {
    /// A prototype, which goes before all definitions; empty for kernels and data.
    pub declaration: String,
    pub definition: String,
}

/// A device variable in memory that the runtime owns, so that all modules share it: any that is external, writable or
/// named in a directive. In PTX its name is a `.const .u64` *cell* that holds its address, which is valid both as a
/// global and as a generic one: ``ld.const.u64 %rd1, [`table`];``.
///
/// Variables with one host address are one variable, which is present in the map for as long as the image is loaded.
/// Those with no host address are one if they are not internal and have one name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variable {
    pub size: u64,
    pub align: u64,
    pub initial: Initial,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Initial {
    /// These bytes, then zeros.
    Value { bytes: Vec<u8>, relocations: Vec<Relocation> },
    /// What the host's copy holds when the device loads the image: `acc declare copyin`.
    Host,
    /// `link`: there is no memory until the host's variable is mapped.
    Link,
}

/// The 8 bytes at `offset` hold a symbol's address plus `addend`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Relocation {
    pub offset: u64,
    /// An index into the variable's [`Symbol::references`].
    pub reference: u32,
    pub addend: i64,
}
