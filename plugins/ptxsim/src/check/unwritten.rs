//! Follows values that come from memory which nothing wrote.
//!
//! Loading one is no mistake: programs copy padding, and compilers load and compute ahead of the test that guards a use.
//! So the register is *tainted*, and the mistake is a tainted branch or address, or storing what was computed from one.
//! Most warps never hold a taint, and then pay nothing.

use super::{Effect, Flow, Reach, Site, Transfer};
use crate::exec::access::{Address, Direction};
use crate::exec::{Mask, Registers, Slot, lanes};
use crate::memory::SHARED;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    /// As it was loaded: a store passes on which bytes are unwritten.
    Copied(u8),
    /// Some of its bits, which may be stored along with written ones.
    Extracted,
    #[default]
    Computed,
}

/// Where a tainted value came from.
#[derive(Clone, Copy, Default)]
pub struct Origin {
    pub site: Site,
    pub address: u64,
}

#[derive(Clone, Copy, Default)]
struct Taint {
    state: State,
    /// Whether only some of the loaded bytes were unwritten. Such a value is followed only through copies.
    partial: bool,
    origin: Origin,
}

/// A use of an unwritten value.
pub struct Finding {
    pub lane: usize,
    pub origin: Origin,
}

struct Register {
    frame: u32,
    slot: Slot,
    mask: Mask,
    taints: Box<[Taint; 32]>,
}

/// A warp's tainted registers.
#[derive(Default)]
pub struct Taints(Vec<Register>);

/// Where the unwritten values that were copied to a block's shared memory came from, by their address there. The compiler
/// hands values from one thread to the others that way, and a report should name the program's own variable.
pub type Relayed = FxHashMap<u64, Origin>;

/// The taints as one instruction sees them.
pub struct Values<'a> {
    relayed: &'a mut Relayed,
    registers: &'a mut Vec<Register>,
    frame: u32,
    site: Site,
}

impl Taints {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn in_frame<'a>(&'a mut self, relayed: &'a mut Relayed, frame: u32, site: Site) -> Values<'a> {
        Values { relayed, registers: &mut self.0, frame, site }
    }
}

