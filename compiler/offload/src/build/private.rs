//! Makes a member's private copies of variables and array sections.

use ferry_abi::device::HEAP_BYTES;
use ferry_abi::threads::{ALLOCATE, ERROR, FREE};
use ferry_ir::{BinaryOp, Cast, Condition, Op, Ordering, Type, Value};

use crate::build::Emitter;
use crate::build::emitter::Binding;
use crate::directive::{ClauseKind, Construct, Directive, Item};
use crate::sharing::{Private, Start};
use crate::{Traits, Var};

/// A copy of constant or of run-time size up to this lives in the frame. A GPU has a frame for every resident thread.
const LARGEST_FIXED_COPY: u128 = 16 << 10;
const LARGEST_VARIABLE_COPY: u64 = 512;

#[derive(Clone, Debug)]
pub(crate) struct Copy {
    pub private: Private,
    /// The start of the original's part. Null if the copy never touches that.
    pub original: Value,
    pub storage: Storage,
    /// What the variable's address is while the copy stands in for it.
    pub home: Value,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Storage {
    pub start: Value,
    pub bytes: Value,
    pub align: u32,
    /// What to free at the end, which may be null.
    heap: Option<Value>,
}

impl Emitter<'_> {
    /// Makes the copies, all from the variables as they are now, and then lets them stand in for the originals.
    pub fn privatise(&mut self, construct: &Construct, privates: &[Private]) -> Vec<Copy> {
        let mut copies: Vec<Copy> = Vec::new();
        for private in privates {
            let sibling = copies.iter().find(|copy| copy.private.variable == private.variable).map(|copy| copy.home);
            let copy = self.make_copy(&construct.directive, private, sibling);
            copies.push(copy);
        }
        copies.iter().for_each(|copy| self.adopt(copy));
        copies
    }

    /// The integer type as large as a variable that fits a word.
    pub fn bits_type(&self, variable: Var) -> Type {
        let size = self.facts().fixed_size(self.facts().variable(variable).ty);
        size.and_then(Type::int_of_bytes).unwrap_or(Type::I64)
    }

    pub fn adopt(&mut self, copy: &Copy) {
        self.bind(copy.private.variable, copy.home, Binding::PRIVATE);
    }

    pub fn release(&mut self, copies: &[Copy]) {
        copies.iter().for_each(|copy| self.free(copy.storage));
    }

    /// `sibling` is the home of an earlier copy of another part of the same variable.
    pub fn make_copy(&mut self, directive: &Directive, private: &Private, sibling: Option<Value>) -> Copy {
        let (item, variable) = (&private.item, private.variable);
        let ty = self.facts().variable(variable).ty;
        let is_member = item.indirections() == 0 && !item.is_whole() && !self.facts().shape(ty).is_array();
        let needs_original = private.start != Start::Undefined || private.last || is_member;
        let root = if needs_original { self.language.address(variable) } else { self.dummy_root(item) };
        let located = self.locate_from(item, root);
        let (original, bytes) = (located.run.start, self.span_of(&located.run));
        let offset = self.distance(located.base, original);
        let align = if item.is_whole() {
            self.facts().variable_align(variable)
        } else {
            self.facts().align(item.ty(self.facts()))
        };
        if sibling.is_some() && !is_member {
            self.error(item.span, format!("only one section of '{}' can be private here", item.name));
        }
        let (storage, home) = if is_member {
            // The rest of the record keeps its value, so that the code can go on reading it.
            let home = sibling.unwrap_or_else(|| self.copy_of_record(variable, root));
            (Storage { start: self.ir().ptr_add(home, offset), bytes, align, heap: None }, home)
        } else {
            let storage = self.storage_for(directive, variable, bytes, align);
            let back = self.negate(offset);
            let base = if item.is_whole() { storage.start } else { self.ir().ptr_add(storage.start, back) };
            (storage, if item.indirections() == 0 { base } else { self.slot_holding(base) })
        };
        let copy = Copy { private: private.clone(), original, storage, home };
        match private.start {
            Start::Original | Start::Linear(_) => self.ir().copy(storage.start, original, bytes, align),
            Start::Borrowed => {
                // Another member may be giving the original its value just now.
                let ty = self.bits_type(variable);
                let value = self.ir().value(Op::AtomicLoad(Ordering::Relaxed), &[original], ty);
                self.ir().store(storage.start, value);
            }
            Start::Identity => self.set_to_identity(&copy),
            Start::Undefined => {}
        }
        copy
    }

