//! Stores that bypass the cache if their loop is long (see [`crate::streams`]).

use ferry_ir::Value;
use iced_x86::Mnemonic::{self, Cmp, Sfence, Vmovntps};

use super::Selector;
use crate::streams::Stream;
use crate::x86::code::{Address, Flags, Reg, Step, Test, operands};

impl Selector<'_> {
    pub(super) fn store_stream(&mut self, stream: Stream, first: Address, value: Value) {
        let (ty, parts, lanes) = (self.ty(value), self.vector(value), i64::from(self.target.lanes));
        let [total, left] = [stream.total, stream.left].map(|count| self.scalar(count));
        let below = |count: Reg, limit: i64| Test { step: Step::new(Cmp, operands![count, limit]), holds: Flags::Less };
        let (fork, [short, long]) = (self.code.current(), self.code.branch(below(total, stream.threshold)));
        let (plain, join) = (self.code.add_block(), self.code.add_block());
        self.code.begin_after(short, fork, false);
        self.code.jump(plain, &[]);
        self.code.begin_after(long, fork, true);
        let (start, bytes) = (self.address_value(first), i64::from(parts[0].bytes));
        let step = Step::new(Mnemonic::Test, operands![start.sized(4), bytes - 1]);
        let [aligned, unaligned] = self.code.branch(Test { step, holds: Flags::Equal });
        self.code.begin_after(unaligned, long, true);
        self.code.jump(plain, &[]);
        self.code.begin_after(aligned, long, true);
        for (&part, index) in parts.iter().zip(0..) {
            self.code.effect(Vmovntps, operands![first.plus(index * bytes), part]);
        }
        let [last, other] = self.code.branch(below(left, 2 * lanes));
        self.code.begin_after(last, aligned, true);
        // Such stores are not ordered with the rest, so other threads might not see them in time.
        self.code.effect(Sfence, &[]);
        self.code.jump(join, &[]);
        self.code.begin_after(other, aligned, true);
        self.code.jump(join, &[]);
        self.code.begin_after(plain, fork, false);
        self.store_contiguous(ty, first, &parts, None);
        self.code.jump(join, &[]);
        self.code.begin_after(join, fork, false);
    }
}
