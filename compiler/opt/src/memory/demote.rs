//! Frees groups of blocks to be copied: each value that a group defines reaches its users outside through a slot.
//!
//! The copies then store to the same slots, and promotion afterwards makes the right block parameters.

use ferry_ir::*;

use crate::rewrite::{building, rebuild_block};

/// The group, if any, that each block belongs to, named by one of its blocks.
pub type Groups = SecondaryMap<Block, Option<Block>>;

pub fn values_leaving(body: &mut Body, groups: &Groups) {
    let mut group_of = SecondaryMap::<Value, Option<Block>>::new();
    let grouped: Vec<Block> = body.layout.iter().copied().filter(|&block| groups[block].is_some()).collect();
    for &block in &grouped {
        let data = &body.blocks[block];
        let results = data.insts.iter().flat_map(|&inst| &body.insts[inst].results);
        data.params.iter().chain(results).for_each(|&value| group_of[value] = groups[block]);
    }
    let mut slots = SecondaryMap::<Value, Option<Value>>::new();
    building(body, |builder| {
        for block in builder.body.layout.clone() {
            let is_foreign = |value: Value| group_of[value].is_some_and(|group| groups[block] != Some(group));
            load_uses(builder, block, is_foreign, &mut slots);
        }
        grouped.iter().for_each(|&block| store_definitions(builder, block, &slots));
    });
}

type Slots = SecondaryMap<Value, Option<Value>>;

fn load_uses(builder: &mut Builder, block: Block, is_foreign: impl Fn(Value) -> bool, slots: &mut Slots) {
    let data = &builder.body.blocks[block];
    let args = data.insts.iter().flat_map(|&inst| &builder.body.insts[inst].args).copied();
    if !args.chain(data.terminator.uses()).any(&is_foreign) {
        return;
    }
    let mut reload = |builder: &mut Builder, value: &mut Value| {
        if is_foreign(*value) {
            let ty = builder.ty(*value);
            let slot = *slots[*value].get_or_insert_with(|| builder.slot(ty.bytes().into(), ty.bytes()));
            *value = builder.load(ty, slot);
        }
    };
    rebuild_block(builder, block, |builder, inst| {
        let mut args = std::mem::take(&mut builder.body.insts[inst].args);
        args.iter_mut().for_each(|arg| reload(builder, arg));
        builder.body.insts[inst].args = args;
        true
    });
    let mut terminator = std::mem::take(&mut builder.body.blocks[block].terminator);
    terminator.uses_mut().for_each(|value| reload(builder, value));
    builder.terminate(terminator);
}

/// The stores go last, after every load that the block itself makes.
fn store_definitions(builder: &mut Builder, block: Block, slots: &Slots) {
    let data = &builder.body.blocks[block];
    let results = data.insts.iter().flat_map(|&inst| &builder.body.insts[inst].results);
    let stores: Vec<_> = data.params.iter().chain(results).filter_map(|&value| Some((slots[value]?, value))).collect();
    builder.switch_to(block);
    stores.into_iter().for_each(|(slot, value)| builder.store(slot, value));
}
