//! Prints the text form. It copes with broken IR, so that the verifier can show it.

use std::fmt::{self, Display};
use std::str::FromStr;

use super::ParseError;
use super::lex::quote;
use super::syntax::{self, Outcome, Syntax};
use crate::*;

impl Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printed(self, None, Printer::module))
    }
}

pub fn function_to_string(module: &Module, id: FuncId) -> String {
    printed(module, None, |printer| printer.function_item(id))
}

/// The slots and blocks of a body that refers to `module`'s symbols.
pub fn body_to_string(module: &Module, body: &Body) -> String {
    printed(module, None, |printer| printer.body(body))
}

pub fn inst_to_string(module: &Module, body: &Body, inst: Inst) -> String {
    printed(module, Some(body), |printer| printer.inst(body, inst))
}

pub fn terminator_to_string(module: &Module, body: &Body, block: Block) -> String {
    printed(module, Some(body), |printer| printer.terminator(body, block))
}

fn printed<'a>(module: &'a Module, body: Option<&Body>, print: impl FnOnce(&mut Printer<'a>) -> Outcome) -> String {
    let mut printer = Printer { module, text: String::new(), names: body.map(Names::new).unwrap_or_default() };
    print(&mut printer).expect("only parsing can fail");
    printer.text
}

/// The numbers of what is live in a body.
#[derive(Default)]
struct Names {
    blocks: SecondaryMap<Block, Option<usize>>,
    values: SecondaryMap<Value, Option<usize>>,
    slots: SecondaryMap<Slot, Option<usize>>,
    used_slots: Vec<Slot>,
}

impl Names {
    fn new(body: &Body) -> Names {
        let mut names = Names::default();
        let mut values = 0..;
        for (number, &block) in body.layout.iter().enumerate() {
            names.blocks[block] = Some(number);
            let block = &body.blocks[block];
            let insts = || block.insts.iter().map(|&inst| &body.insts[inst]);
            for &value in block.params.iter().chain(insts().flat_map(|inst| &inst.results)) {
                names.values[value] = values.next();
            }
            for value in insts().flat_map(|inst| &inst.args).copied().chain(block.terminator.uses()) {
                if let Some(ValueData { def: ValueDef::Constant(Constant::Slot(slot)), .. }) = body.values.get(value)
                    && body.slots.is_valid(*slot)
                    && names.slots[*slot].is_none()
                {
                    names.slots[*slot] = Some(names.used_slots.len());
                    names.used_slots.push(*slot);
                }
            }
        }
        names
    }
}

fn name(prefix: char, number: Option<usize>) -> String {
    number.map_or(format!("{prefix}dead"), |number| format!("{prefix}{number}"))
}

struct Printer<'a> {
    module: &'a Module,
    text: String,
    names: Names,
}

