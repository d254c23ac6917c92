//! The address space of spans.
//!
//! Each inclusion of a file takes the next free range of the lower half. Each macro expansion takes a range of the
//! upper half as long as the macro's body, so the span of a token from that body tells both where it was spelt and
//! where it was expanded. Tokens from a macro's arguments keep the spans they came with.

use crate::Span;
use std::sync::{Arc, OnceLock};

const FIRST_EXPANSION: u32 = 1 << 31;

/// The bytes of a file, shared by all its inclusions.
#[derive(Debug)]
pub struct FileText {
    bytes: Vec<u8>,
    line_starts: OnceLock<Vec<u32>>,
}

impl FileText {
    /// Drops a byte-order mark, and makes every line end in a line feed.
    pub fn new(mut bytes: Vec<u8>) -> Arc<FileText> {
        if bytes.starts_with(b"\xef\xbb\xbf") {
            bytes.drain(..3);
        }
        if memchr::memchr(b'\r', &bytes).is_some() {
            bytes.dedup_by(|next, previous| {
                let is_pair = (*previous, *next) == (b'\r', b'\n');
                if is_pair {
                    *previous = b'\n';
                }
                is_pair
            });
            bytes.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        }
        if bytes.last() != Some(&b'\n') {
            bytes.push(b'\n');
        }
        Arc::new(FileText { bytes, line_starts: OnceLock::new() })
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            std::iter::once(0).chain(memchr::memchr_iter(b'\n', &self.bytes).map(|end| end as u32 + 1)).collect()
        })
    }

    /// The line that holds `offset`, from 1, and the column in it, from 1.
    fn line_and_column(&self, offset: u32) -> (u32, u32) {
        let starts = self.line_starts();
        let line = starts.partition_point(|&start| start <= offset);
        (line as u32, offset - starts[line - 1] + 1)
    }

    fn line(&self, line: u32) -> Option<&[u8]> {
        let bounds = self.line_starts().get(line.checked_sub(1)? as usize..=line as usize)?;
        Some(&self.bytes[bounds[0] as usize..bounds[1] as usize - 1])
    }
}

/// One inclusion of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId(u32);

#[derive(Debug)]
struct File {
    start: u32,
    text: Arc<FileText>,
    included_at: Span,
    /// How each stretch of the file presents itself. The first starts at line 1; `#line` adds the others.
    stretches: Vec<Stretch>,
}

#[derive(Debug)]
struct Stretch {
    first_line: u32,
    presumed_line: u32,
    name: Arc<str>,
    is_system: bool,
}

#[derive(Clone, Copy, Debug)]
struct Expansion {
    start: u32,
    body_start: u32,
    /// The macro's name, where it was used.
    call: Span,
    /// Where the outermost macro around this one was used.
    file_position: u32,
}

/// A presumed position: after `#line`, and where the outermost macro was used. Lines and columns count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location<'a> {
    pub file: &'a str,
    pub line: u32,
    pub column: u32,
    pub is_system: bool,
}

#[derive(Debug)]
pub struct SourceMap {
    files: Vec<File>,
    expansions: Vec<Expansion>,
    next_file_start: u32,
    next_expansion_start: u32,
}

impl Default for SourceMap {
    fn default() -> SourceMap {
        SourceMap { files: vec![], expansions: vec![], next_file_start: 1, next_expansion_start: FIRST_EXPANSION }
    }
}

