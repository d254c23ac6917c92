//! `Switch`: dense runs of cases become jump tables, and a binary search finds the right run.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use ferry_ir::{BlockData, Edge, Terminator, Value};

use super::Translator;

const MIN_TABLE_CASES: usize = 5;
/// The register allocator's time grows with the square of a block's successors.
const MAX_TABLE_CASES: u128 = 1024;
/// A table has at most this many entries for each of its cases.
const MAX_SPARSENESS: u128 = 8;
/// A table that would start below this starts at zero, to save a subtraction.
const MAX_LEADING_GAP: u128 = 8;
/// Up to this many runs are tried one after the other.
const MAX_CHAIN: usize = 3;

#[derive(Clone, Copy)]
struct Case {
    low: u128,
    high: u128,
    to: clif::Block,
}

#[derive(Clone, Copy)]
struct Otherwise {
    block: clif::Block,
    /// If not, no value needs checking against the last run.
    possible: bool,
}

fn is_unreachable(block: &BlockData) -> bool {
    block.insts.is_empty() && block.terminator == Terminator::Unreachable
}

/// Splits sorted cases into runs: each is one case, or dense enough for a table.
fn runs(mut cases: &[Case]) -> Vec<&[Case]> {
    let mut runs = Vec::new();
    while let Some(first) = cases.first() {
        // Some slack carries a run over an early gap; its end is then the last place where it was dense.
        let fits =
            |slack: u128, (count, case): &(u128, &Case)| case.high - first.low < (count + slack) * MAX_SPARSENESS;
        let reach = (1..=MAX_TABLE_CASES).zip(cases).take_while(|entry| fits(8, entry));
        let dense = reach.filter(|entry| fits(0, entry)).last().map_or(0, |(count, _)| count as usize);
        let (run, rest) = cases.split_at(if dense >= MIN_TABLE_CASES { dense } else { 1 });
        runs.push(run);
        cases = rest;
    }
    runs
}

impl Translator<'_> {
    pub fn switch<'e>(&mut self, value: Value, ranges: &[(u128, u128)], edges: &'e [Edge]) {
        let (body, value) = (self.body, self.value(value));
        let narrow = self.type_of(value).bits() < 32;
        let value = if narrow { self.resize(value, types::I32, false) } else { value };
        // An edge with arguments gets a block of its own, so that all else can deal in plain blocks.
        let mut detours = Vec::new();
        let mut target = |edge: &'e Edge| match edge {
            Edge { args, .. } if args.is_empty() => self.edge(edge).0,
            _ => {
                detours.push((self.new_block(), edge));
                detours[detours.len() - 1].0
            }
        };
        let last = &edges[ranges.len()];
        let default = Otherwise { block: target(last), possible: !is_unreachable(&body.blocks[last.to]) };
        let mut cases: Vec<Case> =
            ranges.iter().zip(edges).map(|(&(low, high), edge)| Case { low, high, to: target(edge) }).collect();
        cases.sort_unstable_by_key(|case| case.low);
        self.search(value, &runs(&cases), default);
        for (block, edge) in detours {
            self.continue_in(block);
            self.jump(edge);
        }
    }

    fn search(&mut self, value: clif::Value, runs: &[&[Case]], default: Otherwise) {
        if runs.len() > MAX_CHAIN {
            let (lower, upper) = runs.split_at(runs.len() / 2);
            let is_lower = self.compare_with(IntCC::UnsignedLessThan, value, upper[0][0].low);
            let blocks = [self.new_block(), self.new_block()];
            self.ins().brif(is_lower, blocks[0], &[], blocks[1], &[]);
            for (block, half) in blocks.into_iter().zip([lower, upper]) {
                self.continue_in(block);
                self.search(value, half, default);
            }
            return;
        }
        let Some((last, others)) = runs.split_last() else {
            self.ins().jump(default.block, &[]);
            return;
        };
        for run in others {
            let next = self.new_block();
            self.try_run(value, run, default.block, Otherwise { block: next, possible: true });
            self.continue_in(next);
        }
        self.try_run(value, last, default.block, default);
    }

    /// Goes to `outside` unless the value lies within the run.
    fn try_run(&mut self, value: clif::Value, run: &[Case], default: clif::Block, outside: Otherwise) {
        let (mut low, high) = (run[0].low, run[run.len() - 1].high);
        if run.len() == 1 && !outside.possible {
            self.ins().jump(run[0].to, &[]);
            return;
        }
        if low == high {
            let matches = self.compare_with(IntCC::Equal, value, low);
            self.ins().brif(matches, run[0].to, &[], outside.block, &[]);
            return;
        }
        if run.len() > 1 && low <= MAX_LEADING_GAP {
            low = 0;
        }
        let start = self.constant(self.type_of(value), low);
        let index = if low == 0 { value } else { self.ins().isub(value, start) };
        if outside.possible {
            let within = self.compare_with(IntCC::UnsignedLessThanOrEqual, index, high - low);
            let inside = if run.len() == 1 { run[0].to } else { self.new_block() };
            self.ins().brif(within, inside, &[], outside.block, &[]);
            if run.len() == 1 {
                return;
            }
            self.continue_in(inside);
        }
        let mut targets = vec![default; (high - low) as usize + 1];
        for case in run {
            targets[(case.low - low) as usize..=(case.high - low) as usize].fill(case.to);
        }
        self.jump_through_table(index, targets);
    }

    /// The index is within bounds. So `rewrite` drops Cranelift's own check, which is slower than a branch.
    fn jump_through_table(&mut self, index: clif::Value, targets: Vec<clif::Block>) {
        let (index, beyond) = (self.resize(index, types::I32, false), self.new_block());
        let dfg = &mut self.cursor.func.dfg;
        let calls: Vec<_> = targets.into_iter().map(|target| dfg.block_call(target, &[])).collect();
        let table = clif::JumpTableData::new(dfg.block_call(beyond, &[]), &calls);
        let table = dfg.jump_tables.push(table);
        let jump = self.ins().br_table(index, table);
        self.continue_in(beyond);
        self.trap();
        // `rewrite` finds the table's end by the end of its source location, so it needs one.
        if self.locs.is_empty() {
            self.cursor.func.set_srcloc(jump, clif::SourceLoc::new(0));
        }
    }

    fn compare_with(&mut self, condition: IntCC, value: clif::Value, bits: u128) -> clif::Value {
        let constant = self.constant(self.type_of(value), bits);
        self.ins().icmp(condition, value, constant)
    }
}
