//! Unwind tables, which every object has, and DWARF 5 debug information for `-g`.

mod frames;
mod lines;
mod scopes;
mod types;
mod unit;

use ferry_ir::Module;
use gimli::write::{Address, EndianVec, RelocateWriter, Relocation, RelocationTarget, Result, Sections};
use gimli::{LittleEndian, SectionId};
use object::elf;

use crate::Options;
use crate::elf::{Base, File, Position, Routine, SectionIndex};

pub fn describe(module: &Module, options: &Options, routines: &[Routine], file: &mut File) -> Result<()> {
    let mut sections = Sections::new(Writer::default());
    let mut addresses = Addresses::default();
    frames::table(routines, &mut addresses).write_eh_frame(&mut sections.eh_frame)?;
    if let Some(debug) = &options.debug {
        unit::build(module, options, debug, routines, file, &mut addresses).write(&mut sections)?;
    }
    sections.for_each(|id, writer| {
        writer.add_to(file, id, &addresses);
        Ok(())
    })
}

/// What gimli's symbol numbers stand for, each with the relocation for a 64-bit field.
#[derive(Default)]
struct Addresses(Vec<(Base, u32)>);

impl Addresses {
    fn add(&mut self, base: Base, kind: u32, addend: u64) -> Address {
        self.0.push((base, kind));
        Address::Symbol { symbol: self.0.len() - 1, addend: addend as i64 }
    }

    /// From the section, since another object's definition may take over the symbol.
    fn of_code(&mut self, start: Position, offset: u32) -> Address {
        self.add(Base::Section(start.section), elf::R_X86_64_64, start.offset + u64::from(offset))
    }
}

#[derive(Clone)]
struct Writer {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<Relocation>,
}

impl Default for Writer {
    fn default() -> Writer {
        Writer { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() }
    }
}

impl RelocateWriter for Writer {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}

impl Writer {
    fn add_to(&self, file: &mut File, id: SectionId, addresses: &Addresses) {
        let bytes = self.bytes.slice();
        if bytes.is_empty() {
            return;
        }
        let index = section(file, id);
        let start = file.append(index, bytes, bytes.len() as u64, if id == SectionId::EhFrame { 8 } else { 1 });
        for relocation in &self.relocations {
            let (base, kind) = match relocation.target {
                RelocationTarget::Section(id) => (Base::Section(section(file, id)), elf::R_X86_64_32),
                RelocationTarget::Symbol(symbol) => addresses.0[symbol],
            };
            let kind = if relocation.eh_pe.is_some() { elf::R_X86_64_PC32 } else { kind };
            file.relocate(start, relocation.offset as u64, kind, base, relocation.addend);
        }
    }
}

fn section(file: &mut File, id: SectionId) -> SectionIndex {
    let flags = match id {
        SectionId::EhFrame => elf::SHF_ALLOC,
        SectionId::DebugStr | SectionId::DebugLineStr => elf::SHF_MERGE | elf::SHF_STRINGS,
        _ => 0,
    };
    file.section(id.name(), elf::SHT_PROGBITS, flags)
}
