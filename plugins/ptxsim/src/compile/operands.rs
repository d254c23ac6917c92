//! Checks operands against the types that an instruction wants, and finds their slots.

use super::function::{Binding, Builder};
use super::{Result, Symbol, special};
use crate::exec::ops::{self, Sized};
use crate::exec::{Mask, Predicate, Slot};
use crate::ptx::syntax::{Number, Operand};
use crate::ptx::types::{Space, Type};

/// Where a variable lies in its state space.
pub struct Location {
    pub space: Space,
    /// The offset counts from the frame's local variables if the space is local.
    pub offset: u64,
}

impl<'a> Builder<'_, 'a> {
    pub fn expect<const N: usize>(&self) -> Result<&'a [Operand<'a>; N]> {
        self.operands.try_into().map_err(|_| format!("it takes {N} operands, not {}", self.operands.len()))
    }

    /// The slots of an instruction that has one destination and then sources.
    pub fn slots<const N: usize>(&mut self, types: [Type; N]) -> Result<[Slot; N]> {
        let operands = self.expect::<N>()?;
        let mut slots = [self.destination(&operands[0], types[0])?; N];
        for index in 1..N {
            slots[index] = self.source(&operands[index], types[index])?;
        }
        Ok(slots)
    }

    /// As `slots`, with 16-bit sources extended so that 32-bit arithmetic serves.
    pub fn extended_slots<const N: usize>(&mut self, types: [Type; N]) -> Result<[Slot; N]> {
        let mut slots = self.slots(types)?;
        for index in 1..N {
            slots[index] = self.extend(slots[index], types[index])?;
        }
        Ok(slots)
    }

    pub fn extend(&mut self, slot: Slot, ty: Type) -> Result<Slot> {
        if ty.bits >= 32 {
            return Ok(slot);
        }
        let extended = self.temporary();
        self.emit(super::convert::resize((extended, false), (slot, false), ty))?;
        Ok(extended)
    }

    /// Emits an instruction that has one destination and up to four sources, to be run lane by lane.
    pub fn each_lane(&mut self, types: &[Type], f: Box<dyn Fn([u64; 4]) -> u64 + Send + Sync>) -> Result {
        if self.operands.len() != types.len() {
            return Err(format!("it takes {} operands, not {}", types.len(), self.operands.len()));
        }
        let d = (self.destination(&self.operands[0], types[0])?, types[0].bits == 64);
        let sources = self.operands.iter().zip(types).skip(1);
        let sources =
            sources.map(|(operand, &ty)| Ok((self.source(operand, ty)?, ty.bits == 64))).collect::<Result<_>>()?;
        self.emit(ops::each_lane(d, sources, f))
    }

    pub fn destination(&mut self, operand: &Operand<'a>, ty: Type) -> Result<Slot> {
        Ok(self.checked_destination(operand, ty, Type::accepts)?.0)
    }

    /// For `ld` and `cvt`, whose register may be wider than their type.
    pub fn wider_destination(&mut self, operand: &Operand<'a>, ty: Type) -> Result<Sized> {
        self.checked_destination(operand, ty, Type::accepts_wider)
    }

    fn checked_destination(&mut self, operand: &Operand<'a>, ty: Type, fits: fn(Type, Type) -> bool) -> Result<Sized> {
        let register = match *operand {
            Operand::Name("_") => (self.temporary(), ty.bits == 64),
            Operand::Name(name) => self.register(name, ty, fits)?,
            _ => return Err("a destination must be a register".into()),
        };
        self.effect.destinations.push(register.0);
        Ok(register)
    }

    /// `d` or `d|p`
    pub fn destination_pair(&mut self, operand: &Operand<'a>, ty: Type) -> Result<(Slot, Option<Slot>)> {
        match *operand {
            Operand::Pair(d, p) => {
                Ok((self.destination(&Operand::Name(d), ty)?, Some(self.destination(&Operand::Name(p), Type::PRED)?)))
            }
            _ => Ok((self.destination(operand, ty)?, None)),
        }
    }

    pub fn source(&mut self, operand: &Operand<'a>, ty: Type) -> Result<Slot> {
        Ok(self.checked_source(operand, ty, Type::accepts)?.0)
    }

    /// For `st` and `cvt`, whose register may be wider than their type.
    pub fn wider_source(&mut self, operand: &Operand<'a>, ty: Type) -> Result<Sized> {
        self.checked_source(operand, ty, Type::accepts_wider)
    }

    fn checked_source(&mut self, operand: &Operand<'a>, ty: Type, fits: fn(Type, Type) -> bool) -> Result<Sized> {
        let source = self.find_source(operand, ty, fits)?;
        self.effect.sources.push(source.0);
        Ok(source)
    }

    fn find_source(&mut self, operand: &Operand<'a>, ty: Type, fits: fn(Type, Type) -> bool) -> Result<Sized> {
        let number = match *operand {
            Operand::Name("WARP_SZ") => Number::Integer(32),
            Operand::Number(number) => number,
            Operand::Name(name) => return self.special_register(name, ty, fits),
            _ => return Err("a source must be a register or a constant".into()),
        };
        let bits = number.bits(ty).ok_or_else(|| format!("the constant is not of type {ty}"))?;
        Ok((self.module.constant(bits, ty.bits == 64), ty.bits == 64))
    }

    /// Reads a special register into a temporary, or else finds an ordinary one.
    fn special_register(&mut self, name: &'a str, ty: Type, fits: fn(Type, Type) -> bool) -> Result<Sized> {
        let found = self.register(name, ty, fits);
        match special::named(name) {
            Some(special) if found.is_err() && matches!(self.opcode.name, "mov" | "cvt") => {
                if !ty.accepts_wider(special.ty()) {
                    return Err(format!("`{name}` is {}, but {ty} is needed", special.ty()));
                }
                let (slot, wide) = (self.temporary(), special.ty().bits == 64);
                self.emit(special.read(slot))?;
                Ok((slot, wide))
            }
            _ => found,
        }
    }

    pub fn register(&mut self, name: &'a str, ty: Type, fits: fn(Type, Type) -> bool) -> Result<Sized> {
        match self.lookup(name)? {
            Binding::Register(slot, actual) if fits(ty, actual) => Ok((slot, actual.bits == 64)),
            Binding::Register(_, actual) => Err(format!("`{name}` is {actual}, but {ty} is needed")),
            _ => Err(format!("`{name}` is not a register")),
        }
    }

    pub fn predicate(&mut self, operand: &Operand<'a>) -> Result<Predicate> {
        let (slot, negated) = match *operand {
            Operand::Name(name) => (self.register(name, Type::PRED, Type::accepts)?.0, false),
            Operand::Not(name) => (self.register(name, Type::PRED, Type::accepts)?.0, true),
            Operand::Number(Number::Integer(value)) => (self.module.constant(0, false), value != 0),
            _ => return Err("a predicate is needed".into()),
        };
        let predicate = Predicate { slot, flip: if negated { Mask::MAX } else { 0 } };
        self.effect.predicates.push(predicate);
        Ok(predicate)
    }

    /// Where the variable or function `name` lies, or None if it is something else.
    pub fn location(&mut self, name: &'a str) -> Option<Location> {
        let (space, offset) = match self.lookup(name).ok()? {
            Binding::Local(offset) => (Space::Local, offset as u64),
            Binding::KernelParameter(offset) => (Space::Param, offset as u64),
            Binding::Module(Symbol::Global(space, address)) => (space, address),
            Binding::Module(Symbol::Function(function, _)) => (Space::Generic, self.module.take_address(function)),
            Binding::Module(Symbol::Shared(variable)) => {
                self.module.uses[self.index].shared.push(variable);
                self.function.uses_shared = true;
                (Space::Shared, self.module.program.shared[variable].offset as u64)
            }
            _ => return None,
        };
        Some(Location { space, offset })
    }

    /// A source that may also be the address of a variable, whose space is then given too.
    pub fn source_or_address(&mut self, operand: &Operand<'a>, ty: Type) -> Result<(Slot, Option<Space>)> {
        let (location, displacement) = match *operand {
            Operand::Name(name) => (self.location(name), 0),
            Operand::Offset(name, displacement) => (self.location(name), displacement),
            _ => (None, 0),
        };
        let Some(Location { space, offset }) = location else { return Ok((self.source(operand, ty)?, None)) };
        let (wide, offset) = (ty.bits == 64, offset.wrapping_add_signed(displacement));
        if ty.is_float() || !(wide || (ty.bits == 32 && matches!(space, Space::Shared | Space::Local))) {
            return Err(format!("this address does not fit in {ty}"));
        }
        if space != Space::Local {
            return Ok((self.module.constant(offset, wide), Some(space)));
        }
        let slots = [self.temporary(), Slot::LOCALS];
        self.emit(match wide {
            true => ops::unary(slots, move |locals: u64| locals.wrapping_add(offset)),
            false => ops::unary(slots, move |locals: u64| locals.wrapping_add(offset) as u32),
        })?;
        Ok((slots[0], Some(space)))
    }
}
