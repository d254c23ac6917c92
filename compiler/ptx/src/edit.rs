//! Structured control flow on a [`Builder`], and the walk that most passes here share.

use ferry_ir::analysis::Cfg;
use ferry_ir::*;
use rustc_hash::FxHashMap;
use smallvec::smallvec;

pub trait Structured {
    fn when(&mut self, condition: Value, then: impl FnOnce(&mut Builder));
    /// Builds both arms, the true one first, and merges what they give.
    fn choose(&mut self, condition: Value, arm: impl FnMut(&mut Builder, bool) -> Values) -> Values;
    /// A loop that is tested at its end. `body` maps the carried values to whether to go on, and their next ones.
    fn do_while(&mut self, first: &[Value], body: impl FnOnce(&mut Builder, &[Value]) -> (Value, Values)) -> Values;
    /// `for (i = from; i < to; i += step)`, unsigned, carrying values through `body`.
    fn fold_range(
        &mut self,
        range: [Value; 3],
        first: &[Value],
        body: impl FnOnce(&mut Builder, Value, &[Value]) -> Values,
    ) -> Values;
    fn for_range(&mut self, range: [Value; 3], body: impl FnOnce(&mut Builder, Value));
    /// `base + index * size`, for an unsigned index.
    fn element(&mut self, base: Value, index: Value, size: u64) -> Value;
    fn select_imm(&mut self, condition: Value, if_true: i128, if_false: Value) -> Value;
}

impl Structured for Builder {
    fn when(&mut self, condition: Value, then: impl FnOnce(&mut Builder)) {
        let (taken, after) = (self.add_block(), self.add_block());
        self.branch(condition, taken, after);
        self.switch_to(taken);
        then(self);
        self.jump(after);
        self.switch_to(after);
    }

    fn choose(&mut self, condition: Value, mut arm: impl FnMut(&mut Builder, bool) -> Values) -> Values {
        let (yes, no, after) = (self.add_block(), self.add_block(), self.add_block());
        self.branch(condition, yes, no);
        let mut values = Values::new();
        for (block, taken) in [(yes, true), (no, false)] {
            self.switch_to(block);
            values = arm(self, taken);
            self.jump(Edge::new(after, &values));
        }
        self.switch_to(after);
        params_like(self, after, &values)
    }

    fn do_while(&mut self, first: &[Value], body: impl FnOnce(&mut Builder, &[Value]) -> (Value, Values)) -> Values {
        let head = self.add_block();
        let carried = params_like(self, head, first);
        self.jump(Edge::new(head, first));
        self.switch_to(head);
        let (again, next) = body(self, &carried);
        let after = self.add_block();
        self.branch(again, Edge::new(head, &next), after);
        self.switch_to(after);
        next
    }

    fn fold_range(
        &mut self,
        [from, to, step]: [Value; 3],
        first: &[Value],
        body: impl FnOnce(&mut Builder, Value, &[Value]) -> Values,
    ) -> Values {
        let (head, after) = (self.add_block(), self.add_block());
        let start: Values = first.iter().copied().chain([from]).collect();
        let mut carried = params_like(self, head, &start);
        let index = carried.pop().expect("the index is carried last");
        let any = self.compare(Condition::ULt, from, to);
        self.branch(any, Edge::new(head, &start), Edge::new(after, first));
        self.switch_to(head);
        let last = body(self, index, &carried);
        let index = self.binary(BinaryOp::Add, index, step);
        let more = self.compare(Condition::ULt, index, to);
        let next: Values = last.iter().copied().chain([index]).collect();
        self.branch(more, Edge::new(head, &next), Edge::new(after, &last));
        self.switch_to(after);
        params_like(self, after, first)
    }

    fn for_range(&mut self, range: [Value; 3], body: impl FnOnce(&mut Builder, Value)) {
        self.fold_range(range, &[], |b, index, _| {
            body(b, index);
            smallvec![]
        });
    }

    fn element(&mut self, base: Value, index: Value, size: u64) -> Value {
        let index = self.resize(index, Type::I64, false);
        let bytes = self.binary_imm(BinaryOp::Mul, index, size.into());
        self.ptr_add(base, bytes)
    }

