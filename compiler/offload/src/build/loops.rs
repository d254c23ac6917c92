//! Counted loops: their trip counts, and the abstract loop that deals their iterations out.

use ferry_ir::parallel::{Levels, Loop};
use ferry_ir::{BinaryOp, Cast, Condition, Op, Type, Value};

use crate::build::Emitter;
use crate::build::private::Copy;
use crate::directive::{CountedLoop, Nest, NestedLoop, Test};
use crate::sharing::{Private, Start};
use crate::{Code, Shape, Traits, Var};

/// A loop's header, evaluated. A pointer variable counts in bytes from its `origin`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Dimension {
    pub variable: Var,
    pub origin: Option<Value>,
    /// These two are `I32`s or `I64`s.
    pub first: Value,
    pub step: Value,
    pub count: Value,
    pub signed: bool,
}

/// Some of a nest's iterations, by their numbers in source order.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Range {
    pub begin: Value,
    pub end: Value,
}

/// A nest's loops and their evaluated headers.
#[derive(Clone, Debug)]
pub(crate) struct Space<'a> {
    pub loops: &'a [NestedLoop],
    pub dimensions: Vec<Dimension>,
}

impl Space<'_> {
    /// Its values, to be passed to another function.
    pub fn values(&self) -> Vec<Value> {
        self.dimensions
            .iter()
            .flat_map(|each| [each.first, each.step, each.count].into_iter().chain(each.origin))
            .collect()
    }

    /// The same space, in the function that received [`Self::values`].
    pub fn received(&self, values: &[Value]) -> Self {
        let mut space = self.clone();
        let fields = space.dimensions.iter_mut().flat_map(|each| {
            [&mut each.first, &mut each.step, &mut each.count].into_iter().chain(each.origin.as_mut())
        });
        fields.zip(values).for_each(|(field, &value)| *field = value);
        space
    }
}

