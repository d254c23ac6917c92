//! The C lexer and preprocessor: a whole translation unit becomes a vector of [`Token`]s.
//!
//! Tokens are pulled through three layers. [`lexer`] cuts one file into tokens. [`stream`] strings the files
//! together, obeying the directives that it meets. [`expand`] replaces macros, by pushing their tokens back onto the
//! front of the stream to be scanned again.

mod builtin;
mod condition;
mod define;
mod directive;
mod expand;
mod headers;
mod include;
mod lexer;
pub mod limits;
mod options;
mod pragma;
mod predefined;
mod print;
mod stream;
mod substitute;
mod symbol;
mod token;
mod warnings;

pub use headers::{Dependency, EMBEDDED_FOLDER, FREESTANDING_HEADERS, read_source};
pub use options::{Features, IncludeDir, MacroOption, Options, PrefixMap, Standard};
pub use print::TextForm;
pub use symbol::{Interner, Symbol};
pub use token::{Punct, Token, TokenFlags, TokenKind};

use ferry_source::Diagnostics;
use stream::{Preprocessor, Purpose};

/// A preprocessed translation unit.
#[derive(Debug)]
pub struct Preprocessed {
    /// Ends with [`TokenKind::Eof`]. Adjacent strings are not yet joined.
    pub tokens: Vec<Token>,
    pub interner: Interner,
    /// The headers that were read from disk, in the order of their first inclusion.
    pub dependencies: Vec<Dependency>,
}

/// Preprocesses `text`, the contents of the file `name`, for the parser.
pub fn preprocess(name: &str, text: Vec<u8>, options: &Options, diagnostics: &mut Diagnostics) -> Preprocessed {
    let mut preprocessor = Preprocessor::new(name, text, Purpose::Parsing, options, diagnostics);
    preprocessor.run();
    let Preprocessor { output, interner, headers, .. } = preprocessor;
    Preprocessed { tokens: output, interner, dependencies: headers.dependencies }
}

/// Preprocesses `text` to text, as `-E` does, and lists the headers that it read.
pub fn preprocess_to_text(
    name: &str,
    text: Vec<u8>,
    form: TextForm,
    options: &Options,
    diagnostics: &mut Diagnostics,
) -> (Vec<u8>, Vec<Dependency>) {
    let mut preprocessor = Preprocessor::new(name, text, Purpose::Printing, options, diagnostics);
    preprocessor.run();
    (print::print(&preprocessor, form), preprocessor.headers.dependencies)
}
