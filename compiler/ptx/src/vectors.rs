//! Finds neighbouring loads and stores that one wide instruction can do, such as those of a struct's members.

use std::collections::BTreeMap;

use ferry_ir::*;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// The widest access, in bytes.
pub const WIDEST: u32 = 16;

/// Two or four accesses of one block, in the order of their addresses. The loads can all be done where the first of
/// them stands, and the stores where the last does.
pub struct Vector {
    pub members: SmallVec<[Inst; 4]>,
    pub place: Inst,
}

/// A pointer as another one and a constant.
pub fn split_offset(body: &Body, mut pointer: Value) -> (Value, i32) {
    let mut offset = 0;
    while let Some(InstData { op: Op::PtrAdd, args, .. }) = body.defining_inst(pointer)
        && let Some(sum) = body.as_signed(args[1]).and_then(|more| i32::try_from(more + i128::from(offset)).ok())
    {
        (pointer, offset) = (args[0], sum);
    }
    (pointer, offset)
}

/// Accesses that may be reordered among themselves, by base, type and offset, each with its position.
type Run = BTreeMap<(Value, Type, i64), (usize, Inst)>;

pub fn find(body: &Body, read_only: &FxHashSet<Inst>) -> Vec<Vector> {
    let mut vectors = Vec::new();
    for &block in &body.layout {
        let (mut constant_loads, mut loads, mut stores) = (Run::new(), Run::new(), Run::new());
        for (position, &id) in body.blocks[block].insts.iter().enumerate() {
            let InstData { op, args, results, .. } = &body.insts[id];
            let key = |value: Value| {
                let (base, offset) = split_offset(body, args[0]);
                (base, body.ty(value), i64::from(offset))
            };
            match op {
                Op::Load(_) if read_only.contains(&id) => _ = constant_loads.insert(key(results[0]), (position, id)),
                Op::Load(access) if !access.volatile => {
                    gather(body, &mut stores, &mut vectors);
                    loads.insert(key(results[0]), (position, id));
                }
                Op::Store(access) if !access.volatile => {
                    let key @ (base, ty, offset) = key(args[1]);
                    let is_beside = |&(b, t, o): &(Value, Type, i64)| {
                        (b, t) == (base, ty) && o.abs_diff(offset) >= ty.bytes().into()
                    };
                    gather(body, &mut loads, &mut vectors);
                    if stores.len() == 64 || !stores.keys().all(is_beside) {
                        gather(body, &mut stores, &mut vectors);
                    }
                    stores.insert(key, (position, id));
                }
                _ if op.effects().is_pure() => {}
                _ => [&mut constant_loads, &mut loads, &mut stores]
                    .into_iter()
                    .for_each(|it| gather(body, it, &mut vectors)),
            }
        }
        [&mut constant_loads, &mut loads, &mut stores].into_iter().for_each(|run| gather(body, run, &mut vectors));
    }
    vectors
}

/// Empties a run into vectors.
fn gather(body: &Body, run: &mut Run, vectors: &mut Vec<Vector>) {
    while let Some(((base, ty, offset), first)) = run.pop_first() {
        let (Op::Load(access) | Op::Store(access)) = body.insts[first.1].op else { continue };
        let key = |index: u32| (base, ty, offset + i64::from(index * ty.bytes()));
        let fits = |&width: &u32| {
            width * ty.bytes() <= access.align.min(WIDEST) && (1..width).all(|index| run.contains_key(&key(index)))
        };
        let Some(width) = [4, 2].into_iter().find(fits).filter(|_| ty.bytes() >= 4) else { continue };
        let members: SmallVec<[_; 4]> =
            [first].into_iter().chain((1..width).filter_map(|it| run.remove(&key(it)))).collect();
        let is_load = !body.insts[first.1].results.is_empty();
        let place = if is_load { members.iter().min() } else { members.iter().max() }.map_or(first.1, |it| it.1);
        vectors.push(Vector { members: members.iter().map(|&(_, inst)| inst).collect(), place });
    }
}
