//! The grammar of operations and declarations, written once for both directions.
//!
//! Each rule takes a place: the printer writes what is there, and the parser fills it in.

use std::fmt::Display;
use std::str::FromStr;

use super::ParseError;
use super::keywords::Keyword;
use crate::parallel::*;
use crate::*;

pub type Outcome<T = ()> = Result<T, ParseError>;

pub trait Syntax: Sized {
    /// The printer writes `word` if `present`. The parser takes it if it is next. Both say whether it was there.
    fn optional(&mut self, word: &str, present: bool) -> bool;
    fn number<T: Display + FromStr>(&mut self, number: &mut T) -> Outcome;
    fn bytes(&mut self, bytes: &mut Vec<u8>) -> Outcome;
    fn symbol(&mut self, symbol: &mut SymbolId) -> Outcome;
    /// Absent if it is unknown.
    fn loc(&mut self, loc: &mut Loc) -> Outcome;
    fn expected(&self, what: &str) -> ParseError;

    fn word(&mut self, word: &str) -> Outcome {
        if self.optional(word, true) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    fn flag(&mut self, word: &str, flag: &mut bool) {
        *flag = self.optional(word, *flag);
    }

    fn flags<F: bitflags::Flags + Copy>(&mut self, flags: &mut F) {
        loop {
            let mut changed = false;
            for flag in F::FLAGS {
                let (word, bit) = (flag.name().to_lowercase(), *flag.value());
                if self.optional(&word, flags.contains(bit)) && !flags.contains(bit) {
                    flags.insert(bit);
                    changed = true;
                }
            }
            // The parser goes round again, so that it takes flags in any order.
            if !changed {
                return;
            }
        }
    }

    /// `word NUMBER`, absent if the number is zero.
    fn field<T: Display + FromStr + Default + PartialEq>(&mut self, word: &str, number: &mut T) -> Outcome {
        if self.optional(word, *number != T::default()) { self.number(number) } else { Ok(()) }
    }

    fn keyword<K: Keyword>(&mut self, place: &mut K) -> Outcome {
        let found = K::ALL.iter().find(|&case| self.optional(case.word(), case == place));
        *place = *found.ok_or_else(|| self.expected(&format!("a word like `{}`", K::ALL[0].word())))?;
        Ok(())
    }

    /// Absent for the enum's first case.
    fn optional_keyword<K: Keyword>(&mut self, place: &mut K) {
        *place = *K::ALL[1..].iter().find(|&case| self.optional(case.word(), case == place)).unwrap_or(&K::ALL[0]);
    }

    fn string(&mut self, text: &mut String) -> Outcome {
        let mut bytes = std::mem::take(text).into_bytes();
        self.bytes(&mut bytes)?;
        *text = String::from_utf8(bytes).map_err(|_| self.expected("UTF-8 before this"))?;
        Ok(())
    }

    /// `word RULE`, or nothing. The parser starts from `blank`.
    fn option<T>(&mut self, word: &str, place: &mut Option<T>, blank: T, rule: Rule<Self, T>) -> Outcome {
        if self.optional(word, place.is_some()) { rule(self, place.get_or_insert(blank)) } else { Ok(()) }
    }

    /// `(RULE, RULE, …)`
    fn list<T: Clone>(&mut self, items: &mut Vec<T>, blank: T, rule: Rule<Self, T>) -> Outcome {
        self.word("(")?;
        let mut index = 0;
        while !self.optional(")", index == items.len()) {
            if index > 0 {
                self.word(",")?;
            }
            if index == items.len() {
                items.push(blank.clone());
            }
            rule(self, &mut items[index])?;
            index += 1;
        }
        Ok(())
    }

    fn function(&mut self, function: &mut FuncId) -> Outcome {
        let mut symbol = (*function).into();
        self.symbol(&mut symbol)?;
        *function = symbol.function().ok_or_else(|| self.expected("a function before this"))?;
        Ok(())
    }

    fn global(&mut self, global: &mut GlobalId) -> Outcome {
        let mut symbol = (*global).into();
        self.symbol(&mut symbol)?;
        *global = symbol.global().ok_or_else(|| self.expected("a variable before this"))?;
        Ok(())
    }
}

type Rule<S, T> = fn(&mut S, &mut T) -> Outcome;

/// The word that an operation starts with.
pub fn op_name(op: &Op) -> &'static str {
    match op {
        Op::Unary(op) => op.word(),
        Op::Binary(op, _) => op.word(),
        Op::Compare(condition) => condition.word(),
        Op::Cast(cast) => cast.word(),
        Op::Fma => "fma",
        Op::MulAdd => "mul_add",
        Op::Overflowing { .. } => "overflowing",
        Op::Select => "select",
        Op::PtrAdd => "ptr_add",
        Op::Load(_) => "load",
        Op::Store(_) => "store",
        Op::Copy { .. } => "copy",
        Op::Fill { .. } => "fill",
        Op::AtomicLoad(_) => "atomic_load",
        Op::AtomicStore(_) => "atomic_store",
        Op::AtomicUpdate(..) => "atomic_update",
        Op::CompareExchange(_) => "compare_exchange",
        Op::Fence(_) => "fence",
        Op::ThreadLocalAddress(_) => "thread_local_address",
        Op::Alloca { .. } => "alloca",
        Op::StackSave => "stack_save",
        Op::StackRestore => "stack_restore",
        Op::FrameAddress => "frame_address",
        Op::ReturnAddress => "return_address",
        Op::Call(_) => "call",
        Op::CallPointer(_) => "call_pointer",
        Op::VaStart => "va_start",
        Op::VaArg(_) => "va_arg",
        Op::Asm(_) => "asm",
        Op::OnDevice => "on_device",
        Op::Fork(_) => "fork",
        Op::LoopBegin(_) => "loop_begin",
        Op::LoopVariable(_) => "loop_variable",
        Op::LoopNext => "loop_next",
        Op::Reduce(_) => "reduce",
        Op::LoopMarker(_) => "loop_marker",
        Op::LaneIndex => "lane_index",
        Op::LaneCount => "lane_count",
        Op::LaneReduce(_) => "lane_reduce",
    }
}

