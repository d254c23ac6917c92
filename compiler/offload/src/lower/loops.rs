//! Abstract loops on the host. A thread takes one contiguous run of the iterations, and walks it row by row, so that
//! a collapsed nest divides once and its innermost dimension is an ordinary loop:
//!
//! ```text
//! begin, end = ferry_share(…);  i, j = digits of begin
//! for (rest = end - begin; rest > 0; rest -= row, j = 0, i += 1)
//!     row = min(rest, count_j - j)
//!     for (left = row, at = first_j + j * step_j; left > 0; left -= lanes, at += lanes * step_j)
//!         if (lane < left) body(first_i + i * step_i, at + lane * step_j)
//! ```

use ferry_abi::threads::SHARE;
use ferry_ir::parallel::{Levels, Loop};
use ferry_ir::*;
use rustc_hash::FxHashMap;

use super::{Host, take_body, uniform_slot};

/// Where the parts of one abstract loop are.
#[derive(Default)]
struct Parts {
    variables: Vec<(Value, usize)>,
    latch: Option<Block>,
}

#[derive(Clone, Copy)]
struct Dimension {
    first: Value,
    step: Value,
    count: Value,
    signed: bool,
}

/// The loop over one row.
struct Row {
    /// The innermost variable's value in the body.
    value: Value,
    /// Where the body goes on to.
    latch: Block,
}

impl Host<'_> {
    pub(super) fn lower_loops(&mut self, function: FuncId) {
        let mut ir = take_body(self.module, function);
        let mut parts: FxHashMap<Value, Parts> = FxHashMap::default();
        let mut begins = Vec::new();
        for block in ir.body.layout.clone() {
            let insts = &ir.body.insts;
            ir.body.blocks[block].insts.retain(|&inst| {
                let InstData { op, args, results, .. } = &insts[inst];
                match op {
                    Op::LoopBegin(_) => begins.push((block, insts[inst].clone())),
                    Op::LoopVariable(index) => {
                        parts.entry(args[0]).or_default().variables.push((results[0], usize::from(*index)))
                    }
                    Op::LoopNext => parts.entry(args[0]).or_default().latch = Some(block),
                    _ => return true,
                }
                false
            });
        }
        let mut renamed = FxHashMap::default();
        for (block, begin) in begins {
            let Op::LoopBegin(nest) = &begin.op else { continue };
            let parts = parts.remove(&begin.results[0]).unwrap_or_default();
            let [body, after] = [0, 1].map(|edge| ir.body.blocks[block].terminator.edges()[edge].to);
            ir.switch_to(block);
            ir.loc = begin.loc;
            let (values, latch) = self.build_nest(&mut ir, function, nest, &begin.args, body, after);
            renamed.extend(parts.variables.iter().map(|&(variable, index)| (variable, values[index])));
            if let Some(end) = parts.latch {
                ir.body.blocks[end].terminator = Terminator::Jump(latch.into());
            }
        }
        ir.body.map_uses(|value| renamed.get(&value).copied().unwrap_or(value));
        self.module.functions[function].definition = ir.finish();
    }

    /// Gives each dimension's value in `body`, and the block that `body` must end by going to.
    fn build_nest(
        &mut self,
        ir: &mut Builder,
        function: FuncId,
        nest: &Loop,
        arguments: &[Value],
        body: Block,
        after: Block,
    ) -> (Vec<Value>, Block) {
        let header = |(values, &signed): (&[Value], _)| Dimension {
            first: values[0],
            step: values[1],
            count: values[2],
            signed,
        };
        let dimensions: Vec<Dimension> = arguments[2..].chunks(3).zip(&nest.signed).map(header).collect();
        let has_lanes = nest.levels.contains(Levels::LANE) && self.has_lanes(function);
        let (begin, end) = self.share(ir, function, nest.levels, arguments[0], arguments[1]);
        let (total, start) = (ir.binary(BinaryOp::Sub, end, begin), ir.add_block());
        let is_entered = ir.compare(Condition::ULt, begin, end);
        ir.branch(is_entered, start, after);
        ir.switch_to(start);
        let (outer, &[innermost]) = dimensions.split_at(dimensions.len() - 1) else {
            unreachable!("a nest has a loop")
        };
        if outer.is_empty() {
            let row = build_row(ir, innermost, begin, total, has_lanes, body, after);
            return (vec![row.value], row.latch);
        }

        let (rows, next_row) = (ir.add_block(), ir.add_block());
        let initial = [vec![total], digits(ir, &dimensions, begin)].concat();
        let state: Vec<Value> = initial.iter().map(|_| ir.body.add_param(rows, Type::I64)).collect();
        ir.jump(Edge::new(rows, &initial));
        ir.switch_to(rows);
        let (rest, outer_digits, column) = (state[0], &state[1..=outer.len()], state[outer.len() + 1]);
        let mut values: Vec<Value> =
            outer.iter().zip(outer_digits).map(|(&each, &digit)| value_at(ir, each, digit)).collect();
        let to_row_end = ir.binary(BinaryOp::Sub, innermost.count, column);
        let length = ir.binary(BinaryOp::UMin, rest, to_row_end);
        let row = build_row(ir, innermost, column, length, has_lanes, body, next_row);
        values.push(row.value);

        ir.switch_to(next_row);
        let rest = ir.binary(BinaryOp::Sub, rest, length);
        let next = [vec![rest], incremented(ir, outer, outer_digits), vec![ir.int(Type::I64, 0)]].concat();
        let more = ir.compare_imm(Condition::Ne, rest, 0);
        ir.branch(more, Edge::new(rows, &next), after);
        (values, row.latch)
    }

    fn share(
        &mut self,
        ir: &mut Builder,
        function: FuncId,
        levels: Levels,
        begin: Value,
        end: Value,
    ) -> (Value, Value) {
        let flags = self.threaded(function, levels);
        if flags.is_empty() {
            return (begin, end);
        }
        let (range, flags) = (uniform_slot(ir, 16), ir.int(Type::I32, flags.bits().into()));
        self.call(ir, SHARE, &[range, flags, begin, end]);
        let second = ir.offset(range, 8);
        (ir.load(Type::I64, range), ir.load(Type::I64, second))
    }
}

