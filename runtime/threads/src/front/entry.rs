//! The entry points that Ferry's code calls.

use std::ffi::{c_int, c_void};

use ferry_abi::threads::ForkFlags;

use crate::pool::current;
use crate::team::reduce::{Combiner, Reduction};
use crate::team::{Body, Job, Request, part_of};

#[unsafe(no_mangle)]
unsafe extern "C" fn ferry_fork(
    body: Body,
    data: *mut c_void,
    flags: ForkFlags,
    teams: c_int,
    threads: c_int,
    thread_limit: c_int,
    work: u64,
) {
    let [teams, threads, thread_limit] = [teams, threads, thread_limit].map(|size| size.max(0) as u32);
    // SAFETY: the fork returns when the body has.
    current().fork(&Request { flags, teams, threads, thread_limit, work }, unsafe { Job::new(body, data) });
}

#[unsafe(no_mangle)]
extern "C" fn ferry_share(range: &mut [u64; 2], flags: ForkFlags, mut begin: u64, mut end: u64) {
    let member = current();
    let shape = member.shape();
    let mut narrow = |parts, index| {
        let part = part_of(end.saturating_sub(begin), parts, index);
        (begin, end) = (begin + part.start, begin + part.end);
    };
    if flags.contains(ForkFlags::TEAMS) {
        narrow(shape.group.count, shape.group.number);
    }
    if flags.contains(ForkFlags::THREADS) {
        narrow(shape.size, member.number);
    }
    *range = [begin, end];
}

#[unsafe(no_mangle)]
extern "C" fn ferry_threads_are_free() -> c_int {
    current().shape().threads_are_free.into()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ferry_reduce(
    shared: *mut u8,
    private: *mut u8,
    size: usize,
    count: usize,
    combiner: Combiner,
    flags: ForkFlags,
) {
    // SAFETY: the entry point's contract.
    unsafe { current().reduce(Reduction { shared, combiner, size, count }, private, flags.contains(ForkFlags::TEAMS)) }
}

#[unsafe(no_mangle)]
extern "C" fn ferry_barrier() -> c_int {
    current().barrier().into()
}
