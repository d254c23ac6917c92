//! Lane functions to AVX2 and AVX-512 machine code.
