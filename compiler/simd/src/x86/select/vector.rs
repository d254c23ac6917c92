//! Making vectors, and moving elements among their parts.

use ferry_ir::parallel::ReduceOp;
use ferry_ir::{BinaryOp, Cast, Op, Type, Value};
use iced_x86::Mnemonic::{self, *};
use smallvec::smallvec;

use super::tables::{self, BROADCAST};
use super::{Parts, Selector, width};
use crate::shape::Shape;
use crate::x86::builder::result;
use crate::x86::code::{GENERAL, Operand, Reg, Step, VECTOR, operands};

impl Selector<'_> {
    /// The parts of any value but a `Bool`.
    pub(super) fn vector(&mut self, value: Value) -> Parts {
        if !self.vectors[value].is_empty() {
            return self.vectors[value].clone();
        }
        let element = width(self.ty(value));
        if let Some(bits) = self.bits(value) {
            return self.constant_vector(element, |_| bits);
        }
        let stride = if let Shape::Affine { stride, .. } = self.shapes.of(value) { stride } else { 0 };
        if self.is_lane_number(value) {
            return self.constant_vector(element, |lane| lane);
        }
        let first = self.scalar(value);
        self.sequence(first, element, stride)
    }

    fn is_lane_number(&self, value: Value) -> bool {
        self.body.defining_inst(value).is_some_and(|inst| match inst.op {
            Op::Cast(Cast::ZeroExtend | Cast::SignExtend) => self.is_lane_number(inst.args[0]),
            _ => inst.op == Op::LaneIndex,
        })
    }

    /// `first + lane * stride` in each lane.
    pub(super) fn sequence(&mut self, first: Reg, element: u32, stride: i64) -> Parts {
        let first = self.broadcast(first, element);
        if stride == 0 {
            return smallvec![first; self.target.parts(element) as usize];
        }
        let steps = self.constant_vector(element, |lane| lane * stride);
        steps.into_iter().map(|steps| self.binary(BinaryOp::Add, element, first, steps)).collect()
    }

    pub(super) fn broadcast(&mut self, scalar: Reg, element: u32) -> Reg {
        let bytes = self.target.register_bytes(element);
        let (mnemonics, source) = match (scalar.vreg.class(), self.has_avx512()) {
            (GENERAL, true) => (tables::BROADCAST_GENERAL, scalar.sized(element)),
            (GENERAL, false) => {
                let general = operands![scalar.sized(element)];
                (BROADCAST, self.code.pure(tables::MOVE_GENERAL.of(element), VECTOR, 16, general))
            }
            _ => (BROADCAST, scalar.sized(16)),
        };
        self.code.pure(mnemonics.of(element), VECTOR, bytes, operands![source])
    }

    /// The parts of a constant that is given lane by lane.
    pub(super) fn constant_vector(&mut self, element: u32, of_lane: impl Fn(i64) -> i64) -> Parts {
        let (lanes, bytes) = (i64::from(self.target.part_lanes(element)), self.target.register_bytes(element));
        let parts = 0..i64::from(self.target.parts(element));
        parts.map(|part| self.constant(element, bytes, |index| of_lane(part * lanes + index))).collect()
    }

    /// One register of constants.
    pub(super) fn constant(&mut self, element: u32, bytes: u32, of_index: impl Fn(i64) -> i64) -> Reg {
        let elements = (0..bytes / element).map(|index| of_index(index.into()).to_le_bytes());
        let data: Vec<u8> = elements.flat_map(|bits| bits.into_iter().take(element as usize)).collect();
        if data.iter().all(|&byte| byte == 0) {
            return self.code.pure_steps(smallvec![clear(Operand::Def(result(VECTOR, 16)))]).sized(bytes);
        }
        let address = self.code.constant(data);
        self.code.pure(Vmovups, VECTOR, bytes, operands![address])
    }

    pub(super) fn repeated(&mut self, bits: i64, element: u32, bytes: u32) -> Reg {
        self.constant(element, bytes, |_| bits)
    }

    /// A vector instruction whose result is as large as its first operand.
    pub(super) fn apply(&mut self, mnemonic: Mnemonic, first: Reg, rest: &[Operand]) -> Reg {
        let operands: smallvec::SmallVec<[Operand; 4]> =
            [first.into()].into_iter().chain(rest.iter().copied()).collect();
        self.code.pure(mnemonic, VECTOR, first.bytes, &operands)
    }

    pub(super) fn halves(&mut self, whole: Reg) -> [Reg; 2] {
        let mnemonic = match (whole.bytes, self.has_avx512()) {
            (64, _) => Vextractf64x4,
            (_, true) => Vextractf32x4,
            (_, false) => Vextractf128,
        };
        let bytes = whole.bytes / 2;
        [whole.sized(bytes), self.code.pure(mnemonic, VECTOR, bytes, operands![whole, 1])]
    }

    /// Splits parts of 32-bit elements into one piece for each part of 64-bit elements.
    pub(super) fn split(&mut self, parts: &[Reg]) -> Parts {
        if parts.len() as u32 == self.target.parts(8) {
            return parts.into();
        }
        parts.iter().flat_map(|&part| self.halves(part)).collect()
    }

    /// The opposite of [`Selector::split`].
    pub(super) fn join(&mut self, pieces: &[Reg]) -> Parts {
        if pieces.len() as u32 == self.target.parts(4) {
            return pieces.into();
        }
        pieces.chunks(2).map(|pair| self.concatenate(pair[0], pair[1])).collect()
    }

    pub(super) fn concatenate(&mut self, low: Reg, high: Reg) -> Reg {
        let mnemonic = match (low.bytes, self.has_avx512()) {
            (32, _) => Vinsertf64x4,
            (_, true) => Vinsertf32x4,
            (_, false) => Vinsertf128,
        };
        self.apply(mnemonic, low.sized(2 * low.bytes), operands![high, 1])
    }

    /// Converts between the elements of `from` bytes and those of `to` bytes.
    pub(super) fn convert(&mut self, cast: Cast, parts: &[Reg], from: u32, to: u32) -> Parts {
        let mnemonic = tables::conversion(cast, from, to);
        let sources = if from < to { self.split(parts) } else { parts.into() };
        let bytes = if from > to { self.target.register_bytes(8) / 2 } else { self.target.register_bytes(to) };
        let convert = |source: Reg| match mnemonic {
            Some(mnemonic) if mnemonic != INVALID => self.code.pure(mnemonic, VECTOR, bytes, operands![source]),
            _ if from == to => source,
            _ => {
                let even = self.constant(4, source.bytes, |index| 2 * index);
                self.apply(Vpermd, even, operands![source]).sized(bytes)
            }
        };
        let results: Parts = sources.into_iter().map(convert).collect();
        if from > to { self.join(&results) } else { results }
    }

    /// Combines all lanes, always in the same order.
    pub(super) fn reduce(&mut self, op: ReduceOp, value: Value) -> Reg {
        let ty = self.ty(value);
        if ty == Type::Bool {
            let test = self.any(value);
            return self.flag(test);
        }
        let (op, element) = (op.step(ty), width(ty));
        let mut parts = self.vector(value);
        while parts.len() > 1 {
            parts = parts.chunks(2).map(|pair| self.binary(op, element, pair[0], pair[1])).collect();
        }
        let mut total = parts[0];
        while total.bytes > 16 {
            let [low, high] = self.halves(total);
            total = self.binary(op, element, low, high);
        }
        const SWAP_HALVES: i64 = 0b01_00_11_10;
        const SWAP_NEIGHBOURS: i64 = 0b10_11_00_01;
        for &order in &[SWAP_HALVES, SWAP_NEIGHBOURS][..8 / element as usize] {
            let swapped = self.apply(Vpshufd, total, operands![order]);
            total = self.binary(op, element, total, swapped);
        }
        if ty.is_float() { total } else { self.in_general(total, ty) }
    }
}

/// Zeroes the whole of the register that `def` defines.
pub(super) fn clear(mut def: Operand) -> Step {
    let low = def.def_mut().map(|reg| {
        reg.bytes = 16;
        Operand::Again(*reg)
    });
    Step { mnemonic: Vxorps, operands: [def].into_iter().chain(low).chain(low).collect(), locked: false }
}
