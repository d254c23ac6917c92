//! Loop transformations that change the order of iterations (OpenMP 5.2, 9.1; 6.0, 11.7 and 11.8).

use ferry_ir::parallel::Levels;
use ferry_ir::{BinaryOp, Type, Value};

use crate::build::Emitter;
use crate::build::loops::{Dimension, Space};
use crate::directive::{ClauseKind, Construct, Item, Leaf};
use crate::sharing::Private;

impl Emitter<'_> {
    /// Where a loop directive outside shares out the tiles, the `Operand` variables say where this one starts.
    pub fn tile(&mut self, construct: &Construct) {
        let sizes = construct.directive.all(ClauseKind::Tile).flat_map(|clause| clause.exprs.clone());
        let sizes: Vec<Value> = sizes.map(|size| self.integer_or(size, Type::I64, 1)).collect();
        self.transformed(construct, |emitter, space| {
            let floor = |(dimension, &size): (&Dimension, &Value)| {
                let (first, count) = (emitter.i64(0), emitter.div_up(dimension.count, size));
                Dimension { origin: None, first, step: size, count, signed: false, ..*dimension }
            };
            let mut floors: Vec<Dimension> = space.dimensions.iter().zip(&sizes).map(floor).collect();
            let given = construct.directive.items(ClauseKind::Operand).filter_map(Item::variable);
            for ((floor, dimension), variable) in floors.iter_mut().zip(&space.dimensions).zip(given) {
                let value = emitter.counter_value(&Dimension { variable, ..*dimension });
                (floor.first, floor.count) = (emitter.steps_to(dimension, value), emitter.i64(1));
            }
            emitter.counted(Levels::empty(), &floors, None, |emitter, starts| {
                let mut tile = space.dimensions.clone();
                for ((dimension, &start), &size) in tile.iter_mut().zip(starts).zip(&sizes) {
                    let left = emitter.sub(dimension.count, start);
                    dimension.first = emitter.value_at(dimension, start);
                    dimension.count = emitter.ir().binary(BinaryOp::UMin, left, size);
                }
                emitter.counted(Levels::empty(), &tile, None, |emitter, values| emitter.iteration(space, values));
            });
        });
    }

    pub fn reorder(&mut self, construct: &Construct) {
        let directive = &construct.directive;
        let depth = directive.depth(self.facts());
        let mut order: Vec<usize> = match directive.clause(ClauseKind::Permutation) {
            Some(clause) => {
                clause.expressions().map(|expr| self.facts().constant(expr).unwrap_or(0) as usize).collect()
            }
            None => (1..=depth).rev().collect(),
        };
        if !(1..=depth).all(|position| order.contains(&position)) {
            return self.error(directive.span, format!("'permutation' must list each constant from 1 to {depth} once"));
        }
        order.iter_mut().for_each(|position| *position -= 1);
        self.transformed(construct, |emitter, space| {
            let mut dimensions: Vec<Dimension> = order.iter().map(|&position| space.dimensions[position]).collect();
            if directive.has(Leaf::Reverse) {
                let (dimension, one) = (&mut dimensions[0], emitter.i64(1));
                let last = emitter.sub(dimension.count, one);
                (dimension.first, dimension.step) = (emitter.value_at(dimension, last), emitter.negate(dimension.step));
            }
            let reordered = Space { dimensions, ..*space };
            emitter.iterate(Levels::empty(), &reordered, None, &[]);
        });
    }

    /// Loop variables that outlive the nest end as they would have without the transformation.
    fn transformed(&mut self, construct: &Construct, run: impl FnOnce(&mut Self, &Space)) {
        let Some(nest) = construct.nest() else { return };
        if nest.loops.iter().any(|level| level.dependent || !level.before.is_empty() || !level.after.is_empty()) {
            let name = construct.directive.name();
            return self
                .error(construct.directive.span, format!("{name} needs a rectangular, perfectly nested loop nest"));
        }
        let space = self.space(&nest.loops);
        self.scoped(|emitter| {
            emitter.privatise(construct, &Private::all(construct, emitter.facts()));
            run(emitter, &space);
        });
        for dimension in &space.dimensions {
            if construct.outer_uses.writes(dimension.variable) && !construct.directive.says(ClauseKind::Operand) {
                let beyond = self.value_at(dimension, dimension.count);
                self.set_variable(dimension, beyond);
            }
        }
    }
}
