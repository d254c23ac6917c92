//! Loops and sections. libgomp has a name for each mix of schedule, order, counter type and combination.

use std::ffi::c_void;

use ferry_abi::threads::{MONOTONIC, ORDERED, Schedule};

use super::reductions::Descriptor;
use super::teams::parallel_after;
use crate::front::array;
use crate::pool::current;
use crate::report::fail;
use crate::settings::SCHEDULE_MONOTONIC;
use crate::share::{Doacross, Loop, Values};
use crate::team::{Body, Member};

const RUNTIME: u32 = Schedule::Runtime as u32;
const STATIC: u32 = Schedule::Static as u32;
const DYNAMIC: u32 = Schedule::Dynamic as u32;
const GUIDED: u32 = Schedule::Guided as u32;
const DEEPEST_DOACROSS: usize = 16;

/// Where a bound of the next chunk goes. Without them GCC's code divides the loop itself.
type Out<'a> = Option<&'a mut u64>;
/// The size of the zeroed memory that all members are to share, and then its address.
type Memory<'a> = Option<&'a mut usize>;

fn begin(member: &'static Member, values: Values, schedule: u32, chunk: u64) {
    let chunks = Some(Loop::start(member, 0..values.count, schedule, chunk));
    let mut foreign = member.foreign();
    (foreign.values, foreign.chunks) = (values, chunks);
}

#[inline]
fn next_chunk() -> Option<[u64; 2]> {
    let foreign = &mut *current().foreign();
    let chunks = foreign.chunks.as_mut()?;
    chunks.advance().then(|| [chunks.begin, chunks.end].map(|iteration| foreign.values.at(iteration)))
}

fn next(from: Out, to: Out) -> bool {
    let (Some(from), Some(to)) = (from, to) else { return true };
    next_chunk().map(|chunk| [*from, *to] = chunk).is_some()
}

fn start(values: Values, schedule: u32, chunk: u64, from: Out, to: Out) -> bool {
    if from.is_some() {
        begin(current(), values, schedule, chunk);
    }
    next(from, to)
}

/// The schedule of `GOMP_loop_start` is an `omp_sched_t`, in which `auto` means a nonmonotonic `runtime`.
fn decode(schedule: u64) -> u32 {
    let kind = schedule as u32 & !SCHEDULE_MONOTONIC;
    let monotonic = if schedule as u32 & SCHEDULE_MONOTONIC != 0 { MONOTONIC } else { 0 };
    monotonic | if kind == Schedule::Auto as u32 { RUNTIME } else { kind }
}

fn prepare(reductions: Option<Descriptor>, memory: Memory) {
    let member = current();
    reductions.inspect(|reductions| reductions.share(member));
    if let Some(memory) = memory {
        let slot = member.enter_slot();
        member.foreign().slot = slot;
        *memory = slot.map_or_else(|| crate::share::zeroed(*memory), |slot| slot.memory(*memory)).addr();
    }
}

fn start_doacross(counts: &[u64], schedule: u32, chunk: u64, from: Out, to: Out) -> bool {
    if counts.len() > DEEPEST_DOACROSS {
        fail(format_args!(
            "a loop that GCC has compiled has 'ordered({})'; the limit is {DEEPEST_DOACROSS}",
            counts.len()
        ));
    }
    let total = counts.iter().fold(1_u64, |total, &count| total.saturating_mul(count));
    let doacross = Doacross::start(current(), total).map(|doacross| (doacross, counts.to_vec()));
    current().foreign().doacross = doacross;
    start(Values::up_to(counts[0]), schedule | MONOTONIC, chunk, from, to)
}

/// `index` gives the iteration of each loop.
fn with_iteration(index: impl Fn(usize) -> u64, action: fn(&Doacross, u64)) {
    if let Some((doacross, counts)) = &current().foreign().doacross {
        let add = |number: u64, (level, &count)| (index(level) < count).then(|| number * count + index(level));
        counts.iter().enumerate().try_fold(0, add).inspect(|&number| action(doacross, number));
    }
}

fn begin_sections(member: &'static Member, count: u32) {
    begin(member, Values::up_to(count.into()), DYNAMIC | MONOTONIC, 1);
}

/// Sections count from 1. A member that is alone gets all as one chunk, and so takes that apart.
fn next_section() -> u32 {
    let foreign = &mut *current().foreign();
    let Some(chunks) = &mut foreign.chunks else { return 0 };
    if chunks.begin == chunks.end && !chunks.advance() {
        return 0;
    }
    chunks.begin += 1;
    chunks.begin as u32
}

