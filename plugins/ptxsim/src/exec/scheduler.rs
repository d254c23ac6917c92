//! Chooses which lanes of a warp run next.
//!
//! Lanes that are at the same instruction of the same frame form a path. The path in the deepest frame with the
//! lowest instruction runs first; as `compile::layout` puts every join after all that leads to it, paths that
//! split meet again as early as they can.
//!
//! That order alone would let a spinning path starve the one that it waits for. So once a path seems to spin, or
//! has looped for long, the paths take turns: each runs to its next backward branch, and the warp then yields.

use super::frames::{FrameId, Frames};
use super::warp::STACK_START;
use super::{Launch, Mask, Warp, lanes};
use crate::check::{Checker, Effect, Flow};
use crate::fault::{Fault, Outcome};
use crate::program::{Action, Barrier, BarrierKind, Call, Callee, Collective, Function, Pc, Program, Reduction, Value};
use cudarc::driver::sys::CUresult;

/// The backward branches that a warp takes before it yields.
pub const QUANTUM: u32 = 1 << 14;

#[derive(Clone, Copy, Default)]
pub struct Path {
    pub frame: FrameId,
    pub pc: Pc,
    pub mask: Mask,
    depth: u32,
}

impl Path {
    /// Lower runs first.
    fn rank(&self) -> (u32, Pc, FrameId) {
        (!self.depth, self.pc, self.frame)
    }

    fn to(self, pc: Pc, mask: Mask) -> Path {
        Path { pc, mask, ..self }
    }
}

/// Why a warp stopped running.
pub enum Pause {
    Finished,
    /// It waits for something that another thread must do.
    Spinning,
    Preempted,
    Arrived(Arrival),
}

/// A whole warp at a block's barrier.
pub struct Arrival {
    pub id: usize,
    pub threads: Option<u32>,
    pub waits: bool,
    /// The lanes whose predicate is true, for `bar.red`.
    pub votes: u32,
}

#[derive(Default)]
pub struct Scheduler {
    /// The path that runs, or that ran last.
    pub current: Path,
    /// In falling rank, so the next to run is last.
    ready: Vec<Path>,
    /// Paths that have had their turn.
    parked: Vec<Path>,
    at_barrier: Vec<Path>,
    at_collective: Vec<Path>,
    /// The member mask of each lane that is at a collective.
    members: [Mask; 32],
    turns: Option<Pause>,
    fuel: u32,
    last_repeat: (Pc, Mask),
}

/// What a running warp needs besides its scheduler.
pub struct Context<'b, 'a> {
    pub warp: &'b mut Warp,
    pub frames: &'b mut Frames<'a>,
    pub launch: &'a Launch,
    pub checker: Option<&'b mut Checker<'a>>,
}

impl Scheduler {
    pub fn start(&mut self, cx: &mut Context, mask: Mask) -> Outcome {
        let program = &*cx.launch.program;
        let function = &program.functions[cx.launch.kernel().function];
        (cx.warp.live, cx.warp.stack.top) = (mask, [STACK_START; 32]);
        self.current = Path { frame: 0, pc: function.entry, mask, depth: 0 };
        self.current.frame = cx.frames.enter(cx.warp, (program, function), mask, None)?;
        self.ready.push(self.current);
        Ok(())
    }

    pub fn run(&mut self, cx: &mut Context, quantum: u32) -> Outcome<Pause> {
        (self.turns, self.fuel) = (None, quantum);
        let is_watched = cx.warp.counts.is_some() || cx.checker.is_some();
        while let Some(path) = self.parked.pop() {
            self.add(path);
        }
        while let Some(path) = self.ready.pop() {
            self.current = path;
            cx.frames.select(cx.warp, path.frame);
            if is_watched { self.run_path::<true>(cx)? } else { self.run_path::<false>(cx)? }
        }
        match self.turns.take() {
            _ if cx.warp.live == 0 => Ok(Pause::Finished),
            Some(pause) if !self.parked.is_empty() => Ok(pause),
            _ if self.at_collective.is_empty() => self.arrive(cx).map(Pause::Arrived),
            _ => Err(self.missing_members(cx)),
        }
    }

