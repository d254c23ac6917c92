//! GNU inline assembly.

use ferry_ir as ir;
use ferry_source::Span;

use super::{Lowering, Value};
use crate::constant::{Base, Constant};
use crate::tree::{Asm, AsmOperand, ExprId};

impl Lowering<'_> {
    pub(super) fn inline_assembly(&mut self, asm: &Asm, span: Span) {
        let (mut arguments, mut outputs) = (Vec::new(), Vec::new());
        for operand in &asm.outputs {
            let place = self.place(operand.value);
            if operand.in_memory {
                arguments.push(place.address);
                continue;
            }
            if operand.constraint.starts_with('+') {
                arguments.push(self.load(place).scalar());
            }
            outputs.push(place);
        }
        for operand in &asm.inputs {
            arguments.push(if operand.in_memory {
                self.place(operand.value).address
            } else {
                self.asm_input(operand.value)
            });
        }
        let describe =
            |operands: &[AsmOperand]| operands.iter().map(|operand| self.asm_operand(asm, operand, span)).collect();
        let op = ir::Op::Asm(Box::new(ir::Asm {
            template: self.asm_template(asm, span),
            outputs: describe(&asm.outputs),
            inputs: describe(&asm.inputs),
            clobbers: asm.clobbers.clone(),
            volatile: asm.volatile,
        }));
        let types: Vec<_> = outputs.iter().map(|place| self.ir_type(place.ty)).collect();
        for (result, place) in self.b.inst(op, &arguments, &types).into_iter().zip(outputs) {
            self.store(place, Value::Scalar(result));
        }
    }

    /// A constant stays one at every level of optimisation, as its constraint may demand that.
    fn asm_input(&mut self, input: ExprId) -> ir::Value {
        match self.unit.evaluate(input) {
            Some(Constant::Int(value)) => self.b.int(self.ir_type(self.unit[input].ty), value),
            Some(Constant::Address(Base::Entity(entity), 0)) => self.symbol_address(entity),
            _ => self.scalar(input),
        }
    }

    /// A `register` variable with an `asm` label pins its operand to that register.
    fn asm_operand(&self, asm: &Asm, operand: &AsmOperand, span: Span) -> ir::AsmOperand {
        let variable = self.unit.as_variable(operand.value).map(|variable| &self.unit[variable]);
        let register = variable
            .filter(|variable| variable.is_local() && !operand.in_memory)
            .and_then(|variable| variable.attributes.rare().asm_label);
        let is_matching = operand.constraint.starts_with(|c: char| c.is_ascii_digit() || c == '[');
        let constraint = match (register, operand.constraint.strip_prefix('[')) {
            (_, Some(name)) => self.operand_number(asm, name.trim_end_matches(']'), span).to_string(),
            (Some(register), _) if !is_matching => {
                let modifiers: String = operand.constraint.chars().filter(|c| "=+&".contains(*c)).collect();
                format!("{modifiers}{{{}}}", self.unit.text(register).trim_start_matches('%'))
            }
            _ => operand.constraint.clone(),
        };
        ir::AsmOperand { constraint, in_memory: operand.in_memory }
    }

    fn operand_number(&self, asm: &Asm, name: &str, span: Span) -> usize {
        let is_named = |operand: &AsmOperand| operand.name.is_some_and(|own| self.unit.name(own) == name);
        asm.outputs.iter().chain(&asm.inputs).position(is_named).unwrap_or_else(|| {
            self.diagnostics.error(span, format!("this 'asm' has no operand named '{name}'"));
            0
        })
    }

    /// Escapes a basic template, and numbers an extended one's `%[name]` and `%k[name]`.
    fn asm_template(&self, asm: &Asm, span: Span) -> String {
        if asm.basic {
            return asm
                .template
                .chars()
                .flat_map(|c| "%{|}".contains(c).then_some('%').into_iter().chain([c]))
                .collect();
        }
        let (mut template, mut rest) = (String::new(), asm.template.as_str());
        while let Some((before, after)) = rest.split_once('%') {
            let modifier = usize::from(after.starts_with(|c: char| c.is_ascii_alphabetic() || c == '%'));
            template.extend([before, "%", &after[..modifier]]);
            rest = &after[modifier..];
            if let Some((name, after)) =
                rest.strip_prefix('[').filter(|_| !after.starts_with('%')).and_then(|named| named.split_once(']'))
            {
                template += &self.operand_number(asm, name, span).to_string();
                rest = after;
            }
        }
        template + rest
    }
}
