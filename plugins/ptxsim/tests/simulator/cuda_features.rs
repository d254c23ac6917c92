//! Control flow, synchronisation and system calls in kernels from NVIDIA's compiler.

use crate::harness::*;
use std::sync::LazyLock;

fn kernel(name: &str) -> Kernel {
    static PTX: LazyLock<String> = LazyLock::new(|| nvcc("features.cu"));
    Module::load(&PTX).kernel(name)
}

#[test]
pub fn threads_know_their_place() {
    let (coordinates, out) = (kernel("coordinates"), Buffer::<u32>::zeroed(12 * 105));
    coordinates.run_shaped([2, 3, 2], [5, 7, 3], &[out.address]);
    let expected = (0..12).flat_map(|block| (0..105).map(move |thread| block << 16 | thread << 5 | (thread % 32)));
    assert_eq!(out.read(), expected.collect::<Vec<_>>());
}

#[test]
pub fn calls_of_every_kind() {
    let (calls, out) = (kernel("calls"), Buffer::<i32>::zeroed(4 * 90));
    calls.run(2, 45, &[out.address]);
    for (i, results) in (0..).zip(out.read().chunks(4)) {
        let (which, n) = (i as usize % 3, i % 12);
        let called = [[0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89][n as usize], 2 * n, n * n][which];
        let rotated = 999 * i + [232, 331, 241][which];
        assert_eq!(results, [called, rotated, (1..=i % 9).sum(), 5 * [-1, 10, -100][which]], "thread {i}");
    }
}

#[test]
pub fn lanes_exchange_values() {
    let (exchange, out) = (kernel("warp_exchange"), Buffer::<u32>::zeroed(9 * 32));
    exchange.run(1, 32, &[out.address]);
    for (lane, results) in (0..).zip(out.read().chunks(9)) {
        let up = if lane % 8 < 3 { lane } else { lane - 3 };
        let down = if lane % 16 > 12 { lane } else { lane + 3 };
        let half_sum = if lane < 16 { (0..16).sum() } else { (16..32).sum() };
        let crossed = if lane % 2 == 1 { (lane - 1) * (lane - 1) } else { 1000 + 2 * (lane + 1) };
        let expected = [up, down, lane ^ 5, lane & !3 | 2, 0x4924_9249, 2, 0xff << (lane & !7), half_sum, crossed];
        assert_eq!(results, expected, "lane {lane}");
    }
}

#[test]
pub fn lanes_reconverge_in_each_iteration() {
    let (reconverge, masks) = (kernel("reconverge"), Buffer::<u32>::zeroed(128));
    reconverge.run(1, 32, &[masks.address, Buffer::<i32>::zeroed(32).address]);
    assert_eq!(masks.read(), [u32::MAX; 128]);
}

#[test]
pub fn barriers_order_and_count() {
    let reverse = Kernel { shared_bytes: 4 * 70, ..kernel("reverse_block") };
    let (values, votes) = (Buffer::new(&(0..140).collect::<Vec<i32>>()), Buffer::<i32>::zeroed(2));
    reverse.run(2, 70, &[values.address, votes.address]);
    assert_eq!(values.read(), (0..70).rev().chain((70..140).rev()).collect::<Vec<_>>());
    assert_eq!(votes.read(), [3035, 35]);
}

#[test]
pub fn named_barriers_pair_warps() {
    let (named, out) = (kernel("named_barriers"), Buffer::<i32>::zeroed(32));
    named.run(1, 128, &[out.address]);
    assert_eq!(out.read(), (0..32).map(|lane| 10 * lane).collect::<Vec<_>>());
}

#[test]
pub fn a_spin_lock_works_within_and_between_warps() {
    let (locked, count) = (kernel("locked_count"), Buffer::<i32>::zeroed(1));
    locked.run(20, 200, &[Buffer::<i32>::zeroed(1).address, count.address]);
    assert_eq!(count.read(), [4000]);
}

#[test]
pub fn resident_blocks_may_wait_for_each_other() {
    let (turns, order) = (kernel("take_turns"), Buffer::<i32>::zeroed(240));
    turns.run(6, 40, &[Buffer::<i32>::zeroed(1).address, order.address]);
    assert_eq!(order.read(), (0..240).rev().collect::<Vec<_>>());
}

#[test]
pub fn atomics() {
    let (atomics, words, real) = (kernel("atomics"), Buffer::<i32>::zeroed(7), Buffer::<f64>::zeroed(1));
    atomics.run(3, 101, &[words.address, real.address]);
    let parity = (0..303).fold(0, |all, i| all ^ i);
    assert_eq!(words.read(), [-252, 252, 0xf_ffff, parity, 303 % 7, 7 - 303 % 7, 151.5_f32.to_bits() as i32]);
    assert_eq!(real.read(), [f64::from(302 * 303 / 2)]);
}

#[test]
pub fn the_heap_serves_and_refuses() {
    let (heap, out) = (kernel("heap"), Buffer::<i32>::zeroed(100));
    heap.run(2, 50, &[out.address]);
    assert_eq!(out.read(), (0..100).map(|i| 2 * i).collect::<Vec<_>>());
}
