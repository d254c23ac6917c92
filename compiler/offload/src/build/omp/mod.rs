//! What is particular to OpenMP.

mod foreign;
mod loops;
mod plan;
pub(crate) mod sync;
mod tasks;
mod team;
mod transform;
