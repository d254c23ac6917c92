//! Turns slots that are only ever loaded and stored whole, as one type, into values.
//!
//! This is the construction of Cytron and others, pruned: a block gets a parameter for a variable only if it lies in
//! the iterated dominance frontier of the stores and the variable is live there.

use ferry_ir::analysis::{Cfg, Dominators, Lists};
use ferry_ir::*;

use crate::context::Context;
use crate::rewrite::Substitution;

/// Says whether it promoted anything, in which case it leaves the layout in reverse post-order.
pub fn run(cx: &Context, body: &mut Body) -> bool {
    let variables = variables(cx, body);
    let any = variables.values().any(Option::is_some);
    if any {
        let cfg = Cfg::new(body);
        body.layout = cfg.order().to_vec();
        let dominators = Dominators::new(body, &cfg);
        let params = add_params(body, &cfg, &dominators, &variables);
        rename(body, &dominators, &variables, &params);
    }
    any
}

/// The type of each slot that can be promoted.
type Variables = SecondaryMap<Slot, Option<Type>>;

fn slot_of(body: &Body, value: Value) -> Option<Slot> {
    match body.as_constant(value)? {
        Constant::Slot(slot) => Some(slot),
        _ => None,
    }
}

/// The slot that a plain load or store names, and the value that it gives or takes.
fn access(body: &Body, inst: &InstData) -> Option<(Slot, Value)> {
    match inst.op {
        Op::Load(Access { volatile: false, .. }) => Some((slot_of(body, inst.args[0])?, inst.results[0])),
        Op::Store(Access { volatile: false, .. }) => Some((slot_of(body, inst.args[0])?, inst.args[1])),
        _ => None,
    }
}

fn variables(cx: &Context, body: &Body) -> Variables {
    let (mut types, mut refused) = (Variables::new(), Vec::new());
    for &block in &body.layout {
        for &inst in &body.blocks[block].insts {
            let inst = &body.insts[inst];
            let accessed = access(body, inst);
            if let Some((slot, value)) = accessed
                && (*types[slot].get_or_insert(body.ty(value)) != body.ty(value) || !cx.may_promote(body, slot))
            {
                refused.push(slot);
            }
            refused.extend(inst.args[usize::from(accessed.is_some())..].iter().filter_map(|&arg| slot_of(body, arg)));
        }
        refused.extend(body.blocks[block].terminator.uses().filter_map(|value| slot_of(body, value)));
    }
    refused.into_iter().for_each(|slot| types[slot] = None);
    types
}

/// Adds the parameters, and lists each block's new ones by their slots.
fn add_params(body: &mut Body, cfg: &Cfg, dominators: &Dominators, variables: &Variables) -> Lists<Slot> {
    let (stores, exposed_loads) = accesses_by_slot(body, variables);
    let frontiers = dominance_frontiers(body, cfg, dominators);
    // Each mark is the slot for which it was last set, so nothing needs clearing.
    let [mut stored, mut live, mut placed] = [(); 3].map(|()| SecondaryMap::<Block, Option<Slot>>::new());
    let (mut params, mut stack) = (Vec::new(), Vec::new());
    for (slot, ty) in variables.iter().filter_map(|(slot, ty)| Some((slot, (*ty)?))) {
        let (stores, loads) = (stores.get(slot.as_u32()), exposed_loads.get(slot.as_u32()));
        let is_set_once =
            matches!(*stores, [only] if loads.iter().all(|&b| b != only && dominators.dominates(only, b)));
        if loads.is_empty() || stores.is_empty() || is_set_once {
            continue;
        }
        stores.iter().for_each(|&block| stored[block] = Some(slot));
        stack.extend(loads);
        while let Some(block) = stack.pop() {
            if live[block].replace(slot) != Some(slot) {
                stack.extend(cfg.predecessors(block).filter(|&from| stored[from] != Some(slot)));
            }
        }
        stack.extend(stores);
        while let Some(block) = stack.pop() {
            for &join in frontiers.get(block.as_u32()) {
                if live[join] == Some(slot) && placed[join].replace(slot) != Some(slot) {
                    body.add_param(join, ty);
                    params.push((join.as_u32(), slot));
                    stack.push(join);
                }
            }
        }
    }
    Lists::new(body.blocks.len(), &params)
}

