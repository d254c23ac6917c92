//! Reworks Cranelift's machine code, for what its IR cannot say and its encoder does not do.
//!
//! The code is decoded into a list, edited, and laid out afresh. Registers stay as Cranelift chose them. Everything is
//! named by its *origin*, an offset in Cranelift's output, so that edits need not renumber anything.

mod decode;
mod dispatch;
mod layout;
mod references;
mod tidy;

use cranelift_codegen::CompiledCode;
use ferry_ir::Module;
use iced_x86::Instruction;
use smallvec::SmallVec;

use crate::code::Target;
use crate::translate::Translation;
pub use layout::{Moves, Rewritten};

/// The opcode of `mov reg, reg/mem`.
const MOV_LOAD: u8 = 0x8b;

pub fn function(module: &Module, translation: &Translation, compiled: &CompiledCode, optimize: bool) -> Rewritten {
    let mut listing = decode::listing(compiled);
    references::resolve(module, &translation.references, compiled.buffer.relocs(), &mut listing.items);
    tidy::apply(compiled, &mut listing.items);
    if optimize {
        dispatch::duplicate(&mut listing.items);
    }
    layout::emit(listing, optimize)
}

struct Listing<'a> {
    /// In order of origin.
    items: Vec<Item>,
    /// The targets of each jump table.
    tables: Vec<Vec<u32>>,
    /// The constants after the code, and their origin.
    pool: (&'a [u8], u32),
}

/// An instruction, or the several that replace one.
#[derive(Clone)]
struct Item {
    origin: u32,
    /// As Cranelift wrote it.
    decoded: Instruction,
    bytes: SmallVec<[u8; 16]>,
    link: Link,
}

#[derive(Clone, Default)]
enum Link {
    #[default]
    None,
    /// A jump, with the low bits of its opcode if it is conditional. Layout chooses its bytes.
    Jump { condition: Option<u8>, target: u32 },
    /// The field at this offset in the bytes holds the distance to a constant, from the end of the instruction.
    Constant { field: u8, target: u32 },
    /// The last four bytes hold the distance to this jump table.
    Table(u32),
    /// The last four bytes are for the linker.
    Relocation { kind: u32, target: Box<Target> },
}

/// The index of the item that has this origin or, if that is gone, of the next.
fn locate(items: &[Item], origin: u32) -> usize {
    items.partition_point(|item| item.origin < origin)
}
