//! Passes that reshape control flow.

pub mod constants;
pub mod dead_code;
pub mod ranges;
pub mod selects;
pub mod tables;
pub mod tail_recursion;
pub mod threading;
pub mod tidy;
