//! `va_start` and `va_arg`: System V AMD64 psABI 1.0, section 3.5.7.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use ferry_ir::{Passed, Value};

use super::Translator;
use super::memory::Address;
use crate::abi::{self, Convention, INTEGER_REGISTERS, Piece, VECTOR_REGISTERS};

/// Where a `va_list` points to the next argument on the stack, and to the register save area.
const NEXT_ON_STACK: i32 = 8;
const SAVE_AREA: i32 = 16;

/// One class of registers in the save area.
struct Bank {
    /// The field of a `va_list` that holds the offset of the next one.
    cursor: i32,
    start: u32,
    count: u32,
    ty: clif::Type,
}

const INTEGERS: Bank = Bank { cursor: 0, start: 0, count: INTEGER_REGISTERS, ty: types::I64 };
const VECTORS: Bank = Bank { cursor: 4, start: 8 * INTEGER_REGISTERS, count: VECTOR_REGISTERS, ty: types::F128 };

impl Bank {
    fn offset(&self, index: u32) -> u32 {
        self.start + index * self.ty.bytes()
    }
}

impl Translator<'_> {
    /// Each bank, with how many of its registers the named parameters take.
    fn named_registers(&self) -> [(Bank, u32); 2] {
        [(INTEGERS, self.plan.integers), (VECTORS, self.plan.vectors)]
    }

    pub fn save_argument_registers(&mut self) {
        let place = self.allocate(VECTORS.offset(VECTORS.count).into(), 16);
        self.frame.register_save_area = Some(place);
        let area = self.place_address(place);
        for (bank, named) in self.named_registers() {
            for index in named..bank.count {
                let register = self.next_register(bank.ty);
                self.store(area.plus(bank.offset(index) as i32), register);
            }
        }
    }

    pub fn va_start(&mut self, list: Value) {
        let list = self.address(list);
        for (bank, named) in self.named_registers() {
            let offset = self.constant(types::I32, bank.offset(named).into());
            self.store(list.plus(bank.cursor), offset);
        }
        let area = self.place_address(self.frame.register_save_area.expect("the survey found `VaStart`"));
        for (field, address) in [(NEXT_ON_STACK, self.stack_argument(self.plan.stack_bytes)), (SAVE_AREA, area)] {
            let pointer = self.pointer(address);
            self.store(list.plus(field), pointer);
        }
    }

    pub fn va_arg(&mut self, passed: &Passed, args: &[Value]) -> Option<clif::Value> {
        let list = self.address(args[0]);
        let source = match abi::classify(passed) {
            Convention::Registers(pieces) if pieces.is_empty() => return None,
            Convention::Registers(pieces) => self.next_in_registers_or_on_stack(list, passed, &pieces),
            Convention::X87(_) | Convention::Memory => self.next_on_stack(list, passed),
        };
        match passed {
            Passed::Scalar(ty, _) => Some(self.load_scalar(*ty, source.into())),
            Passed::Aggregate(layout) => {
                let destination = self.address(args[1]);
                self.copy(destination, source.into(), layout.size);
                None
            }
        }
    }

    fn next_in_registers_or_on_stack(&mut self, list: Address, passed: &Passed, pieces: &[Piece]) -> clif::Value {
        let (on_stack, done) = (self.new_block(), self.new_block());
        let (integers, vectors) = abi::count_registers(pieces);
        for (bank, needed) in [(INTEGERS, integers), (VECTORS, vectors)].into_iter().filter(|&(_, needed)| needed > 0) {
            let next = self.load(types::I32, list.plus(bank.cursor));
            let last = i64::from(bank.offset(bank.count - needed));
            let fits = self.ins().icmp_imm_u(IntCC::UnsignedLessThanOrEqual, next, last);
            let go_on = self.new_block();
            self.ins().brif(fits, go_on, &[], on_stack, &[]);
            self.continue_in(go_on);
        }
        let source = self.next_in_registers(list, pieces);
        self.ins().jump(done, &[source.into()]);
        self.continue_in(on_stack);
        let source = self.next_on_stack(list, passed);
        self.ins().jump(done, &[source.into()]);
        self.continue_in(done);
        self.cursor.func.dfg.append_block_param(done, types::I64)
    }

    fn next_in_registers(&mut self, list: Address, pieces: &[Piece]) -> clif::Value {
        if let [only @ Piece { offset: 0, .. }] = pieces {
            return self.next_saved_register(list, only);
        }
        let gathered = self.temporary(16, 16);
        for piece in pieces {
            let saved = self.next_saved_register(list, piece);
            self.copy(gathered.plus(piece.offset as i32), saved.into(), 8);
        }
        self.pointer(gathered)
    }

    fn next_saved_register(&mut self, list: Address, piece: &Piece) -> clif::Value {
        let bank = if piece.ty.is_int() { INTEGERS } else { VECTORS };
        let offset = self.load(types::I32, list.plus(bank.cursor));
        let after = self.ins().iadd_imm_u(offset, i64::from(bank.ty.bytes()));
        self.store(list.plus(bank.cursor), after);
        let (area, offset) = (self.load(types::I64, list.plus(SAVE_AREA)), self.ins().uextend(types::I64, offset));
        self.ins().iadd(area, offset)
    }

    fn next_on_stack(&mut self, list: Address, passed: &Passed) -> clif::Value {
        let (size, align) = abi::stack_extent(passed);
        let mut next = self.load(types::I64, list.plus(NEXT_ON_STACK));
        if align > 8 {
            next = self.align_up(next, align);
        }
        let after = self.ins().iadd_imm_s(next, size as i64);
        self.store(list.plus(NEXT_ON_STACK), after);
        next
    }
}
