//! Encodes instructions on physical registers, and resolves labels.

use ferry_ir::{CodeReference, CodeReferenceKind, MachineCode, SymbolId};
use iced_x86::{Code, Encoder, Instruction, MemoryOperand, Mnemonic, OpKind, Register};
use regalloc2::PReg;
use smallvec::SmallVec;

use super::code::{Extent, GENERAL, OPMASK, VECTOR};
use super::forms::{self, Argument};
use crate::Refusal;

#[derive(Clone, Copy, Debug)]
pub enum Item {
    Register(Register),
    Memory(MemoryOperand, Extent),
    /// An offset among the constants after the code.
    Constant(i32, Extent),
    AddressSlot(SymbolId),
    Immediate(i64),
    Mask {
        mask: Register,
        zeroing: bool,
    },
    Lock,
}

impl From<Register> for Item {
    fn from(register: Register) -> Item {
        Item::Register(register)
    }
}

pub fn register(register: PReg, bytes: u32) -> Register {
    let number = register.hw_enc() as u32;
    match (register.class(), bytes) {
        // iced lists AH to BH after the first four.
        (GENERAL, 1) => Register::AL + if number < 4 { number } else { number + 4 },
        (GENERAL, 2) => Register::AX + number,
        (GENERAL, 4) => Register::EAX + number,
        (GENERAL, _) => Register::RAX + number,
        (VECTOR, 64) => Register::ZMM0 + number,
        (VECTOR, 32) => Register::YMM0 + number,
        (VECTOR, _) => Register::XMM0 + number,
        (OPMASK, _) => Register::K0 + number,
    }
}

/// The first register of each kind and size, in iced's order.
const REGISTER_FILES: [(Register, regalloc2::RegClass, u32); 8] = [
    (Register::AL, GENERAL, 1),
    (Register::AX, GENERAL, 2),
    (Register::EAX, GENERAL, 4),
    (Register::RAX, GENERAL, 8),
    (Register::XMM0, VECTOR, 16),
    (Register::YMM0, VECTOR, 32),
    (Register::ZMM0, VECTOR, 64),
    (Register::K0, OPMASK, 0),
];

/// How a register counts as an argument, and whether only AVX-512's encoding can name it.
fn describe(register: Register) -> (Argument, bool) {
    let &(first, class, bytes) = REGISTER_FILES.iter().rfind(|file| file.0 <= register).unwrap_or(&REGISTER_FILES[0]);
    (Argument::Register(class, bytes), class == VECTOR && register >= first + 16u32)
}

/// The no-operation of each length from one byte up that the processor manuals recommend.
const PADDING: [&[u8]; 8] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0x00],
    &[0x0f, 0x1f, 0x40, 0x00],
    &[0x0f, 0x1f, 0x44, 0x00, 0x00],
    &[0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00],
    &[0x0f, 0x1f, 0x80, 0x00, 0x00, 0x00, 0x00],
    &[0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
];

enum Target {
    Label(usize),
    Constant(i32),
}

/// A 32-bit field that gets the distance from `origin` to a target.
struct Fixup {
    field: usize,
    origin: usize,
    target: Target,
}

pub struct Assembler {
    pub code: MachineCode,
    encoder: Encoder,
    has_avx512: bool,
    labels: Vec<usize>,
    fixups: Vec<Fixup>,
    /// The first thing that could not be encoded.
    failure: Option<String>,
}

impl Assembler {
    /// The labels are numbered from 0.
    pub fn new(labels: usize, has_avx512: bool) -> Assembler {
        let (code, encoder) = (MachineCode::default(), Encoder::new(64));
        Assembler { code, encoder, has_avx512, labels: vec![0; labels], fixups: Vec::new(), failure: None }
    }

    pub fn finish(mut self, pool: &[u8]) -> Result<MachineCode, Refusal> {
        if let Some(failure) = self.failure {
            return Err(Refusal::internal(failure));
        }
        const BREAKPOINT: u8 = 0xcc;
        let bytes = &mut self.code.bytes;
        let pool_start = bytes.len().next_multiple_of(super::CODE_ALIGNMENT as usize);
        bytes.resize(pool_start, BREAKPOINT);
        bytes.extend(pool);
        for fixup in self.fixups {
            let target = match fixup.target {
                Target::Label(label) => self.labels[label] as i32,
                Target::Constant(offset) => pool_start as i32 + offset,
            };
            bytes[fixup.field..][..4].copy_from_slice(&(target - fixup.origin as i32).to_le_bytes());
        }
        Ok(self.code)
    }

    pub fn offset(&self) -> usize {
        self.code.bytes.len()
    }

    pub fn bind(&mut self, label: usize) {
        self.labels[label] = self.offset();
    }

