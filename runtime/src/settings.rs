//! Environment variables. A value that makes no sense is an error, since ignoring it would run the program elsewhere
//! than was asked.

use ferry_abi::api::device_type;
use ferry_abi::entry::SimdLevel;

use crate::error::{Result, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    Auto,
    Host,
    Gpu,
    Simulator,
}

/// `OMP_TARGET_OFFLOAD` (OpenMP 5.2, section 21.2.8).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offload {
    Default,
    Mandatory,
    Disabled,
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub choice: Choice,
    /// `FERRY_CHECK`, which the simulator carries out.
    pub checks: bool,
    pub offload: Offload,
    pub omp_default_device: Option<i32>,
    pub acc_device_type: i32,
    pub acc_device_num: i32,
    /// The stack of each thread, for device code whose need the driver cannot work out.
    pub stack_bytes: Option<u64>,
    pub heap_bytes: Option<u64>,
}

impl Settings {
    pub fn read() -> Result<Settings> {
        use device_type::{DEFAULT, HOST, NOT_HOST, NVIDIA};
        let choices =
            [("auto", Choice::Auto), ("host", Choice::Host), ("gpu", Choice::Gpu), ("sim", Choice::Simulator)];
        let offload =
            [("default", Offload::Default), ("mandatory", Offload::Mandatory), ("disabled", Offload::Disabled)];
        let types =
            [("default", DEFAULT), ("host", HOST), ("multicore", HOST), ("not_host", NOT_HOST), ("nvidia", NVIDIA)];
        let omp_device = |text: &str| match text {
            "initial" => Some(crate::devices::OMP_INITIAL_DEVICE),
            "invalid" => Some(crate::devices::OMP_INVALID_DEVICE),
            _ => device_number(text),
        };
        let checks = keyword("FERRY_CHECK", &[("0", false), ("1", true)])?.unwrap_or(false);
        let choice = match keyword("FERRY_DEVICE", &choices)?.unwrap_or(Choice::Auto) {
            Choice::Auto if checks => Choice::Simulator,
            Choice::Host | Choice::Gpu if checks => {
                return Err(error!("FERRY_CHECK works only in the simulator; unset FERRY_DEVICE, or set it to sim"));
            }
            choice => choice,
        };
        Ok(Settings {
            choice,
            checks,
            offload: keyword("OMP_TARGET_OFFLOAD", &offload)?.unwrap_or(Offload::Default),
            omp_default_device: parsed("OMP_DEFAULT_DEVICE", "a device number", omp_device)?,
            acc_device_type: keyword("ACC_DEVICE_TYPE", &types)?.unwrap_or(DEFAULT),
            acc_device_num: parsed("ACC_DEVICE_NUM", "a device number", device_number)?.unwrap_or(0),
            stack_bytes: parsed("FERRY_GPU_STACK", "a size such as 64K", size)?,
            heap_bytes: parsed("FERRY_GPU_HEAP", "a size such as 256M", size)?,
        })
    }
}

pub fn simd_cap() -> Result<SimdLevel> {
    let levels = [("scalar", SimdLevel::Scalar), ("avx2", SimdLevel::Avx2), ("avx512", SimdLevel::Avx512)];
    Ok(keyword("FERRY_SIMD", &levels)?.unwrap_or(SimdLevel::Avx512))
}

fn keyword<T: Copy>(name: &str, keywords: &[(&str, T)]) -> Result<Option<T>> {
    let spellings: Vec<&str> = keywords.iter().map(|(spelling, _)| *spelling).collect();
    let find = |text: &str| keywords.iter().find(|(spelling, _)| *spelling == text).map(|(_, value)| *value);
    parsed(name, &format!("one of {}", spellings.join(", ")), find)
}

/// Case and surrounding space do not count, and an empty variable is unset.
fn parsed<T>(name: &str, wanted: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
    let value = std::env::var_os(name).unwrap_or_default();
    match value.to_string_lossy().trim() {
        "" => Ok(None),
        text => parse(&text.to_ascii_lowercase())
            .map(Some)
            .ok_or_else(|| error!("{name} is '{text}', but must be {wanted}")),
    }
}

fn device_number(text: &str) -> Option<i32> {
    text.parse().ok().filter(|&number| number >= 0)
}

fn size(text: &str) -> Option<u64> {
    let units = [('k', 1 << 10), ('m', 1 << 20), ('g', 1 << 30)];
    let scaled = units.iter().find_map(|&(suffix, unit)| Some((text.strip_suffix(suffix)?, unit)));
    let (digits, unit) = scaled.unwrap_or((text, 1));
    digits.trim_end().parse::<u64>().ok()?.checked_mul(unit)
}
