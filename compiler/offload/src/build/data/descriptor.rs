//! Lays out what a directive hands to the runtime: its construct, operands and dispatch.

use std::mem::offset_of;

use ferry_abi::api::{ASYNC_NOVAL, ASYNC_SYNC};
use ferry_abi::construct::{self as abi, DEFAULT_DEVICE, Flags, HOST_DEVICE, Kind, NO_WORD, WAIT_ALL};
use ferry_ir::parallel::Family;
use ferry_ir::{BinaryOp, FuncId, GlobalId, SymbolId, Type, Value};

use crate::build::Emitter;
use crate::build::outline::Sizes;
use crate::directive::{ClauseKind, Directive};
use crate::records::Record;

/// One item and its operand. A field that is `None` is zero.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub name: String,
    pub kind: Kind,
    pub flags: Flags,
    pub word: u16,
    pub element_size: u64,
    pub align: u32,
    pub start: Option<Value>,
    pub size: Option<Value>,
    pub base: Option<Value>,
    pub pointer: Option<Value>,
}

impl Entry {
    pub fn new(name: &str, kind: Kind, flags: Flags) -> Entry {
        let name = name.to_owned();
        Entry {
            name,
            kind,
            flags,
            word: NO_WORD,
            element_size: 0,
            align: 1,
            start: None,
            size: None,
            base: None,
            pointer: None,
        }
    }
}

/// The code that a construct runs.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Runs {
    Nothing,
    Kernel(u32),
    /// A reverse-offload region.
    OnHost(FuncId),
}

