//! Masks, which are in mask registers with AVX-512, and are vectors of all-ones and zeros with AVX2.
//!
//! A mask has one part for each part of the values that it goes with, so its layout depends on their element size,
//! its *width*. In a mask register the bits above the part's lanes are zero.

use ferry_ir::{BinaryOp, Body, Cast, Condition, InstData, Op, SecondaryMap, Type, Value};
use iced_x86::Mnemonic::*;
use smallvec::smallvec;

use super::arithmetic::sign_bit;
use super::tables::{self, Logic};
use super::{Parts, Selector, width};
use crate::shape::Shapes;
use crate::x86::code::{self, Flags, GENERAL, OPMASK, Operand, Reg, Step, VECTOR, operands};

/// Gives each mask the width of the latest comparison that goes into it, so that a loop seldom converts one.
pub(super) fn widths(body: &Body, shapes: &Shapes) -> SecondaryMap<Value, u32> {
    let mut widths = SecondaryMap::with_default(4);
    let is_mask = |value: &&Value| body.ty(**value) == Type::Bool && shapes.is_varying(**value);
    for block in body.layout.iter().chain(&body.layout).map(|&block| &body.blocks[block]) {
        for inst in block.insts.iter().map(|&inst| &body.insts[inst]) {
            if let Some(&result) = inst.results.iter().find(is_mask) {
                let inherited = inst.args.iter().rfind(is_mask).map(|&arg| widths[arg]);
                widths[result] = inherited.unwrap_or(width(body.ty(inst.args[0])));
            }
        }
        for edge in block.terminator.edges() {
            let pairs = edge.args.iter().zip(&body.blocks[edge.to].params);
            pairs.filter(|(arg, _)| is_mask(arg)).for_each(|(&arg, &param)| widths[param] = widths[arg]);
        }
    }
    widths
}

impl<'a> Selector<'a> {
    /// The parts of any `Bool`.
    pub(super) fn mask(&mut self, value: Value, element: u32) -> Parts {
        if !self.shapes.is_varying(value) {
            return smallvec![self.uniform_mask(value, element); self.target.parts(element) as usize];
        }
        let (parts, own) = (self.vectors[value].clone(), self.mask_widths[value]);
        if !self.has_avx512() {
            return self.convert(if own < element { Cast::SignExtend } else { Cast::Truncate }, &parts, own, element);
        }
        let bytes = self.target.register_bytes(element);
        match (parts.len() as u32).cmp(&self.target.parts(element)) {
            std::cmp::Ordering::Equal => parts,
            std::cmp::Ordering::Less => {
                let halves = |part: Reg| {
                    let low = self.code.pure(Kmovb, OPMASK, bytes, operands![part]);
                    [low, self.code.pure(Kshiftrw, OPMASK, bytes, operands![part, 8])]
                };
                parts.into_iter().flat_map(halves).collect()
            }
            std::cmp::Ordering::Greater => parts
                .chunks(2)
                .map(|pair| self.code.pure(Kunpckbw, OPMASK, bytes, operands![pair[1], pair[0]]))
                .collect(),
        }
    }

    /// The mask of active lanes for each part, or `None` for each if all lanes are on.
    pub(super) fn active(&mut self, mask: Option<Value>, element: u32) -> Vec<Option<Reg>> {
        match mask {
            Some(mask) => self.mask(mask, element).into_iter().map(Some).collect(),
            None => vec![None; self.target.parts(element) as usize],
        }
    }

    /// Spares a negation, for a user that can as well work with the opposite; says whether it did.
    pub(super) fn mask_or_opposite(&mut self, value: Value, element: u32) -> (Parts, bool) {
        let negated = self.negated(value);
        (self.mask(negated.unwrap_or(value), element), negated.is_some())
    }

    fn uniform_mask(&mut self, value: Value, element: u32) -> Reg {
        let lanes = self.target.part_lanes(element);
        match (self.bits(value), self.has_avx512()) {
            (Some(bit), true) => self.opmask((bit << lanes) - bit),
            (Some(bit), false) => self.repeated(-bit, element, self.target.register_bytes(element)),
            (None, has_avx512) => {
                let byte = self.scalar(value);
                let bit = self.extend(byte, 1, false);
                let all = self.code.update(Neg, bit, &[]);
                match has_avx512 {
                    true => self.code.pure(if lanes == 8 { Kmovb } else { Kmovw }, OPMASK, 8, operands![all.sized(4)]),
                    false => self.broadcast(all, element),
                }
            }
        }
    }

