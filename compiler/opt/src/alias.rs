//! Which accesses may touch the same memory.
//!
//! Two accesses are apart if they lie at different constant offsets from one pointer, have different alias classes,
//! or derive from different objects. A pointer of unknown origin reaches only objects whose address has *escaped*:
//! been stored, passed, converted, or merged with another object's.

use ferry_ir::analysis::Cfg;
use ferry_ir::*;
use rustc_hash::FxHashSet;

use crate::context::Context;
use crate::rewrite::Expr;

/// The object that a pointer derives from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Origin {
    Slot(Slot),
    /// What an allocation returned.
    Fresh(Value),
    Unaliased(Value),
    Global(GlobalId),
    /// Some plain parameter.
    Parameter,
    /// Any object that has escaped, or that the function did not make.
    Unknown,
    /// The value is newer than the analysis.
    Anything,
}

#[derive(Clone, Copy, Debug)]
pub struct Location {
    /// The address, less `offset`.
    pub base: Value,
    pub offset: i64,
    /// [`Location::UNBOUNDED`] if it is not constant.
    pub size: u64,
    pub class: u16,
    pub origin: Origin,
    /// Pointers of unknown origin may lead here.
    pub escaped: bool,
    pub constant: bool,
}

/// The memory that an instruction reads, or writes.
#[derive(Clone, Copy, Debug)]
pub enum Reach {
    At(Location),
    /// All that other functions and threads can get at.
    Shared,
}

pub struct Aliases {
    origins: SecondaryMap<Value, Option<Origin>>,
    escaped: FxHashSet<Origin>,
}

impl Location {
    pub const UNBOUNDED: u64 = u64::MAX;

    pub fn overlaps(&self, other: &Location) -> bool {
        if self.base == other.base {
            return i128::from(self.offset) < other.end() && i128::from(other.offset) < self.end();
        }
        self.may_share_object(other)
    }

    /// Like [`Location::overlaps`], but true of the accesses in any two iterations of a loop.
    pub fn may_share_object(&self, other: &Location) -> bool {
        if self.class != other.class && self.class != 0 && other.class != 0 {
            return false;
        }
        let (first, second) = if self.origin <= other.origin { (self, other) } else { (other, self) };
        match (first.origin, second.origin) {
            (_, Origin::Anything) | (Origin::Global(_), Origin::Parameter) => true,
            (_, Origin::Unknown) => first.escaped,
            (a, b) => a == b,
        }
    }

    pub fn covers(&self, other: &Location) -> bool {
        self.base == other.base
            && self.size != Location::UNBOUNDED
            && self.offset <= other.offset
            && other.end() <= self.end()
    }

    pub fn is_same(&self, other: &Location) -> bool {
        (self.base, self.offset, self.size) == (other.base, other.offset, other.size)
    }

    /// Only this call of the function can touch it. Threads share what `restrict` pointers lead to, with barriers.
    pub fn is_private(&self) -> bool {
        matches!(self.origin, Origin::Slot(_)) && !self.escaped
    }

    /// Whether reading it never faults.
    pub fn is_readable(&self, module: &Module, body: &Body) -> bool {
        let size = match body.as_constant(self.base) {
            Some(Constant::Slot(slot)) => body.slots[slot].size,
            Some(Constant::Symbol(SymbolId::Global(global))) => {
                let Global { symbol, size, .. } = &module.globals[global];
                if symbol.linkage == Linkage::Weak || symbol.placement == Placement::Link { 0 } else { *size }
            }
            _ => 0,
        };
        self.offset >= 0 && self.end() <= size.into()
    }

    fn end(&self) -> i128 {
        i128::from(self.offset) + i128::from(self.size)
    }
}

impl Reach {
    pub fn includes(&self, location: &Location) -> bool {
        match self {
            Reach::At(own) => own.overlaps(location),
            Reach::Shared => !location.is_private(),
        }
    }

    /// For what an instruction writes.
    pub fn may_change(&self, location: &Location) -> bool {
        !location.constant && self.includes(location)
    }
}

