//! Reduces one small element in registers: by shuffles within a warp, then through shared memory.

use ferry_ir::parallel::ReduceOp;
use ferry_ir::*;

use super::{Holders, Job, MAX_PIECES, piece_bytes};
use crate::edit::Structured;
use crate::intrinsics::{Lanes, WARP, shuffle};
use crate::lower::Lowering;
use crate::lower::context::{Member, Spread};
use crate::lower::frame::shared_variable;

/// The alias class of the variable that gets a result from all the teams, and of the results on their way there.
/// No loop still reads it by then, so the write does not keep other data from being read-only.
const RESULT_CLASS: u16 = u16::MAX;

impl Lowering<'_> {
    pub(super) fn reduce_by_tree(&mut self, b: &mut Builder, job: Job) {
        let crew = job.crew;
        let mut value = job.load(b, job.private, 0);
        let spans_warps = matches!(crew.spread, Spread::Block | Spread::Part);
        let needs_staging = spans_warps && (crew.holders != Holders::First || job.spans_teams());
        let staging = needs_staging.then(|| self.staging(b));
        let is_first = crew.is_first(b);
        let gets_result = if job.replicated { b.int(Type::Bool, 1) } else { is_first };

        if crew.holders == Holders::All {
            let is_full = crew.spread == Spread::Warp || crew.spread == Spread::Block && self.plan.has_full_warps();
            value = job.fold_warp(b, value, (!is_full).then_some(crew.thread.count));
        }
        match staging {
            Some(staging) if crew.holders != Holders::First => {
                value = job.fold_warps(b, &value, staging, crew.thread.count, gets_result);
            }
            None if crew.spread == Spread::Warp && job.replicated => {
                let all = all_lanes(b);
                value = value.iter().map(|&piece| shuffle(b, "idx", piece, 0, all).0).collect();
            }
            _ => {}
        }
        if job.spans_teams() {
            return self.fold_teams(b, &job, &value, staging);
        }
        b.when(gets_result, |b| job.deliver(b, &value, 0));
        if staging.is_some() {
            crew.barrier(b);
        }
    }

    /// Shared memory for one element from each warp. All the reductions of a program take turns with it.
    fn staging(&mut self, b: &mut Builder) -> Value {
        const NAME: &str = "__ferry_staging";
        let known = self.module.globals.iter().find(|(_, global)| global.symbol.name == NAME).map(|(id, _)| id);
        let size = u64::from(WARP) * MAX_PIECES * 8;
        let staging = known.unwrap_or_else(|| shared_variable(self.module, NAME.to_owned(), Linkage::Weak, size, 8));
        b.address_of(staging.into())
    }

    fn fold_teams(&mut self, b: &mut Builder, job: &Job, value: &[Value], staging: Option<Value>) {
        self.plan.limit_grid(if job.crew.spread == Spread::Alone { 16 } else { 8 });
        let size = job.reduce.element_size;
        let results = self.scratch_array(b, size, job.reduce.element_align, job.context);
        let (team, thread, is_first) = (Member::team(b), job.crew.thread, job.crew.is_first(b));
        b.when(is_first, |b| {
            let own = b.element(results, team.index, size);
            job.store(b, own, value, RESULT_CLASS);
        });
        let is_last = self.is_last_team(b, job);
        b.when(is_last, |b| {
            let result_of = |b: &mut Builder, team| {
                let address = b.element(results, team, size);
                job.load(b, address, RESULT_CLASS)
            };
            let helpers = b.binary(BinaryOp::UMin, thread.count, team.count);
            let helps = b.compare(Condition::ULt, thread.index, helpers);
            let mut total = b.choose(helps, |b, helps| {
                if !helps {
                    return value.into();
                }
                let (first, second) = (result_of(b, thread.index), b.binary(BinaryOp::Add, thread.index, thread.count));
                let sum = b.fold_range([second, team.count, thread.count], &first, |b, team, sum| {
                    let other = result_of(b, team);
                    job.combine(b, sum, &other)
                });
                if staging.is_some() { job.fold_warp(b, sum, Some(helpers)) } else { sum }
            });
            if let Some(staging) = staging {
                total = job.fold_warps(b, &total, staging, helpers, is_first);
                job.crew.barrier(b);
            }
            b.when(is_first, |b| job.deliver(b, &total, RESULT_CLASS));
        });
    }
}

fn all_lanes(b: &mut Builder) -> Lanes {
    Lanes { last: b.int(Type::I32, (WARP - 1).into()), mask: b.int(Type::I32, -1) }
}

