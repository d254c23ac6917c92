//! Which calls may be inlined, and which are worth it. Sizes are counts of instructions.

use std::sync::OnceLock;

use ferry_ir::*;

use crate::Target;
use crate::context::Context;
use crate::loops::has_cycle;

/// What is known of each function as a callee.
pub struct Callees {
    summaries: Vec<OnceLock<Option<Summary>>>,
    /// Functions that are still to be optimised, whose bodies must not be looked at.
    pub pending: EntitySet<FuncId>,
    /// Internal functions with one use, which go away when they are inlined.
    pub used_once: EntitySet<FuncId>,
}

#[derive(Clone, Copy)]
struct Summary {
    size: usize,
    frame: u64,
    /// It calls nothing on its usual paths, so a caller that inlines it may not need to save registers either.
    is_leaf: bool,
    /// Inlining would lose `unaliased` parameters that a loop profits from, or grow the stack in a caller's loop.
    better_alone: bool,
}

#[derive(Clone, Copy)]
pub struct Site {
    pub inst: Inst,
    pub cold: bool,
    pub in_loop: bool,
}

/// The caller's size and frame so far.
pub struct Growth {
    size: usize,
    frame: u64,
}

impl Growth {
    pub fn of(body: &Body) -> Growth {
        Growth { size: size(body), frame: 0 }
    }
}

impl Callees {
    pub fn new(module: &Module) -> Callees {
        let summaries = vec![OnceLock::new(); module.functions.len()];
        Callees { summaries, pending: EntitySet::new(), used_once: EntitySet::new() }
    }

    pub fn may_inline(&self, cx: &Context, callee: FuncId) -> bool {
        self.summary(cx, callee).is_some()
    }

    fn summary(&self, cx: &Context, id: FuncId) -> Option<Summary> {
        let function = &cx.module.functions[id];
        let is_forced = function.attributes.contains(Attributes::ALWAYS_INLINE);
        let never = Attributes::NO_INLINE | Attributes::RETURNS_TWICE | Attributes::ONCE_FOR_ALL_LANES;
        // Until lowering, code may be meant for either side.
        let is_one_sided = matches!(function.symbol.placement, Placement::HostOnly | Placement::DeviceOnly);
        let is_allowed = !self.pending.contains(id)
            && !function.attributes.intersects(never)
            && function.lanes.is_none()
            && (is_forced || (cx.level > 0 && cx.is_final(id.into()) && !(is_one_sided && cx.target.is_early())));
        is_allowed.then(|| *self.summaries[id.index()].get_or_init(|| summarise(cx, id)))?
    }

    pub fn is_worthwhile(&self, cx: &Context, body: &Body, site: Site, growth: &mut Growth) -> bool {
        let Some((callee, summary)) = body.callee(site.inst).and_then(|id| Some((id, self.summary(cx, id)?))) else {
            return false;
        };
        let (size, frame) = (growth.size + summary.size, growth.frame + summary.frame);
        let worthwhile = match cx.target {
            _ if cx.module.functions[callee].attributes.contains(Attributes::ALWAYS_INLINE) => true,
            Target::Lanes | Target::Analysis => summary.size <= 4000 && size <= 40_000,
            Target::Gpu => {
                summary.size <= 40 || (size <= 40_000 && (summary.size <= 1000 || self.used_once.contains(callee)))
            }
            Target::Any | Target::Host => {
                !summary.better_alone
                    && frame <= 1024
                    && summary.size <= self.scalar_limit(cx, body, site, callee, size)
            }
        };
        if worthwhile {
            *growth = Growth { size, frame };
        }
        worthwhile
    }

    /// The largest callee that pays at this site on a CPU, where each instruction inlined is one more to compile.
    fn scalar_limit(&self, cx: &Context, body: &Body, site: Site, callee: FuncId, new_size: usize) -> usize {
        let attributes = cx.module.functions[callee].attributes;
        let args = &body.insts[site.inst].args;
        let call_size = 3 + args.len();
        if site.cold || attributes.intersects(Attributes::COLD | Attributes::NO_RETURN) || new_size > 12_000 {
            return call_size;
        }
        if self.used_once.contains(callee) && new_size <= 2000 {
            return 500;
        }
        let constants = args.iter().filter(|&&arg| body.as_constant(arg).is_some()).count();
        let base = match (attributes.contains(Attributes::INLINE_HINT), site.in_loop) {
            (true, true) => 120,
            (true, false) => 60,
            (false, true) => 30,
            (false, false) => 12,
        };
        let leaf_bonus = if self.summary(cx, callee).is_some_and(|summary| summary.is_leaf) { 40 } else { 0 };
        call_size + (base + leaf_bonus + 4 * constants) * usize::from(cx.level.max(2) - 1)
    }
}

pub fn calls_returns_twice(module: &Module, body: &Body) -> bool {
    let returns_twice = |callee: FuncId| module.functions[callee].attributes.contains(Attributes::RETURNS_TWICE);
    body.live_insts().filter_map(|inst| body.callee(inst)).any(returns_twice)
}

fn summarise(cx: &Context, id: FuncId) -> Option<Summary> {
    let body = cx.module.functions[id].body().filter(|body| !calls_returns_twice(cx.module, body))?;
    let mut better_alone = !body.unaliased.is_empty() && has_cycle(body);
    for inst in body.live_insts() {
        match body.insts[inst].op {
            Op::VaStart | Op::FrameAddress | Op::ReturnAddress => return None,
            Op::Fork(_) if cx.target != Target::Gpu => return None,
            Op::Reduce(_) if cx.target != Target::Gpu => return None,
            Op::LoopMarker(_) | Op::LoopBegin(_) => return None,
            Op::Call(callee) if callee == id => return None,
            Op::Alloca { .. } => better_alone = true,
            _ => {}
        }
    }
    let mut usual =
        body.layout.iter().map(|&block| &body.blocks[block]).filter(|data| !data.cold).flat_map(|data| &data.insts);
    let is_leaf =
        !has_cycle(body) && !usual.any(|&inst| matches!(body.insts[inst].op, Op::Call(_) | Op::CallPointer(_)));
    Some(Summary { size: size(body), is_leaf, frame: body.slots.values().map(|slot| slot.size).sum(), better_alone })
}

/// Leaves out what folds into other instructions, and halves what is cold.
fn size(body: &Body) -> usize {
    let counts = |&&inst: &&Inst| match &body.insts[inst] {
        InstData { op: Op::PtrAdd, args, .. } => body.as_constant(args[1]).is_none(),
        InstData { op, .. } => !matches!(op, Op::Cast(Cast::Bits | Cast::Truncate) | Op::Compare(_)),
    };
    let blocks = body.layout.iter().map(|&block| &body.blocks[block]);
    blocks
        .map(|data| (data.insts.iter().filter(counts).count() + data.terminator.edges().len()) >> u8::from(data.cold))
        .sum()
}
