//! A loaded module: what `compile` makes and `exec` runs.

use crate::check::Effect;
use crate::exec::{Op, Predicate, Row, Slot};
use crate::memory::CODE;
use crate::ptx::syntax::SourceLine;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// An index into `Program::code`.
pub type Pc = u32;

#[derive(Default)]
pub struct Program {
    /// Tells this module's function addresses from those of others.
    pub id: u32,
    pub code: Vec<Instruction>,
    /// Where each instruction came from.
    pub places: Vec<Place>,
    /// Every immediate operand, once for each lane.
    pub constants: Vec<Row>,
    pub functions: Vec<Function>,
    pub kernels: Vec<Kernel>,
    /// The address and size of each `.global` and `.const` variable.
    pub globals: FxHashMap<String, (u64, usize)>,
    pub shared: Vec<SharedVariable>,
    pub files: FxHashMap<u32, String>,
}

pub struct Instruction {
    pub action: Action,
    pub guard: Option<Predicate>,
    /// False for the helpers that the simulator adds, which the statistics leave out.
    pub counted: bool,
    /// In a checked module, on the last of those that one PTX instruction became.
    pub effect: Option<Box<Effect>>,
}

#[derive(Clone, Copy, Default)]
pub struct Place {
    pub ptx_line: u32,
    pub source: SourceLine,
}

pub enum Action {
    /// Anything that leaves the lanes at the next instruction.
    Compute(Op),
    Branch(Pc),
    /// The one backward branch of a loop, placed after all of its body.
    Repeat(Pc),
    Switch(Slot, Box<[Pc]>),
    Call(Box<Call>),
    Return,
    Exit,
    Barrier(Box<Barrier>),
    Collective(Box<Collective>),
}

/// A register or `.param` variable: `bytes` for each lane, one lane after another.
#[derive(Clone, Copy)]
pub struct Value {
    pub slot: Slot,
    pub bytes: usize,
}

pub struct Call {
    pub callee: Callee,
    pub arguments: Vec<Value>,
    pub results: Vec<Value>,
}

pub enum Callee {
    Direct(usize),
    Indirect(Slot),
}

pub struct Barrier {
    pub id: Slot,
    pub threads: Option<Slot>,
    /// All of a warp must arrive at this very instruction.
    pub aligned: bool,
    pub kind: BarrierKind,
}

#[derive(Clone, Copy)]
pub enum BarrierKind {
    Sync,
    Arrive,
    Reduce(Reduction, Slot, Predicate),
}

#[derive(Clone, Copy)]
pub enum Reduction {
    Count,
    All,
    Any,
}

/// An instruction at which the lanes of a member mask meet, such as a shuffle.
pub struct Collective {
    /// Lanes meet only at instructions with the same opcode and modifiers.
    pub opcode: Box<str>,
    pub members: Slot,
    /// Leaves the lanes' contributions in `Warp::exchange`.
    pub arrive: Op,
    pub finish: Op,
}

#[derive(Default)]
pub struct Function {
    pub name: String,
    pub is_kernel: bool,
    pub entry: Pc,
    pub uses_shared: bool,
    /// The size of a frame's registers.
    pub rows: usize,
    pub local_bytes: usize,
    pub local_align: usize,
    pub parameters: Vec<Value>,
    pub results: Vec<Value>,
    /// Parameters whose address is taken, with the offset of their copy in local memory.
    pub spilled: Vec<(Value, usize)>,
}

pub struct Kernel {
    pub function: usize,
    pub parameters: Vec<Range<usize>>,
    /// The shared variables that the kernel can reach.
    pub shared: Vec<usize>,
    pub shared_bytes: usize,
    /// The stack needed without recursion, indirect calls and `alloca`.
    pub stack_bytes: usize,
    pub max_threads: u32,
    pub required_threads: Option<[u32; 3]>,
}

pub struct SharedVariable {
    pub name: String,
    pub offset: usize,
    /// None for an `.extern` array, whose size the launch gives.
    pub bytes: Option<usize>,
}

/// What a call takes from the stack besides the callee's variables.
pub const CALL_STACK_BYTES: usize = 16;

impl Program {
    pub fn function_address(&self, function: usize) -> u64 {
        CODE + (u64::from(self.id) << 28) + function as u64 * 16
    }

    /// The device function of this module that lies at `address`.
    pub fn function_at(&self, address: u64) -> Option<&Function> {
        let offset = address.checked_sub(self.function_address(0)).filter(|offset| offset.is_multiple_of(16))?;
        self.functions.get(offset as usize / 16).filter(|function| !function.is_kernel)
    }

    /// `file:line`, if the module says.
    pub fn source_of(&self, pc: Pc) -> Option<String> {
        let SourceLine { file, line } = self.places[pc as usize].source;
        self.files.get(&file).filter(|_| line != 0).map(|name| format!("{name}:{line}"))
    }

    pub fn has_source(&self, pc: Pc) -> bool {
        self.places[pc as usize].source.line != 0
    }

    pub fn place_of(&self, pc: Pc) -> String {
        self.source_of(pc).unwrap_or_else(|| format!("PTX line {}", self.places[pc as usize].ptx_line))
    }
}

impl Kernel {
    pub fn parameter_bytes(&self) -> usize {
        self.parameters.last().map_or(0, |last| last.end)
    }
}
