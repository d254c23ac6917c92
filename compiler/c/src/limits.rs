//! The limits past which input is refused. `docs/c.md` lists them for users.

/// Of brackets, unary operators, assignments, statements and declarations within each other.
pub(crate) const NESTING: u32 = 4096;

/// Of pointers, arrays, functions and members within one type.
pub(crate) const TYPE_DEPTH: u32 = 256;

/// In bytes.
pub(crate) const ALIGNMENT: u32 = 1 << 28;

/// Of one object, up to its last byte that is not zero.
pub(crate) const INITIALIZED_BYTES: u64 = 1 << 31;

/// The values in a `const` aggregate whose elements can still be used as constants.
pub(crate) const SEARCHED_VALUES: usize = 4096;

/// The values that one `[low ... high]` designator may stand for.
pub(crate) const REPEATED_VALUES: u64 = 1 << 24;