/// One operation for each name, for the parser to fill in.
pub fn blank_ops() -> Vec<Op> {
    let (access, ordering, function) = (Access::aligned(0), Ordering::SeqCst, FuncId::new(0));
    let levels = Levels::empty();
    let asm = Asm { template: String::new(), outputs: vec![], inputs: vec![], clobbers: vec![], volatile: false };
    let mut ops = vec![
        Op::Fma,
        Op::MulAdd,
        Op::Overflowing { op: BinaryOp::Add, signed: false },
        Op::Select,
        Op::PtrAdd,
        Op::Load(access),
        Op::Store(access),
        Op::Copy { align: 0, may_overlap: false, volatile: false },
        Op::Fill { align: 0, volatile: false },
        Op::AtomicLoad(ordering),
        Op::AtomicStore(ordering),
        Op::AtomicUpdate(AtomicOp::Add, ordering),
        Op::CompareExchange(ordering),
        Op::Fence(ordering),
        Op::ThreadLocalAddress(GlobalId::new(0)),
        Op::Alloca { align: 0 },
        Op::StackSave,
        Op::StackRestore,
        Op::FrameAddress,
        Op::ReturnAddress,
        Op::Call(function),
        Op::CallPointer(Box::default()),
        Op::VaStart,
        Op::VaArg(Box::new(BLANK_PASSED)),
        Op::Asm(Box::new(asm)),
        Op::OnDevice,
        Op::Fork(Box::new(blank_fork())),
        Op::LoopBegin(Box::new(Loop { levels, signed: vec![], whole: false })),
        Op::LoopVariable(0),
        Op::LoopNext,
        Op::Reduce(Box::new(Reduce { levels, combiner: function, element_size: 0, element_align: 0, plain: None })),
        Op::LoopMarker(0),
        Op::LaneIndex,
        Op::LaneCount,
        Op::LaneReduce(ReduceOp::Add),
    ];
    ops.extend(UnaryOp::ALL.iter().map(|&op| Op::Unary(op)));
    ops.extend(BinaryOp::ALL.iter().map(|&op| Op::Binary(op, ArithFlags::empty())));
    ops.extend(Condition::ALL.iter().map(|&condition| Op::Compare(condition)));
    ops.extend(Cast::ALL.iter().map(|&cast| Op::Cast(cast)));
    ops
}

pub fn blank_fork() -> Fork {
    Fork { body: FuncId::new(0), levels: Levels::empty(), family: Family::OpenAcc, promise: LanePromise::INDEPENDENT }
}

const BLANK_PASSED: Passed = Passed::Scalar(Type::I32, Extension::None);

