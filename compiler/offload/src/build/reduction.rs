//! Reductions: a copy starts as the operator's identity, and ends combined into the original.

use ferry_ir::parallel::{Levels, Reduce, ReduceOp};
use ferry_ir::{BinaryOp, Cast, Condition, FuncId, Op, Type, Value};

use crate::build::Emitter;
use crate::build::emitter::Binding;
use crate::build::private::Copy;
use crate::directive::{Item, Operator, Reducer};
use crate::{Facts, Shape, Ty};

/// The one instruction that combines two elements of the item, if there is one.
pub(crate) fn plain_operation(item: &Item, facts: &dyn Facts) -> Option<(ReduceOp, Type)> {
    let Some(Reducer::Operator(operator)) = item.reducer else { return None };
    let shape = facts.shape(facts.element(item.ty(facts)));
    let op = match (operator, shape) {
        (Operator::Add | Operator::Or, Shape::Boolean(_)) => ReduceOp::Or,
        (Operator::And, Shape::Boolean(_)) => ReduceOp::And,
        (Operator::Add, _) => ReduceOp::Add,
        (Operator::Mul, _) => ReduceOp::Mul,
        (Operator::BitAnd, _) => ReduceOp::And,
        (Operator::BitOr, _) => ReduceOp::Or,
        (Operator::BitXor, _) => ReduceOp::Xor,
        (Operator::Min, Shape::Float(_)) => ReduceOp::FMin,
        (Operator::Max, Shape::Float(_)) => ReduceOp::FMax,
        (Operator::Min, _) if shape.is_signed() => ReduceOp::SMin,
        (Operator::Max, _) if shape.is_signed() => ReduceOp::SMax,
        (Operator::Min, _) => ReduceOp::UMin,
        (Operator::Max, _) => ReduceOp::UMax,
        (Operator::And | Operator::Or, _) => return None,
    };
    Some((op, shape.word()?))
}

/// The bits of 1.0 and of infinity.
fn float_constants(ty: Type) -> (i128, i128) {
    match ty {
        Type::F32 => (1f32.to_bits().into(), f32::INFINITY.to_bits().into()),
        Type::F64 => (1f64.to_bits().into(), f64::INFINITY.to_bits().into()),
        Type::F80 => (0x3fff << 64 | 1 << 63, 0x7fff << 64 | 1 << 63),
        _ => (0x3fff << 112, 0x7fff << 112),
    }
}

fn identity(operator: Operator, shape: Shape) -> (Type, i128) {
    use Operator::*;
    match shape {
        Shape::Boolean(ty) => (ty, matches!(operator, Mul | And | BitAnd | Min).into()),
        Shape::Integer { ty, signed } => {
            let largest = (ty.mask() >> u32::from(signed)) as i128;
            let bits = match operator {
                Add | BitOr | BitXor | Or => 0,
                Mul | And => 1,
                BitAnd => -1,
                Min => largest,
                Max => !largest,
            };
            (ty, bits)
        }
        Shape::Float(ty) | Shape::Complex(ty) => {
            let (one, infinity) = float_constants(ty);
            let bits = match operator {
                Mul | And => one,
                Min => infinity,
                Max => infinity | 1 << (ty.bits() - 1),
                _ => 0,
            };
            (ty, bits)
        }
        _ => unreachable!("the parser admits only arithmetic types"),
    }
}

