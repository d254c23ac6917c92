//! The lock routines (18.9). Hints are ignored.

use std::ffi::c_int;
use std::mem::MaybeUninit;

use ferry_abi::export_api;

use crate::lock::{Lock, NestLock};
use crate::pool::current;

export_api! {
    fn omp_init_lock(lock: &mut MaybeUninit<Lock>) {
        lock.write(Lock::default());
    }

    fn omp_init_lock_with_hint(lock: &mut MaybeUninit<Lock>, _hint: c_int) {
        lock.write(Lock::default());
    }

    fn omp_destroy_lock(_lock: &Lock) {}

    fn omp_set_lock(lock: &Lock) {
        lock.acquire();
    }

    fn omp_unset_lock(lock: &Lock) {
        lock.release();
    }

    fn omp_test_lock(lock: &Lock) -> c_int {
        lock.try_acquire().into()
    }

    fn omp_init_nest_lock(lock: &mut MaybeUninit<NestLock>) {
        lock.write(NestLock::default());
    }

    fn omp_init_nest_lock_with_hint(lock: &mut MaybeUninit<NestLock>, _hint: c_int) {
        lock.write(NestLock::default());
    }

    fn omp_destroy_nest_lock(_lock: &NestLock) {}

    fn omp_set_nest_lock(lock: &NestLock) {
        lock.acquire(current().task().address(), true);
    }

    fn omp_unset_nest_lock(lock: &NestLock) {
        lock.release();
    }

    fn omp_test_nest_lock(lock: &NestLock) -> c_int {
        lock.acquire(current().task().address(), false) as c_int
    }
}
