//! Loads and stores with a small constant stride, as in an array of structures or a backward loop.
//!
//! The memory from a part's lowest element to its highest is covered by a few *windows*, each one register's worth,
//! and permutations move the elements between the windows and the part. No window reaches outside that memory.

use ferry_ir::{BinaryOp, Condition, Type, Value};
use iced_x86::Mnemonic::*;

use super::{Parts, Selector, width};
use crate::x86::code::{Address, Kind, OPMASK, Operand, Reg, Step, VECTOR, operands};

/// Where one part's elements are, in bytes from its first lane's.
#[derive(Clone, Copy)]
struct Pattern {
    size: i64,
    stride: i64,
    lanes: i64,
    /// The size of a window.
    bytes: i64,
}

impl Pattern {
    fn lowest(self) -> i64 {
        (self.stride * (self.lanes - 1)).min(0)
    }

    fn span(self) -> i64 {
        self.stride.abs() * (self.lanes - 1) + self.size
    }

    /// The start of each window. The last may overlap the one before.
    fn windows(self) -> impl Iterator<Item = i64> {
        let starts = (0..self.span()).step_by(self.bytes as usize);
        starts.map(move |start| self.lowest() + start.min(self.span() - self.bytes))
    }

    /// Where a lane's element is in a window, if it is.
    fn place(self, lane: i64, window: i64) -> Option<i64> {
        Some(lane * self.stride - window).filter(|offset| (0..self.bytes).contains(offset))
    }

    /// The lane whose element has a byte of a window, and which of its bytes that is.
    fn owner(self, byte: i64, window: i64) -> Option<(i64, i64)> {
        let has = |lane| Some((lane, byte - self.place(lane, window)?)).filter(|(_, at)| (0..self.size).contains(at));
        (0..self.lanes).find_map(has)
    }
}

fn bits_where(count: i64, is_set: impl Fn(i64) -> bool) -> i64 {
    (0..count).filter(|&index| is_set(index)).fold(0, |bits, index| bits | 1 << index)
}

