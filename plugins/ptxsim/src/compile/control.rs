//! Branches, calls and barriers (PTX ISA, "Control Flow Instructions" and "Parallel Synchronization").

use super::function::{Binding, Builder, value_bytes};
use super::{Result, Symbol};
use crate::fault::Fault;
use crate::program::{Action, Barrier, BarrierKind, Call, Callee, Pc, Reduction, Value};
use crate::ptx::syntax::{Label, Operand, Signature, Variable};
use crate::ptx::types::{Class, Type};

impl<'a> Builder<'_, 'a> {
    pub fn branch(&mut self) -> Result {
        self.opcode.flag("uni");
        let action = match (self.opcode.name, self.operands) {
            ("bra", [Operand::Name(label)]) => Action::Branch(self.target(label)?),
            ("brx", [index, Operand::Name(table)]) if self.opcode.flag("idx") => {
                let Binding::Label(Label::Targets(labels)) = self.lookup(table)? else {
                    return Err(format!("`{table}` is not a list of branch targets"));
                };
                let targets = labels.iter().map(|label| self.target(label)).collect::<Result<_>>()?;
                Action::Switch(self.source(index, Type::U32)?, targets)
            }
            _ => return Err("its operands are wrong".into()),
        };
        self.act(action);
        Ok(())
    }

    fn target(&mut self, label: &'a str) -> Result<Pc> {
        match self.lookup(label)? {
            Binding::Label(&Label::Code(instruction)) => Ok(instruction as Pc),
            _ => Err(format!("`{label}` is not a label")),
        }
    }

    pub fn stop(&mut self) -> Result {
        self.expect::<0>()?;
        match self.opcode.name {
            "ret" => {
                self.opcode.flag("uni");
                self.act(Action::Return);
            }
            "exit" => self.act(Action::Exit),
            _ => self.emit(Box::new(|_, mask| {
                Err(Fault::failure(mask.trailing_zeros() as usize, "the kernel trapped".into()))
            }))?,
        }
        Ok(())
    }

    /// The time slept may be anything up to twice that asked for, so letting others run is enough.
    pub fn sleep(&mut self) -> Result {
        let (ty, [time]) = (self.opcode.type_among("u32")?, self.expect()?);
        self.source(time, ty)?;
        self.emit(Box::new(|warp, _| {
            warp.activity.polled = true;
            Ok(())
        }))
    }

    /// `call {(results),} function {, (arguments)} {, prototype}`
    pub fn call(&mut self) -> Result {
        self.opcode.flag("uni");
        let (results, rest) = split_list(self.operands);
        let [Operand::Name(name), rest @ ..] = rest else { return Err("it names no function".into()) };
        let (arguments, rest) = split_list(rest);
        let (callee, signature) = match (self.lookup(name)?, rest) {
            (Binding::Module(Symbol::System(call)), []) => {
                let arguments = self.values(arguments, call.parameters.iter().map(|&bytes| (bytes, None)), false)?;
                let results = self.values(results, call.results.iter().map(|&bytes| (bytes, None)), true)?;
                return self.emit(call.op(arguments, results.first().copied()));
            }
            (Binding::Module(Symbol::Function(index, function)), []) if !function.is_kernel => {
                self.module.uses[self.index].calls.push(index);
                (Callee::Direct(index), &function.signature)
            }
            (Binding::Register(..), [Operand::Name(prototype)]) => {
                self.module.uses[self.index].calls_indirectly = true;
                (Callee::Indirect(self.register(name, Type::U64, Type::accepts)?.0), self.prototype(prototype)?)
            }
            _ => return Err(format!("`{name}` cannot be called like this")),
        };
        let shape = |variable: &Variable| (value_bytes(variable.bytes), Some(variable.ty));
        let arguments = self.values(arguments, signature.parameters.iter().map(shape), false)?;
        let results = self.values(results, signature.results.iter().map(shape), true)?;
        self.act(Action::Call(Box::new(Call { callee, arguments, results })));
        Ok(())
    }

    fn prototype(&mut self, label: &'a str) -> Result<&'a Signature<'a>> {
        match self.lookup(label)? {
            Binding::Label(Label::Prototype(signature)) => return Ok(signature),
            Binding::Label(Label::Targets(names)) if !names.is_empty() => {
                if let Binding::Module(Symbol::Function(_, function)) = self.lookup(names[0])? {
                    return Ok(&function.signature);
                }
            }
            _ => {}
        }
        Err(format!("`{label}` is not a prototype"))
    }

    /// Matches a call's operands with the sizes and types that the callee declares.
    fn values(
        &mut self,
        operands: &[Operand<'a>],
        declared: impl ExactSizeIterator<Item = (usize, Option<Type>)>,
        are_results: bool,
    ) -> Result<Vec<Value>> {
        let what = if are_results { "results" } else { "arguments" };
        if operands.len() != declared.len() {
            return Err(format!("the callee has {} {what}, not {}", declared.len(), operands.len()));
        }
        let value = |(operand, (bytes, ty)): (&Operand<'a>, (usize, Option<Type>))| {
            if let Operand::Name(name) = operand
                && let Binding::Parameter(value) = self.lookup(name)?
            {
                return (value.bytes == bytes)
                    .then_some(value)
                    .ok_or(format!("`{name}` has the wrong size for the callee"));
            }
            let ty = ty.unwrap_or(Type { class: Class::Bits, bits: 8 * bytes as u32 });
            if ty == Type::PRED || value_bytes(ty.bytes()) != bytes {
                return Err(format!("these {what} must be .param variables"));
            }
            Ok(Value {
                slot: if are_results { self.destination(operand, ty)? } else { self.source(operand, ty)? },
                bytes,
            })
        };
        operands.iter().zip(declared).map(value).collect()
    }

    pub fn barrier(&mut self) -> Result {
        if self.opcode.name == "bar" && self.opcode.flag("warp") {
            return self.warp_barrier();
        }
        self.opcode.flag("cta");
        let aligned = self.opcode.name == "bar" || self.opcode.flag("aligned");
        let (kind, operands) = match (self.opcode.required(&["sync", "arrive", "red"])?, self.operands) {
            ("sync", operands) => (BarrierKind::Sync, operands),
            ("arrive", operands @ [_, _]) => (BarrierKind::Arrive, operands),
            ("red", [d, operands @ .., predicate]) => {
                let (reduction, ty) = match self.opcode.required(&["popc", "and", "or"])? {
                    "popc" => (Reduction::Count, self.opcode.type_among("u32")?),
                    "and" => (Reduction::All, self.opcode.type_among("pred")?),
                    _ => (Reduction::Any, self.opcode.type_among("pred")?),
                };
                (BarrierKind::Reduce(reduction, self.destination(d, ty)?, self.predicate(predicate)?), operands)
            }
            _ => return Err("its operands are wrong".into()),
        };
        let (id, threads) = match operands {
            [id] => (self.source(id, Type::U32)?, None),
            [id, threads] => (self.source(id, Type::U32)?, Some(self.source(threads, Type::U32)?)),
            _ => return Err("it takes a barrier's number, and perhaps a thread count".into()),
        };
        self.act(Action::Barrier(Box::new(Barrier { id, threads, aligned, kind })));
        Ok(())
    }
}

/// The list in parentheses that the operands start with, if they do, and the other operands.
fn split_list<'o, 'a>(operands: &'o [Operand<'a>]) -> (&'o [Operand<'a>], &'o [Operand<'a>]) {
    match operands {
        [Operand::List(list), rest @ ..] => (list, rest),
        _ => (&[], operands),
    }
}
