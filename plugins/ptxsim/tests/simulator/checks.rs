//! The checker and the shuffled schedule, on PTX from NVIDIA's compiler. `testsuite/programs/check` has the findings.

use crate::harness::*;
use crate::{cuda_features as features, cuda_workloads as workloads};

fn correct_kernels() {
    features::calls_of_every_kind();
    features::lanes_exchange_values();
    features::barriers_order_and_count();
    features::named_barriers_pair_warps();
    features::a_spin_lock_works_within_and_between_warps();
    features::resident_blocks_may_wait_for_each_other();
    features::atomics();
    features::the_heap_serves_and_refuses();
    workloads::dot();
    workloads::matmul();
    workloads::spmv();
    workloads::histogram();
}

#[test]
fn correct_kernels_pass_in_any_order() {
    let settings = [("FERRY_CHECK", "1"), ("FERRY_SIM_SEED", "7")];
    isolated("checks::correct_kernels_pass_in_any_order", &settings, correct_kernels);
}

#[test]
fn a_seed_decides_the_order() {
    let order = |seed| {
        let settings = [("FERRY_SIM_SEED", seed), ("FERRY_SIM_THREADS", "1")];
        let output = isolated("checks::a_seed_decides_the_order", &settings, || {
            let body = "atom.add.u32 %r0, [%p], 1; mov.u32 %r1, %ctaid.x; mad.lo.u32 %r1, %r1, 96, %t;
                        mad.wide.u32 %d0, %r1, 4, %p; st.u32 [%d0+4], %r0;";
            let (kernel, out) =
                (Module::load(&module_text("", body)).kernel("test"), Buffer::<u32>::zeroed(1 + 11 * 96));
            kernel.run(11, 96, &[out.address]);
            let mut tickets = out.read().split_off(1);
            println!("order: {:?}", tickets.iter().step_by(32).collect::<Vec<_>>());
            tickets.sort_unstable();
            assert!(tickets.into_iter().eq(0..11 * 96), "each thread must run once");
        });
        output.split_once("order: ").unwrap().1.to_owned()
    };
    assert_eq!(order("1"), order("1"));
    assert_ne!(order("1"), order("2"));
    assert_ne!(order("1"), order(""));
}

/// Reads that change no record are skipped a warp at a time, which must not hide the write that follows.
#[test]
fn a_write_races_with_data_that_many_have_read() {
    let settings = [("FERRY_CHECK", "1"), ("FERRY_SIM_THREADS", "1")];
    isolated("checks::a_write_races_with_data_that_many_have_read", &settings, || {
        let body = "mad.wide.u32 %p, %t, 4, %p; ld.u32 %r0, [%p]; mov.u32 %r1, %ctaid.x; setp.eq.u32 %q0, %r1, 5;
                    @%q0 st.u32 [%p], %r1;";
        let (kernel, data) = (Module::load(&module_text("", body)).kernel("test"), Buffer::<u32>::zeroed(32));
        kernel.run(5, 32, &[data.address]);
        kernel.launch([6, 1, 1], [32, 1, 1], &[data.address]);
        call!(ferry_ptxsim::driver::cuCtxSynchronize());
        assert!(last_fault().starts_with("app.c:7: data race: a thread writes byte 0 of"), "{}", last_fault());
    });
}
