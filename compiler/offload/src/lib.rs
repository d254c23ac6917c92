//! One model for OpenACC and OpenMP, from a directive's tokens to IR. It knows no source language.
//!
//! 1. A front end drives [`directive`]'s parser, and pairs each directive with its code as a
//!    [`directive::Construct`].
//! 2. While it builds a function it hands each construct to [`build_construct`], and serves as the [`Language`]. That
//!    outlines the code, and reduces every directive to the abstract operations of [`ferry_ir::parallel`] and to
//!    calls of the runtime.
//! 3. [`lower`] turns those operations into host code; the device back end does the same for its own copy.

mod build;
mod capture;
pub mod directive;
mod language;
pub mod lower;
mod records;
mod sharing;

pub use build::{State, build_construct};
pub use language::*;
