//! Loads and stores with a small constant stride, as in an array of structures or a backward loop.
//!
//! Permutations move the elements between a part and the windows of a [`Pattern`]. Within a block, loads of several
//! fields of one record share their windows, and stores are put off so that each window is written once.

use ferry_ir::{BinaryOp, Condition, InstData, Op, Type, Value};
use iced_x86::Mnemonic::*;
use rustc_hash::FxHashMap;

use super::pattern::Pattern;
use super::{Parts, Selector, tables, width};
use crate::linearize::split_mask;
use crate::terms::{Sum, Term};
use crate::x86::code::{Address, Kind, OPMASK, Operand, Reg, Step, VECTOR, operands};

/// Accesses that are alike in all of these differ only in their constant offsets.
#[derive(Clone, PartialEq)]
struct Family {
    terms: Vec<Term>,
    size: u32,
    mask: Option<Value>,
}

struct DelayedStores {
    family: Family,
    pattern: Pattern,
    /// The address that has the offset 0.
    origin: Address,
    /// Each field's offset and value.
    fields: Vec<(i64, Value)>,
}

/// What is known in the block in hand.
#[derive(Default)]
pub(super) struct Records {
    /// Each strided load that is sure to run, with its offset.
    loads: Vec<(Family, i64)>,
    windows: FxHashMap<(Address, i64, Option<Reg>), Reg>,
    /// By their origin, stride and extent.
    blocks: FxHashMap<(Address, i64, i64), Reg>,
    delayed: Option<DelayedStores>,
}

impl Records {
    fn forget_contents(&mut self) {
        self.windows.clear();
        self.blocks.clear();
    }
}

fn bits_where(count: i64, is_set: impl Fn(i64) -> bool) -> i64 {
    (0..count).filter(|&index| is_set(index)).fold(0, |bits, index| bits | 1 << index)
}

