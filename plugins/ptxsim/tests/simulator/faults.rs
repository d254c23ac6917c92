//! Each kind of fault, with its error code and its report.

use crate::harness::*;
use cudarc::driver::sys::CUresult::{self, *};
use ferry_ptxsim::driver::*;
use ferry_ptxsim::extension::*;

const LOAD: &str = "ld.global.u64 %d0, [%p];";

fn expect_fault(declarations: &str, body: &str, argument: fn() -> u64, code: CUresult, report: &str) {
    let kernel = Module::load(&module_text(declarations, body)).kernel("test");
    assert_eq!(kernel.launch([1; 3], [64, 1, 1], &[argument()]), CUDA_SUCCESS);
    assert_eq!(call!(cuCtxSynchronize()), code, "{}", last_fault());
    let fault = last_fault();
    assert!(fault.starts_with("app.c:7: ") && fault.contains("in kernel `test`") && fault.contains(report), "{fault}");
    assert_eq!(call!(cuMemAlloc_v2(&mut 0, 8)), code, "the fault must be sticky");
}

macro_rules! faults {
    ($($name:ident: $declarations:expr, $body:expr, $argument:expr => $code:ident, $report:expr;)*) => {$(
        #[test]
        fn $name() {
            isolated(concat!("faults::", stringify!($name)), &[("FERRY_SIM_DEVICES", "2")], || {
                expect_fault($declarations, $body, || $argument, $code, $report)
            });
        }
    )*};
}

fn allocation(bytes: usize) -> u64 {
    Buffer::<u8>::zeroed(bytes).address
}

/// Ten doubles of `a`, whose host address is 0x5000, in a pool that also holds `b`.
fn mapped() -> u64 {
    let pool = allocation(4096);
    ferry_sim_pool(pool, 4096);
    call!(ferry_sim_name_range(pool + 256, 80, 0x5000, 8, b"a".as_ptr(), 1));
    call!(ferry_sim_name_range(pool + 368, 80, 0x6000, 8, b"b".as_ptr(), 1));
    pool + 256
}

fn after(address: u64, action: impl FnOnce(u64)) -> u64 {
    action(address);
    address
}

fn on_other_device() -> u64 {
    use_device(1);
    after(allocation(8), |_| use_device(0))
}

const HEAP: &str = ".extern .func (.param .b64 r) malloc(.param .b64 n); .extern .func free(.param .b64 p);";

