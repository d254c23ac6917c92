//! Writes the object with the `object` crate.

use object::write::{self, Object, SectionId, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, RelocationFlags, SectionFlags, SectionKind, SymbolFlags, SymbolKind,
    SymbolScope, elf,
};

use super::{Base, Definition, File, Section, Symbol};

pub fn write(file: &File) -> write::Result<Vec<u8>> {
    let mut object = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
    object.add_file_symbol(file.source.clone().into());
    let sections: Vec<_> = file.sections.iter().map(|section| add_section(&mut object, section)).collect();
    let symbols: Vec<_> = file.symbols.iter().map(|symbol| object.add_symbol(convert(symbol, &sections))).collect();
    for (section, &id) in file.sections.iter().zip(&sections) {
        for relocation in &section.relocations {
            let symbol = match relocation.base {
                Base::Symbol(index) => symbols[index],
                Base::Section(index) => object.section_symbol(sections[index]),
            };
            let (offset, addend) = (relocation.offset, relocation.addend);
            let flags = RelocationFlags::Elf { r_type: relocation.kind };
            object.add_relocation(id, write::Relocation { offset, symbol, addend, flags })?;
        }
    }
    object.write()
}

fn add_section<'a>(object: &mut Object<'a>, section: &'a Section) -> SectionId {
    let kind = match section.kind {
        elf::SHT_NOBITS => SectionKind::UninitializedData,
        _ if section.flags & elf::SHF_STRINGS != 0 => SectionKind::OtherString,
        other => SectionKind::Elf(other),
    };
    let id = object.add_section(Vec::new(), section.name.clone().into(), kind);
    let added = object.section_mut(id);
    added.flags = SectionFlags::Elf { sh_flags: section.flags.into() };
    if section.kind == elf::SHT_NOBITS {
        added.append_bss(section.size, section.align);
    } else {
        added.set_data(section.bytes.as_slice(), section.align);
    }
    id
}

fn convert(symbol: &Symbol, sections: &[SectionId]) -> write::Symbol {
    let (section, value) = match symbol.definition {
        Definition::Undefined => (SymbolSection::Undefined, 0),
        Definition::At(position) => (SymbolSection::Section(sections[position.section]), position.offset),
        Definition::Common { align } => (SymbolSection::Common, align),
    };
    write::Symbol {
        name: symbol.name.clone().into(),
        value,
        size: symbol.size,
        // The flags say it all.
        kind: SymbolKind::Unknown,
        scope: if symbol.binding == elf::STB_LOCAL { SymbolScope::Compilation } else { SymbolScope::Dynamic },
        weak: symbol.binding == elf::STB_WEAK,
        section,
        flags: SymbolFlags::Elf { st_info: symbol.binding << 4 | symbol.kind, st_other: symbol.visibility },
    }
}
