//! Scalar replacement: cuts a slot that is only accessed at constant offsets into pieces that can be promoted.
//!
//! The loads and stores say where the pieces lie. A `Copy` or `Fill` becomes one access for each piece, and tells
//! the slot at its other end of that layout. Accesses that overlap, as in a union, shift and mask their pieces.

use ferry_ir::*;
use smallvec::SmallVec;

use crate::context::Context;
use crate::rewrite::{Substitution, building, extract, int_like, rebuild_block, reinterpret};

/// The most accesses that one `Copy` or `Fill` may become, and how many of them may serve no load or store.
const MAX_PIECES: usize = 32;
const MAX_FILLERS: usize = 8;

/// A slot and an offset in it.
type Place = (Slot, u64);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Piece {
    offset: u64,
    ty: Type,
}

impl Piece {
    fn end(self) -> u64 {
        self.offset + u64::from(self.ty.bytes())
    }
}

#[derive(Clone, Default)]
struct Plan {
    refused: bool,
    /// Some access is not to the slot's own address.
    has_parts: bool,
    pieces: Vec<Piece>,
    /// The start and end of each `Copy` and `Fill`.
    ranges: Vec<(u64, u64)>,
    /// The address of each piece's new slot.
    homes: Vec<Value>,
}

#[derive(Default)]
struct Splitter {
    places: SecondaryMap<Value, Option<Place>>,
    plans: SecondaryMap<Slot, Plan>,
    /// Copies from slot to slot, with their sizes.
    links: Vec<(Place, Place, u64)>,
    substitution: Substitution,
}

/// The layout must be in reverse post-order. Says whether it split anything.
pub fn run(cx: &Context, body: &mut Body) -> bool {
    let mut splitter = Splitter::default();
    splitter.survey(body);
    splitter
        .plans
        .iter_mut()
        .take(body.slots.len())
        .for_each(|(slot, plan)| plan.refused |= !cx.may_promote(body, slot));
    splitter.share_layouts();
    let mut any = false;
    building(body, |builder| {
        for plan in splitter.plans.values_mut() {
            if !plan.refused && (plan.has_parts || plan.pieces.len() > 1) && plan.settle().is_some() {
                plan.homes =
                    plan.pieces.iter().map(|piece| builder.slot(piece.ty.bytes().into(), piece.ty.bytes())).collect();
                any |= !plan.homes.is_empty();
            }
        }
        for block in if any { builder.body.layout.clone() } else { Vec::new() } {
            rebuild_block(builder, block, |builder, inst| splitter.rewrite(builder, inst).is_none());
        }
    });
    splitter.substitution.apply(body);
    any
}

impl Splitter {
    fn place(&self, body: &Body, value: Value) -> Option<Place> {
        match body.as_constant(value) {
            Some(Constant::Slot(slot)) => Some((slot, 0)),
            Some(_) => None,
            None => self.places[value],
        }
    }

    fn survey(&mut self, body: &Body) {
        for &block in &body.layout {
            for &inst in &body.blocks[block].insts {
                for (index, &arg) in body.insts[inst].args.iter().enumerate() {
                    if let Some(place) = self.place(body, arg)
                        && self.note_use(body, &body.insts[inst], index, place).is_none()
                    {
                        self.plans[place.0].refused = true;
                    }
                }
            }
            for value in body.blocks[block].terminator.uses() {
                self.place(body, value).into_iter().for_each(|(slot, _)| self.plans[slot].refused = true);
            }
        }
    }

