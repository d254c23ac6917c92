//! Loads and stores whose lanes' addresses have no pattern.

use ferry_ir::{BinaryOp, Cast, Op, Type, Value};
use iced_x86::Mnemonic::*;
use iced_x86::Register;
use smallvec::smallvec;

use super::address::LaneAddresses;
use super::vector::clear;
use super::{Parts, Selector, tables, width};
use crate::terms::{Term, is_scale};
use crate::x86::code::{Address, Base, GENERAL, Kind, OPMASK, Operand, Reg, Step, VECTOR, operands};

/// Each lane's address is `base + index * scale`.
struct Indexed {
    base: Address,
    indices: Parts,
    index_size: u32,
    scale: u32,
}

/// One instruction's share of the lanes.
struct Piece {
    address: Address,
    mask: Option<Reg>,
}

impl Selector<'_> {
    fn indexed(&mut self, addresses: &LaneAddresses) -> Indexed {
        let (base, stride) = (self.without_index(addresses.first), addresses.stride);
        match addresses.varying[..] {
            [] if stride.unsigned_abs() < (1 << 31) / u64::from(self.target.lanes) => {
                Indexed { base, indices: self.constant_vector(4, |lane| lane * stride), index_size: 4, scale: 1 }
            }
            [term] if stride == 0 && is_scale(term.factor) => {
                let (indices, index_size) = match term.signed {
                    Some(false) if !self.is_positive(term.value) => (self.widened(term), 8),
                    _ => (self.vector(term.value), width(self.ty(term.value))),
                };
                Indexed { base, indices, index_size, scale: term.factor as u32 }
            }
            _ => Indexed { base, indices: self.offsets(addresses), index_size: 8, scale: 1 },
        }
    }

    /// Whether an `I32` plainly has its sign bit clear.
    fn is_positive(&self, value: Value) -> bool {
        self.body.defining_inst(value).is_some_and(|inst| match inst.op {
            Op::Binary(BinaryOp::And | BinaryOp::UMin, _) => self.bits(inst.args[1]).is_some_and(|bits| bits >= 0),
            Op::Binary(BinaryOp::LShr, _) => self.bits(inst.args[1]).is_some_and(|count| count > 0),
            _ => false,
        })
    }

    fn widened(&mut self, term: Term) -> Parts {
        let parts = self.vector(term.value);
        let cast = if term.signed == Some(true) { Cast::SignExtend } else { Cast::ZeroExtend };
        self.convert(cast, &parts, width(self.ty(term.value)), 8)
    }

    /// Each lane's distance from `addresses.first`, in 64 bits.
    fn offsets(&mut self, addresses: &LaneAddresses) -> Parts {
        let has_steps = addresses.stride != 0 || addresses.varying.is_empty();
        let mut sum = has_steps.then(|| self.constant_vector(8, |lane| lane.wrapping_mul(addresses.stride)));
        for &term in &addresses.varying {
            let parts = self.widened(term);
            let parts = match (term.signed, i32::try_from(term.factor)) {
                (Some(signed), Ok(3..)) => {
                    let factor = self.repeated(term.factor, 8, parts[0].bytes);
                    parts.into_iter().map(|part| self.multiply_halves(signed, part, factor)).collect()
                }
                _ => self.scaled_parts(&parts, 8, term.factor),
            };
            sum = Some(match sum {
                Some(sum) => sum.into_iter().zip(parts).map(|(a, b)| self.binary(BinaryOp::Add, 8, a, b)).collect(),
                None => parts,
            });
        }
        sum.unwrap_or_default()
    }

    fn pointers(&mut self, addresses: &LaneAddresses) -> Parts {
        let first = self.address_value(addresses.first);
        let (first, offsets) = (self.broadcast(first, 8), self.offsets(addresses));
        offsets.into_iter().map(|offset| self.binary(BinaryOp::Add, 8, offset, first)).collect()
    }

    /// Each active lane's address, and `spare` for the other lanes.
    pub(super) fn pointers_or(&mut self, addresses: &LaneAddresses, mask: Option<Value>, spare: Address) -> Parts {
        let spare = self.address_value(spare);
        let (spare, pointers, masks) = (self.broadcast(spare, 8), self.pointers(addresses), self.active(mask, 8));
        let choose = |(own, mask): (Reg, Option<Reg>)| mask.map_or(own, |mask| self.blend(8, mask, own, spare));
        pointers.into_iter().zip(masks).map(choose).collect()
    }

    /// With all lanes on, separate loads are quicker than a gather instruction, on most processors by far.
    pub(super) fn gather_singly(&mut self, ty: Type, addresses: &LaneAddresses) -> Parts {
        let indexed = self.indexed(addresses);
        let index_type = if indexed.index_size == 8 { Type::I64 } else { Type::I32 };
        let is_regular = addresses.varying.is_empty() && indexed.index_size == 4 && addresses.stride.abs() < 1 << 20;
        let indices = (!is_regular).then(|| self.in_memory(index_type, &indexed.indices));
        let per_block = i64::from(16 / width(ty));
        let mut blocks = Vec::new();
        for lane in 0..i64::from(self.target.lanes) {
            let address = match indices {
                Some(indices) => {
                    let index = indices.plus(lane * i64::from(indexed.index_size)).sized(indexed.index_size);
                    let index = self.code.read(tables::Pair(Movsxd, Mov).of(indexed.index_size), GENERAL, 8, &[index]);
                    indexed.base.indexed(index, indexed.scale)
                }
                None => addresses.first.plus(lane * addresses.stride),
            };
            let block = if lane % per_block == 0 { None } else { blocks.pop() };
            blocks.push(self.insert(ty, block, lane % per_block, address));
        }
        while blocks[0].bytes < self.target.register_bytes(width(ty)) {
            blocks = blocks.chunks(2).map(|pair| self.concatenate(pair[0], pair[1])).collect();
        }
        blocks.into()
    }

    /// Loads one element into its place in 128 bits, or into the first place of new ones.
    fn insert(&mut self, ty: Type, block: Option<Reg>, place: i64, address: Address) -> Reg {
        let (mnemonic, position) = match (ty.bytes(), block) {
            (size @ (4 | 8), None) => {
                return self.code.read(tables::MOVE_SCALAR.of(size), VECTOR, 16, operands![address]);
            }
            (8, Some(block)) => return self.code.read(Vmovhps, VECTOR, 16, operands![block, address]),
            (4, _) => (Vinsertps, place << 4),
            (2, _) => (Vpinsrw, 2 * place),
            _ => (Vpinsrb, 4 * place),
        };
        let block = block.unwrap_or_else(|| self.repeated(0, 4, 16));
        self.code.read(mnemonic, VECTOR, 16, operands![block, address, position])
    }

    /// An instruction takes as many lanes as a part of the wider of its indices and its elements.
    fn indexed_pieces(&mut self, size: u32, indexed: &Indexed, mask: Option<Value>) -> Vec<Piece> {
        let indices = if indexed.index_size < size { self.split(&indexed.indices) } else { indexed.indices.clone() };
        let masks = match mask {
            Some(mask) if size < indexed.index_size && !self.has_avx512() => {
                let parts = self.mask(mask, 4);
                self.split(&parts).into_iter().map(Some).collect()
            }
            _ => self.active(mask, size.max(indexed.index_size)),
        };
        let piece = |(index, mask)| Piece { address: indexed.base.indexed(index, indexed.scale), mask };
        indices.into_iter().zip(masks).map(piece).collect()
    }

    /// A copy of a mask for an instruction to use up, and the step that makes it.
    fn spare_mask(&mut self, mask: Option<Reg>, bytes: u32) -> (Reg, Step) {
        let spare = self.code.register(if self.has_avx512() { OPMASK } else { VECTOR }, bytes);
        let (def, any) = (Operand::EarlyDef(spare), Operand::Physical(Register::K0));
        let step = match (mask, self.has_avx512()) {
            (Some(mask), true) => Step::new(Kmovw, &[def, mask.into()]),
            (Some(mask), false) => Step::new(Vmovaps, &[def, mask.into()]),
            (None, true) => Step::new(Kxnorw, &[def, any, any]),
            (None, false) => Step::new(Vpcmpeqd, &[def, Operand::Again(spare), Operand::Again(spare)]),
        };
        (spare, step)
    }

    pub(super) fn gather(&mut self, size: u32, addresses: &LaneAddresses, mask: Option<Value>) -> Parts {
        let indexed = self.indexed(addresses);
        self.gather_indexed(size, &indexed, mask)
    }

    fn gather_indexed(&mut self, size: u32, indexed: &Indexed, mask: Option<Value>) -> Parts {
        let mnemonic = tables::GATHER[indexed.index_size as usize / 8].of(size);
        let bytes = self.target.part_lanes(size.max(indexed.index_size)) * size;
        let mut results = Parts::new();
        for piece in self.indexed_pieces(size, indexed, mask) {
            let (result, (spare, copy)) = (self.code.register(VECTOR, bytes), self.spare_mask(piece.mask, bytes));
            let operands = match self.has_avx512() {
                true => [Operand::Again(result), Operand::MaskAgain(spare), piece.address.into()],
                false => [Operand::Again(result), piece.address.into(), Operand::Again(spare)],
            };
            self.code
                .push(Kind::Value, smallvec![copy, clear(Operand::EarlyDef(result)), Step::new(mnemonic, &operands)]);
            results.push(result);
        }
        if size == 4 { self.join(&results) } else { results }
    }

    /// Gathers the aligned 32-bit words that hold the elements. Such a word is never in another page.
    pub(super) fn gather_small(&mut self, ty: Type, addresses: &LaneAddresses, mask: Option<Value>) -> Parts {
        let pointers = self.pointers(addresses);
        let indices = pointers.iter().map(|&pointer| self.with_constant(BinaryOp::And, 8, pointer, -4)).collect();
        let indexed = Indexed { base: Address::at(Base::None, 0), indices, index_size: 8, scale: 1 };
        let (words, low) = (self.gather_indexed(4, &indexed, mask), self.convert(Cast::Truncate, &pointers, 8, 4));
        let extract = |(word, low)| {
            let byte = self.with_constant(BinaryOp::And, 4, low, 3);
            let bit = self.shift(BinaryOp::Shl, 4, byte, 3);
            let lowered = self.binary(BinaryOp::LShr, 4, word, bit);
            self.with_constant(BinaryOp::And, 4, lowered, ty.mask() as i64)
        };
        words.into_iter().zip(low).map(extract).collect()
    }

    /// With AVX-512. Where lanes have one address, the last lane's value stays.
    pub(super) fn scatter(&mut self, addresses: &LaneAddresses, value: Value, mask: Option<Value>) {
        let (size, indexed, parts) = (self.ty(value).bytes(), self.indexed(addresses), self.vector(value));
        let mnemonic = tables::SCATTER[indexed.index_size as usize / 8].of(size);
        let parts = if size < indexed.index_size { self.split(&parts) } else { parts };
        for (piece, part) in self.indexed_pieces(size, &indexed, mask).into_iter().zip(parts) {
            let (spare, copy) = self.spare_mask(piece.mask, part.bytes);
            let step = Step::new(mnemonic, &[piece.address.into(), Operand::MaskAgain(spare), part.into()]);
            self.code.push(Kind::Effect, smallvec![copy, step]);
        }
    }
}
