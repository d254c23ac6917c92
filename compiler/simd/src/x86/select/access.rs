//! Loads and stores, each in the cheapest way that its lanes' addresses allow.

use ferry_ir::{Access, BinaryOp, Condition, Constant, InstData, Op, Type, Value};
use iced_x86::Mnemonic::*;
use smallvec::smallvec;

use super::address::LaneAddresses;
use super::tables::{self, MOVE_MASKED, MOVE_VECTOR};
use super::{Parts, Selector, width};
use crate::shape::likely_stride;
use crate::terms::{Sum, Term};
use crate::x86::code::{Address, GENERAL, Operand, Reg, VECTOR, operands};

impl Selector<'_> {
    /// Loads a scalar, and the same into all lanes. Whichever is not used goes away.
    pub(super) fn load_uniform(&mut self, pointer: Value, result: Value) {
        let (ty, address) = (self.ty(result), self.addresses(pointer).first);
        self.scalars[result] = Some(self.load_scalar(ty, address));
        if let (element @ (4 | 8), 2..) = (ty.bytes(), self.target.lanes) {
            let bytes = self.target.register_bytes(element);
            let all = self.code.read(tables::BROADCAST.of(element), VECTOR, bytes, operands![address]);
            self.vectors[result] = smallvec![all; self.target.parts(element) as usize];
        }
    }

    /// Each element of a type smaller than 32 bits comes zero-extended.
    pub(super) fn load(&mut self, inst: &InstData, access: Access, mask: Option<Value>) -> Parts {
        if let Some(&counted) = self.row_walks.get(&inst.results[0]) {
            return self.load_along_rows(inst, counted, mask);
        }
        let (ty, addresses) = (self.ty(inst.results[0]), self.addresses(inst.args[0]));
        let scattered = |selector: &mut Self| match ty.bytes() {
            _ if mask.is_none() && !selector.code.is_cold() => selector.gather_singly(ty, &addresses),
            4 | 8 => selector.gather(ty.bytes(), &addresses, mask),
            bytes if access.align >= bytes => selector.gather_small(ty, &addresses, mask),
            _ => selector.results_by_lane(inst, mask).swap_remove(0),
        };
        if self.is_private_row(ty, inst.args[0]) {
            return self.load_contiguous(ty, addresses.first, None);
        }
        let contiguous = |selector: &mut Self, first| selector.load_contiguous(ty, first, mask);
        let can_mask = self.can_mask(ty, mask);
        match (&addresses.varying[..], addresses.stride) {
            ([], stride) if stride == ty.bytes().into() && can_mask => {
                if ty.bytes() < 4 {
                    let signed = self.load_signed(ty, addresses.first, mask);
                    self.sign_extended.insert(inst.results[0], signed);
                }
                contiguous(self, addresses.first)
            }
            ([], stride) if let Some(pattern) = self.load_pattern(ty, stride, mask) => {
                self.load_strided(inst, pattern, addresses.first, mask)
            }
            (&[term], 0) if can_mask && self.may_be_contiguous(term, ty) => {
                self.if_contiguous(&addresses, term, mask, contiguous, scattered)
            }
            _ => scattered(self),
        }
    }

    pub(super) fn store(&mut self, inst: &InstData, mask: Option<Value>) {
        let (pointer, value) = (inst.args[0], inst.args[1]);
        let (ty, addresses) = (self.ty(value), self.addresses(pointer));
        if self.shapes.is_uniform(pointer) {
            let last = self.last_active(value, mask);
            return self.store_scalar(ty, addresses.first, last);
        }
        if let Some(mask) = mask.filter(|_| self.is_private_row(ty, pointer)) {
            let (old, new, masks) =
                (self.load_contiguous(ty, addresses.first, None), self.vector(value), self.mask(mask, width(ty)));
            let merged: Parts =
                (0..new.len()).map(|part| self.blend(width(ty), masks[part], new[part], old[part])).collect();
            return self.store_contiguous(ty, addresses.first, &merged, None);
        }
        if let (Some(&stream), None, []) = (self.streams.get(&pointer), mask, &addresses.varying[..]) {
            return self.store_stream(stream, addresses.first, value);
        }
        let scattered = |selector: &mut Self| {
            if selector.has_avx512() && ty.bytes() >= 4 {
                selector.scatter(&addresses, value, mask);
            } else {
                selector.store_by_lane(&addresses, inst, mask);
            }
            Parts::new()
        };
        let contiguous = |selector: &mut Self, first| {
            let parts = selector.vector(value);
            selector.store_contiguous(ty, first, &parts, mask);
            Parts::new()
        };
        let can_mask = self.can_mask(ty, mask);
        match (&addresses.varying[..], addresses.stride) {
            ([], stride) if stride == ty.bytes().into() && can_mask => drop(contiguous(self, addresses.first)),
            ([], stride) if let Some(pattern) = self.store_pattern(ty, stride, mask) => {
                self.store_strided(inst, pattern, addresses.first, mask)
            }
            (&[term], 0) if can_mask && self.may_be_contiguous(term, ty) => {
                self.if_contiguous(&addresses, term, mask, contiguous, scattered);
            }
            _ => drop(scattered(self)),
        }
    }

    /// Whether a pointer is sure to lead each lane to its own copy of one element of a slot. Such an access needs no
    /// mask, and a load gets what was just stored much sooner without one.
    fn is_private_row(&self, ty: Type, pointer: Value) -> bool {
        let Sum { constant, terms } = Sum::of(self.body, self.shapes, pointer);
        let (size, lanes) = (i64::from(ty.bytes()), i64::from(self.target.lanes));
        let is_lane = |term: &Term| {
            term.factor == size && self.body.defining_inst(term.value).is_some_and(|it| it.op == Op::LaneIndex)
        };
        let holds_row = |term: &Term| {
            let Some(Constant::Slot(slot)) = self.body.as_constant(term.value) else { return false };
            let slot = &self.body.slots[slot];
            term.factor == 1 && !slot.shared_by_lanes && (0..=(slot.size as i64 - size) * lanes).contains(&constant)
        };
        terms.len() == 2 && terms.iter().any(is_lane) && terms.iter().any(holds_row)
    }

    /// AVX2 cannot mask the bytes and words of a load or store.
    fn can_mask(&self, ty: Type, mask: Option<Value>) -> bool {
        mask.is_none() || ty.bytes() >= 4 || self.has_avx512()
    }

    fn may_be_contiguous(&self, term: Term, ty: Type) -> bool {
        term.factor > 0
            && likely_stride(self.body, self.shapes, term.value).and_then(|it| it.checked_mul(term.factor))
                == Some(ty.bytes().into())
    }

    /// Tests at run time whether the active lanes' addresses follow on from the first lane's.
    fn if_contiguous(
        &mut self,
        addresses: &LaneAddresses,
        term: Term,
        mask: Option<Value>,
        contiguous: impl FnOnce(&mut Self, Address) -> Parts,
        scattered: impl FnOnce(&mut Self) -> Parts,
    ) -> Parts {
        let (ty, stride) = (self.ty(term.value), likely_stride(self.body, self.shapes, term.value).unwrap_or(1));
        let (element, indices) = (width(ty), self.vector(term.value));
        let mut first = self.in_general(indices[0], ty);
        if let Some(signed) = term.signed {
            // Keeps the expected indices from wrapping, as the real ones may.
            let (op, most) = if signed { (BinaryOp::SMin, i32::MAX) } else { (BinaryOp::UMin, -1) };
            first = self.scalar_binary(op, first, (i64::from(most) - stride * i64::from(self.target.lanes)).into());
        }
        let (expected, active) = (self.sequence(first, element, stride), self.active(mask, element));
        let differs =
            |part: usize| self.compare(Condition::Ne, false, element, [indices[part], expected[part]], active[part]);
        let differences = (0..indices.len()).map(differs).collect();
        self.unless_any(differences, scattered, |selector| {
            let first = selector.extend(first, element, term.signed == Some(true));
            let start = selector.add_scaled(addresses.first, first, term.factor);
            contiguous(selector, start)
        })
    }

    /// Each part's address and mask.
    fn pieces(&mut self, ty: Type, first: Address, mask: Option<Value>) -> Vec<(Address, Option<Reg>)> {
        let bytes = i64::from(self.target.part_lanes(width(ty)) * ty.bytes());
        self.active(mask, width(ty)).into_iter().zip(0..).map(|(mask, part)| (first.plus(part * bytes), mask)).collect()
    }

    pub(super) fn load_contiguous(&mut self, ty: Type, first: Address, mask: Option<Value>) -> Parts {
        let bytes = self.target.register_bytes(width(ty));
        let pieces = self.pieces(ty, first, mask);
        pieces.into_iter().map(|(address, mask)| self.load_part(ty.bytes(), bytes, address, mask)).collect()
    }

    fn load_signed(&mut self, ty: Type, first: Address, mask: Option<Value>) -> Parts {
        let (mnemonic, bytes) = (if ty == Type::I8 { Vpmovsxbd } else { Vpmovsxwd }, self.target.register_bytes(4));
        let pieces = self.pieces(ty, first, mask);
        let load = |(address, mask): (Address, Option<Reg>)| {
            let mask = mask.map(|mask| Operand::Mask { mask, zeroing: true });
            self.code.read(mnemonic, VECTOR, bytes, &mask.into_iter().chain([address.into()]).collect::<Vec<_>>())
        };
        pieces.into_iter().map(load).collect()
    }

    /// Fills a register of `bytes` from elements of `size` in memory.
    pub(super) fn load_part(&mut self, size: u32, bytes: u32, address: Address, mask: Option<Reg>) -> Reg {
        let mnemonic = match (size, mask) {
            (1, _) => Vpmovzxbd,
            (2, _) => Vpmovzxwd,
            (_, None) => Vmovups,
            (_, Some(_)) => MOVE_VECTOR.of(size),
        };
        match (mask, self.has_avx512()) {
            (None, _) => self.code.read(mnemonic, VECTOR, bytes, operands![address]),
            (Some(mask), true) => {
                self.code.read(mnemonic, VECTOR, bytes, &[Operand::Mask { mask, zeroing: true }, address.into()])
            }
            (Some(mask), false) => self.code.read(MOVE_MASKED.of(size), VECTOR, bytes, operands![mask, address]),
        }
    }

    pub(super) fn store_contiguous(&mut self, ty: Type, first: Address, parts: &[Reg], mask: Option<Value>) {
        for ((address, mask), &part) in self.pieces(ty, first, mask).into_iter().zip(parts) {
            self.store_part(ty.bytes(), address, part, mask);
        }
    }

    pub(super) fn store_part(&mut self, size: u32, address: Address, part: Reg, mask: Option<Reg>) {
        let mnemonic = match size {
            1 => Vpmovdb,
            2 => Vpmovdw,
            _ => MOVE_VECTOR.of(size),
        };
        match (mask, self.has_avx512()) {
            (None, false) if size < 4 => self.store_packed(size, address, part),
            (None, _) => self.code.effect(mnemonic, operands![address, part]),
            (Some(mask), true) => {
                self.code.effect(mnemonic, &[address.into(), Operand::Mask { mask, zeroing: false }, part.into()]);
            }
            (Some(mask), false) => self.code.effect(MOVE_MASKED.of(size), operands![address, mask, part]),
        }
    }

    /// Stores the low bytes of 32-bit elements side by side, with AVX2.
    fn store_packed(&mut self, size: u32, address: Address, part: Reg) {
        let size = i64::from(size);
        let order = self.constant(1, part.bytes, |byte| (byte / size * 4 + byte % size) % 16);
        let mut packed = self.apply(Vpshufb, part, operands![order]);
        if part.bytes == 32 {
            let order = self.constant(4, 32, |word| word / size * 4 + word % size);
            packed = self.apply(Vpermd, order, operands![packed]);
        }
        let mnemonic = match i64::from(part.bytes / 4) * size {
            4 => Vmovss,
            8 => Vmovsd,
            _ => Vmovups,
        };
        self.code.effect(mnemonic, operands![address, packed.sized(16)]);
    }

    /// What is left in memory when the active lanes store to one address in turn.
    fn last_active(&mut self, value: Value, mask: Option<Value>) -> Reg {
        if self.shapes.is_uniform(value) {
            return self.scalar(value);
        }
        let (source, bits) = (self.spread(value), self.lane_bits(mask));
        let lane = self.code.pure(Bsr, GENERAL, 8, operands![bits]);
        self.lane_of(source, lane)
    }
}
