//! The groups of the preprocessor's warnings.

use ferry_source::{Warning, WarningLevel};

pub const CPP: Warning = Warning::new("cpp", WarningLevel::Always);
pub const DATE_TIME: Warning = Warning::new("date-time", WarningLevel::Named);
pub const EXTRA_TOKENS: Warning = Warning::new("endif-labels", WarningLevel::Default);
pub const MACRO_REDEFINED: Warning = Warning::new("macro-redefined", WarningLevel::Default);
pub const PRAGMAS: Warning = Warning::new("pragmas", WarningLevel::Default);
pub const UNDEF: Warning = Warning::new("undef", WarningLevel::Named);
pub const UNKNOWN_PRAGMAS: Warning = Warning::new("unknown-pragmas", WarningLevel::All);