    /// Runs the current path until it splits, waits or catches up with another.
    fn run_path<const WATCHED: bool>(&mut self, cx: &mut Context) -> Outcome {
        let Path { frame, mut pc, mask, depth } = self.current;
        let code = &cx.frames.program(frame).code[..];
        let rival = self.ready.last().filter(|next| next.depth == depth).map_or(Pc::MAX, |next| next.pc);
        loop {
            let instruction = &code[pc as usize];
            let active = match instruction.guard {
                Some(guard) => mask & cx.warp.registers.test(guard),
                None => mask,
            };
            if WATCHED && let Some(counts) = cx.warp.counts.as_mut().filter(|_| instruction.counted) {
                counts.warp_instructions += 1;
                counts.lane_instructions += u64::from(mask.count_ones());
            }
            let next = pc.wrapping_add(1);
            let has_run = match &instruction.effect {
                Some(effect) if WATCHED => self.check(cx, (pc, &instruction.action, effect), active)?,
                _ => false,
            };
            pc = match &instruction.action {
                _ if active == 0 || has_run => next,
                Action::Compute(op) => {
                    if let Err(fault) = op(cx.warp, active) {
                        self.current.pc = pc;
                        return Err(fault);
                    }
                    next
                }
                Action::Branch(target) if active == mask => *target,
                Action::Repeat(target) if self.may_repeat(cx.warp, pc, mask) => *target,
                action => {
                    self.add(self.current.to(next, mask & !active));
                    self.current = self.current.to(pc, active);
                    return self.transfer(cx, action);
                }
            };
            if pc >= rival {
                self.add(self.current.to(pc, mask));
                return Ok(());
            }
        }
    }

    /// Shows an instruction to the checker. If it uses memory, runs it too, and says so.
    #[inline(always)]
    fn check(&mut self, cx: &mut Context, (pc, action, effect): (Pc, &Action, &Effect), active: Mask) -> Outcome<bool> {
        let Some(checker) = cx.checker.as_mut().filter(|it| effect.is_shared() || it.follows_values(cx.warp)) else {
            return Ok(false);
        };
        self.current.pc = pc;
        let Path { frame, mask, .. } = self.current;
        let verdict = checker.step(cx.warp, effect, (frame, cx.frames.site(frame, pc)), mask, active);
        match (&effect.flow, action) {
            (Flow::Transfer(transfer), Action::Compute(op)) if active != 0 => {
                let outcome = op(cx.warp, active);
                checker.finish_transfer(cx.warp, transfer, active);
                // A bad address says more than a race there, and less than the unwritten value that it came from.
                let is_cause = verdict.as_ref().is_err_and(|fault| fault.place.is_some());
                if is_cause { verdict } else { outcome.and(verdict) }.map(|()| true)
            }
            _ => verdict.map(|()| false),
        }
    }

    #[inline(always)]
    fn may_repeat(&mut self, warp: &mut Warp, pc: Pc, mask: Mask) -> bool {
        self.fuel = self.fuel.saturating_sub(1);
        // A compare-and-swap loop polls too, but loses a lane each time round.
        if std::mem::take(&mut warp.activity.polled)
            && std::mem::replace(&mut self.last_repeat, (pc, mask)) == (pc, mask)
        {
            self.turns = Some(Pause::Spinning);
        } else if self.fuel == 0 {
            let polled = self.last_repeat.1 != 0;
            self.turns.get_or_insert(if polled { Pause::Spinning } else { Pause::Preempted });
            self.last_repeat = (0, 0);
        }
        self.turns.is_none()
    }

    /// Sends the current path where a control instruction takes it.
    fn transfer(&mut self, cx: &mut Context, action: &Action) -> Outcome {
        let path = self.current;
        match action {
            Action::Compute(_) => unreachable!("not a control instruction"),
            Action::Branch(target) => self.add(path.to(*target, path.mask)),
            Action::Repeat(target) => self.parked.push(path.to(*target, path.mask)),
            Action::Switch(index, targets) => {
                for lane in lanes(path.mask) {
                    let index = cx.warp.registers.row::<u32>(*index)[lane];
                    let message = || format!("`brx.idx` has {} targets, but its index is {index}", targets.len());
                    let target = targets.get(index as usize).ok_or_else(|| Fault::failure(lane, message()))?;
                    self.add(path.to(*target, 1 << lane));
                }
            }
            Action::Call(call) => self.call(cx, call)?,
            Action::Return => match cx.frames.leave(cx.warp, path.frame, path.mask) {
                Some((frame, pc)) => self.add(Path { frame, pc: pc + 1, mask: path.mask, depth: path.depth - 1 }),
                None => self.retire(cx)?,
            },
            Action::Exit => {
                cx.frames.unwind(path.frame, path.mask);
                self.retire(cx)?;
            }
            Action::Barrier(_) => self.at_barrier.push(path),
            Action::Collective(collective) => self.join(cx, collective)?,
        }
        Ok(())
    }

