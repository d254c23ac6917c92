//! Loops that count, and that pass nothing from one iteration to the next but counters and reductions.

use ferry_ir::analysis::{EdgeRef, LoopId};
use ferry_ir::parallel::ReduceOp;
use ferry_ir::{
    ArithFlags, BinaryOp, Block, Body, Condition, Inst, InstData, Op, SecondaryMap, Terminator, Type, Value,
};
use ferry_opt::affine::{Atom, Evolution, Reading, Shape};
use rustc_hash::FxHashSet;

use crate::shape::no_wrap;

const MAX_INSTRUCTIONS: usize = 600;
/// A call of a version costs about as much as this many instructions of a scalar loop.
const CALL_COST: usize = 160;

/// What a parameter of the loop's header does.
#[derive(Clone, Copy)]
pub enum Role {
    Counter { step: i64, exact: ArithFlags },
    Reduction(ReduceOp),
}

/// The loop goes round again while `counter + ahead` stands in `condition` to `bound`.
pub struct Limit {
    /// Among the header's parameters.
    pub counter: usize,
    pub step: i64,
    pub ahead: i64,
    pub condition: Condition,
    pub bound: Value,
}

pub struct Regular {
    /// In reverse post-order, so the header first.
    pub blocks: Vec<Block>,
    pub entries: Vec<EdgeRef>,
    pub back: EdgeRef,
    /// The way out, if the lanes can run every iteration and then take it.
    pub direct_exit: Option<EdgeRef>,
    pub roles: Vec<Role>,
    pub limit: Limit,
    /// Fewer iterations do not repay the call.
    pub fewest: i64,
}

/// The quick part of the test: an innermost loop of arithmetic and plain accesses, which is left only at its end.
pub fn is_simple(body: &Body, shape: &Shape, id: LoopId) -> bool {
    let natural = &shape.forest.loops[id];
    let is_plain = |inst: Inst| match body.insts[inst].op {
        Op::Load(access) | Op::Store(access) => !access.volatile,
        Op::LoopMarker(_) => true,
        ref op => op.effects().is_pure(),
    };
    natural.children.is_empty()
        && !shape.forest.irreducible
        && !body.blocks[natural.header].cold
        && natural.back_edges.len() == 1
        && shape.forest.exits(body, id).map(|edge| edge.from).eq([natural.back_edges[0].from])
        && instructions(body, &natural.blocks).count() <= MAX_INSTRUCTIONS
        && instructions(body, &natural.blocks).all(is_plain)
}

pub fn instructions<'a>(body: &'a Body, blocks: &'a [Block]) -> impl Iterator<Item = Inst> + 'a {
    blocks.iter().flat_map(|&block| &body.blocks[block].insts).copied()
}

impl Regular {
    pub fn new(evolution: &mut Evolution, id: LoopId, uses: &SecondaryMap<Value, u32>) -> Option<Regular> {
        let (body, natural) = (evolution.body, &evolution.shape.forest.loops[id]);
        let (back, params) = (natural.back_edges[0], &body.blocks[natural.header].params);
        let role = |(&param, &next): (&Value, &Value)| match step_from(body, param, next) {
            Some(step) => Some(Role::Counter { step, exact: exactness(evolution, id, param, step) }),
            None => reduction(body, &natural.blocks, param, next).map(Role::Reduction),
        };
        let roles: Vec<Role> = params.iter().zip(&body.edge(back).args).map(role).collect::<Option<_>>()?;
        let limit = limit(evolution, id, &roles)?;
        let stores = instructions(body, &natural.blocks).any(|inst| matches!(body.insts[inst].op, Op::Store(_)));
        let fewest = (CALL_COST / instructions(body, &natural.blocks).count().max(1)).clamp(4, 24) as i64;
        let is_short = |entry: EdgeRef| {
            let ends = body.as_signed(body.edge(entry).args[limit.counter]).zip(body.as_signed(limit.bound));
            ends.is_some_and(|(first, bound)| (bound - first) / i128::from(limit.step) <= fewest.into())
        };
        let does_work = stores || roles.iter().any(|role| matches!(role, Role::Reduction(_)));
        let entries: Vec<EdgeRef> = evolution.shape.forest.entries(&evolution.shape.cfg, id).collect();
        let is_worthwhile = does_work && !entries.iter().copied().all(is_short);
        let direct_exit = direct_exit(evolution, id, &limit, uses);
        is_worthwhile.then(|| Regular {
            blocks: natural.blocks.clone(),
            entries,
            back,
            direct_exit,
            roles,
            limit,
            fewest,
        })
    }
}

/// The count must be exact, and nothing may leave the loop but what it would carry round, along its exit.
fn direct_exit(evolution: &Evolution, id: LoopId, limit: &Limit, uses: &SecondaryMap<Value, u32>) -> Option<EdgeRef> {
    use Condition::*;
    let (body, natural) = (evolution.body, &evolution.shape.forest.loops[id]);
    let (back, blocks) = (natural.back_edges[0], || natural.blocks.iter().map(|&block| &body.blocks[block]));
    let insts = || instructions(body, &natural.blocks).map(|inst| &body.insts[inst]);
    let own = blocks().flat_map(|block| &block.params).chain(insts().flat_map(|inst| &inst.results));
    let used =
        insts().flat_map(|inst| inst.args.iter().copied()).chain(blocks().flat_map(|block| block.terminator.uses()));
    let is_closed = own.map(|&value| uses[value] as usize).sum::<usize>()
        == used.filter(|&value| evolution.is_inside(id, value)).count();
    let is_exact = matches!((limit.condition, limit.step.abs()), (SLt | SGt | ULt | UGt | Ne, 1));
    let is_carried = |arg: &Value| !evolution.is_inside(id, *arg) || body.edge(back).args.contains(arg);
    let exit = EdgeRef { index: 1 - back.index, ..back };
    (is_exact && is_closed && body.edge(exit).args.iter().all(is_carried)).then_some(exit)
}

