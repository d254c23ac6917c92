//! Finds and reads headers. Each path is tried on disk at most once.

use crate::lexer::replace_trigraphs;
use crate::{IncludeDir, Options, Symbol, limits};
use ferry_source::FileText;
use include_dir::{Dir, include_dir};
use rustc_hash::FxHashMap;
use std::cell::Cell;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

/// The headers that C asks of the compiler rather than of the library.
pub static FREESTANDING_HEADERS: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/../include");

/// The folder that embedded headers seem to be in.
pub const EMBEDDED_FOLDER: &str = "<ferry>";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dependency {
    pub path: PathBuf,
    pub is_system: bool,
}

/// One file, by however many paths it is reached.
pub(crate) struct Header {
    pub text: Arc<FileText>,
    /// `#pragma once`
    pub once: Cell<bool>,
    /// The whole file is inside `#ifndef` of this name.
    pub guard: Cell<Option<Symbol>>,
    /// Whether it is among the dependencies, or need not be.
    is_listed: Cell<bool>,
}

impl Header {
    pub fn new(bytes: Vec<u8>, options: &Options) -> Rc<Header> {
        let has_trigraphs = options.trigraphs && memchr::memmem::find(&bytes, b"??").is_some();
        let text = FileText::new(if has_trigraphs { replace_trigraphs(&bytes) } else { bytes });
        Rc::new(Header { text, once: Cell::new(false), guard: Cell::new(None), is_listed: Cell::new(false) })
    }
}

pub(crate) struct Found {
    pub header: Rc<Header>,
    pub path: PathBuf,
    pub is_system: bool,
    /// The entry of the search path at which `#include_next` goes on.
    pub next_dir: usize,
}

pub(crate) struct Headers<'a> {
    options: &'a Options,
    by_path: FxHashMap<OsString, Option<Rc<Header>>>,
    by_inode: FxHashMap<(u64, u64), Rc<Header>>,
    pub dependencies: Vec<Dependency>,
}

impl<'a> Headers<'a> {
    pub fn new(options: &'a Options) -> Headers<'a> {
        Headers { options, by_path: FxHashMap::default(), by_inode: FxHashMap::default(), dependencies: Vec::new() }
    }

    /// The entry of the search path at which the search for `<name>` starts.
    pub fn first_angled_dir(&self) -> usize {
        self.options.include_path.iter().take_while(|dir| matches!(dir, IncludeDir::Quote(_))).count()
    }

    /// Looks in the folder `beside`, if there is one, and then in the search path from `first_dir` on.
    pub fn find(&mut self, name: &Path, beside: Option<&Path>, first_dir: usize) -> io::Result<Option<Found>> {
        if let Some(Ok(inside)) = beside.map(|folder| folder.strip_prefix(EMBEDDED_FOLDER)) {
            return self.find(&without_dots(&inside.join(name)), None, first_dir);
        }
        if let Some(path) = beside.or(name.is_absolute().then_some(Path::new(""))).map(|folder| folder.join(name))
            && let Some(header) = self.read_from_disk(&path)?
        {
            return Ok(Some(Found { header, path, is_system: false, next_dir: 0 }));
        }
        for (index, dir) in self.options.include_path.iter().enumerate().skip(first_dir) {
            let (header, path) = match dir {
                IncludeDir::Quote(folder) | IncludeDir::User(folder) | IncludeDir::System(folder) => {
                    let path = folder.join(name);
                    (self.read_from_disk(&path)?, path)
                }
                IncludeDir::Embedded(dir) => {
                    let Some(file) = dir.get_file(name) else { continue };
                    let path = Path::new(EMBEDDED_FOLDER).join(name);
                    (self.read_embedded(&path, file.contents()), path)
                }
            };
            if let Some(header) = header {
                let is_system = matches!(dir, IncludeDir::System(_) | IncludeDir::Embedded(_));
                return Ok(Some(Found { header, path, is_system, next_dir: index + 1 }));
            }
        }
        Ok(None)
    }

    pub fn add_dependency(&mut self, found: &Found) {
        if !found.header.is_listed.replace(true) {
            self.dependencies.push(Dependency { path: found.path.clone(), is_system: found.is_system });
        }
    }

    fn read_embedded(&mut self, path: &Path, contents: &[u8]) -> Option<Rc<Header>> {
        let header = self.by_path.entry(path.into()).or_default();
        header.get_or_insert_with(|| Header::new(contents.to_vec(), self.options)).is_listed.set(true);
        header.clone()
    }

    fn read_from_disk(&mut self, path: &Path) -> io::Result<Option<Rc<Header>>> {
        if let Some(known) = self.by_path.get(path.as_os_str()) {
            return Ok(known.clone());
        }
        let header = match self.open(path) {
            Ok(header) => Some(header),
            Err(error) if is_absence(&error) => None,
            Err(error) => return Err(io::Error::other(format!("cannot read '{}': {error}", path.display()))),
        };
        self.by_path.insert(path.into(), header.clone());
        Ok(header)
    }

    fn open(&mut self, path: &Path) -> io::Result<Rc<Header>> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        let inode = (metadata.dev(), metadata.ino());
        if let Some(known) = self.by_inode.get(&inode) {
            return Ok(known.clone());
        }
        let header = Header::new(read_source(file, metadata.len())?, self.options);
        self.by_inode.insert(inode, header.clone());
        Ok(header)
    }
}

/// Embedded folders have no `.` and `..` entries.
fn without_dots(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut plain, component| {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = plain.pop(),
            _ => plain.push(component),
        }
        plain
    })
}

fn is_absence(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::IsADirectory)
}

/// Reads a source file of about `size` bytes, and refuses one that is too big or not in an ASCII-based encoding.
pub fn read_source(file: impl Read, size: u64) -> io::Result<Vec<u8>> {
    let too_big = || io::Error::other(format!("it is larger than the limit of {} MiB", limits::FILE_SIZE >> 20));
    if size > limits::FILE_SIZE {
        return Err(too_big());
    }
    let mut bytes = Vec::with_capacity(size as usize + 1);
    if file.take(limits::FILE_SIZE + 1).read_to_end(&mut bytes)? as u64 > limits::FILE_SIZE {
        return Err(too_big());
    }
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        return Err(io::Error::other("it is in UTF-16; save it as UTF-8"));
    }
    Ok(bytes)
}
