//! What is particular to OpenMP.

mod dependences;
mod foreign;
mod loops;
mod member;
mod plan;
pub(crate) mod sync;
mod task_reductions;
mod tasks;
mod team;
mod transform;
