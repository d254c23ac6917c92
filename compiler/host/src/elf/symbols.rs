//! From the module's symbols to ELF's.

use ferry_ir::{Contents, Definition as Defined, Global, Linkage, Module, SymbolId, Visibility};
use object::elf;

use super::{Definition, File, Symbol, SymbolIndex};

/// Variables this large go where they cannot push others out of reach of 32-bit offsets, as with `-mcmodel=medium`.
const LARGE_BYTES: u64 = 16 << 20;

pub fn is_large(global: &Global) -> bool {
    global.size >= LARGE_BYTES && !global.thread_local
}

/// The relocation by which code gets a symbol's address: its distance, or else its slot in the global offset table.
pub fn address_relocation(module: &Module, id: SymbolId) -> u32 {
    let (symbol, original) = (module.symbol(id), follow_aliases(module, id));
    let is_private = symbol.linkage == Linkage::Internal || symbol.visibility == Visibility::Hidden;
    if matches!(original, SymbolId::Global(global) if is_large(&module.globals[global])) {
        elf::R_X86_64_GOTPCREL
    } else if is_private && is_defined(module, original) {
        elf::R_X86_64_PC32
    } else {
        // The linker turns this into a distance where it can.
        elf::R_X86_64_REX_GOTPCRELX
    }
}

pub fn alias_target(module: &Module, id: SymbolId) -> Option<SymbolId> {
    match id {
        SymbolId::Function(function) => match module.functions[function].definition {
            Defined::Alias(target) => Some(SymbolId::Function(target)),
            _ => None,
        },
        SymbolId::Global(global) => match module.globals[global].contents {
            Contents::Alias(target) => Some(SymbolId::Global(target)),
            _ => None,
        },
    }
}

/// The end of a chain of aliases. For a cycle, that is still an alias.
pub fn follow_aliases(module: &Module, id: SymbolId) -> SymbolId {
    let chain = std::iter::successors(Some(id), |&id| alias_target(module, id));
    chain.take(module.functions.len() + module.globals.len()).last().unwrap_or(id)
}

pub fn is_defined(module: &Module, id: SymbolId) -> bool {
    let has_contents = match id {
        SymbolId::Function(function) => {
            matches!(module.functions[function].definition, Defined::Body(_) | Defined::Machine(_))
        }
        SymbolId::Global(global) => matches!(module.globals[global].contents, Contents::Data { .. }),
    };
    has_contents && module.symbol(id).linkage != Linkage::InlineOnly
}

impl File {
    pub(super) fn define(&mut self, module: &Module, id: SymbolId, definition: Definition, size: u64) -> SymbolIndex {
        let symbol = module.symbol(id);
        let is_defined = !matches!(definition, Definition::Undefined);
        self.add_symbol(Symbol {
            name: symbol.name.clone(),
            binding: match symbol.linkage {
                Linkage::Internal if is_defined => elf::STB_LOCAL,
                Linkage::Weak => elf::STB_WEAK,
                _ => elf::STB_GLOBAL,
            },
            kind: match id {
                SymbolId::Global(global) if module.globals[global].thread_local => elf::STT_TLS,
                _ if !is_defined => elf::STT_NOTYPE,
                SymbolId::Global(_) => elf::STT_OBJECT,
                SymbolId::Function(_) => elf::STT_FUNC,
            },
            visibility: match symbol.visibility {
                _ if symbol.linkage == Linkage::Internal => elf::STV_DEFAULT,
                Visibility::Default => elf::STV_DEFAULT,
                Visibility::Hidden => elf::STV_HIDDEN,
                Visibility::Protected => elf::STV_PROTECTED,
            },
            size,
            definition,
        })
    }

    /// The symbol for a reference, once all definitions are in. One that is only declared appears on its first use.
    pub fn reference(&mut self, module: &Module, id: SymbolId) -> SymbolIndex {
        if let Some(index) = self.find_symbol(&module.symbol(id).name) {
            return index;
        }
        // An alias of an undefined symbol is a weak reference to it.
        let original = follow_aliases(module, id);
        let known = self.find_symbol(&module.symbol(original).name);
        known.unwrap_or_else(|| self.define(module, original, Definition::Undefined, 0))
    }

    pub(super) fn import(&mut self, name: &str) -> SymbolIndex {
        self.find_symbol(name).unwrap_or_else(|| {
            self.add_symbol(Symbol {
                name: name.into(),
                binding: elf::STB_GLOBAL,
                kind: elf::STT_NOTYPE,
                visibility: elf::STV_DEFAULT,
                size: 0,
                definition: Definition::Undefined,
            })
        })
    }
}
