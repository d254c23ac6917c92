//! Parses the code that a directive applies to.

use std::rc::Rc;

use ferry_offload::Facts;
use ferry_offload::directive::{self as model, Association, Body, Clause, ClauseKind, Directive, Leaf, Nest};
use ferry_preprocessor::{Punct, TokenKind};

use super::pattern::{has_jumps, sole_statement, statements_of};
use super::{Construct, atomic, loops, recurrence};
use crate::parse::{Parse, Parser, Reported};
use crate::tree::*;

/// Called after each `for` statement. In a `kernels` region it is an `auto` loop. Directly in a `parallel` region, it
/// is a `seq` loop, which matters if it holds parallel ones.
pub(crate) fn loop_parsed(parser: &mut Parser, statement: StmtId) -> StmtId {
    let (unit, span) = (&parser.unit, parser.unit[statement].span);
    let enclosing = &unit.directives.enclosing;
    let clauses = if enclosing.iter().any(|leaves| leaves.contains(&Leaf::Kernels)) {
        Vec::new()
    } else if enclosing.last().is_some_and(|leaves| *leaves == [Leaf::AccParallel]) {
        vec![Clause::implied(ClauseKind::Seq, Vec::new(), span)]
    } else {
        return statement;
    };
    if parser.diagnostics.has_errors() || has_jumps(unit, statement) {
        return statement;
    }
    let nest = loops::nest(unit, statement, 1).ok().filter(|nest| is_countable(unit, nest));
    let body = nest.map_or(Body::Block(statement.into()), Body::Nest);
    parser.construct(Directive { leaves: vec![Leaf::AccLoop], clauses, span, implied: true }, body)
}

fn is_countable(unit: &Unit, nest: &Nest) -> bool {
    !nest.loops.iter().any(|level| loops::defies_counting(unit, &level.header))
}

