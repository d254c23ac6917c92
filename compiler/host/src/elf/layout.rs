//! Puts a module's code and data into sections.

use ferry_ir::{Contents, DataPointer, FuncId, Global, Linkage, Message, Module, SymbolId};
use object::elf;

use super::symbols::{alias_target, follow_aliases, is_defined, is_large};
use super::{Base, Definition, File, Position, SectionIndex, Symbol};
use crate::code::{Code, Target};
use crate::{Options, error};

const CODE: u32 = elf::SHF_ALLOC | elf::SHF_EXECINSTR;
const WRITABLE: u32 = elf::SHF_ALLOC | elf::SHF_WRITE;
const DEFAULT_PRIORITY: u16 = u16::MAX;
/// What the file must hold of one variable.
const MAX_INITIALIZED_BYTES: u64 = 2 << 30;
/// The address space of a process.
const MAX_BYTES: u64 = 1 << 47;

/// Code that has its place in the file.
pub struct Routine {
    pub function: FuncId,
    pub position: Position,
    pub code: Code,
}

struct Layout<'a> {
    module: &'a Module,
    options: &'a Options,
    file: File,
    routines: Vec<Routine>,
    pointers: Vec<(Position, &'a [DataPointer])>,
}

pub fn lay_out(
    module: &Module,
    options: &Options,
    functions: Vec<(FuncId, Code)>,
) -> Result<(File, Vec<Routine>), Message> {
    let mut layout = Layout { module, options, file: File::default(), routines: Vec::new(), pointers: Vec::new() };
    layout.file.source = module.files.first().and_then(|path| path.rsplit('/').next()).unwrap_or_default().into();
    for (id, code) in functions {
        layout.add_function(id, code);
    }
    for (id, global) in module.globals.iter() {
        layout.add_variable(SymbolId::Global(id), global)?;
    }
    let all = || module.functions.keys().map(SymbolId::Function).chain(module.globals.keys().map(SymbolId::Global));
    for id in all().filter(|&id| alias_target(module, id).is_some()) {
        layout.add_alias(id)?;
    }
    for id in all().filter(|&id| module.symbol(id).used) {
        layout.file.reference(module, id);
    }
    layout.relocate_code();
    layout.relocate_data();
    layout.add_hooks(".init_array", elf::SHT_INIT_ARRAY, &module.constructors);
    layout.add_hooks(".fini_array", elf::SHT_FINI_ARRAY, &module.destructors);
    layout.add_notes();
    Ok((layout.file, layout.routines))
}

impl<'a> Layout<'a> {
    fn add_function(&mut self, id: FuncId, code: Code) {
        let symbol = &self.module.functions[id].symbol;
        let name = match &symbol.section {
            Some(name) => name,
            None if self.options.function_sections => &format!(".text.{}", symbol.name),
            None => ".text",
        };
        let section = self.file.section(name, elf::SHT_PROGBITS, CODE);
        let size = code.bytes.len() as u64;
        let position = self.file.append(section, &code.bytes, size, code.align.max(symbol.align).into());
        self.file.define(self.module, SymbolId::Function(id), Definition::At(position), size);
        self.routines.push(Routine { function: id, position, code });
    }

    fn add_variable(&mut self, id: SymbolId, global: &'a Global) -> Result<(), Message> {
        let Contents::Data { bytes, pointers } = &global.contents else { return Ok(()) };
        if !is_defined(self.module, id) {
            return Ok(());
        }
        let symbol = &global.symbol;
        let align = u64::from(symbol.align.max(1));
        let is_zero = pointers.is_empty() && bytes.iter().all(|&byte| byte == 0);
        if symbol.linkage == Linkage::Common && is_zero && !global.thread_local && symbol.section.is_none() {
            self.file.define(self.module, id, Definition::Common { align }, global.size);
            return Ok(());
        }
        let section = self.data_section(global, is_zero, !pointers.is_empty());
        let Some(size) = self.size_within_limits(section, global, bytes, is_zero) else {
            let section = &self.file.sections[section].name;
            return Err(error(symbol.loc, format!("section '{section}' cannot hold variable '{}'", symbol.name)));
        };
        // Variables of no size still have addresses of their own, unless the user is building a table.
        let position = self.file.append(section, bytes, size.max(symbol.section.is_none().into()), align);
        self.file.define(self.module, id, Definition::At(position), size);
        self.pointers.push((position, pointers));
        Ok(())
    }

    fn size_within_limits(&self, section: SectionIndex, global: &Global, bytes: &[u8], is_zero: bool) -> Option<u64> {
        let section = &self.file.sections[section];
        let size = global.size.max(bytes.len() as u64);
        let fits = match section.kind {
            elf::SHT_NOBITS => is_zero && section.size.saturating_add(size) <= MAX_BYTES,
            _ => size <= MAX_INITIALIZED_BYTES,
        };
        fits.then_some(size)
    }

