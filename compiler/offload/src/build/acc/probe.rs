//! Asks dependence analysis which `auto` loops are parallel.
//!
//! The region is built once more, as a plain sequential function with a marker in each such loop. Its scalars are
//! private or reduced just as they would be in the parallel version, so that what is left to judge is memory.

use std::ops::Range;

use ferry_ir::parallel::Levels;
use ferry_ir::*;
use ferry_opt::dependence::{self, Sharing, Test};

use super::levels::{Verdict, Verdicts};
use crate::build::Emitter;
use crate::build::emitter::{Binding, Storage};
use crate::build::outline::Capture;
use crate::directive::{self, ClauseKind, Construct, Leaf, NestedLoop, Operator};
use crate::lower::is_math_function;
use crate::sharing::{Private, outside_uses};
use crate::{Code, Role, Shape, Stmt, Traits, Uses, Var};

/// The loops met so far in the function that is being built for analysis.
#[derive(Default)]
pub(crate) struct Probe {
    /// By marker.
    marked: Vec<Marked>,
    refused: Vec<(Stmt, String)>,
}

struct Marked {
    nest: Stmt,
    /// The slots that were made for it or in it.
    own_slots: Range<usize>,
    reductions: Vec<Value>,
}

/// What must hold when a region starts for all its `ParallelUnless` loops to be parallel.
#[derive(Clone, Default)]
pub(crate) struct Guard {
    /// The tests' arguments: each variable's value if it has a type here, or else its address.
    variables: Vec<(Var, Option<Type>)>,
    pub tests: Vec<Test>,
}

