//! Statements, and the scopes whose exits run cleanups and free variable-length arrays.

use std::rc::Rc;

use ferry_ir::{self as ir, Terminator};

use super::Lowering;
use super::function::{Exit, Target};
use crate::tree::*;
use crate::{directive, grow_stack};

impl<'a> Lowering<'a> {
    pub(crate) fn statement(&mut self, id: StmtId) {
        grow_stack(|| self.statement_on_this_stack(id));
    }

    /// In the current scope.
    pub(crate) fn statements(&mut self, statements: &[StmtId]) {
        statements.iter().for_each(|&statement| self.statement(statement));
    }

    fn statement_on_this_stack(&mut self, id: StmtId) {
        let Stmt { kind, span } = &self.unit[id];
        if !matches!(kind, StmtKind::Block(_) | StmtKind::Empty) {
            self.at(*span);
            self.frame.last_line = self.b.loc.line;
        }
        match *kind {
            StmtKind::Empty => {}
            StmtKind::Expr(expr) => self.discard(expr),
            StmtKind::Declare(variable) => self.declare(variable, id),
            StmtKind::Block(ref statements) => {
                self.sharing_slots(|this| this.scope(id, |this| this.statements(statements)))
            }
            StmtKind::If { condition, then, otherwise } => self.if_statement(condition, then, otherwise),
            StmtKind::While { condition, body } => self.top_tested_loop(Some(condition), None, body),
            StmtKind::DoWhile { body, condition } => self.do_while(body, condition),
            StmtKind::For { ref init, condition, step, body } => self.scope(id, |this| {
                this.statements(init);
                this.top_tested_loop(condition, step, body);
            }),
            StmtKind::Switch(ref switch) => self.switch(switch),
            StmtKind::Label(label) => {
                let block = self.label_block(label);
                self.continue_in(block);
            }
            StmtKind::Goto(label) => self.go_to(label),
            StmtKind::ComputedGoto(target) => self.computed_goto(target),
            StmtKind::Break => self.leave(self.frame.break_to),
            StmtKind::Continue => self.leave(self.frame.continue_to),
            StmtKind::Return(value) => {
                self.return_statement(value);
                self.start_unreachable_block();
            }
            StmtKind::Asm(ref asm) => self.inline_assembly(asm, *span),
            StmtKind::Directive(ref construct) => directive::lower::construct(self, construct, id),
        }
    }

