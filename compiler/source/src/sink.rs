//! Where diagnostics go: filtered, counted and kept in order until the driver prints them.

use crate::render::Renderer;
use crate::warnings::Verdict;
use crate::{Diagnostic, Place, Severity, SourceMap, Span, Warning, WarningLevel, WarningOptions};
use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

#[derive(Clone, Debug)]
pub struct DiagnosticOptions {
    pub warnings: WarningOptions,
    /// `-Wsystem-headers`
    pub warn_in_system_headers: bool,
    /// Stop after this many errors; 0 for never.
    pub error_limit: usize,
    pub colour: bool,
}

impl Default for DiagnosticOptions {
    fn default() -> DiagnosticOptions {
        let warnings = WarningOptions::default();
        DiagnosticOptions { warnings, warn_in_system_headers: false, error_limit: 20, colour: false }
    }
}

/// The sources and the diagnostics of one translation unit. Any thread may report.
#[derive(Debug, Default)]
pub struct Diagnostics {
    pub sources: SourceMap,
    options: DiagnosticOptions,
    /// The warning options from a position in a file onwards, where pragmas changed them.
    regions: BTreeMap<u32, WarningOptions>,
    output: Mutex<String>,
    /// Code that is built in several versions gives the same message for each.
    shown: Mutex<HashSet<String>>,
    errors: AtomicUsize,
    stopped: AtomicBool,
}

impl Diagnostics {
    pub fn new(options: DiagnosticOptions) -> Diagnostics {
        Diagnostics { options, ..Diagnostics::default() }
    }

    pub fn report(&self, diagnostic: Diagnostic) {
        let verdict = match diagnostic.severity {
            Severity::Remark => Verdict::Warn,
            Severity::Warning(group) => self.verdict(group, &diagnostic.place),
            Severity::Error | Severity::Fatal => Verdict::Refuse,
        };
        if verdict == Verdict::Ignore || self.should_stop() {
            return;
        }
        let mut output = self.output.lock().unwrap_or_else(PoisonError::into_inner);
        let start = output.len();
        let mut renderer = Renderer { sources: &self.sources, colour: self.options.colour, output: &mut output };
        let is_error = verdict == Verdict::Refuse;
        if is_error && self.errors.fetch_add(1, Relaxed) == self.options.error_limit && self.options.error_limit > 0 {
            renderer.diagnostic(&Diagnostic::fatal(Place::Nowhere, "too many errors [-fmax-errors=]"), true);
            self.stopped.store(true, Relaxed);
            return;
        }
        renderer.diagnostic(&diagnostic, is_error);
        if !self.shown.lock().unwrap_or_else(PoisonError::into_inner).insert(output[start..].to_owned()) {
            output.truncate(start);
        }
        self.stopped.fetch_or(diagnostic.severity == Severity::Fatal, Relaxed);
    }

    pub fn error(&self, place: impl Into<Place>, message: impl Into<String>) {
        self.report(Diagnostic::error(place, message));
    }

    pub fn warn(&self, group: Warning, place: impl Into<Place>, message: impl Into<String>) {
        self.report(Diagnostic::warning(group, place, message));
    }

    /// Whether a warning of this group would be shown here: for checks that are costly to make.
    pub fn is_enabled(&self, group: Warning, span: Span) -> bool {
        self.verdict(group, &span.into()) != Verdict::Ignore
    }

    pub fn has_errors(&self) -> bool {
        self.error_count() > 0
    }

    pub fn error_count(&self) -> usize {
        self.errors.load(Relaxed)
    }

    /// True after a fatal error or too many errors: nothing more will be shown.
    #[inline]
    pub fn should_stop(&self) -> bool {
        self.stopped.load(Relaxed)
    }

    /// The text of everything reported since the last call.
    pub fn take_output(&self) -> String {
        std::mem::take(&mut self.output.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// The warning options in force at `span`.
    pub fn warnings_at(&self, mut span: Span) -> &WarningOptions {
        while let Some(file) = self.sources.file_of(span).filter(|_| !self.regions.is_empty()) {
            let range = self.sources.start_of(file)..=self.sources.file_position(span.start);
            if let Some((_, warnings)) = self.regions.range(range).next_back() {
                return warnings;
            }
            span = self.sources.included_at(file).unwrap_or(Span::NONE);
        }
        &self.options.warnings
    }

    /// Puts `warnings` in force after `span`, in its file and in the rest of the files that include it.
    pub fn set_warnings_after(&mut self, mut span: Span, warnings: &WarningOptions) {
        while let Some(file) = self.sources.file_of(span) {
            self.regions.insert(self.sources.file_position(span.start) + 1, warnings.clone());
            span = self.sources.included_at(file).unwrap_or(Span::NONE);
        }
    }

    fn verdict(&self, group: Warning, place: &Place) -> Verdict {
        let &Place::Span(span) = place else { return self.options.warnings.verdict(group) };
        let verdict = self.warnings_at(span).verdict(group);
        let shown_anywhere = self.options.warn_in_system_headers || group.level == WarningLevel::Always;
        let is_hidden = verdict != Verdict::Ignore && !shown_anywhere && self.sources.is_in_system_header(span);
        if is_hidden { Verdict::Ignore } else { verdict }
    }
}
