//! Instructions in which the lanes of a warp exchange values.

use super::Result;
use super::function::Builder;
use crate::exec::{Mask, Op, Slot, Warp, lanes};
use crate::memory::POISON;
use crate::program::{Action, Collective};
use crate::ptx::syntax::Operand;
use crate::ptx::types::Type;

impl<'a> Builder<'_, 'a> {
    pub fn active_mask(&mut self) -> Result {
        let ty = self.opcode.type_among("b32")?;
        let [d] = self.slots([ty])?;
        self.emit(Box::new(move |warp, mask| {
            warp.registers.write(d, &[mask; 32], mask);
            Ok(())
        }))
    }

    pub fn warp_barrier(&mut self) -> Result {
        let [members] = self.expect()?;
        self.collective(members, Box::new(|_, _| Ok(())), |_, _, _| ())
    }

    /// A lane that reads from one outside the members gets poison.
    pub fn shuffle(&mut self) -> Result {
        let (ty, [d, a, b, c, members]) = (self.opcode.type_among("b32")?, self.expect()?);
        let mode = self.opcode.required(&["up", "down", "bfly", "idx"])?.as_bytes()[0];
        let (d, in_range) = self.destination_pair(d, ty)?;
        let (a, b, c) = (self.source(a, ty)?, self.source(b, ty)?, self.source(c, ty)?);
        self.collective(members, contribute(a, false), move |warp, lane, members| {
            let (b, c) = (warp.registers.row::<i32>(b)[lane] & 31, warp.registers.row::<i32>(c)[lane]);
            let (own, segment) = (lane as i32, c >> 8 & 31);
            let bound = own & segment | c & 31 & !segment;
            let source = match mode {
                b'u' => own - b,
                b'd' => own + b,
                b'b' => own ^ b,
                _ => own & segment | b & !segment,
            };
            let valid = if mode == b'u' { source >= bound } else { source <= bound };
            let source = if valid { source as usize } else { lane };
            let value =
                if members & 1 << source != 0 { warp.exchange[source] } else { u64::from_le_bytes([POISON; 8]) };
            warp.registers.set(d, false, lane, value);
            set_predicate(warp, in_range, lane, valid);
        })
    }

    pub fn vote(&mut self) -> Result {
        let (mode, [d, a, members]) = (self.opcode.required(&["all", "any", "uni", "ballot"])?, self.expect()?);
        let ty = self.opcode.type_among(if mode == "ballot" { "b32" } else { "pred" })?;
        let (d, a) = (self.destination(d, ty)?, self.predicate(a)?);
        let verdict: Option<fn(Mask, Mask) -> bool> = match mode {
            "all" => Some(|votes, members| votes == members),
            "any" => Some(|votes, _| votes != 0),
            "uni" => Some(|votes, members| votes == 0 || votes == members),
            _ => None,
        };
        let arrive: Op = Box::new(move |warp, mask| {
            warp.votes = warp.votes & !mask | warp.registers.test(a) & mask;
            Ok(())
        });
        self.collective(members, arrive, move |warp, lane, members| match verdict {
            Some(verdict) => set_predicate(warp, Some(d), lane, verdict(warp.votes & members, members)),
            None => warp.registers.set(d, false, lane, (warp.votes & members).into()),
        })
    }

    pub fn match_lanes(&mut self) -> Result {
        let (all, [d, a, members]) = (self.opcode.required(&["any", "all"])? == "all", self.expect()?);
        let ty = self.opcode.type_among("b32 b64")?;
        let ((d, agreed), a) = (self.destination_pair(d, Type::B32)?, self.source(a, ty)?);
        self.collective(members, contribute(a, ty.bits == 64), move |warp, lane, members| {
            let alike = lanes(members).filter(|&other| warp.exchange[other] == warp.exchange[lane]);
            let alike = alike.fold(0, |mask: Mask, other| mask | 1 << other);
            warp.registers.set(d, false, lane, if all && alike != members { 0 } else { alike.into() });
            set_predicate(warp, agreed, lane, alike == members);
        })
    }

    pub fn reduce_lanes(&mut self) -> Result {
        let operation = self.opcode.required(&["add", "min", "max", "and", "or", "xor"])?;
        let ty = self.opcode.type_among(if matches!(operation, "add" | "min" | "max") { "u32 s32" } else { "b32" })?;
        let [d, a, members] = self.expect()?;
        let (d, a) = (self.destination(d, ty)?, self.source(a, ty)?);
        let combine: fn(i128, i128) -> i128 = match operation {
            "add" => |a, b| a + b,
            "min" => i128::min,
            "max" => i128::max,
            "and" => |a, b| a & b,
            "or" => |a, b| a | b,
            _ => |a, b| a ^ b,
        };
        self.collective(members, contribute(a, false), move |warp, lane, members| {
            let result = lanes(members).map(|other| ty.value(warp.exchange[other])).reduce(combine);
            warp.registers.set(d, false, lane, result.unwrap_or(0) as u64);
        })
    }

    /// `finish` gets each lane in turn, with its live members.
    fn collective(
        &mut self,
        members: &Operand<'a>,
        arrive: Op,
        finish: impl Fn(&mut Warp, usize, Mask) + Send + Sync + 'static,
    ) -> Result {
        self.opcode.required(&["sync"])?;
        let members = self.source(members, Type::B32)?;
        let finish = Box::new(move |warp: &mut Warp, mask| {
            for lane in lanes(mask) {
                finish(warp, lane, warp.registers.row::<Mask>(members)[lane] & warp.live);
            }
            Ok(())
        });
        self.act(Action::Collective(Box::new(Collective { opcode: self.text.into(), members, arrive, finish })));
        Ok(())
    }
}

fn contribute(a: Slot, wide: bool) -> Op {
    Box::new(move |warp, mask| {
        lanes(mask).for_each(|lane| warp.exchange[lane] = warp.registers.get(a, wide, lane));
        Ok(())
    })
}

fn set_predicate(warp: &mut Warp, predicate: Option<Slot>, lane: usize, value: bool) {
    if let Some(slot) = predicate {
        warp.registers.write_predicate(slot, Mask::from(value) << lane, 1 << lane);
    }
}
