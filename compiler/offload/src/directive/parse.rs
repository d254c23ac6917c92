//! Parses a directive's name and clauses by the tables. The front end supplies tokens, expressions and list items.

use std::rc::Rc;

use ferry_ir::parallel::Family;
use ferry_source::{Diagnostic, Diagnostics, Span, did_you_mean};

use super::*;

/// An error that has been reported already.
#[derive(Clone, Copy, Debug)]
pub struct Reported;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    /// An identifier or a keyword.
    Word(&'a str),
    Punctuation(&'a str),
    Literal,
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expected {
    Condition,
    Integer,
    Text,
}

/// A front end in the middle of a directive.
pub trait Syntax {
    fn facts(&self) -> &dyn Facts;
    fn diagnostics(&self) -> &Diagnostics;
    fn peek(&self, ahead: usize) -> Token<'_>;
    fn span(&self) -> Span;
    fn advance(&mut self);
    fn expression(&mut self, expected: Expected) -> Result<Expr, Reported>;
    fn item(&mut self) -> Result<Item, Reported>;
    /// The contents of a string literal.
    fn string(&mut self) -> Result<String, Reported>;
    /// Parses `[type] name = begin : end [: step]`, and declares the name.
    fn iterator(&mut self) -> Result<CountedLoop, Reported>;
    /// Parses in a scope of its own.
    fn clause_scope<T>(&mut self, parse: impl FnOnce(&mut Self) -> T) -> T;
    fn user_reducer(&self, name: &str, ty: Ty) -> Option<Rc<UserReducer>>;
    fn mapper(&self, name: &str, ty: Ty) -> Option<Rc<Mapper>>;

    fn fail<T>(&self, message: String) -> Result<T, Reported> {
        self.diagnostics().error(self.span(), message);
        Err(Reported)
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = matches!(self.peek(0), Token::Word(next) | Token::Punctuation(next) if next == text);
        if found {
            self.advance();
        }
        found
    }

    fn expect(&mut self, text: &str) -> Result<(), Reported> {
        if self.eat(text) { Ok(()) } else { self.fail(format!("expected '{text}'")) }
    }

    /// Skips to the parenthesis that closes the one already open.
    fn skip_to_close(&mut self) {
        let mut depth = 0;
        loop {
            match self.peek(0) {
                Token::End => return,
                Token::Punctuation(")") if depth == 0 => return,
                Token::Punctuation(")") => depth -= 1,
                Token::Punctuation("(") => depth += 1,
                _ => {}
            }
            self.advance();
        }
    }
}

/// Parses the words that name a directive, combined or not.
pub fn parse_name(syntax: &mut impl Syntax, family: Family) -> Result<Directive, Reported> {
    let span = syntax.span();
    let of_family = || LEAVES.iter().filter(|row| row.family == family);
    let Some(mut leaf) = eat_leaf(syntax, of_family().map(|row| row.leaf)) else {
        let word = if let Token::Word(word) = syntax.peek(0) { word } else { "" };
        let family = if family == Family::OpenAcc { "OpenACC" } else { "OpenMP" };
        let error = Diagnostic::error(span, format!("'{word}' is not an {family} directive that Ferry supports"));
        syntax.diagnostics().report(error.suggest(did_you_mean(word, of_family().map(|row| row.spelling))));
        return Err(Reported);
    };
    let mut leaves = vec![leaf];
    while let Some(next) = eat_leaf(syntax, leaf.row().followers.iter().copied()) {
        leaves.push(next);
        leaf = next;
    }
    Ok(Directive { leaves, clauses: Vec::new(), span, implied: false })
}

/// Takes the longest of the candidates' names. OpenMP 6.0 also writes them with underscores.
fn eat_leaf(syntax: &mut impl Syntax, candidates: impl Iterator<Item = Leaf>) -> Option<Leaf> {
    let tokens_of = |leaf: Leaf| {
        let (mut wanted, mut tokens) = (leaf.row().spelling.split([' ', '_']).peekable(), 0);
        while wanted.peek().is_some() {
            let Token::Word(word) = syntax.peek(tokens) else { return None };
            if !word.split('_').all(|part| wanted.next() == Some(part)) {
                return None;
            }
            tokens += 1;
        }
        Some((tokens, leaf))
    };
    let (tokens, leaf) = candidates.filter_map(tokens_of).max_by_key(|&(_, leaf)| leaf.row().spelling.len())?;
    (0..tokens).for_each(|_| syntax.advance());
    Some(leaf)
}

/// Parses clauses up to the end of the directive or an unmatched `)`, and checks them.
pub fn parse_clauses(syntax: &mut impl Syntax, directive: &mut Directive) -> Result<(), Reported> {
    let leaves = Leaves::of(&directive.leaves);
    let rows = || CLAUSES.iter().filter(|row| !row.leaves.common(leaves).is_empty());
    if let Some(row) = rows().find(|row| row.spellings == [""])
        && (!row.optional || syntax.peek(0) == Token::Punctuation("("))
    {
        let span = syntax.span();
        directive.clauses.push(ClauseParser::parse(syntax, row, "", span, leaves)?);
    }
    loop {
        syntax.eat(",");
        let word = match syntax.peek(0) {
            Token::End | Token::Punctuation(")") => break,
            Token::Word(word) => word,
            _ => return syntax.fail("expected a clause".into()),
        };
        let spelt = |row: &'static ClauseRow| Some((row, *row.spellings.iter().find(|spelling| **spelling == word)?));
        let span = syntax.span();
        let Some((row, spelling)) = rows().find_map(spelt) else {
            let error = Diagnostic::error(span, format!("'{word}' is not a clause of {}", directive.name()));
            let known = rows().flat_map(|row| row.spellings).copied();
            syntax.diagnostics().report(error.suggest(did_you_mean(word, known)));
            return Err(Reported);
        };
        let group = directive.clauses.iter().rev().take_while(|clause| clause.kind != ClauseKind::DeviceTypes);
        let same = |clause: &Clause| clause.kind == row.kind && clause.spelling == spelling;
        if !row.is_repeatable() && { group }.any(same) {
            return syntax.fail(format!("'{spelling}' may appear only once on {}", directive.name()));
        }
        syntax.advance();
        directive.clauses.push(ClauseParser::parse(syntax, row, spelling, span, leaves)?);
    }
    check::directive(directive, syntax.facts()).map_err(|error| {
        syntax.diagnostics().report(error);
        Reported
    })
}

struct ClauseParser<'a, S> {
    syntax: &'a mut S,
    row: &'static ClauseRow,
    clause: Clause,
    mapper: Option<String>,
}

impl<S: Syntax> ClauseParser<'_, S> {
    fn parse(
        syntax: &mut S,
        row: &'static ClauseRow,
        spelling: &'static str,
        span: Span,
        leaves: Leaves,
    ) -> Result<Clause, Reported> {
        let on_compute = leaves.any(&[Leaf::Target, Leaf::AccParallel, Leaf::Serial, Leaf::Kernels]);
        let leaves = row.leaves.common(leaves);
        let clause = Clause { spelling, leaves, on_compute, ..Clause::implied(row.kind, Vec::new(), span) };
        if row.arguments == Arguments::Nothing || row.optional && syntax.peek(0) != Token::Punctuation("(") {
            return Ok(clause);
        }
        syntax.expect("(")?;
        syntax.clause_scope(|syntax| {
            let mut parser = ClauseParser { syntax, row, clause, mapper: None };
            parser.leaf_name();
            parser.arguments()?;
            parser.syntax.expect(")").map(|()| parser.clause)
        })
    }

    /// OpenMP 6.0, 5.4: `firstprivate(target: x)` applies to that leaf alone.
    fn leaf_name(&mut self) {
        let narrows = matches!(self.row.kind, ClauseKind::Private | ClauseKind::Firstprivate | ClauseKind::Shared);
        let mut candidates = LEAVES.iter().filter(|row| narrows && self.row.leaves.has(row.leaf));
        let leaves = self.clause.leaves;
        if let Some(row) =
            candidates.find(|row| leaves.has(row.leaf) && self.syntax.peek(0) == Token::Word(row.spelling))
            && self.eat_label(row.spelling)
        {
            self.clause.leaves = Leaves::of(&[row.leaf]);
        }
    }

    fn arguments(&mut self) -> Result<(), Reported> {
        match self.row.arguments {
            Arguments::Nothing => Ok(()),
            Arguments::Condition => self.modifiers().and_then(|()| self.expression(Expected::Condition)),
            Arguments::Integer => self.modifiers().and_then(|()| self.expression(Expected::Integer)),
            Arguments::Text => self.text(),
            Arguments::Count => self.modifiers().and_then(|()| self.count()),
            Arguments::Integers => self.modifiers().and_then(|()| self.list(Self::integer_or_star)),
            Arguments::Items => self.modifiers().and_then(|()| self.items()),
            Arguments::ItemsAndInteger => self.items_and_integer(),
            Arguments::Keyword(words) => self.modifiers().and_then(|()| self.keyword(words)),
            Arguments::KeywordAndInteger(words) => {
                self.modifiers()?;
                self.keyword(words)?;
                if self.syntax.eat(",") { self.expression(Expected::Integer) } else { Ok(()) }
            }
            Arguments::Names => self.list(Self::name),
            Arguments::Reduction => self.reduction(),
            Arguments::Labelled => self.list(Self::labelled_integer),
            Arguments::Bounds => {
                self.expression(Expected::Integer)?;
                if self.syntax.eat(":") { self.expression(Expected::Integer) } else { Ok(()) }
            }
            Arguments::Queues => self.queues(),
            Arguments::Allocation => self.allocation(),
            Arguments::Allocators if self.colon_ahead() => self.described_allocator(),
            Arguments::Allocators => self.list(Self::allocator),
            Arguments::DefaultMap => {
                self.keyword(&["alloc", "to", "from", "tofrom", "firstprivate", "none", "default", "present"])?;
                if self.syntax.eat(":") { self.keyword(&["scalar", "aggregate", "pointer", "all"]) } else { Ok(()) }
            }
            Arguments::Dependence => self.dependence(),
            Arguments::Unused => {
                self.syntax.skip_to_close();
                Ok(())
            }
        }
    }

    /// Whether a colon that is the clause's own comes before its end.
    fn colon_ahead(&self) -> bool {
        let (mut depth, mut conditionals) = (0, 0);
        for ahead in 0.. {
            match self.syntax.peek(ahead) {
                Token::End => break,
                Token::Punctuation(")") if depth == 0 => break,
                Token::Punctuation("(" | "[") => depth += 1,
                Token::Punctuation(")" | "]") => depth -= 1,
                Token::Punctuation("?") if depth == 0 => conditionals += 1,
                Token::Punctuation(":") if depth == 0 && conditionals == 0 => return true,
                Token::Punctuation(":") if depth == 0 => conditionals -= 1,
                _ => {}
            }
        }
        false
    }

    fn modifiers(&mut self) -> Result<(), Reported> {
        if self.row.modifiers.is_empty() || !self.colon_ahead() {
            return Ok(());
        }
        while !self.syntax.eat(":") {
            self.keyword(self.row.modifiers)?;
            if let Some(&modifier @ ("iterator" | "mapper" | "allocator" | "align" | "prefer_type")) =
                self.clause.words.last()
            {
                self.modifier_argument(modifier)?;
            }
            self.syntax.eat(",");
        }
        Ok(())
    }

    fn modifier_argument(&mut self, modifier: &'static str) -> Result<(), Reported> {
        self.syntax.expect("(")?;
        match modifier {
            "iterator" => {
                self.list(|parser| parser.syntax.iterator().map(|range| parser.clause.iterators.push(range)))?
            }
            "mapper" => self.mapper = Some(self.word()?).filter(|name| name != "default"),
            "prefer_type" => self.syntax.skip_to_close(),
            _ => self.label(modifier)?,
        }
        self.syntax.expect(")")
    }

    fn list(&mut self, mut element: impl FnMut(&mut Self) -> Result<(), Reported>) -> Result<(), Reported> {
        element(self)?;
        while self.syntax.eat(",") {
            element(self)?;
        }
        Ok(())
    }

    fn keyword(&mut self, words: &'static [&'static str]) -> Result<(), Reported> {
        match words.iter().find(|word| self.syntax.eat(word)) {
            Some(word) => self.clause.words.push(word),
            None => return self.syntax.fail(format!("expected one of: {}", words.join(", "))),
        }
        Ok(())
    }

    fn word(&mut self) -> Result<String, Reported> {
        let Token::Word(word) = self.syntax.peek(0) else { return self.syntax.fail("expected a name".into()) };
        let word = word.to_owned();
        self.syntax.advance();
        Ok(word)
    }

    fn name(&mut self) -> Result<(), Reported> {
        let span = self.syntax.span();
        let name = match self.syntax.peek(0) {
            Token::Literal => self.syntax.string()?,
            Token::Punctuation("*") => self.syntax.expect("*").map(|()| "*".into())?,
            _ => self.word()?,
        };
        // A section of a whole variable, as in `declare target to(a[0:n])`, names that variable.
        while self.syntax.eat("[") {
            while !self.syntax.eat("]") && self.syntax.peek(0) != Token::End {
                self.syntax.advance();
            }
        }
        self.clause.names.push((name, span));
        Ok(())
    }

    fn text(&mut self) -> Result<(), Reported> {
        if self.syntax.peek(0) == Token::Literal { self.name() } else { self.expression(Expected::Text) }
    }

    fn expression(&mut self, expected: Expected) -> Result<(), Reported> {
        self.syntax.expression(expected).map(|expr| self.clause.exprs.push(Some(expr)))
    }

    fn label(&mut self, label: &'static str) -> Result<(), Reported> {
        self.syntax.expression(Expected::Integer).map(|expr| self.clause.labelled.push((label, expr)))
    }

    fn count(&mut self) -> Result<(), Reported> {
        let span = self.syntax.span();
        self.expression(Expected::Integer)?;
        let facts = self.syntax.facts();
        if self.clause.expr().and_then(|expr| facts.constant(expr)).is_none_or(|count| count < 1) {
            self.syntax
                .diagnostics()
                .error(span, format!("'{}' needs a positive integer constant", self.clause.spelling));
            return Err(Reported);
        }
        Ok(())
    }

    fn integer_or_star(&mut self) -> Result<(), Reported> {
        let is_star = matches!(self.syntax.peek(1), Token::Punctuation("," | ")")) && self.syntax.eat("*");
        if !is_star {
            return self.expression(Expected::Integer);
        }
        self.clause.exprs.push(None);
        Ok(())
    }

    fn eat_label(&mut self, label: &str) -> bool {
        self.syntax.peek(1) == Token::Punctuation(":") && self.syntax.eat(label) && self.syntax.eat(":")
    }

    fn labelled_integer(&mut self) -> Result<(), Reported> {
        let labels = self.row.modifiers;
        match labels.iter().find(|label| self.eat_label(label)) {
            Some(&"static") if self.syntax.eat("*") => {
                self.clause.words.push("static");
                Ok(())
            }
            label => self.label(label.unwrap_or(&labels[0])),
        }
    }

    fn queues(&mut self) -> Result<(), Reported> {
        if self.eat_label("devnum") {
            self.label("devnum")?;
            self.syntax.expect(":")?;
        }
        self.eat_label("queues");
        self.list(|parser| parser.expression(Expected::Integer))
    }

    fn items(&mut self) -> Result<(), Reported> {
        self.list(|parser| {
            let mut item = parser.syntax.item()?;
            if let Some(name) = &parser.mapper {
                let facts = parser.syntax.facts();
                item.mapper = parser.syntax.mapper(name, facts.element(item.ty(facts)));
                if item.mapper.is_none() {
                    parser
                        .syntax
                        .diagnostics()
                        .error(item.span, format!("no mapper '{name}' for the type of '{}'", item.name));
                    return Err(Reported);
                }
            }
            parser.clause.items.push(item);
            Ok(())
        })
    }

    fn items_and_integer(&mut self) -> Result<(), Reported> {
        let wrapped = self.syntax.peek(1) == Token::Punctuation("(") && self.syntax.eat("val") && self.syntax.eat("(");
        self.items()?;
        if wrapped {
            self.syntax.expect(")")?;
        }
        if !self.syntax.eat(":") {
            return Ok(());
        }
        self.list(|parser| match (parser.syntax.peek(0), parser.syntax.peek(1)) {
            (Token::Word("val"), Token::Punctuation("," | ")")) => parser.keyword(&["val"]),
            (Token::Word("step"), Token::Punctuation("(")) => {
                parser.syntax.advance();
                parser.expression(Expected::Integer)
            }
            _ => parser.expression(Expected::Integer),
        })
    }

    fn reduction(&mut self) -> Result<(), Reported> {
        if self.syntax.peek(1) == Token::Punctuation(",") {
            self.keyword(self.row.modifiers)?;
            self.syntax.advance();
        }
        let (Token::Word(name) | Token::Punctuation(name)) = self.syntax.peek(0) else {
            return self.syntax.fail("expected a reduction operator".into());
        };
        let name = name.to_owned();
        self.syntax.advance();
        self.syntax.expect(":")?;
        self.items()?;
        let facts = self.syntax.facts();
        for item in &mut self.clause.items {
            let element = facts.element(item.ty(facts));
            let built_in = Operator::named(&name).filter(|&operator| check::can_reduce(operator, element, facts));
            item.reducer =
                self.syntax.user_reducer(&name, element).map(Reducer::User).or(built_in.map(Reducer::Operator));
            if item.reducer.is_none() {
                self.syntax
                    .diagnostics()
                    .error(item.span, format!("no reduction '{name}' for the type of '{}'", item.name));
                return Err(Reported);
            }
        }
        Ok(())
    }

    fn allocation(&mut self) -> Result<(), Reported> {
        if matches!(
            (self.syntax.peek(0), self.syntax.peek(1)),
            (Token::Word("allocator" | "align"), Token::Punctuation("("))
        ) {
            self.modifiers()?;
        } else if self.colon_ahead() {
            self.label("allocator")?;
            self.syntax.expect(":")?;
        }
        self.items()
    }

    /// A predefined allocator needs nothing. Any other is kept as its handle's item, then its traits' item.
    fn allocator(&mut self) -> Result<(), Reported> {
        if self.syntax.peek(1) != Token::Punctuation("(") {
            return self.syntax.expression(Expected::Integer).map(drop);
        }
        let handle = self.syntax.item()?;
        self.syntax.expect("(")?;
        let traits = self.syntax.item()?;
        self.clause.items.extend([handle, traits]);
        self.syntax.expect(")")
    }

    /// `[memspace(…),] [traits(…)] : allocator`. All memory spaces are the same memory.
    fn described_allocator(&mut self) -> Result<(), Reported> {
        let mut traits = None;
        while !self.syntax.eat(":") {
            self.keyword(&["memspace", "traits"])?;
            self.syntax.expect("(")?;
            if self.clause.words.last() == Some(&"traits") {
                traits = Some(self.syntax.item()?);
            } else {
                self.syntax.expression(Expected::Integer)?;
            }
            self.syntax.expect(")")?;
            self.syntax.eat(",");
        }
        // The handle is smaller than a trait, so as its own list of them it has none.
        let handle = self.syntax.item()?;
        self.clause.items.extend([handle.clone(), traits.unwrap_or(handle)]);
        Ok(())
    }

    fn dependence(&mut self) -> Result<(), Reported> {
        if !self.colon_ahead() {
            return self.keyword(&["source"]);
        }
        self.modifiers()?;
        if self.clause.has("source") {
            self.syntax.eat("omp_cur_iteration");
            Ok(())
        } else if self.clause.has("sink") && self.syntax.eat("omp_cur_iteration") {
            self.syntax.expect("-")?;
            self.label("back")
        } else if self.clause.has("sink") {
            self.list(|parser| parser.expression(Expected::Integer))
        } else {
            self.items()
        }
    }
}
