//! Rewrites the loops under an OpenMP directive where the model needs them in another shape.

use ferry_offload::directive::{Association, Body, Clause, ClauseKind, CountedLoop, Directive, Item, Leaf, Test};
use ferry_offload::{Code, Facts};
use ferry_source::Span;

use super::loops;
use super::pattern::{has_jumps, sole_statement, statements_of};
use crate::parse::{Parse, Parser};
use crate::tree::*;
use crate::types::Type;

impl Parser<'_> {
    /// Gives the statement that the directive is to apply to.
    pub(super) fn reshape(&mut self, directive: &Directive, statement: StmtId) -> Parse<StmtId> {
        if directive.association() != Association::Loop || directive.has_any(&[Leaf::AccLoop, Leaf::Unroll]) {
            return Ok(statement);
        }
        let statement = self.loops_over_tiles(directive, statement).unwrap_or(statement);
        if directive.clauses.iter().any(|clause| clause.has("inscan"))
            && let Ok(nest) = loops::nest(&self.unit, statement, directive.depth(&self.unit))
        {
            self.mark_input_phase(directive, nest.loops[nest.loops.len() - 1].body.into())?;
        }
        Ok(statement)
    }

    /// A loop directive over `tile` or `unroll partial` applies to the loops from tile to tile (OpenMP 5.2, 9):
    ///
    /// ```c
    /// #pragma omp tile sizes(4)             for (int start = 0; start < n; start += 4)
    /// for (int i = 0; i < n; i++)    =>         #pragma omp tile sizes(4), for the one tile at `start`
    /// ```
    fn loops_over_tiles(&mut self, outer: &Directive, statement: StmtId) -> Option<StmtId> {
        let StmtKind::Directive(inner) = &self.unit[sole_statement(&self.unit, statement)].kind else { return None };
        let (nest, span) = (inner.nest()?.clone(), inner.directive.span);
        let sizes = inner.directive.clause(ClauseKind::Tile).or(inner.directive.clause(ClauseKind::Partial))?;
        let sizes = Clause { kind: ClauseKind::Tile, ..sizes.clone() };
        let shared = nest.loops.get(..outer.depth(&self.unit)).filter(|shared| shared.len() <= sizes.exprs.len())?;
        let mut starts = Vec::new();
        for level in shared {
            let counter = &self.unit[VarId::from(level.header.variable)];
            // It has a name, since the model takes a variable without one for a constant.
            let start = Var::new(counter.name, counter.ty, span, Storage::Automatic);
            let (init, owner) = (Some(Initializer::Value(level.header.first.into())), self.current_function());
            starts.push(self.unit.vars.push(Var { init, owner, uses: 1, ..start }));
        }
        let items = starts.iter().map(|&start| Item::whole(start.into(), span, &self.unit)).collect();
        let clauses = vec![sizes.clone(), Clause::implied(ClauseKind::Operand, items, span)];
        let tile = Directive { leaves: vec![Leaf::Tile], clauses, span, implied: false };
        let mut body = self.construct(tile, Body::Nest(nest.clone()));
        for (index, level) in shared.iter().enumerate().rev() {
            body = self.strided_loop(&level.header, starts[index], sizes.exprs[index]?.into(), body);
        }
        Some(body)
    }

    /// A loop in which `variable` takes every `factor`th of the values that `header` gives.
    fn strided_loop(&mut self, header: &CountedLoop, variable: VarId, factor: ExprId, body: StmtId) -> StmtId {
        let (span, bound) = (header.span, ExprId::from(header.bound));
        let test = match header.test {
            Test::Less => BinaryOp::Lt,
            Test::LessOrEqual => BinaryOp::Le,
            Test::Greater => BinaryOp::Gt,
            Test::GreaterOrEqual => BinaryOp::Ge,
            Test::Short => BinaryOp::Ne,
        };
        let mut stride = self.convert(factor, Type::LONG);
        if let Some(step) = header.step {
            stride = self.binary(BinaryOp::Mul, stride, step.into(), span);
        }
        let [tested, stepped] = [(); 2].map(|()| self.variable_reference(variable, span));
        let condition = Some(self.binary(test, tested, bound, span));
        let direction = if header.descending { BinaryOp::Sub } else { BinaryOp::Add };
        let step = Some(self.compound_assign(direction, stepped, stride, span));
        let init = [self.add_stmt(StmtKind::Declare(variable), span)].into();
        self.add_stmt(StmtKind::For { init, condition, step, body }, span)
    }

    /// Makes the statements that feed a scan the body of its `scan` directive, with a reduction of their own.
    fn mark_input_phase(&mut self, directive: &Directive, body: StmtId) -> Parse<()> {
        let statements = statements_of(&self.unit, body);
        let mut scans = statements.iter().enumerate().filter_map(|(index, &stmt)| match &self.unit[stmt].kind {
            StmtKind::Directive(construct) if construct.directive.has(Leaf::Scan) => {
                Some((index, &construct.directive))
            }
            _ => None,
        });
        let (Some((index, scan)), None) = (scans.next(), scans.next()) else {
            return Err(self.syntax_error(directive.span, "a loop with an 'inscan' reduction needs one 'omp scan'"));
        };
        let (mut scan, span) = (scan.clone(), scan.span);
        let totals = self.scanned_items(directive, &scan)?;
        scan.clauses.push(Clause::implied(ClauseKind::Reduction, totals, span));
        let (before, after) = (&statements[..index], &statements[index + 1..]);
        let is_inclusive = scan.says(ClauseKind::Inclusive);
        let [first, second] = [before, after].map(|phase| self.add_stmt(StmtKind::Block(phase.into()), span));
        self.check_phases(before, second, span)?;
        let input = if is_inclusive { first } else { second };
        if has_jumps(&self.unit, input) {
            return Err(self.syntax_error(span, "the input phase of a scan cannot hold a jump"));
        }
        let input = self.construct(scan, Body::Block(input.into()));
        self.unit[body].kind = StmtKind::Block(if is_inclusive { [input, second] } else { [first, input] }.into());
        Ok(())
    }

    /// The loop's `inscan` items, which must be those that its `scan` names.
    fn scanned_items(&self, directive: &Directive, scan: &Directive) -> Parse<Vec<Item>> {
        let clauses = directive.clauses.iter().filter(|clause| clause.has("inscan"));
        let totals: Vec<Item> = clauses.flat_map(|clause| clause.items.clone()).collect();
        let named = &scan.clauses[0].items;
        let is_alone =
            |item: &&Item| [&totals, named].iter().any(|list| list.iter().all(|other| other.root != item.root));
        match totals.iter().chain(named).find(is_alone) {
            Some(item) => {
                let message = format!("'{}' must be in both the 'inscan' reduction and the 'omp scan'", item.name);
                Err(self.syntax_error(item.span, message))
            }
            None => Ok(totals),
        }
    }

    /// Each phase of a scan is a block of its own.
    fn check_phases(&self, first: &[StmtId], second: StmtId, span: Span) -> Parse<()> {
        let used = self.unit.uses(Code::Stmt(second.into())).variables;
        for &stmt in first {
            if let StmtKind::Declare(variable) = self.unit[stmt].kind
                && used.contains_key(&variable.into())
            {
                let name = self.unit.var_name(variable);
                return Err(
                    self.syntax_error(span, format!("'{name}' is declared before this scan, and used after it"))
                );
            }
        }
        Ok(())
    }
}