    /// A mask register with constant bits.
    pub(super) fn opmask(&mut self, bits: i64) -> Reg {
        let address = self.code.constant((bits as u16).to_le_bytes().into());
        self.code.pure(Kmovw, OPMASK, 8, operands![address])
    }

    fn negated(&self, value: Value) -> Option<Value> {
        let inst = self.body.defining_inst(value).filter(|inst| matches!(inst.op, Op::Binary(BinaryOp::Xor, _)))?;
        (self.bits(inst.args[1]) == Some(1)).then_some(inst.args[0])
    }

    /// The comparison of elements of this size that only `value` uses, and whether `value` is its opposite.
    fn sole_comparison(&self, value: Value, element: u32) -> Option<(&'a InstData, bool)> {
        let negated = self.negated(value);
        let compared = negated.unwrap_or(value);
        let inst = self.body.defining_inst(compared).filter(|inst| matches!(inst.op, Op::Compare(_)))?;
        let fits = self.shapes.is_varying(compared) && width(self.ty(inst.args[0])) == element;
        (fits && self.uses[compared] == 1).then_some((inst, negated.is_some()))
    }

    pub(super) fn mask_result(&mut self, inst: &InstData) -> Parts {
        let (result, args) = (inst.results[0], &inst.args);
        let element = self.mask_widths[result];
        let Op::Binary(op, _) = inst.op else { return self.compare_parts(inst, false, None) };
        if let Some((comparison, opposite)) = self.sole_comparison(result, element) {
            return self.compare_parts(comparison, opposite, None);
        }
        let mut logic = Logic::of(op);
        let mut first = args[1];
        if logic == Logic::And {
            if let Some((comparison, opposite)) = self.sole_comparison(first, element).filter(|_| self.uses[first] == 1)
            {
                return self.compare_parts(comparison, opposite, Some(args[0]));
            }
            if let Some(negated) = self.negated(first) {
                (logic, first) = (Logic::AndNot, negated);
            }
        }
        let [a, b] = [first, args[0]].map(|arg| self.mask(arg, element));
        a.into_iter().zip(b).map(|(a, b)| self.logic(logic, a, b)).collect()
    }

    pub(super) fn logic(&mut self, logic: Logic, a: Reg, b: Reg) -> Reg {
        match a.vreg.class() {
            OPMASK => self.code.pure(logic.on_opmasks(), OPMASK, a.bytes, operands![a, b]),
            _ => self.apply(logic.on_vectors(), a, operands![b]),
        }
    }

    fn compare_parts(&mut self, inst: &InstData, opposite: bool, within: Option<Value>) -> Parts {
        let Op::Compare(condition) = inst.op else { unreachable!("only a comparison is passed") };
        let element = width(self.ty(inst.args[0]));
        let ([a, b], within) = ([0, 1].map(|index| self.vector(inst.args[index])), self.active(within, element));
        (0..a.len()).map(|part| self.compare(condition, opposite, element, [a[part], b[part]], within[part])).collect()
    }

    /// Compares one part. The result is off in the lanes where `within` is.
    pub(super) fn compare(
        &mut self,
        condition: Condition,
        opposite: bool,
        element: u32,
        [a, b]: [Reg; 2],
        within: Option<Reg>,
    ) -> Reg {
        let comparison = tables::comparison(condition);
        let mnemonic = comparison.family.of(element);
        let predicate = comparison.predicate ^ if opposite { tables::OPPOSITE_PREDICATE } else { 0 };
        if self.has_avx512() {
            let mask = within.map(|mask| Operand::Mask { mask, zeroing: false });
            let operands: Vec<Operand> = mask.into_iter().chain(*operands![a, b, predicate]).collect();
            return self.code.pure(mnemonic, OPMASK, a.bytes, &operands);
        }
        let (found, is_opposite) = match mnemonic == tables::COMPARE_FLOATS.of(element) {
            true => (self.apply(mnemonic, a, operands![b, predicate]), false),
            false => {
                self.compare_integers(predicate, mnemonic == tables::COMPARE_UNSIGNED.of(element), element, [a, b])
            }
        };
        match (within, is_opposite) {
            (Some(within), _) => self.logic(if is_opposite { Logic::AndNot } else { Logic::And }, found, within),
            (None, true) => self.with_constant(BinaryOp::Xor, element, found, -1),
            (None, false) => found,
        }
    }

