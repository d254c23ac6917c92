//! Ferry's typed SSA intermediate representation. It knows no language and no target.
//!
//! A [`Module`] holds [`Function`]s and [`Global`]s. A function's [`Body`] is a graph of blocks with parameters in
//! place of phi nodes. Only scalars are values: aggregates live in memory. Constants, and the addresses of symbols
//! and stack slots, are values that no instruction defines, so they are available everywhere.

pub mod analysis;
mod body;
mod builder;
pub mod debug;
mod edit;
mod effects;
mod link;
mod module;
mod op;
pub mod parallel;
mod signature;
pub mod text;
mod types;
mod verify;

pub use body::*;
pub use builder::Builder;
pub use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap};
pub use edit::{CopyMap, Imported};
pub use effects::Effects;
pub use link::SymbolMap;
pub use module::*;
pub use op::*;
pub use signature::*;
pub use types::*;
pub use verify::{VerifyError, verify, verify_body};

/// Declares a typed 32-bit index, printed with the given prefix.
macro_rules! entity {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        cranelift_entity::entity_impl!($name, $prefix);
    };
}
pub(crate) use entity;
