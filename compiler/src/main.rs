//! An OpenACC and OpenMP offloading compiler for C.
fn main() {}