/// For each variable, the blocks that store it, and those that load it before any store of their own.
fn accesses_by_slot(body: &Body, variables: &Variables) -> (Lists<Block>, Lists<Block>) {
    let (mut stores, mut loads) = (Vec::new(), Vec::new());
    let [mut last_store, mut last_access] = [(); 2].map(|()| SecondaryMap::<Slot, Option<Block>>::new());
    for &block in &body.layout {
        for &inst in &body.blocks[block].insts {
            let inst = &body.insts[inst];
            let Some((slot, _)) = access(body, inst).filter(|access| variables[access.0].is_some()) else { continue };
            let is_first = last_access[slot].replace(block) != Some(block);
            match inst.op {
                Op::Load(_) if is_first => loads.push((slot.as_u32(), block)),
                Op::Store(_) if last_store[slot].replace(block) != Some(block) => stores.push((slot.as_u32(), block)),
                _ => {}
            }
        }
    }
    (Lists::new(body.slots.len(), &stores), Lists::new(body.slots.len(), &loads))
}

fn dominance_frontiers(body: &Body, cfg: &Cfg, dominators: &Dominators) -> Lists<Block> {
    let mut pairs = Vec::new();
    let mut latest = SecondaryMap::<Block, Option<Block>>::new();
    for &join in cfg.order().iter().filter(|&&block| cfg.incoming(block).len() > 1) {
        for from in cfg.predecessors(join) {
            let above = std::iter::successors(Some(from), |&block| dominators.immediate(block));
            for block in above.take_while(|&block| Some(block) != dominators.immediate(join)) {
                if latest[block].replace(join) == Some(join) {
                    break;
                }
                pairs.push((block.as_u32(), join));
            }
        }
    }
    Lists::new(body.blocks.len(), &pairs)
}

fn rename(body: &mut Body, dominators: &Dominators, variables: &Variables, params: &Lists<Slot>) {
    let mut current = SecondaryMap::<Slot, Option<Value>>::new();
    let mut undo: Vec<(Block, Slot, Option<Value>)> = Vec::new();
    let mut substitution = Substitution::default();
    let read = |body: &mut Body, value: Option<Value>, slot: Slot| {
        value.unwrap_or_else(|| body.constant(variables[slot].expect("it is a variable"), Constant::Undefined))
    };
    for &block in dominators.preorder() {
        while let Some((_, slot, old)) = undo.pop_if(|entry| !dominators.dominates(entry.0, block)) {
            current[slot] = old;
        }
        for (&slot, &param) in params.get(block.as_u32()).iter().rev().zip(body.blocks[block].params.iter().rev()) {
            undo.push((block, slot, current[slot].replace(param)));
        }
        let mut insts = std::mem::take(&mut body.blocks[block].insts);
        insts.retain(|&inst| {
            body.insts[inst].args.iter_mut().for_each(|arg| *arg = substitution.get(*arg));
            let inst = &body.insts[inst];
            let Some((slot, value)) = access(body, inst).filter(|access| variables[access.0].is_some()) else {
                return true;
            };
            match inst.op {
                Op::Load(_) => substitution.set(value, read(body, current[slot], slot)),
                _ => undo.push((block, slot, current[slot].replace(value))),
            }
            false
        });
        body.blocks[block].insts = insts;
        let mut terminator = std::mem::take(&mut body.blocks[block].terminator);
        terminator.uses_mut().for_each(|value| *value = substitution.get(*value));
        for edge in terminator.edges_mut() {
            edge.args.extend(params.get(edge.to.as_u32()).iter().map(|&slot| read(body, current[slot], slot)));
        }
        body.blocks[block].terminator = terminator;
    }
}