    /// A root from which an item's offsets can be found without touching the original.
    fn dummy_root(&mut self, item: &Item) -> Value {
        let null = self.null();
        if item.indirections() == 0 { null } else { self.slot_holding(null) }
    }

    fn copy_of_record(&mut self, variable: Var, original: Value) -> Value {
        let ty = self.facts().variable(variable).ty;
        let (size, align) = (self.facts().fixed_size(ty).unwrap_or(0), self.facts().align(ty));
        let (copy, bytes) = (self.ir().slot(size, align), self.i64(size));
        self.ir().copy(copy, original, bytes, align);
        copy
    }

    pub fn distance(&mut self, from: Value, to: Value) -> Value {
        if from == to {
            return self.i64(0);
        }
        let [from, to] = [from, to].map(|address| self.ir().cast(Cast::Bits, address, Type::I64));
        self.sub(to, from)
    }

    pub fn negate(&mut self, value: Value) -> Value {
        let ty = self.ir().ty(value);
        let zero = self.ir().int(ty, 0);
        self.sub(zero, value)
    }

    /// Honours an `allocate` clause that names the variable.
    pub fn storage_for(&mut self, directive: &Directive, variable: Var, bytes: Value, align: u32) -> Storage {
        let names_it = |items: &[Item]| items.iter().any(|item| item.variable() == Some(variable));
        let Some(clause) = directive.all(ClauseKind::Allocate).find(|clause| names_it(&clause.items)) else {
            return self.temporary(bytes, align);
        };
        let asked = clause.labelled("align").and_then(|expr| self.facts().constant(expr)).unwrap_or(1);
        let allocator = self.integer_or(clause.labelled("allocator"), Type::I64, 0);
        self.allocate(bytes, align.max(asked as u32), allocator)
    }

    fn allocate(&mut self, bytes: Value, align: u32, allocator: Value) -> Storage {
        let alignment = self.i64(align);
        let start = self.ask(ALLOCATE, &[alignment, bytes, allocator]);
        let (is_null, is_needed) = (self.ir().compare_imm(Condition::Eq, start, 0), self.is_nonzero(bytes));
        let has_failed = self.ir().binary(BinaryOp::And, is_null, is_needed);
        self.when(has_failed, |emitter| {
            let loc = emitter.ir().loc;
            let place = format!("{}:{}", emitter.language.module().files[loc.file as usize], loc.line);
            let texts =
                [&place, "no memory is left for a private copy; on a GPU, FERRY_GPU_HEAP sets how much there is"];
            let [place, message] = texts.map(|text| emitter.string(text)).map(|text| emitter.ir().address_of(text));
            let is_fatal = emitter.i32(1);
            emitter.perform(ERROR, &[place, message, is_fatal]);
        });
        Storage { start, bytes, align, heap: Some(start) }
    }

    /// Lowers a launch's trip-count hint, and so its number of members, until their copies fit a device's heap.
    pub fn affordable_trip_count(&mut self, privates: &[Private], trip_count: Value) -> Value {
        let mut bytes = None;
        for Private { item, .. } in privates {
            let fixed = self.facts().fixed_size(item.ty(self.facts())).filter(|_| item.is_whole());
            if fixed.is_none_or(|size| u128::from(size) > LARGEST_FIXED_COPY) {
                let run = self.locate(item).run;
                let size = self.span_of(&run);
                bytes = Some(bytes.map_or(size, |others| self.add(others, size)));
            }
        }
        let Some(bytes) = bytes else { return trip_count };
        let (budget, divisor) = (self.i64(HEAP_BYTES / 4), self.ir().binary_imm(BinaryOp::UMax, bytes, 1));
        let members = self.div(budget, divisor);
        let (is_large, is_known) =
            (self.ir().compare_imm(Condition::UGt, bytes, LARGEST_VARIABLE_COPY.into()), self.is_nonzero(trip_count));
        let wanted = self.ir().select(is_known, trip_count, members);
        let fewer = self.ir().binary(BinaryOp::UMin, wanted, members);
        let fewer = self.ir().binary_imm(BinaryOp::UMax, fewer, 1);
        self.ir().select(is_large, fewer, trip_count)
    }

