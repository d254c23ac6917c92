//! The `atomic` construct of both families (OpenMP 5.2, 15.8.4; OpenACC 3.3, 2.12).

use ferry_abi::threads::{ATOMIC_ENTER, ATOMIC_EXIT};
use ferry_ir::{Attributes, BinaryOp, Condition, Edge, FuncId, Op, Ordering, Type, Value};

use crate::build::Emitter;
use crate::directive::{Atomic, AtomicAction, Body, ClauseKind, Construct, Directive, ordering_named};
use crate::{Facts, Stmt};

pub(crate) fn stated_order(directive: &Directive) -> Option<Ordering> {
    directive.clause(ClauseKind::MemoryOrder).and_then(|clause| ordering_named(clause.spelling))
}

/// The integer type in which instructions can access the target, if there is one.
fn lock_free_type(atomic: &Atomic, facts: &dyn Facts) -> Option<Type> {
    let ty = facts.type_of(atomic.target);
    facts.fixed_size(ty).filter(|&size| size <= 8 && u64::from(facts.align(ty)) >= size).and_then(Type::int_of_bytes)
}

impl Emitter<'_> {
    pub fn atomic(&mut self, construct: &Construct) {
        let Body::Atomic(atomic) = &construct.body else { return };
        let order =
            stated_order(&construct.directive).or(self.language.state().atomic_order).unwrap_or(Ordering::Relaxed);
        let order = with_failure_order(order, &construct.directive);
        let target = self.language.lvalue_address(atomic.target);
        atomic.prepare.iter().for_each(|&statement| self.language.statement(statement));
        match lock_free_type(atomic, self.facts()) {
            Some(ty) => self.lock_free(atomic, target, ty, order),
            None => self.locked(atomic, target),
        }
        atomic.finish.iter().for_each(|&statement| self.language.statement(statement));
    }

    fn lock_free(&mut self, atomic: &Atomic, target: Value, ty: Type, order: Ordering) {
        let [old, new] = [atomic.old, atomic.new].map(|variable| self.language.address(variable));
        match atomic.action {
            AtomicAction::Read => {
                let order = one_way(order, Ordering::Acquire);
                let value = self.ir().value(Op::AtomicLoad(order), &[target], ty);
                self.ir().store(old, value);
            }
            AtomicAction::Write => {
                let value = self.ir().load(ty, new);
                self.ir().effect(Op::AtomicStore(one_way(order, Ordering::Release)), &[target, value]);
            }
            AtomicAction::Update { direct: Some((op, operand)), .. } => {
                let operand = self.language.value(operand);
                let ty = self.ir().ty(operand);
                let before = self.ir().value(Op::AtomicUpdate(op, order), &[target, operand], ty);
                self.ir().store(old, before);
            }
            AtomicAction::Update { compute, direct: None } => {
                self.compare_and_swap([target, old, new], ty, order, compute)
            }
        }
    }

    fn compare_and_swap(&mut self, [target, old, new]: [Value; 3], ty: Type, order: Ordering, compute: Stmt) {
        let first = self.ir().value(Op::AtomicLoad(Ordering::Relaxed), &[target], ty);
        let [retry, done] = [(); 2].map(|()| self.ir().add_block());
        let expected = self.ir().body.add_param(retry, ty);
        self.ir().jump(Edge::new(retry, &[first]));
        self.ir().switch_to(retry);
        self.ir().store(old, expected);
        self.language.statement(compute);
        let desired = self.ir().load(ty, new);
        if order == Ordering::Relaxed {
            // A running maximum seldom changes, and a mere load leaves its cache line shared.
            let (is_same, swap) = (self.ir().compare(Condition::Eq, desired, expected), self.ir().add_block());
            self.ir().branch(is_same, done, swap);
            self.ir().switch_to(swap);
        }
        let results = self.ir().inst(Op::CompareExchange(order), &[target, expected, desired], &[ty, Type::Bool]);
        self.ir().branch(results[1], done, Edge::new(retry, &[results[0]]));
        self.ir().switch_to(done);
    }

    /// The lock is taken and released within one call, so lanes in lockstep cannot wait for each other.
    fn locked(&mut self, atomic: &Atomic, target: Value) {
        let [old, new] = [atomic.old, atomic.new].map(|variable| self.language.address(variable));
        let size = self.facts().fixed_size(self.facts().type_of(atomic.target)).unwrap_or(0);
        let copy = self.under_lock(2, |emitter, pair| {
            let bytes = emitter.i64(size);
            emitter.ir().copy(pair[0], pair[1], bytes, 1);
        });
        match atomic.action {
            AtomicAction::Read => self.ir().effect(Op::Call(copy), &[old, target]),
            AtomicAction::Write => self.ir().effect(Op::Call(copy), &[target, new]),
            AtomicAction::Update { compute, .. } => self.update_under_lock([target, old, new], size, copy, compute),
        }
    }

    fn update_under_lock(&mut self, [target, old, new]: [Value; 3], size: u64, copy: FuncId, compute: Stmt) {
        let exchange = self.under_lock(4, |emitter, parameters| {
            let [target, old, new, is_stale] = [0, 1, 2, 3].map(|index| parameters[index]);
            let mut differences = emitter.i32(0);
            for offset in (0..size as usize).step_by(4) {
                let [a, b] = [target, old].map(|base| emitter.load_at(Type::I32, base, offset));
                let difference = emitter.ir().binary(BinaryOp::Xor, a, b);
                differences = emitter.ir().binary(BinaryOp::Or, differences, difference);
            }
            emitter.ir().store(is_stale, differences);
            let (is_same, bytes) = (emitter.ir().compare_imm(Condition::Eq, differences, 0), emitter.i64(size));
            emitter.when(is_same, |emitter| emitter.ir().copy(target, new, bytes, 1));
        });
        let (retry, done, is_stale) = (self.ir().add_block(), self.ir().add_block(), self.ir().slot(4, 4));
        self.ir().jump(retry);
        self.ir().switch_to(retry);
        self.ir().effect(Op::Call(copy), &[old, target]);
        self.language.statement(compute);
        self.ir().effect(Op::Call(exchange), &[target, old, new, is_stale]);
        let is_stale = self.ir().load(Type::I32, is_stale);
        let is_stale = self.is_nonzero(is_stale);
        self.ir().branch(is_stale, retry, done);
        self.ir().switch_to(done);
    }

    pub(super) fn under_lock(&mut self, pointers: usize, body: impl FnOnce(&mut Self, &[Value])) -> FuncId {
        let function = self.outline("atomic", &vec![Type::Ptr; pointers], |emitter, parameters| {
            emitter.perform(ATOMIC_ENTER, &[]);
            body(emitter, parameters);
            emitter.perform(ATOMIC_EXIT, &[]);
        });
        self.language.module().functions[function].attributes |= Attributes::NO_INLINE;
        function
    }
}

/// One order serves whether the comparison holds or not, so it is as strong as a `fail` clause asks too.
fn with_failure_order(order: Ordering, directive: &Directive) -> Ordering {
    match (order, directive.clause(ClauseKind::Fail).and_then(|clause| ordering_named(clause.words[0]))) {
        (_, Some(Ordering::SeqCst)) => Ordering::SeqCst,
        (Ordering::Relaxed, Some(Ordering::Acquire)) => Ordering::Acquire,
        (Ordering::Release, Some(Ordering::Acquire)) => Ordering::AcqRel,
        _ => order,
    }
}

/// The part of an order that applies to a lone load or store.
fn one_way(order: Ordering, own: Ordering) -> Ordering {
    match order {
        Ordering::SeqCst => order,
        _ if order == own || order == Ordering::AcqRel => own,
        _ => Ordering::Relaxed,
    }
}
