//! Measures the simulator on one core: `cargo run --release -p ferry-ptxsim --example speed`.
//!
//! A first run of this program, with `FERRY_SIM_STATS`, counts each kernel's instructions. A second times them.

#[macro_use]
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/simulator/harness.rs"]
mod harness;

use ferry_ptxsim::driver::*;
use ferry_ptxsim::extension::{ferry_sim_free_range, ferry_sim_name_range, ferry_sim_pool};
use harness::*;
use std::process::Command;
use std::time::Duration;

const N: usize = 1 << 20;

fn main() {
    match std::env::args().nth(1).as_deref() {
        Some("count") => kernels(1),
        Some("time") => {
            kernels(5);
            overheads();
        }
        _ => report(),
    }
}

fn report() {
    let run = |mode: &str, stats: &str| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        let output = command.arg(mode).env("FERRY_SIM_THREADS", "1").env("FERRY_SIM_STATS", stats).output().unwrap();
        let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(output.status.success(), "{errors}");
        (out, errors)
    };
    let ((_, counts), (times, _)) = (run("count", "1"), run("time", "0"));
    for (name, seconds) in times.lines().filter_map(|line| line.split_once('\t')) {
        let seconds: f64 = seconds.parse().unwrap();
        let line = counts.lines().find(|line| line.starts_with(&format!("ptxsim: kernel {name} ")));
        match line.and_then(|line| line.split(' ').find_map(|field| field.strip_prefix("lane_instructions="))) {
            Some(count) => {
                println!("{name:12} {:6.0} million lane-instructions/s", count.parse::<f64>().unwrap() / seconds / 1e6)
            }
            None => println!("{name:40} {:6.0} ns", seconds * 1e9),
        }
    }
}

/// Prints the best of several runs, divided by the `items` in each.
fn time(name: &str, runs: usize, items: usize, mut work: impl FnMut()) {
    let once = |_| {
        let start = cpu_time();
        work();
        cpu_time() - start
    };
    println!("{name}\t{}", (0..runs).map(once).min().unwrap().as_secs_f64() / items as f64);
}

/// Unlike the clock's, this time leaves out other processes.
fn cpu_time() -> Duration {
    Duration::try_from(rustix::time::clock_gettime(rustix::time::ClockId::ProcessCPUTime)).unwrap()
}

fn kernels(runs: usize) {
    let module = Module::load(&nvcc("workloads.cu"));
    let reals = random_fractions(1, N);
    let singles = Buffer::new(&reals.iter().map(|&value| value as f32).collect::<Vec<_>>()).address;
    let (x, y, out) = (Buffer::new(&reals).address, Buffer::new(&reals).address, Buffer::<f64>::zeroed(N).address);
    let columns = Buffer::new(&random_bits(2).take(N).map(|bits| bits as u32 % 65536).collect::<Vec<_>>()).address;
    let starts =
        Buffer::new(&random_bits(3).zip(0..65536).map(|(bits, row)| 16 * row + bits as u32 % 16).collect::<Vec<_>>());
    let (n, line, tile) = (N as u64, [256, 1, 1], [32, 8, 1]);
    let launches: [(_, _, _, &[u64]); 9] = [
        ("triad", [4096, 1, 1], line, &[n, out, x, y, 2_f64.to_bits()]),
        ("dot", [32, 1, 1], line, &[n, x, y, out]),
        ("matmul", [8, 32, 1], tile, &[256, singles, singles, out]),
        ("nbody", [8, 1, 1], line, &[2048, singles, out]),
        ("mandelbrot", [16, 64, 1], tile, &[512, out]),
        ("spmv", [256, 1, 1], line, &[65535, starts.address, columns, x, y, out]),
        ("histogram", [32, 1, 1], line, &[n, x, out]),
        ("montecarlo", [32, 1, 1], line, &[100_000, out]),
        ("math", [64, 1, 1], line, &[16384, x, out]),
    ];
    for (name, grid, block, arguments) in launches {
        time(name, runs, 1, || module.kernel(name).run_shaped(grid, block, arguments));
    }
}

fn overheads() {
    const ITEMS: usize = 50_000;
    let empty = Module::load(".version 7.3 .target sm_70 .address_size 64 .entry empty() { ret; }").kernel("empty");
    time("launch 128 threads and synchronise", 5, ITEMS, || (0..ITEMS).for_each(|_| empty.run(1, 128, &[])));

    let (pool, mut stream, mut host) = (Buffer::<u8>::zeroed(64 * ITEMS).address, std::ptr::null_mut(), [0_u8; 32]);
    let blocks = || (0..ITEMS as u64).map(|item| pool + 64 * item);
    ok!(cuStreamCreate(&mut stream, 1));
    time("copy 32 bytes back and synchronise", 5, ITEMS, || {
        for block in blocks() {
            ok!(cuMemcpyDtoHAsync_v2(host.as_mut_ptr().cast(), block, 32, stream));
            ok!(cuStreamSynchronize(stream));
        }
    });
    ferry_sim_pool(pool, 64 * ITEMS);
    time("name and free a pooled range", 5, ITEMS, || {
        blocks().for_each(|block| call!(ferry_sim_name_range(block, 32, 0, 8, b"item".as_ptr(), 4)));
        blocks().for_each(|block| ferry_sim_free_range(block, 32));
    });
    time("allocate and free 32 bytes", 5, ITEMS, || {
        for mut address in [0; ITEMS] {
            ok!(cuMemAlloc_v2(&mut address, 32));
            ok!(cuMemFree_v2(address));
        }
    });
}