    /// Memory that lasts until [`Self::free`].
    pub fn temporary(&mut self, bytes: Value, align: u32) -> Storage {
        let default_allocator = self.i64(0);
        match self.ir().body.as_bits(bytes) {
            Some(size) if size <= LARGEST_FIXED_COPY => {
                Storage { start: self.ir().slot(size as u64, align), bytes, align, heap: None }
            }
            Some(_) => self.allocate(bytes, align, default_allocator),
            None => {
                let (small, null) = (self.ir().slot(LARGEST_VARIABLE_COPY, align), self.null());
                let heap = self.slot_holding(null);
                let is_large = self.ir().compare_imm(Condition::UGt, bytes, LARGEST_VARIABLE_COPY.into());
                self.when(is_large, |emitter| {
                    let start = emitter.allocate(bytes, align, default_allocator).start;
                    emitter.ir().store(heap, start);
                });
                let heap = self.ir().load(Type::Ptr, heap);
                Storage { start: self.ir().select(is_large, heap, small), bytes, align, heap: Some(heap) }
            }
        }
    }

    pub fn free(&mut self, storage: Storage) {
        let Some(heap) = storage.heap else { return };
        let (is_allocated, any_allocator) = (self.is_nonzero(heap), self.i64(0));
        self.when(is_allocated, |emitter| emitter.perform(FREE, &[heap, any_allocator]));
    }

    /// Gives the originals the values of their `lastprivate` and `linear` copies.
    pub fn copy_out(&mut self, copies: &[Copy]) {
        for copy in copies.iter().filter(|copy| copy.private.last) {
            self.ir().copy(copy.original, copy.storage.start, copy.storage.bytes, copy.storage.align);
        }
    }

    /// The `allocate` directive (OpenMP 5.2, 6.5), whose body is the rest of its block.
    pub fn allocated_variables(&mut self, construct: &Construct) {
        let directive = &construct.directive;
        let allocator = self.integer_or(directive.expr(ClauseKind::Allocator), Type::I64, 0);
        let asked = directive.constant(ClauseKind::Align, self.facts()).unwrap_or(1) as u32;
        let variables = directive.items(ClauseKind::Operand).filter_map(Item::variable);
        let automatic: Vec<Var> = variables.filter(|&variable| self.facts().has(variable, Traits::AUTOMATIC)).collect();
        // One block holds them all, each at a multiple of the strictest alignment that an allocator's trait may add.
        let types: Vec<_> = automatic.iter().map(|&variable| self.facts().variable(variable).ty).collect();
        let align = types.iter().map(|&ty| self.facts().align(ty)).fold(asked, u32::max);
        let (mut total, mut parts) = (self.i64(0), Vec::new());
        for &ty in &types {
            let bytes = self.language.size(ty);
            parts.push((total, bytes));
            let padding = i128::from(align.max(256));
            let end = self.add(total, bytes);
            let padded = self.ir().binary_imm(BinaryOp::Add, end, padding - 1);
            total = self.ir().binary_imm(BinaryOp::And, padded, -padding);
        }
        let bytes = parts.last().map_or(total, |&(offset, bytes)| self.add(offset, bytes));
        let block = self.allocate(bytes, align, allocator).start;
        for (&variable, (offset, bytes)) in automatic.iter().zip(parts) {
            let (declared, home) = (self.language.address(variable), self.ir().ptr_add(block, offset));
            self.ir().copy(home, declared, bytes, 1);
            self.bind(variable, home, Binding::PRIVATE);
        }
        self.block_then(construct, FREE, &[block, allocator]);
    }
}
