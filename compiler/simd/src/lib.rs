//! Compiles lane functions to AVX2 and AVX-512 machine code, with one iteration of their loop in each lane.
//!
//! ```text
//! prepare → linearize → plan ─┬─ expand → x86 (AVX-512) ─┬→ dispatch
//!                             └─ expand → x86 (AVX2) ────┘
//! ```
//!
//! The function itself becomes plain code for one lane, which first calls the widest version that the CPU can run.
//! `docs/simd.md` describes the model.

mod counted;
mod dispatch;
mod expand;
mod linearize;
mod one_lane;
mod plan;
mod prepare;
mod rows;
mod shape;
mod terms;
mod tidy;
mod x86;

use std::borrow::Cow;

pub use ferry_abi::entry::SimdLevel;
use ferry_ir::parallel::LaneFunction;
use ferry_ir::{Body, FuncId, MachineCode, Message, MessageKind, Module};
use rayon::prelude::*;

use plan::Profile;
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

/// Leaves the module with no lane functions and, if it optimises, gives a remark for each that it had.
pub fn run(module: &mut Module, options: &Options) -> Vec<Message> {
    let functions = module.functions.iter();
    let jobs: Vec<_> = functions.filter_map(|(id, function)| Some((id, function.lanes?, function.body()?))).collect();
    let compile = |(id, lanes, body)| (id, compile(module, lanes, body, options));
    let results: Vec<(FuncId, Compiled)> = jobs.into_par_iter().map(compile).collect();
    let mut dispatcher = dispatch::Dispatcher::new(options);
    let mut remarks = Vec::new();
    for (id, compiled) in results {
        dispatcher.install(module, id, compiled.one_lane, compiled.versions);
        remarks.extend(compiled.remark);
    }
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
}

struct Compiled {
    one_lane: Body,
    /// The widest level first.
    versions: Vec<Version>,
    remark: Option<Message>,
}

fn compile(module: &Module, function: LaneFunction, body: &Body, options: &Options) -> Compiled {
    let mut one_lane = body.clone();
    one_lane::fold(&mut one_lane);
    if !options.optimize {
        return Compiled { one_lane, versions: Vec::new(), remark: None };
    }
    ferry_opt::clean_up(module, &mut one_lane);
    let (mut versions, text) = match vectorise(module, function, body, options) {
        Ok(versions) => {
            let text = describe(&versions);
            (versions, text)
        }
        Err(Refusal(reason)) => (Vec::new(), format!("loop stays scalar: {reason}")),
    };
    let lacks_avx2 = versions.last().is_none_or(|version| version.target.level > SimdLevel::Avx2);
    if lacks_avx2 && options.lowest == SimdLevel::Scalar && options.highest >= SimdLevel::Avx2 {
        versions.extend(one_lane::with_fused_arithmetic(module, function, &one_lane));
    }
    Compiled { one_lane, versions, remark: Some(Message { kind: MessageKind::Remark, loc: function.loc, text }) }
}

/// Gives at least one version.
fn vectorise(module: &Module, function: LaneFunction, body: &Body, options: &Options) -> Result<Vec<Version>, Refusal> {
    if options.highest == SimdLevel::Scalar {
        return Err("the options allow neither AVX2 nor AVX-512".into());
    }
    let prepared = prepare::prepare(module, body, function.promise)?;
    let masked = linearize::linearize(module, &prepared.body)?;
    let shapes = Shapes::new(module, &masked);
    let profile = Profile::new(&masked, &shapes, function.promise, prepared.iterations);
    let build = |target| build(module, &masked, &shapes, target);
    profile.targets(options)?.into_par_iter().map(build).collect()
}

fn build(module: &Module, masked: &Body, shapes: &Shapes, target: Target) -> Result<Version, Refusal> {
    let body = expand::expand(module, masked, shapes, target);
    Ok(Version { target, code: x86::compile(module, &body, &Shapes::new(module, &body), target)? })
}

fn describe(versions: &[Version]) -> String {
    let name = |version: &Version| if version.target.level == SimdLevel::Avx512 { "AVX-512" } else { "AVX2" };
    let narrower = versions[1..].iter().map(|version| format!(", or {} with {}", version.target.lanes, name(version)));
    let widest = &versions[0];
    format!("loop runs on {} SIMD lanes with {}{}", widest.target.lanes, name(widest), narrower.collect::<String>())
}
