//! Gives each reference its final instruction.
//!
//! Cranelift has three forms: `call`, `lea reg, [rip+x]` for a near symbol, and `movabs reg, x` for a far one. Each
//! tells us which register was chosen, and leaves room for the instruction that we want there.

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::{ExternalName, LibCall};
use cranelift_codegen::{FinalizedMachReloc, FinalizedRelocTarget};
use ferry_ir::{EntityRef, Module, SymbolId};
use object::elf;

use crate::code::{Relocation, Target};
use crate::elf::is_near;
use crate::translate::Reference;

const MOV_LOAD: u8 = 0x8b;
const REX_W: u8 = 0x48;
const FS: u8 = 0x64;
/// `pause; nop3`
const PAUSE: [u8; 5] = [0xf3, 0x90, 0x0f, 0x1f, 0x00];
/// `mov rax, rsp; nop2`
const STACK_POINTER: [u8; 5] = [0x48, 0x89, 0xe0, 0x66, 0x90];

pub fn references(
    module: &Module,
    references: &[Reference],
    relocs: &[FinalizedMachReloc],
    bytes: &mut [u8],
) -> Vec<Relocation> {
    let patch = |reloc: &FinalizedMachReloc| match &reloc.target {
        FinalizedRelocTarget::ExternalName(ExternalName::User(name)) => {
            reference(module, &references[name.index()], reloc.offset, bytes)
        }
        FinalizedRelocTarget::ExternalName(ExternalName::LibCall(call)) => Some(library_call(*call, reloc, bytes)),
        other => unreachable!("translation makes no reference to {other:?}"),
    };
    relocs.iter().filter_map(patch).collect()
}

fn reference(module: &Module, reference: &Reference, offset: u32, bytes: &mut [u8]) -> Option<Relocation> {
    let field = offset as usize;
    let variable = |global| Target::Symbol(SymbolId::Global(global));
    let (kind, target) = match *reference {
        Reference::Call(ref target) => (elf::R_X86_64_PLT32, target.clone()),
        Reference::Address(symbol) if is_near(module, symbol) => (elf::R_X86_64_PC32, Target::Symbol(symbol)),
        Reference::Address(symbol) => {
            // The linker turns this back into `lea` where it can.
            bytes[field - 2] = MOV_LOAD;
            (elf::R_X86_64_REX_GOTPCRELX, Target::Symbol(symbol))
        }
        Reference::ThreadOffset(global) => {
            bytes[field - 2] = MOV_LOAD;
            (elf::R_X86_64_GOTTPOFF, variable(global))
        }
        Reference::ThreadLocal(global) => (elf::R_X86_64_TLSGD, variable(global)),
        Reference::ThreadPointer => {
            let (rex, modrm) = load_into_same_register(&bytes[field - 2..]);
            // mov reg, fs:[0], with the prefix doubled to fill the room
            bytes[field - 2..field + 8].copy_from_slice(&[FS, FS, rex, MOV_LOAD, modrm | 4, 0x25, 0, 0, 0, 0]);
            return None;
        }
        Reference::Pause | Reference::StackPointer => {
            let inline = if *reference == Reference::Pause { PAUSE } else { STACK_POINTER };
            bytes[field - 1..field + 4].copy_from_slice(&inline);
            return None;
        }
    };
    Some(Relocation { offset, kind, target })
}

/// A call that Cranelift makes by itself.
fn library_call(call: LibCall, reloc: &FinalizedMachReloc, bytes: &mut [u8]) -> Relocation {
    let target = Target::Named(match call {
        LibCall::Memcpy => "memcpy".into(),
        LibCall::ElfTlsGetAddr => "__tls_get_addr".into(),
        other => unreachable!("translation leaves Cranelift no need of {other}"),
    });
    if reloc.kind != Reloc::Abs8 {
        return Relocation { offset: reloc.offset, kind: elf::R_X86_64_PLT32, target };
    }
    let start = reloc.offset as usize - 2;
    let (rex, modrm) = load_into_same_register(&bytes[start..]);
    // mov reg, [rip+slot]; nop3
    bytes[start..start + 10].copy_from_slice(&[rex, MOV_LOAD, modrm | 5, 0, 0, 0, 0, 0x0f, 0x1f, 0x00]);
    Relocation { offset: reloc.offset + 1, kind: elf::R_X86_64_REX_GOTPCRELX, target }
}

/// The REX byte and the register field of a load into the register that a `movabs` sets.
fn load_into_same_register(movabs: &[u8]) -> (u8, u8) {
    (REX_W | (movabs[0] & 1) << 2, (movabs[1] & 7) << 3)
}
