//! Directives to IR.

use ferry_ir::SymbolId;

use super::Construct;
use crate::lower::Lowering;
use crate::tree::{Entity, StmtId};

/// What lowering the unit's directives needs to remember. It is `Lowering::directives`.
#[derive(Default)]
pub(crate) struct State {}

/// Called before any definition is lowered. `Lowering::symbol` makes an unreferenced entity be defined.
pub(crate) fn begin(_lowering: &mut Lowering) {}

/// Called when a function or a variable with static storage first gets its symbol.
pub(crate) fn symbol_declared(_lowering: &mut Lowering, _entity: Entity, _symbol: SymbolId) {}

/// Lowers the statement `id`, which holds `construct`.
pub(crate) fn construct<'a>(_lowering: &mut Lowering<'a>, construct: &'a Construct, _id: StmtId) {
    match *construct {}
}

/// Called after every definition has been lowered. What it refers to is then defined too.
pub(crate) fn finish(_lowering: &mut Lowering) {}
