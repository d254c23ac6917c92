//! The `depend` clause, and the directives that do nothing but wait or describe a dependence (OpenMP 5.2, 15.5, 15.9).

use ferry_abi::threads::{self, Dependence, TaskFlags};
use ferry_ir::{Type, Value};

use crate::build::Emitter;
use crate::directive::{Clause, ClauseKind, Directive, Item, Root};

impl Emitter<'_> {
    /// The addresses in `depend` clauses without iterators. They may call functions, so they come before the task.
    pub(super) fn evaluate_dependences(&mut self, directive: &Directive) -> Vec<[Value; 2]> {
        let plain = directive.all(ClauseKind::Depend).filter(|clause| clause.iterators.is_empty());
        plain
            .flat_map(|clause| clause.items.iter().map(move |item| (clause, item)))
            .map(|(clause, item)| self.dependence(clause, item))
            .collect()
    }

    pub(super) fn add_dependences(&mut self, directive: &Directive, data: Value, evaluated: &[[Value; 2]]) {
        evaluated.iter().for_each(|&[address, kind]| self.perform(threads::TASK_DEPEND, &[data, address, kind]));
        for clause in directive.all(ClauseKind::Depend).filter(|clause| !clause.iterators.is_empty()) {
            self.for_iterators(&clause.iterators, &mut |emitter| {
                for item in &clause.items {
                    let [address, kind] = emitter.dependence(clause, item);
                    emitter.perform(threads::TASK_DEPEND, &[data, address, kind]);
                }
            });
        }
    }

    /// An address and its [`Dependence`].
    fn dependence(&mut self, clause: &Clause, item: &Item) -> [Value; 2] {
        let address = if item.root == Root::AllMemory { self.null() } else { self.locate(item).run.start };
        if clause.has("depobj") {
            return [self.ir().load(Type::Ptr, address), self.load_at(Type::I32, address, 8)];
        }
        [address, self.i32(dependence_kind(clause) as u32)]
    }

    /// Waits for the tasks that the directive's `depend` clauses put before it. What follows then runs at once, so
    /// later tasks need not wait for it.
    pub fn await_dependences(&mut self, directive: &Directive) {
        if directive.says(ClauseKind::Depend) {
            self.empty_task(directive, TaskFlags::UNDEFERRED);
        }
    }

    fn empty_task(&mut self, directive: &Directive, flags: TaskFlags) {
        let dependences = self.evaluate_dependences(directive);
        let arguments = [self.i64(0), self.i64(8)];
        let data = self.ask(threads::TASK_NEW, &arguments);
        self.add_dependences(directive, data, &dependences);
        let arguments = [data, self.null(), self.i32(flags.bits()), self.i32(0)];
        self.perform(threads::TASK_START, &arguments);
    }

    pub fn taskwait(&mut self, directive: &Directive) {
        match (directive.says(ClauseKind::Depend), directive.says(ClauseKind::Nowait)) {
            (true, true) => self.empty_task(directive, TaskFlags::empty()),
            (true, false) => self.empty_task(directive, TaskFlags::UNDEFERRED),
            (false, _) => self.perform(threads::TASKWAIT, &[]),
        }
    }

    pub fn dependence_object(&mut self, directive: &Directive) {
        for object in directive.items(ClauseKind::Operand) {
            let object = self.locate(object).run.start;
            let [address, kind] = match (directive.clause(ClauseKind::Depend), directive.clause(ClauseKind::Update)) {
                (Some(clause), _) => self.dependence(clause, &clause.items[0]),
                (None, Some(clause)) => [self.ir().load(Type::Ptr, object), self.i32(dependence_kind(clause) as u32)],
                (None, None) => [self.null(), self.i32(-1)],
            };
            let kind = self.widen(kind, true);
            self.store_at(object, 0, address);
            self.store_at(object, 8, kind);
        }
    }
}

fn dependence_kind(clause: &Clause) -> Dependence {
    let kinds = [
        ("in", Dependence::In),
        ("out", Dependence::Out),
        ("mutexinoutset", Dependence::MutexInOutSet),
        ("inoutset", Dependence::InOutSet),
    ];
    kinds.into_iter().find(|(word, _)| clause.has(word)).map_or(Dependence::InOut, |(_, kind)| kind)
}
