//! Barriers, critical and ordered regions, and cancellation (OpenMP 5.2, 15 and 16).

use ferry_abi::threads::{self, Cancel};
use ferry_ir::{BinaryOp, Cast, Condition, Linkage, Op, Ordering, SymbolId, Type, Value};

use crate::build::Emitter;
use crate::build::atomic::stated_order;
use crate::build::loops::Dimension;
use crate::directive::{Clause, ClauseKind, Construct, Directive, Leaf};
use crate::records::Record;

/// A loop whose iterations wait for each other.
#[derive(Clone, Debug)]
pub(crate) struct Doacross {
    nest: Value,
    dimensions: Vec<Dimension>,
}

impl Emitter<'_> {
    pub fn barrier(&mut self) {
        let is_cancelled = self.ask_whether(threads::BARRIER, &[]);
        self.leave_if(is_cancelled, Cancel::Parallel);
    }

    pub fn flush(&mut self, directive: &Directive) {
        let order = stated_order(directive).unwrap_or(Ordering::SeqCst);
        self.ir().effect(Op::Fence(order), &[]);
    }

    pub fn critical(&mut self, construct: &Construct) {
        let lock = match construct.directive.clause(ClauseKind::Operand).and_then(|clause| clause.names.first()) {
            Some((name, _)) => self.critical_lock(name),
            None => self.null(),
        };
        self.context().enclosing = Some(Leaf::Critical);
        self.perform(threads::CRITICAL_ENTER, &[lock]);
        self.block(construct);
        self.perform(threads::CRITICAL_EXIT, &[lock]);
    }

    /// The symbol has GCC's name, so that its regions of that name and ours exclude each other.
    fn critical_lock(&mut self, name: &str) -> Value {
        let lock = self.language.state().critical_locks.get(name).copied().unwrap_or_else(|| {
            let mut global = Record::zeroed(8).into_global(format!(".gomp_critical_user_{name}"));
            (global.constant, global.symbol.linkage) = (false, Linkage::Common);
            self.language.module().globals.push(global)
        });
        self.language.state().critical_locks.insert(name.to_owned(), lock);
        self.ir().address_of(SymbolId::Global(lock))
    }

    pub fn ordered(&mut self, construct: &Construct) {
        let directive = &construct.directive;
        if directive.doacross_clauses().next().is_some() {
            return directive.doacross_clauses().for_each(|clause| self.doacross(clause));
        }
        // A simd loop that holds an ordered region has one lane.
        if directive.says(ClauseKind::Threads) || !directive.says(ClauseKind::Simd) {
            self.perform(threads::ORDERED_ENTER, &[]);
        }
        self.block(construct);
    }

    /// Sets up the table of finished iterations if the loop has `ordered(n)`.
    pub fn with_doacross(&mut self, construct: &Construct, run: impl FnOnce(&mut Self)) {
        let Some(nest) = construct.nest().filter(|_| construct.is_doacross()) else {
            return run(self);
        };
        if let Some(level) = nest.loops.iter().find(|level| level.dependent) {
            return self
                .error(level.header.span, "the bounds of an ordered loop cannot depend on the loops outside it");
        }
        let dimensions = self.space(&nest.loops).dimensions;
        let total = self.total(&dimensions);
        let nest = self.ask(threads::DOACROSS_START, &[total]);
        self.context().frame.doacross = Some(Doacross { nest, dimensions });
        run(self);
        self.perform(threads::DOACROSS_END, &[nest]);
    }

    fn doacross(&mut self, clause: &Clause) {
        let Some(Doacross { nest, dimensions }) = self.context().frame.doacross.clone() else {
            return self.error(clause.span, "this dependence needs a loop with an 'ordered' clause directly round it");
        };
        let sink: Vec<_> = clause.exprs.iter().flatten().copied().collect();
        if !sink.is_empty() && sink.len() != dimensions.len() {
            return self
                .error(clause.span, format!("'sink' needs {} values, one for each ordered loop", dimensions.len()));
        }
        let (mut number, mut exists) = (self.i64(0), self.ir().int(Type::Bool, 1));
        for (index, dimension) in dimensions.iter().enumerate() {
            let value = match sink.get(index) {
                Some(&expr) => self.integer(expr, Type::I64),
                None => self.counter_value(dimension),
            };
            let steps = self.steps_to(dimension, value);
            let (is_inside, reached) =
                (self.ir().compare(Condition::ULt, steps, dimension.count), self.value_at(dimension, steps));
            let reached = self.widen(reached, dimension.signed);
            let is_reached = self.ir().compare(Condition::Eq, reached, value);
            exists = [is_inside, is_reached].into_iter().fold(exists, |a, b| self.ir().binary(BinaryOp::And, a, b));
            let before = self.mul(number, dimension.count);
            number = self.add(steps, before);
        }
        if clause.has("source") {
            return self.perform(threads::DOACROSS_POST, &[nest, number]);
        }
        if let Some(back) = clause.labelled("back") {
            let back = self.integer(back, Type::I64);
            exists = self.ir().compare(Condition::UGe, number, back);
            number = self.sub(number, back);
        }
        self.when(exists, |emitter| emitter.perform(threads::DOACROSS_WAIT, &[nest, number]));
    }

    /// The present value of a dimension's variable, as an `I64`.
    pub(super) fn counter_value(&mut self, dimension: &Dimension) -> Value {
        let shape = self.facts().shape_of(dimension.variable);
        let value = self.read(dimension.variable, shape.word().unwrap_or(Type::I64));
        match dimension.origin {
            Some(origin) => self.distance(origin, value),
            None => self.widen(value, shape.is_signed()),
        }
    }

    /// Builds `body`, from which a cancellation of this kind leads to its end.
    pub fn cancellable(&mut self, kind: Cancel, is_possible: bool, body: impl FnOnce(&mut Self)) {
        if !is_possible {
            return body(self);
        }
        let end = self.ir().add_block();
        self.context().frame.cancel_targets.push((kind, end));
        body(self);
        self.context().frame.cancel_targets.pop();
        self.ir().jump(end);
        self.ir().switch_to(end);
    }

    /// Says whether there is such a construct to leave.
    fn leave_if(&mut self, condition: Value, kind: Cancel) -> bool {
        let targets = &self.context().frame.cancel_targets;
        let Some(&(_, end)) = targets.iter().rev().find(|(target, _)| *target == kind) else { return false };
        let next = self.ir().add_block();
        self.ir().branch(condition, end, next);
        self.ir().switch_to(next);
        true
    }

    pub fn cancel(&mut self, directive: &Directive) {
        let named = directive.clause(ClauseKind::Cancelled).map_or("", |clause| clause.spelling);
        let kind = match named {
            "parallel" => Cancel::Parallel,
            "taskgroup" => Cancel::Taskgroup,
            _ => Cancel::Worksharing,
        };
        let activate = match directive.condition(Leaf::Cancel) {
            Some(condition) => {
                let condition = self.language.condition(condition);
                self.ir().cast(Cast::ZeroExtend, condition, Type::I32)
            }
            None => self.i32(directive.has(Leaf::Cancel)),
        };
        let construct = self.i32(kind as u32);
        let is_cancelled = self.ask_whether(threads::CANCEL, &[construct, activate]);
        if !self.leave_if(is_cancelled, kind) {
            let home = if kind == Cancel::Taskgroup { "task" } else { named };
            self.error(directive.span, format!("{} must be nested directly in 'omp {home}'", directive.name()));
        }
    }

    /// `error at(execution)`.
    pub fn run_time_error(&mut self, directive: &Directive) {
        let loc = self.ir().loc;
        let place = format!("{}:{}", self.language.module().files[loc.file as usize], loc.line);
        let place = self.string(&place);
        let message = match directive.clause(ClauseKind::Message) {
            Some(Clause { names, .. }) if let Some((text, _)) = names.first() => {
                let text = self.string(text);
                self.ir().address_of(text)
            }
            Some(clause) if let Some(expr) = clause.expr() => self.language.value(expr),
            _ => self.null(),
        };
        let is_fatal = !directive.all(ClauseKind::Severity).any(|clause| clause.has("warning"));
        let arguments = [self.ir().address_of(place), message, self.i32(is_fatal)];
        self.perform(threads::ERROR, &arguments);
    }
}
