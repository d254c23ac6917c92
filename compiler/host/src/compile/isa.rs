//! Cranelift's settings.

use cranelift_codegen::isa::{self, OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use ferry_ir::{Block, Body, SecondaryMap};

use crate::{Features, Options};

pub struct Isas {
    quick: OwnedTargetIsa,
    /// Absent at `-O0`.
    thorough: Option<OwnedTargetIsa>,
}

/// The backtracking allocator's time grows with the square of a variable's uses, and of the values that merge in it.
const MAX_THOROUGH_BLOCKS: usize = 16_000;
const MAX_THOROUGH_MERGE: u32 = 3000;

const FEATURE_FLAGS: &[(Features, &str)] = &[
    (Features::SSE3, "has_sse3"),
    (Features::SSSE3, "has_ssse3"),
    (Features::SSE4_1, "has_sse41"),
    (Features::SSE4_2, "has_sse42"),
    (Features::POPCNT, "has_popcnt"),
    (Features::AVX, "has_avx"),
    (Features::AVX2, "has_avx2"),
    (Features::FMA, "has_avx"),
    (Features::FMA, "has_fma"),
    (Features::BMI, "has_bmi1"),
    (Features::BMI2, "has_bmi2"),
    (Features::LZCNT, "has_lzcnt"),
    // Used only for 16-byte atomics, which have no other lock-free form.
    (Features::empty(), "has_cmpxchg16b"),
];

impl Isas {
    pub fn new(options: &Options) -> Isas {
        Isas {
            quick: build(options.features, "single_pass"),
            thorough: options.optimize.then(|| build(options.features, "backtracking")),
        }
    }

    pub fn for_function(&self, body: &Body) -> &dyn TargetIsa {
        match &self.thorough {
            Some(thorough) if !is_huge(body) => &**thorough,
            _ => &*self.quick,
        }
    }
}

fn is_huge(body: &Body) -> bool {
    let mut merged = SecondaryMap::<Block, u32>::new();
    let edges = body.layout.iter().flat_map(|&block| body.blocks[block].terminator.edges());
    edges.filter(|edge| !edge.args.is_empty()).for_each(|edge| merged[edge.to] += 1);
    body.layout.len() > MAX_THOROUGH_BLOCKS || merged.values().any(|&count| count > MAX_THOROUGH_MERGE)
}

fn build(features: Features, allocator: &str) -> OwnedTargetIsa {
    const KNOWN: &str = "Cranelift knows these settings";
    let mut shared = settings::builder();
    for (name, value) in [
        // After our own passes, Cranelift's optimiser takes time and gains nothing. It also miscompiles `setjmp`.
        ("opt_level", "none"),
        ("regalloc_algorithm", allocator),
        ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
        // The code is position-independent all the same: `rewrite` chooses each reference's form.
        ("is_pic", "false"),
        ("tls_model", "elf_gd"),
        ("preserve_frame_pointers", "true"),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
    ] {
        shared.set(name, value).expect(KNOWN);
    }
    let mut target = isa::lookup_by_name("x86_64-unknown-linux-gnu").expect(KNOWN);
    for &(_, flag) in FEATURE_FLAGS.iter().filter(|(feature, _)| features.contains(*feature)) {
        target.enable(flag).expect(KNOWN);
    }
    target.finish(settings::Flags::new(shared)).expect(KNOWN)
}
