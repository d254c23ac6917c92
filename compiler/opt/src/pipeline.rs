//! The order of the passes over one function.

use ferry_ir::{Attributes, Body, EntitySet, FuncId, Module, Slot, verify_body};

use crate::context::Context;
use crate::flow::{constants, dead_code, ranges, selects, tables, tail_recursion, threading, tidy};
use crate::inline::{self, Callees, calls_returns_twice};
use crate::loops::{has_cycle, hoist, recurrences, rotate, sink, sink_stores, strength, unroll, widen};
use crate::memory::{dead_stores, promote, split};
use crate::{Failure, Options, Target, attributes, division, simplify};

pub struct Pipeline<'a> {
    cx: Context<'a>,
    body: &'a mut Body,
    function: FuncId,
    verify: bool,
}

type Outcome<T = ()> = Result<T, Failure>;

/// How many times inlining looks again at the calls that it has exposed.
const INLINING_ROUNDS: u32 = 6;

/// How many levels of a nest may be unrolled away.
const UNROLLING_ROUNDS: u32 = 4;

impl<'a> Pipeline<'a> {
    pub fn new(module: &'a Module, function: FuncId, body: &'a mut Body, options: &Options) -> Pipeline<'a> {
        let mut cx = Context::new(module, options);
        // When `setjmp` returns again, only what is in memory is as the program left it.
        if cx.level > 0 && calls_returns_twice(module, body) {
            cx.level = 0;
        }
        Pipeline { cx, body, function, verify: options.verify }
    }

    /// Leaves some slots in memory. For [`Target::Analysis`], all slots also keep their numbers.
    pub fn keeping(mut self, slots: &'a EntitySet<Slot>) -> Pipeline<'a> {
        self.cx.kept_slots = Some(slots);
        self
    }

    /// Makes the body small and plain, which is how its callers should inline it. Gives the attributes that it implies.
    pub fn simplify(mut self, callees: &Callees) -> Outcome<Attributes> {
        self.run("the front end", |_, _| ())?;
        if self.cx.level == 0 {
            self.run("constants", constants::run)?;
            for _ in 0..INLINING_ROUNDS {
                if !self.run("inline", |cx, body| inline::run(cx, callees, body))? {
                    break;
                }
                self.run("constants", constants::run)?;
            }
            return Ok(Attributes::empty());
        }
        self.run("tidy", tidy::run)?;
        self.slots_to_values()?;
        if self.cx.target == Target::Analysis {
            // Later, a load that the header shares with the body would turn into a carried value.
            self.run("rotate", rotate::run)?;
        }
        self.scalars()?;
        for _ in 0..INLINING_ROUNDS {
            if !self.run("inline", |cx, body| inline::run(cx, callees, body))? {
                break;
            }
            self.run("tidy", tidy::run)?;
            self.slots_to_values()?;
            self.scalars()?;
        }
        // Folding and forwarded loads can have freed more slots.
        if self.slots_to_values()? {
            self.scalars()?;
        }
        let function = self.function;
        if self.cx.target != Target::Analysis
            && self.run("tail recursion", |cx, body| tail_recursion::run(cx, function, body))?
        {
            self.run("tidy", tidy::run)?;
        }
        self.branches()?;
        if has_cycle(self.body) {
            self.loops()?;
        }
        if self.cx.target != Target::Analysis {
            self.body.compact();
        }
        let is_final = self.cx.is_final(self.function.into());
        Ok(if is_final { attributes::infer(&self.cx, self.body) } else { Attributes::empty() })
    }

    /// Tunes the body for its target, in ways that would hinder further analysis.
    pub fn finish(mut self) -> Outcome {
        if self.cx.level == 0 || self.cx.target.is_early() {
            return Ok(());
        }
        let switched = self.run("tables", tables::run)?;
        let dropped = self.run("dead stores", dead_stores::run)?;
        let merged = self.cx.target.is_scalar() && self.run("ranges", ranges::run)?;
        let divided = self.run("division", division::run)?;
        if divided {
            self.run("simplify", simplify::values)?;
        }
        if switched || dropped || merged || divided {
            self.sweep()?;
            self.body.compact();
        }
        if self.cx.target == Target::Gpu { self.tune_loops() } else { Ok(()) }
    }

    /// Makes loops fast, and past recognition.
    pub fn tune_loops(mut self) -> Outcome {
        if self.cx.level >= 2 && self.cx.target != Target::Lanes && has_cycle(self.body) {
            if self.run("recurrences", recurrences::run)? {
                self.run("simplify", simplify::values)?;
                self.run("dead code", dead_code::run)?;
            }
            if self.run("unroll partly", unroll::partly)? {
                self.run("tidy", tidy::run)?;
                self.scalars()?;
            }
            if self.run("strength", strength::run)? {
                self.run("simplify", simplify::values)?;
                self.run("dead code", dead_code::run)?;
                self.run("hoist", hoist::run)?;
            }
            if self.cx.target.is_scalar() && self.run("widen", widen::run)? {
                self.run("simplify", simplify::values)?;
                self.run("dead code", dead_code::run)?;
            }
            self.run("sink", sink::run)?;
            self.run("tidy", tidy::run)?;
        }
        Ok(())
    }

    /// Says whether it found any.
    fn slots_to_values(&mut self) -> Outcome<bool> {
        let mut any = self.run("promote", promote::run)?;
        // A promoted pointer may have been all that let another slot's address escape.
        for _ in 0..3 {
            if !self.run("split", split::run)? {
                break;
            }
            any |= self.run("promote", promote::run)?;
        }
        Ok(any)
    }

    fn scalars(&mut self) -> Outcome {
        self.run("simplify", simplify::values_and_loads)?;
        self.sweep()
    }

    fn sweep(&mut self) -> Outcome {
        self.run("dead code", dead_code::run)?;
        self.run("tidy", tidy::run)
    }

    fn branches(&mut self) -> Outcome {
        for _ in 0..3 {
            let selected = self.run("selects", selects::run)?;
            let threaded = self.cx.target != Target::Lanes && self.run("threading", threading::run)?;
            if !selected && !threaded {
                break;
            }
            self.scalars()?;
        }
        Ok(())
    }

    fn loops(&mut self) -> Outcome {
        self.run("constants", constants::run)?;
        self.run("rotate", rotate::run)?;
        self.invariants()?;
        if self.cx.level < 2 || self.cx.target.is_early() {
            return Ok(());
        }
        let mut rounds = 0;
        while rounds < UNROLLING_ROUNDS && self.run("unroll fully", unroll::fully)? {
            self.scalars()?;
            self.slots_to_values()?;
            rounds += 1;
        }
        if rounds > 0 { self.invariants() } else { self.run("tidy", tidy::run) }
    }

    fn invariants(&mut self) -> Outcome {
        self.run("hoist", hoist::run)?;
        if self.cx.target != Target::Analysis && self.run("sink stores", sink_stores::run)? {
            self.run("promote", promote::run)?;
            self.run("hoist", hoist::run)?;
        }
        self.scalars()
    }

    fn run<T>(&mut self, pass: &'static str, run: impl FnOnce(&Context, &mut Body) -> T) -> Outcome<T> {
        let result = run(&self.cx, self.body);
        if self.verify {
            verify_body(self.cx.module, self.function, self.body).map_err(|error| Failure { pass, error })?;
        }
        Ok(result)
    }
}
