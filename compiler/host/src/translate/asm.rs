//! Inline assembly: a call of the routine that [`crate::asm`] makes of it, unless it is a barrier or `pause`.

use cranelift_codegen::ir::InstBuilder;
use ferry_ir::{Asm, InstData};

use super::{ClifValues, Reference, Translator, clif_type};
use crate::asm::{CELL_BYTES, Statement};
use crate::snippets::Snippet;

impl Translator<'_> {
    pub fn inline_assembly(&mut self, asm: &Asm, inst: &InstData) -> Result<ClifValues, String> {
        let statement = Statement::new(self.module, self.body, asm, inst)?;
        let words: Vec<&str> = asm.template.split([' ', '\t', '\n', ';']).filter(|word| !word.is_empty()).collect();
        match words[..] {
            [] => _ = self.ins().sequence_point(),
            ["pause"] | ["rep", "nop"] => _ = self.call_raw(Reference::Snippet(Snippet::Pause), &[], &[]),
            _ => return self.call_routine(&statement, inst),
        }
        // With no instruction to change it, an output is whatever went into its register.
        let results = inst.results.iter().zip(statement.initial_values()).map(|(&result, initial)| {
            let ty = clif_type(self.body.ty(result));
            let Some(initial) = initial else { return self.constant(ty, 0) };
            let value = self.value(initial);
            if self.type_of(value) == ty {
                return value;
            }
            let bits = self.bits_of(value);
            let bits = self.resize(bits, ty.as_int(), false);
            self.reinterpret(bits, ty)
        });
        Ok(results.collect())
    }

    fn call_routine(&mut self, statement: &Statement, inst: &InstData) -> Result<ClifValues, String> {
        let label = format!("{}{:09}", self.id.as_u32() + 1, self.assembly.len());
        let name = format!("__ferry_asm_{label}");
        self.assembly += &statement.routine(&name, &label, inst.loc)?;

        let cells = self.temporary((CELL_BYTES * statement.operands.len()) as u64, 16);
        let cell = |index: usize| cells.plus((CELL_BYTES * index) as i32);
        for (index, operand) in statement.operands.iter().enumerate() {
            if let Some(input) = operand.input {
                let value = self.value(input);
                self.store(cell(index), value);
            }
        }
        let pointer = self.pointer(cells);
        self.call_named(name, &[pointer], &[]);
        let outputs =
            statement.operands.iter().enumerate().filter_map(|(index, operand)| Some((index, operand.output?)));
        Ok(outputs.map(|(index, ty)| self.load_scalar(ty, cell(index))).collect())
    }
}
