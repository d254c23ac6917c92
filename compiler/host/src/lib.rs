//! The x86-64 back end: from IR to an ELF object.
//!
//! Each function is translated to Cranelift IR ([`translate`], by the rules in [`abi`]), compiled, and touched up
//! ([`rewrite`]), in parallel. [`elf`] then lays out code and data in the module's order, so the bytes do not depend on
//! the number of threads, and [`dwarf`] describes them. `docs/host.md` has the reasons.

mod abi;
mod asm;
mod code;
mod compile;
mod dwarf;
mod elf;
mod options;
mod rewrite;
mod snippets;
mod translate;

use ferry_ir::{Loc, Message, MessageKind, Module};

pub use options::*;

/// Compiles a module that has no parallel or lane operations left into a relocatable ELF object.
pub fn emit_object(module: &Module, options: &Options) -> Result<Vec<u8>, Vec<Message>> {
    let functions = compile::functions(module, options)?;
    let assembly = asm::source(module, &functions);
    let (mut file, routines) = elf::lay_out(module, options, functions).map_err(|message| vec![message])?;
    dwarf::describe(module, options, &routines, &mut file).map_err(|cause| vec![internal_error(cause)])?;
    if assembly.is_empty() {
        elf::write(&file).map_err(|cause| vec![internal_error(cause)])
    } else {
        elf::assemble(&file, &assembly, options)
    }
}

/// The Cranelift IR of each function, as text.
pub fn emit_clif(module: &Module, options: &Options) -> Result<String, Vec<Message>> {
    compile::listing(module, options).map_err(|message| vec![message])
}

fn error(loc: Loc, text: impl Into<String>) -> Message {
    Message { kind: MessageKind::Error, loc, text: text.into() }
}

fn internal_error(cause: impl std::fmt::Display) -> Message {
    error(Loc::default(), format!("internal error in the host back end: {cause}"))
}
