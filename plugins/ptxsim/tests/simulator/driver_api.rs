//! Devices, memory, streams and the rules of the driver API.

use crate::harness::*;
use cudarc::driver::sys::{CUlimit, CUresult::*, CUstream};
use ferry_ptxsim::driver::*;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

const INCREMENT: &str = "red.add.u32 [%p], 1;";
/// Sets word 0, and waits for word 1.
const ASK_HOST: &str = "st.release.sys.u32 [%p], 1;
    wait: ld.acquire.sys.u32 %r0, [%p+4]; setp.eq.u32 %q0, %r0, 0; @%q0 bra wait; st.u32 [%p], %r0;";

fn stream() -> CUstream {
    let mut stream = null_mut();
    ok!(cuStreamCreate(&mut stream, 1));
    stream
}

fn kernel_on_new_stream(body: &str) -> Kernel {
    let kernel = Module::load(&module_text("", body)).kernel("test");
    Kernel { stream: stream(), ..kernel }
}

fn pinned_words() -> (&'static [AtomicU32; 2], u64) {
    let mut pointer = null_mut();
    ok!(cuMemHostAlloc(&mut pointer, 8, 0));
    // SAFETY: the memory is never freed.
    let words = unsafe { &*pointer.cast::<[AtomicU32; 2]>() };
    words.iter().for_each(|word| word.store(0, SeqCst));
    (words, pointer as u64)
}

fn wait_for_request(words: &[AtomicU32; 2]) {
    while words[0].load(SeqCst) == 0 {
        std::thread::yield_now();
    }
}

/// Tests in which the order of work matters, which another test's synchronisation would disturb.
macro_rules! isolated_tests {
    ($(fn $name:ident($($variable:ident = $value:literal),*) $body:block)*) => {$(
        #[test]
        fn $name() {
            isolated(concat!("driver_api::", stringify!($name)), &[$((stringify!($variable), $value)),*], || $body);
        }
    )*};
}

