//! Instructions that use memory or its addresses.

use super::Result;
use super::function::{Binding, Builder};
use super::operands::Location;
use super::rounding::flush;
use crate::check::{self, Flow, Transfer};
use crate::exec::access::{self, Access, Address, Direction};
use crate::exec::ops::{self, Sized};
use crate::exec::{Slot, lanes};
use crate::fault::Fault;
use crate::memory::{LOCAL, LOCAL_BITS, PARAM, SHARED, WINDOW_BYTES, window};
use crate::ptx::syntax::{Number, Operand};
use crate::ptx::types::{Space, Type};
use std::sync::atomic::{Ordering, fence};

const SCOPES: &[&str] = &["cta", "gpu", "sys"];

impl<'a> Builder<'_, 'a> {
    pub fn load_or_store(&mut self) -> Result {
        let (is_store, space, ty) = (self.opcode.name == "st", self.opcode.space(), self.opcode.any_type()?);
        if ty == Type::PRED || (ty.is_float() && ty.bits == 16) || (is_store && space == Space::Const) {
            return Err("this type or state space cannot be used".into());
        }
        let (ordered, ordering) = self.ordering(is_store, space)?;
        let width = self.opcode.optional(&["v2", "v4"]).map_or(1, |width| if width == "v2" { 2 } else { 4 });
        let (values, address) = self.expect().map(|[a, b]| if is_store { (b, a) } else { (a, b) })?;
        let values = if let Operand::Vector(values) = values { values } else { std::slice::from_ref(values) };
        let bytes = width * ty.bytes();
        if values.len() != width || bytes > 16 {
            return Err(format!("it cannot move {} values", values.len()));
        }
        let address = self.address(address, space, bytes)?;
        let direction = if is_store { Direction::Write } else { Direction::Read };
        let access = Access { address, bytes, direction, ordered, may_straddle: false };
        let operand = if is_store { Self::wider_source } else { Self::wider_destination };
        let registers = values.iter().map(|value| operand(self, value, ty)).collect::<Result<Vec<Sized>>>()?;
        let wide = registers[0].1;
        if registers.iter().any(|register| register.1 != wide) {
            return Err("a vector's registers must have one size".into());
        }
        let transfer = Transfer { access, ordering, element_bytes: ty.bytes(), wide, accumulates: false };
        self.effect.flow = Flow::Transfer(transfer);
        let slots = registers.into_iter().map(|(slot, _)| slot).collect();
        self.emit(if is_store { access::store(access, ty, slots, wide) } else { access::load(access, ty, slots, wide) })
    }

    /// Takes the modifiers of ordering and caching, and says whether the access is ordered.
    fn ordering(&mut self, is_store: bool, space: Space) -> Result<(bool, check::Ordering)> {
        let semantics = self.opcode.optional(&["relaxed", if is_store { "release" } else { "acquire" }]);
        if semantics.is_some() {
            self.opcode.required(SCOPES)?;
        }
        if semantics.is_some() || self.opcode.flag("volatile") {
            return Ok((true, ordering_named(semantics)));
        }
        self.opcode.flag("weak");
        self.opcode.optional(if is_store { &["wb", "cg", "cs", "wt"] } else { &["ca", "cg", "cs", "lu", "cv"] });
        let read_only = !is_store && space == Space::Global && self.opcode.flag("nc");
        Ok((false, check::Ordering { read_only, ..check::Ordering::default() }))
    }

    fn address(&mut self, operand: &Operand<'a>, space: Space, bytes: usize) -> Result<Address> {
        let &Operand::Address(base, offset) = operand else { return Err("an address in brackets is needed".into()) };
        let (offset, zero) = (offset as u64, self.module.constant(0, true));
        let Some(name) = base else { return Ok(Address::Memory(space, zero, offset)) };
        // A function's parameter has an address only as a copy in local memory.
        let actual = if space == Space::Param && !self.function.is_kernel { Space::Local } else { space };
        if let Some(Location { space: home, offset: start }) = self.location(name) {
            if home != actual && (space != Space::Generic || matches!(home, Space::Generic | Space::Param)) {
                return Err(format!("`{name}` is in another state space"));
            }
            return Ok(Address::Memory(
                home,
                if home == Space::Local { Slot::LOCALS } else { zero },
                start.wrapping_add(offset),
            ));
        }
        match self.lookup(name)? {
            Binding::Parameter(value) if space == Space::Param => {
                let offset = offset as usize;
                let fits = offset.saturating_add(bytes) <= value.bytes && offset.is_multiple_of(bytes);
                let is_aligned = value.bytes.is_multiple_of(bytes.min(8));
                (fits && is_aligned)
                    .then_some(Address::Parameter(value, offset))
                    .ok_or(format!("the access does not fit `{name}`"))
            }
            Binding::Register(slot, ty) if ty.bits == 32 && matches!(space, Space::Shared | Space::Local) => {
                let extended = self.temporary();
                self.emit(ops::unary([extended, slot], move |base: u32| u64::from(base.wrapping_add(offset as u32))))?;
                Ok(Address::Memory(space, extended, 0))
            }
            _ => Ok(Address::Memory(actual, self.register(name, Type::U64, Type::accepts)?.0, offset)),
        }
    }

    pub fn atomic(&mut self) -> Result {
        let (returns, space) = (self.opcode.name == "atom", self.opcode.space());
        if !matches!(space, Space::Generic | Space::Global | Space::Shared) {
            return Err("only global and shared memory have atomics".into());
        }
        let semantics = self.opcode.optional(if returns {
            &["relaxed", "acquire", "release", "acq_rel"]
        } else {
            &["relaxed", "release"]
        });
        self.opcode.optional(SCOPES);
        let operations = ["add", "min", "max", "inc", "dec", "and", "or", "xor", "exch", "cas"];
        let operation = self.opcode.required(&operations[..if returns { 10 } else { 8 }])?;
        let ty = self.opcode.type_among(match operation {
            "add" => "u32 s32 u64 f32 f64",
            "min" | "max" => "u32 s32 u64 s64",
            "inc" | "dec" => "u32",
            "cas" => "b16 b32 b64",
            _ => "b32 b64",
        })?;
        let (d, address, b, c) = match operation {
            "cas" => self.expect().map(|[d, address, b, c]| (d, address, b, c))?,
            _ if returns => self.expect().map(|[d, address, b]| (d, address, b, b))?,
            _ => self.expect().map(|[address, b]| (&Operand::Name("_"), address, b, b))?,
        };
        let (d, sources) = ((self.destination(d, ty)?, ty.bits == 64), [self.source(b, ty)?, self.source(c, ty)?]);
        let address = self.address(address, space, ty.bytes())?;
        let may_straddle = operation == "cas" && ty.bits == 32;
        let access = Access { address, bytes: ty.bytes(), direction: Direction::Atomic, ordered: true, may_straddle };
        let accumulates = matches!(operation, "add" | "min" | "max" | "inc" | "dec");
        let ordering = ordering_named(semantics);
        self.effect.flow =
            Flow::Transfer(Transfer { access, ordering, element_bytes: ty.bytes(), wide: d.1, accumulates });
        self.emit(access::atomic(access, d, sources, atomic_update(operation, ty, space)))
    }

    pub fn fence(&mut self) -> Result {
        self.expect::<0>()?;
        if self.opcode.name == "membar" {
            self.opcode.required(&["cta", "gl", "sys"])?;
        } else {
            self.opcode.optional(&["sc", "acq_rel"]);
            self.opcode.required(SCOPES)?;
        }
        self.emit(Box::new(|_, _| {
            fence(Ordering::SeqCst);
            Ok(())
        }))
    }

    pub fn convert_address(&mut self) -> Result {
        let (to_space, space, ty) = (self.opcode.flag("to"), self.opcode.space(), self.opcode.type_among("u64")?);
        let [d, a] = self.expect()?;
        let (d, (a, home)) = (self.destination(d, ty)?, self.source_or_address(a, ty)?);
        if home.is_some_and(|home| to_space || home != space) {
            return Err("the variable is in another state space".into());
        }
        // An address from elsewhere comes out of range, and faults when it is used.
        let shift = move |address: u64, base: u64| {
            if to_space { address.wrapping_sub(base) } else { address.wrapping_add(base) }
        };
        self.emit(match space {
            Space::Global | Space::Const => ops::copy(d, a, true),
            Space::Shared | Space::Param => {
                let base = if space == Space::Shared { SHARED } else { PARAM };
                ops::unary([d, a], move |address| shift(address, base))
            }
            Space::Local => Box::new(move |warp, mask| {
                let addresses = warp.registers.row::<u64>(a);
                let values = std::array::from_fn(|lane| shift(addresses[lane], warp.local_base(lane)));
                warp.registers.write(d, &values, mask);
                Ok(())
            }),
            Space::Generic | Space::Register => return Err("it needs a state space".into()),
        })
    }

    pub fn test_space(&mut self) -> Result {
        let [d, a] = self.slots([Type::PRED, Type::U64])?;
        let (start, end) = match self.opcode.space() {
            Space::Global => (0, SHARED),
            Space::Shared => (SHARED, SHARED + WINDOW_BYTES),
            Space::Local => (LOCAL, LOCAL + WINDOW_BYTES),
            Space::Param => (PARAM, PARAM + WINDOW_BYTES),
            _ => return Err("the simulator cannot test for this state space".into()),
        };
        self.emit(ops::compare([d, a, a], 0, move |address: u64, _| (start..end).contains(&window(address))))
    }

    pub fn stack(&mut self) -> Result {
        let ty = self.opcode.type_among("u32 u64")?;
        let wide = ty.bits == 64;
        match (self.opcode.name, self.operands) {
            ("alloca", [d, size]) => self.alloca(ty, d, size, 8),
            ("alloca", &[ref d, ref size, Operand::Number(Number::Integer(align))]) => self.alloca(ty, d, size, align),
            ("stacksave", [d]) => {
                let d = self.destination(d, ty)?;
                self.emit(Box::new(move |warp, mask| {
                    lanes(mask).for_each(|lane| warp.registers.set(d, wide, lane, warp.stack.top[lane] as u64));
                    Ok(())
                }))
            }
            ("stackrestore", [saved]) => {
                let saved = self.source(saved, ty)?;
                self.emit(Box::new(move |warp, mask| {
                    lanes(mask).try_for_each(|lane| {
                        let top = warp.registers.get(saved, wide, lane) as usize;
                        if top > warp.stack.top[lane] {
                            return Err(Fault::failure(
                                lane,
                                format!("`stackrestore` to {top:#x}, which is not a live stack"),
                            ));
                        }
                        warp.stack.top[lane] = top;
                        Ok(())
                    })
                }))
            }
            _ => Err("its operands are wrong".into()),
        }
    }

    fn alloca(&mut self, ty: Type, d: &Operand<'a>, size: &Operand<'a>, align: u64) -> Result {
        if !align.is_power_of_two() || align >> LOCAL_BITS != 0 {
            return Err(format!("it cannot align to {align}"));
        }
        let (d, size, wide) = (self.destination(d, ty)?, self.source(size, ty)?, ty.bits == 64);
        self.emit(Box::new(move |warp, mask| {
            for lane in lanes(mask) {
                let bytes = warp.registers.get(size, wide, lane) as usize;
                let address = warp.stack.allocate(lane, bytes, align.max(8) as usize)?;
                warp.registers.set(d, wide, lane, address as u64);
            }
            Ok(())
        }))
    }
}

