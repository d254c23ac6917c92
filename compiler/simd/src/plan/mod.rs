//! The cost model: whether lanes pay at a level, and how many to use.

mod cost;
mod pressure;

use ferry_ir::analysis::{Cfg, Dominators, LoopForest, LoopId};
use ferry_ir::parallel::LanePromise;
use ferry_ir::{Block, Body, InstData, Op, Type, Value};
use rustc_hash::FxHashMap;

use crate::counted::Counted;
use crate::shape::Shapes;
use crate::{Options, Refusal, SimdLevel, Target};
use cost::{Burden, Costs};
use pressure::Pressure;

/// The most that all lanes' private variables may take of a thread's stack.
pub const MAX_PRIVATE_BYTES: u64 = 256 << 10;
pub const MAX_LANES: u32 = 64;
/// The guess at how often a loop goes round.
const TRIPS: f64 = 16.0;
/// The share of lanes that do useful work in a loop that they leave one by one.
const DIVERGENT_USE: f64 = 0.6;

/// How clearly lanes must win.
#[derive(Clone, Copy)]
pub enum Margin {
    Slim,
    /// For a loop that nobody asked to have vectorised, which may well be short or rare.
    Wide,
}

/// A guess at how often a block runs.
pub fn frequency(body: &Body, forest: &LoopForest, block: Block) -> f64 {
    let rarity = if body.blocks[block].cold || forest.depth(block) == 0 { 0.01 } else { 1.0 };
    TRIPS.powi(forest.depth(block).min(8) as i32) * rarity
}

/// What the choice depends on.
pub struct Profile<'a> {
    body: &'a Body,
    shapes: &'a Shapes,
    forest: LoopForest,
    promise: LanePromise,
    iterations: Option<u64>,
    row_walks: FxHashMap<Value, Counted>,
}

