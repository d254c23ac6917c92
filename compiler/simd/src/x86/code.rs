//! Machine instructions on virtual registers, in SSA form.

use ferry_ir::{Loc, SymbolId};
use iced_x86::{Code, Mnemonic, Register};
use regalloc2::{Block, PReg, RegClass, VReg};
use smallvec::SmallVec;

pub const GENERAL: RegClass = RegClass::Int;
pub const VECTOR: RegClass = RegClass::Float;
pub const OPMASK: RegClass = RegClass::Vector;

pub const fn general(number: usize) -> PReg {
    PReg::new(number, GENERAL)
}

pub const RAX: PReg = general(0);
pub const RDX: PReg = general(2);

/// The low `bytes` of a virtual register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reg {
    pub vreg: VReg,
    pub bytes: u32,
}

impl Reg {
    pub fn sized(self, bytes: u32) -> Reg {
        Reg { bytes, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Base {
    None,
    Reg(Reg),
    /// The function's own slots and buffers.
    Frame,
    /// The arguments that this function gets on the stack.
    Incoming,
    /// The arguments that it passes on the stack.
    Outgoing,
    /// The constants after the code.
    Pool,
    /// The global offset table's entry for a symbol.
    AddressSlot(SymbolId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub base: Base,
    /// A general or vector register, and its scale.
    pub index: Option<(Reg, u32)>,
    pub displacement: i32,
}

impl Address {
    pub fn at(base: Base, displacement: i32) -> Address {
        Address { base, index: None, displacement }
    }

    pub fn plus(self, bytes: i64) -> Address {
        Address { displacement: self.displacement.wrapping_add(bytes as i32), ..self }
    }

    pub fn indexed(self, index: Reg, scale: u32) -> Address {
        Address { index: Some((index, scale)), ..self }
    }

    /// As an operand that covers this many bytes.
    pub fn sized(self, bytes: u32) -> Operand {
        Operand::Memory(self, Extent::Bytes(bytes))
    }
}

impl From<Reg> for Address {
    fn from(base: Reg) -> Address {
        Address::at(Base::Reg(base.sized(8)), 0)
    }
}

/// How much memory an operand covers, which helps to choose the instruction's form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extent {
    /// The other operands decide.
    Implied,
    Bytes(u32),
    /// It stands in for a register of this class and size.
    Like(RegClass, u32),
    /// One element is read, and repeated to fill a vector.
    Broadcast {
        element: u32,
        vector: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Use(Reg),
    /// May be read straight from a spill slot.
    UseAnywhere(Reg),
    Def(Reg),
    /// Written before the instruction's uses have all been read.
    EarlyDef(Reg),
    /// A register that an earlier operand of the same instruction defines.
    Again(Reg),
    /// Read, and overwritten with the result.
    Tied {
        result: Reg,
        from: Reg,
    },
    /// These two are implied by the instruction, and not encoded.
    FixedUse(Reg, PReg),
    FixedDef(Reg, PReg),
    /// An AVX-512 mask. Lanes that are off become zero, or else keep what the destination had.
    Mask {
        mask: Reg,
        zeroing: bool,
    },
    /// Like `Again`, as a merging mask.
    MaskAgain(Reg),
    Physical(Register),
    Memory(Address, Extent),
    Immediate(i64),
    Callee(SymbolId),
}

impl From<Reg> for Operand {
    fn from(reg: Reg) -> Operand {
        Operand::Use(reg)
    }
}

impl From<Address> for Operand {
    fn from(address: Address) -> Operand {
        Operand::Memory(address, Extent::Implied)
    }
}

impl From<i64> for Operand {
    fn from(value: i64) -> Operand {
        Operand::Immediate(value)
    }
}

/// Lists operands of mixed kinds.
macro_rules! operands {
    ($($operand:expr),* $(,)?) => { &[$($crate::x86::code::Operand::from($operand)),*] };
}
pub(crate) use operands;

impl Operand {
    /// The registers that it reads from before the instruction.
    pub fn uses(&self) -> impl Iterator<Item = Reg> + use<> {
        let mut copy = *self;
        let mut uses = copy.uses_mut().map(|reg| *reg);
        [uses.next(), uses.next()].into_iter().flatten()
    }

    fn uses_mut(&mut self) -> impl Iterator<Item = &mut Reg> {
        let (first, second) = match self {
            Operand::Use(reg) | Operand::UseAnywhere(reg) | Operand::FixedUse(reg, _) => (Some(reg), None),
            Operand::Tied { from: reg, .. } | Operand::Mask { mask: reg, .. } => (Some(reg), None),
            Operand::Memory(Address { base, index, .. }, _) => {
                let base = if let Base::Reg(base) = base { Some(base) } else { None };
                (base, index.as_mut().map(|(index, _)| index))
            }
            _ => (None, None),
        };
        first.into_iter().chain(second)
    }

    pub fn def(mut self) -> Option<Reg> {
        self.def_mut().copied()
    }

    pub fn def_mut(&mut self) -> Option<&mut Reg> {
        match self {
            Operand::Def(reg) | Operand::EarlyDef(reg) | Operand::FixedDef(reg, _) => Some(reg),
            Operand::Tied { result, .. } => Some(result),
            _ => None,
        }
    }
}

/// One real instruction.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Step {
    /// With `Step::NOTHING`, only the register allocator sees the operands.
    pub mnemonic: Mnemonic,
    pub operands: SmallVec<[Operand; 4]>,
    pub locked: bool,
}

impl Step {
    pub const NOTHING: Mnemonic = Mnemonic::INVALID;

    pub fn new(mnemonic: Mnemonic, operands: &[Operand]) -> Step {
        Step { mnemonic, operands: operands.into(), locked: false }
    }

    pub fn locked(mnemonic: Mnemonic, operands: &[Operand]) -> Step {
        Step { locked: true, ..Step::new(mnemonic, operands) }
    }
}

pub type Steps = SmallVec<[Step; 1]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Dropped if its results are unused.
    Value,
    Effect,
    /// Of the whole register, from its second operand to its first.
    Copy,
    /// Overwrites the registers that a callee may.
    Call,
}

/// Steps that nothing may come between, such as a comparison and the use of its flags.
#[derive(Clone, Debug)]
pub struct Inst {
    pub steps: Steps,
    pub kind: Kind,
    pub loc: Loc,
}

impl Inst {
    pub fn operands(&self) -> impl Iterator<Item = &Operand> {
        self.steps.iter().flat_map(|step| &step.operands)
    }

    pub fn uses_mut(&mut self) -> impl Iterator<Item = &mut VReg> {
        self.steps.iter_mut().flat_map(|step| &mut step.operands).flat_map(Operand::uses_mut).map(|reg| &mut reg.vreg)
    }

    /// For an instruction with one result.
    pub fn rename_result(&mut self, vreg: VReg) {
        for operand in self.steps.iter_mut().flat_map(|step| &mut step.operands) {
            match operand {
                Operand::Again(again) => again.vreg = vreg,
                _ => operand.def_mut().into_iter().for_each(|def| def.vreg = vreg),
            }
        }
    }

    /// Its result, if that is the same wherever it runs.
    pub fn constant(&self) -> Option<VReg> {
        let ([step], Kind::Value) = (&self.steps[..], self.kind) else { return None };
        let is_fixed = |operand: &Operand| {
            matches!(
                operand,
                Operand::Immediate(_) | Operand::Again(_) | Operand::Memory(Address { base: Base::Pool, .. }, _)
            )
        };
        let (&Operand::Def(result), rest) = step.operands.split_first()? else { return None };
        rest.iter().all(is_fixed).then_some(result.vreg)
    }
}

/// A condition on the flags. Neighbours are opposites.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flags {
    Equal,
    NotEqual,
    Less,
    GreaterOrEqual,
    Greater,
    LessOrEqual,
    Below,
    AboveOrEqual,
    Above,
    BelowOrEqual,
    Parity,
    NoParity,
}

/// Each condition with its jump, its `set` and its conditional move.
const CONDITIONS: [(Flags, Code, Mnemonic, Mnemonic); 12] = [
    (Flags::Equal, Code::Je_rel32_64, Mnemonic::Sete, Mnemonic::Cmove),
    (Flags::NotEqual, Code::Jne_rel32_64, Mnemonic::Setne, Mnemonic::Cmovne),
    (Flags::Less, Code::Jl_rel32_64, Mnemonic::Setl, Mnemonic::Cmovl),
    (Flags::GreaterOrEqual, Code::Jge_rel32_64, Mnemonic::Setge, Mnemonic::Cmovge),
    (Flags::Greater, Code::Jg_rel32_64, Mnemonic::Setg, Mnemonic::Cmovg),
    (Flags::LessOrEqual, Code::Jle_rel32_64, Mnemonic::Setle, Mnemonic::Cmovle),
    (Flags::Below, Code::Jb_rel32_64, Mnemonic::Setb, Mnemonic::Cmovb),
    (Flags::AboveOrEqual, Code::Jae_rel32_64, Mnemonic::Setae, Mnemonic::Cmovae),
    (Flags::Above, Code::Ja_rel32_64, Mnemonic::Seta, Mnemonic::Cmova),
    (Flags::BelowOrEqual, Code::Jbe_rel32_64, Mnemonic::Setbe, Mnemonic::Cmovbe),
    (Flags::Parity, Code::Jp_rel32_64, Mnemonic::Setp, Mnemonic::Cmovp),
    (Flags::NoParity, Code::Jnp_rel32_64, Mnemonic::Setnp, Mnemonic::Cmovnp),
];

impl Flags {
    pub fn opposite(self) -> Flags {
        CONDITIONS[self as usize ^ 1].0
    }