fn ordering_named(semantics: Option<&str>) -> check::Ordering {
    check::Ordering {
        acquires: matches!(semantics, Some("acquire" | "acq_rel")),
        releases: matches!(semantics, Some("release" | "acq_rel")),
        read_only: false,
    }
}

/// The new value from the old one and the operands.
fn atomic_update(operation: &str, ty: Type, space: Space) -> fn(u64, u64, u64) -> u64 {
    fn add_f32(a: u64, b: u64) -> u64 {
        (f32::from_bits(a as u32) + f32::from_bits(b as u32)).to_bits().into()
    }
    match (operation, ty) {
        ("add", Type::F32) if space == Space::Shared => |old, b, _| add_f32(old, b),
        // On global memory this one flushes subnormals.
        ("add", Type::F32) => |old, b, _| flush(Type::F32, add_f32(flush(Type::F32, old), flush(Type::F32, b))),
        ("add", Type::F64) => |old, b, _| (f64::from_bits(old) + f64::from_bits(b)).to_bits(),
        ("add", _) => |old, b, _| old.wrapping_add(b),
        ("min", Type::S32) => |old, b, _| (old as i32).min(b as i32) as u64,
        ("max", Type::S32) => |old, b, _| (old as i32).max(b as i32) as u64,
        ("min", _) if ty.is_signed() => |old, b, _| (old as i64).min(b as i64) as u64,
        ("max", _) if ty.is_signed() => |old, b, _| (old as i64).max(b as i64) as u64,
        ("min", _) => |old, b, _| old.min(b),
        ("max", _) => |old, b, _| old.max(b),
        ("inc", _) => |old, b, _| if old >= b { 0 } else { old + 1 },
        ("dec", _) => |old, b, _| if old == 0 || old > b { b } else { old - 1 },
        ("and", _) => |old, b, _| old & b,
        ("or", _) => |old, b, _| old | b,
        ("xor", _) => |old, b, _| old ^ b,
        ("exch", _) => |_, b, _| b,
        _ if ty.bits == 16 => |old, b, c| if old == b & 0xffff { c } else { old },
        _ => |old, b, c| if old == b { c } else { old },
    }
}
