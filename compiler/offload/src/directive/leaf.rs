//! The table of directives. A combined directive is a chain of these *leaves*.

use ferry_ir::parallel::Family;

/// What a directive applies to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Association {
    /// Nothing: it is an executable statement by itself.
    Standalone,
    Block,
    Loop,
    /// It declares something, and the front end acts on it.
    Declaration,
}

pub struct LeafRow {
    pub leaf: Leaf,
    pub family: Family,
    pub spelling: &'static str,
    pub association: Association,
    /// Of OpenACC 3.3 or OpenMP 5.2, unless it says otherwise.
    pub section: &'static str,
    /// The leaves that may follow it in a combined directive.
    pub followers: &'static [Leaf],
}

macro_rules! leaves {
    ($($family:ident {
        $($leaf:ident $spelling:literal $association:ident $section:literal $([$($next:ident)*])?;)*
    })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Leaf { $($($leaf),*),* }

        pub const LEAVES: &[LeafRow] = &[$($(LeafRow {
            leaf: Leaf::$leaf,
            family: Family::$family,
            spelling: $spelling,
            association: Association::$association,
            section: $section,
            followers: &[$($(Leaf::$next),*)?],
        }),*),*];
    };
}

leaves! {
    OpenAcc {
        AccParallel "parallel" Block "2.5.1" [AccLoop];
        Serial "serial" Block "2.5.2" [AccLoop];
        Kernels "kernels" Block "2.5.3" [AccLoop];
        Data "data" Block "2.6.5";
        EnterData "enter data" Standalone "2.6.6";
        ExitData "exit data" Standalone "2.6.6";
        HostData "host_data" Block "2.8";
        AccLoop "loop" Loop "2.9";
        Cache "cache" Standalone "2.10";
        AccAtomic "atomic" Block "2.12";
        Declare "declare" Declaration "2.13";
        Init "init" Standalone "2.14.1";
        Shutdown "shutdown" Standalone "2.14.2";
        Set "set" Standalone "2.14.3";
        Update "update" Standalone "2.14.4";
        Routine "routine" Declaration "2.15.1";
        Wait "wait" Standalone "2.16.3";
    }
    OpenMp {
        Threadprivate "threadprivate" Declaration "5.2";
        Scan "scan" Standalone "5.6";
        DeclareReduction "declare reduction" Declaration "5.5.11";
        DeclareMapper "declare mapper" Declaration "5.8.8";
        Allocate "allocate" Declaration "6.5";
        Metadirective "metadirective" Declaration "7.4.3";
        BeginMetadirective "begin metadirective" Declaration "7.4.4";
        EndMetadirective "end metadirective" Declaration "7.4.4";
        DeclareVariant "declare variant" Declaration "7.5.4";
        BeginDeclareVariant "begin declare variant" Declaration "7.5.5";
        EndDeclareVariant "end declare variant" Declaration "7.5.5";
        Dispatch "dispatch" Block "7.6";
        DeclareSimd "declare simd" Declaration "7.7";
        DeclareTarget "declare target" Declaration "7.8.1";
        BeginDeclareTarget "begin declare target" Declaration "7.8.2";
        EndDeclareTarget "end declare target" Declaration "7.8.2";
        Requires "requires" Declaration "8.2";
        Assumes "assumes" Declaration "8.3.2";
        Assume "assume" Block "8.3.3";
        BeginAssumes "begin assumes" Declaration "8.3.4";
        EndAssumes "end assumes" Declaration "8.3.4";
        Nothing "nothing" Declaration "8.4";
        Error "error" Declaration "8.5";
        Tile "tile" Loop "9.1";
        Unroll "unroll" Loop "9.2";
        Interchange "interchange" Loop "6.0, 11.7";
        Reverse "reverse" Loop "6.0, 11.8";
        Parallel "parallel" Block "10.1" [For Sections Loop Masked Master];
        Teams "teams" Block "10.2" [Distribute Loop];
        Simd "simd" Loop "10.4";
        Masked "masked" Block "10.5" [Taskloop];
        Master "master" Block "10.5" [Taskloop];
        Single "single" Block "11.1";
        Scope "scope" Block "11.2";
        Sections "sections" Block "11.3";
        Section "section" Standalone "11.3.1";
        For "for" Loop "11.5.1" [Simd];
        Distribute "distribute" Loop "11.6" [Parallel Simd];
        Loop "loop" Loop "11.7";
        Task "task" Block "12.5";
        Taskloop "taskloop" Loop "12.6" [Simd];
        Taskyield "taskyield" Standalone "12.7";
        Taskgraph "taskgraph" Block "6.0, 14.3";
        TargetData "target data" Block "13.5";
        TargetEnterData "target enter data" Standalone "13.6";
        TargetExitData "target exit data" Standalone "13.7";
        Target "target" Block "13.8" [Teams Parallel Simd];
        TargetUpdate "target update" Standalone "13.9";
        Interop "interop" Standalone "14.1";
        Critical "critical" Block "15.2";
        Barrier "barrier" Standalone "15.3.1";
        Taskgroup "taskgroup" Block "15.4";
        Taskwait "taskwait" Standalone "15.5";
        Atomic "atomic" Block "15.8.4";
        Flush "flush" Standalone "15.8.5";
        Depobj "depobj" Standalone "15.9.4";
        Ordered "ordered" Block "15.10";
        Cancel "cancel" Standalone "16.1";
        CancellationPoint "cancellation point" Standalone "16.2";
    }
}

impl Leaf {
    pub fn row(self) -> &'static LeafRow {
        &LEAVES[self as usize]
    }
}

/// A set of leaves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Leaves(u128);

impl Leaves {
    pub const fn of(leaves: &[Leaf]) -> Leaves {
        match leaves {
            [] => Leaves(0),
            [first, rest @ ..] => Leaves(1 << *first as u32 | Leaves::of(rest).0),
        }
    }

    pub fn has(self, leaf: Leaf) -> bool {
        self.0 >> leaf as u32 & 1 != 0
    }

    pub fn any(self, leaves: &[Leaf]) -> bool {
        leaves.iter().any(|&leaf| self.has(leaf))
    }

    pub fn common(self, other: Leaves) -> Leaves {
        Leaves(self.0 & other.0)
    }

    pub fn with(self, other: Leaves) -> Leaves {
        Leaves(self.0 | other.0)
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}
