//! OpenACC's `loop` construct: its fork, and the copies that its iterations get.

use ferry_ir::parallel::{Family, LanePromise, Levels};
use ferry_ir::{Condition, Op, Ordering, Value};

use super::levels::{Verdict, below, why_in_order};
use crate::build::Emitter;
use crate::build::emitter::Storage;
use crate::build::loops::Space;
use crate::build::outline::{Members, Sizes};
use crate::build::private::Copy;
use crate::directive::{ClauseKind, Construct, Leaf, Nest, NestedLoop, Reducer};
use crate::sharing::{Private, Start, outside_uses};
use crate::{Role, Shape, Traits, Uses};

impl Emitter<'_> {
    pub fn acc_loop(&mut self, construct: &Construct) {
        let verdicts = self.context().verdicts.clone();
        let construct = &verdicts.fused(construct, self.facts());
        let free = self.context().free_levels.or(self.language.routine_levels()).unwrap_or_default();
        let plan = verdicts.levels(construct, free, self.facts());
        if self.context().region.is_none() {
            self.check_orphan(construct, plan.taken);
        }
        let mut privates = self.loop_privates(construct, plan.taken);
        if plan.taken.is_empty() && self.context().region != Some(Leaf::AccParallel) {
            // Alone and in order, the loop can work on the originals.
            privates.retain(|private| !private.is_reduction());
        }
        let uses = outside_uses(construct, &privates, self.facts());
        let levels = if self.uses_own_memory(&uses, &privates) { plan.taken } else { plan.taken | plan.spare };
        self.context().free_levels = Some(free & below(levels));
        self.remark_on_levels(construct, levels, &privates);
        self.adopt_gang_totals(&privates);
        let forked = levels - Levels::TEAM;
        let Some(nest) = construct.nest().filter(|_| !forked.is_empty()) else {
            let space = construct.nest().filter(|_| !levels.is_empty()).map(|nest| self.acc_space(nest));
            return self.run_loop(construct, &privates, levels, forked, space);
        };
        let space = self.acc_space(nest);
        let sizes = Sizes { trip_count: self.total(&space.dimensions), ..self.free_sizes() };
        let members = Members { levels: forked, family: Family::OpenAcc, promise: LanePromise::INDEPENDENT };
        self.fork(members, sizes, &uses, &space.values(), |emitter, values| {
            emitter.run_loop(construct, &privates, levels, forked, Some(space.received(values)));
        });
    }

    /// A member's part in a loop that `levels` share, of which it is one of `forked`.
    pub fn run_loop(
        &mut self,
        construct: &Construct,
        privates: &[Private],
        levels: Levels,
        forked: Levels,
        space: Option<Space>,
    ) {
        let copies = self.privatise(construct, privates);
        let borrowed = copies.iter().filter(|copy| copy.private.start == Start::Borrowed);
        let borrowed: Vec<_> = borrowed.map(|copy| (copy, self.read_bits(copy))).collect();
        match space {
            Some(space) => self.iterate(levels, &space, None, &copies),
            None => self.block(construct),
        }
        for (copy, before) in borrowed {
            let after = self.read_bits(copy);
            let has_changed = self.ir().compare(Condition::Ne, before, after);
            self.when(has_changed, |emitter| {
                emitter.ir().effect(Op::AtomicStore(Ordering::Relaxed), &[copy.original, after])
            });
        }
        self.reduce(&copies, forked);
        self.release(&copies);
    }

    /// The value of a copy that fits a word, in a type where equal bits compare equal.
    fn read_bits(&mut self, copy: &Copy) -> Value {
        self.read(copy.private.variable, self.bits_type(copy.private.variable))
    }

    /// Independent iterations may run in any order, so neighbouring lanes get the dimension that is contiguous.
    pub fn acc_space<'a>(&mut self, nest: &'a Nest) -> Space<'a> {
        let mut space = self.space(nest.rectangular(usize::MAX));
        space.dimensions[self.most_contiguous(space.loops)..].rotate_left(1);
        space
    }

    fn most_contiguous(&self, loops: &[NestedLoop]) -> usize {
        let score = |index: &usize| {
            let accesses = self.facts().accesses_moved_by(loops[loops.len() - 1].body, loops[*index].header.variable);
            accesses.iter().filter(|access| access.is_contiguous).count()
        };
        (0..loops.len()).max_by_key(score).unwrap_or(0)
    }

    pub fn remark_on_levels(&mut self, construct: &Construct, levels: Levels, privates: &[Private]) {
        let verdicts = self.context().verdicts.clone();
        let Some(nest) = construct.nest() else {
            return self
                .remark(construct.directive.span, "loop is sequential: its iterations cannot be counted".into());
        };
        let names = [(Levels::TEAM, "gang"), (Levels::THREAD, "worker"), (Levels::LANE, "vector")];
        let names: Vec<_> =
            names.into_iter().filter(|&(level, _)| levels.contains(level)).map(|(_, name)| name).collect();
        let text = match verdicts.of.get(&nest.statement).filter(|_| verdicts.is_auto(&construct.directive)) {
            Some(Verdict::Sequential(reason)) => format!("{reason}; 'independent' would promise otherwise"),
            Some(Verdict::ParallelUnless(reason)) if !levels.is_empty() => {
                format!("{}, unless a test at run time finds that {reason}", names.join(", "))
            }
            _ if !levels.is_empty() => names.join(", "),
            _ if construct.directive.says(ClauseKind::Seq) => why_in_order(&construct.directive).to_owned(),
            _ if !verdicts.is_independent(construct) => {
                "outside a compute construct, 'auto' is not analysed".to_owned()
            }
            _ => "it is short, or no level is left for it; a 'vector' clause would claim the lanes".to_owned(),
        };
        let shared = if levels.is_empty() { &[] } else { nest.rectangular(usize::MAX) };
        self.remark_on_loops(nest, shared, &text, privates);
        if levels.contains(Levels::LANE) {
            self.remark_on_strides(shared, self.most_contiguous(shared));
        }
    }

    fn check_orphan(&self, construct: &Construct, taken: Levels) {
        self.check_levels(construct);
        if taken.contains(Levels::TEAM) && construct.directive.says(ClauseKind::Reduction) {
            self.error(construct.directive.span, "a gang loop outside a compute construct cannot have a reduction");
        }
    }

    /// Whether the iterations share memory of the member that meets the loop.
    fn uses_own_memory(&mut self, uses: &Uses, privates: &[Private]) -> bool {
        uses.variables.iter().any(|(&variable, used)| {
            let is_result = privates.iter().any(|private| private.variable == variable);
            let may_change = used.written || matches!(self.facts().shape_of(variable), Shape::Pointer(_));
            !is_result && may_change && self.binding(variable).is_some_and(|binding| binding.storage == Storage::Own)
        })
    }

    /// Lets the loop's reductions end in its gang's running totals.
    fn adopt_gang_totals(&mut self, privates: &[Private]) {
        for total in self.context().frame.gang_totals.clone() {
            let is_its = |private: &Private| {
                private.variable == total.private.variable && private.item.span == total.private.item.span
            };
            if privates.iter().any(is_its) {
                self.adopt(&total);
            }
        }
    }

    pub fn loop_privates(&mut self, construct: &Construct, levels: Levels) -> Vec<Private> {
        let mut privates = Private::all(construct, self.facts());
        let mut inferred = if levels.is_empty() { Vec::new() } else { self.inferred_privates(construct, &privates) };
        if let (Some(nest), Levels::TEAM) = (construct.nest(), levels) {
            // A gang runs its iterations in order, so it may well reach a variable of its own through a pointer.
            inferred.retain(|private| {
                let is_own = self.binding(private.variable).is_some_and(|binding| binding.storage == Storage::Own);
                !is_own
                    || construct.directive.is_compute()
                    || !self.facts().has_other_way_to(nest.statement, private.variable)
            });
        }
        privates.retain(|private| private.start != Start::Original);
        if levels.is_empty() {
            privates.retain(|private| !construct.is_plain_counter(private.variable));
        }
        privates.extend(inferred);
        privates
    }

    /// The scalars that iterations could not share without a race, as programs written for nvc expect: a temporary is
    /// private, and an accumulator is a reduction.
    pub fn inferred_privates(&mut self, construct: &Construct, listed: &[Private]) -> Vec<Private> {
        let Some(nest) = construct.nest() else { return Vec::new() };
        let facts = self.facts();
        let mut inferred = Vec::new();
        for (&variable, used) in &construct.body_uses.variables {
            let is_listed =
                listed.iter().any(|private| private.variable == variable && private.start != Start::Original);
            if !used.written
                || is_listed
                || facts.shape_of(variable).is_aggregate()
                || facts.has(variable, Traits::VOLATILE)
            {
                continue;
            }
            let mut private = Private::whole(variable, Start::Undefined, used.span, facts);
            match facts.role(nest.loops[0].body, variable) {
                Role::Temporary { .. } if !self.language.is_read_after(nest.statement, variable) => {}
                Role::Temporary { always: true } => private.last = true,
                // Perhaps one iteration alone sets it, which is no race.
                Role::Temporary { .. } if facts.shape_of(variable).word().is_some() => private.start = Start::Borrowed,
                Role::Temporary { .. } => {}
                Role::Accumulator(operator) => {
                    (private.start, private.item.reducer) = (Start::Identity, Some(Reducer::Operator(operator)));
                    let reduces_it = |inner: &Construct| {
                        inner.directive.items(ClauseKind::Reduction).any(|item| item.variable() == Some(variable))
                    };
                    private.mapped = construct.body_uses.holds(&reduces_it);
                }
                Role::Flag | Role::Carried => continue,
            }
            inferred.push(private);
        }
        inferred
    }
}