    fn add(&mut self, path: Path) {
        if path.mask == 0 {
            return;
        }
        match self.ready.iter().rposition(|other| other.rank() >= path.rank()) {
            Some(index) if self.ready[index].rank() == path.rank() => self.ready[index].mask |= path.mask,
            index => self.ready.insert(index.map_or(0, |index| index + 1), path),
        }
    }

    fn retire(&mut self, cx: &mut Context) -> Outcome {
        cx.warp.live &= !self.current.mask;
        self.finish_collectives(cx)
    }

    fn call(&mut self, cx: &mut Context, call: &Call) -> Outcome {
        let path = self.current;
        let (program, mut remaining) = (cx.frames.program(path.frame), path.mask);
        while let Some(lane) = lanes(remaining).next() {
            cx.frames.select(cx.warp, path.frame);
            let (callee, mask) = match call.callee {
                Callee::Direct(function) => ((program, &program.functions[function]), remaining),
                Callee::Indirect(pointer) => {
                    let addresses = cx.warp.registers.row::<u64>(pointer);
                    let mask = lanes_where(remaining, |other| addresses[other] == addresses[lane]);
                    (indirect_callee(cx.launch, call, lane, addresses[lane])?, mask)
                }
            };
            if callee.1.uses_shared && callee.0.id != cx.launch.program.id {
                let message = format!("`{}` uses shared memory, but the kernel is of another module", callee.1.name);
                return Err(Fault::failure(lane, message));
            }
            let frame = cx.frames.enter(cx.warp, callee, mask, Some((path.frame, path.pc, call)))?;
            self.add(Path { frame, pc: callee.1.entry, mask, depth: path.depth + 1 });
            remaining &= !mask;
        }
        Ok(())
    }

    /// Brings the current path to a shuffle, a vote or the like.
    fn join(&mut self, cx: &mut Context, collective: &Collective) -> Outcome {
        let path = self.current;
        let members = cx.warp.registers.row::<u32>(collective.members);
        let first = members[path.mask.trailing_zeros() as usize];
        let is_whole = first & cx.warp.live == path.mask && lanes(path.mask).all(|lane| members[lane] == first);
        if !is_whole {
            for lane in lanes(path.mask) {
                if members[lane] & 1 << lane == 0 {
                    let (opcode, mask) = (&collective.opcode, members[lane]);
                    return Err(bad_mask(lane, format!("lane {lane} runs `{opcode}`, but is not in {mask:#010x}")));
                }
                self.members[lane] = members[lane];
            }
        }
        (collective.arrive)(cx.warp, path.mask)?;
        if is_whole {
            (collective.finish)(cx.warp, path.mask)?;
            self.add(path.to(path.pc + 1, path.mask));
        } else {
            self.at_collective.push(path);
            self.finish_collectives(cx)?;
        }
        Ok(())
    }

    /// Lets go the lanes whose live members have all arrived.
    fn finish_collectives(&mut self, cx: &mut Context) -> Outcome {
        let waiting = std::mem::take(&mut self.at_collective);
        for &path in &waiting {
            let collective = collective_at(cx.frames, path);
            let alike = waiting.iter().filter(|other| collective_at(cx.frames, **other).opcode == collective.opcode);
            let arrived = alike.fold(0, |mask, other| mask | other.mask);
            let done = lanes_where(path.mask, |lane| {
                let needed = self.members[lane] & cx.warp.live;
                needed & !arrived == 0 && lanes(needed).all(|other| self.members[other] == self.members[lane])
            });
            if done != 0 {
                cx.frames.select(cx.warp, path.frame);
                (collective.finish)(cx.warp, done)?;
                self.add(path.to(path.pc + 1, done));
            }
            if done != path.mask {
                self.at_collective.push(path.to(path.pc, path.mask & !done));
            }
        }
        Ok(())
    }

    fn missing_members(&mut self, cx: &Context) -> Box<Fault> {
        self.current = self.at_collective[0];
        let lane = self.current.mask.trailing_zeros() as usize;
        let (opcode, mask) = (&collective_at(cx.frames, self.current).opcode, self.members[lane]);
        bad_mask(lane, format!("some lanes of {mask:#010x} never reach `{opcode}` with that mask"))
    }

