//! The table of clauses: their spellings, their arguments and the directives that take them.

use super::{Leaf, Leaves};

/// What stands in a clause's parentheses, after any modifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arguments {
    Nothing,
    Condition,
    Integer,
    /// A positive integer constant.
    Count,
    /// Integers, or `*` in OpenACC's `tile`.
    Integers,
    Text,
    /// Variables, members and array sections.
    Items,
    /// `list [: integer]`, with OpenMP 5.2's `step(…)` and `val`.
    ItemsAndInteger,
    Keyword(&'static [&'static str]),
    /// `keyword [, integer]`
    KeywordAndInteger(&'static [&'static str]),
    /// Identifiers, strings or `*`, which the front end interprets.
    Names,
    /// `operator : list`
    Reduction,
    /// `[[label :] integer], …`, with the labels in the modifiers.
    Labelled,
    /// `[lower :] upper`
    Bounds,
    /// `[devnum : integer :] [queues :] integers`
    Queues,
    /// `[allocator :] list`
    Allocation,
    /// `allocator [(traits)], …`
    Allocators,
    /// `behaviour [: category]`
    DefaultMap,
    /// `[iterator(…),] kind : list`, `source` or `sink : vector`
    Dependence,
    /// A promise that Ferry has no use for, in any balanced tokens.
    Unused,
}

pub struct ClauseRow {
    pub kind: ClauseKind,
    /// The first is the standard one.
    pub spellings: &'static [&'static str],
    pub arguments: Arguments,
    /// The parentheses may be left out.
    pub optional: bool,
    /// The words that may come before a colon.
    pub modifiers: &'static [&'static str],
    pub leaves: Leaves,
}

impl ClauseRow {
    pub fn is_repeatable(&self) -> bool {
        use Arguments::*;
        let lists = [Items, ItemsAndInteger, Reduction, Queues, Allocation, Allocators, DefaultMap, Dependence, Unused];
        lists.contains(&self.arguments) || [ClauseKind::If, ClauseKind::DeviceTypes].contains(&self.kind)
    }
}

/// What a clause means. Clauses of the two families that mean the same are one kind.
#[rustfmt::skip]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClauseKind {
    // Data sharing
    Private, Firstprivate, Lastprivate, Linear, Shared, Default, Reduction, TaskReduction, InReduction, Copyin,
    Copyprivate, Inclusive, Exclusive, Allocate, Allocator, Align, UsesAllocators,
    // Data movement
    Map, Copy, MapIn, MapOut, Create, NoCreate, Present, Delete, Attach, Detach, DevicePointer, DeviceAddress,
    DeviceResident, Link, Enter, To, From, UseDevice, UseDeviceAddress, DefaultMap, Finalize, IfPresent,
    // Where and when
    If, OnHost, Device, DeviceNum, DeviceTypes, DeviceType, Async, DefaultAsync, Wait, Nowait, Depend, Doacross,
    // Members
    NumTeams, NumThreads, VectorLength, ThreadLimit, ProcBind, Filter,
    // Loops
    Collapse, Gang, Worker, Vector, Seq, Auto, Independent, Tile, Schedule, DistSchedule, Ordered, Order, Bind, Safelen,
    Permutation, Partial,
    // Tasks
    Final, Priority, Event, Grainsize, NumTasks, Nogroup, Update, Initialise, Destroy,
    // Synchronisation
    Read, Write, Capture, Compare, Fail, MemoryOrder, Threads, Simd, Cancelled,
    // Declarations
    BindName, NoHost, Indirect, Requirement, DefaultOrder, At, Severity, Message, Novariants, Nocontext,
    /// The list or name in parentheses after the directive's own name.
    Operand,
    /// Advice or a promise that changes no result.
    Hint,
}

impl ClauseKind {
    /// Whether the code inside sees a copy of each list item.
    pub fn privatises(self) -> bool {
        use ClauseKind::*;
        matches!(self, Private | Firstprivate | Lastprivate | Linear | Reduction)
    }
}

