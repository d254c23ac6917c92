//! What the compiler, the runtime and device code agree on.