impl Job<'_> {
    /// Leaves each warp's total in its first lane. If `threads` is given, only that many of the crew are here.
    fn fold_warp(&self, b: &mut Builder, mut value: Values, threads: Option<Value>) -> Values {
        let mut lanes = all_lanes(b);
        if let Some(threads) = threads {
            let start = b.binary_imm(BinaryOp::And, self.crew.thread.index, -i128::from(WARP));
            let left = b.binary(BinaryOp::Sub, threads, start);
            let present = b.binary_imm(BinaryOp::UMin, left, WARP.into());
            let last = b.binary_imm(BinaryOp::Sub, present, 1);
            let absent = b.binary(BinaryOp::Sub, lanes.last, last);
            lanes = Lanes { last, mask: b.binary(BinaryOp::LShr, lanes.mask, absent) };
        }
        for distance in [16, 8, 4, 2, 1] {
            let (other, exists): (Values, Values) =
                value.iter().map(|&piece| shuffle(b, "down", piece, distance, lanes)).unzip();
            value = match (self.plain(), threads) {
                (Some(_), None) => self.combine(b, &value, &other),
                (Some(_), Some(_)) => {
                    let both = self.combine(b, &value, &other);
                    [b.select(exists[0], both[0], value[0])].as_slice().into()
                }
                (None, _) => b.choose(exists[0], |b, exists| match exists {
                    true => self.combine(b, &value, &other),
                    false => value.clone(),
                }),
            };
        }
        value
    }

    /// Combines the totals of the warps of the first `threads`, on each thread for which `wanted` holds.
    fn fold_warps(&self, b: &mut Builder, value: &[Value], staging: Value, threads: Value, wanted: Value) -> Values {
        let (size, index) = (self.reduce.element_size, self.crew.thread.index);
        let lane = b.binary_imm(BinaryOp::And, index, (WARP - 1).into());
        let leads_warp = b.compare_imm(Condition::Eq, lane, 0);
        b.when(leads_warp, |b| {
            let warp = b.binary_imm(BinaryOp::LShr, index, WARP.ilog2().into());
            let address = b.element(staging, warp, size);
            self.store(b, address, value, 0);
        });
        self.crew.barrier(b);
        b.choose(wanted, |b, wanted| {
            if !wanted {
                return value.into();
            }
            let rounded = b.binary_imm(BinaryOp::Add, threads, (WARP - 1).into());
            let warps = b.binary_imm(BinaryOp::LShr, rounded, WARP.ilog2().into());
            let (first, one) = (self.load(b, staging, 0), b.int(Type::I32, 1));
            b.fold_range([one, warps, one], &first, |b, warp, sum| {
                let address = b.element(staging, warp, size);
                let other = self.load(b, address, 0);
                self.combine(b, sum, &other)
            })
        })
    }

    fn deliver(&self, b: &mut Builder, value: &[Value], class: u16) {
        let before = self.load(b, self.shared, class);
        let after = self.combine(b, &before, value);
        self.store(b, self.shared, &after, class);
    }

    fn plain(&self) -> Option<(ReduceOp, Type)> {
        self.reduce.plain.filter(|(_, ty)| u64::from(ty.bytes()) == piece_bytes(self.reduce))
    }

    fn combine(&self, b: &mut Builder, left: &[Value], right: &[Value]) -> Values {
        if let Some((op, ty)) = self.plain() {
            return [b.binary(op.step(ty), left[0], right[0])].as_slice().into();
        }
        let [into, from] = [left, right].map(|pieces| {
            let slot = b.slot(self.reduce.element_size, self.reduce.element_align);
            self.store(b, slot, pieces, 0);
            slot
        });
        self.call_combiner(b, into, from);
        self.load(b, into, 0)
    }

    fn load(&self, b: &mut Builder, address: Value, alias_class: u16) -> Values {
        let bytes = piece_bytes(self.reduce);
        let ty = self.plain().map(|(_, ty)| ty).or(Type::int_of_bytes(bytes)).expect("a piece has up to 8 bytes");
        let load = |index| {
            let address = b.offset(address, index * bytes);
            b.value(Op::Load(Access { alias_class, ..Access::aligned(ty.bytes()) }), &[address], ty)
        };
        (0..self.reduce.element_size / bytes).map(load).collect()
    }

    fn store(&self, b: &mut Builder, address: Value, pieces: &[Value], alias_class: u16) {
        let bytes = piece_bytes(self.reduce);
        for (index, &piece) in (0..).zip(pieces) {
            let address = b.offset(address, index * bytes);
            b.effect(Op::Store(Access { alias_class, ..Access::aligned(bytes as u32) }), &[address, piece]);
        }
    }
}