impl Selector<'_> {
    fn pattern(&self, ty: Type, stride: i64) -> Option<Pattern> {
        let (size, lanes) = (i64::from(ty.bytes()), i64::from(self.target.part_lanes(width(ty))));
        let register = i64::from(self.target.register_bytes(width(ty)));
        if stride == 0 || stride % size != 0 || stride.unsigned_abs() > 64 || register < 32 {
            return None;
        }
        let pattern = Pattern { size, stride, lanes, bytes: register };
        let pattern = Pattern { bytes: register.min(1 << pattern.span().ilog2()), ..pattern };
        // With more windows than this, a gather or a scatter is as quick.
        (pattern.windows().count() as i64 <= lanes * 3 / 4).then_some(pattern)
    }

    pub(super) fn can_shuffle_load(&self, ty: Type, stride: i64, mask: Option<Value>) -> bool {
        self.pattern(ty, stride).is_some() && (mask.is_none() || self.has_avx512() && ty.bytes() >= 4)
    }

    pub(super) fn can_shuffle_store(&self, ty: Type, stride: i64, mask: Option<Value>) -> bool {
        match self.pattern(ty, stride) {
            Some(pattern) if !self.has_avx512() => mask.is_none() && stride == -pattern.size && pattern.size >= 4,
            Some(pattern) => pattern.size >= 4 || mask.is_none() && stride.abs() >= 2 && pattern.bytes >= 16,
            None => false,
        }
    }

    pub(super) fn load_strided(&mut self, ty: Type, first: Address, stride: i64, mask: Option<Value>) -> Parts {
        let Some(pattern) = self.pattern(ty, stride) else { return Parts::new() };
        let masks = self.active(mask, width(ty));
        let load = |(mask, part): (Option<Reg>, i64)| {
            let words = self.collect_words(pattern, first.plus(part * pattern.lanes * stride), mask);
            if pattern.size >= 4 {
                return words;
            }
            let place = |lane| pattern.windows().filter_map(|window| pattern.place(lane, window)).last();
            let counts = self.constant(4, words.bytes, |lane| place(lane).unwrap_or(0) % 4 * 8);
            let lowered = self.binary(BinaryOp::LShr, 4, words, counts);
            self.with_constant(BinaryOp::And, 4, lowered, ty.mask() as i64)
        };
        masks.into_iter().zip(0..).map(load).collect()
    }

    /// Gives each lane the 32-bit words that hold its element, from the last window that has them.
    fn collect_words(&mut self, pattern: Pattern, first: Address, mask: Option<Reg>) -> Reg {
        let per_lane = (pattern.size / 4).max(1);
        let words = pattern.lanes * per_lane;
        let bytes = 4 * words as u32;
        let mut collected: Option<Reg> = None;
        for window in pattern.windows() {
            let source = |word: i64| Some(pattern.place(word / per_lane, window)? / 4 + word % per_lane);
            let data = match (pattern.bytes, mask.map(|_| self.window_mask(pattern, window, mask))) {
                (8, _) => self.code.read(Vmovsd, VECTOR, 16, operands![first.plus(window)]),
                (size, mask) => self.load_part(4, size as u32, first.plus(window), mask),
            };
            let data = data.sized(bytes);
            collected = Some(match collected {
                Some(earlier) if self.has_avx512() => {
                    let order = self.constant(4, bytes, |word| source(word).map_or(word, |source| words + source));
                    self.code.update(Vpermt2d, earlier, operands![order, data])
                }
                _ => {
                    let order = self.constant(4, bytes, |word| source(word).unwrap_or(0));
                    let moved = self.apply(Vpermd, order, operands![data]);
                    let fresh = bits_where(words, |word| source(word).is_some());
                    collected.map_or(moved, |earlier| self.apply(Vpblendd, earlier, operands![moved, fresh]))
                }
            });
        }
        collected.expect("a pattern has a window")
    }

    /// Moves a part's elements to their places in a window, in units of `unit` bytes.
    fn for_window(&mut self, pattern: Pattern, window: i64, part: Reg, unit: i64) -> Reg {
        let source = |index: i64| {
            let (lane, byte) = (0..unit).find_map(|byte| pattern.owner(index * unit + byte, window))?;
            Some((lane * pattern.size.max(4) + byte) / unit)
        };
        let order = self.constant(unit as u32, part.bytes, |index| source(index).unwrap_or(0));
        self.apply(if unit == 4 { Vpermd } else { Vpermw }, order, operands![part])
    }

    /// The 32-bit words of a window that belong to lanes, or to the active ones.
    fn window_mask(&mut self, pattern: Pattern, window: i64, lanes: Option<Reg>) -> Reg {
        let owned = self.opmask(bits_where(pattern.bytes / 4, |word| pattern.owner(4 * word, window).is_some()));
        let Some(lanes) = lanes else { return owned };
        let spread = super::tables::Pair(Vpmovm2d, Vpmovm2q).of(pattern.size as u32);
        let lanes = self.code.pure(spread, VECTOR, pattern.bytes as u32, operands![lanes]);
        let (words, zero) = (self.for_window(pattern, window, lanes, 4), self.repeated(0, 4, lanes.bytes));
        self.compare(Condition::Ne, false, 4, [words, zero], Some(owned))
    }

    pub(super) fn store_strided(&mut self, first: Address, stride: i64, value: Value, mask: Option<Value>) {
        let ty = self.ty(value);
        let Some(pattern) = self.pattern(ty, stride) else { return };
        let (parts, masks) = (self.vector(value), self.active(mask, width(ty)));
        for ((part, mask), index) in parts.into_iter().zip(masks).zip(0..) {
            for window in pattern.windows() {
                let address = first.plus(index * pattern.lanes * stride + window);
                if pattern.size < 4 {
                    self.store_small_window(pattern, window, address, part);
                    continue;
                }
                let has_gaps = mask.is_some() || stride.abs() != pattern.size;
                let mask = has_gaps.then(|| self.window_mask(pattern, window, mask));
                let words = self.for_window(pattern, window, part, 4);
                self.store_part(4, address, words, mask);
            }
        }
    }

    /// No two elements share a 16-bit word, so a permutation of words and a shift put each in its place.
    fn store_small_window(&mut self, pattern: Pattern, window: i64, address: Address, part: Reg) {
        let mut words = self.for_window(pattern, window, part, 2);
        if pattern.size == 1 {
            let counts = self.constant(2, part.bytes, |word| pattern.owner(2 * word + 1, window).map_or(0, |_| 8));
            words = self.apply(Vpsllvw, words, operands![counts]);
        }
        let owned = bits_where(pattern.bytes, |byte| pattern.owner(byte, window).is_some());
        let owned = self.code.constant(owned.to_le_bytes().into());
        let mask = self.code.register(OPMASK, 8);
        let store = [address.into(), Operand::MaskAgain(mask), words.sized(pattern.bytes as u32).into()];
        let steps = [(Kmovq, &[Operand::EarlyDef(mask), owned.into()][..]), (Vmovdqu8, &store)];
        let steps = steps.into_iter().map(|(mnemonic, operands)| Step::new(mnemonic, operands));
        self.code.push(Kind::Effect, steps.collect());
    }
}
