//! The lanes that this CPU has.

use ferry_abi::entry::SimdLevel;

#[cfg(target_arch = "x86_64")]
pub fn simd_level() -> SimdLevel {
    use std::arch::is_x86_feature_detected as has;
    let scalar_bits = has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt");
    let avx2 = has!("avx2") && has!("fma") && scalar_bits;
    let avx512 = has!("avx512f") && has!("avx512dq") && has!("avx512bw") && has!("avx512vl");
    match (avx2, avx512) {
        (true, true) => SimdLevel::Avx512,
        (true, false) => SimdLevel::Avx2,
        (false, _) => SimdLevel::Scalar,
    }
}

#[cfg(not(target_arch = "x86_64"))]
pub fn simd_level() -> SimdLevel {
    SimdLevel::Scalar
}
