//! Chooses a kernel's execution mode and the shape of its launch, and tracks the memory that it needs.

use ferry_abi::kernel::{self as abi, Axis, Bytes, Grid, Scratch, Source};
use ferry_ir::parallel::{Family, Fork, Levels};

use super::survey::{Facts, Request, Site, Survey, is_parallel};
use crate::intrinsics::WARP;

const MAX_THREADS: u32 = 1024;
const FLAT_THREADS: u32 = 256;
const TEAM_THREADS: u32 = 128;
/// For a team that reduces in each of its iterations: the fewest with which blocks can still fill a multiprocessor.
const REDUCING_THREADS: u32 = 64;
/// For a team whose forks ask for numbers that are known only at run time.
const ROOMY_THREADS: u32 = 512;
/// Of a loop that is long enough to fill the GPU anyway. They share the cost of starting a thread.
const ITERATIONS_PER_THREAD: u32 = 8;
/// The most workers in a gang whose workers have lanes.
const MAX_WORKERS: u32 = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Style {
    /// One CUDA thread in each team.
    #[default]
    Serial,
    /// The kernel's own fork starts all the threads.
    Flat,
    /// All the threads run the team's code in step, and one of them has its side effects.
    Guarded,
    /// A leader runs the team's code, and hands its forks to the waiting threads.
    Generic,
}

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub style: Style,
    /// A block is one warp wide, and each of its rows can be a thread with lanes.
    pub rows: bool,
    /// The team's OpenMP settings are kept in shared memory.
    pub settings: bool,
    pub x: Axis,
    pub y: Axis,
    pub grid: Grid,

    /// The bytes of shared memory in use.
    pub shared: u64,
    /// The bytes of global scratch memory that each team has.
    pub scratch: u64,
    /// The number of arrival counters.
    pub counters: u64,
    pub blocks_per_multiprocessor: Option<u32>,
}

impl Plan {
    pub fn new(survey: &Survey, fork: &Fork) -> Plan {
        let (own, deep) = (survey.own(fork.body), survey.deep(fork.body));
        let (style, sites) = match survey.sites(fork.body) {
            _ if is_parallel(fork) => (Style::Flat, vec![Site::of_kernel(fork)]),
            Some(sites) if !own.contains(Facts::UNKNOWN) => {
                (if sites.is_empty() { Style::Serial } else { Style::Guarded }, sites)
            }
            sites => (Style::Generic, sites.unwrap_or_default()),
        };
        let settings = style == Style::Generic || deep.intersects(Facts::SETTINGS | Facts::UNKNOWN);
        let mut thread_forks = sites.iter().filter(|site| site.fork.levels.contains(Levels::THREAD));
        let rows = style != Style::Generic
            && sites.iter().any(|site| survey.wants_rows(site))
            && (fork.family == Family::OpenAcc
                || !deep.contains(Facts::SETTINGS) && thread_forks.all(|site| survey.wants_rows(site)));
        let mut plan = Plan { style, rows, settings, grid: grid(fork, own, deep, rows), ..Plan::default() };
        if rows {
            let max = if fork.family == Family::OpenAcc { MAX_WORKERS } else { MAX_THREADS / WARP };
            plan.x = Axis::fixed(WARP);
            plan.y = Axis { source: Source::Threads, default: TEAM_THREADS / WARP, max, multiple: 1 };
        } else if style != Style::Serial || fork.family == Family::OpenMp && deep.contains(Facts::SETTINGS) {
            plan.x = width(survey, fork.family, &plan, &sites);
        }
        plan
    }

    /// Whether every warp of a block is whole.
    pub fn has_full_warps(&self) -> bool {
        self.x.multiple == WARP
    }

    /// Keeps the grid small, because each team has a fixed cost in time or memory.
    pub fn limit_grid(&mut self, blocks_per_multiprocessor: u32) {
        let earlier = self.blocks_per_multiprocessor.unwrap_or(u32::MAX);
        self.blocks_per_multiprocessor = Some(earlier.min(blocks_per_multiprocessor));
    }