macro_rules! clauses {
    ($($kind:ident $($spelling:literal)+ $($optional:ident)? => $arguments:ident $(($($word:literal)*))?
        $([$($modifier:literal)*])? on $($leaf:ident)*;)*) => {
        pub const CLAUSES: &[ClauseRow] = &[$(ClauseRow {
            kind: ClauseKind::$kind,
            spellings: &[$($spelling),+],
            arguments: Arguments::$arguments $((&[$($word),*]))?,
            optional: !stringify!($($optional)?).is_empty(),
            modifiers: &[$($($modifier),*)?],
            leaves: Leaves::of(&[$(Leaf::$leaf),*]),
        }),*];
    };
}

clauses! {
    // OpenACC 3.3
    Copy "copy" "pcopy" "present_or_copy" => Items on AccParallel Serial Kernels Data Declare;
    MapIn "copyin" "pcopyin" "present_or_copyin" => Items ["readonly"]
        on AccParallel Serial Kernels Data EnterData Declare;
    MapOut "copyout" "pcopyout" "present_or_copyout" => Items ["zero"]
        on AccParallel Serial Kernels Data ExitData Declare;
    Create "create" "pcreate" "present_or_create" => Items ["zero"]
        on AccParallel Serial Kernels Data EnterData Declare;
    NoCreate "no_create" => Items on AccParallel Serial Kernels Data;
    Present "present" => Items on AccParallel Serial Kernels Data Declare;
    DevicePointer "deviceptr" => Items on AccParallel Serial Kernels Data Declare;
    Attach "attach" => Items on AccParallel Serial Kernels Data EnterData;
    Detach "detach" => Items on ExitData;
    Delete "delete" => Items on ExitData;
    Finalize "finalize" => Nothing on ExitData;
    DeviceResident "device_resident" => Items on Declare;
    Link "link" => Items on Declare DeclareTarget;
    UseDevice "use_device" => Items on HostData;
    IfPresent "if_present" => Nothing on HostData Update;
    To "device" => Items on Update;
    From "self" "host" => Items on Update;
    Default "default" => Keyword("none" "present") on AccParallel Serial Kernels Data;
    Private "private" => Items on AccParallel Serial AccLoop;
    Firstprivate "firstprivate" => Items on AccParallel Serial;
    Reduction "reduction" => Reduction on AccParallel Serial AccLoop;
    If "if" => Condition on AccParallel Serial Kernels Data EnterData ExitData HostData Update Wait Init Shutdown Set;
    OnHost "self" optional => Condition on AccParallel Serial Kernels;
    Async "async" optional => Integer on AccParallel Serial Kernels Data EnterData ExitData Update Wait;
    Wait "wait" optional => Queues on AccParallel Serial Kernels Data EnterData ExitData Update;
    DeviceTypes "device_type" "dtype" => Names
        on AccParallel Serial Kernels Data AccLoop Update Routine Init Shutdown Set;
    DeviceNum "device_num" => Integer on Init Shutdown Set;
    DefaultAsync "default_async" => Integer on Set;
    NumTeams "num_gangs" => Integers on AccParallel Kernels;
    NumThreads "num_workers" => Integer on AccParallel Kernels;
    VectorLength "vector_length" => Integer on AccParallel Kernels;
    Collapse "collapse" => Count ["force"] on AccLoop;
    Gang "gang" optional => Labelled ["num" "dim" "static"] on AccLoop Routine;
    Worker "worker" optional => Labelled ["num"] on AccLoop Routine;
    Vector "vector" optional => Labelled ["length"] on AccLoop Routine;
    Seq "seq" => Nothing on AccLoop Routine;
    Auto "auto" => Nothing on AccLoop;
    Independent "independent" => Nothing on AccLoop;
    Tile "tile" => Integers on AccLoop;
    BindName "bind" => Names on Routine;
    NoHost "nohost" => Nothing on Routine;
    Operand "" => Items ["readonly"] on Cache;
    Wait "" optional => Queues on Wait;
    Operand "" optional => Names on Routine Critical DeclareTarget;

    // Both
    Read "read" => Nothing on AccAtomic Atomic;
    Write "write" => Nothing on AccAtomic Atomic;
    Update "update" => Nothing on AccAtomic Atomic;
    Capture "capture" => Nothing on AccAtomic Atomic;

    // OpenMP 5.2
    Default "default" => Keyword("shared" "none" "private" "firstprivate") on Parallel Teams Task Taskloop;
    Shared "shared" => Items on Parallel Teams Task Taskloop;
    Private "private" => Items on Parallel Teams Simd Single Scope Sections For Distribute Loop Task Taskloop Target;
    Firstprivate "firstprivate" => Items on Parallel Teams Single Scope Sections For Distribute Task Taskloop Target;
    Lastprivate "lastprivate" => Items ["conditional"] on Simd Sections For Distribute Loop Taskloop;
    Linear "linear" => ItemsAndInteger on Simd For;
    DevicePointer "is_device_ptr" => Items on Target Dispatch;
    DeviceAddress "has_device_addr" => Items on Target;
    UseDevice "use_device_ptr" => Items on TargetData;
    UseDeviceAddress "use_device_addr" => Items on TargetData;
    Reduction "reduction" => Reduction ["default" "inscan" "task"]
        on Parallel Teams Simd Scope Sections For Loop Taskloop;
    TaskReduction "task_reduction" => Reduction on Taskgroup;
    InReduction "in_reduction" => Reduction on Task Taskloop Target;
    Inclusive "inclusive" => Items on Scan;
    Exclusive "exclusive" => Items on Scan;
    Copyin "copyin" => Items on Parallel;
    Copyprivate "copyprivate" => Items on Single;
    Map "map" => Items ["always" "close" "present" "self" "mapper" "iterator"
        "to" "from" "tofrom" "alloc" "release" "delete" "storage"]
        on Target TargetData TargetEnterData TargetExitData DeclareMapper;
    Enter "enter" "to" "local" => Names on DeclareTarget;
    DefaultMap "defaultmap" => DefaultMap on Target;
    To "to" => Items ["present" "mapper" "iterator"] on TargetUpdate;
    From "from" => Items ["present" "mapper" "iterator"] on TargetUpdate;
    Allocate "allocate" => Allocation ["allocator" "align"]
        on Parallel Teams Single Scope Sections For Distribute Task Taskloop Taskgroup Target;
    Allocator "allocator" => Integer on Allocate;
    Align "align" => Count on Allocate;
    UsesAllocators "uses_allocators" => Allocators on Target;
    If "if" => Condition ["parallel" "teams" "simd" "task" "taskloop" "target" "data" "enter" "exit" "update" "cancel"]
        on Parallel Teams Simd Task Taskloop Target TargetData TargetEnterData TargetExitData TargetUpdate Cancel;
    Device "device" => Integer ["ancestor" "device_num"]
        on Target TargetData TargetEnterData TargetExitData TargetUpdate Dispatch Interop;
    DeviceType "device_type" => Keyword("any" "host" "nohost") on DeclareTarget BeginDeclareTarget;
    Indirect "indirect" optional => Condition on DeclareTarget BeginDeclareTarget;
    Nowait "nowait" optional => Condition
        on Single Scope Sections For Target TargetData TargetEnterData TargetExitData TargetUpdate
        Taskwait Dispatch Interop;
    Depend "depend" => Dependence ["iterator" "in" "out" "inout" "mutexinoutset" "inoutset" "depobj" "source" "sink"]
        on Task Target TargetData TargetEnterData TargetExitData TargetUpdate Taskwait Depobj Ordered Dispatch Interop;
    Doacross "doacross" => Dependence ["source" "sink"] on Ordered;
    NumThreads "num_threads" => Integers on Parallel;
    ProcBind "proc_bind" => Keyword("primary" "master" "close" "spread") on Parallel;
    NumTeams "num_teams" => Bounds on Teams;
    ThreadLimit "thread_limit" => Integer on Teams Target;
    Filter "filter" => Integer on Masked;
    Collapse "collapse" => Count on Simd For Distribute Loop Taskloop;
    Ordered "ordered" optional => Count on For;
    Order "order" => Keyword("concurrent") ["reproducible" "unconstrained"] on Simd For Distribute Loop;
    Schedule "schedule" => KeywordAndInteger("static" "dynamic" "guided" "auto" "runtime")
        ["monotonic" "nonmonotonic" "simd"] on For;
    DistSchedule "dist_schedule" => KeywordAndInteger("static") on Distribute;
    Bind "bind" => Keyword("teams" "parallel" "thread") on Loop;
    Safelen "safelen" => Count on Simd;
    Hint "simdlen" => Count on Simd DeclareSimd;
    Hint "aligned" => ItemsAndInteger on Simd;
    Hint "nontemporal" => Items on Simd;
    Hint "uniform" "linear" "aligned" => Unused on DeclareSimd;
    Hint "inbranch" "notinbranch" => Nothing on DeclareSimd;
    Tile "sizes" => Integers on Tile;
    Permutation "permutation" => Integers on Interchange;
    Hint "full" => Nothing on Unroll;
    Partial "partial" optional => Count on Unroll;
    Final "final" => Condition on Task Taskloop;
    Priority "priority" => Integer on Task Taskloop;
    Hint "untied" "mergeable" => Nothing on Task Taskloop;
    Hint "affinity" => Items ["iterator"] on Task;
    Hint "threadset" => Keyword("omp_team" "omp_pool") on Task Taskloop;
    Event "detach" => Items on Task;
    Grainsize "grainsize" => Integer ["strict"] on Taskloop;
    NumTasks "num_tasks" => Integer ["strict"] on Taskloop;
    Nogroup "nogroup" => Nothing on Taskloop Taskgraph TargetData;
    Hint "graph_id" => Integer on Taskgraph;
    Hint "graph_reset" optional => Condition on Taskgraph;
    Hint "if" => Condition on Taskgraph;
    Update "update" => Keyword("in" "out" "inout" "mutexinoutset" "inoutset") on Depobj;
    Initialise "init" => Items ["target" "targetsync" "prefer_type"] on Interop;
    Hint "use" => Items on Interop;
    Destroy "destroy" optional => Items on Depobj Interop;
    Hint "hint" => Integer on Critical Atomic;
    Compare "compare" => Nothing on Atomic;
    Hint "weak" => Nothing on Atomic;
    Fail "fail" => Keyword("seq_cst" "acquire" "relaxed") on Atomic;
    MemoryOrder "seq_cst" "acq_rel" "release" "acquire" "relaxed" => Nothing on Atomic Flush;
    Threads "threads" => Nothing on Ordered;
    Simd "simd" => Nothing on Ordered;
    Cancelled "parallel" "for" "sections" "taskgroup" => Nothing on Cancel CancellationPoint;
    Novariants "novariants" => Condition on Dispatch;
    Nocontext "nocontext" => Condition on Dispatch;
    Requirement "reverse_offload" "unified_address" "unified_shared_memory" "dynamic_allocators" "self_maps"
        => Nothing on Requires;
    DefaultOrder "atomic_default_mem_order" => Keyword("seq_cst" "acq_rel" "acquire" "release" "relaxed") on Requires;
    Hint "absent" "contains" "holds" "no_openmp" "no_openmp_routines" "no_openmp_constructs" "no_parallelism" optional
        => Unused on Assume Assumes BeginAssumes;
    At "at" => Keyword("compilation" "execution") on Error;
    Severity "severity" => Keyword("fatal" "warning") on Error;
    Message "message" => Text on Error;
    Hint "severity" => Keyword("fatal" "warning") on Parallel;
    Hint "message" => Text on Parallel;
    Hint "safesync" optional => Integer on Parallel;
    Operand "" => Items on Threadprivate Allocate Depobj;
    Operand "" optional => Items on Flush;
}