/// What stands between an operation's name and its arguments.
pub fn op_details<S: Syntax>(s: &mut S, op: &mut Op) -> Outcome {
    match op {
        Op::Binary(_, flags) => s.flags(flags),
        Op::Overflowing { op, signed } => {
            s.flag("signed", signed);
            s.keyword(op)?;
        }
        Op::Load(access) | Op::Store(access) => {
            s.flag("volatile", &mut access.volatile);
            s.field("align", &mut access.align)?;
            s.field("class", &mut access.alias_class)?;
        }
        Op::Copy { align, may_overlap, volatile } => {
            s.flag("volatile", volatile);
            s.flag("may_overlap", may_overlap);
            s.field("align", align)?;
        }
        Op::Fill { align, volatile } => {
            s.flag("volatile", volatile);
            s.field("align", align)?;
        }
        Op::AtomicLoad(ordering) | Op::AtomicStore(ordering) | Op::CompareExchange(ordering) | Op::Fence(ordering) => {
            s.keyword(ordering)?
        }
        Op::AtomicUpdate(op, ordering) => {
            s.keyword(op)?;
            s.keyword(ordering)?;
        }
        Op::ThreadLocalAddress(global) => s.global(global)?,
        Op::Alloca { align } => s.field("align", align)?,
        Op::Call(callee) => s.function(callee)?,
        Op::CallPointer(called) => signature(s, called)?,
        Op::VaArg(argument) => passed(s, argument)?,
        Op::Asm(details) => asm(s, details)?,
        Op::Fork(details) => fork(s, details)?,
        Op::LoopBegin(details) => counted_loop(s, details)?,
        Op::LoopVariable(dimension) => s.field("dimension", dimension)?,
        Op::Reduce(details) => reduce(s, details)?,
        Op::LoopMarker(id) => s.number(id)?,
        Op::LaneReduce(op) => s.keyword(op)?,
        Op::Unary(_) | Op::Compare(_) | Op::Cast(_) | Op::Fma | Op::MulAdd | Op::Select | Op::PtrAdd => {}
        Op::StackSave | Op::StackRestore | Op::FrameAddress | Op::ReturnAddress | Op::VaStart => {}
        Op::OnDevice | Op::LoopNext | Op::LaneIndex | Op::LaneCount => {}
    }
    Ok(())
}

fn asm<S: Syntax>(s: &mut S, asm: &mut Asm) -> Outcome {
    s.flag("volatile", &mut asm.volatile);
    s.string(&mut asm.template)?;
    for operands in [&mut asm.outputs, &mut asm.inputs] {
        s.list(operands, AsmOperand { constraint: String::new(), in_memory: false }, |s, operand| {
            s.flag("memory", &mut operand.in_memory);
            s.string(&mut operand.constraint)
        })?;
    }
    s.list(&mut asm.clobbers, String::new(), S::string)
}

pub fn fork<S: Syntax>(s: &mut S, fork: &mut Fork) -> Outcome {
    s.keyword(&mut fork.family)?;
    s.flags(&mut fork.levels);
    promise(s, &mut fork.promise)?;
    s.function(&mut fork.body)
}

fn promise<S: Syntax>(s: &mut S, promise: &mut LanePromise) -> Outcome {
    if s.optional("as_threads", *promise == LanePromise::AsThreads) {
        *promise = LanePromise::AsThreads;
    } else if let LanePromise::Independent { within } = promise
        && s.optional("within", *within != u32::MAX)
    {
        s.number(within)?;
    }
    Ok(())
}

fn counted_loop<S: Syntax>(s: &mut S, nest: &mut Loop) -> Outcome {
    s.flags(&mut nest.levels);
    s.flag("whole", &mut nest.whole);
    s.list(&mut nest.signed, false, |s, signed| {
        s.flag("signed", signed);
        if *signed { Ok(()) } else { s.word("unsigned") }
    })
}

fn reduce<S: Syntax>(s: &mut S, reduce: &mut Reduce) -> Outcome {
    s.flags(&mut reduce.levels);
    s.field("size", &mut reduce.element_size)?;
    s.field("align", &mut reduce.element_align)?;
    s.option("plain", &mut reduce.plain, (ReduceOp::Add, Type::I32), |s, (op, ty)| {
        s.keyword(op)?;
        s.keyword(ty)
    })?;
    s.function(&mut reduce.combiner)
}

/// `(PASSED, …) [variadic N] [-> (PASSED, …)]`
fn signature<S: Syntax>(s: &mut S, signature: &mut Signature) -> Outcome {
    s.list(&mut signature.params, BLANK_PASSED, passed)?;
    s.option("variadic", &mut signature.variadic, 0, S::number)?;
    if s.optional("->", !signature.results.is_empty()) {
        s.list(&mut signature.results, BLANK_PASSED, passed)?;
    }
    Ok(())
}

fn passed<S: Syntax>(s: &mut S, passed: &mut Passed) -> Outcome {
    let was_aggregate = matches!(passed, Passed::Aggregate(_));
    if s.optional("aggregate", was_aggregate) && !was_aggregate {
        *passed = Passed::Aggregate(Box::new(Layout { size: 0, align: 0, fields: Vec::new(), complex: false }));
    }
    match passed {
        Passed::Scalar(ty, extension) => {
            s.optional_keyword(extension);
            s.keyword(ty)
        }
        Passed::Aggregate(layout) => {
            s.flag("complex", &mut layout.complex);
            s.field("size", &mut layout.size)?;
            s.field("align", &mut layout.align)?;
            s.list(&mut layout.fields, (0, Type::I8), |s, (offset, ty)| {
                s.number(offset)?;
                s.keyword(ty)
            })
        }
    }
}