    /// `None` if this use keeps the slot whole.
    fn note_use(&mut self, body: &Body, inst: &InstData, index: usize, (slot, offset): Place) -> Option<()> {
        let size = body.slots[slot].size;
        let constant = |value| body.as_bits(value).map(|bits| bits as u64);
        let ty = match (&inst.op, index) {
            (Op::PtrAdd, 0) => {
                self.places[inst.results[0]] = Some((slot, offset.wrapping_add(constant(inst.args[1])?)));
                self.plans[slot].has_parts = true;
                return Some(());
            }
            (Op::Load(Access { volatile: false, .. }), 0) => body.ty(inst.results[0]),
            (Op::Store(Access { volatile: false, .. }), 0) => body.ty(inst.args[1]),
            (Op::Copy { volatile: false, .. } | Op::Fill { volatile: false, .. }, _) => {
                let bytes = constant(inst.args[2])?;
                let end = offset.checked_add(bytes).filter(|&end| end <= size)?;
                if matches!(inst.op, Op::Fill { .. }) {
                    constant(inst.args[1])?;
                } else if let (0, Some(source)) = (index, self.place(body, inst.args[1])) {
                    self.links.push(((slot, offset), source, bytes));
                }
                self.plans[slot].ranges.push((offset, end));
                self.plans[slot].has_parts = true;
                return Some(());
            }
            _ => return None,
        };
        offset.checked_add(ty.bytes().into()).filter(|&end| end <= size)?;
        let pieces = &mut self.plans[slot].pieces;
        if pieces.last() != Some(&Piece { offset, ty }) {
            pieces.push(Piece { offset, ty });
        }
        Some(())
    }

    /// Gives both ends of a copy the same pieces, so that values pass through chains of temporaries unconverted.
    fn share_layouts(&mut self) {
        self.plans.values_mut().for_each(Plan::sort);
        let forwards = self.links.iter().map(|&(to, from, bytes)| (to, from, bytes));
        let backwards = self.links.iter().rev().map(|&(to, from, bytes)| (from, to, bytes));
        for (to, from, bytes) in backwards.clone().chain(forwards).chain(backwards) {
            if self.plans[to.0].refused || self.plans[from.0].pieces.len() > 4 * MAX_PIECES {
                continue;
            }
            let end = from.1.saturating_add(bytes);
            let inside = self.plans[from.0].pieces.iter().filter(|piece| piece.offset >= from.1 && piece.end() <= end);
            let moved: Vec<_> = inside.map(|piece| Piece { offset: piece.offset - from.1 + to.1, ..*piece }).collect();
            self.plans[to.0].pieces.extend(moved);
            self.plans[to.0].sort();
        }
    }

    fn split_place(&self, body: &Body, value: Value) -> Option<(&Plan, u64)> {
        let (slot, offset) = self.place(body, value)?;
        Some((&self.plans[slot], offset)).filter(|(plan, _)| !plan.homes.is_empty())
    }

    /// `None` if the instruction stays.
    fn rewrite(&mut self, builder: &mut Builder, inst: Inst) -> Option<()> {
        let data = &builder.body.insts[inst];
        data.args.iter().take(2).find_map(|&arg| self.split_place(&builder.body, arg))?;
        let InstData { op, args, results, .. } = data.clone();
        let to = self.split_place(&builder.body, args[0]);
        match op {
            Op::Load(_) => {
                let value = to?.0.read(builder, to?.1, builder.ty(results[0]));
                self.substitution.set(results[0], value);
            }
            Op::Store(_) => to?.0.write(builder, to?.1, args[1]),
            Op::Fill { .. } => {
                let (bytes, pattern) =
                    (builder.body.as_bits(args[2])?, builder.body.as_bits(args[1])? * (u128::MAX / 255));
                for piece in to?.0.pieces_in(to?.1, bytes as u64) {
                    let value = builder.int(piece.ty, pattern as i128);
                    to?.0.write(builder, to?.1 + piece.offset, value);
                }
            }
            Op::Copy { align, .. } => self.rewrite_copy(builder, &args, align)?,
            _ => {}
        }
        Some(())
    }