faults! {
    past_the_end: "", "mad.wide.u32 %d0, %t, 4, %p; st.global.u32 [%d0], 1;", allocation(252)
        => CUDA_ERROR_ILLEGAL_ADDRESS,
        "1 byte past a device allocation of 252 bytes\n  in kernel `test`, block (0, 0, 0), thread (63, 0, 0)";
    straddling_the_end: "", LOAD, allocation(13) + 8 => CUDA_ERROR_ILLEGAL_ADDRESS, "1 byte past a device allocation";
    before_the_start: "", LOAD, allocation(64) - 16 => CUDA_ERROR_ILLEGAL_ADDRESS, "16 bytes before a device allocation";
    after_free: "", LOAD, after(allocation(64), |address| ok!(cuMemFree_v2(address)))
        => CUDA_ERROR_ILLEGAL_ADDRESS, "freed memory: it was a device allocation of 64 bytes";
    past_a_mapped_section: "", LOAD, mapped() + 96
        => CUDA_ERROR_ILLEGAL_ADDRESS, "3 elements past the mapped section of `a`";
    before_a_mapped_section: "", LOAD, mapped() - 8
        => CUDA_ERROR_ILLEGAL_ADDRESS, "1 element before the mapped section of `a`";
    after_unmapping: "", LOAD, after(mapped(), |address| ferry_sim_free_range(address, 112))
        => CUDA_ERROR_ILLEGAL_ADDRESS, "freed memory: it was the mapped section of `a`";
    host_address_of_mapped_data: "", LOAD, after(0x6008, |_| _ = mapped())
        => CUDA_ERROR_ILLEGAL_ADDRESS, "the host's `b`, in place of its device copy";
    host_memory: "", LOAD, Box::into_raw(Box::new(0_u64)) as u64
        => CUDA_ERROR_ILLEGAL_ADDRESS, "host memory that was never mapped";
    null_pointer: "", LOAD, 0 => CUDA_ERROR_ILLEGAL_ADDRESS, "illegal read of 8 bytes at 0x0: the address is a null pointer";
    unwritten_pointer: "", ".local .b64 slot; ld.local.u64 %p, [slot]; st.u32 [%p], 0;", 0
        => CUDA_ERROR_ILLEGAL_ADDRESS, "a pointer that nothing has written";
    other_device: "", LOAD, on_other_device() => CUDA_ERROR_ILLEGAL_ADDRESS, "memory of device 1";
    past_a_variable: ".global .b32 table[3];", "ld.global.u32 %r0, [table+12];", 0
        => CUDA_ERROR_ILLEGAL_ADDRESS, "1 byte past the variable `table`";
    misaligned: "", LOAD, allocation(64) + 4 => CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned read of 8 bytes";
    misaligned_vector: "", "st.v2.u64 [%p], {%p, %p};", allocation(64) + 8
        => CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned write of 16 bytes";
    past_shared: ".shared .b32 tile[63];", "mov.u32 %r0, tile; mad.lo.u32 %r0, %t, 4, %r0; st.shared.u32 [%r0], 1;", 0
        => CUDA_ERROR_ILLEGAL_ADDRESS, "the shared variable `tile`: it has 252 bytes, and 256 are needed";
    shared_as_global: ".shared .b64 s;", "cvta.shared.u64 %p, s; ld.global.u64 %d0, [%p];", 0
        => CUDA_ERROR_ILLEGAL_ADDRESS, "shared memory, used in the wrong state space";
    past_local: "", ".local .b32 own[2]; st.local.u32 [own+8], 1;", 0
        => CUDA_ERROR_ILLEGAL_ADDRESS, "outside the thread's live stack";
    local_of_another_thread: ".shared .b64 s;",
        ".local .b64 own; cvta.local.u64 %d0, own; st.shared.u64 [s], %d0; bar.sync 0;
         ld.shared.u64 %d1, [s]; ld.u64 %d2, [%d1];", 0
        => CUDA_ERROR_ILLEGAL_ADDRESS, "another thread's local memory";
    atomic_on_local: "", ".local .b32 own; cvta.local.u64 %d0, own; red.add.u32 [%d0], 1;", 0
        => CUDA_ERROR_ILLEGAL_ADDRESS, "local memory, which has no atomics";
    endless_recursion: ".func again() { call again; ret; }", "call again;", 0
        => CUDA_ERROR_LAUNCH_FAILED, "stack overflow: a thread's stack has 1024 bytes";
    huge_alloca: "", "alloca.u64 %d0, %p;", 2000 => CUDA_ERROR_LAUNCH_FAILED, "stack overflow";
    divergent_barrier: "", "setp.lt.u32 %q0, %t, 5; @%q0 bra other; bar.sync 0; ret; other: bar.sync 0;", 0
        => CUDA_ERROR_ILLEGAL_INSTRUCTION, "divergent barrier";
    unreachable_count: "", "bar.sync 1, 96;", 0 => CUDA_ERROR_LAUNCH_FAILED, "deadlock";
    lane_outside_its_mask: "", "shfl.sync.idx.b32 %r0, %t, 0, 31, 0xffff;", 0
        => CUDA_ERROR_ILLEGAL_INSTRUCTION, "lane 16 runs `shfl.sync.idx.b32`, but is not in 0x0000ffff";
    member_never_arrives: "", "setp.lt.u32 %q0, %t, 5; @%q0 bar.warp.sync -1; barrier.sync 0;", 0
        => CUDA_ERROR_ILLEGAL_INSTRUCTION, "some lanes of 0xffffffff never reach `bar.warp.sync`";
    wild_call: "", "shape: .callprototype _ (); call %p, (), shape;", 64
        => CUDA_ERROR_INVALID_PC, "which is no device function";
    wrong_prototype: ".func f(.param .b32 x) { ret; }", "shape: .callprototype _ (); mov.u64 %p, f; call %p, (), shape;", 0
        => CUDA_ERROR_INVALID_PC, "`f` does not match the call's prototype";
    wild_switch: "", "table: .branchtargets end; brx.idx %t, table; end: ret;", 0
        => CUDA_ERROR_LAUNCH_FAILED, "has 1 targets, but its index is 1";
    double_free: HEAP, "call (%d0), malloc, (24); call free, (%d0); call free, (%d0);", 0
        => CUDA_ERROR_LAUNCH_FAILED, "freed memory: it was a device allocation of 24 bytes from malloc";
    trap_in_a_library: ".func stop() { trap; }", "call stop;", 0 => CUDA_ERROR_LAUNCH_FAILED, "the kernel trapped";
}

