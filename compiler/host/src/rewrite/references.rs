//! Gives each reference its final instructions.
//!
//! Cranelift writes a `call`, or a `lea reg, [rip+x]` that tells us which register it chose.

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::{ExternalName, LibCall};
use cranelift_codegen::{FinalizedMachReloc, FinalizedRelocTarget};
use ferry_ir::{EntityRef, Module, SymbolId};
use object::elf;
use smallvec::smallvec;

use super::{Item, Link, MOV_LOAD, locate};
use crate::code::Target;
use crate::elf::address_relocation;
use crate::translate::Reference;

const FS: u8 = 0x64;
const REX_W: u8 = 0x48;
const MOV_EAX: u8 = 0xb8;
const CALL: u8 = 0xe8;

pub(super) fn resolve(module: &Module, references: &[Reference], relocs: &[FinalizedMachReloc], items: &mut [Item]) {
    for reloc in relocs {
        let item = &mut items[locate(items, reloc.offset) - 1];
        let relocation = match &reloc.target {
            FinalizedRelocTarget::ExternalName(ExternalName::User(name)) => {
                reference(module, &references[name.index()], item)
            }
            FinalizedRelocTarget::ExternalName(ExternalName::LibCall(call)) => Some(library(*call, reloc.kind, item)),
            other => unreachable!("translation makes no reference to {other:?}"),
        };
        item.link = relocation.map_or(Link::None, |(kind, target)| Link::Relocation { kind, target: Box::new(target) });
    }
}

fn reference(module: &Module, reference: &Reference, item: &mut Item) -> Option<(u32, Target)> {
    let variable = |global| Target::Symbol(SymbolId::Global(global));
    let bytes = &mut item.bytes;
    match *reference {
        Reference::Call(ref target) => return Some((elf::R_X86_64_PLT32, target.clone())),
        Reference::VariadicCall { callee, vectors } => {
            *bytes = smallvec![MOV_EAX, vectors, 0, 0, 0, CALL, 0, 0, 0, 0];
            return Some((elf::R_X86_64_PLT32, Target::Symbol(callee)));
        }
        Reference::Address(symbol) => {
            let kind = address_relocation(module, symbol);
            if kind != elf::R_X86_64_PC32 {
                bytes[1] = MOV_LOAD;
            }
            return Some((kind, Target::Symbol(symbol)));
        }
        Reference::ThreadOffset(global) => {
            bytes[1] = MOV_LOAD;
            return Some((elf::R_X86_64_GOTTPOFF, variable(global)));
        }
        Reference::ThreadLocal(global) => return Some((elf::R_X86_64_TLSGD, variable(global))),
        // mov reg, fs:[0]
        Reference::ThreadPointer => *bytes = smallvec![FS, bytes[0], MOV_LOAD, bytes[2] & !1, 0x25, 0, 0, 0, 0],
        Reference::VariadicPointerCall { offset, vectors } => {
            // call [rsp+offset]
            *bytes = smallvec![MOV_EAX, vectors, 0, 0, 0, 0xff, 0x94, 0x24];
            bytes.extend(offset.to_le_bytes());
        }
        Reference::Snippet(snippet) => *bytes = snippet.steps().concat().into(),
    }
    None
}

/// A function that Cranelift calls by itself.
fn library(call: LibCall, kind: Reloc, item: &mut Item) -> (u32, Target) {
    let target = Target::Named(match call {
        LibCall::Memcpy => "memcpy".into(),
        LibCall::ElfTlsGetAddr => "__tls_get_addr".into(),
        other => unreachable!("translation leaves Cranelift no need of {other}"),
    });
    if kind != Reloc::Abs8 {
        return (elf::R_X86_64_PLT32, target);
    }
    // From `movabs reg, x` to `mov reg, [rip+slot]`.
    let (high, low) = (item.bytes[0] & 1, item.bytes[1] & 7);
    item.bytes = smallvec![REX_W | high << 2, MOV_LOAD, low << 3 | 5, 0, 0, 0, 0];
    (elf::R_X86_64_REX_GOTPCRELX, target)
}