    /// All is read before anything is written, since the two ends may overlap.
    fn rewrite_copy(&self, builder: &mut Builder, args: &[Value], align: u32) -> Option<()> {
        let (to, from) = (self.split_place(&builder.body, args[0]), self.split_place(&builder.body, args[1]));
        let (plan, start) = to.or(from)?;
        let pieces = plan.pieces_in(start, builder.body.as_bits(args[2])? as u64);
        let access =
            |piece: &Piece| Access::aligned(align.min(piece.ty.bytes()).min(1 << piece.offset.trailing_zeros().min(4)));
        let mut values = SmallVec::<[Value; 8]>::new();
        for piece in &pieces {
            values.push(match from {
                Some((plan, start)) => plan.read(builder, start + piece.offset, piece.ty),
                None => {
                    let address = builder.offset(args[1], piece.offset);
                    builder.value(Op::Load(access(piece)), &[address], piece.ty)
                }
            });
        }
        for (piece, value) in pieces.iter().zip(values) {
            match to {
                Some((plan, start)) => plan.write(builder, start + piece.offset, value),
                None => {
                    let address = builder.offset(args[0], piece.offset);
                    builder.effect(Op::Store(access(piece)), &[address, value]);
                }
            }
        }
        Some(())
    }
}

impl Plan {
    fn sort(&mut self) {
        self.pieces.sort_unstable();
        self.pieces.dedup();
    }

    /// Makes the pieces disjoint, and makes them tile each range. `None` if that is impossible or dear.
    fn settle(&mut self) -> Option<()> {
        let (mut disjoint, mut rest) = (Vec::new(), &self.pieces[..]);
        while let Some(first) = rest.first() {
            let mut end = first.end();
            let overlaps = |piece: &&Piece| (piece.offset < end).then(|| end = end.max(piece.end())).is_some();
            let (group, after) = rest.split_at(rest.iter().take_while(overlaps).count());
            reconcile(group, end, &mut disjoint)?;
            rest = after;
        }
        self.pieces = disjoint;
        self.ranges.sort_unstable();
        self.ranges.dedup();
        let mut cuts: Vec<u64> = self.ranges.iter().flat_map(|&(start, end)| [start, end]).collect();
        cuts.sort_unstable();
        for (start, end) in self.ranges.clone() {
            self.tile(start, end, &cuts)?;
        }
        Some(())
    }

    fn tile(&mut self, start: u64, end: u64, cuts: &[u64]) -> Option<()> {
        let first = self.pieces.partition_point(|piece| piece.end() <= start);
        let (mut index, mut at, mut fillers) = (first, start, 0);
        while at < end {
            let next = self.pieces.get(index).map_or(u64::MAX, |piece| piece.offset);
            if next > at {
                let room = next.min(cuts[cuts.partition_point(|&cut| cut <= at)]) - at;
                let ty = Type::int_of_bytes(1 << room.ilog2().min(at.trailing_zeros()).min(3))?;
                self.pieces.insert(index, Piece { offset: at, ty });
                fillers += 1;
            }
            let piece = self.pieces[index];
            // An x87 number does not carry all of its sixteen bytes.
            let fits = piece.offset == at && piece.end() <= end && piece.ty != Type::F80;
            (fits && fillers <= MAX_FILLERS && index - first < MAX_PIECES).then_some(())?;
            (index, at) = (index + 1, piece.end());
        }
        Some(())
    }

    /// The pieces that tile a range, with offsets from its start.
    fn pieces_in(&self, start: u64, bytes: u64) -> SmallVec<[Piece; 8]> {
        self.overlapping(start, bytes).map(|(piece, _)| Piece { offset: piece.offset - start, ..piece }).collect()
    }

    fn overlapping(&self, start: u64, bytes: u64) -> impl Iterator<Item = (Piece, Value)> {
        let first = self.pieces.partition_point(|piece| piece.end() <= start);
        let pairs = self.pieces[first..].iter().copied().zip(self.homes[first..].iter().copied());
        pairs.take_while(move |(piece, _)| bytes > 0 && piece.offset < start + bytes)
    }