impl Emitter<'_> {
    /// The type of the item's elements, their size, and how many lie in `bytes`.
    pub fn elements(&mut self, item: &Item, bytes: Value) -> (Ty, u64, Value) {
        let element = self.facts().element(item.ty(self.facts()));
        let size = self.facts().fixed_size(element).unwrap_or(1).max(1);
        let size_value = self.i64(size);
        (element, size, self.div(bytes, size_value))
    }

    fn each_element(&mut self, copy: &Copy, visit: impl FnOnce(&mut Self, Value, Value)) {
        let (_, size, count) = self.elements(&copy.private.item, copy.storage.bytes);
        let size = self.i64(size);
        self.repeat(count, |emitter, index| {
            let offset = emitter.mul(index, size);
            let [private, original] =
                [copy.storage.start, copy.original].map(|base| emitter.ir().ptr_add(base, offset));
            visit(emitter, private, original);
        });
    }

    pub fn set_to_identity(&mut self, copy: &Copy) {
        self.each_element(copy, |emitter, private, original| emitter.initialise(&copy.private.item, private, original));
    }

    /// Combines the copies that are reductions into their originals, across the members of `levels`.
    pub fn reduce(&mut self, copies: &[Copy], levels: Levels) {
        for copy in copies.iter().filter(|copy| copy.private.is_reduction()) {
            let item = &copy.private.item;
            if levels.is_empty() {
                self.each_element(copy, |emitter, private, original| emitter.combine(item, original, private));
                continue;
            }
            let (element, element_size, count) = self.elements(item, copy.storage.bytes);
            let (element_align, plain) = (self.facts().align(element), plain_operation(item, self.facts()));
            let reduce = Reduce { levels, combiner: self.combiner(item), element_size, element_align, plain };
            let mut private = copy.storage.start;
            if let Some(size) = self.ir().body.as_bits(copy.storage.bytes).filter(|&size| size <= 64) {
                // The instruction takes an address, which would keep the running total out of registers.
                private = self.ir().slot(size as u64, element_align);
                self.ir().copy(private, copy.storage.start, copy.storage.bytes, element_align);
            }
            self.ir().effect(Op::Reduce(Box::new(reduce)), &[copy.original, private, count]);
        }
    }

    /// `fn(into, from)` for one element.
    pub fn combiner(&mut self, item: &Item) -> FuncId {
        let element = self.facts().element(item.ty(self.facts()));
        let key = if let Some(Reducer::Operator(operator)) = item.reducer { Some((operator, element)) } else { None };
        if let Some(&known) = key.and_then(|key| self.language.state().combiners.get(&key)) {
            return known;
        }
        let function =
            self.outline("combine", &[Type::Ptr; 2], |emitter, pair| emitter.combine(item, pair[0], pair[1]));
        self.language.state().combiners.extend(key.map(|key| (key, function)));
        function
    }

    pub fn initialise(&mut self, item: &Item, private: Value, original: Value) {
        let element = self.facts().element(item.ty(self.facts()));
        match item.reducer.as_ref().expect("the item of a reduction has a reducer") {
            Reducer::Operator(operator) => {
                self.each_scalar(element, private, private, &|emitter, shape, address, _| {
                    let (ty, bits) = identity(*operator, shape);
                    let (value, zero) = (emitter.ir().int(ty, bits), emitter.ir().int(ty, 0));
                    emitter.ir().store(address, value);
                    if let Shape::Complex(_) = shape {
                        emitter.store_at(address, ty.bytes() as usize, zero);
                    }
                })
            }
            Reducer::User(reducer) => {
                let (zero, bytes) = (self.ir().int(Type::I8, 0), self.language.size(element));
                let align = self.facts().align(element);
                self.ir().effect(Op::Fill { align, volatile: false }, &[private, zero, bytes]);
                let Some(initialise) = reducer.initialise else { return };
                self.scoped(|emitter| {
                    emitter.bind(reducer.private, private, Binding::PRIVATE);
                    emitter.bind(reducer.original, original, Binding::PRIVATE);
                    emitter.language.statement(initialise);
                });
            }
        }
    }

    fn combine(&mut self, item: &Item, into: Value, from: Value) {
        let element = self.facts().element(item.ty(self.facts()));
        match item.reducer.as_ref().expect("the item of a reduction has a reducer") {
            Reducer::Operator(operator) => self.each_scalar(element, into, from, &|emitter, shape, into, from| {
                let (ty, _) = identity(*operator, shape);
                if let Shape::Complex(_) = shape {
                    return emitter.combine_complex(*operator, ty, into, from);
                }
                let (a, b) = (emitter.ir().load(ty, into), emitter.ir().load(ty, from));
                let result = emitter.apply(*operator, shape, a, b);
                emitter.ir().store(into, result);
            }),
            Reducer::User(reducer) => self.scoped(|emitter| {
                emitter.bind(reducer.out, into, Binding::PRIVATE);
                emitter.bind(reducer.input, from, Binding::PRIVATE);
                emitter.language.statement(reducer.combine);
            }),
        }
    }

    /// Visits the same scalar in two objects of one type, for each scalar in that type.
    fn each_scalar(&mut self, ty: Ty, a: Value, b: Value, visit: &dyn Fn(&mut Self, Shape, Value, Value)) {
        match self.facts().shape(ty) {
            Shape::Record => {
                for (offset, member) in self.facts().members(ty) {
                    let [a, b] = [a, b].map(|base| self.ir().offset(base, offset));
                    self.each_scalar(member, a, b, visit);
                }
            }
            Shape::Array(element) => {
                let (whole, size) = (self.language.size(ty), self.language.size(element));
                let count = self.div(whole, size);
                self.repeat(count, |emitter, index| {
                    let offset = emitter.mul(index, size);
                    let [a, b] = [a, b].map(|base| emitter.ir().ptr_add(base, offset));
                    emitter.each_scalar(element, a, b, visit);
                });
            }
            shape => visit(self, shape, a, b),
        }
    }

    fn apply(&mut self, operator: Operator, shape: Shape, a: Value, b: Value) -> Value {
        let ty = self.ir().ty(a);
        let pick = |float, signed, unsigned| match shape {
            Shape::Float(_) => float,
            _ if shape.is_signed() => signed,
            _ => unsigned,
        };
        let op = match operator {
            Operator::Add if matches!(shape, Shape::Boolean(_)) => BinaryOp::Or,
            Operator::Add => pick(BinaryOp::FAdd, BinaryOp::Add, BinaryOp::Add),
            Operator::Mul => pick(BinaryOp::FMul, BinaryOp::Mul, BinaryOp::Mul),
            Operator::Min => pick(BinaryOp::FMin, BinaryOp::SMin, BinaryOp::UMin),
            Operator::Max => pick(BinaryOp::FMax, BinaryOp::SMax, BinaryOp::UMax),
            Operator::BitAnd | Operator::And => BinaryOp::And,
            Operator::BitOr | Operator::Or => BinaryOp::Or,
            Operator::BitXor => BinaryOp::Xor,
        };
        if !matches!(operator, Operator::And | Operator::Or) {
            return self.ir().binary(op, a, b);
        }
        let condition = if ty.is_float() { Condition::FNe } else { Condition::Ne };
        let [a, b] = [a, b].map(|value| self.ir().compare_imm(condition, value, 0));
        let truth = self.ir().binary(op, a, b);
        let number = self.ir().cast(Cast::ZeroExtend, truth, Type::I32);
        if ty.is_float() {
            self.ir().cast(Cast::SignedToFloat, number, ty)
        } else {
            self.ir().resize(number, ty, false)
        }
    }

    fn combine_complex(&mut self, operator: Operator, ty: Type, into: Value, from: Value) {
        let imaginary = ty.bytes() as usize;
        let [a, b, c, d] = [(into, 0), (into, imaginary), (from, 0), (from, imaginary)]
            .map(|(base, offset)| self.load_at(ty, base, offset));
        let ir = self.ir();
        let parts = if operator == Operator::Add {
            [ir.binary(BinaryOp::FAdd, a, c), ir.binary(BinaryOp::FAdd, b, d)]
        } else {
            let [ac, bd, ad, bc] = [(a, c), (b, d), (a, d), (b, c)].map(|(x, y)| ir.binary(BinaryOp::FMul, x, y));
            [ir.binary(BinaryOp::FSub, ac, bd), ir.binary(BinaryOp::FAdd, ad, bc)]
        };
        self.store_at(into, 0, parts[0]);
        self.store_at(into, imaginary, parts[1]);
    }
}
