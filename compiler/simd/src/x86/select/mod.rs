//! Chooses instructions for masked IR.
//!
//! A uniform value is a scalar, in a general register or in the low element of a vector register. An affine value is
//! the scalar of its first lane. A varying value is a list of *parts*: vector registers of 32-bit or 64-bit elements,
//! as many as the lanes need. Parts are worked on in turn, which interleaves their chains of dependences.

mod access;
mod address;
mod arithmetic;
mod call;
mod divide;
mod gather;
mod lane_by_lane;
mod mask;
mod pattern;
mod scalar;
mod stream;
mod strided;
mod tables;
mod transpose;
mod vector;

use ferry_ir::analysis::{Cfg, Dominators, LoopForest, use_counts};
use ferry_ir::{
    BinaryOp, Block, Body, Constant, Edge, InstData, Module, Op, SecondaryMap, Slot, Terminator, Type, Value,
};
use iced_x86::Mnemonic;
use regalloc2::RegClass;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::builder::CodeBuilder;
use super::code::*;
use crate::counted::Counted;
use crate::linearize::split_mask;
use crate::shape::{Shape, Shapes};
use crate::streams::Stream;
use crate::{Refusal, SimdLevel, Target};

type Parts = SmallVec<[Reg; 4]>;

pub fn select(module: &Module, body: &Body, shapes: &Shapes, target: Target) -> Result<FunctionCode, Refusal> {
    let mut selector = Selector {
        module,
        body,
        shapes,
        target,
        code: CodeBuilder::new(),
        uses: use_counts(body),
        mask_widths: mask::widths(body, shapes),
        row_walks: crate::rows::find(body, shapes),
        streams: crate::streams::find(body, shapes, target.lanes),
        records: strided::Records::default(),
        slots: SecondaryMap::new(),
        blocks: SecondaryMap::new(),
        scalars: SecondaryMap::new(),
        vectors: SecondaryMap::new(),
        sign_extended: FxHashMap::default(),
    };
    selector.place_slots();
    selector.receive_params();
    if super::may_decline(body, shapes) {
        selector.decline_if_trapping();
    }
    selector.function();
    Ok(selector.code.finish())
}

struct Selector<'a> {
    module: &'a Module,
    body: &'a Body,
    shapes: &'a Shapes,
    target: Target,
    code: CodeBuilder,
    uses: SecondaryMap<Value, u32>,
    /// The size of the elements that each varying `Bool`'s parts are laid out for.
    mask_widths: SecondaryMap<Value, u32>,
    row_walks: FxHashMap<Value, Counted>,
    streams: FxHashMap<Value, Stream>,
    records: strided::Records,
    slots: SecondaryMap<Slot, i32>,
    /// Where each block's code begins.
    blocks: SecondaryMap<Block, Option<regalloc2::Block>>,
    scalars: SecondaryMap<Value, Option<Reg>>,
    /// The parts of varying values and masks, and of uniform values that were loaded into all lanes.
    vectors: SecondaryMap<Value, Parts>,
    /// Small integers that were also loaded with their signs.
    sign_extended: FxHashMap<Value, Parts>,
}

/// The bytes that one lane of a type takes in a register.
fn width(ty: Type) -> u32 {
    ty.bytes().max(4)
}

fn scalar_register(ty: Type) -> (RegClass, u32) {
    if ty.is_float() { (VECTOR, 16) } else { (GENERAL, width(ty)) }
}

impl<'a> Selector<'a> {
    fn has_avx512(&self) -> bool {
        self.target.level == SimdLevel::Avx512
    }

    fn ty(&self, value: Value) -> Type {
        self.body.ty(value)
    }

    /// The argument of the instruction that defines `value`, if that has this operation.
    fn operand_of(&self, value: Value, op: &Op) -> Option<Value> {
        self.body.defining_inst(value).filter(|inst| inst.op == *op).map(|inst| inst.args[0])
    }

    fn place_slots(&mut self) {
        for (slot, data) in self.body.slots.iter() {
            let copies = if data.shared_by_lanes { 1 } else { self.target.lanes };
            let align = data.align.max(self.target.register_bytes(8));
            self.slots[slot] = self.code.buffer(data.size as u32 * copies, align).displacement;
        }
    }