    /// Gathers a value from the pieces that it lies in.
    fn read(&self, builder: &mut Builder, offset: u64, ty: Type) -> Value {
        let (wanted, int) = (Piece { offset, ty }, int_like(ty));
        let mut gathered = builder.int(int, 0);
        for (piece, home) in self.overlapping(offset, ty.bytes().into()) {
            let value = builder.load(piece.ty, home);
            if piece.offset <= offset && wanted.end() <= piece.end() {
                return extract(builder, value, offset - piece.offset, ty);
            }
            let part = moved_bits(builder, value, piece.offset, wanted);
            gathered = builder.binary(BinaryOp::Or, gathered, part);
        }
        reinterpret(builder, gathered, ty)
    }

    /// Spreads a value over the pieces that it lies in.
    fn write(&self, builder: &mut Builder, offset: u64, value: Value) {
        let written = Piece { offset, ty: builder.ty(value) };
        for (piece, home) in self.overlapping(offset, written.ty.bytes().into()) {
            let whole = if offset <= piece.offset && piece.end() <= written.end() {
                extract(builder, value, piece.offset - offset, piece.ty)
            } else {
                let (old, ones) = (builder.load(piece.ty, home), builder.int(int_like(written.ty), -1));
                let old = reinterpret(builder, old, int_like(piece.ty));
                let (mask, part) =
                    (moved_bits(builder, ones, offset, piece), moved_bits(builder, value, offset, piece));
                let others = builder.binary_imm(BinaryOp::Xor, mask, -1);
                let kept = builder.binary(BinaryOp::And, old, others);
                let bits = builder.binary(BinaryOp::Or, kept, part);
                reinterpret(builder, bits, piece.ty)
            };
            builder.store(home, whole);
        }
    }
}

/// Adds disjoint pieces for a run of accesses that overlap. Integers share one piece. Where floats lie inside a wider
/// access, as when a record is copied in words, the wider one is cut instead, so that they need no conversions.
fn reconcile(group: &[Piece], end: u64, pieces: &mut Vec<Piece>) -> Option<()> {
    let start = group[0].offset;
    if let [only] = *group {
        pieces.push(only);
        return Some(());
    }
    group.iter().all(|piece| piece.ty.bits() <= 64).then_some(())?;
    let is_inner_float = |piece: &Piece| piece.ty.is_float() && (piece.offset, piece.end()) != (start, end);
    if let Some(ty) = Type::int_of_bytes(end - start).filter(|ty| ty.bits() <= 64 && !group.iter().any(is_inner_float))
    {
        let spanning = group.iter().rfind(|piece| piece.ty.bytes() == ty.bytes());
        pieces.push(spanning.copied().unwrap_or(Piece { offset: start, ty }));
        return Some(());
    }
    let mut cuts: Vec<u64> = group.iter().flat_map(|piece| [piece.offset, piece.end()]).collect();
    cuts.sort_unstable();
    cuts.dedup();
    for cut in cuts.windows(2) {
        let int = Piece { offset: cut[0], ty: Type::int_of_bytes(cut[1] - cut[0])? };
        let here = group[group.partition_point(|piece| piece.offset < int.offset)..]
            .iter()
            .take_while(|piece| piece.offset == int.offset);
        pieces.push(here.filter(|piece| piece.end() == int.end()).last().copied().unwrap_or(int));
    }
    Some(())
}

/// The bits that a value at `offset` puts in `target`, as an integer that is zero elsewhere.
fn moved_bits(builder: &mut Builder, value: Value, offset: u64, target: Piece) -> Value {
    let bits = reinterpret(builder, value, int_like(builder.ty(value)));
    let lowered = builder.binary_imm(BinaryOp::LShr, bits, 8 * i128::from(target.offset.saturating_sub(offset)));
    let resized = builder.resize(lowered, int_like(target.ty), false);
    builder.binary_imm(BinaryOp::Shl, resized, 8 * i128::from(offset.saturating_sub(target.offset)))
}