impl Selector<'_> {
    pub(super) fn load_pattern(&self, ty: Type, stride: i64, mask: Option<Value>) -> Option<Pattern> {
        Pattern::new(self.target, ty, stride).filter(|_| mask.is_none() || self.has_avx512() && ty.bytes() >= 4)
    }

    pub(super) fn store_pattern(&self, ty: Type, stride: i64, mask: Option<Value>) -> Option<Pattern> {
        let fits = |pattern: &Pattern| {
            pattern.size >= 4 || self.has_avx512() && stride.abs() >= 2 && pattern.window_bytes() >= 16
        };
        self.load_pattern(ty, stride, mask).filter(fits)
    }

    fn family(&self, inst: &InstData) -> Option<(Family, i64)> {
        let (args, mask) = split_mask(self.body, inst);
        let value = match inst.op {
            Op::Load(_) => inst.results[0],
            Op::Store(_) => args[1],
            _ => return None,
        };
        let size = self.ty(value).bytes();
        self.shapes.of(args[0]).stride().filter(|&stride| stride != 0 && stride != size.into())?;
        let Sum { constant, terms } = Sum::of(self.body, self.shapes, args[0]);
        Some((Family { terms, size, mask }, constant))
    }

    pub(super) fn survey_records<'i>(&mut self, insts: impl Iterator<Item = &'i InstData>) {
        let sure = insts.take_while(|inst| !matches!(inst.op, Op::Call(_) | Op::CallPointer(_)));
        let loads = sure.filter(|inst| matches!(inst.op, Op::Load(_))).filter_map(|inst| self.family(inst));
        self.records = Records { loads: loads.collect(), ..Records::default() };
    }

    /// Comes before each instruction. Only another field of the same records may pass the stores that are put off.
    pub(super) fn keep_memory_order(&mut self, inst: &InstData) {
        if inst.op.effects().is_pure() {
            return;
        }
        let passes = self.records.delayed.as_ref().is_some_and(|DelayedStores { family, pattern, fields, .. }| {
            self.family(inst).is_some_and(|(other, offset)| {
                let is_apart = |&(field, _): &(i64, Value)| {
                    let gap = offset.wrapping_sub(field);
                    gap != 0 && gap % pattern.size == 0 && gap.unsigned_abs() < pattern.stride.unsigned_abs()
                };
                other == *family && fields.iter().all(is_apart)
            })
        });
        if !passes {
            self.finish_stores();
            if !inst.op.effects().removable() {
                self.records.forget_contents();
            }
        }
    }

    pub(super) fn load_strided(
        &mut self,
        inst: &InstData,
        mut pattern: Pattern,
        first: Address,
        mask: Option<Value>,
    ) -> Parts {
        let mut field = 0;
        if let Some((family, offset)) = self.family(inst).filter(|_| mask.is_none()) {
            let alike =
                self.records.loads.iter().filter(|load| load.0 == family).map(|load| load.1.wrapping_sub(offset));
            let near =
                alike.filter(|gap| gap % pattern.size == 0 && gap.unsigned_abs() < pattern.stride.unsigned_abs());
            let (lowest, highest) = near.fold((0, 0), |(lowest, highest), gap| (gap.min(lowest), gap.max(highest)));
            (field, pattern.extent) = (-lowest, highest - lowest + pattern.size);
        }
        let ty = self.ty(inst.results[0]);
        let masks = self.active(mask, width(ty));
        let load = |(mask, part): (Option<Reg>, i64)| {
            let origin = first.plus(part * pattern.lanes * pattern.stride - field);
            if let Some(blocks) = pattern.blocks() {
                return self.collect_bytes(pattern, field, origin, &blocks);
            }
            let words = self.collect_words(pattern, field, origin, mask);
            if pattern.size >= 4 {
                return words;
            }
            let place = |lane| pattern.windows().filter_map(|window| pattern.place(field, lane, window)).last();
            let counts = self.constant(4, words.bytes, |lane| place(lane).unwrap_or(0) % 4 * 8);
            let lowered = self.binary(BinaryOp::LShr, 4, words, counts);
            self.with_constant(BinaryOp::And, 4, lowered, ty.mask() as i64)
        };
        masks.into_iter().zip(0..).map(load).collect()
    }

    /// Gives each lane its small field, zero-extended, from the 128 bits that its block of four lanes has.
    fn collect_bytes(&mut self, pattern: Pattern, field: i64, origin: Address, blocks: &[i64]) -> Reg {
        const ZERO: i64 = -1;
        let bytes = 16 * blocks.len() as u32;
        let key = (origin, pattern.stride, pattern.extent);
        let data = self.records.blocks.get(&key).copied().unwrap_or_else(|| {
            let insert = if self.has_avx512() { Vinsertf32x4 } else { Vinsertf128 };
            let first = self.load_part(4, 16, origin.plus(blocks[0]), None).sized(bytes);
            let add = |data, (&block, place): (_, i64)| {
                self.code.read(insert, VECTOR, bytes, operands![data, origin.plus(block), place])
            };
            blocks.iter().zip(0..).skip(1).fold(first, add)
        });
        self.records.blocks.insert(key, data);
        let source = |byte: i64| byte / 4 * pattern.stride + field + byte % 4 - blocks[byte as usize / 16];
        let order = self.constant(1, bytes, |byte| if byte % 4 < pattern.size { source(byte) } else { ZERO });
        self.apply(Vpshufb, data, operands![order])
    }

    /// Gives each lane the 32-bit words that hold its field, from the last window that has them.
    fn collect_words(&mut self, pattern: Pattern, field: i64, origin: Address, mask: Option<Reg>) -> Reg {
        let per_lane = (pattern.size / 4).max(1);
        let mut merge = Merge::default();
        for window in pattern.windows() {
            let mask = mask.map(|_| self.window_mask(pattern, &[field], window, mask));
            let data = self.read_window(origin.plus(window), pattern.window_bytes(), mask);
            let source = |word: i64| Some(pattern.place(field, word / per_lane, window)? / 4 + word % per_lane);
            merge.add(data.sized((4 * pattern.lanes * per_lane) as u32), source);
        }
        self.merge(merge)
    }

    fn read_window(&mut self, address: Address, bytes: i64, mask: Option<Reg>) -> Reg {
        if let Some(&data) = self.records.windows.get(&(address, bytes, mask)) {
            return data;
        }
        let data = match bytes {
            8 => self.code.read(Vmovsd, VECTOR, 16, operands![address]),
            _ => self.load_part(4, bytes as u32, address, mask),
        };
        self.records.windows.insert((address, bytes, mask), data);
        data
    }

    fn merge(&mut self, Merge(sources): Merge) -> Reg {
        let mut merged: Option<Reg> = None;
        // AVX-512 permutes two registers at once.
        for group in sources.chunks(1 + usize::from(self.has_avx512())) {
            let words = group[0].1.len() as i64;
            let source = |word: i64| {
                group
                    .iter()
                    .enumerate()
                    .rev()
                    .find_map(|(side, (_, places))| Some(side as i64 * words + places[word as usize]?))
            };
            let moved = match group {
                [(low, _), (high, _)] => {
                    let order = self.constant(4, low.bytes, |word| source(word).unwrap_or(0));
                    self.code.update(Vpermi2d, order, operands![*low, *high])
                }
                _ => self.permute_words(group[0].0, &group[0].1),
            };
            let fresh = bits_where(words, |word| source(word).is_some());
            merged = Some(match merged {
                Some(earlier) if self.has_avx512() => {
                    let fresh = self.opmask(fresh);
                    self.blend(4, fresh, moved, earlier)
                }
                Some(earlier) => self.apply(Vpblendd, earlier, operands![moved, fresh]),
                None => moved,
            });
        }
        merged.expect("every window and every part has an element")
    }

    fn permute_words(&mut self, data: Reg, places: &[Option<i64>]) -> Reg {
        let order = self.constant(4, data.bytes, |word| places[word as usize].unwrap_or(0));
        self.apply(Vpermd, order, operands![data])
    }

    /// The 32-bit words of a window that these fields have, in all lanes or in the active ones.
    fn window_mask(&mut self, pattern: Pattern, fields: &[i64], window: i64, lanes: Option<Reg>) -> Reg {
        let (bytes, per_lane) = (pattern.window_bytes(), pattern.size / 4);
        let owner = |word: i64| fields.iter().find_map(|&field| pattern.owner(field, window + 4 * word));
        if !self.has_avx512() {
            return self.constant(4, bytes as u32, |word| owner(word).map_or(0, |_| -1));
        }
        let owned = self.opmask(bits_where(bytes / 4, |word| owner(word).is_some()));
        let Some(lanes) = lanes else { return owned };
        let spread = tables::Pair(Vpmovm2d, Vpmovm2q).of(pattern.size as u32);
        let lanes = self.code.pure(spread, VECTOR, bytes as u32, operands![lanes]);
        let places: Vec<_> = (0..bytes / 4).map(|word| Some(owner(word)?.0 * per_lane)).collect();
        let (words, zero) = (self.permute_words(lanes, &places), self.repeated(0, 4, lanes.bytes));
        self.compare(Condition::Ne, false, 4, [words, zero], Some(owned))
    }

    pub(super) fn store_strided(&mut self, inst: &InstData, pattern: Pattern, first: Address, mask: Option<Value>) {
        let (value, size) = (inst.args[1], pattern.size as u32);
        if size < 4 {
            return self.store_small_strided(pattern, first, value);
        }
        let Sum { constant, terms } = Sum::of(self.body, self.shapes, inst.args[0]);
        let (family, origin) = (Family { terms, size, mask }, first.plus(constant.wrapping_neg()));
        let delayed = self.records.delayed.get_or_insert(DelayedStores { family, pattern, origin, fields: Vec::new() });
        delayed.fields.push((constant, value));
    }

    pub(super) fn finish_stores(&mut self) {
        let Some(DelayedStores { family, mut pattern, origin, fields }) = self.records.delayed.take() else { return };
        self.records.forget_contents();
        let lowest = fields.iter().map(|field| field.0).min().unwrap_or(0);
        let offsets: Vec<i64> = fields.iter().map(|field| field.0 - lowest).collect();
        let values: Vec<Parts> = fields.iter().map(|field| self.vector(field.1)).collect();
        pattern.extent = offsets.iter().max().unwrap_or(&0) + pattern.size;
        let has_gaps = family.mask.is_some() || fields.len() as i64 * pattern.size != pattern.stride.abs();
        for (part, lanes) in self.active(family.mask, family.size).into_iter().enumerate() {
            let start = origin.plus(lowest).plus(part as i64 * pattern.lanes * pattern.stride);
            for window in pattern.windows() {
                let mut merge = Merge::default();
                for (&field, value) in offsets.iter().zip(&values) {
                    let owner = |word: i64| pattern.owner(field, window + 4 * word);
                    merge.add(value[part], |word| owner(word).map(|(lane, byte)| (lane * pattern.size + byte) / 4));
                }
                let (words, mask) =
                    (self.merge(merge), has_gaps.then(|| self.window_mask(pattern, &offsets, window, lanes)));
                self.store_part(4, start.plus(window), words, mask);
            }
        }
    }

    /// No two elements share a 16-bit word, so a permutation of words and a shift put each in its place.
    fn store_small_strided(&mut self, pattern: Pattern, first: Address, value: Value) {
        for (part, index) in self.vector(value).into_iter().zip(0..) {
            for window in pattern.windows() {
                let owner = |byte: i64| pattern.owner(0, window + byte);
                let order = self
                    .constant(2, part.bytes, |word| owner(2 * word).or(owner(2 * word + 1)).map_or(0, |it| 2 * it.0));
                let mut words = self.apply(Vpermw, order, operands![part]);
                if pattern.size == 1 {
                    let counts = self.constant(2, part.bytes, |word| owner(2 * word + 1).map_or(0, |_| 8));
                    words = self.apply(Vpsllvw, words, operands![counts]);
                }
                let owned = bits_where(pattern.window_bytes(), |byte| owner(byte).is_some());
                let (owned, mask) = (self.code.constant(owned.to_le_bytes().into()), self.code.register(OPMASK, 8));
                let address = first.plus(index * pattern.lanes * pattern.stride + window);
                let store =
                    [address.into(), Operand::MaskAgain(mask), words.sized(pattern.window_bytes() as u32).into()];
                let steps = [Step::new(Kmovq, &[Operand::EarlyDef(mask), owned.into()]), Step::new(Vmovdqu8, &store)];
                self.code.push(Kind::Effect, steps.into_iter().collect());
            }
        }
    }
}

/// Registers whose 32-bit words make up one, each with the place in it of each word that it gives. Later ones win.
#[derive(Default)]
struct Merge(Vec<(Reg, Vec<Option<i64>>)>);

impl Merge {
    fn add(&mut self, data: Reg, source: impl Fn(i64) -> Option<i64>) {
        let places: Vec<_> = (0..i64::from(data.bytes / 4)).map(source).collect();
        if places.iter().any(Option::is_some) {
            self.0.push((data, places));
        }
    }
}