    /// Lowers code that no jump enters or leaves, with blocks of its own for its labels, so that it may be lowered again.
    pub(crate) fn with_own_labels<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::take(&mut self.frame.labels);
        let result = lower(self);
        self.frame.labels = outer;
        result
    }

    /// Ends the current block with a jump to `block`, and goes on there.
    pub(crate) fn continue_in(&mut self, block: ir::Block) {
        self.b.jump(block);
        self.b.switch_to(block);
    }

    /// For whatever follows a terminator.
    pub(crate) fn start_unreachable_block(&mut self) {
        let block = self.b.add_block();
        self.b.switch_to(block);
    }

    /// Lowers a scope whose statements' ids go up to `last`, then runs the actions that were registered in it.
    pub(crate) fn scope<T>(&mut self, last: StmtId, lower: impl FnOnce(&mut Self) -> T) -> T {
        let (outer_end, outer_exits, first_local) =
            (self.frame.scope_end.replace(last), self.frame.exits.len(), self.described_locals());
        let result = lower(self);
        self.run_exits(outer_exits);
        self.frame.exits.truncate(outer_exits);
        self.frame.scope_end = outer_end;
        self.end_debug_scope(first_local);
        result
    }

    /// Emits `action` on every way out of the part of the current scope that follows the statement `after`.
    pub(crate) fn at_scope_exit(&mut self, after: StmtId, action: impl Fn(&mut Lowering<'a>) + 'a) {
        self.frame.exits.push(Exit { after, until: self.frame.scope_end, action: Rc::new(action) });
    }

    /// Runs all but the first `kept` actions, innermost first.
    pub(super) fn run_exits(&mut self, kept: usize) {
        for index in (kept..self.frame.exits.len()).rev() {
            Rc::clone(&self.frame.exits[index].action)(self);
        }
    }

    /// Lowers a loop's body with these targets for `break` and `continue`; `None` keeps the outer one.
    pub(crate) fn body_with_targets(
        &mut self,
        body: StmtId,
        break_to: Option<ir::Block>,
        continue_to: Option<ir::Block>,
    ) {
        let outer = (self.frame.break_to, self.frame.continue_to);
        let target = |block| Target { block, exits: self.frame.exits.len() };
        (self.frame.break_to, self.frame.continue_to) =
            (break_to.map(target).or(outer.0), continue_to.map(target).or(outer.1));
        self.statement(body);
        (self.frame.break_to, self.frame.continue_to) = outer;
    }

    fn leave(&mut self, target: Option<Target>) {
        if let Some(Target { block, exits }) = target {
            self.run_exits(exits);
            self.b.jump(block);
        }
        self.start_unreachable_block();
    }

    fn label_block(&mut self, label: LabelId) -> ir::Block {
        *self.frame.labels.entry(label).or_insert_with(|| self.b.add_block())
    }

    fn go_to(&mut self, label: LabelId) {
        let position = self.unit[label].statement;
        let stays_within =
            |exit: &Exit| Some(exit.after) < position && (exit.until.is_none() || position <= exit.until);
        let exits = self.frame.exits.iter().rposition(stays_within).map_or(0, |index| index + 1);
        let block = self.label_block(label);
        self.leave(Some(Target { block, exits }));
    }

    /// A label's address is its number, so this is a switch.
    fn computed_goto(&mut self, target: ExprId) {
        let address = self.scalar(target);
        let number = self.b.cast(ir::Cast::Bits, address, ir::Type::I64);
        let dispatch = self.frame.dispatch.unwrap_or_else(|| self.dispatch_block());
        self.b.jump(ir::Edge::new(dispatch, &[number]));
        self.start_unreachable_block();
    }

    fn dispatch_block(&mut self) -> ir::Block {
        let definition = self.frame.function.and_then(|function| self.unit[function].definition.as_ref());
        let labels = definition.map_or(&[][..], |definition| &definition.addressed_labels);
        let (current, dispatch, nowhere) = (self.b.block, self.b.add_block(), self.b.add_block());
        let value = self.b.body.add_param(dispatch, ir::Type::I64);
        let cases = (1..=labels.len() as u128).map(|number| (number, number)).collect();
        let edges = labels.iter().map(|&label| self.label_block(label)).chain([nowhere]).map(ir::Edge::from).collect();
        self.b.switch_to(dispatch);
        self.b.terminate(Terminator::Switch { value, cases, edges });
        self.b.switch_to(current);
        *self.frame.dispatch.insert(dispatch)
    }

    fn holds_label(&self, statement: StmtId) -> bool {
        let mut found = false;
        self.unit.walk(Node::Stmt(statement), |node| {
            found |= matches!(node, Node::Stmt(inner) if matches!(self.unit[inner].kind, StmtKind::Label(_)));
            !found
        });
        found
    }

    fn if_statement(&mut self, condition: ExprId, then: StmtId, otherwise: Option<StmtId>) {
        // What a dead branch refers to need not exist.
        if let Some(value) = self.unit.as_int(condition) {
            let (live, dead) = if value != 0 { (Some(then), otherwise) } else { (otherwise, Some(then)) };
            if !dead.is_some_and(|dead| self.holds_label(dead)) {
                return self.statements(live.as_slice());
            }
        }
        let (then_block, else_block) = (self.b.add_block(), self.b.add_block());
        self.branch(condition, then_block, else_block);
        self.b.switch_to(then_block);
        self.statement(then);
        let Some(otherwise) = otherwise else { return self.continue_in(else_block) };
        let done = self.b.add_block();
        self.b.jump(done);
        self.b.switch_to(else_block);
        self.statement(otherwise);
        self.continue_in(done);
    }

    fn top_tested_loop(&mut self, condition: Option<ExprId>, step: Option<ExprId>, body: StmtId) {
        let (header, done, start) = (self.b.add_block(), self.b.add_block(), self.b.loc);
        self.continue_in(header);
        if let Some(condition) = condition {
            let inside = self.b.add_block();
            self.at(self.unit[condition].span);
            self.branch(condition, inside, done);
            self.b.switch_to(inside);
        }
        let latch = self.b.add_block();
        self.body_with_targets(body, Some(done), Some(latch));
        self.continue_in(latch);
        self.b.loc = start;
        if let Some(step) = step {
            self.at(self.unit[step].span);
            self.discard(step);
        }
        self.b.jump(header);
        self.b.switch_to(done);
    }

    fn do_while(&mut self, body: StmtId, condition: ExprId) {
        let [inside, latch, done] = [(); 3].map(|()| self.b.add_block());
        self.continue_in(inside);
        self.body_with_targets(body, Some(done), Some(latch));
        self.continue_in(latch);
        self.at(self.unit[condition].span);
        self.branch(condition, inside, done);
        self.b.switch_to(done);
    }

    fn switch(&mut self, switch: &Switch) {
        let value = self.scalar(switch.value);
        let (mask, done) = (self.b.ty(value).mask(), self.b.add_block());
        let (mut cases, mut edges) = (Vec::new(), Vec::new());
        for &Case { low, high, label } in &switch.cases {
            let (low, high, block) = (low as u128 & mask, high as u128 & mask, self.label_block(label));
            // As bit patterns, a range that crosses zero is two.
            for range in if low <= high { [Some((low, high)), None] } else { [Some((low, mask)), Some((0, high))] }
                .into_iter()
                .flatten()
            {
                cases.push(range);
                edges.push(block.into());
            }
        }
        edges.push(switch.default.map_or(done, |label| self.label_block(label)).into());
        self.b.terminate(Terminator::Switch { value, cases, edges });
        self.start_unreachable_block();
        self.body_with_targets(switch.body, Some(done), None);
        self.continue_in(done);
    }
}
