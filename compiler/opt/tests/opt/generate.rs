//! Makes random programs that always end, in the style of a front end: variables in slots, and structured flow.

use ferry_ir::BinaryOp::*;
use ferry_ir::Condition::*;
use ferry_ir::Type::*;
use ferry_ir::*;

const TYPES: [Type; 6] = [I8, I16, I32, I32, I64, I64];
const ARRAY_BYTES: u64 = 128;
const RECORD_BYTES: u64 = 16;

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) % limit
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }

    /// Favours the numbers at which rules go wrong.
    pub fn number(&mut self, ty: Type) -> i128 {
        let power = 1 << self.below(ty.bits().into());
        let (small, any) = (self.below(12) as i128 - 3, i128::from(self.0));
        self.pick(&[small, small, small, 0, 1, power, power - 1, -power, any])
    }
}

/// `@f0` to `@f2` each take an `i32`, an `i64` and two pointers to arrays, and may call those before them.
pub fn program(random: &mut Random) -> Module {
    let mut module = crate::parsed(&format!(
        "global @a size {ARRAY_BYTES} = data \"abcdefgh\"\nglobal @b size {ARRAY_BYTES} = data \"\"\nfunction @show (i64)"
    ));
    let signature = Signature::of_scalars(&[I32, I64, Ptr, Ptr], &[I64]);
    for index in 0..3 {
        let definition = Generator::function(random, &module, &signature);
        let linkage = if index < 2 { Linkage::Internal } else { Linkage::External };
        let symbol = Symbol { name: format!("f{index}"), linkage, ..Symbol::default() };
        module.functions.push(Function { symbol, signature: signature.clone(), definition, ..Function::default() });
    }
    module
}

struct Generator<'a> {
    random: &'a mut Random,
    module: &'a Module,
    b: Builder,
    variables: Vec<(Value, Type)>,
    /// The slots of the enclosing loops' counters, which stay within 0..=9, with the loops' latches and exits.
    loops: Vec<(Value, Block, Block)>,
    arrays: Vec<Value>,
    records: Vec<Value>,
}

