//! Estimates the registers that a loop needs, from how long its values live in the order of the layout.

use ferry_ir::{Block, Body, Type, Value};
use rustc_hash::FxHashMap;

use super::cost::is_addressing;
use crate::shape::Shapes;
use crate::{SimdLevel, Target};

/// A few spills at the peaks cost less than the latency that more lanes hide.
const ROOMY_SHARE: f64 = 0.7;
/// In a body of more instructions than this, most values wait long for their uses, and can do that in memory.
const LONG_BODY: usize = 120;
const OPMASK_REGISTERS: f64 = 7.0;

/// Numbers of live values.
#[derive(Clone, Copy, Default)]
struct Load {
    narrow: f64,
    wide: f64,
    masks: f64,
}

/// The load at each point in the loop.
pub struct Pressure(Vec<Load>);

impl Pressure {
    pub fn new(body: &Body, shapes: &Shapes, blocks: &[Block]) -> Pressure {
        // Each value's definition, if that is in the loop, and its last use.
        let mut lives = FxHashMap::<Value, (Option<usize>, usize)>::default();
        let mut point = 0;
        for block in body
            .layout
            .iter()
            .filter(|block| blocks.contains(block))
            .map(|&block| &body.blocks[block])
            .filter(|block| !block.cold)
        {
            lives.extend(block.params.iter().map(|&param| (param, (Some(point), point))));
            for inst in block.insts.iter().map(|&inst| &body.insts[inst]) {
                point += 1;
                inst.args.iter().for_each(|&arg| lives.entry(arg).or_default().1 = point);
                lives.extend(inst.results.iter().map(|&result| (result, (Some(point), point))));
            }
            point += 1;
            block.terminator.uses().for_each(|value| lives.entry(value).or_default().1 = point);
        }
        let mut loads = vec![Load::default(); point];
        for (value, (start, end)) in lives {
            if !shapes.is_varying(value) || is_addressing(body, value) {
                continue;
            }
            // A value that the loop only reads costs little in memory.
            let (points, weight) = start.map_or((0..point, 0.5), |start| (start..end, 1.0));
            for load in &mut loads[points] {
                match body.ty(value) {
                    Type::Bool => load.masks += weight,
                    ty if ty.bytes() == 8 => load.wide += weight,
                    _ => load.narrow += weight,
                }
            }
        }
        Pressure(loads)
    }

    pub fn fits(&self, target: Target) -> bool {
        let [narrow, wide] = [4, 8].map(|element| f64::from(target.parts(element)));
        let is_roomy = |load: &&Load| {
            let (vectors, masks) = (load.narrow * narrow + load.wide * wide, load.masks * narrow);
            let registers = f64::from(target.vector_registers()) * if self.0.len() > LONG_BODY { 2.0 } else { 1.0 };
            match target.level {
                SimdLevel::Avx512 => vectors <= registers && masks <= 2.0 * OPMASK_REGISTERS,
                _ => vectors + masks <= registers,
            }
        };
        self.0.iter().filter(is_roomy).count() as f64 >= ROOMY_SHARE * self.0.len() as f64
    }
}
