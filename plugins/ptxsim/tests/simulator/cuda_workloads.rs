//! Numerical kernels from NVIDIA's compiler, against the same computations in Rust.

use crate::harness::*;
use std::sync::LazyLock;

fn kernel(name: &str) -> Kernel {
    static PTX: LazyLock<String> = LazyLock::new(|| nvcc("workloads.cu"));
    Module::load(&PTX).kernel(name)
}

fn singles(seed: u64, count: usize) -> Vec<f32> {
    random_fractions(seed, count).into_iter().map(|value| value as f32).collect()
}

#[test]
pub fn triad() {
    let (triad, b, c) = (kernel("triad"), random_fractions(1, 1000), random_fractions(2, 1000));
    let a = Buffer::<f64>::zeroed(1000);
    triad.run(4, 256, &[1000, a.address, Buffer::new(&b).address, Buffer::new(&c).address, 1.5_f64.to_bits()]);
    assert_eq!(a.read(), b.iter().zip(&c).map(|(b, c)| b + 1.5 * c).collect::<Vec<_>>());
}

#[test]
pub fn dot() {
    let (dot, x, y) = (kernel("dot"), random_fractions(1, 50_001), random_fractions(2, 50_001));
    let total = Buffer::<f64>::zeroed(1);
    dot.run(7, 256, &[50_001, Buffer::new(&x).address, Buffer::new(&y).address, total.address]);
    assert!((total.read()[0] - x.iter().zip(&y).map(|(x, y)| x * y).sum::<f64>()).abs() < 1e-8);
}

#[test]
pub fn matmul() {
    const N: usize = 45;
    let (matmul, a, b, c) = (kernel("matmul"), singles(1, N * N), singles(2, N * N), Buffer::<f32>::zeroed(N * N));
    matmul.run_shaped([2, 6, 1], [32, 8, 1], &[N as u64, Buffer::new(&a).address, Buffer::new(&b).address, c.address]);
    let element = |at: usize| (0..N).map(|k| a[at / N * N + k] * b[k * N + at % N]).sum();
    assert_eq!(c.read(), (0..N * N).map(element).collect::<Vec<f32>>());
}

#[test]
pub fn nbody() {
    let (nbody, bodies, force) = (kernel("nbody"), singles(1, 400), Buffer::<f32>::zeroed(100));
    nbody.run(2, 64, &[100, Buffer::new(&bodies).address, force.address]);
    let pull = |me: &[f32], other: &[f32]| {
        let [dx, dy, dz] = [0, 1, 2].map(|axis| other[axis] - me[axis]);
        let r2 = dx * dx + dy * dy + dz * dz + 1e-3;
        dx * (other[3] / (r2 * r2.sqrt()))
    };
    let expected = bodies.chunks(4).map(|me| bodies.chunks(4).map(|other| pull(me, other)).sum());
    assert_eq!(force.read(), expected.collect::<Vec<f32>>());
}

#[test]
pub fn mandelbrot() {
    let (mandelbrot, steps) = (kernel("mandelbrot"), Buffer::<i32>::zeroed(2500));
    mandelbrot.run_shaped([2, 7, 1], [32, 8, 1], &[50, steps.address]);
    let escape = |at: i32| {
        let (cx, cy) = (-2.0 + 2.6 * f64::from(at % 50) / 50.0, -1.3 + 2.6 * f64::from(at / 50) / 50.0);
        let orbit = std::iter::successors(Some((0.0, 0.0)), |&(x, y)| Some((x * x - y * y + cx, 2.0 * x * y + cy)));
        orbit.take(200).take_while(|(x, y)| x * x + y * y <= 4.0).count() as i32
    };
    assert_eq!(steps.read(), (0..2500).map(escape).collect::<Vec<_>>());
}

#[test]
pub fn spmv() {
    let (spmv, y) = (kernel("spmv"), Buffer::<f64>::zeroed(300));
    let start: Vec<u32> =
        random_bits(1).take(301).scan(0, |end, bits| Some(std::mem::replace(end, *end + bits as u32 % 13))).collect();
    let column: Vec<u32> = random_bits(2).take(4000).map(|bits| bits as u32 % 300).collect();
    let (value, x) = (random_fractions(3, 4000), random_fractions(4, 300));
    let indices = [Buffer::new(&start).address, Buffer::new(&column).address];
    spmv.run(3, 128, &[300, indices[0], indices[1], Buffer::new(&value).address, Buffer::new(&x).address, y.address]);
    let row = |ends: &[u32]| (ends[0] as usize..ends[1] as usize).map(|k| value[k] * x[column[k] as usize]).sum();
    assert_eq!(y.read(), start.windows(2).map(row).collect::<Vec<f64>>());
}

#[test]
pub fn histogram() {
    let (histogram, sample, bins) = (kernel("histogram"), random_fractions(1, 100_000), Buffer::<i32>::zeroed(1024));
    histogram.run(16, 256, &[100_000, Buffer::new(&sample).address, bins.address]);
    let mut expected = vec![0; 1024];
    sample.iter().for_each(|value| expected[(value * 1023.0) as usize] += 1);
    assert_eq!(bins.read(), expected);
}

#[test]
pub fn montecarlo() {
    let (montecarlo, total) = (kernel("montecarlo"), Buffer::<u64>::zeroed(1));
    montecarlo.run(3, 128, &[2000, total.address]);
    let strays = |&(mut state): &u32| {
        let walk = (0..64).map(|step| {
            state = state.wrapping_add(step);
            state = (state ^ state >> 16).wrapping_mul(0x45d9f3b);
            state ^= state >> 16;
            if state & 1 == 1 { 1 } else { -1 }
        });
        walk.sum::<i32>().abs() > 8
    };
    assert_eq!(total.read(), [(1..=2000).filter(strays).count() as u64]);
}

#[test]
pub fn math_library() {
    let inputs: Vec<f64> = random_fractions(1, 500).into_iter().map(|value| value * 40.0).collect();
    let (math, out) = (kernel("math"), Buffer::<f64>::zeroed(16 * 500));
    math.run(4, 128, &[500, Buffer::new(&inputs).address, out.address]);
    for (&x, results) in inputs.iter().zip(out.read().chunks(16)) {
        let f = x as f32;
        let doubles = [x.exp(), x.ln(), x.sin(), (x * 1e12).cos(), x.powf(2.5), x.atan(), x.cbrt(), 1e9 % x];
        let singles = [f.exp(), f.ln(), f.sin(), (f * 1e12).cos(), f.powf(2.5), f.atan(), f.tanh(), f.hypot(3.0)];
        for (index, expected) in doubles.into_iter().chain(singles.map(f64::from)).enumerate() {
            let tolerance = expected.abs() * if index < 8 { 1e-15 } else { 6e-7 };
            assert!((results[index] - expected).abs() <= tolerance, "function {index} of {x}: {}", results[index]);
        }
    }
}
