//! The x86-64 back end: from IR to an ELF object.

mod options;

use ferry_ir::{Loc, Message, MessageKind, Module};

pub use options::*;

/// Compiles a module that has no parallel or lane operations left into a relocatable ELF object.
pub fn emit_object(_module: &Module, _options: &Options) -> Result<Vec<u8>, Vec<Message>> {
    Err(unavailable())
}

/// The Cranelift IR of each function, as text.
pub fn emit_clif(_module: &Module, _options: &Options) -> Result<String, Vec<Message>> {
    Err(unavailable())
}

fn unavailable() -> Vec<Message> {
    vec![Message { kind: MessageKind::Error, loc: Loc::default(), text: "this build has no host back end".into() }]
}
