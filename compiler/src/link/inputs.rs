//! Looks into the linker's inputs, so that the runtime is linked when they need it, with or without a flag.

use crate::options::{Input, Options};
use object::read::archive::ArchiveFile;
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectKind, ObjectSymbol, ReadCache, ReadRef};
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The objects and libraries that the command names, however it names them.
pub fn files(options: &Options, folders: &[PathBuf]) -> Vec<PathBuf> {
    let library = |name: &str| {
        let names = match name.strip_prefix(':') {
            Some(file) => vec![file.to_owned()],
            None => vec![format!("lib{name}.so"), format!("lib{name}.a")],
        };
        // `-static` or `-Bstatic` may choose the archive, so both count.
        let present =
            |folder: &PathBuf| names.iter().map(|name| folder.join(name)).filter(|path| path.exists()).collect();
        folders.iter().map(present).find(|found: &Vec<_>| !found.is_empty()).unwrap_or_default()
    };
    let files_of = |input: &Input| match input {
        Input::Source(_) => Vec::new(),
        Input::Object(path) => vec![path.clone()],
        Input::Library(name) => library(name),
        Input::LinkerArgument(word) => word.strip_prefix("-l").map_or_else(|| vec![word.into()], library),
    };
    options.inputs.iter().flat_map(files_of).filter(|path| path.is_file()).collect()
}

pub fn need_runtime(objects: &[Vec<u8>], files: &[PathBuf]) -> bool {
    objects.iter().any(|object| object_needs_runtime(&object[..])) || files.iter().any(|path| file_needs_runtime(path))
}

/// What cannot be read is left for the linker to complain of.
fn file_needs_runtime(path: &Path) -> bool {
    let Ok(file) = File::open(path).map(ReadCache::new) else { return false };
    let Ok(archive) = ArchiveFile::parse(&file) else { return object_needs_runtime(&file) };
    archive.members().map_while(Result::ok).any(|member| match member.file_range() {
        _ if member.is_thin() => {
            let file = File::open(path.with_file_name(OsStr::from_bytes(member.name())));
            file.is_ok_and(|file| object_needs_runtime(&ReadCache::new(file)))
        }
        (offset, size) => object_needs_runtime(file.range(offset, size)),
    })
}

/// A shared library brings along what it needs itself.
fn object_needs_runtime<'a>(data: impl ReadRef<'a>) -> bool {
    let Ok(object) = ElfFile64::<LittleEndian, _>::parse(data) else { return false };
    let mut imports = object.symbols().filter(|symbol| symbol.is_undefined()).filter_map(|symbol| symbol.name().ok());
    object.kind() == ObjectKind::Relocatable && imports.any(is_runtime_symbol)
}

fn is_runtime_symbol(name: &str) -> bool {
    let is_routine = || ferry_abi::api::bound_name(name.trim_end_matches('_')).is_some();
    name.starts_with("ferry_")
        || name.starts_with("GOMP_")
        || ((name.starts_with("omp_") || name.starts_with("acc_")) && is_routine())
}
