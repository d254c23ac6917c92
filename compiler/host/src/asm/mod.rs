//! GNU inline assembly. Cranelift has none, so each statement becomes a routine for `as`.
//!
//! The caller passes an array of cells, one for each operand. The routine loads the inputs from them into the registers
//! that the constraints ask for, runs the template, and stores the outputs back:
//!
//! ```text
//! asm("bswap %0" : "+r"(x))   =>   push %rbp; mov %rdi, %rbp; mov 0(%rbp), %eax; bswap %eax; mov %eax, 0(%rbp); …
//! ```

mod constraints;
mod registers;
mod routine;
mod template;

use std::fmt::Write;

use ferry_ir::{FuncId, Module, Type, Value};

use crate::code::Code;
use registers::Register;

pub const CELL_BYTES: usize = 16;

/// A statement whose operands have their places.
pub struct Statement<'a> {
    template: &'a str,
    pub operands: Vec<Operand>,
    clobbered: Vec<Register>,
}

pub struct Operand {
    place: Place,
    /// Of the value, or `Ptr` for an operand in memory.
    ty: Type,
    /// What goes into its cell.
    pub input: Option<Value>,
    /// The type of the result that comes out of its cell.
    pub output: Option<Type>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Place {
    Register(Register),
    /// The low half in `rax` and the high half in `rdx`.
    Pair,
    /// At the address in this register.
    Memory(Register),
    Number(i64),
    Symbol(String),
    /// A condition code, such as `z`.
    Flag(String),
    /// At this depth on the x87 stack.
    X87(usize),
}

impl Statement<'_> {
    /// For each result, what its place holds before the template runs.
    pub fn initial_values(&self) -> impl Iterator<Item = Option<Value>> + '_ {
        self.operands.iter().filter(|operand| operand.output.is_some()).map(|output| {
            self.operands.iter().filter(|operand| operand.place == output.place).find_map(|operand| operand.input)
        })
    }
}

/// All the assembly in a module, or nothing.
pub fn source(module: &Module, functions: &[(FuncId, Code)]) -> String {
    let mut source: String = functions.iter().map(|(_, code)| code.assembly.as_str()).collect();
    for text in &module.assembly {
        _ = writeln!(source, "{}\n{text}", line_marker(0, 0));
    }
    source
}

/// Makes `as` report the next line as this line of the file with this index. Paths stay out of its input.
fn line_marker(file: u32, line: u32) -> String {
    if line == 0 { "# 1 \"file-scope\"".into() } else { format!("# {line} \"{file}\"") }
}

/// A symbol's name as `as` reads it, whatever characters it has.
pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\""))
}
