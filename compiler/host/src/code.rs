//! A compiled function, whether Cranelift or the SIMD back end made it.

use std::borrow::Cow;

use ferry_ir::{CodeReferenceKind, Loc, MachineCode, Slot, SymbolId};
use object::elf;

#[derive(Debug, Default)]
pub struct Code {
    pub bytes: Vec<u8>,
    pub align: u32,
    pub relocations: Vec<Relocation>,
    /// Each code offset at which a source location begins, in order.
    pub lines: Vec<(u32, Loc)>,
    /// The code begins `push rbp; mov rbp, rsp`, and then saves these.
    pub saved_registers: Vec<SavedRegister>,
    /// The offset of each `ret` that is known. There the frame is gone.
    pub returns: Vec<u32>,
    /// Where slots are, for a debugger.
    pub slots: Vec<(Slot, FrameOffset)>,
    /// The source of the routines that hold its inline assembly.
    pub assembly: String,
}

/// A 32-bit field that gets the distance from its own end to something that the linker derives from `target`.
#[derive(Clone, Debug)]
pub struct Relocation {
    pub offset: u32,
    /// An `R_X86_64_*` type.
    pub kind: u32,
    pub target: Target,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Symbol(SymbolId),
    /// A function of the C library or libgcc, or a routine in [`Code::assembly`].
    Named(Cow<'static, str>),
}

#[derive(Clone, Copy, Debug)]
pub struct SavedRegister {
    /// The end of the instruction that saves it.
    pub after: u32,
    pub dwarf_number: u16,
    /// From the frame pointer.
    pub offset: i32,
}

/// An address: the frame pointer plus `offset`, rounded up to `align`.
#[derive(Clone, Copy, Debug)]
pub struct FrameOffset {
    pub offset: i64,
    pub align: u32,
}

pub const FUNCTION_ALIGN: u32 = 16;
pub const CACHE_LINE: u32 = 64;
/// The ends of `push rbp` and of `mov rbp, rsp`.
pub const FRAME_PUSHED: u32 = 1;
pub const FRAME_SET: u32 = 4;

impl From<&MachineCode> for Code {
    fn from(machine: &MachineCode) -> Code {
        let relocations = machine.references.iter().map(|reference| Relocation {
            offset: reference.offset,
            kind: match reference.kind {
                CodeReferenceKind::Call => elf::R_X86_64_PLT32,
                CodeReferenceKind::AddressSlot => elf::R_X86_64_GOTPCREL,
            },
            target: Target::Symbol(reference.target),
        });
        let mut after = FRAME_SET;
        let saved = machine.saved_registers.iter().zip(1..).map(|(&dwarf_number, depth)| {
            // Pushing r8 and above takes a prefix.
            after += 1 + u32::from(dwarf_number >= 8);
            SavedRegister { after, dwarf_number, offset: -8 * depth }
        });
        Code {
            bytes: machine.bytes.clone(),
            align: CACHE_LINE,
            relocations: relocations.collect(),
            lines: machine.lines.clone(),
            saved_registers: saved.collect(),
            ..Code::default()
        }
    }
}