isolated_tests! {
    fn calls_need_a_driver_and_a_context() {
        assert_eq!(call!(cuMemAlloc_v2(&mut 0, 8)), CUDA_ERROR_NOT_INITIALIZED);
        ok!(cuInit(0));
        ok!(cuDevicePrimaryCtxRetain(&mut null_mut(), 0));
        assert_eq!(call!(cuMemAlloc_v2(&mut 0, 8)), CUDA_ERROR_INVALID_CONTEXT);
        assert_eq!(call!(cuDeviceGet(&mut 0, 1)), CUDA_ERROR_INVALID_DEVICE);
    }

    fn a_bad_setting_is_named(FERRY_SIM_MEMORY = "lots") {
        assert_eq!(call!(cuInit(0)), CUDA_ERROR_INVALID_VALUE);
        assert!(last_fault().starts_with("FERRY_SIM_MEMORY must be a number"));
    }

    fn memory_runs_out_and_comes_back(FERRY_SIM_MEMORY = "64M") {
        use_device(0);
        let (mut address, mut free) = (0, 0);
        for _ in 0..3 {
            ok!(cuMemAlloc_v2(&mut address, 40 << 20));
            assert_eq!(call!(cuMemAlloc_v2(&mut 0, 40 << 20)), CUDA_ERROR_OUT_OF_MEMORY);
            ok!(cuMemFree_v2(address));
        }
        assert_eq!(call!(cuMemFree_v2(address)), CUDA_ERROR_INVALID_VALUE);
        ok!(cuMemAlloc_v2(&mut address, 1 << 20));
        ok!(cuDevicePrimaryCtxRelease_v2(0));
        assert_eq!(call!(cuMemGetInfo_v2(&mut free, &mut 0)), CUDA_ERROR_CONTEXT_IS_DESTROYED);
        use_device(0);
        ok!(cuMemGetInfo_v2(&mut free, &mut 0));
        assert_eq!(free, 64 << 20);
    }

    fn devices_copy_to_each_other(FERRY_SIM_DEVICES = "2") {
        let mut contexts = [null_mut(); 2];
        let [first, second] = [0, 1].map(|device| {
            use_device(device);
            ok!(cuCtxGetCurrent(&mut contexts[device as usize]));
            Buffer::new(&[device + 5; 3])
        });
        ok!(cuMemcpyPeer(second.address, contexts[1], first.address, contexts[0], 8));
        assert_eq!(second.read(), [5, 5, 6]);
    }

    fn work_waits_until_it_is_needed() {
        let (producer, (words, host)) = (kernel_on_new_stream(INCREMENT), pinned_words());
        let (count, consumer, mut event) = (Buffer::<u32>::zeroed(1), stream(), null_mut());
        ok!(cuEventCreate(&mut event, 0));
        producer.launch([1; 3], [5, 1, 1], &[count.address]);
        assert_eq!(count.read(), [0], "a non-blocking stream is not ordered with the default one");
        ok!(cuEventRecord(event, producer.stream));
        ok!(cuStreamWaitEvent(consumer, event, 0));
        ok!(cuEventDestroy_v2(event));
        ok!(cuMemcpyDtoHAsync_v2(host as *mut c_void, count.address, 4, consumer));
        assert_eq!(words[0].load(SeqCst), 0);
        ok!(cuStreamSynchronize(consumer));
        assert_eq!(words[0].load(SeqCst), 5);
    }

    fn a_blocking_stream_is_ordered_with_the_default_one() {
        let (mut kernel, count) = (kernel_on_new_stream(INCREMENT), Buffer::<u32>::zeroed(1));
        ok!(cuStreamCreate(&mut kernel.stream, 0));
        ok!(cuMemsetD32_v2(count.address, 0x100, 1));
        kernel.launch([1; 3], [5, 1, 1], &[count.address]);
        ok!(cuStreamDestroy_v2(kernel.stream));
        assert_eq!(count.read(), [0x105]);
        assert_eq!(call!(cuStreamQuery(kernel.stream)), CUDA_ERROR_INVALID_HANDLE);
    }

    fn a_kernel_runs_beside_a_polling_host() {
        let (kernel, (words, host)) = (kernel_on_new_stream(ASK_HOST), pinned_words());
        kernel.launch([1; 3], [1; 3], &[host]);
        assert_eq!(call!(cuStreamQuery(kernel.stream)), CUDA_ERROR_NOT_READY);
        wait_for_request(words);
        words[1].store(42, SeqCst);
        while call!(cuStreamQuery(kernel.stream)) == CUDA_ERROR_NOT_READY {}
        assert_eq!(words[0].load(SeqCst), 42);
    }

    fn a_call_that_would_deadlock_fails(FERRY_SIM_DEADLOCK_MS = "50") {
        let (kernel, (words, host)) = (kernel_on_new_stream(ASK_HOST), pinned_words());
        let spare = Buffer::<u8>::zeroed(1);
        kernel.launch([1; 3], [1; 3], &[host]);
        wait_for_request(words);
        assert_eq!(call!(cuMemAlloc_v2(&mut 0, 8)), CUDA_ERROR_LAUNCH_TIMEOUT);
        assert_eq!(call!(cuMemFree_v2(spare.address)), CUDA_ERROR_LAUNCH_TIMEOUT);
        assert_eq!(last_fault(), "deadlock: cuMemFree waits for a running kernel, which waits for the host");
        words[1].store(1, SeqCst);
        ok!(cuStreamSynchronize(kernel.stream));
    }

    fn the_stack_limit_allows_deeper_calls() {
        let kernel = kernel_on_new_stream("alloca.u64 %d0, 50000; st.local.u8 [%d0+49999], 1; red.add.u32 [%p], 1;");
        let count = Buffer::<u32>::zeroed(1);
        ok!(cuCtxSetLimit(CUlimit::CU_LIMIT_STACK_SIZE, 64 << 10));
        kernel.run(1, 40, &[count.address]);
        assert_eq!(count.read(), [40]);
    }
}

#[test]
fn copies_are_checked_and_fresh_memory_is_poisoned() {
    use_device(0);
    let (mut address, mut bytes) = (0, [0_u8; 9]);
    ok!(cuMemAlloc_v2(&mut address, 8));
    assert!(address >> 48 != 0, "the host must not be able to use a device address");
    ok!(cuMemsetD8_v2(address + 1, 7, 2));
    ok!(cuMemcpyDtoH_v2(bytes.as_mut_ptr().cast(), address, 4));
    assert_eq!(bytes[..4], [0xfb, 7, 7, 0xfb]);
    assert_eq!(call!(cuMemcpyDtoH_v2(bytes.as_mut_ptr().cast(), address, 9)), CUDA_ERROR_INVALID_VALUE);
    assert_eq!(call!(cuMemcpyHtoD_v2(bytes.as_ptr() as u64, bytes.as_ptr().cast(), 1)), CUDA_ERROR_INVALID_VALUE);
}

#[test]
fn a_pageable_source_may_change_at_once() {
    use_device(0);
    let (buffer, stream, mut source) = (Buffer::<u32>::zeroed(1), stream(), 1_u32);
    ok!(cuMemcpyHtoDAsync_v2(buffer.address, (&raw const source).cast(), 4, stream));
    source += 1;
    ok!(cuStreamSynchronize(stream));
    assert_eq!((buffer.read()[0], source), (1, 2));
}

