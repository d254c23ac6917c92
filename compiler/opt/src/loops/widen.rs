//! Makes a 32-bit counter that is used as an index 64 bits wide, which saves a sign extension in each iteration.
//!
//! Its other users get the low half, which costs a CPU nothing.

use ferry_ir::analysis::{EdgeRef, Homes, LoopId};
use ferry_ir::*;

use super::Shape;
use crate::context::Context;
use crate::rewrite::{Expr, Substitution, building};

/// `next = counter + step` without signed wrap, which goes round the loop as `counter`.
struct Counter {
    id: LoopId,
    position: usize,
    next: Inst,
    step: Value,
}

/// Says whether it changed anything.
pub fn run(_: &Context, body: &mut Body) -> bool {
    let shape = Shape::with_preheaders(body);
    let homes = Homes::new(body);
    let mut extensions = SecondaryMap::<Value, Vec<Value>>::new();
    for inst in body.live_insts().map(|inst| &body.insts[inst]) {
        if inst.op == Op::Cast(Cast::SignExtend) && body.ty(inst.results[0]) == Type::I64 {
            extensions[inst.args[0]].push(inst.results[0]);
        }
    }
    let mut counters = Vec::new();
    for (id, data) in shape.forest.loops.iter().filter(|(_, data)| data.children.is_empty()) {
        let indices =
            body.blocks[data.header].params.iter().enumerate().filter(|(_, param)| !extensions[**param].is_empty());
        counters.extend(indices.filter_map(|(position, _)| Counter::of(body, &shape, &homes, id, position)));
    }
    let mut substitution = Substitution::default();
    building(body, |builder| {
        for counter in &counters {
            for (narrow, wide) in counter.widen(builder, &shape, &homes, &mut substitution) {
                extensions[narrow].iter().for_each(|&extension| substitution.set(extension, wide));
            }
        }
    });
    substitution.apply(body);
    !counters.is_empty()
}

impl Counter {
    fn of(body: &Body, shape: &Shape, homes: &Homes, id: LoopId, position: usize) -> Option<Counter> {
        let [back_edge] = shape.forest[id].back_edges[..] else { return None };
        let (param, next) =
            (body.blocks[shape.forest[id].header].params[position], body.edge(back_edge).args[position]);
        let (ValueDef::Result(inst), Expr::Binary(BinaryOp::Add, flags, a, b)) =
            (body.values[next].def, Expr::of(body, next)?)
        else {
            return None;
        };
        let (_, step) = [(a, b), (b, a)].into_iter().find(|pair| pair.0 == param)?;
        let is_invariant = homes.of_value(body, step).is_none_or(|home| !shape.forest.contains(id, home));
        let fits = body.ty(param) == Type::I32 && flags.contains(ArithFlags::NO_SIGNED_WRAP);
        (fits && is_invariant).then_some(Counter { id, position, next: inst, step })
    }

    /// Gives the narrow counter and its next value, each with its wide form.
    fn widen(
        &self,
        builder: &mut Builder,
        shape: &Shape,
        homes: &Homes,
        substitution: &mut Substitution,
    ) -> [(Value, Value); 2] {
        let data = &shape.forest[self.id];
        let entry = EdgeRef { from: shape.preheader(&builder.body, self.id), index: 0 };
        (builder.block, builder.loc) = (entry.from, builder.body.insts[self.next].loc);
        let first = builder.body.edge(entry).args[self.position];
        let [first, step] = [first, self.step].map(|value| builder.resize(value, Type::I64, true));
        let (body, loc) = (&mut builder.body, builder.loc);
        let (narrow, wide) = (body.blocks[data.header].params[self.position], body.add_param(data.header, Type::I64));
        let low_half = body.make_inst(Op::Cast(Cast::Truncate), &[wide], &[Type::I32], loc);
        body.blocks[data.header].insts.insert(0, low_half);
        substitution.set(narrow, body.insts[low_half].results[0]);

        let add =
            body.make_inst(Op::Binary(BinaryOp::Add, ArithFlags::NO_SIGNED_WRAP), &[wide, step], &[Type::I64], loc);
        let wide_next = body.insts[add].results[0];
        let insts = &mut body.blocks[homes.of_inst(self.next).expect("it is live")].insts;
        insts.insert(insts.iter().position(|&inst| inst == self.next).expect("it is in its block"), add);
        (body.insts[self.next].op, body.insts[self.next].args) =
            (Op::Cast(Cast::Truncate), Values::from_slice(&[wide_next]));
        body.edge_mut(entry).args.push(first);
        body.edge_mut(data.back_edges[0]).args.push(wide_next);
        [(narrow, wide), (body.insts[self.next].results[0], wide_next)]
    }
}
