//! The typed tree of one translation unit: arenas, which a [`Unit`] indexes by id.

mod builtin;
mod decl;
mod expr;
mod stmt;
mod walk;

use std::ops::{Index, IndexMut};

use cranelift_entity::{PrimaryMap, entity_impl};
use ferry_preprocessor::{Interner, Symbol};
use rustc_hash::FxHashMap;

pub(crate) use builtin::*;
pub(crate) use decl::*;
pub(crate) use expr::*;
pub(crate) use stmt::*;
pub(crate) use walk::Node;

use crate::directive;
use crate::types::{Type, Types};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct StringId(u32);
entity_impl!(StringId);

pub(crate) struct Unit {
    pub names: Interner,
    pub types: Types,
    pub exprs: PrimaryMap<ExprId, Expr>,
    pub stmts: PrimaryMap<StmtId, Stmt>,
    pub vars: PrimaryMap<VarId, Var>,
    pub functions: PrimaryMap<FunctionId, Function>,
    pub labels: PrimaryMap<LabelId, Label>,
    /// The bytes of each string, with its terminator.
    pub strings: PrimaryMap<StringId, Box<[u8]>>,
    /// The variables and functions that have linkage, in order of first declaration.
    pub linked: Vec<Entity>,
    /// The call that ends the life of each variable with a `cleanup` attribute.
    pub cleanups: FxHashMap<VarId, ExprId>,
    /// Where `alloca` is called: for each call, the first statement to end after it.
    pub allocas: Vec<StmtId>,
    /// File-scope assembly.
    pub assembly: Vec<String>,
    /// From each of these expressions on, what `#pragma STDC FP_CONTRACT` says.
    pub contraction: Vec<(ExprId, Option<bool>)>,
    pub directives: directive::State,
}

impl Unit {
    pub(crate) fn new(names: Interner, types: Types) -> Unit {
        Unit {
            names,
            types,
            exprs: PrimaryMap::new(),
            stmts: PrimaryMap::new(),
            vars: PrimaryMap::new(),
            functions: PrimaryMap::new(),
            labels: PrimaryMap::new(),
            strings: PrimaryMap::new(),
            linked: Vec::new(),
            cleanups: FxHashMap::default(),
            allocas: Vec::new(),
            assembly: Vec::new(),
            contraction: Vec::new(),
            directives: directive::State::default(),
        }
    }

    pub(crate) fn name(&self, symbol: Symbol) -> &str {
        self.names.name(symbol)
    }

    /// Empty for an unnamed variable.
    pub(crate) fn var_name(&self, variable: VarId) -> &str {
        self.name(self[variable].name.unwrap_or(Symbol::EMPTY))
    }

    /// A type, in quotes, for a message.
    pub(crate) fn quoted(&self, ty: Type) -> String {
        self.types.quoted(ty, &self.names)
    }

    /// A narrow string without its terminator.
    pub(crate) fn text(&self, string: StringId) -> String {
        let bytes = &self.strings[string];
        String::from_utf8_lossy(&bytes[..bytes.len() - 1]).into_owned()
    }

    pub(crate) fn attributes(&self, entity: Entity) -> &Attributes {
        match entity {
            Entity::Var(variable) => &self[variable].attributes,
            Entity::Function(function) => &self[function].attributes,
        }
    }

    pub(crate) fn attributes_mut(&mut self, entity: Entity) -> &mut Attributes {
        match entity {
            Entity::Var(variable) => &mut self[variable].attributes,
            Entity::Function(function) => &mut self[function].attributes,
        }
    }

    /// A variable's alignment, with what its declarations add to its type's.
    pub(crate) fn var_align(&self, variable: VarId) -> u32 {
        self.types.align(self[variable].ty).max(self[variable].attributes.rare().aligned.unwrap_or(1))
    }
}

macro_rules! arenas {
    ($($arena:ident: $id:ty => $item:ty),*) => {$(
        impl Index<$id> for Unit {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$arena[id]
            }
        }

        impl IndexMut<$id> for Unit {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$arena[id]
            }
        }
    )*};
}

arenas!(exprs: ExprId => Expr, stmts: StmtId => Stmt, vars: VarId => Var, functions: FunctionId => Function, labels: LabelId => Label);
