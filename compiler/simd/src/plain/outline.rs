//! Copies a loop into a lane function.
//!
//! Its parameters are the number of iterations, the address of an 8-byte word for each parameter of the loop's header
//! (which a reduction's result is stored in), the first value of each of those, and then the captures.

use ferry_ir::parallel::ReduceOp;
use ferry_ir::{
    ArithFlags, BinaryOp, Block, Body, Builder, Cast, Condition, Constant, Edge, InstData, Op, Signature, Terminator,
    Type, Value, Values,
};
use rustc_hash::FxHashMap;

use super::recognise::{Regular, Role};

/// The type that a value is passed as.
pub fn passed_type(ty: Type) -> Type {
    if ty == Type::Bool { Type::I32 } else { ty }
}

/// The type of the amounts that are added to a counter.
pub fn step_type(ty: Type) -> Type {
    if ty == Type::Ptr { Type::I64 } else { ty }
}

/// `first + times * step`.
pub fn advance(builder: &mut Builder, first: Value, times: Value, step: i64, flags: ArithFlags) -> Value {
    let ty = step_type(builder.ty(first));
    let (times, step) = (builder.resize(times, ty, false), builder.int(ty, step.into()));
    let distance = builder.binary_with(BinaryOp::Mul, flags, times, step);
    match builder.ty(first) {
        Type::Ptr => builder.ptr_add(first, distance),
        _ => builder.binary_with(BinaryOp::Add, flags, first, distance),
    }
}

/// Gives the function's body, and its captures. With `fuses`, a `MulAdd` is rounded once.
pub fn outline(source: &Body, regular: &Regular, fuses: bool) -> (Body, Vec<Value>) {
    let originals = &source.blocks[regular.blocks[0]].params;
    let types: Vec<Type> =
        [Type::I64, Type::Ptr].into_iter().chain(originals.iter().map(|&it| source.ty(it))).collect();
    let mut builder = Builder::new(&Signature::of_scalars(&types, &[]));
    builder.loc = source.blocks[regular.back.from].loc;
    let params = Values::from(builder.body.params());
    let (count, results, firsts) = (params[0], params[1], &params[2..]);
    let [start, head, active, tail, done] = [(); 5].map(|()| builder.add_block());
    builder.jump(start);

    builder.switch_to(start);
    let [lane, lanes] = [Op::LaneIndex, Op::LaneCount].map(|op| builder.value(op, &[], Type::I32));
    let [wide_lane, wide_lanes] = [lane, lanes].map(|value| builder.cast(Cast::ZeroExtend, value, Type::I64));
    let mut initial: Values =
        regular.roles.iter().zip(firsts).map(|(&role, &first)| seed(&mut builder, role, first)).collect();
    initial.push(count);
    builder.jump(Edge::new(head, &initial));

    let states: Values = types[2..].iter().map(|&ty| builder.body.add_param(head, ty)).collect();
    let left = builder.body.add_param(head, Type::I64);
    builder.switch_to(head);
    let is_active = builder.compare(Condition::SLt, wide_lane, left);
    let reductions = || regular.roles.iter().enumerate().filter(|(_, role)| matches!(role, Role::Reduction(_)));
    builder.branch(is_active, active, Edge { to: tail, args: reductions().map(|(index, _)| states[index]).collect() });

    builder.switch_to(active);
    let mut copier = Copier { source, builder, values: FxHashMap::default(), captures: Vec::new(), fuses };
    for ((&role, &state), &original) in regular.roles.iter().zip(&states).zip(originals) {
        let own = match role {
            Role::Counter { step, exact } => advance(&mut copier.builder, state, lane, step, exact),
            Role::Reduction(_) => state,
        };
        copier.values.insert(original, own);
    }
    let partial = reductions().map(|(index, _)| source.edge(regular.back).args[index]).collect();
    copier.copy_blocks(regular, Edge { to: tail, args: partial });
    let Copier { mut builder, captures, .. } = copier;

    builder.switch_to(tail);
    let next = |(&role, &state): (&Role, &Value)| match role {
        Role::Counter { step, .. } => advance(&mut builder, state, lanes, step, ArithFlags::empty()),
        Role::Reduction(_) => builder.body.add_param(tail, builder.ty(state)),
    };
    let mut next: Values = regular.roles.iter().zip(&states).map(next).collect();
    let rest = builder.binary_with(BinaryOp::Sub, ArithFlags::NO_SIGNED_WRAP, left, wide_lanes);
    let goes_on = builder.compare_imm(Condition::SGt, rest, 0);
    next.push(rest);
    builder.branch(goes_on, Edge::new(head, &next), done);

    builder.switch_to(done);
    for (index, &role) in reductions() {
        let Role::Reduction(op) = role else { continue };
        let total = builder.value(Op::LaneReduce(op), &[next[index]], builder.ty(next[index]));
        let total = builder.binary(op.step(builder.ty(total)), firsts[index], total);
        let place = builder.offset(results, 8 * index as u64);
        builder.store(place, total);
    }
    builder.ret(&[]);
    (builder.body, captures)
}

