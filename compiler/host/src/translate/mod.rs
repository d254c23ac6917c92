//! From our IR to Cranelift's, one function at a time.
//!
//! Both are SSA with block parameters, so blocks and values map one to one. A `Bool` is an `i8` of 0 or 1, and an `F80`
//! is an `i128` whose upper 48 bits mean nothing.

mod asm;
mod atomic;
mod call;
mod control;
mod convert;
mod entry;
mod float;
mod frame;
mod integer;
mod loops;
mod memory;
mod references;
mod survey;
mod switch;
mod values;
mod variadic;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use ferry_ir::analysis::Cfg;
use ferry_ir::{Block, Body, FuncId, Function, InstData, Loc, Message, Module, Op, SecondaryMap, Slot, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::abi::Plan;
use crate::{Options, error};
use frame::Frame;
pub use frame::Place;
use loops::{Border, Loops};
pub use references::Reference;
use references::References;
use survey::Survey;

type ClifValues = SmallVec<[clif::Value; 8]>;

/// What goes with a function's Cranelift IR.
pub struct Translation {
    /// What its external names stand for.
    pub references: Vec<Reference>,
    /// What its source locations stand for.
    pub locs: Vec<Loc>,
    /// The slots that a debugger may ask for.
    pub slots: Vec<(Slot, Place)>,
    pub assembly: String,
}

struct Translator<'a> {
    module: &'a Module,
    options: &'a Options,
    id: FuncId,
    function: &'a Function,
    body: &'a Body,
    plan: &'a Plan,
    survey: &'a Survey,
    /// Absent at `-O0`.
    loops: Option<&'a Loops>,
    cursor: FuncCursor<'a>,
    blocks: SecondaryMap<Block, Option<clif::Block>>,
    /// Where each block's terminator starts. An instruction may have begun new blocks before that.
    ends: SecondaryMap<Block, Option<clif::Block>>,
    /// How many edges lead to each block so far, and the block that gathers the latest of them.
    funnels: SecondaryMap<Block, (u32, Option<clif::Block>)>,
    current: Block,
    border_copies: FxHashMap<(Value, Border), clif::Value>,
    values: SecondaryMap<Value, Option<clif::Value>>,
    frame: Frame,
    references: References,
    locs: Vec<Loc>,
    assembly: String,
}

pub fn function(
    module: &Module,
    options: &Options,
    id: FuncId,
    body: &Body,
    output: &mut clif::Function,
) -> Result<Translation, Message> {
    let function = &module.functions[id];
    let cfg = Cfg::new(body);
    let survey = Survey::new(module, body, &cfg);
    let plan = Plan::new(&function.signature);
    frame::check_size(function, body, &survey, &plan)?;
    let loops = options.optimize.then(|| Loops::new(body, &cfg));
    let mut translator = Translator {
        module,
        options,
        id,
        function,
        body,
        plan: &plan,
        survey: &survey,
        loops: loops.as_ref(),
        cursor: FuncCursor::new(output),
        blocks: SecondaryMap::with_capacity(body.blocks.len()),
        ends: SecondaryMap::new(),
        funnels: SecondaryMap::new(),
        current: body.entry(),
        border_copies: FxHashMap::default(),
        values: SecondaryMap::with_capacity(body.values.len()),
        frame: Frame::default(),
        references: References::default(),
        locs: Vec::new(),
        assembly: String::new(),
    };
    for &block in cfg.order() {
        translator.block(block)?;
    }
    translator.finish_frame();
    Ok(Translation {
        slots: translator.described_slots(),
        references: translator.references.into_list(),
        locs: translator.locs,
        assembly: translator.assembly,
    })
}

fn clif_type(ty: Type) -> clif::Type {
    match ty {
        Type::Bool | Type::I8 => types::I8,
        Type::I16 => types::I16,
        Type::I32 => types::I32,
        Type::I64 | Type::Ptr => types::I64,
        Type::I128 | Type::F80 => types::I128,
        Type::F32 => types::F32,
        Type::F64 => types::F64,
        Type::F128 => types::F128,
    }
}

impl<'a> Translator<'a> {
    fn ins(&mut self) -> clif::InsertBuilder<'_, &mut FuncCursor<'a>> {
        self.cursor.ins()
    }

    fn type_of(&self, value: clif::Value) -> clif::Type {
        self.cursor.func.dfg.value_type(value)
    }

    fn set_loc(&mut self, loc: Loc) {
        if self.options.debug.is_some() && loc.line != 0 && self.locs.last() != Some(&loc) {
            self.cursor.set_srcloc(clif::SourceLoc::new(self.locs.len() as u32));
            self.locs.push(loc);
        }
    }