    pub fn jump(self) -> Code {
        CONDITIONS[self as usize].1
    }

    pub fn set(self) -> Mnemonic {
        CONDITIONS[self as usize].2
    }

    pub fn conditional_move(self) -> Mnemonic {
        CONDITIONS[self as usize].3
    }
}

/// A step that sets the flags, and what they then say if the answer is yes.
#[derive(Clone, Debug)]
pub struct Test {
    pub step: Step,
    pub holds: Flags,
}

#[derive(Clone, Debug, Default)]
pub enum Exit {
    Jump(Block, Vec<VReg>),
    /// Goes to the first block if the test holds. Neither block has parameters, or any other predecessor.
    Branch(Box<Test>, [Block; 2]),
    /// Tells the caller whether the function has done its work.
    Return {
        done: bool,
    },
    #[default]
    Trap,
}

impl Exit {
    pub fn successors(&self) -> &[Block] {
        match self {
            Exit::Jump(to, _) => std::slice::from_ref(to),
            Exit::Branch(_, targets) => targets,
            Exit::Return { .. } | Exit::Trap => &[],
        }
    }

    pub fn uses_mut(&mut self) -> impl Iterator<Item = &mut VReg> {
        let (operands, args): (&mut [Operand], &mut [VReg]) = match self {
            Exit::Branch(test, _) => (&mut test.step.operands, &mut []),
            Exit::Jump(_, args) => (&mut [], args),
            Exit::Return { .. } | Exit::Trap => (&mut [], &mut []),
        };
        operands.iter_mut().flat_map(Operand::uses_mut).map(|reg| &mut reg.vreg).chain(args)
    }

