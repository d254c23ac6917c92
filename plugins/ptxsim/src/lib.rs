//! A stand-in for the CUDA driver library that runs PTX on the host, more strictly than a GPU would.
//!
//! `driver` exports the API. Loading a module goes through `ptx` (text to syntax) and `compile` (syntax to a
//! `program`), and `exec` runs the program against `memory`, watched by `check` on request. `extension`
//! holds what a real driver lacks.

mod check;
mod compile;
mod config;
pub mod driver;
mod exec;
pub mod extension;
mod fault;
mod memory;
mod program;
mod ptx;
mod stats;
