//! Tasks and task groups (OpenMP 5.2, 12.5, 12.6 and 15.4).

use ferry_abi::threads::{self, Cancel, TaskFlags};
use ferry_ir::parallel::Levels;
use ferry_ir::{BinaryOp, Type, Value};

use crate::build::Emitter;
use crate::build::emitter::{Binding, Storage};
use crate::build::loops::Range;
use crate::build::omp::plan::declared_promise;
use crate::build::omp::task_reductions::own_totals;
use crate::build::omp::team::shared_loops;
use crate::directive::{ClauseKind, Construct, Directive, Leaf};
use crate::sharing::{Private, Start, outside_uses};
use crate::{Traits, Var};

/// With neither `grainsize` nor `num_tasks`, enough tasks to even out the load.
const TASKS_PER_THREAD: i128 = 4;

/// A variable's place in a task's data.
struct Field {
    variable: Var,
    offset: u64,
    /// The size of the task's own copy, or `None` if it shares the variable.
    copied: Option<Value>,
    /// The field holds an address: of the shared variable, or of a copy whose size is known only at run time.
    indirect: bool,
    inside: Binding,
}

impl Emitter<'_> {
    pub fn task(&mut self, construct: &Construct) {
        let mut privates = Private::all(construct, self.facts());
        let is_orphan = self.context().enclosing.is_none();
        if is_orphan {
            privates.extend(own_totals(construct));
        }
        let flags = self.task_flags(&construct.directive, Leaf::Task);
        self.spawn(construct, &privates, flags, &[], |emitter, privates, _| {
            let copies = emitter.privatise(construct, privates);
            emitter.cancellable(Cancel::Taskgroup, true, |emitter| emitter.block(construct));
            emitter.hand_in_totals(&copies);
            emitter.release(&copies);
        });
    }

    pub fn taskloop(&mut self, construct: &Construct) {
        let directive = &construct.directive;
        let mut privates = self.team_privates(construct);
        // Each lane needs a total of its own, which it then adds to its thread's.
        privates.extend(own_totals(construct));
        let space = self.space(shared_loops(construct, self.facts()));
        let total = self.total(&space.dimensions);
        self.settle_idle_counter(&space, &privates);
        // A later task could otherwise start from the value that the last one has handed back.
        let is_one_task = privates.iter().any(|private| private.last && private.start != Start::Undefined);
        let (tasks, least, longer) = self.divide_among_tasks(directive, total, is_one_task);
        let flags = self.task_flags(directive, Leaf::Taskloop);
        let is_group = !directive.says(ClauseKind::Nogroup);
        if is_group {
            self.perform(threads::TASKGROUP_BEGIN, &[]);
            directive.items(ClauseKind::Reduction).for_each(|item| self.add_task_reduction(item));
        }
        let has_lanes = directive.has(Leaf::Simd) && !is_one_task && construct.body_uses.nested.is_empty();
        let promise = declared_promise(directive, self.facts()).filter(|_| has_lanes);
        self.repeat(tasks, |emitter, number| {
            let next = emitter.ir().binary_imm(BinaryOp::Add, number, 1);
            let bounds = [number, next].map(|number| {
                let (base, extra) = (emitter.mul(number, least), emitter.ir().binary(BinaryOp::UMin, number, longer));
                let start = emitter.add(base, extra);
                emitter.ir().binary(BinaryOp::UMin, start, total)
            });
            let passed = [&bounds[..], &space.values()].concat();
            emitter.spawn(construct, &privates, flags, &passed, |emitter, privates, values| {
                let (range, space) = (Some(Range { begin: values[0], end: values[1] }), space.received(&values[2..]));
                if let Some(promise) = promise {
                    return emitter.on_lanes(construct, privates, promise, Levels::empty(), &space, range);
                }
                let copies = emitter.privatise(construct, privates);
                emitter.cancellable(Cancel::Taskgroup, true, |emitter| {
                    emitter.iterate(Levels::empty(), &space, range, &copies)
                });
                emitter.hand_in_totals(&copies);
                emitter.release(&copies);
            });
        });
        if is_group {
            self.perform(threads::TASKGROUP_END, &[]);
        }
    }

    /// How many tasks there are, the iterations of each, and how many of the first have one more.
    fn divide_among_tasks(&mut self, directive: &Directive, total: Value, is_one_task: bool) -> (Value, Value, Value) {
        let (zero, one) = (self.i64(0), self.i64(1));
        let grain = directive.expr(ClauseKind::Grainsize).map(|grain| self.integer(grain, Type::I64));
        let wanted = match (grain, directive.expr(ClauseKind::NumTasks)) {
            _ if is_one_task => one,
            (Some(grain), _) if directive.all(ClauseKind::Grainsize).any(|clause| clause.has("strict")) => {
                return (self.div_up(total, grain), grain, zero);
            }
            (Some(grain), _) => self.div(total, grain),
            (None, Some(count)) => self.integer(count, Type::I64),
            (None, None) => {
                let threads = self.ask(threads::NUM_THREADS, &[]);
                let threads = self.widen(threads, false);
                self.ir().binary_imm(BinaryOp::Mul, threads, TASKS_PER_THREAD)
            }
        };
        let wanted = self.ir().binary(BinaryOp::UMax, wanted, one);
        let tasks = self.ir().binary(BinaryOp::UMin, wanted, total);
        (tasks, self.div(total, wanted), self.ir().binary(BinaryOp::URem, total, wanted))
    }

    fn task_flags(&mut self, directive: &Directive, leaf: Leaf) -> Value {
        let (mut flags, none) = (self.i32(0), self.i32(0));
        if let Some(condition) = directive.condition(leaf) {
            let (condition, undeferred) = (self.language.condition(condition), self.i32(TaskFlags::UNDEFERRED.bits()));
            flags = self.ir().select(condition, none, undeferred);
        }
        if let Some(condition) = directive.expr(ClauseKind::Final) {
            let condition = self.language.condition(condition);
            let with_final = self.ir().binary_imm(BinaryOp::Or, flags, TaskFlags::FINAL.bits().into());
            flags = self.ir().select(condition, with_final, flags);
        }
        flags
    }

    /// Makes and starts one task. `body` gets the copies that are left for it to make, and the `passed` values.
    fn spawn(
        &mut self,
        construct: &Construct,
        privates: &[Private],
        flags: Value,
        passed: &[Value],
        body: impl FnOnce(&mut Self, &[Private], &[Value]),
    ) {
        let directive = &construct.directive;
        let (fields, fixed_size, align) = self.task_fields(construct, privates, 8 * passed.len() as u64);
        let mut size = self.i64(fixed_size);
        let mut tails = Vec::new();
        for bytes in fields.iter().filter(|field| field.indirect).filter_map(|field| field.copied) {
            let padded = self.ir().binary_imm(BinaryOp::Add, size, i128::from(align) - 1);
            tails.push(self.ir().binary_imm(BinaryOp::And, padded, -i128::from(align)));
            size = self.add(tails[tails.len() - 1], bytes);
        }
        let priority = self.integer_or(directive.expr(ClauseKind::Priority), Type::I32, 0);
        let dependences = self.evaluate_dependences(directive);
        let alignment = self.i64(align);
        let data = self.ask(threads::TASK_NEW, &[size, alignment]);
        self.add_dependences(directive, data, &dependences);
        for event in directive.items(ClauseKind::Event) {
            let (handle, address) = (self.ask(threads::TASK_DETACH, &[data]), self.locate(event).run.start);
            self.ir().store(address, handle);
        }
        passed.iter().enumerate().for_each(|(index, &value)| self.store_at(data, 8 * index, value));
        self.fill_fields(data, &fields, &tails);
        let passed: Vec<_> = passed.iter().map(|&value| (self.ir().ty(value), self.ir().body.as_bits(value))).collect();
        let function = self.outline("task", &[Type::Ptr], |emitter, parameters| {
            emitter.context().enclosing = Some(Leaf::Task);
            for field in &fields {
                let place = emitter.ir().offset(parameters[0], field.offset);
                let address = if field.indirect { emitter.ir().load(Type::Ptr, place) } else { place };
                emitter.bind(field.variable, address, field.inside);
            }
            let receive = |(index, &(ty, bits)): (usize, &(Type, Option<u128>))| match bits {
                Some(bits) => emitter.ir().int(ty, bits as i128),
                None => emitter.load_at(ty, parameters[0], 8 * index),
            };
            let values: Vec<Value> = passed.iter().enumerate().map(receive).collect();
            emitter.join_task_reductions(
                directive.items(ClauseKind::InReduction).chain(directive.items(ClauseKind::Reduction)),
            );
            let has_allocator =
                |variable| directive.items(ClauseKind::Allocate).any(|item| item.variable() == Some(variable));
            let is_left = |private: &&Private| !is_copied_at_start(private) || has_allocator(private.variable);
            let left: Vec<Private> = privates.iter().filter(is_left).cloned().collect();
            body(emitter, &left, &values);
        });
        self.locate_at(directive.span);
        let function = self.function_address(function);
        self.perform(threads::TASK_START, &[data, function, flags, priority]);
    }

    /// Lays the task's variables out from `offset` on. Gives them, their end and their alignment.
    fn task_fields(&mut self, construct: &Construct, privates: &[Private], mut offset: u64) -> (Vec<Field>, u64, u32) {
        let directive = &construct.directive;
        let mut uses = outside_uses(construct, privates, self.facts());
        for item in directive.items(ClauseKind::InReduction) {
            item.variable().into_iter().for_each(|variable| uses.add(variable, item.span, true));
            uses.add_expressions(item.expressions(), self.facts());
        }
        let (mut fields, mut most_aligned) = (Vec::new(), 16);
        for &variable in uses.variables.keys() {
            let private = privates.iter().find(|private| private.variable == variable);
            let is_in = |kind| directive.items(kind).any(|item| item.variable() == Some(variable));
            let outside = self.binding(variable);
            // OpenMP 5.2, 5.1.1: what the whole team shares stays shared, and all else is firstprivate.
            let is_shared = match outside {
                _ if private.is_some_and(is_copied_at_start) || is_in(ClauseKind::Event) => false,
                None => continue,
                Some(binding) if binding.storage == Storage::Snapshot => false,
                Some(_) if self.facts().has(variable, Traits::HIDDEN) => false,
                Some(binding) => {
                    binding.team_shared
                        || private.is_some()
                        || is_in(ClauseKind::Shared)
                        || is_in(ClauseKind::InReduction)
                        || directive.all(ClauseKind::Default).any(|clause| clause.has("shared"))
                        || directive.has(Leaf::Parallel)
                }
            };
            let ty = self.facts().variable(variable).ty;
            let own_size = self.facts().fixed_size(ty).filter(|_| !is_shared);
            let align = if is_shared { 8 } else { self.facts().variable_align(variable).max(8) };
            most_aligned = most_aligned.max(align);
            offset = offset.next_multiple_of(align.into());
            let shared = Binding {
                team_shared: outside.is_some_and(|binding| binding.team_shared),
                storage: Storage::Elsewhere,
            };
            let (copied, inside) =
                if is_shared { (None, shared) } else { (Some(self.language.size(ty)), Binding::PRIVATE) };
            fields.push(Field { variable, offset, copied, indirect: own_size.is_none(), inside });
            offset += own_size.unwrap_or(8);
        }
        (fields, offset, most_aligned)
    }

    /// `tails` are the offsets of the copies of run-time size.
    fn fill_fields(&mut self, data: Value, fields: &[Field], tails: &[Value]) {
        let mut tails = tails.iter();
        for field in fields {
            let (place, original) = (self.ir().offset(data, field.offset), self.language.address(field.variable));
            let align = self.facts().variable_align(field.variable);
            match field.copied {
                None => self.ir().store(place, original),
                Some(bytes) if !field.indirect => self.ir().copy(place, original, bytes, align),
                Some(bytes) => {
                    let tail = self.ir().ptr_add(data, *tails.next().expect("each copy of run-time size has a tail"));
                    self.ir().copy(tail, original, bytes, align);
                    self.ir().store(place, tail);
                }
            }
        }
    }

    pub fn taskgroup(&mut self, construct: &Construct) {
        self.perform(threads::TASKGROUP_BEGIN, &[]);
        construct.directive.items(ClauseKind::TaskReduction).for_each(|item| self.add_task_reduction(item));
        self.block(construct);
        self.perform(threads::TASKGROUP_END, &[]);
    }
}

fn is_copied_at_start(private: &Private) -> bool {
    private.start == Start::Original && !private.last
}
