//! Cranelift's settings.

use cranelift_codegen::isa::{self, OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use ferry_ir::Body;

use crate::{Features, Options};

pub struct Isas {
    quick: OwnedTargetIsa,
    /// Absent at `-O0`.
    thorough: Option<OwnedTargetIsa>,
}

/// The backtracking allocator's time grows with the square of a variable's uses.
const MAX_THOROUGH_BLOCKS: usize = 16_000;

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
            Some(thorough) if body.layout.len() <= MAX_THOROUGH_BLOCKS => &**thorough,
            _ => &*self.quick,
        }
    }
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
