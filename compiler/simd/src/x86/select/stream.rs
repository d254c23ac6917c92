//! Stores that bypass the cache if their loop is long (see [`crate::streams`]).

use ferry_ir::{Type, Value};
use iced_x86::Mnemonic::{Cmp, Movnti, Sfence};

use super::Selector;
use crate::streams::Stream;
use crate::x86::code::{Address, Flags, Reg, Step, Test, operands};

impl Selector<'_> {
    pub(super) fn store_stream(&mut self, stream: Stream, first: Address, value: Value) {
        let (ty, parts, lanes) = (self.ty(value), self.vector(value), i64::from(self.target.lanes));
        let [total, left] = [stream.total, stream.left].map(|count| self.scalar(count));
        let below = |count: Reg, limit: i64| Test { step: Step::new(Cmp, operands![count, limit]), holds: Flags::Less };
        let (fork, [short, long]) = (self.code.current(), self.code.branch(below(total, stream.threshold)));
        let join = self.code.add_block();
        self.code.begin_after(long, fork, true);
        // The vector forms need aligned addresses. These fill a cache line as quickly as memory can take it.
        let buffer = self.in_memory(ty, &parts);
        for offset in (0..lanes * i64::from(ty.bytes())).step_by(8) {
            let word = self.load_scalar(Type::I64, buffer.plus(offset));
            self.code.effect(Movnti, operands![first.plus(offset), word]);
        }
        let [last, other] = self.code.branch(below(left, 2 * lanes));
        self.code.begin_after(last, long, true);
        // Such stores are not ordered with the rest, so other threads might not see them in time.
        self.code.effect(Sfence, &[]);
        self.code.jump(join, &[]);
        self.code.begin_after(other, long, true);
        self.code.jump(join, &[]);
        self.code.begin_after(short, fork, false);
        self.store_contiguous(ty, first, &parts, None);
        self.code.jump(join, &[]);
        self.code.begin_after(join, fork, false);
    }
}
