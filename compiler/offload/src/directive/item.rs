//! List items: a variable, and a path from it through members, pointers and array sections.

use std::rc::Rc;

use ferry_source::Span;

use super::{Mapper, Reducer};
use crate::{Expr, Facts, Ty, Var};

#[derive(Clone, Debug)]
pub struct Item {
    pub root: Root,
    /// `m->rows[2:n]` is `Follow`, `Member`, `Follow`, `Index`.
    pub steps: Vec<Step>,
    /// As the source spells it, without its sections.
    pub name: String,
    pub span: Span,
    pub reducer: Option<Reducer>,
    /// The mapper that its clause names.
    pub mapper: Option<Rc<Mapper>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    Variable(Var),
    /// Any other expression that designates an object.
    Object(Expr),
    /// `omp_all_memory`.
    AllMemory,
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub kind: StepKind,
    /// The type of what it leads to; for a section, of one element.
    pub ty: Ty,
}

#[derive(Clone, Copy, Debug)]
pub enum StepKind {
    Member {
        offset: u64,
    },
    /// From a pointer to its target.
    Follow,
    /// Into an array, or from the target of the pointer just followed.
    Index {
        lower: Option<Expr>,
        extent: Extent,
        stride: Option<Expr>,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Extent {
    /// A plain subscript.
    One,
    /// No elements, which still says where they would be.
    Empty,
    Length(Expr),
    ToEnd,
}

impl Step {
    pub fn is_follow(&self) -> bool {
        matches!(self.kind, StepKind::Follow)
    }

    pub fn is_section(&self) -> bool {
        matches!(self.kind, StepKind::Index { extent: Extent::Empty | Extent::Length(_) | Extent::ToEnd, .. })
    }
}

impl Item {
    pub fn whole(variable: Var, span: Span, facts: &dyn Facts) -> Item {
        let name = facts.name(variable);
        Item { root: Root::Variable(variable), steps: Vec::new(), name, span, reducer: None, mapper: None }
    }

    pub fn variable(&self) -> Option<Var> {
        match self.root {
            Root::Variable(variable) => Some(variable),
            Root::Object(_) | Root::AllMemory => None,
        }
    }

    pub fn is_whole(&self) -> bool {
        self.steps.is_empty()
    }

    /// How many pointers lie between its root and its storage.
    pub fn indirections(&self) -> usize {
        self.steps.iter().filter(|step| step.is_follow()).count()
    }

    /// Whether its root is a pointer, and its storage is part of that pointer's target.
    pub fn is_behind_root(&self) -> bool {
        self.indirections() == 1 && self.steps[0].is_follow()
    }

    /// Whether it is a member, and the last pointer that `other` follows is as far from the same root, as `s.n` is for
    /// `s.p[0:n]`.
    pub fn is_member_beside_pointer_of(&self, other: &Item) -> bool {
        let mut last_run = self.steps.iter().rev().take_while(|step| !step.is_follow());
        self.root == other.root
            && self.indirections() + 1 == other.indirections()
            && last_run.any(|step| matches!(step.kind, StepKind::Member { .. }))
    }

    /// The type after the first `steps` steps.
    pub fn ty_after(&self, steps: usize, facts: &dyn Facts) -> Ty {
        match (self.steps[..steps].last(), self.root) {
            (Some(step), _) => step.ty,
            (None, Root::Variable(variable)) => facts.variable(variable).ty,
            (None, Root::Object(expr)) => facts.type_of(expr),
            (None, Root::AllMemory) => unreachable!("only dependences name all memory, and they ask for no type"),
        }
    }

    pub fn ty(&self, facts: &dyn Facts) -> Ty {
        self.ty_after(self.steps.len(), facts)
    }

    pub fn expressions(&self) -> impl Iterator<Item = Expr> {
        let root = if let Root::Object(expr) = self.root { Some(expr) } else { None };
        let subscripts = self.steps.iter().flat_map(|step| match step.kind {
            StepKind::Index { lower, extent: Extent::Length(length), stride } => [lower, Some(length), stride],
            StepKind::Index { lower, stride, .. } => [lower, None, stride],
            StepKind::Member { .. } | StepKind::Follow => [None; 3],
        });
        root.into_iter().chain(subscripts.flatten())
    }
}
