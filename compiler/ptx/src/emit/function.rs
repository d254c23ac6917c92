//! Writes one function: its values, its blocks and the ways between them.

use std::fmt::{self, Display, Write};

use ferry_abi::image::{Fragment, handle_placeholder, placeholder};
use ferry_ir::analysis::{Cfg, Dominators, LoopForest, LoopId, use_counts};
use ferry_ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::code::{Class, Code, Exit, Kind, Label, Line, Out, Reg};
use super::{call, is_data, registers, resolve};
use crate::intrinsics::JOB_SECTION;
use crate::spaces::{Space, Spaces, read_only_loads};
use crate::vectors::{self, Vector};

/// A switch with more cases than this is split in two by a comparison.
const MAX_CHAIN: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operand {
    Reg(Reg),
    Int(i64),
    F32(u32),
    F64(u64),
}

impl Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Operand::Reg(register) => register.fmt(f),
            Operand::Int(value) if value.unsigned_abs() <= 1 << 32 => value.fmt(f),
            Operand::Int(value) => write!(f, "{value:#x}"),
            Operand::F32(bits) => write!(f, "0f{bits:08X}"),
            Operand::F64(bits) => write!(f, "0d{bits:016X}"),
        }
    }
}

pub struct Writer<'a> {
    pub module: &'a Module,
    pub body: &'a Body,
    pub spaces: Spaces,
    pub read_only: FxHashSet<Inst>,
    /// The wide access that each of these is a part of.
    pub vectors: FxHashMap<Inst, &'a Vector>,
    pub uses: SecondaryMap<Value, u32>,
    pub code: Code,
    operands: SecondaryMap<Value, Option<Operand>>,
    labels: SecondaryMap<Block, Label>,
    /// The declarations of the slots.
    frame: String,
    frame_bytes: u64,
    current: Label,
    loc: Loc,
}

/// The block that loads parameters and addresses.
const PROLOGUE: Label = 0;

/// Gives the text, and the bytes of local variables.
pub fn emit(module: &Module, function: &Function, name: &str, is_kernel: bool) -> (Fragment, u64) {
    let body = function.body().expect("only definitions are emitted");
    let spaces = Spaces::infer(module, body, is_kernel);
    let read_only = read_only_loads(module, body, &spaces, is_kernel);
    let vectors = vectors::find(body, &read_only);
    let mut writer = Writer {
        module,
        body,
        read_only,
        vectors: vectors.iter().flat_map(|vector| vector.members.iter().map(move |&inst| (inst, vector))).collect(),
        spaces,
        uses: use_counts(body),
        code: Code::default(),
        operands: SecondaryMap::new(),
        labels: SecondaryMap::new(),
        frame: String::new(),
        frame_bytes: 0,
        current: PROLOGUE,
        loc: function.symbol.loc,
    };
    writer.blocks();
    let merged = registers::clean_up(&mut writer.code);
    let (declaration, head) = if is_kernel {
        let params: Vec<String> =
            (0..body.params().len()).map(|index| format!("\n\t.param .u64 $param{index}")).collect();
        (String::new(), format!(".visible .entry {name}({})", params.join(",")))
    } else {
        let head = call::prototype(name, &function.signature);
        (format!("{head};\n"), head)
    };
    let definition = format!("{head}\n{{\n{}{}}}\n", writer.frame, writer.code.text(&merged));
    (Fragment { declaration, definition }, writer.frame_bytes)
}

/// Reverse post-order, but with each loop's blocks together.
fn block_order(cfg: &Cfg, loops: &LoopForest) -> Vec<Block> {
    fn place(loops: &LoopForest, blocks: &[Block], within: Option<LoopId>, order: &mut Vec<Block>) {
        for &block in blocks {
            match loops.headed_by(block) {
                Some(inner) if Some(inner) != within && loops.loops[inner].parent == within => {
                    place(loops, &loops.loops[inner].blocks, Some(inner), order);
                }
                _ if loops.innermost(block) == within => order.push(block),
                _ => {}
            }
        }
    }
    let mut order = Vec::new();
    place(loops, cfg.order(), None, &mut order);
    order
}

