//! Folding, algebra, value numbering and removal of redundant loads, in one walk down the dominator tree.
//!
//! Each instruction's operands are already simple when it is met. The rules build through [`Simplifier::make`], so
//! what they build is simplified and numbered too. What falls out of use is left for dead-code removal.

mod address;
mod bits;
mod cast;
mod compare;
mod facts;
mod float;
mod integer;
mod loads;

use ferry_ir::analysis::{Cfg, Dominators, EdgeRef};
use ferry_ir::*;
use rustc_hash::FxHashMap;

use crate::context::Context;
use crate::evaluate::{self, evaluate};
use crate::rewrite::{Expr, Substitution, building, edge_taken, keep_only_edge, selector};
use facts::Facts;
use loads::KnownMemory;

pub fn values_and_loads(cx: &Context, body: &mut Body) {
    run(cx, body, true);
}

pub fn values(cx: &Context, body: &mut Body) {
    run(cx, body, false);
}

fn run(cx: &Context, body: &mut Body, with_memory: bool) {
    let cfg = Cfg::new(body);
    let dominators = Dominators::new(body, &cfg);
    let mut memory = with_memory.then(|| KnownMemory::new(cx, body, &cfg, &dominators));
    let capacity = body.insts.len().min(cfg.order().len() * 4);
    building(body, |builder| {
        let mut simplifier = Simplifier {
            cx,
            builder,
            cfg: &cfg,
            dominators: &dominators,
            substitution: Substitution::default(),
            numbered: FxHashMap::with_capacity_and_hasher(capacity, Default::default()),
            numbered_others: FxHashMap::default(),
            facts: Facts::default(),
            exits: SecondaryMap::new(),
            depth: 0,
        };
        dominators.preorder().iter().for_each(|&block| simplifier.block(block, memory.as_mut()));
        simplifier.finish();
    });
}

/// Which of a block's edges can be taken.
#[derive(Clone, Copy, Default, PartialEq)]
enum Exits {
    #[default]
    Unvisited,
    Unreached,
    Only(u32),
    All,
}

struct Simplifier<'a> {
    cx: &'a Context<'a>,
    builder: &'a mut Builder,
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    substitution: Substitution,
    /// The latest computation of each expression. One that does not dominate this block dominates no later one.
    numbered: FxHashMap<(Expr, Type), (Value, Block)>,
    numbered_others: FxHashMap<(Op, Values), (Inst, Block)>,
    facts: Facts,
    exits: SecondaryMap<Block, Exits>,
    /// How deeply rules are nested.
    depth: u32,
}

