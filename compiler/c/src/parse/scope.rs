//! Nested scopes (C17 6.2.1). Looking a name up is one index into a vector.

use ferry_preprocessor::Symbol;
use ferry_source::Span;

use super::Parser;
use crate::tree::{FunctionId, VarId};
use crate::types::Type;

/// What an ordinary identifier means.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Binding {
    Var(VarId),
    Function(FunctionId),
    Typedef(Type),
    /// An enumeration constant.
    Constant(i64, Type),
}

pub(super) struct Entry<T> {
    pub name: Symbol,
    pub meaning: T,
    pub span: Span,
    /// What `Namespace::innermost` held for this name before.
    shadowed: u32,
}

pub(super) struct Namespace<T> {
    /// For each symbol, one more than the index of its entry; 0 for none.
    innermost: Vec<u32>,
    entries: Vec<Entry<T>>,
    /// Where each open scope but the file's starts in `entries`.
    starts: Vec<usize>,
}

impl<T: Copy> Namespace<T> {
    pub(super) fn new(symbols: usize) -> Namespace<T> {
        Namespace { innermost: vec![0; symbols], entries: Vec::new(), starts: Vec::new() }
    }

    fn position(&self, name: Symbol) -> Option<usize> {
        (*self.innermost.get(name.index())? as usize).checked_sub(1)
    }

    fn start(&self) -> usize {
        self.starts.last().copied().unwrap_or(0)
    }

    pub(super) fn get(&self, name: Symbol) -> Option<T> {
        self.position(name).map(|index| self.entries[index].meaning)
    }

    pub(super) fn in_current_scope(&self, name: Symbol) -> Option<&Entry<T>> {
        self.position(name).filter(|&index| index >= self.start()).map(|index| &self.entries[index])
    }

    pub(super) fn current_scope(&self) -> &[Entry<T>] {
        &self.entries[self.start()..]
    }

    pub(super) fn all(&self) -> &[Entry<T>] {
        &self.entries
    }

    pub(super) fn bind(&mut self, name: Symbol, meaning: T, span: Span) {
        if name.index() >= self.innermost.len() {
            self.innermost.resize(name.index() + 1, 0);
        }
        let shadowed = std::mem::replace(&mut self.innermost[name.index()], self.entries.len() as u32 + 1);
        self.entries.push(Entry { name, meaning, span, shadowed });
    }

    fn push(&mut self) {
        self.starts.push(self.entries.len());
    }

    fn pop(&mut self) {
        let start = self.starts.pop().unwrap_or(self.entries.len());
        for entry in self.entries.drain(start..).rev() {
            self.innermost[entry.name.index()] = entry.shadowed;
        }
    }
}

impl Parser<'_> {
    /// Parses in a scope of its own.
    pub(crate) fn scoped<T>(&mut self, parse: impl FnOnce(&mut Self) -> T) -> T {
        let barrier = self.jumps.barrier;
        self.ordinary.push();
        self.tags.push();
        self.local_labels.push();
        let result = parse(self);
        self.ordinary.pop();
        self.tags.pop();
        self.local_labels.pop();
        self.jumps.barrier = barrier;
        result
    }

    pub(crate) fn is_file_scope(&self) -> bool {
        self.ordinary.starts.is_empty()
    }

    pub(crate) fn lookup(&self, name: Symbol) -> Option<Binding> {
        self.ordinary.get(name)
    }

    /// Gives a name a meaning in the current scope, unless it has one there already, which is reported.
    pub(crate) fn bind(&mut self, name: Symbol, meaning: Binding, span: Span) {
        match self.ordinary.in_current_scope(name) {
            Some(earlier) => {
                self.report_clash(format!("redefinition of '{}'", self.unit.name(name)), span, earlier.span)
            }
            None => self.ordinary.bind(name, meaning, span),
        }
    }
}
