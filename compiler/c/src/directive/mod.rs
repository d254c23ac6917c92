//! OpenMP and OpenACC directives.

pub(crate) mod lower;

use ferry_source::Span;

use crate::parse::{Parse, Parser};
use crate::tree::{Entity, Node, StmtId};

/// What the unit's directives have declared. It is `Unit::directives`.
#[derive(Default)]
pub(crate) struct State {}

/// What a `StmtKind::Directive` holds.
#[derive(Debug)]
pub(crate) enum Construct {}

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
pub(crate) fn parse(parser: &mut Parser, _position: Position) -> Parse<Option<StmtId>> {
    parser.diagnostics.error(parser.peek().span, "this directive is not supported");
    parser.skip_pragma();
    Ok(None)
}

/// Called for each declaration at file scope: after a variable's initializer, and before a function's body.
pub(crate) fn declared(_parser: &mut Parser, _entity: Entity, _span: Span) {}

/// Called at the end of the translation unit.
pub(crate) fn finish_parsing(_parser: &mut Parser) {}

impl Construct {
    /// The expressions in its clauses, and its statement.
    pub(crate) fn for_each_child(&self, _visit: &mut dyn FnMut(Node)) {
        match *self {}
    }
}
