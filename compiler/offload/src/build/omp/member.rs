//! What each team or thread of an OpenMP construct does: it makes its copies, does its part, and hands results back.

use ferry_abi::threads::{self, Cancel, Schedule};
use ferry_ir::parallel::Levels;
use ferry_ir::{Condition, Edge, Terminator, Type, Value};

use crate::Stmt;
use crate::build::Emitter;
use crate::build::loops::{Range, Space};
use crate::build::omp::plan::{Lanes, Plan, may_cancel};
use crate::build::private::Copy;
use crate::directive::{Body, ClauseKind, Construct, Directive, Leaf};
use crate::sharing::{Private, Start};

impl Emitter<'_> {
    pub(super) fn run_member(&mut self, construct: &Construct, plan: &Plan, space: &Space) {
        let directive = &construct.directive;
        self.context().enclosing = plan.binds_to;
        self.copy_in(directive);
        if directive.has(Leaf::Single) {
            return self.single(construct, plan);
        }
        if directive.has(Leaf::Taskloop) {
            return self.masked(construct);
        }
        self.settle_idle_counter(space, &plan.privates);
        let copies = self.privatise(construct, &member_privates(directive, plan));
        if plan.reads_and_writes_back() && (plan.shared.contains(Levels::THREAD) || directive.has(Leaf::Sections)) {
            self.barrier();
        }
        let with_tasks = self.begin_task_reductions(directive, &copies);
        let is_cancellable = directive.has(Leaf::Parallel) && may_cancel(construct, "parallel");
        self.cancellable(Cancel::Parallel, is_cancellable, |emitter| match &construct.body {
            Body::Nest(_) => emitter.shared_loop(construct, plan, space, &copies),
            Body::Sections(sections) => emitter.sections(sections, plan, &copies),
            _ if directive.has_any(&[Leaf::Masked, Leaf::Master]) => emitter.masked(construct),
            _ => emitter.block(construct),
        });
        if with_tasks {
            self.perform(threads::TASKGROUP_END, &[]);
        }
        let levels = self.reducing_levels(directive, plan);
        self.reduce(&copies, levels);
        self.release(&copies);
    }

    /// The members whose results are combined at the construct's end.
    fn reducing_levels(&mut self, directive: &Directive, plan: &Plan) -> Levels {
        let started = plan.members().levels;
        if started.is_empty() {
            if gathers(directive, plan) { Levels::THREAD } else { Levels::empty() }
        } else if directive.has(Leaf::Target) && self.context().frame.is_kernel {
            started | Levels::TEAM
        } else {
            started
        }
    }

    /// With no last iteration to hand it back, a `lastprivate` counter still ends as a plain loop would leave it.
    pub(super) fn settle_idle_counter(&mut self, space: &Space, privates: &[Private]) {
        let Some(outermost) = space.dimensions.first() else { return };
        if privates.iter().any(|private| private.last && private.variable == outermost.variable) {
            let total = self.total(&space.dimensions);
            let is_idle = self.ir().compare_imm(Condition::Eq, total, 0);
            self.when(is_idle, |emitter| {
                let beyond = emitter.value_at(outermost, outermost.count);
                emitter.set_variable(outermost, beyond);
            });
        }
    }

    fn copy_in(&mut self, directive: &Directive) {
        if directive.says(ClauseKind::Copyin) {
            let (number, zero) = (self.ask(threads::THREAD_NUM, &[]), self.i32(0));
            let is_primary = self.ir().compare(Condition::Eq, number, zero);
            self.broadcast(directive, ClauseKind::Copyin, is_primary);
        }
    }

    fn broadcast(&mut self, directive: &Directive, kind: ClauseKind, is_source: Value) {
        let is_source = self.ir().resize(is_source, Type::I32, false);
        for item in directive.items(kind) {
            let run = self.locate(item).run;
            self.perform(threads::BROADCAST, &[run.start, run.element_size, is_source]);
        }
    }

    fn single(&mut self, construct: &Construct, plan: &Plan) {
        let is_chosen = self.ask_whether(threads::SINGLE, &[]);
        self.when(is_chosen, |emitter| {
            emitter.scoped(|emitter| {
                let copies = emitter.privatise(construct, &plan.privates);
                emitter.block(construct);
                emitter.release(&copies);
            });
        });
        self.broadcast(&construct.directive, ClauseKind::Copyprivate, is_chosen);
    }

    pub fn masked(&mut self, construct: &Construct) {
        let filter = self.integer_or(construct.directive.expr(ClauseKind::Filter), Type::I32, 0);
        let number = self.ask(threads::THREAD_NUM, &[]);
        let is_chosen = self.ir().compare(Condition::Eq, number, filter);
        self.context().enclosing = Some(Leaf::Masked);
        self.when(is_chosen, |emitter| {
            if construct.directive.has(Leaf::Taskloop) { emitter.taskloop(construct) } else { emitter.block(construct) }
        });
    }

    fn sections(&mut self, sections: &[Stmt], plan: &Plan, copies: &[Copy]) {
        let range = Range { begin: self.i64(0), end: self.i64(sections.len() as u64) };
        let at_a_time = if plan.is_in_order() { range.end } else { self.i64(1) };
        self.chunks(range, Schedule::Dynamic as u32 | threads::MONOTONIC, at_a_time, |emitter, chunk| {
            let count = emitter.sub(chunk.end, chunk.begin);
            emitter.repeat(count, |emitter, offset| {
                let number = emitter.add(chunk.begin, offset);
                let blocks: Vec<_> = (0..=sections.len()).map(|_| emitter.ir().add_block()).collect();
                let cases = (0..sections.len() as u128).map(|case| (case, case)).collect();
                let edges = blocks.iter().copied().map(Edge::from).collect();
                emitter.ir().terminate(Terminator::Switch { value: number, cases, edges });
                for (index, &section) in sections.iter().enumerate() {
                    emitter.ir().switch_to(blocks[index]);
                    emitter.language.statement(section);
                    if index + 1 == sections.len() {
                        emitter.copy_out(copies);
                    }
                    emitter.ir().jump(blocks[sections.len()]);
                }
                emitter.ir().switch_to(blocks[sections.len()]);
            });
        });
    }
}

/// Whether a reduction gathers the results of several threads or teams.
fn gathers(directive: &Directive, plan: &Plan) -> bool {
    !plan.forked.is_empty() || plan.shared.contains(Levels::THREAD) || directive.has_any(&[Leaf::Sections, Leaf::Scope])
}

/// The copies that a member makes itself. Lanes that it forks make the others.
fn member_privates(directive: &Directive, plan: &Plan) -> Vec<Private> {
    let is_own = |private: &&Private| match plan.lanes {
        Lanes::Inside(_) => private.start == Start::Original || private.is_reduction() && gathers(directive, plan),
        Lanes::None | Lanes::Forked(_) => true,
    };
    plan.privates.iter().filter(is_own).cloned().collect()
}
