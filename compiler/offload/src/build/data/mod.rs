//! Data clauses, for both families.

pub(crate) mod descriptor;
pub(crate) mod directives;
mod locate;
pub(crate) mod maps;
