//! Infers which state space each pointer is in, and which loads read memory that their kernel never writes.

use ferry_ir::analysis::Cfg;
use ferry_ir::*;
use rustc_hash::FxHashSet;

use crate::edit::base_of;
use crate::intrinsics::{is_shared, only_orders_memory};

/// A register holds a `Shared` or `Local` pointer as an offset in that space. A `Global` one is also generic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Global,
    Shared,
    Local,
    Generic,
}

impl Space {
    pub fn suffix(self) -> &'static str {
        match self {
            Space::Global => ".global",
            Space::Shared => ".shared",
            Space::Local => ".local",
            Space::Generic => "",
        }
    }

    pub fn is_window(self) -> bool {
        matches!(self, Space::Shared | Space::Local)
    }
}

pub struct Spaces {
    of: SecondaryMap<Value, Option<Space>>,
    /// Of a pointer that comes from memory or from an integer.
    foreign: Space,
}

impl Spaces {
    pub fn infer(module: &Module, body: &Body, is_kernel: bool) -> Spaces {
        // If a kernel never lets a local or shared address out, whatever pointer it finds is a global one.
        if is_kernel {
            let closed = Spaces::solve(module, body, Space::Global, Space::Global);
            if !closed.lets_window_out(module, body) {
                return closed;
            }
        }
        Spaces::solve(module, body, if is_kernel { Space::Global } else { Space::Generic }, Space::Generic)
    }

    pub fn of(&self, pointer: Value) -> Space {
        self.of[pointer].unwrap_or(self.foreign)
    }

    fn solve(module: &Module, body: &Body, parameters: Space, foreign: Space) -> Spaces {
        let mut of = SecondaryMap::new();
        for (value, data) in body.values.iter().filter(|(_, data)| data.ty == Type::Ptr) {
            of[value] = match data.def {
                ValueDef::Constant(Constant::Slot(_)) => Some(Space::Local),
                ValueDef::Constant(Constant::Symbol(SymbolId::Global(id))) => match module.globals.get(id) {
                    Some(global) if is_shared(global) => Some(Space::Shared),
                    _ => Some(Space::Global),
                },
                ValueDef::Constant(Constant::Undefined) => None,
                ValueDef::Constant(_) => Some(Space::Global),
                ValueDef::Param(block) => (block == body.entry()).then_some(parameters),
                ValueDef::Result(inst) => match body.insts[inst].op {
                    Op::PtrAdd | Op::Select => None,
                    Op::Alloca { .. } => Some(Space::Local),
                    _ => Some(foreign),
                },
            };
        }
        let flows = flows(body);
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &(from, to) in &flows {
                let joined = match (of[from], of[to]) {
                    (Some(a), Some(b)) if a != b => Some(Space::Generic),
                    (a, b) => a.or(b),
                };
                changed |= std::mem::replace(&mut of[to], joined) != joined;
            }
        }
        Spaces { of, foreign }
    }

    fn lets_window_out(&self, module: &Module, body: &Body) -> bool {
        let is_window = |&value: &Value| body.ty(value) == Type::Ptr && self.of(value) != Space::Global;
        body.live_insts().any(|id| {
            let InstData { op, args, .. } = &body.insts[id];
            match op {
                Op::PtrAdd | Op::Select | Op::Compare(_) | Op::Load(_) | Op::Copy { .. } | Op::Fill { .. } => false,
                Op::Store(_)
                | Op::AtomicLoad(_)
                | Op::AtomicStore(_)
                | Op::AtomicUpdate(..)
                | Op::CompareExchange(_) => args[1..].iter().any(is_window),
                Op::Call(_) | Op::CallPointer(_) if !module.effects(body, id).is_pure() => true,
                _ => args.iter().any(is_window),
            }
        })
    }
}

/// Each pointer that another may be a copy of, or at an offset from, with that other.
fn flows(body: &Body) -> Vec<(Value, Value)> {
    let mut flows = Vec::new();
    for &block in Cfg::new(body).order() {
        for inst in body.blocks[block].insts.iter().map(|&inst| &body.insts[inst]) {
            if matches!(inst.op, Op::PtrAdd | Op::Select) {
                flows.extend(inst.args.iter().map(|&arg| (arg, inst.results[0])));
            }
        }
        for edge in body.blocks[block].terminator.edges() {
            flows.extend(edge.args.iter().copied().zip(body.blocks[edge.to].params.iter().copied()));
        }
    }
    flows.retain(|&(from, _)| body.ty(from) == Type::Ptr);
    flows
}