impl Aliases {
    pub fn new(cx: &Context, body: &Body, cfg: &Cfg) -> Aliases {
        let mut aliases = Aliases { origins: SecondaryMap::new(), escaped: FxHashSet::default() };
        aliases.origins.resize(body.values.len());
        for &param in body.params() {
            let unaliased = body.unaliased.contains(&param);
            aliases.origins[param] = Some(if unaliased { Origin::Unaliased(param) } else { Origin::Parameter });
        }
        while aliases.spread(cx, body, cfg) {}
        aliases
    }

    /// One pass over the body. Says whether a block that it had passed learnt something new.
    fn spread(&mut self, cx: &Context, body: &Body, cfg: &Cfg) -> bool {
        let mut again = false;
        for &block in cfg.order() {
            for &inst in &body.blocks[block].insts {
                self.visit(cx, body, inst);
            }
            let terminator = &body.blocks[block].terminator;
            terminator.operands().iter().for_each(|&value| self.escape(cx, body, value));
            for edge in terminator.edges() {
                for (&arg, &param) in edge.args.iter().zip(&body.blocks[edge.to].params) {
                    again |= self.flow(cx, body, arg, param) && cfg.position(edge.to) <= cfg.position(block);
                }
            }
        }
        again
    }

    fn visit(&mut self, cx: &Context, body: &Body, inst: Inst) {
        let InstData { op, args, results, .. } = &body.insts[inst];
        match op {
            Op::Binary(..) | Op::Compare(_) | Op::Copy { .. } | Op::Fill { .. } => {}
            Op::PtrAdd => self.origins[results[0]] = self.known_origin(cx, body, args[0]),
            Op::Select => args[1..].iter().for_each(|&arg| _ = self.flow(cx, body, arg, results[0])),
            Op::Store(_) => self.escape(cx, body, args[1]),
            Op::Load(_) => self.origins[results[0]] = Some(Origin::Unknown),
            _ => {
                args.iter().for_each(|&arg| self.escape(cx, body, arg));
                let allocates = |callee: FuncId| cx.module.functions[callee].attributes.contains(Attributes::MALLOC);
                for &result in results {
                    self.origins[result] = Some(match *op {
                        Op::Alloca { .. } => Origin::Fresh(result),
                        Op::Call(callee) if allocates(callee) => Origin::Fresh(result),
                        Op::ThreadLocalAddress(global) => global_origin(cx.module, global),
                        _ => Origin::Unknown,
                    });
                }
            }
        }
    }

    /// Notes that `to` may be `from`, and says whether that is news.
    fn flow(&mut self, cx: &Context, body: &Body, from: Value, to: Value) -> bool {
        if body.ty(from) != Type::Ptr {
            return false;
        }
        let Some(new) = self.known_origin(cx, body, from) else { return false };
        let old = self.origins[to];
        self.origins[to] = Some(match old {
            Some(old) if old != new => {
                self.mark_escaped(old);
                self.mark_escaped(new);
                Origin::Unknown
            }
            _ => new,
        });
        self.origins[to] != old
    }

    fn escape(&mut self, cx: &Context, body: &Body, value: Value) {
        if body.ty(value) == Type::Ptr
            && let Some(origin) = self.known_origin(cx, body, value)
        {
            self.mark_escaped(origin);
        }
    }

    fn mark_escaped(&mut self, origin: Origin) {
        if matches!(origin, Origin::Slot(_) | Origin::Unaliased(_)) {
            self.escaped.insert(origin);
        }
    }

    fn known_origin(&self, cx: &Context, body: &Body, pointer: Value) -> Option<Origin> {
        match body.as_constant(pointer) {
            None => self.origins[pointer],
            Some(Constant::Slot(slot)) => Some(Origin::Slot(slot)),
            Some(Constant::Symbol(SymbolId::Global(global))) => Some(global_origin(cx.module, global)),
            Some(Constant::Undefined) => None,
            Some(_) => Some(Origin::Unknown),
        }
    }

    pub fn origin(&self, cx: &Context, body: &Body, mut pointer: Value) -> Origin {
        loop {
            match (self.known_origin(cx, body, pointer), Expr::of(body, pointer)) {
                (Some(origin), _) => return origin,
                (None, Some(Expr::PtrAdd(base, _))) => pointer = base,
                (None, _) => return Origin::Anything,
            }
        }
    }