impl Emitter<'_> {
    /// Judges the `auto` loops in a compute construct.
    pub fn judge(&mut self, region: &Construct) -> (Verdicts, Guard) {
        let mut verdicts = Verdicts { in_kernels: region.directive.has(Leaf::Kernels), ..Verdicts::default() };
        if !verdicts.is_auto(&region.directive) && !region.body_uses.holds(&|inner| verdicts.is_auto(&inner.directive))
        {
            return (verdicts, Guard::default());
        }
        let own = if region.directive.has(Leaf::AccLoop) { Vec::new() } else { Private::all(region, self.facts()) };
        let mut uses = outside_uses(region, &own, self.facts());
        uses.variables.retain(|variable, _| region.outer_uses.variables.contains_key(variable));
        let captures = self.probe_captures(&uses);
        self.language.state().probe = Some(Probe::default());
        let (function, _) = self.outline_with("probe", &captures, &uses, &[], |emitter, _| {
            emitter.context().verdicts = verdicts.clone().into();
            emitter.privatise(region, &own);
            if region.directive.has(Leaf::AccLoop) { emitter.probe_loop(region) } else { emitter.block(region) }
        });
        let Probe { marked, refused } = self.language.state().probe.take().unwrap_or_default();
        if uses.calls {
            self.define_callees();
        }

        let by_value = |capture: &Capture| {
            self.facts().shape_of(capture.variable).word().filter(|_| capture.inside.storage != Storage::Elsewhere)
        };
        let variables = captures.iter().map(|capture| (capture.variable, by_value(capture))).collect();
        let module = self.language.module();
        let found = analyse(module, function, &marked);
        module.functions[function].definition = Definition::Declared;
        // Code after a loop could change what its test reads, and so the outcome for the second kernel.
        let can_make = |test: &Test| region.nest().is_some() || !test.reads_memory();
        let mut tests = Vec::new();
        for (marker, verdict) in found {
            let nest = marked[marker as usize].nest;
            let verdict = match verdict {
                dependence::Verdict::Parallel => Verdict::Parallel,
                dependence::Verdict::ParallelIf(test, reason) if can_make(&test) => {
                    tests.push((nest, *test));
                    Verdict::ParallelUnless(reason.describe(module))
                }
                dependence::Verdict::ParallelIf(_, reason) | dependence::Verdict::Sequential(reason) => {
                    Verdict::Sequential(reason.describe(module))
                }
            };
            // Collapsed loops share the worst of their verdicts.
            let worst = verdicts.of.entry(nest).or_insert(Verdict::Parallel);
            *worst = verdict.max(worst.clone());
        }
        tests.retain(|(nest, _)| matches!(verdicts.of[nest], Verdict::ParallelUnless(_)));
        let guard = Guard { variables, tests: tests.into_iter().map(|(_, test)| test).collect() };
        verdicts.of.extend(refused.into_iter().map(|(nest, reason)| (nest, Verdict::Sequential(reason))));
        (verdicts, guard)
    }

    /// The probe is never called, so its arguments matter only for their types.
    fn probe_captures(&mut self, uses: &Uses) -> Vec<Capture> {
        let capture = |(&variable, used): (&Var, &crate::Use)| {
            let shape = self.facts().shape_of(variable);
            let may_change = !matches!(shape, Shape::Pointer(_))
                && self.facts().has(variable, Traits::ADDRESS_TAKEN | Traits::VOLATILE);
            let ty = shape.word().filter(|_| !used.written && !may_change);
            let storage = if ty.is_some() { Storage::Snapshot } else { Storage::Elsewhere };
            Capture {
                variable,
                word: self.ir().int(ty.unwrap_or(Type::Ptr), 0),
                inside: Binding { team_shared: true, storage },
            }
        };
        uses.variables.iter().map(capture).collect()
    }

    /// Whether the guard holds, in a region that has captured `available`.
    pub fn passes(&mut self, guard: &Guard, available: &[Var]) -> Value {
        let argument = |&(variable, ty): &(Var, Option<Type>)| match ty {
            _ if !available.contains(&variable) => self.ir().int(ty.unwrap_or(Type::Ptr), 0),
            Some(ty) => self.read(variable, ty),
            None => self.language.address(variable),
        };
        let arguments: Vec<Value> = guard.variables.iter().map(argument).collect();
        let ir = self.ir();
        guard.tests.iter().fold(ir.int(Type::Bool, 1), |all, test| {
            let holds = test.emit(ir, &arguments);
            ir.binary(BinaryOp::And, all, holds)
        })
    }

    pub fn probe_loop(&mut self, construct: &Construct) {
        let is_auto = self.context().verdicts.is_auto(&construct.directive);
        let refusal = construct
            .nest()
            .filter(|_| is_auto)
            .and_then(|nest| Some((nest.statement, self.refusal(construct, nest)?)));
        let nest = construct.nest().filter(|_| is_auto && refusal.is_none());
        self.probe().refused.extend(refusal);
        // A variable gets its slot when it is first named, which must not be inside the loop.
        construct.outer_uses.variables.keys().for_each(|&variable| _ = self.language.address(variable));
        let (first_slot, first_marker) = (self.ir().body.slots.len(), self.probe().marked.len());
        let privates = self.loop_privates(construct, if nest.is_some() { Levels::all() } else { Levels::empty() });
        let copies = self.privatise(construct, &privates);
        if let Some(nest) = nest {
            let reductions: Vec<_> =
                copies.iter().filter(|copy| copy.private.is_reduction()).map(|copy| copy.storage.start).collect();
            let loops = nest.rectangular(usize::MAX);
            self.probe().marked.extend(loops.iter().map(|_| Marked {
                nest: nest.statement,
                own_slots: 0..0,
                reductions: reductions.clone(),
            }));
            self.marked_loops(loops, first_marker as u32, construct.directive.is_compute());
            let own_slots = first_slot..self.ir().body.slots.len();
            self.probe().marked[first_marker..][..loops.len()]
                .iter_mut()
                .for_each(|marked| marked.own_slots = own_slots.clone());
        } else {
            self.block(construct);
        }
        self.copy_out(&copies);
        self.reduce(&copies, Levels::empty());
    }

    fn probe(&mut self) -> &mut Probe {
        self.language.state().probe.get_or_insert_default()
    }

    /// Why a loop must run in order, for a reason that lies in its scalars.
    fn refusal(&self, construct: &Construct, nest: &directive::Nest) -> Option<String> {
        let facts = self.facts();
        let inside = facts.uses(Code::Stmt(nest.loops[nest.loops.len() - 1].body));
        let mut header = Uses::default();
        header.add_expressions(nest.header_expressions(), facts);
        let counters = || nest.loops.iter().map(|level| level.header.variable);
        let is_live = |variable| {
            construct.outer_uses.variables.contains_key(&variable)
                && self.language.is_read_after(nest.statement, variable)
        };
        let is_reduced =
            |variable| construct.directive.items(ClauseKind::Reduction).any(|item| item.variable() == Some(variable));
        let objection = |variable: Var| {
            let (shape, is_counter) = (facts.shape_of(variable), counters().any(|counter| counter == variable));
            if (is_counter || header.variables.contains_key(&variable)) && inside.writes(variable) {
                return Some("changes in its body");
            }
            if is_counter {
                let is_pointer = !matches!(shape, Shape::Integer { .. });
                return is_pointer.then_some("is a pointer").or(is_live(variable).then_some("may be read after it"));
            }
            if shape.is_aggregate() || !construct.outer_uses.writes(variable) || is_reduced(variable) {
                return None;
            }
            match facts.role(nest.loops[0].body, variable) {
                Role::Flag | Role::Carried => None,
                Role::Temporary { always: false } if is_live(variable) => {
                    Some("is set by some iterations and read after it")
                }
                // Combining would turn a value that no iteration touched into 0 or 1.
                Role::Accumulator(Operator::And | Operator::Or) if !matches!(shape, Shape::Boolean(_)) => {
                    Some("is no '_Bool', so it needs a 'reduction' clause")
                }
                _ => facts
                    .has_other_way_to(nest.statement, variable)
                    .then_some("may also be reached through a pointer or a call"),
            }
        };
        let mut variables = counters().chain(construct.body_uses.variables.keys().copied());
        variables.find_map(|variable| Some(format!("'{}' {}", facts.name(variable), objection(variable)?)))
    }

    /// The loops as C runs them, with their bounds evaluated for each iteration.
    fn marked_loops(&mut self, loops: &[NestedLoop], marker: u32, is_for_gangs: bool) {
        let (level, header) = (&loops[0], &loops[0].header);
        let (shape, address) = (self.facts().shape_of(header.variable), self.language.address(header.variable));
        let first = self.language.value(header.first);
        let ty = self.ir().ty(first);
        self.ir().store(address, first);
        let [head, inside, next, after] = [(); 4].map(|()| self.ir().add_block());
        self.ir().jump(head);
        self.ir().switch_to(head);
        let (counter, bound) = (self.ir().load(ty, address), self.language.value(header.bound));
        let compared = self.ir().ty(bound);
        let counter = self.ir().resize(counter, compared, shape.is_signed());
        let conditions = match header.test {
            directive::Test::Less => [Condition::ULt, Condition::SLt],
            directive::Test::LessOrEqual => [Condition::ULe, Condition::SLe],
            directive::Test::Greater => [Condition::UGt, Condition::SGt],
            directive::Test::GreaterOrEqual => [Condition::UGe, Condition::SGe],
            directive::Test::Short => [Condition::Ne; 2],
        };
        let condition = conditions[usize::from(self.shape_of_expr(header.bound).is_signed())];
        let mut goes_on = self.ir().compare(condition, counter, bound);
        // Each gang works the first value out for itself, perhaps when others are under way.
        if is_for_gangs && self.facts().uses(Code::Expr(header.first)).impure {
            let again = self.language.value(header.first);
            let is_same = self.ir().compare(Condition::Eq, again, first);
            goes_on = self.ir().binary(BinaryOp::And, goes_on, is_same);
        }
        self.ir().branch(goes_on, inside, after);
        self.ir().switch_to(inside);
        self.ir().effect(Op::LoopMarker(marker), &[]);
        match loops.get(1) {
            Some(inner) => {
                inner.before.iter().for_each(|&statement| self.language.statement(statement));
                self.marked_loops(&loops[1..], marker + 1, is_for_gangs);
                inner.after.iter().for_each(|&statement| self.language.statement(statement));
            }
            None => self.language.loop_body(level.body, next),
        }
        self.ir().jump(next);
        self.ir().switch_to(next);
        let (counter, step) = (self.ir().load(ty, address), self.integer_or(header.step, ty, 1));
        let flags = if shape.is_signed() { ArithFlags::NO_SIGNED_WRAP } else { ArithFlags::empty() };
        let counter =
            self.ir().binary_with(if header.descending { BinaryOp::Sub } else { BinaryOp::Add }, flags, counter, step);
        self.ir().store(address, counter);
        self.ir().jump(head);
        self.ir().switch_to(after);
    }
}

