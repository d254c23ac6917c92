//! Turns abstract loops into stride loops, in which neighbouring members take neighbouring iterations:
//!
//! ```c
//! for (k = begin + member_index(levels); k < end; k += member_count(levels))
//!     i = first + step * k, …
//! ```
//!
//! The two queries stay calls until forks are lowered, when it is known who runs the loop.

use ferry_ir::parallel::{Fork, LanePromise, Levels};
use ferry_ir::*;
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::context::Query;
use crate::edit::{Structured, for_each_body, rewrite};
use crate::link;

struct Nest {
    /// The slot that holds the iteration's number.
    counter: Value,
    end: Value,
    stride: Value,
    /// `first`, `step` and `count` for each dimension.
    dimensions: Vec<[Value; 3]>,
    /// The iteration's position in each dimension, and the block that has them.
    decoded: Option<(Block, Values)>,
}

/// Also folds `OnDevice`, and drops what only the host's analyses need.
pub fn lower(module: &mut Module) {
    for_each_body(module, |module, _, body| {
        let mut nests: FxHashMap<Value, Nest> = FxHashMap::default();
        rewrite(body, |b, inst, InstData { op, args, results, .. }| match op {
            Op::OnDevice => Some(smallvec![b.int(Type::Bool, 1)]),
            Op::LoopMarker(_) => Some(smallvec![]),
            Op::Fork(fork) if fork.levels == Levels::LANE && b.body.as_bits(args[2]) == Some(1) => {
                // One lane is asked for, which is all that later passes give such a promise.
                let promise = LanePromise::Independent { within: 1 };
                b.body.insts[inst].op = Op::Fork(Box::new(Fork { promise, ..**fork }));
                None
            }
            Op::LoopBegin(shape) => {
                let (any, nest) = begin(module, b, shape.levels, args);
                nests.insert(any, nest);
                Some(smallvec![any])
            }
            Op::LoopVariable(dimension) => {
                let nest = nests.get_mut(&args[0])?;
                Some(smallvec![nest.variable(b, usize::from(*dimension), b.ty(results[0]))])
            }
            Op::LoopNext => Some(smallvec![nests.get(&args[0])?.next(b)]),
            _ => None,
        });
    });
}

fn begin(module: &mut Module, b: &mut Builder, levels: Levels, args: &[Value]) -> (Value, Nest) {
    let mut ask = |b: &mut Builder, query: Query| {
        let callee = link::declare(module, query.name(), &[Type::I32], &[Type::I64]);
        module.functions[callee].attributes |= Attributes::CONST;
        let levels = b.int(Type::I32, levels.bits().into());
        b.value(Op::Call(callee), &[levels], Type::I64)
    };
    let (index, stride) = match levels.is_empty() {
        true => (b.int(Type::I64, 0), b.int(Type::I64, 1)),
        false => (ask(b, Query::MemberIndex), ask(b, Query::MemberCount)),
    };
    let first = b.binary_with(BinaryOp::Add, ArithFlags::NO_SIGNED_WRAP, args[0], index);
    let counter = b.slot(8, 8);
    b.store(counter, first);
    let dimensions = args[2..].as_chunks().0.to_vec();
    (b.compare(Condition::SLt, first, args[1]), Nest { counter, end: args[1], stride, dimensions, decoded: None })
}

impl Nest {
    fn next(&self, b: &mut Builder) -> Value {
        let current = b.load(Type::I64, self.counter);
        let next = b.binary_with(BinaryOp::Add, ArithFlags::NO_SIGNED_WRAP, current, self.stride);
        b.store(self.counter, next);
        b.compare(Condition::SLt, next, self.end)
    }

    fn variable(&mut self, b: &mut Builder, dimension: usize, ty: Type) -> Value {
        let positions = match self.decoded.take() {
            Some((block, positions)) if block == b.block => positions,
            _ => self.decode(b),
        };
        let position = b.resize(positions[dimension], ty, false);
        self.decoded = Some((b.block, positions));
        let [first, step, _] = self.dimensions[dimension];
        let distance = b.binary(BinaryOp::Mul, position, step);
        b.binary(BinaryOp::Add, first, distance)
    }

    /// Divides in 32 bits if all the numbers fit, which is several times faster.
    fn decode(&self, b: &mut Builder) -> Values {
        let number = b.load(Type::I64, self.counter);
        if self.dimensions.len() == 1 {
            return smallvec![number];
        }
        let bits = self.dimensions[1..].iter().fold(self.end, |bits, it| b.binary(BinaryOp::Or, bits, it[2]));
        let fits = b.compare_imm(Condition::ULe, bits, u32::MAX.into());
        b.choose(fits, |b, fits| {
            b.body.blocks[b.block].cold = !fits;
            let ty = if fits { Type::I32 } else { Type::I64 };
            let mut rest = b.resize(number, ty, false);
            let mut positions = Values::new();
            for &[_, _, count] in self.dimensions[1..].iter().rev() {
                let count = b.resize(count, ty, false);
                let outer = b.binary(BinaryOp::UDiv, rest, count);
                let whole = b.binary(BinaryOp::Mul, outer, count);
                positions.push(b.binary(BinaryOp::Sub, rest, whole));
                rest = outer;
            }
            positions.push(rest);
            let variables = positions.iter().rev().zip(&self.dimensions);
            variables.map(|(&position, &[first, ..])| b.resize(position, b.ty(first), false)).collect()
        })
    }
}
