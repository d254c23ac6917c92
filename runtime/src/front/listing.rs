//! `ferrycc --devices`.

use std::fmt::Write as _;
use std::io::Write as _;

use ferry_abi::entry::SimdLevel;
use ferry_abi::image::Requires;
use ferry_device::Device;
use ferry_plugin_host::Host;

use crate::error::{Result, at};
use crate::origin::Site;
use crate::settings::Choice;
use crate::{devices, process};

/// Prints what a program would find, and why it would not use a GPU.
#[unsafe(no_mangle)]
extern "C" fn ferry_print_devices() {
    let listing = at(Site::routine(c"--devices"), listing);
    let _ = std::io::stdout().write_all(listing.as_bytes());
}

fn listing() -> Result<String> {
    let lanes = match process::simd_level()? {
        SimdLevel::Scalar => "no SIMD lanes",
        SimdLevel::Avx2 => "AVX2",
        SimdLevel::Avx512 => "AVX-512",
    };
    let host = Host.properties();
    let mut text = format!("host: {}, {} threads, {lanes}\n", host.name.to_string_lossy(), host.multiprocessors);
    let choice = devices::settings()?.choice;
    let gpus = devices::discover(choice, Requires::empty());
    for (number, gpu) in gpus.iter().flatten().enumerate() {
        let facts = gpu.properties();
        let (name, driver, memory) = (facts.name.to_string_lossy(), facts.driver.to_string_lossy(), facts.memory >> 20);
        let _ = write!(text, "gpu {number}: {name}, {} multiprocessors, {memory} MiB, {driver}", facts.multiprocessors);
        let _ = match gpu.bind().and_then(|_| gpu.stop()) {
            Ok(()) => writeln!(text),
            Err(cause) => writeln!(text, "; it does not start: {cause}"),
        };
    }
    let _ = match gpus {
        Ok(_) if choice == Choice::Simulator => writeln!(text, "Regions run in the simulator."),
        Ok(_) => writeln!(text, "Regions run on the GPU."),
        Err(cause) if matches!(choice, Choice::Gpu | Choice::Simulator) => {
            writeln!(text, "gpu: none ({cause})\nPrograms fail, since FERRY_DEVICE asks for one.")
        }
        Err(cause) => writeln!(text, "gpu: none ({cause})\nRegions run on the host."),
    };
    Ok(text)
}
