//! Ferry's typed SSA intermediate representation.
