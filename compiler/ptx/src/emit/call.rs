//! Parameters, calls, returns and inline assembly.

use std::fmt::Write;

use ferry_abi::image::placeholder;
use ferry_ir::*;

use super::code::{Class, Kind, Out};
use super::function::{Operand, Writer};
use super::memory::memory_type;
use super::resolve;
use crate::link::driver_name;

fn parameter(name: &str, ty: Type) -> String {
    format!(".param .b{} {name}", ty.bits().max(32))
}

/// The declaration of the one parameter that holds all the results.
fn result_parameter(name: &str, types: &[Type]) -> Option<String> {
    match types {
        [] => None,
        [ty] => Some(parameter(name, *ty)),
        _ => Some(format!(".param .align 8 .b8 {name}[{}]", 8 * types.len())),
    }
}

/// The results, name and parameters of a function.
fn shape(name: &str, results: &[Type], params: impl Iterator<Item = Type>) -> String {
    let result = result_parameter("$result", results).map(|it| format!("({it}) ")).unwrap_or_default();
    let params: Vec<String> = params.enumerate().map(|(index, ty)| parameter(&format!("$param{index}"), ty)).collect();
    format!("{result}{name}({})", params.join(", "))
}

pub fn prototype(name: &str, signature: &Signature) -> String {
    format!(".func {}", shape(name, &signature.result_types().collect::<Vec<_>>(), signature.argument_types()))
}

/// The type of the accesses to a parameter.
fn passed_type(ty: Type) -> String {
    memory_type(if ty.bits() < 32 { Type::I32 } else { ty })
}

