//! Tests of the IR through its text form.

mod analysis;
mod link;
mod text;
mod verify;

fn parsed(text: &str) -> ferry_ir::Module {
    let module = ferry_ir::text::parse(text).unwrap_or_else(|error| panic!("{error}"));
    ferry_ir::verify(&module).unwrap_or_else(|error| panic!("{error}"));
    module
}