impl Writer<'_> {
    fn blocks(&mut self) {
        let (body, cfg) = (self.body, Cfg::new(self.body));
        let loops = LoopForest::new(&cfg, &Dominators::new(body, &cfg));
        let order = block_order(&cfg, &loops);
        let prologue = self.code.add_block();
        self.enter(prologue);
        for &block in &order {
            self.labels[block] = self.code.add_block();
            body.blocks[block].params.iter().for_each(|&param| _ = self.define(param));
        }
        self.load_parameters();
        self.exit(Exit::Jump(self.labels[body.entry()]));
        let mut cold = Vec::new();
        for block in order {
            let start = self.code.order.len();
            self.enter(self.labels[block]);
            for &inst in &body.blocks[block].insts {
                self.loc = body.insts[inst].loc;
                self.inst(inst);
            }
            self.loc = body.blocks[block].loc;
            // Ahead, and in no outer loop: nothing else needs the old parameters, and no loop repeats the moves.
            let is_ahead = |to| cfg.position(to) > cfg.position(block) && loops.depth(to) >= loops.depth(block);
            self.terminator(&body.blocks[block].terminator, |to| !loops.irreducible && is_ahead(to));
            if body.blocks[block].cold {
                cold.extend(self.code.order.drain(start..));
            }
        }
        self.code.order.extend(cold);
    }

    fn inst(&mut self, id: Inst) {
        let inst = &self.body.insts[id];
        match &inst.op {
            Op::Load(_) | Op::Store(_) => self.access(id),
            Op::AtomicLoad(_) | Op::AtomicStore(_) | Op::AtomicUpdate(..) | Op::CompareExchange(_) | Op::Fence(_) => {
                self.atomic(inst);
            }
            Op::Alloca { .. } | Op::StackSave | Op::StackRestore => self.stack(inst),
            Op::Call(_) | Op::CallPointer(_) => self.call(id),
            Op::Asm(asm) => self.asm(asm, inst),
            _ => {
                let operand = self.arithmetic(inst);
                self.operands[inst.results[0]] = Some(operand);
            }
        }
    }

    pub fn line(&mut self, kind: Kind, text: String) {
        self.code.blocks[self.current].lines.push(Line { text, kind, loc: self.loc });
    }

    /// Adds an instruction without side effects, and gives its result.
    pub fn pure(&mut self, class: Class, opcode: impl Display, inputs: &[&dyn Display]) -> Operand {
        let result = self.code.register(class);
        let mut text = format!("{opcode} {}", Out(result));
        inputs.iter().for_each(|input| _ = write!(text, ", {input}"));
        self.line(Kind::Pure, text + ";");
        Operand::Reg(result)
    }

    /// Gives a value a new register.
    pub fn define(&mut self, value: Value) -> Out {
        let register = self.code.register(Class::of(self.body.ty(value)));
        self.bind(value, Operand::Reg(register));
        Out(register)
    }

    pub fn bind(&mut self, value: Value, operand: Operand) {
        self.operands[value] = Some(operand);
    }

    /// A value as it is kept, so a pointer may be an offset in its own space.
    pub fn raw(&mut self, value: Value) -> Operand {
        if let Some(operand) = self.operands[value] {
            return operand;
        }
        // Constants that need a register get it at the start, where `ptxas` is free to move it from.
        let (ty, current, loc) = (self.body.ty(value), self.current, std::mem::take(&mut self.loc));
        self.current = PROLOGUE;
        let bits = self.body.as_bits(value).unwrap_or_default();
        let operand = match (self.body.as_constant(value), ty) {
            (Some(Constant::Symbol(symbol)), _) => self.address_of(symbol),
            (Some(Constant::Slot(slot)), _) => {
                let SlotData { size, align, .. } = self.body.slots[slot];
                self.frame_bytes += size;
                let _ = writeln!(self.frame, "\t.local .align {} .b8 ${slot}[{}];", align.max(1), size.max(1));
                self.pure(Class::B64, "mov.u64", &[&format_args!("${slot}")])
            }
            (_, Type::Bool) => self.pure(Class::Pred, "mov.pred", &[&-(bits as i32)]),
            (_, Type::F32) => Operand::F32(bits as u32),
            (_, Type::F64) => Operand::F64(bits as u64),
            _ => Operand::Int(ty.sign_extend(bits) as i64),
        };
        (self.current, self.loc, self.operands[value]) = (current, loc, Some(operand));
        operand
    }

    fn address_of(&mut self, symbol: SymbolId) -> Operand {
        let symbol = resolve(self.module, symbol);
        let Symbol { name, section, .. } = self.module.symbol(symbol);
        let is_handle = symbol.function().is_some() && section.as_deref() != Some(JOB_SECTION);
        let name = if is_handle { handle_placeholder(name) } else { placeholder(name) };
        match symbol.global().map(|global| &self.module.globals[global]) {
            Some(global) if !is_data(global) => self.pure(Class::B64, "ld.const.u64", &[&format_args!("[{name}]")]),
            _ => self.pure(Class::B64, "mov.u64", &[&name]),
        }
    }

    /// A value in the form that memory and other functions have: a pointer is generic.
    pub fn operand(&mut self, value: Value) -> Operand {
        self.in_space(value, Space::Generic)
    }

    /// A value, ready to stand for a pointer in `space`, which is its own or the generic one.
    pub fn in_space(&mut self, value: Value, space: Space) -> Operand {
        let (operand, own) = (self.raw(value), self.space(value));
        if !own.is_window() || own == space {
            return operand;
        }
        let opcode = format!("cvta{}.u64", own.suffix());
        if own == Space::Local || self.body.as_constant(value).is_some() {
            return self.pure(Class::B64, opcode, &[&operand]);
        }
        // On sm_90 `cvta.shared` keeps only 32 bits, and the base of a section such as `a[500:8]` lies below zero.
        let zero = self.in_register(Operand::Int(0), Class::B64);
        let window = self.pure(Class::B64, opcode, &[&zero]);
        self.pure(Class::B64, "add.s64", &[&window, &operand])
    }

    pub fn space(&self, value: Value) -> Space {
        if self.body.ty(value) == Type::Ptr { self.spaces.of(value) } else { Space::Generic }
    }

    pub fn in_register(&mut self, operand: Operand, class: Class) -> Reg {
        match operand {
            Operand::Reg(register) => register,
            _ => {
                let register = self.code.register(class);
                self.copy(register, operand);
                register
            }
        }
    }

    pub fn copy(&mut self, to: Reg, from: Operand) {
        let kind = if matches!(from, Operand::Reg(_)) { Kind::Copy } else { Kind::Pure };
        self.line(kind, format!("mov.{} {}, {from};", self.code.classes[to.0 as usize].name(), Out(to)));
    }

    fn enter(&mut self, label: Label) {
        self.code.order.push(label);
        self.current = label;
    }

    fn exit(&mut self, exit: Exit) {
        self.code.blocks[self.current].exit = exit;
    }

    /// The parameters of a block that `may_preset` accepts can be set before it is known that the branch goes there.
    fn terminator(&mut self, terminator: &Terminator, may_preset: impl Fn(Block) -> bool) {
        match terminator {
            Terminator::Jump(edge) => self.follow(edge),
            Terminator::Branch(condition, [yes, no]) => {
                let condition = self.raw(*condition);
                let is_preset = |edge: &Edge| yes.to != no.to && may_preset(edge.to);
                [yes, no].into_iter().filter(|edge| is_preset(edge)).for_each(|edge| self.set_parameters(edge));
                self.fork(condition, |writer, taken| match if taken { yes } else { no } {
                    edge if is_preset(edge) => writer.exit(Exit::Jump(writer.labels[edge.to])),
                    edge => writer.follow(edge),
                });
            }
            Terminator::Switch { value, cases, edges } => {
                let mut cases: Vec<_> = cases.iter().copied().zip(edges).collect();
                cases.sort_by_key(|&(range, _)| range);
                let (operand, class) = (self.extended(*value, false), Class::of(self.body.ty(*value)));
                self.switch(operand, class, &cases, edges.last().expect("a switch has a last edge"));
            }
            Terminator::Return(values) => self.ret(values),
            Terminator::Trap | Terminator::Unreachable => self.line(Kind::Effect, "trap;".to_owned()),
        }
    }

    /// Branches to two new blocks, and has `arm` fill each.
    fn fork(&mut self, condition: Operand, mut arm: impl FnMut(&mut Self, bool)) {
        let (condition, labels) = (self.in_register(condition, Class::Pred), [(); 2].map(|()| self.code.add_block()));
        self.exit(Exit::Branch(condition, labels));
        for (label, taken) in labels.into_iter().zip([true, false]) {
            self.enter(label);
            arm(self, taken);
        }
    }

    fn switch(&mut self, value: Operand, class: Class, cases: &[((u128, u128), &Edge)], default: &Edge) {
        let bits = if class == Class::B64 { 64 } else { 32 };
        let test = |writer: &mut Self, how: &str, value: Operand, bound: u128| {
            writer.pure(Class::Pred, format_args!("setp.{how}.u{bits}"), &[&value, &Operand::Int(bound as i64)])
        };
        match cases {
            [] => self.follow(default),
            [((low, high), edge), rest @ ..] if cases.len() <= MAX_CHAIN => {
                let matches = if low == high {
                    test(self, "eq", value, *low)
                } else {
                    let offset = self.pure(class, format_args!("sub.s{bits}"), &[&value, &Operand::Int(*low as i64)]);
                    test(self, "le", offset, high - low)
                };
                self.fork(matches, |writer, matches| match matches {
                    true => writer.follow(edge),
                    false => writer.switch(value, class, rest, default),
                });
            }
            _ => {
                let (below, above) = cases.split_at(cases.len() / 2);
                let is_below = test(self, "lt", value, above[0].0.0);
                self.fork(is_below, |writer, is_below| {
                    writer.switch(value, class, if is_below { below } else { above }, default)
                });
            }
        }
    }

    fn follow(&mut self, edge: &Edge) {
        self.set_parameters(edge);
        self.exit(Exit::Jump(self.labels[edge.to]));
    }

    /// As if all at once.
    fn set_parameters(&mut self, edge: &Edge) {
        let mut moves = Vec::new();
        for (&param, &arg) in self.body.blocks[edge.to].params.iter().zip(&edge.args) {
            let (to, from) = (self.raw(param), self.in_space(arg, self.space(param)));
            if let Operand::Reg(register) = to
                && to != from
            {
                moves.push((register, from));
            }
        }
        let overwritten: FxHashSet<Reg> = moves.iter().map(|&(to, _)| to).collect();
        for (_, from) in &mut moves {
            if let Operand::Reg(register) = *from
                && overwritten.contains(&register)
            {
                let saved = self.code.register(self.code.classes[register.0 as usize]);
                self.copy(saved, *from);
                *from = Operand::Reg(saved);
            }
        }
        moves.into_iter().for_each(|(to, from)| self.copy(to, from));
    }
}