#[test]
fn a_host_function_runs_in_order_and_may_not_call_the_driver() {
    unsafe extern "C" fn record(words: *mut c_void) {
        // SAFETY: the test passes its pinned words.
        let words = unsafe { &*words.cast::<[AtomicU32; 2]>() };
        words[1].store(words[0].load(SeqCst) + call!(cuCtxSynchronize()) as u32, SeqCst);
    }
    let (kernel, (words, host)) = (kernel_on_new_stream(INCREMENT), pinned_words());
    kernel.launch([1; 3], [3, 1, 1], &[host]);
    ok!(cuLaunchHostFunc(kernel.stream, Some(record), host as *mut c_void));
    ok!(cuStreamSynchronize(kernel.stream));
    assert_eq!(words[1].load(SeqCst), 3 + CUDA_ERROR_NOT_PERMITTED as u32);
}

#[test]
fn launches_take_a_parameter_buffer_and_check_their_shape() {
    let (kernel, count) = (kernel_on_new_stream(INCREMENT), Buffer::<u32>::zeroed(1));
    let size = 8_usize;
    let mut extra =
        [1, (&raw const count.address).addr(), 2, (&raw const size).addr(), 0].map(|word| word as *mut c_void);
    ok!(cuLaunchKernel(kernel.function, 2, 1, 1, 3, 1, 1, 0, null_mut(), null_mut(), extra.as_mut_ptr()));
    assert_eq!(count.read(), [6]);
    assert_eq!(kernel.launch([0, 1, 1], [1; 3], &[0]), CUDA_ERROR_INVALID_VALUE);
    assert_eq!(kernel.launch([1; 3], [64, 32, 1], &[0]), CUDA_ERROR_INVALID_VALUE);
    assert_eq!(Kernel { shared_bytes: 50_000, ..kernel }.launch([1; 3], [1; 3], &[0]), CUDA_ERROR_INVALID_VALUE);
}

#[test]
fn a_function_pointer_works_in_another_module_until_unloading() {
    let library = Module::load(&format!(
        "{HEADER} .func (.reg .b32 y) triple(.reg .b32 x) {{ mul.lo.u32 y, x, 3; }} .global .u64 table = triple;"
    ));
    let (mut table, mut size) = (0, 0);
    ok!(cuModuleGetGlobal_v2(&mut table, &mut size, library.0, c"table".as_ptr()));
    let caller = kernel_on_new_stream(
        "shape: .callprototype (.reg .b32 _) _ (.reg .b32 _);
         ld.u64 %d0, [%p]; call (%r0), %d0, (14), shape; st.u32 [%p], %r0;",
    );
    caller.run(1, 1, &[table]);
    let mut result = 0_u32;
    ok!(cuMemcpyDtoH_v2((&raw mut result).cast(), table, 4));
    assert_eq!((result, size), (42, 8));
    ok!(cuModuleUnload(library.0));
    assert_eq!(call!(cuMemcpyDtoH_v2((&raw mut result).cast(), table, 4)), CUDA_ERROR_INVALID_VALUE);
}

#[test]
fn statistics() {
    let output = isolated("driver_api::statistics", &[("FERRY_SIM_STATS", "1")], || {
        let kernel = kernel_on_new_stream(
            "mad.wide.u32 %d0, %t, 8, %p; ld.u64 %d1, [%d0]; bar.sync 0; red.add.u32 [%p], 1; ret;",
        );
        kernel.run(1, 40, &[Buffer::<u64>::zeroed(40).address]);
    });
    let counts = "kernel test launches=1 warp_instructions=14 lane_instructions=280 sectors=12 barriers=2 atomics=40\n";
    assert!(output.contains(counts) && output.contains("driver cuLaunchKernel calls=1\n"), "{output}");
}

#[test]
fn a_strided_copy_moves_only_its_rows() {
    use cudarc::driver::sys::{CUDA_MEMCPY2D, CUmemorytype::*};
    use_device(0);
    let (buffer, rows) = (Buffer::<u8>::zeroed(7), [1_u8, 2, 3, 4]);
    let shape = CUDA_MEMCPY2D {
        srcXInBytes: 0,
        srcY: 0,
        srcMemoryType: CU_MEMORYTYPE_HOST,
        srcHost: rows.as_ptr().cast(),
        srcDevice: 0,
        srcArray: null_mut(),
        srcPitch: 2,
        dstXInBytes: 1,
        dstY: 0,
        dstMemoryType: CU_MEMORYTYPE_DEVICE,
        dstHost: null_mut(),
        dstDevice: buffer.address,
        dstArray: null_mut(),
        dstPitch: 4,
        WidthInBytes: 2,
        Height: 2,
    };
    ok!(cuMemcpy2DAsync_v2(&shape, null_mut()));
    assert_eq!(buffer.read(), [0, 1, 2, 0, 0, 3, 4]);
}
