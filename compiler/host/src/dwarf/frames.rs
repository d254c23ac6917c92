//! `.eh_frame`: how to get from any routine's frame to its caller's.

use gimli::write::{CallFrameInstruction as Rule, CommonInformationEntry, FrameDescriptionEntry, FrameTable};
use gimli::{Encoding, Format, Register, X86_64};

use super::Addresses;
use crate::code::{FRAME_PUSHED, FRAME_SET, Unwind};
use crate::elf::Routine;

/// From the frame pointer up to the canonical frame address: the saved frame pointer and the return address.
pub const FRAME_POINTER_DEPTH: i32 = 16;
/// The end of `pop r11`.
const RETURN_ADDRESS_POPPED: u32 = 2;

pub fn table(routines: &[Routine], addresses: &mut Addresses) -> FrameTable {
    let encoding = Encoding { format: Format::Dwarf32, version: 1, address_size: 8 };
    let mut on_entry = CommonInformationEntry::new(encoding, 1, -8, X86_64::RA);
    on_entry.fde_address_encoding = gimli::DW_EH_PE_pcrel | gimli::DW_EH_PE_sdata4;
    on_entry.add_instruction(Rule::Cfa(X86_64::RSP, 8));
    on_entry.add_instruction(Rule::Offset(X86_64::RA, -8));

    let mut table = FrameTable::default();
    let on_entry = table.add_cie(on_entry);
    for routine in routines {
        let start = addresses.of_code(routine.position, 0);
        table.add_fde(on_entry, entry(FrameDescriptionEntry::new(start, routine.code.bytes.len() as u32), routine));
    }
    table
}

fn entry(mut entry: FrameDescriptionEntry, routine: &Routine) -> FrameDescriptionEntry {
    match &routine.code.unwind {
        Unwind::Leaf => {}
        Unwind::Frame(saved) => {
            entry.add_instruction(FRAME_PUSHED, Rule::CfaOffset(FRAME_POINTER_DEPTH));
            entry.add_instruction(FRAME_PUSHED, Rule::Offset(X86_64::RBP, -FRAME_POINTER_DEPTH));
            entry.add_instruction(FRAME_SET, Rule::CfaRegister(X86_64::RBP));
            for register in saved {
                let rule = Rule::Offset(Register(register.dwarf_number), register.offset - FRAME_POINTER_DEPTH);
                entry.add_instruction(register.after, rule);
            }
        }
        Unwind::ReturnAddressInR11 => {
            entry.add_instruction(RETURN_ADDRESS_POPPED, Rule::CfaOffset(0));
            entry.add_instruction(RETURN_ADDRESS_POPPED, Rule::Register(X86_64::RA, X86_64::R11));
        }
    }
    entry
}