/// The small constant, other than zero, that `next` adds to `param`.
fn step_from(body: &Body, param: Value, next: Value) -> Option<i64> {
    let inst = body.defining_inst(next).filter(|inst| matches!(inst.op, Op::Binary(BinaryOp::Add, _) | Op::PtrAdd))?;
    let step = body.as_signed(inst.args[1]).filter(|&step| step != 0 && step.unsigned_abs() < 1 << 20)?;
    (inst.args[0] == param && matches!(body.ty(param), Type::I32 | Type::I64 | Type::Ptr)).then_some(step as i64)
}

fn exactness(evolution: &mut Evolution, id: LoopId, counter: Value, step: i64) -> ArithFlags {
    let mut counts = |reading| evolution.of(counter, reading).variables().any(|atom| atom == Atom::Iteration(id));
    match (counts(Reading::Signed), counts(Reading::Unsigned) && step > 0) {
        (true, _) => no_wrap(true),
        (false, true) => no_wrap(false),
        (false, false) => ArithFlags::empty(),
    }
}

fn limit(evolution: &Evolution, id: LoopId, roles: &[Role]) -> Option<Limit> {
    use Condition::*;
    let (body, natural) = (evolution.body, &evolution.shape.forest.loops[id]);
    let back = natural.back_edges[0];
    let Terminator::Branch(test, _) = body.blocks[back.from].terminator else { return None };
    let test = body.defining_inst(test)?;
    let Op::Compare(condition) = test.op else { return None };
    let condition = if back.index == 0 { condition } else { condition.negated()? };
    let (tested, condition, bound) = match evolution.is_inside(id, test.args[1]) {
        false => (test.args[0], condition, test.args[1]),
        true => (test.args[1], condition.swapped(), test.args[0]),
    };
    let params = &body.blocks[natural.header].params;
    let distance = |param| if param == tested { Some(0) } else { step_from(body, param, tested) };
    let (counter, ahead) = params.iter().enumerate().find_map(|(index, &param)| Some((index, distance(param)?)))?;
    let Role::Counter { step, .. } = roles[counter] else { return None };
    let approaches = match condition {
        SLt | SLe | ULt | ULe => step > 0,
        SGt | SGe | UGt | UGe => step < 0,
        _ => condition == Ne,
    };
    (approaches && !evolution.is_inside(id, bound)).then_some(Limit { counter, step, ahead, condition, bound })
}

/// The one operation by which the loop folds values into `param`, if it uses it in no other way.
fn reduction(body: &Body, blocks: &[Block], param: Value, next: Value) -> Option<ReduceOp> {
    let (mut partial, mut found) = (FxHashSet::from_iter([param]), None);
    // Parameters that have got something other than a partial result.
    let mut foreign = FxHashSet::default();
    for block in blocks.iter().map(|&block| &body.blocks[block]) {
        for inst in block.insts.iter().map(|&inst| &body.insts[inst]) {
            let carried: Vec<bool> = inst.args.iter().map(|arg| partial.contains(arg)).collect();
            match (&inst.op, &carried[..]) {
                _ if !carried.contains(&true) => continue,
                (Op::Select, [false, true, true]) => {}
                (Op::Binary(..), [first, second]) if first != second => {
                    let op = folding(inst, *first)?;
                    (*found.get_or_insert(op) == op).then_some(())?;
                }
                _ => return None,
            }
            partial.insert(inst.results[0]);
        }
        if block.terminator.operands().iter().any(|operand| partial.contains(operand)) {
            return None;
        }
        for edge in block.terminator.edges().iter().filter(|edge| blocks.contains(&edge.to)) {
            for (arg, &to) in edge.args.iter().zip(&body.blocks[edge.to].params) {
                if partial.contains(arg) && edge.to == blocks[0] && to != param {
                    return None;
                }
                if partial.contains(arg) { &mut partial } else { &mut foreign }.insert(to);
            }
        }
    }
    found.filter(|_| partial.contains(&next) && partial.is_disjoint(&foreign) && body.ty(param) != Type::Bool)
}

fn folding(inst: &InstData, carries_first: bool) -> Option<ReduceOp> {
    let Op::Binary(op, flags) = inst.op else { return None };
    let may_reorder = flags.contains(ArithFlags::REASSOCIATE);
    Some(match op {
        BinaryOp::Add => ReduceOp::Add,
        BinaryOp::Sub if carries_first => ReduceOp::Add,
        BinaryOp::FAdd if may_reorder => ReduceOp::Add,
        BinaryOp::FSub if may_reorder && carries_first => ReduceOp::Add,
        BinaryOp::Mul => ReduceOp::Mul,
        BinaryOp::FMul if may_reorder => ReduceOp::Mul,
        BinaryOp::And => ReduceOp::And,
        BinaryOp::Or => ReduceOp::Or,
        BinaryOp::Xor => ReduceOp::Xor,
        BinaryOp::SMin => ReduceOp::SMin,
        BinaryOp::SMax => ReduceOp::SMax,
        BinaryOp::UMin => ReduceOp::UMin,
        BinaryOp::UMax => ReduceOp::UMax,
        BinaryOp::FMin => ReduceOp::FMin,
        BinaryOp::FMax => ReduceOp::FMax,
        _ => return None,
    })
}