/// Runs `length` iterations, at least one, from number `from` on.
fn build_row(
    ir: &mut Builder,
    dimension: Dimension,
    from: Value,
    length: Value,
    has_lanes: bool,
    body: Block,
    after: Block,
) -> Row {
    let (ty, step) = (ir.ty(dimension.first), dimension.step);
    let (head, latch, start) = (ir.add_block(), ir.add_block(), value_at(ir, dimension, from));
    let [left, at] = [Type::I64, ty].map(|ty| ir.body.add_param(head, ty));
    let no_wrap = match ir.body.as_signed(step) {
        _ if dimension.signed => ArithFlags::NO_SIGNED_WRAP,
        Some(1..) => ArithFlags::NO_UNSIGNED_WRAP,
        _ => ArithFlags::empty(),
    };
    ir.jump(Edge::new(head, &[length, start]));
    ir.switch_to(head);
    let (mut value, mut lanes) = (at, ir.int(Type::I32, 1));
    if has_lanes {
        lanes = ir.value(Op::LaneCount, &[], Type::I32);
        let lane = ir.value(Op::LaneIndex, &[], Type::I32);
        let (wide_lane, own_lane) = (ir.resize(lane, Type::I64, false), ir.resize(lane, ty, false));
        let is_small = ir.body.as_signed(step).is_some_and(|step| step.abs() < 1 << 20);
        let flags = if is_small { no_wrap } else { ArithFlags::empty() };
        let offset = ir.binary_with(BinaryOp::Mul, flags, own_lane, step);
        value = ir.binary_with(BinaryOp::Add, flags, at, offset);
        let is_active = ir.compare(Condition::SLt, wide_lane, left);
        ir.branch(is_active, body, latch);
    } else {
        ir.jump(body);
    }
    ir.switch_to(latch);
    let (done, own_lanes) = (ir.resize(lanes, Type::I64, false), ir.resize(lanes, ty, false));
    let left = ir.binary_with(BinaryOp::Sub, ArithFlags::NO_SIGNED_WRAP, left, done);
    let stride = ir.binary(BinaryOp::Mul, own_lanes, step);
    // The value past the last is never used, so it may wrap.
    let is_exact = !has_lanes || ir.body.as_signed(step).is_some_and(|step| step.abs() < 1 << 20);
    let next = ir.binary_with(BinaryOp::Add, if is_exact { no_wrap } else { ArithFlags::empty() }, at, stride);
    let more = ir.compare_imm(Condition::SGt, left, 0);
    ir.branch(more, Edge::new(head, &[left, next]), after);
    Row { value, latch }
}

fn value_at(ir: &mut Builder, dimension: Dimension, number: Value) -> Value {
    let number = ir.resize(number, ir.ty(dimension.first), false);
    let advance = ir.binary(BinaryOp::Mul, number, dimension.step);
    ir.binary(BinaryOp::Add, dimension.first, advance)
}

/// An iteration's number within each dimension, outermost first.
fn digits(ir: &mut Builder, dimensions: &[Dimension], mut number: Value) -> Vec<Value> {
    let mut digits = Vec::new();
    for dimension in dimensions[1..].iter().rev() {
        digits.push(ir.binary(BinaryOp::URem, number, dimension.count));
        number = ir.binary(BinaryOp::UDiv, number, dimension.count);
    }
    digits.push(number);
    digits.reverse();
    digits
}

fn incremented(ir: &mut Builder, dimensions: &[Dimension], digits: &[Value]) -> Vec<Value> {
    let (mut next, zero, mut carry) = (digits.to_vec(), ir.int(Type::I64, 0), ir.int(Type::I64, 1));
    for index in (0..digits.len()).rev() {
        next[index] = ir.binary(BinaryOp::Add, digits[index], carry);
        if index > 0 {
            let wraps = ir.compare(Condition::Eq, next[index], dimensions[index].count);
            next[index] = ir.select(wraps, zero, next[index]);
            carry = ir.cast(Cast::ZeroExtend, wraps, Type::I64);
        }
    }
    next
}
