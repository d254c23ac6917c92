//! How the driver fails, and how it warns of what has no place in a source file.

use crate::options::Options;
use crate::output;
use ferry_source::{Diagnostics, Place, Warning};
use std::panic::{self, AssertUnwindSafe};

#[derive(Debug)]
pub enum Failure {
    Message(String),
    /// The reason has been shown, or is among a translation unit's diagnostics.
    Reported,
    /// A fault of the compiler's own, which has been shown.
    Internal,
}

pub type Result<T> = std::result::Result<T, Failure>;

impl From<String> for Failure {
    fn from(message: String) -> Failure {
        Failure::Message(message)
    }
}

impl From<&str> for Failure {
    fn from(message: &str) -> Failure {
        Failure::Message(message.to_owned())
    }
}

/// Fails if an error has been reported.
pub fn check(diagnostics: &Diagnostics) -> Result<()> {
    if diagnostics.has_errors() { Err(Failure::Reported) } else { Ok(()) }
}

/// Shows warnings, and fails if the options make errors of them.
pub fn warn(options: &Options, warnings: &[(Warning, String)]) -> Result<()> {
    let diagnostics = Diagnostics::new(options.diagnostics.clone());
    for (group, message) in warnings {
        diagnostics.warn(*group, Place::Nowhere, message);
    }
    output::show(&diagnostics.take_output());
    check(&diagnostics)
}

/// Shows a fault of the compiler's own.
pub fn internal(fault: impl std::fmt::Display) -> Failure {
    let advice = "this is a bug in Ferry; please report it, with the command and its output under -E";
    output::show(&format!("ferrycc: internal compiler error: {fault}\nferrycc: note: {advice}\n"));
    Failure::Internal
}

pub fn report_panics_as_internal_errors() {
    panic::set_hook(Box::new(|panic| {
        let message = panic.payload_as_str().unwrap_or("a panic");
        let place = panic.location().map(|place| format!(" (at {place})")).unwrap_or_default();
        let mut text = format!("{message}{place}");
        let backtrace = std::backtrace::Backtrace::capture();
        if backtrace.status() == std::backtrace::BacktraceStatus::Captured {
            text += &format!("\n{backtrace}");
        }
        internal(text);
    }));
}

pub fn catch_panic<T>(action: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(action)).unwrap_or(Err(Failure::Internal))
}
