//! Compiles loop bodies in IR text for each level and lane count, runs the code, and checks it against Rust.

mod control;
mod harness;
mod memory;
mod operations;
