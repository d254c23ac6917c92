//! Directives as the source gives them: the tables, a parser that any front end can drive, and their rules.

mod check;
mod clause;
mod construct;
mod extents;
mod item;
mod leaf;
mod matrix;
mod nesting;
mod parse;
mod selector;

use std::rc::Rc;

pub use clause::{Arguments, CLAUSES, ClauseKind, ClauseRow};
pub use construct::{Atomic, AtomicAction, Body, Construct, CountedLoop, Nest, NestedLoop, Test};
use ferry_ir::Ordering;
use ferry_ir::parallel::Family;
use ferry_source::Span;
pub use item::{Extent, Item, Root, Step, StepKind};
pub use leaf::{Association, LEAVES, Leaf, LeafRow, Leaves};
pub use matrix::support_matrix;
pub use parse::{Expected, Reported, Syntax, Token, parse_clauses, parse_name};
pub use selector::{Selector, Sides};

use crate::{Expr, Facts, Stmt, Ty, Var};

#[derive(Clone, Debug)]
pub struct Directive {
    /// Outermost first.
    pub leaves: Vec<Leaf>,
    pub clauses: Vec<Clause>,
    pub span: Span,
    /// The program did not write it: it stands for a plain loop in an OpenACC region.
    pub implied: bool,
}

/// One shape serves every clause; its row in the table says which fields it fills.
#[derive(Clone, Debug)]
pub struct Clause {
    pub kind: ClauseKind,
    pub spelling: &'static str,
    pub span: Span,
    /// The leaves of its directive that it may apply to.
    pub leaves: Leaves,
    /// It was written on a compute construct, where a reduction implies a map.
    pub on_compute: bool,
    /// Modifiers and keyword arguments.
    pub words: Vec<&'static str>,
    /// Expressions with a label, such as `devnum: 1` or `align(64)`.
    pub labelled: Vec<(&'static str, Expr)>,
    /// `None` stands for `*`.
    pub exprs: Vec<Option<Expr>>,
    pub items: Vec<Item>,
    pub names: Vec<(String, Span)>,
    pub iterators: Vec<CountedLoop>,
}

#[derive(Clone, Debug)]
pub enum Reducer {
    Operator(Operator),
    User(Rc<UserReducer>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Mul,
    BitAnd,
    BitOr,
    BitXor,
    And,
    Or,
    Min,
    Max,
}

/// `declare reduction`, for one type.
#[derive(Debug)]
pub struct UserReducer {
    pub out: Var,
    pub input: Var,
    pub combine: Stmt,
    pub private: Var,
    pub original: Var,
    /// Without it, a private copy starts as zero.
    pub initialise: Option<Stmt>,
}

/// `declare mapper`.
#[derive(Debug)]
pub struct Mapper {
    /// `None` for the default mapper.
    pub name: Option<String>,
    pub ty: Ty,
    pub variable: Var,
    pub clauses: Vec<Clause>,
}

impl Operator {
    /// `-` adds, as OpenMP 5.2, table 5.1, has it.
    pub fn named(name: &str) -> Option<Operator> {
        Some(match name {
            "+" | "-" => Operator::Add,
            "*" => Operator::Mul,
            "&" => Operator::BitAnd,
            "|" => Operator::BitOr,
            "^" => Operator::BitXor,
            "&&" => Operator::And,
            "||" => Operator::Or,
            "min" => Operator::Min,
            "max" => Operator::Max,
            _ => return None,
        })
    }
}

impl Directive {
    pub fn family(&self) -> Family {
        self.leaves[0].row().family
    }

    pub fn has(&self, leaf: Leaf) -> bool {
        self.leaves.contains(&leaf)
    }

    pub fn has_any(&self, leaves: &[Leaf]) -> bool {
        leaves.iter().any(|&leaf| self.has(leaf))
    }

    pub fn innermost(&self) -> Leaf {
        self.leaves[self.leaves.len() - 1]
    }

    pub fn association(&self) -> Association {
        match self.innermost() {
            Leaf::Ordered if self.doacross_clauses().next().is_some() => Association::Standalone,
            leaf => leaf.row().association,
        }
    }

    /// Whether it moves its code to a device.
    pub fn is_compute(&self) -> bool {
        self.has_any(&[Leaf::Target, Leaf::AccParallel, Leaf::Serial, Leaf::Kernels])
    }

