//! The C lexer and preprocessor: a whole translation unit becomes a vector of [`Token`]s.

mod symbol;
mod token;

pub use symbol::{Interner, Symbol};
pub use token::{Punct, Token, TokenFlags, TokenKind};

/// A preprocessed translation unit.
#[derive(Debug)]
pub struct Preprocessed {
    /// Ends with [`TokenKind::Eof`]. Adjacent strings are not yet joined.
    pub tokens: Vec<Token>,
    pub interner: Interner,
}