impl Emitter<'_> {
    pub fn construct_record(&mut self, directive: &Directive, entries: &[Entry], runs: Runs) -> GlobalId {
        let loc = self.language.loc(directive.span);
        let file = self.language.module().files[loc.file as usize].clone();
        let family = if directive.family() == Family::OpenAcc { abi::Family::OpenAcc } else { abi::Family::OpenMp };
        let mut record = Record::zeroed(size_of::<abi::Construct>());
        record.point(offset_of!(abi::Construct, file), self.string(&file));
        record.point(offset_of!(abi::Construct, items), self.item_records(entries));
        record.put(offset_of!(abi::Construct, line), loc.line.to_le_bytes());
        record.put(offset_of!(abi::Construct, item_count), (entries.len() as u32).to_le_bytes());
        record.put(offset_of!(abi::Construct, family), [family as u8]);
        match runs {
            Runs::Nothing => {}
            Runs::Kernel(index) => {
                record.point(offset_of!(abi::Construct, image), SymbolId::Global(self.image()));
                record.put(offset_of!(abi::Construct, kernel), index.to_le_bytes());
            }
            Runs::OnHost(function) => {
                record.point(offset_of!(abi::Construct, host_function), SymbolId::Function(function))
            }
        }
        record.define(self.language.module(), "construct")
    }

    /// The module's image record, which [`crate::lower`] fills in.
    fn image(&mut self) -> GlobalId {
        let known = self.language.state().image;
        let image = known.unwrap_or_else(|| crate::lower::declare_image(self.language.module(), Default::default()));
        *self.language.state().image.insert(image)
    }

    pub fn item_records(&mut self, entries: &[Entry]) -> SymbolId {
        let mut record = Record::zeroed(size_of::<abi::Item>() * entries.len().max(1));
        for (index, entry) in entries.iter().enumerate() {
            let at = index * size_of::<abi::Item>();
            record.point(at + offset_of!(abi::Item, name), self.string(&entry.name));
            record.put(at + offset_of!(abi::Item, element_size), entry.element_size.to_le_bytes());
            record.put(at + offset_of!(abi::Item, flags), entry.flags.bits().to_le_bytes());
            record.put(at + offset_of!(abi::Item, word), entry.word.to_le_bytes());
            record.put(at + offset_of!(abi::Item, kind), [entry.kind as u8]);
            record.put(at + offset_of!(abi::Item, align_log2), [entry.align.max(1).ilog2() as u8]);
        }
        SymbolId::Global(record.define(self.language.module(), "items"))
    }

    pub fn operands(&mut self, entries: &[Entry]) -> Value {
        let size = size_of::<abi::Operand>();
        let operands = self.ir().slot((size * entries.len().max(1)) as u64, align_of::<abi::Operand>() as u32);
        let zero = self.i64(0);
        for (index, entry) in entries.iter().enumerate() {
            let fields = [
                (offset_of!(abi::Operand, base), entry.base),
                (offset_of!(abi::Operand, start), entry.start),
                (offset_of!(abi::Operand, size), entry.size),
                (offset_of!(abi::Operand, pointer), entry.pointer),
            ];
            let read = if matches!(entry.kind, Kind::Value | Kind::Pointer) { 1 } else { fields.len() };
            for &(offset, value) in &fields[..read] {
                let value = value.unwrap_or(zero);
                if self.ir().ty(value).bytes() < 8 {
                    self.store_at(operands, index * size + offset, zero);
                }
                self.store_at(operands, index * size + offset, value);
            }
        }
        operands
    }

    /// The three arguments that most entry points take.
    pub fn describe(&mut self, directive: &Directive, entries: &[Entry]) -> [Value; 3] {
        let construct = self.construct_record(directive, entries, Runs::Nothing);
        [self.ir().address_of(SymbolId::Global(construct)), self.operands(entries), self.dispatch(directive, None)]
    }

    pub fn dispatch(&mut self, directive: &Directive, sizes: Option<Sizes>) -> Value {
        let record = self.ir().slot(size_of::<abi::Dispatch>() as u64, align_of::<abi::Dispatch>() as u32);
        let (device, queue) = self.context().frame.destination.unwrap_or_else(|| self.destination(directive));
        self.store_at(record, offset_of!(abi::Dispatch, device), device);
        self.store_at(record, offset_of!(abi::Dispatch, queue), queue);
        self.describe_waits(directive, record);
        let Some(sizes) = sizes else { return record };
        // A size of 0 is free, so the smaller of two sizes is found one below them.
        let [threads, limit] =
            [sizes.threads, sizes.thread_limit].map(|size| self.ir().binary_imm(BinaryOp::Sub, size, 1));
        let smaller = self.ir().binary(BinaryOp::UMin, threads, limit);
        let threads = self.ir().binary_imm(BinaryOp::Add, smaller, 1);
        for (offset, size) in [
            (offset_of!(abi::Dispatch, teams), sizes.teams),
            (offset_of!(abi::Dispatch, threads), threads),
            (offset_of!(abi::Dispatch, lanes), sizes.lanes),
            (offset_of!(abi::Dispatch, trip_count), sizes.trip_count),
        ] {
            let size = self.widen(size, true);
            self.store_at(record, offset, size);
        }
        record
    }

    /// The device and the queue.
    pub fn destination(&mut self, directive: &Directive) -> (Value, Value) {
        let device = self.device(directive);
        match directive.clause(ClauseKind::Async) {
            Some(clause) => (device, self.integer_or(clause.expr(), Type::I64, ASYNC_NOVAL)),
            None => (device, self.i64(ASYNC_SYNC)),
        }
    }

    fn device(&mut self, directive: &Directive) -> Value {
        let mut device = self.integer_or(directive.expr(ClauseKind::Device), Type::I64, DEFAULT_DEVICE);
        let host = self.i64(HOST_DEVICE);
        if let Some(condition) = directive.condition(directive.leaves[0]) {
            let condition = self.language.condition(condition);
            device = self.ir().select(condition, device, host);
        }
        match directive.clause(ClauseKind::OnHost).map(|clause| clause.expr()) {
            Some(Some(condition)) => {
                let condition = self.language.condition(condition);
                self.ir().select(condition, host, device)
            }
            Some(None) => host,
            None => device,
        }
    }

    fn describe_waits(&mut self, directive: &Directive, record: Value) {
        let clauses = || directive.all(ClauseKind::Wait);
        let queues: Vec<_> = clauses().flat_map(|clause| clause.exprs.iter().flatten()).copied().collect();
        let waits_for_all = clauses().any(|clause| clause.exprs.is_empty())
            || directive.has(crate::directive::Leaf::Wait) && queues.is_empty();
        let count = self.i64(if waits_for_all { WAIT_ALL } else { queues.len() as i64 });
        self.store_at(record, offset_of!(abi::Dispatch, wait_count), count);
        if waits_for_all || !queues.is_empty() {
            let device =
                self.integer_or(clauses().find_map(|clause| clause.labelled("devnum")), Type::I64, DEFAULT_DEVICE);
            let list = self.ir().slot(8 * queues.len().max(1) as u64, 8);
            for (index, &queue) in queues.iter().enumerate() {
                let queue = self.integer(queue, Type::I64);
                self.store_at(list, 8 * index, queue);
            }
            self.store_at(record, offset_of!(abi::Dispatch, waits), list);
            self.store_at(record, offset_of!(abi::Dispatch, wait_device), device);
        }
    }
}