/// While it lasts, math functions set no `errno`, as in a region, and no function with an abstract loop is inlined.
fn analyse(
    module: &mut Module,
    function: FuncId,
    marked: &[Marked],
) -> std::collections::BTreeMap<u32, dependence::Verdict> {
    let mut restore = Vec::new();
    for symbol in module.reachable(&[function.into()], |_| true) {
        let Some(callee) = symbol.function().map(|id| &mut module.functions[id]) else { continue };
        restore.push((symbol, callee.attributes));
        match callee.body() {
            None if is_math_function(&callee.symbol.name) => callee.attributes |= Attributes::CONST,
            Some(body) if body.live_insts().any(|inst| matches!(body.insts[inst].op, Op::LoopBegin(_))) => {
                callee.attributes = (callee.attributes | Attributes::NO_INLINE) - Attributes::ALWAYS_INLINE;
            }
            _ => {}
        }
    }
    let body = module.functions[function].body().expect("the probe has just been built");
    let sharing = |marker: u32, slot: Slot| match &marked[marker as usize] {
        marked if marked.reductions.iter().any(|&copy| body.as_constant(copy) == Some(Constant::Slot(slot))) => {
            Sharing::Reduction
        }
        marked if marked.own_slots.contains(&slot.index()) => Sharing::Private,
        _ => Sharing::Shared,
    };
    let options =
        ferry_opt::Options { level: 2, verify: false, interposable: false, target: ferry_opt::Target::Analysis };
    let verdicts = dependence::analyse(module, function, &sharing, &options).unwrap_or_default();
    for (id, attributes) in
        restore.into_iter().filter_map(|(symbol, attributes)| Some((symbol.function()?, attributes)))
    {
        module.functions[id].attributes = attributes;
    }
    verdicts
}
