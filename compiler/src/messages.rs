//! Passes on what the phases after the front end have to say.

use crate::failure::{self, Result};
use crate::options::Options;
use ferry_ir::{Message, MessageKind, Module};
use ferry_source::{Diagnostic, Diagnostics, Place, Severity, Warning, WarningLevel};

/// Something will not run on a device as it was written.
pub const OFFLOAD: Warning = Warning::new("offload", WarningLevel::Default);

/// Reports messages whose locations are in `module`, and fails if there has been an error.
pub fn report(messages: Vec<Message>, module: &Module, options: &Options, diagnostics: &Diagnostics) -> Result<()> {
    let mut reports: Vec<Diagnostic> = Vec::new();
    for Message { kind, loc, text } in messages {
        let file = module.files.get(loc.file as usize).filter(|_| loc.line > 0);
        let place = file.map_or(Place::Nowhere, |file| Place::line(file, loc.line, loc.column));
        match (kind, reports.last_mut()) {
            (MessageKind::Error, _) => reports.push(Diagnostic::error(place, text)),
            (MessageKind::Warning, _) => reports.push(Diagnostic::warning(OFFLOAD, place, text)),
            (MessageKind::Note, Some(last)) => last.notes.push((place, text)),
            (MessageKind::Remark | MessageKind::Note, _) => reports.push(Diagnostic::remark(place, text)),
        }
    }
    reports.retain(|report| options.remarks || report.severity != Severity::Remark);
    reports.into_iter().for_each(|report| diagnostics.report(report));
    failure::check(diagnostics)
}