impl Writer<'_> {
    pub fn load_parameters(&mut self) {
        for (index, &param) in self.body.params().iter().enumerate() {
            let (ty, out) = (passed_type(self.body.ty(param)), self.define(param));
            self.line(Kind::Pure, format!("ld.param.{ty} {out}, [$param{index}];"));
        }
    }

    pub fn ret(&mut self, values: &[Value]) {
        for (index, &value) in values.iter().enumerate() {
            let (ty, operand) = (passed_type(self.body.ty(value)), self.operand(value));
            self.line(Kind::Effect, format!("st.param.{ty} [$result+{}], {operand};", 8 * index));
        }
        self.line(Kind::Effect, "ret;".to_owned());
    }

    pub fn call(&mut self, id: Inst) {
        let (body, inst) = (self.body, &self.body.insts[id]);
        let args = &inst.args[usize::from(matches!(inst.op, Op::CallPointer(_)))..];
        let results: Vec<Type> = inst.results.iter().map(|&result| body.ty(result)).collect();
        let mut text = String::from("{\n");
        let mut statement = |statement: String| _ = writeln!(text, "\t\t{statement};");
        let (mut names, mut prototype) = (Vec::new(), "");
        for (index, &arg) in args.iter().enumerate() {
            let name = format!("$arg{index}");
            statement(parameter(&name, body.ty(arg)));
            statement(format!("st.param.{} [{name}], {}", passed_type(body.ty(arg)), self.operand(arg)));
            names.push(name);
        }
        let callee = self.direct_callee(id, args, &results).unwrap_or_else(|| {
            statement(format!(
                "$prototype: .callprototype {}",
                shape("_ ", &results, args.iter().map(|&arg| body.ty(arg)))
            ));
            prototype = ", $prototype";
            let pointer = match body.callee(id) {
                Some(callee) => {
                    let name = placeholder(&self.module.symbol(resolve(self.module, callee.into())).name);
                    self.pure(Class::B64, "mov.u64", &[&name])
                }
                None => self.raw(inst.args[0]),
            };
            self.in_register(pointer, Class::B64).to_string()
        });
        result_parameter("$returned", &results).into_iter().for_each(&mut statement);
        let returned = if results.is_empty() { "" } else { "($returned), " };
        statement(format!("call {returned}{callee}, ({}){prototype}", names.join(", ")));
        for (index, &result) in inst.results.iter().enumerate() {
            statement(format!(
                "ld.param.{} {}, [$returned+{}]",
                passed_type(body.ty(result)),
                self.define(result),
                8 * index
            ));
        }
        self.line(Kind::Effect, text + "\t}");
    }

    /// The callee's name, unless the call is through a pointer or does not fit the definition, which `ptxas` refuses.
    fn direct_callee(&self, id: Inst, args: &[Value], results: &[Type]) -> Option<String> {
        let callee = resolve(self.module, self.body.callee(id)?.into()).function()?;
        let callee = &self.module.functions[callee];
        let is_call = matches!(self.body.insts[id].op, Op::Call(_));
        let fits = || {
            prototype("", &callee.signature)
                == format!(".func {}", shape("", results, args.iter().map(|&arg| self.body.ty(arg))))
        };
        let name = driver_name(callee).map_or_else(|| placeholder(&callee.symbol.name), str::to_owned);
        (is_call || callee.body().is_none() || fits()).then_some(name)
    }

    pub fn asm(&mut self, asm: &Asm, inst: &InstData) {
        // Only an empty template has operands in memory, or tied to others.
        let mut args = inst.args.iter().copied();
        let has_argument = |output: &AsmOperand| output.in_memory || output.constraint.contains('+');
        let olds: Vec<Option<Value>> = asm.outputs.iter().map(|it| has_argument(it).then(|| args.next())?).collect();
        let inputs: Vec<(&AsmOperand, Value)> = asm.inputs.iter().zip(args).collect();
        let (mut operands, mut outputs) = (Vec::new(), Vec::new());
        let in_registers = asm.outputs.iter().enumerate().filter(|(_, output)| !output.in_memory);
        for ((number, output), &result) in in_registers.zip(&inst.results) {
            let register = self.code.register(self.asm_class(output, result));
            let tied = inputs.iter().find(|(input, _)| input.constraint.parse() == Ok(number));
            let old = olds[number].or(tied.map(|&(_, arg)| arg));
            if let Some(old) = old {
                let old = self.asm_input(output, old);
                self.copy(register, old);
            }
            operands.push(Out(register).to_string());
            outputs.push((result, register, old.is_some()));
        }
        for (input, arg) in inputs {
            let (operand, class) = (self.asm_input(input, arg), self.asm_class(input, arg));
            let may_be_constant = input.constraint.contains(['n', 'i']);
            operands.push(if may_be_constant {
                operand.to_string()
            } else {
                self.in_register(operand, class).to_string()
            });
        }
        if !asm.template.trim().is_empty() {
            let mut text = substitute(asm.template.trim(), &operands);
            for (_, register, _) in outputs.iter().filter(|(.., is_set)| *is_set) {
                let _ = write!(text, " // reads {register}");
            }
            let is_single = text.matches(';').count() == 1 && inst.op.effects().is_pure();
            self.line(if is_single { Kind::Pure } else { Kind::Opaque }, text);
        }
        for (result, register, _) in outputs {
            let operand = match self.code.classes[register.0 as usize] {
                Class::B16 => self.pure(Class::B32, "cvt.u32.u16", &[&register]),
                _ => Operand::Reg(register),
            };
            self.bind(result, operand);
        }
    }

    fn asm_class(&self, operand: &AsmOperand, value: Value) -> Class {
        let class = Class::of(self.body.ty(value));
        if operand.constraint.contains('h') && class == Class::B32 { Class::B16 } else { class }
    }

    fn asm_input(&mut self, operand: &AsmOperand, value: Value) -> Operand {
        let input = self.operand(value);
        match self.asm_class(operand, value) {
            Class::B16 if matches!(input, Operand::Reg(_)) => self.pure(Class::B16, "cvt.u16.u32", &[&input]),
            _ => input,
        }
    }
}

/// Replaces `%N` by operand `N`, and `%%` by `%`.
fn substitute(template: &str, operands: &[String]) -> String {
    let (mut text, mut rest) = (String::new(), template);
    while let Some((before, after)) = rest.split_once('%') {
        let digits = after.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(after.len());
        text += before;
        let operand = after[..digits].parse().ok().and_then(|index: usize| operands.get(index));
        text += operand.map_or("%", String::as_str);
        rest = if operand.is_some() { &after[digits..] } else { after.strip_prefix('%').unwrap_or(after) };
    }
    text + rest
}