    pub fn align(&mut self, bytes: usize) {
        while let gap @ 1.. = self.offset().next_multiple_of(bytes) - self.offset() {
            self.code.bytes.extend(PADDING[gap.min(PADDING.len()) - 1]);
        }
    }

    /// `code` has a 32-bit distance.
    pub fn jump(&mut self, code: Code, label: usize) {
        let field = self.branch(code);
        self.fixups.push(Fixup { field, origin: field + 4, target: Target::Label(label) });
    }

    pub fn call(&mut self, target: SymbolId) {
        let offset = self.branch(Code::Call_rel32_64) as u32;
        self.code.references.push(CodeReference { offset, target, kind: CodeReferenceKind::Call });
    }

    fn branch(&mut self, code: Code) -> usize {
        let mut instruction = Instruction::default();
        instruction.set_code(code);
        instruction.set_op0_kind(OpKind::NearBranch64);
        self.encode(&instruction);
        self.offset() - 4
    }

    pub fn bare(&mut self, code: Code) {
        self.encode(&Instruction::with(code));
    }

    fn encode(&mut self, instruction: &Instruction) {
        let rip = self.offset() as u64;
        self.encoder.set_buffer(std::mem::take(&mut self.code.bytes));
        if let Err(error) = self.encoder.encode(instruction, rip) {
            self.failure.get_or_insert_with(|| format!("{:?}: {error}", instruction.code()));
        }
        self.code.bytes = self.encoder.take_buffer();
    }

    pub fn instruction(&mut self, mnemonic: Mnemonic, items: &[Item]) {
        let start = self.offset();
        let Some(instruction) = self.choose(mnemonic, items) else {
            self.failure.get_or_insert_with(|| format!("{mnemonic:?} has no form for {items:?}"));
            return;
        };
        self.encode(&instruction);
        let field = start + self.encoder.get_constant_offsets().displacement_offset();
        for item in items {
            match *item {
                Item::Constant(offset, _) => {
                    self.fixups.push(Fixup { field, origin: self.offset(), target: Target::Constant(offset) });
                }
                Item::AddressSlot(target) => {
                    let kind = CodeReferenceKind::AddressSlot;
                    self.code.references.push(CodeReference { offset: field as u32, target, kind });
                }
                _ => {}
            }
        }
    }

    fn choose(&self, mnemonic: Mnemonic, items: &[Item]) -> Option<Instruction> {
        let mut instruction = Instruction::default();
        let mut arguments = SmallVec::<[Argument; 4]>::new();
        let mut needs_evex = false;
        for item in items {
            let position = arguments.len() as u32;
            let relative = MemoryOperand::with_base_displ(Register::RIP, 0);
            let (argument, high) = match *item {
                Item::Register(register) => {
                    instruction.set_op_register(position, register);
                    describe(register)
                }
                Item::Memory(memory, extent) => set_memory(&mut instruction, position, memory, extent),
                Item::Constant(_, extent) => set_memory(&mut instruction, position, relative, extent),
                Item::AddressSlot(_) => set_memory(&mut instruction, position, relative, Extent::Bytes(8)),
                Item::Immediate(value) => (Argument::Immediate(value), false),
                Item::Mask { mask, zeroing } => {
                    instruction.set_op_mask(mask);
                    instruction.set_zeroing_masking(zeroing);
                    continue;
                }
                Item::Lock => {
                    instruction.set_has_lock_prefix(true);
                    continue;
                }
            };
            arguments.push(argument);
            needs_evex |= high;
        }
        let evex = if self.has_avx512 { needs_evex.then_some(true) } else { Some(false) };
        let form = forms::find(mnemonic, &arguments, instruction.has_op_mask(), evex)?;
        instruction.set_code(form.code);
        if let Some(&Argument::Immediate(value)) = arguments.last() {
            let position = arguments.len() as u32 - 1;
            instruction.set_op_kind(position, form.immediate_kind());
            instruction.set_immediate_i64(position, value);
        }
        Some(instruction)
    }
}

fn set_memory(instruction: &mut Instruction, position: u32, memory: MemoryOperand, extent: Extent) -> (Argument, bool) {
    instruction.set_op_kind(position, OpKind::Memory);
    instruction.set_memory_base(memory.base);
    instruction.set_memory_index(memory.index);
    instruction.set_memory_index_scale(memory.scale);
    instruction.set_memory_displacement64(memory.displacement as u64);
    let has_displacement = memory.displacement != 0 || matches!(memory.base, Register::None | Register::RIP);
    instruction.set_memory_displ_size(if memory.base == Register::None { 8 } else { has_displacement.into() });
    instruction.set_is_broadcast(matches!(extent, Extent::Broadcast { .. }));
    match describe(memory.index) {
        (Argument::Register(VECTOR, bytes), high) => (Argument::Scattered(bytes), high),
        _ => (Argument::Memory(extent), false),
    }
}
