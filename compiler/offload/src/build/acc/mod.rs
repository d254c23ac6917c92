//! What is particular to OpenACC.

mod kernels;
pub(crate) mod levels;
mod loops;
pub(crate) mod probe;
mod region;
mod rules;
mod split;