    /// Checks that the warp's paths, which all wait at a barrier, agree on it.
    fn arrive(&mut self, cx: &mut Context) -> Outcome<Arrival> {
        let first = self.at_barrier[0];
        let mut agreed = None;
        let mut votes = 0;
        for &path in &self.at_barrier {
            self.current = path;
            cx.frames.select(cx.warp, path.frame);
            let (barrier, registers) = (barrier_at(cx.frames, path), &cx.warp.registers);
            let lane = path.mask.trailing_zeros() as usize;
            let id = registers.row::<u32>(barrier.id)[lane];
            let threads = barrier.threads.map(|threads| registers.row::<u32>(threads)[lane]);
            let aligned = barrier.aligned || barrier_at(cx.frames, first).aligned;
            if *agreed.get_or_insert((id, threads)) != (id, threads) || (aligned && path.pc != first.pc) {
                let other = cx.frames.program(first.frame).place_of(first.pc);
                let message = format!("divergent barrier: other lanes of this warp wait at another one, at {other}");
                return Err(Fault::new(CUresult::CUDA_ERROR_ILLEGAL_INSTRUCTION, lane, message));
            }
            if id > 15 || threads.is_some_and(|threads| threads == 0 || !threads.is_multiple_of(32)) {
                let message = "a barrier needs a number below 16 and a thread count that is a multiple of 32";
                return Err(Fault::new(CUresult::CUDA_ERROR_ILLEGAL_INSTRUCTION, lane, message.into()));
            }
            if let BarrierKind::Reduce(_, _, predicate) = barrier.kind {
                votes += (registers.test(predicate) & path.mask).count_ones();
            }
        }
        if let Some(counts) = &mut cx.warp.counts {
            counts.barriers += 1;
        }
        let (id, threads) = agreed.unwrap_or_default();
        let waits = !matches!(barrier_at(cx.frames, first).kind, BarrierKind::Arrive);
        Ok(Arrival { id: id as usize, threads, waits, votes })
    }

    /// Lets the warp go from a barrier, at which `votes` of `voters` threads had a true predicate.
    pub fn pass_barrier(&mut self, cx: &mut Context, votes: u32, voters: u32) {
        while let Some(path) = self.at_barrier.pop() {
            if let BarrierKind::Reduce(reduction, d, _) = barrier_at(cx.frames, path).kind {
                cx.frames.select(cx.warp, path.frame);
                let (registers, all) = (&mut cx.warp.registers, |truth| if truth { Mask::MAX } else { 0 });
                match reduction {
                    Reduction::Count => registers.write(d, &[votes; 32], path.mask),
                    Reduction::All => registers.write_predicate(d, all(votes == voters), path.mask),
                    Reduction::Any => registers.write_predicate(d, all(votes > 0), path.mask),
                }
            }
            self.add(path.to(path.pc + 1, path.mask));
        }
    }
}

fn indirect_callee<'a>(
    launch: &'a Launch,
    call: &Call,
    lane: usize,
    address: u64,
) -> Outcome<(&'a Program, &'a Function)> {
    let fault = |problem: String| {
        Fault::new(CUresult::CUDA_ERROR_INVALID_PC, lane, format!("call through the pointer {address:#x}, {problem}"))
    };
    let found = launch.modules.iter().find_map(|program| Some((&**program, program.function_at(address)?)));
    let (program, function) = found.ok_or_else(|| fault("which is no device function".into()))?;
    let agree = |a: &[Value], b: &[Value]| a.iter().map(|value| value.bytes).eq(b.iter().map(|value| value.bytes));
    // A caller may ignore the result, as C programs do through a cast pointer.
    if agree(&call.arguments, &function.parameters)
        && (call.results.is_empty() || agree(&call.results, &function.results))
    {
        return Ok((program, function));
    }
    Err(fault(format!("whose function `{}` does not match the call's prototype", function.name)))
}

fn lanes_where(mask: Mask, test: impl Fn(usize) -> bool) -> Mask {
    lanes(mask).filter(|&lane| test(lane)).fold(0, |mask, lane| mask | 1 << lane)
}

fn bad_mask(lane: usize, problem: String) -> Box<Fault> {
    Fault::new(CUresult::CUDA_ERROR_ILLEGAL_INSTRUCTION, lane, format!("bad member mask: {problem}"))
}

fn collective_at<'a>(frames: &Frames<'a>, path: Path) -> &'a Collective {
    let Action::Collective(collective) = frames.action(path.frame, path.pc) else { unreachable!("not a collective") };
    collective
}

fn barrier_at<'a>(frames: &Frames<'a>, path: Path) -> &'a Barrier {
    let Action::Barrier(barrier) = frames.action(path.frame, path.pc) else { unreachable!("not a barrier") };
    barrier
}