    fn block(&mut self, block: Block) -> Result<(), Message> {
        let data = &self.body.blocks[block];
        self.current = block;
        // A breakpoint on the function belongs after the parameters have reached their slots.
        let mut in_prologue = block == self.body.entry();
        if in_prologue {
            self.enter();
        } else {
            self.begin_block(block);
        }
        for &inst in &data.insts {
            let inst = &self.body.insts[inst];
            in_prologue = in_prologue && self.saves_parameter(inst);
            if !in_prologue {
                self.set_loc(inst.loc);
            }
            self.inst(inst)?;
        }
        self.set_loc(data.loc);
        self.ends[block] = self.cursor.current_block();
        self.terminator(block);
        Ok(())
    }

    fn inst(&mut self, inst: &'a InstData) -> Result<(), Message> {
        let results = match &inst.op {
            Op::Call(_) | Op::CallPointer(_) => self.call_inst(inst),
            Op::Asm(asm) => self.inline_assembly(asm, inst).map_err(|text| error(inst.loc, text))?,
            Op::LoopMarker(_) => ClifValues::new(),
            Op::OnDevice
            | Op::Fork(_)
            | Op::LoopBegin(_)
            | Op::LoopVariable(_)
            | Op::LoopNext
            | Op::Reduce(_)
            | Op::LaneIndex
            | Op::LaneCount
            | Op::LaneReduce(_) => {
                return Err(error(inst.loc, format!("internal error: {:?} reached the host back end", inst.op)));
            }
            _ => self.operation(inst),
        };
        for (&result, value) in inst.results.iter().zip(results) {
            self.define(result, value);
        }
        Ok(())
    }

    fn operation(&mut self, inst: &'a InstData) -> ClifValues {
        let body = self.body;
        let args = inst.args.as_slice();
        let arg_type = || body.ty(args[0]);
        let result_type = || body.ty(inst.results[0]);
        let result = match inst.op {
            Op::Unary(op) => self.unary(op, arg_type(), args[0]),
            Op::Binary(op, _) if arg_type().is_float() => self.float_binary(op, arg_type(), args),
            Op::Binary(op, _) => self.integer_binary(op, args),
            Op::Compare(condition) => self.compare(condition, arg_type(), args),
            Op::Cast(cast) => self.cast(cast, args[0], result_type()),
            Op::Fma => self.fma(arg_type(), args),
            Op::MulAdd => self.mul_add(arg_type(), args),
            Op::Overflowing { op, signed } => return self.overflowing(op, signed, args).into_iter().collect(),
            Op::Select => {
                let [condition, if_true, if_false] = self.operands(args);
                self.select(condition, if_true, if_false)
            }
            Op::PtrAdd => {
                let [pointer, bytes] = self.operands(args);
                self.ins().iadd(pointer, bytes)
            }
            Op::Load(access) => self.load_inst(result_type(), args[0], access.volatile),
            Op::AtomicLoad(_) => self.atomic_load(result_type(), args[0]),
            Op::AtomicUpdate(op, _) => self.atomic_update(op, result_type(), args),
            Op::CompareExchange(_) => return self.compare_exchange(args).into_iter().collect(),
            Op::ThreadLocalAddress(global) => self.thread_local_address(global),
            Op::Alloca { align } => self.alloca(args[0], align),
            Op::StackSave => self.stack_pointer(),
            Op::FrameAddress => self.ins().get_frame_pointer(types::I64),
            Op::ReturnAddress => self.ins().get_return_address(types::I64),
            Op::VaArg(ref passed) => return self.va_arg(passed, args).into_iter().collect(),
            _ => {
                self.effect(&inst.op, args);
                return ClifValues::new();
            }
        };
        ClifValues::from_slice(&[result])
    }

    fn effect(&mut self, op: &Op, args: &[Value]) {
        match *op {
            Op::Store(access) => self.store_inst(args[0], args[1], access.volatile),
            Op::Copy { may_overlap, volatile, .. } => self.copy_inst(args, may_overlap, volatile),
            Op::Fill { volatile, .. } => self.fill_inst(args, volatile),
            Op::AtomicStore(ordering) => self.atomic_store(ordering, args),
            Op::Fence(ordering) => self.fence(ordering),
            Op::StackRestore => self.stack_restore(args[0]),
            Op::VaStart => self.va_start(args[0]),
            _ => unreachable!("{op:?} has a result"),
        }
    }

    /// Starts a block that has no counterpart in our IR.
    fn continue_in(&mut self, block: clif::Block) {
        self.cursor.insert_block(block);
    }

    fn new_block(&mut self) -> clif::Block {
        self.cursor.func.dfg.make_block()
    }
}