impl Simplifier<'_> {
    fn block(&mut self, block: Block, mut memory: Option<&mut KnownMemory>) {
        let incoming: smallvec::SmallVec<[EdgeRef; 4]> =
            self.cfg.incoming(block).iter().copied().filter(|&edge| self.may_take(edge)).collect();
        let enters = |edge: &EdgeRef| !self.dominators.dominates(block, edge.from);
        let is_cut_off = |above| self.exits[above] == Exits::Unreached || !incoming.iter().any(enters);
        if self.dominators.immediate(block).is_some_and(is_cut_off) {
            self.exits[block] = Exits::Unreached;
            return;
        }
        self.builder.switch_to(block);
        self.forward_params(block, &incoming);
        self.enter_facts(block);
        if let Some(memory) = &mut memory {
            memory.enter(block, &incoming);
        }
        let insts = &mut self.builder.body.blocks[block].insts;
        for inst in std::mem::replace(insts, Vec::with_capacity(insts.len())) {
            if self.inst(inst, memory.as_deref_mut()) {
                self.builder.body.blocks[block].insts.push(inst);
            }
        }
        self.exits[block] = self.terminator(block);
        if let Some(memory) = memory {
            memory.leave(block);
        }
    }

    fn may_take(&self, edge: EdgeRef) -> bool {
        match self.exits[edge.from] {
            Exits::Unvisited | Exits::All => true,
            Exits::Unreached => false,
            Exits::Only(index) => index == edge.index,
        }
    }

    /// Replaces each parameter that gets one value on all edges.
    fn forward_params(&mut self, block: Block, incoming: &[EdgeRef]) {
        let body = &self.builder.body;
        if incoming.first().is_none_or(|first| self.exits[first.from] == Exits::Unvisited) {
            return;
        }
        for (index, &param) in body.blocks[block].params.iter().enumerate() {
            let mut args = incoming.iter().map(|&edge| self.substitution.get(body.edge(edge).args[index]));
            if let Some(first) = args.next()
                && args.all(|arg| arg == first || arg == param)
            {
                self.substitution.set(param, first);
            }
        }
    }

    /// Says whether the instruction stays.
    fn inst(&mut self, inst: Inst, memory: Option<&mut KnownMemory>) -> bool {
        let data = &mut self.builder.body.insts[inst];
        data.args.iter_mut().for_each(|arg| *arg = self.facts.value_of(self.substitution.get(*arg)));
        self.builder.loc = data.loc;
        let Some(expr) = Expr::of_inst(data) else { return self.other_inst(inst, memory) };
        let result = data.results[0];
        let ty = self.ty(result);
        match self.rewrite(expr, ty).or_else(|| self.lookup(expr, ty)) {
            Some(value) => self.substitution.set(result, value),
            None => {
                self.numbered.insert((ordered(expr), ty), (result, self.builder.block));
                return true;
            }
        }
        false
    }

    fn other_inst(&mut self, inst: Inst, memory: Option<&mut KnownMemory>) -> bool {
        let replaced = match self.body().insts[inst].op {
            Op::Load(access) => !access.volatile && self.load_constant(inst).is_some(),
            Op::Store(access) => {
                !access.volatile
                    && self.body().as_constant(self.body().insts[inst].args[1]) == Some(Constant::Undefined)
            }
            Op::Overflowing { op, signed } => self.overflowing(inst, op, signed).is_some(),
            Op::Copy { volatile, .. } | Op::Fill { volatile, .. } => {
                let args = &self.body().insts[inst].args;
                !volatile && (self.bits(args[2]) == Some(0) || args[0] == args[1])
            }
            Op::CallPointer(_) => {
                self.make_call_direct(inst);
                false
            }
            _ => false,
        };
        if replaced {
            false
        } else if self.cx.effects(self.body(), inst).is_pure() {
            self.number_other(inst)
        } else {
            memory.is_none_or(|memory| memory.visit(self, inst))
        }
    }

    fn overflowing(&mut self, inst: Inst, op: BinaryOp, signed: bool) -> Option<()> {
        let InstData { args, results, .. } = self.body().insts[inst].clone();
        let overflows = evaluate::overflows(op, signed, self.ty(args[0]), self.bits(args[0])?, self.bits(args[1])?);
        let (wrapped, overflows) = (self.binary(op, args[0], args[1]), self.boolean(overflows));
        self.substitution.set(results[0], wrapped);
        self.substitution.set(results[1], overflows);
        Some(())
    }

    fn make_call_direct(&mut self, inst: Inst) {
        let Some(callee) = self.body().callee(inst) else { return };
        let (data, actual) = (&mut self.builder.body.insts[inst], &self.cx.module.functions[callee].signature);
        if actual.variadic.is_none() && matches!(&data.op, Op::CallPointer(signature) if **signature == *actual) {
            data.op = Op::Call(callee);
            data.args.remove(0);
        }
    }

    fn number_other(&mut self, inst: Inst) -> bool {
        let (body, block) = (&self.builder.body, self.builder.block);
        let data = &body.insts[inst];
        let types = |inst: Inst| body.insts[inst].results.iter().map(|&result| body.ty(result));
        let entry = self.numbered_others.entry((data.op.clone(), data.args.clone())).or_insert((inst, block));
        if entry.0 == inst || !self.dominators.dominates(entry.1, block) || !types(inst).eq(types(entry.0)) {
            *entry = (inst, block);
            return true;
        }
        data.results.iter().zip(&body.insts[entry.0].results).for_each(|(&old, &new)| self.substitution.set(old, new));
        false
    }

    fn terminator(&mut self, block: Block) -> Exits {
        let terminator = &mut self.builder.body.blocks[block].terminator;
        terminator.uses_mut().for_each(|value| *value = self.substitution.get(*value));
        let Some(value) = selector(terminator) else { return Exits::All };
        match self.bits(self.facts.value_of(value)) {
            Some(bits) => Exits::Only(edge_taken(&self.body().blocks[block].terminator, bits) as u32),
            None => Exits::All,
        }
    }

    /// Edges keep their indices until here.
    fn finish(self) {
        let body = &mut self.builder.body;
        body.layout = self.cfg.order().iter().copied().filter(|&b| self.exits[b] != Exits::Unreached).collect();
        for &block in self.cfg.order() {
            if let Exits::Only(index) = self.exits[block] {
                keep_only_edge(body, block, index as usize);
            }
        }
    }

    /// The simplest value for an expression.
    fn make(&mut self, expr: Expr, ty: Type) -> Value {
        self.rewrite(expr, ty).or_else(|| self.lookup(expr, ty)).unwrap_or_else(|| {
            let value = expr.build(self.builder, ty);
            self.numbered.insert((ordered(expr), ty), (value, self.builder.block));
            value
        })
    }

    fn lookup(&self, expr: Expr, ty: Type) -> Option<Value> {
        let &(value, block) = self.numbered.get(&(ordered(expr), ty))?;
        self.dominators.dominates(block, self.builder.block).then_some(value)
    }

    /// Something simpler, if a rule knows one.
    fn rewrite(&mut self, expr: Expr, ty: Type) -> Option<Value> {
        if let Some(bits) = evaluate(self.body(), expr, ty, |value| self.bits(value)) {
            return Some(self.constant(ty, bits));
        }
        if self.depth > 12 {
            return None;
        }
        self.depth += 1;
        let result = match expr {
            Expr::Unary(op, a) => self.rewrite_unary(op, a),
            Expr::Binary(op, flags, a, b) if op.is_float() => self.rewrite_float(op, flags, a, b),
            Expr::Binary(op, flags, a, b) => self.rewrite_integer(op, flags, a, b),
            Expr::Compare(condition, a, b) => self.rewrite_compare(condition, a, b),
            Expr::Cast(cast, a) => self.rewrite_cast(cast, a, ty),
            Expr::MulAdd { args, .. } => self.rewrite_mul_add(args),
            Expr::Select(condition, a, b) => self.rewrite_select(condition, a, b),
            Expr::PtrAdd(pointer, bytes) => self.rewrite_ptr_add(pointer, bytes),
        };
        self.depth -= 1;
        result
    }

    fn body(&self) -> &Body {
        &self.builder.body
    }

    fn ty(&self, value: Value) -> Type {
        self.body().ty(value)
    }

    fn expr(&self, value: Value) -> Option<Expr> {
        Expr::of(self.body(), value)
    }

    /// An undefined operand counts as zero.
    fn bits(&self, value: Value) -> Option<u128> {
        match self.body().as_constant(value)? {
            Constant::Bits(bits) => Some(bits),
            Constant::Undefined => Some(0),
            Constant::Symbol(_) | Constant::Slot(_) => None,
        }
    }

    fn constant(&mut self, ty: Type, bits: u128) -> Value {
        self.builder.int(ty, bits as i128)
    }

    fn boolean(&mut self, truth: bool) -> Value {
        self.constant(Type::Bool, truth.into())
    }

    fn binary_with(&mut self, op: BinaryOp, flags: ArithFlags, a: Value, b: Value) -> Value {
        self.make(Expr::Binary(op, flags, a, b), self.ty(a))
    }

    fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.binary_with(op, ArithFlags::empty(), a, b)
    }

    fn binary_imm(&mut self, op: BinaryOp, flags: ArithFlags, a: Value, b: u128) -> Value {
        let b = self.constant(self.ty(a), b);
        self.binary_with(op, flags, a, b)
    }

    fn not(&mut self, value: Value) -> Value {
        self.binary_imm(BinaryOp::Xor, ArithFlags::empty(), value, u128::MAX)
    }

    fn compare(&mut self, condition: Condition, a: Value, b: Value) -> Value {
        self.make(Expr::Compare(condition, a, b), Type::Bool)
    }

    fn cast(&mut self, cast: Cast, value: Value, to: Type) -> Value {
        self.make(Expr::Cast(cast, value), to)
    }
}

/// One spelling for both orders of the operands.
fn ordered(expr: Expr) -> Expr {
    match expr {
        Expr::Binary(op, flags, a, b) if op.is_commutative() && a > b => Expr::Binary(op, flags, b, a),
        Expr::Compare(condition, a, b) if a > b => Expr::Compare(condition.swapped(), b, a),
        _ => expr,
    }
}