impl Parser<'_> {
    pub(super) fn executable(&mut self, directive: Directive) -> Parse<StmtId> {
        self.note_listed(&directive);
        if directive.association() == Association::Standalone {
            return Ok(self.construct(directive, Body::None));
        }
        let errors = self.diagnostics.error_count();
        self.unit.directives.enclosing.push(directive.leaves.clone());
        let statement = self.structured_block(directive.span, |parser| parser.scoped(Self::statement));
        self.unit.directives.enclosing.pop();
        let statement = statement?;
        if self.diagnostics.error_count() > errors {
            return Ok(statement);
        }
        if let Some(choice) = self.choose_outside_target(&directive, statement) {
            return Ok(choice);
        }
        Ok(match self.reshape(&directive, statement).and_then(|loops| self.body(&directive, loops)) {
            Ok(body) => self.construct(self.heeding_recurrences(directive, &body), body),
            Err(Reported) => statement,
        })
    }

    /// An OpenACC loop that names no level may run in order (OpenACC 3.3, 2.9), so it does if it plainly must.
    fn heeding_recurrences(&self, mut directive: Directive, body: &Body) -> Directive {
        use ClauseKind::{Auto, Gang, Independent, NumTeams, Seq, Vector, Worker};
        let is_stated =
            [Auto, Gang, Independent, NumTeams, Seq, Vector, Worker].into_iter().any(|kind| directive.says(kind));
        let mut leaves = self.unit.directives.enclosing.iter().flatten().chain(&directive.leaves);
        let is_open = directive.has(Leaf::AccLoop)
            && !is_stated
            && !leaves.any(|leaf| matches!(leaf, Leaf::Kernels | Leaf::Serial));
        let (Body::Nest(nest), true) = (body, is_open) else { return directive };
        let listed =
            directive.clauses.iter().filter(|clause| clause.kind.privatises()).flat_map(|clause| &clause.items);
        let private: Vec<VarId> = listed.filter_map(|item| item.variable()).map(Into::into).collect();
        let found = nest
            .loops
            .iter()
            .find_map(|level| recurrence::find(&self.unit, &level.header, level.body.into(), &private));
        if let Some((array, span)) = found {
            let reason =
                format!("one iteration reads the element of '{}' that another writes", self.unit.var_name(array));
            directive.clauses.push(Clause { names: vec![(reason, span)], ..Clause::implied(Seq, Vec::new(), span) });
        }
        directive
    }

    fn note_listed(&mut self, directive: &Directive) {
        let items =
            directive.clauses.iter().filter(|clause| !clause.kind.privatises()).flat_map(|clause| &clause.items);
        let variables = items.filter(|item| item.indirections() == 0).filter_map(|item| item.variable());
        self.unit.directives.listed.extend(variables.map(VarId::from));
    }

    fn body(&mut self, directive: &Directive, statement: StmtId) -> Parse<Body> {
        match directive.innermost() {
            Leaf::Atomic | Leaf::AccAtomic => atomic::take_apart(self, directive, statement).map(Body::Atomic),
            Leaf::Sections => Ok(Body::Sections(self.sections(statement))),
            _ if directive.association() == Association::Block => Ok(Body::Block(statement.into())),
            _ => self.associated_loop(directive, statement),
        }
    }

    fn associated_loop(&mut self, directive: &Directive, statement: StmtId) -> Parse<Body> {
        let has_any_form = self.runs_as_written(directive) && self.is_loop(statement);
        let is_promised = !has_any_form || directive.says(ClauseKind::Independent);
        match loops::nest(&self.unit, statement, directive.depth(&self.unit)) {
            Ok(nest) if is_promised || is_countable(&self.unit, &nest) => Ok(Body::Nest(nest)),
            Err(error) if !has_any_form => {
                self.diagnostics.report(error.note(directive.span, format!("for this {}", directive.name())));
                Err(Reported)
            }
            _ => Ok(Body::Block(loops::as_written(&self.unit, statement).into())),
        }
    }

    /// An OpenACC loop that need not be shared out may have any form.
    fn runs_as_written(&self, directive: &Directive) -> bool {
        let mut leaves = self.unit.directives.enclosing.iter().flatten().chain(&directive.leaves);
        let is_in_order = directive.says(ClauseKind::Seq) || directive.says(ClauseKind::Auto);
        directive.has(Leaf::AccLoop) && (is_in_order || leaves.any(|leaf| matches!(leaf, Leaf::Serial | Leaf::Kernels)))
    }

    fn is_loop(&self, statement: StmtId) -> bool {
        let kind = &self.unit[loops::as_written(&self.unit, statement)].kind;
        matches!(kind, StmtKind::For { .. } | StmtKind::While { .. } | StmtKind::DoWhile { .. })
    }

    /// Splits a block at its `section` directives.
    fn sections(&mut self, block: StmtId) -> Vec<ferry_offload::Stmt> {
        let items = statements_of(&self.unit, block);
        let is_divider = |item: &StmtId| match &self.unit[*item].kind {
            StmtKind::Directive(construct) => construct.directive.has(Leaf::Section),
            _ => false,
        };
        let sections: Vec<Box<[StmtId]>> =
            items.split(is_divider).filter(|items| !items.is_empty()).map(Into::into).collect();
        let span = self.unit[block].span;
        sections.into_iter().map(|items| self.add_stmt(StmtKind::Block(items), span).into()).collect()
    }

    /// For a directive that holds until the end of its block.
    pub(super) fn with_rest_of_block(&mut self, directive: Directive) -> Parse<StmtId> {
        self.note_listed(&directive);
        let (mut items, earlier_labels) = (Vec::new(), self.unit.labels.next_key());
        while !self.at(Punct::RBrace) && self.peek().kind != TokenKind::Eof {
            self.block_item(&mut items)?;
        }
        for &item in &items {
            if let StmtKind::Label(label) = self.unit[item].kind
                && (label.as_u32() < earlier_labels.as_u32() || self.unit[label].name.is_none())
            {
                self.diagnostics
                    .error(self.unit[label].span, format!("a jump to this label would skip {}", directive.name()));
            }
        }
        let rest = self.add_stmt(StmtKind::Block(items.into()), directive.span);
        Ok(self.construct(directive, Body::Block(rest.into())))
    }

    pub(super) fn construct(&mut self, directive: Directive, body: Body) -> StmtId {
        let sole = match body {
            Body::Block(statement) => match &self.unit[sole_statement(&self.unit, statement.into())].kind {
                StmtKind::Directive(inner) => Some(&*inner.0),
                _ => None,
            },
            _ => None,
        };
        let span = directive.span;
        let mappers = self.mappers_in_scope().filter(|mapper| mapper.name.is_none()).cloned().collect();
        let construct =
            model::Construct::new(directive, body, sole, mappers, &self.unit as &dyn Facts, self.diagnostics);
        for variable in construct.escaping() {
            self.unit[VarId::from(variable)].address_taken = true;
        }
        self.add_stmt(StmtKind::Directive(Box::new(Construct(Rc::new(construct)))), span)
    }
}
