//! Splits each 128-bit integer into two 64-bit ones. Division and the rarer operations are gone by now.

use ferry_ir::BinaryOp::*;
use ferry_ir::*;
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use crate::edit::{Structured, build, rewrite};

/// The low half, then the high half.
type Pair = [Value; 2];

fn split_types(types: impl Iterator<Item = Type>) -> Vec<Type> {
    types.flat_map(|ty| if ty == Type::I128 { vec![Type::I64; 2] } else { vec![ty] }).collect()
}

pub fn split_signature(signature: &Signature) -> Signature {
    Signature::of_scalars(&split_types(signature.argument_types()), &split_types(signature.result_types()))
}

pub fn split(body: &mut Body) {
    if !body.values.values().any(|value| value.ty == Type::I128) {
        return;
    }
    expand_switches(body);
    let mut pairs = Pairs::default();
    for block in body.layout.clone() {
        for param in std::mem::take(&mut body.blocks[block].params) {
            match body.ty(param) {
                Type::I128 => _ = pairs.0.insert(param, [(); 2].map(|()| body.add_param(block, Type::I64))),
                _ => body.blocks[block].params.push(param),
            }
        }
    }
    rewrite(body, |b, _, inst| {
        let is_wide = inst.args.iter().chain(&inst.results).any(|&value| b.ty(value) == Type::I128);
        let mut parts = is_wide.then(|| pairs.split_inst(b, inst))?.into_iter();
        let mut next = || parts.next().expect("there is a part for each result");
        let gather = |&result: &Value| match b.ty(result) {
            Type::I128 => (pairs.0.insert(result, [next(), next()]), result).1,
            _ => next(),
        };
        Some(inst.results.iter().map(gather).collect())
    });
    for block in body.layout.clone() {
        let mut terminator = std::mem::take(&mut body.blocks[block].terminator);
        terminator.edges_mut().iter_mut().for_each(|edge| edge.args = pairs.flatten(body, &edge.args));
        if let Terminator::Return(values) = &mut terminator {
            *values = pairs.flatten(body, values);
        }
        body.blocks[block].terminator = terminator;
    }
}

fn expand_switches(body: &mut Body) {
    build(body, |b| {
        for block in b.body.layout.clone() {
            let Terminator::Switch { value, cases, mut edges } = b.body.blocks[block].terminator.clone() else {
                continue;
            };
            if b.ty(value) != Type::I128 {
                continue;
            }
            b.switch_to(block);
            let default = edges.pop().expect("a switch has a last edge");
            for ((low, high), edge) in cases.into_iter().zip(edges) {
                let (offset, next) = (b.binary_imm(Sub, value, low as i128), b.add_block());
                let matches = b.compare_imm(Condition::ULe, offset, (high - low) as i128);
                b.branch(matches, edge, next);
                b.switch_to(next);
            }
            b.jump(default);
        }
    });
}

#[derive(Default)]
struct Pairs(FxHashMap<Value, Pair>);

impl Pairs {
    fn of(&self, body: &mut Body, value: Value) -> Pair {
        self.0.get(&value).copied().unwrap_or_else(|| {
            let bits = body.as_bits(value).unwrap_or_default();
            [bits, bits >> 64].map(|half| body.int(Type::I64, half as i128))
        })
    }

    fn flatten(&self, body: &mut Body, values: &[Value]) -> Values {
        let mut parts = Values::new();
        for &value in values {
            match body.ty(value) {
                Type::I128 => parts.extend(self.of(body, value)),
                _ => parts.push(value),
            }
        }
        parts
    }

