//! Loads with which each lane walks along its own row (see [`crate::rows`]).
//!
//! Every few iterations, a register's worth of each lane's row is read and transposed into a *tile* in the frame.
//! Each iteration then reads one line of the tile.

use ferry_ir::{BinaryOp, Condition, InstData, Type, Value};
use iced_x86::Mnemonic::{self, *};

use super::scalar::is_nonzero;
use super::{Parts, Selector, tables};
use crate::counted::Counted;
use crate::x86::code::{self, Address, Operand, Reg, Step, operands};

/// An instruction, with its immediate, that takes the even units of two registers; and one for the odd units.
type Unzip = [(Mnemonic, Option<i64>); 2];

const UNZIP_32_BITS: Unzip = [(Vshufps, Some(0x88)), (Vshufps, Some(0xdd))];
const UNZIP_64_BITS: Unzip = [(Vunpcklpd, None), (Vunpckhpd, None)];
const UNZIP_HALVES: Unzip = [(Vperm2f128, Some(0x20)), (Vperm2f128, Some(0x31))];
const UNZIP_HALVES_AVX512: Unzip = [(Vshuff32x4, Some(0b00)), (Vshuff32x4, Some(0b11))];
const UNZIP_QUARTERS: Unzip = [(Vshuff32x4, Some(0x88)), (Vshuff32x4, Some(0xdd))];

impl Selector<'_> {
    pub(super) fn load_along_rows(&mut self, inst: &InstData, counted: Counted, mask: Option<Value>) -> Parts {
        let ty = self.ty(inst.results[0]);
        let (lines, line_bytes) = (self.target.part_lanes(ty.bytes()), self.target.lanes * ty.bytes());
        let tile = self.code.buffer(lines * line_bytes, self.target.register_bytes(8));
        let [counter, first] = [counted.counter, counted.first].map(|value| self.scalar(value).sized(4));
        let done = self.scalar_binary(BinaryOp::Sub, counter, first.into());
        let line = self.scalar_binary(BinaryOp::And, done, i64::from(lines - 1).into());
        let (fork, [ready, refill], join) =
            (self.code.current(), self.code.branch(is_nonzero(line)), self.code.add_block());
        self.code.begin_after(ready, fork, false);
        self.code.jump(join, &[]);
        self.code.begin_after(refill, fork, true);
        self.fill_tile(tile, inst, counted, mask);
        self.code.jump(join, &[]);
        self.code.begin_after(join, fork, false);
        let start = self.add_scaled(tile, line.sized(8), line_bytes.into());
        self.load_contiguous(ty, start, None)
    }

    fn fill_tile(&mut self, tile: Address, inst: &InstData, counted: Counted, mask: Option<Value>) {
        let (size, addresses) = (self.ty(inst.results[0]).bytes(), self.addresses(inst.args[0]));
        let (lines, bytes) = (i64::from(self.target.part_lanes(size)), self.target.register_bytes(size));
        // Inactive lanes read the tile itself.
        let pointers = self.pointers_or(&addresses, mask, tile);
        let pointers = self.in_memory(Type::Ptr, &pointers);
        let ahead = self.iterations_ahead(counted, lines - 1);
        let (ahead, places) = (self.broadcast(ahead, size), self.constant(size, bytes, |index| index));
        let wanted = self.compare(Condition::SLe, false, size, [places, ahead], None);
        for part in 0..i64::from(self.target.parts(size)) {
            let read = |lane: i64| {
                let row = self.load_scalar(Type::Ptr, pointers.plus(8 * (part * lines + lane)));
                self.load_part(size, bytes, row.into(), Some(wanted))
            };
            let rows: Vec<Reg> = (0..lines).map(read).collect();
            for (column, line) in self.transpose(size, &rows).into_iter().zip(0..) {
                let offset = line * i64::from(self.target.lanes * size) + part * i64::from(bytes);
                self.store_part(size, tile.plus(offset), column, None);
            }
        }
    }

    /// How many iterations follow this one, up to `most`, in 64 bits.
    fn iterations_ahead(&mut self, counted: Counted, most: i64) -> Reg {
        let [counter, bound] = [counted.counter, counted.bound].map(|value| self.scalar(value));
        let next = self.scalar_binary(BinaryOp::Add, counter, 1.into());
        let gap =
            self.scalar_binary(BinaryOp::Sub, bound, if counted.includes_bound() { counter } else { next }.into());
        let (gap, none) = (self.scalar_binary(BinaryOp::UMin, gap, most.into()), self.integer(0, counter.bytes));
        let holds = tables::comparison(counted.condition).flags;
        let ahead = self.choose(code::Test { step: Step::new(Cmp, operands![next, bound]), holds }, gap, none);
        self.extend(ahead, 4, false)
    }

    /// First within each 128 bits, and then among those.
    fn transpose(&mut self, size: u32, rows: &[Reg]) -> Vec<Reg> {
        let (per_block, within) = if size == 8 { (2, UNZIP_64_BITS) } else { (4, UNZIP_32_BITS) };
        let among = match (rows[0].bytes, self.has_avx512()) {
            (64, _) => UNZIP_QUARTERS,
            (_, true) => UNZIP_HALVES_AVX512,
            (_, false) => UNZIP_HALVES,
        };
        let groups: Vec<Vec<Reg>> =
            rows.chunks(per_block).map(|group| self.unzip_fully(within, group.into())).collect();
        let alike = |place: usize| self.unzip_fully(among, groups.iter().map(|group| group[place]).collect());
        let columns: Vec<Vec<Reg>> = (0..per_block).map(alike).collect();
        (0..rows.len()).map(|column| columns[column % per_block][column / per_block]).collect()
    }

    /// Transposes as many registers as each has units.
    fn unzip_fully(&mut self, unzip: Unzip, mut rows: Vec<Reg>) -> Vec<Reg> {
        for _ in 0..rows.len().ilog2() {
            let steps = unzip.into_iter().flat_map(|step| rows.chunks(2).map(move |pair| (step, pair)));
            let apply = |((mnemonic, order), pair): ((Mnemonic, Option<i64>), &[Reg])| {
                let rest: Vec<Operand> = [pair[1].into()].into_iter().chain(order.map(Operand::from)).collect();
                self.apply(mnemonic, pair[0], &rest)
            };
            rows = steps.map(apply).collect();
        }
        rows
    }
}
