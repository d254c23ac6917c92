//! Source files, spans and diagnostics, for every part of the compiler.
//!
//! One [`Diagnostics`] serves one translation unit. It owns that unit's [`SourceMap`], which the preprocessor
//! fills and everything after it only reads.

mod diagnostic;
mod map;
mod render;
mod sink;
mod span;
mod suggest;
mod warnings;

pub use diagnostic::{Diagnostic, Place, Severity};
pub use map::{FileId, FileText, Location, SourceMap};
pub use sink::{DiagnosticOptions, Diagnostics};
pub use span::Span;
pub use suggest::did_you_mean;
pub use warnings::{Warning, WarningLevel, WarningOptions};
