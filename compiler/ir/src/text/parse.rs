//! Parses the text form. It checks names and syntax; the rest is the verifier's job.

use std::fmt::Display;
use std::str::FromStr;

use rustc_hash::FxHashMap;

use super::ParseError;
use super::keywords::Keyword;
use super::lex::{self, Token};
use super::syntax::{self, Outcome, Syntax};
use crate::parallel::Kernel;
use crate::*;

pub fn parse(source: &str) -> Result<Module, ParseError> {
    let mut parser = Parser {
        tokens: lex::tokens(source),
        ops: syntax::blank_ops().into_iter().map(|op| (syntax::op_name(&op), op)).collect(),
        ..Parser::default()
    };
    let mut module = parser.declare_symbols()?;
    while parser.next < parser.tokens.len() {
        parser.item(&mut module)?;
        parser.word("\n")?;
    }
    Ok(module)
}

#[derive(Default)]
struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    next: usize,
    ops: FxHashMap<&'static str, Op>,
    symbols: FxHashMap<String, SymbolId>,
    scope: Scope<'a>,
}

/// The body being parsed. A value or block is made at its first mention.
#[derive(Default)]
struct Scope<'a> {
    body: Body,
    values: FxHashMap<&'a str, Value>,
    blocks: FxHashMap<&'a str, Block>,
    /// Whether each name has been defined yet, and the line of its first mention.
    names: FxHashMap<&'a str, (bool, u32)>,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> &'a str {
        self.tokens.get(self.next).map_or("", |token| token.text)
    }

    fn line(&self) -> u32 {
        self.tokens.get(self.next).or(self.tokens.last()).map_or(1, |token| token.line)
    }

    /// Takes the next token if `read` makes something of it.
    fn take<T>(&mut self, what: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Outcome<T> {
        let result = read(self.peek()).ok_or_else(|| self.expected(what))?;
        self.next += 1;
        Ok(result)
    }

    fn eat(&mut self, word: &str) -> bool {
        self.optional(word, true)
    }

    /// Fills a blank by a rule.
    fn filled<T>(&mut self, mut blank: T, rule: impl FnOnce(&mut Self, &mut T) -> Outcome) -> Outcome<T> {
        rule(self, &mut blank).map(|()| blank)
    }

    /// Symbols may be used above their declarations.
    fn declare_symbols(&mut self) -> Outcome<Module> {
        let mut module = Module::default();
        for line in self.tokens.split(|token| token.text == "\n") {
            let [kind, name, ..] = line else { continue };
            let Some(name) = symbol_name(name.text) else { continue };
            let id = match kind.text {
                "function" => module.functions.push(Function::default()).into(),
                "global" => module.globals.push(Global::default()).into(),
                _ => continue,
            };
            module.symbol_mut(id).name = name.clone();
            if self.symbols.insert(name, id).is_some() {
                return Err(ParseError { line: kind.line, message: "this symbol is declared twice".into() });
            }
        }
        Ok(module)
    }

    fn item(&mut self, module: &mut Module) -> Outcome {
        if self.eat("file") {
            module.files.push(self.filled(String::new(), Self::string)?);
        } else if self.eat("assembly") {
            module.assembly.push(self.filled(String::new(), Self::string)?);
        } else if self.eat("global") {
            let id = self.filled(GlobalId::new(0), Self::global)?;
            syntax::global(self, &mut module.globals[id])?;
        } else if self.eat("function") {
            let id = self.filled(FuncId::new(0), Self::function)?;
            syntax::function(self, &mut module.functions[id])?;
            if self.eat("{") {
                module.functions[id].definition = Definition::Body(Box::new(self.body()?));
            }
        } else if self.eat("kernel") {
            let fork = self.filled(syntax::blank_fork(), syntax::fork)?;
            module.kernels.push(Kernel { fork, loc: self.filled(Loc::default(), Self::loc)? });
        } else if self.eat("constructor") {
            module.constructors.push((self.filled(FuncId::new(0), Self::function)?, self.filled(0, Self::number)?));
        } else if self.eat("destructor") {
            module.destructors.push((self.filled(FuncId::new(0), Self::function)?, self.filled(0, Self::number)?));
        } else {
            return Err(self.expected("a declaration"));
        }
        Ok(())
    }

    fn body(&mut self) -> Outcome<Body> {
        self.word("\n")?;
        while self.peek().starts_with('$') {
            let name = self.name(true)?;
            self.word("=")?;
            let slot =
                self.filled(SlotData { size: 0, align: 0, shared_by_lanes: false, variable: None }, syntax::slot)?;
            let slot = self.scope.body.slots.push(slot);
            self.scope.values.insert(name, self.scope.body.constant(Type::Ptr, Constant::Slot(slot)));
            self.word("\n")?;
        }
        while !self.eat("}") {
            self.block()?;
        }
        let scope = std::mem::take(&mut self.scope);
        match scope.names.iter().filter(|(_, (defined, _))| !defined).map(|(name, (_, line))| (*line, name)).min() {
            Some((line, name)) => Err(ParseError { line, message: format!("`{name}` is not defined") }),
            None => Ok(scope.body),
        }
    }

    fn name(&mut self, defines: bool) -> Outcome<&'a str> {
        let line = self.line();
        let name = self.take("a name", |text| {
            text.starts_with(|c: char| c.is_alphabetic() || "%$_".contains(c)).then_some(text)
        })?;
        let (defined, _) = self.scope.names.entry(name).or_insert((false, line));
        if defines && std::mem::replace(defined, true) {
            return Err(ParseError { line, message: format!("`{name}` is defined twice") });
        }
        Ok(name)
    }

    fn block_name(&mut self, defines: bool) -> Outcome<Block> {
        let name = self.name(defines)?;
        Ok(*self.scope.blocks.entry(name).or_insert_with(|| self.scope.body.blocks.push(BlockData::default())))
    }

    fn value_name(&mut self, defines: bool) -> Outcome<Value> {
        let name = self.name(defines)?;
        let blank = ValueData { ty: Type::I32, def: ValueDef::Constant(Constant::Undefined) };
        Ok(*self.scope.values.entry(name).or_insert_with(|| self.scope.body.values.push(blank)))
    }

    fn block(&mut self) -> Outcome {
        let block = self.block_name(true)?;
        let mut data = BlockData::default();
        if self.eat("(") {
            data.params = self.definitions(ValueDef::Param(block))?;
            self.word(")")?;
        }
        data.cold = self.eat("cold");
        self.word(":")?;
        self.word("\n")?;
        data.terminator = loop {
            match self.terminator()? {
                Some(terminator) => break terminator,
                None => data.insts.push(self.inst()?),
            }
        };
        self.loc(&mut data.loc)?;
        self.scope.body.blocks[block] = data;
        self.scope.body.layout.push(block);
        self.word("\n")
    }

    fn definitions(&mut self, def: ValueDef) -> Outcome<Values> {
        let mut values = Values::new();
        while self.peek().starts_with('%') {
            let value = self.value_name(true)?;
            self.word(":")?;
            self.scope.body.values[value] = ValueData { ty: self.take("a type", Type::from_word)?, def };
            if self.eat("unaliased") {
                self.scope.body.unaliased.push(value);
            }
            values.push(value);
            self.eat(",");
        }
        Ok(values)
    }

    fn inst(&mut self) -> Outcome<Inst> {
        let results = self.definitions(ValueDef::Result(self.scope.body.insts.next_key()))?;
        if !results.is_empty() {
            self.word("=")?;
        }
        let blank = self.ops.get(self.peek()).cloned();
        let blank = self.take("an operation", |_| blank)?;
        let op = self.filled(blank, syntax::op_details)?;
        let inst = InstData { op, args: self.uses()?, results, loc: self.filled(Loc::default(), Self::loc)? };
        self.word("\n")?;
        Ok(self.scope.body.insts.push(inst))
    }

    fn terminator(&mut self) -> Outcome<Option<Terminator>> {
        Ok(Some(if self.eat("jump") {
            Terminator::Jump(self.edge()?)
        } else if self.eat("branch") {
            let condition = self.operand()?;
            let mut next_edge = || self.word(",").and_then(|()| self.edge());
            Terminator::Branch(condition, [next_edge()?, next_edge()?])
        } else if self.eat("switch") {
            self.switch()?
        } else if self.eat("return") {
            Terminator::Return(self.uses()?)
        } else if self.eat("trap") {
            Terminator::Trap
        } else if self.eat("unreachable") {
            Terminator::Unreachable
        } else {
            return Ok(None);
        }))
    }

    fn switch(&mut self) -> Outcome<Terminator> {
        let (value, mut cases, mut edges) = (self.operand()?, Vec::new(), Vec::new());
        while edges.len() == cases.len() {
            self.word(",")?;
            if !self.eat("default") {
                let low = self.filled(0, Self::number)?;
                cases.push((low, if self.eat("to") { self.filled(0, Self::number)? } else { low }));
            }
            self.word(":")?;
            edges.push(self.edge()?);
        }
        Ok(Terminator::Switch { value, cases, edges })
    }

    fn edge(&mut self) -> Outcome<Edge> {
        let mut edge = Edge::from(self.block_name(false)?);
        if self.eat("(") {
            edge.args = self.uses()?;
            self.word(")")?;
        }
        Ok(edge)
    }

    fn uses(&mut self) -> Outcome<Values> {
        let mut values = Values::new();
        if !self.peek().starts_with(['\n', ')', '!']) {
            values.push(self.operand()?);
            while self.eat(",") {
                values.push(self.operand()?);
            }
        }
        Ok(values)
    }

    fn operand(&mut self) -> Outcome<Value> {
        let text = self.peek();
        if text.starts_with(['%', '$']) {
            return self.value_name(false);
        }
        if text.starts_with('@') {
            let symbol = self.filled(FuncId::new(0).into(), Self::symbol)?;
            return Ok(self.scope.body.constant(Type::Ptr, Constant::Symbol(symbol)));
        }
        let ty = self.tokens.get(self.next + 2).and_then(|token| Type::from_word(token.text));
        let (ty, constant) = self.take("a value", |text| Some((ty?, literal(ty?, text)?)))?;
        self.word(":")?;
        self.next += 1;
        Ok(self.scope.body.constant(ty, constant))
    }
}

