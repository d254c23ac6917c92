//! How each value differs from lane to lane.
//!
//! The analysis follows data alone, so it is the whole truth only once all branches are uniform.

use ferry_ir::analysis::Cfg;
use ferry_ir::{
    ArithFlags, Attributes, BinaryOp, Body, Cast, Constant, Effects, Inst, InstData, Module, Op, SecondaryMap, Type,
    Value,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Uniform,
    /// Lane `k` holds `first + k * stride`, wrapped to the type's width.
    ///
    /// For an `I32`, `first` is kept in 64 bits, and `exact` tells by its no-wrap flags whether the sum also equals
    /// the sign or zero extension of each lane that is in use.
    Affine {
        stride: i64,
        exact: ArithFlags,
    },
    Varying,
}

pub const NO_WRAP: ArithFlags = ArithFlags::NO_SIGNED_WRAP.union(ArithFlags::NO_UNSIGNED_WRAP);
/// Keeps the last lane's distance from the first within 32 bits.
const MAX_STRIDE: u64 = 1 << 24;

/// The flag that lets an extension pass through arithmetic.
pub fn no_wrap(signed: bool) -> ArithFlags {
    if signed { ArithFlags::NO_SIGNED_WRAP } else { ArithFlags::NO_UNSIGNED_WRAP }
}

impl Shape {
    fn affine(stride: Option<i64>, exact: ArithFlags) -> Shape {
        match stride {
            Some(stride) if stride != 0 && stride.unsigned_abs() < MAX_STRIDE => Shape::Affine { stride, exact },
            _ => Shape::Varying,
        }
    }

    fn meet(self, other: Shape) -> Shape {
        match (self, other) {
            (Shape::Affine { stride, exact }, Shape::Affine { stride: other, exact: also }) if stride == other => {
                Shape::Affine { stride, exact: exact & also }
            }
            (Shape::Uniform, Shape::Uniform) => Shape::Uniform,
            _ => Shape::Varying,
        }
    }

    pub fn stride(self) -> Option<i64> {
        match self {
            Shape::Uniform => Some(0),
            Shape::Affine { stride, .. } => Some(stride),
            Shape::Varying => None,
        }
    }
}

/// No entry means that no shape has reached the value: it is constant or undefined.
pub struct Shapes(SecondaryMap<Value, Option<Shape>>);

impl Shapes {
    pub fn new(module: &Module, body: &Body) -> Shapes {
        let mut shapes = Shapes(SecondaryMap::new());
        body.params().iter().for_each(|&param| shapes.0[param] = Some(Shape::Uniform));
        let cfg = Cfg::new(body);
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for block in cfg.order().iter().map(|&block| &body.blocks[block]) {
                for &inst in &block.insts {
                    let shape = shapes.of_results(module, body, inst);
                    body.insts[inst].results.iter().for_each(|&result| changed |= shapes.lower(result, shape));
                }
                for edge in block.terminator.edges() {
                    for (&arg, &param) in edge.args.iter().zip(&body.blocks[edge.to].params) {
                        let defined = body.as_constant(arg).is_some_and(|constant| constant != Constant::Undefined);
                        if defined || shapes.0[arg].is_some() {
                            changed |= shapes.lower(param, shapes.of(arg));
                        }
                    }
                }
            }
        }
        shapes
    }

    pub fn of(&self, value: Value) -> Shape {
        self.0[value].unwrap_or(Shape::Uniform)
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        self.of(value) == Shape::Uniform
    }

    pub fn is_varying(&self, value: Value) -> bool {
        self.of(value) == Shape::Varying
    }

    fn lower(&mut self, value: Value, shape: Shape) -> bool {
        let new = Some(self.0[value].map_or(shape, |old| old.meet(shape)));
        std::mem::replace(&mut self.0[value], new) != new
    }

    fn of_results(&self, module: &Module, body: &Body, inst: Inst) -> Shape {
        let data = &body.insts[inst];
        let operands = match data.op {
            Op::LaneIndex => return Shape::Affine { stride: 1, exact: NO_WRAP },
            Op::LaneReduce(_) => return Shape::Uniform,
            Op::Call(_) if is_once_for_all_lanes(module, data) => return Shape::Uniform,
            Op::Call(callee) if !module.effects(body, inst).contains(Effects::PINNED) => {
                &data.args[..module.functions[callee].signature.params.len()]
            }
            Op::Load(_) => &data.args[..1],
            Op::Binary(..) => &data.args[..2],
            ref op if op.effects().is_empty() => &data.args[..],
            _ => return Shape::Varying,
        };
        if operands.iter().all(|&operand| self.is_uniform(operand)) {
            Shape::Uniform
        } else if matches!(body.ty(data.results[0]), Type::I32 | Type::I64 | Type::Ptr) {
            self.of_arithmetic(body, data)
        } else {
            Shape::Varying
        }
    }

    fn of_arithmetic(&self, body: &Body, inst: &InstData) -> Shape {
        let stride = |index: usize| self.of(inst.args[index]).stride();
        let (stride, flags) = match (&inst.op, self.of(inst.args[0])) {
            (&Op::Cast(cast @ (Cast::SignExtend | Cast::ZeroExtend)), Shape::Affine { stride, exact }) => {
                (exact.contains(no_wrap(cast == Cast::SignExtend)).then_some(stride), ArithFlags::empty())
            }
            (Op::Cast(Cast::Truncate | Cast::Bits), Shape::Affine { stride, .. }) => {
                (Some(stride), ArithFlags::empty())
            }
            (Op::PtrAdd, _) => (stride(0).zip(stride(1)).map(|(a, b)| a + b), ArithFlags::empty()),
            (&Op::Binary(BinaryOp::Add, flags), _) => (stride(0).zip(stride(1)).map(|(a, b)| a + b), flags),
            (&Op::Binary(BinaryOp::Sub, flags), _) => (stride(0).zip(stride(1)).map(|(a, b)| a - b), flags),
            (&Op::Binary(_, flags), _) => match scaling(body, inst) {
                Some((value, factor)) => {
                    let flags = if factor < 0 { flags - ArithFlags::NO_UNSIGNED_WRAP } else { flags };
                    (self.of(value).stride().and_then(|stride| stride.checked_mul(factor)), flags)
                }
                None => return Shape::Varying,
            },
            _ => return Shape::Varying,
        };
        Shape::affine(stride, self.exactness(body, inst, flags))
    }

    fn exactness(&self, body: &Body, inst: &InstData, flags: ArithFlags) -> ArithFlags {
        let mut exact = flags & NO_WRAP;
        let mut extensions_agree = true;
        for &arg in &inst.args {
            match self.of(arg) {
                Shape::Affine { exact: operand, .. } => exact &= operand,
                _ => extensions_agree &= body.as_signed(arg).is_some_and(|constant| constant >= 0),
            }
        }
        if exact == NO_WRAP && !extensions_agree { ArithFlags::NO_SIGNED_WRAP } else { exact }
    }
}

