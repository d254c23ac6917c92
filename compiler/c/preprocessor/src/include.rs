//! Entering and leaving files (C17 6.10.2).

use crate::headers::{Found, Header};
use crate::lexer::Lexer;
use crate::stream::Preprocessor;
use crate::{Dependency, Options, Punct, Token, TokenKind, limits, predefined};
use ferry_source::Span;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub(crate) struct OpenFile {
    pub lexer: Lexer,
    pub found: Found,
    /// Where its first token is: only a conditional that starts here can be an include guard.
    pub first_token: u32,
    /// How many conditionals were open when it was entered.
    pub outer_conditionals: usize,
}

impl OpenFile {
    pub fn empty(options: &Options) -> OpenFile {
        let found = in_memory("", Vec::new(), options);
        OpenFile {
            lexer: Lexer::new(found.header.text.clone(), 0, options),
            found,
            first_token: 0,
            outer_conditionals: 0,
        }
    }
}

/// Before the token at `output_index`, reading went on at `position`, in a new file or back in an old one.
pub(crate) struct FileChange {
    pub output_index: usize,
    pub position: u32,
    pub is_return: bool,
}

/// A header's name with its delimiters.
pub(crate) struct HeaderName {
    pub spelling: Vec<u8>,
    pub span: Span,
}

impl HeaderName {
    fn path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.spelling[1..self.spelling.len() - 1]))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Search {
    FromStart,
    /// `#include_next`
    AfterCurrent,
}

fn in_memory(name: &str, text: Vec<u8>, options: &Options) -> Found {
    Found { header: Header::new(text, options), path: PathBuf::from(name), is_system: false, next_dir: 0 }
}

impl Preprocessor<'_> {
    /// Opens the main file, and in front of it the definitions that the compiler and the options make.
    pub fn enter_main_file(&mut self, name: &str, text: Vec<u8>) {
        self.enter(in_memory(name, text, self.options), Span::NONE);
        self.includers.clear();
        self.enter(in_memory("<command-line>", predefined::from_options(self.options), self.options), Span::NONE);
        self.enter(in_memory("<built-in>", predefined::built_in(self.options), self.options), Span::NONE);
    }

    pub fn include_directive(&mut self, directive: Token, search: Search) {
        let written = self.file.lexer.header_name();
        let mut line = self.rest_of_line();
        let name = match written {
            Some((spelling, span)) => {
                self.warn_of_extra_tokens(&line);
                Some(HeaderName { spelling, span })
            }
            None => {
                line = self.expand_line(line);
                self.header_name_in(&line)
            }
        };
        self.recycle(line);
        let Some(name) = name.filter(|name| name.spelling.len() > 2) else {
            return self.error(directive.span, "expected \"FILE\" or <FILE>");
        };
        match self.find_header(&name, search) {
            Some(found) => self.include(found, name.span),
            None => self.report_missing(name.path(), name.span),
        }
    }

    /// The header name that `tokens` spell.
    pub fn header_name_in(&self, tokens: &[Token]) -> Option<HeaderName> {
        let (first, last) = (tokens.first()?, tokens.last()?);
        let spelling = self.spell_all(tokens);
        let is_quoted = tokens.len() == 1 && first.kind == TokenKind::String && spelling[0] == b'"';
        (is_quoted || (first.is(Punct::Less) && last.is(Punct::Greater)))
            .then(|| HeaderName { spelling, span: first.span.to(last.span) })
    }

    pub fn find_header(&mut self, name: &HeaderName, search: Search) -> Option<Found> {
        let current = &self.file.found;
        let (beside, first_dir) = match search {
            Search::AfterCurrent if self.includers.is_empty() => (None, self.headers.first_angled_dir()),
            Search::AfterCurrent => (None, current.next_dir),
            Search::FromStart if name.spelling[0] == b'"' => (current.path.parent(), 0),
            Search::FromStart => (None, self.headers.first_angled_dir()),
        };
        let found = self.headers.find(name.path(), beside, first_dir);
        let mut found = found.map_err(|error| self.fatal(name.span, error.to_string())).ok()??;
        found.is_system |= self.file.found.is_system;
        Some(found)
    }

    /// At the end of a file: goes back to the file that included it, if there is one.
    #[cold]
    pub fn leave_file(&mut self) -> bool {
        if let Some(comment) = self.file.lexer.unclosed_comment.take() {
            self.error(comment, "unterminated comment");
        }
        for conditional in self.conditionals.split_off(self.file.outer_conditionals) {
            self.error(conditional.span, "this conditional has no #endif");
        }
        let Some(includer) = self.includers.pop().filter(|_| !self.halted) else { return false };
        self.file = includer;
        self.note_file_change(true);
        if self.includers.is_empty() {
            self.enter_forced_include();
        }
        true
    }

    fn enter_forced_include(&mut self) {
        let start = Span::new(self.file.lexer.position(), self.file.lexer.position());
        while let Some(name) =
            self.options.forced_includes.get(self.forced_includes).filter(|_| self.includers.is_empty())
        {
            self.forced_includes += 1;
            match self.headers.find(name, Some(Path::new("")), 0) {
                Ok(Some(found)) => self.include(found, start),
                Ok(None) => self.report_missing(name, Span::NONE),
                Err(error) => self.fatal(Span::NONE, error.to_string()),
            }
        }
    }

    fn report_missing(&mut self, name: &Path, span: Span) {
        if self.options.allow_missing_headers {
            self.headers.dependencies.push(Dependency { path: name.to_owned(), is_system: false });
        } else if name.to_string_lossy().ends_with("intrin.h") {
            let advice = "use the program's portable code, which '#pragma omp simd' can put on SIMD lanes";
            self.fatal(span, format!("{}: Ferry has no x86 intrinsics; {advice}", name.display()));
        } else {
            self.fatal(span, format!("{}: No such file or directory", name.display()));
        }
    }

    fn include(&mut self, found: Found, span: Span) {
        self.headers.add_dependency(&found);
        let header = &found.header;
        if header.once.get() || header.guard.get().is_some_and(|guard| self.is_defined(guard)) {
            return;
        }
        if self.includers.len() >= limits::INCLUDE_DEPTH {
            return self.fatal(span, format!("#include is nested more than {} deep", limits::INCLUDE_DEPTH));
        }
        if self.file_changes.len() / 2 >= limits::INCLUSIONS {
            return self.fatal(span, format!("more than {} files are included", limits::INCLUSIONS));
        }
        self.enter(found, span);
    }

    fn enter(&mut self, found: Found, included_at: Span) {
        let text = found.header.text.clone();
        let name = found.path.to_string_lossy().into();
        let Some((_, base)) = self.diagnostics.sources.add_file(name, text.clone(), included_at, found.is_system)
        else {
            return self.fatal(included_at, "the translation unit is larger than the limit of 2 GiB");
        };
        if self.halted {
            return;
        }
        let lexer = Lexer::new(text, base, self.options);
        let file = OpenFile { lexer, found, first_token: 0, outer_conditionals: self.conditionals.len() };
        self.includers.push(std::mem::replace(&mut self.file, file));
        self.note_file_change(false);
        self.file.lexer.skip_blanks();
        self.file.first_token = self.file.lexer.position();
    }

    fn note_file_change(&mut self, is_return: bool) {
        if is_return {
            self.file.lexer.skip_blanks();
        }
        let position = self.file.lexer.position();
        self.file_changes.push(FileChange { output_index: self.output.len(), position, is_return });
    }
}
