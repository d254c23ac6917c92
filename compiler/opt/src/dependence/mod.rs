//! Finds the loops whose iterations are independent.
//!
//! A copy of the function is inlined, simplified and has its invariant scalars hoisted, so that addresses become
//! polynomials ([`crate::affine`]). Each write in a marked loop is then held against each access that may share its
//! object ([`overlap`]). What cannot be proved, but depends only on what is known on entry, becomes a [`Test`].

mod accesses;
mod overlap;
mod prove;
mod symbols;
mod variables;

use std::collections::BTreeMap;

use ferry_ir::analysis::{Dominators, Homes, LoopId};
use ferry_ir::*;

use crate::affine::{Evolution, Shape};
use crate::alias::{Aliases, Location, Origin, Reach};
use crate::context::Context;
use crate::inline::Callees;
use crate::pipeline::Pipeline;
use crate::{Failure, Options, Target};
pub use symbols::Test;

#[derive(Clone, Debug)]
pub enum Verdict {
    Parallel,
    /// The reason is what the test has to rule out.
    ParallelIf(Box<Test>, Reason),
    Sequential(Reason),
}

/// Why a loop may have to run in order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    /// Two iterations may touch the same memory. The two accesses may be one and the same.
    Conflict {
        write: Loc,
        other: Loc,
        other_writes: bool,
    },
    /// A call whose effects are unknown; an indirect one has no callee.
    Call {
        callee: Option<FuncId>,
        loc: Loc,
    },
    /// A volatile or atomic access, or the like.
    Ordered(Loc),
    /// A value besides the counter passes from one iteration to the next.
    Carried(Loc),
    EarlyExit(Loc),
    /// The loop never repeats, or has a second entry.
    NotALoop,
}

/// How a parallel version of a loop would treat a slot of the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// All iterations use the one slot.
    Shared,
    /// Each iteration has its own, as of the loop's counter. A scalar that still carries a value is reported.
    Private,
    /// What the loop does to it is taken care of.
    Reduction,
}

/// Judges each loop of `function` that has an [`Op::LoopMarker`] in its body, outside inner loops, and gives the
/// verdicts by marker. `sharing` is asked about a marker and a slot. The module is left as it is.
pub fn analyse(
    module: &Module,
    function: FuncId,
    sharing: &dyn Fn(u32, Slot) -> Sharing,
    options: &Options,
) -> Result<BTreeMap<u32, Verdict>, Failure> {
    let Some(original) = module.functions[function].body() else { return Ok(BTreeMap::new()) };
    let unknown = |inst| Some((marker(original, inst)?, Verdict::Sequential(Reason::NotALoop)));
    let mut verdicts: BTreeMap<u32, Verdict> = original.live_insts().filter_map(unknown).collect();

    let options = Options { level: 2, target: Target::Analysis, ..*options };
    let cx = Context::new(module, &options);
    let (mut body, kept) = (original.clone(), slots_to_keep(&cx, original, sharing));
    Pipeline::new(module, function, &mut body, &options).keeping(&kept).simplify(&Callees::new(module))?;

    let (shape, homes) = (Shape::new(&body), Homes::new(&body));
    let facts = Function {
        cx: &cx,
        body: &body,
        aliases: Aliases::new(&cx, &body, &shape.cfg),
        post_dominators: Dominators::post(&body, &shape.cfg),
    };
    let mut evolution = Evolution::new(&body, &shape, &homes, None);
    for (marker, id) in marked_loops(&body, &shape) {
        // Slots that inlining added belong to one call.
        let is_shared = |slot: Slot| original.slots.is_valid(slot) && sharing(marker, slot) == Sharing::Shared;
        verdicts.insert(marker, judge(&facts, &mut evolution, id, &is_shared).unwrap_or_else(Verdict::Sequential));
    }
    Ok(verdicts)
}

/// The simplified function.
struct Function<'a> {
    cx: &'a Context<'a>,
    body: &'a Body,
    aliases: Aliases,
    post_dominators: Dominators,
}

fn marker(body: &Body, inst: Inst) -> Option<u32> {
    match body.insts[inst].op {
        Op::LoopMarker(id) => Some(id),
        _ => None,
    }
}

fn marked_loops(body: &Body, shape: &Shape) -> Vec<(u32, LoopId)> {
    let in_block = |&block: &Block| {
        body.blocks[block]
            .insts
            .iter()
            .filter_map(move |&inst| Some((marker(body, inst)?, shape.forest.innermost(block)?)))
    };
    shape.cfg.order().iter().flat_map(in_block).filter(|_| !shape.forest.irreducible).collect()
}

/// The slots that a marked loop may write without owning them. Promotion would hide those writes.
fn slots_to_keep(cx: &Context, body: &Body, sharing: &dyn Fn(u32, Slot) -> Sharing) -> EntitySet<Slot> {
    let shape = Shape::new(body);
    let aliases = Aliases::new(cx, body, &shape.cfg);
    let mut kept = EntitySet::new();
    for (marker, id) in marked_loops(body, &shape) {
        let insts = shape.forest[id].blocks.iter().flat_map(|&block| &body.blocks[block].insts);
        let written = insts.filter_map(|&inst| match aliases.writes(cx, body, inst)? {
            Reach::At(Location { origin: Origin::Slot(slot), .. }) => Some(slot),
            _ => None,
        });
        let escaped = body.slots.keys().filter(|&slot| aliases.has_escaped(body, Origin::Slot(slot)));
        kept.extend(written.chain(escaped).filter(|&slot| sharing(marker, slot) != Sharing::Private));
    }
    kept
}

fn judge(
    function: &Function,
    evolution: &mut Evolution,
    id: LoopId,
    is_shared: &dyn Fn(Slot) -> bool,
) -> Result<Verdict, Reason> {
    let accesses = accesses::of_loop(function, evolution, id, is_shared)?;
    // Counting on memory that the function might change costs a test, so it is the second resort.
    overlap::judge(function, evolution, id, &accesses, false)
        .or_else(|reason| overlap::judge(function, evolution, id, &accesses, true).map_err(|_| reason))
}

impl Reason {
    /// A clause for a remark, such as "the write at 7:3 may conflict with another iteration's read at 7:10".
    pub fn describe(&self, module: &Module) -> String {
        let at = |loc: Loc| format!("at {}:{}", loc.line, loc.column);
        match *self {
            Reason::Conflict { write, other, other_writes: true } if write == other => {
                format!("two iterations may write the same memory {}", at(write))
            }
            Reason::Conflict { write, other, other_writes } => {
                let kind = if other_writes { "write" } else { "read" };
                format!("the write {} may conflict with another iteration's {kind} {}", at(write), at(other))
            }
            Reason::Call { callee: Some(callee), loc } => {
                format!("the call of `{}` {} may have side effects", module.functions[callee].symbol.name, at(loc))
            }
            Reason::Call { callee: None, loc } => format!("the call {} may have side effects", at(loc)),
            Reason::Ordered(loc) => format!("the operation {} must keep its order", at(loc)),
            Reason::Carried(loc) => format!("the value computed {} is used by the next iteration", at(loc)),
            Reason::EarlyExit(loc) => format!("it may be left early {}", at(loc)),
            Reason::NotALoop => "it never repeats, or is entered by a jump".to_owned(),
        }
    }
}
