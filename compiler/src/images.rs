//! Reads the device images in objects, archives, libraries and programs, and shows them.

use crate::failure::Result;
use crate::options::{Input, Options};
use ferry_abi::image::{self, Body, DecodeError, Initial, Linkage, Manifest, Symbol};
use object::read::archive::ArchiveFile;
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ReadRef};
use std::ffi::OsStr;
use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

pub fn manifests<'a>(
    elf: &ElfFile64<'a, LittleEndian, impl ReadRef<'a>>,
) -> std::result::Result<Vec<Manifest>, DecodeError> {
    let sections = elf.sections().filter(|section| section.name() == Ok(image::SECTION));
    let decoded = sections.map(|section| image::decode_all(section.data().map_err(|_| DecodeError::Damaged)?));
    Ok(decoded.collect::<std::result::Result<Vec<_>, _>>()?.concat())
}

/// Lists each input's images, with their PTX if `with_text` is set.
pub fn show(options: &Options, with_text: bool) -> Result<String> {
    let mut listing = Listing { text: String::new(), with_text };
    for input in &options.inputs {
        let Input::Object(path) = input else {
            return Err("images are read from objects, libraries and programs".into());
        };
        listing.add_file(path)?;
    }
    if options.inputs.is_empty() { Err("no input files".into()) } else { Ok(listing.text) }
}

struct Listing {
    text: String,
    with_text: bool,
}

impl Listing {
    fn add_file(&mut self, path: &Path) -> Result<()> {
        let read =
            |path: &Path| std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()));
        let (name, data) = (path.display().to_string(), read(path)?);
        let Ok(archive) = ArchiveFile::parse(&*data) else { return self.add_elf(&name, &data) };
        for member in archive.members() {
            let damaged = |error| format!("cannot read {name}: {error}");
            let member = member.map_err(damaged)?;
            let member_name = Path::new(OsStr::from_bytes(member.name()));
            let label = format!("{name}({})", member_name.display());
            if member.is_thin() {
                self.add_elf(&label, &read(&path.with_file_name(member_name))?)?;
            } else {
                self.add_elf(&label, member.data(&*data).map_err(damaged)?)?;
            }
        }
        Ok(())
    }

    fn add_elf(&mut self, name: &str, data: &[u8]) -> Result<()> {
        let elf = ElfFile64::parse(data).map_err(|_| format!("{name} is not a 64-bit ELF file or an archive"))?;
        let manifests = manifests(&elf).map_err(|error| format!("cannot use {name}: {error}"))?;
        if manifests.is_empty() {
            let _ = writeln!(self.text, "{name}: no device images");
        }
        for manifest in &manifests {
            let _ =
                writeln!(self.text, "{name}: image of {}", manifest.files.first().map_or("no file", String::as_str));
            (0..).zip(&manifest.symbols).for_each(|(index, symbol)| self.add_symbol(manifest, index, symbol));
        }
        Ok(())
    }

    fn add_symbol(&mut self, manifest: &Manifest, index: u32, symbol: &Symbol) {
        let is_kernel = manifest.kernels.iter().any(|kernel| kernel.symbol == index);
        let linkage = match symbol.linkage {
            Linkage::Internal if !is_kernel => "static ",
            Linkage::Weak => "weak ",
            _ => "",
        };
        let code = if is_kernel { "kernel" } else { "function" };
        let (what, detail) = match &symbol.body {
            Body::Function { .. } => (code, String::new()),
            Body::Data(_) => ("data", String::new()),
            Body::Variable(variable) if variable.initial == Initial::Link => ("variable", ", link".to_owned()),
            Body::Variable(variable) => ("variable", format!(", {} bytes", variable.size)),
            Body::HostRegion => ("host region", String::new()),
            Body::Unsupported(reason) => (code, format!(", not for a GPU: {reason}")),
        };
        let file = manifest.files.get(symbol.location.file as usize).filter(|_| symbol.location.line > 0);
        let place = file.map(|file| format!(" ({file}:{})", symbol.location.line)).unwrap_or_default();
        let _ = writeln!(self.text, "  {linkage}{what} {}{place}{detail}", symbol.name);
        if let (Body::Function { text, .. } | Body::Data(text), true) = (&symbol.body, self.with_text) {
            text.definition.lines().for_each(|line| self.text.extend(["    ", &line.replace('`', ""), "\n"]));
        }
    }
}