    /// Gives the parts of the results.
    fn split_inst(&self, b: &mut Builder, inst: &InstData) -> Values {
        let parts = self.flatten(&mut b.body, &inst.args);
        let types = split_types(inst.results.iter().map(|&result| b.ty(result)));
        let pair = |at: usize| [parts[at], parts[at + 1]];
        match &inst.op {
            Op::Binary(op, _) => binary(b, *op, pair(0), pair(2)).into_iter().collect(),
            Op::Compare(condition) => smallvec![compare(b, *condition, pair(0), pair(2))],
            Op::Select => (1..3).map(|half| b.select(parts[0], parts[half], parts[half + 2])).collect(),
            Op::Cast(Cast::Truncate) => smallvec![b.resize(parts[0], types[0], false)],
            Op::Cast(cast) => {
                let signed = *cast == Cast::SignExtend;
                let low = b.resize(parts[0], Type::I64, signed);
                smallvec![low, if signed { b.binary_imm(AShr, low, 63) } else { b.int(Type::I64, 0) }]
            }
            Op::Load(access) | Op::Store(access) => {
                let (access, mut loaded) = (Access { align: access.align.min(8), ..*access }, Values::new());
                for half in 0..2 {
                    let address = b.offset(parts[0], 8 * half as u64);
                    match parts.get(1 + half) {
                        Some(&value) => b.effect(Op::Store(access), &[address, value]),
                        None => loaded.push(b.value(Op::Load(access), &[address], Type::I64)),
                    }
                }
                loaded
            }
            Op::CallPointer(signature) => b.inst(Op::CallPointer(Box::new(split_signature(signature))), &parts, &types),
            op => b.inst(op.clone(), &parts, &types),
        }
    }
}

fn binary(b: &mut Builder, op: BinaryOp, x: Pair, y: Pair) -> Pair {
    if matches!(op, Shl | LShr | AShr) {
        return shift(b, op, x, y[0]);
    }
    let low = b.binary(op, x[0], y[0]);
    let high = match op {
        Add | Sub => {
            let carries =
                if op == Add { b.compare(Condition::ULt, low, x[0]) } else { b.compare(Condition::ULt, x[0], y[0]) };
            let (carry, high) = (b.resize(carries, Type::I64, false), b.binary(op, x[1], y[1]));
            b.binary(op, high, carry)
        }
        Mul => [(x[0], y[1]), (x[1], y[0])].into_iter().fold(b.binary(UMulHigh, x[0], y[0]), |sum, (p, q)| {
            let product = b.binary(Mul, p, q);
            b.binary(Add, sum, product)
        }),
        _ => b.binary(op, x[1], y[1]),
    };
    [low, high]
}

fn shift(b: &mut Builder, op: BinaryOp, value: Pair, count: Value) -> Pair {
    // Bits leave the `source` half and enter the `target` half.
    let (source, target, logical, opposite) =
        if op == Shl { (value[0], value[1], Shl, LShr) } else { (value[1], value[0], LShr, Shl) };
    let small = b.binary_imm(And, count, 63);
    let is_large = b.compare_imm(Condition::UGe, count, 64);
    let (kept, moved) = (b.binary(op, source, small), b.binary(logical, target, small));
    let (once, rest) = (b.binary_imm(opposite, source, 1), b.binary_imm(Xor, small, 63));
    let crossing = b.binary(opposite, once, rest);
    let filled = b.binary(Or, moved, crossing);
    let new_target = b.select(is_large, kept, filled);
    let new_source = if op == AShr {
        let sign = b.binary_imm(AShr, source, 63);
        b.select(is_large, sign, kept)
    } else {
        b.select_imm(is_large, 0, kept)
    };
    if op == Shl { [new_source, new_target] } else { [new_target, new_source] }
}

fn compare(b: &mut Builder, condition: Condition, x: Pair, y: Pair) -> Value {
    let unsigned = match condition {
        Condition::SLt => Condition::ULt,
        Condition::SLe => Condition::ULe,
        Condition::SGt => Condition::UGt,
        Condition::SGe => Condition::UGe,
        other => other,
    };
    let ties = b.compare(Condition::Eq, x[1], y[1]);
    let (low, high) = (b.compare(unsigned, x[0], y[0]), b.compare(condition, x[1], y[1]));
    b.select(ties, low, high)
}
