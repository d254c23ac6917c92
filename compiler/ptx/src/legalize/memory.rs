//! Copies, fills and unaligned accesses. A GPU faults on an access that is not naturally aligned.

use ferry_ir::*;
use smallvec::smallvec;

use crate::edit::Structured;
use crate::spaces::Spaces;

/// The most accesses that a copy or fill of a known size becomes without a loop.
const MAX_UNROLLED: u64 = 16;

fn word_type(bytes: u64) -> Type {
    Type::int_of_bytes(bytes).expect("a power of two up to 8")
}

/// Where the bytes come from.
#[derive(Clone, Copy)]
enum Source {
    Memory(Value),
    /// The byte, repeated in an `I64`.
    Pattern(Value),
}

#[derive(Clone, Copy)]
struct Transfer {
    to: Value,
    from: Source,
    volatile: bool,
}

impl Transfer {
    fn read(self, b: &mut Builder, offset: Value, ty: Type) -> Value {
        match self.from {
            Source::Memory(from) => {
                let address = b.ptr_add(from, offset);
                b.value(Op::Load(self.access(ty)), &[address], ty)
            }
            Source::Pattern(pattern) => b.resize(pattern, ty, false),
        }
    }

    fn write(self, b: &mut Builder, offset: Value, value: Value) {
        let address = b.ptr_add(self.to, offset);
        b.effect(Op::Store(self.access(b.ty(value))), &[address, value]);
    }

    fn access(self, ty: Type) -> Access {
        Access { volatile: self.volatile, ..Access::aligned(ty.bytes()) }
    }

    /// Reads everything before it writes, so the two may overlap.
    fn unrolled(self, b: &mut Builder, size: u64, widest: u64) {
        let (mut offset, mut parts) = (0, Vec::new());
        while offset < size {
            let bytes = widest.min(1 << (size - offset).ilog2());
            let at = b.int(Type::I64, offset.into());
            parts.push((at, self.read(b, at, word_type(bytes))));
            offset += bytes;
        }
        parts.into_iter().for_each(|(at, value)| self.write(b, at, value));
    }

    /// Moves the first `in_words` bytes `word` at a time, and the rest singly.
    fn forwards(self, b: &mut Builder, size: Value, in_words: Value, word: u64) {
        let zero = b.int(Type::I64, 0);
        for (start, end, bytes) in [(zero, in_words, word), (in_words, size, 1)] {
            let step = b.int(Type::I64, bytes.into());
            if start != end {
                b.for_range([start, end, step], |b, offset| self.step(b, offset, word_type(bytes)));
            }
        }
    }

    fn backwards(self, b: &mut Builder, size: Value) {
        let one = b.int(Type::I64, 1);
        let (range, last) = ([b.int(Type::I64, 0), size, one], b.binary(BinaryOp::Sub, size, one));
        b.for_range(range, |b, done| {
            let offset = b.binary(BinaryOp::Sub, last, done);
            self.step(b, offset, Type::I8);
        });
    }

    fn step(self, b: &mut Builder, offset: Value, ty: Type) {
        let value = self.read(b, offset, ty);
        self.write(b, offset, value);
    }
}

pub fn expand_block_operation(b: &mut Builder, inst: &InstData, spaces: &Spaces) -> Option<Values> {
    let (from, align, volatile, may_overlap) = match inst.op {
        Op::Copy { align, may_overlap, volatile } => (Source::Memory(inst.args[1]), align, volatile, may_overlap),
        Op::Fill { align, volatile } => (Source::Pattern(repeat_byte(b, inst.args[1])), align, volatile, false),
        _ => return None,
    };
    let (transfer, size) = (Transfer { to: inst.args[0], from, volatile }, inst.args[2]);
    let word = u64::from(align.clamp(1, 8));
    let known = b.body.as_bits(size).map(|size| size as u64);
    if let Some(size) = known.filter(|&size| size <= MAX_UNROLLED * word) {
        transfer.unrolled(b, size, word);
        return Some(smallvec![]);
    }
    let pointers = &inst.args[..if matches!(from, Source::Memory(_)) { 2 } else { 1 }];
    let forwards = |b: &mut Builder| {
        if word > 1 || pointers.iter().any(|&pointer| spaces.of(pointer).is_window()) {
            let in_words = match known {
                Some(size) => b.int(Type::I64, (size / word * word).into()),
                None => b.binary_imm(BinaryOp::And, size, -i128::from(word)),
            };
            return transfer.forwards(b, size, in_words, word);
        }
        // `memcpy` promises no alignment, but usually has it.
        let bits = pointers.iter().fold(b.int(Type::I64, 0), |bits, &pointer| {
            let address = b.cast(Cast::Bits, pointer, Type::I64);
            b.binary(BinaryOp::Or, bits, address)
        });
        let (low_bits, whole) = (b.binary_imm(BinaryOp::And, bits, 7), b.binary_imm(BinaryOp::And, size, -8));
        let is_unaligned = b.compare_imm(Condition::Ne, low_bits, 0);
        let in_words = b.select_imm(is_unaligned, 0, whole);
        transfer.forwards(b, size, in_words, 8);
    };
    if !may_overlap {
        forwards(b);
        return Some(smallvec![]);
    }
    let is_above = b.compare(Condition::UGt, inst.args[0], inst.args[1]);
    Some(b.choose(is_above, |b, is_above| {
        match is_above {
            true => transfer.backwards(b, size),
            false => forwards(b),
        }
        smallvec![]
    }))
}

fn repeat_byte(b: &mut Builder, byte: Value) -> Value {
    const ONES: i128 = 0x0101_0101_0101_0101;
    match b.body.as_bits(byte) {
        Some(byte) => b.int(Type::I64, byte as i128 * ONES),
        None => {
            let wide = b.resize(byte, Type::I64, false);
            b.binary_imm(BinaryOp::Mul, wide, ONES)
        }
    }
}

/// The same bits as another type of the same width.
pub fn reinterpret(b: &mut Builder, value: Value, to: Type) -> Value {
    if b.ty(value) == to { value } else { b.cast(Cast::Bits, value, to) }
}

pub fn split_unaligned(b: &mut Builder, inst: &InstData) -> Option<Values> {
    let (access, ty) = match inst.op {
        Op::Load(access) => (access, b.ty(inst.results[0])),
        Op::Store(access) => (access, b.ty(inst.args[1])),
        _ => return None,
    };
    let step = access.align.max(1);
    if step >= ty.bytes() {
        return None;
    }
    let (whole, part) = (word_type(ty.bytes().into()), word_type(step.into()));
    let access = Access { align: step, ..access };
    let stored = inst.args.get(1).map(|&value| reinterpret(b, value, whole));
    let mut loaded = b.int(whole, 0);
    for offset in (0..ty.bytes()).step_by(step as usize) {
        let (address, shift) = (b.offset(inst.args[0], offset.into()), i128::from(8 * offset));
        if let Some(stored) = stored {
            let shifted = b.binary_imm(BinaryOp::LShr, stored, shift);
            let piece = b.resize(shifted, part, false);
            b.effect(Op::Store(access), &[address, piece]);
        } else {
            let piece = b.value(Op::Load(access), &[address], part);
            let widened = b.resize(piece, whole, false);
            let placed = b.binary_imm(BinaryOp::Shl, widened, shift);
            loaded = b.binary(BinaryOp::Or, loaded, placed);
        }
    }
    Some(if stored.is_some() { smallvec![] } else { smallvec![reinterpret(b, loaded, ty)] })
}
