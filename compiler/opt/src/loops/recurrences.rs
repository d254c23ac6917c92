//! Passes a value from one iteration's store to the next one's load in a register, as in `a[i] = a[i - 1] * x`.
//!
//! Such a loop runs no faster than that chain, and the trip through memory is much of it.

use ferry_ir::analysis::{EdgeRef, Homes, LoopId};
use ferry_ir::*;

use super::Shape;
use super::strength::{Stream, stream_of};
use crate::affine::Evolution;
use crate::alias::{Aliases, Reach};
use crate::context::Context;
use crate::rewrite::{Substitution, building};

const MAX_INSTS: usize = 400;

/// `load` reads what `store` wrote one iteration earlier.
struct Recurrence {
    id: LoopId,
    load: Inst,
    store: Inst,
    stream: Stream,
    offset: i128,
}

/// Says whether it changed anything.
pub fn run(cx: &Context, body: &mut Body) -> bool {
    let shape = Shape::with_preheaders(body);
    let is_straight =
        |&id: &LoopId| matches!(shape.forest[id].blocks[..], [only] if body.blocks[only].insts.len() <= MAX_INSTS);
    let loops: Vec<LoopId> = shape.forest.loops.keys().filter(is_straight).collect();
    if loops.is_empty() {
        return false;
    }
    let (aliases, homes) = (Aliases::new(cx, body, &shape.cfg), Homes::new(body));
    let find = |id| recurrences(cx, &mut Evolution::new(body, &shape, &homes, Some(id)), &aliases, id);
    let found: Vec<Recurrence> = loops.into_iter().flat_map(find).collect();
    let mut substitution = Substitution::default();
    building(body, |builder| found.iter().for_each(|recurrence| recurrence.carry(builder, &shape, &mut substitution)));
    substitution.apply(body);
    !found.is_empty()
}

fn recurrences(cx: &Context, evolution: &mut Evolution, aliases: &Aliases, id: LoopId) -> Vec<Recurrence> {
    let body = evolution.body;
    let insts = &body.blocks[evolution.shape.forest[id].header].insts;
    let writes: Vec<(Inst, Reach)> =
        insts.iter().filter_map(|&inst| Some((inst, aliases.writes(cx, body, inst)?))).collect();
    if insts.iter().any(|&inst| cx.effects(body, inst).contains(Effects::PINNED)) {
        return Vec::new();
    }
    let recurrence = |&load: &Inst| {
        let Reach::At(read) = aliases.reads(cx, body, load).filter(|_| matches!(body.insts[load].op, Op::Load(_)))?
        else {
            return None;
        };
        let mut rivals = writes.iter().filter(
            |(_, reach)| !matches!(reach, Reach::At(at) if at.base != read.base && !at.may_share_object(&read)),
        );
        let &(store, _) = rivals
            .next()
            .filter(|(store, _)| matches!(body.insts[*store].op, Op::Store(_)) && rivals.next().is_none())?;
        let [(stream, offset), (other, ahead)] =
            [stream_of(evolution, id, body.insts[load].args[0])?, stream_of(evolution, id, body.insts[store].args[0])?];
        let (ty, distance) = (body.ty(body.insts[load].results[0]), ahead - offset);
        let is_next =
            stream == other && stream.stride.as_constant() == Some(distance) && distance.abs() >= ty.bytes().into();
        (is_next && body.ty(body.insts[store].args[1]) == ty).then_some(Recurrence { id, load, store, stream, offset })
    };
    insts.iter().filter_map(recurrence).collect()
}

impl Recurrence {
    fn carry(&self, builder: &mut Builder, shape: &Shape, substitution: &mut Substitution) {
        let (data, preheader) = (&shape.forest[self.id], shape.preheader(&builder.body, self.id));
        let InstData { op, results, loc, .. } = builder.body.insts[self.load].clone();
        let (ty, stored) = (builder.ty(results[0]), builder.body.insts[self.store].args[1]);
        (builder.block, builder.loc) = (preheader, loc);
        let start = self.stream.first_address(builder);
        let address = builder.offset(start, self.offset as u64);
        let first = builder.value(op, &[address], ty);
        builder.body.edge_mut(EdgeRef { from: preheader, index: 0 }).args.push(first);
        data.back_edges.iter().for_each(|&edge| builder.body.edge_mut(edge).args.push(stored));
        substitution.set(results[0], builder.body.add_param(data.header, ty));
    }
}