/// The loads that may go through the read-only cache, which does not see writes made while the kernel runs.
pub fn read_only_loads(module: &Module, body: &Body, spaces: &Spaces, is_kernel: bool) -> FxHashSet<Inst> {
    let writes = if is_kernel { global_writes(module, body, spaces) } else { None };
    let origins = Origins::new(body);
    let is_read_only = |&id: &Inst| {
        let InstData { op: Op::Load(access), args, .. } = &body.insts[id] else { return false };
        let origin = origins.of(body, args[0]);
        let is_apart = |&(target, class): &(Value, u16)| {
            let other = origins.of(body, target);
            let is_restricted = [origin, other].iter().flatten().any(|it| body.unaliased.contains(it));
            class != 0 && access.alias_class != 0 && class != access.alias_class
                || is_restricted && origin.is_some() && other.is_some() && origin != other
        };
        let is_constant = match origin.and_then(|origin| body.as_constant(origin)) {
            Some(Constant::Symbol(SymbolId::Global(id))) => module.globals[id].constant,
            _ => false,
        };
        !access.volatile
            && spaces.of(args[0]) == Space::Global
            && (is_constant || writes.as_ref().is_some_and(|writes| writes.iter().all(is_apart)))
    };
    body.live_insts().filter(is_read_only).collect()
}

/// The address and alias class of each write that may be to global memory; or nothing if the code might write
/// anywhere, or wait for somebody who does.
fn global_writes(module: &Module, body: &Body, spaces: &Spaces) -> Option<Vec<(Value, u16)>> {
    let mut writes = Vec::new();
    for id in body.live_insts() {
        let InstData { op, args, .. } = &body.insts[id];
        match op {
            Op::Store(access) => writes.push((args[0], access.alias_class)),
            Op::AtomicStore(Ordering::Relaxed)
            | Op::AtomicUpdate(_, Ordering::Relaxed)
            | Op::CompareExchange(Ordering::Relaxed) => writes.push((args[0], 0)),
            Op::AtomicLoad(Ordering::Relaxed) => {}
            Op::Asm(asm) if only_orders_memory(asm) => {}
            _ if module.effects(body, id).contains(Effects::WRITES) => return None,
            _ => {}
        }
    }
    let origins = Origins::new(body);
    writes.retain(|&(address, _)| !spaces.of(address).is_window());
    writes.iter_mut().for_each(|(address, _)| *address = origins.of(body, *address).unwrap_or(*address));
    writes.sort_unstable();
    writes.dedup();
    Some(writes)
}

/// The parameter or symbol that each pointer is based on, where there is just one.
struct Origins(SecondaryMap<Value, Origin>);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Origin {
    #[default]
    Unseen,
    One(Value),
    Unknown,
}

impl Origins {
    fn new(body: &Body) -> Origins {
        let mut origins = Origins(SecondaryMap::new());
        let flows = flows(body);
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &(from, to) in &flows {
                let joined = match (origins.state(body, from), origins.0[to]) {
                    (Origin::Unseen, other) | (other, Origin::Unseen) => other,
                    (a, b) if a == b => a,
                    _ => Origin::Unknown,
                };
                changed |= std::mem::replace(&mut origins.0[to], joined) != joined;
            }
        }
        origins
    }

    fn state(&self, body: &Body, pointer: Value) -> Origin {
        match body.values[pointer].def {
            ValueDef::Constant(_) => Origin::One(pointer),
            ValueDef::Param(block) if block == body.entry() => Origin::One(pointer),
            ValueDef::Result(inst) if !matches!(body.insts[inst].op, Op::PtrAdd | Op::Select) => Origin::Unknown,
            _ => self.0[pointer],
        }
    }

    fn of(&self, body: &Body, pointer: Value) -> Option<Value> {
        match self.state(body, base_of(body, pointer)) {
            Origin::One(origin) => Some(origin),
            _ => None,
        }
    }
}
