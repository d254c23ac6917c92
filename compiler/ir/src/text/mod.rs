//! The text form. Printing, parsing and printing again gives the same text. Debug types and variables are left out.
//!
//! ```text
//! file "sum.c"
//! global @total internal align 4 size 4 = data ""
//! function @add (i32) -> (i32) !2:5 {
//!     $0 = size 4 align 4                      ; a slot
//! b0(%0: i32):
//!     %1: i32 = load align 4 @total !3:12      ; line 3, column 12 of file 0
//!     %2: i32 = add no_signed_wrap %0, %1
//!     %3: bool = slt %2, 0:i32
//!     branch %3, b1(0:i32), b1(%2)
//! b1(%4: i32):
//!     return %4
//! }
//! ```
//!
//! The parser takes any names for values, slots and blocks. The printer numbers them in order.

mod keywords;
mod lex;
mod parse;
mod print;
mod syntax;

pub use parse::parse;
pub use print::{body_to_string, function_to_string};
pub(crate) use print::{inst_to_string, terminator_to_string};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    pub line: u32,
    pub message: String,
}

impl std::fmt::Display for ParseError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "line {}: {}", self.line, self.message)
    }
}

impl std::error::Error for ParseError {}
