//! The x86-64 back end: Cranelift, the System V ABI, ELF and DWARF.