/// What each lane starts with.
fn seed(builder: &mut Builder, role: Role, first: Value) -> Value {
    let ty = builder.ty(first);
    let float = |value: f32| if ty == Type::F32 { value.to_bits().into() } else { f64::from(value).to_bits().into() };
    match (role, ty.is_float()) {
        (Role::Reduction(ReduceOp::Add), true) => builder.int(ty, float(-0.0)),
        (Role::Reduction(ReduceOp::Mul), true) => builder.int(ty, float(1.0)),
        (Role::Reduction(ReduceOp::Add | ReduceOp::Xor), _) => builder.int(ty, 0),
        (Role::Reduction(ReduceOp::Mul), _) => builder.int(ty, 1),
        _ => first,
    }
}

struct Copier<'a> {
    source: &'a Body,
    builder: Builder,
    values: FxHashMap<Value, Value>,
    captures: Vec<Value>,
    fuses: bool,
}

impl Copier<'_> {
    /// The header goes into the current block, and the latch ends with `onward`.
    fn copy_blocks(&mut self, regular: &Regular, onward: Edge) {
        let source = self.source;
        let mut blocks = FxHashMap::<Block, Block>::from_iter([(regular.blocks[0], self.builder.block)]);
        for &block in &regular.blocks[1..] {
            let copy = *blocks.entry(block).or_insert(self.builder.add_block());
            self.builder.body.blocks[copy].cold = source.blocks[block].cold;
            for &param in &source.blocks[block].params {
                self.values.insert(param, self.builder.body.add_param(copy, source.ty(param)));
            }
        }
        for block in &regular.blocks {
            let data = &source.blocks[*block];
            self.builder.switch_to(blocks[block]);
            data.insts.iter().for_each(|&inst| self.copy_instruction(&source.insts[inst]));
            let is_latch = *block == regular.back.from;
            let mut terminator = if is_latch { Terminator::Jump(onward.clone()) } else { data.terminator.clone() };
            terminator.uses_mut().for_each(|value| *value = self.value(*value));
            terminator.edges_mut().iter_mut().filter(|_| !is_latch).for_each(|edge| edge.to = blocks[&edge.to]);
            self.builder.terminate(terminator);
        }
    }

    fn copy_instruction(&mut self, inst: &InstData) {
        let args: Values = inst.args.iter().map(|&arg| self.value(arg)).collect();
        let types: Vec<Type> = inst.results.iter().map(|&result| self.source.ty(result)).collect();
        self.builder.loc = inst.loc;
        let results = if inst.op == Op::MulAdd && !self.fuses {
            let product = self.builder.binary(BinaryOp::FMul, args[0], args[1]);
            Values::from_elem(self.builder.binary(BinaryOp::FAdd, product, args[2]), 1)
        } else {
            self.builder.inst(inst.op.clone(), &args, &types)
        };
        self.values.extend(inst.results.iter().copied().zip(results));
    }

    /// What the loop has not defined by the time that it is used comes from outside.
    fn value(&mut self, value: Value) -> Value {
        let (ty, builder) = (self.source.ty(value), &mut self.builder);
        if let Some(constant) = self.source.as_constant(value).filter(|it| !matches!(it, Constant::Slot(_))) {
            return builder.body.constant(ty, constant);
        }
        *self.values.entry(value).or_insert_with(|| {
            self.captures.push(value);
            let (entry, current) = (builder.body.entry(), builder.block);
            let param = builder.body.add_param(entry, passed_type(ty));
            builder.switch_to(entry);
            let copy = if ty == Type::Bool { builder.compare_imm(Condition::Ne, param, 0) } else { param };
            builder.switch_to(current);
            copy
        })
    }
}
