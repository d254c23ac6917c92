//! The C front end: from preprocessed tokens to Ferry's IR.
//!
//! [`parse`] reads the tokens once, calling the builders in [`check`], which give a typed [`tree`].
//! [`lower`] turns what the unit exports, and all that that refers to, into IR. OpenMP and OpenACC hook into both from
//! [`directive`].

mod check;
mod constant;
mod directive;
mod limits;
mod lower;
mod options;
mod parse;
mod tree;
mod types;
mod warnings;

use ferry_preprocessor::Preprocessed;
use ferry_source::Diagnostics;

pub use options::Options;
pub use parse::attribute::{has_attribute, has_c_attribute};

/// Gives `None` after reporting errors.
pub fn compile(source: Preprocessed, options: &Options, diagnostics: &Diagnostics) -> Option<ferry_ir::Module> {
    let Preprocessed { tokens, interner, .. } = source;
    let unit = grow_stack(|| parse::parse(&tokens, interner, options, diagnostics));
    drop(tokens);
    let module = (!diagnostics.has_errors()).then(|| grow_stack(|| lower::lower(&unit, options, diagnostics)));
    module.filter(|_| !diagnostics.has_errors())
}

/// The answer to `__has_builtin`.
pub fn has_builtin(name: &str) -> bool {
    parse::keyword::is_builtin(name)
        || check::builtin::find(name).is_some()
        || name.strip_prefix("__builtin_").is_some_and(check::library::is_known)
}

/// Wraps each step of a recursion that is as deep as its input, so that the stack never runs out.
fn grow_stack<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(512 << 10, 8 << 20, step)
}