/// `$chunk` is the parameter for the chunk size, which a `runtime` schedule has not.
macro_rules! schedule {
    ($schedule:expr, [$($chunk:ident)?], $signed:ident, $unsigned:ident $(, $combined:ident)?) => {
        export! {
            fn $signed(first: i64, bound: i64, step: i64, $($chunk: u64,)? from: Out, to: Out) -> bool {
                start(Values::signed(first, bound, step), $schedule, schedule!(@chunk $($chunk)?), from, to)
            }

            fn $unsigned(rises: bool, first: u64, bound: u64, step: u64, $($chunk: u64,)? from: Out, to: Out) -> bool {
                start(Values::unsigned(rises, first, bound, step), $schedule, schedule!(@chunk $($chunk)?), from, to)
            }
        }
        schedule!(@combined $schedule, [$($chunk)?] $(, $combined)?);
    };
    (@combined $schedule:expr, $chunk:tt) => {};
    (@combined $schedule:expr, [$($chunk:ident)?], $name:ident) => {
        export! {
            fn $name(body: Body, data: *mut c_void, threads: u32, first: i64, bound: i64, step: i64, $($chunk: u64,)? flags: u32) {
                let (values, chunk) = (Values::signed(first, bound, step), schedule!(@chunk $($chunk)?));
                parallel_after(|member| begin(member, values, $schedule, chunk), body, data, threads, flags)
            }
        }
    };
    (@doacross $schedule:expr, [$($chunk:ident)?], $($name:ident)|+) => {
        export! {
            fn $($name)|+(depth: u32, counts: *const u64, $($chunk: u64,)? from: Out, to: Out) -> bool {
                start_doacross(array(counts, depth), $schedule, schedule!(@chunk $($chunk)?), from, to)
            }
        }
    };
    (@chunk) => { 0 };
    (@chunk $chunk:ident) => { $chunk };
}

#[rustfmt::skip]
mod starts {
    use super::*;

    schedule!(STATIC, [chunk], GOMP_loop_static_start, GOMP_loop_ull_static_start);
    schedule!(DYNAMIC | MONOTONIC, [chunk], GOMP_loop_dynamic_start, GOMP_loop_ull_dynamic_start,
        GOMP_parallel_loop_dynamic);
    schedule!(GUIDED, [chunk], GOMP_loop_guided_start, GOMP_loop_ull_guided_start, GOMP_parallel_loop_guided);
    schedule!(RUNTIME | MONOTONIC, [], GOMP_loop_runtime_start, GOMP_loop_ull_runtime_start,
        GOMP_parallel_loop_runtime);
    schedule!(DYNAMIC, [chunk], GOMP_loop_nonmonotonic_dynamic_start, GOMP_loop_ull_nonmonotonic_dynamic_start,
        GOMP_parallel_loop_nonmonotonic_dynamic);
    schedule!(GUIDED, [chunk], GOMP_loop_nonmonotonic_guided_start, GOMP_loop_ull_nonmonotonic_guided_start,
        GOMP_parallel_loop_nonmonotonic_guided);
    schedule!(RUNTIME, [], GOMP_loop_nonmonotonic_runtime_start, GOMP_loop_ull_nonmonotonic_runtime_start,
        GOMP_parallel_loop_nonmonotonic_runtime);
    schedule!(RUNTIME, [], GOMP_loop_maybe_nonmonotonic_runtime_start, GOMP_loop_ull_maybe_nonmonotonic_runtime_start,
        GOMP_parallel_loop_maybe_nonmonotonic_runtime);
    schedule!(STATIC | ORDERED, [chunk], GOMP_loop_ordered_static_start, GOMP_loop_ull_ordered_static_start);
    schedule!(DYNAMIC | ORDERED, [chunk], GOMP_loop_ordered_dynamic_start, GOMP_loop_ull_ordered_dynamic_start);
    schedule!(GUIDED | ORDERED, [chunk], GOMP_loop_ordered_guided_start, GOMP_loop_ull_ordered_guided_start);
    schedule!(RUNTIME | ORDERED, [], GOMP_loop_ordered_runtime_start, GOMP_loop_ull_ordered_runtime_start);
    schedule!(@doacross STATIC, [chunk], GOMP_loop_doacross_static_start | GOMP_loop_ull_doacross_static_start);
    schedule!(@doacross DYNAMIC, [chunk], GOMP_loop_doacross_dynamic_start | GOMP_loop_ull_doacross_dynamic_start);
    schedule!(@doacross GUIDED, [chunk], GOMP_loop_doacross_guided_start | GOMP_loop_ull_doacross_guided_start);
    schedule!(@doacross RUNTIME, [], GOMP_loop_doacross_runtime_start | GOMP_loop_ull_doacross_runtime_start);
}

