//! Reductions that tasks take part in (OpenMP 5.2, 5.5.8 to 5.5.10).

use ferry_abi::threads;
use ferry_ir::parallel::Levels;
use ferry_ir::{FuncId, Op, Type, Value};

use crate::Traits;
use crate::build::Emitter;
use crate::build::emitter::{Binding, Storage};
use crate::build::private::Copy;
use crate::directive::{ClauseKind, Construct, Directive, Item};
use crate::sharing::{Private, Start};

/// Copies of a directive's `in_reduction` items, for a task that cannot add straight to its thread's.
/// A task that passes the reduction on to others has none: they find it by the address that they are given.
pub(super) fn own_totals(construct: &Construct) -> impl Iterator<Item = Private> {
    let passes_on = construct.body_uses.holds(&|inner| inner.directive.says(ClauseKind::InReduction));
    construct.directive.items(ClauseKind::InReduction).filter(move |_| !passes_on).filter_map(|item| {
        let variable = item.variable()?;
        Some(Private { variable, item: item.clone(), start: Start::Identity, last: false, mapped: false })
    })
}

impl Emitter<'_> {
    /// For `reduction(task, …)`: lets the member's tasks add to its copies. Says whether it began a task group.
    pub(super) fn begin_task_reductions(&mut self, directive: &Directive, copies: &[Copy]) -> bool {
        let clauses = directive.all(ClauseKind::Reduction).filter(|clause| clause.has("task"));
        let items: Vec<&Item> = clauses.flat_map(|clause| &clause.items).collect();
        if items.is_empty() {
            return false;
        }
        self.perform(threads::TASKGROUP_BEGIN, &[]);
        for copy in copies.iter().filter(|copy| items.iter().any(|item| item.root == copy.private.item.root)) {
            let item = &copy.private.item;
            self.add_task_reduction(item);
            // A task in another function knows only the original, which all members share.
            if item.indirections() > 0 || self.facts().has(copy.private.variable, Traits::ADDRESS_TAKEN) {
                let plain = self.combiner(item);
                let locked = self.under_lock(2, |emitter, pair| emitter.ir().effect(Op::Call(plain), pair));
                self.register(item, copy.original, copy.storage.bytes, locked);
            }
        }
        true
    }

    pub(super) fn add_task_reduction(&mut self, item: &Item) {
        let run = self.locate(item).run;
        let (bytes, combiner) = (self.span_of(&run), self.combiner(item));
        self.register(item, run.start, bytes, combiner);
    }

    fn register(&mut self, item: &Item, start: Value, bytes: Value, combiner: FuncId) {
        let (_, size, count) = self.elements(item, bytes);
        let initialiser =
            self.outline("identity", &[Type::Ptr; 2], |emitter, pair| emitter.initialise(item, pair[0], pair[1]));
        let [initialiser, combiner] = [initialiser, combiner].map(|function| self.function_address(function));
        let arguments = [start, self.i64(size), count, initialiser, combiner];
        self.perform(threads::TASK_REDUCTION_ADD, &arguments);
    }

    /// Adds a task's own totals to its thread's. A device keeps none for each thread, so there it needs a lock.
    pub(super) fn hand_in_totals(&mut self, copies: &[Copy]) {
        if copies.iter().any(|copy| copy.private.is_reduction()) {
            let on_device = self.ir().value(Op::OnDevice, &[], Type::Bool);
            self.when(on_device, |emitter| emitter.perform(threads::ATOMIC_ENTER, &[]));
            self.reduce(copies, Levels::empty());
            self.when(on_device, |emitter| emitter.perform(threads::ATOMIC_EXIT, &[]));
        }
    }

    /// Lets each item stand for the running thread's copy in the task group that reduces it.
    pub fn join_task_reductions<'a>(&mut self, items: impl Iterator<Item = &'a Item>) {
        for item in items {
            let Some(variable) = item.variable() else { continue };
            let located = self.locate(item);
            let copy = self.ask(threads::TASK_REDUCTION_FIND, &[located.run.start]);
            let back = self.distance(located.run.start, located.base);
            let base = self.ir().ptr_add(copy, back);
            if item.indirections() == 0 {
                self.bind(variable, base, Binding { team_shared: false, storage: Storage::Elsewhere });
            } else {
                self.bind_value(variable, base, Binding::PRIVATE);
            }
        }
    }
}
