//! What `-march` and the `-m` options let the code assume of the processor.

use super::values::{Outcome, choose};
use ferry_host::Features;
use ferry_simd::SimdLevel;

#[derive(Debug, Default)]
pub struct Cpu {
    architecture: Features,
    /// Single options count before `-march`, wherever they stand.
    added: Features,
    removed: Features,
    /// `-march=native`: no other processor will run the code.
    is_native: bool,
    widest: Option<SimdLevel>,
    /// Overrides the cost model.
    pub lanes: Option<u32>,
}

const SANDY_BRIDGE: Features = Features::X86_64_V2.union(Features::AVX);

#[rustfmt::skip]
const ARCHITECTURES: &[(&str, Features)] = &[
    ("x86-64 px k8 opteron athlon64 nocona core2 amdfam10 barcelona bonnell atom btver1", Features::empty()),
    ("x86-64-v2 nehalem corei7 westmere silvermont goldmont goldmont-plus tremont", Features::X86_64_V2),
    ("sandybridge corei7-avx ivybridge core-avx-i bdver1 bdver2 bdver3 btver2", SANDY_BRIDGE),
    ("x86-64-v3 haswell core-avx2 broadwell skylake alderlake raptorlake meteorlake arrowlake lunarlake sierraforest \
      knl knm bdver4 znver1 znver2 znver3 zen zen2 zen3", Features::X86_64_V3),
    ("x86-64-v4 skylake-avx512 cascadelake cooperlake cannonlake icelake icelake-client icelake-server tigerlake \
      rocketlake sapphirerapids emeraldrapids graniterapids znver4 znver5 zen4 zen5", Features::X86_64_V4),
];

/// Each of these implies those before it.
const VECTOR_EXTENSIONS: &[(&str, Features)] = &[
    ("sse3", Features::SSE3),
    ("ssse3", Features::SSSE3),
    ("sse4.1", Features::SSE4_1),
    ("sse4.2", Features::SSE4_2),
    ("avx", Features::AVX),
    ("avx2", Features::AVX2),
    ("avx512f", Features::empty()),
];

const SCALAR_EXTENSIONS: &[(&str, Features)] = &[
    ("popcnt", Features::POPCNT),
    ("cx16", Features::CX16),
    ("fma", Features::FMA),
    ("bmi", Features::BMI),
    ("bmi2", Features::BMI2),
    ("lzcnt", Features::LZCNT),
];

/// The starts of the names of extensions that every x86-64 has, or that Ferry has no use for.
const OTHER_EXTENSIONS: &str = "mmx sse 80387 fxsr 3dnow abm adx aes amx avx crc32 f16c fma4 gfni movbe pclmul prfchw rdrnd \
                                rdseed rtm sahf sha vaes vpclmul xop xsave";

impl Cpu {
    pub fn features(&self) -> Features {
        (self.architecture | self.added) - self.removed
    }

    /// The SIMD level that every processor that runs the code has, and the widest to compile for.
    pub fn simd_levels(&self) -> (SimdLevel, SimdLevel) {
        let level = |features: Features| match features {
            _ if features.contains(Features::X86_64_V4) => SimdLevel::Avx512,
            _ if features.contains(Features::X86_64_V3) => SimdLevel::Avx2,
            _ => SimdLevel::Scalar,
        };
        let possible = if self.is_native { self.features() } else { Features::all() - self.removed };
        let highest = level(possible).min(self.widest.unwrap_or(SimdLevel::Avx512));
        (level(self.features()).min(highest), highest)
    }

    pub fn set_architecture(&mut self, name: &str) -> Outcome {
        if matches!(name, "native" | "host") {
            self.set_native();
            return Ok(());
        }
        let found = ARCHITECTURES.iter().find(|(names, _)| names.split_ascii_whitespace().any(|known| known == name));
        (self.architecture, self.is_native) =
            (found.ok_or("unknown processor; try native, or x86-64-v2 to -v4")?.1, false);
        Ok(())
    }

    pub fn set_native(&mut self) {
        use std::arch::is_x86_feature_detected as has;
        let detected = [
            (Features::SSE3, has!("sse3")),
            (Features::SSSE3, has!("ssse3")),
            (Features::SSE4_1, has!("sse4.1")),
            (Features::SSE4_2, has!("sse4.2")),
            (Features::POPCNT, has!("popcnt")),
            (Features::CX16, has!("cmpxchg16b")),
            (Features::AVX, has!("avx")),
            (Features::AVX2, has!("avx2")),
            (Features::FMA, has!("fma")),
            (Features::BMI, has!("bmi1")),
            (Features::BMI2, has!("bmi2")),
            (Features::LZCNT, has!("lzcnt")),
            (Features::AVX512, has!("avx512f") && has!("avx512vl") && has!("avx512dq") && has!("avx512bw")),
        ];
        self.architecture =
            detected.into_iter().filter_map(|(feature, is_present)| is_present.then_some(feature)).collect();
        self.is_native = true;
    }

    /// `-mNAME` or `-mno-NAME`
    pub fn set_extension(&mut self, option: &str) -> Outcome {
        let (name, on) = option.strip_prefix("no-").map_or((option, true), |name| (name, false));
        let all =
            |extensions: &[(&str, Features)]| extensions.iter().map(|&(_, feature)| feature).collect::<Features>();
        let features = match VECTOR_EXTENSIONS.iter().position(|&(known, _)| known == name) {
            Some(index) if on => all(&VECTOR_EXTENSIONS[..=index]),
            Some(index) => {
                let from_here = all(&VECTOR_EXTENSIONS[index..]) | Features::AVX512;
                if from_here.contains(Features::AVX) { from_here | Features::FMA } else { from_here }
            }
            None if OTHER_EXTENSIONS.split_ascii_whitespace().any(|start| name.starts_with(start)) => Features::empty(),
            None => choose(name, SCALAR_EXTENSIONS).map_err(|_| "unknown option")?,
        };
        if on && name == "fma" {
            self.set_extension("avx")?;
        }
        self.added.set(features, on);
        self.removed.set(features, !on);
        Ok(())
    }

    pub fn set_vector_width(&mut self, bits: &str) -> Outcome {
        let widths = [
            ("128", SimdLevel::Scalar),
            ("256", SimdLevel::Avx2),
            ("512", SimdLevel::Avx512),
            ("none", SimdLevel::Avx512),
        ];
        choose(bits, &widths).map(|level| self.widest = Some(level))
    }

    pub fn set_lanes(&mut self, count: &str) -> Outcome {
        choose(count, &[("4", 4), ("8", 8), ("16", 16), ("32", 32), ("64", 64)]).map(|lanes| self.lanes = Some(lanes))
    }

    pub fn vectorises(&mut self, on: bool) {
        self.widest = (!on).then_some(SimdLevel::Scalar);
    }
}
