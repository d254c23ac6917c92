//! Statements.

use cranelift_entity::entity_impl;
use ferry_preprocessor::Symbol;
use ferry_source::Span;

use super::{ExprId, VarId};
use crate::directive;

/// Statements are numbered as they end, so a statement's id is above those of all that it holds and all before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct StmtId(u32);
entity_impl!(StmtId);

#[derive(Debug)]
pub(crate) struct Stmt {
    pub kind: StmtKind,
    /// Of its first token.
    pub span: Span,
}

/// Conditions are scalars of any type, to be compared with zero.
#[derive(Debug)]
pub(crate) enum StmtKind {
    Empty,
    Expr(ExprId),
    /// A variable of block scope comes to life, and is initialised if it is automatic.
    Declare(VarId),
    Block(Box<[StmtId]>),
    If {
        condition: ExprId,
        then: StmtId,
        otherwise: Option<StmtId>,
    },
    While {
        condition: ExprId,
        body: StmtId,
    },
    DoWhile {
        body: StmtId,
        condition: ExprId,
    },
    /// `init` holds one `Expr`, any number of `Declare`s, or nothing.
    For {
        init: Box<[StmtId]>,
        condition: Option<ExprId>,
        step: Option<ExprId>,
        body: StmtId,
    },
    Switch(Box<Switch>),
    /// A named, `case` or `default` label. The statement that it labels is the next one in the block.
    Label(LabelId),
    Goto(LabelId),
    ComputedGoto(ExprId),
    Break,
    Continue,
    Return(Option<ExprId>),
    Asm(Box<Asm>),
    Directive(Box<directive::Construct>),
}

#[derive(Debug)]
pub(crate) struct Switch {
    pub value: ExprId,
    pub body: StmtId,
    /// In ascending order.
    pub cases: Vec<Case>,
    pub default: Option<LabelId>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Case {
    pub low: i128,
    pub high: i128,
    pub label: LabelId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct LabelId(u32);
entity_impl!(LabelId);

#[derive(Debug)]
pub(crate) struct Label {
    pub name: Option<Symbol>,
    pub span: Span,
    /// Its `StmtKind::Label`, once that has been seen.
    pub statement: Option<StmtId>,
    /// For a label whose address is taken: its place, from 1, in its function's `addressed_labels`.
    pub number: Option<u32>,
    pub used: bool,
}

/// GNU inline assembly.
#[derive(Debug)]
pub(crate) struct Asm {
    pub template: String,
    /// Written without colons, so that `%` in the template is an ordinary character.
    pub basic: bool,
    pub volatile: bool,
    pub outputs: Vec<AsmOperand>,
    pub inputs: Vec<AsmOperand>,
    pub clobbers: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct AsmOperand {
    pub name: Option<Symbol>,
    pub constraint: String,
    pub in_memory: bool,
    /// An lvalue for an output and for an operand in memory.
    pub value: ExprId,
}