    fn data_section(&mut self, global: &Global, is_zero: bool, has_pointers: bool) -> SectionIndex {
        const LARGE: u32 = super::SHF_X86_64_LARGE;
        let large = is_large(global);
        let (name, flags) = match (global.constant, is_zero) {
            (_, true) if global.thread_local => (".tbss", WRITABLE | elf::SHF_TLS),
            _ if global.thread_local => (".tdata", WRITABLE | elf::SHF_TLS),
            (true, _) if has_pointers => (".data.rel.ro", WRITABLE),
            (_, true) if large => (".lbss", WRITABLE | LARGE),
            (true, _) if large => (".lrodata", elf::SHF_ALLOC | LARGE),
            (true, _) => (".rodata", elf::SHF_ALLOC),
            (false, true) => (".bss", WRITABLE),
            (false, false) if large => (".ldata", WRITABLE | LARGE),
            (false, false) => (".data", WRITABLE),
        };
        match &global.symbol.section {
            Some(chosen) => self.file.section(chosen, section_kind(chosen), flags & !LARGE),
            None if self.options.data_sections => {
                self.file.section(&format!("{name}.{}", global.symbol.name), section_kind(name), flags)
            }
            None => self.file.section(name, section_kind(name), flags),
        }
    }

    fn add_alias(&mut self, id: SymbolId) -> Result<(), Message> {
        let (alias, original) = (self.module.symbol(id), follow_aliases(self.module, id));
        let target = self.module.symbol(original);
        match self.file.find_symbol(&target.name).map(|index| &self.file.symbols[index]) {
            Some(&Symbol { definition: definition @ Definition::At(_), size, .. }) => {
                self.file.define(self.module, id, definition, size);
                Ok(())
            }
            None if alias.linkage == Linkage::Internal && alias_target(self.module, original).is_none() => Ok(()),
            _ => {
                let text =
                    format!("'{}' is an alias of '{}', which this file does not define", alias.name, target.name);
                Err(error(alias.loc, text))
            }
        }
    }

    fn relocate_code(&mut self) {
        for Routine { position, code, .. } in &self.routines {
            for relocation in &code.relocations {
                let symbol = match &relocation.target {
                    Target::Symbol(id) => self.file.reference(self.module, *id),
                    Target::Named(name) => self.file.import(name),
                };
                self.file.relocate(*position, relocation.offset.into(), relocation.kind, Base::Symbol(symbol), -4);
            }
        }
    }

    fn relocate_data(&mut self) {
        for &(position, pointers) in &self.pointers {
            for pointer in pointers {
                let base = Base::Symbol(self.file.reference(self.module, pointer.target));
                self.file.relocate(position, pointer.offset, elf::R_X86_64_64, base, pointer.addend);
            }
        }
    }

    /// The linker sorts these sections by the priority in their names.
    fn add_hooks(&mut self, stem: &str, kind: u32, hooks: &[(FuncId, u16)]) {
        for &(function, priority) in hooks {
            let name = if priority == DEFAULT_PRIORITY { stem.into() } else { format!("{stem}.{priority:05}") };
            let section = self.file.section(&name, kind, WRITABLE);
            let position = self.file.append(section, &[], 8, 8);
            let base = Base::Symbol(self.file.reference(self.module, SymbolId::Function(function)));
            self.file.relocate(position, 0, elf::R_X86_64_64, base, 0);
        }
    }

    fn add_notes(&mut self) {
        if !self.options.producer.is_empty() {
            let comment = self.file.section(".comment", elf::SHT_PROGBITS, elf::SHF_MERGE | elf::SHF_STRINGS);
            let text = self.options.producer.as_bytes();
            self.file.append(comment, text, text.len() as u64 + 1, 1);
        }
        // Its presence says that the stack need not be executable.
        self.file.section(".note.GNU-stack", elf::SHT_PROGBITS, 0);
    }
}

/// The type that a section's name implies.
fn section_kind(name: &str) -> u32 {
    const KINDS: [(&str, u32); 7] = [
        (".bss", elf::SHT_NOBITS),
        (".lbss", elf::SHT_NOBITS),
        (".tbss", elf::SHT_NOBITS),
        (".note", elf::SHT_NOTE),
        (".init_array", elf::SHT_INIT_ARRAY),
        (".fini_array", elf::SHT_FINI_ARRAY),
        (".preinit_array", elf::SHT_PREINIT_ARRAY),
    ];
    let has_stem = |stem| name.strip_prefix(stem).is_some_and(|rest: &str| rest.is_empty() || rest.starts_with('.'));
    KINDS.iter().find(|(stem, _)| has_stem(stem)).map_or(elf::SHT_PROGBITS, |&(_, kind)| kind)
}
