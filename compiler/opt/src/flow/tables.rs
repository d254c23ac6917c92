//! Turns a switch on an entry of a constant table into a switch on its index.
//!
//! That is how `goto *labels[opcode]` arrives, with the labels numbered. Each jump saves a dependent load.

use ferry_ir::analysis::Cfg;
use ferry_ir::*;

use crate::context::Context;
use crate::rewrite::{Expr, edge_taken, with_constant};

const ENTRY_BYTES: usize = 8;
const MAX_ENTRIES: usize = 1024;

/// Says whether it changed anything.
pub fn run(cx: &Context, body: &mut Body) -> bool {
    let is_switch = |&block: &Block| matches!(body.blocks[block].terminator, Terminator::Switch { value, .. } if body.ty(value) == Type::I64);
    let switches: Vec<Block> = body.layout.iter().copied().filter(is_switch).collect();
    let (mut cfg, mut changed) = (None, false);
    for block in switches {
        let current = cfg.get_or_insert_with(|| Cfg::new(body));
        if switch_on_index(cx, body, current, block).is_some() {
            (cfg, changed) = (None, true);
        }
    }
    changed
}

fn switch_on_index(cx: &Context, body: &mut Body, cfg: &Cfg, block: Block) -> Option<()> {
    let chooser = body.blocks[block].terminator.operands()[0];
    let position = body.blocks[block].params.iter().position(|&param| param == chooser);
    let lookups: Vec<(GlobalId, Value)> = match position {
        Some(at) => {
            cfg.incoming(block).iter().map(|&edge| lookup(body, body.edge(edge).args[at])).collect::<Option<_>>()?
        }
        None => vec![lookup(body, chooser)?],
    };
    let &(table, mut index) = lookups.first()?;
    lookups.iter().all(|other| other.0 == table && body.ty(other.1) == body.ty(index)).then_some(())?;
    cfg.predecessors(block).all(|from| from != block).then_some(())?;
    let old = &body.blocks[block].terminator;
    let mut edges: Vec<Edge> = entries(cx, table)?.map(|entry| old.edges()[edge_taken(old, entry)].clone()).collect();
    let cases = (0..edges.len() as u128).map(|case| (case, case)).collect();

    if position.is_some() {
        index = body.add_param(block, body.ty(index));
        cfg.incoming(block).iter().zip(&lookups).for_each(|(&edge, lookup)| body.edge_mut(edge).args.push(lookup.1));
    }
    // The program may not read past the table's end.
    edges.push(body.add_block().into());
    body.blocks[block].terminator = Terminator::Switch { value: index, cases, edges };
    Some(())
}

/// Matches `table[index]`, and gives the index before any extension from 32 bits.
fn lookup(body: &Body, mut entry: Value) -> Option<(GlobalId, Value)> {
    if let Some(Expr::Cast(Cast::Bits, pointer)) = Expr::of(body, entry) {
        entry = pointer;
    }
    let load = body.defining_inst(entry).filter(|inst| matches!(inst.op, Op::Load(Access { volatile: false, .. })))?;
    let Expr::PtrAdd(table, bytes) = Expr::of(body, load.args[0])? else { return None };
    let Constant::Symbol(SymbolId::Global(table)) = body.as_constant(table)? else { return None };
    let (index, ..) = with_constant(body, bytes, BinaryOp::Mul).filter(|product| product.1 == ENTRY_BYTES as i128)?;
    match Expr::of(body, index) {
        Some(Expr::Cast(Cast::ZeroExtend | Cast::SignExtend, narrow)) if body.ty(narrow) == Type::I32 => {
            Some((table, narrow))
        }
        _ => Some((table, index)),
    }
}

fn entries<'a>(cx: &Context<'a>, table: GlobalId) -> Option<impl Iterator<Item = u128> + 'a> {
    let (bytes, pointers) = cx.fixed_contents(table)?;
    let count = cx.module.globals[table].size as usize / ENTRY_BYTES;
    let entry = move |index: usize| {
        bytes
            .iter()
            .skip(index * ENTRY_BYTES)
            .take(ENTRY_BYTES)
            .rev()
            .fold(0, |bits, &byte| bits << 8 | u128::from(byte))
    };
    (pointers.is_empty() && count <= MAX_ENTRIES).then(|| (0..count).map(entry))
}