impl Emitter<'_> {
    pub fn space<'a>(&mut self, loops: &'a [NestedLoop]) -> Space<'a> {
        Space { loops, dimensions: loops.iter().map(|level| self.dimension(&level.header)).collect() }
    }

    pub fn dimension(&mut self, header: &CountedLoop) -> Dimension {
        let shape = self.facts().shape_of(header.variable);
        let mut step = self.integer_or(header.step, Type::I64, 1);
        if let Shape::Pointer(target) = shape {
            let size = self.language.size(target);
            let (origin, bound) = (self.language.value(header.first), self.language.value(header.bound));
            step = self.mul(step, size);
            step = if header.descending { self.negate(step) } else { step };
            let (first, bound) = (self.i64(0), self.distance(origin, bound));
            let count = self.trip_count(header.test, [first, bound, step], true);
            return Dimension { variable: header.variable, origin: Some(origin), first, step, count, signed: true };
        }
        let own = shape.word().unwrap_or(Type::I64);
        let ty = if own == Type::I64 { own } else { Type::I32 };
        step = if header.descending { self.negate(step) } else { step };
        // `i += -1u` counts down.
        if ty == Type::I32 {
            step = self.narrow(step, ty);
        }
        let (first, bound) = (self.integer(header.first, ty), self.integer(header.bound, Type::I64));
        let compared = self.shape_of_expr(header.bound);
        let first_is_signed = if compared.word() == Some(Type::I64) { shape.is_signed() } else { compared.is_signed() };
        let wide = [self.widen(first, first_is_signed), bound, self.widen(step, true)];
        let count = self.trip_count(header.test, wide, compared.is_signed() || compared.word() != Some(Type::I64));
        let signed = shape.is_signed() || own != ty;
        Dimension { variable: header.variable, origin: None, first, step, count, signed }
    }

    pub fn widen(&mut self, value: Value, signed: bool) -> Value {
        let body = &self.ir().body;
        match (body.as_signed(value), body.as_bits(value)) {
            (Some(constant), _) if signed => self.i64(constant),
            (_, Some(bits)) => self.i64(bits as i128),
            _ => self.ir().resize(value, Type::I64, signed),
        }
    }

    pub fn narrow(&mut self, value: Value, ty: Type) -> Value {
        match self.ir().body.as_bits(value) {
            Some(bits) => self.ir().int(ty, bits as i128),
            None => self.ir().resize(value, ty, false),
        }
    }

    fn trip_count(&mut self, test: Test, [first, bound, step]: [Value; 3], signed: bool) -> Value {
        let inclusive = matches!(test, Test::LessOrEqual | Test::GreaterOrEqual);
        let back = self.negate(step);
        let is_rising = match test {
            Test::Less | Test::LessOrEqual => Some(true),
            Test::Greater | Test::GreaterOrEqual => Some(false),
            Test::Short => self.ir().body.as_signed(step).map(|step| step > 0),
        };
        let [low, high, stride] = match is_rising {
            Some(true) => [first, bound, step],
            Some(false) => [bound, first, back],
            None => {
                let rises = self.ir().compare_imm(Condition::SGt, step, 0);
                [(first, bound), (bound, first), (step, back)].map(|(up, down)| self.ir().select(rises, up, down))
            }
        };
        let (zero, one) = (self.i64(0), self.i64(1));
        let mut count = self.sub(high, low);
        if inclusive || stride != one {
            let reach = if inclusive { count } else { self.sub(count, one) };
            // A loop that is never entered may have any step.
            let is_constant = self.ir().body.as_bits(stride).is_some_and(|stride| stride != 0);
            let stride = if is_constant { stride } else { self.ir().binary(BinaryOp::UMax, stride, one) };
            let steps = self.div(reach, stride);
            count = self.add(steps, one);
        }
        let conditions = [[Condition::ULt, Condition::ULe], [Condition::SLt, Condition::SLe]];
        let body = &self.ir().body;
        if let (Some(low), Some(high), true) = (body.as_signed(low), body.as_signed(high), signed) {
            return if low < high + i128::from(inclusive) { count } else { zero };
        }
        let is_entered = self.ir().compare(conditions[usize::from(signed)][usize::from(inclusive)], low, high);
        self.ir().select(is_entered, count, zero)
    }

    pub fn total(&mut self, dimensions: &[Dimension]) -> Value {
        let one = self.i64(1);
        dimensions.iter().fold(one, |product, dimension| self.mul(dimension.count, product))
    }

    /// The trip count as the host sees it, to size a launch; 0 if the host cannot safely work it out.
    pub fn trip_count_hint(&mut self, loops: &[NestedLoop]) -> Value {
        let facts = self.facts();
        let is_simple = loops.iter().flat_map(|level| level.header.expressions()).all(|expr| {
            let uses = facts.uses(Code::Expr(expr));
            !uses.impure && uses.variables.keys().all(|&variable| !facts.has(variable, Traits::VOLATILE))
        });
        if !is_simple {
            return self.i64(0);
        }
        let dimensions = self.space(loops).dimensions;
        self.total(&dimensions)
    }

    /// Runs `body` for this member's share of the iterations, with each dimension's value.
    pub fn counted(
        &mut self,
        levels: Levels,
        dimensions: &[Dimension],
        range: Option<Range>,
        body: impl FnOnce(&mut Self, &[Value]),
    ) {
        let signed = dimensions.iter().map(|dimension| dimension.signed).collect();
        let op = Op::LoopBegin(Box::new(Loop { levels, signed, whole: range.is_none() }));
        let range = range.unwrap_or_else(|| Range { begin: self.i64(0), end: self.total(dimensions) });
        let headers = dimensions.iter().flat_map(|dimension| [dimension.first, dimension.step, dimension.count]);
        let arguments: Vec<Value> = [range.begin, range.end].into_iter().chain(headers).collect();
        let ir = self.ir();
        let (loc, any) = (ir.loc, ir.value(op, &arguments, Type::Bool));
        let (inside, after) = (ir.add_block(), ir.add_block());
        ir.branch(any, inside, after);
        ir.switch_to(inside);
        let value =
            |(index, each): (usize, &Dimension)| ir.value(Op::LoopVariable(index as u8), &[any], ir.ty(each.first));
        let values: Vec<Value> = dimensions.iter().enumerate().map(value).collect();
        body(self, &values);
        let ir = self.ir();
        ir.loc = loc;
        let more = ir.value(Op::LoopNext, &[any], Type::Bool);
        ir.branch(more, inside, after);
        ir.switch_to(after);
    }

    /// Runs this member's share of a nest, with `copies` in place.
    pub fn iterate(&mut self, levels: Levels, space: &Space, range: Option<Range>, copies: &[Copy]) {
        let linear: Vec<_> = copies.iter().filter_map(|copy| self.linear_start(copy)).collect();
        self.locate_at(space.loops[0].header.span);
        self.counted(levels, &space.dimensions, range, |emitter, values| {
            for &(address, start, step) in &linear {
                let number = emitter.iteration_number(&space.dimensions, values);
                let advance = emitter.mul(number, step);
                let value = emitter.advanced(start, advance);
                emitter.ir().store(address, value);
            }
            emitter.iteration(space, values);
            if copies.iter().any(|copy| copy.private.last) {
                let is_last = emitter.is_last_iteration(&space.dimensions, values);
                emitter.when(is_last, |emitter| {
                    for dimension in &space.dimensions {
                        let beyond = emitter.value_at(dimension, dimension.count);
                        emitter.set_variable(dimension, beyond);
                    }
                    emitter.copy_out(copies);
                });
            }
        });
        // The copy must start from the same value in the member's next chunk.
        linear.iter().for_each(|&(address, start, _)| self.ir().store(address, start));
    }

    /// Says for each loop of a nest whether it is among the `shared` ones. `text` is how those are, or why none is.
    pub fn remark_on_loops(&mut self, nest: &Nest, shared: &[NestedLoop], text: &str, privates: &[Private]) {
        let reduced: Vec<_> = privates
            .iter()
            .filter(|private| private.is_reduction())
            .map(|private| format!("'{}'", private.item.name))
            .collect();
        for (index, level) in nest.loops.iter().enumerate() {
            let remark = match index {
                _ if shared.is_empty() => format!("loop is sequential: {text}"),
                0 if reduced.is_empty() => format!("loop is parallel: {text}"),
                0 => format!("loop is parallel: {text}; it reduces {}", reduced.join(", ")),
                _ if index < shared.len() => "loop is parallel: collapsed with the loop outside it".to_owned(),
                _ if level.dependent => "loop is sequential: its bounds depend on the loops outside it".to_owned(),
                _ => "loop is sequential: it is not collapsed".to_owned(),
            };
            self.remark(level.header.span, remark);
        }
    }

    /// Points out the accesses that will not coalesce when neighbouring lanes differ in loop number `on_lanes`.
    pub fn remark_on_strides(&mut self, loops: &[NestedLoop], on_lanes: usize) {
        if !self.language.state().remarks {
            return;
        }
        let variable = loops[on_lanes].header.variable;
        let name = self.facts().name(variable);
        let accesses = self.facts().accesses_moved_by(loops[loops.len() - 1].body, variable);
        for access in accesses.iter().filter(|access| !access.is_contiguous) {
            let problem = format!("this access will not coalesce: neighbouring lanes differ in '{name}'");
            self.remark(access.span, format!("{problem}; give the lanes to the loop of its last subscript"));
        }
    }

    /// The source's code for one iteration.
    pub fn iteration(&mut self, space: &Space, values: &[Value]) {
        space.dimensions.iter().zip(values).for_each(|(dimension, &value)| self.set_variable(dimension, value));
        let (inner, innermost) = (&space.loops[1..], &space.loops[space.loops.len() - 1]);
        inner.iter().flat_map(|level| &level.before).for_each(|&statement| self.language.statement(statement));
        let next = self.ir().add_block();
        self.language.loop_body(innermost.body, next);
        self.ir().jump(next);
        self.ir().switch_to(next);
        inner.iter().rev().flat_map(|level| &level.after).for_each(|&statement| self.language.statement(statement));
        self.locate_at(space.loops[0].header.span);
    }

    pub fn set_variable(&mut self, dimension: &Dimension, value: Value) {
        let value = match (dimension.origin, self.facts().shape_of(dimension.variable).word()) {
            (Some(origin), _) => self.ir().ptr_add(origin, value),
            (None, ty) => self.ir().resize(value, ty.unwrap_or(Type::I128), dimension.signed),
        };
        let address = self.language.address(dimension.variable);
        self.ir().store(address, value);
    }

    /// A dimension's value in the iteration with this number.
    pub fn value_at(&mut self, dimension: &Dimension, number: Value) -> Value {
        let ty = self.ir().ty(dimension.first);
        let number = self.narrow(number, ty);
        let advance = self.mul(number, dimension.step);
        self.add(advance, dimension.first)
    }

    /// How many steps lead from a dimension's first value to this one, as a signed `I64`.
    pub fn steps_to(&mut self, dimension: &Dimension, value: Value) -> Value {
        let [value, first] = [value, dimension.first].map(|value| self.widen(value, dimension.signed));
        let (distance, step) = (self.sub(value, first), self.widen(dimension.step, true));
        if self.ir().body.as_bits(step) == Some(1) {
            distance
        } else {
            self.ir().binary(BinaryOp::SDiv, distance, step)
        }
    }

    fn iteration_number(&mut self, dimensions: &[Dimension], values: &[Value]) -> Value {
        let zero = self.i64(0);
        dimensions.iter().zip(values).fold(zero, |outer, (dimension, &value)| {
            let (before, steps) = (self.mul(outer, dimension.count), self.steps_to(dimension, value));
            self.add(steps, before)
        })
    }

    fn is_last_iteration(&mut self, dimensions: &[Dimension], values: &[Value]) -> Value {
        let (one, always) = (self.i64(1), self.ir().int(Type::Bool, 1));
        dimensions.iter().zip(values).fold(always, |so_far, (dimension, &value)| {
            let number = self.sub(dimension.count, one);
            let last = self.value_at(dimension, number);
            let is_last = self.ir().compare(Condition::Eq, value, last);
            self.ir().binary(BinaryOp::And, so_far, is_last)
        })
    }

    /// For a `linear` copy: its address, its first value and its step.
    fn linear_start(&mut self, copy: &Copy) -> Option<(Value, Value, Value)> {
        let Start::Linear(step) = copy.private.start else { return None };
        let shape = self.facts().shape_of(copy.private.variable);
        let mut step = self.integer_or(step, Type::I64, 1);
        if let Shape::Pointer(target) = shape {
            let size = self.language.size(target);
            step = self.mul(step, size);
        }
        Some((copy.home, self.ir().load(shape.word().unwrap_or(Type::I128), copy.home), step))
    }

    fn advanced(&mut self, start: Value, advance: Value) -> Value {
        match self.ir().ty(start) {
            Type::Ptr => self.ir().ptr_add(start, advance),
            Type::I128 => {
                let advance = self.ir().cast(Cast::SignExtend, advance, Type::I128);
                self.add(start, advance)
            }
            ty => {
                let advance = self.narrow(advance, ty);
                self.add(start, advance)
            }
        }
    }
}
