//! The runner for Ferry's C tests.
