//! Appends instructions to a body, one block at a time.

use crate::*;

pub struct Builder {
    pub body: Body,
    /// Where instructions go.
    pub block: Block,
    /// The location that they get.
    pub loc: Loc,
}

impl Builder {
    /// Starts a body whose entry block has the signature's parameters.
    pub fn new(signature: &Signature) -> Builder {
        let mut body = Body::default();
        let block = body.add_block();
        for ty in signature.argument_types() {
            body.add_param(block, ty);
        }
        Builder { body, block, loc: Loc::default() }
    }

    /// Goes on with an existing body.
    pub fn resume(body: Body) -> Builder {
        Builder { block: body.entry(), body, loc: Loc::default() }
    }

    pub fn finish(self) -> Definition {
        Definition::Body(Box::new(self.body))
    }

    pub fn ty(&self, value: Value) -> Type {
        self.body.ty(value)
    }

    pub fn add_block(&mut self) -> Block {
        self.body.add_block()
    }

    pub fn switch_to(&mut self, block: Block) {
        self.block = block;
    }

    /// Ends the current block. The next instruction needs a `switch_to` first.
    pub fn terminate(&mut self, terminator: Terminator) {
        let block = &mut self.body.blocks[self.block];
        block.terminator = terminator;
        block.loc = self.loc;
    }

    pub fn jump(&mut self, to: impl Into<Edge>) {
        self.terminate(Terminator::Jump(to.into()));
    }

    pub fn branch(&mut self, condition: Value, if_true: impl Into<Edge>, if_false: impl Into<Edge>) {
        self.terminate(Terminator::Branch(condition, [if_true.into(), if_false.into()]));
    }

    pub fn ret(&mut self, values: &[Value]) {
        self.terminate(Terminator::Return(values.into()));
    }

    pub fn int(&mut self, ty: Type, value: i128) -> Value {
        self.body.int(ty, value)
    }

    pub fn address_of(&mut self, symbol: SymbolId) -> Value {
        self.body.constant(Type::Ptr, Constant::Symbol(symbol))
    }

    /// Adds a slot and gives its address.
    pub fn slot(&mut self, size: u64, align: u32) -> Value {
        let slot = self.body.slots.push(SlotData { size, align, shared_by_lanes: false, variable: None });
        self.body.constant(Type::Ptr, Constant::Slot(slot))
    }

    /// Appends any instruction and gives its results.
    pub fn inst(&mut self, op: Op, args: &[Value], result_types: &[Type]) -> Values {
        let inst = self.body.make_inst(op, args, result_types, self.loc);
        self.body.blocks[self.block].insts.push(inst);
        self.body.insts[inst].results.clone()
    }

    /// Appends an instruction with one result.
    pub fn value(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        self.inst(op, args, &[ty])[0]
    }

    /// Appends an instruction with no result.
    pub fn effect(&mut self, op: Op, args: &[Value]) {
        self.inst(op, args, &[]);
    }

    pub fn unary(&mut self, op: UnaryOp, a: Value) -> Value {
        self.value(Op::Unary(op), &[a], self.ty(a))
    }

    pub fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.binary_with(op, ArithFlags::empty(), a, b)
    }

    pub fn binary_with(&mut self, op: BinaryOp, flags: ArithFlags, a: Value, b: Value) -> Value {
        self.value(Op::Binary(op, flags), &[a, b], self.ty(a))
    }

    pub fn binary_imm(&mut self, op: BinaryOp, a: Value, b: i128) -> Value {
        let b = self.int(self.ty(a), b);
        self.binary(op, a, b)
    }

    pub fn compare(&mut self, condition: Condition, a: Value, b: Value) -> Value {
        self.value(Op::Compare(condition), &[a, b], Type::Bool)
    }

    pub fn compare_imm(&mut self, condition: Condition, a: Value, b: i128) -> Value {
        let b = self.int(self.ty(a), b);
        self.compare(condition, a, b)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.value(Op::Select, &[condition, if_true, if_false], self.ty(if_true))
    }

    pub fn cast(&mut self, cast: Cast, value: Value, to: Type) -> Value {
        self.value(Op::Cast(cast), &[value], to)
    }

    /// Truncates or extends an integer as needed.
    pub fn resize(&mut self, value: Value, to: Type, signed: bool) -> Value {
        match self.ty(value).bits().cmp(&to.bits()) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.cast(Cast::Truncate, value, to),
            std::cmp::Ordering::Less if signed => self.cast(Cast::SignExtend, value, to),
            std::cmp::Ordering::Less => self.cast(Cast::ZeroExtend, value, to),
        }
    }

    pub fn ptr_add(&mut self, pointer: Value, bytes: Value) -> Value {
        self.value(Op::PtrAdd, &[pointer, bytes], Type::Ptr)
    }

    pub fn offset(&mut self, pointer: Value, bytes: u64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let bytes = self.int(Type::I64, bytes.into());
        self.ptr_add(pointer, bytes)
    }

    /// A plain, naturally aligned load.
    pub fn load(&mut self, ty: Type, address: Value) -> Value {
        self.value(Op::Load(Access::aligned(ty.bytes())), &[address], ty)
    }

    /// A plain, naturally aligned store.
    pub fn store(&mut self, address: Value, value: Value) {
        self.effect(Op::Store(Access::aligned(self.ty(value).bytes())), &[address, value]);
    }

    pub fn copy(&mut self, to: Value, from: Value, bytes: Value, align: u32) {
        self.effect(Op::Copy { align, may_overlap: false, volatile: false }, &[to, from, bytes]);
    }

    pub fn call(&mut self, callee: FuncId, signature: &Signature, args: &[Value]) -> Values {
        let result_types: smallvec::SmallVec<[Type; 2]> = signature.result_types().collect();
        self.inst(Op::Call(callee), args, &result_types)
    }
}