impl SourceMap {
    /// Where `span` starts. [`Span::NONE`] is at line 0 of a file with no name.
    pub fn locate(&self, span: Span) -> Location<'_> {
        self.locate_position(self.file_position(span.start))
    }

    /// Whether `span` was spelt in a system header, be it in the body of a macro that the user expanded.
    pub fn is_in_system_header(&self, span: Span) -> bool {
        self.locate(span).is_system || self.locate(self.spelling(span)).is_system
    }

    /// Whether `span` starts in the body of a macro.
    pub fn is_from_macro(&self, span: Span) -> bool {
        span.start >= FIRST_EXPANSION
    }

    /// The name of the file that the compiler was asked to compile.
    pub fn main_file_name(&self) -> &str {
        self.files.first().map_or("", |file| &file.stretches[0].name)
    }

    /// Enters one inclusion of a file, and returns it with the position of its first byte. Fails if the address
    /// space is full.
    pub fn add_file(
        &mut self,
        name: Arc<str>,
        text: Arc<FileText>,
        included_at: Span,
        is_system: bool,
    ) -> Option<(FileId, u32)> {
        let start = self.next_file_start;
        let end = start.checked_add(u32::try_from(text.bytes.len() + 1).ok()?)?;
        self.next_file_start = (end < FIRST_EXPANSION).then_some(end)?;
        let stretches = vec![Stretch { first_line: 1, presumed_line: 1, name, is_system }];
        self.files.push(File { start, text, included_at, stretches });
        Some((FileId(self.files.len() as u32 - 1), start))
    }

    /// Enters an expansion of the macro whose name was used at `call`. Adding the result, with wrapping, to a span
    /// within `body` gives that span in this expansion. Fails if the address space is full.
    #[inline]
    pub fn add_expansion(&mut self, call: Span, body: Span) -> Option<u32> {
        let start = self.next_expansion_start;
        self.next_expansion_start = start.checked_add(body.end - body.start + 1)?;
        let file_position = self.file_position(call.start);
        self.expansions.push(Expansion { start, body_start: body.start, call, file_position });
        Some(start.wrapping_sub(body.start))
    }

    /// Makes the line that holds `position` present itself as `line` of `name` (C17 6.10.4).
    pub fn presume(&mut self, position: u32, line: u32, name: Option<Arc<str>>, is_system: Option<bool>) {
        let position = self.file_position(position);
        let Some(id) = self.file_at(position) else { return };
        let file = &mut self.files[id.0 as usize];
        let last = &file.stretches[file.stretches.len() - 1];
        file.stretches.push(Stretch {
            first_line: file.text.line_and_column(position - file.start).0,
            presumed_line: line,
            name: name.unwrap_or_else(|| last.name.clone()),
            is_system: is_system.unwrap_or(last.is_system),
        });
    }

    /// The inclusion that holds `span`, or the use of the outermost macro around it.
    pub fn file_of(&self, span: Span) -> Option<FileId> {
        self.file_at(self.file_position(span.start))
    }

    /// The `#include` that brought in `file`.
    pub fn included_at(&self, file: FileId) -> Option<Span> {
        Some(self.files[file.0 as usize].included_at).filter(|span| !span.is_none())
    }

    pub(crate) fn start_of(&self, file: FileId) -> u32 {
        self.files[file.0 as usize].start
    }

    #[inline]
    pub(crate) fn file_position(&self, position: u32) -> u32 {
        self.expansion_at(position).map_or(position, |expansion| expansion.file_position)
    }

    /// Where the text of `span` stands in a file: for a token of a macro, in its definition.
    pub(crate) fn spelling(&self, span: Span) -> Span {
        let Some(expansion) = self.expansion_at(span.start) else { return span };
        let start = span.start - expansion.start + expansion.body_start;
        Span::new(start, start.saturating_add(span.end.saturating_sub(span.start)))
    }

    /// The name of the macro whose body holds `span`, where it was used.
    pub(crate) fn macro_call(&self, span: Span) -> Option<Span> {
        self.expansion_at(span.start).map(|expansion| expansion.call)
    }

    /// The text of the line on which `span` was spelt.
    pub(crate) fn line_text(&self, span: Span) -> Option<&[u8]> {
        let position = self.spelling(span).start;
        let file = &self.files[self.file_at(position)?.0 as usize];
        file.text.line(file.text.line_and_column(position - file.start).0)
    }

    /// The text of a line, unless `#line` makes it doubtful which line is meant.
    pub(crate) fn presumed_line_text(&self, name: &str, line: u32) -> Option<&[u8]> {
        let file = self.files.iter().find(|file| &*file.stretches[0].name == name)?;
        file.stretches
            .iter()
            .all(|stretch| stretch.first_line == stretch.presumed_line)
            .then(|| file.text.line(line))?
    }

    fn locate_position(&self, position: u32) -> Location<'_> {
        let Some(id) = self.file_at(position) else {
            return Location { file: "", line: 0, column: 0, is_system: false };
        };
        let file = &self.files[id.0 as usize];
        let (line, column) = file.text.line_and_column(position - file.start);
        let stretch = &file.stretches[file.stretches.partition_point(|stretch| stretch.first_line <= line) - 1];
        let line = stretch.presumed_line.wrapping_add(line - stretch.first_line);
        Location { file: &stretch.name, line, column, is_system: stretch.is_system }
    }

    fn file_at(&self, position: u32) -> Option<FileId> {
        let count = self.files.partition_point(|file| file.start <= position);
        count.checked_sub(1).map(|index| FileId(index as u32))
    }

    #[inline]
    fn expansion_at(&self, position: u32) -> Option<&Expansion> {
        if position < FIRST_EXPANSION {
            return None;
        }
        // While preprocessing, the expansion in question is nearly always one of the last few.
        let recent = self.expansions.iter().rev().take(8).find(|expansion| expansion.start <= position);
        recent.or_else(|| {
            let count = self.expansions.partition_point(|expansion| expansion.start <= position);
            self.expansions.get(count.checked_sub(1)?)
        })
    }
}
