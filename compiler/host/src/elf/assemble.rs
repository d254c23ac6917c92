//! Writes the object through `as`, for a module that holds assembly.
//!
//! Our sections go into the same input as the user's text, as included bytes with explicit relocations. So each side
//! sees the other's local symbols, and directives such as `.symver` and `.set` work on C's definitions, as with GCC.

use std::fmt::{self, Write};
use std::path::Path;
use std::process::Command;
use std::{fs, io};

use ferry_ir::{Loc, Message};
use object::elf;

use super::{Base, Definition, File, Section, Symbol};
use crate::asm::quoted;
use crate::{Options, error};

const CONTENTS: &str = "ferry-object-contents";
const INPUT: &str = "object.s";
const OUTPUT: &str = "object.o";

pub fn assemble(file: &File, assembly: &str, options: &Options) -> Result<Vec<u8>, Vec<Message>> {
    let assembler = options.assembler.as_deref().unwrap_or(Path::new("as"));
    run(assembler, file, assembly).unwrap_or_else(|cause| {
        let text = format!("cannot run '{}', which this file's assembly needs: {cause}", assembler.display());
        Err(vec![error(Loc::default(), text)])
    })
}

fn run(assembler: &Path, file: &File, assembly: &str) -> io::Result<Result<Vec<u8>, Vec<Message>>> {
    let folder = tempfile::Builder::new().prefix("ferry-as").tempdir()?;
    let path = |name| folder.path().join(name);
    fs::write(path(CONTENTS), file.sections.iter().map(|section| &section.bytes[..]).collect::<Vec<_>>().concat())?;
    fs::write(path(INPUT), format!("{file}.text\n{assembly}"))?;
    // It stays in the user's folder, where `.include` and `.incbin` look first.
    let mut command = Command::new(assembler);
    command.args(["--64", "-I"]).arg(folder.path()).arg("-o").arg(path(OUTPUT)).arg(path(INPUT)).env("LC_ALL", "C");
    let output = command.output()?;
    if output.status.success() {
        return Ok(Ok(fs::read(path(OUTPUT))?));
    }
    let report = String::from_utf8_lossy(&output.stderr);
    let mut messages: Vec<Message> = report.lines().filter_map(message).collect();
    if messages.is_empty() {
        messages.push(error(Loc::default(), format!("the assembler failed ({}): {}", output.status, report.trim())));
    }
    Ok(Err(messages))
}

/// Reads `FILE:LINE: Error: TEXT`, where the file is an index from a line marker.
fn message(line: &str) -> Option<Message> {
    let (place, text) = line.split_once(": Error: ")?;
    let loc = place.split_once(':').and_then(|(file, line)| Some((file.parse().ok()?, line.parse().ok()?)));
    Some(match loc {
        Some((file, line)) => error(Loc { file, line, column: 0 }, format!("in inline assembly: {text}")),
        None => error(Loc::default(), format!("in file-scope assembly: {text}")),
    })
}

impl fmt::Display for File {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, ".file {}", quoted(&self.source.replace('\n', " ")))?;
        let mut start = 0;
        for (index, section) in self.sections.iter().enumerate() {
            writeln!(out, "{}\n.balign {}\n.Lferry{index}:", header(section), section.align)?;
            match section.bytes.len() {
                0 => writeln!(out, ".zero {}", section.size)?,
                size => writeln!(out, ".incbin \"{CONTENTS}\", {start}, {size}")?,
            }
            start += section.bytes.len();
        }
        self.symbols.iter().try_for_each(|symbol| declare(out, symbol))?;
        for (index, section) in self.sections.iter().enumerate() {
            for relocation in &section.relocations {
                let base = match relocation.base {
                    Base::Symbol(symbol) => name(&self.symbols[symbol]),
                    Base::Section(section) => format!(".Lferry{section}"),
                };
                let (offset, kind) = (relocation.offset, relocation_name(relocation.kind));
                writeln!(out, ".reloc .Lferry{index}+{offset}, R_X86_64_{kind}, {base}{:+}", relocation.addend)?;
            }
        }
        Ok(())
    }
}

fn header(section: &Section) -> String {
    const LETTERS: [(u32, char); 7] = [
        (elf::SHF_ALLOC, 'a'),
        (elf::SHF_WRITE, 'w'),
        (elf::SHF_EXECINSTR, 'x'),
        (elf::SHF_TLS, 'T'),
        (elf::SHF_MERGE, 'M'),
        (elf::SHF_STRINGS, 'S'),
        (super::SHF_X86_64_LARGE, 'l'),
    ];
    let flags: String =
        LETTERS.iter().filter(|(flag, _)| section.flags & flag != 0).map(|(_, letter)| letter).collect();
    let entry_size = if section.flags & elf::SHF_MERGE != 0 { ", 1" } else { "" };
    format!(".section {}, \"{flags}\", @{}{entry_size}", quoted(&section.name), section.kind)
}

/// `as` would drop a name that starts with `.L`, and with it the symbol's slot in the global offset table.
fn name(symbol: &Symbol) -> String {
    let is_temporary = symbol.binding == elf::STB_LOCAL && symbol.name.starts_with(".L");
    if is_temporary { quoted(&format!(".{}", symbol.name)) } else { quoted(&symbol.name) }
}

fn declare(out: &mut impl Write, symbol: &Symbol) -> fmt::Result {
    let name = name(symbol);
    let is_undefined = matches!(symbol.definition, Definition::Undefined);
    match symbol.binding {
        elf::STB_WEAK => writeln!(out, ".weak {name}")?,
        // Left alone, an undefined symbol is global unless the user's text defines it.
        elf::STB_GLOBAL if !is_undefined => writeln!(out, ".globl {name}")?,
        _ => {}
    }
    match symbol.visibility {
        elf::STV_HIDDEN => writeln!(out, ".hidden {name}")?,
        elf::STV_PROTECTED => writeln!(out, ".protected {name}")?,
        _ => {}
    }
    match symbol.kind {
        elf::STT_FUNC => writeln!(out, ".type {name}, @function")?,
        elf::STT_OBJECT => writeln!(out, ".type {name}, @object")?,
        elf::STT_TLS => writeln!(out, ".type {name}, @tls_object")?,
        _ => {}
    }
    match symbol.definition {
        // This keeps a symbol that is there only to draw in a member of an archive.
        Definition::Undefined => writeln!(out, ".set .Lferry_keep, {name}"),
        Definition::Common { align } => writeln!(out, ".comm {name}, {}, {align}", symbol.size),
        Definition::At(at) => {
            writeln!(out, ".set {name}, .Lferry{}+{}\n.size {name}, {}", at.section, at.offset, symbol.size)
        }
    }
}

fn relocation_name(kind: u32) -> &'static str {
    match kind {
        elf::R_X86_64_32 => "32",
        elf::R_X86_64_64 => "64",
        elf::R_X86_64_PC32 => "PC32",
        elf::R_X86_64_PLT32 => "PLT32",
        elf::R_X86_64_GOTPCREL => "GOTPCREL",
        elf::R_X86_64_REX_GOTPCRELX => "REX_GOTPCRELX",
        elf::R_X86_64_GOTTPOFF => "GOTTPOFF",
        elf::R_X86_64_TLSGD => "TLSGD",
        elf::R_X86_64_DTPOFF64 => "DTPOFF64",
        _ => unreachable!("nothing makes relocation {kind}"),
    }
}
