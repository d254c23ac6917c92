//! The entry points for teams, worksharing and tasks. The host runtime and the device library both define them,
//! except where a comment says "host only". Section numbers are OpenMP 5.2's.

crate::entry_points! {
    /// Host only. Runs `body(data)` on each member of a new league, team or both, as [`ForkFlags`] say, and returns
    /// when all are done and their reductions are complete. A size of 0 is the runtime's choice. `work` bounds the
    /// fork's cost in instructions, or is 0 if that is unknown or the program can tell which thread runs what: with
    /// little work, one member does it all.
    FORK = ferry_fork(
        body: Pointer, data: Pointer, flags: I32, teams: I32, threads: I32, thread_limit: I32, work: I64
    );
    /// Host only. Writes this member's contiguous part of `begin..end` to `range`, as two `u64`s. `flags` has `TEAMS`
    /// to share among the league, `THREADS` to share among the team, or both. Parts are in member order.
    SHARE = ferry_share(range: Pointer, flags: I32, begin: I64, end: I64);
    /// Host only. Whether the current team has, or but for its `work` would have had, more than one thread, or
    /// belongs to a league whose size the program left free.
    THREADS_ARE_FREE = ferry_threads_are_free() -> I32;
    /// Host only. Copies `count` private elements, and has `combiner(into, from)` add them to the shared ones, in
    /// member order, by the end of the team's next barrier or of the fork. With `TEAMS` in `flags` they are added
    /// to those of the whole league, by the end of its fork.
    REDUCE = ferry_reduce(shared: Pointer, private: Pointer, size: I64, count: I64, combiner: Pointer, flags: I32);
    /// Sets the `omp_proc_bind_t` of the calling thread's next fork.
    PROC_BIND = ferry_proc_bind(policy: I32);

    /// A team barrier (15.3.1). Returns 1 if the parallel region is cancelled.
    BARRIER = ferry_barrier() -> I32;
    /// Returns 1 on one thread of the team (11.1). It does not wait.
    SINGLE = ferry_single() -> I32;
    /// All threads of the team call it, and one passes 1: the others' `size` bytes at `data` become a copy of its.
    BROADCAST = ferry_broadcast(data: Pointer, size: I64, source: I32);
    /// `lock` is eight bytes that start as zero, or null for the unnamed region (15.2).
    CRITICAL_ENTER = ferry_critical_enter(lock: Pointer);
    CRITICAL_EXIT = ferry_critical_exit(lock: Pointer);
    /// One lock, for atomic constructs on types that have no atomic instructions.
    ATOMIC_ENTER = ferry_atomic_enter();
    ATOMIC_EXIT = ferry_atomic_exit();
    THREAD_NUM = ferry_omp_get_thread_num() -> I32;
    NUM_THREADS = ferry_omp_get_num_threads() -> I32;

    /// Starts to deal out the iterations `begin..end`. `state` is the caller's own [`LoopState`], `schedule` a
    /// [`Schedule`] with its modifier bits, and `chunk` 0 without a chunk size. The loop ends with no barrier.
    LOOP_START = ferry_loop_start(state: Pointer, begin: I64, end: I64, schedule: I32, chunk: I64);
    /// Puts the thread's next chunk in `state` and returns 1, or returns 0 and ends its part in the loop. Every
    /// thread goes on until it gets 0, which comes at once if the loop is cancelled.
    LOOP_NEXT = ferry_loop_next(state: Pointer) -> I32;
    /// In an [`ORDERED`] loop, waits until all earlier chunks are done (15.10.2). Outside one it does nothing.
    ORDERED_ENTER = ferry_ordered_enter();
    /// All threads call it before a doacross loop of `count` iterations (15.9.6), and pass on what it returns.
    DOACROSS_START = ferry_doacross_start(count: I64) -> Pointer;
    DOACROSS_POST = ferry_doacross_post(nest: Pointer, iteration: I64);
    DOACROSS_WAIT = ferry_doacross_wait(nest: Pointer, iteration: I64);
    /// All threads call it after the loop.
    DOACROSS_END = ferry_doacross_end(nest: Pointer);

    /// Makes a task, and returns its data for the caller to fill in. No other task is made before it is started.
    TASK_NEW = ferry_task_new(size: I64, align: I64) -> Pointer;
    /// Adds a [`Dependence`] to a task that is not yet started. A null address is `omp_all_memory`.
    TASK_DEPEND = ferry_task_depend(data: Pointer, address: Pointer, kind: I32);
    /// Makes a task that is not yet started detachable, and returns its `omp_event_handle_t`.
    TASK_DETACH = ferry_task_detach(data: Pointer) -> I64;
    /// Has `body(data)` run, as [`TaskFlags`] say. With a null body the task only orders others.
    TASK_START = ferry_task_start(data: Pointer, body: Pointer, flags: I32, priority: I32);
    TASKWAIT = ferry_taskwait();
    TASKYIELD = ferry_taskyield();
    TASKGROUP_BEGIN = ferry_taskgroup_begin();
    /// Waits for the group's tasks, then completes its reductions.
    TASKGROUP_END = ferry_taskgroup_end();
    /// Adds a reduction of `count` elements to the group just begun. `initializer(private, original)` and
    /// `combiner(into, from)` take one element.
    TASK_REDUCTION_ADD = ferry_task_reduction_add(
        original: Pointer, size: I64, count: I64, initializer: Pointer, combiner: Pointer
    );
    /// The calling thread's copy of the element at `address`, which is in the original or in any copy.
    TASK_REDUCTION_FIND = ferry_task_reduction_find(address: Pointer) -> Pointer;

    /// Cancels the innermost [`Cancel`] construct if `activate` is 1, and returns whether it is cancelled (16).
    CANCEL = ferry_cancel(construct: I32, activate: I32) -> I32;
    /// The `error` directive at run time (8.5). Both strings are NUL-terminated; `message` may be null.
    ERROR = ferry_error(place: Pointer, message: Pointer, fatal: I32);

    ALLOCATE = ferry_omp_aligned_alloc(align: I64, size: I64, allocator: I64) -> Pointer;
    FREE = ferry_omp_free(memory: Pointer, allocator: I64);
    /// For `uses_allocators`.
    INIT_ALLOCATOR = ferry_omp_init_allocator(space: I64, trait_count: I32, traits: Pointer) -> I64;
    DESTROY_ALLOCATOR = ferry_omp_destroy_allocator(allocator: I64);
}