pub fn slot<S: Syntax>(s: &mut S, slot: &mut SlotData) -> Outcome {
    s.field("size", &mut slot.size)?;
    s.field("align", &mut slot.align)?;
    s.flag("shared_by_lanes", &mut slot.shared_by_lanes);
    Ok(())
}

/// All but the name and the location.
fn symbol<S: Syntax>(s: &mut S, symbol: &mut Symbol) -> Outcome {
    s.optional_keyword(&mut symbol.linkage);
    s.optional_keyword(&mut symbol.visibility);
    s.optional_keyword(&mut symbol.placement);
    s.flag("used", &mut symbol.used);
    s.option("section", &mut symbol.section, String::new(), S::string)?;
    s.field("align", &mut symbol.align)
}

/// What follows a function's name, up to its body.
pub fn function<S: Syntax>(s: &mut S, function: &mut Function) -> Outcome {
    symbol(s, &mut function.symbol)?;
    signature(s, &mut function.signature)?;
    s.flags(&mut function.attributes);
    let blank = LaneFunction { promise: LanePromise::INDEPENDENT, loc: Loc::default() };
    s.option("lanes", &mut function.lanes, blank, |s, lanes| {
        s.word("(")?;
        promise(s, &mut lanes.promise)?;
        s.loc(&mut lanes.loc)?;
        s.word(")")
    })?;
    s.loc(&mut function.symbol.loc)?;
    let definition = &mut function.definition;
    if s.optional("=", matches!(definition, Definition::Alias(_) | Definition::Machine(_))) {
        let is_alias = s.optional("alias", matches!(definition, Definition::Alias(_)));
        if matches!(definition, Definition::Declared) {
            *definition =
                if is_alias { Definition::Alias(FuncId::new(0)) } else { Definition::Machine(Box::default()) };
        }
    }
    match definition {
        Definition::Alias(target) => s.function(target),
        Definition::Machine(code) => machine_code(s, code),
        Definition::Declared | Definition::Body(_) => Ok(()),
    }
}

fn machine_code<S: Syntax>(s: &mut S, code: &mut MachineCode) -> Outcome {
    s.word("machine")?;
    s.bytes(&mut code.bytes)?;
    let blank = CodeReference { offset: 0, target: FuncId::new(0).into(), kind: CodeReferenceKind::Call };
    s.list(&mut code.references, blank, |s, reference| {
        s.number(&mut reference.offset)?;
        s.keyword(&mut reference.kind)?;
        s.symbol(&mut reference.target)
    })?;
    s.list(&mut code.lines, (0, Loc::default()), |s, (offset, loc)| {
        s.number(offset)?;
        s.loc(loc)
    })?;
    s.list(&mut code.saved_registers, 0, S::number)
}

/// What follows a variable's name.
pub fn global<S: Syntax>(s: &mut S, global: &mut Global) -> Outcome {
    symbol(s, &mut global.symbol)?;
    s.field("size", &mut global.size)?;
    s.flag("constant", &mut global.constant);
    s.flag("thread_local", &mut global.thread_local);
    s.loc(&mut global.symbol.loc)?;
    let contents = &mut global.contents;
    if s.optional("=", *contents != Contents::Declared) {
        let is_alias = s.optional("alias", matches!(contents, Contents::Alias(_)));
        if *contents == Contents::Declared {
            let data = Contents::Data { bytes: Vec::new(), pointers: Vec::new() };
            *contents = if is_alias { Contents::Alias(GlobalId::new(0)) } else { data };
        }
    }
    match contents {
        Contents::Declared => Ok(()),
        Contents::Alias(target) => s.global(target),
        Contents::Data { bytes, pointers } => data(s, bytes, pointers),
    }
}

fn data<S: Syntax>(s: &mut S, bytes: &mut Vec<u8>, pointers: &mut Vec<DataPointer>) -> Outcome {
    s.word("data")?;
    s.bytes(bytes)?;
    if s.optional("pointers", !pointers.is_empty()) {
        s.list(pointers, DataPointer { offset: 0, target: FuncId::new(0).into(), addend: 0 }, |s, pointer| {
            s.number(&mut pointer.offset)?;
            s.symbol(&mut pointer.target)?;
            s.field("+", &mut pointer.addend)
        })?;
    }
    Ok(())
}
