//! Input beyond these limits is refused. `docs/options.md` lists them for users.

/// Bytes in one file.
pub const FILE_SIZE: u64 = 1 << 29;
/// Files that include one another.
pub const INCLUDE_DEPTH: usize = 200;
/// Files entered in one translation unit.
pub const INCLUSIONS: usize = 1 << 18;
/// Macro calls within the arguments of one another, and operators within one another in `#if`.
pub const NESTING: u32 = 500;
/// Tokens, and bytes of new spellings, that one use of a macro may make, counting every intermediate step.
pub const EXPANSION_WORK: usize = 1 << 24;
/// The same for a whole translation unit.
pub const TOTAL_EXPANSION_WORK: usize = 1 << 27;
