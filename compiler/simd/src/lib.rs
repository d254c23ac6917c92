//! Compiles lane functions to AVX2 and AVX-512 machine code, with one iteration of their loop in each lane.
//!
//! ```text
//! prepare → linearize → plan ─┬─ expand → x86 (AVX-512) ─┬→ dispatch
//!                             └─ expand → x86 (AVX2) ────┘
//! ```
//!
//! The function itself becomes plain code for one lane, which first calls the widest version that the CPU can run.
//! Innermost loops with no directive take the same way, once `plain` has made lane functions of them.
//! `docs/simd.md` describes the model.

mod combine;
mod counted;
mod dispatch;
mod expand;
mod linearize;
mod one_lane;
mod plain;
mod plan;
mod prepare;
mod rows;
mod shape;
mod streams;
mod terms;
mod tidy;
mod x86;

use std::borrow::Cow;
use std::cell::LazyCell;

pub use ferry_abi::entry::SimdLevel;
use ferry_ir::parallel::{LaneFunction, LanePromise};
use ferry_ir::{Body, Builder, FuncId, Function, Linkage, Loc, MachineCode, Message, MessageKind, Module};
use rayon::prelude::*;

use plan::{Margin, Profile};
use shape::Shapes;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Without this every lane function runs on one lane.
    pub optimize: bool,
    /// The level that every CPU that runs the code has. Nothing narrower is compiled.
    pub lowest: SimdLevel,
    /// The widest level to compile for.
    pub highest: SimdLevel,
    /// Whether the object links `libferry`, which knows the level. Otherwise the object asks the CPU itself.
    pub has_runtime: bool,
    /// The number of lanes to use wherever that is legal, whatever the cost model says.
    pub lanes: Option<u32>,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            optimize: true,
            lowest: SimdLevel::Scalar,
            highest: SimdLevel::Avx512,
            has_runtime: true,
            lanes: None,
        }
    }
}

/// Leaves the module with no lane functions. If it optimises, it gives a remark for each that the module had, and for
/// each other loop that it has put on lanes.
pub fn run(module: &mut Module, options: &Options) -> Vec<Message> {
    let functions: Vec<_> = module.functions.iter().collect();
    let compile = |(id, function)| Some((id, compile(module, function, options)?));
    let results: Vec<(FuncId, Compiled)> = functions.into_par_iter().filter_map(compile).collect();
    // A file with no parallel loop must not come to need the runtime.
    let has_runtime = options.has_runtime && module.functions.values().any(|function| function.lanes.is_some());
    let mut dispatcher = dispatch::Dispatcher::new(Options { has_runtime, ..*options });
    let mut remarks = Vec::new();
    for (id, compiled) in results {
        remarks.extend(compiled.remark);
        let mut builder = Builder::resume(compiled.body);
        remarks.extend(compiled.inner.iter().map(|inner| remark(inner.loc, describe(&inner.versions))));
        plain::splice(module, id, &mut builder, &mut dispatcher, compiled.inner);
        if !compiled.versions.is_empty() {
            dispatcher.add_choice(module, id, &mut builder, compiled.versions);
        }
        if options.optimize {
            ferry_opt::clean_up(module, &mut builder.body);
        }
        (module.functions[id].lanes, module.functions[id].definition) = (None, builder.finish());
    }
    remarks.sort_by_key(|remark| remark.loc);
    remarks.dedup();
    remarks
}

/// Why a loop is not put on lanes.
#[derive(Clone, Debug)]
struct Refusal(Cow<'static, str>);

impl Refusal {
    fn internal(fault: impl std::fmt::Display) -> Refusal {
        format!("the vectoriser failed, which is a bug in Ferry: {fault}").into()
    }
}

impl<T: Into<Cow<'static, str>>> From<T> for Refusal {
    fn from(reason: T) -> Refusal {
        Refusal(reason.into())
    }
}

/// What one version is compiled for. The lanes are one, or a power of two from 4 (8 with AVX-512) to 64.
#[derive(Clone, Copy, Debug)]
struct Target {
    level: SimdLevel,
    lanes: u32,
}

impl Target {
    fn vector_registers(self) -> u32 {
        if self.level == SimdLevel::Avx512 { 32 } else { 16 }
    }

    /// The size of the registers that hold elements of this size.
    fn register_bytes(self, element: u32) -> u32 {
        (self.lanes * element).clamp(16, if self.level == SimdLevel::Avx512 { 64 } else { 32 })
    }

    fn part_lanes(self, element: u32) -> u32 {
        self.register_bytes(element) / element
    }

    /// The number of registers that one value takes.
    fn parts(self, element: u32) -> u32 {
        self.lanes.div_ceil(self.part_lanes(element))
    }
}

struct Version {
    target: Target,
    code: MachineCode,
    may_decline: bool,
}

/// The share of an innermost loop's time that lanes typically save.
const INNER_GAIN: f64 = 0.9;

/// What becomes of a function.
#[derive(Default)]
struct Compiled {
    /// Plain code, for one lane.
    body: Body,
    /// Of the whole function, the widest level first.
    versions: Vec<Version>,
    inner: Vec<plain::Vectorised>,
    remark: Option<Message>,
}