impl<'a> Profile<'a> {
    pub fn new(body: &'a Body, shapes: &'a Shapes, promise: LanePromise, iterations: Option<u64>) -> Profile<'a> {
        let cfg = Cfg::new(body);
        let forest = LoopForest::new(&cfg, &Dominators::new(body, &cfg));
        Profile { body, shapes, forest, promise, iterations, row_walks: crate::rows::find(body, shapes) }
    }

    /// The versions to compile, the widest first, of which there is at least one.
    pub fn targets(&self, options: &Options, margin: Margin) -> Result<Vec<Target>, Refusal> {
        let (mut targets, mut refusal) = (Vec::new(), None);
        for level in [SimdLevel::Avx512, SimdLevel::Avx2].into_iter().filter(|&level| level <= options.highest) {
            match self.lanes(level, options.lanes, margin) {
                Ok(lanes) => targets.push(Target { level, lanes }),
                Err(reason) => refusal = Some(reason),
            }
            if level <= options.lowest && !targets.is_empty() {
                break;
            }
        }
        refusal.filter(|_| targets.is_empty()).map_or(Ok(targets), Err)
    }

    fn lanes(&self, level: SimdLevel, forced: Option<u32>, margin: Margin) -> Result<u32, Refusal> {
        let fewest = if level == SimdLevel::Avx512 { 8 } else { 4 };
        let mut most = MAX_LANES;
        for (limit, reason) in self.limits(forced.is_some()) {
            if limit < fewest.into() {
                return Err(reason.into());
            }
            most = most.min(1 << limit.min(MAX_LANES.into()).ilog2());
        }
        if let Some(lanes) = forced {
            return Ok(lanes.min(most).next_power_of_two().max(fewest));
        }
        let costs = self.costs(level);
        let speed_up = match margin {
            Margin::Slim => 1.0,
            Margin::Wide => 1.6,
        };
        if costs.on_lanes * speed_up >= costs.scalar {
            return Err(costs.heaviest().complaint().into());
        }
        Ok(self.best_lanes(level, fewest, &costs).min(most))
    }

    /// Upper bounds on the lanes, each with what to say if it leaves too few.
    fn limits(&self, is_forced: bool) -> impl Iterator<Item = (u64, &'static str)> {
        let within = match self.promise {
            LanePromise::Independent { within } => Some((within.into(), "too few of its iterations are independent")),
            LanePromise::AsThreads => None,
        };
        let private = self.body.slots.values().filter(|slot| !slot.shared_by_lanes);
        let private = private.fold(0u64, |bytes, slot| bytes.saturating_add(slot.size));
        let stack = MAX_PRIVATE_BYTES.checked_div(private).map(|lanes| (lanes, "its private variables are too large"));
        // Half a vector of spare lanes still pays.
        let trips =
            self.iterations.filter(|_| !is_forced).map(|count| (count.saturating_mul(3) / 2, "it is too short"));
        [within, stack, trips].into_iter().flatten()
    }

    fn frequency(&self, block: Block) -> f64 {
        frequency(self.body, &self.forest, block)
    }

    /// Whether gathers and scatters, or transpositions in place of them, are much of the work of a nest of loops.
    pub fn scatters_in_inner_loops(&self) -> bool {
        let costs = self.costs(SimdLevel::Avx512);
        self.forest.loops.len() > 1 && costs.of_burden(Burden::ScatteredAccess) > 0.25 * costs.on_lanes
    }

    /// The time on lanes, as a share of the scalar time.
    pub fn relative_time(&self) -> f64 {
        let costs = self.costs(SimdLevel::Avx512);
        costs.on_lanes / costs.scalar
    }

    pub fn is_mostly_lane_by_lane(&self) -> bool {
        self.costs(SimdLevel::Avx512).heaviest() == Burden::LaneByLane
    }

    fn is_mask(&self, value: Value) -> bool {
        self.body.ty(value) == Type::Bool && self.shapes.is_varying(value)
    }

    /// Whether lanes leave a loop one by one.
    fn is_divergent(&self, id: LoopId) -> bool {
        let tests_lanes = |edge: ferry_ir::analysis::EdgeRef| {
            let mut conditions = self.body.blocks[edge.from].terminator.operands().iter();
            conditions.any(|&it| self.body.defining_inst(it).is_some_and(|inst| matches!(inst.op, Op::LaneReduce(_))))
        };
        self.body.blocks[self.forest.loops[id].header].params.iter().any(|&param| self.is_mask(param))
            && self.forest.exits(self.body, id).any(tests_lanes)
    }

    fn costs(&self, level: SimdLevel) -> Costs {
        let mut costs = Costs::default();
        let divergent: Vec<LoopId> = self.forest.loops.keys().filter(|&id| self.is_divergent(id)).collect();
        for &block in &self.body.layout {
            let is_sparse = self.forest.enclosing(block).any(|id| divergent.contains(&id));
            let usage = if is_sparse { DIVERGENT_USE } else { 1.0 };
            for &inst in &self.body.blocks[block].insts {
                let inst = &self.body.insts[inst];
                let walks_a_row = inst.results.iter().any(|result| self.row_walks.contains_key(result));
                let cost = if walks_a_row { cost::ROW_WALK } else { cost::of(self.body, self.shapes, inst, level) };
                costs.add(cost, self.frequency(block), usage);
            }
        }
        costs
    }

    /// Whether a loop is the one that deals iterations out to the lanes, and not one in their body.
    fn deals_iterations(&self, id: LoopId) -> bool {
        fn counts_lanes(body: &Body, value: Value, depth: u32) -> bool {
            let follows =
                |inst: &InstData| depth > 0 && inst.args.iter().any(|&arg| counts_lanes(body, arg, depth - 1));
            body.defining_inst(value).is_some_and(|inst| inst.op == Op::LaneCount || follows(inst))
        }
        let mut tests =
            self.forest.exits(self.body, id).flat_map(|edge| self.body.blocks[edge.from].terminator.operands());
        tests.any(|&test| self.shapes.is_uniform(test) && counts_lanes(self.body, test, 4))
    }

    /// The processor overlaps short iterations by itself, unless a sum chains them; and fewer lanes suit short rows.
    fn streaming_interleave(&self, id: LoopId) -> u32 {
        let natural = &self.forest.loops[id];
        let is_sum = |&param: &Value| self.shapes.is_varying(param) && self.body.ty(param).is_float();
        let insts = natural.blocks.iter().flat_map(|&block| &self.body.blocks[block].insts);
        let results = insts.flat_map(|&inst| &self.body.insts[inst].results);
        let is_work = |&&result: &&Value| self.shapes.is_varying(result) && !cost::is_addressing(self.body, result);

        let is_slow = |result: &Value| self.body.defining_inst(*result).is_some_and(cost::has_long_latency);
        let work = results.filter(is_work).map(|result| if is_slow(result) { 12 } else { 1 });
        match (work.sum::<u32>(), self.body.blocks[natural.header].params.iter().any(is_sum)) {
            (..10, true) | (80.., _) => 4,
            (..20, true) | (40.., _) => 2,
            _ => 1,
        }
    }

    /// Fills registers with the elements that most work is on, then interleaves as many of them as fit.
    fn best_lanes(&self, level: SimdLevel, fewest: u32, costs: &Costs) -> u32 {
        let work = |block: &Block| self.frequency(*block) * self.body.blocks[*block].insts.len() as f64;
        let hottest = self.body.layout.iter().max_by(|a, b| work(a).total_cmp(&work(b)));
        let Some(hot) = hottest.and_then(|&block| self.forest.innermost(block)) else { return fewest };
        let natural = if costs.narrow_work > 0.25 * costs.wide_work { 2 * fewest } else { fewest };
        let interleave = if self.deals_iterations(hot) { self.streaming_interleave(hot) } else { 4 };
        let interleave = if costs.heaviest() == Burden::LaneByLane { 1 } else { interleave };
        let pressure = Pressure::new(self.body, self.shapes, &self.forest.loops[hot].blocks);
        let fits = |&lanes: &u32| pressure.fits(Target { level, lanes });
        let choices = std::iter::successors(Some((natural * interleave).min(MAX_LANES)), |lanes| Some(lanes / 2));
        choices.take_while(|&lanes| lanes > natural).find(fits).unwrap_or(natural)
    }
}
