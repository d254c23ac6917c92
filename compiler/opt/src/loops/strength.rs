//! Strength reduction: an address that moves by a fixed stride in an innermost loop is carried round the loop.
//!
//! This removes the multiplications and sign extensions of `a[k * n + j]`. Addresses with the same stride share one
//! carried value: on a CPU an offset, which addressing modes add for free, and on a GPU a pointer for each array.

use std::collections::BTreeMap;

use ferry_ir::analysis::{EdgeRef, Homes, LoopId};
use ferry_ir::*;

use super::Shape;
use crate::Target;
use crate::affine::{self, Atom, Evolution, Polynomial, Reading};
use crate::alias::split_offset;
use crate::context::Context;
use crate::rewrite::{Expr, building, rebuild_block, with_constant};

/// More streams than this would not stay in registers.
const MAX_STREAMS: usize = 24;

/// The accesses whose addresses are `root + start + stride * iteration`, each plus a constant.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stream {
    pub stride: Polynomial<Atom>,
    root: Value,
    start: Polynomial<Atom>,
}

impl Stream {
    pub fn first_address(&self, builder: &mut Builder) -> Value {
        let start = build_invariant(builder, &self.start);
        builder.ptr_add(self.root, start)
    }
}

fn build_invariant(builder: &mut Builder, polynomial: &Polynomial<Atom>) -> Value {
    affine::build(builder, polynomial, |builder, atom| match atom {
        Atom::Opaque(value, reading) => affine::widen(builder, value, reading),
        Atom::Iteration(_) => unreachable!("streams are made of values from outside the loop"),
    })
}

type Streams = BTreeMap<Stream, Vec<(Inst, i128)>>;

/// Says whether it changed anything.
pub fn run(cx: &Context, body: &mut Body) -> bool {
    let shape = Shape::with_preheaders(body);
    let homes = Homes::new(body);
    let innermost =
        shape.forest.loops.iter().filter(|(_, data)| data.children.is_empty() && !body.blocks[data.header].cold);
    let plans: Vec<(LoopId, Streams)> = innermost
        .map(|(id, _)| (id, streams(cx, &mut Evolution::new(body, &shape, &homes, Some(id)), id)))
        .filter(|(_, streams)| (1..=MAX_STREAMS).contains(&streams.len()))
        .collect();
    building(body, |builder| plans.iter().for_each(|(id, streams)| reduce(cx, builder, &shape, *id, streams)));
    !plans.is_empty()
}

fn streams(cx: &Context, evolution: &mut Evolution, id: LoopId) -> Streams {
    let (body, mut streams) = (evolution.body, Streams::new());
    let mut costly = Vec::new();
    for &inst in evolution.shape.forest[id].blocks.iter().flat_map(|&block| &body.blocks[block].insts) {
        match body.insts[inst].op {
            // Registers do not survive calls, and calls dwarf the gain.
            Op::Call(_) | Op::CallPointer(_) if cx.target == Target::Host => return Streams::new(),
            Op::Load(_) | Op::Store(_) => {}
            _ => continue,
        }
        let address = body.insts[inst].args[0];
        let Some((stream, offset)) = stream_of(evolution, id, address) else { continue };
        if !is_cheap(cx, evolution, id, address) {
            costly.push(stream.stride.clone());
        }
        streams.entry(stream).or_default().push((inst, offset));
    }
    streams.retain(|stream, _| costly.contains(&stream.stride));
    streams
}

/// The stream that an address belongs to, and its constant.
pub fn stream_of(evolution: &mut Evolution, id: LoopId, address: Value) -> Option<(Stream, i128)> {
    let (stride, first) = evolution.of(address, Reading::Signed).split(Atom::Iteration(id));
    let is_fixed = |atom| matches!(atom, Atom::Opaque(..)) && !evolution.varies_in(id, atom);
    (stride.as_constant() != Some(0) && stride.variables().chain(first.variables()).all(is_fixed)).then_some(())?;
    let root = first.variables().find_map(|atom| match atom {
        Atom::Opaque(value, _) => Some(value).filter(|&value| evolution.body.ty(value) == Type::Ptr),
        Atom::Iteration(_) => None,
    })?;
    let offset = first.constant_term();
    let start = first.offset(-offset).minus(&Polynomial::variable(Atom::Opaque(root, Reading::Signed)));
    Some((Stream { stride, root, start }, offset))
}

/// Whether an address is a carried pointer already, or a fixed pointer plus a counter that the machine can scale.
fn is_cheap(cx: &Context, evolution: &Evolution, id: LoopId, address: Value) -> bool {
    let body = evolution.body;
    let is_carried = |value| {
        let before_step = with_constant(body, value, BinaryOp::Add).map_or(value, |(counter, ..)| counter);
        matches!(body.values[before_step].def, ValueDef::Param(_))
    };
    let (base, _) = split_offset(body, address);
    let Some(Expr::PtrAdd(pointer, bytes)) = Expr::of(body, base) else { return is_carried(base) };
    let index = match with_constant(body, bytes, BinaryOp::Mul) {
        Some((index, scale, _)) if matches!(scale, 2 | 4 | 8) || cx.target == Target::Gpu => index,
        _ => bytes,
    };
    let counter = if let Some(Expr::Cast(_, narrow)) = Expr::of(body, index) { narrow } else { index };
    !evolution.is_inside(id, pointer) && is_carried(counter)
}

