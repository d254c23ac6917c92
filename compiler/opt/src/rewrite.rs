//! Small tools for matching and rewriting code.

use ferry_ir::*;

/// Values that stand for others, until one walk over the body replaces their uses.
#[derive(Default)]
pub struct Substitution {
    replacements: SecondaryMap<Value, Option<Value>>,
    any: bool,
}

impl Substitution {
    pub fn set(&mut self, old: Value, new: Value) {
        let new = self.get(new);
        if new != old {
            self.replacements[old] = Some(new);
            self.any = true;
        }
    }

    #[inline]
    pub fn get(&self, mut value: Value) -> Value {
        while let Some(next) = self.replacements[value] {
            value = next;
        }
        value
    }

    pub fn apply(&self, body: &mut Body) {
        if self.any {
            body.map_uses(|value| self.get(value));
        }
    }
}

/// Lends a body to a builder.
pub fn building<T>(body: &mut Body, work: impl FnOnce(&mut Builder) -> T) -> T {
    let mut builder = Builder::resume(std::mem::take(body));
    let result = work(&mut builder);
    *body = builder.body;
    result
}

/// Makes a block's instructions anew. `keep` sees each old one, may build others first, and says whether it stays.
pub fn rebuild_block(builder: &mut Builder, block: Block, mut keep: impl FnMut(&mut Builder, Inst) -> bool) {
    builder.switch_to(block);
    let count = builder.body.blocks[block].insts.len();
    for inst in std::mem::replace(&mut builder.body.blocks[block].insts, Vec::with_capacity(count)) {
        builder.loc = builder.body.insts[inst].loc;
        if keep(builder, inst) {
            builder.body.blocks[block].insts.push(inst);
        }
    }
    builder.loc = builder.body.blocks[block].loc;
}

/// How a value is computed, in a form that patterns can match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    Unary(UnaryOp, Value),
    Binary(BinaryOp, ArithFlags, Value, Value),
    Compare(Condition, Value, Value),
    Cast(Cast, Value),
    MulAdd { fused: bool, args: [Value; 3] },
    Select(Value, Value, Value),
    PtrAdd(Value, Value),
}

impl Expr {
    #[inline]
    pub fn of(body: &Body, value: Value) -> Option<Expr> {
        Expr::of_inst(body.defining_inst(value)?)
    }

    #[inline]
    pub fn of_inst(inst: &InstData) -> Option<Expr> {
        Some(match (&inst.op, &inst.args[..]) {
            (&Op::Unary(op), &[a]) => Expr::Unary(op, a),
            (&Op::Binary(op, flags), &[a, b]) => Expr::Binary(op, flags, a, b),
            (&Op::Compare(condition), &[a, b]) => Expr::Compare(condition, a, b),
            (&Op::Cast(cast), &[a]) => Expr::Cast(cast, a),
            (Op::Fma, &[a, b, c]) => Expr::MulAdd { fused: true, args: [a, b, c] },
            (Op::MulAdd, &[a, b, c]) => Expr::MulAdd { fused: false, args: [a, b, c] },
            (Op::Select, &[condition, a, b]) => Expr::Select(condition, a, b),
            (Op::PtrAdd, &[pointer, bytes]) => Expr::PtrAdd(pointer, bytes),
            _ => return None,
        })
    }

    pub fn build(self, builder: &mut Builder, ty: Type) -> Value {
        match self {
            Expr::Unary(op, a) => builder.unary(op, a),
            Expr::Binary(op, flags, a, b) => builder.binary_with(op, flags, a, b),
            Expr::Compare(condition, a, b) => builder.compare(condition, a, b),
            Expr::Cast(cast, a) => builder.cast(cast, a, ty),
            Expr::MulAdd { fused, args } => builder.value(if fused { Op::Fma } else { Op::MulAdd }, &args, ty),
            Expr::Select(condition, a, b) => builder.select(condition, a, b),
            Expr::PtrAdd(pointer, bytes) => builder.ptr_add(pointer, bytes),
        }
    }
}

/// Matches `x op CONSTANT`, and gives `x`, the constant read as signed, and the flags.
pub fn with_constant(body: &Body, value: Value, wanted: BinaryOp) -> Option<(Value, i128, ArithFlags)> {
    match Expr::of(body, value)? {
        Expr::Binary(op, flags, a, b) if op == wanted => Some((a, body.as_signed(b)?, flags)),
        _ => None,
    }
}

/// The index of the edge that a terminator takes when its operand has these bits.
pub fn edge_taken(terminator: &Terminator, bits: u128) -> usize {
    match terminator {
        Terminator::Switch { cases, .. } => {
            cases.iter().position(|&(low, high)| (low..=high).contains(&bits)).unwrap_or(cases.len())
        }
        Terminator::Branch(..) => usize::from(bits == 0),
        _ => 0,
    }
}

/// The value that a branch or switch chooses by.
pub fn selector(terminator: &Terminator) -> Option<Value> {
    match *terminator {
        Terminator::Branch(value, _) | Terminator::Switch { value, .. } => Some(value),
        _ => None,
    }
}

/// Makes a block always take one of its edges.
pub fn keep_only_edge(body: &mut Body, block: Block, index: usize) {
    let terminator = &mut body.blocks[block].terminator;
    *terminator = Terminator::Jump(terminator.edges()[index].clone());
}

/// The same bits as another type of the same width.
pub fn reinterpret(builder: &mut Builder, value: Value, to: Type) -> Value {
    let from = builder.ty(value);
    if from == to {
        value
    } else if from.is_int() || to.is_int() {
        builder.cast(Cast::Bits, value, to)
    } else {
        let bits = builder.cast(Cast::Bits, value, int_like(from));
        builder.cast(Cast::Bits, bits, to)
    }
}

/// The integer type that is as large in memory.
pub fn int_like(ty: Type) -> Type {
    Type::int_of_bytes(ty.bytes().into()).expect("every type has a size of 1 to 16 bytes")
}

/// The bytes of `whole` from `offset` on, as a `ty`. Memory is little-endian.
pub fn extract(builder: &mut Builder, whole: Value, offset: u64, ty: Type) -> Value {
    if builder.ty(whole).bytes() == ty.bytes() {
        return reinterpret(builder, whole, ty);
    }
    let bits = reinterpret(builder, whole, int_like(builder.ty(whole)));
    let shifted = if offset == 0 { bits } else { builder.binary_imm(BinaryOp::LShr, bits, i128::from(offset) * 8) };
    let part = builder.resize(shifted, int_like(ty), false);
    reinterpret(builder, part, ty)
}