/// Reads a multiplication or left shift by a constant as a value and its factor.
pub fn scaling(body: &Body, inst: &InstData) -> Option<(Value, i64)> {
    let constant = |index: usize| body.as_signed(inst.args[index]).map(|constant| constant as i64);
    match inst.op {
        Op::Binary(BinaryOp::Mul, _) => (0..2).rev().find_map(|index| Some((inst.args[1 - index], constant(index)?))),
        Op::Binary(BinaryOp::Shl, _) => {
            constant(1).filter(|count| (0..31).contains(count)).map(|count| (inst.args[0], 1 << count))
        }
        _ => None,
    }
}

pub fn is_once_for_all_lanes(module: &Module, inst: &InstData) -> bool {
    matches!(inst.op, Op::Call(callee) if module.functions[callee].attributes.contains(Attributes::ONCE_FOR_ALL_LANES))
}

/// The stride that a value is likely to have in most vectors, though not in all, as a clamped or wrapped index does.
pub fn likely_stride(body: &Body, shapes: &Shapes, value: Value) -> Option<i64> {
    guess_stride(body, shapes, value, 12)
}

fn guess_stride(body: &Body, shapes: &Shapes, value: Value, depth: u32) -> Option<i64> {
    use BinaryOp::*;
    /// An index that wraps sooner than this does so in too many vectors.
    const SHORTEST_PERIOD: i128 = 63;
    if let Some(stride) = shapes.of(value).stride() {
        return Some(stride);
    }
    let (inst, depth) = (body.defining_inst(value)?, depth.checked_sub(1)?);
    let of = |index: usize| guess_stride(body, shapes, inst.args[index], depth);
    match inst.op {
        Op::Cast(_) => of(0),
        Op::Select => Some(of(1)?.max(of(2)?)),
        Op::Binary(SMin | SMax | UMin | UMax, _) => Some(of(0)?.max(of(1)?)),
        Op::Binary(Add, _) | Op::PtrAdd => of(0)?.checked_add(of(1)?),
        Op::Binary(Sub, _) => of(0)?.checked_sub(of(1)?),
        Op::Binary(Mul | Shl, _) => match scaling(body, inst) {
            Some((value, factor)) => guess_stride(body, shapes, value, depth)?.checked_mul(factor),
            None => (of(0)? == 0 && of(1)? == 0).then_some(0),
        },
        Op::Binary(And | SRem | URem, _) if shapes.is_uniform(inst.args[1]) => {
            let is_short = body.as_signed(inst.args[1]).is_some_and(|period| period < SHORTEST_PERIOD);
            of(0).filter(|&stride| stride == 0 || !is_short)
        }
        // A quotient changes only now and then.
        Op::Binary(SDiv | UDiv | SMulHigh | UMulHigh | LShr | AShr, _) if of(1)? == 0 => of(0).and(Some(0)),
        Op::Binary(FDiv | FMul, _) if of(1)? == 0 => of(0).and(Some(0)),
        _ => None,
    }
}