fn reduce(cx: &Context, builder: &mut Builder, shape: &Shape, id: LoopId, streams: &Streams) {
    let (data, preheader) = (&shape.forest[id], shape.preheader(&builder.body, id));
    // The new addresses go at the top of the loop and the steps at its bottom, which may be in one block.
    let top = builder.body.blocks.push(BlockData::default());
    let mut rewriter = Rewriter { builder, header: data.header, top, preheader, back_edges: &data.back_edges };
    let mut addresses = rustc_hash::FxHashMap::default();
    let mut streams: Vec<_> = streams.iter().collect();
    // In the order of `a[k]`, `a[k + n]`, `a[k + 2 * n]`, neighbours have equal gaps.
    let by_start = |a: &Stream, b: &Stream| a.start.minus(&b.start).terms().last().map_or(0, |term| term.1).cmp(&0);
    streams.sort_by(|(a, _), (b, _)| (&a.stride, a.root).cmp(&(&b.stride, b.root)).then_with(|| by_start(a, b)));
    let shares = |a: &Stream, b: &Stream| a.stride == b.stride && (cx.target == Target::Host || a.root == b.root);
    for group in streams.chunk_by(|a, b| shares(a.0, b.0)) {
        let pointers = match cx.target {
            Target::Host if group.len() > 1 => rewriter.with_shared_offset(group.iter().map(|pair| pair.0)),
            _ => rewriter.chained(group.iter().map(|pair| pair.0)),
        };
        for ((_, accesses), pointer) in group.iter().zip(pointers) {
            addresses.extend(accesses.iter().map(|&(inst, offset)| (inst, (pointer, offset))));
        }
    }
    let computed = std::mem::take(&mut builder.body.blocks[top].insts);
    builder.body.blocks[data.header].insts.splice(0..0, computed);
    for &block in &data.blocks {
        rebuild_block(builder, block, |builder, inst| {
            if let Some(&(pointer, offset)) = addresses.get(&inst) {
                builder.body.insts[inst].args[0] = builder.offset(pointer, offset as u64);
            }
            true
        });
    }
}

struct Rewriter<'a> {
    builder: &'a mut Builder,
    header: Block,
    top: Block,
    preheader: Block,
    back_edges: &'a [EdgeRef],
}

impl Rewriter<'_> {
    fn with_shared_offset<'s>(&mut self, streams: impl Iterator<Item = &'s Stream>) -> Vec<Value> {
        let mut offset = None;
        let pointer = |stream: &Stream| {
            let (first, zero) = (stream.first_address(self.before_loop()), self.builder.int(Type::I64, 0));
            let offset = *offset.get_or_insert_with(|| self.carry(zero, &stream.stride));
            self.builder.switch_to(self.top);
            self.builder.ptr_add(first, offset)
        };
        streams.map(pointer).collect()
    }

    /// Carries the first pointer, and reaches each other one from the one before it.
    fn chained<'s>(&mut self, streams: impl Iterator<Item = &'s Stream>) -> Vec<Value> {
        let mut previous: Option<(&Stream, Value)> = None;
        let pointer = |stream: &'s Stream| {
            let pointer = match previous {
                None => {
                    let first = stream.first_address(self.before_loop());
                    self.carry(first, &stream.stride)
                }
                Some((before, pointer)) => {
                    let gap = build_invariant(self.before_loop(), &stream.start.minus(&before.start));
                    self.builder.switch_to(self.top);
                    self.builder.ptr_add(pointer, gap)
                }
            };
            previous.insert((stream, pointer)).1
        };
        streams.map(pointer).collect()
    }

    fn before_loop(&mut self) -> &mut Builder {
        (self.builder.block, self.builder.loc) = (self.preheader, self.builder.body.blocks[self.preheader].loc);
        self.builder
    }

    /// A new parameter of the header that starts as `first` and grows by `stride`.
    fn carry(&mut self, first: Value, stride: &Polynomial<Atom>) -> Value {
        let stride = build_invariant(self.before_loop(), stride);
        let builder = &mut *self.builder;
        let param = builder.body.add_param(self.header, builder.ty(first));
        builder.body.blocks[self.preheader].terminator.edges_mut()[0].args.push(first);
        for &edge in self.back_edges {
            builder.switch_to(edge.from);
            let next = if builder.ty(param) == Type::Ptr {
                builder.ptr_add(param, stride)
            } else {
                builder.binary(BinaryOp::Add, param, stride)
            };
            builder.body.edge_mut(edge).args.push(next);
        }
        param
    }
}