impl Printer<'_> {
    fn put(&mut self, token: &str) {
        let joins = self.text.is_empty() || self.text.ends_with(['\n', ' ', '(']);
        if !joins && !matches!(token, "," | ")" | ":" | "\n") {
            self.text.push(' ');
        }
        self.text.push_str(token);
    }

    fn module(&mut self) -> Outcome {
        let module = self.module;
        for (word, texts) in [("file", &module.files), ("assembly", &module.assembly)] {
            texts.iter().for_each(|text| self.text += &format!("{word} {}\n", quote(text.as_bytes())));
        }
        for (id, global) in &module.globals {
            self.put("global");
            self.symbol(&mut id.into())?;
            syntax::global(self, &mut global.clone())?;
            self.put("\n");
        }
        for id in module.functions.keys() {
            self.function_item(id)?;
        }
        for kernel in &module.kernels {
            self.put("kernel");
            syntax::fork(self, &mut kernel.fork.clone())?;
            self.loc(&mut { kernel.loc })?;
            self.put("\n");
        }
        for (word, entries) in [("constructor", &module.constructors), ("destructor", &module.destructors)] {
            for &(function, priority) in entries {
                self.put(word);
                self.symbol(&mut function.into())?;
                self.put(&format!("{priority}\n"));
            }
        }
        Ok(())
    }

    fn function_item(&mut self, id: FuncId) -> Outcome {
        let function = &self.module.functions[id];
        let definition = if function.body().is_some() { Definition::Declared } else { function.definition.clone() };
        let (symbol, signature) = (function.symbol.clone(), function.signature.clone());
        self.put("function");
        self.symbol(&mut id.into())?;
        syntax::function(self, &mut Function { symbol, signature, definition, ..*function })?;
        if let Some(body) = function.body() {
            self.put("{\n");
            self.body(body)?;
            self.put("}\n");
        }
        self.put("\n");
        Ok(())
    }

    fn body(&mut self, body: &Body) -> Outcome {
        self.names = Names::new(body);
        for (number, slot) in self.names.used_slots.clone().into_iter().enumerate() {
            self.put(&format!("    ${number} ="));
            syntax::slot(self, &mut body.slots[slot].clone())?;
            self.put("\n");
        }
        for &block in &body.layout {
            let data = &body.blocks[block];
            self.put(&name('b', self.names.blocks[block]));
            if !data.params.is_empty() {
                self.text.push('(');
                self.definitions(body, &data.params);
                self.put(")");
            }
            self.put(if data.cold { "cold" } else { ":" });
            self.text += if data.cold { ":\n" } else { "\n" };
            for &inst in &data.insts {
                self.text += "    ";
                self.inst(body, inst)?;
                self.put("\n");
            }
            self.text += "    ";
            self.terminator(body, block)?;
            self.put("\n");
        }
        Ok(())
    }

    fn definitions(&mut self, body: &Body, values: &[Value]) {
        for (index, &value) in values.iter().enumerate() {
            self.optional(",", index > 0);
            self.put(&format!("{}: {}", name('%', self.names.values[value]), body.ty(value)));
            self.optional("unaliased", body.unaliased.contains(&value));
        }
    }

    fn inst(&mut self, body: &Body, inst: Inst) -> Outcome {
        let inst = &body.insts[inst];
        self.definitions(body, &inst.results);
        self.optional("=", !inst.results.is_empty());
        self.put(syntax::op_name(&inst.op));
        syntax::op_details(self, &mut inst.op.clone())?;
        self.uses(body, &inst.args)?;
        self.loc(&mut { inst.loc })
    }

    fn terminator(&mut self, body: &Body, block: Block) -> Outcome {
        let terminator = &body.blocks[block].terminator;
        self.put(match terminator {
            Terminator::Jump(_) => "jump",
            Terminator::Branch(..) => "branch",
            Terminator::Switch { .. } => "switch",
            Terminator::Return(_) => "return",
            Terminator::Trap => "trap",
            Terminator::Unreachable => "unreachable",
        });
        self.uses(body, terminator.operands())?;
        for (index, edge) in terminator.edges().iter().enumerate() {
            self.optional(",", !terminator.operands().is_empty());
            if let Terminator::Switch { cases, .. } = terminator {
                self.put(&match cases.get(index) {
                    Some((low, high)) if low == high => format!("{low}:"),
                    Some((low, high)) => format!("{low} to {high}:"),
                    None => "default:".to_owned(),
                });
            }
            self.put(&name('b', self.names.blocks[edge.to]));
            if !edge.args.is_empty() {
                self.text.push('(');
                self.uses(body, &edge.args)?;
                self.put(")");
            }
        }
        self.loc(&mut { body.blocks[block].loc })
    }

    fn uses(&mut self, body: &Body, values: &[Value]) -> Outcome {
        for (index, &value) in values.iter().enumerate() {
            self.optional(",", index > 0);
            let Some(&ValueData { ty, def: ValueDef::Constant(constant) }) = body.values.get(value) else {
                self.put(&name('%', self.names.values[value]));
                continue;
            };
            match constant {
                Constant::Bits(bits) => self.put(&format!("{}:{ty}", literal(ty, bits))),
                Constant::Symbol(mut symbol) => self.symbol(&mut symbol)?,
                Constant::Slot(slot) => self.put(&name('$', self.names.slots[slot])),
                Constant::Undefined => self.put(&format!("undefined:{ty}")),
            }
        }
        Ok(())
    }
}

fn literal(ty: Type, bits: u128) -> String {
    let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits as u64));
    match ty {
        Type::F32 if !single.is_nan() => format!("{single:?}"),
        Type::F64 if !double.is_nan() => format!("{double:?}"),
        Type::F32 | Type::F64 | Type::F80 | Type::F128 => format!("{bits:#x}"),
        Type::Bool => bits.to_string(),
        _ => ty.sign_extend(bits).to_string(),
    }
}

impl Syntax for Printer<'_> {
    fn optional(&mut self, word: &str, present: bool) -> bool {
        if present {
            self.put(word);
        }
        present
    }

    fn number<T: Display + FromStr>(&mut self, number: &mut T) -> Outcome {
        self.word(&number.to_string())
    }

    fn bytes(&mut self, bytes: &mut Vec<u8>) -> Outcome {
        self.word(&quote(bytes))
    }

    fn symbol(&mut self, symbol: &mut SymbolId) -> Outcome {
        let name = if self.module.has_symbol(*symbol) { &self.module.symbol(*symbol).name } else { "<missing>" };
        let plain = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.$".contains(&byte));
        self.word(&format!("@{}", if plain { name.to_owned() } else { quote(name.as_bytes()) }))
    }

    fn loc(&mut self, loc: &mut Loc) -> Outcome {
        match *loc {
            Loc { line: 0, .. } => Ok(()),
            Loc { file: 0, line, column } => self.word(&format!("!{line}:{column}")),
            Loc { file, line, column } => self.word(&format!("!{file}:{line}:{column}")),
        }
    }

    fn expected(&self, what: &str) -> ParseError {
        ParseError { line: 0, message: format!("cannot print {what}") }
    }
}
