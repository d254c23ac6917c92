//! What each function may do that matters to the choice of an execution mode.

use ferry_ir::parallel::{Fork, LanePromise, Levels};
use ferry_ir::*;
use rustc_hash::FxHashSet;

use super::context::{Query, queried_levels};

/// The library's variable that holds what `omp_set_num_threads` and its kin have set.
const SETTINGS: &str = "__ferry_team_settings";
/// How many calls deep a group's code is specialised.
const MAX_DEPTH: usize = 12;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Facts: u16 {
        const FORKS = 1;
        /// It calls a function that is in another file, or through a pointer.
        const UNKNOWN = 1 << 1;
        const BARRIER = 1 << 2;
        const REDUCES = 1 << 3;
        const SETTINGS = 1 << 4;
        /// It has a loop that teams share, and that their threads do not.
        const TEAM_LOOP = 1 << 5;
        /// It has a loop that the threads of all teams share, and that their lanes do not.
        const TEAM_THREAD_LOOP = 1 << 6;
        const TEAM_LANE_LOOP = 1 << 7;
        /// It has a loop that lanes share, and that threads do not.
        const LANE_LOOP = 1 << 8;
    }
}

pub struct Survey {
    /// The module, as it was before any fork was lowered.
    pub source: Module,
    /// Of each function and those that it calls.
    own: SecondaryMap<FuncId, Facts>,
    /// Of the bodies of their forks too.
    deep: SecondaryMap<FuncId, Facts>,
    fork_bodies: FxHashSet<FuncId>,
}

/// A fork, with the OpenMP sizes that it may ask for.
#[derive(Clone)]
pub struct Site {
    pub fork: Fork,
    pub threads: Request,
    /// The trip count of its loop, if that is constant.
    pub iterations: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Request {
    Free,
    Constant(u32),
    Dynamic,
}

impl Site {
    pub fn of(body: &Body, inst: &InstData) -> Option<Site> {
        let Op::Fork(fork) = &inst.op else { return None };
        let is_binding = fork.family == parallel::Family::OpenMp && fork.levels.contains(Levels::THREAD);
        let threads = match (body.as_bits(inst.args[1]), body.as_bits(inst.args[3])) {
            _ if !is_binding => Request::Free,
            (Some(0), Some(0)) => Request::Free,
            (Some(threads), Some(0)) => Request::Constant(threads as u32),
            _ => Request::Dynamic,
        };
        let iterations = body.as_bits(inst.args[4]).and_then(|count| count.try_into().ok()).filter(|&count| count != 0);
        Some(Site { fork: (**fork).clone(), threads, iterations })
    }

    /// The launch gives a kernel's own fork its sizes.
    pub fn of_kernel(fork: &Fork) -> Site {
        Site { fork: fork.clone(), threads: Request::Free, iterations: None }
    }
}

/// Whether a fork can use more than one CUDA thread. Those are not in lockstep, so a `safelen` leaves one lane.
pub fn is_parallel(fork: &Fork) -> bool {
    fork.levels.contains(Levels::THREAD)
        || (fork.levels.contains(Levels::LANE) && fork.promise == LanePromise::INDEPENDENT)
}

impl Survey {
    pub fn new(source: Module) -> Survey {
        let mut direct = SecondaryMap::new();
        let (mut calls, mut forks) = (Vec::new(), Vec::new());
        for (id, function) in source.functions.iter() {
            direct[id] = direct_facts(&source, function);
            let Some(body) = function.body() else { continue };
            for inst in body.live_insts() {
                match &body.insts[inst].op {
                    Op::Fork(fork) => forks.push((id, fork.body)),
                    _ => calls.extend(body.callee(inst).map(|callee| (id, callee))),
                }
            }
        }
        let fork_bodies = forks.iter().map(|&(_, body)| body).collect();
        let own = propagate(direct.clone(), &calls);
        let deep = propagate(direct, &[calls, forks].concat());
        Survey { source, own, deep, fork_bodies }
    }

    pub fn own(&self, function: FuncId) -> Facts {
        self.own[function]
    }

    pub fn deep(&self, function: FuncId) -> Facts {
        self.deep[function]
    }

    pub fn is_fork_body(&self, function: FuncId) -> bool {
        self.fork_bodies.contains(&function)
    }

    pub fn body(&self, function: FuncId) -> &Body {
        self.source.functions[function].body().expect("only defined functions are specialised")
    }

    /// Whether the code may start other threads, or call something that does.
    pub fn may_fork(&self, function: FuncId) -> bool {
        self.own(function).intersects(Facts::FORKS | Facts::UNKNOWN)
    }