/// Gives `None` for a function that stays as it is.
fn compile(module: &Module, function: &Function, options: &Options) -> Option<Compiled> {
    let body = function.body()?;
    match function.lanes {
        Some(lanes) => Some(compile_lane_function(module, lanes, body, options)),
        None if options.optimize && function.symbol.linkage != Linkage::InlineOnly => {
            let inner = plain::vectorise(module, body, options, false);
            (!inner.is_empty()).then(|| Compiled { body: body.clone(), inner, ..Compiled::default() })
        }
        None => None,
    }
}

fn compile_lane_function(module: &Module, function: LaneFunction, original: &Body, options: &Options) -> Compiled {
    let mut body = original.clone();
    one_lane::fold(&mut body);
    if !options.optimize {
        return Compiled { body, ..Compiled::default() };
    }
    ferry_opt::clean_up(module, &mut body);
    let masked = match options.highest {
        SimdLevel::Scalar => Err("the options allow neither AVX2 nor AVX-512".into()),
        _ => Masked::new(module, function, original),
    };
    let profile = masked.as_ref().ok().map(Masked::profile);
    let is_free = options.lanes.is_none();
    let scalar = |reason: &str| Some(remark(function.loc, format!("loop stays scalar: {reason}")));
    if is_free
        && profile.as_ref().is_none_or(Profile::is_mostly_lane_by_lane)
        && let Some(mut body) = combine::combine_atomics(original, function.promise)
    {
        one_lane::fold(&mut body);
        let remark = scalar("it mostly makes atomic additions, which each thread sums by address first");
        return Compiled { body, remark, ..Compiled::default() };
    }
    let inner = LazyCell::new(|| plain::vectorise(module, &body, options, true));
    // Where the lanes' addresses are far apart, those of an inner loop's iterations are often side by side.
    let inner_is_better = profile.is_some_and(|profile| {
        let inner_time = || 1.0 - INNER_GAIN * plain::coverage(&body, &inner);
        is_free && profile.scatters_in_inner_loops() && !inner.is_empty() && inner_time() < profile.relative_time()
    });
    let outcome = match inner_is_better {
        true => Err("an inner loop is better suited to lanes".into()),
        false => masked.and_then(|masked| masked.compile(module, options, Margin::Slim)),
    };
    let (remark, mut versions, inner) = match outcome {
        Ok(versions) => (Some(remark(function.loc, describe(&versions))), versions, Vec::new()),
        Err(Refusal(reason)) => (scalar(&reason), Vec::new(), std::mem::take(LazyCell::force_mut(&mut { inner }))),
    };
    let lacks_avx2 = inner.is_empty() && versions.last().is_none_or(|version| version.target.level > SimdLevel::Avx2);
    if lacks_avx2 && options.lowest == SimdLevel::Scalar && options.highest >= SimdLevel::Avx2 {
        versions.extend(one_lane::with_fused_arithmetic(module, function, &body));
    }
    Compiled { body, versions, inner, remark }
}

/// A lane function in which all branches are uniform, for any level and number of lanes.
struct Masked {
    body: Body,
    shapes: Shapes,
    promise: LanePromise,
    iterations: Option<u64>,
}

impl Masked {
    fn new(module: &Module, function: LaneFunction, body: &Body) -> Result<Masked, Refusal> {
        let prepare::Prepared { body, iterations } = prepare::prepare(module, body, function.promise)?;
        let body = linearize::linearize(module, &body)?;
        Ok(Masked { shapes: Shapes::new(module, &body), body, promise: function.promise, iterations })
    }

    fn profile(&self) -> Profile<'_> {
        Profile::new(&self.body, &self.shapes, self.promise, self.iterations)
    }

    /// Gives at least one version.
    fn compile(&self, module: &Module, options: &Options, margin: Margin) -> Result<Vec<Version>, Refusal> {
        let build = |target| build(module, &self.body, &self.shapes, target);
        self.profile().targets(options, margin)?.into_par_iter().map(build).collect()
    }
}

fn remark(loc: Loc, text: String) -> Message {
    Message { kind: MessageKind::Remark, loc, text }
}

fn build(module: &Module, masked: &Body, shapes: &Shapes, target: Target) -> Result<Version, Refusal> {
    let body = expand::expand(module, masked, shapes, target);
    let shapes = Shapes::new(module, &body);
    Ok(Version {
        target,
        code: x86::compile(module, &body, &shapes, target)?,
        may_decline: x86::may_decline(&body, &shapes),
    })
}

fn describe(versions: &[Version]) -> String {
    let name = |version: &Version| if version.target.level == SimdLevel::Avx512 { "AVX-512" } else { "AVX2" };
    let narrower = versions[1..].iter().map(|version| format!(", or {} with {}", version.target.lanes, name(version)));
    let widest = &versions[0];
    format!("loop runs on {} SIMD lanes with {}{}", widest.target.lanes, name(widest), narrower.collect::<String>())
}