    fn decline_if_trapping(&mut self) {
        /// In MXCSR: the masks of "invalid operation", "divide by zero" and "overflow".
        const MASKS: i64 = 1 << 7 | 1 << 9 | 1 << 10;
        let place = self.code.buffer(4, 4);
        self.code.effect(Mnemonic::Vstmxcsr, operands![place]);
        let control = self.load_scalar(Type::I32, place);
        let unmasked = self.code.update(Mnemonic::Not, control, &[]);
        let test = Test { step: Step::new(Mnemonic::Test, operands![unmasked, MASKS]), holds: Flags::NotEqual };
        let (entry, [traps, quiet]) = (self.code.current(), self.code.branch(test));
        self.code.begin_after(traps, entry, true);
        self.code.exit(Exit::Return { done: false });
        self.code.begin_after(quiet, entry, false);
    }

    fn function(&mut self) {
        let body = self.body;
        let cfg = Cfg::new(body);
        let dominators = Dominators::new(self.body, &cfg);
        let forest = LoopForest::new(&cfg, &dominators);
        self.body.layout[1..].iter().for_each(|&block| self.declare(block));
        // Where each finished block's code ends.
        let mut ends = SecondaryMap::<Block, Option<regalloc2::Block>>::new();
        for &block in &self.body.layout {
            let end_above = |block| ends[dominators.immediate(block)?];
            let data = &self.body.blocks[block];
            if let (Some(start), Some(dominator)) = (self.blocks[block], end_above(block)) {
                let headers = forest.enclosing(block).map(|id| forest.loops[id].header);
                let mut preheaders: Vec<_> = headers.filter_map(end_above).collect();
                preheaders.reverse();
                self.code.begin(start, dominator, &preheaders, data.cold);
            }
            let insts = data.insts.iter().map(|&inst| &body.insts[inst]);
            self.survey_records(insts.clone());
            insts.for_each(|inst| self.instruction(inst));
            self.finish_stores();
            self.terminator(&data.terminator);
            ends[block] = Some(self.code.current());
        }
    }

    fn declare(&mut self, block: Block) {
        let start = self.code.add_block();
        self.blocks[block] = Some(start);
        for &param in &self.body.blocks[block].params {
            let (class, bytes, count) = self.registers_for(param);
            let parts: Parts = (0..count).map(|_| self.code.add_param(start, class, bytes)).collect();
            if self.shapes.is_varying(param) {
                self.vectors[param] = parts;
            } else {
                self.scalars[param] = Some(parts[0]);
            }
        }
    }

    /// The class, size and number of the registers that hold a value.
    fn registers_for(&self, value: Value) -> (RegClass, u32, u32) {
        let ty = self.ty(value);
        if !self.shapes.is_varying(value) {
            let (class, bytes) = scalar_register(ty);
            return (class, bytes, 1);
        }
        let element = if ty == Type::Bool { self.mask_widths[value] } else { width(ty) };
        let class = if ty == Type::Bool && self.has_avx512() { OPMASK } else { VECTOR };
        (class, self.target.register_bytes(element), self.target.parts(element))
    }

    fn terminator(&mut self, terminator: &Terminator) {
        let start = |selector: &Self, edge: &Edge| selector.blocks[edge.to].expect("nothing jumps to the entry");
        match terminator {
            Terminator::Jump(edge) => {
                let pairs = edge.args.iter().zip(&self.body.blocks[edge.to].params);
                let args: Vec<Reg> = pairs.flat_map(|(&arg, &param)| self.argument(arg, param)).collect();
                self.code.jump(start(self, edge), &args);
            }
            Terminator::Branch(condition, edges) => {
                let test = self.test(*condition);
                self.code.exit(Exit::Branch(Box::new(test), edges.each_ref().map(|edge| start(self, edge))));
            }
            Terminator::Return(_) => self.code.exit(Exit::Return { done: true }),
            Terminator::Trap | Terminator::Unreachable | Terminator::Switch { .. } => self.code.exit(Exit::Trap),
        }
    }

