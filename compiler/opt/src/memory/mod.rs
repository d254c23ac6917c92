//! Passes that turn memory into values, or drop writes to it.

pub mod dead_stores;
pub mod demote;
pub mod promote;
pub mod split;
