use crate::{Span, Warning};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// An account of what the optimiser did.
    Remark,
    Warning(Warning),
    Error,
    /// An error after which nothing more is reported.
    Fatal,
}

/// What a message points at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    Nowhere,
    Span(Span),
    /// A presumed position, as back ends keep it. Lines and columns count from 1; column 0 is unknown.
    Line {
        file: String,
        line: u32,
        column: u32,
    },
}

impl Place {
    pub fn line(file: impl Into<String>, line: u32, column: u32) -> Place {
        Place::Line { file: file.into(), line, column }
    }
}

impl From<Span> for Place {
    fn from(span: Span) -> Place {
        if span.is_none() { Place::Nowhere } else { Place::Span(span) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use = "pass it to `Diagnostics::report`"]
pub struct Diagnostic {
    pub severity: Severity,
    pub place: Place,
    pub message: String,
    pub notes: Vec<(Place, String)>,
}

impl Diagnostic {
    pub fn new(severity: Severity, place: impl Into<Place>, message: impl Into<String>) -> Diagnostic {
        Diagnostic { severity, place: place.into(), message: message.into(), notes: Vec::new() }
    }

    pub fn error(place: impl Into<Place>, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Severity::Error, place, message)
    }

    pub fn fatal(place: impl Into<Place>, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Severity::Fatal, place, message)
    }

    pub fn warning(group: Warning, place: impl Into<Place>, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Severity::Warning(group), place, message)
    }

    pub fn remark(place: impl Into<Place>, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Severity::Remark, place, message)
    }

    pub fn note(mut self, place: impl Into<Place>, message: impl Into<String>) -> Diagnostic {
        self.notes.push((place.into(), message.into()));
        self
    }

    /// Appends "; did you mean 'NAME'?" if there is a name: see [`did_you_mean`](crate::did_you_mean).
    pub fn suggest(mut self, name: Option<&str>) -> Diagnostic {
        if let Some(name) = name {
            self.message += &format!("; did you mean '{name}'?");
        }
        self
    }
}