    fn argument(&mut self, arg: Value, param: Value) -> Parts {
        if self.body.as_constant(arg) == Some(Constant::Undefined) {
            let (class, bytes, count) = self.registers_for(param);
            return (0..count).map(|_| self.code.read(Step::NOTHING, class, bytes, &[])).collect();
        }
        match (self.shapes.is_varying(param), self.ty(param)) {
            (true, Type::Bool) => self.mask(arg, self.mask_widths[param]),
            (true, _) => self.vector(arg),
            (false, _) => smallvec![self.scalar(arg)],
        }
    }

    fn instruction(&mut self, inst: &'a InstData) {
        self.keep_memory_order(inst);
        self.code.loc = inst.loc;
        let (args, mask) = split_mask(self.body, inst);
        let result = inst.results.first().copied();
        let shape = result.map_or(Shape::Varying, |result| self.shapes.of(result));
        match (&inst.op, result, shape) {
            (Op::Load(_), Some(result), Shape::Uniform) => self.load_uniform(args[0], result),
            (Op::Load(access), Some(result), _) => self.vectors[result] = self.load(inst, *access, mask),
            (Op::Store(_), ..) => self.store(inst, mask),
            (Op::LaneReduce(op), Some(result), _) => self.scalars[result] = Some(self.reduce(*op, args[0])),
            (Op::Call(_), _, Shape::Uniform) => self.once(inst),
            (Op::Call(_), None, _) if crate::shape::is_once_for_all_lanes(self.module, inst) => self.once(inst),
            (_, Some(result), Shape::Uniform) => self.scalars[result] = Some(self.scalar_result(inst)),
            (_, Some(result), Shape::Affine { exact, .. }) => self.scalars[result] = Some(self.first_lane(inst, exact)),
            (op, Some(result), _) if op.effects().is_empty() => self.vectors[result] = self.vector_result(inst),
            (&Op::Binary(op, _), Some(result), _) => self.vectors[result] = self.divide_long(op, inst, mask),
            _ => self.lane_by_lane(inst, mask),
        }
    }

    fn once(&mut self, inst: &InstData) {
        let args: Vec<Reg> = split_mask(self.body, inst).0.iter().map(|&arg| self.scalar(arg)).collect();
        for (reg, &result) in self.call(inst, &args).into_iter().zip(&inst.results) {
            self.scalars[result] = Some(reg);
        }
    }

    /// A uniform value, or the first lane of an affine one.
    fn scalar(&mut self, value: Value) -> Reg {
        let ty = self.ty(value);
        let (class, bytes) = scalar_register(ty);
        match self.body.as_constant(value) {
            None => self.scalars[value].expect("a value is selected before its uses").sized(bytes),
            Some(Constant::Symbol(symbol)) => {
                self.code.pure(Mnemonic::Mov, GENERAL, 8, operands![Address::at(Base::AddressSlot(symbol), 0)])
            }
            Some(Constant::Slot(slot)) => self.address_value(Address::at(Base::Frame, self.slots[slot])),
            Some(_) if class == VECTOR => self.repeated(self.bits(value).unwrap_or(0), ty.bytes(), 16),
            Some(_) => self.integer(self.bits(value).unwrap_or(0), bytes),
        }
    }

    /// The bits of a constant, sign-extended unless it is a `Bool`.
    fn bits(&self, value: Value) -> Option<i64> {
        match self.ty(value) {
            Type::Bool => self.body.as_bits(value).map(|bits| bits as i64),
            _ => self.body.as_signed(value).map(|bits| bits as i64),
        }
    }

    /// Puts second the argument that is best read from memory or given as an immediate.
    fn ordered(&self, op: BinaryOp, args: &[Value]) -> (Value, Value) {
        if tables::is_commutative(op) && self.foldability(args[0]) > self.foldability(args[1]) {
            (args[1], args[0])
        } else {
            (args[0], args[1])
        }
    }

    fn foldability(&self, value: Value) -> u8 {
        let is_loaded = self.body.defining_inst(value).is_some_and(|inst| matches!(inst.op, Op::Load(_)));
        match (self.body.as_constant(value), self.shapes.is_uniform(value)) {
            (Some(_), _) => 3,
            _ if is_loaded && self.uses[value] == 1 => 2,
            (_, is_uniform) => is_uniform.into(),
        }
    }
}