    /// The parallel forks that a function meets, in itself or in its callees; or nothing if recursion hides some.
    pub fn sites(&self, function: FuncId) -> Option<Vec<Site>> {
        let mut sites = Vec::new();
        self.collect_sites(&mut vec![function], &mut sites)?;
        Some(sites)
    }

    fn collect_sites(&self, path: &mut Vec<FuncId>, sites: &mut Vec<Site>) -> Option<()> {
        let body = self.source.functions[*path.last()?].body()?;
        for inst in body.live_insts().map(|inst| &body.insts[inst]) {
            sites.extend(Site::of(body, inst).filter(|site| is_parallel(&site.fork)));
            if let Op::Call(callee) = inst.op
                && self.own(callee).contains(Facts::FORKS)
            {
                if path.contains(&callee) || path.len() == MAX_DEPTH {
                    return None;
                }
                path.push(callee);
                self.collect_sites(path, sites)?;
                path.pop();
            }
        }
        Some(())
    }

    /// Whether all the threads of a group should enter a function, so as to be there for its forks.
    pub fn is_for_groups(&self, function: FuncId) -> bool {
        self.own(function).contains(Facts::FORKS) && self.sites(function).is_some()
    }

    /// Whether each of a fork's threads should be a warp, because it has loops for lanes.
    pub fn wants_rows(&self, site: &Site) -> bool {
        let Fork { body, levels, family, .. } = site.fork;
        // While one lane is at a barrier, the rest of its warp could not wait for it elsewhere.
        let waits = family == parallel::Family::OpenMp && self.own(body).intersects(Facts::BARRIER | Facts::UNKNOWN);
        let has_lane_loop =
            |inner: &Site| inner.fork.levels == Levels::LANE && self.own(inner.fork.body).contains(Facts::LANE_LOOP);
        levels & (Levels::THREAD | Levels::LANE) == Levels::THREAD
            && site.threads == Request::Free
            && !waits
            && self.sites(body).is_some_and(|sites| sites.iter().any(has_lane_loop))
    }
}

fn direct_facts(module: &Module, function: &Function) -> Facts {
    let mut facts = Facts::empty();
    let is_replaceable = function.symbol.linkage == Linkage::Weak;
    if function.body().is_none() || is_replaceable {
        let is_leaf = function.symbol.name.starts_with("__ferry_") || function.call_effects().removable();
        facts.set(Facts::UNKNOWN, !is_leaf);
    }
    let Some(body) = function.body().filter(|_| !is_replaceable) else { return facts };
    body.for_each_reference(|id, _| {
        if module.symbol(id).name == SETTINGS {
            facts |= Facts::SETTINGS;
        }
    });
    for id in body.live_insts() {
        let inst = &body.insts[id];
        facts |= match &inst.op {
            Op::Fork(fork) if is_parallel(fork) => Facts::FORKS,
            Op::Reduce(_) => Facts::REDUCES,
            Op::CallPointer(_) if body.callee(id).is_none() => Facts::UNKNOWN,
            Op::Asm(asm) if asm.template.contains("barrier.") => Facts::BARRIER,
            Op::Call(callee) if Query::of(&module.functions[*callee]) == Some(Query::MemberIndex) => {
                loop_facts(queried_levels(body, inst))
            }
            _ => Facts::empty(),
        };
    }
    facts
}

fn loop_facts(levels: Levels) -> Facts {
    let has = |level| levels.contains(level);
    match (has(Levels::TEAM), has(Levels::THREAD), has(Levels::LANE)) {
        (true, false, false) => Facts::TEAM_LOOP,
        (true, true, false) => Facts::TEAM_THREAD_LOOP,
        (true, _, true) => Facts::TEAM_LANE_LOOP,
        (false, false, true) => Facts::LANE_LOOP,
        (false, ..) => Facts::empty(),
    }
}

/// Gives each user the facts of all that it uses.
fn propagate(mut facts: SecondaryMap<FuncId, Facts>, uses: &[(FuncId, FuncId)]) -> SecondaryMap<FuncId, Facts> {
    let mut users: SecondaryMap<FuncId, Vec<FuncId>> = SecondaryMap::new();
    uses.iter().for_each(|&(user, used)| users[used].push(user));
    let mut pending: Vec<FuncId> = facts.keys().collect();
    while let Some(used) = pending.pop() {
        let known = facts[used];
        for &user in &users[used] {
            if !facts[user].contains(known) {
                facts[user] |= known;
                pending.push(user);
            }
        }
    }
    facts
}
