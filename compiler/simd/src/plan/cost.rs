//! Rough costs in cycles for each iteration, from the throughput of recent AMD and Intel cores.

use ferry_ir::{BinaryOp, Body, InstData, Op, Type, UnaryOp, Value};

use crate::SimdLevel;
use crate::linearize::split_mask;
use crate::shape::{Shape, Shapes, likely_stride};

const SIMPLE: f64 = 0.25;
const MEMORY: f64 = 0.4;
const FLOAT_DIVISION: f64 = 4.0;
const INTEGER_DIVISION: f64 = 7.0;
const CALL: f64 = 15.0;
const ATOMIC: f64 = 18.0;
/// A choice that depends on data, which scalar code sometimes mispredicts.
const CHOICE: f64 = 1.0;
/// These three are for each lane.
const GATHER: f64 = 1.5;
const SEPARATE_LOAD: f64 = 0.9;
const LANE_BY_LANE: f64 = 3.0;

/// What lanes spend their time on.
#[derive(Clone, Copy, PartialEq)]
pub enum Burden {
    Arithmetic,
    ScatteredAccess,
    LaneByLane,
}

impl Burden {
    pub fn complaint(self) -> &'static str {
        match self {
            Burden::Arithmetic => "lanes would be no faster",
            Burden::ScatteredAccess => "its iterations mostly read or write scattered memory, which lanes do no faster",
            Burden::LaneByLane => "it mostly makes calls or atomic updates, which run lane by lane",
        }
    }
}

pub struct Cost {
    scalar: f64,
    on_lanes: f64,
    burden: Burden,
    /// The size of the elements, for work in vector registers.
    element: Option<u32>,
}

pub const ROW_WALK: Cost = Cost { scalar: MEMORY, on_lanes: 0.25, burden: Burden::ScatteredAccess, element: None };

#[derive(Default)]
pub struct Costs {
    pub scalar: f64,
    pub on_lanes: f64,
    burdens: [f64; 3],
    /// The number of operations on 32-bit and on 64-bit elements.
    pub narrow_work: f64,
    pub wide_work: f64,
}

impl Costs {
    /// `usage` is the share of the lanes that are active.
    pub fn add(&mut self, cost: Cost, frequency: f64, usage: f64) {
        let on_lanes = frequency * cost.on_lanes / if cost.burden == Burden::LaneByLane { 1.0 } else { usage };
        self.scalar += frequency * cost.scalar;
        self.on_lanes += on_lanes;
        self.burdens[cost.burden as usize] += on_lanes;
        match cost.element {
            Some(8) => self.wide_work += frequency,
            Some(_) => self.narrow_work += frequency,
            None => {}
        }
    }

    pub fn of_burden(&self, burden: Burden) -> f64 {
        self.burdens[burden as usize]
    }

    pub fn heaviest(&self) -> Burden {
        let all = [Burden::LaneByLane, Burden::ScatteredAccess, Burden::Arithmetic];
        let heaviest = all.into_iter().max_by(|&a, &b| self.of_burden(a).total_cmp(&self.of_burden(b)));
        heaviest.unwrap_or(Burden::Arithmetic)
    }
}

/// Whether a value is only a step on the way to an address, which both kinds of code mostly get for nothing.
pub fn is_addressing(body: &Body, value: Value) -> bool {
    body.defining_inst(value).is_some_and(|inst| match inst.op {
        Op::PtrAdd => true,
        Op::Cast(_) => body.ty(value) == Type::I64 && body.ty(inst.args[0]) == Type::I32,
        _ => body.ty(value) == Type::I64 && crate::shape::scaling(body, inst).is_some_and(|(_, factor)| factor <= 64),
    })
}

pub fn has_long_latency(inst: &InstData) -> bool {
    matches!(inst.op, Op::Binary(BinaryOp::FDiv | BinaryOp::SDiv | BinaryOp::SRem, _) | Op::Unary(UnaryOp::Sqrt))
}