    pub fn has_escaped(&self, body: &Body, origin: Origin) -> bool {
        match origin {
            Origin::Slot(slot) if body.slots[slot].shared_by_lanes => true,
            Origin::Slot(_) | Origin::Unaliased(_) => self.escaped.contains(&origin),
            _ => true,
        }
    }

    pub fn location(&self, cx: &Context, body: &Body, address: Value, size: u64, class: u16) -> Location {
        let (base, offset) = split_offset(body, address);
        let origin = self.origin(cx, body, base);
        let constant = matches!(origin, Origin::Global(global) if cx.module.globals[global].constant);
        Location { base, offset, size, class, origin, escaped: self.has_escaped(body, origin), constant }
    }

    pub fn reads(&self, cx: &Context, body: &Body, inst: Inst) -> Option<Reach> {
        let InstData { op, args, results, .. } = &body.insts[inst];
        Some(Reach::At(match op {
            Op::Load(access) => self.scalar(cx, body, args[0], results[0], access),
            Op::Copy { .. } => self.range(cx, body, args[1], args[2]),
            _ => return cx.effects(body, inst).contains(Effects::READS).then_some(Reach::Shared),
        }))
    }

    pub fn writes(&self, cx: &Context, body: &Body, inst: Inst) -> Option<Reach> {
        let InstData { op, args, .. } = &body.insts[inst];
        Some(Reach::At(match op {
            Op::Store(access) => self.scalar(cx, body, args[0], args[1], access),
            Op::Copy { .. } | Op::Fill { .. } => self.range(cx, body, args[0], args[2]),
            _ => return cx.effects(body, inst).contains(Effects::WRITES).then_some(Reach::Shared),
        }))
    }

    fn scalar(&self, cx: &Context, body: &Body, address: Value, value: Value, access: &Access) -> Location {
        self.location(cx, body, address, u64::from(body.ty(value).bits() / 8), access.alias_class)
    }

    fn range(&self, cx: &Context, body: &Body, address: Value, bytes: Value) -> Location {
        self.location(cx, body, address, body.as_bits(bytes).map_or(Location::UNBOUNDED, |bytes| bytes as u64), 0)
    }
}

fn global_origin(module: &Module, global: GlobalId) -> Origin {
    match module.globals[global].contents {
        Contents::Alias(_) => Origin::Unknown,
        _ => Origin::Global(global),
    }
}

/// Splits an address into a pointer and a constant. Simplified code has one such step at most.
pub fn split_offset(body: &Body, mut address: Value) -> (Value, i64) {
    let mut offset = 0i64;
    for _ in 0..8 {
        let Some(Expr::PtrAdd(base, bytes)) = Expr::of(body, address) else { break };
        let Some(bytes) = body.as_bits(bytes) else { break };
        (address, offset) = (base, offset.wrapping_add(bytes as i64));
    }
    (address, offset)
}

/// All that some code writes, or reads. Past a limit, it counts as reaching everything.
#[derive(Clone, Default)]
pub struct Footprint {
    locations: Vec<Location>,
    shared: bool,
    everything: bool,
}

impl Footprint {
    const LIMIT: usize = 96;

    pub fn add(&mut self, reach: Reach) {
        match reach {
            Reach::Shared => self.shared = true,
            Reach::At(new)
                if self.everything || (self.shared && !new.is_private() && new.origin != Origin::Anything) => {}
            Reach::At(new) if self.locations.iter().any(|old| old.is_same(&new) && old.class == new.class) => {}
            Reach::At(new) if self.locations.len() < Footprint::LIMIT => self.locations.push(new),
            Reach::At(_) => self.everything = true,
        }
    }

    pub fn include(&mut self, other: &Footprint) {
        self.shared |= other.shared;
        self.everything |= other.everything;
        other.locations.iter().for_each(|&location| self.add(Reach::At(location)));
    }

    pub fn may_change(&self, location: &Location) -> bool {
        !location.constant
            && (self.everything
                || (self.shared && !location.is_private())
                || self.locations.iter().any(|own| own.overlaps(location)))
    }
}
