//! The overlaps of memory that running iterations in lockstep would get wrong.
//!
//! Lanes run the body's accesses in order, each for all lanes. So two accesses may meet in different iterations, as
//! long as the one that comes first in the body is in the earlier iteration.

use ferry_ir::analysis::LoopId;
use ferry_ir::{Block, Inst, Op};
use ferry_opt::affine::{Atom, Evolution, Polynomial, Reading};

use crate::plan::MAX_LANES;

const MAX_TESTS: usize = 24;
const MAX_ACCESSES: usize = 160;
/// Keeps the tests' arithmetic far from overflow.
const MAX_STRIDE: u128 = 1 << 20;

/// The lanes must not run if `distance` is in `low - down * span ..= high + up * span`.
pub struct Test {
    pub distance: Polynomial<Atom>,
    pub low: i128,
    pub high: i128,
    pub down: i128,
    pub up: i128,
    /// The span is one less than the number of iterations; otherwise, than the number of lanes.
    pub over_whole_loop: bool,
}

pub struct Hazards {
    /// The most lanes that the known distances allow.
    pub within: u32,
    pub tests: Vec<Test>,
}

struct Access {
    inst: Inst,
    block: Block,
    writes: bool,
    size: i128,
    /// The address in the first iteration and its step, if it has one.
    progression: Option<(Polynomial<Atom>, i128)>,
}

impl Hazards {
    pub fn new(evolution: &mut Evolution, id: LoopId, may_share: impl Fn(Inst, Inst) -> bool) -> Option<Hazards> {
        let accesses = accesses(evolution, id);
        let mut hazards = Hazards { within: MAX_LANES, tests: Vec::new() };
        for (index, early) in accesses.iter().enumerate() {
            let conflicts = |late: &&Access| (early.writes || late.writes) && may_share(early.inst, late.inst);
            for late in accesses[index..].iter().filter(conflicts) {
                hazards.add(early, late)?;
                if !evolution.shape.dominators.dominates(early.block, late.block) {
                    hazards.add(late, early)?;
                }
            }
            if hazards.tests.len() > MAX_TESTS || accesses.len() > MAX_ACCESSES {
                return None;
            }
        }
        Some(hazards)
    }

    /// Rules out that `late` meets what `early` touches in a later iteration of the same vector.
    fn add(&mut self, early: &Access, late: &Access) -> Option<()> {
        let ((first, stride), (second, other_stride)) = (early.progression.as_ref()?, late.progression.as_ref()?);
        let difference = second.minus(first);
        let (offset, stride, other_stride) = (difference.constant_term(), *stride, *other_stride);
        let distance = difference.offset(-offset);
        let moves_together = stride == other_stride && stride.abs() >= early.size.max(late.size);
        if stride == other_stride && distance.as_constant().is_some() {
            let meets = |ahead: &u32| (1 - late.size..early.size).contains(&(offset - stride * i128::from(*ahead)));
            self.within = (1..self.within).find(meets).unwrap_or(self.within);
            return Some(());
        }
        let (low, high, down, up) = match (moves_together, stride > 0) {
            (true, true) => (1, stride - 1, 0, stride),
            (true, false) => (stride + 1, -1, -stride, 0),
            (false, _) => {
                let (down, up) = (other_stride.max(0) - stride.min(0), stride.max(0) - other_stride.min(0));
                (1 - late.size, early.size - 1, down, up)
            }
        };
        let test =
            Test { distance, low: low - offset, high: high - offset, down, up, over_whole_loop: !moves_together };
        let is_alike = |old: &&mut Test| {
            (&old.distance, old.down, old.up, old.over_whole_loop) == (&test.distance, down, up, test.over_whole_loop)
        };
        match self.tests.iter_mut().find(is_alike) {
            Some(old) => (old.low, old.high) = (old.low.min(test.low), old.high.max(test.high)),
            None => self.tests.push(test),
        }
        Some(())
    }
}

/// In the order of the body.
fn accesses(evolution: &mut Evolution, id: LoopId) -> Vec<Access> {
    let (body, mut accesses) = (evolution.body, Vec::new());
    for &block in &evolution.shape.forest.loops[id].blocks {
        for &inst in &body.blocks[block].insts {
            let data = &body.insts[inst];
            let (value, writes) = match data.op {
                Op::Load(_) => (data.results[0], false),
                Op::Store(_) => (data.args[1], true),
                _ => continue,
            };
            let (stride, first) = evolution.of(data.args[0], Reading::Signed).split(Atom::Iteration(id));
            let is_fixed = !first.variables().any(|atom| evolution.varies_in(id, atom));
            let stride = stride.as_constant().filter(|stride| is_fixed && stride.unsigned_abs() < MAX_STRIDE);
            let progression = stride.map(|stride| (first, stride));
            accesses.push(Access { inst, block, writes, size: body.ty(value).bytes().into(), progression });
        }
    }
    accesses
}