    /// AVX2 has only signed "greater" and "equal". Also says whether the result is the opposite of what was asked.
    fn compare_integers(&mut self, predicate: i64, unsigned: bool, element: u32, pair: [Reg; 2]) -> (Reg, bool) {
        let [a, b] = pair
            .map(|reg| if unsigned { self.with_constant(BinaryOp::Xor, element, reg, sign_bit(element)) } else { reg });
        let (mnemonics, a, b, is_opposite) = match predicate & !tables::OPPOSITE_PREDICATE {
            0 => (tables::COMPARE_EQUAL, a, b, false),
            1 => (tables::COMPARE_GREATER, b, a, false),
            _ => (tables::COMPARE_GREATER, a, b, true),
        };
        (
            self.apply(mnemonics.of(element), a, operands![b]),
            is_opposite != (predicate & tables::OPPOSITE_PREDICATE != 0),
        )
    }

    pub(super) fn blend(&mut self, element: u32, mask: Reg, yes: Reg, no: Reg) -> Reg {
        if self.has_avx512() {
            let operands = [Operand::Mask { mask, zeroing: false }, no.into(), yes.into()];
            self.code.pure(tables::BLEND_BY_OPMASK.of(element), VECTOR, yes.bytes, &operands)
        } else {
            self.apply(tables::BLEND_BY_VECTOR.of(element), no, operands![yes, mask])
        }
    }

    /// Tests whether any lane is on.
    pub(super) fn any(&mut self, mask: Value) -> code::Test {
        let parts = self.mask(mask, self.mask_widths[mask]);
        self.any_of(parts)
    }

    fn any_of(&mut self, mut parts: Parts) -> code::Test {
        // One instruction tests two mask registers.
        while parts.len() > 1 + usize::from(self.has_avx512()) {
            parts = parts.chunks(2).map(|pair| self.logic(Logic::Or, pair[0], pair[1])).collect();
        }
        let mnemonic = if self.has_avx512() { Kortestw } else { Vtestps };
        code::Test { step: Step::new(mnemonic, operands![parts[0], parts[parts.len() - 1]]), holds: Flags::NotEqual }
    }

    /// Gives the result of `usual`, or of `rare` if any lane of a mask is on.
    pub(super) fn unless_any(
        &mut self,
        mask: Parts,
        rare: impl FnOnce(&mut Self) -> Parts,
        usual: impl FnOnce(&mut Self) -> Parts,
    ) -> Parts {
        let test = self.any_of(mask);
        let (fork, [slow, fast], join) = (self.code.current(), self.code.branch(test), self.code.add_block());
        self.code.begin_after(slow, fork, true);
        let results = rare(self);
        self.code.jump(join, &results);
        self.code.begin_after(fast, fork, false);
        let results = usual(self);
        self.code.jump(join, &results);
        self.code.begin_after(join, fork, false);
        results.iter().map(|result| self.code.add_param(join, VECTOR, result.bytes)).collect()
    }

    /// One bit for each active lane, in a general register.
    pub(super) fn lane_bits(&mut self, mask: Option<Value>) -> Reg {
        let Some(mask) = mask else { return self.integer((u64::MAX >> (64 - self.target.lanes)) as i64, 8) };
        let element = self.mask_widths[mask];
        let mnemonic = if self.has_avx512() { Kmovw } else { tables::SIGN_BITS.of(element) };
        let mut all = None;
        for part in self.mask(mask, element).into_iter().rev() {
            let bits = self.code.pure(mnemonic, GENERAL, 4, operands![part]).sized(8);
            let above =
                all.map(|all| self.code.update(Shl, all, operands![i64::from(self.target.part_lanes(element))]));
            all = Some(above.map_or(bits, |above| self.code.update(Or, above, operands![bits])));
        }
        all.expect("a mask has a part")
    }
}