    /// As in `'omp target teams'`, for messages.
    pub fn name(&self) -> String {
        let sentinel = if self.family() == Family::OpenAcc { "acc" } else { "omp" };
        let words: Vec<_> = self.leaves.iter().map(|leaf| leaf.row().spelling).collect();
        format!("'{sentinel} {}'", words.join(" "))
    }

    pub fn all(&self, kind: ClauseKind) -> impl Iterator<Item = &Clause> {
        self.clauses.iter().filter(move |clause| clause.kind == kind)
    }

    pub fn clause(&self, kind: ClauseKind) -> Option<&Clause> {
        self.all(kind).next()
    }

    pub fn says(&self, kind: ClauseKind) -> bool {
        self.clause(kind).is_some()
    }

    /// The last expression of a clause.
    pub fn expr(&self, kind: ClauseKind) -> Option<Expr> {
        self.clause(kind)?.expr()
    }

    pub fn constant(&self, kind: ClauseKind, facts: &dyn Facts) -> Option<i128> {
        facts.constant(self.expr(kind)?)
    }

    pub fn items(&self, kind: ClauseKind) -> impl Iterator<Item = &Item> {
        self.all(kind).flat_map(|clause| &clause.items)
    }

    /// The condition of the `if` clause that applies to a leaf.
    pub fn condition(&self, leaf: Leaf) -> Option<Expr> {
        self.all(ClauseKind::If).find(|clause| clause.leaves.has(leaf))?.expr()
    }

    pub fn doacross_clauses(&self) -> impl Iterator<Item = &Clause> {
        self.clauses.iter().filter(|clause| clause.has("source") || clause.has("sink"))
    }

    /// Drops all but what concerns simd lanes, and says whether anything is left.
    pub fn keep_only_simd(&mut self) -> bool {
        let is_simd = self.has(Leaf::Simd) || self.says(ClauseKind::Simd);
        self.leaves.retain(|leaf| matches!(leaf, Leaf::Simd | Leaf::Ordered));
        self.clauses.retain(|clause| clause.leaves.has(Leaf::Simd) || clause.kind == ClauseKind::Simd);
        is_simd
    }

    /// How many nested loops it applies to.
    pub fn depth(&self, facts: &dyn Facts) -> usize {
        let count = |kind| self.constant(kind, facts).unwrap_or(1) as usize;
        let length = |kind| self.clause(kind).map_or(1, |clause| clause.exprs.len());
        let least = if self.has(Leaf::Interchange) { 2 } else { 1 };
        let depths = [ClauseKind::Collapse, ClauseKind::Ordered].map(count);
        depths.into_iter().chain([ClauseKind::Tile, ClauseKind::Permutation].map(length)).fold(least, usize::max)
    }
}

impl Clause {
    /// A clause that the program did not write.
    pub fn implied(kind: ClauseKind, items: Vec<Item>, span: Span) -> Clause {
        Clause {
            kind,
            spelling: "",
            span,
            leaves: Leaves::default(),
            on_compute: false,
            words: Vec::new(),
            labelled: Vec::new(),
            exprs: Vec::new(),
            items,
            names: Vec::new(),
            iterators: Vec::new(),
        }
    }

    pub fn has(&self, word: &str) -> bool {
        self.words.contains(&word)
    }

    pub fn expr(&self) -> Option<Expr> {
        *self.exprs.last()?
    }

    pub fn labelled(&self, label: &str) -> Option<Expr> {
        self.labelled.iter().find(|(name, _)| *name == label).map(|&(_, expr)| expr)
    }

    /// Its expressions, without those in its items.
    pub fn expressions(&self) -> impl Iterator<Item = Expr> {
        let ranges = self.iterators.iter().flat_map(CountedLoop::expressions);
        self.exprs.iter().flatten().copied().chain(self.labelled.iter().map(|&(_, expr)| expr)).chain(ranges)
    }
}

/// The memory order that a clause names.
pub fn ordering_named(name: &str) -> Option<Ordering> {
    Some(match name {
        "relaxed" => Ordering::Relaxed,
        "acquire" => Ordering::Acquire,
        "release" => Ordering::Release,
        "acq_rel" => Ordering::AcqRel,
        "seq_cst" => Ordering::SeqCst,
        _ => return None,
    })
}
