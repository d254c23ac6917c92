//! Tests of the optimiser through IR text.

mod dependence;
mod files;
mod generate;
mod interpret;
mod random;

fn parsed(text: &str) -> ferry_ir::Module {
    let module = ferry_ir::text::parse(text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    ferry_ir::verify(&module).unwrap_or_else(|error| panic!("{error}\n{text}"));
    module
}

/// How many random programs to try. `FERRY_TEST_SEEDS` asks for more.
fn seeds(usual: u64) -> u64 {
    std::env::var("FERRY_TEST_SEEDS").map_or(usual, |count| count.parse().unwrap())
}
