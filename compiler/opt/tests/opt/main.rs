//! Tests of the optimiser through IR text.

mod files;
mod generate;
mod interpret;
mod random;

fn parsed(text: &str) -> ferry_ir::Module {
    let module = ferry_ir::text::parse(text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    ferry_ir::verify(&module).unwrap_or_else(|error| panic!("{error}\n{text}"));
    module
}