pub fn of(body: &Body, shapes: &Shapes, inst: &InstData, level: SimdLevel) -> Cost {
    let (args, mask) = split_mask(body, inst);
    let subject = match inst.op {
        Op::Store(_) => args.get(1),
        Op::Compare(_) => args.first(),
        _ => inst.results.first(),
    };
    let ty = subject.map_or(Type::I32, |&value| body.ty(value));
    let has_avx512 = level == SimdLevel::Avx512;
    let lanes = f64::from(if has_avx512 { 64 } else { 32 } / ty.bytes().max(4));
    let is_varying = inst.results.iter().any(|&result| shapes.is_varying(result));
    let vector = |scalar: f64, instructions: f64| Cost {
        scalar,
        on_lanes: instructions / lanes,
        burden: Burden::Arithmetic,
        element: (ty != Type::Bool && (is_varying || inst.results.is_empty())).then_some(ty.bytes()),
    };
    let each_lane = |scalar, on_lanes, burden| Cost { scalar, on_lanes, burden, element: None };
    match inst.op {
        Op::Load(_) | Op::Store(_) => {
            let is_load = matches!(inst.op, Op::Load(_));
            let is_unmaskable = mask.is_some() && !has_avx512 && ty.bytes() < 4;
            let size = i64::from(ty.bytes());
            match (shapes.of(args[0]), likely_stride(body, shapes, args[0])) {
                (Shape::Uniform, _) => vector(MEMORY, MEMORY),
                (Shape::Varying, Some(stride)) if stride == size && !is_unmaskable => vector(MEMORY, 8.0 * MEMORY),
                (Shape::Affine { stride, .. }, _) if stride == size && !is_unmaskable => vector(MEMORY, 2.0 * MEMORY),
                (Shape::Affine { stride, .. }, _) if stride.abs() <= 6 * size && (has_avx512 || mask.is_none()) => {
                    vector(MEMORY, (stride.abs() / size + 1) as f64 * MEMORY)
                }
                _ => each_lane(
                    MEMORY,
                    if is_load && mask.is_none() { SEPARATE_LOAD } else { GATHER },
                    Burden::ScatteredAccess,
                ),
            }
        }
        Op::Call(_) | Op::CallPointer(_) if inst.results.iter().any(|&it| shapes.is_uniform(it)) => vector(CALL, CALL),
        Op::Call(_) | Op::CallPointer(_) => each_lane(CALL, CALL + 2.0 * LANE_BY_LANE, Burden::LaneByLane),
        Op::AtomicLoad(_) | Op::AtomicStore(_) => each_lane(MEMORY, LANE_BY_LANE, Burden::LaneByLane),
        Op::AtomicUpdate(..) | Op::CompareExchange(_) => each_lane(ATOMIC, ATOMIC + LANE_BY_LANE, Burden::LaneByLane),
        Op::Binary(BinaryOp::SDiv | BinaryOp::UDiv | BinaryOp::SRem | BinaryOp::URem, _) => {
            vector(INTEGER_DIVISION, 4.0 * FLOAT_DIVISION)
        }
        Op::Binary(BinaryOp::FDiv, _) | Op::Unary(UnaryOp::Sqrt) => vector(FLOAT_DIVISION, 2.0 * FLOAT_DIVISION),
        Op::Binary(BinaryOp::SMulHigh | BinaryOp::UMulHigh, _) => vector(SIMPLE, f64::from(2 * ty.bytes()) * SIMPLE),
        Op::Unary(_) if ty.is_int() => vector(SIMPLE, 16.0 * SIMPLE),
        Op::Select if is_varying => vector(CHOICE, SIMPLE),
        Op::LaneIndex | Op::LaneCount | Op::LaneReduce(_) => vector(0.0, SIMPLE),
        Op::Binary(..) if ty == Type::Bool => vector(0.0, SIMPLE),
        _ if inst.results.iter().any(|&result| is_addressing(body, result)) => each_lane(0.0, 0.0, Burden::Arithmetic),
        _ => vector(SIMPLE, 1.5 * SIMPLE),
    }
}
