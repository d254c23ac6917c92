//! PTX text to a syntax tree that borrows from it. Meaning is given to instructions in `compile`.

mod lexer;
mod parser;
pub mod syntax;
pub mod types;

pub use parser::parse;

/// Why a module cannot be loaded, with the line of its PTX text.
#[derive(Debug)]
pub struct LoadError {
    pub line: u32,
    pub message: String,
}

impl std::fmt::Display for LoadError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "ptxsim: line {}; error: {}", self.line, self.message)
    }
}