    pub fn operands(&self) -> &[Operand] {
        match self {
            Exit::Branch(test, _) => &test.step.operands,
            _ => &[],
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct BlockCode {
    pub params: Vec<VReg>,
    pub insts: Vec<Inst>,
    pub exit: Exit,
    pub cold: bool,
    pub heads_loop: bool,
    /// The number of loops that hold it.
    pub depth: usize,
}

impl BlockCode {
    pub fn jumps_to(&self, block: usize) -> bool {
        matches!(self.exit, Exit::Jump(to, _) if to.index() == block)
    }

    pub fn definitions(&self) -> impl Iterator<Item = VReg> {
        let results = self.insts.iter().flat_map(Inst::operands).filter_map(|operand| operand.def());
        self.params.iter().copied().chain(results.map(|reg| reg.vreg))
    }

    /// What its instructions and its exit read, in order, and then what it passes on.
    pub fn uses(&self) -> impl Iterator<Item = VReg> {
        let operands = self.insts.iter().flat_map(Inst::operands).chain(self.exit.operands());
        let args = if let Exit::Jump(_, args) = &self.exit { &args[..] } else { &[] };
        operands.flat_map(Operand::uses).map(|reg| reg.vreg).chain(args.iter().copied())
    }

    pub fn rename_uses(&mut self, mut rename: impl FnMut(VReg) -> VReg) {
        let uses = self.insts.iter_mut().flat_map(Inst::uses_mut).chain(self.exit.uses_mut());
        uses.for_each(|vreg| *vreg = rename(*vreg));
    }
}

#[derive(Debug, Default)]
pub struct FunctionCode {
    /// Each loop is one run of blocks.
    pub blocks: Vec<BlockCode>,
    pub registers: usize,
    pub pool: Vec<u8>,
    pub frame_bytes: u32,
    pub frame_align: u32,
    pub outgoing_bytes: u32,
}

impl FunctionCode {
    /// The blocks of each that is not cold.
    pub fn innermost_loops(&self) -> Vec<std::ops::Range<usize>> {
        let mut header = None;
        let mut loops = Vec::new();
        for (index, block) in self.blocks.iter().enumerate() {
            if block.heads_loop {
                header = (!block.cold).then_some(index);
            }
            loops.extend(header.take_if(|header| block.jumps_to(*header)).map(|header| header..index + 1));
        }
        loops
    }
}
