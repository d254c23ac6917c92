//! `.eh_frame`: how to get from any routine's frame to its caller's.

use gimli::write::{Address, CallFrameInstruction as Rule, CommonInformationEntry, FrameDescriptionEntry, FrameTable};
use gimli::{Encoding, Format, Register, X86_64};

use super::Addresses;
use crate::code::{Code, FRAME_PUSHED, FRAME_SET};
use crate::elf::Routine;

/// From the frame pointer up to the canonical frame address: the saved frame pointer and the return address.
pub const FRAME_POINTER_DEPTH: i32 = 16;

pub fn table(routines: &[Routine], addresses: &mut Addresses) -> FrameTable {
    let encoding = Encoding { format: Format::Dwarf32, version: 1, address_size: 8 };
    let mut on_entry = CommonInformationEntry::new(encoding, 1, -8, X86_64::RA);
    on_entry.fde_address_encoding = gimli::DW_EH_PE_pcrel | gimli::DW_EH_PE_sdata4;
    on_entry.add_instruction(Rule::Cfa(X86_64::RSP, 8));
    on_entry.add_instruction(Rule::Offset(X86_64::RA, -8));

    let mut table = FrameTable::default();
    let on_entry = table.add_cie(on_entry);
    for routine in routines {
        table.add_fde(on_entry, entry(addresses.of_code(routine.position, 0), &routine.code));
    }
    table
}

fn entry(start: Address, code: &Code) -> FrameDescriptionEntry {
    let mut entry = FrameDescriptionEntry::new(start, code.bytes.len() as u32);
    entry.add_instruction(FRAME_PUSHED, Rule::CfaOffset(FRAME_POINTER_DEPTH));
    entry.add_instruction(FRAME_PUSHED, Rule::Offset(X86_64::RBP, -FRAME_POINTER_DEPTH));
    entry.add_instruction(FRAME_SET, Rule::CfaRegister(X86_64::RBP));
    for register in &code.saved_registers {
        let rule = Rule::Offset(Register(register.dwarf_number), register.offset - FRAME_POINTER_DEPTH);
        entry.add_instruction(register.after, rule);
    }
    for &offset in &code.returns {
        entry.add_instruction(offset, Rule::RememberState);
        entry.add_instruction(offset, Rule::Cfa(X86_64::RSP, 8));
        if offset + 1 < code.bytes.len() as u32 {
            entry.add_instruction(offset + 1, Rule::RestoreState);
        }
    }
    entry
}
