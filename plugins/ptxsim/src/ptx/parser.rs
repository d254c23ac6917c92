//! A recursive-descent parser for PTX modules.

use super::LoadError;
use super::lexer::{self, Token};
use super::syntax::*;
use super::types::{Space, Type};

type Result<T> = std::result::Result<T, LoadError>;

const MAX_VARIABLE_BYTES: usize = 1 << 40;

pub fn parse(text: &[u8]) -> Result<Module<'_>> {
    let Some(text) = str::from_utf8(text).ok().filter(|text| text.is_ascii()) else {
        let line = text.iter().take_while(|byte| byte.is_ascii()).filter(|&&byte| byte == b'\n').count() as u32 + 1;
        return Err(LoadError { line, message: "PTX text must be ASCII".into() });
    };
    Parser { tokens: lexer::tokens(text)?, position: 0, source: SourceLine::default() }.module()
}

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    position: usize,
    source: SourceLine,
}

impl<'a> Parser<'a> {
    fn module(&mut self) -> Result<Module<'a>> {
        self.header()?;
        let mut module = Module::default();
        while !self.peek().is_empty() {
            if self.eat(".file") {
                module.files.push(self.file()?);
            } else if self.eat(".section") {
                self.skip_past("}")?;
            } else if self.eat(".pragma") {
                self.skip_past(";")?;
            } else {
                let external = self.eat(".extern");
                let _ = self.eat(".visible") || self.eat(".weak") || self.eat(".common");
                if matches!(self.peek(), ".entry" | ".func") {
                    module.functions.push(self.function()?);
                } else {
                    module.variables.extend(self.declaration(external)?);
                }
            }
        }
        Ok(module)
    }

    fn header(&mut self) -> Result<()> {
        self.expect(".version")?;
        self.number()?;
        self.expect(".target")?;
        self.separated(Self::name)?;
        self.expect(".address_size")?;
        self.expect("64")
    }

    /// `.file index "name" {, timestamp, size}`
    fn file(&mut self) -> Result<(u32, String)> {
        let index = self.integer()? as u32;
        let name = self.take("a file name", lexer::unquote)?;
        while self.eat(",") {
            self.integer()?;
        }
        Ok((index, name))
    }

    fn function(&mut self) -> Result<Function<'a>> {
        let line = self.line();
        let is_kernel = self.eat(".entry");
        self.eat(".func");
        let (name, signature) = self.signature()?;
        let mut function =
            Function { line, name, is_kernel, signature, max_threads: None, required_threads: None, body: None };
        loop {
            if self.eat(".maxntid") {
                function.max_threads = Some(self.extents()?.into_iter().fold(1, u32::saturating_mul));
            } else if self.eat(".reqntid") {
                function.required_threads = Some(self.extents()?);
            } else if self.eat(".minnctapersm") || self.eat(".maxnreg") {
                self.integer()?;
            } else if self.eat(".pragma") {
                self.skip_past(";")?;
            } else if self.eat(";") {
                return Ok(function);
            } else {
                function.body = Some(self.body()?);
                return Ok(function);
            }
        }
    }

    fn extents(&mut self) -> Result<[u32; 3]> {
        let given = self.separated(Self::integer)?;
        Ok([0, 1, 2].map(|axis| given.get(axis).map_or(1, |&extent| extent as u32)))
    }

    /// `{(results)} name {(parameters)} {.noreturn}`
    fn signature(&mut self) -> Result<(&'a str, Signature<'a>)> {
        let results = self.parameters()?;
        let name = self.name()?;
        let parameters = self.parameters()?;
        self.eat(".noreturn");
        Ok((name, Signature { results, parameters }))
    }

    fn parameters(&mut self) -> Result<Vec<Variable<'a>>> {
        if !self.eat("(") {
            return Ok(Vec::new());
        }
        self.list(")", |parser| {
            let element = parser.element(false)?;
            parser.declarator(&element)
        })
    }

    fn declaration(&mut self, external: bool) -> Result<Vec<Variable<'a>>> {
        let element = self.element(external)?;
        self.list(";", |parser| parser.declarator(&element))
    }

    /// What a declaration says before its names, as a nameless variable.
    fn element(&mut self, external: bool) -> Result<Variable<'a>> {
        let line = self.line();
        let space = self.take("a declaration", |text| Space::named(text.strip_prefix('.')?))?;
        let align = self.alignment()?;
        let width = [(".v2", 2), (".v4", 4)].into_iter().find(|(name, _)| self.eat(name)).map_or(1, |found| found.1);
        let ty = self.take("a type", |text| Type::named(text.strip_prefix('.')?))?;
        if self.eat(".ptr") {
            let _ = [".global", ".const", ".shared", ".local"].iter().any(|space| self.eat(space));
            self.alignment()?;
        }
        let bytes = ty.bytes() * width;
        let align = align.unwrap_or(bytes.max(1));
        Ok(Variable { line, name: "", space, ty, align, bytes, external, family: None, initialiser: Vec::new() })
    }

    fn alignment(&mut self) -> Result<Option<usize>> {
        let valid = |text: &str| text.parse().ok().filter(|&align: &usize| align.is_power_of_two() && align <= 1 << 16);
        self.eat(".align").then(|| self.take("an alignment", valid)).transpose()
    }

    /// `name {<count>} {[length]}... {= initialiser}`
    fn declarator(&mut self, element: &Variable<'a>) -> Result<Variable<'a>> {
        let mut variable = Variable { name: self.name()?, initialiser: Vec::new(), ..*element };
        if self.eat("<") {
            variable.family = Some(self.integer()? as u32);
            self.expect(">")?;
        }
        let mut sized = true;
        while self.eat("[") {
            if self.eat("]") {
                sized = false;
            } else {
                variable.bytes = variable.bytes.saturating_mul(self.integer()? as usize);
                self.expect("]")?;
            }
        }
        if self.eat("=") {
            variable.initialiser = self.initialiser()?;
        }
        let given = variable.initialiser.len() * variable.ty.bytes();
        if !sized {
            variable.bytes = given;
        }
        if given > variable.bytes || variable.bytes > MAX_VARIABLE_BYTES {
            let message = format!("`{}` or its initialiser is too large", variable.name);
            return Err(LoadError { line: variable.line, message });
        }
        Ok(variable)
    }

    fn initialiser(&mut self) -> Result<Vec<Initialiser<'a>>> {
        if self.eat("{") { self.list("}", Self::initial_value) } else { Ok(vec![self.initial_value()?]) }
    }

    fn initial_value(&mut self) -> Result<Initialiser<'a>> {
        if !self.at_number() {
            return self.initial_address(None);
        }
        match self.number()? {
            Number::Integer(mask) if mask != 0 && self.eat("(") => {
                let address = self.initial_address(Some(mask.trailing_zeros() / 8))?;
                self.expect(")")?;
                Ok(address)
            }
            number => Ok(Initialiser::Number(number)),
        }
    }

    fn initial_address(&mut self, byte: Option<u32>) -> Result<Initialiser<'a>> {
        let mut name = self.name()?;
        if name == "generic" && self.eat("(") {
            name = self.name()?;
            self.expect(")")?;
        }
        Ok(Initialiser::Address { name, offset: self.offset()?, byte })
    }

    fn body(&mut self) -> Result<Body<'a>> {
        self.expect("{")?;
        self.source = SourceLine::default();
        let mut body = Body { parents: vec![0], ..Body::default() };
        let mut scope = 0;
        loop {
            if self.eat("{") {
                body.parents.push(scope);
                scope = body.parents.len() - 1;
            } else if !self.eat("}") {
                self.statement(&mut body, scope)?;
            } else if scope == 0 {
                return Ok(body);
            } else {
                scope = body.parents[scope];
            }
        }
    }

    fn statement(&mut self, body: &mut Body<'a>, scope: Scope) -> Result<()> {
        if self.eat(".loc") {
            self.location()?;
        } else if self.eat(".pragma") {
            self.skip_past(";")?;
        } else if self.peek().starts_with('.') {
            body.variables.extend(self.declaration(false)?.into_iter().map(|variable| (scope, variable)));
        } else if self.tokens.get(self.position + 1).is_some_and(|token| token.text == ":") {
            let name = self.name()?;
            self.expect(":")?;
            body.labels.push((scope, name, self.label(body.instructions.len())?));
        } else {
            body.instructions.push(self.instruction(scope)?);
        }
        Ok(())
    }

    /// `.loc file line column {, function_name label, inlined_at file line column}`
    fn location(&mut self) -> Result<()> {
        self.source = SourceLine { file: self.integer()? as u32, line: self.integer()? as u32 };
        self.integer()?;
        if self.eat(",") {
            self.skip_past("inlined_at")?;
            for _ in 0..3 {
                self.integer()?;
            }
        }
        Ok(())
    }

    fn label(&mut self, next_instruction: usize) -> Result<Label<'a>> {
        if self.eat(".callprototype") {
            let (_, signature) = self.signature()?;
            self.expect(";")?;
            Ok(Label::Prototype(signature))
        } else if self.eat(".branchtargets") || self.eat(".calltargets") {
            Ok(Label::Targets(self.list(";", Self::name)?))
        } else {
            Ok(Label::Code(next_instruction))
        }
    }

    fn instruction(&mut self, scope: Scope) -> Result<Instruction<'a>> {
        let line = self.line();
        let guard = self.eat("@").then(|| self.scalar_operand()).transpose()?;
        let opcode = self.name()?;
        let operands = self.list(";", Self::operand)?;
        Ok(Instruction { line, source: self.source, scope, guard, opcode, operands })
    }

    fn operand(&mut self) -> Result<Operand<'a>> {
        if self.eat("{") {
            self.list("}", Self::scalar_operand).map(Operand::Vector)
        } else if self.eat("(") {
            self.list(")", Self::scalar_operand).map(Operand::List)
        } else if self.eat("[") {
            let address = match self.at_number() {
                true => Operand::Address(None, self.integer()? as i64),
                false => Operand::Address(Some(self.name()?), self.offset()?),
            };
            self.expect("]")?;
            Ok(address)
        } else {
            self.scalar_operand()
        }
    }

    fn scalar_operand(&mut self) -> Result<Operand<'a>> {
        if self.at_number() {
            return self.number().map(Operand::Number);
        }
        if self.eat("!") {
            return self.name().map(Operand::Not);
        }
        let name = self.name()?;
        if self.eat("|") {
            return Ok(Operand::Pair(name, self.name()?));
        }
        Ok(match self.offset()? {
            0 => Operand::Name(name),
            offset => Operand::Offset(name, offset),
        })
    }

    fn offset(&mut self) -> Result<i64> {
        Ok(if self.eat("+") { self.integer()? as i64 } else { 0 })
    }

    fn at_number(&self) -> bool {
        self.peek().starts_with(|first: char| first == '-' || first.is_ascii_digit())
    }

    fn number(&mut self) -> Result<Number> {
        let negative = self.eat("-");
        Ok(match self.take("a number", lexer::number)? {
            number if !negative => number,
            Number::Integer(value) => Number::Integer(value.wrapping_neg()),
            Number::Single(bits) => Number::Single(bits ^ 1 << 31),
            Number::Double(value) => Number::Double(-value),
        })
    }

    fn integer(&mut self) -> Result<u64> {
        match self.number()? {
            Number::Integer(value) => Ok(value),
            _ => Err(LoadError { line: self.line(), message: "expected an integer".into() }),
        }
    }

    fn name(&mut self) -> Result<&'a str> {
        let starts_name = |first: char| first.is_ascii_alphabetic() || matches!(first, '_' | '$' | '%');
        self.take("a name", |text| text.starts_with(starts_name).then_some(text))
    }

    /// Items between commas, perhaps none, and then `end`.
    fn list<T>(&mut self, end: &str, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let items = if self.peek() == end { Vec::new() } else { self.separated(item)? };
        self.expect(end)?;
        Ok(items)
    }

    fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        loop {
            items.push(item(self)?);
            if !self.eat(",") {
                return Ok(items);
            }
        }
    }

    fn skip_past(&mut self, end: &str) -> Result<()> {
        while self.peek() != end && !self.peek().is_empty() {
            self.position += 1;
        }
        self.expect(end)
    }

    fn take<T>(&mut self, what: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Result<T> {
        let value = read(self.peek()).ok_or_else(|| self.expected(what))?;
        self.position += 1;
        Ok(value)
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    fn expected(&self, what: &str) -> LoadError {
        let message = match self.peek() {
            "" => format!("expected {what} at the end of the text"),
            found => format!("expected {what}, found `{found}`"),
        };
        LoadError { line: self.line(), message }
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.peek() == text;
        self.position += usize::from(found);
        found
    }

    /// The next token, which is empty at the end of the text.
    fn peek(&self) -> &'a str {
        self.tokens.get(self.position).map_or("", |token| token.text)
    }

    fn line(&self) -> u32 {
        self.tokens.get(self.position).or(self.tokens.last()).map_or(1, |token| token.line)
    }
}