#[test]
fn printing_and_assertions() {
    let output = isolated("faults::printing_and_assertions", &[], || {
        let module = Module::load(&nvcc("features.cu"));
        module.kernel("print").run(1, 1, &[-3_i64 as u64]);
        module.kernel("check_positive").run(1, 1, &[1]);
        module.kernel("check_positive").launch([1; 3], [1; 3], &[0]);
        assert_eq!(call!(cuCtxSynchronize()), CUDA_ERROR_ASSERT);
        assert!(last_fault().contains("features.cu:") && last_fault().contains("`n > 0` failed"), "{}", last_fault());
    });
    assert!(output.contains("<-3|ab   |2.50|1099511627776|0xff|z|%|   7>\n"), "{output}");
}

#[test]
fn invalid_ptx_is_refused_with_its_line() {
    for (body, log) in [
        ("frobnicate.u32 %r0;", "does not know this instruction"),
        ("add.u32.wild %r0, %r0, 1;", "the modifier .wild"),
        ("add.u32 %r0, %d0, 1;", "`%d0` is .b64, but .u32 is needed"),
        ("add.u32 %r0, %f0, 1;", "`%f0` is .f32, but .u32 is needed"),
        ("add.f32 %f0, %f0, 1;", "the constant is not of type .f32"),
        ("add.u32 %r0, %r1;", "it takes 3 operands, not 2"),
        ("add.u32 %r0, %r4, 1;", "`%r4` is not declared"),
        ("shl.b64 %d0, %d0, %d1;", "but .u32 is needed"),
        ("div.f32 %f0, %f0, %f0;", "rounding modifier"),
        ("cvt.f32.s32 %f0, %r0;", "rounding modifier"),
        ("atom.add.s64 %d0, [%p], 1;", "its type must be one of"),
        ("atom.local.add.u32 %r0, [%p], 1;", "only global and shared memory"),
        ("ld.shared.u32 %r0, [argument];", "another state space"),
        ("bra nowhere;", "`nowhere` is not declared"),
        ("call absent;", "declared, but not defined"),
        ("mov.u32 %r0 %r1;", "expected `;`, found `%r1`"),
        ("// é", "ASCII"),
    ] {
        let error = Module::try_load(&module_text(".extern .func absent();", body)).err().expect(body);
        assert!(error.contains("line 10;") && error.contains(log), "{body}: {error}");
    }
}

#[test]
fn truncated_ptx_is_refused() {
    let text = module_text("", "/* a */ @!%q0 ld.v2.f32 {%f0, %f1}, [%p+-8]; mov.f32 %f0, 1.5e-3;");
    assert!(Module::try_load(&text).is_ok());
    for length in text.find(".entry").unwrap() + 1..text.len() {
        assert!(Module::try_load(&text[..length]).is_err_and(|log| log.contains("error")), "{}", &text[..length]);
    }
}
