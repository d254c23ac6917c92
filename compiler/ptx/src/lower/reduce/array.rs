//! Reduces arrays and large elements in memory.
//!
//! Members work in rounds, with a barrier between them. In each round they are all at different elements, so none
//! needs a lock, and each has been at every element when the rounds are over.

use ferry_ir::*;

use super::{Holders, Job};
use crate::edit::Structured;
use crate::intrinsics::WARP;
use crate::lower::Lowering;
use crate::lower::context::Member;

impl Lowering<'_> {
    pub(super) fn reduce_in_memory(&mut self, b: &mut Builder, job: Job) {
        let (member, holds) = job.contributor(b);
        if !job.spans_teams() {
            // Other members may still be at an earlier reduction into the same array.
            job.crew.barrier(b);
            return job.rotate(b, job.shared, member, holds);
        }
        self.plan.limit_grid(2);
        let (size, align) = (job.reduce.element_size, job.reduce.element_align);
        let (team, is_first) = (Member::team(b), job.crew.is_first(b));
        let bytes = b.binary_imm(BinaryOp::Mul, job.count, size.into());
        // The launch cannot know a dynamic size, so then the scratch memory holds pointers to the heap.
        let fixed = b.body.as_bits(job.count).map(|count| count as u64 * size);
        let results = self.scratch_array(b, fixed.unwrap_or(8).max(1), align.max(8), job.context);
        let result_of = |b: &mut Builder, team| {
            let address = b.element(results, team, fixed.unwrap_or(8));
            if fixed.is_some() { address } else { b.load(Type::Ptr, address) }
        };
        b.when(is_first, |b| {
            if fixed.is_none() {
                let args = [bytes, b.int(Type::I64, align.into())];
                let memory = self.call_library(b, "__ferry_allocate", &args, &[Type::Ptr], job.context)[0];
                let pointer = b.element(results, team.index, 8);
                b.store(pointer, memory);
            }
            let own = result_of(b, team.index);
            b.copy(own, job.private, bytes, align);
        });
        job.crew.barrier(b);
        let (own, is_other) = (result_of(b, team.index), b.compare_imm(Condition::Ne, member.index, 0));
        let holds = b.binary(BinaryOp::And, holds, is_other);
        job.rotate(b, own, member, holds);

        let is_last = self.is_last_team(b, &job);
        b.when(is_last, |b| {
            let teams = [b.int(Type::I32, 0), team.count, b.int(Type::I32, 1)];
            let [index, stride] =
                [job.crew.thread.index, job.crew.thread.count].map(|it| b.resize(it, Type::I64, false));
            b.for_range(teams, |b, team| {
                let result = result_of(b, team);
                b.for_range([index, job.count, stride], |b, element| job.combine_at(b, job.shared, result, element));
            });
            if fixed.is_none() {
                job.crew.barrier(b);
                b.for_range([job.crew.thread.index, team.count, job.crew.thread.count], |b, team| {
                    let result = result_of(b, team);
                    self.call_library(b, "__ferry_deallocate", &[result], &[], job.context);
                });
            }
        });
    }
}

impl Job<'_> {
    /// The member that this thread stands for, and whether it is the one to contribute.
    fn contributor(&self, b: &mut Builder) -> (Member, Value) {
        let thread = self.crew.thread;
        match self.crew.holders {
            Holders::All => (thread, b.int(Type::Bool, 1)),
            Holders::First => (Member::alone(b), self.crew.is_first(b)),
            Holders::Warps => {
                let [index, count] =
                    [thread.index, thread.count].map(|it| b.binary_imm(BinaryOp::LShr, it, WARP.ilog2().into()));
                let lane = b.binary_imm(BinaryOp::And, thread.index, (WARP - 1).into());
                (Member { index, count }, b.compare_imm(Condition::Eq, lane, 0))
            }
        }
    }

    fn rotate(&self, b: &mut Builder, target: Value, member: Member, holds: Value) {
        let [index, members] = [member.index, member.count].map(|it| b.resize(it, Type::I64, false));
        let rounds = b.binary(BinaryOp::UMax, self.count, members);
        let range = [b.int(Type::I64, 0), rounds, b.int(Type::I64, 1)];
        let is_single = self.crew.holders == Holders::First;
        b.for_range(range, |b, round| {
            let ahead = b.binary(BinaryOp::Add, index, round);
            let wrapped = b.binary(BinaryOp::Sub, ahead, rounds);
            let element = b.binary(BinaryOp::UMin, ahead, wrapped);
            let exists = b.compare(Condition::ULt, element, self.count);
            let works = b.binary(BinaryOp::And, exists, holds);
            b.when(works, |b| self.combine_at(b, target, self.private, element));
            if !is_single {
                self.crew.barrier(b);
            }
        });
        if is_single {
            self.crew.barrier(b);
        }
    }

    fn combine_at(&self, b: &mut Builder, into: Value, from: Value, element: Value) {
        let [into, from] = [into, from].map(|array| b.element(array, element, self.reduce.element_size));
        self.call_combiner(b, into, from);
    }
}
