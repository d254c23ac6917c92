//! Diagnostics as text, in the form that editors and build tools know from GCC and Clang.

use crate::{Diagnostic, Place, Severity, SourceMap, Span};
use std::iter::successors;

const BOLD: &str = "1";
const RED: &str = "1;31";
const GREEN: &str = "1;32";
const BLUE: &str = "1;34";
const MAGENTA: &str = "1;35";
const CYAN: &str = "1;36";

/// Of a longer chain of includes or macros, only this many links at each end are shown.
const CHAIN_ENDS: usize = 4;
/// Of a longer line, only this many bytes on each side of the caret are shown.
const LINE_CONTEXT: usize = 120;

pub(crate) struct Renderer<'a> {
    pub sources: &'a SourceMap,
    pub colour: bool,
    pub output: &'a mut String,
}

impl Renderer<'_> {
    pub fn diagnostic(&mut self, diagnostic: &Diagnostic, is_error: bool) {
        let Diagnostic { severity, place, message, notes } = diagnostic;
        let (label, colour, option) = match severity {
            Severity::Remark => ("remark", BLUE, String::new()),
            Severity::Warning(group) if is_error => ("error", RED, format!(" [-Werror={}]", group.name)),
            Severity::Warning(group) => ("warning", MAGENTA, format!(" [-W{}]", group.name)),
            Severity::Error => ("error", RED, String::new()),
            Severity::Fatal => ("fatal error", RED, String::new()),
        };
        // Remarks come by the hundred, and are read as a list.
        if *severity == Severity::Remark {
            self.headline(place, label, colour, message);
            return notes.iter().for_each(|(place, note)| self.headline(place, "note", CYAN, note));
        }
        let span = if let &Place::Span(span) = place { span } else { Span::NONE };
        self.include_chain(span);
        self.headline(place, label, colour, &format!("{message}{option}"));
        self.excerpt(place);
        self.macro_chain(span);
        for (place, note) in notes {
            self.headline(place, "note", CYAN, note);
            self.excerpt(place);
        }
    }

    fn include_chain(&mut self, span: Span) {
        let sources = self.sources;
        let includer = |span: &Span| sources.included_at(sources.file_of(*span)?);
        for span in outermost_first(successors(includer(&span), includer)) {
            let location = sources.locate(span);
            *self.output += &format!("In file included from {}:{}:\n", location.file, location.line);
        }
    }

    fn macro_chain(&mut self, span: Span) {
        let sources = self.sources;
        let links = successors(Some(span), |&span| sources.macro_call(span));
        for (inner, call) in outermost_first(links.filter_map(|span| Some((span, sources.macro_call(span)?)))) {
            let place = Place::Span(sources.spelling(inner));
            let name = self.text_of(call).unwrap_or_default();
            self.headline(&place, "note", CYAN, &format!("expanded from macro '{name}'"));
            self.excerpt(&place);
        }
    }

    fn text_of(&self, span: Span) -> Option<String> {
        let column = self.sources.locate(self.sources.spelling(span)).column as usize;
        let rest = self.sources.line_text(span)?.get(column - 1..)?;
        Some(String::from_utf8_lossy(rest.get(..(span.end - span.start) as usize)?).into_owned())
    }

    fn headline(&mut self, place: &Place, label: &str, colour: &str, message: &str) {
        let position = match place {
            Place::Nowhere => "ferrycc:".to_owned(),
            Place::Span(span) => {
                let location = self.sources.locate(*span);
                format!("{}:{}:{}:", location.file, location.line, location.column)
            }
            Place::Line { file, line, column: 0 } => format!("{file}:{line}:"),
            Place::Line { file, line, column } => format!("{file}:{line}:{column}:"),
        };
        let label = self.paint(colour, &format!("{label}:"));
        *self.output += &format!("{} {label} {message}\n", self.paint(BOLD, &position));
    }

    fn excerpt(&mut self, place: &Place) {
        let sources = self.sources;
        let (text, line, column, length) = match *place {
            Place::Nowhere => return,
            Place::Span(span) => {
                let span = successors(Some(span), |&span| sources.macro_call(span)).last().unwrap_or(span);
                let location = sources.locate(span);
                (sources.line_text(span), location.line, location.column, span.end.saturating_sub(span.start))
            }
            Place::Line { ref file, line, column } => (sources.presumed_line_text(file, line), line, column, 1),
        };
        let Some(text) = text else { return };
        let start = (column.saturating_sub(1) as usize).min(text.len());
        let shown_end = text.len().min(start + LINE_CONTEXT);
        let end = start + length as usize;
        let end = if end > text.len() { start } else { end.min(shown_end) };
        let before = printable(&text[start.saturating_sub(LINE_CONTEXT)..start]);
        *self.output += &format!("{line:5} | {before}{}\n", printable(&text[start..shown_end]));
        if column > 0 {
            let tildes = "~".repeat(printable(&text[start..end]).chars().count().saturating_sub(1));
            let marks = self.paint(GREEN, &format!("^{tildes}"));
            let gutter = line.to_string().len().max(5);
            *self.output += &format!("{:gutter$} | {}{marks}\n", "", " ".repeat(before.chars().count()));
        }
    }

    fn paint(&self, colour: &str, text: &str) -> String {
        if self.colour { format!("\x1b[{colour}m{text}\x1b[0m") } else { text.to_owned() }
    }
}

fn outermost_first<T>(innermost_first: impl Iterator<Item = T>) -> Vec<T> {
    let mut links: Vec<T> = innermost_first.collect();
    if links.len() > 2 * CHAIN_ENDS {
        links.drain(CHAIN_ENDS..links.len() - CHAIN_ENDS);
    }
    links.reverse();
    links
}

/// Source text without the bytes that would drive a terminal or misplace the caret.
fn printable(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace('\t', "    ").replace(char::is_control, "\u{fffd}")
}
