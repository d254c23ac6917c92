//! What the checker needs to know about an instruction. `compile` notes it while decoding.

use crate::exec::access::Access;
use crate::exec::{Predicate, Slot};
use smallvec::SmallVec;

#[derive(Default)]
pub struct Effect {
    pub flow: Flow,
    pub guard: Option<Slot>,
    /// Each list is in the order of the operands. An address is in none.
    pub destinations: SmallVec<[Slot; 4]>,
    pub sources: SmallVec<[Slot; 4]>,
    pub predicates: SmallVec<[Predicate; 2]>,
}

/// How the operands reach the destinations.
#[derive(Default)]
pub enum Flow {
    /// Every operand decides every destination.
    #[default]
    Compute,
    Copy,
    /// The predicate picks the first source or else the second.
    Select,
    /// Keeps or rearranges some of the bits, as in the update of a bit-field.
    Extract,
    /// Joins bits from several sources, of which some may be padding.
    Join,
    /// On predicates: one that has this value decides the result.
    Logic(bool),
    /// The operands decide where control goes.
    Control,
    /// The operands go to another function.
    Call,
    Return,
    /// The lanes of a warp meet.
    Collective,
    Fence,
    Transfer(Transfer),
}

/// A load, a store or an atomic.
#[derive(Clone, Copy)]
pub struct Transfer {
    pub access: Access,
    pub ordering: Ordering,
    /// Of one element of a vector.
    pub element_bytes: usize,
    /// Whether a store's sources have 64 bits.
    pub wide: bool,
    /// An atomic whose new value is computed from the old.
    pub accumulates: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Ordering {
    pub acquires: bool,
    pub releases: bool,
    /// `.nc`: the load promises that nothing in the kernel writes there.
    pub read_only: bool,
}

impl Effect {
    /// Whether it matters even while no register holds an unwritten value.
    pub fn is_shared(&self) -> bool {
        matches!(self.flow, Flow::Collective | Flow::Fence | Flow::Transfer(_))
    }
}
