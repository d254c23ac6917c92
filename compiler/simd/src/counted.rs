//! Loops whose number of iterations is known when they start.

use ferry_ir::analysis::{Cfg, EdgeRef, Homes, LoopForest, LoopId};
use ferry_ir::{ArithFlags, BinaryOp, Body, Condition, Op, Terminator, Type, Value};

use crate::shape::no_wrap;
use crate::terms::Term;

/// `counter = first; do … while (++counter CONDITION bound)`, with no other way out.
#[derive(Clone, Copy, Debug)]
pub struct Counted {
    pub counter: Value,
    pub first: Value,

    /// "Less", "less or equal" or `Ne`.
    pub condition: Condition,
    pub bound: Value,
    pub exit: EdgeRef,
    /// How the counter is known not to wrap while the loop goes on.
    exact: ArithFlags,
}

impl Counted {
    pub fn recognise(body: &Body, cfg: &Cfg, forest: &LoopForest, homes: &Homes, id: LoopId) -> Option<Counted> {
        use Condition::*;
        let natural = &forest.loops[id];
        let (exits, entries): (Vec<_>, Vec<_>) = (forest.exits(body, id).collect(), forest.entries(cfg, id).collect());
        let (&[exit], &[entry], &[back]) = (&exits[..], &entries[..], &natural.back_edges[..]) else { return None };
        let is_last = |block| cfg.only_incoming(block).is_some_and(|edge| edge.from == exit.from);
        if back.from != exit.from && !(is_last(back.from) && body.blocks[back.from].insts.is_empty()) {
            return None;
        }
        let Terminator::Branch(test, _) = body.blocks[exit.from].terminator else { return None };
        let test = body.defining_inst(test)?;
        let Op::Compare(condition) = test.op else { return None };
        let condition = if exit.index == 0 { condition.negated()? } else { condition };
        let is_fixed = |value| !homes.of_value(body, value).is_some_and(|block| forest.contains(id, block));
        let (next, condition, bound) = match is_fixed(test.args[1]) {
            true => (test.args[0], condition, test.args[1]),
            false => (test.args[1], condition.swapped(), test.args[0]),
        };
        let index = body.edge(back).args.iter().position(|&arg| arg == next)?;
        let (counter, step) = (body.blocks[natural.header].params[index], body.defining_inst(next)?);
        let Op::Binary(BinaryOp::Add, flags) = step.op else { return None };
        let exact = match condition {
            SLt => flags | no_wrap(true),
            ULt => flags | no_wrap(false),
            SLe | ULe | Ne => flags,
            _ => return None,
        };
        let counts = step.args[0] == counter && body.as_signed(step.args[1]) == Some(1);
        (counts && is_fixed(bound) && matches!(body.ty(counter), Type::I32 | Type::I64)).then_some(Counted {
            counter,
            first: body.edge(entry).args[index],
            condition,
            bound,
            exit,
            exact,
        })
    }

    /// Whether a term is the counter, extended in a way that keeps it growing by one.
    pub fn steps_by_one(&self, term: Term) -> bool {
        term.value == self.counter && term.signed.is_none_or(|signed| self.exact.contains(no_wrap(signed)))
    }

    pub fn includes_bound(&self) -> bool {
        matches!(self.condition, Condition::SLe | Condition::ULe)
    }
}