fn literal(ty: Type, text: &str) -> Option<Constant> {
    let bits = match (text.strip_prefix("0x"), ty) {
        _ if text == "undefined" => return Some(Constant::Undefined),
        (Some(digits), _) => u128::from_str_radix(digits, 16).ok()?,
        (None, Type::F32) => text.parse::<f32>().ok()?.to_bits().into(),
        (None, Type::F64) => text.parse::<f64>().ok()?.to_bits().into(),
        (None, Type::F80 | Type::F128) => return None,
        (None, _) => text.parse::<i128>().ok()? as u128,
    };
    Some(Constant::Bits(bits & ty.mask()))
}

fn symbol_name(text: &str) -> Option<String> {
    let name = text.strip_prefix('@')?;
    if name.starts_with('"') { String::from_utf8(lex::unquote(name)?).ok() } else { Some(name.to_owned()) }
}

impl Syntax for Parser<'_> {
    fn optional(&mut self, word: &str, _: bool) -> bool {
        let found = self.peek() == word;
        self.next += usize::from(found);
        found
    }

    fn number<T: Display + FromStr>(&mut self, number: &mut T) -> Outcome {
        self.take("a number", |text| text.parse().ok()).map(|read| *number = read)
    }

    fn bytes(&mut self, bytes: &mut Vec<u8>) -> Outcome {
        self.take("a string", lex::unquote).map(|read| *bytes = read)
    }

    fn symbol(&mut self, symbol: &mut SymbolId) -> Outcome {
        let found = symbol_name(self.peek()).and_then(|name| self.symbols.get(&name).copied());
        self.take("a declared symbol", |_| found).map(|read| *symbol = read)
    }

    fn loc(&mut self, loc: &mut Loc) -> Outcome {
        let Some(numbers) = self.peek().strip_prefix('!') else { return Ok(()) };
        let numbers: Option<Vec<u32>> = numbers.split(':').map(|number| number.parse().ok()).collect();
        *loc = self.take("a location", |_| match *numbers? {
            [line, column] => Some(Loc { file: 0, line, column }),
            [file, line, column] => Some(Loc { file, line, column }),
            _ => None,
        })?;
        Ok(())
    }

    fn expected(&self, what: &str) -> ParseError {
        let message = format!("expected {what}, found `{}`", self.peek()).replace('\n', "\\n");
        ParseError { line: self.line(), message }
    }
}
