//! Puts innermost loops that have no directive on lanes, where that cannot change what they compute.
//!
//! The loop is copied into a lane function. The loop itself stays, to run every iteration if a test fails. If later
//! code needs more from it than its counters and reductions, it also runs the last iteration, as here:
//!
//! ```text
//! for (i = 0; i < n; i++)    =>    i = 0;
//!     a[i] = b[i] + 1;             if (n is large enough && a is not just above b) on_lanes(n - 1, a, b), i = n - 1;
//!                                  for (; i < n; i++) a[i] = b[i] + 1;
//! ```

mod hazards;
mod outline;
mod recognise;
mod splice;

use ferry_ir::analysis::{Homes, use_counts};
use ferry_ir::parallel::{LaneFunction, LanePromise};
use ferry_ir::{Block, Body, Loc, Module, Value};
use ferry_opt::affine::{Evolution, Shape};

use crate::plan::Margin;
use crate::{Options, SimdLevel, Version};
use hazards::Hazards;
use recognise::Regular;
pub use splice::splice;

/// A loop, and its versions for lanes.
pub struct Vectorised {
    regular: Regular,
    hazards: Hazards,
    /// What the versions need from the function, after their first arguments.
    captures: Vec<Value>,
    pub versions: Vec<Version>,
    pub loc: Loc,
}

/// With `fuses`, a multiply and an add may be fused on lanes even though scalar code cannot do the same.
pub fn vectorise(module: &Module, body: &Body, options: &Options, fuses: bool) -> Vec<Vectorised> {
    if body.layout.len() < 2 || options.highest == SimdLevel::Scalar {
        return Vec::new();
    }
    let shape = Shape::new(body);
    let loops = shape.forest.loops.keys().filter(|&id| recognise::is_simple(body, &shape, id));
    let loops: Vec<_> = loops.collect();
    if loops.is_empty() {
        return Vec::new();
    }
    let (homes, may_share) = (Homes::new(body), ferry_opt::may_share_object(module, body, &shape.cfg));
    let uses = use_counts(body);
    let attempt = |id| {
        let mut evolution = Evolution::new(body, &shape, &homes, Some(id));
        let regular = Regular::new(&mut evolution, id, &uses)?;
        let hazards = Hazards::new(&mut evolution, id, &may_share).filter(|hazards| hazards.within > 1)?;

        let (copy, captures) = outline::outline(body, &regular, fuses || options.lowest >= SimdLevel::Avx2);
        let loc = body.blocks[regular.back.from].loc;
        let function = LaneFunction { promise: LanePromise::Independent { within: hazards.within }, loc };
        let versions = crate::Masked::new(module, function, &copy).ok()?.compile(module, options, Margin::Wide).ok()?;
        Some(Vectorised { regular, hazards, captures, versions, loc })
    };
    loops.into_iter().filter_map(attempt).collect()
}

/// The share of a function's work that is in these loops.
pub fn coverage(body: &Body, loops: &[Vectorised]) -> f64 {
    let forest = Shape::new(body).forest;
    let work = |&block: &Block| crate::plan::frequency(body, &forest, block) * body.blocks[block].insts.len() as f64;
    let covered: f64 = loops.iter().flat_map(|found| &found.regular.blocks).map(work).sum();
    covered / body.layout.iter().map(work).sum::<f64>()
}