impl Values<'_> {
    /// Does all for an instruction but what [`Values::transfer`] does.
    #[inline(always)]
    pub fn step(&mut self, registers: &Registers, effect: &Effect, path: Mask, active: Mask) -> Result<(), Finding> {
        if self.registers.is_empty() { Ok(()) } else { self.follow(registers, effect, path, active) }
    }

    fn follow(&mut self, registers: &Registers, effect: &Effect, path: Mask, active: Mask) -> Result<(), Finding> {
        let operands = effect.sources.iter().copied().chain(effect.predicates.iter().map(|predicate| predicate.slot));
        self.forbid(effect.guard, path, |_| true)?;
        let mut results = SmallVec::<[(usize, Taint); 32]>::new();
        match &effect.flow {
            Flow::Control => self.forbid(operands, active, |_| true)?,
            Flow::Call | Flow::Collective => self.forbid(operands, active, |state| state == State::Computed)?,
            Flow::Return => self.clean(|_| true, active),
            Flow::Transfer(transfer) => {
                if let Address::Memory(_, address, _) = transfer.access.address {
                    self.forbid([address], active, |_| true)?;
                }
                self.forbid(operands, active, |state| state == State::Computed || transfer.accumulates)?;
            }
            Flow::Join | Flow::Fence => {}
            _ => {
                let tainted = operands.fold(0, |mask, slot| mask | self.find(slot).map_or(0, |found| found.mask));
                let result = |lane| Some((lane, self.result(registers, effect, lane)?));
                results.extend(lanes(tainted & active).filter_map(result));
            }
        }
        self.clean(|slot| effect.destinations.contains(&slot), active);
        for (lane, taint) in results {
            effect.destinations.iter().for_each(|&slot| self.set(slot, lane, taint));
        }
        Ok(())
    }

    fn result(&self, registers: &Registers, effect: &Effect, lane: usize) -> Option<Taint> {
        let holds = |predicate| registers.test(predicate) >> lane & 1 != 0;
        let operands = effect.sources.iter().copied().chain(effect.predicates.iter().map(|predicate| predicate.slot));
        let whole = operands.filter_map(|slot| self.get(slot, lane)).find(|taint| !taint.partial);
        let computed = |taint: Option<Taint>| taint.map(|taint| Taint { state: State::Computed, ..taint });
        match effect.flow {
            Flow::Copy => whole.or_else(|| self.get(*effect.sources.first()?, lane)),
            Flow::Select => {
                let chosen = effect.sources[usize::from(!holds(effect.predicates[0]))];
                computed(self.get(effect.predicates[0].slot, lane)).or(self.get(chosen, lane))
            }
            Flow::Extract => whole.map(|taint| match taint.state {
                State::Computed => taint,
                _ => Taint { state: State::Extracted, ..taint },
            }),
            Flow::Logic(decisive) => {
                let mut clean = effect.predicates.iter().filter(|predicate| self.get(predicate.slot, lane).is_none());
                computed(whole).filter(|_| !clean.any(|&predicate| holds(predicate) == decisive))
            }
            _ => computed(whole),
        }
    }

    /// Takes taints from memory or leaves them there.
    #[inline(always)]
    pub fn transfer(&mut self, effect: &Effect, transfer: &Transfer, reach: &Reach) -> Result<(), Finding> {
        let (bytes, all) = (transfer.element_bytes, 0xff >> (8 - transfer.element_bytes));
        for (element, start) in (0..transfer.access.bytes).step_by(bytes).enumerate() {
            let unwritten = |lane| reach.shadow.unwritten(reach.offset(lane) + start, bytes);
            let site = self.site;
            let origin = |lane| Origin { site, address: reach.address(lane) + start as u64 };
            match transfer.access.direction {
                // An atomic load may be of the word around a narrower variable.
                Direction::Read if transfer.access.ordered => {}
                Direction::Read if lanes(reach.representatives).all(|lane| unwritten(lane) == 0) => {}
                Direction::Read => {
                    for (lane, bits) in lanes(reach.mask).map(|lane| (lane, unwritten(lane))).filter(|it| it.1 != 0) {
                        let origin = self.relayed.get(&origin(lane).address).copied().unwrap_or(origin(lane));
                        let taint = Taint { state: State::Copied(bits), partial: bits != all, origin };
                        self.set(effect.destinations[element], lane, taint);
                    }
                }
                Direction::Write | Direction::Atomic => {
                    for lane in lanes(reach.mask) {
                        let (old, source) = (unwritten(lane), self.get(effect.sources[element], lane));
                        if old == all && transfer.accumulates {
                            return Err(Finding { lane, origin: origin(lane) });
                        }
                        let new = match source {
                            Some(Taint { state: State::Copied(bits), .. }) if !transfer.access.ordered => bits & all,
                            _ => 0,
                        };
                        if let Some(taint) = source.filter(|_| reach.base == SHARED) {
                            self.relayed.insert(origin(lane).address, taint.origin);
                        }
                        if new != old {
                            reach.shadow.set_unwritten(reach.offset(lane) + start, bytes, new);
                        }
                    }
                }
            }
        }
        Ok(())
    }

    fn forbid(
        &self,
        slots: impl IntoIterator<Item = Slot>,
        mask: Mask,
        is_wrong: impl Fn(State) -> bool,
    ) -> Result<(), Finding> {
        for register in slots.into_iter().filter_map(|slot| self.find(slot)) {
            let mut taints = lanes(mask & register.mask).map(|lane| (lane, register.taints[lane]));
            if let Some((lane, taint)) = taints.find(|(_, taint)| !taint.partial && is_wrong(taint.state)) {
                return Err(Finding { lane, origin: taint.origin });
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn find(&self, slot: Slot) -> Option<&Register> {
        self.registers.iter().find(|register| (register.frame, register.slot) == (self.frame, slot))
    }

    #[inline(always)]
    fn get(&self, slot: Slot, lane: usize) -> Option<Taint> {
        self.find(slot).filter(|register| register.mask >> lane & 1 != 0).map(|register| register.taints[lane])
    }

    fn set(&mut self, slot: Slot, lane: usize, taint: Taint) {
        let frame = self.frame;
        let known = self.registers.iter().rposition(|register| (register.frame, register.slot) == (frame, slot));
        let index = known.unwrap_or_else(|| {
            self.registers.push(Register { frame, slot, mask: 0, taints: Box::default() });
            self.registers.len() - 1
        });
        self.registers[index].mask |= 1 << lane;
        self.registers[index].taints[lane] = taint;
    }

    fn clean(&mut self, is_meant: impl Fn(Slot) -> bool, mask: Mask) {
        self.registers.retain_mut(|register| {
            if register.frame == self.frame && is_meant(register.slot) {
                register.mask &= !mask;
            }
            register.mask != 0
        });
    }
}