bitflags::bitflags! {
    #[repr(transparent)]
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct ForkFlags: u32 {
        /// Starts a league of initial threads, as `teams` does, and as `target` does with one team. By default a
        /// league has a team for each of the host's threads; its teams then divide those threads among them.
        const TEAMS = 1;
        /// Starts a team, in each of the league's teams if `TEAMS` is set too.
        const THREADS = 2;
        /// Members never wait for each other and cannot be counted, as OpenACC's gangs: the body runs `teams` times
        /// if that is not 0, on any threads, and OpenMP's thread queries need not know of it.
        const INDEPENDENT = 4;
    }
}

/// The numbers of `omp_sched_t`, and two more.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Schedule {
    Runtime = 0,
    Static = 1,
    Dynamic = 2,
    Guided = 3,
    Auto = 4,
    /// Static, among the teams of the league. Any thread may run through its team's chunks by itself.
    Distribute = 5,
}

/// Each thread gets its chunks in rising order.
pub const MONOTONIC: u32 = 1 << 8;
pub const ORDERED: u32 = 1 << 9;

/// One thread's part in a scheduled loop.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct LoopState {
    /// The current chunk.
    pub begin: u64,
    pub end: u64,
    /// The runtime's own.
    pub private: [u64; 8],
}

/// An `omp_depend_t` is an address and then one of these, in eight bytes each. The numbers are libgomp's.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dependence {
    In = 1,
    Out = 2,
    InOut = 3,
    MutexInOutSet = 4,
    InOutSet = 5,
}

bitflags::bitflags! {
    #[repr(transparent)]
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct TaskFlags: u32 {
        /// The call returns only when the body has run.
        const UNDEFERRED = 1;
        const FINAL = 2;
    }
}

#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cancel {
    Parallel = 1,
    /// `for` or `sections`. The next barrier ends its cancellation.
    Worksharing = 2,
    Taskgroup = 8,
}

/// The default value of `_OPENMP`.
pub const OPENMP_VERSION: u32 = 201811;