    fn select_imm(&mut self, condition: Value, if_true: i128, if_false: Value) -> Value {
        let if_true = self.int(self.ty(if_false), if_true);
        self.select(condition, if_true, if_false)
    }
}

fn params_like(b: &mut Builder, block: Block, values: &[Value]) -> Values {
    values.iter().map(|&value| b.body.add_param(block, b.ty(value))).collect()
}

pub fn build<T>(body: &mut Body, work: impl FnOnce(&mut Builder) -> T) -> T {
    let mut b = Builder::resume(std::mem::take(body));
    let result = work(&mut b);
    *body = b.body;
    result
}

/// Offers each instruction, after those that dominate it, to `replace`, which may add code and blocks in front of it.
/// If that gives values, they stand for the instruction's results and it is dropped.
pub fn rewrite(body: &mut Body, mut replace: impl FnMut(&mut Builder, Inst, &InstData) -> Option<Values>) {
    body.remove_unreachable_blocks();
    let mut replaced: FxHashMap<Value, Value> = FxHashMap::default();
    build(body, |b| {
        for &block in Cfg::new(&b.body).order() {
            let data = &mut b.body.blocks[block];
            let (insts, terminator, loc) = (std::mem::take(&mut data.insts), data.terminator.clone(), data.loc);
            b.switch_to(block);
            for inst in insts {
                b.body.insts[inst].args.iter_mut().for_each(|arg| *arg = *replaced.get(arg).unwrap_or(arg));
                let data = b.body.insts[inst].clone();
                b.loc = data.loc;
                match replace(b, inst, &data) {
                    Some(values) => replaced.extend(data.results.iter().copied().zip(values)),
                    None => b.body.blocks[b.block].insts.push(inst),
                }
            }
            b.loc = loc;
            b.terminate(terminator);
        }
    });
    substitute(body, &replaced);
}

pub fn substitute(body: &mut Body, replaced: &FxHashMap<Value, Value>) {
    if !replaced.is_empty() {
        body.map_uses(|value| *replaced.get(&value).unwrap_or(&value));
    }
}

/// Adds code that runs before all the rest.
pub fn prologue<T>(body: &mut Body, code: impl FnOnce(&mut Builder) -> T) -> T {
    let rest = body.split_block(body.entry(), 0);
    build(body, |b| {
        let result = code(b);
        b.jump(rest);
        result
    })
}

/// Adds code in front of each terminator that `wanted` accepts.
pub fn before_terminators(body: &mut Body, wanted: impl Fn(&Terminator) -> bool, mut code: impl FnMut(&mut Builder)) {
    build(body, |b| {
        for block in b.body.layout.clone() {
            let terminator = b.body.blocks[block].terminator.clone();
            if wanted(&terminator) {
                b.switch_to(block);
                b.loc = b.body.blocks[block].loc;
                code(b);
                b.terminate(terminator);
            }
        }
    });
}

pub fn before_returns(body: &mut Body, code: impl FnMut(&mut Builder)) {
    before_terminators(body, |terminator| matches!(terminator, Terminator::Return(_)), code);
}

/// Runs a pass on each body, which is out of the module meanwhile.
pub fn for_each_body(module: &mut Module, mut pass: impl FnMut(&mut Module, FuncId, &mut Body)) {
    for id in module.functions.keys() {
        let Some(mut body) = module.functions[id].body_mut().map(std::mem::take) else { continue };
        pass(module, id, &mut body);
        module.functions[id].definition = Definition::Body(Box::new(body));
    }
}

/// The pointer that `pointer` was made from by adding offsets.
pub fn base_of(body: &Body, mut pointer: Value) -> Value {
    while let Some(InstData { op: Op::PtrAdd, args, .. }) = body.defining_inst(pointer) {
        pointer = args[0];
    }
    pointer
}

pub fn is_slot(body: &Body, value: Value) -> bool {
    matches!(body.as_constant(value), Some(Constant::Slot(_)))
}