impl Generator<'_> {
    fn function(random: &mut Random, module: &Module, signature: &Signature) -> Definition {
        let mut b = Builder::new(signature);
        let params = b.body.params().to_vec();
        let mut arrays: Vec<Value> = module.globals.keys().map(|id| b.address_of(id.into())).collect();
        let (local, records) = (b.slot(ARRAY_BYTES, 8), vec![b.slot(RECORD_BYTES, 8), b.slot(RECORD_BYTES, 8)]);
        arrays.extend([params[2], params[3], local]);
        let mut this = Generator { random, module, b, variables: Vec::new(), loops: Vec::new(), arrays, records };
        for (address, bytes) in [(local, ARRAY_BYTES), (this.records[0], RECORD_BYTES), (this.records[1], RECORD_BYTES)]
        {
            let args = [address, this.b.int(I8, this.random.pick(&[0, 0, 7])), this.b.int(I64, bytes.into())];
            this.b.effect(Op::Fill { align: 8, volatile: false }, &args);
        }
        for index in 0..5 {
            let (slot, ty) = (this.b.slot(8, 8), this.random.pick(&TYPES));
            let value = if index < 3 { this.b.resize(params[index % 2], ty, true) } else { this.constant(ty) };
            this.b.store(slot, value);
            this.variables.push((slot, ty));
        }
        (0..4).for_each(|_| this.statement(3));
        let result = this.expression(I64, 2);
        this.b.ret(&[result]);
        this.b.finish()
    }

    fn constant(&mut self, ty: Type) -> Value {
        self.b.int(ty, self.random.number(ty))
    }

    fn statement(&mut self, depth: u32) {
        match self.random.below(if depth == 0 { 7 } else { 14 }) {
            0..=2 => {
                let (slot, ty) = self.random.pick(&self.variables);
                let value = self.expression(ty, 3);
                self.b.store(slot, value);
            }
            3 | 4 => {
                let ty = self.random.pick(&TYPES);
                let (address, mut value) = (self.address(ty.bytes().into()), self.expression(ty, 2));
                if self.random.below(2) == 0 {
                    let old = self.b.load(ty, address);
                    value = self.b.binary(Add, old, value);
                }
                self.b.store(address, value);
            }
            5 => {
                let bytes = self.random.pick(&[3, 4, 8, 12, 16, 16]);
                let args = [self.address(bytes), self.address(bytes), self.b.int(I64, bytes.into())];
                self.b.effect(Op::Copy { align: 1, may_overlap: true, volatile: false }, &args);
            }
            6 => self.call(),
            7..=9 => self.choice(depth - 1),
            10 | 11 => self.counted_loop(depth - 1),
            _ => (0..3).for_each(|_| self.statement(depth - 1)),
        }
    }

    fn call(&mut self) {
        let callee = FuncId::new(self.random.below(self.module.functions.len() as u64) as usize);
        let signature = &self.module.functions[callee].signature;
        let argument = |ty| if ty == Ptr { self.random.pick(&self.arrays) } else { self.expression(ty, 1) };
        let args: Vec<Value> = signature.argument_types().map(argument).collect();
        if let [result] = self.b.call(callee, signature, &args)[..] {
            let (slot, ty) = self.random.pick(&self.variables);
            let value = self.b.resize(result, ty, false);
            self.b.store(slot, value);
        }
    }

    fn choice(&mut self, depth: u32) {
        let [first, second, join] = [(); 3].map(|()| self.b.add_block());
        if self.random.below(5) == 0 {
            let (value, edges) = (self.expression(I8, 1), vec![first.into(), second.into(), join.into()]);
            self.b.terminate(Terminator::Switch { value, cases: vec![(0, 0), (1, 100)], edges });
        } else if self.random.below(5) == 0 {
            let (ty, between) = (self.random.pick(&TYPES), self.b.add_block());
            let (value, orders) =
                (self.expression(ty, 1), self.random.pick(&[[SLt, SLe, SGt, SGe], [ULt, ULe, UGt, UGe]]));
            for onward in [between, first] {
                let limit = self.constant(ty);
                let condition = self.b.compare(self.random.pick(&orders), value, limit);
                let [a, b] = self.random.pick(&[[onward, second], [second, onward]]);
                self.b.branch(condition, a, b);
                self.b.switch_to(between);
            }
        } else {
            let condition = self.condition(2);
            self.b.branch(condition, first, self.random.pick(&[second, join]));
        }
        for block in [first, second] {
            self.b.switch_to(block);
            self.statement(depth);
            let next = match (self.loops.last(), self.random.below(12)) {
                (Some(&(_, latch, _)), 0) => latch,
                (Some(&(_, _, exit)), 1) => exit,
                (_, 2) if block == first => second,
                _ => join,
            };
            self.b.jump(next);
        }
        self.b.switch_to(join);
    }

    fn counted_loop(&mut self, depth: u32) {
        let [header, first, latch, exit] = [(); 4].map(|()| self.b.add_block());
        let (counter, variable) = (self.b.slot(4, 4), self.expression(I32, 1));
        let choices = [self.b.binary_imm(And, variable, 7), self.b.int(I32, self.random.below(8).into())];
        let (far, near) = (self.random.pick(&choices), self.b.int(I32, self.random.below(3).into()));
        let (start, end, step, condition) = self.random.pick(&[
            (near, far, 1, SLt),
            (near, far, 1, SLe),
            (near, far, 2, SLt),
            (near, far, 1, ULt),
            (far, near, -1, SGt),
        ]);
        self.b.store(counter, start);
        // Now and then, a second way in makes the cycle irreducible.
        let sideways = if self.random.below(16) == 0 && step > 0 { self.condition(0) } else { self.b.int(Bool, 0) };
        self.b.branch(sideways, first, header);
        self.b.switch_to(header);
        let value = self.b.load(I32, counter);
        let more = self.b.compare(condition, value, end);
        self.b.branch(more, first, exit);
        self.b.switch_to(first);
        self.loops.push((counter, latch, exit));
        if self.random.below(3) == 0 {
            self.recurrence(counter);
        } else {
            (0..2).for_each(|_| self.statement(depth));
        }
        self.loops.pop();
        self.b.jump(latch);
        self.b.switch_to(latch);
        let (value, step) = (self.b.load(I32, counter), self.b.int(I32, step));
        let next =
            self.b.binary_with(Add, self.random.pick(&[ArithFlags::NO_SIGNED_WRAP, ArithFlags::empty()]), value, step);
        self.b.store(counter, next);
        self.b.jump(header);
        self.b.switch_to(exit);
    }

    /// One or two statements like `a[i + 1] = a[i] * 3 + x`.
    fn recurrence(&mut self, counter: Value) {
        let (ty, array, index) = (self.random.pick(&TYPES), self.random.pick(&self.arrays), self.b.load(I32, counter));
        let index = self.b.resize(index, I64, true);
        let offset = self.b.binary_imm(Mul, index, ty.bytes().into());
        for _ in 0..=self.random.below(2) {
            let [from, to] = [array, self.random.pick(&[array, array, array, self.arrays[2]])].map(|array| {
                let element = self.b.ptr_add(array, offset);
                self.b.offset(element, self.random.below(3) * u64::from(ty.bytes()))
            });
            let (old, added) = (self.b.load(ty, from), self.expression(ty, 0));
            let scaled = self.b.binary_imm(Mul, old, 3);
            let new = self.b.binary(Add, scaled, added);
            self.b.store(to, new);
        }
    }

    fn address(&mut self, bytes: u64) -> Value {
        let (record, array) = (self.random.pick(&self.records), self.random.pick(&self.arrays));
        let index = match self.random.below(5) {
            0 | 1 => return self.b.offset(record, (self.random.below(4) * bytes.min(4)).min(RECORD_BYTES - bytes)),
            2 => return self.b.offset(array, self.random.below(4) * 4),
            _ if self.loops.is_empty() || self.random.below(4) == 0 => {
                let any = self.expression(I32, 1);
                self.b.binary_imm(And, any, 7)
            }
            _ => self.b.load(I32, self.random.pick(&self.loops).0),
        };
        let shift = self.b.int(I32, self.random.below(4).into());
        let index = self.b.binary_with(Add, ArithFlags::NO_SIGNED_WRAP, index, shift);
        let index = self.b.resize(index, I64, self.random.below(4) > 0);
        let offset = self.b.binary_imm(Mul, index, bytes.min(8).into());
        self.b.ptr_add(array, offset)
    }

    fn condition(&mut self, depth: u32) -> Value {
        if depth > 0 && self.random.below(4) == 0 {
            let (a, b) = (self.condition(depth - 1), self.condition(depth - 1));
            return self.b.binary(self.random.pick(&[And, Or, Xor]), a, b);
        }
        let ty = self.random.pick(&TYPES);
        let (a, b) = (self.expression(ty, depth), self.expression(ty, 0));
        self.b.compare(self.random.pick(&[Eq, Ne, SLt, SLe, SGt, SGe, ULt, ULe, UGt, UGe]), a, b)
    }

    fn expression(&mut self, ty: Type, depth: u32) -> Value {
        let other = self.random.pick(&TYPES);
        let value = match self.random.below(if depth == 0 { 5 } else { 18 }) {
            0 | 1 => self.constant(ty),
            4 if !self.loops.is_empty() => self.b.load(I32, self.random.pick(&self.loops).0),
            2..=4 => {
                let (slot, ty) = self.random.pick(&self.variables);
                self.b.load(ty, slot)
            }
            5 | 6 => {
                let address = self.address(other.bytes().into());
                if other == I32 && self.random.below(2) == 0 {
                    let float = self.b.load(F32, address);
                    self.b.cast(Cast::Bits, float, I32)
                } else {
                    self.b.load(other, address)
                }
            }
            7 => self.expression(other, depth - 1),
            8 => self.condition(depth - 1),
            9 => {
                let (a, b) = (self.expression(ty, depth - 1), self.expression(ty, 0));
                let choices = [self.condition(depth - 1), self.b.compare(self.random.pick(&[Eq, SLt, UGe]), b, a)];
                self.b.select(self.random.pick(&choices), a, b)
            }
            _ => self.arithmetic(ty, depth - 1),
        };
        self.b.resize(value, ty, self.random.below(2) == 0)
    }

    fn arithmetic(&mut self, ty: Type, depth: u32) -> Value {
        let op =
            self.random.pick(&[Add, Add, Sub, Sub, Mul, And, And, Or, Xor, Shl, LShr, AShr, SDiv, UDiv, SRem, URem]);
        let (a, mut b) = (self.expression(ty, depth), self.expression(ty, depth / 2));
        match op {
            Shl | LShr | AShr => b = self.b.binary_imm(And, b, i128::from(ty.bits()) - 1),
            SDiv | UDiv | SRem | URem
                if self.b.body.as_signed(b).is_none_or(|divisor| divisor == 0 || divisor == -1) =>
            {
                let low = self.b.binary_imm(And, b, 14);
                b = self.b.binary_imm(Add, low, 1);
            }
            _ => {}
        }
        let promises = matches!(op, Add | Sub | Mul) && ty.bits() >= 32 && self.random.below(8) == 0;
        self.b.binary_with(op, if promises { ArithFlags::NO_SIGNED_WRAP } else { ArithFlags::empty() }, a, b)
    }
}
