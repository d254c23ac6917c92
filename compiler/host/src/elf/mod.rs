//! The object file: a plain model of ELF, what fills it, and two ways to write it.

mod assemble;
mod binary;
mod layout;
mod symbols;

use rustc_hash::FxHashMap;

pub use assemble::assemble;
pub use binary::write;
pub use layout::{Routine, lay_out};
pub use symbols::address_relocation;

const SHF_X86_64_LARGE: u32 = 0x1000_0000;

pub type SectionIndex = usize;
pub type SymbolIndex = usize;

#[derive(Default)]
pub struct File {
    /// The name of the source file.
    pub source: String,
    pub sections: Vec<Section>,
    pub symbols: Vec<Symbol>,
    section_names: FxHashMap<String, SectionIndex>,
    symbol_names: FxHashMap<String, SymbolIndex>,
}

#[derive(Default)]
pub struct Section {
    pub name: String,
    /// `SHT_*`
    pub kind: u32,
    /// `SHF_*`
    pub flags: u32,
    pub align: u64,
    pub size: u64,
    /// Empty for `SHT_NOBITS`.
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

#[derive(Clone, Copy)]
pub struct Relocation {
    pub offset: u64,
    /// `R_X86_64_*`
    pub kind: u32,
    pub base: Base,
    pub addend: i64,
}

#[derive(Clone, Copy)]
pub enum Base {
    Symbol(SymbolIndex),
    Section(SectionIndex),
}

#[derive(Clone, Copy, Debug)]
pub struct Position {
    pub section: SectionIndex,
    pub offset: u64,
}

pub struct Symbol {
    pub name: String,
    /// `STB_*`
    pub binding: u8,
    /// `STT_*`
    pub kind: u8,
    /// `STV_*`
    pub visibility: u8,
    pub size: u64,
    pub definition: Definition,
}

#[derive(Clone, Copy)]
pub enum Definition {
    Undefined,
    At(Position),
    Common { align: u64 },
}

impl File {
    /// Finds or adds a section. It gets the flags of all that is put into it.
    pub fn section(&mut self, name: &str, kind: u32, flags: u32) -> SectionIndex {
        let index = self.section_names.get(name).copied().unwrap_or_else(|| {
            self.section_names.insert(name.into(), self.sections.len());
            self.sections.push(Section { name: name.into(), kind, align: 1, ..Section::default() });
            self.sections.len() - 1
        });
        self.sections[index].flags |= flags;
        index
    }

    /// Appends `bytes`, and then zeros up to `size`.
    pub fn append(&mut self, index: SectionIndex, bytes: &[u8], size: u64, align: u64) -> Position {
        const BREAKPOINT: u8 = 0xcc;
        let section = &mut self.sections[index];
        let offset = section.size.next_multiple_of(align);
        section.align = section.align.max(align);
        section.size = offset + size;
        if section.kind != object::elf::SHT_NOBITS {
            let is_code = section.flags & object::elf::SHF_EXECINSTR != 0;
            section.bytes.resize(offset as usize, if is_code { BREAKPOINT } else { 0 });
            section.bytes.extend_from_slice(bytes);
            section.bytes.resize(section.size as usize, 0);
        }
        Position { section: index, offset }
    }

    pub fn relocate(&mut self, at: Position, offset: u64, kind: u32, base: Base, addend: i64) {
        self.sections[at.section].relocations.push(Relocation { offset: at.offset + offset, kind, base, addend });
    }

    pub fn find_symbol(&self, name: &str) -> Option<SymbolIndex> {
        self.symbol_names.get(name).copied()
    }

    pub fn add_symbol(&mut self, symbol: Symbol) -> SymbolIndex {
        self.symbol_names.insert(symbol.name.clone(), self.symbols.len());
        self.symbols.push(symbol);
        self.symbols.len() - 1
    }
}
