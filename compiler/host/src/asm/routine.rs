//! The text of the routine round a template. `rbp` points to the cells.

use ferry_ir::{Loc, Type};

use super::registers::{RAX, RBP, RDX, Register};
use super::{CELL_BYTES, Operand, Place, Statement, line_marker};

impl Statement<'_> {
    pub fn routine(&self, name: &str, label: &str, loc: Loc) -> Result<String, String> {
        let saved = self.saved_registers();
        let mut lines = vec![".text".into(), format!(".type {name}, @function"), format!("{name}: .cfi_startproc")];
        for register in saved.iter().map(|register| register.name(8)) {
            lines.push(format!("push %{register}; .cfi_adjust_cfa_offset 8; .cfi_rel_offset %{register}, 0"));
        }
        lines.push("mov %rdi, %rbp".into());
        self.load_inputs(&mut lines);
        for line in self.expand(label)?.lines() {
            lines.extend([line_marker(loc.file, loc.line), line.into()]);
        }
        self.store_outputs(&mut lines);
        for register in saved.iter().rev().map(|register| register.name(8)) {
            lines.push(format!("pop %{register}; .cfi_adjust_cfa_offset -8"));
        }
        lines.push(format!("ret; .cfi_endproc; .size {name}, . - {name}\n"));
        Ok(lines.join("\n"))
    }

    /// An odd number, which leaves the stack aligned for a call.
    fn saved_registers(&self) -> Vec<Register> {
        let in_use = |register: &Register| {
            let holds =
                |operand: &Operand| matches!(operand.place, Place::Register(r) | Place::Memory(r) if r == *register);
            self.clobbered.contains(register) || self.operands.iter().any(holds)
        };
        let mut saved = vec![RBP];
        saved.extend((0..16).map(Register::General).filter(|register| register.is_callee_saved()).filter(in_use));
        if saved.len() % 2 == 0 {
            saved.push(RAX);
        }
        saved
    }

    fn cells(&self) -> impl Iterator<Item = (usize, &Operand)> {
        (0..).step_by(CELL_BYTES).zip(&self.operands)
    }

    /// The operands on the x87 stack that `wanted` picks, top first.
    fn x87_cells(&self, wanted: impl Fn(&Operand) -> bool) -> Vec<(usize, &Operand)> {
        let depth = |operand: &Operand| if let Place::X87(depth) = operand.place { Some(depth) } else { None };
        let mut cells: Vec<_> =
            self.cells().filter(|(_, operand)| depth(operand).is_some() && wanted(operand)).collect();
        cells.sort_by_key(|(_, operand)| depth(operand));
        cells
    }

    fn load_inputs(&self, lines: &mut Vec<String>) {
        for (cell, operand) in self.cells().filter(|(_, operand)| operand.input.is_some()) {
            let mut load = |cell: usize, register: Register, bytes: u32| {
                let (mnemonic, width) = match (register, bytes) {
                    (Register::General(_), 1) => ("movzbl", 4),
                    (Register::General(_), 2) => ("movzwl", 4),
                    _ => (move_mnemonic(register, bytes), bytes),
                };
                lines.push(format!("{mnemonic} {cell}(%rbp), %{}", register.name(width)));
            };
            match operand.place {
                Place::Register(register) | Place::Memory(register) => load(cell, register, operand.ty.bytes()),
                Place::Pair => [(cell, RAX), (cell + 8, RDX)].into_iter().for_each(|(cell, half)| load(cell, half, 8)),
                _ => {}
            }
        }
        for (cell, operand) in self.x87_cells(|operand| operand.input.is_some()).into_iter().rev() {
            lines.push(format!("fld{} {cell}(%rbp)", x87_suffix(operand.ty)));
        }
    }

    fn store_outputs(&self, lines: &mut Vec<String>) {
        for (cell, operand) in self.cells().filter(|(_, operand)| operand.output.is_some()) {
            let bytes = operand.ty.bytes();
            match &operand.place {
                Place::Register(register) => {
                    lines.push(format!("{} %{}, {cell}(%rbp)", move_mnemonic(*register, bytes), register.name(bytes)));
                }
                Place::Pair => lines.push(format!("mov %rax, {cell}(%rbp); mov %rdx, {}(%rbp)", cell + 8)),
                Place::Flag(condition) => lines.push(format!("movq $0, {cell}(%rbp); set{condition} {cell}(%rbp)")),
                _ => {}
            }
        }
        let outputs = self.x87_cells(|operand| operand.output.is_some());
        for (cell, operand) in &outputs {
            lines.push(format!("fstp{} {cell}(%rbp)", x87_suffix(operand.ty)));
        }
        // Whatever inputs the template has not popped must go too. Freeing an empty register does no harm.
        if !self.x87_cells(|_| true).is_empty() {
            lines.extend((0..8).map(|depth| format!("ffree %st({depth})")));
        }
    }
}

fn move_mnemonic(register: Register, bytes: u32) -> &'static str {
    match (register, bytes) {
        (Register::General(_), _) => "mov",
        (Register::Vector(_), ..=4) => "movd",
        (Register::Vector(_), 8) => "movq",
        (Register::Vector(_), _) => "movups",
    }
}

fn x87_suffix(ty: Type) -> char {
    match ty {
        Type::F32 => 's',
        Type::F64 => 'l',
        _ => 't',
    }
}