export! {
    /// GCC calls it for `schedule(auto)`, with a body that divides the loop itself and never ends it. The flags come
    /// in place of the chunk size.
    fn GOMP_parallel_loop_static(body: Body, data: *mut c_void, threads: u32, _first: i64, _bound: i64, _step: i64, flags: u32) {
        parallel_after(|_| {}, body, data, threads, flags)
    }

    fn GOMP_loop_start(
        first: i64, bound: i64, step: i64, schedule: u64, chunk: u64, from: Out, to: Out,
        reductions: Option<Descriptor>, memory: Memory
    ) -> bool {
        prepare(reductions, memory);
        start(Values::signed(first, bound, step), decode(schedule), chunk, from, to)
    }

    fn GOMP_loop_ull_start(
        rises: bool, first: u64, bound: u64, step: u64, schedule: u64, chunk: u64, from: Out, to: Out,
        reductions: Option<Descriptor>, memory: Memory
    ) -> bool {
        prepare(reductions, memory);
        start(Values::unsigned(rises, first, bound, step), decode(schedule), chunk, from, to)
    }

    fn GOMP_loop_ordered_start(
        first: i64, bound: i64, step: i64, schedule: u64, chunk: u64, from: Out, to: Out,
        reductions: Option<Descriptor>, memory: Memory
    ) -> bool {
        prepare(reductions, memory);
        start(Values::signed(first, bound, step), decode(schedule) | ORDERED, chunk, from, to)
    }

    fn GOMP_loop_ull_ordered_start(
        rises: bool, first: u64, bound: u64, step: u64, schedule: u64, chunk: u64, from: Out, to: Out,
        reductions: Option<Descriptor>, memory: Memory
    ) -> bool {
        prepare(reductions, memory);
        start(Values::unsigned(rises, first, bound, step), decode(schedule) | ORDERED, chunk, from, to)
    }

    fn GOMP_loop_doacross_start | GOMP_loop_ull_doacross_start(
        depth: u32, counts: *const u64, schedule: u64, chunk: u64, from: Out, to: Out,
        reductions: Option<Descriptor>, memory: Memory
    ) -> bool {
        prepare(reductions, memory);
        start_doacross(array(counts, depth), decode(schedule), chunk, from, to)
    }

    fn GOMP_loop_static_next | GOMP_loop_dynamic_next | GOMP_loop_guided_next | GOMP_loop_runtime_next
        | GOMP_loop_nonmonotonic_dynamic_next | GOMP_loop_nonmonotonic_guided_next
        | GOMP_loop_nonmonotonic_runtime_next | GOMP_loop_maybe_nonmonotonic_runtime_next
        | GOMP_loop_ordered_static_next | GOMP_loop_ordered_dynamic_next | GOMP_loop_ordered_guided_next
        | GOMP_loop_ordered_runtime_next
        | GOMP_loop_ull_static_next | GOMP_loop_ull_dynamic_next | GOMP_loop_ull_guided_next
        | GOMP_loop_ull_runtime_next | GOMP_loop_ull_nonmonotonic_dynamic_next | GOMP_loop_ull_nonmonotonic_guided_next
        | GOMP_loop_ull_nonmonotonic_runtime_next | GOMP_loop_ull_maybe_nonmonotonic_runtime_next
        | GOMP_loop_ull_ordered_static_next | GOMP_loop_ull_ordered_dynamic_next | GOMP_loop_ull_ordered_guided_next
        | GOMP_loop_ull_ordered_runtime_next(from: Out, to: Out) -> bool {
        next(from, to)
    }

    fn GOMP_loop_end | GOMP_loop_end_cancel | GOMP_sections_end | GOMP_sections_end_cancel() -> bool {
        current().end_foreign();
        current().barrier()
    }

    fn GOMP_loop_end_nowait | GOMP_sections_end_nowait() {
        current().end_foreign()
    }

    fn GOMP_ordered_start() {
        current().await_turn()
    }

    /// The turn passes when the chunk ends.
    fn GOMP_ordered_end() {}

    fn GOMP_doacross_post | GOMP_doacross_ull_post(indices: *const u64) {
        with_iteration(|level| *indices.add(level), Doacross::post)
    }

    /// These are variadic, which stable Rust cannot define. Linux's calling conventions pass such integers like any
    /// others, and only those that exist are used.
    fn GOMP_doacross_wait | GOMP_doacross_ull_wait(
        a: u64, b: u64, c: u64, d: u64, e: u64, f: u64, g: u64, h: u64,
        i: u64, j: u64, k: u64, l: u64, m: u64, n: u64, o: u64, p: u64
    ) {
        let indices: [u64; DEEPEST_DOACROSS] = [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p];
        with_iteration(|level| indices[level], Doacross::wait)
    }

    fn GOMP_parallel_sections(body: Body, data: *mut c_void, threads: u32, count: u32, flags: u32) {
        parallel_after(|member| begin_sections(member, count), body, data, threads, flags)
    }

    fn GOMP_sections_start(count: u32) -> u32 {
        begin_sections(current(), count);
        next_section()
    }

    fn GOMP_sections2_start(count: u32, reductions: Option<Descriptor>, memory: Memory) -> u32 {
        prepare(reductions, memory);
        GOMP_sections_start(count)
    }

    fn GOMP_sections_next() -> u32 {
        next_section()
    }

    fn GOMP_scope_start(reductions: Option<Descriptor>) {
        prepare(reductions, None)
    }
}
