//! OpenMP and OpenACC directives. `ferry_offload` knows what they mean; this is all that is particular to C.

mod accumulator;
mod atomic;
mod construct;
mod declare;
mod facts;
mod flow;
mod loops;
pub(crate) mod lower;
mod metadirective;
mod pattern;
mod recurrence;
mod reshape;
mod syntax;
mod uses;
mod variant;

use std::ops::Deref;
use std::rc::Rc;

pub(crate) use construct::loop_parsed;
pub(crate) use declare::{State, declared, finish_parsing};
use ferry_ir::parallel::Family;
use ferry_offload::directive::{self as model, Association, Atomic, Body, ClauseKind, Directive, Leaf, Nest};
use ferry_preprocessor::TokenKind;

use crate::parse::{Parse, Parser};
use crate::tree::{Node, StmtId};

/// What a `StmtKind::Directive` holds.
#[derive(Debug)]
pub(crate) struct Construct(Rc<model::Construct>);

/// Where a directive stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Position {
    File,
    /// Among the members of a structure or union.
    Member,
    /// Directly within braces, where a declaration could stand.
    BlockItem,
    /// As the body of another statement or construct. If it gives no statement, the next one is taken.
    Statement,
}

/// Parses the directive whose `PragmaStart` is the next token, and the statement that it applies to, if any.
pub(crate) fn parse(parser: &mut Parser, position: Position) -> Parse<Option<StmtId>> {
    parser.advance();
    let sentinel = parser.advance().symbol;
    let family = if parser.unit.name(sentinel) == "acc" { Family::OpenAcc } else { Family::OpenMp };
    let start = parser.checkpoint();
    let result = model::parse_name(parser, family).map_err(Into::into).and_then(|mut directive| {
        if family == Family::OpenMp && !parser.options.openmp {
            return parser.simd_part(directive, position);
        }
        match directive.leaves[0] {
            Leaf::Metadirective => return parser.metadirective(directive.span, position),
            Leaf::BeginMetadirective => return parser.delimited_metadirective(directive.span, position),
            Leaf::DeclareReduction => parser.declare_reduction()?,
            Leaf::DeclareMapper => parser.declare_mapper(&mut directive)?,
            Leaf::DeclareVariant | Leaf::BeginDeclareVariant => {
                return parser.declare_variant(&directive, position).map(|()| None);
            }
            _ => model::parse_clauses(parser, &mut directive)?,
        }
        parser.end_of_directive()?;
        parser.apply(directive, position)
    });
    // After a fault in the directive itself, its statement is an ordinary one.
    let end = parser.checkpoint();
    parser.rewind(start);
    parser.skip_pragma();
    if parser.checkpoint() > end {
        return Ok(None);
    }
    parser.rewind(end);
    result
}

impl Parser<'_> {
    /// Whether an OpenMP directive that starts with these words is next.
    fn at_directive<const N: usize>(&self, words: [&str; N]) -> bool {
        let is_at = |(index, word): (usize, &&str)| self.unit.name(self.peek_ahead(1 + index).symbol) == *word;
        self.peek().kind == TokenKind::PragmaStart && ["omp"].iter().chain(&words).enumerate().all(is_at)
    }

    fn end_of_directive(&mut self) -> Parse<()> {
        if self.peek().kind != TokenKind::PragmaEnd {
            return Err(self.expected("the end of the directive"));
        }
        self.advance();
        Ok(())
    }

    fn apply(&mut self, directive: Directive, position: Position) -> Parse<Option<StmtId>> {
        let association = directive.association();
        let is_late_error = directive.all(ClauseKind::At).any(|clause| clause.has("execution"));
        if association == Association::Declaration && !is_late_error {
            return self.declarative(directive, position);
        }
        let problem = match position {
            Position::File | Position::Member => "must be inside a function",
            Position::Statement if association == Association::Standalone && directive.family() == Family::OpenMp => {
                "cannot be the whole body of a statement; put braces round it"
            }
            _ if is_late_error => return Ok(Some(self.construct(directive, Body::None))),
            _ => return self.executable(directive).map(Some),
        };
        self.diagnostics.error(directive.span, format!("{} {problem}", directive.name()));
        Ok(None)
    }

    /// `-fopenmp-simd` obeys only the `simd` in a directive.
    fn simd_part(&mut self, mut directive: Directive, position: Position) -> Parse<Option<StmtId>> {
        let is_simd_scan = directive.has(Leaf::Scan)
            && self.unit.directives.enclosing.last().is_some_and(|outer| outer == &[Leaf::Simd]);
        if directive.has(Leaf::DeclareReduction) {
            self.declare_reduction()?;
        } else if is_simd_scan || directive.has_any(&[Leaf::Simd, Leaf::Ordered]) {
            model::parse_clauses(self, &mut directive)?;
            if is_simd_scan || directive.keep_only_simd() {
                self.end_of_directive()?;
                return self.apply(directive, position);
            }
        }
        Ok(None)
    }
}

impl Deref for Construct {
    type Target = model::Construct;

    fn deref(&self) -> &model::Construct {
        &self.0
    }
}

impl Construct {
    /// The expressions in its clauses, and its statement.
    pub(crate) fn for_each_child(&self, visit: &mut dyn FnMut(Node)) {
        for clause in &self.directive.clauses {
            let in_items = clause.items.iter().flat_map(|item| item.expressions());
            clause.expressions().chain(in_items).for_each(|expr| visit(Node::Expr(expr.into())));
        }
        match &self.body {
            Body::None => {}
            Body::Block(statement) | Body::Nest(Nest { statement, .. }) | Body::Atomic(Atomic { statement, .. }) => {
                visit(Node::Stmt((*statement).into()));
            }
            Body::Sections(sections) => sections.iter().for_each(|&section| visit(Node::Stmt(section.into()))),
        }
    }
}