    /// The launch's description, but for its symbol.
    pub fn describe(&self, words: usize) -> abi::Kernel {
        let counters = Bytes { fixed: 4 * self.counters, ..Bytes::default() };
        let memory = Bytes { per_team: self.scratch, ..Bytes::default() };
        let scratch = [(counters, abi::Contents::KeptZero), (memory, abi::Contents::Undefined)];
        let scratch = scratch.into_iter().filter(|(size, _)| *size != Bytes::default());
        abi::Kernel {
            words: words as u16,
            scratch: scratch.map(|(size, contents)| Scratch { size, contents }).collect(),
            x: self.x,
            y: self.y,
            grid: self.grid,
            blocks_per_multiprocessor: self.blocks_per_multiprocessor,
            ..abi::Kernel::default()
        }
    }

    pub fn remark(&self) -> String {
        let what = match (self.style, self.rows) {
            (Style::Serial, _) if self.grid == Grid::Single => return "GPU kernel is serial: one thread".to_owned(),
            (Style::Serial, _) => return "GPU kernel is serial in each team: it has no loop for threads".to_owned(),
            (Style::Flat, false) => "flat: each thread runs its own iterations",
            (Style::Flat, true) => "guarded: a warp runs each thread's sequential code in step",
            (Style::Guarded, _) => "guarded: a block runs each team's sequential code in step",
            (Style::Generic, _) => "generic: a leader runs each team's sequential code, whose calls may open regions",
        };
        format!("GPU kernel is {what}; {} threads a block by default", self.x.default * self.y.default)
    }
}

fn width(survey: &Survey, family: Family, &Plan { style, settings, .. }: &Plan, sites: &[Site]) -> Axis {
    let usual = if style == Style::Flat { FLAT_THREADS } else { TEAM_THREADS };
    // With settings, the program may ask for more threads at any time.
    let may_shrink = style == Style::Guarded && !settings;
    let useful = |site: &Site| {
        let facts = survey.deep(site.fork.body);
        let is_inner = !facts.intersects(Facts::TEAM_LOOP | Facts::TEAM_THREAD_LOOP | Facts::TEAM_LANE_LOOP);
        let most = if is_inner && facts.contains(Facts::REDUCES) { REDUCING_THREADS } else { usual };
        site.iterations.map_or(most, |count| count.min(most).next_multiple_of(WARP))
    };
    let usual = sites.iter().map(useful).max().filter(|_| may_shrink).unwrap_or(usual);
    if family == Family::OpenAcc {
        let has_lanes = style == Style::Generic || sites.iter().any(|site| site.fork.levels.contains(Levels::LANE));
        let source = if has_lanes { Source::Lanes } else { Source::Threads };
        return Axis { source, default: usual, max: MAX_THREADS, multiple: WARP };
    }
    let wanted = sites.iter().map(|site| match site.threads {
        Request::Free => usual,
        Request::Constant(threads) => threads.min(MAX_THREADS),
        Request::Dynamic => ROOMY_THREADS,
    });
    let default = wanted.chain((style != Style::Guarded).then_some(usual)).max().unwrap_or(usual);
    Axis { source: Source::Threads, default, max: MAX_THREADS, multiple: 1 }
}

fn grid(fork: &Fork, own: Facts, facts: Facts, rows: bool) -> Grid {
    // Threads that all run a loop for teams go on to share their team's chunks.
    let for_threads = Facts::TEAM_LOOP | Facts::TEAM_THREAD_LOOP;
    if !fork.levels.contains(Levels::TEAM) {
        Grid::Single
    } else if own.contains(Facts::TEAM_LOOP) && !is_parallel(fork) {
        Grid::PerTeam
    } else if facts.intersects(for_threads) && rows {
        Grid::PerRow
    } else if facts.intersects(for_threads | Facts::TEAM_LANE_LOOP) {
        Grid::PerThread(ITERATIONS_PER_THREAD)
    } else if facts.contains(Facts::UNKNOWN) && fork.family == Family::OpenAcc {
        Grid::PerTeam
    } else {
        Grid::Requested
    }
}
