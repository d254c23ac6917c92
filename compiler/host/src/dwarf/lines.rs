//! The line table.

use ferry_ir::{Loc, Module};
use gimli::write::{Address, FileId, LineProgram, LineString};
use gimli::{Encoding, LineEncoding};

use crate::code::Code;

pub struct Lines<'a> {
    paths: &'a [String],
    pub program: LineProgram,
    /// Only the files in use are listed.
    files: Vec<Option<FileId>>,
}

/// A DWARF string can neither be empty here nor hold a zero.
fn path(text: &str) -> LineString {
    LineString::String(if text.is_empty() { ".".into() } else { text.replace('\0', "").into() })
}

impl<'a> Lines<'a> {
    pub fn new(module: &'a Module, encoding: Encoding, directory: &str) -> Lines<'a> {
        let main = path(module.files.first().map_or("", String::as_str));
        let program = LineProgram::new(encoding, LineEncoding::default(), path(directory), None, main, None);
        Lines { paths: &module.files, program, files: vec![None; module.files.len()] }
    }

    pub fn file(&mut self, loc: Loc) -> Option<FileId> {
        let name = self.paths.get(loc.file as usize).filter(|_| loc.line != 0)?;
        let directory = self.program.default_directory();
        Some(*self.files[loc.file as usize].get_or_insert_with(|| self.program.add_file(path(name), directory, None)))
    }

    /// The prologue belongs to the line that declares the function.
    pub fn add_function(&mut self, start: Address, declared: Loc, code: &Code) {
        if declared.line == 0 && code.lines.iter().all(|(_, loc)| loc.line == 0) {
            return;
        }
        self.program.begin_sequence(Some(start));
        let mut last = None;
        for (index, &(offset, loc)) in [(0, declared)].iter().chain(&code.lines).enumerate() {
            let prologue_end = index == 1;
            // One row for each run of a line: a debugger would stop again at each further one.
            let is_new = last.replace((loc.file, loc.line)) != Some((loc.file, loc.line)) || prologue_end;
            let Some(file) = self.file(loc).filter(|_| is_new) else { continue };
            let row = self.program.row();
            row.address_offset = offset.into();
            (row.file, row.line, row.column) = (file, loc.line.into(), loc.column.into());
            row.prologue_end = prologue_end;
            self.program.generate_row();
        }
        self.program.end_sequence(code.bytes.len() as u64);
    }
}
